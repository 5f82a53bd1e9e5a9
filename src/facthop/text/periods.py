"""The times that a name, a sentence or a question gives, as ISO dates of any precision: 2024, 2024-03 or 2024-03-05."""

import re
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from facthop.errors import InputError
from facthop.text.values import Date, find_values, parse_value
from facthop.text.words import has_digit

_YEAR = r"(?:19|20)\d\d"
_BARE_YEAR = re.compile(rf"(?<![\w£$€#.,/:]){_YEAR}(?![\w%]|[.,:]\d)")
_IN_A_NAME = re.compile(rf"(?<![^\W_])({_YEAR})(?:([-_./ ]?)(0[1-9]|1[0-2])(?:\2(0[1-9]|[12]\d|3[01]))?)?(?![^\W_])")
# The grammar of a period, which is as much a part of its notation as the names of the months.
_BEFORE_A_DATE = re.compile(
    r"(?:\b(?:(?P<start>since|from|between|as of|effective|starting|after)|(?P<end>until|till|before)|(?P<at>in|on))"
    r"(?: the)?) $",
    re.IGNORECASE,
)
_RANGE = re.compile(r" ?[-–—] ?| (?:to|until|and|through) ", re.IGNORECASE)
_LONGEST_LEAD = 20


class Period(NamedTuple):
    """When something holds, as two ISO dates. An end that is not known is empty."""

    start: str = ""
    end: str = ""


def is_before(one: str, other: str) -> bool:
    """Whether both dates are known and all of the first lies before the second. 2024 is not before 2024-03."""
    length = min(len(one), len(other))
    return one[:length] < other[:length]


def checked_day(given: str | date) -> str:
    """A user's date in ISO form; raises InputError for anything else. A year or a month means its end."""
    text = given.isoformat()[:10] if isinstance(given, date) else given.strip()
    try:
        if re.fullmatch(r"[0-9]{4}(-[0-9]{2}){0,2}", text):
            date.fromisoformat(f"{text}-01-01"[:10])
            return text
    except ValueError:
        pass
    raise InputError(f"{text!r} is not a date. Write it as 2024-03-31, 2024-03 or 2024.")


def dates_in(text: str) -> Iterator[tuple[int, int, str]]:
    """The span and the ISO form of each date that has a year, in order."""
    found: list[tuple[int, int, str]] = []
    if not _BARE_YEAR.search(text.replace("/", " ").replace(".", " ")):
        return
    for start, end in find_values(text):
        value = parse_value(written := text[start:end])
        if isinstance(value, Date) and value.year and value.year >= 1000:
            found.append((start, end, str(value)))
        elif value is None and re.fullmatch(rf"\d\d?[/-]\d\d?[/-]{_YEAR}", written):  # the day or the month first
            found.append((start, end, written[-4:]))
    years = (match for match in _BARE_YEAR.finditer(text) if not any(a <= match.start() < b for a, b, _ in found))
    yield from sorted([*found, *((*match.span(), match[0]) for match in years)])


def date_in_name(name: str) -> str:
    """The most precise date in a path or a title. A bare number that is years ahead is some other number."""
    numeric = ("-".join(filter(None, m.group(1, 3, 4))) for m in _IN_A_NAME.finditer(name) if m[2] or m[4] or not m[3])
    found = [*numeric, *(day for *_, day in dates_in(re.sub("[-_]", " ", name)) if len(day) > 4)]
    return max(
        (day for day in reversed(found) if len(day) > 4 or int(day) <= date.today().year + 1), key=len, default=""
    )


@lru_cache(maxsize=4096)
def stated_period(sentence: str, written_on: str = "") -> Period:
    """When what the sentence says holds, by its own words. "In 2019" is a start, unless it lies ahead of the writer."""
    dates = list(dates_in(sentence)) if has_digit(sentence) else []
    start = end = at = ""
    for place, (first, _, day) in enumerate(dates):
        if place and _RANGE.fullmatch(sentence, dates[place - 1][1], first) and is_before(dates[place - 1][2], day):
            return Period(dates[place - 1][2], day)
        if lead := _BEFORE_A_DATE.search(sentence[max(first - _LONGEST_LEAD, 0) : first]):
            start, end = start or day * bool(lead["start"]), end or day * bool(lead["end"])
            at = max(at, day) if lead["at"] and not is_before(written_on or date.today().isoformat(), day) else at
    return Period(start or (at if not end or is_before(at, end) else ""), end)


def period_of(sentence: str, written_on: str, value: str = "") -> Period:
    """When a statement holds: as its sentence says, or else from its document's date. A date that is the `value`
    itself says nothing of that."""
    start, end = stated_period(sentence.replace(value, "it") if has_digit(value) else sentence, written_on)
    return Period(start or ("" if end and not is_before(written_on, end) else written_on), end)


def asked_time(question: str) -> str | None:
    """The date that a question is about; "" if it names none, and None if it names several, or only a bound."""
    dates = list(dates_in(question))
    if len(dates) != 1:
        return None if dates else ""
    [(first, _, day)] = dates
    lead = _BEFORE_A_DATE.search(question[:first])
    if lead and lead["end"]:
        return _just_before(day)
    return None if lead and lead[0].lower().startswith(("since", "after")) else day


def without_time(question: str) -> str:
    """The question without its first date, and the word that leads to it."""
    for first, end, _ in dates_in(question):
        lead = _BEFORE_A_DATE.search(question[:first])
        return (question[: lead.start() if lead else first].rstrip() + question[end:]).lstrip(", ")
    return question


def _just_before(day: str) -> str:
    return date.fromordinal(date.fromisoformat(f"{day}-01-01"[:10]).toordinal() - 1).isoformat()
