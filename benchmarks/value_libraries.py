"""Our readers of dates, numbers, units and delimiters beside dateparser, babel, pint and `csv.Sniffer`.

    pip install dateparser babel pint
    python benchmarks/value_libraries.py DATA

DATA holds wikitables/ and corpus/. Where both read a value, it counts how often they agree, and it prints examples of
the rest, since neither side is the truth.
"""

import csv
import io
import math
import random
import re
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pint
from babel.numbers import format_decimal, parse_decimal
from dateparser.date import DateDataParser
from dateparser.search import search_dates
from xlrd.formatting import std_format_strings

from facthop.formats.delimiters import sniff_delimiter
from facthop.formats.documents.office.number_formats import shown_number
from facthop.formats.json_lines import read_rows
from facthop.text.periods import dates_in
from facthop.text.values import Date, parse_quantity, parse_value, unit_of
from facthop.text.words import has_digit, plain_sentences

COLLECTIONS = ("based-cooking", "buckley-soil-lab", "irish-employment-acts", "sourcegraph-benefits", "loomio-coop")
LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl"]
FIRST_USES = {
    "facthop": ("from facthop.text.values import parse_value as p; p('3 May 2020')", ()),
    "dateparser": ("import dateparser as d; d.parse('3 May 2020', languages=['en'])", ("regex", "pytz", "tzlocal")),
    "babel": ("from babel.numbers import parse_decimal as p; p('1,5', 'de')", ()),
    "pint": ("import pint; pint.UnitRegistry()('3 km')", ("flexcache", "flexparser")),
}
# Two unlike defaults show which parts of a date the text gives.
PARSERS = [
    DateDataParser(LANGUAGES, settings={"RELATIVE_BASE": base, "PARSERS": ["absolute-time"]})
    for base in (datetime(2000, 1, 1), datetime(2004, 3, 2))
]
UNITS = pint.UnitRegistry()


def our_date(text: str) -> str | None:
    return str(value) if isinstance(value := parse_value(text), Date) else None


def their_date(text: str) -> str | None:
    one, other = (parser.get_date_data(text) for parser in PARSERS)
    if not (a := one.date_obj) or not (b := other.date_obj) or a.month != b.month or one.period == "year":
        return None
    return str(Date(a.year if a.year == b.year else None, a.month, a.day if one.period == "day" else None))


def their_years(sentence: str) -> list[int]:
    found = search_dates(sentence, ["en"], {"REQUIRE_PARTS": ["year"], "PARSERS": ["absolute-time"]})
    return [moment.year for _, moment in found or ()]


def our_unit(word: str) -> str | None:
    unit = unit_of(word.lower())
    return unit and their_unit(f"{unit.scale} {unit.unit.replace('watt hours', 'Wh')}")


def their_unit(word: str) -> str:
    return f"{UNITS.Quantity(word).to_base_units():.4g~}"


def compare(name: str, values: list[Any], ours: Callable[[Any], Any], theirs: Callable[[Any], Any]) -> None:
    results, costs = [], []
    for read in (ours, theirs):
        started = time.process_time()
        results.append([attempt(read, value) for value in values])
        costs.append(1e6 * (time.process_time() - started) / len(values))
    groups = defaultdict(list)
    for value, a, b in zip(values, *results, strict=True):
        if a is None or b is None:
            group = "neither" if a is b else "only ours" if b is None else "only theirs"
        else:
            group = "agree" if (math.isclose(a, b) if isinstance(a, float) else a == b) else "differ"
        groups[group].append(f"{str(value)[:60]!r}: {a}, {b}")
    print(f"\n{name}: {len(values)} values; {costs[0]:.0f} µs each by ours, {costs[1]:.0f} by theirs")
    for group, found in sorted(groups.items()):
        examples = [] if group in ("agree", "neither") else Counter(found).most_common(25)
        print(f"  {group}: {len(found)}", *(f"{count} of {example}" for example, count in examples), sep="\n    ")


def attempt(read: Callable[[Any], Any], value: Any) -> Any:
    try:
        return result if (result := read(value)) != [] else None
    except Exception:  # each library refuses a value with errors of its own
        return None


def as_text(rows: list[list[str]], delimiter: str) -> str:
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([" ".join(c.split()) for c in row] for row in rows)
    return text.getvalue()


def main(data: Path) -> None:
    for name, (code, needs) in FIRST_USES.items():
        script = f"import time, facthop; t = time.process_time(); {code}; print(time.process_time() - t)"
        seconds = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(2))
        files = (file for each in (name, *needs) for file in distribution(each).files or () if name != "facthop")
        print(f"{name}: {seconds:.2f} CPU seconds to the first value, {sum(f.size or 0 for f in files) / 1e6:.1f} MB")

    def sample(values: Any, count: int) -> list[Any]:
        return random.Random(0).sample(sorted(set(values)), count)

    tables = read_rows(data / "wikitables/tables.jsonl.gz")
    cells = [pair for t in tables for row in t["rows"] for pair in zip(t["header"], row, strict=False)]
    cells = [(name.lower(), cell) for name, cell in cells if has_digit(cell) and len(cell) <= 40]
    texts = (row["text"] for name in COLLECTIONS for row in read_rows(data / f"corpus/{name}.jsonl.gz"))
    sentences = [plain for text in texts for _, plain, _ in plain_sentences(text) if has_digit(plain)]

    dates = sample((cell for name, cell in cells if name == "date"), 1000)
    compare('Cells under "Date"', dates, our_date, their_date)
    scores = sample((cell for name, cell in cells if name in ("score", "result", "record")), 500)
    compare("Scores, which are no dates", scores, our_date, their_date)
    compare("Years in sentences", sample(sentences, 300), lambda s: [int(d[:4]) for *_, d in dates_in(s)], their_years)
    amounts = sample((cell for _, cell in cells if re.fullmatch(r"\W{0,2}\d[\d.,' ]*\D{0,6}", cell)), 2000)
    compare(
        "Amounts", amounts, lambda s: (q := parse_quantity(s)).amount / q.scale, lambda s: float(parse_decimal(s, "en"))
    )
    compare(
        "Excel's built-in formats, without grouping",
        sorted({*std_format_strings.values()}),
        lambda code: shown_number(45123.25, code),
        lambda code: format_decimal(45123.25, code, "en", group_separator=False, decimal_quantization=False),
    )
    after_numbers = re.findall(r"\b\d+ ?([A-Za-z]+)\b", "\n".join([*sentences, *(cell for _, cell in cells)]))
    compare("Words after a number", random.Random(0).sample(after_numbers, 2000), our_unit, their_unit)
    samples = [
        (delimiter, title + as_text([table["header"], *table["rows"][:6]], delimiter))
        for table in tables[:250]
        for delimiter in "\t;,|"
        for title in ("", "Report, May 2024\n")
    ]
    ours = sum(sniff_delimiter(text.splitlines(True)) == wanted for wanted, text in samples)
    theirs = sum(attempt(lambda s: csv.Sniffer().sniff(s, "\t;,|").delimiter, t) == wanted for wanted, t in samples)
    print(f"\nDelimiters of {len(samples)} tables: ours is right on {ours}, and csv.Sniffer on {theirs}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
