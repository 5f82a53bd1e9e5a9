"""The default retriever: a small network scores the question's neighbourhood, in rounds that move it outwards."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from facthop.models.protocols import Encoder, Ranker
from facthop.network.equations import Network, PlainPass
from facthop.retrieve import signals
from facthop.retrieve.measures import Measures
from facthop.retrieve.neighbourhood import Neighbourhood
from facthop.retrieve.query import Query
from facthop.retrieve.signals import Subgraph, subgraph_of
from facthop.retrieve.table import best
from facthop.retrieve.view import GraphView

_REMEMBERED_RELATIONS = 4096


@dataclass(frozen=True)
class Effort:
    """Each round follows links from the best `seeds` passages of the round before, to at most `reach` more.
    Before each later round, the reranker reads the best `reranked` passages."""

    rounds: int = 2
    seeds: int = 6
    reach: int = 50
    reranked: int = 12


@dataclass(frozen=True)
class Round:
    query: Query
    subgraph: Subgraph
    scores: PlainPass

    def ranking(self) -> list[tuple[int, float]]:
        """Rows and logits, best first."""
        rows, logits = self.subgraph.rows, self.scores.logits
        return [(rows[place], float(logits[place])) for place in best(logits[: len(rows)], len(rows))]


class LocalRetriever:
    def __init__(self, network: Network, encoder: Encoder, ranker: Callable[[], Ranker]) -> None:
        self._network, self._encoder, self._ranker = network, encoder, ranker
        self._relation = lru_cache(_REMEMBERED_RELATIONS)(lambda relation: encoder.encode([relation])[0])

    def query(self, view: GraphView, question: str) -> Query:
        return Query(view, question, self._encoder.encode([question])[0])

    def rounds(self, query: Query, effort: Effort) -> Iterator[Round]:
        order = query.starts
        relevance: dict[int, float] = {}
        measures = Measures(query, lambda relation: float(np.dot(self._relation(relation), query.vector)))
        for number in range(effort.rounds if order else 0):
            if number and (unread := [row for row in order[: effort.reranked] if row not in relevance]):
                texts = [text.for_models for text in query.view.texts(unread)]
                relevance.update(zip(unread, self._ranker().score(query.text, texts), strict=True))
            near = Neighbourhood(query, order[: effort.seeds], [*order[: 2 * effort.seeds], *relevance], effort.reach)
            subgraph = subgraph_of(near, measures, relevance)
            done = Round(query, subgraph, PlainPass(self._network, subgraph.inputs, signals.QUESTION, subgraph.starts))
            order = [row for row, _ in done.ranking()]
            yield done
