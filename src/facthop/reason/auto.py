"""The `auto` reasoner: chooses between a program over the graph and a chain of lookups."""

from collections.abc import Callable
from dataclasses import replace

from facthop.reason.agent import is_chain, is_from_whole_sources
from facthop.records import Answer
from facthop.text import key

_SURE = 0.7


def choose(by_program: Answer, by_lookups: Callable[[], Answer], threshold: float | None, *, has_text: bool) -> Answer:
    """A program is cheap, so it is always tried. A lookup reads the text and sees conflicts, so for a plain chain
    or over extracted facts it comes first, and the program only widens its answer, or computes where it has none."""
    is_whole, is_sure = is_from_whole_sources(by_program), by_program.confidence >= max(_SURE, threshold or 0)
    is_list, is_computed = len(by_program.answers) > 1, not is_chain(by_program)
    # Of two things that the question names, a program cites only the winner's value.
    is_choice = " or " in by_program.question and key(by_program.answer or "") in key(by_program.question)
    if by_program.answers and is_whole and is_sure and ((is_computed and not is_choice) or not has_text):
        return by_program
    looked_up = by_lookups()
    if not by_program.answers or looked_up.conflicts:
        return looked_up
    if (
        is_list
        and by_program.confidence >= (threshold or 0)
        and key(looked_up.answer or "") in map(key, by_program.answers)
    ):
        return _led_by(by_program, looked_up.answer or "")
    return by_program if looked_up.answer is None and is_computed and is_sure else looked_up


def _led_by(answer: Answer, first: str) -> Answer:
    pairs = sorted(zip(answer.answers, answer.nodes, strict=True), key=lambda pair: key(pair[0]) != key(first))
    return replace(answer, answers=tuple(name for name, _ in pairs), nodes=tuple(node for _, node in pairs))
