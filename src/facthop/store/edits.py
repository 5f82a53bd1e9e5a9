"""The log of edits, oldest first."""

import json
from dataclasses import replace

from facthop.records import Edit
from facthop.store.database import Database


class Edits:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[Edit]:
        rows = self._db.execute("SELECT id, content FROM edits ORDER BY id")
        return [Edit.from_dict({**json.loads(content), "id": number}) for number, content in rows]

    def append(self, edit: Edit) -> Edit:
        """The edit with its number, which no other edit of this base ever gets."""
        self._db.execute("INSERT INTO edits (content) VALUES (?)", _content(edit))
        return replace(edit, id=self._db.value("SELECT last_insert_rowid()"))

    def restore(self, edit: Edit) -> None:
        """Put a deleted edit back in its place among the others."""
        self._db.execute("INSERT OR IGNORE INTO edits (id, content) VALUES (?, ?)", edit.id, _content(edit))

    def update(self, edit: Edit) -> None:
        self._db.execute("UPDATE edits SET content = ? WHERE id = ?", _content(edit), edit.id)

    def delete(self, number: int) -> None:
        self._db.execute("DELETE FROM edits WHERE id = ?", number)


def _content(edit: Edit) -> str:
    return json.dumps({name: part for name, part in edit.to_saved().items() if name != "id"}, ensure_ascii=False)
