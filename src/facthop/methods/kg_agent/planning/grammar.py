"""The calls that can follow a run, as a regular expression that a language model's decoding is held to.

It settles what the run and the graph determine: tools, variables, linked entities, tests, and the relations that a set
has in the direction asked. Values, mentions, types and qualifiers are any text, and are checked once the call is run.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from facthop.methods.kg_agent.calls import COMPARISONS, EXISTS, EXTREMES, Operator
from facthop.methods.kg_agent.executor import TOOLS, Run
from facthop.methods.kg_agent.planning.memory import UNKNOWN, Memory
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tools import Relations, Scalar

# Only syntax that Python and Rust read alike.
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\])+"'
_COUNT = "[1-9][0-9]{0,8}"
_NEEDS_FACTS = ("filter_by_qualifier", "get_qualifier")


class Grammar:
    """The valid next calls for one question, as patterns. It asks the graph for each set's relations once."""

    def __init__(self, memory: Memory) -> None:
        self._linked = {_quoted(node): NodeSet(frozenset([node])) for node in memory.shown}
        self._relations = cache(lambda nodes, backwards: memory.graph.relations(nodes, backwards=backwards))

    def pattern(self, run: Run) -> str:
        """A pattern for the next call, spelt as `str` spells it, which is what training shows."""
        calls = {tool: _either(self._arguments(tool, run)) for tool in TOOLS}
        written = {tool: rf"{tool}\({arguments}\)" for tool, arguments in calls.items() if arguments}
        ending = written.pop("end", "")
        return _either([f"v{len(run.variables)} = {_either(written.values())}", ending, UNKNOWN])

    def _arguments(self, tool: str, run: Run) -> Iterator[str]:
        """Patterns for all that stands between the brackets. An empty one offers nothing."""
        first = TOOLS[tool][0]
        sets = {name: value for name, value in run.variables.items() if isinstance(value, NodeSet)} | self._linked
        any_set = _one_of(sets)
        if tool == "end":
            bases = {name: value.basis if isinstance(value, Scalar) else value for name, value in run.variables.items()}
            yield _one_of(
                name for name, basis in bases.items() if isinstance(basis, NodeSet) and basis.rests_on_facts()
            )
        elif first.annotation is Relations:
            yield _one_of(name for name, value in run.variables.items() if isinstance(value, Relations))
        elif first.annotation == Sequence[NodeSet]:
            yield any_set and rf"\[{any_set}(?:, {any_set})*\]"
        elif first.annotation is NodeSet:
            for name, found in sets.items():
                if _can_start(tool, found):
                    yield _joined([_one_of([name]), *self._after(tool, found, any_set)])
        else:
            yield _joined([_TEXT, *self._after(tool, None, any_set)])

    def _after(self, tool: str, start: NodeSet | None, any_set: str) -> Iterator[str]:
        """A pattern for each argument after the first. A test and its value are one."""
        parameters = TOOLS[tool]
        for parameter in parameters[1:]:
            if parameter.name == "relation" and start and start.members:
                yield _one_of(map(_quoted, self._relations(start.members, tool == "get_head_entity")))
            elif parameter.name == "test":
                comparison, needs_value = f"{_one_of(COMPARISONS)}, {_TEXT}", parameters[-1].default is parameter.empty
                yield comparison if needs_value else _either([comparison, *EXTREMES, EXISTS])
                return
            else:
                yield {NodeSet: any_set, Operator: _one_of(EXTREMES), int: _COUNT, str: _TEXT}[parameter.annotation]


def _can_start(tool: str, found: NodeSet) -> bool:
    if tool in _NEEDS_FACTS:
        return found.rests_on_facts()
    return bool(found.hop) if tool == "most_common" else bool(found.members) or tool not in ("judge", "verify")


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _one_of(texts: Iterable[str]) -> str:
    return _either(_SPECIAL.sub(r"\\\g<0>", text) for text in sorted(texts))


def _either(patterns: Iterable[str]) -> str:
    offered = "|".join(filter(None, patterns))
    return offered and f"(?:{offered})"


def _joined(arguments: Sequence[str]) -> str:
    return ", ".join(arguments) if all(arguments) else ""
