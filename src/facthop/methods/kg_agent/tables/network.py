"""The planner's network: a small transformer over a question's tokens and a table's columns, on frozen vectors.

How a token fits a column biases their attention, so a column is found by similarity, not by a name seen in training.
The equations are written once, for NumPy and for torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from facthop.methods.kg_agent.tables.features import MATCH_FEATURES, PAIR_FEATURES, TOKEN_FEATURES, Array, Inputs
from facthop.methods.kg_agent.tables.sketches import FIRST_MENTION, FLAG, WIDTH
from facthop.methods.kg_agent.tables.views import COLUMN_FEATURES

HIDDEN, LAYERS, HEADS = 128, 4, 4
IMPOSSIBLE = -1e4

_ENCODER, _PAIR, _FARTHEST = 384, 16, 8
_LOOKS = 2  # places in the question that a slot looks at


def shapes() -> dict[str, tuple[int, int]]:
    """Inputs and outputs of each linear layer."""
    layer = {
        "attend": (HIDDEN, 3 * HIDDEN),
        "bias": (_PAIR, 2 * HEADS),
        "distance": (2 * _FARTHEST + 1, HEADS),
        "heard": (HIDDEN + HEADS * _PAIR, HIDDEN),
        "up": (HIDDEN, 2 * HIDDEN),
        "down": (2 * HIDDEN, HIDDEN),
    }
    return {
        "words": (2 * _ENCODER, HIDDEN),
        "tokens": (TOKEN_FEATURES + 2 * PAIR_FEATURES + COLUMN_FEATURES, HIDDEN),
        "window": (3 * HIDDEN, HIDDEN),
        "names": (2 * _ENCODER, HIDDEN),
        "columns": (COLUMN_FEATURES + PAIR_FEATURES, HIDDEN),
        "pairs": (PAIR_FEATURES, _PAIR),
        **{f"{number}.{name}": shape for number in range(LAYERS) for name, shape in layer.items()},
        "slots": (FIRST_MENTION + 1, HIDDEN),
        "look": (HIDDEN, _LOOKS * HIDDEN),
        "near": (2 * _FARTHEST + 1, _LOOKS),
        "slot": ((1 + _LOOKS) * HIDDEN, 2 * HIDDEN),
        "column": (HIDDEN, 2 * HIDDEN),
        "fit": (_LOOKS * _PAIR + MATCH_FEATURES, HIDDEN),
        "options": (HIDDEN, (FIRST_MENTION + 1) * WIDTH),
        "stray": (HIDDEN, 1),
        "link": (HIDDEN, HIDDEN + _PAIR),
    }


def networks_in(weights: Mapping[str, Array]) -> list[dict[str, Array]]:
    """The weights of each network of an ensemble, whose names start with its number and a slash."""
    found: dict[str, dict[str, Array]] = {}
    for name in sorted(name for name in weights if "/" in name):
        number, _, own = name.partition("/")
        found.setdefault(number, {})[own] = weights[name]
    return list(found.values())


def ensemble_of(networks: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """The inverse of `networks_in`."""
    return {f"{number}/{name}": own for number, weights in enumerate(networks) for name, own in weights.items()}


@dataclass(frozen=True)
class Backend:
    """`xp` is the module numpy or torch. `softmax`, `log_softmax` and `norm` work on the last axis."""

    xp: Any
    softmax: Callable[[Array], Array]
    log_softmax: Callable[[Array], Array]
    norm: Callable[[Array], Array]
    dropout: Callable[[Array], Array]


def _log_softmax(scores: Array) -> Array:
    scores = scores - scores.max(-1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(-1, keepdims=True))


NUMPY = Backend(
    np,
    lambda scores: np.exp(_log_softmax(scores)),
    _log_softmax,
    lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5),
    lambda x: x,
)


@dataclass(frozen=True)
class Network:
    weights: Mapping[str, Array]
    on: Backend = NUMPY

    def _linear(self, name: str, *inputs: Array) -> Array:
        joined = self.on.xp.concatenate(inputs, -1) if len(inputs) > 1 else inputs[0]
        return joined @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def __call__(self, given: Inputs, is_token: Array, is_column: Array) -> tuple[Array, Array, Array]:
        """For a padded batch: log-probabilities by slot, column and option; each token's log-odds of asking for
        something that the table cannot give; and by token, log-probabilities of the column that it is about, or 0."""
        xp, count = self.on.xp, is_token.shape[1]
        places = xp.arange(count)
        distances = (places[None] - places[:, None]).clip(-_FARTHEST, _FARTHEST) + _FARTHEST
        padding = (1 - xp.concatenate([is_token, is_column], 1)) * IMPOSSIBLE
        pairs = self._linear("pairs", 2 * given.pairs).clip(0)
        states = self._embedded(given, is_token)
        for number in range(LAYERS):
            states = states + self.on.dropout(self._attention(number, self.on.norm(states), pairs, distances, padding))
            hidden = self._linear(f"{number}.up", self.on.norm(states)).clip(0)
            states = states + self.on.dropout(self._linear(f"{number}.down", hidden))
        states = self.on.norm(states)
        tokens, columns = states[:, :count], states[:, count:]
        scores = self._scores(given, tokens, columns, pairs, distances, padding[:, :count])
        scores = xp.where(given.allowed, scores, IMPOSSIBLE)
        whole = self.on.log_softmax(scores.reshape(*scores.shape[:2], -1)).reshape(scores.shape)
        flags = self.on.log_softmax(scores[:, FLAG : FLAG + 1])  # each column has a flag of its own
        choices = xp.concatenate([whole[:, :FLAG], flags, whole[:, FLAG + 1 :]], 1)
        link = self._linear("link", tokens)
        links = link[..., :HIDDEN] @ columns.swapaxes(1, 2) / HIDDEN**0.5 + (pairs @ link[..., HIDDEN:, None])[..., 0]
        return choices, self._linear("stray", tokens)[..., 0], self.on.log_softmax(links + padding[:, None, count:])

    def _embedded(self, given: Inputs, is_token: Array) -> Array:
        xp, pairs = self.on.xp, given.pairs
        kinds = ((pairs[..., 0] + pairs[..., 7] + pairs[..., 11]) @ given.columns).clip(0, 2) / 2
        fits = pairs.clip(0)  # so that the zeros of padding are never a maximum
        tokens = self._linear("tokens", given.tokens, xp.amax(fits[:, :, 1:], 2), pairs[:, :, 0], kinds)
        tokens = (tokens + self._linear("words", 12 * self.on.dropout(given.words))) * is_token[..., None]
        edge = 0 * tokens[:, :1]
        beside = xp.concatenate([edge, tokens[:, :-1]], 1), xp.concatenate([tokens[:, 1:], edge], 1)
        tokens = tokens + self._linear("window", tokens, *beside).clip(0)
        columns = self._linear("columns", given.columns, xp.amax(fits, 1))
        return xp.concatenate([tokens, columns + self._linear("names", 6 * self.on.dropout(given.names))], 1)

    def _attention(self, layer: int, states: Array, pairs: Array, distances: Array, padding: Array) -> Array:
        xp, (batch, size, _), count = self.on.xp, states.shape, pairs.shape[1]
        parts = self._linear(f"{layer}.attend", states).reshape(batch, size, 3 * HEADS, -1).swapaxes(1, 2)
        queries, keys, values = parts[:, :HEADS], parts[:, HEADS : 2 * HEADS], parts[:, 2 * HEADS :]
        scores = queries @ keys.swapaxes(2, 3) / (HIDDEN / HEADS) ** 0.5 + padding[:, None, None]
        bias = 2 * self._linear(f"{layer}.bias", pairs).swapaxes(1, 3)  # batch, head, column, token
        scores[:, :, :count, :count] += 4 * self.weights[f"{layer}.distance.weight"].T[:, distances]
        scores[:, :, :count, count:] += bias[:, :HEADS].swapaxes(2, 3)
        scores[:, :, count:, :count] += bias[:, HEADS:]
        shares = self.on.softmax(scores)
        by_item = shares.swapaxes(1, 2)
        fits = by_item[:, :count, :, count:] @ pairs, by_item[:, count:, :, :count] @ pairs.swapaxes(1, 2)
        attended = (shares @ values).swapaxes(1, 2).reshape(batch, size, -1)
        return self._linear(f"{layer}.heard", attended, xp.concatenate(fits, 1).reshape(batch, size, -1))

    def _scores(
        self, given: Inputs, tokens: Array, columns: Array, pairs: Array, distances: Array, padding: Array
    ) -> Array:
        """Each slot looks for the words that call for it, and then weighs each column by its fit with those."""
        xp, (batch, count, width, _) = self.on.xp, pairs.shape
        kinds = 4 * self.weights["slots.weight"]
        slots = xp.concatenate([columns[:, :1] + kinds[:-1], given.spans @ tokens + kinds[-1]], 1)
        size = slots.shape[1]
        near = given.spans @ (4 * self.weights["near.weight"][distances]).swapaxes(1, 2).reshape(count, -1)
        looks = self._linear("look", slots).reshape(batch, -1, HIDDEN) @ tokens.swapaxes(1, 2) / HIDDEN**0.5
        looks[:, _LOOKS * FIRST_MENTION :] += near.reshape(batch, -1, count)
        shares = self.on.softmax(looks + padding[:, None])
        seen = (shares @ pairs.reshape(batch, count, -1)).reshape(batch, size, _LOOKS, width, -1).swapaxes(2, 3)
        no_matches = xp.zeros((batch, FIRST_MENTION, width, MATCH_FEATURES), dtype=given.matches.dtype)
        fit = self._linear("fit", seen.reshape(batch, size, width, -1), xp.concatenate([no_matches, given.matches], 1))
        slot = self._linear("slot", slots, (shares @ tokens).reshape(batch, size, -1))[:, :, None]
        column = self._linear("column", columns)[:, None]
        hidden = (fit + slot[..., :HIDDEN] + column[..., :HIDDEN] + slot[..., HIDDEN:] * column[..., HIDDEN:] / 2).clip(
            0
        )
        own = xp.arange(size).clip(0, FIRST_MENTION)
        options = self.weights["options.weight"].reshape(HIDDEN, -1, WIDTH).swapaxes(0, 1)[own]
        scores = hidden.swapaxes(0, 1).reshape(size, -1, HIDDEN) @ options
        return (
            scores.reshape(size, batch, width, -1).swapaxes(0, 1)
            + self.weights["options.bias"].reshape(-1, 1, WIDTH)[own]
        )
