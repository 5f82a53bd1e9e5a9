"""Questions as JSON, or as a table that a spreadsheet saved."""

import csv
import io
from itertools import zip_longest
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.delimiters import sniff_delimiter
from facthop.formats.files import ending_of
from facthop.formats.json_lines import Row, rows_in
from facthop.formats.limits import read_bytes

_OWN_FIELDS = ("id", "question", "answer", "type")
_LINES_ABOVE_HEADER = 20


def read_questions(path: Path) -> list[Row]:
    """The file's rows. A table's header is its first row with a cell that says "question"."""
    try:
        text = decode(read_bytes(path))
        if not text.lstrip().startswith(("{", "[")) and (rows := _table(text)) is not None:
            return rows
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    if ending_of(path.name) in (".csv", ".tsv") and not text.lstrip().startswith("{"):
        raise InputError(f'{path} has no column named "question". Name it in a header row.')
    return [
        row | {tidy: row[n] for n in row if (tidy := n.strip().lower()) in _OWN_FIELDS} for row in rows_in(text, path)
    ]


def _table(text: str) -> list[Row] | None:
    """The rows below the header; None if there is no header. That line alone decides the delimiter, so that a lone
    column of questions is never split at their commas."""
    lines = io.StringIO(text).readlines()
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        delimiter = sniff_delimiter([line], _is_header, "\t;,")
        if not _is_header(header := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
            continue
        names = [name.strip().lower() for name in header]
        body = csv.reader(lines[number:], delimiter=delimiter, skipinitialspace=True, strict=True)
        rows: list[Row] = []
        for cells in ([cell.strip() for cell in row] for row in body if "".join(row).strip()):
            if any(cells[len(names) :]):
                raise InputError(
                    f"line {number + body.line_num} has more cells than the header; put its question in quotation marks"
                )
            rows.append({name: cell or None for name, cell in zip_longest(names, cells[: len(names)])})
        return rows
    return None


def _is_header(row: list[str]) -> bool:
    return any(cell.strip().lower() == "question" for cell in row)
