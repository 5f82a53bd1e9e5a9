"""A table as it stands on a page, before it is handed to the table logic that all formats share."""

import re
from dataclasses import dataclass, field
from itertools import islice

from facthop.formats.documents.pdf.geometry import Line, Phrase
from facthop.formats.documents.superscripts import without_marks
from facthop.formats.documents.tables.grid import is_numeric, shape_of
from facthop.text.words import has_digit

Column = tuple[float, float]  # its left and right

ITEM_NUMBER = re.compile(
    r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[A-Za-z]|[ivxl]{1,5}|[IVXL]{1,5})[.)]|\d{1,2}(?:\.\d{1,2})*|[-–*o]"
)
WORDS = ("words", "name")  # the shapes of a cell with no digits
_MAX_FIELDS = 12
_SAMPLE = 40  # rows
_NO_NAME = re.compile(r"[,;{]$|(?: \S+){2}\.$|(?: \S+){8}|^[a-z]\S*(?: \S+){3}|^[-<=]\S")


@dataclass(eq=False)
class PlacedCell:
    """A cell, from its `first` column to its `last`, and `rows` high."""

    first: int
    last: int
    phrases: list[Phrase]
    rows: int = 1

    @property
    def text(self) -> str:
        return without_marks(" ".join(phrase.text for phrase in self.phrases))

    @property
    def is_bold(self) -> bool:
        return all(phrase.is_bold for phrase in self.phrases)


@dataclass(eq=False)
class Row:
    """A table's row. `entries` are the filled cells that start in it. It `is_set_off` by shading, or by the only rule
    near it."""

    entries: list[PlacedCell]
    page: int
    is_set_off: bool = False

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries]

    @property
    def is_bold(self) -> bool:
        return all(entry.is_bold for entry in self.entries)

    @property
    def has_numbers(self) -> bool:
        return any(map(is_numeric, self.texts))


@dataclass(eq=False)
class PlacedTable:
    """A table on a page. Without rules it may yet prove to be no table, so it keeps its `lines`."""

    rows: list[Row]
    columns: list[Column]
    top: float
    bottom: float
    lines: list[Line] = field(default_factory=list)
    is_form: bool = False
    is_ruled: bool = False

    @property
    def phrases(self) -> list[Phrase]:
        return [phrase for row in self.rows for entry in row.entries for phrase in entry.phrases]

    @property
    def records(self) -> list[Row]:
        """The first rows of several cells: enough to judge the table by."""
        return list(islice((row for row in self.rows if len(row.entries) > 1), _SAMPLE))

    @property
    def has_styled_header(self) -> bool:
        """Whether its first row looks unlike the rest."""
        first, *rest = self.records or [Row([], 0)]
        if first.entries and first.is_bold:
            return not rest or not all(row.is_bold for row in rest[:4])
        return first.is_set_off and bool(rest) and not any(row.is_set_off for row in rest[1:3])

    def shapes(self, column: int) -> list[str]:
        """The coarse types of a column's cells below the first row."""
        texts = (entry.text for row in self.records[1:] for entry in row.entries if entry.first == column)
        return [shape for shape in map(shape_of, texts) if shape]

    @property
    def has_typed_header(self) -> bool:
        """Whether its first row has words above a column of numbers or dates, and no amounts."""
        if len(records := self.records) < 2 or records[0].has_numbers:
            return False
        for entry in records[0].entries:
            shapes = self.shapes(entry.first)
            if shape_of(entry.text) in WORDS and 3 * sum(shape in WORDS for shape in shapes) < len(shapes):
                return True
        return False

    @property
    def is_fields(self) -> bool:
        """Whether it is labels and their values, though nothing marks the labels. They are then written like a
        sentence, and the first value is no such label: it is typed in, or a name, or like the other values."""
        records = self.records
        if self.is_form or not records or any(len(row.entries) != 2 for row in records):
            return self.is_form
        if records[0].entries[1].phrases[0].is_value:
            return True
        labels, values = [row.texts[0] for row in records], self.shapes(1)
        is_labelled = {*map(shape_of, labels)} == {"words"} and any(" " in label for label in labels)
        if self.has_styled_header or not is_labelled or len(records) > _MAX_FIELDS:
            return False
        first = shape_of(records[0].texts[1])
        return first == "name" or (" " in labels[0] and first in values and len(set(values)) > 1)

    @property
    def is_headless(self) -> bool:
        """Whether its first row is data or prose, which must not name the columns. A form needs no header."""
        if not (records := self.records) or self.has_styled_header or self.has_typed_header:
            return False
        first = records[0]
        if first.entries[0].first or first.texts[0].endswith(":") or first.entries[0].is_bold:
            return False
        if not self.is_ruled and any(map(_NO_NAME.search, first.texts)):
            return len(self.columns) > 2 or not any(row.has_numbers for row in records)
        kinds = [{*map(shape_of, row.texts)} for row in records[:3]]
        if not self.is_ruled and len(kinds) == 2 and kinds[0] == {"name"} and kinds[1] <= {*WORDS}:
            return True  # authors or signatures, with each one's office below
        if len(self.columns) == 2 and shape_of(first.texts[0]) in WORDS:
            return False
        alike = [shape_of(e.text) in self.shapes(e.first) for e in first.entries if has_digit(e.text)]
        has_later_header = any(
            not has_digit("".join(row.texts)) and len(row.entries) > len(first.entries) for row in records[1:4]
        )
        return bool(alike) and all(alike) and not has_later_header


@dataclass(slots=True, eq=False)
class TableMark(Phrase):
    """Stands among a page's phrases for a ruled table, so that it takes its place in the reading order."""

    table: PlacedTable | None = None

    @property
    def bottom(self) -> float:
        return self.table.bottom if self.table else self.baseline
