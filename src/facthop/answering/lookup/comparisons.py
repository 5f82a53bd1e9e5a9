"""The comparisons of a plan, computed from the values found."""

from collections.abc import Callable
from datetime import date

from facthop.text.values import Date, Quantity, as_date, comparable, parse_value
from facthop.text.words import has_digit, key

Same = Callable[[str, str], bool | None]
"""Whether two values name the same thing, or None if that cannot be told."""


def compute(operation: str, values: list[str], labels: list[str], are_same: Same) -> str | None:
    """The result, or None if the values cannot be compared or tie."""
    if operation in ("both", "which"):
        return _of_checks(operation, list(map(key, values)), labels)
    if operation in ("same", "differ"):
        verdicts = [_same(values[0], other, are_same) for other in values[1:]]
        return None if None in verdicts else "yes" if all(verdicts) == (operation == "same") else "no"
    if operation in ("gap", "days"):
        return _difference(values, in_days=operation == "days")
    order = comparable(values)
    if order is None:
        return None
    if operation in ("less", "more"):
        if order[0] == order[1] and parse_value(values[0]) != parse_value(values[1]):
            return None  # "1990" and "May 1990" are in no known order
        return "yes" if (order[0] < order[1] if operation == "less" else order[0] > order[1]) else "no"
    chosen = min(order) if operation == "min" else max(order)
    return labels[order.index(chosen)] if order.count(chosen) == 1 else None


def _of_checks(operation: str, verdicts: list[str], labels: list[str]) -> str | None:
    if not set(verdicts) <= {"yes", "no"}:
        return None
    if operation == "both":
        return "no" if "no" in verdicts else "yes"
    return labels[verdicts.index("yes")] if verdicts.count("yes") == 1 else None


def _same(one: str, other: str, are_same: Same) -> bool | None:
    """Whether two values are the same.

    Numbers and dates are compared, and two spellings of a name are put to the model. A date against something that is
    none shows that the wrong thing was looked up.
    """
    if any(isinstance(parse_value(text), Date) for text in (one, other)) and has_digit(one) != has_digit(other):
        return None
    if has_digit(one) and has_digit(other):
        order = comparable([one, other])
        are_names = all(
            any(map(str.isupper, text)) and not isinstance(parse_value(text), Date) for text in (one, other)
        )
        if order is not None and not are_names:
            return order[0] == order[1]
    return key(one) == key(other) or are_same(one, other)


def _difference(values: list[str], *, in_days: bool) -> str | None:
    one, other = map(parse_value, values)
    if isinstance(one, Quantity) and isinstance(other, Quantity) and not in_days:
        if comparable(values) is None:
            return None
        amount = f"{round(abs(one.amount - other.amount) / one.scale, 6):.15g}"
        if one.unit and not one.unit[0].isalpha():
            return f"{one.unit}{float(amount):,.2f}".removesuffix(".00")
        return f"{amount} {one.written_unit}".strip()
    first, second = as_date(one), as_date(other)
    if first is None or second is None or (first.year is None) != (second.year is None):
        return None
    if in_days:
        days = [_day_number(found) for found in (first, second)]
        return None if days[0] is None or days[1] is None else str(abs(days[0] - days[1]))
    order = comparable(values)
    if order is None or first.year is None:
        return None
    earlier, later = sorted(order)
    return str(int(later[0] - earlier[0]) - (later[1:] < earlier[1:]))


def _day_number(found: Date) -> int | None:
    try:
        return date(found.year or 2001, found.month or 0, found.day or 0).toordinal()
    except ValueError:
        return None
