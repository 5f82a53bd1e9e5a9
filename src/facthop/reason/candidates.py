"""Possible values for a lookup, each with the steps that would cite it."""

import re
from dataclasses import dataclass, replace

from facthop.build.grounding import row_facts
from facthop.build.states import state_of
from facthop.build.views import View, sentence_around
from facthop.models.protocols import Reading
from facthop.plans import UNNAMED, Lookup
from facthop.reason.subjects import Subject
from facthop.records import Fact, Passage, Source, State, Step
from facthop.store.store import Store
from facthop.text import Span, contains, key, locate, sentences, terms, whole_address

_REST_OF_WORD = re.compile(r"(?:-[a-z]+)+")
_LONGEST_WHOLE_CELL = 5  # words; a longer cell is prose, and the reader's span is the value


@dataclass(frozen=True)
class Candidate:
    """`context` is the sentence or row that states the value. `log_odds` is None if no reader chose it."""

    value: str
    steps: tuple[Step, ...]
    view: View
    context: str
    state: State = "asserted"
    log_odds: float | None = None
    stored: Fact | None = None


def from_fact(fact: Fact, view: View) -> Candidate:
    source = fact.sources[0]
    return Candidate(fact.value, (Step(fact, source),), view, source.quote, fact.state, stored=fact)


def from_reading(store: Store, lookup: Lookup, subject: Subject, view: View, reading: Reading) -> Candidate | None:
    span = _tidy(view.text, reading.start, reading.end)
    value = view.text[slice(*span)]
    if not key(value):
        return None
    if span[0] < view.body:
        span = next((found for found in locate(view.text, value) if found[0] >= view.body), span)
    origin = view.origin(*span)
    if origin is None:
        found = _in_header(store, lookup, view, view.text[span[0] : min(span[1], view.body - 2)])
    elif view.passage.cells:
        found = _in_row(subject, view, origin[1] - 1, value)
    else:
        found = _in_prose(lookup, view, origin)
    return found and replace(found, log_odds=reading.log_odds)


def _tidy(text: str, start: int, end: int) -> Span:
    """Readers often take a stray comma, half of a pair of brackets, or half of a hyphenated word or mail address."""
    if "-" in text[start:end].rpartition(" ")[2] and (rest := _REST_OF_WORD.match(text, end)):
        end = rest.end()
    while start < end and (text[start] in ' ,.;:"“' or (text[start] == "(" and ")" not in text[start:end])):
        start += 1
    while start < end and (text[end - 1] in ' ,.;:("”' or (text[end - 1] == ")" and "(" not in text[start:end])):
        end -= 1
    if text[end : end + 1] == ")" and text.count("(", start, end) > text.count(")", start, end):
        end += 1
    if start and text[start - 1] == "(" and text.count(")", start, end) > text.count("(", start, end):
        start -= 1
    return whole_address(text, start, end)


def _in_prose(lookup: Lookup, view: View, span: Span) -> Candidate:
    passage = view.passage
    start, end = sentence_around(passage, *span)
    source = passage.source(start, end)
    value = " ".join(passage.text[slice(*span)].split())
    state = state_of(
        source.quote,
        (span[0] - start, span[1] - start),
        lookup.question if lookup.relation == UNNAMED else lookup.relation,
    )
    fact = Fact(lookup.subject, lookup.relation, value, "text", state, (source,))
    return Candidate(value, (Step(fact, source),), view, source.quote, state)


def _in_row(subject: Subject, view: View, column: int, read: str) -> Candidate | None:
    """The way from the subject's cell to the value's leads through the row's key, in one fact or two."""
    cells, facts = view.passage.cells, row_facts(view.passage)
    start = next((number for number, (_, cell) in enumerate(cells) if subject.is_in(cell)), 0)
    used = [facts[number - 1] for number in dict.fromkeys((start, column)) if number]
    steps = tuple(Step(fact, fact.sources[0]) for fact in used) or (Step(None, view.passage.source()),)
    cell = cells[column][1]
    is_prose = len(cell.split()) > _LONGEST_WHOLE_CELL and contains(cell, read)
    return Candidate(read if is_prose else cell, steps, view, view.text[view.body :])


def _in_header(store: Store, lookup: Lookup, view: View, value: str) -> Candidate | None:
    """A title or heading answers: cite the sentence that fits the question, then the heading."""
    passage, wanted = view.passage, terms(lookup.question)
    if not key(value):
        return None
    spans = [(0, len(passage.text))] if passage.cells else sentences(passage.text)
    sentence = passage.source(*max(spans, key=lambda span: len(wanted & terms(passage.text[slice(*span)]))))
    steps = [Step(None, sentence)]
    if heading := _line_above(store, passage, value):
        steps.append(Step(Fact(lookup.subject, lookup.relation, value, "text", sources=(heading,)), heading))
    return Candidate(value, tuple(steps), view, sentence.quote)


def _line_above(store: Store, passage: Passage, value: str) -> Source | None:
    document = store.documents.get(passage.document)
    text = document.text if document else ""
    place = text.rfind(value, 0, passage.start)
    if place < 0:
        return None
    start = text.rfind("\n", 0, place) + 1
    quote = text[start : passage.start].partition("\n")[0]
    page = passage.page if passage.page == 1 else None  # the heading may stand on an earlier page
    return Source(passage.document, start, start + len(quote), quote, page, passage.section)
