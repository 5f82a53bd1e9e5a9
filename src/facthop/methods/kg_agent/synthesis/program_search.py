"""Programs for a graph that has no annotated queries: searched from a question's answers, or sampled from the graph."""

import random
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from facthop.methods.kg_agent.calls import Call, CallError, Operator, Program, Variable
from facthop.methods.kg_agent.comparison import is_only_a_value
from facthop.methods.kg_agent.executor import Executor
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.synthesis.compiler import from_path

Option = TypeVar("Option")
Path = tuple[tuple[str, bool], ...]
"""Relations, each with whether it is followed backwards."""

_MAX_HOPS = 3
_MAX_PATHS = 5000
_TRIES = 20  # for each program wanted
_ENDINGS = ("plain", "plain", "count", "filter", "extreme")


def search_programs(executor: Executor, topic: str, answers: Collection[str]) -> Iterator[Program]:
    """The chains from the topic that give exactly these answers, shortest first.

    Several may fit one question by chance; the one that fits the most questions of a kind is the likeliest meant.
    """
    wanted, tried = {answer.casefold() for answer in answers}, 0
    frontier: list[tuple[Path, int | None, NodeSet]] = [((), None, NodeSet(frozenset([topic])))]
    for hops in range(1, _MAX_HOPS + 1):
        reached = []
        for path, left_after, members in frontier:
            for way in _ways(executor, members):
                if (tried := tried + 1) > _MAX_PATHS:
                    return
                with suppress(CallError):
                    found = _hop(executor, members, *way)
                    reached.append(((*path, way), left_after, found))
                    if left_after is None and topic in found.members:
                        reached.append(((*path, way), hops, NodeSet(found.members - {topic})))
        fitting = ((path, after) for path, after, found in reached if set(map(str.casefold, found.members)) == wanted)
        yield from (from_path(topic, path, leaves_topic_after=after) for path, after in fitting)
        frontier = reached


def sample_programs(executor: Executor, topics: Sequence[str], count: int, rng: random.Random) -> list[Program]:
    """Distinct programs that have an answer: a chain, which may end in a count, a filter or a superlative."""
    found: dict[Program, None] = {}
    for _ in range(count * _TRIES if topics else 0):
        if len(found) < count:
            with suppress(CallError):
                program = _sample(executor, rng.choice(topics), rng.randint(1, _MAX_HOPS), rng)
                found |= {program: None} if executor.run(program).answers else {}
    return list(found)


def _sample(executor: Executor, topic: str, hops: int, rng: random.Random) -> Program:
    members, path = NodeSet(frozenset([topic])), []
    for _ in range(hops):
        path.append(_choice(rng, _ways(executor, members)))
        members = _hop(executor, members, *path[-1])
    *calls, _ = from_path(topic, path, leaves_topic_after=hops if topic in members.members else None)
    last, ending, members = Variable(str(calls[-1].target)), rng.choice(_ENDINGS), NodeSet(members.members - {topic})
    if ending == "plain" or len(members.members) < 2:
        return (*calls, Call("end", (last,)))
    if ending == "count":
        closing = Call("count", (last,), f"v{len(calls)}")
    else:
        relation = _choice(rng, [name for name, backwards in _ways(executor, members) if not backwards])
        value = rng.choice(sorted(_hop(executor, members, relation, False).members))
        if ending == "extreme" and is_only_a_value(value):
            test: tuple[Operator | str, ...] = (Operator(rng.choice(["argmax", "argmin"])),)
        else:
            test = Operator(rng.choice(["=", "<", ">"]) if is_only_a_value(value) else "="), value
        closing = Call("get_entity_by_constraint", (last, relation, *test), f"v{len(calls)}")
    return (*calls, closing, Call("end", (Variable(f"v{len(calls)}"),)))


def _choice(rng: random.Random, options: Sequence[Option]) -> Option:
    if not options:
        raise CallError("The chain has come to a dead end.")
    return rng.choice(options)


def _ways(executor: Executor, members: NodeSet) -> list[tuple[str, bool]]:
    relations = executor.tools.get_relation(members)
    return [(name, False) for name in relations.outgoing] + [(name, True) for name in relations.incoming]


def _hop(executor: Executor, members: NodeSet, relation: str, backwards: bool) -> NodeSet:
    tool = executor.tools.get_head_entity if backwards else executor.tools.get_tail_entity
    return NodeSet(tool(members, relation).members)
