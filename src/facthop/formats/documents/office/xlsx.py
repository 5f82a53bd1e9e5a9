"""Excel workbooks. A sheet is read a row at a time, and only its filled cells are kept."""

import io
import re
from collections.abc import Iterator
from datetime import datetime
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from xlrd.formatting import std_format_strings

from facthop.errors import InputError
from facthop.formats.documents.layout import COMMENTS, Layout, LayoutWriter
from facthop.formats.documents.office.drawings import picture, text_of
from facthop.formats.documents.office.number_formats import EAST_ASIAN_DATES, shown_moment, shown_number, with_literals
from facthop.formats.documents.office.sheets import ERRORS, Sheet, write_sheets
from facthop.formats.documents.rich_text import PLAIN, Style, shown_text
from facthop.formats.documents.tables.grid import Cell
from facthop.formats.documents.xml_parts import (
    Package,
    attribute,
    integer,
    is_on,
    is_set,
    reporting_damage,
    without_namespaces,
)
from facthop.formats.limits import check_cells

_ADDRESS = re.compile(r"\$?([A-Z]{1,3})\$?(\d+)")
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_LAST_COLUMN = 16_384

_Runs = list[tuple[str, Style | None]]  # None where the cell's own font holds


def read(data: bytes, title: str) -> Layout:
    with reporting_damage("Excel workbook"):
        package = Package(data)
        if package.main.endswith(".bin"):
            raise InputError("is a binary workbook; save it as .xlsx")
        writer = LayoutWriter(title, is_titled=True, date=package.date)
        write_sheets(_Reader(package, writer).sheets(), writer)
        return writer.finish()


def _place(address: str) -> tuple[int, int]:
    """The row and column, counted from 0."""
    if not (found := _ADDRESS.match(address)):
        raise ValueError(address)
    column = 0
    for letter in found[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(found[2]) - 1, column - 1


def _range(element: Element) -> tuple[range, range]:
    corners = element.get("ref", "").split(":")
    (top, left), (bottom, right) = _place(corners[0]), _place(corners[-1])
    return range(top, bottom + 1), range(left, right + 1)


def _font(font: Element) -> Style:
    return Style(False, is_set([font], "strike"), attribute(font, "vertAlign") == "superscript", is_set([font], "b"))


def _runs(text: Element) -> _Runs:
    return [
        (
            _ESCAPE.sub(lambda code: chr(int(code[1], 16)), run.findtext("t", "")),
            next(map(_font, run.findall("rPr")), None),
        )
        for run in text.findall("r") or [text]
    ]


class _Reader:
    def __init__(self, package: Package, writer: LayoutWriter) -> None:
        self._package, self._writer, self._book = package, writer, package.part(package.main)
        self._is_1904 = is_on(attribute(self._book, "workbookPr", "date1904"))
        self._strings = list(map(_runs, package.first_related(package.main, "sharedStrings")))
        styles = package.first_related(package.main, "styles")
        fonts = dict(enumerate(map(_font, styles.findall("fonts/font"))))
        codes = EAST_ASIAN_DATES | std_format_strings
        codes |= {integer(each.get("numFmtId")): each.get("formatCode", "") for each in styles.findall("numFmts/*")}
        self._formats = {
            number: (codes.get(integer(each.get("numFmtId")), ""), fonts.get(integer(each.get("fontId")), PLAIN))
            for number, each in enumerate(styles.findall("cellXfs/xf"))
        }

    def sheets(self) -> Iterator[Sheet]:
        for listed in self._book.findall("sheets/sheet"):
            sheet = Sheet(listed.get("name", ""), listed.get("state", "visible") != "visible")
            if not sheet.is_hidden:
                part = self._package.target(self._package.main, listed.get("r:id"))
                self._fill(sheet, part)
                self._add_drawn(sheet, part)
            yield sheet

    def _fill(self, sheet: Sheet, part: str) -> None:
        """Reads the sheet's cells. Rows that a filter or an outline has folded away are still a part of their table."""
        row, tables = -1, list(map(self._package.part, self._package.related(part, "table")))
        filtered = [found for table in tables for found in table.findall("autoFilter")]
        for _, element in ElementTree.iterparse(io.BytesIO(self._package.read(part))):
            tag = without_namespaces(element).tag
            is_hidden = is_on(element.get("hidden")) and not integer(element.get("outlineLevel"))
            if tag == "row":
                row = integer(element.get("r"), row + 2) - 1
                sheet.hidden_rows |= {row} if is_hidden else set()
                self._add_row(sheet, row, element)
                element.clear()
            elif tag == "col" and is_hidden:
                last = min(integer(element.get("max")), _LAST_COLUMN)
                sheet.hidden_columns.update(range(max(integer(element.get("min")), 1) - 1, last))
            elif tag == "mergeCell":
                rows, columns = _range(element)
                sheet.merged[rows.start, columns.start] = len(rows), len(columns)
            elif tag == "autoFilter":
                filtered.append(element)
        for rows, _ in (_range(each) for each in filtered if each.find("filterColumn") is not None):
            sheet.hidden_rows = {number for number in sheet.hidden_rows if number not in rows}
        for rows, columns in (_range(table) for table in tables if table.get("headerRowCount") != "0"):
            sheet.cells = [
                cell._replace(is_header=True) if cell.row == rows.start and cell.column in columns else cell
                for cell in sheet.cells
            ]

    def _add_row(self, sheet: Sheet, row: int, cells: Element) -> None:
        column = -1
        for cell in cells:
            column = _place(address)[1] if (address := cell.get("r")) else column + 1
            code, font = self._formats.get(integer(cell.get("s")), ("", PLAIN))
            if cell.get("t") == "e":
                self._writer.leave_out(ERRORS, sheet.address(row, column))
            elif not cell.findtext("v") and cell.find("f") is not None and cell.get("t") not in ("str", "inlineStr"):
                raise InputError(f"has formulas with no saved results in {sheet.name}; open it and save it again")
            elif runs := [(text, style or font) for text, style in self._value(cell, code) if text]:
                is_plain = len(runs) == 1 and runs[0][1].is_seen and not runs[0][1].is_raised
                if (text := runs[0][0] if is_plain else shown_text(runs, self._writer)).strip():
                    text = with_literals(text, code) if cell.get("t") in ("s", "str", "inlineStr") else text
                    sheet.cells.append(Cell(row, column, text, is_bold=runs[0][1].is_bold))
        check_cells(len(sheet.cells))

    def _value(self, cell: Element, code: str) -> _Runs:
        kind, written = cell.get("t", "n"), cell.findtext("v", "")
        if (inline := cell.find("is")) is not None:
            return _runs(inline)
        if kind == "s" and written:
            return self._strings[int(written)]
        if kind == "b" and written:
            written = "yes" if is_on(written) else "no"
        elif kind == "d" and "-" in written:
            written = shown_moment(datetime.fromisoformat(written).replace(tzinfo=None))
        elif kind == "n" and written:
            written = shown_number(float(written), code, is_1904=self._is_1904)
        return [(written, None)]

    def _add_drawn(self, sheet: Sheet, part: str) -> None:
        """Adds text boxes, pictures and comments. A chart here only repeats the cells."""
        for comment in self._package.first_related(part, "comments").iter("comment"):
            self._writer.leave_out(COMMENTS, f"{sheet.name}!{comment.get('ref')}")
        drawing = self._package.first_related(part, "drawing")
        sheet.drawn += [item for shape in drawing.iter("sp") for item in text_of(shape.find("txBody"))]
        sheet.drawn += map(picture, drawing.iter("pic"))
