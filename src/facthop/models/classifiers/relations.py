"""Tells whether two wordings mean one relation ("boss", "reports to"), or its two directions."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from facthop.errors import ModelError
from facthop.models.protocols import Encoder, Vectors

_MAX_REMEMBERED = 4096
_RECALL = 0.3
_SHARPNESS = 50
_FAR = 0.6


def plain_wording(relation: str) -> str:
    """`born in` for `bornIn` or `born_in`."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", relation).lower().split())


def project(vectors: Vectors, change: Vectors) -> Vectors:
    moved = vectors + np.einsum("ni,io->no", vectors, change)
    unit: Vectors = moved / np.linalg.norm(moved, axis=1, keepdims=True)
    return unit


class RelationMatcher:
    """Compares wordings of relations.

    Two projections of the encoder's vectors give a similarity. They cannot tell "manager" from "manages", so a memory
    of wordings, sorted into relations and their inverses, then raises or lowers it.
    """

    def __init__(self, encoder: Encoder, weights: Path) -> None:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        self._encoder = encoder
        try:
            saved = {name: part.astype(np.float32) for name, part in load_file(weights).items()}
            self._changes, self._memory, self._sides = (saved[name] for name in ("changes", "memory", "sides"))
        except (OSError, KeyError, SafetensorError) as error:
            raise ModelError(f"Cannot load {weights}: {error!r}. Train it again with `facthop train sft`.") from error
        self._meaning = lru_cache(_MAX_REMEMBERED)(self._encode)

    def similarity(self, asked: str, stored: Sequence[tuple[str, bool]]) -> list[float]:
        """From -1 to 1, for a relation or question and each `(relation, is it read backwards)`."""
        scores = {pair: self._compare(asked, *pair) for pair in set(stored)}
        return [scores[pair] for pair in stored]

    def _compare(self, asked: str, relation: str, backwards: bool) -> float:
        (wanted, wanted_sides), (directions, sides) = self._meaning(asked), self._meaning(relation)
        way = int(backwards)
        same, opposite = (np.minimum(wanted_sides, np.roll(sides, turn, axis=1)).max() for turn in (way, 1 - way))
        return float(min(wanted[0] @ directions[way] + _RECALL * (same - max(opposite - same, 0)), 1))

    def _encode(self, text: str) -> tuple[Vectors, Vectors]:
        """Its two projections, and how surely it is each side of each remembered relation."""
        vector = self._encoder.encode([plain_wording(text)])
        closeness = np.einsum("md,d->m", self._memory, vector[0])
        attention = np.exp(_SHARPNESS * (closeness - closeness.max()))
        trust = np.clip((closeness.max() - _FAR) / (1 - _FAR), 0, 1)
        sides = trust * np.einsum("m,mrs->rs", attention / attention.sum(), self._sides)
        return np.concatenate([project(vector, change) for change in self._changes]), sides
