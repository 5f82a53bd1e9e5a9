"""Finds the rows of a table's header, and gives each column its name."""

import re
from collections import Counter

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
from facthop.text.words import has_digit

MAX_REMARKS = 8
_MAX_ROWS = 6
_USUAL = 0.8
_NO_NAME = re.compile(r"\W*|\(.*\)|\[.*\]|units?:?", re.IGNORECASE)  # what stands in the corner of a row of units


def find_header(grid: Grid) -> range:
    """The header's rows: the groups above the names, the names and their units. Empty if no row has several cells."""
    if (start := _main_row(grid)) is None:
        return range(0)
    end = start + 1
    while end < len(grid.rows) - 1 and end - start < _MAX_ROWS and _continues(grid, range(start, end)):
        end += 1
    while start and end - start < _MAX_ROWS and _is_group(grid, start - 1, range(start, end)):
        start -= 1
    return range(start, end)


def _main_row(grid: Grid) -> int | None:
    """The first row of several cells, unless it and the next are only remarks, or groups, above a fuller row."""
    rows = grid.rows
    if (first := next((number for number, row in enumerate(rows) if not is_single_cell(row)), None)) is None:
        return None
    if all(cell.is_header for cell in rows[first].values()):
        return first
    named = next((number for number in range(first) if 0 not in rows[number]), None)
    if named is not None and grid.width == 2 and grid.numbers[first] - grid.numbers[named] == first - named:
        is_header = is_label_over(rows[first][1].value, column_shapes(grid.below(first)).get(1))
        return first if is_header or rows[first][1].is_bold else named  # whose corner is blank
    filled = [len(distinct(row)) for row in rows[: first + MAX_REMARKS + 1]]
    full = filled.index(max(filled))
    above, names, body = rows[first:full], [cell.value for cell in rows[full].values()], grid.below(full)
    if not (above and body) or any(map(is_numeric, names)):
        return first
    top = above[0]
    is_labelled = 0 in top and top[0].text.endswith(":")
    if not is_labelled and sum(row.keys() <= {0, *top} for row in body) >= _USUAL * len(body):
        return first  # it names the usual columns, so the fuller row has a stray cell, or the corner is blank
    is_gapped = 0 in top and max(top) >= len(top)
    is_short = is_labelled or 2 * filled[first] <= filled[full]
    shapes = column_shapes(body)
    over_numbers = any(is_label_over(cell.value, shapes.get(column)) for column, cell in rows[full].items())
    if any(map(has_digit, names)):
        is_remark = is_short and over_numbers
    else:
        is_dated = any(has_digit(cell.text) for column, cell in top.items() if column)
        is_remark = is_short or is_gapped or is_dated or (len(body) > 1 and over_numbers)
    return full if is_remark and (len(above) == 1 or max(filled[first:full]) <= 2) else first


def _continues(grid: Grid, header: range) -> bool:
    """Whether the row after these is a part of the header too."""
    row, last = grid.rows[header.stop], grid.rows[header.stop - 1]
    cells = {column: cell for column, cell in row.items() if column}
    if not cells or (is_single_cell(row) and 0 in row):
        return False
    if any(cell.is_header for cell in last.values()) and all(cell.is_header for cell in row.values()):
        return not all(cell.is_header for cell in grid.rows[-1].values())
    if any(last.get(column) is cell for column, cell in row.items()):
        return True
    if any(is_numeric(cell.value) for cell in cells.values()):
        return False
    shapes = column_shapes(grid.below(header.stop))
    is_label = {column: is_label_over(cell.value, shapes.get(column)) for column, cell in cells.items()}
    if is_single_cell(row):  # one such row gives a unit, and several are sections
        others = (other for other in grid.rows[header.stop + 1 :] if 0 not in other and is_single_cell(other))
        return all(is_label.values()) and all(is_numeric(distinct(other)[0].value) for other in others)
    grouped = _unnamed(grid, header, row)
    corner = last[0].value if 0 in last else ""
    if _has_no_key(grid, header.stop) or row[0].value == corner:
        said = [column for column, cell in cells.items() if not re.fullmatch("[-–—]+", cell.text)]
        return bool(said) and all(is_label[column] or column in grouped for column in said)
    if corner and 0 not in grouped:
        return False
    names = [cell.value for column, cell in cells.items() if column in grouped]
    numeric = [column for column in cells if shapes.get(column) in ("figure", "digits")]
    if not names or not all(is_label[column] for column in numeric):
        return False
    is_merged = any(cell.columns > 1 for cell in last.values())
    is_covered = len(names) == len(cells)
    return bool(numeric) or (is_covered and (is_merged or len(set(names)) < len(names)))


def _has_no_key(grid: Grid, number: int) -> bool:
    """Whether the row's first cell names no record: it is blank, a remark, or the unit of a column of numbers."""
    if (first := grid.rows[number].get(0)) is None or _NO_NAME.fullmatch(first.value):
        return True
    below = grid.below(number)
    return len(below) > 1 and not has_digit(first.value) and all(0 in row and row[0].text[0].isdigit() for row in below)


def _unnamed(grid: Grid, header: range, row: Line) -> set[int]:
    """The row's columns that the header does not yet tell apart: it gives them no name, or one that they share."""
    paths = {column: tuple(_text(grid.rows[number], column) for number in header) for column in row}
    counts = Counter(paths.values())
    blank = {column for column, path in paths.items() if not path[-1]}
    shared = {column for column, path in paths.items() if counts[path] > 1}
    return blank | shared | {column - 1 for column in blank if column > 1}


def _is_group(grid: Grid, number: int, header: range) -> bool:
    """Whether a row above the header names groups of its columns, and is no title or remark."""
    row, below = grid.rows[number], grid.rows[header.start]
    if grid.numbers[number] + 1 < grid.numbers[number + 1] or (is_single_cell(row) and 0 in row):
        return False
    if 0 in row and row[0].text.endswith(":"):
        return False
    if 0 not in below or any(cell.columns > 1 or cell.rows > 1 for cell in row.values()):
        return True
    names = [_text(below, column) for column in below if column]
    is_repeated = len(set(names)) < len(names)
    is_dated = all(has_year(_text(below, column)) for column in row if column) and not has_year(_text(row, 0))
    return is_repeated or (0 not in row and (is_dated or len(row) > 1)) or _text(row, 0) == _text(below, 0)


def _text(row: Line, column: int) -> str:
    return " ".join(row[column].value.replace("_", " ").split()) if column in row else ""


def column_names(grid: Grid, header: range) -> list[str]:
    """Each column's path through the header, from the top down, with its unit in brackets."""
    rows = [grid.rows[number] for number in header]
    units = rows.pop() if len(rows) > 1 and _is_units(grid, header) else {}
    has_merges = any(
        cell.columns > 1 for row in rows for cell in distinct(row) if not is_single_cell(row) or 0 not in row
    )
    paths: dict[int, list[str]] = {}
    for row in reversed(rows):
        labels = {column: _text(row, column) for column in row}
        if paths and not has_merges:
            labels = _spread(labels, {column: " ".join(path) for column, path in paths.items() if column})
        for column, label in labels.items():
            if label not in (path := paths.setdefault(column, []))[:1]:
                path.insert(0, label)
    names = [" ".join(paths.get(column, ())) for column in range(grid.width)]
    of_units = {column: _text(units, column) for column in units if column}
    if len(of_units) == 1 and has_year(names[min(of_units)]):
        of_units = {column: _text(units, min(of_units)) for column, name in enumerate(names) if has_year(name)}
    if 0 in units and not _NO_NAME.fullmatch(units[0].value) and units[0].value != names[0]:
        of_units[0] = _text(units, 0)
    for column, unit in of_units.items():
        if unit.strip("-–— "):
            unit = unit[1:-1] if unit[0] + unit[-1] in ("()", "[]") else unit
            names[column] = f"{names[column]} ({unit})" if names[column] else unit
    return [name or f"column {place - grid.columns[0] + 1}" for name, place in zip(names, grid.columns, strict=True)]


def _is_units(grid: Grid, header: range) -> bool:
    """Whether the header's last row only qualifies columns that have their names already."""
    row = grid.rows[header[-1]]
    own = {column: cell for column, cell in row.items() if column and cell.row == grid.numbers[header[-1]]}
    is_keyless = _has_no_key(grid, header[-1]) or _text(row, 0) == _text(grid.rows[header[-1] - 1], 0)
    if not is_keyless or len(own) < len(row) - (0 in row):
        return False
    if any(has_year(cell.value) for cell in own.values()):
        return False
    named = [_text(grid.rows[header[-1] - 1], column) for column in own]
    is_stacked = len(header) > 2
    return all(named) and (is_stacked or len(set(named)) == len(named))


def _spread(labels: dict[int, str], names: dict[int, str]) -> dict[int, str]:
    """Gives a group's label to each of its columns, where the file has no merged cells and so holds it only once."""
    places = [column for column in labels if column]
    counts = Counter(names.values())
    runs: list[dict[str, int]] = [{}]
    for column in sorted(column for column, name in names.items() if counts[name] > 1):
        runs += [{}] * (names[column] in runs[-1])
        runs[-1][names[column]] = column
    owners = [[column for column in run.values() if column in labels] for run in runs]
    if len(runs) > 1 and all(len(owner) == 1 for owner in owners):
        return labels | {c: labels[owner] for run, [owner] in zip(runs, owners, strict=True) for c in run.values()}
    spread = dict(labels)
    for place in (place for place in places if place in names):
        column = place + 1
        while column in names and column not in labels:
            spread[column], column = labels[place], column + 1
    if len(places) == 1 and has_year(names.get(places[0], "")):  # it may be centred over the years
        spread = {column: labels[places[0]] for column, name in names.items() if has_year(name)} | spread
    return spread
