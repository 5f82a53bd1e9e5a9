"""Facts and the spans that state them."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from facthop.records import Fact, Source
from facthop.store.database import Database
from facthop.text import key
from facthop.values import typed_form

_SELECT = """SELECT f.subject, f.relation, f.value, f.origin, f.state,
    d.name, s.start, s.end, substr(p.text, s.start - p.start + 1, s.end - s.start), p.page, p.id
    FROM facts f LEFT JOIN sources s ON s.fact = f.id LEFT JOIN passages p ON p.id = s.passage
    LEFT JOIN documents d ON d.id = p.document"""
_ORDER = "ORDER BY f.subject_key, f.relation, f.value, f.id, d.name, s.start"
_ANY = "IN (SELECT value FROM json_each(?))"


class Facts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def replace(self, passage: int, facts: list[Fact], extractor: str) -> None:
        """Make these the facts of the passage. One that other passages also state keeps those sources."""
        self._db.execute("DELETE FROM sources WHERE passage = ?", passage)
        self._db.execute_many(
            "INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)",
            (
                (f.id, f.subject, f.relation, f.value, f.origin, f.state, key(f.subject), key(f.value))
                + (typed_form(f.value) or (None, None))
                for f in facts
            ),
        )
        self._db.execute_many(
            "INSERT OR IGNORE INTO sources VALUES (?, ?, ?, ?, ?)",
            ((fact.id, passage, source.start, source.end, extractor) for fact in facts for source in fact.sources),
        )

    def all(self) -> list[Fact]:
        return _grouped(self._db.execute(f"{_SELECT} {_ORDER}"))

    def about(self, entities: Iterable[str]) -> list[Fact]:
        return _grouped(self._db.execute(f"{_SELECT} WHERE f.subject_key {_ANY} {_ORDER}", json.dumps(list(entities))))

    def touching(self, entities: Iterable[str], limit: int) -> list[tuple[int, Fact]]:
        """Facts with one of the entities at either end, once for each passage that states them."""
        wanted = json.dumps(list(entities))
        rows = self._db.execute(
            f"{_SELECT} WHERE p.id NOT NULL AND (f.subject_key {_ANY} OR f.value_key {_ANY}) {_ORDER} LIMIT ?",
            *(wanted, wanted, limit),
        )
        return [(row[-1], _grouped([row])[0]) for row in rows]


def _grouped(rows: list[Any]) -> list[Fact]:
    return [
        Fact(subject, relation, value, origin, state, tuple(Source(*row[5:10]) for row in group if row[5]))
        for (subject, relation, value, origin, state), group in groupby(rows, key=lambda row: row[:5])
    ]
