"""A graph as a network takes it: its edges, and a vector for each node and relation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Adjacency:
    """A graph's adjacency: its edges, sorted by receiver. `relations` indexes a table of every relation and then every
    inverse."""

    nodes: int
    receivers: Indices
    senders: Indices
    relations: Indices

    @classmethod
    def of_rows(cls, nodes: int, rows: Indices, relation_count: int) -> "Adjacency":
        """The adjacency in which, for a row (u, r, v), v sends to u through r, and u to v through r's inverse."""
        heads, relations, tails = np.asarray(rows, np.int64).reshape(-1, 3).T
        # The compiled kernels check no bounds.
        for column, end in ((heads, nodes), (tails, nodes), (relations, relation_count)):
            if len(column) and not 0 <= column.min() <= column.max() < end:
                raise ValueError("an edge names a node or relation that the graph lacks")
        receivers = np.concatenate([heads, tails])
        order = np.argsort(receivers, kind="stable")
        both_ways = np.concatenate([relations, relations + relation_count])
        return cls(nodes, receivers[order], np.concatenate([tails, heads])[order], both_ways[order])

    @cached_property
    def offsets(self) -> Indices:
        """Node v receives the edges from `offsets[v]` up to `offsets[v + 1]`."""
        return np.searchsorted(self.receivers, np.arange(self.nodes + 1))

    @cached_property
    def message_counts(self) -> Floats:
        """How many messages each node aggregates. Its first state counts as one."""
        return np.diff(self.offsets).astype(np.float32) + 1

    @cached_property
    def pna_scales(self) -> Floats:
        """For each node: 1, its log degree over the mean of those, and the inverse of that."""
        logs = np.log(self.message_counts)
        scale = logs / max(logs.mean(), 1e-6)
        return np.stack([np.ones_like(scale), scale, 1 / np.maximum(scale, 0.01)], axis=1)

    def received_by(self, nodes: Indices) -> Indices:
        """The edges that these nodes receive, node by node."""
        counts = self.offsets[nodes + 1] - self.offsets[nodes]
        edges: Indices = np.repeat(self.offsets[nodes] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return edges

    def with_neighbours(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The chosen nodes and their neighbours."""
        wider = chosen.copy()
        wider[self.receivers[chosen[self.senders]]] = True
        wider[self.senders[chosen[self.receivers]]] = True
        return wider


@dataclass(frozen=True)
class Inputs:
    """A network's input. `nodes` has no columns for a network that does not read them."""

    adjacency: Adjacency
    nodes: Floats
    relations: Floats
