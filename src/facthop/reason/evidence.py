"""Retrieved passages as a chat model sees them, under the edits, and the way back from its quotes to citations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from facthop.build.mentions import names_in
from facthop.build.states import can_answer, state_of
from facthop.edits.log import EditLog
from facthop.edits.passages import MASK, applying, edited
from facthop.records import Fact, Passage, Step
from facthop.text import contains, find_all, key, sentences, terms, words

_SHORTEST_QUOTE = 3  # words
_SHORT_ANSWER = 6
_GROUNDED_SHARE = 0.6


@dataclass(frozen=True)
class Line:
    """A sentence, a table row or a fact. `edits` are the facts whose values stand in it in place of its own."""

    header: str
    text: str
    step: Step
    edits: tuple[Fact, ...] = ()

    @property
    def is_edited(self) -> bool:
        return bool(self.edits) or bool(self.step.fact and self.step.fact.origin == "edit")

    def steps_for(self, answer: str) -> list[Step]:
        """Words that an edit overrides are cited only if the answer is some other part of them."""
        quote = self.step.source.quote if self.step.source else ""
        is_own = not self.edits or (contains(quote, answer) and contains(self.text, answer))
        return [self.step] * is_own + [Step(fact, None) for fact in self.edits]

    def can_give(self, value: str, question: str) -> bool:
        """Whether it has the value in a state that answers: a former manager is not the manager."""
        return any(can_answer(state_of(self.text, span, question), question) for span in find_all(self.text, value))


def bears_out(lines: list[Line], value: str, question: str) -> bool:
    """Whether the answer's words stand in the lines, or in the question that offered it as a choice."""
    if not lines or key(value) in ("yes", "no", "true", "false", "retracted"):
        return bool(lines) and key(value) != "retracted"
    if not terms(value) and not (value.isupper() and any(value in line.text for line in lines)):
        return False
    is_short = len(value.split()) <= _SHORT_ANSWER
    if is_short and (holding := [line for line in lines if contains(line.text, value)]):
        return contains(question, value) or any(line.can_give(value, question) for line in holding)
    known = terms(" ".join([question, *(f"{line.header} {line.text}" for line in lines)]))
    wanted = terms(value)
    return bool(wanted) and len(wanted & known) >= len(wanted) * (1 if is_short else _GROUNDED_SHARE)


class Evidence:
    def __init__(self, log: EditLog, passages: Iterable[Passage], facts: Iterable[Fact]) -> None:
        self._log, self.hides_a_line = log, False
        stated = [Line("facts", f"{f.subject}, {f.relation}: {f.value}.", Step(f, None)) for f in dict.fromkeys(facts)]
        groups = [group for group in (stated, *(list(self._lines_of(p)) for p in passages)) if group]
        self.groups = [kept for group in groups if (kept := [line for line in group if MASK not in line.text])]
        self._lines = [line for group in groups for line in group]
        self.shown = [(group[0].header, " ".join(line.text for line in group)) for group in groups]
        text = " ".join(part for passage in self.shown for part in passage)
        named = (log.identity.group(name) for name in sorted(log.identity.edited_names) if contains(text, name))
        merged = sorted({" = ".join(sorted(group.values())) for group in named if len(group) > 1})
        self.shown += [("names of one entity", "; ".join(merged))] if merged else []

    def quoted_by(self, quote: str) -> list[Line]:
        """The line that holds the quote, or the lines that it is made of."""
        is_long = len(words(quote)) >= _SHORTEST_QUOTE
        holding = [
            line for line in self._lines if contains(line.text, quote) and (is_long or contains(quote, line.text))
        ]
        parts = (
            line for line in self._lines if len(words(line.text)) >= _SHORTEST_QUOTE and contains(quote, line.text)
        )
        return holding[:1] or list(parts)

    def superseded(self, text: str) -> list[tuple[Fact, str]]:
        """The edits of what the text names, each with a value that it overrides."""
        return [(found.claim, old) for found in self._log.near((), text) for old in found.old_values]

    def _lines_of(self, passage: Passage) -> Iterator[Line]:
        header = passage.header or passage.document
        topics = [*header.split(" / "), *_names(passage.text)[:1]]
        for start, end in [(0, len(passage.text))] if passage.cells else sentences(passage.text):
            source = passage.source(start, end)
            part = replace(passage, start=source.start, end=source.end, text=source.quote)
            part = replace(part, title=f"{passage.title} {passage.text}")  # its subject may stand in another sentence
            new = edited(self._log, part)
            successors = (self._log.successor(correction) for correction in applying(self._log, part))
            edits = tuple(f for f in dict.fromkeys(successors) if f and new != part and contains(new.text, f.value))
            text = "; ".join(f"{column}: {cell}" for column, cell in new.cells) or " ".join(new.text.split())
            if passage.cells or not self._is_retracted(topics + _names(text), text):
                name = passage.document
                yield Line(self._renamed(header, name), self._renamed(text, name), Step(None, source), edits)
            else:
                self.hides_a_line = True

    def _is_retracted(self, subjects: list[str], text: str) -> bool:
        """A retracted fact that was only read is known by a hash of its two ends, so each phrase is tried as one."""
        parts = words(text) if self._log.retracts_readings else []
        phrases = (
            " ".join(parts[at : at + length]) for at in range(len(parts)) for length in range(1, _SHORT_ANSWER + 1)
        )
        return any(self._log.against_reading(subjects, phrase) for phrase in phrases)

    def _renamed(self, text: str, document: str) -> str:
        """With a namesake under the name that a split gave them."""
        for name in sorted(self._log.identity.edited_names):
            meant = self._log.identity.meaning(name, document)
            for start, end in reversed(find_all(text, name) if meant != name else []):
                text = text[:start] + meant + text[end:]
        return text


def _names(text: str) -> list[str]:
    return [text[start:end] for start, end in names_in(text)]
