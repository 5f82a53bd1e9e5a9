"""The moves that are valid after each step, and the calls that each one stands for."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

from facthop.methods.kg_agent.calls import EXISTS, Argument, Call, Nodes, Operator, SlowGraphError, Variable, hop_tool
from facthop.methods.kg_agent.comparison import as_count, order_of
from facthop.methods.kg_agent.executor import MAX_RESULTS, Executor, Run
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning.mentions import Linking
from facthop.methods.kg_agent.sets import NodeSet
from facthop.models.classifiers.relations import plain_wording
from facthop.text.words import STOP_WORDS

Act = IntEnum(
    "Act",
    "FROM EVERY ANY HOP KEEP MEET WITHOUT EQUAL ABOVE AT_LEAST BELOW AT_MOST MOST LEAST COMMONEST OTHERS RELATE "
    "COUNT WHETHER END UNKNOWN",
    start=0,
)
TESTS = {Act.EQUAL: "=", Act.ABOVE: ">", Act.AT_LEAST: ">=", Act.BELOW: "<", Act.AT_MOST: "<="}
ORDERS = {Act.MOST: "argmax", Act.LEAST: "argmin"}
FINAL = (Act.COUNT, Act.WHETHER, Act.END, Act.RELATE, Act.UNKNOWN)

_MAX_MOVES = 9
_MAX_VALUES = 4  # of the question's numbers and dates


@dataclass(frozen=True)
class Move:
    """One step of the planner. `name` is a relation or a type, and `mention` a place in the linking's mentions."""

    act: Act
    name: str = ""
    backwards: bool = False
    mention: int | None = None


@dataclass(frozen=True)
class State:
    """A partial program. `current` is the set in hand. It is None at the start, and after ANY, which stands for all
    entities."""

    linking: Linking
    run: Run = field(default_factory=Run)
    current: Nodes | None = None
    moves: tuple[Move, ...] = ()
    before: "State | None" = None

    @cached_property
    def members(self) -> frozenset[str] | None:
        if not isinstance(self.current, Variable):
            return None if self.current is None else frozenset([self.current])
        found = self.run.variables[self.current.name]
        return found.members if isinstance(found, NodeSet) else frozenset()

    @cached_property
    def unused(self) -> list[int]:
        used = {move.mention for move in self.moves}
        return [place for place in range(len(self.linking.mentions)) if place not in used]

    @property
    def start(self) -> "State":
        return self.before.start if self.before and self.before.moves else self

    def after(self, executor: Executor, tool: str, *arguments: Argument) -> "State":
        target = None if tool == "end" else f"v{len(self.run.variables)}"
        run = executor.step(self.run, Call(tool, arguments, target))
        return replace(self, run=run, current=Variable(target) if target else self.current)


class Moves:
    """Lists and makes the valid moves. `shortlist` cuts a long list of relations or types to the relevant ones."""

    def __init__(self, graph: Graph, executor: Executor, shortlist: Callable[[set[str]], list[str]]) -> None:
        self._graph, self._executor, self._shortlist = graph, executor, shortlist
        self._hubs: set[frozenset[str]] = set()

    def offered(self, state: State) -> list[Move]:
        """The valid moves. A program cannot end while a name of the question is unused, so none is left out."""
        names = [place for place in state.unused if state.linking.mentions[place].nodes]
        moves = [Move(Act.UNKNOWN)]
        if not state.moves:
            moves += [Move(Act.FROM, mention=place) for place in names]
            return [*moves, *(Move(Act.EVERY, kind) for kind in self._shortlist({*self._graph.types()})), Move(Act.ANY)]
        last = state.moves[-1]
        if not names and state.members is not None and len(state.moves) + (last.act == Act.EVERY) > 1:
            is_tested = last.act in (Act.MEET, *TESTS) and bool(state.before and state.before.members)
            moves += [Move(Act.END), Move(Act.COUNT), *([Move(Act.WHETHER)] if is_tested else [])]
        if last.act == Act.FROM and len(names) == 1:
            moves.append(Move(Act.RELATE, mention=names[0]))
        return moves + list(self._onward(state, names)) if len(state.moves) < _MAX_MOVES else moves

    def _onward(self, state: State, names: list[int]) -> Iterator[Move]:
        graph, members, last = self._graph, state.members, state.moves[-1]
        sides = [graph.relations(members, backwards=False)]
        sides.append(set() if members is None else self._arriving(members))
        values = [place for place in state.unused if place not in names][:_MAX_VALUES]
        for backwards, relations in enumerate(sides):
            for name in self._shortlist(relations):
                if backwards or name not in sides[True] or not _is_object_of(name, state):
                    yield Move(Act.HOP, name, bool(backwards))
                if not backwards and order_of(graph.sample(name)):
                    counts = [place for place in values if as_count(state.linking.mentions[place].text)]
                    yield from (Move(act, name, mention=place) for act in TESTS for place in values)
                    yield from (Move(act, name, mention=place) for act in ORDERS for place in [None, *counts])
            for place in names if members is not None else ():
                shared = relations & graph.relations(state.linking.mentions[place].nodes, backwards=not backwards)
                for name in self._shortlist(shared):
                    yield from (Move(act, name, bool(backwards), place) for act in (Act.MEET, Act.WITHOUT))
        if last.act == Act.HOP and members:
            yield Move(Act.COMMONEST)
            kinds = {kind for kind, relations in graph.types().items() if last.name in relations}
            yield from (Move(Act.KEEP, kind) for kind in self._shortlist(kinds) if last.backwards and len(kinds) > 1)
        if members and state.moves[0].act == Act.FROM and any(move.act == Act.HOP for move in state.moves):
            yield from [] if members.isdisjoint(state.start.members or ()) else [Move(Act.OTHERS)]

    def _arriving(self, nodes: Collection[str]) -> set[str]:
        """The relations that arrive at the set, or none if an endpoint cannot list those of a hub in time."""
        if (hub := frozenset(nodes)) not in self._hubs:
            with suppress(SlowGraphError):
                return self._graph.relations(nodes, backwards=True)
            self._hubs.add(hub)
        return set()

    def made(self, state: State, move: Move) -> State:
        """The state after the move. Raises CallError if the executor refuses one of its calls."""
        return replace(self._called(state, move), moves=(*state.moves, move), before=state)

    def _called(self, state: State, move: Move) -> State:
        run, act = self._executor, move.act
        mention = None if move.mention is None else state.linking.mentions[move.mention]
        if act in (Act.ANY, Act.UNKNOWN):
            return state
        if act in TESTS or act in ORDERS:
            return self._tested(state, move, mention.text if mention else None)
        if act == Act.HOP and state.current is None:
            state = state.after(run, "get_entity_by_value", move.name, Operator(EXISTS))
        here, other = state.current or "", state
        if mention:
            nodes = mention.nodes
            other = state.after(run, "union", nodes) if len(nodes) > 1 else replace(state, current=nodes[0])
        elif act in (Act.EVERY, Act.KEEP):
            other = state.after(run, "get_entity_by_type", move.name)
        if act in (Act.MEET, Act.WITHOUT):
            other = other.after(run, hop_tool(not move.backwards), other.current or "", move.name)
        there = other.current or ""
        match act:
            case Act.FROM | Act.EVERY:
                return other
            case Act.HOP:
                return state.after(run, hop_tool(move.backwards), here, move.name)
            case Act.MEET | Act.KEEP:
                return other.after(run, "intersect", (here, there))
            case Act.WITHOUT:
                return other.after(run, "difference", here, there)
            case Act.OTHERS:
                return state.after(run, "difference", here, state.start.current or "")
            case Act.COMMONEST:
                return state.after(run, "most_common", here)
            case Act.RELATE:
                state = other.after(run, "get_relation_between", here, there)
                state = state if state.members else other.after(run, "get_relation_between", there, here)
            case Act.COUNT:
                state = state.after(run, "count", here)
            case Act.WHETHER:
                state = self._judged(state)
        return state.after(run, "end", state.current or "")

    def _tested(self, state: State, move: Move, value: str | None) -> State:
        run, test = self._executor, Operator({**TESTS, **ORDERS}[move.act])
        if move.act in ORDERS and value:
            state = state if state.current else state.after(run, "get_entity_by_value", move.name, Operator(EXISTS))
            return state.after(run, "top_k", state.current or "", move.name, test, as_count(value))
        given = (move.name, test, value) if value else (move.name, test)
        if state.current is None:
            return state.after(run, "get_entity_by_value", *given)
        return state.after(run, "get_entity_by_constraint", state.current, *given)

    def _judged(self, state: State) -> State:
        """The last test is asked again as a judgement, which can also show why the answer is no."""
        move, before = state.moves[-1], state.before or state
        mention, here = state.linking.mentions[move.mention or 0], before.current or ""
        if move.act in TESTS:
            return before.after(self._executor, "judge", here, move.name, Operator(TESTS[move.act]), mention.text)
        subjects, values = (mention.nodes, before.members or ())[:: 1 if move.backwards else -1]
        edges = self._graph.edges(subjects, move.name, MAX_RESULTS, backwards=False) if state.members else []
        wanted = {start for start, _ in self._graph.edges(values, move.name, MAX_RESULTS, backwards=True)}
        value = min({end for _, end in edges} & wanted or values)
        before = before.after(self._executor, "union", mention.nodes) if move.backwards else before
        return before.after(self._executor, "judge", before.current or "", move.name, Operator("="), value)


def _is_object_of(relation: str, state: State) -> bool:
    """In "who reports to Ann", Ann is the value of "reports to", whichever way the planner leans."""
    if state.moves[-1].act != Act.FROM:
        return False
    words, mention = state.linking.words, state.linking.mentions[state.moves[-1].mention or 0]
    name = tuple(plain_wording(relation).split())
    is_owner = words[mention.last : mention.last + 1] in (("'",), ("’",))
    return len(name) > 1 and name[-1] in STOP_WORDS and words[: mention.first][-len(name) :] == name and not is_owner
