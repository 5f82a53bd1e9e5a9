"""The model of a document: its text, with the places of its headings, paragraphs, list items, notes and table rows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from facthop.formats.documents.superscripts import note_mark, without_marks
from facthop.formats.documents.tables.grid import Table
from facthop.formats.documents.tables.regions import tables_in
from facthop.formats.documents.tables.rows import Cells, Row, label_rows
from facthop.formats.limits import LARGEST_TEXT, check_size
from facthop.text.words import composed, trim

HIDDEN, STRUCK, DELETED = "hidden text", "struck-out text", "tracked deletions"
COMMENTS, PICTURES, OBJECTS = "comments", "pictures", "embedded objects"
"""The usual kinds of what is left out."""

_MAX_NAMED = 5
_LONGEST_NAME = 50
_PAGE_NUMBER = re.compile(r"\W*(?:page\W*(?:of)?)?", re.IGNORECASE)  # without its digits, which are fields


@dataclass(frozen=True)
class Block:
    """A heading, paragraph, note or row, as a span of the text. `label` is a heading's words without markup, and
    `level` its depth. A paragraph's `level` is its depth in a list, and 0 outside one. A row's `parents` are its
    table's caption and its section; any block's may say how it was read."""

    kind: Literal["heading", "paragraph", "note", "row"]
    start: int
    end: int
    label: str = ""
    level: int = 0
    page: int | None = None
    cells: Cells = ()
    parents: tuple[str, ...] = ()


@dataclass
class Layout:
    """A document's text and blocks. `warnings` say what was left out or assumed. `date` is the ISO day that the file
    gives as its own, if any. If it `awaits_ocr`, it has pictures that the `ocr` extra would read."""

    title: str
    text: str
    blocks: list[Block]
    warnings: list[str] = field(default_factory=list)
    date: str = ""
    awaits_ocr: bool = False


@dataclass
class LayoutWriter:
    """Assembles the layout of a format that is not stored as plain text. Unless it `is_titled`, an opening heading
    replaces the title."""

    title: str
    is_titled: bool = False
    date: str = ""
    warnings: list[str] = field(default_factory=list)
    _left_out: dict[str, list[str]] = field(default_factory=dict)
    _margins: set[str] = field(default_factory=set)
    _pieces: list[str] = field(default_factory=list)
    _blocks: list[Block] = field(default_factory=list)
    _length: int = 0
    _heading: str = ""
    _awaits_ocr: bool = False

    def heading(self, text: str, level: int, page: int | None = None) -> None:
        if label := " ".join(composed(text).split()):
            self._heading = without_marks(label)
            self._blocks.append(Block("heading", *self._write(label), self._heading, level, page))

    def paragraph(self, text: str, page: int | None = None, *, level: int = 0) -> None:
        if text := composed(text).strip():
            self._blocks.append(Block("paragraph", *self._write(text), level=level, page=page))

    def note(self, label: str, text: str, page: int | None = None) -> None:
        """A footnote or endnote. Write it after the block with its mark, so that they are read together."""
        if text := composed(text).strip():
            self._blocks.append(Block("note", *self._write(f"{note_mark(label)}: {text}"), page=page))

    def margin(self, text: str, page: int | None = None) -> None:
        """A line of a page's header or footer. It is written once, however many pages show it."""
        if (text := " ".join(composed(text).split())) not in self._margins and not _PAGE_NUMBER.fullmatch(text):
            self._margins.add(text)
            self._blocks.append(Block("note", *self._write(text), page=page))

    def table(self, table: Table, page: int | None = None, *, decimal_commas: bool = False) -> None:
        """A table, or a sheet of several."""
        cells = [c._replace(text=text) for c in table.cells if (text := " ".join(composed(c.text).split()))]
        self.paragraph(caption := " ".join(table.caption.split()), page)
        for part in tables_in(replace(table, cells=cells, caption=without_marks(composed(caption))), self.warnings):
            rows = label_rows(part, self._heading or self.title, self.warnings, decimal_commas=decimal_commas)
            for number, row in enumerate(rows):
                self._blocks += table_block(self._write(row.text, "\n" if number else "\n\n"), row, row.page or page)

    @contextmanager
    def under(self, *parents: str) -> Iterator[None]:
        """Adds to the `parents` of all that is written meanwhile, such as that it was read by OCR."""
        first = len(self._blocks)
        yield
        if parents:
            self._blocks[first:] = [replace(b, parents=(*b.parents, *parents)) for b in self._blocks[first:]]

    def leave_out(self, what: str, name: str = "") -> None:
        """Records a part that is not read. There is one warning for each `what`, such as "hidden text"."""
        self._left_out.setdefault(what, []).append(name)

    def include(self, name: str, layout: Layout) -> None:
        """Another document, such as an attachment, as a section of this one."""
        self.heading(name, 0)
        self._awaits_ocr |= layout.awaits_ocr
        self.warnings += [f"in {name}, {warning}" for warning in layout.warnings]
        if layout.text.strip():
            offset = self._length + 2 * bool(self._pieces)
            self._write(layout.text)
            for block in layout.blocks:
                level = block.level + (block.kind == "heading")
                self._blocks.append(replace(block, start=block.start + offset, end=block.end + offset, level=level))

    def finish(self) -> Layout:
        title = composed(self.title) if self.is_titled else title_of(self._blocks, composed(self.title))
        warnings = [*self.warnings, *(left_out(what, names) for what, names in self._left_out.items())]
        return Layout(
            title, "".join(self._pieces), self._blocks, list(dict.fromkeys(warnings)), self.date, self._awaits_ocr
        )

    def _write(self, text: str, separator: str = "\n\n") -> tuple[int, int]:
        before = separator if self._pieces else ""
        offset = self._length + len(before)
        self._pieces.append(before + text)
        self._length = offset + len(text)
        check_size(self._length, LARGEST_TEXT, "has text of")
        start, end = trim(text, 0, len(text))
        return offset + start, offset + end


def left_out(what: str, names: Iterable[str]) -> str:
    """The warning for parts of one kind that are not read, with the first few by name."""
    named = list(dict.fromkeys(" ".join(composed(name).split()) for name in names if name.strip()))
    shown = [name[:_LONGEST_NAME] + "…" * (len(name) > _LONGEST_NAME) for name in named[:_MAX_NAMED]]
    shown += [f"and {len(named) - _MAX_NAMED} more"] * (len(named) > _MAX_NAMED)
    return f"left out: {what}" + (f" ({'; '.join(shown)})" if shown else "")


def table_block(span: tuple[int, int], row: Row, page: int | None = None) -> list[Block]:
    """The block for a row: none for a header, and prose for an unlabelled one."""
    if row.cells is None:
        return []
    return [Block("row" if row.cells else "paragraph", *span, page=page, cells=row.cells, parents=row.parents)]


def title_of(blocks: list[Block], fallback: str) -> str:
    """The heading that opens the document, if one does."""
    first = next((block for block in blocks if block.kind != "note"), None)
    return first.label if first and first.kind == "heading" else fallback
