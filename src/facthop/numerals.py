"""Tells 1.234,5 from 1,234.5 by the numbers around it."""

import re
from collections.abc import Iterable

from facthop.text import has_digit

_AMOUNT = re.compile(r"([-−+(]?(?:[$€£] ?|[A-Z]{3} )?-?)(\d[\d.,' ]*(?<=\d))( ?(?:[^\W\d]{1,4}|[$€£%])?\)?)")
_WITH_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d+)(?:,\d+)?")
_WITH_POINT = re.compile(r"(?:[1-9]\d{0,2}(?:(?:,\d\d)*[,' ]\d{3})+|\d+)(?:\.\d+)?")
_NETWORK_ADDRESS = re.compile(r"(?:[12]\d\d\.){3}[12]\d\d")
_AMOUNT_SHARE = 0.7  # of the texts that have a digit


def _marks(text: str) -> set[str]:
    """The decimal marks under which it is an amount."""
    if not (amount := _AMOUNT.fullmatch(text)) or _NETWORK_ADDRESS.fullmatch(text):
        return set()
    return {mark for mark, form in ((",", _WITH_COMMA), (".", _WITH_POINT)) if form.fullmatch(amount[2])}


def decimal_marks(texts: Iterable[str]) -> set[str] | None:
    """Those that some of the amounts can only have been written with. None if the texts are not amounts."""
    possible = [_marks(text) for text in texts if has_digit(text)]
    if sum(map(bool, possible)) <= _AMOUNT_SHARE * len(possible):
        return None
    return {mark for marks in possible if len(marks) == 1 for mark in marks}


def with_decimal_point(text: str) -> str:
    """An amount that is written with a decimal comma. Other text stays as it is."""
    if not (amount := _AMOUNT.fullmatch(text)) or "," not in _marks(text) or not re.search("[.,]", amount[2]):
        return text
    return amount[1] + re.sub("[.' ]", "", amount[2]).replace(",", ".") + amount[3]
