"""Which of a column's cells pass a test. Each test is made once for each distinct value."""

import operator
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.tables.amounts import is_amount
from facthop.methods.kg_agent.tables.columns import Borrowed, Column, Index, Mask, folded, unclear_date
from facthop.methods.kg_agent.tables.periods import Period, parse_period
from facthop.text.values import in_iso_form
from facthop.text.words import words

ORDERINGS: dict[str, Callable[[Any, Any], Any]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
}
_OPPOSITES = {"!=": "=", "lacks": "contains", "filled": "empty"}

Stems = tuple[str, ...]


@lru_cache(maxsize=65536)
def singular(word: str) -> str:
    """A form that a word shares with its plural."""
    return re.sub(r"(?:ies|y|(?<!s)s|es|e)$", "", word) if len(word) > 3 and word.isalpha() else word


def stems(text: str) -> Stems:
    return tuple(map(singular, words(text)))


class WordIndex:
    """The words of a column's distinct values, so that a phrase is found without reading the rows."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.stems = [stems(text) for text in texts]
        self.postings: dict[str, list[int]] = {}
        for code, own in enumerate(self.stems):
            for word in dict.fromkeys(own):
                self.postings.setdefault(word, []).append(code)
        self.by_opening: dict[str, list[str]] = {}
        for word in filter(str.isalpha, self.postings):
            self.by_opening.setdefault(word[:2], []).append(word)

    def holding(self, phrase: Stems) -> list[int]:
        """The codes of the values in which these words stand together."""
        rarest: list[int] = min((self.postings.get(word, []) for word in phrase), key=len, default=[])
        wanted = f" {' '.join(phrase)} "
        return rarest if len(phrase) == 1 else [c for c in rarest if wanted in f" {' '.join(self.stems[c])} "]


_INDEXES: WeakKeyDictionary[Column, WordIndex] = WeakKeyDictionary()


def index_of(column: Column) -> WordIndex:
    column = column.own if isinstance(column, Borrowed) else column
    if column not in _INDEXES:
        _INDEXES[column] = WordIndex(column.texts)
    return _INDEXES[column]


def passing(column: Column, rows: Index, test: str, values: Sequence[str], today: date) -> Mask:
    """For each row, whether its cell passes with any of the values. An empty cell passes only a negative test."""
    if test in _OPPOSITES:
        return ~passing(column, rows, _OPPOSITES[test], values, today)
    if test == "empty":
        return np.isin(column.codes[rows], [0, column.code_of("none") or 0])
    found = np.zeros(len(rows), bool)
    for value in values:
        found |= _passing(column, rows, test, value, today)
    return found


def _passing(column: Column, rows: Index, test: str, value: str, today: date) -> Mask:
    if test == "contains":
        return np.isin(column.codes[rows], index_of(column).holding(stems(value)))
    if column.kind == "date" and (period := _period(column, value, today)):
        return _within(column, test, period)[column.codes[rows]]
    if column.is_years and not is_amount(value.rstrip("s") + "?" * value.endswith("0s")):
        period = parse_period(value, today)
        if period and period.has_year and (test != "=" or column.code_of(value) is None):
            years = column.numbers(rows)[0]
            return _between(test, years, years, period.first.year, period.last.year)
    is_code = not column.is_pure and (column.code_of(value) is not None or not is_amount(value))
    if test == "=" and (column.kind != "number" or is_code or not any(map(str.isdigit, value))):
        code = column.code_of(value)
        return np.isin(column.codes[rows], _spellings(column, value) if code is None else [code])
    if column.kind != "number":
        raise CallError(f"{column.name} cannot be compared with {value!r} by {test}, as that needs numbers or dates.")
    numbers, unit = column.numbers(rows)
    found: Mask = ORDERINGS[test](numbers, column.amounts.in_unit(value, unit))
    return found


def _spellings(column: Column, value: str) -> list[int]:
    """The values that differ from this one only in punctuation or a plural."""
    index, wanted = index_of(column), stems(value)
    same = [code for code in index.holding(wanted) if index.stems[code] == wanted]
    return [code for code in same if folded(column.texts[code]).endswith("-") == folded(value).endswith("-")]


def _period(column: Column, value: str, today: date) -> Period | None:
    """A question's 05/03/2024 is read in the column's order."""
    if (form := in_iso_form([value], column.is_day_first).get(value, value)) is None:
        raise CallError(unclear_date(value))
    return parse_period(form, today)


def _within(column: Column, test: str, period: Period) -> Mask:
    days = column.days
    if period.weekdays:
        if test != "=":
            raise CallError("A day of the week has no before or after.")
        is_one_day: Mask = days.first == days.last
        return is_one_day & np.isin((days.first - 1) % 7, period.weekdays)
    has_years = any(found and found.has_year for found in days.periods)
    if period.has_year and has_years:
        return _between(test, days.first, days.last, period.first.toordinal(), period.last.toordinal())
    if period.has_year and period.first.month == 1 and period.last.month == 12:
        raise CallError(f"The dates in {column.name} have no year.")
    first, last = (day.month * 32 + day.day for day in (period.first, period.last))
    return _between(test, days.first_in_year, days.last_in_year, first, last)


def _between(test: str, starts: Any, ends: Any, first: float, last: float) -> Mask:
    """Compares stretches, so that "after March" starts in April and "since March" in March."""
    found: Mask = {
        "=": (ends >= first) & (starts <= last),
        ">": starts > last,
        ">=": ends >= first,
        "<": ends < first,
        "<=": starts <= last,
    }[test]
    return found
