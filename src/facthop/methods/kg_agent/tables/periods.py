"""The stretch of days that a question's date means: a day, a month, a quarter, a year, or one relative to today."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from facthop.text.values import Date, Quantity, parse_quantity, parse_value

LEAP_YEAR = 2000
"""Stands in for the year of a date that has none."""
# Not calendar's names, which follow the locale.
MONTHS: tuple[str, ...] = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_PLACES = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_DAYS_AWAY = {"yesterday": -1, "today": 0, "tomorrow": 1}
_UNITS_AWAY = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
_UNIT = "day|week|month|quarter|year"
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
_OF_YEAR = r"(?:,? (?:of |in )?(?P<year>\d{4}|(?:last|this|next) year))?"
_FORMS = {
    "near": rf"(?P<day>{'|'.join(_DAYS_AWAY)})",
    "part": rf"(?:(?P<short>[qh])(?P<number>[1-4])|(?P<place>{'|'.join(_PLACES)}) (?P<part>quarter|half(?= of)))"
    + rf"(?: of the year)?{_OF_YEAR}",
    "month": rf"(?P<month>{_MONTH}){_OF_YEAR}",
    "window": rf"(?P<way>last|past|previous|next|coming) (?P<count>[\w-]+) (?P<unit>{_UNIT})s",
    "rolling": rf"(?P<way>past|coming|(?<=the )last) (?P<unit>{_UNIT})(?! (?:of|that|in|listed|on)\b)",
    "calendar": rf"(?P<way>{'|'.join(_UNITS_AWAY)}) (?P<unit>{_UNIT})",
    "ago": rf"(?P<count>[\w-]+) (?P<unit>{_UNIT})s? ago",
    "decade": r"(?P<decade>\d{3}0)'?s",
    "weekday": rf"(?P<weekday>{'|'.join(WEEKDAYS)}|weekend|weekday)s?",
}
_YEAR = re.compile(r"(?<![\d,.])((?:19|20)\d\d)(?!\d|[.,]\d)|\bFY ?'?(\d\d)\b", re.IGNORECASE)
_PATTERNS = {form: re.compile(rf"\b{pattern}\b", re.IGNORECASE) for form, pattern in _FORMS.items()}


@dataclass(frozen=True)
class Period:
    """The days from `first` to `last`. Without `has_year` they recur each year, and with `weekdays` each week."""

    first: date
    last: date
    has_year: bool = True
    weekdays: tuple[int, ...] = ()

    def __str__(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first} to {self.last}"


def period_of(value: Date) -> Period | None:
    """All the days that a date with unknown parts may be."""
    year = LEAP_YEAR if value.year is None else value.year
    try:
        month = value.month or 12
        last = date(year, month, value.day or calendar.monthrange(year, month)[1])
        return Period(date(year, value.month or 1, value.day or 1), last, value.year is not None)
    except ValueError:
        return None


def years_in(text: str) -> list[str]:
    """The distinct years that the text names. FY19 is 2019."""
    return list(dict.fromkeys(match[1] or f"20{match[2]}" for match in _YEAR.finditer(text)))


def find_periods(text: str) -> list[tuple[int, int, str]]:
    """Where the periods stand that are not written as plain dates, each with a text that `parse_period` reads."""
    found = ((form, match) for form, pattern in _PATTERNS.items() for match in pattern.finditer(text))
    spans = [(*m.span(), f"past {m['unit']}" if f == "rolling" and m["way"] == "last" else m[0]) for f, m in found]
    return [span for span in spans if parse_period(span[2], date(LEAP_YEAR, 1, 1))]


def parse_period(text: str, today: date) -> Period | None:
    for form, pattern in _PATTERNS.items():
        if match := pattern.fullmatch(text.strip().lower()):
            try:
                return _worded(form, match, today)
            except (ValueError, OverflowError):  # a year that the calendar lacks
                return None
    if re.fullmatch(r"\d{4}", text):
        return period_of(Date(int(text)))
    if iso_month := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", text):
        return period_of(Date(int(iso_month[1]), int(iso_month[2])))
    return period_of(value) if isinstance(value := parse_value(text), Date) else None


def _worded(form: str, match: re.Match[str], today: date) -> Period | None:
    match form:
        case "near":
            return Period(day := today + timedelta(_DAYS_AWAY[match["day"]]), day)
        case "part":
            size = 3 if (match["short"] or match["part"])[0] == "q" else 6
            return _months(match["year"], size * (int(match["number"] or _PLACES[match["place"]]) - 1) + 1, size, today)
        case "month":
            return _months(match["year"], [name[:3].lower() for name in MONTHS].index(match["month"][:3]) + 1, 1, today)
        case "calendar":
            start = _start_of(match["unit"], today) + _length(match["unit"], _UNITS_AWAY[match["way"]])
            return Period(start, start + _length(match["unit"], 1) - timedelta(1))
        case "decade":
            return Period(date(int(match["decade"]), 1, 1), date(int(match["decade"]) + 9, 12, 31))
        case "weekday":
            named = {"weekend": (5, 6), "weekday": (0, 1, 2, 3, 4)}.get(match["weekday"])
            return Period(today, today, False, named or (WEEKDAYS.index(match["weekday"].title()),))
    count = Quantity(1) if match.groupdict().get("count") in (None, "a") else parse_quantity(match["count"])
    if not count:
        return None
    length = _length(match["unit"], int(count.amount))
    if form == "ago":
        return Period(today - length, today - length)
    return Period(today, today + length) if match["way"] in ("next", "coming") else Period(today - length, today)


def _months(year: str | None, first: int, count: int, today: date) -> Period:
    number = LEAP_YEAR if not year else int(year) if year.isdigit() else today.year + _UNITS_AWAY[year.split()[0]]
    start = date(number, first, 1)
    return Period(start, start + relativedelta(months=count) - timedelta(1), bool(year))


def _length(unit: str, count: int) -> relativedelta:
    days, months = {"day": 1, "week": 7}.get(unit, 0), {"month": 1, "quarter": 3, "year": 12}.get(unit, 0)
    return relativedelta(days=days * count, months=months * count)


def _start_of(unit: str, day: date) -> date:
    """A week starts on Monday."""
    if unit in ("day", "week"):
        return day - timedelta(day.weekday() * (unit == "week"))
    return date(day.year, {"month": day.month, "quarter": (day.month - 1) // 3 * 3 + 1, "year": 1}[unit], 1)
