"""Sorts short phrases, such as a relation or a folder's name, with linear classifiers over the encoder's vectors."""

from functools import lru_cache
from pathlib import Path
from typing import Literal
from zlib import crc32

import numpy as np

from facthop.errors import ModelError
from facthop.models.classifiers.mention_features import CASINGS, mention_features
from facthop.models.classifiers.relations import plain_wording
from facthop.models.protocols import Encoder, Vectors
from facthop.text.words import Span

Aspect = Literal["values", "name", "standing", "field", "state", "mention"]

LABELS: dict[Aspect, tuple[str, ...]] = {
    "values": ("lifelong", "single", "many"),  # of a relation: one for good, one at a time, or several at once
    "name": ("person", "thing", "role", "label"),  # a label names a kind of section or field
    "standing": ("archived", "current"),  # of what stands under a folder, a heading or a notice
    "field": ("own date", "other date"),  # whether a label gives the date of its document
    "state": ("asserted", "former", "denied", "proposed"),  # of a fact, by the wording of its relation
    "mention": ("name", "words"),  # of a run of capitalised words in its sentence
}
FILE = "phrases.safetensors"

_BUCKETS = 1024
_MARK = 0.25  # beside a vector of unit length
_REMEMBERED = 4096
_LONGEST = 200  # characters
_LEAST_FOR_A_NAME = 0.6


def features_of(encoder: Encoder, phrase: str) -> Vectors:
    """The phrase's vector; its last word and that word's ending, hashed, since the vector blurs "manager" and
    "managers"; and a constant for the bias."""
    plain, marks = plain_wording(phrase[:_LONGEST]), np.zeros(_BUCKETS + 1, np.float32)
    last = plain.rpartition(" ")[2]
    for mark in (last, f"-{last[-1:]}", f"-{last[-2:]}"):
        marks[crc32(mark.encode(errors="replace")) % _BUCKETS] += _MARK
    marks[-1] = 1
    return np.concatenate([encoder.encode([plain])[0], marks])


class PhraseClassifier:
    def __init__(self, encoder: Encoder, path: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            saved = load_file(path)
            self._weights = {aspect: saved[aspect].astype(np.float32) for aspect in LABELS}
            self._casings = dict(saved[CASINGS].tolist())
        except (OSError, KeyError, SafetensorError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error
        self._features = lru_cache(_REMEMBERED)(lambda phrase: features_of(encoder, phrase))

    def probabilities(self, aspect: Aspect, phrase: str) -> dict[str, float]:
        return self._softmax(aspect, self._features(phrase))

    def is_name(self, text: str, span: Span) -> bool:
        """Whether the span is the whole name of one thing: not words in title case, a role, or part of a name."""
        features = mention_features(self._features(text[slice(*span)]), text, span, self._casings)
        return self._softmax("mention", features)["name"] >= _LEAST_FOR_A_NAME

    def _softmax(self, aspect: Aspect, features: Vectors) -> dict[str, float]:
        scores = np.einsum("d,dl->l", features, self._weights[aspect])
        odds = np.exp(scores - scores.max())
        return dict(zip(LABELS[aspect], (odds / odds.sum()).tolist(), strict=True))

    def of(self, aspect: Aspect, phrase: str) -> str:
        probabilities = self.probabilities(aspect, phrase)
        return max(probabilities, key=probabilities.__getitem__)
