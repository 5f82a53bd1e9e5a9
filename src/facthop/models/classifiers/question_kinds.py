"""Tells what kind of answer a question wants: a linear classifier over its hashed words and word pairs."""

import re
import zlib
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from facthop.errors import ModelError
from facthop.text.values import Date, parse_value
from facthop.text.words import STOP_WORDS, contains, has_digit, key

Kind = Literal["name", "number", "verdict", "choice", "explanation"]
"""A name or phrase; an amount, date or time; yes or no; one of the question's own options; whole sentences."""

KINDS: tuple[Kind, ...] = get_args(Kind)
FILE = "kinds.safetensors"
BUCKETS = 2**15

_TOKEN = re.compile(r"[^\W_]+|[,.?;:!—–]")
_UNLIKELY, _LIKELY = 0.01, 0.5
_OPENING = 3  # words
_FIRST_COPIES = 3  # so that the first word weighs as much as several others
_LONGEST = 1000  # characters


def buckets_of(question: str) -> list[int]:
    """The question's features. A capitalised word inside a sentence counts only as a name, whatever it spells."""
    tokens: list[str] = []
    for word in _TOKEN.findall(question[:_LONGEST].lower() if question.isupper() else question[:_LONGEST]):
        is_inside = bool(tokens) and tokens[-1] not in ".?!"
        token = "0" if has_digit(word) else "Name" if is_inside and word[0].isupper() and word != "I" else word.lower()
        tokens += [token] * (token != "Name" or tokens[-1] != token)
    starts = [0, *(place + 1 for place, token in enumerate(tokens[:-1]) if not token.isalnum())]
    openings = [
        f"{mark} {' '.join(tokens[start : start + length])}"
        for mark, start in [("first", 0), ("last", starts[-1]), *(("any", start) for start in starts)]
        for length in range(1, _OPENING + 1)
    ]
    beside_first = (f"{tokens[0]} … {token}" for token in tokens[1:] if token in STOP_WORDS)
    firsts = (f"{copy} {token}" for token in tokens[:1] for copy in range(_FIRST_COPIES))
    features = ["", *tokens, *map(" ".join, pairwise([*tokens, "$"])), *openings, *beside_first, *firsts]
    return hashed(features)


def hashed(features: list[str]) -> list[int]:
    return sorted({zlib.crc32(feature.encode(errors="replace")) % BUCKETS for feature in features})


def softmax(scores: np.ndarray) -> np.ndarray:
    probabilities: np.ndarray = np.exp(scores - np.logaddexp.reduce(scores))
    return probabilities


def load_weights(path: Path, name: str, classes: int) -> np.ndarray:
    from safetensors import SafetensorError  # late, since the policies import this module at start-up
    from safetensors.numpy import load_file

    try:
        return load_file(path)[name].astype(np.float32).reshape(BUCKETS, classes)
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error


def kind_of_value(value: str, question: str) -> Kind:
    """The kind that a short answer to the question is."""
    if key(value) in ("yes", "no"):
        return "verdict"
    if contains(question, value):
        return "choice"
    parsed = parse_value(value)
    is_named = any(word.istitle() for word in value.split()) and not isinstance(parsed, Date)  # as "Room 4" is
    return "name" if parsed is None or is_named else "number"


class QuestionKinds:
    """The classifier of the kind of answer that a question wants."""

    def __init__(self, path: Path) -> None:
        self._weights = load_weights(path, "weights", len(KINDS))

    def probabilities(self, question: str) -> dict[Kind, float]:
        return dict(zip(KINDS, softmax(self._weights[buckets_of(question)].sum(axis=0)).tolist(), strict=True))

    def rules_out(self, value: str, question: str) -> bool:
        """Whether the value is a number, a date or a verdict, and the question surely wants none."""
        kind = kind_of_value(value, question)
        return kind in ("number", "verdict") and self.probabilities(question)[kind] < _UNLIKELY

    def of(self, question: str) -> Kind:
        """The likeliest kind. In doubt it is no explanation, since that rules out every short answer."""
        probabilities = self.probabilities(question)
        return (
            "explanation"
            if probabilities.pop("explanation") > _LIKELY
            else max(probabilities, key=probabilities.__getitem__)
        )
