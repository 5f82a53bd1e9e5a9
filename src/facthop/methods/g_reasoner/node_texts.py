"""A typed graph as a network's input, in the exact text formats that the released weights were trained on."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facthop.errors import ModelError
from facthop.formats.graphs.nodes import ENTITY, Node, NodeGraph
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Adjacency, Floats, Indices, Inputs
from facthop.models.protocols import Encoder
from facthop.records import Progress
from facthop.store.vector_cache import VectorCache
from facthop.text.words import storable

_BATCH_SIZE = 1024


class CachedEncoder:
    """An encoder with a cache on disk, so a changed graph costs only its new texts."""

    def __init__(self, encoder: Encoder, cache: Path, progress: Progress) -> None:
        self.uncached, self._cache, self._progress = encoder, VectorCache(cache), progress

    def encode(self, texts: Sequence[str]) -> Floats:
        keys = [hashlib.sha256(f"{self.uncached.fingerprint}\n{storable(t)}".encode()).digest()[:16] for t in texts]
        vectors = self._cache.get(keys)
        missing = list(
            {key: storable(text) for key, text in zip(keys, texts, strict=True) if key not in vectors}.items()
        )
        for first in range(0, len(missing), _BATCH_SIZE):
            some = dict(missing[first : first + _BATCH_SIZE])
            new = dict(zip(some, self.uncached.encode(list(some.values())), strict=True))
            self._cache.put(new)
            vectors |= new
            self._progress("Embedding the graph", first + len(some), len(missing))
        return np.array([vectors[key] for key in keys], np.float32).reshape(len(keys), -1 if keys else 0)


def node_text(node: Node, prefix: str = "") -> str:
    lines = {"name": prefix + (node.title or node.key)} | ({"type": node.type} if node.type else {})
    described = [*lines.items(), *((name, value) for name, value in node.attributes.items() if value is not None)]
    return "\n".join(f"{name}: {value}" for name, value in described).strip()


class GraphTexts:
    """Embeds a graph's nodes and relations, and questions, as one network expects them."""

    def __init__(self, config: NetworkConfig, encoder: CachedEncoder) -> None:
        self._config, self._encoder = config, encoder

    def questions(self, questions: Sequence[str], *, remember: bool = False) -> Floats:
        texts = [self._config.question_prefix + question for question in questions]
        return self._fitted((self._encoder if remember else self._encoder.uncached).encode(texts))

    def nodes(self, nodes: Sequence[Node]) -> Floats:
        return self._passages([node_text(node) for node in nodes])

    def inputs(self, graph: NodeGraph) -> tuple[Inputs, Indices]:
        """The input, and which of the graph's nodes it has: for GFM-RAG, only the entities."""
        config, is_gfm = self._config, self._config.is_gfm
        kept = graph.of_type(ENTITY) if is_gfm else np.arange(len(graph.nodes))
        rows = graph.between(ENTITY, ENTITY) if is_gfm else graph.edges.copy()
        rows[:, ::2] = np.searchsorted(kept, rows[:, ::2])

        def relations(prefix: str) -> Floats:
            return self._passages([prefix + r.key if is_gfm else node_text(r, prefix) for r in graph.relations])

        forward = relations("")
        inverse = relations("inverse_") if config.inverse_relations == "text" else -forward
        nodes = self.nodes([graph.nodes[n] for n in kept]) if config.reads_nodes else np.zeros((len(kept), 0), "f4")
        return Inputs(Adjacency.of_rows(len(kept), rows, len(forward)), nodes, np.concatenate([forward, inverse])), kept

    def _passages(self, texts: list[str]) -> Floats:
        return self._fitted(self._encoder.encode([self._config.passage_prefix + text for text in texts]))

    def _fitted(self, vectors: Floats) -> Floats:
        """The vectors at the network's width. A longer one is cut short, as `truncate_dim` does."""
        config = self._config
        if len(vectors) and vectors.shape[1] < config.feature_width:
            raise ModelError(
                f"{config.encoder} gives vectors of {vectors.shape[1]} numbers, and the graph model takes "
                f"{config.feature_width}. Use the encoder that it was trained with."
            )
        vectors = np.ascontiguousarray(vectors[:, : config.feature_width]).reshape(len(vectors), config.feature_width)
        return (
            vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9) if config.normalize else vectors
        )
