"""The calls of a table program. None falls back silently: what cannot be computed exactly is a CallError."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from facthop.methods.kg_agent.calls import EXTREMES, CallError, Operator
from facthop.methods.kg_agent.tables.amounts import Floats, Unit
from facthop.methods.kg_agent.tables.columns import Borrowed, Column, Computed, Index, Mask
from facthop.methods.kg_agent.tables.conditions import ORDERINGS, passing
from facthop.methods.kg_agent.tables.periods import MONTHS, WEEKDAYS, Period
from facthop.methods.kg_agent.tables.plain_words import condition_in_words
from facthop.methods.kg_agent.tables.results import Rows, Values, values_from
from facthop.methods.kg_agent.tables.table import Table, find_column, find_table, matching_rows
from facthop.methods.kg_agent.tables.unpivot import unpivoted

Given = Sequence[str] | Values

ARITHMETIC = {"plus": np.add, "minus": np.subtract, "times": np.multiply, "over": np.divide}
AGGREGATES = ("count", "distinct", "sum", "average", "minimum", "maximum")
PERIODS = ("year", "month", "weekday")


class TableTools:
    """Every public method is a call. Its annotations say what it must be given, and its docstring what it does."""

    def __init__(self, tables: Mapping[str, Table], today: date) -> None:
        self._tables, self._today = tables, today

    def rows(self, table: str) -> Rows:
        """All the rows of a table, in order."""
        found = find_table(self._tables, table)
        return Rows(found, np.arange(len(found)), tuple(found.columns))

    def unpivot(self, rows: Rows) -> Rows:
        """For a table with a column for each year: a row for each row and year, with "year" and that year's value."""
        if not (table := unpivoted(rows.table)):
            raise CallError(f"{rows.table.name} does not have one column of numbers for each of several years.")
        index = np.flatnonzero(np.isin(table.source_rows(np.arange(len(table))), rows.index))
        return Rows(table, index, tuple(table.columns), dead_end=rows.dead_end, notes=rows.notes)

    def join(self, rows: Rows, column: str, table: str, key: str) -> Rows:
        """Adds the columns of the row of another table whose key is this column's value, as "table.column"."""
        own, other = rows.column(column), find_table(self._tables, table)
        matches = matching_rows(own, find_column(other.columns, key))
        added = (Borrowed(f"{other.name}.{each.name}", each, matches) for each in other.columns)
        return replace(rows.using(own), columns=(*rows.columns, *added))

    def count_related(self, rows: Rows, key: str, table: str, column: str) -> Rows:
        """Adds a column, named after another table, that counts its rows whose column has this key."""
        other = find_table(self._tables, table)
        matches = matching_rows(find_column(other.columns, column), rows.column(key))
        counts = np.bincount(matches[matches >= 0], minlength=len(rows.table)).astype(np.float64)
        return replace(rows, columns=(*rows.columns, Computed(other.name, counts, Unit())))

    def derive(self, rows: Rows, column: str, operation: str, other: str) -> Rows:
        """Adds "column operation other", by "plus", "minus", "times" or "over". Dates give days."""
        if operation not in ARITHMETIC:
            raise CallError(f"The operations are: {', '.join(ARITHMETIC)}.")
        columns = rows.column(column), rows.column(other)
        (left, unit), (right, other_unit) = (each.numbers(rows.index) for each in columns)
        if operation in ("plus", "minus"):
            right = _converted(right, other_unit, unit)
        if "date" in (unit.kind, other_unit.kind) and (operation != "minus" or unit != other_unit):
            raise CallError("A date can only be taken from another date.")
        values = np.full(len(rows.table), np.nan)
        with np.errstate(all="ignore"):
            values[rows.index] = np.where(np.isfinite(found := ARITHMETIC[operation](left, right)), found, np.nan)
        unit = _unit_after(operation, unit, other_unit)
        name = f"{columns[0].name} {operation} {columns[1].name}"
        return replace(rows.using(*columns), columns=(*rows.columns, Computed(name, values, unit)))

    def period(self, rows: Rows, column: str, part: str) -> Rows:
        """Adds "part of column": each date's "year", "month" or "weekday"."""
        own = rows.column(column)
        if part not in PERIODS or own.kind != "date":
            raise CallError(f"Give a column of dates, and one of: {', '.join(PERIODS)}.")
        periods = own.days.periods
        has_years = len({found.first.year for found in periods if found}) > 1
        names = [_name_of(found, part, has_years) if found else "" for found in periods]
        added = Borrowed(f"{part} of {own.name}", Column(own.name, names), own.codes)
        return replace(rows.using(own), columns=(*rows.columns, added))

    def where(self, rows: Rows, column: str, test: Operator, value: Given = ()) -> Rows:
        """The rows whose cell passes: =, !=, >, >=, <, <=, contains, lacks, empty or filled. The value is a text, a
        list of which any may match, or a variable. A date may be "2024", "March", "Q2 2024" or "last 30 days"."""
        own, symbol = rows.column(column), test.symbol
        texts = value.members if isinstance(value, Values) else value
        if symbol in (*EXTREMES, "exists") or (symbol in ("empty", "filled")) != (value == ()):
            raise CallError("Give empty or filled alone, or =, !=, >, >=, <, <=, contains or lacks with a value.")
        if isinstance(value, Values):
            rows = replace(rows, others=(*rows.others, *value.bases))
            if not texts:
                raise CallError(value.dead_end or "There is no value to compare with.")
        if isinstance(value, Values) and value.amount is not None and symbol in ORDERINGS:
            numbers, unit = own.numbers(rows.index)
            mask = ORDERINGS[symbol](numbers, _converted(value.amount, value.unit, unit))
        else:
            mask = passing(own, rows.index, symbol, texts, self._today)
        return _kept(rows.using(own), mask, f"where {condition_in_words(own.name, symbol, texts, self._today)}")

    def compare(self, rows: Rows, column: str, test: Operator, other: str) -> Rows:
        """The rows whose cell in one column is >, >=, <, <= or = that in another."""
        columns = rows.column(column), rows.column(other)
        if test.symbol not in ORDERINGS:
            raise CallError(f"Compare by one of: {' '.join(ORDERINGS)}.")
        (left, unit), (right, other_unit) = (each.numbers(rows.index) for each in columns)
        mask = ORDERINGS[test.symbol](left, _converted(right, other_unit, unit))
        said = condition_in_words(column, test.symbol, [other], self._today)
        return _kept(rows.using(*columns), mask, f"where {said}")

    def either(self, rows: Rows, others: Rows) -> Rows:
        """The rows that are in one or both."""
        index = np.union1d(rows.index, _of_one_table(rows, others).index)
        lost = () if len(index) else rows.others
        return replace(rows.using(*others.used), index=index, others=lost, dead_end=rows.dead_end * (not len(index)))

    def without(self, rows: Rows, others: Rows) -> Rows:
        """The rows that are not among the others."""
        return _kept(rows, ~np.isin(rows.index, _of_one_table(rows, others).index), "apart from the one named")

    def after(self, rows: Rows, reference: Rows) -> Rows:
        """The rows that stand below the reference. For the next row, take the first of them."""
        return _beside(rows, reference, is_after=True)

    def before(self, rows: Rows, reference: Rows) -> Rows:
        """The rows that stand above the reference. For the previous row, take the last of them."""
        return _beside(rows, reference, is_after=False)

    def first(self, rows: Rows, count: int = 1) -> Rows:
        """The first rows, in their present order."""
        return replace(rows, index=_data(rows).index[:count])

    def last(self, rows: Rows, count: int = 1) -> Rows:
        """The last rows, in their present order."""
        return replace(rows, index=_data(rows).index[::-1][:count][::-1])

    def top(self, rows: Rows, column: str, order: Operator, count: int = 1) -> Rows:
        """The rows with the largest (argmax) or smallest (argmin) values, best first, with ties. 0 sorts them all."""
        if order.symbol not in EXTREMES:
            raise CallError("top takes argmax or argmin.")
        measured, numbers, _ = _measured(rows, own := rows.column(column))
        keys = numbers * (-1 if order.symbol == "argmax" else 1)
        limit = np.partition(keys, count - 1)[count - 1] if 0 < count < len(keys) else np.inf
        kept = np.flatnonzero(keys <= limit)
        ranked = replace(measured, index=measured.index[kept[np.argsort(keys[kept], kind="stable")]])
        rivals = measured.bases() if len(ranked) < len(measured) <= 3 and not rows.grouped else ()
        return replace(ranked.using(own), others=rivals or ranked.others)

    def group(self, rows: Rows, column: str, aggregate: str, measure: str = "") -> Rows:
        """A row for each value of the column, with the column "count", or else "aggregate of measure", by "count",
        "distinct", "sum", "average", "minimum" or "maximum"."""
        if aggregate not in AGGREGATES or (aggregate == "count") != (not measure):
            raise CallError(f'Give "count" alone, or one of {", ".join(AGGREGATES[1:])} with a column.')
        own, rows = rows.column(column), _data(rows)
        rows = _skipping(rows.using(own), own.codes[rows.index] > 0, f"no {own.name}")
        numbers, unit = np.ones(len(rows)), Unit()
        if aggregate == "distinct":
            numbers, rows = rows.column(measure).codes[rows.index].astype(np.float64), rows.using(rows.column(measure))
        elif measure:
            rows, numbers, unit = _addable(rows, rows.column(measure))
        codes = own.codes[rows.index]
        present = np.flatnonzero(np.bincount(codes, minlength=1))
        groups = np.searchsorted(present, codes)
        name = f"{aggregate} of {rows.column(measure).name}" if measure else aggregate
        unit = unit.rounded if aggregate == "average" else unit
        keys = Column(own.name, [own.texts[code] for code in present.tolist()])
        columns = keys, Computed(name, _by_group(aggregate, groups, numbers, len(present)), unit)
        table, index = Table(rows.table.name, columns), np.arange(len(present))
        return Rows(table, index, columns, grouped=(rows, groups), dead_end=rows.dead_end, notes=rows.notes)

    def values(self, rows: Rows, column: str, other: str = "") -> Values:
        """The column's distinct values in these rows. With another column, each is followed by that one's."""
        columns = [rows.column(name) for name in (column, other) if name]
        codes = zip(*(each.codes[rows.index].tolist() for each in columns), strict=True)
        cells = [[each.texts[c] for each, c in zip(columns, row, strict=True) if c] for row in dict.fromkeys(codes)]
        members = cells[0] if len(cells) == 1 else [": ".join(row) for row in cells if row]
        found = values_from([rows.using(*columns)], members)
        return found if members or not len(rows) else replace(found, notes=(f"{columns[0].name} is empty there.",))

    def count(self, rows: Rows, column: str = "") -> Values:
        """How many rows there are or, with a column, how many different values it has in them."""
        rows = _data(rows)
        if not column:
            return _number([rows], len(rows))
        own = rows.column(column)
        return _number([rows.using(own)], int(np.count_nonzero(np.unique(own.codes[rows.index]))))

    def any(self, rows: Rows) -> Values:
        """Whether there is such a row."""
        return values_from([rows], ["yes" if len(rows) else "no"])

    def sum(self, rows: Rows, column: str) -> Values:
        """The column's total."""
        rows, numbers, unit = _addable(rows, rows.column(column))
        return _number([rows], float(numbers.sum()), unit)

    def average(self, rows: Rows, column: str) -> Values:
        """The mean of the cells that hold a number."""
        rows, numbers, unit = _addable(rows, rows.column(column))
        return _number([rows], float(numbers.mean()), unit.rounded) if len(numbers) else values_from([rows], [])

    def median(self, rows: Rows, column: str) -> Values:
        """The middle one of the cells that hold a number."""
        rows, numbers, unit = _addable(rows, rows.column(column))
        return _number([rows], float(np.median(numbers)), unit) if len(numbers) else values_from([rows], [])

    def minimum(self, rows: Rows, column: str) -> Values:
        """The smallest number or earliest date."""
        return self._extreme(rows, column, "argmin")

    def maximum(self, rows: Rows, column: str) -> Values:
        """The largest number or latest date."""
        return self._extreme(rows, column, "argmax")

    def difference(self, one: Values, other: Values) -> Values:
        """How far apart two results are. Dates give days."""
        left, right = _pair(one, other)
        found = _number([one, other], abs(left - right), _unit_after("minus", one.unit, other.unit))
        return replace(found, notes=(*found.notes, f"The two are {one.members[0]} and {other.members[0]}."))

    def change(self, earlier: Values, later: Values) -> Values:
        """The later result minus the earlier, so a fall is negative."""
        start, end = _pair(earlier, later)
        if missing := earlier.dead_end or later.dead_end:
            raise CallError(missing)
        found = _number([earlier, later], end - start, _unit_after("minus", earlier.unit, later.unit))
        return replace(found, notes=(*found.notes, f"It went from {earlier.members[0]} to {later.members[0]}."))

    def percent_change(self, earlier: Values, later: Values) -> Values:
        """The change, as a percentage of the earlier result."""
        change = self.change(earlier, later)
        found = _number([change], 100 * _quotient(change, earlier), Unit("%", 1, "%").rounded)
        is_negative = (earlier.amount or 0) < 0
        return replace(found, notes=(*found.notes, *["It is the growth of a negative amount."] * is_negative))

    def ratio(self, one: Values, other: Values) -> Values:
        """One result divided by another."""
        return _number([one, other], _quotient(one, other), Unit().rounded)

    def percentage(self, part: Values, whole: Values) -> Values:
        """One result as a percentage of another."""
        found = _number([part], 100 * _quotient(part, whole), Unit("%", 1, "%").rounded)
        return replace(found, notes=(*found.notes, f"That is {part.members[0]} of {whole.members[0]}."))

    def end(self, answer: Rows | Values) -> Rows | Values:
        """Gives the answer. Groups give a table, and other rows their keys."""
        return answer

    def _extreme(self, rows: Rows, column: str, order: str) -> Values:
        best, own = self.top(rows, column, Operator(order)), rows.column(column)
        if not len(best):
            return values_from([best], [])
        numbers, unit = own.numbers(best.index[:1])
        return values_from([best], [own.cells[best.index[0]]], float(numbers[0]), unit)


def _kept(rows: Rows, mask: Mask, condition: str) -> Rows:
    """If the last rows go, they are what shows that none meets the condition."""
    if mask.any() or not len(rows):
        return replace(rows, index=rows.index[mask])
    among = f"{rows.table.name} has no row" if len(rows) == len(rows.table) else "The other conditions leave no row"
    return replace(rows, index=rows.index[:0], others=rows.bases(), dead_end=f"{among} {condition}.")


def _of_one_table(rows: Rows, others: Rows) -> Rows:
    if others.table is not rows.table:
        raise CallError("Give rows of one table.")
    return others


def _beside(rows: Rows, reference: Rows, *, is_after: bool) -> Rows:
    if not len(_of_one_table(rows, reference)):
        raise CallError(reference.dead_end or "There is no row to start from.")
    mask = rows.index > reference.index.max() if is_after else rows.index < reference.index.min()
    rows = replace(rows, others=(*rows.others, *reference.bases()))
    return _kept(rows, mask, f"{'after' if is_after else 'before'} the one named")


def _data(rows: Rows) -> Rows:
    """Without the subtotals, unless they are all that was asked for."""
    is_subtotal = rows.table.subtotals[rows.index]
    return rows if is_subtotal.all() else _skipping(rows, ~is_subtotal, "a subtotal")


def _skipping(rows: Rows, mask: Mask, reason: str) -> Rows:
    if not (skipped := len(mask) - int(np.count_nonzero(mask))):
        return rows
    note = f"{skipped} {'row' if skipped == 1 else 'rows'} with {reason} {'is' if skipped == 1 else 'are'} left out."
    return replace(rows, index=rows.index[mask], notes=(*rows.notes, note))


def _measured(rows: Rows, column: Column) -> tuple[Rows, Floats, Unit]:
    rows = _data(rows).using(column)
    numbers, unit = column.numbers(rows.index)
    known = ~np.isnan(numbers)
    if len(known) and not known.any():
        raise CallError(f"{column.name} has no {column.kind} in those rows.")
    return _skipping(rows, known, f"no {column.kind} for {column.name}"), numbers[known], unit


def _addable(rows: Rows, column: Column) -> tuple[Rows, Floats, Unit]:
    if column.kind == "date":
        raise CallError(f"{column.name} holds dates, which cannot be added. Take its minimum or maximum.")
    return _measured(rows, column)


def _by_group(aggregate: str, groups: Index, numbers: Floats, count: int) -> Floats:
    if aggregate == "distinct":
        pairs = np.unique(np.stack([groups, numbers.astype(np.intp)])[:, numbers > 0], axis=1)
        return np.bincount(pairs[0], minlength=count).astype(np.float64)
    if aggregate in ("minimum", "maximum"):
        found = np.full(count, np.nan)
        (np.fmin if aggregate == "minimum" else np.fmax).at(found, groups, numbers)
        return found
    sums = np.bincount(groups, numbers, count).astype(np.float64)
    return (sums / np.bincount(groups, minlength=count) if aggregate == "average" else sums).round(9)


def _converted(amounts: Floats | float, unit: Unit, wanted: Unit) -> Floats:
    if unit.kind != wanted.kind and ((unit.kind and wanted.kind) or "date" in (unit.kind, wanted.kind)):
        raise CallError(f"{wanted.kind or 'A number'} and {unit.kind or 'a number'} cannot be compared or added.")
    return np.asarray(amounts * (unit.scale / wanted.scale if unit.kind and wanted.kind else 1), np.float64)


def _unit_after(operation: str, left: Unit, right: Unit) -> Unit:
    if left.kind == "date":
        return Unit("seconds", 86400, "days").rounded
    if operation == "times":
        return left if not right.written else right if not left.written else Unit()
    return left if operation != "over" else (Unit() if right.kind else left).rounded


def _pair(one: Values, other: Values) -> tuple[float, float]:
    """Their amounts in the first one's unit."""
    if one.amount is None or other.amount is None or (one.dead_end and other.dead_end):
        raise CallError(one.dead_end or other.dead_end or "Give two counts, sums, averages, minima or maxima.")
    return one.amount, float(_converted(other.amount, other.unit, one.unit))


def _quotient(one: Values, other: Values) -> float:
    left, right = _pair(one, other)
    if not right or one.unit.kind == "date":
        raise CallError(other.dead_end or f"{one.members[0]} cannot be divided by {other.members[0]}.")
    return left / right


def _number(sources: Sequence[Rows | Values], amount: float, unit: Unit | None = None) -> Values:
    return values_from(sources, [(unit or Unit()).write(amount)], amount, unit)


def _name_of(period: Period, part: str, has_years: bool) -> str:
    day = period.first
    if part == "year":
        return str(day.year) * period.has_year
    if part == "weekday":
        return WEEKDAYS[day.weekday()] * (period.has_year and period.last == day)
    return (MONTHS[day.month - 1] + f" {day.year}" * has_years) * (period.last.month == day.month)
