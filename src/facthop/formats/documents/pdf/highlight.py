"""Draws a page of a PDF, and finds on it the words of a quote."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from facthop.errors import InputError
from facthop.formats.documents.pdf.geometry import Box
from facthop.formats.documents.pdf.pages import opened
from facthop.text.words import words

Mark = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the page's width and height."""

_PIXELS = 1800
_MAX_WORDS = 400


def marked_page(data: bytes, number: int, quote: str, earlier: str) -> tuple[bytes, int, list[Mark]]:
    """The page as a PNG, the number of pages, and a mark for each line of the quote. `earlier` is the page's text
    before the quote, which tells which is meant where it stands twice."""
    with opened(data) as source:
        if number > source.count:
            raise InputError(f"has no page {number}; its last is {source.count}")
        image, text, boxes = source.drawn(number, _PIXELS)
    image.save(png := io.BytesIO(), "PNG", compress_level=3)
    lines = [line for run in _Letters.of(text, boxes).find(quote, earlier) for line in _lines(run)]
    width, height = image.size
    return png.getvalue(), source.count, [(a / width, b / height, c / width, d / height) for a, b, c, d in lines]


@dataclass(frozen=True)
class _Letters:
    """A page's letters and digits without what is between them, since the reader joins hyphens and moves spaces."""

    text: str
    boxes: list[Box]
    breaks: set[int]

    @classmethod
    def of(cls, text: str, boxes: list[Box]) -> "_Letters":
        kept, places, breaks = list[str](), list[Box](), {0}
        for letter, box in zip(text, boxes, strict=True):
            plain = "".join(words(letter))
            kept += plain
            places += [box] * len(plain)
            if not (plain and letter.isascii()):  # some scripts have no spaces
                breaks |= {len(kept) - len(plain), len(kept)}
        return cls("".join(kept), places, breaks | {len(kept)})

    def find(self, quote: str, earlier: str) -> list[list[Box]]:
        """The boxes of each run of the quote's words. A file may hold a row's cells, or a column's lines, apart."""
        if not (runs := list(self._runs(_plain_words(quote)[:_MAX_WORDS]))):
            return []
        anchor = min(runs, key=lambda run: (len(self._places(run)), -len(run)))
        places = self._places(anchor)
        near = self.boxes[places[min("".join(_plain_words(earlier)).count(anchor), len(places) - 1)]]

        def distance(place: int) -> tuple[float, float]:
            return abs(self.boxes[place].top - near.top), abs(self.boxes[place].left - near.left)

        starts: list[tuple[int, int]] = []
        for run in runs:
            free = [place for place in self._places(run) if not any(a <= place < b for a, b in starts)]
            starts += [(place, place + len(run)) for place in sorted(free, key=distance)[:1]]
        return [self.boxes[start:end] for start, end in starts]

    def _runs(self, wanted: list[str]) -> Iterator[str]:
        while wanted:
            count = next((n for n in range(len(wanted), 0, -1) if self._places("".join(wanted[:n]))), 0)
            if count:
                yield "".join(wanted[:count])
            wanted = wanted[max(count, 1) :]

    def _places(self, run: str) -> list[int]:
        found = re.finditer(f"(?={re.escape(run)})", self.text) if run in self.text else ()
        return [match.start() for match in found if {match.start(), match.start() + len(run)} <= self.breaks]


def _plain_words(text: str) -> list[str]:
    return [plain for word in words(text) if (plain := word.strip("+#"))]


def _lines(boxes: list[Box]) -> list[Mark]:
    lines: list[Mark] = []
    for box in boxes:
        left, top, right, bottom = lines[-1] if lines else (0, 0, 0, 0)
        is_beside = top < (box.top + box.bottom) / 2 < bottom and left <= box.left < right + 2 * (bottom - top)
        if is_beside:
            lines[-1] = left, min(top, box.top), max(right, box.right), max(bottom, box.bottom)
        else:
            lines.append((box.left, box.top, box.right, box.bottom))
    return lines
