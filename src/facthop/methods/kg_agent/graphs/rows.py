"""The tables of a base as a graph: a type for each table, and a node for each row."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from facthop.edits.log import EditLog
from facthop.ingest.grounding import row_facts
from facthop.methods.kg_agent.graphs.protocol import IN_TABLE
from facthop.models.protocols import Triple
from facthop.records import Fact, Passage, Step

TOTAL = re.compile(r"\W*(?:(?:grand |sub-?)?totals?|sum|average)\W*", re.IGNORECASE)

_ROWS_FOR_COLUMNS = 5000

Cells = Sequence[Sequence[str]]
"""A row's (column, value) pairs."""
Links = dict[str, list[tuple[str, str]]]
"""For each node, its relations with their other ends."""


class Rows:
    """Table rows as nodes and edges. A row's node is its key. Where that would mix rows, as in a log or in one table a
    month, each gets its own.

    `node_of` gives the node for a name in a document. `taken` has the edits that stand in a row's own node."""

    def __init__(self, rows: list[Passage], log: EditLog, node_of: Callable[[str, str], str]) -> None:
        self._log, self._node_of = log, node_of
        self.steps: dict[Triple, Step] = {}
        self.types: dict[str, set[str]] = defaultdict(set)
        self.labels: dict[str, str] = {}
        self.named: dict[str, list[str]] = defaultdict(list)
        self.totals: set[str] = set()  # rows that would be counted with the others, and be the largest
        self.taken: set[Fact] = set()
        tables = list(_tables(rows))
        cells = Counter(cell for table in tables if not _is_form(table) for cell in self._cells_of(table))
        for table in tables:
            keys = {self._key(row) for row in table if row.cells[0][0] == table[0].cells[0][0]}
            is_mixed = len(keys) < len(table) or any(cells[cell] > 1 for cell in self._cells_of(table))
            self._add_table(table, is_mixed and not _is_form(table))
        self.links: tuple[Links, Links] = defaultdict(list), defaultdict(list)
        for subject, relation, value in self.steps:
            self.links[False][subject].append((relation, value))
            self.links[True][value].append((relation, subject))

    def _key(self, row: Passage) -> str:
        return self._node_of(row.cells[0][1], row.document)

    def _cells_of(self, table: list[Passage]) -> set[tuple[str, str]]:
        return {(self._key(row), column.lower()) for row in table for column, _ in row.cells[1:]}

    def _add_table(self, table: list[Passage], by_row: bool) -> None:
        first = table[0]
        kind = f"{first.topic}: {first.cells[0][0]}".lower()
        for number, row in enumerate(table, 1):
            node = name = self._key(row)
            if by_row:
                node = f"{name} (row {number} of {row.document}{f', {row.heading}' if row.heading else ''})"
                self.labels[node] = name
                self.named[name].append(node)
                self.steps[node, row.cells[0][0].lower(), name] = Step(None, row.source())
            for fact in row_facts(row):
                self._add_cell(node, fact, by_row)
            if TOTAL.fullmatch(name):
                self.totals.add(node)
            elif not _is_form(table):
                self.types[kind].update(column.lower() for column, _ in row.cells[not by_row :])
                self.steps.setdefault((node, IN_TABLE, kind), Step(None, row.source()))

    def _add_cell(self, node: str, fact: Fact, by_row: bool) -> None:
        [source] = fact.sources
        if not (correction := self._log.against(fact)):
            self.steps.setdefault((node, fact.relation, self._node_of(fact.value, source.document)), Step(fact, source))
        elif (
            by_row and (new := self._log.successor(correction)) and self._node_of(new.subject, "") == self.labels[node]
        ):
            self.steps[node, fact.relation, self._node_of(new.value, "")] = Step(new, None)
            self.taken.add(new)


def _tables(rows: list[Passage]) -> Iterator[list[Passage]]:
    for _, group in groupby(rows, key=lambda row: (row.document, row.heading)):
        section = list(group)
        yield from (section[part] for part in table_slices([row.cells for row in section]))


def table_slices(rows: Sequence[Cells]) -> Iterator[slice]:
    """The tables among the rows under one heading. A row whose key cell is blank starts with another column."""
    start, columns = 0, set[str]()
    for place, row in enumerate(rows if len({row[0][0] for row in rows}) > 1 else ()):
        if row[0][0] != rows[start][0][0] and not columns.issuperset(name for name, _ in row):
            yield slice(start, place)
            start, columns = place, set()
        if place - start < _ROWS_FOR_COLUMNS:
            columns.update(name for name, _ in row)
    yield slice(start, len(rows))


def is_form(first: Cells, last: Cells, header: str) -> bool:
    """Whether a table with these first and last rows describes one thing, its title or heading."""
    return first[0][0] == "name" and first[0][1] in header and last[0] == first[0]


def _is_form(table: list[Passage]) -> bool:
    return is_form(table[0].cells, table[-1].cells, table[0].header)
