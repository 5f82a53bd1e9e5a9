"""A sequence for a causal model to learn from. Making one needs no torch."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Example:
    """One training sequence. `is_trained` marks which of the last tokens carry loss. Without `is_rollout`, the loss is
    `weight` times their summed cross-entropy. With it, it is GRPO's, and `weight` is the advantage times the sequence's
    share of the step."""

    ids: list[int]
    is_trained: list[bool]
    weight: float = 1.0
    is_rollout: bool = False
    sampler_log_prob: float | None = None


def without_repeats(examples: Iterable[Example]) -> list[Example]:
    """Each distinct sequence once, with the summed weight of its copies. That is the same gradient for less work."""
    distinct: dict[object, Example] = {}
    for example in examples:
        first = distinct.get(tokens := (tuple(example.ids), tuple(example.is_trained)))
        distinct[tokens] = replace(first, weight=first.weight + example.weight) if first else example
    return list(distinct.values())
