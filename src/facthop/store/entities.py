"""Which passages mention which entities, and under what other names."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from facthop.store.database import Database
from facthop.text.words import key

WORDS, OPENING, NAME, ROW_KEY = range(4)
"""What a mention is: mere words, as a heading is; perhaps a name, at the start of a sentence; a name; or the key of a
spreadsheet's row."""

# Names, row keys and the subjects of imports. Words that most of their passages write in lower case are no name. For
# a run that only opens sentences, that is asked of its first word.
_ENTITIES = f"""SELECT entity, spelling, times FROM (
    SELECT entity, min(CASE WHEN naming THEN name END) AS spelling, count(*) AS times, max(naming) AS naming,
        CASE max(naming) WHEN {OPENING} THEN substr(entity, 1, instr(entity || ' ', ' ') - 1) ELSE entity END AS words
    FROM (
        SELECT entity, name, naming FROM mentions
        UNION ALL SELECT subject_key, subject, CASE origin WHEN 'import' THEN {ROW_KEY} ELSE {WORDS} END FROM facts
    ) WHERE instr(entity, ?1) AND entity != '' GROUP BY entity HAVING max(naming)
) found WHERE naming > {NAME} OR spelling = upper(spelling) OR entity LIKE '% % %' AND naming = {NAME}
    OR (SELECT count(*) FROM keywords WHERE keywords MATCH '"' || words || '"') <= 2 * (
        (SELECT count(*) FROM mentions m WHERE m.entity >= words AND m.entity < words || '!'
            AND (m.naming OR m.entity = found.entity))
        + (SELECT count(*) FROM aliases WHERE alias = found.entity)
    )"""


@dataclass(frozen=True)
class Mention:
    """A name in a passage. `aliases` stand for the whole name; `parts`, such as a surname, only might."""

    name: str
    is_topic: bool = False
    aliases: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    naming: int = NAME


class Entities:
    def __init__(self, database: Database) -> None:
        self._db = database

    def put(self, passage: int, mentions: list[Mention]) -> None:
        self._db.execute_many(
            # A title taken from a file's name ("ida-moss") gives way to the text's own spelling.
            """INSERT INTO mentions VALUES (?, ?, ?, ?, ?) ON CONFLICT (entity, passage) DO UPDATE
            SET name = CASE name WHEN lower(name) THEN excluded.name ELSE name END,
            naming = max(naming, excluded.naming)""",
            ((key(mention.name), passage, mention.name, mention.is_topic, mention.naming) for mention in mentions),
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

    def commonest(self, part: str, most: int = -1) -> list[tuple[str, int]]:
        """Entities whose key holds the part, each with its number of mentions and facts."""
        sql = f"SELECT spelling, times FROM ({_ENTITIES}) ORDER BY times DESC, entity LIMIT ?2"
        return self._db.execute(sql, part, most)

    def capitalised_phrases(self) -> list[str]:
        """The runs of several capitalised words in the text, whether or not they are entities."""
        sql = "SELECT min(name) FROM mentions WHERE NOT is_topic AND instr(entity, ' ') GROUP BY entity"
        return [row[0] for row in self._db.execute(sql)]

    def count(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM ({_ENTITIES})", ""))

    def expansions(self, abbreviations: Iterable[str]) -> list[tuple[str, str]]:
        """Those of these keys that a document gives as short for a name, each with that name's key."""
        sql = """SELECT DISTINCT alias, entity FROM aliases
            WHERE alias IN (SELECT value FROM json_each(?)) AND NOT is_partial"""
        return self._db.execute(sql, json.dumps(list(abbreviations)))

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
