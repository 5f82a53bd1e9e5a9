"""The default retriever: a small network scores the question's neighbourhood, in rounds that move it outwards."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from facthop.methods.g_reasoner.network.numpy_model import FullPass, Network
from facthop.models.protocols import Encoder, Ranker
from facthop.retrieval import features
from facthop.retrieval.features import Subgraph, subgraph_of
from facthop.retrieval.graph_view import GraphView
from facthop.retrieval.neighbourhood import Neighbourhood
from facthop.retrieval.query import Query
from facthop.retrieval.similarities import Similarities
from facthop.store.top_k import best

_CACHED_RELATIONS = 4096


@dataclass(frozen=True)
class SearchBudget:
    """How far a search goes. Each round follows links from the best `seeds` passages of the round before, to at most
    `reach` more. Before each later round, the reranker reads the best `reranked` passages."""

    rounds: int = 2
    seeds: int = 6
    reach: int = 50
    reranked: int = 12


@dataclass(frozen=True)
class Round:
    """One round's subgraph, and the network's pass over it."""

    query: Query
    subgraph: Subgraph
    scores: FullPass

    def ranking(self) -> list[tuple[int, float]]:
        """Rows and logits, best first."""
        rows, logits = self.subgraph.rows, self.scores.logits
        return [(rows[place], float(logits[place])) for place in best(logits[: len(rows)], len(rows))]


class NeighbourhoodRetriever:
    def __init__(self, network: Network, encoder: Encoder, ranker: Callable[[], Ranker]) -> None:
        self._network, self._encoder, self._ranker = network, encoder, ranker
        self._relation = lru_cache(_CACHED_RELATIONS)(lambda relation: encoder.encode([relation])[0])

    def query(self, view: GraphView, question: str) -> Query:
        return Query(view, question, self._encoder.encode([question])[0])

    def rounds(self, query: Query, budget: SearchBudget) -> Iterator[Round]:
        order = query.starts
        relevance: dict[int, float] = {}
        similarities = Similarities(query, lambda relation: float(np.dot(self._relation(relation), query.vector)))
        with ThreadPoolExecutor(2) as pool:
            # The best starts nearly always stay among the best, so they are read while the first round runs.
            early = order[: budget.reranked // 2] if budget.rounds > 1 else []
            rerankings = [self._rerank(pool, query, early)]
            for number in range(budget.rounds if order else 0):
                read = list(dict.fromkeys([*relevance, *order[: budget.reranked]])) if number else []
                rerankings.append(self._rerank(pool, query, [row for row in read if row not in [*early, *relevance]]))
                near = Neighbourhood(query, order[: budget.seeds], [*order[: 2 * budget.seeds], *read], budget.reach)
                scores = dict(pair for reranking in rerankings for pair in reranking.result()) if read else {}
                relevance = {row: scores[row] for row in read}
                graph = subgraph_of(near, similarities, relevance)
                scored = Round(query, graph, FullPass(self._network, graph.inputs, features.QUESTION, graph.starts))
                order = [row for row, _ in scored.ranking()]
                yield scored

    def _rerank(self, pool: Executor, query: Query, rows: list[int]) -> Future[list[tuple[int, float]]]:
        if not rows:
            return pool.submit(list)
        ranker, texts = self._ranker(), [text.for_models for text in query.view.texts(rows)]
        return pool.submit(lambda: list(zip(rows, ranker.score(query.text, texts), strict=True)))
