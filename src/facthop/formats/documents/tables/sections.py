"""Ties the rows of a table to the section rows above them."""

import re
from collections import Counter
from itertools import pairwise

from facthop.formats.documents.tables.grid import (
    Grid,
    Line,
    column_shapes,
    distinct,
    has_year,
    is_label_over,
    is_numeric,
    is_single_cell,
)
from facthop.formats.documents.tables.regions import is_after_gap

SECTION = "section"
"""The column under which a row has its section's title."""

_LONGEST_TITLE = 120
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?\b", re.IGNORECASE)


def sections_of(grid: Grid, body: list[int], warnings: list[str]) -> dict[int, str | None]:
    """The section of each row of the body that is in one, and None for the rows that are their titles."""
    titles = _titles(grid, body, warnings)
    totals = [number for number in body if titles and _is_total(grid.rows[number])]
    sections: dict[int, str | None] = {}
    path: list[str] = []
    for before, number in pairwise([-1, *body]):
        row = grid.rows[number]
        if number in titles:
            title = distinct(row)[0].value.rstrip(": ")
            path, sections[number] = [*path[-1:], title] if before in titles else [title], None
        elif path and (0 not in row or not is_single_cell(row)):
            is_total = _is_total(row)
            if not (is_total and totals == [number] == body[-1:] and len(titles) > 1):
                sections[number] = ", ".join(path)
            path = [] if is_total else path
    return sections


def _is_total(row: Line) -> bool:
    """Whether the row is a total, which closes its section. It may have no label."""
    return bool(_TOTAL.match(row[0].text)) if 0 in row else all(is_numeric(cell.value) for cell in row.values())


def _titles(grid: Grid, body: list[int], warnings: list[str]) -> set[int]:
    """The rows that are sections' titles. A row of one cell may as well be a record with nothing filled in, so it needs
    some evidence."""
    rows = grid.rows
    last = max((number for number in body if not is_single_cell(rows[number])), default=-1)
    lone = [number for number in body if number < last and is_single_cell(rows[number])]
    if not lone:
        return set()
    shapes = column_shapes(grid.below(body[0] - 1))
    marked, plain = set(), []
    for number in lone:
        [cell], column = distinct(rows[number]), min(rows[number])
        if len(cell.text) > _LONGEST_TITLE or cell.text.endswith(".") or is_numeric(cell.value):
            continue
        is_bold = cell.is_bold and not all(row[0].is_bold for row in grid.below(number)[:3] if 0 in row)
        is_set_apart = is_after_gap(grid, number) and not is_after_gap(grid, number + 1)
        if column:
            marked |= {number} if is_label_over(cell.value, shapes.get(column)) and len(cell.text) > 8 else set()
        elif len(rows[number]) > 1 or cell.text.endswith(":") or cell.is_header or is_bold or is_set_apart:
            marked.add(number)
        else:
            plain.append(number)
    if not plain:
        return marked
    header = rows[body[0] - 1]
    is_statement = 0 not in header or all(has_year(cell.value) for column, cell in header.items() if column)
    if is_statement and "figure" in shapes.values() and (marked or plain[0] == body[0]):
        return marked | set(plain)
    is_regular = plain[0] == body[0] and len(plain) > 1 and all(b - a > 1 for a, b in pairwise(plain))
    if marked or not is_regular:
        return marked
    keys = Counter(rows[number][0].text for number in body if 0 in rows[number])
    if max(keys.values()) == 1:
        title = rows[plain[0]][0].text
        warnings.append(f"rows with one cell, such as {title}, are read as the titles of the rows below them")
    return set(plain)
