"""Finds the sketches that give a question's answer, where a data set has no programs.

Sets of rows are bit masks, so that thousands of combinations cost little. Each condition comes from the executor.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, permutations

import numpy as np

from facthop.evaluate.table_answers import is_right, is_same, value_of
from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.tables.executor import TableExecutor
from facthop.methods.kg_agent.tables.mentions import Mention, Question
from facthop.methods.kg_agent.tables.planner import run_sketch
from facthop.methods.kg_agent.tables.results import Rows
from facthop.methods.kg_agent.tables.sketches import (
    FIRST_MENTION,
    ORDER_TESTS,
    ROLES,
    Choice,
    Sketch,
    allowed_choices,
    choice,
)
from facthop.methods.kg_agent.tables.views import View
from facthop.text.words import stem

_MAX_SKETCHES = 100
_MAX_CONDITIONS = 40

Selection = tuple[Sketch, int]


def _bits(rows: Sequence[int] | np.ndarray) -> int:
    return sum(1 << int(row) for row in rows)


class Search:
    def __init__(
        self, question: Question, view: View, mentions: list[Mention], executor: TableExecutor, answers: Sequence[str]
    ) -> None:
        self._view, self._mentions, self._executor, self._answers = view, mentions, executor, answers
        self._allowed, self._all = allowed_choices(view, mentions), (1 << len(view.table)) - 1
        self._columns = range(1, len(view.fields) + 1)
        asked = {stem(word)[:5] for word in question.stems}
        self._named = [n for n in self._columns if not asked.isdisjoint(stem(word)[:5] for word in view[n].stems)]
        self._numbers = {n: found for n in self._columns if (found := self._numbers_of(n)) is not None}
        value = value_of(answers[0]) if len(answers) == 1 else None
        self._wanted = value if isinstance(value, float) else None
        self._holding = {n: masks for n in self._columns if all(masks := [self._rows_with(n, a) for a in answers])}
        self._endings, self._either = cache(self._endings_for), cache(self._answer_or_blank)

    def _numbers_of(self, column: int) -> np.ndarray | None:
        try:
            return self._view[column].column.numbers(np.arange(len(self._view.table)))[0]
        except CallError:
            return None

    def _rows_with(self, column: int, answer: str) -> int:
        own = self._view[column].column
        codes = [code for code, text in enumerate(own.texts) if code and is_same(text, answer)]
        return _bits(np.flatnonzero(np.isin(own.codes, codes))) if codes else 0

    def sketches(self) -> list[Sketch]:
        """The shortest first."""
        is_verdict = [answer.lower() for answer in self._answers] in (["yes"], ["no"])
        if not (self._holding or self._wanted is not None or is_verdict):
            return []
        conditions = list(self._conditions())[:_MAX_CONDITIONS]
        filters = list(self._filters(conditions))
        selections = [*filters, *self._related(conditions)]
        if is_verdict:
            found = [
                (*s, choice("answer", "any"))
                for s, rows in selections
                if s and bool(rows) == (self._answers[0].lower() == "yes")
            ]
        else:
            found = [(*sketch, *ending) for sketch, rows in selections for ending in self._endings(rows)]
            found += filter(self._is_right, self._others(conditions))
        return sorted(found, key=len)[:_MAX_SKETCHES]

    def _rows_of(self, sketch: Sketch) -> int | None:
        candidate = run_sketch(sketch, self._view, self._mentions, self._executor)
        rows = candidate.results[-3] if candidate and candidate.results else None
        return _bits(rows.index) if isinstance(rows, Rows) else None

    def _is_right(self, sketch: Sketch) -> bool:
        candidate = run_sketch(sketch, self._view, self._mentions, self._executor)
        return candidate is not None and is_right(candidate.members, self._answers)

    def _conditions(self) -> Iterator[Selection]:
        options = []
        for role in ("=", "contains", "!=", *ORDER_TESTS):
            for place, column in np.argwhere(self._allowed[FIRST_MENTION:, :, ROLES.index(role)]).tolist():
                mention, numbers = self._mentions[place], self._view[column].numbers[0]
                value = value_of(mention.number)
                is_within = isinstance(value, float) and bool(numbers) and min(numbers) <= value <= max(numbers)
                is_plausible = (
                    column in mention.matches
                    or mention.period
                    or (is_within and (role != "!=" or column in self._named))
                    or column in self._named
                )
                options += [choice(place, role, column)] * bool(is_plausible)
            if role == "=":
                flags = [choice("flag", flag, n) for n in self._named for flag in ("empty", "filled", "yes", "no")]
                options += [each for each in flags if self._allowed[each]]
        for option in options:
            if (rows := self._rows_of((option,))) is not None and (rows != self._all or option.name in ORDER_TESTS):
                yield from [((option,), rows)] if rows or option.name in ORDER_TESTS else []

    def _are_apart(self, *choices: Choice) -> bool:
        spans = sorted(
            (m.first, m.last)
            for c in choices
            if c.slot >= FIRST_MENTION
            for m in [self._mentions[c.slot - FIRST_MENTION]]
        )
        flags = [each.column for each in choices if each.slot < FIRST_MENTION]
        return len(set(flags)) == len(flags) and all(one[1] <= later[0] for one, later in combinations(spans, 2))

    def _filters(self, conditions: list[Selection]) -> Iterator[Selection]:
        yield (), self._all
        yield from conditions
        equal = [each for each in conditions if each[0][0].name == "="][:8]
        for group in (*combinations(conditions, 2), *combinations(equal, 3)):
            if self._are_apart(*(sketch := tuple(own[0] for own, _ in group))):
                by_column: dict[object, int] = {}
                for each, (_, own) in zip(sketch, group, strict=True):
                    same = each.column if each.name in ("=", "contains") else each
                    by_column[same] = by_column.get(same, 0) | own
                rows = self._all
                for own in by_column.values():
                    rows &= own
                yield from [(sketch, rows)] if rows else []

    def _related(self, conditions: list[Selection]) -> Iterator[Selection]:
        equal = [(own[0], rows) for own, rows in conditions if own[0].name == "="][:6]
        for named, rows in equal:
            reference = named._replace(option=ROLES.index("reference"))
            below, above = self._all & -(1 << rows.bit_length()), (rows & -rows) - 1
            others = [((), self._all), *(((other,), own) for other, own in equal if self._are_apart(named, other))]
            found = {choice("relation", "after"): below, choice("relation", "before"): above}
            for column in self._columns if rows.bit_count() == 1 else ():
                ways = ["same"] * (column in self._named) + ["above", "below"] * (column in self._numbers)
                for relation in (choice("relation", way, column) for way in ways):
                    found[relation] = self._rows_of((reference, relation)) or 0
            for sketch, kept in others:
                yield (reference, choice("relation", "next"), *sketch), (below & kept) & -(below & kept)
                yield (reference, choice("relation", "previous"), *sketch), 1 << (above & kept).bit_length() >> 1
                yield from (
                    ((reference, relation, *sketch), own & kept) for relation, own in found.items() if own & kept
                )

    def _shown(self, rows: int) -> list[Choice]:
        found = []
        for column, masks in self._holding.items():
            if all(rows & mask for mask in masks) and not rows & ~self._either(column):
                found.append(choice("answer", "show", column))
        return found

    def _answer_or_blank(self, column: int) -> int:
        return sum(set(self._holding[column])) | _bits(np.flatnonzero(self._view[column].column.codes == 0))

    def _endings_for(self, rows: int) -> list[Sketch]:
        """The ranks and forms of answer that give the answer from these rows."""
        found: list[Sketch] = [(each,) for each in self._shown(rows)] + [()] * (rows.bit_count() == self._wanted)
        if rows.bit_count() < 2:
            return found
        index = np.array([row for row in range(rows.bit_length()) if rows >> row & 1])
        if any(rows & masks[0] for masks in self._holding.values()):
            ranks = {choice("rank", "first"): rows & -rows, choice("rank", "last"): 1 << rows.bit_length() >> 1}
            for column, numbers in self._numbers.items():
                for name, best in (("highest", np.fmax), ("lowest", np.fmin)):
                    ranks[choice("rank", name, column)] = _bits(index[numbers[index] == best.reduce(numbers[index])])
            found += [(rank, each) for rank, kept in ranks.items() if kept != rows for each in self._shown(kept)]
        if self._wanted is not None:
            found += [(choice("answer", form, column),) for form, column in self._aggregates(index, self._wanted)]
        return found

    def _aggregates(self, index: np.ndarray, wanted: float) -> Iterator[tuple[str, int]]:
        for column in self._named:
            if len(set(self._view[column].column.codes[index].tolist()) - {0}) == wanted < len(index):
                yield "distinct", column
        for column, numbers in self._numbers.items():
            if (
                len(known := [x for x in numbers[index].tolist() if x == x]) > 1
                and self._view[column].column.kind == "number"
            ):
                results = {"sum": sum(known), "average": sum(known) / len(known), "range": max(known) - min(known)}
                results |= {"maximum": max(known), "minimum": min(known)} if column in self._holding else {}
                is_rounded = wanted != int(wanted)
                yield from (
                    (form, column)
                    for form, x in results.items()
                    if abs(x - wanted) < (0.051 if is_rounded and form == "average" else 1e-6)
                )

    def _others(self, conditions: list[Selection]) -> Iterator[Sketch]:
        """Those with groups, limits or arithmetic, which the executor must try one by one."""
        equal = [own[0] for own, _ in conditions if own[0].name == "="][:6]
        pairs = [pair for pair in combinations(equal, 2) if self._are_apart(*pair) and pair[0].column == pair[1].column]
        measures = [n for n in self._numbers if n in self._named] or list(self._numbers)[:5]
        simple: list[Sketch] = [(), *((each,) for each in equal[:3]), *pairs[:2]]
        limits, positions = (
            [own for place in range(len(self._mentions)) if self._allowed[own := choice(place, role)]][:1]
            for role in ("limit", "position")
        )
        ranks = [
            choice("rank", "first"),
            choice("rank", "last"),
            *(choice("rank", way, n) for n in measures for way in ("highest", "lowest")),
        ]
        for column in self._holding:
            show = choice("answer", "show", column)
            if not self._view[column].column.is_unique:
                ways = [
                    choice("rank", way, n)
                    for way in ("most", "fewest")
                    for n in (0, *measures[:2])
                    if self._allowed[choice("rank", way, n)]
                ]
                yield from ((show, way, *sketch) for way in ways for sketch in simple)
                yield from (
                    (show, own)
                    for place in range(len(self._mentions))
                    for test in (">", ">=", "=")
                    if self._allowed[own := choice(place, f"having{test}")]
                )
            yield from ((show, rank, own) for own in (limits if self._answers[1:] else positions) for rank in ranks)
        if self._wanted is not None:
            yield from ((choice("answer", "gap", n), *pair) for pair in pairs[:4] for n in (0, *self._numbers))
            yield from (
                (choice("answer", "sum", n), rank, limit)
                for limit in limits
                for n in measures[:3]
                if self._allowed[choice("answer", "sum", n)]
                for rank in (ranks[0], choice("rank", "highest", n))
            )
            both = [pair for pair in permutations(measures[:3], 2) if pair[0] in self._named]
            yield from (
                (choice("answer", "show", n), choice("operand", "minus", m), each)
                for n, m in both
                for each in equal[:2]
            )
