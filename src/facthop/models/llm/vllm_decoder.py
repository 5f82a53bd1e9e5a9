"""Decoding with vLLM in this process. Its prefix cache keeps the attention cache across pauses."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from facthop.errors import ModelError, install_command
from facthop.models.llm.decoding import Respond, Sampling, Stops, Transcript, run_in_turns


class VllmDecoder:
    """A decoder on vLLM's engine. With `memory`, a share of the GPU, the engine stays in the trainer's process and
    leaves it the rest."""

    def __init__(self, folder: Path, context: int, memory: float | None = None, *, truncated: bool = False) -> None:
        try:
            import vllm
        except ImportError as error:
            command = install_command("vllm")
            raise ModelError(f"This back end needs vLLM. Run `{command}`, or choose transformers.") from error
        options: dict[str, Any] = {"logprobs_mode": "processed_logprobs" if truncated else "raw_logprobs"}
        if memory:
            for name, value in _SINGLE_PROCESS_ENV.items():
                os.environ.setdefault(name, value)
            options |= {"gpu_memory_utilization": memory, "distributed_executor_backend": "external_launcher"}
        self._parameters = vllm.SamplingParams
        self._engine = vllm.LLM(model=str(folder), max_model_len=context, enable_prefix_caching=True, seed=0, **options)

    def load_weights(self, weights: Iterable[tuple[str, Any]]) -> None:
        """Takes over a newer model's tensors. vLLM's own reload also repacks them as its kernels want, which the
        model's `load_weights` alone does not."""
        self._engine.collective_rpc("reload_weights", kwargs={"weights_iterator": weights})
        self._engine.reset_prefix_cache()  # it was computed with the old weights

    def run(self, transcripts: Sequence[Transcript], sampling: Sampling, stops: Stops, respond: Respond) -> None:
        run_in_turns(transcripts, partial(self._write, sampling, stops), respond)

    def _write(self, sampling: Sampling, stops: Stops, transcripts: list[Transcript]) -> None:
        prompts = [{"prompt_token_ids": transcript.prompt + transcript.ids} for transcript in transcripts]
        parameters = [
            self._parameters(
                temperature=sampling.temperature,
                top_p=sampling.top_p,
                top_k=sampling.top_k,
                seed=transcript.seed + len(transcript.ids),
                max_tokens=transcript.tokens_left,
                stop_token_ids=sorted(stops.ids),
                stop=list(stops.texts),
                logprobs=0,
            )
            for transcript in transcripts
        ]
        results = self._engine.generate(prompts, parameters, use_tqdm=False)
        for transcript, result in zip(transcripts, results, strict=True):
            ids, log_probs = list(result.outputs[0].token_ids), result.outputs[0].logprobs
            transcript.write(ids, sum(options[token].logprob for token, options in zip(ids, log_probs, strict=True)))


# What a launcher would have set.
_SINGLE_PROCESS_ENV = {
    "RANK": "0",
    "LOCAL_RANK": "0",
    "WORLD_SIZE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": "0",
}
