"""When the agent's program answers a question, and when the text does."""

from facthop.reason.agent import is_chain, is_from_whole_sources
from facthop.records import Answer
from facthop.text import key

_SURE = 0.7


def settles(program: Answer, threshold: float | None, *, has_text: bool) -> bool:
    """A lookup reads the text and sees conflicts, so a plain chain, or one over extracted facts, is left to it."""
    # Of two things that the question names, a program cites only the winner's value.
    is_choice = " or " in program.question and key(program.answer or "") in key(program.question)
    is_alone = (not is_chain(program) and not is_choice) or not has_text
    return bool(program.answers) and is_from_whole_sources(program) and _is_sure(program, threshold) and is_alone


def combined(program: Answer, from_text: tuple[str, ...], threshold: float | None) -> tuple[str, ...] | None:
    """The program's members, if they widen the text's answer, which then leads, or compute where it has none."""
    first = key(from_text[0]) if from_text else ""
    if len(program.answers) > 1 and program.confidence >= (threshold or 0) and first in map(key, program.answers):
        return tuple(sorted(program.answers, key=lambda member: key(member) != first))
    is_computed = bool(program.answers) and not is_chain(program) and _is_sure(program, threshold)
    return program.answers if is_computed and not from_text else None


def _is_sure(program: Answer, threshold: float | None) -> bool:
    return program.confidence >= max(_SURE, threshold or 0)
