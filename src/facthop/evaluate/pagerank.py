"""Personalised PageRank over the base's graph, from the same start nodes as the network: the baseline to beat."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facthop.edits.log import EditLog
from facthop.formats.graphs.nodes import ENTITY
from facthop.methods.g_reasoner.network.inputs import Adjacency
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Hit, Progress
from facthop.retrieval.graph_view import GraphView
from facthop.retrieval.quad_graph import four_layers
from facthop.retrieval.query import Query
from facthop.store.store import Store
from facthop.store.top_k import best
from facthop.text.words import key

# The best of a small grid on the train splits.
_DAMPING = 0.5
_NAMES_SHARE = 0.1
_SHARPNESS = 8
_ROUNDS = 12


class PageRankSearch:
    def __init__(self, base: Path, models: Models, progress: Progress) -> None:
        self._store = store = Store(base)
        self._view = GraphView(store, EditLog(store))
        self._encoder = models.encoder(store.vectors.encoder or hub.ENCODER.name)
        graph = four_layers(self._view, progress, communities=False)
        self._wiring = Adjacency.of_rows(len(graph.nodes), graph.edges, len(graph.relations))
        self._inverse_degrees = 1 / np.maximum(np.diff(self._wiring.offsets), 1)
        self._entities = {key(graph.nodes[number].name): number for number in graph.of_type(ENTITY).tolist()}

    def close(self) -> None:
        self._store.database.close()

    def search(self, question: str, count: int, document: str | None) -> list[Hit]:
        table = self._view.table
        if not table.size:
            return []
        with self._store.database.scoped((lambda name: name == document) if document else None):
            query = Query(self._view, question, self._encoder.encode([question])[0])
        scores = np.where(np.isfinite(query.prior), self.mass(query)[: table.size], -np.inf)
        rows = best(scores, count).tolist()
        passages = self._store.documents.passages(table.ids[rows].tolist()).values()
        return [Hit(passage, float(scores[row])) for row, passage in zip(rows, passages, strict=True)]

    def mass(self, query: Query) -> NDArray[np.float64]:
        """The PageRank of each node. A rarer name and a better match get more of the restart."""
        wiring = self._wiring
        names, passages = np.zeros((2, wiring.nodes))
        for name in query.names:
            if name.key in self._entities and name.is_capitalised and not name.is_nested:
                names[self._entities[name.key]] = 1 / self._view.mentioning(name.key).count
        passages[query.starts] = query.start_weights**_SHARPNESS
        restart = _NAMES_SHARE * names / (names.sum() or 1) + (1 - _NAMES_SHARE) * passages / (passages.sum() or 1)
        mass: NDArray[np.float64] = restart
        for _ in range(_ROUNDS):
            incoming = np.bincount(wiring.receivers, (mass * self._inverse_degrees)[wiring.senders], wiring.nodes)
            mass = (1 - _DAMPING) * restart + _DAMPING * incoming
        return mass
