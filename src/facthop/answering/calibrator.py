"""The built-in policy's confidence: a logistic model over what its readers say of a value."""

import json
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import ModelError
from facthop.reason.judge import Signs, probability

FILE = "calibrator.json"


@dataclass(frozen=True)
class Calibrator:
    """An answer is given from `threshold` up."""

    weights: Signs
    threshold: float

    @classmethod
    def load(cls, path: Path) -> "Calibrator":
        try:
            saved = json.loads(path.read_bytes())
            return cls({name: float(weight) for name, weight in saved["weights"].items()}, float(saved["threshold"]))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error

    def confidence(self, features: Signs) -> float:
        return probability(self.weights, features)
