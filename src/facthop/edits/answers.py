"""The effect of the edits on a finished answer, whichever policy gave it."""

from dataclasses import replace

from facthop.edits.correction import same_wording
from facthop.edits.log import EditLog
from facthop.records import Answer, Edit, Fact, ReadFact, Step


def own_answer(edit: Edit) -> Fact:
    """The user's answer to a question, as the one step that it rests on."""
    return Fact(edit.subject, "answer", edit.value, "edit")


def under_edits(log: EditLog, answer: Answer) -> Answer:
    """The user's own answer to this question; or none, if they marked this one or a hop of it wrong."""
    members = "; ".join(answer.answers)
    for edit in reversed(log.edits):
        if edit.action != "answer" or not same_wording(edit.subject, answer.question):
            continue
        if not edit.value and members and same_wording(edit.replaces or "", members):
            return withheld(answer, f"You marked “{members}” wrong, and the documents give no other answer.")
        if edit.value and not _is_marked_wrong(log, edit.id, edit.subject, edit.value):
            step = Step(own_answer(edit), None)
            return Answer(answer.question, (edit.value,), 1.0, answer.reasoner, 0.0, (step,), actions=answer.actions)
    for step in answer.steps if log.corrections and members else ():
        fact = step.fact
        if isinstance(fact, ReadFact) and (found := log.against(fact)) and found.supersedes_by_relation(fact):
            return withheld(answer, f"It would rest on a hop that edit {found.edit.id} takes away.")
    return answer


def withheld(answer: Answer, note: str, steps: tuple[Step, ...] = ()) -> Answer:
    """The answer as an unknown one, which shows only these steps."""
    return replace(answer, answers=(), nodes=(), confidence=0.0, steps=steps, conflicts=(), replaced=(), note=note)


def _is_marked_wrong(log: EditLog, after: int, question: str, value: str) -> bool:
    later = (edit for edit in log.edits if edit.id > after and edit.action == "answer")
    return any(same_wording(e.subject, question) and same_wording(e.replaces or "", value) for e in later)
