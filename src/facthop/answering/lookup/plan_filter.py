"""Fits a planner's plans to the question, and drops those that would answer a different one."""

from collections.abc import Callable
from dataclasses import replace

from facthop.answering.lookup.subjects import as_asked, named_words
from facthop.ingest.names import names_in
from facthop.models.classifiers.question_kinds import Kind
from facthop.plans import REFERENCE, UNNAMED, Computation, Lookup, Plan, inputs, references
from facthop.text.values import parse_value
from facthop.text.words import words

YES_OR_NO = ("same", "differ", "less", "more", "both")

_LONGEST_QUESTION = 1000
_ORDERINGS = ("less", "more", "gap", "days")


def as_read(question: str) -> str:
    """The question on one line, and no longer than the models can use."""
    return " ".join(question.split())[:_LONGEST_QUESTION]


def usable_plans(plans: list[Plan], question: str, kind: Kind, kind_of: Callable[[str], Kind]) -> list[Plan]:
    """The plans that can answer a question of this `kind`, best first. `kind_of` gives a lookup's."""
    fitted = [tuple(_respelt(step, question) for step in plan) for plan in plans]
    usable = [
        plan for plan in dict.fromkeys(fitted) if _gives_verdict(plan) == (kind == "verdict") and not _repeats(plan)
    ]
    usable = [plan for plan in usable if _starts_from(plan, question) and _is_well_typed(plan, kind_of)]
    return sorted(usable, key=lambda plan: _drops_a_name(plan, question))


def single_lookup(question: str) -> Plan:
    """The question as its own one hop, for when the planner writes nothing usable."""
    names = [question[start:end] for start, end in names_in(question)]
    plain = REFERENCE.sub(r"\1", as_read(question))  # a user's "#1" is not a reference
    return (Lookup(UNNAMED, max(names, key=len, default=plain), plain),)


def _gives_verdict(plan: Plan) -> bool:
    last = plan[-1]
    return last.operation in YES_OR_NO if isinstance(last, Computation) else last.is_check


def _starts_from(plan: Plan, question: str) -> bool:
    """False for a plan that the planner made up, whose first lookup has no word of the question."""
    return isinstance(first := plan[0], Lookup) and not set(words(first.question)).isdisjoint(words(question))


def _is_well_typed(plan: Plan, kind_of: Callable[[str], Kind]) -> bool:
    """False for a plan that orders by a name, or that compares a name with a number or a date."""
    for step in (step for step in plan if isinstance(step, Computation)):
        has_name = any(not references(part) and parse_value(part) is None for part in step.arguments)
        lookups = (lookup for n in inputs(step) if isinstance(lookup := plan[n], Lookup))
        if has_name and (step.operation in _ORDERINGS or any(kind_of(one.question) == "number" for one in lookups)):
            return False
    return True


def _repeats(plan: Plan) -> bool:
    """Whether the plan repeats a step or an argument, and so would compare a thing with itself."""
    arguments = [step.arguments for step in plan if isinstance(step, Computation)]
    return any(len(set(parts)) < len(parts) for parts in (plan, *arguments))


def _drops_a_name(plan: Plan, question: str) -> bool:
    written = " ".join(step.question if isinstance(step, Lookup) else " ".join(step.arguments) for step in plan)
    return bool(named_words(question) - set(words(written)))


def _respelt(step: Lookup | Computation, question: str) -> Lookup | Computation:
    if isinstance(step, Computation) or references(step.subject):
        return step
    subject = as_asked(step.subject, question)
    if references(subject):
        return step
    return replace(step, subject=subject, question=step.question.replace(step.subject, subject, 1))
