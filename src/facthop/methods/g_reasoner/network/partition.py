"""One graph over several processes. Each holds only its own nodes and the edges that they receive.

Before every layer they exchange the states of remote senders, and gradients go back the same way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

from facthop.errors import ModelError, install_command
from facthop.methods.g_reasoner.network.inputs import Adjacency, Indices, Inputs
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.network.torch_model import GraphTensors, TorchNetwork


def owners_of(adjacency: Adjacency, group: ProcessGroup, partitioner: str | None) -> Indices | None:
    """The process that owns each node, as the first one decides; None if the graph is not split."""
    if partitioner is None or group.size == 1:
        return None
    if partitioner == "contiguous":
        return np.arange(adjacency.nodes) // -(-adjacency.nodes // group.size)
    try:
        import pymetis
    except ImportError as error:
        raise ModelError(f"METIS needs pymetis. Run `{install_command('train')}`.") from error
    owners = torch.zeros(adjacency.nodes, dtype=torch.int64)
    if group.rank == 0:
        pairs = np.unique(
            (adjacency.receivers * adjacency.nodes + adjacency.senders)[adjacency.receivers != adjacency.senders]
        )
        offsets = np.searchsorted(pairs // adjacency.nodes, np.arange(adjacency.nodes + 1))
        owners += torch.tensor(
            pymetis.part_graph(group.size, pymetis.CSRAdjacency(offsets, pairs % adjacency.nodes))[1]
        )
    shared: Indices = group.broadcast(owners.to(group.device)).cpu().numpy()
    return shared


class DeviceGraph:
    """A graph on this process's device: all of it or, given its nodes' owners, this process's part."""

    def __init__(self, inputs: Inputs, group: ProcessGroup, owners: Indices | None) -> None:
        self._group, self._own, adjacency = group, None, inputs.adjacency
        if owners is None:
            self._graph = GraphTensors.of(inputs).to(group.device)
            return
        own = np.flatnonzero(owners == group.rank)

        def remote_senders(by: int, of: int) -> Indices:
            is_between = (owners[adjacency.receivers] == by) & (owners[adjacency.senders] == of)
            return np.unique(adjacency.senders[is_between]) if by != of else own[:0]

        incoming = [remote_senders(group.rank, other) for other in range(group.size)]
        outgoing = [remote_senders(other, group.rank) for other in range(group.size)]
        held = np.concatenate([own, *incoming])
        local = np.zeros(adjacency.nodes, np.int64)
        local[held] = np.arange(len(held))
        edges = adjacency.received_by(own)
        sent = torch.from_numpy(local[np.concatenate(outgoing)]).to(group.device)
        sizes = _Sizes([len(part) for part in outgoing], [len(part) for part in incoming])
        arrays: Iterable[Any] = (
            *(inputs.nodes[own], inputs.relations),
            *(local[adjacency.receivers[edges]], local[adjacency.senders[edges]], adjacency.relations[edges]),
            *(adjacency.message_counts[own], adjacency.pna_scales[own]),
        )
        part = GraphTensors(*map(torch.from_numpy, arrays)).to(group.device)
        self._graph = replace(part, exchange=lambda states: torch.cat([states, _AllToAll.apply(states[sent], sizes)]))
        self._own = torch.from_numpy(own).to(group.device)

    def logits(self, model: TorchNetwork, questions: Any, starts: Any) -> Any:
        """Every node's logit. Of a split graph, a process's gradients are its share of the whole: sum them."""
        questions, starts = questions.to(self._group.device), starts.to(self._group.device)
        if self._own is None:
            return model(self._graph, questions, starts)
        own = model(self._graph, questions, starts[:, self._own])
        mine = own.new_zeros(starts.shape).index_copy(1, self._own, own)
        return mine + (self._group.all_reduce(mine.detach().clone()) - mine.detach())


@dataclass(frozen=True)
class _Sizes:
    sent: list[int]
    received: list[int]


class _AllToAll(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: Any, sizes: _Sizes) -> Any:
        context.sizes = sizes
        return _all_to_all(rows, sizes.sent, sizes.received)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, None]:
        return _all_to_all(gradient, context.sizes.received, context.sizes.sent), None


def _all_to_all(rows: Any, sent: list[int], received: list[int]) -> Any:
    result = rows.new_empty(sum(received), *rows.shape[1:])
    dist.all_to_all_single(result, rows.contiguous(), received, sent)
    return result
