"""Passage vectors, and the record of the encoder that made them."""

import json
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facthop.records import Progress
from facthop.store.database import Database
from facthop.store.settings import Settings
from facthop.store.vector_index import Keys, VectorIndex

Matrix = NDArray[np.float32]

LARGE = 50_000  # passages; below this, comparing with all of them is as quick
_MAX_LACKING = 2000


class PassageVectors:
    def __init__(self, database: Database) -> None:
        self._db, self._settings = database, Settings(database)
        self._loaded: tuple[tuple[int, int], list[tuple[int, str]], Matrix] | None = None
        self.index = VectorIndex(database.path)
        self._lacking: tuple[tuple[int, int], Keys | None] | None = None

    @property
    def encoder(self) -> str | None:
        return self._settings.get("encoder")

    @property
    def fingerprint(self) -> str | None:
        return self._settings.get("encoder_fingerprint")

    def switch(self, encoder: str, fingerprint: str) -> None:
        """Make this the base's encoder, and drop the vectors of any other."""
        self._settings.set("encoder", encoder)
        self._settings.set("encoder_fingerprint", fingerprint)
        self._db.execute("DELETE FROM vectors WHERE encoder != ?", fingerprint)

    def put(self, passages: Sequence[int], fingerprint: str, vectors: Matrix) -> None:
        blobs = (row.astype("<f2").tobytes() for row in vectors)
        self._db.execute_many(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)",
            ((p, fingerprint, blob, _digest(blob)) for p, blob in zip(passages, blobs, strict=True)),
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
            self._loaded = revision, [(row[0], row[2]) for row in rows], _matrix(rows)
        return self._loaded[1:]

    def of(self, passages: Sequence[int]) -> Matrix:
        sql = """SELECT passage, vector FROM json_each(?) wanted CROSS JOIN vectors
            ON passage = wanted.value AND encoder = ? ORDER BY wanted.key"""
        return _matrix(self._db.execute(sql, json.dumps(passages), self.fingerprint))

    def near(self, vector: Matrix, count: int) -> tuple[list[tuple[int, str]], Matrix] | None:
        """As `matrix`, but only some, among which the nearest are very likely to be. None if no index can tell."""
        if self._lacking is None or self._lacking[0] != self._db.revision:
            keys = self._keys()
            self._lacking = self._db.revision, None if keys is None else self.index.lacking(keys)
        if (lacking := self._lacking[1]) is None or len(lacking) > _MAX_LACKING or self._db.is_restricted:
            return None
        if not (nearest := self.index.nearest(vector, count)):  # the file has been deleted since
            return None
        rows = self._db.execute(
            """SELECT p.id, v.vector, d.name FROM json_each(?) wanted CROSS JOIN vectors v ON v.digest = wanted.value
            JOIN passages p ON p.id = v.passage JOIN documents d ON d.id = p.document
            WHERE v.encoder = ? ORDER BY d.name, p.start""",
            json.dumps(list({*nearest, *lacking.tolist()})),
            self.fingerprint,
        )
        return [(row[0], row[2]) for row in rows], _matrix(rows)

    def update_index(self, progress: Progress) -> None:
        """Bring the approximate index up to date. A few new vectors wait, so that a small addition stays quick."""

        def vectors_of(keys: Keys) -> tuple[Keys, Matrix]:
            """Their vectors, a few at a time and in no transaction, so that others can write meanwhile."""
            sql = "SELECT digest, vector FROM vectors WHERE digest IN (SELECT value FROM json_each(?)) GROUP BY digest"
            rows = self._db.execute(sql, json.dumps(keys.tolist()))
            return np.array([row[0] for row in rows], np.uint64), _matrix(rows)

        if (keys := self._keys()) is not None and len(self.index.lacking(keys)) > _MAX_LACKING // 2:
            width = self._db.value("SELECT length(vector) / 2 FROM vectors LIMIT 1")
            self.index.update(keys, width, vectors_of, progress)
            self._lacking = None

    def _keys(self) -> Keys | None:
        """The keys that the index should hold; None for a small base, or one part-way to another encoder."""
        if (count := self._db.value("SELECT count(*) FROM vectors")) < LARGE:
            return None
        if count != self._db.value("SELECT count(*) FROM passages"):
            return None
        return np.array(json.loads(self._db.value("SELECT json_group_array(DISTINCT digest) FROM vectors")), np.uint64)


def _digest(blob: bytes) -> int:
    return int.from_bytes(blake2b(blob, digest_size=7).digest())


def _matrix(rows: list[Any]) -> Matrix:
    flat = np.frombuffer(b"".join(row[1] for row in rows), "<f2").astype(np.float32)
    return flat.reshape(len(rows), -1 if rows else 0)
