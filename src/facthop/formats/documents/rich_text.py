"""Formatted text as word processors and web pages hold it, and the rules by which a person would read it.

A reader only reports runs, styles and nesting. What is hidden, struck out or raised, and which tables only lay out a
page, is settled here for all of them.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from facthop.formats.documents.layout import HIDDEN, STRUCK, LayoutWriter
from facthop.formats.documents.superscripts import note_mark, superscript
from facthop.formats.documents.tables.grid import Cell, Table

_LONGEST_NAME = 60  # of a column
_NAME = re.compile(r"(?:[^\W\d]{2}|(?:19|20)\d\d$)[^:]{0,40}")  # of a column; neither a clause's number nor a label


class Style(NamedTuple):
    is_hidden: bool = False
    is_struck: bool = False
    is_raised: bool = False
    is_bold: bool = False

    @property
    def is_seen(self) -> bool:
        return not (self.is_hidden or self.is_struck)


PLAIN = Style()


@dataclass
class Paragraph:
    """Runs of styled text. `heading` is a heading's depth, `level` the depth in a list, and `label` an automatic
    number. `anchored` are its notes, text boxes and charts."""

    heading: int | None = None
    level: int = 0
    label: str = ""
    runs: list[tuple[str, Style]] = field(default_factory=list)
    anchored: list["Item"] = field(default_factory=list)

    def add(self, text: str, style: Style = PLAIN) -> None:
        if text:
            self.runs.append((text, style))

    def add_note(self, label: str, items: list["Item"], style: Style) -> None:
        """Adds a note with its mark, unless the mark is not seen."""
        if style.is_seen:
            self.add(note_mark(label), style._replace(is_raised=False))
            self.anchored.append(Note(label, items))

    @property
    def seen(self) -> str:
        return "".join(text for text, style in self.runs if style.is_seen).strip()


class Note(NamedTuple):
    label: str
    items: list["Item"]


class LeftOut(NamedTuple):
    """A part that cannot be read as text."""

    what: str
    name: str = ""


@dataclass
class RichTable:
    """A table whose cells hold paragraphs and other tables. The text of each `Cell` is still to be filled in."""

    cells: list[tuple[Cell, list["Item"]]] = field(default_factory=list)
    caption: list["Item"] = field(default_factory=list)
    is_layout: bool = False


Item = Paragraph | Note | LeftOut | RichTable | Table


def write(items: list[Item], writer: LayoutWriter, page: int | None = None) -> None:
    """Writes the items, each followed by what is anchored in it."""
    pending = list(_with_tabbed_tables(items))[::-1]
    while pending:
        item, later = pending.pop(), list[Item]()
        if isinstance(item, Paragraph):
            text, later = _text(item, writer), item.anchored
            if item.heading is None:
                writer.paragraph(text, page, level=item.level)
            else:
                writer.heading(text, item.heading, page)
        elif isinstance(item, Note):
            writer.note(item.label, _joined(item.items, writer, later), page)
        elif isinstance(item, LeftOut):
            writer.leave_out(*item)
        elif isinstance(item, Table):
            writer.table(item, page)
        elif _is_layout(item):
            later = [*item.caption, *(inner for _, items in item.cells for inner in items)]
        else:
            later = _write_frame(item, writer, page)
        pending += later[::-1]


def write_margin(items: list[Item], writer: LayoutWriter, page: int | None = None) -> None:
    """Writes a header or footer. A table in it only places its lines."""
    for item in _flattened(items):
        if isinstance(item, Paragraph):
            writer.margin(_text(item, writer), page)
        elif isinstance(item, LeftOut):
            writer.leave_out(*item)


def plain_text(items: list[Item]) -> str:
    """The words that are seen, on one line."""
    return " ".join(" ".join(item.seen for item in _flattened(items) if isinstance(item, Paragraph)).split())


def shown_text(runs: Iterable[tuple[str, Style]], writer: LayoutWriter) -> str:
    """The runs as they read. The writer is told of those that are left out."""
    pieces, is_cut = [""], False
    for style, group in groupby(runs, lambda run: run[1]._replace(is_bold=False)):
        text = "".join(part for part, _ in group)
        if not style.is_seen:
            is_cut = True
            if text.strip():
                writer.leave_out(HIDDEN if style.is_hidden else STRUCK, text)
        else:
            pieces.append(superscript("".join(pieces[-3:]), text) if style.is_raised else text)
    text = re.sub(r" +\n *|\n +", "\n", re.sub("  +", " ", "".join(pieces)))
    return re.sub(r" (?=[,.;](?:\s|$))", "", text) if is_cut else text


def _text(paragraph: Paragraph, writer: LayoutWriter) -> str:
    text = shown_text(paragraph.runs, writer).strip()
    return f"{paragraph.label} {text}" if text and paragraph.label else text


def _with_tabbed_tables(items: list[Item]) -> Iterator[Item]:
    """The items, with each table that was typed with tabs as a frame: lines of as many parts, under a header."""
    for count, group in groupby(items, lambda item: len(_tabbed(item))):
        lines = list(group)
        rows = list(map(_tabbed, lines))
        is_named = all(_NAME.fullmatch(cell.seen) for cell in rows[0])
        is_bold = [all(style.is_bold for cell in row for text, style in cell.runs if text.strip()) for row in rows[:2]]
        if count > 1 and is_named and (is_bold == [True, False] or min(count, len(rows)) > 2):
            yield RichTable([(Cell(n, c, ""), [cell]) for n, row in enumerate(rows) for c, cell in enumerate(row)])
            yield from (inner for line in lines if isinstance(line, Paragraph) for inner in line.anchored)
        else:
            yield from lines


def _tabbed(item: Item) -> list[Paragraph]:
    """The parts of a plain line between its tabs."""
    if not isinstance(item, Paragraph) or item.heading is not None or item.level or item.label:
        return []
    if "\t" not in item.seen or "\n" in item.seen:
        return []
    cells = [Paragraph()]
    for text, style in item.runs:
        for number, part in enumerate(text.split("\t")):
            cells += [Paragraph()] * bool(number and any(words.strip() for words, _ in cells[-1].runs))
            cells[-1].add(part, style)
    return cells if cells[-1].runs else cells[:-1]


def _flattened(items: list[Item]) -> Iterator[Item]:
    pending = items[::-1]
    while pending:
        yield (item := pending.pop())
        if isinstance(item, Paragraph):
            pending += item.anchored[::-1]
        elif isinstance(item, RichTable):
            pending += [inner for _, items in item.cells for inner in items][::-1]


def _joined(items: list[Item], writer: LayoutWriter, later: list[Item]) -> str:
    """The paragraphs of a cell or a note as one text. What else it holds is added to `later`."""
    text = ""
    for item in items:
        if not isinstance(item, Paragraph):
            later.append(item)
            continue
        later += item.anchored
        if part := _text(item, writer):
            text += ";" * bool(text and item.level and text[-1] not in ".,;:!?") + " " * bool(text) + part
    return text


def _is_layout(frame: RichTable) -> bool:
    """Whether the table only arranges text on the page, and has no columns of like values."""
    filled = [(cell, items) for cell, items in frame.cells if any(map(_is_filled, items))]
    if frame.is_layout or len({cell.column for cell, _ in filled}) < 2:
        return True
    top = [items for cell, items in filled if cell.row == filled[0][0].row]
    if len(top) == len(filled):
        return any(sum(map(_is_filled, items)) > 1 or isinstance(items[0], RichTable) for items in top)

    def is_heading(item: Item) -> bool:
        return isinstance(item, Paragraph) and item.heading is not None

    if any(any(map(is_heading, items)) and sum(map(_is_filled, items)) > 1 for _, items in filled):
        return True
    if not any(isinstance(item, RichTable) for _, items in filled for item in items):
        return False
    names = [item for items in top for item in items]
    return len(top) < 2 or not all(isinstance(name, Paragraph) and len(name.seen) <= _LONGEST_NAME for name in names)


def _is_filled(item: Item) -> bool:
    return bool(item.seen) if isinstance(item, Paragraph) else isinstance(item, RichTable | Table)


def _write_frame(frame: RichTable, writer: LayoutWriter, page: int | None) -> list[Item]:
    """Writes a table of data. Returns its notes, and the tables in its cells with their row and column as caption."""
    later: list[Item] = []
    cells: list[Cell] = []
    keys, names = dict[int, str](), dict[int, str]()
    for cell, items in frame.cells:
        count = len(later)
        text = _joined(items, writer, later)
        runs = [run for item in items if isinstance(item, Paragraph) for run in item.runs if run[0].strip()]
        is_bold = all(style.is_bold or style.is_raised for _, style in runs if style.is_seen)
        cells.append(cell._replace(text=text, is_bold=is_bold))
        place = ", ".join(filter(None, (keys.setdefault(cell.row, text), names.setdefault(cell.column, text))))
        for inner in later[count:]:
            if isinstance(inner, RichTable) and not inner.caption:
                inner.caption = [Paragraph(runs=[(place, PLAIN)])]
    writer.table(Table(cells, _joined(frame.caption, writer, later)), page)
    return later
