"""Explains a node's score by the paths that raise it most.

Give each edge a multiplier of 1 in each layer. The logit's gradient by that multiplier is the edge's importance
there, and a path's importance is the mean over its edges, taken one layer after another from a start node.
"""

from typing import NamedTuple

import numpy as np

from facthop.methods.g_reasoner.network import kernels
from facthop.methods.g_reasoner.network.inputs import Adjacency, Floats, Indices
from facthop.methods.g_reasoner.network.numpy_model import FullPass, product


class Walk(NamedTuple):
    """Edges of the wiring, from a start node on."""

    importance: float
    edges: tuple[int, ...]


def best_walks(forward: FullPass, starts: Floats, target: int, count: int = 10) -> list[Walk]:
    """The `count` most important walks to the target. None passes through the target or visits a node twice."""
    adjacency, found = forward.adjacency, []
    ends: Indices = np.flatnonzero(starts)
    totals, edges, visited = np.zeros(len(ends), np.float32), np.zeros((len(ends), 0), np.int64), ends[:, None]
    by_sender = np.argsort(adjacency.senders, kind="stable")
    outgoing = Adjacency(adjacency.nodes, adjacency.senders[by_sender], adjacency.receivers[by_sender], by_sender)
    for length, importance in enumerate(edge_importance(forward, target), 1):
        walk = np.repeat(np.arange(len(ends)), outgoing.offsets[ends + 1] - outgoing.offsets[ends])
        step = by_sender[outgoing.received_by(ends)]
        is_open = (ends[walk] != target) & (visited[walk] != adjacency.receivers[step, None]).all(axis=1)
        walk, step = walk[is_open], step[is_open]
        order = np.lexsort((-(totals[walk] + importance[step]), adjacency.receivers[step]))
        reached = adjacency.receivers[step[order]]
        kept = order[np.arange(len(order)) - np.searchsorted(reached, reached) < count]
        walk, step = walk[kept], step[kept]
        ends, totals = adjacency.receivers[step], totals[walk] + importance[step]
        edges, visited = np.column_stack([edges[walk], step]), np.column_stack([visited[walk], ends])
        found += [Walk(float(totals[n]) / length, tuple(edges[n].tolist())) for n in np.flatnonzero(ends == target)]
    return sorted(found, key=lambda walk: -walk.importance)[:count]


def edge_importance(forward: FullPass, target: int) -> list[Floats]:
    """For each layer, the gradient of the target's logit by each edge's multiplier."""
    network, adjacency, config = forward.network, forward.adjacency, forward.network.config
    at_head = (forward.hidden[target] > 0) * network.weights[f"{config.head}.2.weight"][0]
    from_head = (at_head @ network.head_weights()[0]).reshape(-1, config.width)
    gradient = np.zeros_like(forward.states[0])
    importances = [np.zeros(len(adjacency.senders), np.float32) for _ in range(config.layers)]
    for layer in reversed(range(config.layers)):
        if config.concat_hidden or layer + 1 == config.layers:
            gradient[target] += from_head[layer if config.concat_hidden else 0]
        nodes = np.flatnonzero(gradient.any(axis=1))
        earlier = gradient.copy() if config.short_cut else np.zeros_like(gradient)
        for some in (nodes[piece] for piece in kernels.pieces(adjacency, nodes, config.width)):
            _step_back(forward, layer, some, gradient[some], earlier, importances[layer])
        gradient = earlier
    return importances


def _step_back(
    forward: FullPass, layer: int, nodes: Indices, later: Floats, earlier: Floats, importance: Floats
) -> None:
    network, adjacency, config, states = (
        forward.network,
        forward.adjacency,
        forward.network.config,
        forward.states[layer],
    )
    aggregated = kernels.aggregate(config, adjacency, nodes, states, forward.relations[layer], forward.states[0])
    mixed = network.mixed(layer, states[nodes], aggregated)
    gradient = later * (network.activated(layer, mixed) > 0)
    if config.layer_norm:
        (unit, spread), gradient = kernels.standardised(mixed), gradient * network.norm(layer)[0]
        along = unit * np.mean(gradient * unit, axis=1, keepdims=True)
        gradient = (gradient - gradient.mean(axis=1, keepdims=True) - along) / spread
    gradient = product(gradient, network.weights[f"entity_model.layers.{layer}.linear.weight"])
    earlier[nodes] += gradient[:, : config.width]

    edges = adjacency.received_by(nodes)
    relations = forward.relations[layer][adjacency.relations[edges]]
    sent = kernels.message(config.message, states[adjacency.senders[edges]], relations)
    message_gradient = _message_gradient(forward, nodes, sent, gradient[:, config.width :])
    importance[edges] = (message_gradient * sent).sum(axis=1)
    if config.message == "rotate":  # the way back is a product with the conjugate
        relations[:, config.width // 2 :] *= -1
    back = (
        message_gradient if config.message == "transe" else kernels.message(config.message, message_gradient, relations)
    )
    np.add.at(earlier, adjacency.senders[edges], back)


def _message_gradient(forward: FullPass, nodes: Indices, sent: Floats, aggregate_gradient: Floats) -> Floats:
    adjacency, kind, own = forward.adjacency, forward.network.config.aggregate, forward.states[0][nodes]
    counts = adjacency.message_counts[nodes, None]
    to = np.repeat(np.arange(len(nodes)), counts[:, 0].astype(np.int64) - 1)

    def of_extreme(operation: np.ufunc, gradient: Floats) -> Floats:
        """The messages' gradient under a maximum or minimum. Equal messages share it."""
        extreme = kernels.reduced(operation, adjacency, nodes, sent, own)
        wins = (sent == extreme[to]).astype(np.float32)
        winners = kernels.reduced(np.add, adjacency, nodes, wins, (own == extreme).astype(np.float32))
        shares: Floats = wins * (gradient / winners)[to]
        return shares

    if kind != "pna":
        return (
            of_extreme(np.maximum, aggregate_gradient)
            if kind == "max"
            else (aggregate_gradient / counts ** (kind == "mean"))[to]
        )
    by_part = aggregate_gradient.reshape(len(nodes), -1, 4, 3)
    of_mean, of_most, of_least, of_deviation = np.einsum("ndps,ns->pnd", by_part, adjacency.pna_scales[nodes])
    mean = kernels.reduced(np.add, adjacency, nodes, sent, own) / counts
    variance = kernels.reduced(np.add, adjacency, nodes, sent**2, own**2) / counts - mean**2
    variance_gradient = (
        of_deviation * (variance >= kernels.MIN_VARIANCE) / np.sqrt(np.maximum(variance, kernels.MIN_VARIANCE))
    )
    spread: Floats = (of_mean / counts)[to] + (variance_gradient / counts)[to] * (sent - mean[to])
    return spread + of_extreme(np.maximum, of_most) + of_extreme(np.minimum, of_least)
