"""Triples with tabs, commas or pipes between their parts."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from facthop.errors import InputError
from facthop.formats.graphs.model import Graph

_COLUMNS = (
    {"subject", "head", "source", "entity", "s", "from"},
    {"relation", "predicate", "relationship", "property", "p", "r"},
    {"value", "object", "tail", "target", "o", "to"},
)
_HEADER = ("subject", "relation", "value")
# A spreadsheet runs such a cell as a formula, unless an apostrophe opens it.
_FORMULA = re.compile(r"'*(?!-\d+(?:\.\d+)?\Z)(?:[\t\r\n]|\s*[=+\-@])")
_LONGEST_CELL = 2**30
_ROWS_ABOVE_HEADER = 20


def detect(text: str, expected: str | None) -> str:
    lines = [line for line in text[:20_000].split("\n")[:50] if line.strip()]
    marks = {"tsv": "\t", "pipe": "|", "csv": ","}
    if expected in marks and lines and lines[0].count(marks[expected]) >= 2:
        return expected

    def fitting(name: str) -> int:
        return sum(line.count(marks[name]) >= 2 or (name == "csv" and line.count(";") >= 2) for line in lines)

    return max(marks, key=lambda name: (fitting(name), name == expected))


def read(text: str, delimiter: str) -> Graph:
    if text.startswith("sep=") and text[5:6] in "\r\n":  # Excel's hint
        delimiter, text = text[4], text[5:]
    elif delimiter == "," and _has_semicolons(text):
        delimiter = ";"
    rows = _rows(text, delimiter)
    # Above a header there may be anything; with none, only titles, which fill one cell.
    opening = list(enumerate(rows[:_ROWS_ABOVE_HEADER]))
    first = next((number for number, row in opening if sum(map(bool, row)) > 2), 0)
    header = _places(rows[first]) if rows else None
    if not header and any(sum(map(bool, row)) > 1 for row in rows[:first]):
        first = 0
    subject, relation, value = header or (0, 1, 2)
    width = len(rows[first]) if header else 3
    triples = []
    for number, row in enumerate(rows[first + bool(header) :], first + bool(header) + 1):
        if len(row) >= width and not any(row[width:]) and row[subject] and row[relation] and row[value]:
            triples.append((row[subject], row[relation], row[value]))
        elif "".join(row).strip():
            raise InputError(
                f"row {number} is not a subject, a relation and a value with {delimiter!r} between them; "
                "correct it, give --format, or use `facthop add` for an ordinary table"
            )
    return Graph(triples)


def _has_semicolons(text: str) -> bool:
    lines = text[:20_000].split("\n")[:_ROWS_ABOVE_HEADER]
    line = next((line for line in lines if max(line.count(";"), line.count(",")) >= 2), "")
    unquoted = re.sub('"[^"]*"', "", line)
    return unquoted.count(";") >= 2 > len(re.findall(r",(?!\d)|(?<!\d),", unquoted))


def _rows(text: str, delimiter: str) -> list[list[str]]:
    """Quoted as in CSV, if that gives even rows. Many triple files quote nothing, yet hold quotation marks."""
    try:
        rows = read_table(text, delimiter)
        if len({len(row) for row in rows if len(row) > 1}) <= 1 or delimiter in ",;":
            return rows
    except InputError:
        if delimiter in ",;":
            raise
    return [[cell.strip(" ") for cell in line.split(delimiter)] for line in re.split(r"\r?\n", text)]


def _places(row: list[str]) -> tuple[int, ...] | None:
    names = [name.strip().lower() for name in row]
    places = [next((n for n, name in enumerate(names) if name in column), -1) for column in _COLUMNS]
    return None if -1 in places else tuple(places)


def read_table(text: str, delimiter: str = ",") -> list[list[str]]:
    """The inverse of `write_table`. Spaces around a cell count only inside quotation marks."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        rows = list(reader)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not a table row ({error}); correct it") from error
    if not re.search(rf'\s"(?:[\r\n{re.escape(delimiter)}]|\Z)', text):  # no quoted cell ends in a space
        rows = [[cell.rstrip(" ") for cell in row] for row in rows]
    if not re.search(rf"(?:^|[\n\r{re.escape(delimiter)}])\"?'", text):
        return rows
    return [[cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in row] for row in rows]


def write_table(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    needs_quotes = re.compile(
        r'[,;|\t"\r\n\ufeff]|^\s|\s\Z' if delimiter == "," else rf'[{delimiter}"\r\n\ufeff]|^\s|\s\Z'
    )

    def cell(text: str) -> str:
        text = f"'{text}" if _FORMULA.match(text) else text
        return '"' + text.replace('"', '""') + '"' if needs_quotes.search(text) else text

    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows)


def write(graph: Graph, delimiter: str) -> str:
    """Pipe files have no header by custom, unless their first row could be misread without one."""
    first = graph.triples[0] if graph.triples else _HEADER
    is_bare = delimiter == "|" and not _places(list(first)) and first[0][0].isalnum() and "=" not in first[0]
    return write_table(graph.triples if is_bare else [_HEADER, *graph.triples], delimiter)
