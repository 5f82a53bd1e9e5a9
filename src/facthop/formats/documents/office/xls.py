"""Excel 97-2003 workbooks."""

import io
from itertools import pairwise
from typing import Any

import xlrd

from facthop.errors import InputError
from facthop.formats.documents.layout import COMMENTS, Layout, LayoutWriter
from facthop.formats.documents.office.number_formats import EAST_ASIAN_DATES, shown_number, with_literals
from facthop.formats.documents.office.sheets import ERRORS, Sheet, write_sheets
from facthop.formats.documents.rich_text import Style, shown_text
from facthop.formats.documents.tables.grid import Cell


def read(data: bytes, title: str) -> Layout:
    writer = LayoutWriter(title, is_titled=True)
    try:
        options = {"formatting_info": True, "ragged_rows": True, "on_demand": True, "logfile": io.StringIO()}
        with xlrd.open_workbook(file_contents=data, **options) as book:
            write_sheets((_sheet(book, number, writer) for number in range(book.nsheets)), writer)
    except InputError:
        raise
    except Exception as error:  # on a damaged file, xlrd raises errors of every kind
        if "encrypted" in str(error):
            raise InputError("has a password; save a copy without it") from error
        raise InputError("is not a readable Excel workbook; open it and save it again") from error
    return writer.finish()


def _sheet(book: Any, number: int, writer: LayoutWriter) -> Sheet:
    source = book.sheet_by_index(number)
    sheet = Sheet(source.name, bool(source.visibility))
    for row in range(0 if sheet.is_hidden else source.nrows):
        for column, cell in enumerate(source.row(row)):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                writer.leave_out(ERRORS, sheet.address(row, column))
            elif cell.value != "":
                runs = _runs(book, cell, source.rich_text_runlist_map.get((row, column), []))
                sheet.cells.append(Cell(row, column, shown_text(runs, writer), is_bold=runs[0][1].is_bold))
    sheet.merged = {(top, left): (bottom - top, right - left) for top, bottom, left, right in source.merged_cells}
    is_filtered = any(name.scope == number for name in book.name_map.get("_filterdatabase", []))
    sheet.hidden_rows = set() if is_filtered else _hidden(source.rowinfo_map)
    sheet.hidden_columns = _hidden(source.colinfo_map)
    for row, column in source.cell_note_map:
        writer.leave_out(COMMENTS, sheet.address(row, column))
    book.unload_sheet(number)
    return sheet


def _hidden(lines: dict[int, Any]) -> set[int]:
    return {number for number, line in lines.items() if line.hidden and not line.outline_level}


def _runs(book: Any, cell: Any, changes: list[tuple[int, int]]) -> list[tuple[str, Style]]:
    """The cell's text, in runs of one style. `changes` are the places in a text where another font starts."""
    form = book.xf_list[cell.xf_index]
    code = book.format_map[form.format_key].format_str or EAST_ASIAN_DATES.get(form.format_key, "")
    if cell.ctype == xlrd.XL_CELL_TEXT:
        text = cell.value if changes else with_literals(cell.value, code)
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        text = "yes" if cell.value else "no"
    else:
        text = shown_number(cell.value, code, is_1904=bool(book.datemode))
    runs = []
    for (start, index), (end, _) in pairwise([(0, form.font_index), *changes, (len(text), 0)]):
        font = book.font_list[index]
        runs.append((text[start:end], Style(False, bool(font.struck_out), font.escapement == 1, font.weight >= 600)))
    return runs
