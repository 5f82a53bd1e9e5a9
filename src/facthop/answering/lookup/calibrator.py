"""The built-in policy's confidence: logistic models over what its models say of a value."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import ModelError

FILE = "calibrator.json"

Features = dict[str, float]
"""Each is larger for a better candidate, so a fitted weight is never negative, but for the bias."""

_SUREST = 12
_LEAST = 0.005
_UNLISTED = 20


@dataclass(frozen=True)
class Calibrator:
    """The fitted logistic weights.

    `weights` are for an answer, which is given from `threshold` up, and `links` for a stored fact as a hop.
    """

    weights: Features
    links: Features
    threshold: float

    @classmethod
    def load(cls, path: Path) -> "Calibrator":
        try:
            saved = json.loads(path.read_bytes())
            weights, links = ({name: float(w) for name, w in saved[part].items()} for part in ("weights", "links"))
            return cls(weights, links, float(saved["threshold"]))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error


def logistic(weights: Features, features: Features) -> float:
    return 1 / (1 + math.exp(-sum(weights.get(name, 0) * value for name, value in features.items())))


def scaled(log_odds: float) -> float:
    """The log-odds, cut and scaled to lie from -1 to 1."""
    return max(-_SUREST, min(log_odds, _SUREST)) / _SUREST


def log_odds_of(probability: float) -> float:
    return math.log(max(probability, _LEAST) / max(1 - probability, _LEAST))


def nearness(rank: int | None) -> float:
    """From 0, for the passage that the retriever puts first, down to -1, for one that it does not list."""
    return -1.0 if rank is None else -math.log1p(rank) / math.log(_UNLISTED)


def floats(features: Mapping[str, float]) -> Features:
    return {name: float(value) for name, value in features.items()}
