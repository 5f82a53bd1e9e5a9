"""The probability that the pointer's best answer is right."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from pathlib import Path

from facthop.methods.kg_agent.executor import Outcome

FILE = "agent.json"

_TINY = 1e-3


def pooled(outcomes: Sequence[Outcome], *, guess: bool) -> list[Outcome]:
    """For each answer its likeliest program, with the probability of all that give it. The likeliest comes first."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.run.is_ended and (outcome.run.answers or not guess):
            groups.setdefault(tuple(outcome.run.answers), []).append(outcome)
    summed = (Outcome(group[0].run, sum(each.probability for each in group)) for group in groups.values())
    return sorted(summed, key=lambda outcome: -outcome.probability)


def _probability(ranked: Sequence[Outcome]) -> float:
    """The first answer's probability. Namesakes that give different answers share a probability of 1."""
    return ranked[0].probability / max(sum(each.probability for each in ranked), 1)


def features_of(ranked: Sequence[Outcome]) -> list[float]:
    """The log-odds of the first answer, and of its share among those that are not empty. A long program loses some
    probability to giving up at every step, and may still have no rival."""
    share = ranked[0].probability / (
        ranked[0].probability + sum(each.probability for each in ranked[1:] if each.run.answers) or 1
    )
    return [1.0, *(log((each + _TINY) / (1 - each + _TINY)) for each in (_probability(ranked), share))]


@dataclass(frozen=True)
class Calibration:
    """A logistic model. With no weights, the confidence is the programs' own probability."""

    threshold: float
    weights: tuple[float, ...] = ()

    @classmethod
    def beside(cls, pointer: Path, threshold: float) -> "Calibration":
        """The calibration that was fitted with these weights of the pointer, if any."""
        path = pointer.with_name(FILE)
        return cls(0.5, tuple(json.loads(path.read_bytes())["weights"])) if path.is_file() else cls(threshold)

    def confidence(self, ranked: Sequence[Outcome]) -> float:
        odds = sum(weight * each for weight, each in zip(self.weights, features_of(ranked), strict=False))
        return 1 / (1 + exp(-odds)) if self.weights else _probability(ranked)
