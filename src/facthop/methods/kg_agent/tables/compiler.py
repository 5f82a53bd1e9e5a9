"""Writes out a sketch as a program. A sketch with a part that the program would not use is refused."""

from collections.abc import Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from facthop.methods.kg_agent.calls import Argument, Call, Operator, Program, Variable
from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.mentions import Mention
from facthop.methods.kg_agent.tables.periods import parse_period
from facthop.methods.kg_agent.tables.sketches import FIRST_MENTION, FLAG, HAVING, OPTIONS, SLOTS, Sketch, literal_for
from facthop.methods.kg_agent.tables.tools import ARITHMETIC
from facthop.methods.kg_agent.tables.unpivot import Unpivoted
from facthop.methods.kg_agent.tables.views import View

Condition = tuple[str, str, str, tuple[str, ...]]
"""A call, its column, its test and its values."""

_AGGREGATES = ("count", "distinct", "sum", "average", "minimum", "maximum")
_SHOWN = ("show", "month", "year")
_CHANGES = ("change", "percent_change")
_ON_TWO_SIDES = {"gap": "difference", "gap_of_averages": "difference", "percent": "percentage"}
_OF_GROUPS = {
    "most": "sum",
    "fewest": "sum",
    "best_average": "average",
    "worst_average": "average",
    "most_distinct": "distinct",
}
_NAMING_SHARE = 0.7  # of distinct keys, above which a key is meant as one row's name
_UPWARDS = ("lowest", "fewest", "worst_average", "ascending")
_FLAG_TESTS = {"above": ">", "below": "<", "equal": "=", "past": "<", "future": ">="}


class InvalidSketchError(ValueError):
    """Its parts do not fit together."""


def _require(condition: object) -> None:
    if not condition:
        raise InvalidSketchError


def compile_sketch(sketch: Sketch, view: View, mentions: Sequence[Mention]) -> Program:
    return _Compiler(sketch, view, mentions).program()


class _Compiler:
    """Writes one sketch. Each part is taken off its list when it is written, so any that is left is an error."""

    def __init__(self, sketch: Sketch, view: View, mentions: Sequence[Mention]) -> None:
        self._view, self._calls, self._is_limited = view, list[Call](), False
        self._slots = {SLOTS[each.slot]: (each.name, each.column) for each in sketch if each.slot < FLAG}
        self._flags = [(each.name, each.column) for each in sketch if each.slot == FLAG]
        self._roles = [(mentions[c.slot - FIRST_MENTION], c.name, c.column) for c in sorted(sketch) if c.slot > FLAG]
        _require(all(one[0].last <= later[0].first for one, later in pairwise(self._roles)))
        self._setup = dict.fromkeys(view[each.column].call for each in sketch if each.column)

    def program(self) -> Program:
        rows = self._call("rows", self._view.table.name)
        if isinstance(self._view.table, Unpivoted):
            self._require_one_row_for_each_name(self._view.table.source.columns[0])
            rows = self._call("unpivot", rows)
        for tool, *arguments in filter(None, self._setup):
            rows = self._call(tool, rows, *arguments)
        answer = self._answer(rows)
        _require(not (self._slots or self._flags or self._roles))
        return *self._calls, Call("end", (answer,))

    def _require_one_row_for_each_name(self, keys: Column) -> None:
        """Accounts may have "Other" in several sections, and such lines must not be added up unasked."""
        matches = [mention.matches.get(1) for mention, role, column in self._roles if column == 1 and role != "absent"]
        is_narrowed = any(1 < column < len(self._view.fields) - 1 for _, _, column in self._roles)
        if len(keys.texts) > _NAMING_SHARE * keys.filled and not is_narrowed:
            _require(all(role != "contains" for _, role, _ in self._roles))
            _require(all(np.isin(keys.codes, own.exact or own.holding).sum() == 1 for own in matches if own))

    def _call(self, tool: str, *arguments: Argument) -> Variable:
        self._calls.append(Call(tool, arguments, f"v{len(self._calls)}"))
        return Variable(f"v{len(self._calls) - 1}")

    def _slot(self, slot: str) -> tuple[str, str]:
        option, column = self._slots.pop(slot, (OPTIONS[slot][0], 0))
        return option, self._name(column)

    def _name(self, column: int) -> str:
        return self._view[column].column.name if column else ""

    def _take(self, *roles: str) -> list[tuple[Mention, str, int]]:
        taken = [each for each in self._roles if each[1] in roles]
        self._roles = [each for each in self._roles if each[1] not in roles]
        return taken

    def _condition(self, mention: Mention, role: str, column: int) -> Condition:
        field, match = self._view[column], mention.matches.get(column)
        test = role if role not in ("reference", "within", "absent") else "="
        literal = literal_for(mention, field)
        # Where a cell holds the number among other words, as "W 31-14" does, it is still meant as a number.
        is_spelt = match and test in ("=", "!=", "contains") and (match.exact or not literal)
        if role == "absent" or not (match and is_spelt):
            return "where", field.column.name, test, (mention.text if role == "absent" else literal,)
        codes = match.exact or match.holding
        if test == "contains" or len(codes) > max(len(match.exact), 1):
            return "where", field.column.name, "lacks" if test == "!=" else "contains", (match.phrase,)
        return "where", field.column.name, test, tuple(field.column.texts[code] for code in codes)

    def _flagged(self, flag: str, column: int) -> Condition:
        own = self._view[column].column
        if flag in ("yes", "no"):
            if own.yes_texts:
                return "where", own.name, "=" if flag == "yes" else "!=", tuple(own.yes_texts)
            return "where", own.name, ">" if flag == "yes" else "=", ("0",)
        if flag in ("empty", "filled"):
            return "where", own.name, flag, ()
        way, _, other = flag.partition("_")
        if other == "other":
            operand, name = self._slot("operand")
            _require(operand == "against" and name != own.name)
            return "compare", own.name, _FLAG_TESTS[way], (name,)
        return other or "where", own.name, _FLAG_TESTS[way], () if other else ("today",)

    def _filtered(self, rows: Variable, conditions: Sequence[Condition], *, is_any: bool = False) -> Variable:
        """The rows that meet the conditions. Values of one column are alternatives."""
        by_column: dict[object, list[Condition]] = {}
        for place, each in enumerate(conditions):
            by_column.setdefault(each[1] if each[0] == "where" and each[2] in ("=", "contains") else place, []).append(
                each
            )
        excluded = [each[1] for each in conditions if each[2] == "!="]  # "not A, or not B" would hold of every row
        _require(not is_any or (len(by_column) > 1 and len(set(excluded)) == len(excluded)))
        start, found = rows, None
        # A row's name is tested first, so that a "no" can cite the row that failed.
        key = self._name(1), "="
        for same in sorted(by_column.values(), key=lambda same: (same[0][0] == "average", same[0][1:3] != key)):
            tool, column, test, _ = same[0]
            test = "contains" if any(each[2] == "contains" for each in same) else test
            values = tuple(dict.fromkeys(value for each in same for value in each[3]))
            given: tuple[Argument, ...] = (values,) if len(values) > 1 else values
            if tool == "average":
                tool, given = "where", (self._call("average", rows, column),)
            rows = self._call(tool, start if is_any else rows, column, Operator(test), *given)
            found = rows = self._call("either", found, rows) if is_any and found else rows
        return rows

    def _related(self, everything: Variable, rows: Variable) -> Variable:
        relation, column = self._slot("relation")
        if relation == "none":
            return rows
        _require(named := self._take("reference"))
        reference = self._filtered(everything, [self._condition(*each) for each in named])
        if relation == "same":
            rows = self._call("where", rows, column, Operator("="), self._call("values", reference, column))
            return self._call("without", rows, reference)
        if relation in ("above", "below"):
            limit = self._call("maximum" if relation == "above" else "minimum", reference, column)
            return self._call("where", rows, column, Operator(_FLAG_TESTS[relation]), limit)
        rows = self._call("after" if relation in ("next", "after") else "before", rows, reference)
        return self._call("first" if relation == "next" else "last", rows) if relation in ("next", "previous") else rows

    def _derived(self, rows: Variable, column: str) -> tuple[Variable, str]:
        if not column or self._slots.get("operand", ("none",))[0] not in ARITHMETIC:
            return rows, column
        operation, other = self._slot("operand")
        _require(other != column)
        return self._call("derive", rows, column, operation, other), f"{column} {operation} {other}"

    def _answer(self, everything: Variable) -> Variable:
        form, column = self._slot("answer")
        sides = self._sides() if form.startswith(("gap", "ratio")) else []
        sides = self._periods() if form in _CHANGES else sides or self._part_and_whole(form)
        whole = everything
        if form == "percent":
            whole = self._filtered(everything, [self._condition(*each) for each in self._take("within")])
        absent = {own for _, role, own in self._roles if role == "absent" and form == "any"}
        # As an alternative to a value that is there, a name that is not would have no effect on a yes.
        _require(absent.isdisjoint(own for _, role, own in self._roles if role == "="))
        conditions = [
            self._condition(*each) for each in self._take("=", "!=", ">", ">=", "<", "<=", "contains", "absent")
        ]
        conditions += [self._flagged(*self._flags.pop()) for _ in list(self._flags)]
        rows = self._related(everything, self._filtered(whole, conditions, is_any=self._slot("joining")[0] == "any"))
        if form in ("month", "year"):
            rows, column = self._call("period", rows, column, form), f"{form} of {column}"
        rank = self._slots.get("rank", ("none",))[0]
        if rank in _OF_GROUPS or any(role in HAVING for _, role, _ in self._roles):
            _require(form in (*_SHOWN, "distinct"))
            groups = self._chosen_groups(rows, column)
            return self._call("count", groups) if form == "distinct" else self._call("values", groups, column)
        rows = self._ranked(rows)
        _require(form not in ("any", "percent") or rows != whole or sides)
        if form in _SHOWN:
            rows, column = self._derived(rows, column)
            also = self._slot("also")[1]
            _require(also != column)
            return self._call("values", rows, column, *[also] * bool(also))
        if form == "any":
            return self._call("any", rows)
        _require(rank in ("none", "descending", "ascending") or self._is_limited)
        if form == "percent" and not sides:
            return self._call("percentage", *(self._aggregate(part, "sum", column) for part in (rows, whole)))
        rows, column = self._derived(rows, column)
        if sides:
            is_dated = any(own.column.name == column and own.column.kind == "date" for own in self._view.fields)
            aggregate = "average" if form == "gap_of_averages" else "minimum" if is_dated else "sum"
            both = [self._aggregate(self._filtered(rows, [side]), aggregate, column) for side in sides]
            return self._call(_ON_TWO_SIDES.get(form, form), *both)
        if form == "range":
            return self._call("difference", self._call("maximum", rows, column), self._call("minimum", rows, column))
        part, by = self._slot("group")
        if not by:
            return self._aggregate(rows, form, column)
        _require(form in _AGGREGATES and by != column)
        if part != "value":
            rows, by = self._call("period", rows, by, part), f"{part} of {by}"
        return self._call("group", rows, by, form, *[column] * bool(column))

    def _aggregate(self, rows: Variable, form: str, column: str) -> Variable:
        return self._call("count" if form == "distinct" or not column else form, rows, *[column] * bool(column))

    def _sides(self) -> list[Condition]:
        """The two things to compare: values of one column, or else the only two that are named."""
        equal = [each for each in self._roles if each[1] == "="]
        paired = [each for each in equal if sum(other[2] == each[2] for other in equal) == 2] or equal
        _require(len(paired) == 2)
        self._roles = [each for each in self._roles if each not in paired]
        return [self._condition(*each) for each in paired]

    def _periods(self) -> list[Condition]:
        """The two periods of a change, the earlier first. A year that is named alone is set against the one before."""
        dated = [each for each in self._roles if each[1] == "=" and each[0].period]
        _require(len({column for _, _, column in dated}) == 1)
        self._roles = [each for each in self._roles if each not in dated]
        _require(sum(role == "=" and column == 1 for _, role, column in self._roles) <= 1)  # each has its own change
        sides = [self._condition(*each) for each in dated]
        if len(dated) == 1 and (year := dated[0][0].period).isdecimal():
            return [("where", sides[0][1], "=", (str(int(year) - 1),)), *sides]
        starts = [period.first for mention, _, _ in dated if (period := parse_period(mention.period, date.today()))]
        _require(len(dated) == len(set(starts)) == 2)
        return sides if starts[0] < starts[1] else sides[::-1]

    def _part_and_whole(self, form: str) -> list[Condition]:
        """For one row as a percentage of another: two values of one column, of which the whole is `within`."""
        wholes = {column for _, role, column in self._roles if role == "within" and form == "percent"}
        shared = wholes & {column for _, role, column in self._roles if role == "="}
        pair = sorted((each for each in self._roles if each[2] in shared), key=lambda each: each[1])
        _require([role for _, role, _ in pair] in ([], ["=", "within"]))
        self._roles = [each for each in self._roles if each not in pair]
        return [self._condition(*each) for each in pair]

    def _ranked(self, rows: Variable) -> Variable:
        rank, column = self._slot("rank")
        if rank == "none":
            return rows
        if rank in ("descending", "ascending"):
            return self._call("top", rows, column, _order(rank), 0)
        rows, column = self._derived(rows, column)
        return self._top(rows, rank, column)

    def _top(self, rows: Variable, rank: str, column: str) -> Variable:
        _require(len(numbers := self._take("limit", "position")) <= 1)
        count, self._is_limited = [int(mention.number) for mention, _, _ in numbers], bool(numbers)
        rows = self._call("top", rows, column, _order(rank), *count) if column else self._call(rank, rows, *count)
        return (
            self._call("first" if rank == "last" else "last", rows) if numbers and numbers[0][1] == "position" else rows
        )

    def _chosen_groups(self, rows: Variable, column: str) -> Variable:
        if having := self._take(*HAVING):
            _require(len(having) == 1)
            [(mention, role, measured)] = having
            rank, aggregate, measure = "", "sum", self._name(measured)
        else:
            rank, measure = self._slot("rank")
            aggregate, (rows, measure) = _OF_GROUPS[rank], self._derived(rows, measure)
        _require(measure != column)
        groups = self._call("group", rows, column, *([aggregate, measure] if measure else ["count"]))
        name = f"{aggregate} of {measure}" if measure else "count"
        if having:
            return self._call("where", groups, name, Operator(role.removeprefix("having")), mention.number)
        return self._top(groups, rank, name)


def _order(rank: str) -> Operator:
    return Operator("argmin" if rank in _UPWARDS else "argmax")
