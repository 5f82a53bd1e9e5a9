"""Parts a sheet into the tables that stand on it, side by side or one below another."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from facthop.formats.grid import (
    Cell,
    Grid,
    Line,
    Table,
    column_shapes,
    distinct,
    is_figure,
    is_label_over,
    is_lone,
    is_period,
    shape_of,
)
from facthop.formats.headers import MOST_REMARKS, find_header

_PLACEHOLDERS = {"tbc", "tbd", "none", "unknown", "n/a"}
_SAMPLE = 40  # rows


def tables_in(table: Table) -> list[Table]:
    """The tables that its cells make up, in reading order."""
    if table.is_records or not table.cells:
        return [table] if table.cells else []
    parts = [
        part for band in _stacked(table.cells) for side in _side_by_side(band) for part in _stacked_again(side, band)
    ]
    return [replace(table, cells=part) for part in parts]


def _stacked_again(side: Sequence[Cell], band: Sequence[Cell]) -> list[Sequence[Cell]]:
    return [side] if len(side) == len(band) else _stacked(side)


def _side_by_side(cells: Sequence[Cell]) -> list[Sequence[Cell]]:
    """An empty column parts two tables if each has several columns, and the right one has labels of its own."""
    by_row = [list(row) for _, row in groupby(sorted(cells), lambda cell: cell.row)]
    spans = sorted({(cell.column, cell.column + cell.columns) for row in by_row if len(row) > 1 for cell in row})
    starts, reached = [], -1
    for start, end in spans:
        starts += [start] * (start > reached)
        reached = max(reached, end)
    if len(starts) < 2:
        return [cells]
    blocks: list[list[Cell]] = [[] for _ in starts]
    for cell in cells:
        blocks[max(bisect_right(starts, cell.column) - 1, 0)].append(cell)
    tables = blocks[:1]
    for block in blocks[1:]:
        if _is_apart(tables[-1], block):
            tables.append(block)
        else:
            tables[-1] += block
    return list(tables)


def _is_apart(left: list[Cell], right: list[Cell]) -> bool:
    if all(cell.column == right[0].column for cell in right) or all(cell.column == left[0].column for cell in left):
        return False
    grid = Grid(right)
    if not (header := find_header(grid)):
        return False
    if not (body := grid.below(header[-1])):
        return False
    if not set(grid.numbers) <= {cell.row for cell in left[: len(right) * _SAMPLE]}:
        return True
    shapes = column_shapes(body)
    labels = [row[0].value for row in body if 0 in row]
    is_keyed = len(labels) == len(body) == len(set(labels)) or grid.rows[header[-1]].get(0, right[0]).text in {
        cell.text for cell in left[:_SAMPLE]
    }
    return is_keyed and any(shapes.get(column) != "figure" for column in range(grid.width))


def _stacked(cells: Sequence[Cell]) -> list[Sequence[Cell]]:
    """A new table starts with a header of its own: after an empty row, or where the first one is repeated."""
    grid = Grid(cells)
    rows, starts = grid.rows, [0]
    gaps = [number for number in range(1, len(rows)) if _is_after_gap(grid, number)]
    ends = dict(pairwise([0, *gaps, len(rows)]))
    header: Line = {}
    has_body, block_end, lone_since = False, 0, None
    for number, row in enumerate(rows):
        block_end = ends.get(number, block_end)
        if is_lone(row):
            lone_since = number if lone_since is None and number in ends else lone_since
            continue
        opening, lone_since = number if lone_since is None else lone_since, None
        below = [other for other in rows[number + 1 : min(block_end, number + _SAMPLE)] if not is_lone(other)]
        if (
            header
            and below
            and (
                _starts_table(row, below, header, rows[number - 1], has_body)
                if opening in ends
                else has_body and _restates(row, below, header)
            )
        ):
            starts.append(opening)
            header = {}
        has_body = bool(header) and (has_body or 0 in row)
        header = header or row
    if len(starts) > 1 and _are_remarks(rows[: starts[1]]):
        del starts[1]
    if len(starts) == 1:
        return [cells]
    firsts = [grid.numbers[start] for start in starts]
    parts: list[list[Cell]] = [[] for _ in starts]
    for cell in cells:
        parts[bisect_right(firsts, cell.row) - 1].append(cell)
    return list(parts)


def _are_remarks(rows: list[Line]) -> bool:
    """Whether the rows that open a sheet are only a few words about it, and neither a table nor a form."""
    pairs = [row for row in rows if not is_lone(row)]
    if len(rows) > MOST_REMARKS or any(len(row) > 2 for row in pairs) or all(map(_is_field, pairs)):
        return False
    shapes = {shape_of(distinct(row)[1].value).replace("name", "words") for row in pairs[1:]}
    is_column = len(shapes) == 1 and (len(pairs) > 2 or shapes == {"figure"})
    return not (is_column or distinct(pairs[0])[0].is_bold)


def _is_after_gap(grid: Grid, number: int) -> bool:
    return grid.numbers[number] > max(cell.row + cell.rows for cell in grid.rows[number - 1].values())


def _starts_table(row: Line, below: list[Line], header: Line, above: Line, has_body: bool) -> bool:
    """Whether a row after an empty one is a header, or opens a form."""
    cells = distinct(row)
    if _is_field(row) and all(map(_is_field, below)):
        return not _is_field(header)
    if _is_field(header) and not _is_field(row):
        return True
    if not has_body or any(is_figure(cell.value) or cell.value.lower() in _PLACEHOLDERS for cell in cells):
        return False
    if _is_set_off(row) and not any(map(_is_set_off, below[:1])):
        return True
    shapes = column_shapes(below)
    over_numbers = [column for column in row if shapes.get(column) in ("figure", "digits")]
    if over_numbers:
        years = [cell for cell in cells if is_period(cell.value)]
        return len(years) != 1 and all(is_label_over(row[column].value, shapes[column]) for column in over_numbers)
    is_worded = all(shape_of(cell.value) == "words" for cell in cells)
    is_elsewhere = not row.keys() <= header.keys() | above.keys() | {0}
    return is_worded and (is_elsewhere or (len(below) > 1 and bool({"name", "address"} & {*shapes.values()})))


def _is_field(row: Line) -> bool:
    return distinct(row)[0].text.endswith(":")


def _is_set_off(row: Line) -> bool:
    return all(cell.is_bold or cell.is_header for cell in row.values())


def _restates(row: Line, below: list[Line], header: Line) -> bool:
    """Whether the row is the header again, for other dates."""
    if (row[0].text if 0 in row else "") != (header[0].text if 0 in header else ""):
        return False
    values = [cell.value for column, cell in row.items() if column]
    if any(map(is_figure, values)) or not any(map(is_period, values)):
        return False
    shapes = column_shapes(below)
    return all(is_label_over(cell.value, shapes.get(column)) for column, cell in row.items() if column)
