"""Keeps a proposed fact only if its passage holds the words for it."""

import re

from facthop.ingest.passage_views import sentence_around
from facthop.models.protocols import Triple
from facthop.records import Fact, Passage
from facthop.text.markup import markup_spans
from facthop.text.words import Span, contains, key, locate, terms

_LONGEST_PART = 200
_PRONOUN = re.compile(r"i|we|you|he|she|it|they|him|her|them|us|this|that|these|those|there")


def ground(triple: Triple, passage: Passage, window: Span | None = None) -> Fact | None:
    """The fact with the sentence that states it, spelt as the passage spells it.

    The value must appear in the passage (in `window`, if given). The subject must appear in the value's
    sentence, before it, or in the title or headings.
    """
    subject, relation, value = (" ".join(part.split()) for part in triple)
    if not key(relation) or max(map(len, triple)) > _LONGEST_PART or contains(subject, value):
        return None
    if any(_PRONOUN.fullmatch(key(part)) and not part.isupper() for part in (subject, value)):
        return None
    first, last = window or (0, len(passage.text))
    subjects = _shown_first(passage.text, subject)
    in_header = locate(passage.header, subject)
    options = []
    for span in _shown_first(passage.text, value):
        start, end = sentence_around(passage, *span)
        earlier = [found for found in subjects if found[1] <= end]
        if first <= span[0] < last and (earlier or in_header):
            is_together = any(found[0] >= start for found in earlier)
            options.append((is_together, len(terms(passage.text[start:end]) & terms(relation)), -start, span))
    if not options:
        return None
    span = max(options)[-1]
    start, end = sentence_around(passage, *span)
    where, found = (passage.text, subjects[0]) if subjects else (passage.header, in_header[0])
    return Fact(
        _spelt(where, found),
        relation.lower(),
        _spelt(passage.text, span),
        "text",
        sources=(passage.source(start, end),),
    )


def _shown_first(text: str, phrase: str) -> list[Span]:
    """Where the phrase appears to a reader; or else where it appears in markup, such as a link's address."""
    spans = locate(text, phrase)
    markup = list(markup_spans(text)) if len(spans) > 1 else []
    return [span for span in spans if not any(start <= span[0] < end for start, end, _ in markup)] or spans


def _spelt(text: str, span: Span) -> str:
    """The span's words, without the marks of emphasis and links that lie between them."""
    written, marks = text[slice(*span)], [(a - span[0], b - span[0]) for a, b, _ in markup_spans(text)]
    shown = "".join(char for place, char in enumerate(written) if not any(a <= place < b for a, b in marks))
    return " ".join((shown if key(shown) == key(written) else written).split())


def row_facts(passage: Passage) -> list[Fact]:
    """A table row's facts: its key is the subject, and each other column a relation."""
    return [
        Fact(passage.cells[0][1], column.lower(), value, "table", sources=(passage.source(),))
        for column, value in passage.cells[1:]
    ]
