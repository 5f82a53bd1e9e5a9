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
from facthop.methods.g_reasoner.network.inputs import Indices, Inputs, Wiring
from facthop.methods.g_reasoner.network.process_group import Team
from facthop.methods.g_reasoner.network.torch_model import Tensors, TorchNetwork


def owners_of(wiring: Wiring, team: Team, partitioner: str | None) -> Indices | None:
    """The process that owns each node, as the first one decides; None if the graph is not split."""
    if partitioner is None or team.size == 1:
        return None
    if partitioner == "contiguous":
        return np.arange(wiring.nodes) // -(-wiring.nodes // team.size)
    try:
        import pymetis
    except ImportError as error:
        raise ModelError(f"METIS needs pymetis. Run `{install_command('train')}`.") from error
    owners = torch.zeros(wiring.nodes, dtype=torch.int64)
    if team.rank == 0:
        pairs = np.unique((wiring.receivers * wiring.nodes + wiring.senders)[wiring.receivers != wiring.senders])
        offsets = np.searchsorted(pairs // wiring.nodes, np.arange(wiring.nodes + 1))
        owners += torch.tensor(pymetis.part_graph(team.size, pymetis.CSRAdjacency(offsets, pairs % wiring.nodes))[1])
    shared: Indices = team.from_leader(owners.to(team.device)).cpu().numpy()
    return shared


class Placed:
    """A graph on this process's device: all of it or, given its nodes' owners, this process's part."""

    def __init__(self, inputs: Inputs, team: Team, owners: Indices | None) -> None:
        self._team, self._own, wiring = team, None, inputs.wiring
        if owners is None:
            self._graph = Tensors.of(inputs).to(team.device)
            return
        own = np.flatnonzero(owners == team.rank)

        def heard(by: int, of: int) -> Indices:
            is_between = (owners[wiring.receivers] == by) & (owners[wiring.senders] == of)
            return np.unique(wiring.senders[is_between]) if by != of else own[:0]

        incoming = [heard(team.rank, other) for other in range(team.size)]
        outgoing = [heard(other, team.rank) for other in range(team.size)]
        held = np.concatenate([own, *incoming])
        local = np.zeros(wiring.nodes, np.int64)
        local[held] = np.arange(len(held))
        edges = wiring.received_by(own)
        sent = torch.from_numpy(local[np.concatenate(outgoing)]).to(team.device)
        sizes = _Sizes([len(part) for part in outgoing], [len(part) for part in incoming])
        arrays: Iterable[Any] = (
            *(inputs.nodes[own], inputs.relations),
            *(local[wiring.receivers[edges]], local[wiring.senders[edges]], wiring.relations[edges]),
            *(wiring.message_counts[own], wiring.pna_scales[own]),
        )
        part = Tensors(*map(torch.from_numpy, arrays)).to(team.device)
        self._graph = replace(part, exchange=lambda states: torch.cat([states, _Swap.apply(states[sent], sizes)]))
        self._own = torch.from_numpy(own).to(team.device)

    def logits(self, model: TorchNetwork, questions: Any, starts: Any) -> Any:
        """Every node's. Of a split graph, a process's gradients are its share of the whole: sum them."""
        questions, starts = questions.to(self._team.device), starts.to(self._team.device)
        if self._own is None:
            return model(self._graph, questions, starts)
        own = model(self._graph, questions, starts[:, self._own])
        mine = own.new_zeros(starts.shape).index_copy(1, self._own, own)
        return mine + (self._team.total(mine.detach().clone()) - mine.detach())


@dataclass(frozen=True)
class _Sizes:
    sent: list[int]
    received: list[int]


class _Swap(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: Any, sizes: _Sizes) -> Any:
        context.sizes = sizes
        return _swapped(rows, sizes.sent, sizes.received)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, None]:
        return _swapped(gradient, context.sizes.received, context.sizes.sent), None


def _swapped(rows: Any, sent: list[int], received: list[int]) -> Any:
    result = rows.new_empty(sum(received), *rows.shape[1:])
    dist.all_to_all_single(result, rows.contiguous(), received, sent)
    return result
