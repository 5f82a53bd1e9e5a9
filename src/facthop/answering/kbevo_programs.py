"""Chooses between a KBevo model's answer and the agent's program, as the built-in policy does for its own."""

from dataclasses import replace

from facthop.answering.builtin.program_or_text import combined, overrules, settles
from facthop.records import Answer


def program_or_answer(program: Answer, answer: Answer, threshold: float | None, *, has_text: bool) -> Answer:
    if settles(program, threshold, has_text=has_text):
        return program
    if answer.conflicts or answer.replaced:
        return answer
    if overrules(program, answer.steps if answer.answers else ()):
        return program
    if (members := combined(program, answer.answers, threshold)) is None:
        return answer
    nodes = dict(zip(program.answers, program.nodes, strict=True))
    return replace(program, answers=members, nodes=tuple(nodes[member] for member in members))
