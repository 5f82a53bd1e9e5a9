"""Labels each cell of a table with its column's name, and each row with its key, whatever format it came from."""

import re
from collections import Counter
from collections.abc import Iterator
from textwrap import shorten
from typing import NamedTuple

from facthop.formats.documents.tables.grid import (
    Cell,
    Grid,
    Line,
    Table,
    column_shapes,
    distinct,
    is_numeric,
    is_single_cell,
    shape_of,
)
from facthop.formats.documents.tables.headers import column_names, find_header
from facthop.formats.documents.tables.regions import is_after_gap
from facthop.formats.documents.tables.sections import SECTION, sections_of
from facthop.text.numerals import decimal_marks, with_decimal_point

Cells = tuple[tuple[str, str], ...]

_KEY_HEADERS = {"name", "full name"}
_FORM_HEADERS = {"", "value", "values", "detail", "details"}
_LONGEST_CAPTION = 120
_WIDEST_GAP = 8  # empty cells, in a row's text
_LONGEST_SUM = 40  # rows

_Values = dict[int, str]


class Row(NamedTuple):
    """A labelled row. `number` is its place in the file's table. `cells` are its `(column, value)` pairs, key first:
    None for a header or a section's title, and empty for prose. `parents` are the table's caption and the row's
    section."""

    number: int
    line: Line
    cells: Cells | None
    parents: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        if is_single_cell(self.line):
            return distinct(self.line)[0].text
        texts: list[str] = []
        for column, before in zip(self.line, [-1, *self.line], strict=False):
            texts += [*[""] * min(column - before - 1, _WIDEST_GAP), self.line[column].text]
        return " | ".join(texts)

    @property
    def page(self) -> int | None:
        return next((cell.page for cell in self.line.values() if cell.row == self.number), None)


def label_rows(table: Table, topic: str, warnings: list[str], *, decimal_commas: bool = False) -> list[Row]:
    """The rows that have any text.

    A form (`Owner | Ida Moss`) describes `topic`, the heading or title above it. With `decimal_commas`, the file is of
    a kind that goes with them; where nothing else shows them, they are assumed. What is assumed goes to `warnings`.
    """
    grid = Grid(table.cells)
    rows = [Row(number, line, ()) for number, line in zip(grid.numbers, grid.rows, strict=True)]
    header = range(1) if table.is_records else find_header(grid)
    if not header or grid.width < 2:
        return rows
    if form := _form(grid, table, header, topic):
        return [row._replace(cells=cells) for row, cells in zip(rows, form, strict=True)]
    if header.stop == len(rows):
        return rows
    names, named = column_names(grid, header), [_texts(grid.rows[number]) for number in header]
    body = [
        number for number in range(header.stop, len(rows)) if table.is_records or _texts(rows[number].line) not in named
    ]
    sections = {} if table.is_records else sections_of(grid, body, warnings)
    records = {number: _values(grid.rows[number], names) for number in body if not is_single_cell(grid.rows[number])}
    _set_decimal_points(list(records.values()), names, warnings if decimal_commas else None)
    key = _key_column(records, sections, names)
    warnings += () if table.is_records else _ambiguity_warnings(grid, header, records)
    titles = [row.text for row in rows[: header.start] if is_single_cell(row.line)][-2:]
    captions = tuple(shorten(text, _LONGEST_CAPTION, placeholder="…") for text in (table.caption, *titles) if text)
    kept, earlier = set(body), list[_Values]()
    for number in range(header.start, len(rows)):
        section = sections.get(number, "")
        if number not in kept or section is None:
            rows[number] = rows[number]._replace(cells=None)
        elif values := records.get(number):
            if key not in values and _is_sum(values, earlier[-_LONGEST_SUM:]):
                values = {key: "Total", **values}
            earlier.append(values)
            cells = tuple((names[column], values[column]) for column in sorted(values, key=lambda c: c != key))
            if len(cells) > 1:
                cells += ((SECTION, section),) if section else ()
                rows[number] = rows[number]._replace(cells=cells, parents=(*captions, *filter(None, [section])))
    return rows


def _ambiguity_warnings(grid: Grid, header: range, records: dict[int, _Values]) -> Iterator[str]:
    """A warning for each place where the layout would as well fit another reading."""
    top, shapes = grid.rows[header.start], column_shapes(grid.below(header[-1]))
    numeric = [cell for column, cell in top.items() if shapes.get(column) == "figure"]
    if 0 in top and numeric and all(is_numeric(c.value) and not (c.is_header or c.is_bold) for c in numeric):
        yield f"the row of {top[0].value} is read as a header, though it has numbers; if it is none, add one above it"
    if {"figure", "digits"} & {*shapes.values()}:
        return
    for number in (number for number in records if is_after_gap(grid, number) and number + 1 in records):
        if all(shape_of(text) == "words" for text in records[number].values()):
            first = next(iter(records[number].values()))
            yield f"the row of {first} is read as a part of the table above; if it starts another, save that apart"
            return


def _texts(line: Line) -> list[str]:
    return [cell.text for cell in line.values()]


def _values(line: Line, names: list[str]) -> _Values:
    """The row's value in each column. A cell merged across columns is the value of each, unless it is the row's label
    or they have one name."""
    values: _Values = {}
    for column, cell in line.items():
        is_repeat = line.get(column - 1) is cell and (line.get(0) is cell or names[column - 1] == names[column])
        if not is_repeat:
            values[column] = cell.value
    return values


def _form(grid: Grid, table: Table, header: range, topic: str) -> list[Cells | None] | None:
    """The cells of each row, if the table is labels with their values beside them."""
    if table.is_records and grid.width != 2:
        return None
    lines = grid.rows[header.start :]
    if len(opening := distinct(lines[0])) > 2 and not _is_label(opening[0]):
        return None
    filled = [distinct(line) for line in lines if not is_single_cell(line)]
    pairs = [pair for cells in filled for pair in _fields(cells)]
    is_titled = grid.width == 2 and len(header) == 1 and 0 in lines[0] and _value(lines[0], 1) in _FORM_HEADERS
    if max(map(len, filled), default=0) == 2 and (grid.width == 2 or all(0 in line for line in lines)):
        is_form = is_titled or not table.has_header or (not table.is_records and _is_fields(grid, filled))
        is_form &= 0 in lines[0] or not table.has_header
    else:
        paired = {cell for pair in pairs for cell in pair}
        is_whole = all(cell in paired or cell.text.endswith(":") for cells in filled for cell in cells)
        is_form = not table.is_records and is_whole and _are_labels(pairs)
    if not is_form:
        return None
    form: list[Cells | None] = []
    for line in grid.rows:
        fields = [(label.value.rstrip(": "), value.value) for label, value in _fields(distinct(line))]
        form.append((("name", topic), *fields) if fields else ())
    if is_titled:
        form[header.start] = None
    return form


def _value(line: Line, column: int) -> str:
    return line[column].value.lower() if column in line else ""


def _fields(cells: list[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """The labels of a row that have a value, with that value."""
    place = 0
    while place + 1 < len(cells):
        is_blank = len(cells) > 2 and cells[place + 1].text.endswith(":")
        if not is_blank:
            yield cells[place], cells[place + 1]
        place += 1 if is_blank else 2


def _is_label(cell: Cell) -> bool:
    return cell.text.endswith(":") or cell.is_bold or cell.is_header


def _are_labels(pairs: list[tuple[Cell, Cell]]) -> bool:
    """Whether each label is set off from its value, and the first row is therefore no header."""
    is_marked = all(_is_label(label) for label, _ in pairs)
    is_punctuated = all(label.text.endswith(":") and not value.text.endswith(":") for label, value in pairs)
    return bool(pairs) and is_marked and (is_punctuated or not any(_is_label(value) for _, value in pairs[:2]))


def _is_fields(grid: Grid, filled: list[list[Cell]]) -> bool:
    """Whether two columns are a form: by their labels, or by values that are of no one kind."""
    if _are_labels([(label, value) for label, value in filled]):
        return True
    label, first = filled[0]
    if first.is_header or first.is_bold or label.column != grid.columns[0]:
        return False
    if any(shape_of(label.value) not in ("words", "name") for label, _ in filled):
        return False
    shapes = Counter(shape_of(value.value).replace("name", "words") for _, value in filled[1:])
    is_mixed = len(shapes.keys() - {""}) > 2 and 2 * max(shapes.values()) <= len(filled)
    is_over_numbers = column_shapes({0: value} for _, value in filled[1:]).get(0) == "figure"
    own = shape_of(first.value)
    return is_mixed or own in ("figure", "address") or (own == "digits" and len(shapes) > 1 and not is_over_numbers)


def _is_sum(values: _Values, earlier: list[_Values]) -> bool:
    """Whether a row with no label adds up the rows above it, back to some row."""

    def amount(text: str) -> float:
        digits = re.sub(r"[^\d.]", "", text) if is_numeric(text) else ""
        return float(digits) * (-1 if re.search("[-−(]", text) else 1) if re.fullmatch(r"\d+\.?\d*", digits) else 0

    rest = {column: amount(text) for column, text in values.items() if shape_of(text)}
    if not any(rest.values()) or not all(is_numeric(values[column]) for column in rest):
        return False
    for count, row in enumerate(reversed(earlier), 1):
        rest = {column: left - amount(row.get(column, "")) for column, left in rest.items()}
        if count > 1 and all(abs(left) < 1e-6 for left in rest.values()):
            return True
    return False


def _set_decimal_points(rows: list[_Values], names: list[str], warnings: list[str] | None) -> None:
    """Rewrites decimal commas as points. 1.200 is a thousand and more only in a column, or else a table, that shows
    them."""
    columns: dict[int, list[str]] = {}
    for column, text in (cell for row in rows for cell in row.items()):
        columns.setdefault(column, []).append(text)
    marks = {column: decimal_marks(texts) for column, texts in sorted(columns.items())}
    shown = set().union(*(found for found in marks.values() if found))
    is_assumed, with_commas = warnings is not None and not shown, set()
    for column, own in marks.items():
        # Another column's "1,2" may be a list, so it cannot turn 52,000 into 52.
        is_like_others = not own and shown == {","} and (warnings is not None or "," not in "".join(columns[column]))
        if own is not None and (own == {","} or is_like_others or is_assumed):
            with_commas.add(column)
            old = next((text for text in columns[column] if with_decimal_point(text) != text), None)
            if warnings is not None and is_assumed and old:
                new = with_decimal_point(old)
                warnings.append(f"in {names[column]}, {old} is read as {new}; if that is wrong, save it with commas")
    for row in rows if with_commas else ():
        row.update({column: with_decimal_point(text) for column, text in row.items() if column in with_commas})


def _key_column(records: dict[int, _Values], sections: dict[int, str | None], names: list[str]) -> int:
    """The first column that names each row of a section once; names are preferred to numbers and dates."""
    rows = [(sections.get(number), row) for number, row in records.items() if len(row) > 1]
    while len(rows) > 1 and len(rows[-1][1]) < len(rows[0][1]) and min(rows[-1][1]) > min(rows[0][1]):
        rows.pop()  # the sums below a table
    columns: dict[int, list[tuple[str | None, str]]] = {}
    for section, row in rows:
        for column, text in row.items():
            columns.setdefault(column, []).append((section, text.casefold()))

    def priority(column: int) -> tuple[bool, bool, bool, int]:
        values = columns.get(column, [])
        is_unique = len(set(values)) == len(rows)
        is_name = 2 * sum(value[:1].isalpha() and len(value) <= 80 for _, value in values) > len(rows)
        is_called_name = is_unique and is_name and names[column].lower() in _KEY_HEADERS
        return is_called_name, is_unique and is_name and column < 3, is_unique and column == 0, -column

    return max(range(len(names)), key=priority)
