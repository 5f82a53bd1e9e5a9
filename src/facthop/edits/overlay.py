"""Passages and facts as lines of evidence, with the user's edits applied. No policy reads a stored text otherwise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from facthop.edits.log import EditLog
from facthop.edits.passages import MASK, applying, edited
from facthop.ingest.names import names_in
from facthop.records import Fact, Passage, Step
from facthop.text.ids import hop_words
from facthop.text.words import contains, find_all, plain_sentences, without_markup, words

FACTS = "facts"
"""The header of a line that states a fact."""

LONGEST_VALUE = 6
"""The most words in a value that was only read, for a retraction to find it again."""


@dataclass(frozen=True)
class Line:
    """A sentence, a table row or a fact, as a reader sees it. `step` cites it, and `edits` are the facts whose values
    appear in it in place of its own."""

    header: str
    text: str
    step: Step
    edits: tuple[Fact, ...] = ()

    @classmethod
    def of(cls, fact: Fact) -> "Line":
        relation = fact.relation if fact.state == "asserted" else f"{fact.relation} ({fact.state})"
        return cls(FACTS, f"{fact.subject}, {relation}: {fact.value}.", Step(fact, next(iter(fact.sources), None)))

    @property
    def is_edited(self) -> bool:
        return bool(self.edits) or bool(self.step.fact and self.step.fact.origin == "edit")

    def steps_for(self, *answers: str) -> list[Step]:
        """Its citations. Words that an edit overrides are cited only if an answer is some other part of them."""
        quote = self.step.source.quote if self.step.source else ""
        is_own = not self.edits or any(contains(quote, answer) and contains(self.text, answer) for answer in answers)
        return [self.step] * is_own + [Step(fact, None) for fact in self.edits]


def unedited_lines(passage: Passage) -> list[Line]:
    """The passage's lines: one for a table row, with its column names, and one for each sentence of prose."""
    header = passage.header or passage.document
    if passage.cells:
        return [Line(header, _row(passage), Step(None, passage.source()))]
    return [Line(header, plain, Step(None, passage.source(*span))) for span, plain, _ in plain_sentences(passage.text)]


def excerpt_of(passage: Passage) -> tuple[str, list[str]]:
    """The passage's header and the texts of its unedited lines, as a reader takes them."""
    return passage.header or passage.document, [line.text for line in unedited_lines(passage)]


class Overlay:
    def __init__(self, log: EditLog) -> None:
        self._log = log

    def lines(self, passage: Passage) -> list[Line]:
        """Its lines, with superseded values replaced, retracted ones masked or left out, and namesakes renamed."""
        return list(self._edited_lines(passage)) if self._log.edits else unedited_lines(passage)

    def merged_names(self, text: str) -> list[str]:
        """`A = B` for each name in the text that the user has merged with another."""
        identity = self._log.identity
        groups = (identity.group(name) for name in sorted(identity.edited_names) if contains(text, name))
        return sorted({" = ".join(sorted(group.values())) for group in groups if len(group) > 1})

    def _edited_lines(self, passage: Passage) -> Iterator[Line]:
        header = self._renamed(self._header(passage), passage.document)
        for line in unedited_lines(passage):
            source = line.step.source or passage.source()
            part = replace(passage, start=source.start, end=source.end, text=source.quote)
            part = replace(part, title=f"{passage.title} {passage.text}")  # its subject may be in another sentence
            new = edited(self._log, part)
            successors = (self._log.successor(correction) for correction in applying(self._log, part))
            edits = tuple(f for f in dict.fromkeys(successors) if f and new != part and contains(new.text, f.value))
            text = line.text if new == part else _row(new) or without_markup(new.text)
            is_hop = new != part and any(
                hop_words(c.edit.fact_id or "") and not c.fact for c in applying(self._log, part)
            )
            if passage.cells or not (is_hop or self._is_retracted(subjects_of(passage, text), text)):
                yield Line(header, self._renamed(text, passage.document), line.step, edits)

    def _header(self, passage: Passage) -> str:
        """The header with edits applied, since a list parent repeats words of an earlier passage."""
        corrections = self._log.corrections if passage.parents else ()
        here = (c for c in corrections if any(source.document == passage.document for source in c.sources))
        old = [value for correction in here for value in correction.old_values]

        def is_overridden(parent: str) -> bool:
            return any(contains(parent, v) for v in old) or self._is_retracted(subjects_of(passage, parent), parent)

        parents = tuple(MASK if is_overridden(parent) else parent for parent in passage.parents)
        return replace(passage, parents=parents).header or passage.document

    def _is_retracted(self, subjects: list[str], text: str) -> bool:
        """Whether it states a retracted hop. That is known only by a hash of its ends, so each phrase is tried."""
        parts = words(text) if self._log.retracts_readings else []
        phrases = (
            " ".join(parts[at : at + length]) for at in range(len(parts)) for length in range(1, LONGEST_VALUE + 1)
        )
        return any(self._log.against_reading(subjects, phrase) for phrase in phrases)

    def _renamed(self, text: str, document: str) -> str:
        """The text with a namesake under the name that a split gave them."""
        for name in sorted(self._log.identity.edited_names):
            meant = self._log.identity.meaning(name, document)
            for start, end in reversed(find_all(text, name) if meant != name else []):
                text = text[:start] + meant + text[end:]
        return text


def subjects_of(passage: Passage, sentence: str) -> list[str]:
    """What a sentence of the passage may be about."""
    return [*_names(sentence), *_names(passage.text)[:1], passage.topic, *passage.section]


def _row(passage: Passage) -> str:
    return "; ".join(f"{column}: {cell}" for column, cell in passage.cells)


def _names(text: str) -> list[str]:
    return [text[start:end] for start, end in names_in(text)]
