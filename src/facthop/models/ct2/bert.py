"""The built-in encoder, ranker and verifier: BERT-family models in int8."""

import json
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import ctranslate2
import numpy as np
from safetensors.numpy import load_file

from facthop.models.ct2 import runtime
from facthop.models.pooling import MEAN, pool, with_pooling
from facthop.models.protocols import Vectors
from facthop.models.word_tokens import Words, token_ids

Result = TypeVar("Result")

_LONGEST_QUESTION = 300  # bytes, and so at most as many tokens; the rest of the 512 tokens is for the context
_KEY_VALUE = ("key", "value")


class _Bert:
    def __init__(self, folder: Path) -> None:
        self._model, self._tokenizer = runtime.load(ctranslate2.Encoder, folder)
        self._heads = load_file(folder / "heads.safetensors")
        self._about = json.loads((folder / "about.json").read_bytes())

    def _map(self, encodings: list[Any], finish: Callable[[Any, Vectors], Result]) -> list[Result]:
        """Each text runs alone, so that its result never depends on its neighbours in a batch."""

        def run(encoding: Any) -> Result:
            types = [min(kind, self._about["token_types"] - 1) for kind in encoding.type_ids]
            output = self._model.forward_batch([encoding.ids], token_type_ids=[types])
            return finish(encoding, np.array(output.last_hidden_state)[0])

        with ThreadPoolExecutor(runtime.workers()) as pool:
            longest_first = sorted(range(len(encodings)), key=lambda place: -len(encodings[place]))
            results = {place: pool.submit(run, encodings[place]) for place in longest_first}
            return [results[place].result() for place in range(len(encodings))]

    def _head(self, name: str, states: Vectors) -> Vectors:
        # einsum, not @: a threaded BLAS would leave threads spinning on the cores that the model needs.
        output: Vectors = (
            np.einsum("...i,oi->...o", states, self._heads[f"{name}.weight"]) + self._heads[f"{name}.bias"]
        )
        return output

    def _pairs(self, question: str, contexts: Sequence[str]) -> list[Any]:
        question = question.encode()[:_LONGEST_QUESTION].decode(errors="ignore")
        return [self._tokenizer.encode(question, context) for context in contexts]


class BertEncoder(_Bert):
    """Embeds texts."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tokenizer.enable_truncation(256)
        self._pooling = self._about.get("pooling", MEAN)

    @property
    def fingerprint(self) -> str:
        return with_pooling(self._about["sha256"], self._pooling)

    def encode(self, texts: Sequence[str]) -> Vectors:
        def pooled(_: Any, states: Vectors) -> Vectors:
            vector = pool(states, self._pooling)
            return vector / float(np.linalg.norm(vector))

        return np.array(self._map([self._tokenizer.encode(text) for text in texts], pooled), dtype=np.float32)


class BertWords(_Bert):
    """Embeds each word of a question, for the pointer."""

    def states(self, words: Words) -> Vectors:
        """A vector for the start, for each word in its context, and for the end."""
        ids, firsts = token_ids(self._tokenizer, words)
        output = self._model.forward_batch([ids], token_type_ids=[[0] * len(ids)])
        states: Vectors = np.array(output.last_hidden_state)[0, firsts]
        return states


class BertRanker(_Bert):
    """Scores passages against a question."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tokenizer.enable_truncation(512, strategy="only_second")

    def score(self, question: str, contexts: Sequence[str]) -> list[float]:
        def relevance(_: Any, states: Vectors) -> float:
            return float(self._head("classifier", np.tanh(self._head("pooler.dense", self._last_layer(states))))[0])

        return self._map(self._pairs(question, contexts), relevance)

    def _last_layer(self, states: Vectors) -> Vectors:
        """For the first token alone. Its query goes back through the key weights, and the values are projected
        after they are averaged, so no other token is multiplied by a weight matrix."""
        heads, at = self._about["attention_heads"], "attention.self"
        keys, values = (self._heads[f"{at}.{part}.weight"].reshape(heads, -1, states.shape[1]) for part in _KEY_VALUE)
        query = self._head(f"{at}.query", states[0]).reshape(heads, -1) / math.sqrt(keys.shape[1])
        scores = np.einsum("hi,ti->ht", np.einsum("hd,hdi->hi", query, keys), states)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        averages = np.einsum("ht,ti->hi", shares / shares.sum(axis=1, keepdims=True), states)
        heard = np.einsum("hi,hdi->hd", averages, values).ravel() + self._heads[f"{at}.value.bias"]
        state = self._added("attention.output", heard, states[0])
        hidden = self._head("intermediate.dense", state)
        errors = np.fromiter(map(math.erf, (hidden / math.sqrt(2)).tolist()), np.float32)
        return self._added("output", hidden * (1 + errors) / 2, state)

    def _added(self, block: str, given: Vectors, residual: Vectors) -> Vectors:
        state = self._head(f"{block}.dense", given) + residual
        state = (state - state.mean()) / np.sqrt(state.var() + self._about["epsilon"])
        normal: Vectors = state * self._heads[f"{block}.LayerNorm.weight"] + self._heads[f"{block}.LayerNorm.bias"]
        return normal


class BertChecker(_Bert):
    """Judges whether a text supports a statement."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._tokenizer.enable_truncation(256)

    def weigh(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        def odds(_: Any, states: Vectors) -> float:
            against, agreed, neither = self._head(
                "classifier.out_proj", np.tanh(self._head("classifier.dense", states[0]))
            )
            return float(agreed - np.logaddexp(against, neither))

        return self._map([self._tokenizer.encode(*pair) for pair in pairs], odds)
