"""PDF. The file holds only placed letters, so headings, paragraphs and tables come from their geometry."""

import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium

from facthop.errors import InputError
from facthop.formats.layout import Layout, LayoutWriter

# Distances are in line heights.
_CELL_GAP = 0.7
_PARAGRAPH_GAP = 0.6
_ROW_GAP = 2.5
_HEADING_SIZE = 1.15
_LONGEST_HEADING = 100
_LONGEST_COLUMN_NAME = 35


@dataclass
class _Cell:
    left: float
    right: float
    text: str


@dataclass
class _Line:
    top: float
    bottom: float
    cells: list[_Cell] = field(default_factory=list)

    @property
    def height(self) -> float:
        return max(self.top - self.bottom, 1)

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)


def read_pdf(data: bytes, title: str) -> Layout:
    try:
        with closing(pdfium.PdfDocument(data)) as document:
            pages = [_lines(page) for page in document]
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError("is an encrypted PDF; save a copy without the password") from error
        raise InputError("is not a readable PDF; it may be damaged or cut short") from error
    heights: Counter[float] = Counter()
    for line in (line for lines in pages for line in lines):
        heights[round(line.height, 1)] += len(line.text)
    if not heights:
        raise InputError("has no text; if it is a scan, run OCR on it first")
    writer = LayoutWriter(title)
    columns: list[_Cell] = []
    for number, lines in enumerate(pages, 1):
        columns = _write_page(lines, number, heights.most_common(1)[0][0], columns, writer)
    return writer.finish()


def _lines(page: Any) -> list[_Line]:
    """The page's lines in the order they were drawn, split into cells at wide gaps."""
    lines: list[_Line] = []
    with closing(page), closing(page.get_textpage()) as letters:
        space = ""
        for index in range(letters.count_chars()):
            code = pdfium.raw.FPDFText_GetUnicode(letters, index)
            char = "-" if code in (2, 0xFFFE) else chr(code)  # PDFium's marks for a hyphen at a line's end
            if char.isspace() or not char.isprintable():
                space = " "
                continue
            left, bottom, right, top = letters.get_charbox(index, loose=True)
            if not lines or not lines[-1].bottom <= (top + bottom) / 2 <= lines[-1].top:
                lines.append(_Line(top, bottom))
            cells = lines[-1].cells
            if not cells or left - cells[-1].right > _CELL_GAP * lines[-1].height:
                cells.append(_Cell(left, right, char))
            else:
                cells[-1].text += space + char
                cells[-1].right = right
            space = ""
    return lines


def _write_page(lines: list[_Line], page: int, usual: float, columns: list[_Cell], writer: LayoutWriter) -> list[_Cell]:
    """Write the page. `columns` is the header of a table that ended the page before; so is the result."""
    paragraph: list[_Line] = []

    def close_paragraph() -> None:
        text = "\n".join(line.text for line in paragraph)
        writer.paragraph(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", text), page)
        paragraph.clear()

    position, unfinished = 0, []
    while position < len(lines):
        line = lines[position]
        header = line.cells
        rows, used = _rows(header, lines[position + 1 :], line)
        if not position and len(header) == len(columns) > 0 and line.text != " ".join(c.text for c in columns):
            header = columns
            rows, used = _rows(header, lines, line)
            used -= 1
        if rows:
            close_paragraph()
            writer.table([[cell.text for cell in header], *rows], page)
            position += used
            unfinished = header if position >= len(lines) - 2 else []  # a page number may follow
        elif line.height > _HEADING_SIZE * usual and len(line.text) <= _LONGEST_HEADING:
            close_paragraph()
            writer.heading(line.text, 1000 - round(line.height), page)
        else:
            if paragraph and paragraph[-1].bottom - line.top > _PARAGRAPH_GAP * line.height:
                close_paragraph()
            paragraph.append(line)
        position += 1
    close_paragraph()
    return unfinished


def _rows(header: list[_Cell], lines: list[_Line], above: _Line) -> tuple[list[list[str]], int]:
    """The rows that line up under the header, and how many lines they take."""
    names = [cell.text for cell in header]
    if len(names) < 2 or max(map(len, names)) > _LONGEST_COLUMN_NAME or not any(map(str.isalpha, names[0])):
        return [], 0
    rows: list[list[str]] = []
    used = 0
    for line in lines:
        places = [_column(cell, header) for cell in line.cells]
        if None in places or above.bottom - line.top > _ROW_GAP * line.height:
            break
        starts_row = (places[0] == 0 and above.bottom - line.top > -line.height / 2) or not rows
        if starts_row and len(places) == 1 and _ends_table(line, lines[used + 1 :]):
            break
        if starts_row:
            rows.append([""] * len(header))
        for place, cell in zip(places, line.cells, strict=True):
            rows[-1][place or 0] = f"{rows[-1][place or 0]} {cell.text}".strip()
        above, used = line, used + 1
    return (rows, used) if rows and all(sum(map(bool, row)) > 1 for row in rows) else ([], 0)


def _ends_table(line: _Line, following: list[_Line]) -> bool:
    """A lone first cell starts a row only if the row's other cells follow beside it."""
    return not any(later.top > line.bottom + line.height / 2 for later in following[:4])


def _column(cell: _Cell, header: list[_Cell]) -> int | None:
    """The column that the cell stands in, or None if it runs across two."""
    overlaps = [min(cell.right, name.right) - max(cell.left, name.left) for name in header]
    return overlaps.index(max(overlaps)) if sum(overlap > 0 for overlap in overlaps) <= 1 else None
