"""The two steps of a layer that are not matrix products, in NumPy. `numba_kernels` has faster twins."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Adjacency, Floats, Indices

EPSILON = 1e-5
MIN_VARIANCE = 1e-6

_CHUNK_CELLS = 1 << 20


def message(kind: str, states: Floats, relations: Floats) -> Floats:
    if kind == "rotate":
        (a, b), (c, d) = np.split(states, 2, axis=1), np.split(relations, 2, axis=1)
        return np.concatenate([a * c - b * d, a * d + b * c], axis=1)
    return states * relations if kind == "distmult" else states + relations


def pieces(adjacency: Adjacency, nodes: Indices, width: int) -> Iterator[slice]:
    """Runs of the nodes whose messages fit in the processor's cache."""
    load = np.cumsum(adjacency.message_counts[nodes], dtype=np.int64) * width // _CHUNK_CELLS
    cuts = [0, *(np.flatnonzero(np.diff(load)) + 1).tolist(), len(nodes)]
    return (slice(start, end) for start, end in pairwise(cuts) if start < end)


def aggregate(
    config: NetworkConfig, adjacency: Adjacency, nodes: Indices, states: Floats, relations: Floats, first: Floats
) -> Floats:
    """The aggregated messages of each of the nodes. `states` and `first` have a row for every node of the graph."""
    parts = []
    for some in (nodes[piece] for piece in pieces(adjacency, nodes, config.width)):
        edges = adjacency.received_by(some)
        sent = message(config.message, states[adjacency.senders[edges]], relations[adjacency.relations[edges]])
        parts.append(_combined(config.aggregate, adjacency, some, sent, first[some]))
    return np.concatenate(parts)


def reduced(operation: np.ufunc, adjacency: Adjacency, nodes: Indices, sent: Floats, own: Floats) -> Floats:
    """Each node's messages, which are adjacent in `sent`, reduced along with its own row."""
    counts = adjacency.offsets[nodes + 1] - adjacency.offsets[nodes]
    result, has_messages = own.copy(), counts > 0
    if len(sent):
        result[has_messages] = operation(
            own[has_messages], operation.reduceat(sent, (np.cumsum(counts) - counts)[has_messages])
        )
    return result


def _combined(kind: str, adjacency: Adjacency, nodes: Indices, sent: Floats, own: Floats) -> Floats:
    if kind in ("sum", "max"):
        return reduced(np.add if kind == "sum" else np.maximum, adjacency, nodes, sent, own)
    counts = adjacency.message_counts[nodes, None]
    mean = reduced(np.add, adjacency, nodes, sent, own) / counts
    if kind == "mean":
        return mean
    variance = reduced(np.add, adjacency, nodes, sent**2, own**2) / counts - mean**2
    most, least = (reduced(operation, adjacency, nodes, sent, own) for operation in (np.maximum, np.minimum))
    statistics = np.stack([mean, most, least, np.sqrt(np.maximum(variance, MIN_VARIANCE))], axis=2)
    scaled: Floats = statistics[..., None] * adjacency.pna_scales[nodes, None, None, :]
    return scaled.reshape(len(nodes), -1)


def standardised(rows: Floats) -> tuple[Floats, Floats]:
    """The rows with mean 0 and variance 1, and what each was divided by."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.mean(centred**2, axis=1, keepdims=True) + EPSILON)
    return centred / spread, spread
