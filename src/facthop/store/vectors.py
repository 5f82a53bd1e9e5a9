"""Passage vectors, and the record of the encoder that made them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from facthop.store.database import Database

Matrix = NDArray[np.float32]


class PassageVectors:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._loaded: tuple[tuple[int, int], list[tuple[int, str]], Matrix] | None = None

    @property
    def encoder(self) -> str | None:
        return self._setting("encoder")

    @property
    def fingerprint(self) -> str | None:
        return self._setting("encoder_fingerprint")

    def _setting(self, name: str) -> str | None:
        value: str | None = self._db.value("SELECT value FROM settings WHERE name = ?", name)
        return value

    def switch(self, encoder: str, fingerprint: str) -> None:
        """Make this the base's encoder, and drop the vectors of any other."""
        settings = [("encoder", encoder), ("encoder_fingerprint", fingerprint)]
        self._db.execute_many("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings)
        self._db.execute("DELETE FROM vectors WHERE encoder != ?", fingerprint)

    def put(self, passages: Sequence[int], fingerprint: str, vectors: Matrix) -> None:
        self._db.execute_many(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
            ((p, fingerprint, row.astype("<f2").tobytes()) for p, row in zip(passages, vectors, strict=True)),
        )

    def missing(self, fingerprint: str) -> list[int]:
        sql = "SELECT id FROM passages WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE passage = id AND encoder = ?)"
        return [row[0] for row in self._db.execute(sql, fingerprint)]

    def matrix(self) -> tuple[list[tuple[int, str]], Matrix]:
        """Every passage's id, document and vector, in document order. Kept in memory until a write."""
        if self._loaded is None or self._loaded[0] != self._db.revision:
            revision = self._db.revision
            rows = self._db.execute(
                """SELECT p.id, v.vector, d.name FROM documents d JOIN passages p ON p.document = d.id
                JOIN vectors v ON v.passage = p.id WHERE v.encoder = ? ORDER BY d.name, p.start""",
                self.fingerprint,
            )
            flat = np.frombuffer(b"".join(row[1] for row in rows), "<f2").astype(np.float32)
            self._loaded = revision, [(row[0], row[2]) for row in rows], flat.reshape(len(rows), -1 if rows else 0)
        return self._loaded[1:]
