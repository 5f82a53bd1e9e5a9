"""Decoding with transformers, on CPU, CUDA or MPS. It needs the train extra."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM
from transformers.utils.logging import disable_progress_bar

from facthop.errors import ModelError
from facthop.models.devices import best_device, has_fast_bfloat16
from facthop.models.hub import revision_of
from facthop.models.llm.decoding import Respond, Sampling, Stops, Transcript

_IDLE_SHARE = 0.2  # dropping finished rows copies the cache, so it waits until they are this many
_BFLOAT16_PARAMETERS = 10_000_000  # on a CPU, a smaller model's time is not in its matrix products


def load_causal(name: str | Path, dtype: Any) -> Any:
    disable_progress_bar()
    try:
        return AutoModelForCausalLM.from_pretrained(
            name, revision=revision_of(str(name)), use_safetensors=True, dtype=dtype
        )
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise ModelError(f"Cannot load {name}: {reason}\nName a causal language model in safetensors.") from error


def for_decoding(model: Any, device: Any) -> Any:
    """The model on the device, with bfloat16 weights where that is faster. Its buffers keep their precision, which the
    rotary frequencies need."""
    is_worth_it = torch.device(device).type != "cpu" or model.num_parameters() >= _BFLOAT16_PARAMETERS
    dtype = torch.bfloat16 if is_worth_it and has_fast_bfloat16(device) else torch.float32
    for weight in model.parameters():
        weight.data = weight.data.to(dtype)
    return model.to(device)


class TorchDecoder:
    """A batched decoder. All rows of a batch advance together on one attention cache, which lasts across pauses. A row
    that has inserted tokens is fed those while the others sample, and equal prompts are read once."""

    def __init__(self, model: Any, batch_size: int = 32) -> None:
        self.model, self._batch_size = model.eval(), batch_size

    @classmethod
    def load(cls, folder: Path) -> "TorchDecoder":
        device, model = best_device(), load_causal(folder, "auto")
        return cls(for_decoding(model, device) if device == "cpu" else model.to(device))

    def load_weights(self, weights: Iterable[tuple[str, Any]]) -> None:
        own = self.model.state_dict()
        for name, tensor in weights:
            own[name].copy_(tensor)

    def run(self, transcripts: Sequence[Transcript], sampling: Sampling, stops: Stops, respond: Respond) -> None:
        waiting = sorted((t for t in transcripts if t.goes_on), key=lambda t: (len(t.prompt), t.prompt))
        with torch.inference_mode():
            for first in range(0, len(waiting), self._batch_size):
                self._run(waiting[first : first + self._batch_size], sampling, stops, respond)

    def _run(self, batch: list[Transcript], sampling: Sampling, stops: Stops, respond: Respond) -> None:
        context = _AttentionCache(self.model, [transcript.prompt for transcript in batch])
        rows = [_Row(transcript) for transcript in batch]
        while True:
            writing = [place for place, row in enumerate(rows) if row.is_live and not row.unread]
            draws = [rows[place].rng.random() for place in writing]
            paused = []
            for place, token, log_prob in zip(writing, *sample(context.logits[writing], draws, sampling), strict=True):
                transcript = rows[place].transcript
                transcript.write([token], log_prob)
                if not transcript.tokens_left or stops.is_reached(transcript.turn):
                    paused.append(rows[place])
            if paused:
                respond([row.transcript for row in paused])
            for row in paused:
                row.is_live = row.transcript.goes_on
            if not (live := [place for place, row in enumerate(rows) if row.is_live]):
                return
            if len(live) <= (1 - _IDLE_SHARE) * len(rows):
                context.keep(live)
                rows = [rows[place] for place in live]
            count = min(row.unread for row in rows if row.is_live)
            context.read([row.take(count) for row in rows], [row.is_live for row in rows])


class _Row:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript, self.rng, self.is_live, self._read = transcript, random.Random(transcript.seed), True, 0

    @property
    def unread(self) -> int:
        return len(self.transcript.ids) - self._read

    def take(self, count: int) -> list[int]:
        self._read += count
        return self.transcript.ids[self._read - count : self._read] if self.is_live else [0] * count


class _AttentionCache:
    """The attention cache of a batch, and the logits of each row's next token."""

    def __init__(self, model: Any, prompts: list[list[int]]) -> None:
        self._model = model
        self._cache: Any = None
        self.logits: Any = None
        distinct = {prompt: place for place, prompt in enumerate(dict.fromkeys(map(tuple, prompts)))}
        width = max(map(len, distinct))
        self._mask = self._tensor([[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in distinct])
        self._forward([[0] * (width - len(prompt)) + list(prompt) for prompt in distinct])
        self.keep([distinct[tuple(prompt)] for prompt in prompts])

    def keep(self, rows: list[int]) -> None:
        places = self._tensor(rows)
        self._cache.reorder_cache(places)
        self._mask, self.logits = self._mask[places], self.logits[places]

    def read(self, ids: list[list[int]], is_live: list[bool]) -> None:
        self._mask = torch.cat([self._mask, self._tensor(is_live).long()[:, None].expand(-1, len(ids[0]))], dim=1)
        self._forward(ids)

    def _forward(self, ids: list[list[int]]) -> None:
        places = (self._mask.cumsum(1) - 1).clamp(min=0)[:, -len(ids[0]) :]
        output = self._model(
            input_ids=self._tensor(ids),
            attention_mask=self._mask,
            position_ids=places,
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.cache
        self.logits = output.logits[:, -1]

    def _tensor(self, values: Any) -> Any:
        return torch.tensor(values, device=self._model.device)


def sample(logits: Any, draws: list[float], sampling: Sampling) -> tuple[list[int], list[float]]:
    """A token for each row, picked by its draw from 0 to 1, and that token's log-probability."""
    if not sampling.temperature:
        return logits.argmax(-1).tolist(), [0.0] * len(draws)
    logits = logits.float() / sampling.temperature
    best, tokens = logits.topk(min(sampling.top_k or logits.shape[1], logits.shape[1]))
    probabilities = best.softmax(-1)
    probabilities = probabilities * (probabilities.cumsum(-1) - probabilities < sampling.top_p)
    probabilities = probabilities / probabilities.sum(-1, keepdim=True)
    passed = probabilities.cumsum(-1) <= torch.tensor(draws, device=logits.device)[:, None]
    place = torch.minimum(passed.sum(-1), (probabilities > 0).sum(-1) - 1)[:, None]
    log_probs = probabilities.log() if sampling.reports_truncated else best - logits.logsumexp(-1, keepdim=True)
    return tokens.gather(1, place)[:, 0].tolist(), log_probs.gather(1, place)[:, 0].tolist()
