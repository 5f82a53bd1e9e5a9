"""Retrieved passages as a chat model sees them, under the edits, and the way back from its quotes to citations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from facthop.build.mentions import names_in
from facthop.edits.log import EditLog
from facthop.edits.passages import applying, edited
from facthop.records import Fact, Passage, Step
from facthop.text import contains, key, sentences, terms

_SHORTEST_QUOTE = 3  # words


@dataclass(frozen=True)
class Line:
    """A sentence, a table row or a fact. `edits` are the facts whose values stand in it in place of its own."""

    header: str
    text: str
    step: Step
    edits: tuple[Fact, ...] = ()

    @property
    def in_context(self) -> str:
        return f"{self.header}: {self.text}"

    def steps_for(self, answer: str) -> list[Step]:
        """Words that an edit overrides are cited only if the answer is some other part of them."""
        is_own = not self.edits or (self.step.source and contains(self.step.source.quote, answer))
        return [self.step] * bool(is_own) + [Step(fact, None) for fact in self.edits]


class Evidence:
    def __init__(self, log: EditLog, passages: Iterable[Passage], facts: Iterable[Fact]) -> None:
        self._log = log
        stated = [Line("facts", f"{f.subject}, {f.relation}: {f.value}.", Step(f, None)) for f in dict.fromkeys(facts)]
        groups = [group for group in (stated, *(list(self._lines_of(p)) for p in passages)) if group]
        self._lines = [line for group in groups for line in group]
        self.shown = [(group[0].header, " ".join(line.text for line in group)) for group in groups]

    def quoted_by(self, quote: str) -> list[Line]:
        """The line that holds the quote, or the lines that it is made of."""
        is_long = len(key(quote).split()) >= _SHORTEST_QUOTE
        holding = [
            line for line in self._lines if contains(line.text, quote) and (is_long or contains(quote, line.text))
        ]
        parts = (
            line for line in self._lines if len(line.text.split()) >= _SHORTEST_QUOTE and contains(quote, line.text)
        )
        return holding[:1] or list(parts)

    def stating(self, value: str, question: str) -> list[Line]:
        """The line with the value that is most like the question, if there is one."""
        holding = [line for line in self._lines if contains(line.text, value) and key(value) not in ("yes", "no")]
        return sorted(holding, key=lambda line: -len(terms(line.in_context) & terms(question)))[:1]

    def is_overruled(self, value: str, lines: list[Line]) -> bool:
        sources = [line for line in lines if line.step.source]
        return key(value) == "retracted" or any(self._log.against_reading(_names(line), value) for line in sources)

    def _lines_of(self, passage: Passage) -> Iterator[Line]:
        for start, end in [(0, len(passage.text))] if passage.cells else sentences(passage.text):
            source = passage.source(start, end)
            part = replace(passage, start=source.start, end=source.end, text=source.quote)
            part = replace(part, title=f"{passage.title} {passage.text}")  # its subject may stand in another sentence
            new = edited(self._log, part)
            successors = (self._log.successor(correction) for correction in applying(self._log, part))
            edits = tuple(f for f in dict.fromkeys(successors) if f and new != part and contains(new.text, f.value))
            text = "; ".join(f"{column}: {cell}" for column, cell in new.cells) or " ".join(new.text.split())
            line = Line(passage.header or passage.document, text, Step(None, source), edits)
            # A retracted fact that was only read is known by its two ends.
            if not any(self._log.against_reading(_names(line), name) for name in _names(line)):
                yield line


def _names(line: Line) -> list[str]:
    return [*line.header.split(" / "), *(line.text[start:end] for start, end in names_in(line.text))]
