"""Retrieval by a network that reads text, as the released ones do: one pass scores a whole graph."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from facthop.formats.graphs.nodes import DOCUMENT, NodeGraph
from facthop.methods.g_reasoner.network.backends import Pass, fastest_pass
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Floats, Indices, Inputs
from facthop.methods.g_reasoner.network.numpy_model import FullPass, Network
from facthop.methods.g_reasoner.network.paths import best_walks
from facthop.methods.g_reasoner.node_texts import GraphTexts
from facthop.records import Route
from facthop.store.top_k import best


def start_weights(config: NetworkConfig, graph: NodeGraph, starts: Sequence[int]) -> Floats:
    weights = np.zeros(len(graph.nodes), np.float32)
    weights[list(starts)] = 1
    return weights * graph.specificity if config.weigh_starts else weights


def document_scores(config: NetworkConfig, graph: NodeGraph, entities: Indices, logits: Floats) -> Floats:
    """The documents' scores under GFM-RAG's rankers: each sums what its entities are given."""
    given = np.zeros(len(graph.nodes), np.float32)
    if config.ranker.endswith("top-k"):
        given[entities[best(logits, config.ranker_depth)]] = 1
    else:
        given[entities] = logits
    given = given * graph.specificity if config.ranker.startswith("idf") else given
    totals = np.bincount(graph.mentions[:, 1], given[graph.mentions[:, 0]], len(graph.nodes))
    return totals[graph.of_type(DOCUMENT)].astype(np.float32)


class FullGraphRetriever:
    """Scores a whole graph's nodes for a question, and gives the paths that explain a score."""

    def __init__(
        self,
        network: Network,
        graph: NodeGraph,
        texts: GraphTexts,
        make_pass: Callable[[Network, Inputs], Pass] = fastest_pass,
    ) -> None:
        self.graph, self._network, self._texts, self._make_pass = graph, network, texts, make_pass
        self._inputs, self._kept = texts.inputs(graph)
        self._is_gfm = network.config.is_gfm

    @cached_property
    def _pass(self) -> Pass:
        return self._make_pass(self._network, self._inputs)

    def scores(self, question: str, starts: Sequence[int], kinds: Sequence[str]) -> dict[str, Floats]:
        """For each type, a score for each of the graph's nodes of it. GFM-RAG scores only documents and entities."""
        config, graph, kept = self._network.config, self.graph, self._kept
        wanted = np.flatnonzero(self._is_gfm | np.isin(graph.types[kept], kinds))
        logits = np.zeros(0, np.float32)
        if len(wanted):
            vector, weights = self._texts.questions([question])[0], start_weights(config, graph, starts)[kept]
            logits = self._pass.logits(vector, weights, wanted)
        found = {kind: logits[graph.types[kept[wanted]] == kind] for kind in kinds}
        if self._is_gfm and DOCUMENT in kinds:
            found[DOCUMENT] = document_scores(config, graph, kept, logits)
        return found

    def routes(self, question: str, starts: Sequence[int], documents: Sequence[int]) -> list[list[Route]]:
        """The paths to each document or, for GFM-RAG, to its best entity and so to it."""
        if not len(self._kept):
            return [[] for _ in documents]
        weights = start_weights(self._network.config, self.graph, starts)[self._kept]
        forward = FullPass(self._network, self._inputs, self._texts.questions([question])[0], weights)
        return [self._routes(forward, weights, document) for document in documents]

    def _routes(self, forward: FullPass, weights: Floats, document: int) -> list[Route]:
        graph, adjacency, target = self.graph, self._inputs.adjacency, document
        ending: list[tuple[str, str, str]] = []
        if self._is_gfm:
            entities = np.searchsorted(self._kept, graph.mentions[graph.mentions[:, 1] == document, 0])
            if not len(entities):
                return []
            target = int(entities[forward.logits[entities].argmax()])
            ending = [(self._name(target), "is_mentioned_in", graph.nodes[document].name)]
        routes = [Route((("the question", "starts at", self._name(target)), *ending))] if weights[target] else []
        for walk in best_walks(forward, weights, target):
            links = [("the question", "starts at", self._name(adjacency.senders[walk.edges[0]]))]
            for edge in walk.edges:
                # A row's target sends to its source, so a message runs against the row unless it is the inverse's.
                is_along, relation = divmod(int(adjacency.relations[edge]), len(graph.relations))
                name = "inverse_" * (not is_along) + graph.relations[relation].name
                links.append((self._name(adjacency.senders[edge]), name, self._name(adjacency.receivers[edge])))
            routes.append(Route((*links, *ending), walk.importance))
        return routes

    def _name(self, place: int) -> str:
        return self.graph.nodes[int(self._kept[place])].name
