"""A table, and the joins that lead from it to others."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from facthop.methods.kg_agent.calls import CallError
from facthop.methods.kg_agent.tables.columns import Column, Index, Mask, folded
from facthop.text.words import key

FILE = "file"
"""The column that tells apart the rows of files with the same columns."""

_LINKED_SHARE = 0.6
_SUBTOTAL = re.compile("(?:sub)?total ", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """Columns, of which the first is the key. `names` are its own and its files', by which a question may call it."""

    name: str
    columns: Sequence[Column]
    names: Sequence[str] = ()
    links: list["Link"] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0].cells)

    @cached_property
    def subtotals(self) -> Mask:
        """The rows such as "Total assets", which can be asked for and are never added to the others."""
        first = self.columns[0]
        named = [code for code, text in enumerate(first.texts) if " " in text and _SUBTOTAL.match(text)]
        found = np.isin(first.codes, named)
        return found & self._are_sums(np.flatnonzero(found)) if named else found

    def _are_sums(self, rows: Index) -> Mask:
        """Which of the rows are the sum of a run of those above. A film may be called Total Recall."""
        found = np.zeros(len(self), bool)
        for column in (column for column in self.columns[1:] if column.kind == "number"):
            values = np.nan_to_num(column.amounts.values[column.codes])
            sums = np.concatenate([[0], np.cumsum(np.where(np.isin(np.arange(len(self)), rows), 0, values))])
            for row in rows[:200]:
                found[row] |= bool(values[row]) and np.isclose(sums[row] - sums[: max(row - 1, 0)], values[row]).any()
        return found


@dataclass(frozen=True, eq=False)
class Link:
    """Each value of `column` names one row of `other`, by its `key`."""

    table: Table
    column: Column
    other: Table
    key: Column


def find_column(columns: Sequence[Column], name: str) -> Column:
    for same in (str, folded, key):
        if found := [column for column in columns if same(column.name) == same(name)]:
            return found[0]
    raise CallError(f"There is no column {name!r}. The columns are: {', '.join(c.name for c in columns[:60])}.")


def find_table(tables: Mapping[str, Table], name: str) -> Table:
    found = tables.get(name) or next((t for t in tables.values() if key(t.name) == key(name)), None)
    if found is None:
        raise CallError(f"There is no table {name!r}. The tables are: {', '.join(list(tables)[:30]) or 'none'}.")
    return found


def matching_rows(column: Column, other: Column) -> Index:
    """For each row of `column`, the row of `other` with the same value, or -1."""
    if not other.is_unique:
        raise CallError(f"{other.name} has a value twice, so a join on it would repeat rows. Join the other way.")
    rows = np.full(len(other.texts), -1, np.intp)
    rows[other.codes] = np.arange(len(other.codes))
    rows[0] = -1
    return rows[np.array([other.code_of(text) or 0 for text in column.texts], np.intp)][column.codes]


def find_links(tables: Sequence[Table]) -> None:
    """Fills each table's `links`, from it and to it. Numbers link only columns of one name, as any may coincide."""
    keys = [(t, c) for t in tables for c in t.columns[:2] if len(t) > 1 and c.kind != "date" and c.is_unique]
    owners: dict[str, list[int]] = {}
    sampled = {folded(text) for table in tables for column in table.columns for text in column.sample}
    for place, (_, column) in enumerate(keys):
        for form in column.among(sampled):
            owners.setdefault(form, []).append(place)
    for table in tables:
        for column in table.columns:
            found = [place for text in column.sample for place in owners.get(folded(text), [])[:20]]
            for place in dict.fromkeys(found):
                other, its_key = keys[place]
                if its_key is not column and found.count(place) >= _LINKED_SHARE * len(column.sample):
                    own, named = key(column.name), (key(its_key.name), key(f"{other.name.rstrip('s')} {its_key.name}"))
                    is_serial = own == named[0] and column is table.columns[0] and " " not in own
                    if its_key.kind == "text" or (own in named and not is_serial and other is not table):
                        for end in {table, other}:
                            end.links.append(Link(table, column, other, its_key))
