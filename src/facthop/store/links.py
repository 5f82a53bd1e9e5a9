"""The stored links between passages and entities, as the graph reads them: a few at a time, by index."""

import json
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from facthop.store.database import Database
from facthop.store.documents import STRUCTURE_EXTRACTOR, quoted

_ANY = "IN (SELECT value FROM json_each(?))"
MENTION, TOPIC, ALIAS, PART = 0, 1, 2, 4
"""How a passage mentions a name. `TOPIC` adds to the others."""

# The graph network was not trained on the facts of lists and fields, whose words search has anyway.
_IS_READ = f"extractor != '{STRUCTURE_EXTRACTOR}'"
_MENTIONING = f"""SELECT passage, is_topic AS how FROM mentions WHERE entity = ?1
    UNION ALL SELECT passage, is_topic + CASE WHEN is_partial THEN {PART} ELSE {ALIAS} END
    FROM aliases JOIN mentions USING (entity, passage) WHERE alias = ?1
    UNION ALL SELECT passage, {MENTION} FROM facts JOIN sources ON fact = id
    WHERE (subject_key = ?1 OR value_key = ?1) AND {_IS_READ}"""


class Links:
    def __init__(self, database: Database) -> None:
        self._db = database

    def layout(self) -> list[tuple[int, str, int, bool]]:
        """Each passage's id, document and length, and whether it is a table row, in document order."""
        return self._db.execute(
            """SELECT p.id, d.name, p.end - p.start, p.cells IS NOT NULL
            FROM documents d JOIN passages p ON p.document = d.id ORDER BY d.name, p.start"""
        )

    def holding(self, word: str, *, in_header: bool) -> NDArray[np.int64]:
        """The passages that have the word in any of its forms."""
        query = f"{{title heading parents}}: {quoted(word)}" if in_header else quoted(word)
        found = self._db.value("SELECT json_group_array(rowid) FROM keywords WHERE keywords MATCH ?", query)
        return np.array(json.loads(found), np.int64)

    def known(self, names: Iterable[str]) -> set[str]:
        """Those of these keys that name an entity."""
        rows = self._db.execute(
            f"""SELECT wanted.value FROM json_each(?) wanted
            WHERE EXISTS (SELECT 1 FROM mentions WHERE entity = wanted.value)
            OR EXISTS (SELECT 1 FROM aliases WHERE alias = wanted.value AND NOT is_partial)
            OR EXISTS (SELECT 1 FROM facts LEFT JOIN sources ON fact = id
                WHERE subject_key = wanted.value AND (extractor IS NULL OR {_IS_READ}))""",
            json.dumps(list(names)),
        )
        return {row[0] for row in rows}

    def mentions(self, passage: int) -> list[tuple[str, str, bool]]:
        """The key, the spelling and whether it is a topic, of each name that indexing found."""
        return self._db.execute("SELECT entity, name, is_topic FROM mentions WHERE passage = ? ORDER BY 1", passage)

    def mentioning(self, name: str, most: int) -> tuple[int, list[tuple[int, int]]]:
        """How often the name is mentioned, and by which passages and how. Past `most`, only the topics are listed."""
        rows = self._db.execute(f"{_MENTIONING} LIMIT ?2", name, most + 1)
        if len(rows) <= most:
            return len({row[0] for row in rows}), rows
        count = self._db.value(f"SELECT count(DISTINCT passage) FROM ({_MENTIONING})", name)
        return count, self._db.execute(f"SELECT * FROM ({_MENTIONING}) WHERE how & {TOPIC} AND how < {PART}", name)

    def aliases(self) -> list[tuple[str, str]]:
        return self._db.execute("SELECT DISTINCT alias, entity FROM aliases WHERE NOT is_partial ORDER BY 1, 2")

    def unsourced(self, entities: Sequence[str], most: int) -> list[tuple[str, str, str]]:
        """Imported facts with one of the entities at either end."""
        select = "SELECT subject, relation, value FROM facts WHERE origin = 'import' AND"
        queries = (f"{select} {end} {_ANY} ORDER BY 1, 2, 3 LIMIT ?" for end in ("subject_key", "value_key"))
        return [row for query in queries for row in self._db.execute(query, json.dumps(entities), most)]
