"""A PDF's placed letters as lines in reading order: columns one after another, and no running headers."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import itemgetter
from statistics import median
from typing import Any

import pypdfium2 as pdfium

_CELL_GAP = 0.7  # line heights
_MARGIN = 0.12  # of the page's height
_INDENT = 20  # points
_FEWEST_LINES = 3  # of a column
_FEWEST_WORDS = 4  # in a column's usual line; a table's cells have fewer, or do not run on
_RUNNING_ON = 0.3  # the share of a column's lines that go on with a small letter
_PAGE_NUMBER = re.compile(r"\W*(?:page )?#(?: ?(?:/|of) ?#)?\W*", re.IGNORECASE)
_OPENS_AN_ITEM = re.compile(r"[-•*▪] ?|\d{1,2}[.)] |[A-Z][a-z]+(?: [A-Za-z]+)?: ")
_LIGATURES = {0xFB00 + n: letters for n, letters in enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"])}


@dataclass
class Cell:
    left: float
    right: float
    text: str


@dataclass
class Line:
    top: float
    bottom: float
    cells: list[Cell] = field(default_factory=list)
    is_in_margin: bool = False
    is_wrapped: bool = False  # it ends only because the room does

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, 1)

    @property
    def left(self) -> float:
        return self.cells[0].left

    @property
    def right(self) -> float:
        return self.cells[-1].right

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def pages_of(document: Any) -> list[list[Line]]:
    pages = [_in_columns(lines) for lines in _without_running_lines([_lines(page) for page in document])]
    _mark_wrapped([line for lines in pages for line in lines])
    return pages


def _mark_wrapped(lines: list[Line]) -> None:
    """The next line goes on with a small letter, or with a word that would not have fitted in the column."""
    rights = defaultdict(list)
    for line in lines:
        rights[round(line.left / _INDENT)].append(line.right)
    edges = {left: sorted(some)[-_FEWEST_LINES] for left, some in rights.items() if len(some) > _FEWEST_LINES}
    for line, following in pairwise(lines):
        word, width = following.text.partition(" ")[0], line.right - line.left
        edge = max(edges.get(round(line.left / _INDENT) + step, 0) for step in (-1, 0))
        is_full = 0 < edge < line.right + 1.2 * (len(word) + 1) * width / len(line.text) and _is_prose([line], 2)
        is_item = _OPENS_AN_ITEM.match(following.text) and not (
            word[0].isdigit() and line.text[-1].isalpha() and is_full
        )
        line.is_wrapped = not is_item and (is_full or word[0].islower())


def _lines(page: Any) -> list[Line]:
    """In the order they were drawn, split into cells at wide gaps."""
    lines: list[Line] = []
    with closing(page), closing(page.get_textpage()) as letters:
        space, turns = "", _quarter_turns(letters)
        _, floor, _, ceiling = _upright(page.get_bbox(), turns)
        low, high = floor + _MARGIN * (ceiling - floor), ceiling - _MARGIN * (ceiling - floor)
        for index in range(letters.count_chars()):
            code = pdfium.raw.FPDFText_GetUnicode(letters, index)
            # 2 and FFFE are PDFium's marks for a hyphen at a line's end.
            char = "-" if code in (2, 0xAD, 0xFFFE) else _LIGATURES.get(code) or chr(code)
            if char.isspace() or not char.isprintable():
                space = " "
                continue
            left, bottom, right, top = _upright(letters.get_charbox(index, loose=True), turns)
            if not lines or not lines[-1].bottom <= (top + bottom) / 2 <= lines[-1].top:
                lines.append(Line(top, bottom, is_in_margin=not low < bottom < high))
            cells = lines[-1].cells
            if not cells or left - cells[-1].right > _CELL_GAP * lines[-1].height:
                cells.append(Cell(left, right, char))
            else:
                cells[-1].text += space + char
                cells[-1].right = right
            space = ""
    return _with_justified_lines_whole(lines)


def _quarter_turns(letters: Any) -> int:
    """Clockwise, of most of the page's text."""
    angles = (pdfium.raw.FPDFText_GetCharAngle(letters, index) for index in range(0, letters.count_chars(), 7))
    return max(Counter(round(angle / (math.pi / 2)) % 4 for angle in angles).items(), key=itemgetter(1), default=(0,))[
        0
    ]


def _upright(box: tuple[float, float, float, float], turns: int) -> tuple[float, float, float, float]:
    left, bottom, right, top = box
    return _upright((-top, left, -bottom, right), turns - 1) if turns else box


def _with_justified_lines_whole(lines: list[Line]) -> list[Line]:
    """Stretched spaces are not a table's gaps. They are equal, and their line is just as wide as others of prose."""
    edges = {(round(line.left), round(line.right)) for line in lines if len(line.cells) == 1}
    for line in lines:
        gaps = [later.left - cell.right for cell, later in pairwise(line.cells)]
        is_even = bool(gaps) and max(gaps) - min(gaps) < line.height / 4 and max(gaps) < (line.right - line.left) / 2
        if is_even and any(abs(line.left - left) + abs(line.right - right) < 3 for left, right in edges):
            line.cells = [Cell(line.left, line.right, line.text)]
    return lines


def _without_running_lines(pages: list[list[Line]]) -> Iterator[list[Line]]:
    """A running line is outermost, in the margin, and on many pages. Only a page's number may differ in it."""

    def forms(number: int, lines: list[Line]) -> dict[int, list[tuple[str, int, int]]]:
        outermost = [min(lines, key=lambda line: line.top), max(lines, key=lambda line: line.top)] if lines else []
        return {id(line): list(_forms(line, number)) for line in outermost if line.is_in_margin}

    found = [forms(number, lines) for number, lines in enumerate(pages)]
    counts = Counter(form for page in found for some in page.values() for form in set(some))
    for lines, page in zip(pages, found, strict=True):
        running = {name for name, some in page.items() if any(counts[form] >= max(2, len(pages) / 4) for form in some)}
        # A table's header is repeated too, but then a row of as many cells follows closely.
        yield [line for line in lines if not (id(line) in running or _is_number(line)) or _heads_a_table(line, lines)]


def _forms(line: Line, page: int) -> Iterator[tuple[str, int, int]]:
    """The line as it stands, and with each of its numbers taken for the page's."""
    text, place = line.text, round(line.top / 4)
    yield text, 0, place
    for number in re.finditer(r"\d{1,5}", text[:200]):
        yield f"{text[: number.start()]}#{text[number.end() :]}", int(number[0]) - page, place


def _is_number(line: Line) -> bool:
    return line.is_in_margin and bool(_PAGE_NUMBER.fullmatch(re.sub(r"\b\d{1,3}\b", "#", line.text)))


def _heads_a_table(line: Line, lines: list[Line]) -> bool:
    below = (other for other in lines if 0 < line.top - other.top < 3 * line.height)
    return any(len(other.cells) == len(line.cells) > 1 and not _is_prose([other]) for other in below)


def _in_columns(lines: list[Line]) -> list[Line]:
    """Most programs draw one column after another, but some draw across the page, as if it were a table."""
    split = [line for line in lines if len(line.cells) > 1 and _is_prose([line])]
    if not split:
        return lines
    gutter = median(line.cells[1].left for line in split) - split[0].height / 2
    ordered: list[Line] = []
    for is_wide, group in groupby(lines, lambda line: any(cell.left < gutter < cell.right for cell in line.cells)):
        band = list(group)
        left, right = (_side(band, gutter, is_left) for is_left in (True, False))
        is_text = not is_wide and _runs_on(left) and bool(right) and _is_prose(right)
        ordered += left + _in_columns(right) if is_text else band
    return ordered


def _side(lines: list[Line], gutter: float, is_left: bool) -> list[Line]:
    halves = (Line(line.top, line.bottom, [c for c in line.cells if (c.left < gutter) == is_left]) for line in lines)
    return [half for half in halves if half.cells]


def _runs_on(lines: list[Line]) -> bool:
    running_on = sum(line.text[0].islower() for line in lines)
    return len(lines) >= _FEWEST_LINES and _is_prose(lines) and running_on >= _RUNNING_ON * len(lines)


def _is_prose(lines: list[Line], words: int = _FEWEST_WORDS) -> bool:
    return median(len(cell.text.split()) for line in lines for cell in line.cells) >= words
