"""Keyword, dense and hybrid retrieval."""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice, pairwise

import numpy as np

from facthop.models.protocols import Encoder
from facthop.retrieval.passage_index import NEAR
from facthop.store.store import Store
from facthop.text.words import STOP_WORDS, UNSPACED, WORD

Ranking = list[tuple[int, float]]

_FUSED_DEPTH = 50
_FUSION_OFFSET = 10
_MAX_WORDS = 64
_MAX_NEAR = 1000


class Search:
    """Ranks a base's passages without the graph. Rankings are passage ids with scores, best first; ties fall in
    document order."""

    def __init__(self, store: Store, encoder: Callable[[], Encoder]) -> None:
        self._store, self._encoder = store, encoder

    def rank(self, question: str, limit: int, retriever: str = "hybrid") -> Ranking:
        return {"hybrid": self._hybrid, "dense": self._dense, "keyword": self._keyword}[retriever](question, limit)

    def _keyword(self, question: str, limit: int) -> Ranking:
        words = [word.lower() for word in WORD.findall(question)]
        pairs = [f"{one} {other}" for one, other in pairwise(words) if UNSPACED.match(one) and UNSPACED.match(other)]
        words = list(dict.fromkeys(pairs + words))
        content_words = [word for word in words if word not in STOP_WORDS]
        return self._store.documents.match((content_words or words)[:_MAX_WORDS], limit)

    def _dense(self, question: str, limit: int) -> Ranking:
        if not self._store.documents.any():
            return []
        vector, vectors = self._encoder().encode([question])[0], self._store.vectors
        ids, matrix = (limit < _MAX_NEAR and vectors.near(vector, max(2 * limit, NEAR))) or vectors.matrix()
        if not ids:
            return []
        scores = np.einsum("pd,d->p", matrix, vector)  # no BLAS threads beside the models'
        rows = (row for row in np.argsort(-scores, kind="stable") if self._store.database.in_scope(ids[row][1]))
        return [(ids[row][0], float(scores[row])) for row in islice(rows, limit)]

    def _hybrid(self, question: str, limit: int) -> Ranking:
        """Reciprocal rank fusion."""
        fused: defaultdict[int, float] = defaultdict(float)
        for rank in (self._keyword, self._dense):
            for place, (passage, _) in enumerate(rank(question, max(limit, _FUSED_DEPTH))):
                fused[passage] += 1 / (_FUSION_OFFSET + place)
        return sorted(fused.items(), key=lambda item: -item[1])[:limit]
