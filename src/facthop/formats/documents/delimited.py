"""CSV and TSV."""

import csv
import io
import re
from itertools import accumulate, pairwise

from facthop.errors import InputError
from facthop.formats.delimiters import declared_delimiter, sniff_delimiter
from facthop.formats.documents.layout import Layout, LayoutWriter, table_block
from facthop.formats.documents.tables.grid import Cell, Grid, Table
from facthop.formats.documents.tables.headers import find_header
from facthop.formats.documents.tables.regions import tables_in
from facthop.formats.documents.tables.rows import label_rows
from facthop.formats.limits import check_cells
from facthop.text.words import Span, trim

_SAMPLE = 20_000
_OPENING = 50  # rows, among which the header is
_COLUMN_NAME = re.compile(r"[^\W\d][^.:!?]{0,39}\.?")


def read_delimited(text: str, title: str) -> Layout:
    """The file's layout. The stored text is the file's own, unless tables stand side by side, since a row of each
    shares one line."""
    lines = io.StringIO(text).readlines()
    declared = declared_delimiter(text)
    delimiter, skipped = declared or sniff_delimiter(lines), int(bool(declared))
    cells, spans, widths = _parsed(text, lines, skipped, delimiter)
    warnings: list[str] = []
    tables = tables_in(Table(cells), warnings)
    for table in tables:
        if found := _overlong(table, widths):
            raise InputError(
                f"line {text.count(chr(10), 0, spans[found[0]][0]) + 1} has more cells than the header's {found[1]}; "
                f"put quotation marks around cells that hold {delimiter!r}"
            )
    if any(one.cells[-1].row >= other.cells[0].row for one, other in pairwise(tables)):
        writer = LayoutWriter(title, is_titled=True)
        writer.table(Table(cells), decimal_commas=delimiter == ";")
        return writer.finish()
    rows = [row for table in tables for row in label_rows(table, title, warnings, decimal_commas=delimiter == ";")]
    return Layout(title, text, [block for row in rows for block in table_block(spans[row.number], row)], warnings)


def _parsed(text: str, lines: list[str], skipped: int, delimiter: str) -> tuple[list[Cell], list[Span], list[int]]:
    """The filled cells, and each row's span and number of cells."""
    offsets = [0, *accumulate(map(len, lines))]
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    cells, spans, widths, first = list[Cell](), list[Span](), list[int](), skipped
    try:
        for number, row in enumerate(reader):
            spans.append(trim(text, offsets[first], offsets[reader.line_num + skipped]))
            if reader.line_num + skipped > first + 1 and text.count('"', *spans[-1]) % 2:
                raise csv.Error("a quotation mark is never closed")
            cells += [Cell(number, place, " ".join(cell.split())) for place, cell in enumerate(row) if cell.strip()]
            check_cells(len(cells))
            widths.append(len(row))
            first = reader.line_num + skipped
    except csv.Error as error:
        raise InputError(f"line {first + 1} is not a table row ({error}); correct it and add it again") from error
    return cells, spans, widths


def _overlong(table: Table, widths: list[int]) -> tuple[int, int] | None:
    """The first row with a cell past the header's last, and the header's width."""
    top = min(cell.row for cell in table.cells)
    grid = Grid([cell for cell in table.cells if cell.row < top + _OPENING])
    if not (header := find_header(grid)):
        return None
    first, width = grid.numbers[header.start], max(widths[grid.numbers[number]] for number in header)
    return next(((cell.row, width) for cell in table.cells if cell.column >= width and cell.row > first), None)


def is_table(text: str) -> bool:
    """Whether text under another ending is one: every line has as many cells, below a header of short names."""
    lines = [line for line in text[:_SAMPLE].split("\n")[: None if len(text) <= _SAMPLE else -1] if line.strip()]
    delimiter = sniff_delimiter(lines)
    try:
        rows = list(csv.reader(lines, delimiter=delimiter))
    except csv.Error:
        return False
    if len(rows) < 3 or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
        return False
    is_prose = delimiter in ",;" and all(f"{delimiter} " in line for line in lines[1:])
    return not is_prose and all(_COLUMN_NAME.fullmatch(name.strip()) for name in rows[0])
