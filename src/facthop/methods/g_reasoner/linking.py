"""Ties questions and names to the nodes of a whole graph, in the same way for training and for searching."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, EQUIVALENT, Node, NodeGraph
from facthop.ingest.names import names_in
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.methods.g_reasoner.node_texts import CachedEncoder
from facthop.models.protocols import StartChooser, Triple
from facthop.store.top_k import best
from facthop.text.words import key

_NEAREST_FACTS, _KEPT_FACTS, _STARTS = 20, 5, 5
_SYNONYM, _MAX_SYNONYMS, _SHORTEST_SYNONYM = 0.8, 100, 3
_CHUNK_ROWS = 1024


class Linker:
    """Links questions and names to a graph's nodes. With a `chooser`, a chat model finds the question's names and picks
    among its nearest facts, as in the papers."""

    def __init__(self, graph: NodeGraph, encoder: CachedEncoder, chooser: StartChooser | None = None) -> None:
        self._graph, self._encoder, self._chooser, self._entities = graph, encoder, chooser, graph.of_type(ENTITY)

    def starts(self, config: NetworkConfig, question: str) -> list[int]:
        """The start nodes: for GFM-RAG the question's names, and for G-Reasoner its nearest facts and documents."""
        return self.by_names(question) if config.is_gfm else self.by_facts(question)

    def by_names(self, text: str) -> list[int]:
        """The entities of its names or, if it has none, the one nearest the whole text."""
        names = self._chooser.mentions(text) if self._chooser else [text[start:end] for start, end in names_in(text)]
        return self.nearest(names or [text])

    def by_facts(self, question: str) -> list[int]:
        """The best entities of the facts that are kept, or else the nearest entities; and the nearest documents."""
        vector = self._encoder.uncached.encode([question])[0]
        entities = self._of_facts(question, vector) or _top(self._entities, self._entity_vectors, vector, _STARTS)
        return entities + _top(self._graph.of_type(DOCUMENT), self._document_vectors, vector, _STARTS)

    def nearest(self, names: Sequence[str]) -> list[int]:
        """The entity that each name means."""
        found = [self._by_key[key(name)] for name in names if key(name) in self._by_key]
        for name in (name for name in names if key(name) not in self._by_key):
            found += _top(self._entities, self._entity_vectors, self._encoder.uncached.encode([name])[0], 1)
        return list(dict.fromkeys(found))

    def with_synonyms(self) -> NodeGraph:
        """The graph with an edge from each entity to those whose names are most like its own."""
        graph, vectors = self._graph, self._entity_vectors
        relations = graph.relations + [Node(EQUIVALENT, EQUIVALENT)] * all(r.key != EQUIVALENT for r in graph.relations)
        relation = next(number for number, found in enumerate(relations) if found.key == EQUIVALENT)
        known = {(source, target) for source, kind, target in graph.edges.tolist() if kind == relation}
        rows = []
        for first in range(0, len(vectors), _CHUNK_ROWS):
            for place, similarity in enumerate(vectors[first : first + _CHUNK_ROWS] @ vectors.T, first):
                entity, similarity[place] = int(self._entities[place]), 0
                alike = np.flatnonzero(similarity >= _SYNONYM)
                if len(alike) and sum(map(str.isalnum, graph.nodes[entity].name)) >= _SHORTEST_SYNONYM:
                    others = self._entities[alike[best(similarity[alike], _MAX_SYNONYMS)]].tolist()
                    rows += [(entity, relation, other) for other in others if (entity, other) not in known]
        return NodeGraph(graph.nodes, relations, np.concatenate([graph.edges, np.array(rows, np.int64).reshape(-1, 3)]))

    def _of_facts(self, question: str, vector: Floats) -> list[int]:
        edges, vectors = self._facts
        if not len(edges):
            return []
        similarity = vectors @ vector
        nearest = best(similarity, _NEAREST_FACTS)
        least, span = similarity[nearest].min(), np.ptp(similarity[nearest])
        votes = defaultdict(list)
        if self._chooser:
            kept = nearest[self._chooser.pick(question, [self._triple(edges[fact]) for fact in nearest])]
        else:
            kept = nearest[:_KEPT_FACTS]
        for fact in kept:
            for entity in edges[fact, ::2].tolist():
                score = (similarity[fact] - least) / span if span else 1
                votes[entity].append(score * (self._graph.specificity[entity] or 1))
        return sorted(votes, key=lambda entity: -float(np.mean(votes[entity])))[:_STARTS]

    @cached_property
    def _facts(self) -> tuple[Indices, Floats]:
        graph = self._graph
        edges = graph.between(ENTITY, ENTITY)
        edges = (
            edges[[graph.relations[relation].key != EQUIVALENT for relation in edges[:, 1]]] if len(edges) else edges
        )
        return edges, self._encoder.encode([" [SEP] ".join(self._triple(edge)) for edge in edges])

    def _triple(self, edge: Indices) -> Triple:
        nodes = self._graph.nodes
        return nodes[edge[0]].name.lower(), self._graph.relations[edge[1]].name, nodes[edge[2]].name.lower()

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key(self._graph.nodes[entity].name): entity for entity in self._entities.tolist()}

    @cached_property
    def _entity_vectors(self) -> Floats:
        return self._encoder.encode([self._graph.nodes[entity].name for entity in self._entities])

    @cached_property
    def _document_vectors(self) -> Floats:
        nodes = (self._graph.nodes[number] for number in self._graph.of_type(DOCUMENT))
        return self._encoder.encode([f"{n.title or n.name}\n{n.attributes.get('content', '')}".strip() for n in nodes])


def _top(nodes: Indices, vectors: Floats, vector: Floats, count: int) -> list[int]:
    found: list[int] = nodes[best(vectors @ vector, count)].tolist() if len(nodes) else []
    return found
