"""How amounts are written: decimal marks, which the numbers around them tell apart, and signs."""

import re
from collections.abc import Iterable

from facthop.text.words import has_digit

CURRENCY_SIGN = "[$€£¥₹₩]"

_UNSIGNED = rf"(?:{CURRENCY_SIGN} ?|[A-Z]{{3}} ?)?\d[\d.,' ]*(?<=\d)(?: ?(?:[A-Za-z]{{1,4}}|{CURRENCY_SIGN}|%))?"
_NEGATIVE = re.compile(
    rf"(?P<before>{CURRENCY_SIGN}?) ?(?:\( ?({_UNSIGNED}) ?\)|[-–−] ?({_UNSIGNED})|({_UNSIGNED})[-–−])(?P<after> ?%?)"
)
_AMOUNT = re.compile(r"([-−+(]?(?:[$€£] ?|[A-Z]{3} )?-?)(\d[\d.,' ]*(?<=\d))( ?(?:[^\W\d]{1,4}|[$€£%])?\)?)")
_WITH_COMMA = re.compile(r"(?:[1-9]\d{0,2}(?:[.' ]\d{3})+|\d+)(?:,\d+)?")
_WITH_POINT = re.compile(r"(?:[1-9]\d{0,2}(?:(?:,\d\d)*[,' ]\d{3})+|\d+)(?:\.\d+)?")
_NETWORK_ADDRESS = re.compile(r"(?:[12]\d\d\.){3}[12]\d\d")
_AMOUNT_SHARE = 0.7  # of the texts that have a digit


def _marks(text: str) -> set[str]:
    """The decimal marks under which the text is an amount."""
    if not (amount := _AMOUNT.fullmatch(text)) or _NETWORK_ADDRESS.fullmatch(text):
        return set()
    return {mark for mark, form in ((",", _WITH_COMMA), (".", _WITH_POINT)) if form.fullmatch(amount[2])}


def decimal_marks(texts: Iterable[str]) -> set[str] | None:
    """The decimal marks that some of the amounts can only have been written with. None if the texts are not amounts."""
    possible = [_marks(text) for text in texts if has_digit(text)]
    if sum(map(bool, possible)) <= _AMOUNT_SHARE * len(possible):
        return None
    return {mark for marks in possible if len(marks) == 1 for mark in marks}


def with_decimal_point(text: str) -> str:
    """The amount with a decimal point in place of its decimal comma. Other text stays as it is."""
    if not (amount := _AMOUNT.fullmatch(text)) or "," not in _marks(text) or not re.search("[.,]", amount[2]):
        return text
    return amount[1] + re.sub("[.' ]", "", amount[2]).replace(",", ".") + amount[3]


def with_minus_sign(text: str) -> str:
    """An amount in brackets, after a dash or before a closing minus, as -300. Other text stays as it is."""
    if not (match := _NEGATIVE.fullmatch(text)):
        return text
    amount = match["before"] + (match[2] or match[3] or match[4]) + match["after"]
    return re.sub(r"(?=\d)", " -", amount, count=1).strip()
