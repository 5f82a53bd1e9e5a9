"""Numbers and dates as people write them, in a form that can be compared.

They are read here and not by libraries, which find values where there are none (benchmarks/value_libraries.py):

- dateparser took 94 of 500 scores such as 6-3 for dates, and "60 minutes" and the like for years in 32 of 300
  sentences. It guesses the month of 01/09/2013, and takes 25 times as long a date.
- babel must be told a locale, which files do not give. It refused 485 of 2,000 amounts, such as 69.4%, and is 33 MB.
- pint took 231 of 2,000 words after a number for lengths and times, since they were the th, nd or rd of an ordinal.
  It needs 0.3 seconds to start.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

from facthop.text.numerals import CURRENCY_SIGN, with_minus_sign
from facthop.text.words import unaccent

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d{{4}}\.\d\d?\.\d\d?|\d\d?-{_MONTH}-\d\d(?!\d)"
    rf"|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]\d{{3,4}})?"
    rf"|{_MONTH} {_DAY}\b(?:,? \d{{3,4}})?|{_MONTH},? \d{{3,4}})(?!\d)",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"\b(\d\d?)[./-](\d\d?)[./-](\d{4})\b")
_SHORT_YEAR = re.compile(rf"(\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-{_MONTH}-)(\d\d)", re.IGNORECASE)
_YEAR_FIRST = re.compile(rf"^(\d{{4}}),? ({_MONTH} {_DAY})$", re.IGNORECASE)
_LAST_DAY = re.compile(rf"\b({_MONTH} {_DAY}) ?[-–] ?{_DAY}(?=,? \d{{4}})", re.IGNORECASE)  # of a range of days
_EASTERN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_WORDED_DATE = re.compile(r"\b(\d\d?)(?:\.|er)? ?(?:de )?([^\W\d]{3,10})\.? ?(?:de )?(\d{4})\b")
# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "january januari janvier enero gennaio janeiro",
    "february februari fevrier febrero febbraio fevereiro",
    "march marzo mrz mars marco maart",
    "aprile avril abril",
    "mayo maio maggio mei",
    "june junio juin giugno junho",
    "july julio juillet luglio julho",
    "augustus aout agosto",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_FULL_WIDTH = {0xFEE0 + code: code for code in range(ord("!"), ord("~") + 1)}
_LAST_SHORT_YEAR = 68  # as in POSIX
_CLOCK = re.compile(r"\b(\d\d?):(\d\d)(?::\d\d)? ?([ap](?=\.?m\b))?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r" \d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?$")
_GROUPED = r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:[,' ]\d{3})+|(?:\.\d{3}){2,}|\.\d{3}(?=,\d))(?!\d)"
_NUMBER = re.compile(
    rf"((?<![\w-])[-−]{CURRENCY_SIGN}?)?({_GROUPED}|\d+|(?<![\w.])(?=\.\d))(?:[.,](\d+))?(e[-+]\d\d?\b)?"
)
_LIKE_A_YEAR = re.compile(r"\((?:1[5-9]|20)\d\d\)|(?:1[5-9]|20)\d\d ?[-–−]")  # neither is a negative amount
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBER_WORDS = {
    **{word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split())},
    **{f"{word}ty": 10 * n for n, word in enumerate(("twen", "thir", "for", "fif", "six", "seven"), 2)},
    "eighty": 80,
    "ninety": 90,
}
_SCALES = {
    "hundred": 1e2,
    "thousand": 1e3,
    "k": 1e3,
    "million": 1e6,
    "billion": 1e9,
    "bn": 1e9,
    "mn": 1e6,
    "trillion": 1e12,
}
_CURRENCIES = {
    **{"$": "usd|dollars?", "€": "eur|euros?", "£": "gbp", "¥": "jpy|yen", "₹": "inr|rupees?", "₩": "krw"},
    **{code.upper(): code for code in ("chf", "cad", "aud", "nzd", "cny", "sek", "nok", "dkk", "pln", "zar", "brl")},
}
_CURRENCY_NAMES = {unit: re.compile(rf"(?<![a-z])(?:{names})\b") for unit, names in _CURRENCIES.items()}
_UNITS: dict[str, dict[str, float]] = {
    "seconds": {
        "ms": 0.001,
        "s|secs?|seconds?": 1,
        "mins?|minutes?": 60,
        "h|hrs?|hours?": 3600,
        "days?": 86400,
        "weeks?": 604800,
        "months?": 2629800,
        "years?": 31557600,
    },
    "metres": {
        "mm|millimet(?:re|er)s?": 0.001,
        "cm|centimet(?:re|er)s?": 0.01,
        "inch(?:es)?": 0.0254,
        "yds?|yards?": 0.9144,
        "m|met(?:re|er)s?": 1,
        "km|kilomet(?:re|er)s?": 1000,
        "ft|feet|foot": 0.3048,
        "mi|miles?": 1609.344,
    },
    "grams": {
        "mg": 0.001,
        "g|grams?": 1,
        "kgs?|kilo(?:gram)?s?": 1000,
        "t|tonnes?": 1e6,
        "oz|ounces?": 28.349523125,
        "lbs?": 453.59237,
    },
    "litres": {"ml|millilit(?:re|er)s?": 0.001, "cl": 0.01, "dl": 0.1, "l|lit(?:re|er)s?": 1, "hl": 100},
    "square metres": {"sqm|m2|m²": 1, "ha|hectares?": 1e4, "km2|km²": 1e6, "sqft": 0.09290304, "acres?": 4046.8564224},
    "bytes": {"bytes?": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
    "watts": {"watts?": 1, "kw": 1e3, "mw": 1e6, "gw": 1e9},
    "watt hours": {"wh": 1, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9},
}
_SMALLER_PART = re.compile(r" ?[a-z]+,? ?(\d+(?:\.\d+)?) ?([a-z]+)\b")  # as in 2 h 30 min
_MAY_BE_TYPED = re.compile(r"(?=.*\d).{1,40}")
_LEAP_YEAR = 2000
_SUFFIXES = "|".join([*_SCALES, *(names for scales in _UNITS.values() for names in scales), *_CURRENCIES.values()])
_VALUE = re.compile(
    rf"{_DATE.pattern}|{_NUMERIC_DATE.pattern}|{_CLOCK.pattern}(?:\.?m\b)?"
    rf"|(?<![\w.-])[-−]?{CURRENCY_SIGN}?(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?"
    rf"(?: ?(?:{_SUFFIXES})\b){{0,2}}(?:%|\b)"
    rf"|\b(?!one\b(?! (?:{'|'.join(_SCALES)})))(?:{'|'.join(_NUMBER_WORDS)})"
    rf"(?:(?:[ -]|(?<=hundred) and )(?:{'|'.join([*_NUMBER_WORDS, *_SCALES])})\b)*\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Date:
    """A date, of which some parts may be unknown."""

    year: int | None
    month: int | None = None
    day: int | None = None

    @property
    def parts(self) -> tuple[int | None, ...]:
        return self.year, self.month, self.day

    def __str__(self) -> str:
        year = "-" if self.year is None else f"{self.year:04d}"
        return year + "".join(f"-{part:02d}" for part in (self.month, self.day) if part)


@dataclass(frozen=True)
class Quantity:
    """A number. With a known unit, `amount` is in that kind's base unit, and `scale` converts it back."""

    amount: float
    unit: str = ""
    scale: float = 1
    written_unit: str = ""


def parse_value(text: str) -> Date | Quantity | None:
    """The first date in the text, or else its first number. None if there is none, or it is ambiguous."""
    text = _with_plain_date(" ".join(text.translate(_FULL_WIDTH).split()))
    if match := _NUMERIC_DATE.search(text):
        first, second, year = map(int, match.groups())
        if "." in match[0] and second <= 12:  # with points, the day comes first
            return _if_valid(Date(year, second, first))
        if first != second and max(first, second) <= 12:
            return None  # 01/02/2024 is in January or February, and a guess would be silent
        return _if_valid(Date(year, min(first, second), max(first, second)))
    if match := _DATE.search(text):
        return _parse_date(match[0])
    if (minutes := minutes_in(text)) is not None:
        return Quantity(minutes, "time of day", 1, "minutes")
    if match := re.search(r"\b(\d{1,4}) ?BCE?\b", text):
        return Date(-int(match[1]))
    return parse_quantity(text)


def minutes_in(text: str) -> int | None:
    """The text's time of day, in minutes since midnight; None if it has none."""
    if not (match := _CLOCK.search(re.sub(r"(?<=\d)T(?=\d)", " ", text))):
        return None
    hour = int(match[1]) % 12 + 12 * (match[3].lower() == "p") if match[3] else int(match[1])
    return hour * 60 + int(match[2])


def _with_plain_date(text: str) -> str:
    """The text, with a date in a short or foreign spelling written in one that the other patterns know."""
    if short := _SHORT_YEAR.fullmatch(text):
        return f"{short[1]}{19 if int(short[2]) > _LAST_SHORT_YEAR else 20}{short[2]}"
    if worded := _WORDED_DATE.fullmatch(text):
        for month, names in enumerate(_MONTH_NAMES, 1):
            if any(name.startswith(unaccent(worded[2]).lower()) for name in names.split()):
                return f"{worded[3]}-{month}-{worded[1]}"
    return _EASTERN_DATE.sub(r"\1-\2-\3", _YEAR_FIRST.sub(r"\2, \1", _LAST_DAY.sub(r"\1", text)))


def _numeric_dates(texts: Collection[str]) -> dict[str, tuple[int, ...]]:
    matches = {text: _NUMERIC_DATE.fullmatch(_with_plain_date(_TIME_OF_DAY.sub("", text.strip()))) for text in texts}
    return {text: tuple(map(int, match.groups())) for text, match in matches.items() if match and "." not in match[0]}


def is_day_first(texts: Collection[str]) -> bool | None:
    """Whether dates like 25/03/2024 show that the day comes first. None if they show no order, or both."""
    orders = {first > 12 for first, second, _ in _numeric_dates(texts).values() if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def in_iso_form(texts: Collection[str], day_first: bool | None = None) -> dict[str, str | None]:
    """The ISO form of each text like 05/03/2024, in the given order or else that which the others show. It is None
    where the order is unclear."""
    day_first = is_day_first(texts) if day_first is None else day_first
    order = -1 if day_first else 1
    return {
        text: None if day_first is None else "{}-{:02}-{:02}".format(year, *(first, second)[::order])
        for text, (first, second, year) in _numeric_dates(texts).items()
        if first != second and max(first, second) <= 12
    }


def find_values(text: str) -> list[tuple[int, int]]:
    """The spans of the dates and amounts, each with its unit."""
    return [(match.start(), match.start() + len(match[0].rstrip())) for match in _VALUE.finditer(text)]


def _if_valid(found: Date) -> Date | None:
    try:
        date(found.year or _LEAP_YEAR, found.month or 0, found.day or 0)
    except ValueError:
        return None
    return found


def _parse_date(text: str) -> Date | None:
    if re.fullmatch(r"\d{4}-(?:0\d|1[0-2])-\d\d", text):  # the commonest form, and the parser is slow
        return _if_valid(Date(*map(int, text.split("-"))))
    # Parsing with two sets of defaults shows which parts the text really gives.
    try:
        one, other = (parser.parse(text, default=datetime(_LEAP_YEAR + 4 * n, 1, n)) for n in (1, 2))
    except (ValueError, OverflowError):
        return None
    return Date(one.year if one.year == other.year else None, one.month, one.day if one.day == other.day else None)


def parse_quantity(text: str) -> Quantity | None:
    """The first number in the text, in digits or in words, with its sign and unit."""
    text = (text if _LIKE_A_YEAR.fullmatch(text) else with_minus_sign(text)).lower()
    if match := _NUMBER.search(text):
        amount = float(f"{re.sub('[^0-9]', '', match[2]) or match[2]}.{match[3] or 0}{match[4] or ''}")
        amount *= -1 if match[1] else 1
        following = re.findall(r"[^\W_]+", text[match.end() :])
    else:
        following = re.findall(r"[a-z]+", text)
        while following and following[0] not in _NUMBER_WORDS:
            following.pop(0)
        if not following:
            return None
        amount = 0
    spelt_out, total = not match, 0.0
    while following and (following[0] in _SCALES or (spelt_out and following[0] in (*_NUMBER_WORDS, "and"))):
        word = following.pop(0)
        amount = amount * _SCALES[word] if word in _SCALES else amount + _NUMBER_WORDS.get(word, 0)
        if _SCALES.get(word, 0) > _SCALES["hundred"] and not (following and following[0] in _SCALES):
            total, amount = total + amount, 0
    amount += total
    written = following[0] if following else ""
    if currency := currency_in(text):
        return Quantity(amount * {"m": 1e6, "b": 1e9}.get(written, 1), currency)
    if not (unit := unit_of(written)):
        return Quantity(amount)
    amount *= unit.scale
    if match and (part := _SMALLER_PART.match(text, match.end())):
        smaller = unit_of({"in": "inch", "m": "min"}.get(part[2], part[2]))
        is_part = smaller and smaller.unit == unit.unit and smaller.scale < unit.scale
        amount += float(part[1]) * smaller.scale if smaller and is_part else 0
    return replace(unit, amount=amount)


def currency_in(text: str) -> str:
    """The sign or code of the currency that lower-case text names, or nothing. A code settles which dollar is meant."""
    named = (unit for unit, names in _CURRENCY_NAMES.items() if names.search(text))
    return next(named, "") or next((sign for sign in _CURRENCIES if sign in text), "")


@lru_cache(maxsize=4096)
def unit_of(word: str) -> Quantity | None:
    """One of the unit that a lower-case word names."""
    units = ((unit, scale) for unit, scales in _UNITS.items() for n, scale in scales.items() if re.fullmatch(n, word))
    return next((Quantity(scale, unit, scale, word) for unit, scale in units), None)


def typed_form(text: str) -> tuple[str, str] | None:
    """`("date", ISO date)` or `("number", digits)` when the whole text is one."""
    if not _MAY_BE_TYPED.fullmatch(text):
        return None
    value = parse_value(text := _with_plain_date(_TIME_OF_DAY.sub("", text)))
    if isinstance(value, Date) and (_DATE.fullmatch(text) or _NUMERIC_DATE.fullmatch(text)):
        return "date", str(value)
    if isinstance(value, Quantity) and _NUMBER.fullmatch(text):
        return "number", f"{value.amount:.15g}"
    return None


def comparable(texts: list[str]) -> list[tuple[float, ...]] | None:
    """Sort keys for the values, as precise as the least precise; None if they are not of one kind."""
    parsed = [parse_value(text) for text in texts]
    quantities = [value for value in parsed if isinstance(value, Quantity)]
    if len(quantities) == len(parsed):
        units = {quantity.unit for quantity in quantities} - {""}
        return [(quantity.amount,) for quantity in quantities] if len(units) <= 1 else None
    dates = [found for found in map(as_date, parsed) if found]
    if len(dates) < len(parsed) or len({found.year is None for found in dates}) > 1:
        return None
    known = [place for place in range(3) if all(found.parts[place] is not None for found in dates)]
    return [tuple(found.parts[place] or 0 for place in known) for found in dates]


def as_date(value: Date | Quantity | None) -> Date | None:
    """The value as a date: beside a date, a bare whole number is a year."""
    if isinstance(value, Quantity):
        is_year = not value.unit and 0 < value.amount < 3000 and value.amount == int(value.amount)
        return Date(int(value.amount)) if is_year else None
    return value
