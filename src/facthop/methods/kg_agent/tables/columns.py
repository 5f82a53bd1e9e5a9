"""A table's column: each row's code for one of the distinct texts, and what those mean as numbers or dates."""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.tables.amounts import Amounts, Floats, Unit, is_amount
from facthop.methods.kg_agent.tables.periods import Period, period_of
from facthop.text.values import Date, in_iso_form, is_day_first, minutes_in, parse_value
from facthop.text.words import has_digit, unaccent

Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Kind = Literal["text", "number", "date"]

_BLANKS = frozenset(("", "-", "--", "n/a", "null", "?"))
_YES = frozenset(("yes", "y", "true", "x", "✓", "✔"))
_NO = frozenset(("no", "n", "false", "✗", "✘"))
_SAMPLE = 60
_TYPED_SHARE = 0.6
# An id, a phone number or an address.
_CODE = re.compile(r"[^\W\d]+[-_/]?\d[\w/-]*|0\d[\d ()-]{3,}|\S+@\S+|\d+\w? [A-Z][a-z]+ [A-Z].*")
_YEAR = re.compile(r"(?:1\d|20)\d\d\b(?![.,]\d)")
_MINUTES_A_DAY = 1440


def folded(text: str) -> str:
    """The form in which two spellings of a cell are equal. Signs stay, since B- is not B."""
    return " ".join(unaccent(text).casefold().split())


@dataclass(frozen=True)
class Days:
    """By code: the ordinals of a date's first and last day, the same within a leap year, and a key to sort by."""

    first: Floats
    last: Floats
    first_in_year: Floats
    last_in_year: Floats
    order: Floats
    periods: list[Period | None]


class Column:
    """A dictionary-encoded column, whose code 0 is the empty cell. All else is lazy, and from the distinct texts."""

    def __init__(self, name: str, cells: Sequence[str]) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def _encoded(self) -> tuple[list[str], dict[str, int], Index]:
        distinct, size = list(dict.fromkeys(self.cells)), len(self.cells)
        names_rows = len(distinct) == size and 2 * sum(text[:1].isalpha() for text in distinct) > size
        blanks = (blank for blank in _BLANKS if not (names_rows and blank.isalpha()))  # "null" may be a name
        by_form = dict.fromkeys(blanks, 0)
        unused = len(by_form) - 1
        codes = [by_form.setdefault(form, len(by_form) - unused) for form in map(folded, distinct)]
        present, firsts = np.unique(codes, return_index=True)
        texts = ["", *map(distinct.__getitem__, firsts[present > 0].tolist())]
        by_row = (
            codes if len(distinct) == size else map(dict(zip(distinct, codes, strict=True)).__getitem__, self.cells)
        )
        return texts, by_form, np.fromiter(by_row, np.intp, size)

    @property
    def texts(self) -> list[str]:
        """Each distinct value, as it is first spelt."""
        return self._encoded[0]

    @cached_property
    def codes(self) -> Index:
        return self._encoded[2]

    def among(self, forms: Set[str]) -> set[str]:
        """Those of these folded texts that it holds."""
        return {form for form in self._encoded[1].keys() & forms if self._encoded[1][form]}

    def code_of(self, text: str) -> int | None:
        return self._encoded[1].get(folded(text))

    @cached_property
    def sample(self) -> list[str]:
        """Distinct values from all over the column."""
        return self.texts[1 :: max(len(self.texts) // _SAMPLE, 1)]

    @cached_property
    def filled(self) -> int:
        return int(np.count_nonzero(self.codes))

    @property
    def is_unique(self) -> bool:
        return self.filled == len(self.texts) - 1

    @cached_property
    def _typing(self) -> tuple[Kind, bool]:
        some = [text for text in self.sample if has_digit(text)]
        words = [code for code, text in enumerate(self.texts[:_SAMPLE]) if text and not has_digit(text)]
        # "None" or "TBC" may stand in many rows of a column of numbers.
        if not some or (len(some) < _TYPED_SHARE * len(self.sample) and len(words) > 2):
            return "text", False
        dated = [text for text in some if in_iso_form([text]) or isinstance(parse_value(text), Date)]
        if len(dated) >= _TYPED_SHARE * len(some) and sum(map(len, dated)) <= 45 * len(dated):
            return "date", all(len(text) < 20 for text in dated)
        numbers = [text for text in some if not _CODE.fullmatch(text) and re.match(r"[^\d]{0,6}\d", text)]
        if len(numbers) < _TYPED_SHARE * len(some):
            return "text", False
        return "number", sum(map(is_amount, numbers)) >= 0.9 * len(self.sample)

    @property
    def kind(self) -> Kind:
        """A column of numbers may have words beside them, as in "W 31-14". Its cells are then text too."""
        return self._typing[0]

    @property
    def is_pure(self) -> bool:
        """Whether its cells are numbers or dates and nothing more."""
        return self._typing[1]

    @cached_property
    def is_years(self) -> bool:
        years = [text for text in self.sample if _YEAR.match(text)]
        return self.kind == "number" and len(years) >= 0.8 * len(self.sample)

    @cached_property
    def yes_texts(self) -> list[str] | None:
        """How it writes "yes", if it is a column of yes and no."""
        forms = {folded(text): text for text in self.sample}
        is_boolean = bool(forms) and forms.keys() <= _YES | _NO
        return ([text for form, text in forms.items() if form in _YES] or ["yes"]) if is_boolean else None

    @cached_property
    def amounts(self) -> Amounts:
        return Amounts(self.name, self.texts)

    @cached_property
    def is_day_first(self) -> bool | None:
        return is_day_first(self.texts)

    @cached_property
    def days(self) -> Days:
        """The dates, by code. Raises CallError if the column does not show whether the day or the month is first."""
        forms = in_iso_form(self.texts)
        if unclear := [text for text, form in forms.items() if form is None]:
            raise CallError(unclear_date(unclear[0]))
        values = [
            Date(int(t)) if _YEAR.fullmatch(t) else parse_value(forms.get(t) or _without_time(t)) for t in self.texts
        ]
        periods = [period_of(value) if isinstance(value, Date) else None for value in values]
        ends = np.array([_ends(period) if period else [np.nan] * 4 for period in periods], np.float64).T
        minutes = np.array([(minutes_in(text) or 0) if ":" in text else 0 for text in self.texts])
        return Days(ends[0], ends[1], ends[2], ends[3], ends[0] + minutes / _MINUTES_A_DAY, periods)

    def numbers(self, rows: Index) -> tuple[Floats, Unit]:
        """The rows' values on one scale, NaN where there is none. Dates are in days."""
        codes = self.codes[rows]
        if self.kind == "text":
            raise CallError(f"{self.name} holds neither numbers nor dates.")
        if self.kind == "date":
            return self.days.order[codes], Unit("date")
        return self.amounts.values[codes], self.amounts.unit_among(codes)


class Computed(Column):
    """A column of numbers that a program worked out. It keeps them exact, and writes them only to be shown."""

    def __init__(self, name: str, values: Floats, unit: Unit) -> None:
        self.name, self._values, self._unit = name, values, unit

    @cached_property
    def cells(self) -> list[str]:  # type: ignore[override]
        return ["" if np.isnan(value) else self._unit.write(value) for value in self._values.tolist()]

    @cached_property
    def _typing(self) -> tuple[Kind, bool]:
        return "number", True

    def numbers(self, rows: Index) -> tuple[Floats, Unit]:
        return self._values[rows], self._unit


class Borrowed(Column):
    """Another table's column, seen through a join. `rows` has the other's row for each of this table's, or -1."""

    def __init__(self, name: str, own: Column, rows: Index) -> None:
        self.name, self.own, self.rows = name, own, rows

    @cached_property
    def cells(self) -> list[str]:  # type: ignore[override]
        return [self.texts[code] for code in self.codes.tolist()]

    @cached_property
    def _encoded(self) -> tuple[list[str], dict[str, int], Index]:
        texts, by_form, codes = self.own._encoded
        return texts, by_form, np.where(self.rows < 0, 0, codes[self.rows])

    @cached_property
    def amounts(self) -> Amounts:
        return self.own.amounts


def unclear_date(text: str) -> str:
    return f"It is unclear whether {text} has the day or the month first. Write it as year-month-day."


def _without_time(text: str) -> str:
    return re.sub(r" \d\d?:\d\d.*", "", text) if "/" in text else text


def _ends(period: Period) -> list[int]:
    days = period.first, period.last
    return [*(day.toordinal() for day in days), *(day.month * 32 + day.day for day in days)]
