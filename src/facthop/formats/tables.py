"""Finds a table's header and key column, whatever format it came from."""

from collections import Counter

from facthop.numerals import decimal_marks, with_decimal_point

Cells = tuple[tuple[str, str], ...]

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
    header = next((number for number, count in enumerate(filled) if count > 1), None)
    if header is None:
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
    elif _heads_groups(rows[header], body):
        header, body = header + 1, body[1:]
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
        if own is not None and ((own or shown) == {","} or is_assumed):
            before, column[:] = list(column), map(with_decimal_point, column)
            changed = next(((old, new) for old, new in zip(before, column, strict=True) if old != new), None)
            if notes is not None and is_assumed and changed:
                notes.append(f"in {name}, {changed[0]} is read as {changed[1]}; if that is wrong, save it with commas")
    return [list(row) for row in zip(*columns, strict=True)]


def _heads_groups(row: list[str], below: list[list[str]]) -> bool:
    """Whether it only spans the columns, which the next row names."""
    has_digit = [any(map(str.isdigit, "".join(each))) for each in below[:2]]
    return has_digit == [False, True] and all(below[0]) and not all(_padded(row, len(below[0]))[1:])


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
