"""Turns what a table program gave into an answer, with its rows, its steps and the program in plain words."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from facthop.ingest.grounding import row_facts
from facthop.methods.kg_agent.calls import Program
from facthop.methods.kg_agent.tables.catalogue import Catalogue
from facthop.methods.kg_agent.tables.columns import Borrowed, Column, folded
from facthop.methods.kg_agent.tables.executor import as_values
from facthop.methods.kg_agent.tables.plain_words import program_in_words
from facthop.methods.kg_agent.tables.results import Basis, Result, Rows
from facthop.methods.kg_agent.tables.table import Table
from facthop.records import Answer, Computation, Fact, Grid, Step

MAX_CITED = 1000
"""Rows of one table that the steps cite. The answer itself is never cut."""

_MAX_SHOWN = 100
_MAX_FILES_NAMED = 5


def answer_of(
    question: str, program: Program, result: Result, members: Sequence[str], catalogue: Catalogue, today: date
) -> Answer:
    """The answer with its steps, rows and sentences, at a confidence of 1."""
    values = as_values(result)
    bases = _by_table(values.bases, catalogue)
    notes = [values.dead_end, *values.notes]
    for basis in bases:
        documents = list(dict.fromkeys(sheet.document for sheet in catalogue.origins[basis.table].sheets))
        if len(documents) > 1:
            named = ", ".join([*documents[:_MAX_FILES_NAMED], *["…"] * (len(documents) > _MAX_FILES_NAMED)])
            notes.append(f"{len(documents)} files with the same columns were read as one table: {named}.")
        if len(basis.index) > MAX_CITED:
            notes.append(f"The answer covers all {len(basis.index):,} rows. The steps cite the first {MAX_CITED:,}.")
    grouped = None
    if isinstance(result, Rows) and result.grouped:
        grouped = _grid(Basis(result.table, result.index, ()), len(result))
    shown = tuple(_grid(basis, _MAX_SHOWN) for basis in bases)
    return Answer(
        question,
        tuple(members),
        1.0,
        "agent",
        0.0,
        tuple(dict.fromkeys(step for basis in bases for step in _steps(basis, catalogue))),
        " ".join(filter(None, notes)) or None,
        program=tuple(map(str, program)),
        nodes=tuple(members),
        computation=Computation(program_in_words(program, today), shown, grouped),
    )


def _by_table(bases: Sequence[Basis], catalogue: Catalogue) -> list[Basis]:
    """One for each stored table that was read, joined ones included."""
    owners = {column: table for table in catalogue.origins for column in table.columns}
    found: dict[Table, list[Basis]] = {}
    for basis in bases:
        found.setdefault(basis.table, []).append(basis)
        for column in basis.used:
            if isinstance(column, Borrowed) and (other := owners.get(column.own)):
                rows = column.rows[basis.index]
                found.setdefault(other, []).append(Basis(other, np.unique(rows[rows >= 0]), (column.own,)))
    merged = []
    for table, own in found.items():
        index = np.concatenate([basis.index for basis in own])
        index = index[np.sort(np.unique(index, return_index=True)[1])] if len(own) > 1 else index
        merged.append(Basis(table, index, tuple(dict.fromkeys(column for basis in own for column in basis.used))))
    return [basis for basis in merged if len(basis.index)]


def _grid(basis: Basis, most: int) -> Grid:
    """The rows to show, with any column that the program worked out."""
    added = (column for column in basis.used if not isinstance(column, Borrowed))
    columns: list[Column] = list(dict.fromkeys([*basis.table.columns, *added]))
    rows = tuple(tuple(column.cells[row] for column in columns) for row in basis.index[:most].tolist())
    used = tuple(place for place, column in enumerate(columns) if column in basis.used)
    return Grid(basis.table.name, tuple(column.name for column in columns), rows, used, len(basis.index))


def _steps(basis: Basis, catalogue: Catalogue) -> Iterator[Step]:
    """A step for each cell that was used, or else for the row. An edited cell has its edit's."""
    origins, used = catalogue.origins[basis.table], {folded(column.name) for column in basis.used}
    places = [(row, bisect_right(origins.starts, row) - 1) for row in basis.index[:MAX_CITED].tolist()]
    rows = [(origins.sheets[place], row - origins.starts[place]) for row, place in places]
    names = {sheet: [name for name in list(sheet.columns)[1:] if folded(name) in used] for sheet in origins.sheets}
    unedited = [
        sheet.rows[row]
        for sheet, row in rows
        if not (names[sheet] and all(sheet.edited.get((row, name)) for name in names[sheet]))
    ]
    passages = catalogue.store.documents.passages(unedited)
    for sheet, row in rows:
        edits = [Step(fact, None) for name in names[sheet] for fact in sheet.edited.get((row, name), ())]
        kept = [name for name in names[sheet] if (row, name) not in sheet.edited and sheet.columns[name][row]]
        if passage := passages.get(sheet.rows[row]):
            relations = {name.lower() for name in kept}
            stored = [Step(fact, fact.sources[0]) for fact in row_facts(passage) if fact.relation in relations]
            yield from [*stored, *edits] or [Step(None, passage.source())]
        elif sheet.origin == "import":
            shown = kept or [name for name in sheet.headers[1:] if sheet.columns[name][row]][: not edits]
            yield from (Step(Fact(sheet.keys[row], name, sheet.columns[name][row], "import"), None) for name in shown)
            yield from edits
        elif sheet.rows[row]:
            yield from edits
        else:
            yield from (Step(f, None) for (own, _), facts in sheet.edited.items() if own == row for f in facts)
