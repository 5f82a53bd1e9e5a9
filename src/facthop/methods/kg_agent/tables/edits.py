"""The effect of the user's edits on the cells of tables. Its cost grows with the edits, and not with their square."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from facthop.edits.correction import BACKWARDS, Correction, same_wording
from facthop.edits.log import EditLog
from facthop.records import Fact, Origin, Source
from facthop.store.store import Store
from facthop.text.words import key

_SEPARATOR = "; "  # between the values of a cell that has several


@dataclass(eq=False)
class Sheet:
    """One table of one document, by column, key first. `rows` has each row's passage, or 0 if it has none.

    `edited` has, by row and column, the edits' facts that stand there; none where a value was retracted.
    """

    name: str
    document: str
    rows: list[int]
    columns: dict[str, list[str]]
    origin: Origin = "table"
    edited: dict[tuple[int, str], list[Fact]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.headers = list(self.columns)

    @property
    def keys(self) -> list[str]:
        return self.columns[self.headers[0]]

    def put(self, row: int, column: str, values: Sequence[str], facts: Sequence[Fact]) -> None:
        if column not in self.columns:
            self.columns[column] = [""] * len(self.rows)
        self.columns[column][row] = _SEPARATOR.join(dict.fromkeys(values))
        self.edited.setdefault((row, column), []).extend(facts)

    def add_row(self, name: str) -> int:
        self.rows.append(0)
        for cells in self.columns.values():
            cells.append("")
        self.keys[-1] = name
        return len(self.rows) - 1


def apply_edits(sheets: Sequence[Sheet], store: Store, log: EditLog) -> None:
    if not (log.edits and sheets):
        return
    names = {name for correction in log.corrections for name in correction.names}
    placed: set[Fact] = set()
    for sheet in sheets if names else ():
        placed |= _supersede(sheet, log, names)
    for sheet in sheets if log.identity.edited_names else ():
        _rename(sheet, log)
    if waiting := [correction for correction in reversed(log.live()) if correction.claim not in placed]:
        rows: dict[str, list[tuple[Sheet, int]]] = {}
        for sheet in sheets:
            for row, name in enumerate(sheet.keys):
                rows.setdefault(key(name), []).append((sheet, row))
        for correction in waiting:
            _add(correction, sheets, rows, store, log)


def _supersede(sheet: Sheet, log: EditLog, names: set[str]) -> set[Fact]:
    """Replaces or blanks the cells that an edit overrides. Returns the edits' facts that now stand in cells."""
    sources = (Source(sheet.document, 0, 0, ""),) if sheet.document else ()
    near = {text for cells in sheet.columns.values() for text in set(cells) if key(text) in names}
    placed = set()
    for column in sheet.headers[1:] if near else ():
        for row, (name, cell) in enumerate(zip(sheet.keys, sheet.columns[column], strict=True)):
            if cell and (name in near or cell in near):
                relation, subject = column.lower() if sources else column, name or _first_cell(sheet, row)
                if correction := log.against(Fact(subject, relation, cell, sheet.origin, sources=sources)):
                    new = [fact] if key(subject) in correction.names and (fact := log.successor(correction)) else []
                    sheet.put(row, column, [fact.value for fact in new], new)
                    placed.update(new)
    return placed


def _first_cell(sheet: Sheet, row: int) -> str:
    return next(cells[row] for cells in sheet.columns.values() if cells[row])


def _rename(sheet: Sheet, log: EditLog) -> None:
    """Merged names are spelt as the first of them, and a namesake as the split calls it."""
    edited = log.identity.edited_names
    for cells in sheet.columns.values():
        if renamed := {text: _name_of(text, sheet.document, log) for text in set(cells) if key(text) in edited}:
            cells[:] = [renamed.get(cell, cell) for cell in cells]


def _name_of(text: str, document: str | None, log: EditLog) -> str:
    return next(iter(log.identity.group(log.identity.meaning(text, document)).values()))


def _add(
    correction: Correction,
    sheets: Sequence[Sheet],
    rows: dict[str, list[tuple[Sheet, int]]],
    store: Store,
    log: EditLog,
) -> None:
    """An edit that replaced no cell fills an empty one, adds to one, or brings a column or a row of its own."""
    claim = correction.claim
    subject, value = (_name_of(end, None, log) for end in (claim.subject, claim.value))
    for relation in correction.edit.matched_relations:
        for sheet, row in rows.get(key(value), ()) if relation.startswith(BACKWARDS) else ():
            if column := _column_for(sheet, [relation.removeprefix(BACKWARDS)]):
                return sheet.put(row, column, [subject], [claim])
    own = [
        place for name in {key(subject), *map(key, correction.edit.matched_subjects)} for place in rows.get(name, ())
    ]
    fitting = [(sheet, row, column) for sheet, row in own if (column := _column_for(sheet, correction.relations))]
    if any(same_wording(sheet.columns[column][row], value) for sheet, row, column in fitting):
        return None
    if len(fitting) > 1 and all(sheet.columns[column][row] for sheet, row, column in fitting):  # a log gains an entry
        sheet, _, column = fitting[-1]
        fitting = [(sheet, sheet.add_row(subject), column)]
    elif not own and not store.entities.is_known(subject):
        tables = [(sheet, column) for sheet in sheets if (column := _column_for(sheet, correction.relations))]
        if len({frozenset(sheet.headers) for sheet, _ in tables}) == 1:
            fitting = [(sheet := tables[-1][0], sheet.add_row(subject), tables[-1][1])]
            rows[key(subject)] = [fitting[0][:2]]
    for sheet, row, column in fitting or [(sheet, row, claim.relation) for sheet, row in own]:
        old = [cell] if column in sheet.columns and (cell := sheet.columns[column][row]) else []
        if not old or len(fitting) <= 1:
            sheet.put(row, column, [*old, value], [claim])
    return None


def _column_for(sheet: Sheet, relations: Sequence[str]) -> str | None:
    columns = list(sheet.columns)[1:]
    return next((column for relation in relations for column in columns if same_wording(column, relation)), None)
