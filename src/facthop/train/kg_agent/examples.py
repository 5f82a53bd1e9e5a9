"""A trajectory is a question with the right move at each step, found by the code that offers moves to users."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.executor import Executor
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning.mentions import Candidate, Wording
from facthop.methods.kg_agent.planning.moves import FINAL, Act, Move, Moves, State
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon, MoveFeaturizer
from facthop.models.protocols import Ranker
from facthop.text.words import Span

_OPTIONAL = (Act.OTHERS, Act.KEEP)


@dataclass(frozen=True)
class Script:
    """`slots` are the question's names, each with its node, and its values, with none. A step lists the moves that
    would be right, best first, and their mentions count slots."""

    question: str
    slots: Sequence[tuple[Span, str | None]]
    steps: Sequence[Sequence[Move]]


@dataclass(frozen=True)
class Trajectory:
    """A training example. `steps` has each state, its moves and the place of the right one. `end` follows them."""

    graph: Graph
    wording: Wording
    names: list[Candidate]
    featurizer: MoveFeaturizer
    steps: list[tuple[State, list[Move], int]]
    end: State


def executor_for(graph: Graph, question: str = "") -> Executor:
    def no_ranker() -> Ranker:
        raise CallError("No ranker is loaded in training.")

    return Executor(graph, question, no_ranker)


def trajectory_of(script: Script, graph: Graph, lexicon: Lexicon) -> Trajectory | None:
    """The script's trajectory, or None if it cannot be followed. For what the graph lacks, the move is UNKNOWN."""
    wording = Wording(script.question, graph)
    found = {place: _candidate(wording, span, node) for place, (span, node) in enumerate(script.slots) if node}
    names = [name for name in found.values() if name]
    senses = [(name, next(s for s in name.senses if script.slots[n][1] in s)) for n, name in found.items() if name]
    linking, featurizer = wording.linking(senses), MoveFeaturizer(wording, graph, lexicon)
    present = [place for place in range(len(script.slots)) if found.get(place, True)]
    places = _places(script, present, wording, [mention.text for mention in linking.mentions])
    if places is None or wording.is_too_long:
        return None
    moves, state, steps = Moves(graph, executor_for(graph), featurizer.shortlist), State(linking), []
    for options in script.steps if all(found.values()) else [[]]:
        offered = moves.offered(state)
        wanted = [Move(m.act, m.name, m.backwards, None if m.mention is None else places[m.mention]) for m in options]
        right = next((move for move in wanted if move in offered), Move(Act.UNKNOWN))
        if right.act == Act.UNKNOWN and wanted and wanted[0].act in _OPTIONAL:
            continue
        if right.act == Act.UNKNOWN and wanted and wanted[0].act in FINAL[:-1]:
            return None
        steps.append((state, offered, offered.index(right)))
        try:
            state = moves.made(state, right)
        except CallError:
            return None
        if right.act in FINAL:
            break
    return Trajectory(graph, wording, names, featurizer, steps, state)


def _candidate(wording: Wording, span: Span, node: str) -> Candidate | None:
    first, last = wording.places(span)
    inside = [c for c in wording.candidates if first <= c.first < last and any(node in sense for sense in c.senses)]
    return max(inside, key=lambda candidate: candidate.last - candidate.first, default=None)


def _places(script: Script, present: list[int], wording: Wording, said: list[str]) -> dict[int, int] | None:
    """Each slot's place among the mentions, which may also hold numbers that are no slot's."""
    places, at = {}, 0
    for slot in sorted(present, key=lambda slot: script.slots[slot][0]):
        own = wording.said(*wording.places(script.slots[slot][0]))
        at = next((n for n in range(at, len(said)) if said[n] in own or own in said[n]), -1)
        if at < 0:
            return None
        places[slot], at = at, at + (not said[at].startswith(f"{own} or "))
    return places


Source = Callable[[random.Random], Iterable[Trajectory]]
"""Gives a few trajectories about one graph."""
