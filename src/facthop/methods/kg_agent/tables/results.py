"""What a table program's calls give. Each result remembers the cells behind it, so that they can be cited."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from facthop.methods.kg_agent.tables.amounts import Unit
from facthop.methods.kg_agent.tables.columns import Borrowed, Column, Index
from facthop.methods.kg_agent.tables.table import Table, find_column
from facthop.methods.kg_agent.tables.unpivot import Unpivoted


@dataclass(frozen=True, eq=False)
class Basis:
    """Rows of a stored table, and the columns of them that were read."""

    table: Table
    index: Index
    used: tuple[Column, ...]


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, in order. `columns` has its own, and those that joins and arithmetic have added.

    `used` are the columns read so far, and `others` what was read elsewhere. Rows that are groups have the rows that
    were `grouped`, and the group of each. Where no row is left, `dead_end` says which call dropped the last.
    """

    table: Table
    index: Index
    columns: tuple[Column, ...]
    used: tuple[Column, ...] = ()
    others: tuple[Basis, ...] = ()
    grouped: "tuple[Rows, Index] | None" = None
    dead_end: str = ""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.index)

    def column(self, name: str) -> Column:
        return find_column(self.columns, name)

    def using(self, *columns: Column) -> "Rows":
        return replace(self, used=tuple(dict.fromkeys((*self.used, *columns))))

    def bases(self) -> tuple[Basis, ...]:
        if isinstance(table := self.table, Unpivoted):
            years = [table.melted[place] for place in np.unique(self.index % len(table.melted))]
            used = [own.own for own in self.used if isinstance(own, Borrowed)]
            return *self.others, Basis(table.source, np.unique(table.source_rows(self.index)), (*used, *years))
        if not self.grouped:
            return *self.others, Basis(self.table, self.index, self.used)
        rows, groups = self.grouped
        return *self.others, *replace(rows, index=rows.index[np.isin(groups, self.index)]).bases()


@dataclass(frozen=True, eq=False)
class Values:
    """Texts to give as the answer, or to test other cells with. One that is a number also has its `amount`."""

    members: list[str]
    bases: tuple[Basis, ...]
    amount: float | None = None
    unit: Unit = field(default_factory=Unit)
    dead_end: str = ""
    notes: tuple[str, ...] = ()


Result = Rows | Values


def values_from(
    sources: Iterable[Result], members: list[str], amount: float | None = None, unit: Unit | None = None
) -> Values:
    """With the bases, dead ends and notes of what they were worked out from."""
    sources = list(sources)
    bases = tuple(basis for each in sources for basis in (each.bases() if isinstance(each, Rows) else each.bases))
    dead_end = next((each.dead_end for each in sources if each.dead_end), "")
    notes = tuple(dict.fromkeys(note for each in sources for note in each.notes))
    return Values(members, bases, amount, unit or Unit(), dead_end, notes)
