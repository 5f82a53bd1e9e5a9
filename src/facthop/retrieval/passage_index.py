"""Every passage of a base as a row of some arrays, so that a question is set against all of them at once."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log

import numpy as np
from numpy.typing import NDArray

from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.store.store import Store
from facthop.text.words import stem, terms

Mask = NDArray[np.bool_]

NEAR = 200  # vectors that an approximate index is asked for
_CACHED_WORDS = 4096


@dataclass(frozen=True)
class Postings:
    rows: Indices
    header_rows: Indices


class PassageIndex:
    """The passages of one state of the file. Rows are in document order, whatever the order of adding."""

    def __init__(self, store: Store) -> None:
        self._store = store
        layout = store.links.layout()
        self.size = len(layout)
        self.ids = np.array([row[0] for row in layout], np.int64)
        self.document_names = [row[1] for row in layout]
        self.lengths = np.array([row[2] for row in layout], np.float32)
        self.is_row = np.array([row[3] for row in layout], bool)
        names = self.document_names
        self.opens_document = np.array([n == 0 or names[n] != names[n - 1] for n in range(self.size)], bool)
        self.documents = np.cumsum(self.opens_document) - 1
        self.document_sizes = np.bincount(self.documents)[self.documents]
        self._by_id = np.argsort(self.ids)
        self._sorted_ids = self.ids[self._by_id]
        self.postings = lru_cache(_CACHED_WORDS)(self._postings)
        self._is_large = False
        self._sample: Floats | None = None

    def rows_of(self, ids: Indices | Sequence[int]) -> Indices:
        return self._by_id[np.searchsorted(self._sorted_ids, ids)]

    def span_of(self, document: int) -> slice:
        """The rows of a document, by its number."""
        return slice(*np.searchsorted(self.documents, [document, document + 1]).tolist())

    def _postings(self, word: str) -> Postings:
        """The passages that have the word. A word of a file's path counts as part of its passages' headers."""
        found = (self.rows_of(self._store.links.holding(word, in_header=part)) for part in (False, True))
        if not (documents := self._named_by.get(stem(word))):
            return Postings(*found)
        named = np.flatnonzero(np.isin(self.documents, documents))
        return Postings(*(np.union1d(rows, named) for rows in found))

    @cached_property
    def _named_by(self) -> dict[str, list[int]]:
        """The documents with each stem in their path, below the folder that was added."""
        found = defaultdict(list)
        for number, name in enumerate(dict.fromkeys(self.document_names)):
            for term in terms(posixpath.splitext(name.partition("/")[2])[0]):
                found[term].append(number)
        return found

    def rarity(self, count: float) -> float:
        """Inverse document frequency, from 0 to 1 in a base of any size."""
        return log((self.size + 1) / max(count, 1)) / log(max(self.size + 1, 2))

    def cosines(self, vector: Floats) -> tuple[Floats, float]:
        """The vector's cosine with every row, and the median of those. In a large base, all but the nearest are NaN."""
        near, step = self._store.vectors.near(vector, NEAR), 1 + self.size // 2000
        self._is_large = near is not None
        if near is None:
            cosines: Floats = np.einsum("pd,d->p", self._store.vectors.matrix()[1], vector)
            return cosines, float(np.median(cosines[::step]))
        if self._sample is None:
            self._sample = self.vectors(np.arange(0, self.size, step))
        cosines = np.full(self.size, np.nan, np.float32)
        cosines[self.rows_of([number for number, _ in near[0]])] = np.einsum("pd,d->p", near[1], vector)
        return cosines, float(np.median(np.einsum("pd,d->p", self._sample, vector)))

    def vectors(self, rows: Indices) -> Floats:
        vectors = self._store.vectors
        return vectors.of(self.ids[rows].tolist()) if self._is_large else vectors.matrix()[1][rows]

    def allowed(self) -> Mask:
        """The rows that the present scope admits."""
        database = self._store.database
        if not database.is_restricted:
            return np.ones(self.size, bool)
        return np.fromiter(map(database.in_scope, self.document_names), bool, self.size)
