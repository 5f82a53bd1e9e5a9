"""The losses. Each takes logits of shape [questions, candidates] and gives one value a question."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from facthop.train.g_reasoner.recipe import Loss

PADDING, NEGATIVE = -2, -1

_EPSILON = 1e-5
_MIN_PROBABILITY = 1e-6
_OUT = -1e9


@dataclass(frozen=True)
class Targets:
    """The candidates of one node type. `places` index the flattened logits, and `similarity` is x_q · x_v.

    A label from 0 up marks a positive. Positives with one label are interchangeable, as the passages of one
    supporting document are.
    """

    places: Any
    labels: Any
    similarity: Any = None


def loss_of(loss: Loss, logits: Any, targets: Targets) -> tuple[Any, Any]:
    """The sum over the questions, and how many of them count."""
    scores, labels = logits.flatten()[targets.places.to(logits.device)], targets.labels.to(logits.device)
    positive, negative, real = labels >= 0, labels == NEGATIVE, labels != PADDING
    counted = positive.any(dim=1) if loss.name in ("ranking", "contrast") else real.any(dim=1)
    if loss.name == "bce":
        values = _bce(scores, positive, negative, loss.temperature)
    elif loss.name == "ranking":
        probabilities = scores.sigmoid() * real
        shares = probabilities / (probabilities.sum(dim=1, keepdim=True) + _EPSILON)
        values = _mean(-(shares + _EPSILON).log(), positive)
    elif loss.name == "contrast":
        values = _contrast(scores, labels, negative)
    elif loss.name == "distillation":
        values = _mean((scores.sigmoid() - (targets.similarity.to(logits.device) + 1) / 2) ** 2, real)
    else:
        teacher = targets.similarity.to(logits.device).sigmoid().clamp(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
        entropy = binary_cross_entropy_with_logits(teacher.logit(), teacher, reduction="none")
        values = ((binary_cross_entropy_with_logits(scores, teacher, reduction="none") - entropy) * real).sum(dim=1)
    return (values * counted).sum(), counted.sum()


def _mean(values: Any, chosen: Any) -> Any:
    return (values * chosen).sum(dim=1) / chosen.sum(dim=1).clamp(min=1)


def _bce(scores: Any, positive: Any, negative: Any, temperature: float) -> Any:
    """Binary cross-entropy, in which the negatives that score highest weigh most."""
    hardness = scores.detach() / temperature if temperature else torch.zeros_like(scores)
    weights = positive / positive.sum(dim=1, keepdim=True).clamp(min=1)
    weights = weights + hardness.masked_fill(~negative, _OUT).softmax(dim=1) * negative
    errors = binary_cross_entropy_with_logits(scores, positive.to(scores.dtype), reduction="none")
    return (weights * errors).sum(dim=1) / weights.sum(dim=1).clamp(min=_EPSILON)


def _contrast(scores: Any, labels: Any, negative: Any) -> Any:
    """The contrastive loss of each piece of evidence against all the negatives, so that an easy hop cannot make up for
    a hard one."""
    most = int(labels.max().clamp(min=0)) if labels.numel() else 0
    members = labels[:, None] == torch.arange(most + 1, device=labels.device)[:, None]
    evidence = scores[:, None].masked_fill(~members, _OUT).logsumexp(dim=2)
    negatives = scores.masked_fill(~negative, _OUT).logsumexp(dim=1, keepdim=True)
    present = members.any(dim=2)
    return _mean(softplus((negatives - evidence) * present), present)
