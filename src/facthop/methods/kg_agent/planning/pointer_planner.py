"""Plans with the built-in planner: a best-first search over the linkings of a question and their valid moves."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from math import exp
from typing import Any

import numpy as np

from facthop.methods.kg_agent.calls import CallError, SlowGraphError
from facthop.methods.kg_agent.comparison import order_of
from facthop.methods.kg_agent.executor import Executor, Outcome
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning.mentions import Linking, Wording
from facthop.methods.kg_agent.planning.moves import FINAL, Act, Move, Moves, State
from facthop.models.classifiers.relations import plain_wording
from facthop.models.pointer import ENCODER_WIDTH, Array, DecoderState, MoveBatch, Pointer
from facthop.models.protocols import Encoder, Vectors
from facthop.text.words import STOP_WORDS, stem, terms

_SHORTLIST = 30
_MAX_STATES = 60
_MAX_REMEMBERED = 50_000
_NEGLIGIBLE = 0.02  # of the best program's probability
_HOPELESS = 1e-3


class Lexicon:
    """Cached vectors of words and relation names, from the untuned encoder, which knows more words."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._known: dict[str, Vectors] = {}

    def vectors(self, texts: Sequence[str]) -> Vectors:
        """A vector for each text, and zeros for an empty one."""
        if len(self._known) > _MAX_REMEMBERED:
            self._known = {}
        self._known[""] = np.zeros(ENCODER_WIDTH, np.float32)
        if new := sorted({text for text in texts if text not in self._known}):
            self._known.update(zip(new, self._encoder.encode(new), strict=True))
        return np.array([self._known[text] for text in texts])


class MoveFeaturizer:
    """Turns moves into the network's features, for one question on one graph."""

    def __init__(self, wording: Wording, graph: Graph, lexicon: Lexicon) -> None:
        self._wording, self.graph, self.lexicon = wording, graph, lexicon
        self.in_words = cache(self._in_words)

    def _in_words(self, name: str) -> str:
        name = self.graph.label(name) if re.fullmatch(r"P\d+", name) else name
        return plain_wording(re.sub(r"^\w+://\S*[/#]|[./]", " ", name))

    def shortlist(self, names: set[str]) -> list[str]:
        listed = sorted(names)
        if len(listed) <= _SHORTLIST:
            return listed
        if len(listed) > 10 * _SHORTLIST:  # too many to embed while the user waits
            asked = terms(self._wording.text)
            listed = sorted(listed, key=lambda name: (-len(terms(name) & asked), len(name)))[: 10 * _SHORTLIST]
        words = self.lexicon.vectors([self._wording.text, *map(_meaningful, self._wording.words)])
        similarity = self.lexicon.vectors(list(map(self.in_words, listed))) @ words.T
        best = np.argsort(-similarity[:, 0] - similarity.max(axis=1), kind="stable")[:_SHORTLIST]
        return sorted(listed[place] for place in best)

    def offer(self, state: State, moves: Sequence[Move]) -> tuple[list[str], MoveBatch]:
        """The names that the offer's rows refer to, and the offer. Words count from the start token."""
        texts = [self.in_words(move.name) for move in moves]
        names, words = list(dict.fromkeys(texts)), ["", *map(_meaningful, state.linking.words), ""]
        rows = np.array([names.index(text) for text in texts])
        similarity = self.lexicon.vectors(names) @ self.lexicon.vectors(words).T
        stems, named = [stem(word) for word in words], [terms(name) for name in names]
        is_same = np.array([[word in name for word in stems] for name in named], np.float32)
        shares = [len(name.intersection(stems)) / max(len(name), 1) for name in named]
        used = np.zeros((len(moves), len(words)), np.float32)
        for place, move in enumerate(moves):
            if move.mention is not None:
                mention = state.linking.mentions[move.mention]
                used[place, mention.first + 1 : mention.last + 1] = 1 / (mention.last - mention.first)
        is_open = np.zeros_like(similarity)
        for mention in map(state.linking.mentions.__getitem__, state.unused):
            is_open[:, mention.first + 1 : mention.last + 1] = 1
        by_name = np.stack(
            [similarity, (similarity - 0.5).clip(0), similarity - similarity.max(axis=0), is_same, is_open], -1
        )
        word_features = np.concatenate([3 * by_name[rows], 3 * used[..., None]], -1)
        acts = np.eye(2 * len(Act), dtype=np.float32)[[2 * move.act + move.backwards for move in moves]]
        features = np.array(list(self._features(state, moves, [shares[row] for row in rows])), np.float32)
        backwards = np.array([int(move.backwards) for move in moves])
        return names, MoveBatch(np.zeros(len(moves), int), rows, backwards, acts, used, word_features, features)

    def _features(self, state: State, moves: Sequence[Move], shares: list[float]) -> Iterator[list[float]]:
        mentions, hops = state.linking.mentions, [move for move in state.moves if move.act == Act.HOP]
        ways = {(move.name, move.backwards) for move in moves if move.act == Act.HOP}
        has_name = any(mentions[place].nodes for place in state.unused)
        has_value = any(not mentions[place].nodes for place in state.unused)
        for move, share in zip(moves, shares, strict=True):
            is_relation = bool(move.name) and move.act not in (Act.EVERY, Act.KEEP)
            order = order_of(self.graph.sample(move.name)) if is_relation else None
            value = None if move.mention is None else order_of([mentions[move.mention].text])
            yield [
                share,
                order == "number",
                order == "date",
                value == "date",
                bool(hops) and hops[-1].name == move.name and hops[-1].backwards != move.backwards,
                any(made.name == move.name and made.backwards == move.backwards for made in state.moves)
                and is_relation,
                (move.name, not move.backwards) in ways,
                move.mention is not None,
                has_name,
                has_value,
                state.members is None,
                len(self.graph.types()) == 1,
            ]


def _meaningful(word: str | None) -> str:
    return word if word and word.isalpha() and (word not in STOP_WORDS or word.startswith("wh")) else ""


def spans_of(wording: Wording) -> tuple[Array, Array, Array]:
    """The candidates for names, as `PointerNetwork.name_odds` takes them."""
    places = np.array([(candidate.first + 1, candidate.last + 1) for candidate in wording.candidates])
    return places[:, 0], places[:, 1], np.array(list(map(wording.features, wording.candidates)), np.float32)


def plan(
    linkings: Sequence[Linking], featurizer: MoveFeaturizer, executor: Executor, planner: Pointer, *, guess: bool
) -> list[Outcome]:
    """The programs that it finished or gave up, likeliest first. With `guess` it looks on until one has an answer."""
    network, ties = planner.network, count()
    moves, outcomes, best = Moves(featurizer.graph, executor, featurizer.shortlist), [], 0.0
    queue: list[tuple[float, int, State, Move | None, Any]] = []
    for linking in linkings:
        heapq.heappush(queue, (-linking.log_probability, next(ties), State(linking), None, None))
    for _ in range(_MAX_STATES):
        if not queue or exp(-queue[0][0]) < max(best * _NEGLIGIBLE, 0 if guess else _HOPELESS):
            break
        cost, _, state, move, focus = heapq.heappop(queue)
        try:
            state = moves.made(state, move) if move else state
            offered = [] if move and move.act in FINAL else moves.offered(state)
        except CallError as error:
            outcomes.append(Outcome(state.run, exp(-cost), str(error)))
            if isinstance(error, SlowGraphError):
                break
            continue
        if not offered:
            outcomes.append(Outcome(state.run, exp(-cost)))
            is_answered = state.run.is_ended and bool(state.run.answers)
            best = max(best, exp(-cost)) if is_answered else best
            continue
        names, offer = featurizer.offer(state, offered)
        states = planner.states(state.linking.words)[None]
        read, start = network.read(states, np.zeros(states.shape[:2], np.float32), featurizer.lexicon.vectors(names))
        scores, after = network.score_moves(read, network.chosen(*focus) if focus else start, offer)
        for place, more in _best(np.logaddexp.reduce(scores) - scores):
            entry: tuple[DecoderState, list[int]] = after, [place]
            heapq.heappush(queue, (cost + more, next(ties), state, offered[place], entry))
    return outcomes


def _best(costs: Vectors) -> Iterable[tuple[int, float]]:
    return ((int(place), float(costs[place])) for place in np.argsort(costs, kind="stable")[:8])


def linkings_of(wording: Wording, planner: Pointer) -> list[Linking]:
    if not wording.candidates:
        return wording.linkings([])
    owner = np.zeros(len(wording.candidates), int)
    odds = planner.network.name_odds(planner.states(wording.words)[None], owner, *spans_of(wording))
    return wording.linkings(odds.tolist())
