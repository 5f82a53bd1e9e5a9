"""Features that tell a name from words in title case. The encoder sees no capitals, and a phrase no context."""

import math
import re
from collections.abc import Mapping
from zlib import crc32

import numpy as np

from facthop.models.protocols import Vectors
from facthop.text.words import Span

CASINGS = "casings"
"""The key of the table of `casings_of` in the classifier's file."""

_BUCKETS = 8192
_WEIGHT = 0.25  # beside a vector of unit length
_CONTEXT = 40  # characters on each side
_TOKEN = re.compile(r"\w+|\S")
_MAX_PROPER = 6
_AFTER_A_SPACE = "Ġ"


def word_hash(word: str) -> int:
    return crc32(word.lower().encode(errors="replace"))


def casings_of(vocabulary: Mapping[str, int]) -> dict[int, int]:
    """How usual a capital is for each word, by its hash: from 1, for never, to 6, for always. It compares the ranks of
    the word's spellings in a byte-pair vocabulary, whose commonest tokens come first."""
    lower, capitalised = dict[int, int](), dict[int, int]()
    for token, rank in sorted(vocabulary.items(), key=lambda item: -item[1]):
        if token.startswith(_AFTER_A_SPACE) and (word := token[1:]).isascii() and word.isalpha():
            (lower if word.islower() else capitalised)[word_hash(word)] = rank
    both = {key: math.log(lower[key] / capitalised[key]) for key in lower.keys() & capitalised.keys()}
    graded = {key: 2 + sum(ratio > step for step in (-1, 0, 1)) for key, ratio in both.items()}
    return dict.fromkeys(lower, 1) | dict.fromkeys(capitalised, _MAX_PROPER) | graded


def mention_features(phrase: Vectors, text: str, span: Span, casings: Mapping[int, int]) -> Vectors:
    """The features of the span's phrase, then hashed ones of its spelling and of the tokens beside it."""
    start, end = span
    before = ["", "", *_TOKEN.findall(text[max(start - _CONTEXT, 0) : start])]
    inside, after = _TOKEN.findall(text[start:end]), [*_TOKEN.findall(text[end : end + _CONTEXT]), "", ""]
    shapes = list(map(_shape, inside))
    cased = [casings.get(word_hash(token), 0) for token in inside if token[0].isupper()] or [0]
    named = {
        "first casing": f"{cased[0]} {len(inside) > 1} {before[-1].isalpha()}",
        "last casing": f"{cased[-1]} {len(inside) > 1} {shapes[-1]}",
        "casings": sorted(set(cased)),
        "most proper": f"{max(each or _MAX_PROPER for each in cased)} {min(len(inside), 3)}",
        "least proper": f"{min(each or _MAX_PROPER for each in cased)} {min(len(inside), 3)}",
        "before": before[-1].lower(),
        "after": after[0].lower(),
        "left": f"{_shape(before[-2])} {before[-1].lower()}",
        "right": f"{after[0].lower()} {_shape(after[1])}",
        "left shapes": f"{_shape(before[-2])} {_shape(before[-1])} {len(inside) > 1}",
        "right shapes": f"{_shape(after[0])} {_shape(after[1])}",
        "shape": " ".join(shapes),
        "length": min(len(inside), 5),
        "first": inside[0].lower(),
        "ending": f"{shapes[-1]} {inside[-1][-1]}",
        "suffix": inside[-1][-3:].lower(),
    }
    features = np.zeros(_BUCKETS, np.float32)
    for name, value in (*named.items(), *(("has", token.lower()) for token in inside)):
        features[crc32(f"{name} {value}".encode(errors="replace")) % _BUCKETS] += _WEIGHT
    return np.concatenate([phrase, features])


def _shape(token: str) -> str:
    """`Xx` for `Leeds`, and `X9` for `EC2`."""
    letters = "".join("X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in token)
    return re.sub(r"(.)\1+", r"\1", letters)
