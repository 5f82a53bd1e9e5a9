"""Decoding at an OpenAI-compatible completions endpoint, with special tokens kept."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from facthop.errors import ModelError
from facthop.models.llm.decoding import Respond, Sampling, Stops, Transcript, run_in_turns
from facthop.models.llm.endpoint import Endpoint
from facthop.models.llm.tokenizer import Vocabulary

_CONCURRENT_REQUESTS = 16
_SEEDS = 2**31
_OPTIONAL = ("top_k", "seed", "stop_token_ids", "skip_special_tokens", "include_stop_str_in_output", "return_token_ids")


class ServedDecoder:
    """A decoder at a server. Prompts go as token ids. Replies are taken as ids where the server gives them, as vLLM
    does."""

    def __init__(self, endpoint: Endpoint, vocabulary: Vocabulary) -> None:
        self._endpoint, self._vocabulary = endpoint, vocabulary

    def close(self) -> None:
        self._endpoint.close()

    def run(self, transcripts: Sequence[Transcript], sampling: Sampling, stops: Stops, respond: Respond) -> None:
        def write(turns: list[Transcript]) -> None:
            with ThreadPoolExecutor(_CONCURRENT_REQUESTS) as pool:
                list(pool.map(partial(self._write, sampling, stops), turns))

        run_in_turns(transcripts, write, respond)

    def _write(self, sampling: Sampling, stops: Stops, transcript: Transcript) -> None:
        markers = [self._vocabulary.decode([token]) for token in sorted(stops.ids - self._vocabulary.end_ids)]
        body = {
            "prompt": transcript.prompt + transcript.ids,
            "max_tokens": transcript.tokens_left,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "top_k": sampling.top_k,
            "seed": (transcript.seed + len(transcript.ids)) % _SEEDS,
            "stop": [*markers, *stops.texts],
            "stop_token_ids": sorted(stops.ids),
            "skip_special_tokens": False,
            "include_stop_str_in_output": True,
            "return_token_ids": True,
        }
        choice = self._endpoint.complete(body, _OPTIONAL)
        ids = self._ids(choice)[: transcript.tokens_left]
        end = next((end for end in range(1, len(ids) + 1) if stops.is_reached(ids[:end])), None)
        if end is None and choice.get("finish_reason") == "stop":
            if markers and stops.texts:  # it could have been any of them
                raise ModelError(
                    f"The server of {self._endpoint.model} leaves special tokens or stop texts out of its replies. "
                    "Serve it with vLLM, or leave out --base-url to run it here."
                )
            ids.append(self._vocabulary.end_id)
        transcript.write(ids[: end or transcript.tokens_left])

    def _ids(self, choice: dict[str, Any]) -> list[int]:
        given = choice.get("token_ids")
        if isinstance(given, list) and all(isinstance(token, int) and 0 <= token < _SEEDS for token in given):
            return given
        return self._vocabulary.markup(choice["text"])
