"""The `graph` retriever of one base, by whichever network is chosen. It follows the file as that changes."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facthop.edits.log import EditLog
from facthop.errors import InputError, ModelError
from facthop.formats.graphs.nodes import DOCUMENT
from facthop.methods.g_reasoner.linking import Linker
from facthop.methods.g_reasoner.network.checkpoint import load_network
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.methods.g_reasoner.node_texts import CachedEncoder, GraphTexts
from facthop.methods.g_reasoner.retriever import FullGraphRetriever
from facthop.models.protocols import Encoder
from facthop.models.registry import Models
from facthop.records import Progress, Route
from facthop.retrieval import features
from facthop.retrieval.graph_retriever import NeighbourhoodRetriever, SearchBudget
from facthop.retrieval.graph_view import GraphView
from facthop.retrieval.paths import routes_to
from facthop.retrieval.quad_graph import four_layers
from facthop.store.store import Store
from facthop.store.top_k import best
from facthop.store.vector_cache import cache_beside


@dataclass(frozen=True)
class Found:
    """A ranked passage, by its id."""

    passage: int
    score: float
    routes: tuple[Route, ...] = ()


class GraphSearch:
    def __init__(
        self,
        store: Store,
        models: Models,
        encoder: Callable[[], Encoder],
        log: Callable[[], EditLog],
        progress: Progress,
    ) -> None:
        self._store, self._models, self._encoder, self._log, self._progress = store, models, encoder, log, progress
        self._view: GraphView | None = None
        self._full_graph: tuple[GraphView, Linker, FullGraphRetriever] | None = None

    def under(self, log: Callable[[], EditLog]) -> "GraphSearch":
        """The same retriever over the base as other edits leave it."""
        return GraphSearch(self._store, self._models, self._encoder, log, self._progress)

    @property
    def view(self) -> GraphView:
        """The base as a graph. The edit log is made anew after every write, and so is this."""
        log = self._log()
        if self._view is None or self._view.log is not log:
            self._view = GraphView(self._store, log)
        return self._view

    @cached_property
    def _network(self) -> Network:
        network = features.padded_to_width(load_network(self._models.graph_model))
        if network.config.features == "signals" and network.config.feature_width != features.WIDTH:
            raise ModelError(f"{self._models.graph_model} reads other signals than this facthop gives. Train it again.")
        return network

    @cached_property
    def _neighbourhood_retriever(self) -> NeighbourhoodRetriever:
        return NeighbourhoodRetriever(self._network, self._encoder(), lambda: self._models.ranker)

    def rank(self, question: str, limit: int, *, explain: bool = False) -> list[Found]:
        if not self._store.documents.any():
            return []
        self._encoder()  # it may embed the base again, which is a write
        rank = self._rank_neighbourhood if self._network.config.features == "signals" else self._rank_full_graph
        with self._store.database.transaction(writing=False):
            return rank(self.view, question, limit, explain) if self.view.table.size else []

    def _rank_neighbourhood(self, view: GraphView, question: str, limit: int, explain: bool) -> list[Found]:
        query = self._neighbourhood_retriever.query(view, question)
        if not query.starts:
            return []
        [last] = deque(self._neighbourhood_retriever.rounds(query, SearchBudget()), maxlen=1)
        ranking = last.ranking()[:limit]
        if len(ranking) < limit:  # passages beyond the neighbourhood follow, by their own match
            rest = query.prior.copy()
            rest[last.subgraph.rows] = -np.inf
            ranking += [
                (row, ranking[-1][1] - 1 + float(rest[row])) for row in best(rest, limit - len(ranking)).tolist()
            ]
        ids = view.table.ids
        return [Found(int(ids[row]), score, tuple(routes_to(last, row)) if explain else ()) for row, score in ranking]

    def _rank_full_graph(self, view: GraphView, question: str, limit: int, explain: bool) -> list[Found]:
        if explain and self._store.database.is_restricted:
            raise InputError("This network's paths may lead through any document. Leave out --explain or --only.")
        if self._models.start_chooser and self._store.database.is_restricted and not self._network.config.is_gfm:
            raise InputError("The chat model would be shown any document's facts. Leave out --only or FACTHOP_STARTS.")
        if self._full_graph is None or self._full_graph[0] is not view:
            self._full_graph = None  # frees its memory first
            self._full_graph = view, *self._prepared(view)
        _, linker, retriever = self._full_graph
        starts = linker.starts(self._network.config, question)
        scores = retriever.scores(question, starts, [DOCUMENT])[DOCUMENT]
        rows = best(np.where(view.table.allowed(), scores, -np.inf), limit).tolist()
        routes = retriever.routes(question, starts, rows) if explain else [[] for _ in rows]
        return [Found(int(view.table.ids[n]), float(scores[n]), tuple(r)) for n, r in zip(rows, routes, strict=True)]

    def _prepared(self, view: GraphView) -> tuple[Linker, FullGraphRetriever]:
        config, cache = self._network.config, cache_beside(self._store.database.path)
        texts = GraphTexts(config, CachedEncoder(self._models.graph_encoder(config.encoder), cache, self._progress))
        linking = CachedEncoder(self._encoder(), cache, self._progress)
        linker = Linker(four_layers(view, self._progress), linking, self._models.start_chooser)
        return linker, FullGraphRetriever(self._network, linker.with_synonyms(), texts)
