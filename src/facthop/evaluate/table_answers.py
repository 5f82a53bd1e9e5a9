"""Whether an answer about a table is right: the whole set must match, with numbers and dates compared as values."""

import csv
import io
import re
from collections.abc import Sequence
from functools import lru_cache

from facthop.methods.kg_agent.tables.amounts import is_amount, read_amount
from facthop.methods.kg_agent.tables.columns import folded
from facthop.text.values import Date, parse_value

_ASIDE = re.compile(r"(?<=\S)(?: ?\[[^\]]*\]| \([^)]*\)|[•♦†‡*#+])+$")


@lru_cache(maxsize=65536)
def plain_form(text: str) -> str:
    """The text as WikiTableQuestions' scorer compares it: without case, accents, outer quotation marks or a closing
    aside."""
    return _ASIDE.sub("", _ASIDE.sub("", folded(text)).strip('"')).strip('" ').removesuffix(".")


@lru_cache(maxsize=65536)
def value_of(text: str) -> float | Date | None:
    """The number, in the unit that it is written in, or the date, if the text is no more than that."""
    if len(text := plain_form(text)) < 22 and isinstance(day := parse_value(text), Date):
        return day
    found = read_amount(text) if is_amount(text) else None
    return found.amount / found.scale if found else None


def is_same(given: str, wanted: str) -> bool:
    """Whether two members match. A number with decimals may be rounded to fewer. A group's member is compared in its
    two parts."""
    if plain_form(given) == plain_form(wanted):
        return True
    if ": " in given and ": " in wanted:
        return all(map(is_same, given.rsplit(": ", 1), wanted.rsplit(": ", 1)))
    one, other = value_of(given), value_of(wanted)
    if not (isinstance(one, float) and isinstance(other, float)):
        return one is not None and one == other
    places = min(len(found[1]) if (found := re.search(r"\.(\d+)", text)) else 0 for text in (given, wanted))
    return abs(one - other) <= (0.51 * 10**-places if places else 1e-6)


def is_right(members: Sequence[str], wanted: Sequence[str]) -> bool:
    members = list({plain_form(member): member for member in members}.values())
    if not 0 < len(members) == len(set(map(plain_form, wanted))):
        return False
    return all(any(is_same(member, one) for member in members) for one in wanted)


def as_csv(grid: Sequence[Sequence[str]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(grid)
    return text.getvalue()
