"""Possible values for a lookup, each with the steps that would cite it."""

from collections.abc import Sequence
from dataclasses import dataclass

from facthop.answering.lookup.subjects import Subject
from facthop.edits.arbiter import agree
from facthop.ingest.grounding import row_facts
from facthop.ingest.passage_views import View, sentence_around
from facthop.models.ct2.answerer import members_of
from facthop.models.protocols import Outputs
from facthop.plans import Lookup
from facthop.records import Passage, ReadFact, Source, Step
from facthop.store.store import Store
from facthop.text.words import Span, contains, is_numbering, key, locate, sentences, share, terms, whole_address

_LEAST_TOTAL = 0.6
_LONGEST_WHOLE_CELL = 5  # words; a longer cell is prose, and the reader's span is the value


@dataclass(frozen=True)
class ReadValue:
    """A value that was read for a lookup.

    `context` is the sentence or row that states the value. One that `is_member` was read as part of a list.
    """

    value: str
    steps: tuple[Step, ...]
    view: View
    context: str
    probability: float = 0.0
    is_member: bool = False


def support(outputs: Outputs, value: str) -> float:
    """The reader's probability for the value, in any of its wordings. A list is no wording of one of its members."""
    count = len(members_of(value))
    return min(sum(p for text, p in outputs.answers if len(members_of(text)) == count and agree(text, value)), 1.0)


def support_alone(outputs: Outputs, value: str) -> float:
    """The value's share of all that the reader wrote of one passage. What it did not write is then mostly a longer or
    shorter span of the same value."""
    return support(outputs, value) / max(outputs.total, _LEAST_TOTAL)


def from_reading(store: Store, lookup: Lookup, subject: Subject, views: Sequence[View], value: str) -> ReadValue | None:
    """The value where it stands among the most words of the question, or None if it stands nowhere."""
    wanted, value = terms(lookup.question), value.removeprefix("the ")

    def score_of(place: tuple[View, Span]) -> float:
        view, (start, _) = place
        sentence = next((view.text[first:last] for first, last in sentences(view.text) if last > start), "")
        return share(wanted, view.text) + share(wanted, sentence) + subject.is_in(view.text) / 2 + (start >= view.body)

    views = [view for view in views if not is_numbering(value, view.text)]
    if not (places := [(view, span) for view in views for span in locate(view.text, value)]):
        return None
    view, span = max(places, key=score_of)
    span = whole_address(view.text, *span)
    if (origin := view.origin(*span)) is None:
        return _in_header(store, lookup, view, view.text[span[0] : min(span[1], view.body - 2)])
    if view.passage.cells:
        return _in_row(subject, view, origin[1] - 1, view.text[slice(*span)])
    return _in_prose(lookup, view, origin)


def _in_prose(lookup: Lookup, view: View, span: Span) -> ReadValue:
    passage = view.passage
    start, end = sentence_around(passage, *span)
    source = passage.source(start, end)
    value = " ".join(passage.text[slice(*span)].split())
    fact = ReadFact(lookup.subject, lookup.relation, value, "text", sources=(source,))
    return ReadValue(value, (Step(fact, source),), view, source.quote)


def _in_row(subject: Subject, view: View, column: int, read: str) -> ReadValue | None:
    """The candidate in a table's row.

    The way from the subject's cell to the value's leads through the row's key, in one fact or two.
    """
    cells, facts = view.passage.cells, row_facts(view.passage)
    start = next((number for number, (_, cell) in enumerate(cells) if subject.is_in(cell)), 0)
    used = [facts[number - 1] for number in dict.fromkeys((start, column)) if number]
    steps = tuple(Step(fact, fact.sources[0]) for fact in used) or (Step(None, view.passage.source()),)
    cell = cells[column][1]
    is_prose = len(cell.split()) > _LONGEST_WHOLE_CELL and contains(cell, read)
    return ReadValue(read if is_prose else cell, steps, view, view.text[view.body :])


def _in_header(store: Store, lookup: Lookup, view: View, value: str) -> ReadValue | None:
    """A title or heading answers: cite the sentence that fits the question, then the heading."""
    passage, wanted = view.passage, terms(lookup.question)
    if not key(value):
        return None
    spans = [(0, len(passage.text))] if passage.cells else sentences(passage.text)
    sentence = passage.source(*max(spans, key=lambda span: len(wanted & terms(passage.text[slice(*span)]))))
    steps = [Step(None, sentence)]
    if heading := _line_above(store, passage, value):
        steps.append(Step(ReadFact(lookup.subject, lookup.relation, value, "text", sources=(heading,)), heading))
    return ReadValue(value, tuple(steps), view, sentence.quote)


def _line_above(store: Store, passage: Passage, value: str) -> Source | None:
    document = store.documents.get(passage.document)
    text = document.text if document else ""
    place = text.rfind(value, 0, passage.start)
    if place < 0:
        return None
    start = text.rfind("\n", 0, place) + 1
    quote = text[start : passage.start].partition("\n")[0]
    page = passage.page if passage.page == 1 else None  # the heading may stand on an earlier page
    return Source(passage.document, start, start + len(quote), quote, page, passage.section, passage.date)
