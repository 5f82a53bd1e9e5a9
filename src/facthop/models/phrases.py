"""Sorts short phrases, such as a relation or a folder's name, with linear classifiers over the encoder's vectors."""

from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from facthop.errors import ModelError
from facthop.models.protocols import Encoder, Vectors
from facthop.models.relations import plain_wording

Aspect = Literal["values", "name", "standing", "field"]

LABELS: dict[Aspect, tuple[str, ...]] = {
    "values": ("lifelong", "single", "many"),  # of a relation: one for good, one at a time, or several at once
    "name": ("person", "thing"),
    "standing": ("archived", "current"),  # of what stands under a folder, a heading or a notice
    "field": ("own date", "other date"),  # whether a label gives the date of its document
}
FILE = "phrases.safetensors"

_REMEMBERED = 4096
_LONGEST = 200  # characters


def features_of(encoder: Encoder, phrase: str) -> Vectors:
    """The phrase's vector, and a constant for the bias."""
    return np.append(encoder.encode([plain_wording(phrase[:_LONGEST])])[0], np.float32(1))


class PhraseClassifier:
    def __init__(self, encoder: Encoder, path: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        try:
            saved = load_file(path)
            self._weights = {aspect: saved[aspect].astype(np.float32) for aspect in LABELS}
        except (OSError, KeyError, SafetensorError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error
        self._features = lru_cache(_REMEMBERED)(lambda phrase: features_of(encoder, phrase))

    def probabilities(self, aspect: Aspect, phrase: str) -> dict[str, float]:
        scores = np.einsum("d,dl->l", self._features(phrase), self._weights[aspect])
        odds = np.exp(scores - scores.max())
        return dict(zip(LABELS[aspect], (odds / odds.sum()).tolist(), strict=True))

    def of(self, aspect: Aspect, phrase: str) -> str:
        probabilities = self.probabilities(aspect, phrase)
        return max(probabilities, key=probabilities.__getitem__)
