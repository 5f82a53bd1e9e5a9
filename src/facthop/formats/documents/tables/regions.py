"""Parts a sheet into the tables that stand on it, side by side or one below another."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from facthop.formats.documents.tables.grid import (
    Cell,
    Grid,
    Line,
    Table,
    column_shapes,
    distinct,
    has_year,
    is_label_over,
    is_numeric,
    is_single_cell,
    shape_of,
)
from facthop.formats.documents.tables.headers import MAX_REMARKS, find_header

_PLACEHOLDERS = {"tbc", "tbd", "none", "unknown", "n/a"}
_SAMPLE = 40  # rows


def tables_in(table: Table, warnings: list[str]) -> list[Table]:
    """The tables that its cells make up, in reading order."""
    if table.is_records or not table.cells:
        return [table] if table.cells else []
    parts = [
        part
        for band in _stacked(table.cells)
        for side in _side_by_side(band, warnings)
        for part in _stacked_again(side, band)
    ]
    return [replace(table, cells=part) for part in parts]


def _stacked_again(side: Sequence[Cell], band: Sequence[Cell]) -> list[Sequence[Cell]]:
    return [side] if len(side) == len(band) else _stacked(side)


def _side_by_side(cells: Sequence[Cell], warnings: list[str]) -> list[Sequence[Cell]]:
    """The cells of each table, from the left. An empty column parts two tables if each has several columns, and the
    right one has labels of its own."""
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
        if _is_apart(tables[-1], block, warnings):
            tables.append(block)
        else:
            tables[-1] += block
    return list(tables)


def _is_apart(left: list[Cell], right: list[Cell], warnings: list[str]) -> bool:
    if all(cell.column == right[0].column for cell in right) or all(cell.column == left[0].column for cell in left):
        return False
    grid = Grid(right)
    if not (header := find_header(grid)) or not (body := grid.below(header[-1])):
        return False
    if not {row for row, line in zip(grid.numbers, grid.rows, strict=True) if not is_single_cell(line)} <= {
        c.row for c in left
    }:
        return True
    corner = next(iter(grid.rows[header[-1]].values())).text
    if any(cell.text == corner for cell in left if cell.row == grid.numbers[header[-1]]):
        return True  # one table, printed in several columns
    labels = [row[0].value for row in body if 0 in row]
    has_words = any(shape_of(cell.value) in ("words", "name") for row in body for cell in row.values())
    is_apart = len(labels) == len(body) and (has_words or all(map(has_year, labels)))
    if is_apart:
        warnings.append(f"the columns from {corner} on are read as a table of their own, since an empty one is before")
    return is_apart


def _stacked(cells: Sequence[Cell]) -> list[Sequence[Cell]]:
    """The cells of each table, from the top. A new table starts with a header of its own: after an empty row, or where
    the first one is repeated."""
    grid = Grid(cells)
    rows, starts = grid.rows, [0]
    ends = dict(pairwise([0, *(number for number in range(1, len(rows)) if is_after_gap(grid, number)), len(rows)]))
    header: Line = {}
    has_body = has_title = False
    block_end, title = 0, None
    for number, row in enumerate(rows):
        block_end = ends.get(number, block_end)
        if is_single_cell(row):
            title = number if title is None and number in ends else title
            has_title &= has_body or not header  # else it has sections, whose titles look the same
            continue
        opening, title = number if title is None else title, None
        if header and (opening in ends or _is_like(row, header)):
            below = [
                other for other in rows[number + 1 : min(block_end, number + _SAMPLE)] if not is_single_cell(other)
            ]
            if opening in ends:
                is_new = _starts_table(row, below, header, has_body, is_titled=has_title and opening < number)
            else:
                is_new = has_body and _restates(row, below)
            starts, header = ([*starts, opening], {}) if is_new else (starts, header)
        if header:
            has_body |= 0 in row or min(row) <= min(header)
        else:
            header, has_body, has_title = row, False, opening < number
    if len(starts) > 1 and _are_remarks(rows[: starts[1]]) and any(len(row) > 2 for row in rows[starts[1] :]):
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
    pairs = [row for row in rows if not is_single_cell(row)]
    if len(rows) > MAX_REMARKS or any(len(row) > 2 for row in pairs) or all(map(_is_field, pairs)):
        return False
    shapes = {shape_of(distinct(row)[1].value).replace("name", "words") for row in pairs[1:]}
    is_column = len(shapes) == 1 and (len(pairs) > 2 or shapes == {"figure"})
    return not (is_column or distinct(pairs[0])[0].is_bold)


def is_after_gap(grid: Grid, number: int) -> bool:
    """Whether an empty row is above this one."""
    if grid.numbers[number] == grid.numbers[number - 1] + 1:
        return False
    return grid.numbers[number] > max(cell.row + cell.rows for cell in grid.rows[number - 1].values())


def _starts_table(row: Line, below: list[Line], header: Line, has_body: bool, *, is_titled: bool) -> bool:
    """Whether a row after an empty one is a header, or opens a form. It `is_titled` if it has a title, as the header
    before it had."""
    cells = distinct(row)
    if _is_field(row) != _is_field(header) and all(_is_field(other) == _is_field(row) for other in below):
        return len(cells) % 2 == 0 or _is_field(header)
    if not (has_body and below) or any(is_numeric(c.value) or c.value.lower() in _PLACEHOLDERS for c in cells):
        return False
    if _is_set_off(row) and not _is_set_off(below[0]):
        return True
    shapes = column_shapes(below)
    if over_numbers := [column for column in row if shapes.get(column) in ("figure", "digits")]:
        return all(is_label_over(row[column].value, shapes[column]) for column in over_numbers)
    is_worded = all(shape_of(cell.value) == "words" for cell in cells)
    is_elsewhere = not min(header) - 1 <= min(row) <= max(row) <= max(header)
    is_over_names = len(below) > 1 and bool({"name", "address"} & {*shapes.values()})
    return is_worded and (is_titled or is_elsewhere or is_over_names)


def _is_field(row: Line) -> bool:
    return distinct(row)[0].text.endswith(":")


def _is_set_off(row: Line) -> bool:
    return all(cell.is_bold or cell.is_header for cell in row.values())


def _is_like(row: Line, header: Line) -> bool:
    return (row[0].text if 0 in row else "") == (header[0].text if 0 in header else "")


def _restates(row: Line, below: list[Line]) -> bool:
    """Whether a row that starts as the header does is that header again, for other dates."""
    cells = {column: cell.value for column, cell in row.items() if column}
    if any(map(is_numeric, cells.values())) or not any(map(has_year, cells.values())):
        return False
    shapes = column_shapes(below)
    return all(is_label_over(text, shapes.get(column)) for column, text in cells.items())
