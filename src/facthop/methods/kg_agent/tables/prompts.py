"""What a language model is told of the tables and of the calls that it can write."""

import json
from collections.abc import Mapping

from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.table import Table
from facthop.text.words import terms

CALLS = """rows(table); where(rows, column, test, value): test is =, !=, >, >=, <, <=, contains, lacks, \
or empty or filled with no value; value is "text", ["a", "b"], a variable, or a date like "March 2024" or "last month"
values(rows, column); count(rows); count(rows, column) of distinct values; any(rows)
sum, average, median, minimum, maximum(rows, column); difference, ratio, percentage(a, b) of those
change, percent_change(earlier, later); unpivot(rows) turns a column for each year into "year" and "value"
top(rows, column, argmax or argmin, count); first, last(rows, count); after, before, either, without(rows, rows)
group(rows, column, "count"), or (rows, column, "sum", measure), gives rows with "count" or "sum of measure"
join(rows, column, table, key) adds "table.column"; count_related(rows, key, table, column) adds "table"
derive(rows, column, "minus", other) adds "column minus other", also by "plus", "times", "over"
period(rows, column, "month") adds "month of column", also "year", "weekday"; compare(rows, column, test, other)
end(variable)"""

_MAX_TABLES, _MAX_COLUMNS, _MAX_VALUES = 6, 40, 6


def manual_for(tables: Mapping[str, Table], wanted: set[str]) -> str:
    """The tables that share the most of the `wanted` terms, with some values of each column, and then the calls."""

    def shared(table: Table) -> int:
        return len(wanted & terms(" ".join([*table.names, *(column.name for column in table.columns)])))

    best = sorted(tables.values(), key=lambda table: (-shared(table), table.name))[:_MAX_TABLES]
    listed = {table.name: {column.name: _examples(column) for column in table.columns[:_MAX_COLUMNS]} for table in best}
    return f"{json.dumps({'tables': listed}, ensure_ascii=False)}\n{CALLS}"


def _examples(column: Column) -> str:
    """All its values if they are few, so that a filter can spell them rightly."""
    values = [text[:30] for text in column.texts[1 : _MAX_VALUES + 2]]
    return " | ".join(values if len(values) <= _MAX_VALUES and not column.is_unique else [*values[:1], "…"])
