"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from itertools import accumulate, islice

from facthop.errors import InputError
from facthop.formats.layout import Layout, table_block
from facthop.formats.tables import header_of, label_rows
from facthop.text import trim

_DELIMITERS = "\t;,|"
_SAMPLE = 20_000
_COLUMN_NAME = re.compile(r"[^\W\d][^.:!?]{0,39}\.?")


def read_delimited(text: str, title: str) -> Layout:
    lines = io.StringIO(text).readlines()
    offsets = [0, *accumulate(map(len, lines))]
    skipped = int(text.startswith("sep=") and len(lines[0].strip("\n")) == 5)  # Excel's hint
    delimiter = text[4] if skipped else _delimiter(lines)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)
    rows, spans = [], []
    first = skipped
    try:
        for row in reader:
            span = trim(text, offsets[first], offsets[reader.line_num + skipped])
            if reader.line_num + skipped > first + 1 and text.count('"', *span) % 2:
                raise csv.Error("a quotation mark is never closed")
            if "".join(row).strip():
                rows.append([" ".join(cell.split()) for cell in row])
                spans.append(span)
            first = reader.line_num + skipped
    except csv.Error as error:
        raise InputError(f"line {first + 1} is not a table row ({error}); correct it and add it again") from error
    header = None if (place := header_of(rows)) is None else rows[place]
    for row, (start, _) in zip(rows, spans, strict=True):
        if header and any(row[len(header) :]):
            raise InputError(
                f"line {text.count(chr(10), 0, start) + 1} has more cells than the header's {len(header)}; "
                f"put quotation marks around cells that hold {delimiter!r}"
            )
    notes: list[str] = []
    labelled = label_rows(rows, title, notes=notes if delimiter == ";" else None)
    blocks = [block for span, cells in zip(spans, labelled, strict=True) for block in table_block(span, cells)]
    return Layout(title, text, blocks, notes)


def is_table(text: str) -> bool:
    """Whether text under another ending is one: every line has as many cells, below a header of short names."""
    lines = [line for line in text[:_SAMPLE].split("\n")[: None if len(text) <= _SAMPLE else -1] if line.strip()]
    delimiter = _delimiter(lines)
    try:
        rows = list(csv.reader(lines, delimiter=delimiter))
    except csv.Error:
        return False
    if len(rows) < 3 or len({len(row) for row in rows}) > 1 or len(rows[0]) < 2:
        return False
    is_prose = delimiter in ",;" and all(f"{delimiter} " in line for line in lines[1:])
    return not is_prose and all(_COLUMN_NAME.fullmatch(name.strip()) for name in rows[0])


def _delimiter(lines: list[str]) -> str:
    """The delimiter that splits the most rows into the same number of cells."""

    def agreement(delimiter: str) -> tuple[int, int]:
        try:
            widths = Counter(map(len, islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 100)))
        except csv.Error:
            return 0, 0
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))

    return max(_DELIMITERS, key=agreement)
