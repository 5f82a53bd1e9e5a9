"""Vectors of node texts, in a file of their own that can be deleted. A key is a hash of the encoder and the text."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facthop.store.file_modes import create_beside

_ENDING = ".vectors"


def cache_beside(base: Path) -> Path:
    return base.with_name(base.name + _ENDING)


class VectorCache:
    """Vectors by key. A file that cannot be read or written only makes the work slower."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def get(self, keys: Sequence[bytes]) -> dict[bytes, NDArray[np.float32]]:
        with suppress(sqlite3.Error), self._opened() as connection:
            rows = (connection.execute("SELECT * FROM vectors WHERE key = ?", (key,)).fetchone() for key in keys)
            return {row[0]: np.frombuffer(row[1], "<f4") for row in rows if row}
        return {}

    def put(self, vectors: Mapping[bytes, NDArray[np.float32]]) -> None:
        with suppress(sqlite3.Error), self._opened() as connection:
            rows = ((key, vector.astype("<f4").tobytes()) for key, vector in vectors.items())
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        create_beside(self._path.with_name(self._path.name.removesuffix(_ENDING)), self._path)
        with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            yield connection
