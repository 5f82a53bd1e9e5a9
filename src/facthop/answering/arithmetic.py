"""The `compute` tool's operations: a plan's comparisons, arithmetic, and dates."""

import math
import operator
import re
from datetime import date

from dateutil.relativedelta import relativedelta

from facthop.answering.lookup.comparisons import Same, compute
from facthop.text.values import Quantity, as_date, parse_value

OPERATIONS = (
    "sum",
    "product",
    "ratio",
    "average",
    "count",
    "gap",
    "days",
    "after",
    "before",
    "min",
    "max",
    "less",
    "more",
)
"""Those that a chat model is offered. A plan also has `same`, `differ`, `both` and `which`."""

_OF_PLANS = ("min", "max", "same", "differ", "less", "more", "gap", "days", "both", "which")
_OF_AMOUNTS = ("sum", "product", "ratio", "average", "min", "max", "less", "more")
_AMOUNT = re.compile(r"\d[\d,.]*\s*([^\W\d]*)")
_OF_TWO = ("ratio", "gap", "days", "after", "before", "less", "more")
_MONTH, _DAY = 2629800, 86400  # seconds, as `values` counts them


def calculate(operation: str, values: list[str], labels: list[str], are_same: Same = operator.eq) -> str | None:
    """The result, or None if the operation does not apply to these values."""
    if operation == "count":
        return str(len(set(values)))
    if len(values) < 2 or (operation in _OF_TWO and len(values) > 2) or len(labels) not in (0, len(values)):
        return None
    try:
        if operation in _OF_AMOUNTS and not _are_plain_amounts(
            values, of_one_kind=operation not in ("product", "ratio")
        ):
            return None
        if operation in _OF_PLANS:
            return compute(operation, values, labels or values, are_same)
        if operation in ("after", "before"):
            return _shifted(values[0], values[1], 1 if operation == "after" else -1)
        quantities = [found for value in values if isinstance(found := parse_value(value), Quantity)]
        if len(quantities) < len(values):
            return None
        shares = (
            Quantity(q.amount, "%", 1, "%") if "%" in text else q for q, text in zip(quantities, values, strict=True)
        )
        return _of_quantities(operation, list(shares))
    except (ArithmeticError, ValueError):
        return None


def _are_plain_amounts(values: list[str], *, of_one_kind: bool) -> bool:
    """False where reading the first number would drop something: half of "1/2", or a unit that is not known."""
    parsed = [(text, found) for text in values if isinstance(found := parse_value(text), Quantity)]
    amounts = [(_AMOUNT.findall(text), found.unit) for text, found in parsed if found.unit != "time of day"]
    if any(len(following) > 1 for following, _ in amounts):
        return False
    kinds = {unit or "".join(following).lower().removesuffix("s") for following, unit in amounts} - {""}
    return len(kinds) <= 1 or not of_one_kind


def _of_quantities(operation: str, quantities: list[Quantity]) -> str | None:
    first, measured = quantities[0], [quantity for quantity in quantities if quantity.unit or quantity.written_unit]
    is_one_unit = len({quantity.unit for quantity in measured}) <= 1
    if operation in ("sum", "average") and is_one_unit:
        unit = (measured or quantities)[0]
        total = sum(quantity.amount / unit.scale if quantity.unit else quantity.amount for quantity in quantities)
        return _written(total / (len(quantities) if operation == "average" else 1), unit)
    if operation == "product":
        factors = [quantity for quantity in measured if quantity.written_unit != "%"]
        product = math.prod(q.amount / q.scale / (100 if q.written_unit == "%" else 1) for q in quantities)
        money = [quantity for quantity in factors if quantity.unit and not quantity.unit[0].isalpha()]
        return _written(product, (money or factors or [Quantity(1)])[0])
    if operation == "ratio":
        second = quantities[1]
        if first.unit and first.unit == second.unit:
            return _written(first.amount / second.amount, Quantity(1))
        return _written(first.amount / first.scale / (second.amount / second.scale), first)
    return None


def _written(amount: float, like: Quantity) -> str:
    if like.unit == "%":
        return f"{round(amount, 6):.15g}%"
    if like.unit and not like.unit[0].isalpha():
        return f"{like.unit}{amount:,.2f}".removesuffix(".00")
    return f"{round(amount, 6):.15g} {like.written_unit}".strip()


def _shifted(start: str, length: str, sign: int) -> str | None:
    day, duration = as_date(parse_value(start)), parse_value(length)
    if not (day and day.year and day.month and day.day and isinstance(duration, Quantity)):
        return None
    if duration.unit != "seconds":
        return None
    if duration.scale >= _MONTH:
        change = relativedelta(months=sign * round(duration.amount / _MONTH))
    else:
        change = relativedelta(days=sign * round(duration.amount / _DAY))
    return (date(day.year, day.month, day.day) + change).isoformat()
