"""A table as the planner sees it: its own columns, and those that one call would add."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import combinations

import numpy as np

from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.tables.amounts import CLOCK, Unit
from facthop.methods.kg_agent.tables.columns import Column, Computed
from facthop.methods.kg_agent.tables.conditions import Stems, stems
from facthop.methods.kg_agent.tables.periods import years_in
from facthop.methods.kg_agent.tables.table import FILE, Table
from facthop.methods.kg_agent.tables.tools import TableTools
from facthop.methods.kg_agent.tables.unpivot import YEAR, unpivoted
from facthop.text.words import STOP_WORDS, has_digit, key, words

COLUMN_FEATURES = 31

_HEAD = 200  # rows
_MAX_CATEGORIES = 16
_MAX_LINKS = 6
_MAX_DURATIONS = 2


def in_words(name: str) -> str:
    """A header without camel case, underscores and line breaks."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)|_", " ", name).split())[:100]


@dataclass(frozen=True, eq=False)
class Field:
    """A column as the planner sees it. `label` is its name, and `call` the tool and arguments that add it."""

    column: Column
    label: str
    call: tuple[str, ...] = ()

    @cached_property
    def words(self) -> list[str]:
        found = words(self.label.replace("%", " percent ").replace("#", " number "))
        return [word for word in found if word not in STOP_WORDS] or found

    @cached_property
    def stems(self) -> Stems:
        return stems(" ".join(self.words))

    @cached_property
    def head(self) -> Column:
        """Its first rows, which stand for all in planning."""
        column = self.column
        is_small = isinstance(column, Computed) or len(column.codes) <= _HEAD
        return column if is_small else Column(column.name, [column.texts[code] for code in column.codes[:_HEAD]])

    @cached_property
    def numbers(self) -> tuple[list[float], Unit]:
        """Those of its first rows, if they have one scale."""
        try:
            found, unit = self.head.numbers(np.arange(min(len(self.head.cells), _HEAD)))
        except CallError:
            return [], Unit()
        return found[~np.isnan(found)].tolist(), unit

    @cached_property
    def has_words(self) -> bool:
        """Whether a question may name its values as text."""
        column = self.column
        return not column.yes_texts and (not column.is_pure or any(text.isalpha() for text in column.sample))

    @cached_property
    def categories(self) -> list[str]:
        """Its values, if they are few and short."""
        texts = self.column.texts[1:]
        is_few = self.column.kind == "text" and self.has_words and len(texts) <= _MAX_CATEGORIES
        is_repeated = not self.column.is_unique or self.column.filled < 8
        return [text for text in texts if len(text) <= 30] if is_few and is_repeated else []

    @cached_property
    def examples(self) -> str:
        return ", ".join(text[:30] for text in self.column.sample[:4]) if self.column.kind == "text" else ""

    @cached_property
    def features(self) -> list[float]:
        column, (numbers, unit) = self.column, self.numbers
        sample, rows, steps = column.sample or [""], len(column.codes), np.diff(numbers or [0])
        distinct, length = len(column.texts) - 1, sum(len(text.split()) for text in sample) / len(sample)
        return [
            *(column.kind == kind for kind in ("text", "number", "date")),
            column.is_pure,
            column.is_years,
            bool(column.yes_texts),
            column.is_unique,
            distinct / max(column.filled, 1),
            distinct <= 1,
            distinct <= 3,
            column.filled < rows or column.code_of("none") is not None,
            column.filled < rows / 2,
            min(length / 6, 1),
            sum(text.istitle() and " " in text for text in sample) / len(sample),
            sum(any(map(str.isdigit, text)) for text in sample) / len(sample),
            0 in numbers,
            bool(numbers) and min(numbers) < 0,
            bool(numbers) and all(number == int(number) for number in numbers),
            bool(unit.kind) and unit.kind in "$€£¥₹₩",
            bool(unit.kind),
            unit.kind in (CLOCK, "seconds"),
            len(steps) > 1 and (steps >= 0).mean() > 0.9,
            len(steps) > 1 and (steps <= 0).mean() > 0.9,
            len(steps) > 1 and (steps == 1).mean() > 0.7,
            self.call[:1] == ("derive",),
            column.name == FILE,
            column.kind == "text" and sum(" " not in text and has_digit(text) for text in sample) / len(sample),
        ]


@dataclass(frozen=True, eq=False)
class View:
    """A table and its fields. The planner counts them from 1, and its column 0 is the table itself."""

    table: Table
    fields: Sequence[Field]

    @cached_property
    def title(self) -> Field:
        return Field(self.table.columns[0], in_words(self.table.name))

    def __getitem__(self, column: int) -> Field:
        return self.fields[column - 1]

    @cached_property
    def _by_year(self) -> "View | None":
        if not (table := unpivoted(self.table)):
            return None
        *others, values = table.columns
        return View(table, [*(Field(own, in_words(own.name)) for own in others), Field(values, table.measure)])

    def for_question(self, text: str) -> "View":
        """The unpivoted table, if this one has a column for each year and the question speaks of years."""
        return self._by_year or self if years_in(text) or YEAR in stems(text) else self


def view_of(table: Table, tables: Mapping[str, Table]) -> View:
    own = [Field(column, in_words(column.name)) for column in table.columns]
    tools = TableTools({**tables, table.name: table}, date.min)
    return View(table, [*own, *list(_durations(own, table, tools))[:_MAX_DURATIONS], *_linked(table, tools)])


def _durations(fields: list[Field], table: Table, tools: TableTools) -> Iterator[Field]:
    """From one column of dates or years to a later one."""
    for start, end in combinations([f for f in fields if f.column.kind == "date" or f.column.is_years][:4], 2):
        call = "derive", end.column.name, "minus", start.column.name
        try:
            column = tools.derive(tools.rows(table.name), *call[1:]).columns[-1]
        except CallError:
            continue
        found = Field(column, f"duration in {'years' if start.column.is_years else 'days'}", call)
        if (lengths := found.numbers[0]) and np.mean(np.array(lengths) >= 0) >= 0.9:
            yield found


def _linked(table: Table, tools: TableTools) -> Iterator[Field]:
    rows, taken = tools.rows(table.name), {key(column.name) for column in table.columns}
    joined: set[str] = set()
    for link in table.links[:_MAX_LINKS]:
        if link.table is table and link.other.name not in joined:
            joined.add(link.other.name)
            call = "join", link.column.name, link.other.name, link.key.name
            for own, column in zip(
                link.other.columns, tools.join(rows, *call[1:]).columns[len(rows.columns) :], strict=True
            ):
                # Two tables with one key are about the same things, so the link's name would add nothing.
                label = in_words(
                    own.name
                    if link.column is table.columns[0] and link.column.is_unique
                    else f"{link.column.name} {own.name}"
                )
                yield from [Field(column, label, call)] if own is not link.key else []
        elif link.table is not table and not link.column.is_unique and key(link.table.name) not in taken:
            taken.add(key(link.table.name))
            call = "count_related", link.key.name, link.table.name, link.column.name
            yield Field(tools.count_related(rows, *call[1:]).columns[-1], in_words(link.table.name), call)
