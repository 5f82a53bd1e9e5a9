"""Turns KQA Pro's programs into ours. Its graph is imported with `--format kqa-pro`."""

from collections.abc import Mapping, Sequence
from typing import Any

from facthop.methods.kg_agent.calls import Nodes, Operator, Program
from facthop.methods.kg_agent.synthesis.compiler import Writer
from facthop.methods.kg_agent.synthesis.patterns import UnsupportedError

_KINDS = ("Str", "Num", "Year", "Date")
_ORDERS = {"greater": "argmax", "largest": "argmax", "less": "argmin", "smallest": "argmin"}


def from_kopl(steps: Sequence[Mapping[str, Any]]) -> Program:
    """The program for KoPL steps, each with a `function`, its `inputs`, and the places of its `dependencies`."""
    writer = Writer()
    results: list[Nodes | None] = []
    try:
        for step in steps:
            results.append(_call(writer, step["function"], [results[n] for n in step["dependencies"]], step["inputs"]))
        return writer.ended(results[-1] or _refuse("FindAll"))
    except (LookupError, TypeError, ValueError) as error:
        raise UnsupportedError("it is not a KoPL program") from error


def _call(writer: Writer, function: str, sets: list[Any], inputs: list[str]) -> Nodes | None:
    """None stands for all entities."""
    call = writer.call
    for kind in _KINDS:
        function = function.removesuffix(kind)
    match function, sets, inputs:
        case "FindAll", [], []:
            return None
        case "Find", [], [name]:
            return call("get_candidate_entity", name)
        case "FilterConcept", [members], [concept]:
            typed = call("get_entity_by_type", concept)
            return typed if members is None else call("intersect", (members, typed))
        case "Filter", [None], [name, *test]:
            return call("get_entity_by_value", name, *_test(test))
        case _ if None in sets:
            return _refuse(f"{function} on all entities")
        case "Filter", [members], [name, *test]:
            return call("get_entity_by_constraint", members, name, *_test(test))
        case "QFilter", [members], [name, *test]:
            return call("filter_by_qualifier", members, name, *_test(test))
        case "Verify", [values], test:
            return call("verify", values, *_test(test))
        case "Relate", [members], [relation, direction]:
            return writer.hop(members, relation, backwards=direction == "backward")
        case "And" | "Or", [_, _], []:
            return call("intersect" if function == "And" else "union", tuple(sets))
        case "What" | "QueryName", [members], []:
            return members  # type: ignore[no-any-return]
        case "Count", [members], []:
            return call("count", members)
        case "QueryAttr", [members], [name]:
            return writer.hop(members, name, backwards=False)
        case "QueryAttrUnderCondition", [members], [name, qualifier, value]:
            return call("filter_by_qualifier", writer.hop(members, name, backwards=False), qualifier, *_test([value]))
        case "QueryRelation", [heads, tails], []:
            return call("get_relation_between", heads, tails)
        case "SelectBetween" | "SelectAmong", _, [name, order]:
            return call("get_entity_by_constraint", writer.joined("union", sets), name, Operator(_ORDERS[order]))
        case "QueryAttrQualifier", [members], [name, value, qualifier]:
            return call("get_qualifier", call("get_entity_by_constraint", members, name, *_test([value])), qualifier)
        case "QueryRelationQualifier", [heads, tails], [relation, qualifier]:
            reached = call("intersect", (writer.hop(heads, relation, backwards=False), tails))
            return call("get_qualifier", reached, qualifier)
    return _refuse(function)


def _test(inputs: list[str]) -> tuple[Operator, str]:
    return Operator(inputs[1] if len(inputs) > 1 else "="), inputs[0]


def _refuse(what: str) -> Nodes:
    raise UnsupportedError(f"it uses {what}")
