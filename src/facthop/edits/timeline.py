"""Orders statements that disagree by their time: which holds at the time asked, and which it replaced."""

import posixpath
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache
from typing import TypeVar

from facthop.models.registry import Models
from facthop.records import QUOTED, Passage, Source, Step
from facthop.store.facts import period_of_fact
from facthop.store.store import Store
from facthop.text.periods import Period, asked_time, is_before, period_of
from facthop.text.words import plain_sentences, sentences

Item = TypeVar("Item")

_ARCHIVED = 0.85
_OPENING = 4  # passages
_QUALIFIER = re.compile(r"[(\[]([^()\[\]]+)[)\]]|^([^:]+):|\s[-–—]\s(.+)$")


class Timeline:
    """For one question. `as_of` hides what was said later. A date in the question only chooses among rivals, since a
    later document may well tell of that time."""

    def __init__(self, store: Store, models: Models, question: str = "", as_of: str = "") -> None:
        self._store, self._models, self.as_of = store, models, as_of
        self.asked = asked_time(question)
        self._is_archived = cache(self._is_archived_document)

    def for_hop(self, question: str) -> "Timeline":
        """The timeline of a hop, which may ask about a time of its own, as in a comparison of two years."""
        return Timeline(self._store, self._models, question, self.as_of) if asked_time(question) else self

    @property
    def _time(self) -> str:
        return min(filter(None, (self.asked, self.as_of)), default=date.today().isoformat())

    @property
    def is_now(self) -> bool:
        return not (self.asked or self.as_of)

    def admits(self, source: Source | None) -> bool:
        """False for what began only after `as_of`."""
        return not (self.as_of and source and is_before(self.as_of, period_of(source.quote, source.date).start))

    def admits_any(self, passage: Passage) -> bool:
        return not self.as_of or any(self.admits(passage.source(*span)) for span in sentences(passage.text))

    def is_yet_to_come(self, step: Step) -> bool:
        return is_before(self._time, _period(step).start)

    def covers_time_asked(self, step: Step) -> bool:
        """False if it is dated before or after the time asked, when another statement may be the right one."""
        start = _period(step).start
        return not (is_before(start, self._time) or is_before(self._time, start))

    def _holds(self, step: Step) -> bool:
        return not (self.is_yet_to_come(step) or is_before(_period(step).end, self._time))

    def outranks(self, one: Step, other: Step, *, can_change: bool = True) -> bool:
        """Whether the first is to be believed over the second. What cannot change, as a birthplace, is not settled by
        a later date."""
        if not (one.source and other.source):
            return False
        is_dated = can_change and self.asked is not None
        if is_dated and self._holds(one) != self._holds(other):
            return self._holds(one)
        archived = [self.is_archived(source) for source in (one.source, other.source)]
        starts = [_period(step).start for step in (one, other)]
        is_ordered = is_dated and (is_before(*starts) or is_before(*reversed(starts)))
        if archived[0] != archived[1] and (self.is_now or not is_ordered):
            return archived[1]
        if is_ordered:
            return is_before(*reversed(starts)) != self.is_yet_to_come(one)
        return QUOTED in other.source.section and QUOTED not in one.source.section

    def are_ordered(self, one: Source, other: Source) -> bool:
        steps = Step(None, one), Step(None, other)
        return self.outranks(*steps) or self.outranks(*reversed(steps))

    def current(self, items: Sequence[Item], step_of: Callable[[Item], Step], *, can_change: bool) -> list[Item]:
        """Those that no other outranks; all of them, if they outrank each other in a ring."""
        steps = list(map(step_of, items))
        left = (
            i
            for i, s in zip(items, steps, strict=True)
            if not any(self.outranks(o, s, can_change=can_change) for o in steps)
        )
        return list(left) or list(items)

    def is_archived(self, source: Source) -> bool:
        """Whether a folder, the file's name, a heading, a field or an opening notice marks it as no longer current."""
        headings = (part for part in source.section[1:] if part != QUOTED)
        return self._is_archived(source.document) or any(map(self._says_archived, headings))

    def _is_archived_document(self, name: str) -> bool:
        folders, file = posixpath.split(name)
        parts = re.split(r"[\W_]+", posixpath.splitext(file)[0].strip("()[]_"))
        labels = [*folders.split("/"), *parts[1:][-1:]]
        with self._store.database.unscoped():
            opening = self._store.documents.around(name, 0, _OPENING)
        for passage in opening:
            labels += ["".join(groups) for groups in _QUALIFIER.findall(passage.title)]
            labels += (
                [" ".join(passage.cells[1])] if len(passage.cells) == 2 and passage.cells[0][1] == passage.title else []
            )
        labels += [plain for p in opening if not p.cells for _, plain, _ in plain_sentences(p.text)][:1]
        return any(map(self._says_archived, dict.fromkeys(labels)))

    def _says_archived(self, label: str) -> bool:
        is_words = any(map(str.isalpha, label))
        return is_words and self._models.phrases.probabilities("standing", label)["archived"] >= _ARCHIVED


def _period(step: Step) -> Period:
    if not step.source:
        return Period()
    return period_of_fact(step.fact, step.source.quote, step.source.date)


def origin_of(source: Source) -> tuple[str, str, bool]:
    """Who speaks: a document, or one dated section or quoted message of it. Two values in one voice are a list."""
    return source.document, source.date, QUOTED in source.section
