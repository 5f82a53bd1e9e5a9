"""PDF. The file holds only placed letters, so headings, paragraphs and tables come from their geometry."""

import re
import threading
from collections import Counter
from contextlib import closing
from itertools import pairwise

import pypdfium2 as pdfium

from facthop.errors import InputError
from facthop.formats.grid import Table
from facthop.formats.layout import Layout, LayoutWriter
from facthop.formats.pdf_lines import Cell, Line, pages_of
from facthop.text import sentences

# Distances are in line heights.
_PARAGRAPH_GAP = 0.6
_ROW_GAP = 2.5
_HEADING_SIZE = 1.15
_LONGEST_HEADING = 100
_LONGEST_COLUMN_NAME = 35
_PDFIUM = threading.Lock()  # it is not thread-safe, even on different documents
_SENTENCE_END = re.compile(r"[.!?:][\"”’)]*$")


def read(data: bytes, title: str) -> Layout:
    try:
        with _PDFIUM, closing(pdfium.PdfDocument(data)) as document:
            pages = pages_of(document)
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            raise InputError("is an encrypted PDF; save a copy without the password") from error
        raise InputError("is not a readable PDF; it may be damaged or cut short") from error
    heights: Counter[float] = Counter()
    for line in (line for lines in pages for line in lines):
        heights[round(line.height, 1)] += len(line.text)
    if not heights:
        raise InputError("has no text, so it is probably a scanned PDF; run OCR on it first")
    writer = LayoutWriter(title)
    if blank := [str(number) for number, lines in enumerate(pages, 1) if not lines]:
        writer.warnings.append(f"there is no text on page {', '.join(blank[:20])}; if that is scanned, run OCR on it")
    _join_broken_words(pages)
    _finish_sentences(pages)
    columns: list[Cell] = []
    for number, lines in enumerate(pages, 1):
        columns = _write_page(lines, number, heights.most_common(1)[0][0], columns, writer)
    return writer.finish()


def _join_broken_words(pages: list[list[Line]]) -> None:
    """The rest of a word moves up to its start. Its hyphen stays if the document has it so elsewhere, or in a name."""
    prose = [line.cells[0] for lines in pages for line in lines if len(line.cells) == 1]
    compounds = {word.lower() for cell in prose for word in re.findall(r"[^\W\d]+-[^\W\d]+", cell.text)}
    for above, below in pairwise(prose):
        start, rest = re.search(r"[^\W\d]{1,40}-$", above.text), re.match(r"([^\W\d]+)\S*\s*", below.text)
        if start and rest and rest[1] not in ("and", "or"):
            is_compound = (start[0] + rest[1]).lower() in compounds or (rest[1].istitle() and len(rest[1]) > 1)
            above.text = above.text[: None if is_compound else -1] + rest[0].rstrip()
            below.text = below.text[rest.end() :]


def _finish_sentences(pages: list[list[Line]]) -> None:
    """A sentence that runs over a page's end is cited whole, on the page where it starts."""
    for lines, following in pairwise(pages):
        while lines and following and lines[-1].is_wrapped and not _SENTENCE_END.search(lines[-1].text):
            last, first = lines[-1], following[0]
            if len(last.cells) > 1 or len(first.cells) > 1 or abs(last.height - first.height) > 0.1 * last.height:
                break
            end = sentences(first.text)[0][1] if first.text else 0
            last.cells[0].text += f" {first.text[:end]}".rstrip()
            first.cells[0].text = first.text[end:].strip()
            last.is_wrapped = not first.text and following.pop(0).is_wrapped


def _write_page(lines: list[Line], page: int, usual: float, columns: list[Cell], writer: LayoutWriter) -> list[Cell]:
    """Write the page. `columns` is the header of a table that ended the page before; so is the result."""
    paragraph: list[Line] = []

    def close_paragraph() -> None:
        text = "".join(line.text + ("\n", " ")[line.is_wrapped] for line in paragraph)
        writer.paragraph(re.sub(r" (?=[ \n])|(?<=\w-) (?=\d)", "", text), page)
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
            writer.table(Table.of([[cell.text for cell in header], *rows]), page)
            position += used
            unfinished = header if position >= len(lines) - 2 else []  # a page number may follow
        elif line.height > _HEADING_SIZE * usual and len(line.text) <= _LONGEST_HEADING:
            close_paragraph()
            parts = [line]
            while position + 1 < len(lines) and _continues(parts[-1], lines[position + 1]):
                parts.append(lines[position := position + 1])
            writer.heading(" ".join(part.text for part in parts), 1000 - round(line.height), page)
        else:
            if paragraph and paragraph[-1].bottom - line.top > _PARAGRAPH_GAP * line.height:
                close_paragraph()
            paragraph.append(line)
        position += 1
    close_paragraph()
    return unfinished


def _continues(heading: Line, line: Line) -> bool:
    return abs(line.height - heading.height) < 0.2 and abs(heading.bottom - line.top) < _PARAGRAPH_GAP * line.height


def _rows(header: list[Cell], lines: list[Line], above: Line) -> tuple[list[list[str]], int]:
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


def _ends_table(line: Line, following: list[Line]) -> bool:
    """A lone first cell starts a row only if the row's other cells follow beside it."""
    return not any(later.top > line.bottom + line.height / 2 for later in following[:4])


def _column(cell: Cell, header: list[Cell]) -> int | None:
    """The column that the cell stands in, or None if it runs across two."""
    overlaps = [min(cell.right, name.right) - max(cell.left, name.left) for name in header]
    if max(overlaps) <= 0 and cell.left > header[0].left and not any(map(str.isalpha, cell.text)):
        return max(n for n, name in enumerate(header) if name.left < cell.left)  # a number is set to the right
    return overlaps.index(max(overlaps)) if sum(overlap > 0 for overlap in overlaps) <= 1 else None
