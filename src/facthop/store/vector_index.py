"""An approximate index of a large base's vectors, in a file beside it that can be deleted.

Its keys are the vectors' digests. So an index that is old, or another base's, can only lack vectors, and those that
it lacks are compared exactly.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from facthop.records import Progress
from facthop.store.file_modes import create_beside

log = logging.getLogger(__name__)

Keys = NDArray[np.uint64]

_SEARCH_WIDTH = 256
_MAX_STALE = 1.25  # times the live vectors
_AT_ONCE = 4096


class VectorIndex:
    def __init__(self, base: Path) -> None:
        self._base, self._path = base, base.with_name(f"{base.name}.index")
        self._loaded: tuple[int, Any] | None = None

    def _index(self) -> Any:
        with suppress(ImportError, OSError, RuntimeError, ValueError):
            from usearch.index import Index

            version = self._path.stat().st_mtime_ns
            if self._loaded is None or self._loaded[0] != version:
                self._loaded = version, Index.restore(str(self._path))
            return self._loaded[1]
        return None

    def lacking(self, keys: Keys) -> Keys:
        index = self._index()
        return keys if index is None else keys[~np.asarray(index.contains(keys), bool)]

    def nearest(self, vector: NDArray[np.float32], count: int) -> list[int]:
        if (index := self._index()) is None:
            return []
        index.expansion_search = max(_SEARCH_WIDTH, count)
        return list(index.search(vector, count).keys.tolist())

    def update(
        self, keys: Keys, width: int, vectors_of: Callable[[Keys], tuple[Keys, NDArray[np.float32]]], progress: Progress
    ) -> None:
        try:
            from usearch.index import Index
        except ImportError:
            log.warning("Search of a base this large is exact, and slow. `pip install usearch` speeds it up.")
            return
        index, new = self._index(), self.lacking(keys)
        if index is None or len(index) + len(new) > _MAX_STALE * len(keys):
            index, new = Index(ndim=width, metric="cos", dtype="i8"), keys
        self._loaded, unfinished = None, self._path.with_name(f".{uuid4().hex}.partial")
        for first in range(0, len(new), _AT_ONCE):
            progress("Indexing vectors", first, len(new))
            if len((found := vectors_of(new[first : first + _AT_ONCE]))[0]):
                index.add(*found)
        progress("Indexing vectors", len(new), len(new))
        try:
            create_beside(self._base, unfinished)
            index.save(str(unfinished))
            unfinished.replace(self._path)
        except (OSError, RuntimeError) as error:
            unfinished.unlink(missing_ok=True)
            log.warning("Cannot write %s (%s). Search stays exact, and slower.", self._path, error)

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)
