"""The share of the figures in TAT-QA's tables that are read under their own row label and header.

python benchmarks/table_headers.py DATA/tatqa/dev.jsonl.gz

Each table is read as a CSV file, so with no merged cells or bold type to go by. A figure is right if its row's key is
the label beside it, and its column's name is unique in the row and holds the lowest header above it that has a year, or
else the lowest of all. The first 30 tables were looked at while the reader was written, and are left out.
"""

import csv
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from facthop.formats.documents.delimited import read_delimited
from facthop.formats.json_lines import read_rows

SEEN = 30
YEAR = re.compile(r"(?:19|20)\d\d")


def is_numeric(text: str) -> bool:
    return bool(re.fullmatch(r"[$€£(\s-]*\d[\d,.]*\)?\s?%?\)?", text)) and not YEAR.fullmatch(text)


def marks(table: list[list[str]]) -> Iterator[bool]:
    csv.writer(saved := io.StringIO(), lineterminator="\n").writerows(table)
    rows = [block.cells for block in read_delimited(saved.getvalue(), "table").blocks if block.cells]
    first = next((number for number, row in enumerate(table) if row[0] and any(map(is_numeric, row[1:]))), 0)
    for label, *figures in (row for row in table[first:] if row[0]):
        for column, figure in ((column, text) for column, text in enumerate(figures, 1) if is_numeric(text)):
            above = [row[column] for row in table[:first] if row[column]]
            header = ["", *above, *filter(YEAR.search, above)][-1].strip("()")
            yield any(
                value == figure and header in name and sum(name == other for other, _ in cells) == 1
                for cells in rows
                if cells[0][1] == label
                for name, value in cells[1:]
            )


def main(file: str) -> None:
    tables = [excerpt["table"]["table"] for excerpt in read_rows(Path(file))[SEEN:]]
    scored = [list(marks([[" ".join(cell.split()) for cell in row] for row in table])) for table in tables]
    right, count = sum(map(sum, scored)), sum(map(len, scored))
    print(f"{right} of {count} figures ({right / count:.1%}); {sum(map(all, scored))} of {len(scored)} tables whole")


if __name__ == "__main__":
    main(*sys.argv[1:])
