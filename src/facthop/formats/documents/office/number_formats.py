"""A spreadsheet's numbers as their formats show them: with their unit, currency or percent sign, or as a date.

babel's patterns are CLDR's, not Excel's. It gives the same text for 6 of Excel's 36 built-in formats
(benchmarks/value_libraries.py), and prints "_)", "General" and "d-mmm" as they are written.
"""

import calendar
import math
import operator
import re
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

EAST_ASIAN_DATES = dict.fromkeys((*range(27, 32), 36, *range(50, 59)), "yyyy-mm-dd")
"""Built-in formats by their number, which files do not spell out."""

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|AM/PM|A/P|[Ee][+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=]) ?(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_COMPARISONS |= {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_PLACES = ("0", "#", "?", "general", "@")
_LAST_DAY = 2_958_000
_MIN_DECIMALS = 2  # a format that shows fewer would turn 7.5% into 8%
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    """One of a format's parts between semicolons. `digits` are the tokens from its first digit to its last."""

    before: str
    digits: tuple[str, ...]
    after: str
    scale: float
    calendar: str  # the letters of a date or time, and "[" for a duration
    condition: tuple[str, float] | None


def shown_number(value: float, code: str, *, is_1904: bool = False) -> str:
    """The number as its format shows it. Thousands are not grouped and dates are ISO, so it is the same in every
    locale."""
    sections = _sections(code)
    section = _section_for(value, sections)
    if not math.isfinite(value):
        return ""
    if section.calendar:
        return _shown_date(value, section.calendar, is_1904)
    if not "".join(section.digits).strip("?"):
        wording = (section.before + section.after).strip()
        if (
            re.search(r"[^\W\d]", wording)
            and len(sections) > 1
            and wording not in sections[0].before + sections[0].after
        ):
            return wording
        section = sections[0] if sections[0].digits else _sections("General")[0]
    before, after = section.before, section.after
    is_worded = section is not sections[0] and bool(re.search(r"[^\W\d]", after)) and after != sections[0].after
    is_signed = value < 0 and (not is_worded or bool(re.search("[-−(]", before + after)))
    if value < 0:
        after = re.sub(r"-\s*$", "", after.replace(")", "", before.count("(")))
        before = re.sub("[-−(]", "", before)
    amount = _digits(abs(value) * section.scale, section.digits)
    before = re.sub(r"(?<=[$€£¥])\s+$", "", before.lstrip()) + " " * bool(re.fullmatch(r"\s*[A-Z]{3}", before))
    return " ".join(("-" * is_signed + before + amount + after).split())


def with_literals(text: str, code: str) -> str:
    """A text with what its format writes around it."""
    section = _sections(code)[-1]
    return section.before + text + section.after if section.digits == ("@",) else text


def shown_moment(moment: datetime) -> str:
    return moment.date().isoformat() if moment.time() == time() else moment.isoformat(" ", "minutes")


@lru_cache(maxsize=1024)
def _sections(code: str) -> list[_Section]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return list(map(_section, parts))


def _section(tokens: list[str]) -> _Section:
    lowered = [token.lower() for token in tokens]
    letters = "".join(token[0] for token in lowered if re.fullmatch(r"[ymdhs]|\[[hms]+\]", token))
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    places = [place for place, token in enumerate(lowered) if token in _PLACES]
    first, end = (places[0], places[-1] + 1) if places else (0, 0)
    first -= bool(first) and tokens[first - 1] == "."
    commas = next((count for count, token in enumerate(tokens[end:]) if token != ","), len(tokens) - end)
    before, after = ("".join(map(_literal, part)) for part in (tokens[:first], tokens[end + commas :]))
    scale = (100 if "%" in tokens else 1) / (1000 ** min(commas, 4) if re.search(r"[^\W\d]", after) else 1)
    is_date = letters and not {"#", "?", "general"} & {*lowered} and lowered[first : first + 1] != ["0"]
    condition = (found[1], float(found[2])) if found else None
    return _Section(
        before, tuple(tokens[first:end]), after.removeprefix("."), scale, letters * bool(is_date), condition
    )


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": " "}.get(token[0], token)


def _section_for(value: float, sections: list[_Section]) -> _Section:
    numeric = [section for section in sections[:3] if section.digits != ("@",)] or _sections("General")
    if any(section.condition for section in numeric):
        fitting = (s for s in numeric if not s.condition or _COMPARISONS[s.condition[0]](value, s.condition[1]))
        return next(fitting, numeric[-1])
    place = 1 if value < 0 else 2 if value == 0 else 0
    return numeric[place if place < len(numeric) else 0]


def _digits(value: float, tokens: tuple[str, ...]) -> str:
    exact, pattern = Decimal(f"{value:.15g}"), "".join(tokens)
    if re.search(r"general|e[+-]|[#?]/", pattern, re.IGNORECASE):
        return f"{value:.15g}"
    if value == int(value) and re.fullmatch(r"00+|[^.,]*[^0#?.,][^.,]*", pattern):  # a code, such as a postcode
        left, shown = str(int(value)), ""
        for token in reversed(tokens):
            if token in _PLACES:
                shown, left = (left[-1:] or "0" * (token == "0")) + shown, left[:-1]
            else:
                shown = _literal(token) + shown
        return left + shown
    decimals = re.sub("[^0#?]", "", pattern.partition(".")[2])[:30]
    kept = max(len(decimals), _MIN_DECIMALS, 0 if value >= 0.1 else 1 - exact.adjusted())
    whole, _, fraction = f"{exact.quantize(Decimal(1).scaleb(-kept), context=_EXACT):f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0") * decimals.startswith("00"), "0")
    return f"{whole}.{fraction}" if fraction else whole


def _shown_date(days: float, letters: str, is_1904: bool) -> str:
    if "[" in letters:
        return f"{days * 24:.6g} hours"
    if not 0 <= days < _LAST_DAY:
        return f"{days:.15g}"
    # Day 60 is the 29th of February 1900, which never was.
    start = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 30 + (days < 60))
    moment = start + timedelta(seconds=round(days * 86400))
    has_day, has_time = "d" in letters, "h" in letters or "s" in letters
    if has_time and not has_day and "y" not in letters:
        return moment.time().isoformat("seconds" if moment.second else "minutes")
    if has_day or has_time:
        return shown_moment(moment)
    return " ".join([calendar.month_name[moment.month]] * ("m" in letters) + [str(moment.year)] * ("y" in letters))
