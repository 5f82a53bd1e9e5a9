"""When the agent's program answers a question, and when the text does."""

from collections.abc import Sequence

from facthop.answering.builtin.list_counts import counted_noun
from facthop.answering.evidence import Evidence, Result
from facthop.methods.kg_agent.reasoner import SURE_BESIDE_PROSE, Planned, is_chain, is_from_whole_sources
from facthop.records import Answer, Step
from facthop.text.words import key, share, terms

_SURE = 0.7
_FEW = 0.5


def settles(program: Answer, threshold: float | None, *, has_text: bool) -> bool:
    """Whether the text need not be read, though the program may have no answer.

    Prose may dispute a cell, or tell of what a table lacks, so a plain lookup and a filter that matched nothing wait
    for it. So does a chain, a program over extracted facts, and a lookup to which several files give several values.
    """
    if isinstance(program, Planned) and (program.is_computation or program.computation):
        is_clear = program.is_computation and not program.is_empty and _is_sure(program, threshold)
        files = {step.source.document for step in program.steps if step.source}
        may_disagree = len(program.answers) > 1 and len(files) > 1
        is_read = _is_sure(program, threshold) and not may_disagree
        is_closed = program.is_about_figures or (not program.has_prose and (program.is_computation or is_read))
        return is_clear or is_closed
    # Of two things that the question names, a program cites only the winner's value.
    is_choice = " or " in program.question and key(program.answer or "") in key(program.question)
    is_alone = (not is_chain(program) and not is_choice) or not has_text
    return bool(program.answers) and is_from_whole_sources(program) and _is_sure(program, threshold) and is_alone


def overrules(program: Answer, from_text: Sequence[Step]) -> bool:
    """Whether the program, with its answer or without one, stands in place of the text's, which has these steps.
    A reading of cells is never the answer to a computation, and a table's own program reads its cells best."""
    if not (isinstance(program, Planned) and (program.is_computation or (program.computation and program.answers))):
        return False
    return all(step.fact and step.fact.origin != "text" for step in from_text)


def fits_better(program: Answer, from_text: Sequence[Step]) -> bool:
    """Whether a stored fact is surely what was asked, since its sentence has all of the question's words, while the
    sentence that was read has few of them. The reader then took a value of the right type from beside the point."""
    wanted = terms(program.question)

    def coverage(step: Step) -> float:
        return share(wanted, " ".join([*step.source.section, step.source.quote])) if step.source else 1

    is_one_fact = len(program.answers) == len(program.steps) == 1 and is_chain(program) and program.steps[0].source
    is_sure = bool(is_one_fact and from_text) and program.confidence >= SURE_BESIDE_PROSE
    return is_sure and coverage(program.steps[0]) == 1 and coverage(from_text[-1]) < _FEW


def steps_by_origin(lines: Sequence[int], evidence: Evidence) -> list[Step]:
    """The steps of these lines, but for those that only quote a table's row."""
    rows = {n for n in lines if not isinstance(evidence[n], Result) and (p := evidence.group_of(n).passage) and p.cells}
    return list(evidence.steps_of(number for number in lines if number not in rows))


def combined(program: Answer, from_text: tuple[str, ...], threshold: float | None) -> tuple[str, ...] | None:
    """The program's members, if they widen the text's answer, which then leads, or compute where it has none."""
    first = key(from_text[0]) if from_text else ""
    if len(program.answers) > 1 and program.confidence >= (threshold or 0) and first in map(key, program.answers):
        return tuple(sorted(program.answers, key=lambda member: key(member) != first))
    is_computed = bool(program.answers) and not is_chain(program) and _is_sure(program, threshold)
    return program.answers if is_computed and not from_text else None


def _is_sure(program: Answer, threshold: float | None) -> bool:
    """Whether the program is confident enough. A count or filter of the graph's planner over a document's few stated
    facts must be as sure as a table's, and a count must name what the question counts."""
    is_stray = not isinstance(program, Planned) and not is_chain(program) and all(s.source for s in program.steps)
    counted = terms(" ".join(counted_noun(program.question)))
    is_text = is_stray and all(step.fact and step.fact.origin == "text" for step in program.steps)
    if is_text and counted and not counted & terms(" ".join(program.program)):
        return False
    return program.confidence >= max(SURE_BESIDE_PROSE if is_stray else _SURE, threshold or 0)
