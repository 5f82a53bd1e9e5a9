"""A table as a reader finds it: its filled cells, with their places and spans."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from facthop.formats.documents.superscripts import without_marks
from facthop.formats.limits import check_cells
from facthop.text.words import has_digit

_AMOUNT = re.compile(r"[-−+(\s]*(?:[A-Z]{0,2}[$€£¥]|[A-Z]{3} )?[-−(\s]*(?!000)\.?\d[\d.,' ]*\)? ?[^\d\s]{0,4}")
_YEAR = re.compile(r"(?<![\d$€£¥.])(?:19|20)\d\d(?![.,]?\d)")
_SAMPLE = 40  # rows
_MIN_NUMERIC_SHARE = 0.6


class Cell(NamedTuple):
    """A filled cell. `row` and `column` are of its top left corner, and `rows` and `columns` its span. It `is_header`
    only where the file says so. `page` is for a table that runs over pages."""

    row: int
    column: int
    text: str
    rows: int = 1
    columns: int = 1
    is_header: bool = False
    is_bold: bool = False
    page: int | None = None

    @property
    def value(self) -> str:
        """The text without the marks of notes."""
        return without_marks(self.text)


@dataclass(frozen=True)
class Table:
    """A table's cells. Empty cells may be left out. Without `has_header`, two columns are a form. If it `is_records`,
    the first row names the columns and every other is a record, so nothing is inferred from its layout."""

    cells: Sequence[Cell]
    caption: str = ""
    has_header: bool = True
    is_records: bool = False

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]], *, header_rows: int = 0, has_header: bool = True) -> "Table":
        """A table with no merged cells."""
        cells = [
            Cell(number, column, text, is_header=number < header_rows)
            for number, row in enumerate(rows)
            for column, text in enumerate(row)
            if text
        ]
        return cls(cells, has_header=has_header)


Line = dict[int, Cell]
"""The cells of one row by their column, in order. A merged cell is in every place that it covers."""


class Grid:
    """The rows and columns in which some cell starts, counted from 0. `numbers` and `columns` are their own places."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.numbers = sorted({cell.row for cell in cells})
        self.columns = sorted({cell.column for cell in cells})
        self.rows: list[Line] = [{} for _ in self.numbers]
        self.width, count = len(self.columns), len(cells)
        lines = dict(zip(self.numbers, self.rows, strict=True))
        places = {column: place for place, column in enumerate(self.columns)}
        for cell in sorted(cells, key=attrgetter("column")):
            if cell.rows <= 1 and cell.columns <= 1:
                lines[cell.row].setdefault(places[cell.column], cell)
                continue
            down = _covered(self.numbers, cell.row, cell.rows)
            across = _covered(self.columns, cell.column, cell.columns)
            check_cells(count := count + len(down) * len(across) - 1)
            for number, column in product(down, across):
                self.rows[number].setdefault(column, cell)

    def below(self, number: int) -> list[Line]:
        """A sample of the rows of several cells after this one."""
        return [row for row in self.rows[number + 1 : number + 1 + _SAMPLE] if not is_single_cell(row)]


def _covered(places: list[int], first: int, span: int) -> range:
    start = bisect_left(places, first)
    return range(start, start + 1 if span <= 1 else bisect_left(places, first + span))


def distinct(row: Line) -> list[Cell]:
    """The row's cells, with a merged one once."""
    return list(dict.fromkeys(row.values()))


def is_single_cell(row: Line) -> bool:
    """Whether the row has one cell, merged or not."""
    return next(iter(row.values())) is next(reversed(row.values()))


def has_year(text: str) -> bool:
    """Whether it names a year, alone or in a date."""
    return bool(_YEAR.search(text))


def is_numeric(text: str) -> bool:
    """Whether it is an amount that cannot be a year."""
    return bool(_AMOUNT.fullmatch(text)) and not _YEAR.match(text)


def shape_of(text: str) -> str:
    """A coarse type, by which a header stands out from its column."""
    if has_digit(text):
        return "figure" if is_numeric(text) else "digits"
    if not re.search(r"[\w$€£¥%°]", text):
        return ""  # a dash, which stands for nothing
    if "@" in text:
        return "address"
    return "name" if " " in text and all(word[0].isupper() for word in text.split()) else "words"


def column_shapes(rows: Iterable[Line]) -> dict[int, str]:
    """For each column, the shape of most of its cells, where they have one."""
    found: dict[int, list[str]] = {}
    for row in rows:
        for column, cell in row.items():
            if shape := shape_of(cell.value):
                found.setdefault(column, []).append(shape)
    shapes = {}
    for column, some in found.items():
        figures, digits = some.count("figure"), some.count("digits")
        if figures + digits >= _MIN_NUMERIC_SHARE * len(some):
            shapes[column] = "figure" if 2 * figures >= digits else "digits"
        elif len(set(some)) == 1:
            shapes[column] = some[0]
    return shapes


def is_label_over(text: str, shape: str | None) -> bool:
    """Whether the text is unlike the numbers or dates in a column of this shape, as a name, unit or year would be."""
    own = shape_of(text)
    return own not in ("", "figure") if shape == "figure" else shape == "digits" and own in ("words", "name")
