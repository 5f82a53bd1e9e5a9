"""Which passages mention which entities, and under what other names."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from facthop.store.database import Database
from facthop.text import key


@dataclass(frozen=True)
class Mention:
    """A name in a passage. `aliases` stand for the whole name; `parts`, such as a surname, only might."""

    name: str
    is_topic: bool = False
    aliases: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()


class Entities:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, passage: int, mentions: list[Mention]) -> None:
        self._db.execute_many(
            # A title taken from a file's name ("ida-moss") gives way to the text's own spelling.
            """INSERT INTO mentions VALUES (?, ?, ?, ?)
            ON CONFLICT (entity, passage) DO UPDATE SET name = excluded.name WHERE name = lower(name)""",
            ((key(mention.name), passage, mention.name, mention.is_topic) for mention in mentions),
        )
        self._db.execute_many(
            "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?)",
            (
                (key(alias), key(mention.name), passage, alias not in mention.aliases)
                for mention in mentions
                for alias in mention.aliases + mention.parts
            ),
        )

    def clear(self) -> None:
        self._db.execute("DELETE FROM mentions")
        self._db.execute("DELETE FROM aliases")

    def is_known(self, name: str) -> bool:
        return bool(self.known_among([key(name)]))

    def known_among(self, keys: Iterable[str]) -> set[str]:
        """The keys that a passage mentions, that are an alias, or that a fact has at either end."""
        rows = self._db.execute(
            """SELECT k.value FROM json_each(?) k WHERE EXISTS (SELECT 1 FROM facts WHERE subject_key = k.value)
            OR EXISTS (SELECT 1 FROM facts WHERE value_key = k.value)
            OR EXISTS (SELECT 1 FROM aliases WHERE alias = k.value)
            OR EXISTS (SELECT 1 FROM mentions WHERE entity = k.value)""",
            json.dumps(list(keys)),
        )
        return {row[0] for row in rows}

    def all_names(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT name FROM mentions UNION SELECT subject FROM facts")]

    def commonest(self, part: str) -> list[tuple[str, int]]:
        """Entities whose key holds the part, each with its number of mentions and facts."""
        return self._db.execute(
            """SELECT min(name), count(*) AS times FROM (
                SELECT entity, name FROM mentions UNION ALL SELECT subject_key, subject FROM facts
            ) WHERE instr(entity, ?) AND entity != '' GROUP BY entity ORDER BY times DESC, entity""",
            part,
        )

    def known_as(self, name: str) -> list[str]:
        """The entities that have this name as an alias."""
        sql = "SELECT DISTINCT entity FROM aliases WHERE alias = ? AND NOT is_partial ORDER BY entity"
        return [row[0] for row in self._db.execute(sql, key(name))]

    def aliases_of(self, name: str) -> list[str]:
        rows = self._db.execute(
            """SELECT DISTINCT a.alias FROM mentions m JOIN aliases a USING (passage, entity)
            WHERE m.entity = ? AND NOT a.is_partial ORDER BY a.alias""",
            key(name),
        )
        return [row[0] for row in rows]

    def with_part(self, word: str) -> list[tuple[str, str, int]]:
        """The full names that start or end with the word, each with a document and a passage that has it."""
        return self._db.execute(
            """SELECT m.name, d.name, p.id FROM aliases a JOIN mentions m USING (entity, passage)
            JOIN passages p ON p.id = a.passage JOIN documents d ON d.id = p.document
            WHERE a.alias = ? AND a.is_partial AND in_scope(d.name) ORDER BY d.name, p.start, m.name""",
            key(word),
        )

    def passages(self, entities: Iterable[str], *, as_topic: bool, limit: int) -> list[int]:
        rows = self._db.execute(
            """SELECT DISTINCT p.id FROM mentions m JOIN passages p ON p.id = m.passage
            JOIN documents d ON d.id = p.document
            WHERE m.entity IN (SELECT value FROM json_each(?)) AND m.is_topic = ? AND in_scope(d.name)
            ORDER BY d.name, p.start LIMIT ?""",
            *(json.dumps(list(entities)), as_topic, limit),
        )
        return [row[0] for row in rows]
