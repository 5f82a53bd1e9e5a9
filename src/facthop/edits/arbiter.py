"""Decides whether statements disagree. `ask` and `conflicts` both go by it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations, dropwhile
from typing import Generic, TypeVar

from facthop.edits.timeline import Timeline, origin_of
from facthop.ingest.names import HONORIFIC
from facthop.models.registry import Models
from facthop.records import Step
from facthop.store.store import Store
from facthop.text.values import Date, comparable, find_values, parse_value
from facthop.text.words import STOP_WORDS, WORD, has_digit, terms, words

Item = TypeVar("Item")

_SURELY_NOT_MANY = 0.1


def agree(one: str, other: str) -> bool:
    """Whether two values may be the same, one of them more fully written: "Marta" and "Marta Kowal"."""
    if has_digit(one) and has_digit(other):
        are_dates = all(isinstance(parse_value(text), Date) for text in (one, other))
        if (are_dates or not any(map(str.isupper, one + other))) and (order := comparable([one, other])):
            return order[0] == order[1] and (are_dates or _later_numbers_agree(one, other))
    shorter, longer = sorted(map(_content_words, (one, other)), key=len)
    return shorter <= longer


def _later_numbers_agree(one: str, other: str) -> bool:
    """Whether the numbers after the first agree too, as those of a telephone number or a range must."""
    firsts, seconds = ([text[start:end] for start, end in find_values(text)][1:] for text in (one, other))
    orders = map(comparable, map(list, zip(firsts, seconds, strict=False)))
    return all(order[0] == order[1] for order in orders if order)


def _content_words(value: str) -> set[str]:
    """Its words but for stop words. A later capital letter counts, to tell "Room A" from "Room B"."""
    letters = {word.lower() for word in WORD.findall(value)[1:] if len(word) == 1 and word.isupper()}
    return (set(words(value)) - STOP_WORDS) | letters or {value.strip()}


@dataclass(frozen=True)
class Verdict(Generic[Item]):
    """The statements that hold, and those that they beat. If the first give several values, they conflict."""

    current: list[Item]
    outranked: list[Item]


class Arbiter:
    def __init__(self, store: Store, models: Models, timeline: Timeline) -> None:
        self._store, self._models, self.timeline = store, models, timeline

    def values_of(self, relation: str) -> str:
        """`lifelong`, `single` or `many`. The base's own lists count, unless the wording leaves no doubt."""
        probabilities = self._models.phrases.probabilities("values", relation)
        if probabilities["many"] > 0.5 or (
            probabilities["many"] > _SURELY_NOT_MANY and self._store.facts.is_many_valued(relation)
        ):
            return "many"
        return max(("lifelong", "single"), key=probabilities.__getitem__)

    def weigh(
        self, relation: str, stated: Sequence[Item], view: Callable[[Item], tuple[str, Step]]
    ) -> Verdict[Item] | None:
        """The verdict on statements of one subject's relation, each seen as its value and its step. None if they do
        not disagree: their values are the same, or of different kinds, or the relation has many."""
        cited = [(value, step.source) for value, step in map(view, stated) if step.source]
        differing = [(a, b) for a, b in combinations(cited, 2) if _differ(a[0], b[0])]
        if not differing or any(origin_of(a[1]) == origin_of(b[1]) for a, b in differing):
            return None
        units = {re.sub(r"[\d\s.,]", "", value.lower()) for value, _ in cited}
        is_one_amount = len(units) == 1 and all(is_bare_amount(relation, value) for value, _ in cited)
        if (values := "single" if is_one_amount else self.values_of(relation)) == "many":
            return None
        current = self.timeline.current(stated, lambda item: view(item)[1], can_change=values == "single")
        held = [view(item)[0] for item in current]
        return Verdict(current, [item for item in stated if all(_differ(view(item)[0], value) for value in held)])


def is_bare_amount(relation: str, value: str) -> bool:
    """Whether only the value says what is measured, as in "has 6 floors". The relation may have many values, but one
    for each unit."""
    return not terms(relation) and has_digit(value)


def _differ(one: str, other: str) -> bool:
    """Whether two values are rivals. A place and a year are not, nor are "7 am on weekdays" and "9 am on Sundays"."""
    one, other = HONORIFIC.sub("", one), HONORIFIC.sub("", other)
    are_alike = has_digit(one) == has_digit(other) or (parse_value(one) is None) == (parse_value(other) is None)
    conditions = _condition(one), _condition(other)
    return are_alike and not agree(one, other) and (not all(conditions) or conditions[0] == conditions[1])


def _condition(value: str) -> set[str]:
    """The words after an amount that a small word joins to it."""
    rest = [word for _, end in find_values(value)[-1:] for word in words(value[end:])]
    return terms(" ".join(dropwhile(lambda word: word not in STOP_WORDS, rest)))
