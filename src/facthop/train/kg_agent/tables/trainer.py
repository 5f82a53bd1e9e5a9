"""Fits the planner's network by the summed probability of each example's sketches, and then its confidence."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from facthop.methods.kg_agent.tables import confidence
from facthop.methods.kg_agent.tables.encoding import Encoding
from facthop.methods.kg_agent.tables.features import Array, Inputs
from facthop.methods.kg_agent.tables.network import IMPOSSIBLE, Backend, Network, shapes
from facthop.methods.kg_agent.tables.sketches import FLAG, OPTIONS, SCOPE
from facthop.methods.kg_agent.tables.views import View
from facthop.models.protocols import Vectors
from facthop.train.kg_agent.tables.examples import Example

log = logging.getLogger(__name__)

_CHUNK = 2000
_DROPOUT, _NAME_DROPOUT, _WORD_DROPOUT = 0.1, 0.3, 0.25
_WARM_UP = 0.04
_REPORT_EVERY = 200


@dataclass(frozen=True)
class Encoded:
    """An example as arrays. `choices` has a row for each choice of each sketch: the sketch's number, and the slot,
    column and option."""

    inputs: Inputs
    choices: Array
    sketches: int
    scope: int
    unaccounted: Array | None
    links: Array


def encoded(examples: Sequence[Example], encoding: Encoding) -> Iterator[Encoded]:
    names: dict[View, Array] = {}
    for first in range(0, len(examples), _CHUNK):
        some = examples[first : first + _CHUNK]
        encoding.prepare([each.question for each in some], {each.view for each in some})
        for each in some:
            given = Inputs(
                *(p if p.dtype == bool else p.astype(np.float16) for p in encoding.read(each.question, each.view)[1])
            )
            given = given._replace(names=names.setdefault(each.view, given.names))
            choices = np.array([(n, *own) for n, sketch in enumerate(each.sketches) for own in sketch], np.int16)
            unaccounted = None if each.unaccounted is None else np.isin(np.arange(len(given.tokens)), each.unaccounted)
            links = np.array(each.links or [-1] * len(given.tokens), np.int16)
            scope = OPTIONS["scope"].index(each.scope)
            yield Encoded(given, choices.reshape(-1, 4), len(each.sketches), scope, unaccounted, links)


def _padded(arrays: Sequence[Array]) -> Array:
    whole = np.zeros((len(arrays), *np.max([each.shape for each in arrays], axis=0)), arrays[0].dtype)
    for own, each in zip(whole, arrays, strict=True):
        own[tuple(map(slice, each.shape))] = each
    return torch.from_numpy(whole) if whole.dtype == bool else torch.from_numpy(whole).float()


def _dropout(values: Array) -> Array:
    """Dropout with one mask for the whole batch, since drawing random numbers is slow on a CPU."""
    return values * ((torch.rand(values.shape[1:]) >= _DROPOUT) / (1 - _DROPOUT))


def _network(weights: Mapping[str, Array]) -> Network:
    def norm(values: Array) -> Array:
        return functional.layer_norm(values, values.shape[-1:])

    return Network(weights, Backend(torch, lambda x: x.softmax(-1), lambda x: x.log_softmax(-1), norm, _dropout))


def loss_of(network: Network, batch: Sequence[Encoded]) -> Array:
    given = Inputs(*map(_padded, zip(*(each.inputs for each in batch), strict=True)))
    is_token, is_column = (_padded([np.ones(len(each.inputs[part]), np.float32) for each in batch]) for part in (1, 3))
    given.allowed[:, :, 0, 0] = True  # a mention that is only padding is unused
    given.allowed[:, FLAG, :, 0] = True
    # What a header or a value means is hidden at random, as on a new sheet the planner will know only how they fit.
    is_named = given.pairs[..., [0, 11, 12]].amax((2, 3)) > 0
    given.words.mul_((torch.rand(is_token.shape) >= _WORD_DROPOUT * is_named + 0.02)[..., None])
    given.names.mul_((torch.rand(is_column.shape) >= _NAME_DROPOUT)[..., None])
    choices, unaccounted, links = network(given, is_token, is_column)
    usual = choices[:, :, 0, 0].sum(1) - choices[:, SCOPE, 0, 0] + choices[:, FLAG, 1:, 0].sum(1)
    owner = torch.from_numpy(np.repeat(np.arange(len(batch)), [len(each.choices) for each in batch]))
    number, slot, column, option = torch.from_numpy(np.concatenate([each.choices for each in batch])).long().T
    gains = choices[owner, slot, column, option] - choices[owner, slot, column * (slot == FLAG), 0]
    counts = torch.tensor([each.sketches for each in batch])
    totals = torch.where(torch.arange(max(int(counts.max()), 1)) < counts[:, None], 0.0, IMPOSSIBLE)
    totals = totals.index_put((owner, number), gains, accumulate=True)
    loss = -((usual + totals.logsumexp(1)) * (counts > 0)).sum()
    loss = loss - choices[torch.arange(len(batch)), SCOPE, 0, torch.tensor([each.scope for each in batch])].sum()
    wanted = _padded(
        [np.zeros(len(e.inputs.tokens), bool) if e.unaccounted is None else e.unaccounted for e in batch]
    ).float()
    known = is_token * torch.tensor([each.unaccounted is not None for each in batch])[:, None]
    loss = loss + 0.5 * functional.binary_cross_entropy_with_logits(unaccounted, wanted, known, reduction="sum")
    columns = _padded([each.links + 1 for each in batch]).long() - 1
    loss = loss + 0.3 * functional.nll_loss(links.flatten(0, 1), columns.flatten(), ignore_index=-1, reduction="sum")
    return loss / len(batch)


def _batches(examples: Sequence[Encoded], size: int, rng: random.Random) -> list[list[Encoded]]:
    """Shuffled batches of examples of like size, so that little is spent on padding."""
    order = sorted(examples, key=lambda e: (len(e.inputs.columns) // 3, len(e.inputs.tokens) + 3 * rng.random()))
    batches = [order[first : first + size] for first in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches


def fit_network(
    examples: Sequence[Encoded],
    start: Mapping[str, Vectors] | None,
    *,
    size: int,
    rate: float,
    seed: int,
    most: int | None = None,
) -> dict[str, Vectors]:
    """The weights after one epoch, over which the learning rate rises and then falls to zero."""
    torch.manual_seed(seed)
    weights = {}
    for name, (inputs, outputs) in shapes().items():
        scale = 0.3 if name.endswith(("heard", "down", "options", "words", "names")) else 1
        weights[f"{name}.weight"] = torch.randn(inputs, outputs) * scale / inputs**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs)
    weights = {name: (torch.tensor(start[name]) if start else own).requires_grad_() for name, own in weights.items()}
    optimizer, rng = (
        torch.optim.AdamW(weights.values(), weight_decay=0.08, betas=(0.9, 0.98), fused=True),
        random.Random(seed),
    )
    batches = _batches(examples, size, rng)[:most]
    network, losses = _network(weights), []
    for step, batch in enumerate(batches):
        optimizer.param_groups[0]["lr"] = rate * min(
            (step + 1) / (_WARM_UP * len(batches)), 1.5 * (1 - step / len(batches)), 1
        )
        loss = loss_of(network, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 2.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0:
            log.info("step %d of %d, loss %.3f", step + 1, len(batches), np.mean(losses[-_REPORT_EVERY:]))
    return {name: weight.detach().half().float().numpy() for name, weight in weights.items()}


def fit_confidence(features: Sequence[Vectors], labels: Sequence[Sequence[bool]], seed: int) -> dict[str, Vectors]:
    """The confidence's weights, from each question's row of features and label for each candidate."""
    torch.manual_seed(seed)
    given, is_right = _padded(features), _padded([np.array(own, bool) for own in labels])
    is_there = _padded([np.ones(len(own), bool) for own in labels])
    is_right = torch.cat([is_right, ~is_right.any(1, keepdim=True)], 1)
    sizes = {
        "hidden": (confidence.FEATURES, confidence.HIDDEN),
        "shift": (confidence.HIDDEN,),
        "output": (confidence.HIDDEN,),
        "linear": (confidence.FEATURES,),
        "bias": (1,),
    }
    weights = {f"confidence.{name}": (0.1 * torch.randn(size)).requires_grad_() for name, size in sizes.items()}
    optimizer = torch.optim.Adam(weights.values(), 0.05)
    for _ in range(300):
        scores = functional.pad(confidence.scores_of(weights, given).masked_fill(~is_there, IMPOSSIBLE), (0, 1))
        loss = (scores.logsumexp(1) - scores.masked_fill(~is_right, IMPOSSIBLE).logsumexp(1)).sum()
        decay = sum(
            (0.3 if name.endswith(("linear", "bias")) else 6) * own.square().sum() for name, own in weights.items()
        )
        optimizer.zero_grad()
        (loss + decay).backward()
        optimizer.step()
    return {name: weight.detach().numpy() for name, weight in weights.items()}
