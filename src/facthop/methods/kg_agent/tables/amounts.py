"""A column's numbers, all in one unit, and the way to write a result in it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np
from numpy.typing import NDArray

from facthop.methods.kg_agent.calls import CallError
from facthop.text.numerals import CURRENCY_SIGN, decimal_marks, with_decimal_point, with_minus_sign
from facthop.text.values import Quantity, currency_in, parse_quantity, unit_of
from facthop.text.words import stem

Floats = NDArray[np.float64]

CLOCK = "time"
_PLAIN = re.compile(r"[-+]?\d{1,18}(?:\.\d+)?")
_WHOLE_CELL = re.compile(
    rf"[-+]?(?:{CURRENCY_SIGN} ?|[A-Z]{{3}} )?-?\.?\d[\d.,' ]*(?:e[-+]\d\d?)? ?"
    rf"(?P<unit>%|{CURRENCY_SIGN}|°?(?:[A-Z][A-Za-z]{{0,3}}|[a-zµ][\w/]*)\.?(?: [a-z]+)?)?(?: ?\d+ ?[a-z]+)?"
)
_CLOCK = re.compile(r"(?<![\d:])(\d{1,3})((?::\d\d){1,2}(?:\.\d+)?)?(?: ?([ap])\.?m\b)?", re.IGNORECASE)
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")


@dataclass(frozen=True)
class Unit:
    """`kind` is what it measures, such as "grams" or "£", and `scale` its size in those. `written` goes on results."""

    kind: str = ""
    scale: float = 1
    written: str = ""
    is_rounded: bool = False

    @property
    def rounded(self) -> "Unit":
        """For a quotient, which is written with two decimals, or three significant digits if it is under 1."""
        return replace(self, is_rounded=True)

    def write(self, amount: float) -> str:
        if self.kind == CLOCK:
            minutes, seconds = divmod(round(abs(amount), 2), 60)
            leading = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if self.written else f"{minutes:.0f}"
            return f"{'-' * (amount < 0)}{leading}:{'0' * (seconds < 10)}{seconds:g}"
        if self.is_rounded:
            amount = round(amount, 2) if abs(amount) >= 1 else float(f"{amount:.3g}")
        digits = np.format_float_positional(float(f"{round(amount, 9):.14g}") + 0.0, trim="-")
        if re.fullmatch(CURRENCY_SIGN, self.written):
            return "-" * (amount < 0) + self.written + re.sub(r"(\.\d)$", r"\g<1>0", digits.lstrip("-"))
        return digits + " " * (self.written not in ("", "%")) + self.written


def is_amount(text: str) -> bool:
    """Whether the text is a number with at most a sign and a unit."""
    return bool(_PLAIN.fullmatch(text) or _WHOLE_CELL.fullmatch(with_minus_sign(text)) or _CLOCK.fullmatch(text))


def read_amount(text: str) -> Quantity | None:
    """The text's first number. A unit that is not known is its own kind, so it compares only with itself."""
    if _PLAIN.fullmatch(text):
        return Quantity(float(text))
    if (clock := _CLOCK.search(text)) and (clock[2] or clock[3]):
        hours = int(clock[1]) % 12 + 12 * (clock[3].lower() == "p") if clock[3] else int(clock[1])
        parts = [hours, *map(float, (clock[2] or ":00").split(":")[1:])]
        amount = sum(part * 60**place for place, part in enumerate(reversed(parts)))
        return Quantity(amount, CLOCK, 1, "h" * (len(parts) == 3))
    text = with_minus_sign(" ".join(text.split()))
    if not (found := parse_quantity(text)) or not isfinite(found.amount):
        return None
    if found.unit:
        return found if found.written_unit else replace(found, written_unit=found.unit)
    written = (whole["unit"] or "") if (whole := _WHOLE_CELL.fullmatch(text)) else ""
    is_scale = bool(written) and parse_quantity(f"1 {written}") != Quantity(1)
    if not written or is_scale or written in _ORDINAL_ENDINGS:
        return found
    return Quantity(found.amount, stem(written.lower()), 1, written)


class Amounts:
    """By a column's codes: `values` in the commonest unit, NaN where there is none, and the `kinds` of their units.

    A bare number is in the unit that the header names, or else in that of the others.
    """

    kinds: NDArray[np.str_] | None
    values: Floats

    def __init__(self, name: str, texts: Sequence[str]) -> None:
        self._name, self.kinds = name, None
        if all(map(_PLAIN.fullmatch, texts[1:])):  # the usual column, which needs no parser
            self.unit, self.values = _header_unit(name), np.array([np.nan, *map(float, texts[1:])])
            return
        texts = list(map(with_decimal_point, texts)) if decimal_marks(texts) == {","} else texts
        found = [read_amount(text) if any(map(str.isdigit, text)) else None for text in texts]
        units = Counter(Unit(q.unit, q.scale, q.written_unit) for q in found if q and q.unit)
        has_bare = sum(bool(q and not q.unit) for q in found) > units.total()
        stated = _header_unit(name)
        self.unit = stated if has_bare or not units else units.most_common(1)[0][0]
        if has_bare and units and not stated.kind:
            self.unit = replace(units.most_common(1)[0][0], written="")
        self.kinds = np.array([(q.unit or self.unit.kind) if q else "" for q in found]) if units else None
        self.values = np.array([self._converted(q) if q else np.nan for q in found], np.float64)

    def _converted(self, found: Quantity) -> float:
        return float(f"{found.amount / self.unit.scale:.15g}") if found.unit else found.amount

    def unit_among(self, codes: NDArray[np.intp]) -> Unit:
        """The one unit of these cells. Raises CallError if they cannot be brought to one."""
        kinds = [] if self.kinds is None else sorted({*self.kinds[np.unique(codes)].tolist()} - {""})
        if len(kinds) > 1:
            raise CallError(f"{self._name} mixes {kinds[0]} and {kinds[1]}, which cannot be compared or added.")
        return self.unit if not kinds or kinds[0] == self.unit.kind else Unit(kinds[0], self.unit.scale, kinds[0])

    def in_unit(self, text: str, unit: Unit) -> float:
        """A question's amount in that unit."""
        if not (found := read_amount(text)):
            raise CallError(f"{text!r} is no number, and {self._name} holds numbers.")
        if not (found.unit and unit.kind):
            return float(f"{found.amount / found.scale:.15g}")
        if found.unit != unit.kind:
            raise CallError(f"{self._name} is in {unit.written or unit.kind}, which cannot be compared with {text}.")
        return self._converted(found)


def _header_unit(name: str) -> Unit:
    """As in "Weight (kg)", "price_usd" or "Hours". A rate such as "km/h" or "Cost per day" is not in that unit."""
    if currency := currency_in(name := name.lower()):
        return Unit(currency)
    parts = re.findall(r"[^\W_]+", name.replace("(s)", ""))
    ends = [] if "/" in name or "per" in parts else [*parts[1:][-1:], *(p for p in parts[:1] if len(p) > 3)]
    found = next((unit for word in ends if (unit := unit_of(word))), None)
    return Unit(found.unit, found.scale) if found and name not in ("year", "month", "week", "day") else Unit()
