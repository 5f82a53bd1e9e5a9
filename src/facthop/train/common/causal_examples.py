"""A sequence for a causal model to learn from. Making one needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    """One training sequence. `is_trained` marks which of the last tokens carry loss. Without `is_rollout`, the loss is
    `weight` times their summed cross-entropy. With it, it is GRPO's, and `weight` is the advantage over the number of
    sequences."""

    ids: list[int]
    is_trained: list[bool]
    weight: float = 1.0
    is_rollout: bool = False
    sampler_log_prob: float | None = None
