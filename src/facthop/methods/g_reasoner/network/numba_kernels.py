"""Compiled, threaded and vectorised kernels for the released networks' kind of layer. Needs the `fast` extra."""

import numpy as np
from numba import njit, prange

from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.methods.g_reasoner.network.kernels import EPSILON

_LANES = 64  # nodes are dealt out in turn, since hubs stand together and would all fall to one thread
_FAST = {"reassoc", "contract", "arcp"}


@njit(parallel=True, fastmath=_FAST, cache=True)  # type: ignore[untyped-decorator]
def gather(
    nodes: Indices,
    offsets: Indices,
    senders: Indices,
    kinds: Indices,
    states: Floats,
    relations: Floats,
    first: Floats,
    out: Floats,
) -> None:
    """Each row of `out` becomes the node's state and then the sum of its DistMult messages, ready for the product."""
    width = states.shape[1]
    for lane in prange(_LANES):
        for place in range(lane, len(nodes), _LANES):
            node = nodes[place]
            own, aggregated = out[place, :width], out[place, width:]
            for column in range(width):
                own[column], aggregated[column] = states[node, column], first[node, column]
            for edge in range(offsets[node], offsets[node + 1]):
                sender, relation = states[senders[edge]], relations[kinds[edge]]
                for column in range(width):
                    aggregated[column] += sender[column] * relation[column]


@njit(parallel=True, fastmath=_FAST, cache=True)  # type: ignore[untyped-decorator]
def finish(nodes: Indices, mixed: Floats, bias: Floats, gain: Floats, shift: Floats, old: Floats, new: Floats) -> None:
    """Bias, layer norm, ReLU and the short cut in one visit to each row, written to the nodes' rows of `new`."""
    width = mixed.shape[1]
    for place in prange(len(nodes)):
        row, before, after = mixed[place], old[nodes[place]], new[nodes[place]]
        total = squares = np.float32(0)
        for column in range(width):
            row[column] += bias[column]
            total += row[column]
        mean = total / np.float32(width)
        for column in range(width):
            squares += (row[column] - mean) * (row[column] - mean)
        scale = np.float32(1) / np.sqrt(squares / np.float32(width) + np.float32(EPSILON))
        for column in range(width):
            change = (row[column] - mean) * scale * gain[column] + shift[column]
            after[column] = before[column] + max(change, np.float32(0))
