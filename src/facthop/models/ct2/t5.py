"""The built-in planner, extractor and generator: flan-t5-small in int8."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import Any

import ctranslate2

from facthop.errors import ReplyError
from facthop.models.ct2 import runtime
from facthop.models.ct2.t5_prompts import (
    END_ID,
    EXTRACTOR_WINDOW,
    NO_FACTS,
    Spelling,
    extractor_prompt,
    parse_triples,
    planner_prompt,
    unspaced,
)
from facthop.models.protocols import Triple
from facthop.plans import Plan, parse_plan

_PLANS = 3
_SURELY_EMPTY = 0.7
_REMEMBERED = 256
_LONGEST_INPUT = 1536  # tokens: room for five whole passages and a question


class _T5:
    def __init__(self, folder: Path, *, is_large: bool = False) -> None:
        self._model, self._tokenizer = runtime.load(ctranslate2.Translator, folder, is_large=is_large)

    def _tokens(self, text: str) -> list[str]:
        return [str(token) for token in self._tokenizer.encode(text).ids]

    def _write(self, prompts: Sequence[str], **options: Any) -> list[list[tuple[str, bool]]]:
        """For each prompt its outputs, best first, each with whether it reached its end."""
        spellings = [Spelling(self._tokenizer, prompt) for prompt in prompts]
        sources = [self._tokens(spelling.hide(prompt)) for spelling, prompt in zip(spellings, prompts, strict=True)]
        results = self._model.translate_batch(
            sources, return_end_token=True, max_input_length=_LONGEST_INPUT, **options
        )
        return [
            [
                (
                    spelling.restore(self._tokenizer.decode([int(token) for token in tokens])),
                    END_ID in tokens,
                )
                for tokens in result.hypotheses
            ]
            for spelling, result in zip(spellings, results, strict=True)
        ]


class T5Planner(_T5):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._remembered = lru_cache(_REMEMBERED)(self._plan)  # a question is often asked again after an edit

    def plan(self, question: str) -> list[Plan]:
        return list(self._remembered(question))

    def _plan(self, question: str) -> list[Plan]:
        [outputs] = self._write(
            [planner_prompt(question)], beam_size=_PLANS, num_hypotheses=_PLANS, max_decoding_length=160
        )
        return [plan for text, is_whole in outputs if is_whole and (plan := parse_plan(unspaced(text)))]


class T5Extractor(_T5):
    window = EXTRACTOR_WINDOW
    batch_size = 64

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.name = f"built-in {folder.name[:8]}"

    def extract(self, batches: Sequence[Sequence[tuple[str, str]]]) -> list[list[Triple] | ReplyError]:
        if runtime.has_exact_int8():  # then batches may be joined, which is three times faster for short documents
            batches = [[excerpt for batch in batches for excerpt in batch]]
        with ThreadPoolExecutor(runtime.workers()) as pool:
            return [triples for results in pool.map(self._triples, batches) for triples in results]

    def _triples(self, excerpts: Sequence[tuple[str, str]]) -> list[list[Triple]]:
        prompts = [extractor_prompt(header, text) for header, text in excerpts]
        chosen = [prompt for prompt, empty in zip(prompts, self._empty(prompts), strict=True) if empty < _SURELY_EMPTY]
        options = {"max_batch_size": 16, "max_decoding_length": 128, "suppress_sequences": [self._tokens(NO_FACTS)[:1]]}
        outputs = dict(zip(chosen, self._write(chosen, beam_size=1, **options), strict=True))
        written = (outputs.get(prompt, [("", True)]) for prompt in prompts)
        # The last triple of a cut-off output may be half a name.
        return [parse_triples(text if is_whole else text.rpartition(";")[0]) for [(text, is_whole)] in written]

    def _empty(self, prompts: Sequence[str]) -> list[float]:
        """For each prompt the probability that it has no facts. Greedy decoding would say so far too often, since the
        rest of the probability is split among the possible subjects."""
        sources = [self._tokens(Spelling(self._tokenizer, prompt).hide(prompt)) for prompt in prompts]
        scores = self._model.score_batch(sources, [self._tokens(NO_FACTS)[:1]] * len(sources), max_batch_size=16)
        return [math.exp(score.log_probs[0]) for score in scores]


class T5Generator(_T5):
    def generate(self, prompt: str, max_tokens: int = 24) -> str:
        return self._write([prompt], beam_size=1, max_decoding_length=max_tokens)[0][0][0]
