"""The built-in planner of the `agent` reasoner. It reads the question once, and then points at one move after another.

A move is known by the meaning of its relation's name, never by an id, so it works on a graph that it has not seen.
The equations are written once, for NumPy and for torch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facthop.errors import ModelError
from facthop.models.protocols import Vectors

Array = Any

WIDTH, ENCODER_WIDTH = 128, 384
WORD_FEATURES, MOVE_FEATURES = 6, 12

_OWN_FEATURES = 4  # from the tuned encoder, and from where earlier moves looked
_HIDDEN = 256
_MAX_REMEMBERED = 2048


def shapes(acts: int, name_features: int) -> dict[str, tuple[int, int]]:
    """Inputs and outputs of each linear layer."""
    features = WORD_FEATURES + _OWN_FEATURES
    return {
        **dict.fromkeys(("memory", "keys", "start"), (ENCODER_WIDTH, WIDTH)),
        "name": (ENCODER_WIDTH, _HIDDEN),
        "meaning": (_HIDDEN, 2 * WIDTH),
        "move": (2 * acts + MOVE_FEATURES + WIDTH, WIDTH),
        "query": (2 * WIDTH, WIDTH + 2 * features),
        "hidden": (4 * WIDTH + features + MOVE_FEATURES, _HIDDEN),
        "score": (_HIDDEN, 1),
        "next": (3 * WIDTH, 2 * WIDTH),
        "span": (4 * ENCODER_WIDTH, WIDTH // 2),
        "is_name": (WIDTH // 2 + name_features, WIDTH // 2),
        "name_score": (WIDTH // 2 + name_features, 1),
    }


class EncodedQuestion(NamedTuple):
    """Arrays by question and word. `similarity` is also by name, and `meanings` by name and direction alone."""

    memory: Array
    keys: Array
    padding: Array
    similarity: Array
    meanings: Array
    nearness: Array


class DecoderState(NamedTuple):
    """By question: the state, where the last move looked, and where all so far did."""

    state: Array
    last: Array
    covered: Array


class MoveBatch(NamedTuple):
    """By move: its question, its name's row, its direction, its act, the words that it uses, and features of fit."""

    owner: Array
    name: Array
    backwards: Array
    act: Array
    mention: Array
    word_features: Array
    features: Array


@dataclass(frozen=True)
class PointerNetwork:
    """The pointer's layers. `xp` is the module numpy or torch."""

    weights: Mapping[str, Array]
    xp: Any

    def _linear(self, name: str, *inputs: Array) -> Array:
        joined = self.xp.concatenate(inputs, -1) if len(inputs) > 1 else inputs[0]
        return joined @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def name_odds(self, states: Array, owner: Array, first: Array, last: Array, features: Array) -> Array:
        """Log-odds that each span is a name. Places count from the start token, and `last` is just past the span."""
        around = (states[owner, place] for place in (first - 1, first, last - 1, last))
        hidden = self._linear("is_name", self.xp.tanh(self._linear("span", *around)), features).clip(0)
        return self._linear("name_score", hidden, features)[:, 0]

    def read(self, states: Array, padding: Array, names: Array) -> tuple[EncodedQuestion, DecoderState]:
        xp, places = self.xp, self.xp.ones_like(padding[0]).cumsum(0)
        meanings = self._linear("meaning", self._linear("name", 10 * names).clip(0)).reshape(-1, 2, WIDTH)
        question = EncodedQuestion(
            xp.tanh(self._linear("memory", states)),
            self._linear("keys", states) / WIDTH**0.5,
            padding,
            states @ names.T / 2,
            meanings,
            xp.exp(-abs(places[:, None] - places[None]) / 3),
        )
        return question, DecoderState(xp.tanh(self._linear("start", states[:, 0])), 0 * padding, 0 * padding)

    def score_moves(
        self, question: EncodedQuestion, focus: DecoderState, offer: MoveBatch
    ) -> tuple[Array, DecoderState]:
        """Each move's score, and the decoder's state if it is made. A move attends to the words that call for it."""
        xp, owner = self.xp, offer.owner
        memory, state, covered = question.memory[owner], focus.state[owner], focus.covered[owner]
        mention = (offer.mention[:, None] @ memory)[:, 0]
        move = self._linear("move", offer.act, offer.features, mention) + question.meanings[offer.name, offer.backwards]
        move = xp.tanh(move)
        places = [(focus.last @ question.nearness)[owner], focus.last.cumsum(-1)[owner], covered.clip(0, 1)]
        own = xp.stack([question.similarity[owner, :, offer.name], *places], -1)
        features = xp.concatenate([offer.word_features, own], -1)
        query, count = self._linear("query", state, move), features.shape[-1]
        fit = question.keys[owner] @ query[:, :WIDTH, None] + features @ query[:, WIDTH : WIDTH + count, None]
        fit = fit[..., 0] + question.padding[owner]
        attention = xp.exp(fit - xp.amax(fit, -1)[:, None])
        attention = attention / attention.sum(-1)[:, None]
        read, seen = (attention[:, None] @ memory)[:, 0], (attention[:, None] @ features)[:, 0]
        hidden = self._linear("hidden", state, move, read, read * move, seen, offer.features).clip(0)
        scores = self._linear("score", hidden)[:, 0] + (seen * query[:, WIDTH + count :]).sum(-1)
        return scores, DecoderState(xp.concatenate([state, move, read], -1), attention, covered + attention)

    def chosen(self, after: DecoderState, places: Array) -> DecoderState:
        """The decoder's state after the moves at these places."""
        both = self.xp.tanh(self._linear("next", after.state[places]))
        kept = (1 + both[:, :WIDTH]) / 2
        state = kept * after.state[places][:, :WIDTH] + (1 - kept) * both[:, WIDTH:]
        return DecoderState(state, after.last[places], after.covered[places])


def load_weights(path: Path) -> tuple[dict[str, Vectors], float]:
    """The adapter's and the pointer's tensors, and the confidence below which the answer is unknown."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np") as saved:
            names: Sequence[str] = saved.keys()
            weights = {name: saved.get_tensor(name).astype(np.float32) for name in names}
            if "score.weight" not in weights:
                raise ValueError("it holds no planner")
            return weights, float(saved.metadata()["threshold"])
    except (OSError, LookupError, TypeError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train agent`.") from error


class Pointer:
    """The planner for inference: the network in NumPy, on the encoder with this planner's adapter."""

    def __init__(self, weights: Path) -> None:
        from facthop.models import hub
        from facthop.models.ct2.bert import BertWords
        from facthop.models.ct2.cache import prepare

        tensors, self.threshold = load_weights(weights)
        self.network = PointerNetwork(tensors, np)
        self.states = lru_cache(_MAX_REMEMBERED)(BertWords(prepare(hub.ENCODER, weights)).states)
