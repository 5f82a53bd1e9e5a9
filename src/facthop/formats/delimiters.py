"""Finds the delimiter of a text table, be it a document, a file of triples or a file of questions."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice

_DELIMITERS = "\t;,|"
_SAMPLE = 100  # rows
_HINT = re.compile(r"sep=([^\r\n])(?![^\r\n])")


def declared_delimiter(text: str) -> str | None:
    """The delimiter that Excel names in a first line such as `sep=;`."""
    return hint[1] if (hint := _HINT.match(text)) else None


def sniff_delimiter(
    lines: Sequence[str], fits: Callable[[list[str]], bool] = lambda row: len(row) > 1, ranked: str = ""
) -> str:
    """The delimiter that gives the most rows of one width. Only a row that `fits` counts. With `ranked` delimiters,
    it is one of those, and a tie goes to the earlier; without, a tie goes to the wider rows.

    It is our own because `csv.Sniffer` was right on 1,127 of 2,000 short real tables, half of them below a title,
    and this on all of them (benchmarks/value_libraries.py).
    """

    def score(delimiter: str) -> tuple[int, int]:
        try:
            rows = list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), _SAMPLE))
        except csv.Error:
            rows = []
        widths = Counter(len(row) for row in rows if fits(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return count, 0 if ranked else width

    return max(ranked or _DELIMITERS, key=score)
