"""Rebuilds tables from RTF, which has only paragraphs, the ends of cells and rows, and the cells' right edges."""

from bisect import bisect_left
from dataclasses import dataclass, field

from facthop.formats.documents.rich_text import Item, Paragraph, RichTable
from facthop.formats.documents.tables.grid import Cell

_SAME_EDGE = 40  # twentieths of a point


@dataclass
class RowFormat:
    """A row's definition. `cells` has each cell's right edge and the words that said how it is merged."""

    left: int = 0
    is_header: bool = False
    cells: list[tuple[int, set[str]]] = field(default_factory=list)
    _merges: set[str] = field(default_factory=set)

    def take(self, word: str, number: int) -> None:
        if word == "trowd":
            self.left, self.is_header, self.cells = 0, False, []
        elif word == "trleft":
            self.left = number
        elif word == "trhdr":
            self.is_header = True
        elif word in ("clmrg", "clvmrg"):
            self._merges.add(word)
        elif word == "cellx":
            self.cells.append((number, self._merges))
            self._merges = set()


@dataclass
class _Table:
    rows: list[tuple[RowFormat, list[list[Item]]]] = field(default_factory=list)
    row: list[list[Item]] = field(default_factory=list)
    cell: list[Item] = field(default_factory=list)

    def frame(self) -> RichTable:
        edges: list[int] = []
        for edge in sorted({edge for form, _ in self.rows for edge, _ in form.cells}):
            edges += [edge] * (not edges or edge - edges[-1] > _SAME_EDGE)
        frame, above = RichTable(), dict[int, int]()
        for number, (form, contents) in enumerate(self.rows):
            column = bisect_left(edges, form.left + _SAME_EDGE)
            for place, items in enumerate(contents):
                edge, merges = form.cells[place] if place < len(form.cells) else (0, set())
                end = max(bisect_left(edges, edge - _SAME_EDGE) + 1, column + 1)
                if "clvmrg" in merges and column in above:
                    cell, held = frame.cells[above[column]]
                    frame.cells[above[column]] = cell._replace(rows=number - cell.row + 1), held
                elif "clmrg" in merges and place and frame.cells:
                    cell, held = frame.cells[-1]
                    frame.cells[-1] = cell._replace(columns=end - cell.column), held
                else:
                    above[column] = len(frame.cells)
                    frame.cells.append((Cell(number, column, "", 1, end - column, form.is_header), items))
                column = end
        return frame


class Story:
    """A run of text of its own, such as the body or a note. Text is added to its open `paragraph`."""

    def __init__(self) -> None:
        self.paragraph = Paragraph()
        self._items: list[Item] = []
        self._tables: list[_Table] = []

    def end_paragraph(self, depth: int, *, ends_cell: bool = False) -> None:
        """Ends the open paragraph, which is inside `depth` tables."""
        self._reach(depth).append(self.paragraph)
        self.paragraph = Paragraph()
        if ends_cell:
            table = self._tables[-1]
            table.row, table.cell = [*table.row, table.cell], []

    def end_row(self, depth: int, form: RowFormat) -> None:
        self._reach(depth)
        table = self._tables[-1]
        table.rows.append((RowFormat(form.left, form.is_header, list(form.cells)), table.row))
        table.row = []

    def finish(self) -> list[Item]:
        self.end_paragraph(0)
        return self._items

    def _reach(self, depth: int) -> list[Item]:
        """Closes and opens tables until so many are open. Returns the items of the innermost open cell."""
        while len(self._tables) > max(depth, 0):
            table = self._tables.pop()
            unplaced = [item for items in (*table.row, table.cell) for item in items]
            (self._tables[-1].cell if self._tables else self._items).extend([table.frame(), *unplaced])
        self._tables += [_Table() for _ in range(depth - len(self._tables))]
        return self._tables[-1].cell if self._tables else self._items
