"""Writes pages of placed text as a document: headings, paragraphs, tables and notes in reading order."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from facthop.formats.documents.layout import LayoutWriter
from facthop.formats.documents.pdf.continued_tables import joined_tables
from facthop.formats.documents.pdf.footnotes import Footnote, take_footnotes
from facthop.formats.documents.pdf.forms import typed, with_values
from facthop.formats.documents.pdf.geometry import Line, Page, Phrase, lines_of
from facthop.formats.documents.pdf.hyphens import Hyphens
from facthop.formats.documents.pdf.margins import take_margins, without_line_numbers
from facthop.formats.documents.pdf.phrases import phrases_on
from facthop.formats.documents.pdf.prose import Paragraph, body_size, paragraphs
from facthop.formats.documents.pdf.reading_order import regions
from facthop.formats.documents.pdf.ruled_tables import ruled_tables
from facthop.formats.documents.pdf.table import PlacedCell, PlacedTable, TableMark
from facthop.formats.documents.pdf.unruled_tables import Item, with_tables
from facthop.formats.documents.superscripts import note_mark
from facthop.formats.documents.tables.grid import Cell, Table

RECOGNISED = "read by OCR"
"""Ends the section path of such text."""


def write_pages(pages: list[Page], writer: LayoutWriter) -> None:
    phrases = [phrases_on(page) for page in pages]
    lines = [_lines(page, some) for page, some in zip(pages, phrases, strict=True)]
    base_size = body_size([phrase for some in phrases for phrase in some])
    running = take_margins(pages, lines, base_size)
    flows: list[list[Item]] = [[] for _ in pages]
    notes: dict[int, list[Footnote]] = {page.number: [] for page in pages}
    for page, flow, some, everything in zip(pages, flows, lines, phrases, strict=True):
        for region in regions(without_line_numbers(some)):
            notes[page.number] += take_footnotes(page, region, everything)
            flow += with_tables(region, page)
    items = joined_tables(pages, flows, writer.warnings)
    hyphens = Hyphens([item.text for _, item in items if isinstance(item, Line)])
    _write_blocks(list(_blocks(items, base_size, hyphens)), notes, hyphens, writer)
    for number, text in running:
        writer.margin(text, number)
    for text, number in {" ".join(p.asides): p.number for p in reversed(pages) if p.asides}.items():
        writer.margin(text, number)
    for page in pages:
        for reason, texts in page.left_out.items():
            for text in texts:
                writer.leave_out(reason, text)


def _lines(page: Page, phrases: list[Phrase]) -> list[Line]:
    """The page's lines, with a form's values in them and a mark in place of each ruled table."""
    values = {field: typed(field, len(phrases)) for field in page.fields if field.value}
    tables, rest = ruled_tables(page, [*phrases, *values.values()])
    if page.fields:  # a value in a table's cell needs no other label
        loose = [field for field in page.fields if field not in values or values[field] in rest]
        boxed = [value for value in values.values() if value not in rest]
        tables, rest = ruled_tables(page, [*with_values(phrases, loose), *boxed])
    return lines_of([*rest, *map(_mark, tables)])


def _mark(table: PlacedTable) -> TableMark:
    inside = table.phrases
    left, right = min(phrase.left for phrase in inside), max(phrase.right for phrase in inside)
    size, order = inside[0].size, min(phrase.order for phrase in inside)
    return TableMark([], "|", left, right, table.top + 0.8 * size, size, order, table=table)


def _blocks(items: list[tuple[int, Item]], base_size: float, hyphens: Hyphens) -> Iterator[Paragraph | PlacedTable]:
    for is_prose, run in groupby(items, lambda item: isinstance(item[1], Line)):
        if is_prose:
            yield from paragraphs([(page, line) for page, line in run if isinstance(line, Line)], base_size, hyphens)
        else:
            yield from (table for _, table in run if isinstance(table, PlacedTable))


def _write_blocks(
    blocks: list[Paragraph | PlacedTable], notes: dict[int, list[Footnote]], hyphens: Hyphens, writer: LayoutWriter
) -> None:
    """Each footnote follows the first block with its mark."""
    sizes = sorted({block.heading for block in blocks if isinstance(block, Paragraph)}, reverse=True)

    def write_note(note: Footnote) -> None:
        notes[note.page].remove(note)
        writer.note(note.label, hyphens.join([line.text for line in note.lines])[note.start :], note.page)

    for block in blocks:
        is_recognised = any(phrase.is_recognised for phrase in block.phrases)
        with writer.under(*[RECOGNISED] * is_recognised):
            if isinstance(block, PlacedTable):
                text, numbers = _write_table(block, hyphens, writer), range(block.rows[0].page, block.rows[-1].page + 1)
            else:
                text, numbers = block.text, range(block.page, block.page + 1)
                if block.heading:
                    writer.heading(text, 1 + sizes.index(block.heading), block.page)
                else:
                    writer.paragraph(text, block.page, level=block.level)
            for note in [n for number in numbers for n in notes.get(number, ()) if note_mark(n.label) in text]:
                write_note(note)
    for note in [note for some in notes.values() for note in some]:
        write_note(note)


def _write_table(table: PlacedTable, hyphens: Hyphens, writer: LayoutWriter) -> str:
    """Hand the table to the logic that all formats share, and return its text. With no header it is only lines."""
    header = table.records[0] if table.has_styled_header and not table.is_form else None
    cells = [
        Cell(n, e.first, _text(e, hyphens), e.rows, e.last - e.first + 1, False, e.is_bold or row is header, row.page)
        for n, row in enumerate(table.rows)
        for e in row.entries
    ]
    if table.is_fields or not table.is_headless:
        writer.table(Table(cells, has_header=not table.is_fields), table.rows[0].page)
    else:
        for page, some in groupby(cells, lambda cell: cell.page):
            rows = groupby(some, lambda cell: cell.row)
            writer.paragraph("\n".join(" | ".join(cell.text for cell in row) for _, row in rows), page)
    return " ".join(cell.text for cell in cells)


def _text(entry: PlacedCell, hyphens: Hyphens) -> str:
    lines = [entry.phrases[0].text]
    for phrase, following in pairwise(entry.phrases):
        if abs(following.baseline - phrase.baseline) < phrase.size / 2:
            lines[-1] += f" {following.text}"
        else:
            lines.append(following.text)
    return hyphens.join(lines, is_cell=True)
