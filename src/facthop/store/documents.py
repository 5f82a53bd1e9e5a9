"""Documents and their passages."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from facthop.records import Document, Passage
from facthop.store.database import Database
from facthop.text.periods import period_of
from facthop.text.words import UNSPACED, contains, key, sentences, words

TABLE_EXTRACTOR, STRUCTURE_EXTRACTOR = "table", "structure"
LAYOUT = 4
"""The version of the rules by which files are now read and cut into passages."""
WITHOUT_OCR = -LAYOUT
"""The same, for a file whose pictures were left out for want of OCR."""

_PROVENANCE = "name, title, path, digest, layout"
_STEM_MATCHES = 50  # the index also finds "Moss" for "Mosse", and those are dropped


@dataclass(frozen=True)
class Provenance:
    """Where a stored document came from, and what it held then."""

    name: str
    title: str
    path: str
    digest: str
    layout: int = LAYOUT


class Documents:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(
        self, document: Document, path: str, digest: str, passages: Sequence[Passage], layout: int = LAYOUT
    ) -> list[int]:
        """Store the document in place of any of that name, and return its passages' ids."""
        self.delete(document.name)
        self._db.execute(
            "INSERT INTO documents (name, title, path, digest, text, layout) VALUES (?, ?, ?, ?, ?, ?)",
            *(document.name, document.title, path, digest, document.text, layout),
        )
        return self.extend(document.name, passages)

    def extend(self, name: str, passages: Sequence[Passage]) -> list[int]:
        """Store passages that follow those that the document has, and return their ids."""
        owner, last = self._db.value("SELECT id FROM documents WHERE name = ?", name), self.last_start(name)
        self._db.execute_many(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (owner, p.start, p.end, p.text, p.title, p.heading, p.page)
                + ((json.dumps(p.cells, ensure_ascii=False), TABLE_EXTRACTOR) if p.cells else (None, None))
                + (_spaced(p), "\n".join(p.parents) or None, p.date or None, _earliest(p))
                for p in passages
            ),
        )
        sql = "SELECT id FROM passages WHERE document = ? AND start > ? ORDER BY start"
        return [row[0] for row in self._db.execute(sql, owner, last)]

    def last_start(self, name: str) -> int:
        """Where the document's last passage starts; -1 if it has none."""
        sql = "SELECT coalesce(max(start), -1) FROM passages WHERE document = (SELECT id FROM documents WHERE name = ?)"
        return int(self._db.value(sql, name))

    def delete(self, name: str) -> None:
        self._db.execute("DELETE FROM documents WHERE name = ?", name)

    def move(self, name: str, path: str) -> None:
        self._db.execute("UPDATE documents SET path = ? WHERE name = ?", path, name)

    def rename(self, name: str, new_name: str) -> None:
        self._db.execute("UPDATE documents SET name = ? WHERE name = ?", new_name, name)

    def set_digest(self, name: str, digest: str) -> None:
        self._db.execute("UPDATE documents SET digest = ? WHERE name = ?", digest, name)

    def paths(self) -> list[str]:
        """The files that the documents came from."""
        return [row[0] for row in self._db.execute("SELECT DISTINCT path FROM documents ORDER BY path")]

    def with_digests(self, digests: Iterable[str]) -> list[Provenance]:
        sql = f"SELECT {_PROVENANCE} FROM documents WHERE digest IN (SELECT value FROM json_each(?))"
        return [Provenance(*row) for row in self._db.execute(sql, json.dumps(list(digests)))]

    def get(self, name: str) -> Document | None:
        rows = self._db.execute("SELECT name, title, text FROM documents WHERE name = ?", name)
        return Document(*rows[0]) if rows else None

    def any(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM documents LIMIT 1"))

    def begun_after(self, day: str) -> set[str]:
        """The documents that say nothing of this day, month or year, or of any time before it."""
        rows = self._db.execute(
            """SELECT d.name FROM documents d JOIN passages p ON p.document = d.id
            GROUP BY d.id HAVING min(substr(coalesce(p.earliest, ''), 1, length(?1))) > ?1""",
            day,
        )
        return {row[0] for row in rows}

    def below(self, path: str) -> list[Provenance]:
        """The documents that came from files in this folder."""
        sql = f"SELECT {_PROVENANCE} FROM documents WHERE path > ?1 AND path < ?1 || char(1114111)"
        return [Provenance(*row) for row in self._db.execute(sql, path.rstrip(os.sep) + os.sep)]

    def extractors(self, name: str) -> list[str | None]:
        """What read each of the document's passages, in order."""
        sql = "SELECT extractor FROM passages p JOIN documents d ON d.id = p.document WHERE d.name = ? ORDER BY start"
        return [row[0] for row in self._db.execute(sql, name)]

    def names(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT name FROM documents ORDER BY name")]

    def __iter__(self) -> Iterator[Document]:
        return (document for name in self.names() if (document := self.get(name)))

    def named(self, name: str) -> Provenance | None:
        rows = self._db.execute(f"SELECT {_PROVENANCE} FROM documents WHERE name = ?", name)
        return Provenance(*rows[0]) if rows else None

    def from_path(self, path: str) -> list[Provenance]:
        rows = self._db.execute(f"SELECT {_PROVENANCE} FROM documents WHERE path = ? ORDER BY name", path)
        return [Provenance(*row) for row in rows]

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        """The passages with these ids, in the same order."""
        rows = self._db.execute(
            """SELECT p.id, d.name, p.start, p.end, p.text, p.title, p.heading, p.page, p.cells, p.parents,
            coalesce(p.date, '')
            FROM json_each(?) wanted JOIN passages p ON p.id = wanted.value JOIN documents d ON d.id = p.document
            ORDER BY wanted.key""",
            json.dumps(list(ids)),
        )
        return {
            number: Passage(name, start, end, text, title, heading, page, _cells_in(cells), parents_in(parents), day)
            for number, name, start, end, text, title, heading, page, cells, parents, day in rows
        }

    def around(self, name: str, position: int, count: int) -> list[Passage]:
        """The document's passage at this position, with up to `count` before it and after it."""
        select = """SELECT p.id FROM passages p JOIN documents d ON d.id = p.document
            WHERE d.name = ? AND in_scope(d.name) AND p.start"""
        before = self._db.execute(f"{select} <= ? ORDER BY p.start DESC LIMIT ?", name, position, count + 1)
        after = self._db.execute(f"{select} > ? ORDER BY p.start LIMIT ?", name, position, count)
        return list(self.passages([row[0] for row in (*reversed(before), *after)]).values())

    def rows(self) -> list[Passage]:
        """Every table row, in order."""
        sql = """SELECT p.id FROM passages p JOIN documents d ON d.id = p.document
            WHERE p.cells IS NOT NULL AND in_scope(d.name) ORDER BY d.name, p.start"""
        return list(self.passages([row[0] for row in self._db.execute(sql)]).values())

    def row_sections(self) -> Iterator[tuple[str, str, str, list[int], list[Any]]]:
        """Each run of table rows under one heading: its document, title and heading, and its rows' ids and cells."""
        owners = self._db.execute("SELECT id, name, title FROM documents WHERE in_scope(name) ORDER BY name")
        sql = "SELECT heading, id, cells FROM passages WHERE document = ? AND cells IS NOT NULL ORDER BY start"
        for owner, name, title in owners:
            for heading, group in groupby(self._db.execute(sql, owner), key=itemgetter(0)):
                _, ids, cells = zip(*group, strict=True)
                yield name, title, heading, list(ids), json.loads(f"[{','.join(cells)}]")

    def has_prose(self) -> bool:
        sql = "SELECT 1 FROM passages p JOIN documents d ON d.id = p.document WHERE cells IS NULL AND in_scope(d.name)"
        return bool(self._db.value(f"{sql} LIMIT 1"))

    def passage_ids(self, name: str) -> list[int]:
        sql = "SELECT p.id FROM passages p JOIN documents d ON d.id = p.document WHERE d.name = ? ORDER BY p.start"
        return [row[0] for row in self._db.execute(sql, name)]

    def not_extracted(self, ids: Sequence[int]) -> set[int]:
        """Those of these passages that no extractor has read."""
        sql = "SELECT id FROM passages WHERE id IN (SELECT value FROM json_each(?)) AND extractor IS NULL"
        return {row[0] for row in self._db.execute(sql, json.dumps(list(ids)))}

    def to_extract(self) -> list[list[int]]:
        """For each document, by name, its passages that no extractor has read."""
        rows = self._db.execute(
            """SELECT p.id, d.id FROM passages p JOIN documents d ON d.id = p.document
            WHERE p.extractor IS NULL ORDER BY d.name, p.start"""
        )
        return [[row[0] for row in group] for _, group in groupby(rows, key=lambda row: row[1])]

    def mark_extracted(self, passage: int, extractor: str | None) -> None:
        self._db.execute("UPDATE passages SET extractor = ? WHERE id = ?", extractor, passage)

    def mark_all_to_extract(self) -> None:
        self._db.execute("UPDATE passages SET extractor = NULL WHERE cells IS NULL")

    def match(self, terms: Sequence[str], limit: int) -> list[tuple[int, float]]:
        """Passages that hold any of the terms, by BM25. They are quoted, so none is an operator."""
        if not terms:
            return []
        return self._db.execute(
            """SELECT p.id, -bm25(keywords, 2, 2, 1, 0.5, 1, 1) AS score
            FROM keywords JOIN passages p ON p.id = keywords.rowid JOIN documents d ON d.id = p.document
            WHERE keywords MATCH ? AND in_scope(d.name) ORDER BY score DESC, d.name, p.start LIMIT ?""",
            " OR ".join(map(quoted, terms)),
            limit,
        )

    def with_phrases(self, phrases: Sequence[str], limit: int | None) -> list[int]:
        """Passages that hold every phrase, in their text or their header; with no `limit`, all of them."""
        if not all(map(key, phrases)):
            return []
        rows = self._db.execute(
            """SELECT p.id, p.title || ' ' || p.heading || ' ' || coalesce(p.parents, '') || ' ' || p.text
            FROM keywords JOIN passages p ON p.id = keywords.rowid JOIN documents d ON d.id = p.document
            WHERE keywords MATCH ? AND in_scope(d.name) ORDER BY d.name, p.start LIMIT ?""",
            " AND ".join(f"({quoted(phrase)} OR {quoted(key(phrase))})" for phrase in phrases),
            -1 if limit is None else limit + _STEM_MATCHES,
        )
        return [number for number, text in rows if all(contains(text, phrase) for phrase in phrases)][:limit]


def _cells_in(column: str | None) -> tuple[tuple[str, str], ...]:
    return tuple(map(tuple, json.loads(column or "[]")))


def parents_in(column: str | None) -> tuple[str, ...]:
    return tuple(column.split("\n")) if column else ()


def _earliest(passage: Passage) -> str | None:
    """The earliest date that the passage tells of; None if any of it has no known start."""
    if passage.cells or not passage.date:
        return passage.date or None
    spans = sentences(passage.text)
    return min((period_of(passage.text[start:end], passage.date).start for start, end in spans), default="") or None


def _spaced(passage: Passage) -> str | None:
    text = " ".join([passage.header, passage.text, *(name for name, _ in passage.cells)])
    return " ".join(words(text)) if UNSPACED.search(text) else None


def quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', '""').replace("\0", " ") + '"'
