"""A document's text, with the positions of its headings, paragraphs and table rows."""

from dataclasses import dataclass, field
from typing import Literal

from facthop.formats.tables import Cells, label_rows
from facthop.text import composed, trim


@dataclass(frozen=True)
class Block:
    """`label` is a heading's words without markup, and `level` its depth. A paragraph's `level` is its depth in a list,
    and 0 outside one."""

    kind: Literal["heading", "paragraph", "row"]
    start: int
    end: int
    label: str = ""
    level: int = 0
    page: int | None = None
    cells: Cells = ()


@dataclass
class Layout:
    title: str
    text: str
    blocks: list[Block]
    notes: list[str] = field(default_factory=list)  # what the user should know was left out or assumed


@dataclass
class LayoutWriter:
    """Assembles the text of a format that is not stored as plain text. Unless it `is_titled`, an opening heading
    replaces the title."""

    title: str
    is_titled: bool = False
    notes: list[str] = field(default_factory=list)
    _pieces: list[str] = field(default_factory=list)
    _blocks: list[Block] = field(default_factory=list)
    _length: int = 0
    _heading: str = ""

    def heading(self, text: str, level: int, page: int | None = None) -> None:
        if label := " ".join(composed(text).split()):
            self._heading = label
            self._blocks.append(Block("heading", *self._write(label), label, level, page))

    def paragraph(self, text: str, page: int | None = None, *, level: int = 0) -> None:
        if text.strip():
            self._blocks.append(Block("paragraph", *self._write(composed(text).strip()), level=level, page=page))

    def table(self, rows: list[list[str]], page: int | None = None, *, has_header: bool = True) -> None:
        rows = [[" ".join(composed(cell).split()) for cell in row] for row in rows if "".join(row).strip()]
        labelled = label_rows(rows, self._heading or self.title, has_header=has_header)
        for number, row in enumerate(rows):
            span = self._write(" | ".join(row), "\n" if number else "\n\n")
            self._blocks += table_block(span, labelled[number], page)

    def finish(self) -> Layout:
        title = composed(self.title) if self.is_titled else title_of(self._blocks, composed(self.title))
        return Layout(title, "".join(self._pieces), self._blocks, self.notes)

    def _write(self, text: str, separator: str = "\n\n") -> tuple[int, int]:
        before = separator if self._pieces else ""
        offset = self._length + len(before)
        self._pieces.append(before + text)
        self._length = offset + len(text)
        start, end = trim(text, 0, len(text))
        return offset + start, offset + end


def table_block(span: tuple[int, int], cells: Cells | None, page: int | None = None) -> list[Block]:
    """The block for one result of `label_rows`: none for the header, and prose for an unlabelled row."""
    return [] if cells is None else [Block("row" if cells else "paragraph", *span, page=page, cells=cells)]


def title_of(blocks: list[Block], fallback: str) -> str:
    """The heading that opens the document, if one does."""
    return blocks[0].label if blocks and blocks[0].kind == "heading" else fallback
