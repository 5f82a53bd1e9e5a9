"""A passage as models see it, with the way back from their output to the stored characters."""

from dataclasses import dataclass

from facthop.records import Passage
from facthop.text.words import Span, flatten, pack, sentences

LONGEST_HEADER = 300


@dataclass(frozen=True)
class View:
    """`text` is the header and then the passage. Each character from `body` on has an entry in `origins`.

    An origin is a position in the passage's text or, for a table row, the number of a cell.
    """

    passage: Passage
    text: str
    body: int
    origins: list[int]

    def origin(self, start: int, end: int) -> Span | None:
        """Where `text[start:end]` came from, or None if it starts in the header."""
        if start < self.body:
            return None
        return self.origins[start - self.body], self.origins[end - 1 - self.body] + 1


def view_of(passage: Passage) -> View:
    header = passage.header[:LONGEST_HEADER] + ": "
    if not passage.cells:
        text, origins = flatten(passage.text)
        return View(passage, header + text, len(header), origins)
    # Readers know prose better than tables.
    (key_column, name), *others = passage.cells
    parts = [f"The {key_column} is {name}. ", *(f"Its {column} is {value}. " for column, value in others)]
    origins = [number for number, part in enumerate(parts) for _ in part]
    return View(passage, (header + "".join(parts))[:-1], len(header), origins)


def windows(passage: Passage, limit: int) -> list[Span]:
    """Runs of whole sentences that an extractor can take at once."""
    return pack(passage.text, sentences(passage.text), limit)


def sentence_around(passage: Passage, start: int, end: int) -> Span:
    """The sentence, or sentences, that `passage.text[start:end]` lies in."""
    touched = [span for span in sentences(passage.text) if span[0] < end and span[1] > start]
    return (touched[0][0], touched[-1][1]) if touched else (start, end)
