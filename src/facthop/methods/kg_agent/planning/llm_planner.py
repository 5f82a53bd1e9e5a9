"""Plans with a language model, which writes each call. A writer that can is held to the valid ones as it decodes.
A call that is still not valid is refused with the reason."""

import heapq
from functools import partial
from itertools import count
from math import exp
from typing import NamedTuple

from facthop.methods.kg_agent.calls import Call, CallError, Variable, parse_call
from facthop.methods.kg_agent.executor import TOOLS, Executor, Outcome, Run
from facthop.methods.kg_agent.planning.grammar import Grammar
from facthop.methods.kg_agent.planning.memory import UNKNOWN, Memory
from facthop.methods.kg_agent.sets import NodeSet
from facthop.models.protocols import CallWriter

_MAX_PROMPTS = 24
_MAX_REFUSALS = 2  # at one step
_RETRY_COST = 0.2


class _Branch(NamedTuple):
    run: Run
    refusals: tuple[str, ...] = ()
    parent: "_Branch | None" = None


def plan(memory: Memory, executor: Executor, writer: CallWriter) -> list[Outcome]:
    """Best first, until a program ends. From a dead end it goes back one step, and says what led nowhere."""
    given_up: list[Outcome] = []
    asked: set[str] = set()
    ties, grammar = count(), Grammar(memory)
    queue = [(0.0, next(ties), _Branch(Run()))]
    while queue and len(asked) < _MAX_PROMPTS:
        cost, _, branch = heapq.heappop(queue)
        if branch.run.is_ended:
            return [Outcome(branch.run, exp(-cost)), *given_up]
        if (prompt := memory.prompt(branch.run, branch.refusals)) in asked:
            continue
        asked.add(prompt)
        for text, log_probability in writer.write_call(prompt, partial(grammar.pattern, branch.run)):
            if text.strip().lower() == UNKNOWN:
                given_up.append(Outcome(branch.run, exp(log_probability - cost)))
                if not branch.parent:
                    queue = [entry for entry in queue if entry[0] < cost - log_probability]
                following, more = _back(branch), _RETRY_COST
            else:
                following, more = _tried(branch, text, memory, executor)
            if following:
                heapq.heappush(queue, (cost - log_probability + more, next(ties), following))
    return given_up


def _tried(branch: _Branch, text: str, memory: Memory, executor: Executor) -> tuple[_Branch | None, float]:
    try:
        call = parse_call(text)
        if call.target is None and call.tool != "end":
            call = Call(call.tool, call.arguments, f"v{len(branch.run.variables)}")
        run = executor.step(branch.run, call)
        _check(call, run, memory)
    except CallError as error:
        return _refused(branch, f"{' '.join(text.split())[:200]} ({error})"), _RETRY_COST
    return _Branch(run, (), branch), 0.0


def _refused(branch: _Branch, reason: str) -> _Branch | None:
    if len(branch.refusals) < _MAX_REFUSALS:
        return branch._replace(refusals=(*branch.refusals, reason))
    return _back(branch)


def _back(branch: _Branch) -> _Branch | None:
    return branch.parent and _refused(branch.parent, f"{branch.run.calls[-1]} (It led nowhere. Try another.)")


def _check(call: Call, run: Run, memory: Memory) -> None:
    """Refuses a call with a relation that the set lacks, or an answer that comes from the model and not the graph."""
    given = dict(zip((parameter.name for parameter in TOOLS[call.tool]), call.arguments, strict=False))
    if "relation" in given and isinstance(start := given.get("entities"), Variable | str):
        found = run.variables[start.name] if isinstance(start, Variable) else NodeSet(frozenset([start]))
        members = found.members if isinstance(found, NodeSet) else frozenset()
        known = memory.graph.relations(members, backwards=call.tool == "get_head_entity")
        if members and given["relation"] not in known:
            raise CallError(f"Its relations that way are: {', '.join(memory.shortlist(known)) or 'none'}.")
    if isinstance(run.last, NodeSet) and not run.last.members:
        is_unknown = call.tool == "get_entity_by_value" and not memory.graph.sample(str(given["relation"]))
        if is_unknown or call.tool in ("get_entity_by_type", "get_candidate_entity"):
            raise CallError("The graph has nothing of that name.")
    if run.is_ended and isinstance(run.basis, NodeSet) and not run.basis.rests_on_facts():
        raise CallError("No fact of the graph supports that answer. Reach it with the tools.")
