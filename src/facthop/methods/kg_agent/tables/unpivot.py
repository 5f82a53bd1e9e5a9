"""A table with a column for each year, as in accounts, reshaped to a row for each row and year."""

import re
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from facthop.methods.kg_agent.tables.columns import Borrowed, Column, Index, Mask
from facthop.methods.kg_agent.tables.periods import MONTHS, years_in
from facthop.methods.kg_agent.tables.table import Table
from facthop.text.words import key

YEAR, VALUE = "year", "value"

_MONTH = re.compile("|".join(rf"\b{name[:3]}(?:{name[3:]})?\b" for name in MONTHS), re.IGNORECASE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unpivoted(Table):
    """Its last two columns are the year and the value. `melted` has the source's column for each year, and the rows
    take the years in turn."""

    source: Table
    melted: tuple[Column, ...]

    def source_rows(self, rows: Index) -> Index:
        return rows // len(self.melted)

    @property
    def measure(self) -> str:
        """What the values are, if the headers say so briefly, as in "Sales 2024"."""
        shortest = min((_measure(own.name) for own in self.melted), key=len)
        return " ".join(shortest) if 0 < len(shortest) <= 2 and YEAR not in "".join(shortest) else VALUE

    @cached_property
    def subtotals(self) -> Mask:
        return np.repeat(self.source.subtotals, len(self.melted))


_RESHAPED: WeakKeyDictionary[Table, tuple[list[Column], tuple[Column, ...]]] = WeakKeyDictionary()


def unpivoted(table: Table) -> Unpivoted | None:
    """None unless two or more columns hold one measure, each for another year."""
    if table not in _RESHAPED:
        _RESHAPED[table] = _reshaped(table)
    columns, melted = _RESHAPED[table]
    return Unpivoted(table.name, columns, table.names, source=table, melted=melted) if melted else None


def _reshaped(table: Table) -> tuple[list[Column], tuple[Column, ...]]:
    dated = {own: found[0] for own in table.columns[1:] if len(found := years_in(own.name)) == 1}
    melted = tuple(own for own in dated if own.kind == "number")
    measures = sorted((_measure(own.name) for own in melted), key=len)
    if len(melted) < 2 or len(set(dated.values())) < len(dated) or not set(measures[-1]).issuperset(measures[0]):
        return [], ()
    rows = np.repeat(np.arange(len(table)), len(melted))
    kept = [Borrowed(own.name, own, rows) for own in table.columns if own not in melted]
    if not {YEAR, VALUE}.isdisjoint(key(own.name) for own in kept):
        return [], ()
    years = Column(YEAR, [dated[own] for own in melted] * len(table))
    values = Column(VALUE, [cell for row in zip(*(own.cells for own in melted), strict=True) for cell in row])
    return [*kept, years, values], melted


def _measure(header: str) -> list[str]:
    """The header's words, without its date and any unit in brackets."""
    return re.findall(r"[^\W\d_]{3,}", _MONTH.sub("", re.sub(r"\(.*?\)", "", header)).lower())
