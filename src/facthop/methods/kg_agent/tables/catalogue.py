"""The tables of a base, as the edits leave them. Files with the same columns are one table."""

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, chain, pairwise
from pathlib import PurePosixPath

import numpy as np
from numpy.typing import NDArray

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.graphs.rows import TOTAL, Cells, is_form, table_slices
from facthop.methods.kg_agent.tables.columns import Column, folded
from facthop.methods.kg_agent.tables.edits import Sheet, apply_edits
from facthop.methods.kg_agent.tables.from_graph import imported_sheets
from facthop.methods.kg_agent.tables.table import FILE, Table, find_links
from facthop.records import section_of
from facthop.store.store import Store
from facthop.text.values import in_iso_form, is_day_first
from facthop.text.words import words

_LEAST_COLUMNS_ALIKE = 5  # from here on, a file may lack one of the others' columns, as it does if that one is blank


@dataclass
class Origins:
    """The sheets that a table was put together from, and the first row of each."""

    sheets: list[Sheet]
    starts: list[int] = field(default_factory=list)


class Catalogue:
    """The tables in one state and one scope of the file; make another after a change."""

    def __init__(self, store: Store, log: EditLog) -> None:
        self.store, self._log = store, log
        self.origins: dict[Table, Origins] = {}

    @cached_property
    def has_prose(self) -> bool:
        return self.store.documents.has_prose()

    @cached_property
    def has_other_facts(self) -> bool:
        return self.store.facts.any_beside_tables()

    @cached_property
    def tables(self) -> dict[str, Table]:
        was_collecting = gc.isenabled()
        gc.disable()  # it would walk every cell again and again, which takes longer than reading them
        try:
            sheets = [*self._stored_sheets(), *imported_sheets(self.store)]
        finally:
            if was_collecting:
                gc.enable()
        apply_edits(sheets, self.store, self._log)
        tables: dict[str, Table] = {}
        for group in _alike(sheets):
            name = _name_for(group)
            name = name if name not in tables else f"{name} ({len(tables) + 1})"
            tables[name] = table_of(name, group)
            starts = [sum(len(sheet.rows) for sheet in group[:place]) for place in range(len(group))]
            self.origins[tables[name]] = Origins(group, starts)
        find_links(list(tables.values()))
        return tables

    def _stored_sheets(self) -> Iterator[Sheet]:
        for document, title, heading, ids, rows in self.store.documents.row_sections():
            header = " / ".join(section_of(title, heading, ()))
            name = heading.rpartition(" / ")[2] or title or PurePosixPath(document).stem
            for part in table_slices(rows):
                if not is_form(rows[part.start], rows[part.stop - 1], header):
                    sheet = sheet_of(name, document, ids[part], rows[part])
                    yield from [sheet] if sheet.rows else []


def sheet_of(name: str, document: str, ids: Sequence[int], rows: Sequence[Cells]) -> Sheet:
    """A sheet from rows that leave out their empty cells. A row that only totals the others is left out."""
    labels = {text for row in rows for _, text in row[:2] if len(text) < 16 and not text[-1:].isdigit()}
    if totals := set(filter(TOTAL.fullmatch, labels)):
        is_total = [any(text in totals for _, text in row[:2]) for row in rows]
        # "Average" may also be a rating, in any number of rows.
        kept = [n for n, row in enumerate(rows) if not is_total[n] or not _only_numbers(row, totals)]
        ids, rows = [ids[n] for n in kept], [rows[n] for n in kept]
    return Sheet(name, document, list(ids), _by_column(rows))


def _by_column(rows: Sequence[Cells]) -> dict[str, list[str]]:
    """The rows' cells under their headers. Rows with the same headers are copied together, as slices of one array."""
    flat = list(chain.from_iterable(chain.from_iterable(rows)))
    headers, texts = tuple(flat[::2]), np.array(flat[1::2], object)
    ends = list(accumulate(map(len, rows), initial=0))
    shapes: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, (start, end) in enumerate(pairwise(ends)):
        shapes[headers[start:end]].append(number)
    columns: dict[str, NDArray[np.object_]] = defaultdict(lambda: np.full(len(rows), "", object))
    starts = np.array(ends)
    for shape in sorted(shapes, key=lambda shape: (-len(shape), -len(shapes[shape]))):
        numbers = np.array(shapes[shape])
        for place, column in enumerate(_distinct(shape)):
            columns[column][numbers] = texts[starts[numbers] + place]
    return {column: cells.tolist() for column, cells in columns.items()}


def _only_numbers(row: Cells, totals: set[str]) -> bool:
    others = [text for _, text in row if text not in totals]
    return sum(text[:1].isalpha() for text in others) <= (row[0][1] in totals) * len(others) // 2


def _distinct(names: Sequence[str]) -> list[str]:
    """The headers, with a number after one that is repeated."""
    seen = Counter[str]()
    return [f"{name} {seen[name]}" if seen.update([name]) or seen[name] > 1 else name for name in names]


def _alike(sheets: Sequence[Sheet]) -> list[list[Sheet]]:
    groups: dict[frozenset[str], list[Sheet]] = {}
    for sheet in sorted(sheets, key=lambda sheet: -len(sheet.headers)):
        names = frozenset(map(folded, sheet.headers))
        fuller = (g for g in groups if len(g) == len(names) + 1 >= _LEAST_COLUMNS_ALIKE and names < g)
        groups.setdefault(names if names in groups else next(fuller, names), []).append(sheet)
    return [sorted(group, key=lambda sheet: sheet.document) for group in groups.values()]


def _name_for(sheets: Sequence[Sheet]) -> str:
    """The words that all the files' names have, or else the first few names."""
    if len(names := list(dict.fromkeys(sheet.name for sheet in sheets))) == 1:
        return names[0]
    shared = [word for word in words(names[0].replace("_", " ")) if all(word in words(name) for name in names)]
    return " ".join(shared) or " + ".join([*names[:3], *["…"] * (len(names) > 3)])


def table_of(name: str, sheets: Sequence[Sheet]) -> Table:
    if len(sheets) == 1:
        return Table(name, [Column(*pair) for pair in sheets[0].columns.items()], [name])
    spellings = {folded(header): header for sheet in reversed(sheets) for header in sheet.columns}
    by_form = [{folded(header): cells for header, cells in sheet.columns.items()} for sheet in sheets]
    columns = []
    for form in dict.fromkeys(form for own in by_form for form in own):
        parts = [own.get(form) or [""] * len(sheet.rows) for own, sheet in zip(by_form, sheets, strict=True)]
        columns.append(Column(spellings[form], [cell for part in _in_own_order(parts) for cell in part]))
    names = [sheet.name for sheet in sheets]
    if len(set(names)) < len({sheet.document for sheet in sheets}):
        names = [str(PurePosixPath(sheet.document).with_suffix("")) or sheet.name for sheet in sheets]
    cells = [own for own, sheet in zip(names, sheets, strict=True) for _ in sheet.rows]
    return Table(name, [*columns, Column(FILE if FILE not in spellings else f"source {FILE}", cells)], [name, *names])


def _in_own_order(parts: list[list[str]]) -> list[list[str]]:
    """Where files differ in what they show of a date's order, each one's dates are settled by its own alone."""
    if not any(in_iso_form(part[:200]) for part in parts):
        return parts
    distinct = [set(part) for part in parts]
    if len(set(map(is_day_first, distinct))) == 1:
        return parts
    settled = []
    for part, texts in zip(parts, distinct, strict=True):
        forms = {text: Column("", [text]).days.periods[-1] for text in texts if is_day_first([text]) is not None}
        written = {text: str(period) for text, period in forms.items() if period} | in_iso_form(texts)
        settled.append([written.get(cell) or cell for cell in part])
    return settled
