"""Compares the values of a graph as numbers, quantities or dates, and never orders them as text."""

import operator
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from facthop.methods.kg_agent.calls import CallError
from facthop.text.numerals import decimal_marks, with_decimal_point
from facthop.text.values import Date, Quantity, as_date, find_values, in_iso_form, minutes_in, parse_value, typed_form
from facthop.text.words import unaccent

Order = tuple[float, ...]

_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_XSD_DATE = re.compile(r"(-?\d{4})(?:-(0[1-9]|1[0-2])(?:-(\d\d)(?:T[\d:.]+)?)?)?(?:Z|[+-]\d\d:\d\d)?")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,3})?")
_AMOUNT = re.compile(r"\(?[-−]?[$€£]? ?\d[\d,.' ]*(?: ?[$€£])?(?:[a-z%]+ ?){0,2}\)?")


@lru_cache(maxsize=65536)
def _typed(text: str) -> Date | Quantity | None:
    if _PLAIN_NUMBER.fullmatch(text):
        return Quantity(float(text))
    if match := _XSD_DATE.fullmatch(text):
        return Date(int(match[1]), *(int(part) for part in match.groups()[1:] if part))
    return parse_value(text)


def is_only_a_value(text: str) -> bool:
    """Whether the text is a number or date and no more. Apollo 13 holds a number, and is not equal to it."""
    text = unaccent(text)  # which also narrows full-width digits
    return any(pattern.fullmatch(text) for pattern in (_PLAIN_NUMBER, _XSD_DATE, _AMOUNT)) or bool(typed_form(text))


def _is_no_code(text: str) -> bool:
    """Whether it is a plain number. Room 12a, version 1.2.3 and a phone number are equal only as text."""
    if not is_only_a_value(text):
        return False
    if getattr(_typed(text), "unit", True):
        return True
    text = unaccent(text)
    return bool(_PLAIN_NUMBER.fullmatch(text) or typed_form(text)) or find_values(text) == [(0, len(text))]


def settled(values: Collection[str], beside: Collection[str] = ()) -> dict[str, str]:
    """The likes of 05/03/2024 and 1.200 in a form that can be compared, as they and those `beside` them show."""
    if decimal_marks([*values, *beside]) == {","}:
        return {text: with_decimal_point(text) for text in values}
    forms = {text: form for text, form in in_iso_form([*values, *beside]).items() if text in values}
    if unclear := [text for text, form in forms.items() if form is None]:
        raise CallError(
            f"It is unclear whether {unclear[0]} has the day or the month first. Write it as year-month-day."
        )
    return {text: form for text, form in forms.items() if form}


def order_of(values: Sequence[str]) -> str | None:
    """ "number" or "date" if most of the values are one; a number that may be a year counts as a date."""
    return _order_of(tuple(values))


@lru_cache(maxsize=4096)
def _order_of(values: tuple[str, ...]) -> str | None:
    values = tuple(value for value in values if value not in in_iso_form([value])) or ("2000",) * len(values)
    typed = [found for value in values if is_only_a_value(value) and (found := _typed(value))]
    if 2 * len(typed) <= len(values):
        return None
    dates = [date for found in typed if (date := as_date(found)) and (date is found or 1000 < (date.year or 0) < 2100)]
    return "date" if len(dates) == len(typed) else "number"


def as_count(text: str) -> int:
    """The k of "the top k", or 0 if the text is no such number."""
    found = _typed(text)
    is_count = isinstance(found, Quantity) and not found.unit and found.amount in range(1, 101)
    return int(found.amount) if isinstance(found, Quantity) and is_count else 0


def _orders(one: str, other: str) -> tuple[Order, Order] | None:
    """Sort keys for the two, as precise as the less precise, so that a year matches any date within it."""
    first, second = _typed(one), _typed(other)
    if isinstance(first, Quantity) and isinstance(second, Quantity):
        is_one_kind = first.unit == second.unit or not (first.unit and second.unit)
        # A bare number is in the other's written unit.
        amounts = (a.amount * (1 if a.unit else b.scale) for a, b in ((first, second), (second, first)))
        return ((float(f"{next(amounts):.15g}"),), (float(f"{next(amounts):.15g}"),)) if is_one_kind else None
    start, end = as_date(first), as_date(second)
    if start is None or end is None or (start.year is None) != (end.year is None):
        return None
    known = [(a, b) for a, b in zip(start.parts, end.parts, strict=True) if a is not None and b is not None]
    return tuple(a for a, _ in known), tuple(b for _, b in known)


def passes(value: str, symbol: str, wanted: str) -> bool:
    if symbol in _ORDERINGS:
        if _typed(wanted) is None:
            raise CallError(f"{wanted!r} is no number or date, so only = and != apply to it.")
        orders = _orders(value, wanted)
        return orders is not None and bool(_ORDERINGS[symbol](*orders))
    orders = _orders(value, wanted) if _is_no_code(wanted) and _is_no_code(value) else None
    return (value == wanted if orders is None else orders[0] == orders[1]) == (symbol == "=")


def ordered(values: Iterable[str]) -> dict[str, Order]:
    """Sort keys for those that are numbers or dates. Refuses a mix of kinds, which has no order."""
    typed = {value: found for value in values if (found := _typed(value)) is not None}
    quantities = {value: found for value, found in typed.items() if isinstance(found, Quantity)}
    if typed and len(quantities) == len(typed) and len({q.unit for q in quantities.values()} - {""}) <= 1:
        return {value: (found.amount,) for value, found in quantities.items()}
    dates = {value: date for value, found in typed.items() if (date := as_date(found))}
    if not typed or len(dates) < len(typed) or len({date.year is None for date in dates.values()}) > 1:
        raise CallError("Those values are not numbers or dates of one kind, so they have no order.")
    return {value: (*(part or 0 for part in date.parts), minutes_in(value) or 0) for value, date in dates.items()}
