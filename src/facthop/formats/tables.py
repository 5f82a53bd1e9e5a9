"""Finds a table's header and key column, whatever format it came from."""

from collections import Counter

from facthop.numerals import decimal_marks, with_decimal_point
from facthop.text import has_digit

Cells = tuple[tuple[str, str], ...]

_MOST_REMARKS = 8
_KEY_HEADERS = {"name", "full name"}
_FORM_HEADERS = {"", "value", "values", "detail", "details"}


def label_rows(
    rows: list[list[str]], topic: str, *, has_header: bool = True, notes: list[str] | None = None
) -> list[Cells | None]:
    """For each row its `(column, value)` cells, key first; None for the header, and no cells for prose.

    A two-column form (`Owner | Ida Moss`) describes `topic`, the heading or title above it. With `notes`, the file
    is of a kind that goes with decimal commas; where nothing else shows them, that is assumed and noted.
    """
    filled = [sum(map(bool, row)) for row in rows]
    if (header := header_of(rows)) is None:
        return [() for _ in rows]
    body = rows[header + 1 :]
    labels = [cell.endswith(":") for row in rows[header:] for cell in row[:1]]
    if max(filled) == 2 and all(not any(row[2:]) for row in rows):
        is_titled = rows[header][1].lower() in _FORM_HEADERS
        if is_titled or not has_header or all(labels):
            form: list[Cells | None] = [
                (("name", topic), (row[0].rstrip(": "), row[1])) if count == 2 else ()
                for row, count in zip(rows, filled, strict=True)
            ]
            form[header] = None if is_titled else form[header]
            return form
    if not body:
        return [() for _ in rows]
    if header and filled[header - 1] == max(filled) - 1 == 1 and not rows[header - 1][0]:
        header, body = header - 1, rows[header:]  # a header whose corner cell is blank
    width = max(map(len, rows))
    names = [" ".join(name.replace("_", " ").split()) for name in _padded(rows[header], width)]
    names = [name or f"column {number + 1}" for number, name in enumerate(names)]
    body = _with_decimal_points([_padded(row, width) for row in body], names, notes)
    key_column = _key_column([row for row in body if sum(map(bool, row)) > 1], names)
    order = [key_column, *(column for column in range(width) if column != key_column)]
    labelled = [tuple((names[column], row[column]) for column in order if row[column]) for row in body]
    return [*(() for _ in range(header)), None, *(cells if len(cells) > 1 else () for cells in labelled)]


def _with_decimal_points(rows: list[list[str]], names: list[str], notes: list[str] | None) -> list[list[str]]:
    """1.200 is a thousand and more only in a column, or else a table, that shows decimal commas."""
    columns = [list(column) for column in zip(*rows, strict=True)]
    marks = [decimal_marks(column) for column in columns]
    shown = set().union(*(found for found in marks if found))
    for name, column, own in zip(names, columns, marks, strict=True):
        is_assumed = notes is not None and not shown
        # Another column's "1,2" may be a list, so it cannot turn 52,000 into 52.
        is_like_others = not own and shown == {","} and (notes is not None or "," not in "".join(column))
        if own is not None and (own == {","} or is_like_others or is_assumed):
            before, column[:] = list(column), map(with_decimal_point, column)
            changed = next(((old, new) for old, new in zip(before, column, strict=True) if old != new), None)
            if notes is not None and is_assumed and changed:
                notes.append(f"in {name}, {changed[0]} is read as {changed[1]}; if that is wrong, save it with commas")
    return [list(row) for row in zip(*columns, strict=True)]


def header_of(rows: list[list[str]]) -> int | None:
    """The first row of several cells, unless it and the next are only remarks, or groups, above a fuller header."""
    filled = [sum(map(bool, row)) for row in rows]
    if (first := next((number for number, count in enumerate(filled) if count > 1), None)) is None:
        return None
    full = filled.index(max(filled))
    above, names, body = rows[first:full], rows[full], rows[full + 1 :]
    if not (0 < len(above) <= _MOST_REMARKS and body) or any(name[:1].isdigit() for name in names):
        return first
    has_numbers = len(body) > 1 and any(all(map(has_digit, column)) for column in zip(*body[:9], strict=False))

    def is_remark(row: list[str]) -> bool:
        cells = [cell for cell in row if cell]
        has_gap = bool(row[0]) and row[: len(cells)] != cells
        return 2 * len(cells) <= filled[full] or has_gap or row[0].endswith(":") or has_digit("".join(cells[1:]))

    is_named = len(above) == 1 or all(sum(map(bool, row)) <= 2 for row in above)
    return full if is_named and not has_digit("".join(names)) and (has_numbers or is_remark(above[0])) else first


def _padded(row: list[str], width: int) -> list[str]:
    return row + [""] * (width - len(row))


def _key_column(rows: list[list[str]], names: list[str]) -> int:
    """The first column that names each row once; names are preferred to numbers and dates."""

    def merit(column: int) -> tuple[bool, bool, bool, int]:
        values = [row[column] for row in rows]
        counts = Counter(values)
        is_unique = "" not in counts and len(counts) == len(values)
        is_name = 2 * sum(value[:1].isalpha() and len(value) <= 80 for value in values) > len(values)
        is_called_name = is_unique and is_name and names[column].lower() in _KEY_HEADERS
        return is_called_name, is_unique and is_name and column < 3, is_unique and column == 0, -column

    return max(range(len(names)), key=merit)
