"""Excel workbooks. Each visible sheet is a heading with a table."""

import io
import re
import warnings
from contextlib import closing
from datetime import datetime, time, timedelta
from typing import Any

import openpyxl

from facthop.errors import InputError
from facthop.formats.grid import Table
from facthop.formats.layout import Layout, LayoutWriter
from facthop.formats.limits import check_cells

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_WRITTEN_PERCENT = r'\\%|" ?%"'  # only a sign after the number, which does not scale it
_UNNAMED = re.compile(r"(?:Sheet|Tabelle|Feuil|Hoja|Foglio|Blad) ?\d*")


def read(data: bytes, title: str) -> Layout:
    writer = LayoutWriter(title, is_titled=True)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions, which are not read
            sheets, formulas = _sheets(data, computed=True), _sheets(data, computed=False)
    except InputError:
        raise
    except Exception as error:  # a damaged file raises errors of zipfile, the XML parser and openpyxl alike
        raise InputError("is not a readable Excel workbook; open it and save it again") from error
    for name, rows in sheets.items():
        if rows is None:
            writer.warnings.append(f"its hidden sheet {name} is not read")
            continue
        for values, written in zip(rows, formulas[name] or (), strict=False):
            if any(value is None and formula for value, formula in zip(values, written, strict=False)):
                raise InputError(f"has formulas with no saved results in {name}; open it and save it again")
        if any(map(any, rows)) and not _UNNAMED.fullmatch(name):
            writer.heading(name, 1)
        writer.table(Table.of([cell or "" for cell in row] for row in rows))
    return writer.finish()


def _sheets(data: bytes, *, computed: bool) -> dict[str, list[list[str | None]] | None]:
    sheets: dict[str, list[list[str | None]] | None] = {}
    with closing(openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=computed)) as book:
        cells = 0
        for sheet in book.worksheets:
            rows: list[list[str | None]] = []
            sheets[sheet.title] = rows if sheet.sheet_state == "visible" else None
            sheet.reset_dimensions()  # the size that a file declares is often wrong
            for row in sheet.iter_rows() if sheet.sheet_state == "visible" else ():
                check_cells(cells := cells + len(row) + 1)
                rows.append(list(map(_text, row)))
            with sheet._get_source() as source:  # the streaming reader gives no merged cells
                _fill_down(rows, _MERGED.findall(source.read()))
    return sheets


def _fill_down(rows: list[list[str | None]], merged: list[bytes]) -> None:
    """A cell that spans rows belongs to each of them."""
    for span in merged:
        column, first, _, last = openpyxl.utils.range_boundaries(span.decode())
        values = [value for row in rows[first - 1 : first] for value in row[column - 1 : column]]
        for row in (row for row in rows[first:last] if values and any(row)):
            row += [None] * (column - len(row))
            row[column - 1] = values[0]


def _text(cell: Any) -> str | None:
    """None for a cell with no value; a formula whose result is empty text has one."""
    value, style = cell.value, cell.number_format or ""
    if value is None or cell.data_type == "e":
        return "" if cell.data_type in ("str", "s", "e") else None
    if isinstance(value, timedelta):
        return f"{value.total_seconds() / 3600:.6g} hours"
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "minutes")
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return str(value)
    if "%" in style:
        return f"{value * (1 if re.search(_WRITTEN_PERCENT, style) else 100):.12g}%"
    if re.fullmatch("0{2,}", style) and value == int(value):  # a code, such as a postcode
        return f"{int(value):0{len(style)}d}"
    currency = re.search(r"(?<=\[\$)[^-\]]+|[£€¥]|(?<!\[)\$", style)
    amount = f"{abs(value):.2f}" if ".00" in style and round(value, 2) == value else f"{abs(value):.15g}"
    return "-" * (value < 0) + (currency[0] + " " * currency[0].isalpha() if currency else "") + amount
