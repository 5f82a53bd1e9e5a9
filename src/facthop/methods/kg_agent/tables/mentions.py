"""The places in a question that may name a cell's value, a number or a date. The planner decides which do."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from facthop.methods.kg_agent.tables.columns import folded
from facthop.methods.kg_agent.tables.conditions import Stems, WordIndex, index_of, singular
from facthop.methods.kg_agent.tables.periods import MONTHS, find_periods, parse_period, years_in
from facthop.methods.kg_agent.tables.views import Field, View
from facthop.models.protocols import Vectors
from facthop.text.values import Date, find_values, parse_value, unit_of
from facthop.text.words import STOP_WORDS, WORD, words

MAX_TOKENS = 60

Embed = Callable[[Sequence[str]], Vectors]

_TOKEN = re.compile(rf"{WORD.pattern}|[%$€£<>=#&]|,(?!\d)|['’](?=\w)")
_ANY_DAY = date(2000, 1, 1)
_MAX_MENTIONS = 16
_LONGEST = 14  # words
_LEAST_SIMILARITY = 0.42
_NAME = re.compile(
    r"""(?<=["“])[^"“”]{1,60}(?=["”])|\b[^\W\d]+-?\d[\w-]*|(?<=[\w,'’] )(?:[A-ZÀ-Þ][\w-]*(?: (?=[A-ZÀ-Þ]))?)+"""
)
_PLACES = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_NUMBERS = {**{word: n for n, word in enumerate(_PLACES, 1)}, "one": 1, "once": 1, "twice": 2}
_MORE_NUMBERS = re.compile(
    rf"\b(?:{'|'.join(_NUMBERS)}|\d+(?:st|nd|rd|th)|\d\d? ?[ap]m|\d+(?::\d\d)+\.\d+|\d+(?=[a-z]{{1,4}}\b))\b",
    re.IGNORECASE,
)
_FISCAL_YEAR = re.compile(r"\bFY ?'?(?:19|20)?\d\d\b", re.IGNORECASE)
_ONE_UNIT = re.compile(r"\b(half )?an? ([a-z]{3,})\b")
_DAY_RANGE = re.compile(
    r"\b(\d\d?)(?:st|nd|rd|th)?(?: and | to |-)(?:the )?\d\d?(?:st|nd|rd|th)? (?:of )?([A-Za-z]+.*)"
)


@dataclass(frozen=True)
class Match:
    """How words fit one column: the values that they spell out, or else stand in. `phrase` is in the cells' spelling.

    `way` is "same", "near" for another spelling, "initials", or "meaning", which has a `similarity`.
    """

    exact: tuple[int, ...]
    holding: tuple[int, ...]
    phrase: str = ""
    way: str = "same"
    similarity: float = 0.0


@dataclass
class Mention:
    """Tokens from `first` up to `last`. `number` and `period` are the texts that a test takes, if it is one of those.
    `may_be_absent` says that it looks like a value which the table may lack."""

    first: int
    last: int
    text: str
    matches: dict[int, Match] = field(default_factory=dict)
    number: str = ""
    period: str = ""
    may_be_absent: bool = False


class Question:
    """A question's tokens, and what they may mean whatever the table."""

    def __init__(self, text: str) -> None:
        self.text = text
        spans = [match.span() for match in _TOKEN.finditer(text)]
        self.is_too_long, self.spans = len(spans) > MAX_TOKENS, spans[:MAX_TOKENS]
        self.tokens = tuple("".join(words(text[a:b])) or text[a:b].replace("’", "'") for a, b in self.spans)
        self.stems = tuple(map(singular, self.tokens))
        self.word_places = [place for place, token in enumerate(self.tokens) if token[0].isalnum()]
        self.content = [place for place in self.word_places if self.tokens[place] not in STOP_WORDS]

    def places(self, start: int, end: int) -> tuple[int, int]:
        inside = [place for place, (a, b) in enumerate(self.spans) if a < end and b > start]
        return (inside[0], inside[-1] + 1) if inside else (0, 0)

    def said(self, first: int, last: int) -> str:
        return self.text[self.spans[first][0] : self.spans[last - 1][1]]

    @cached_property
    def literals(self) -> dict[tuple[int, int], tuple[str, str]]:
        """By tokens, the text as a number and as a period. Of those that overlap, the longest."""
        text = self.text
        found = [(a, b, "", written) for a, b, written in find_periods(text)]
        found += [
            (m.start(1), m.end(1), "", f"{m[1]} {own}") for m in _DAY_RANGE.finditer(text) if (own := _month_of(m[2]))
        ]
        for start, end in find_values(text):
            written = text[start:end]
            is_date = not re.fullmatch(r"[\d.,]+", written) and parse_period(written, _ANY_DAY) is not None
            is_date = is_date or bool(re.fullmatch(r"\d\d?/\d\d?/\d{4}", written))
            is_year = bool(re.fullmatch(r"(?:1\d|20)\d\d", written))
            found.append((start, end, "" if is_date else _in_digits(written), written * (is_date or is_year)))
        for match in _MORE_NUMBERS.finditer(text):
            number = str(_NUMBERS.get(match[0].lower(), re.sub(r"(?:st|nd|rd|th)$", "", match[0])))
            found.append((*match.span(), number, ""))
        found += [(*match.span(), year, year) for match in _FISCAL_YEAR.finditer(text) for year in years_in(match[0])]
        found += [(*m.span(), f"{0.5 if m[1] else 1} {m[2]}", "") for m in _ONE_UNIT.finditer(text) if unit_of(m[2])]
        kept: list[tuple[int, int, str, str]] = []
        for new in sorted(found, key=lambda span: span[0] - span[1]):
            kept += [new] * all(new[1] <= old[0] or new[0] >= old[1] for old in kept)
        kept.sort()
        periods = [_with_year(text, one, later) for one, later in zip(kept, [*kept[1:], None], strict=False)]
        return {self.places(a, b): (number, period) for (a, b, number, _), period in zip(kept, periods, strict=True)}


def _in_digits(written: str) -> str:
    value = None if any(map(str.isdigit, written)) else parse_value(written)
    return written if value is None or isinstance(value, Date) else f"{value.amount:.15g}"


def _month_of(text: str) -> str:
    """The month, with any year, that the text opens with."""
    match = re.match(r"([A-Za-z]{3,9})(?:,? \d{4})?", text)
    return match[0] if match and any(name.lower().startswith(match[1].lower()) for name in MONTHS) else ""


def _with_year(text: str, one: tuple[int, int, str, str], later: tuple[int, int, str, str] | None) -> str:
    """In "from March to May 2024", both are in 2024."""
    year = re.search(r"\b\d{4}$", later[3]) if later and later[3] and not later[2] else None
    own = parse_period(one[3], _ANY_DAY) if year and later and len(text[one[1] : later[0]].split()) <= 2 else None
    return f"{one[3]} {year[0]}" if year and own and not own.has_year and not own.weekdays else one[3]


def find_mentions(question: Question, view: View, embed: Embed) -> list[Mention]:
    """The mentions, in the question's order. If there are too many, the vaguest are left out."""
    found: dict[tuple[int, int], Mention] = {}

    def at(span: tuple[int, int]) -> Mention:
        return found.setdefault(span, Mention(*span, question.said(*span)))

    for span, (number, period) in question.literals.items():
        if span[1]:
            at(span).number, at(span).period = number, period
    named = [(column, own) for column, own in enumerate(view.fields, 1) if own.has_words]
    for column, own in named:
        for span, match in _spelt(question, own):
            at(span).matches[column] = match
    spelt = {
        p
        for m in found.values()
        if any(x.exact and x.way == "same" for x in m.matches.values())
        for p in range(m.first, m.last)
    }
    free = [place for place in question.content if place not in spelt and question.tokens[place].isalpha()]
    for column, own in named:
        for span, match in _implied(question, free, own, embed):
            at(span).matches.setdefault(column, match)
            at(span).may_be_absent |= match.way == "meaning"
    for name in _NAME.finditer(question.text):
        first, last = span = question.places(*name.span())
        is_known = span in question.literals or (
            span in found and any(m.way == "same" for m in found[span].matches.values())
        )
        if not is_known and not spelt.issuperset(set(range(first, last)).intersection(question.content)):
            at(span).may_be_absent = True
    for mention in found.values():
        _drop_unasked_joins(mention, view, set(question.stems))
    kept = sorted(found.values(), key=_vagueness)[:_MAX_MENTIONS]
    return sorted(kept, key=lambda mention: (mention.first, mention.last))


def _drop_unasked_joins(mention: Mention, view: View, asked: set[str]) -> None:
    """A value of a column that the question names is not looked for in a joined column that it does not name."""
    named = [n for n, match in mention.matches.items() if match.exact and asked.issuperset(view[n].stems)]
    if any(not view[column].call for column in named):
        mention.matches = {n: match for n, match in mention.matches.items() if n in named or not view[n].call}


def _vagueness(mention: Mention) -> tuple[bool, bool, int]:
    same = [match for match in mention.matches.values() if match.way == "same"]
    is_clear = bool(mention.number or mention.period or any(match.exact for match in same))
    return not is_clear, not same, mention.first - mention.last


def _spelt(question: Question, own: Field) -> Iterator[tuple[tuple[int, int], Match]]:
    """The longest runs of words that stand together in a cell."""
    index, places = index_of(own.column), question.word_places
    asked = [question.stems[place] for place in places]
    known = [
        word if word in index.postings or question.tokens[p] in STOP_WORDS else _near(word, index)
        for word, p in zip(asked, places, strict=True)
    ]
    reached = 0
    for start in range(len(places)):
        end = start
        while end < min(len(places), start + _LONGEST) and index.holding(tuple(known[start : end + 1])):
            end += 1
        if end <= max(reached, start):
            continue
        reached, first = end, start
        if not _exactly(index, tuple(known[first:end])):
            while first < end and question.tokens[places[first]] in STOP_WORDS:
                first += 1
            while first < end and question.tokens[places[end - 1]] in STOP_WORDS:
                end -= 1
        if first < end:
            phrase, span = tuple(known[first:end]), (places[first], places[end - 1] + 1)
            holding, way = index.holding(phrase), "same" if list(phrase) == asked[first:end] else "near"
            exact = _exactly(index, phrase)
            # Of B and B-, the one that the question has to the letter.
            rest = folded(question.text[question.spans[span[0]][0] :])
            written = [code for code in exact if rest.startswith(folded(own.column.texts[code]))]
            if written and len(phrase[-1]) <= 2:
                exact = [max(written, key=lambda code: len(own.column.texts[code]))]
            yield span, Match(tuple(exact), tuple(holding), _as_spelt(phrase, own.column.texts[holding[0]]), way)


def _exactly(index: WordIndex, phrase: Stems) -> list[int]:
    return [code for code in index.holding(phrase) if index.stems[code] == phrase]


def _near(word: str, index: WordIndex) -> str:
    """The column's own spelling of a word with a slip or another ending, such as Canada for Canadian."""
    options = index.by_opening.get(word[:2], []) if len(word) > 3 and word.isalpha() else []
    close = get_close_matches(word, options[:2000], 1, 0.8) if options else []
    alike = (
        o for o in options if len(o) > 3 and o[:4] == word[:4] and word.startswith(o[:-1]) and len(word) - len(o) < 4
    )
    return close[0] if close else next(alike, word)


def _as_spelt(phrase: Stems, cell: str) -> str:
    found = list(WORD.finditer(cell))
    own = [singular("".join(words(match[0]))) for match in found]
    first = next((n for n in range(len(own)) if tuple(own[n : n + len(phrase)]) == phrase), None)
    return " ".join(phrase) if first is None else cell[found[first].start() : found[first + len(phrase) - 1].end()]


def _implied(question: Question, free: list[int], own: Field, embed: Embed) -> Iterator[tuple[tuple[int, int], Match]]:
    """A category by its initials, as F for female, or by a word of like meaning."""
    codes = {text: code for text in own.categories if (code := own.column.code_of(text))}
    for text, code in codes.items():
        for place in free if text.isupper() and text.isalpha() and len(text) <= 3 else ():
            run = question.tokens[place : place + len(text)]
            if "".join(token[0] for token in run) == text.lower() and place + len(text) - 1 in free:
                yield (place, place + len(text)), Match((code,), (code,), text, "initials")
    if codes and free:
        similarities = embed([question.tokens[place] for place in free]) @ embed([text.lower() for text in codes]).T
        for row in np.argsort(-similarities.max(axis=1), kind="stable")[:2]:
            text, similarity = list(codes)[similarities[row].argmax()], float(similarities[row].max())
            if similarity >= _LEAST_SIMILARITY:
                yield (free[row], free[row] + 1), Match((codes[text],), (codes[text],), text, "meaning", similarity)
