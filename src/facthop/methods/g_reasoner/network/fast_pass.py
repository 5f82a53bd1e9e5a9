"""An exact pass over a whole graph that does only the work which the question changes.

With no start nodes, the states do not depend on the question, so they are computed once. After layer l a state
differs from that only within l hops of a start node, and it matters only within the remaining hops of a node that
is asked for. A pass computes just the nodes for which both hold.
"""

from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from facthop.methods.g_reasoner.network import kernels
from facthop.methods.g_reasoner.network.inputs import Floats, Indices, Inputs
from facthop.methods.g_reasoner.network.numpy_model import Network

_CHUNK_ROWS = 8192
_WORTH_KEEPING = 0.05  # a layer's resting states cost a pass and its memory, so they must spare this share


class IncrementalPass:
    """The forward pass on a CPU. It stays valid while the weights and the graph stay as they are."""

    def __init__(self, network: Network, inputs: Inputs, *, compiled: bool = True) -> None:
        self._network, self._adjacency, config = network, inputs.adjacency, network.config
        is_released_kind = (config.message, config.aggregate) == ("distmult", "sum")
        is_released_kind &= config.short_cut and config.layer_norm
        self._is_compiled = compiled and is_released_kind and find_spec("numba") is not None
        self._relations = network.relation_vectors(inputs.relations)
        self._features = inputs.nodes
        every = np.arange(self._adjacency.nodes)
        self._baseline = [self._first(every, np.zeros((1, config.width), np.float32), np.zeros(len(every), np.float32))]
        self._spare = [np.empty_like(self._baseline[0]) for _ in range(2)]
        self._wanted: dict[bytes, tuple[Floats, list[NDArray[np.bool_]]]] = {}

    def logits(self, question: Floats, starts: Floats, wanted: Indices) -> Floats:
        """The logits of the wanted nodes. `starts` has a weight for every node."""
        network, changed = self._network, starts != 0
        from_nodes, needed = self._prepared(wanted)
        query, rows = network.linear("question_mlp", question[None]), np.flatnonzero(changed)
        first = states = self._baseline[0].copy()
        first[rows] = self._first(rows, query, starts[rows])
        layer_states: list[Floats] = []
        for layer, is_needed in enumerate(needed):
            changed, new = self._adjacency.with_neighbours(changed), self._spare[layer % 2]
            unchanged = np.flatnonzero(is_needed & ~changed)
            if len(unchanged) > _WORTH_KEEPING * len(changed):
                np.copyto(new, self._baseline_states(layer + 1))
                self._advance(layer, np.flatnonzero(is_needed & changed), states, first, new)
            else:
                self._advance(layer, np.flatnonzero(is_needed), states, first, new)
            states = new
            if network.config.concat_hidden or layer + 1 == len(needed):
                layer_states.append(states[wanted])
        return network.logits(network.head_hidden(layer_states, query, from_nodes))

    def _first(self, rows: Indices, query: Floats, starts: Floats) -> Floats:
        network, first = self._network, np.empty((len(rows), self._network.config.width), np.float32)
        for part in _parts(len(rows)):
            first[part] = network.first_states(query, starts[part], network.node_vectors(self._features[rows[part]]))
        return first

    def _prepared(self, wanted: Indices) -> tuple[Floats, list[NDArray[np.bool_]]]:
        """The head's fixed part for these nodes, and the nodes that each layer must give."""
        if wanted.tobytes() not in self._wanted:
            needed = [np.isin(np.arange(self._adjacency.nodes), wanted)]
            while len(needed) < self._network.config.layers:
                needed.insert(0, self._adjacency.with_neighbours(needed[0]))
            from_nodes = self._network.head_from_nodes(self._network.node_vectors(self._features[wanted]))
            self._wanted[wanted.tobytes()] = from_nodes, needed
        return self._wanted[wanted.tobytes()]

    def _baseline_states(self, depth: int) -> Floats:
        baseline = self._baseline
        while len(baseline) <= depth:
            new = np.empty_like(baseline[0])
            self._advance(len(baseline) - 1, np.arange(len(new)), baseline[-1], baseline[0], new)
            baseline.append(new)
        return baseline[depth]

    def _advance(self, layer: int, rows: Indices, states: Floats, first: Floats, new: Floats) -> None:
        network, adjacency, relations = self._network, self._adjacency, self._relations[layer]
        if not self._is_compiled:
            for some in (rows[part] for part in _parts(len(rows))):
                aggregated = kernels.aggregate(network.config, adjacency, some, states, relations, first)
                new[some] = network.next_states(layer, states[some], aggregated)
            return
        from facthop.methods.g_reasoner.network import numba_kernels

        weight, bias = (network.weights[f"entity_model.layers.{layer}.linear.{part}"] for part in ("weight", "bias"))
        joined, mixed = (np.empty((min(len(rows), _CHUNK_ROWS), width), np.float32) for width in weight.shape[::-1])
        for some in (rows[part] for part in _parts(len(rows))):
            numba_kernels.gather(
                some, adjacency.offsets, adjacency.senders, adjacency.relations, states, relations, first, joined
            )
            np.matmul(joined[: len(some)], weight.T, out=mixed[: len(some)])
            numba_kernels.finish(some, mixed, bias, *network.norm(layer), states, new)


def _parts(count: int) -> list[slice]:
    return [slice(first, first + _CHUNK_ROWS) for first in range(0, count, _CHUNK_ROWS)]
