"""What the readers of workbooks share. Each visible sheet is a heading with its tables."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field

from facthop.formats.documents.layout import LayoutWriter
from facthop.formats.documents.rich_text import Item, write
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.limits import check_cells

ERRORS = "cells with errors"

_UNNAMED = re.compile(r"(?:Sheet|Tabelle|Feuil|Feuille|Hoja|Foglio|Blad) ?\d*")


@dataclass
class Sheet:
    """A worksheet. `merged` gives the rows and columns that the cell at a place spans. `drawn` are its text boxes and
    pictures."""

    name: str
    is_hidden: bool = False
    cells: list[Cell] = field(default_factory=list)
    merged: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    drawn: list[Item] = field(default_factory=list)

    def address(self, row: int, column: int) -> str:
        return f"{self.name}!{column_letters(column)}{row + 1}"


def column_letters(column: int) -> str:
    return (column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def write_sheets(sheets: Iterable[Sheet], writer: LayoutWriter) -> None:
    count, has_heading = 0, False
    for sheet in sheets:
        if sheet.is_hidden:
            writer.warnings.append(f"its hidden sheet {sheet.name} is not read")
            continue
        check_cells(count := count + len(sheet.cells))
        cells = _visible(sheet, writer)
        if cells and (has_heading or not _UNNAMED.fullmatch(sheet.name)):
            writer.heading(sheet.name, 1)
            has_heading = True
        write([Table(cells), *sheet.drawn], writer)


def _visible(sheet: Sheet, writer: LayoutWriter) -> list[Cell]:
    """The cells with their spans, moved up over the rows and columns that are hidden."""
    rows, columns = sorted(sheet.hidden_rows), sorted(sheet.hidden_columns)
    if not (rows or columns or sheet.merged):
        return sheet.cells
    cells, lost = [], dict[tuple[str, str], None]()
    for cell in sheet.cells:
        down, across = sheet.merged.get((cell.row, cell.column), (cell.rows, cell.columns))
        top, bottom = (row - bisect_left(rows, row) for row in (cell.row, cell.row + down))
        left, right = (column - bisect_left(columns, column) for column in (cell.column, cell.column + across))
        if top == bottom:
            lost["hidden rows", str(cell.row + 1)] = None
        elif left == right:
            lost["hidden columns", column_letters(cell.column)] = None
        else:
            cells.append(cell._replace(row=top, column=left, rows=bottom - top, columns=right - left))
    for what, name in lost:
        writer.leave_out(what, f"{sheet.name}!{name}")
    return cells
