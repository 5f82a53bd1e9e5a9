"""Triples with tabs, commas or pipes between their parts."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from facthop.errors import InputError
from facthop.formats.delimiters import declared_delimiter, sniff_delimiter
from facthop.formats.graphs.model import Graph

DELIMITERS = {"tsv": "\t", "csv": ",", "pipe": "|"}

_COLUMNS = (
    {"subject", "head", "source", "entity", "s", "from"},
    {"relation", "predicate", "relationship", "property", "p", "r"},
    {"value", "object", "tail", "target", "o", "to"},
)
_HEADER = ("subject", "relation", "value")
# A spreadsheet runs such a cell as a formula, unless an apostrophe opens it.
_FORMULA = re.compile(r"'*(?!-\d+(?:\.\d+)?\Z)(?:[\t\r\n]|\s*[=+\-@])")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_SAMPLE = 20_000  # characters
_LONGEST_CELL = 2**30
_ROWS_ABOVE_HEADER = 20


def detect(text: str, expected: str | None) -> str:
    """The name of the format. The `expected` one, which the file's ending gives, holds if it fits the first line."""
    lines = [line for line in _lines(text[:_SAMPLE].replace('"', "")) if line.strip()]  # as it may quote nothing
    usual = DELIMITERS.get(expected or "", "")
    if usual and lines and _has_triple(lines[0].split(usual)):
        return str(expected)
    found = sniff_delimiter(lines, _has_triple, usual + "\t|,;")
    return next((name for name, delimiter in DELIMITERS.items() if delimiter == found), "csv")


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="").readlines()


def _has_triple(row: list[str]) -> bool:
    return len(row) >= 3


def read(text: str, delimiter: str) -> Graph:
    if declared := declared_delimiter(text):
        delimiter, text = declared, text[len("sep=;") :]
    elif delimiter == ",":  # where the decimal mark is a comma, CSV has semicolons
        delimiter = sniff_delimiter(_lines(_DECIMAL_COMMA.sub(".", text[:_SAMPLE])), _has_triple, ",;")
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


def _rows(text: str, delimiter: str) -> list[list[str]]:
    """The rows, quoted as in CSV if that makes them even. Many triple files quote nothing, yet hold quotation marks."""
    try:
        rows = parse_table(text, delimiter)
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


def parse_table(text: str, delimiter: str = ",") -> list[list[str]]:
    """The rows of a text that `format_table` wrote. Spaces around a cell count only inside quotation marks."""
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


def format_table(rows: Iterable[Sequence[str]], delimiter: str = ",") -> str:
    needs_quotes = re.compile(
        r'[,;|\t"\r\n\ufeff]|^\s|\s\Z' if delimiter == "," else rf'[{delimiter}"\r\n\ufeff]|^\s|\s\Z'
    )

    def cell(text: str) -> str:
        text = f"'{text}" if _FORMULA.match(text) else text
        return '"' + text.replace('"', '""') + '"' if needs_quotes.search(text) else text

    return "".join(delimiter.join(map(cell, row)) + "\n" for row in rows)


def write(graph: Graph, delimiter: str) -> str:
    """The triples as text. Pipe files have no header by custom, unless their first row could be misread without one."""
    first = graph.triples[0] if graph.triples else _HEADER
    is_bare = delimiter == "|" and not _places(list(first)) and first[0][0].isalnum() and "=" not in first[0]
    return format_table(graph.triples if is_bare else [_HEADER, *graph.triples], delimiter)
