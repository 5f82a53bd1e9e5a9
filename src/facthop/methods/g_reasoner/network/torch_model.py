"""The network in PyTorch, for training and for GPUs. Its tensors have the published names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

import torch
from torch import nn

from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Inputs
from facthop.methods.g_reasoner.network.kernels import MIN_VARIANCE
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.models.devices import mixed_precision

_CHUNK_CELLS = 1 << 22


@dataclass(frozen=True)
class GraphTensors:
    """A graph, or one process's part of it. `exchange` appends the states of senders that other processes own."""

    nodes: Any
    relation_features: Any
    receivers: Any
    senders: Any
    relations: Any
    message_counts: Any
    pna_scales: Any
    exchange: Callable[[Any], Any] | None = None

    @classmethod
    def of(cls, inputs: Inputs) -> "GraphTensors":
        adjacency = inputs.adjacency
        edges = adjacency.receivers, adjacency.senders, adjacency.relations
        arrays = inputs.nodes, inputs.relations, *edges, adjacency.message_counts, adjacency.pna_scales
        return cls(*map(torch.from_numpy, arrays))

    def to(self, device: Any) -> "GraphTensors":
        parts = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "exchange"}
        return replace(self, **{name: part.to(device) for name, part in parts.items()})


class TorchNetwork(nn.Module):  # type: ignore[misc]
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        for name, shape in config.shapes().items():
            if name.endswith(".weight"):
                *path, last = name.split(".")[:-1]
                owner = self
                for part in path:
                    if not hasattr(owner, part):
                        owner.add_module(part, nn.Module())
                    owner = getattr(owner, part)
                owner.add_module(last, nn.Linear(shape[1], shape[0]) if len(shape) == 2 else nn.LayerNorm(shape))

    @classmethod
    def of(cls, network: Network) -> "TorchNetwork":
        model = cls(network.config)
        model.load_state_dict({name: torch.tensor(weight) for name, weight in network.weights.items()})
        return model

    def to_numpy(self) -> Network:
        return Network(self.config, {name: w.detach().cpu().numpy().copy() for name, w in self.state_dict().items()})

    def forward(self, graph: GraphTensors, questions: Any, starts: Any) -> Any:
        """The logits, as [batch, nodes]. questions: [batch, features]; starts: [batch, nodes]; states: [nodes, batch,
        width]."""
        config = self.config
        query = self._linear("question_mlp", questions).expand(starts.shape[1], -1, -1)
        nodes = self._linear("ent_mlp", graph.nodes)[:, None].expand_as(query) if config.reads_nodes else None
        shared = self._linear("rel_mlp", graph.relation_features)
        first = starts.T[..., None] * query
        if config.fuses_early:
            first = self._mlp("early_fuse_mlp", torch.cat([first, nodes], dim=2))
        states = first
        layer_states: list[Any] = []
        for at in (f"entity_model.layers.{layer}" for layer in range(config.layers)):
            senders = graph.exchange(states) if graph.exchange else states
            aggregated = _aggregate(config, graph, senders, self._mlp(f"{at}.relation_projection", shared), first)
            change = self._linear(f"{at}.linear", torch.cat([states, aggregated], dim=2))
            change = (self.get_submodule(f"{at}.layer_norm")(change) if config.layer_norm else change).relu()
            states = change + states if config.short_cut else change
            layer_states = [*layer_states, states] if config.concat_hidden else [states]
        hidden = self._linear(
            f"{config.head}.0", torch.cat([*layer_states, query, *[nodes] * config.fuses_late], dim=2)
        )
        with mixed_precision(hidden.device, enabled=False):
            return self._linear(f"{config.head}.2", hidden.relu())[..., 0].T

    def _linear(self, name: str, rows: Any) -> Any:
        layer = self.get_submodule(name)
        return layer(rows).to(layer.weight.dtype)

    def _mlp(self, name: str, rows: Any) -> Any:
        return self._linear(f"{name}.2", self._linear(f"{name}.0", rows).relu())


def _aggregate(config: NetworkConfig, graph: GraphTensors, states: Any, relations: Any, first: Any) -> Any:
    counts = graph.message_counts[:, None, None]
    if config.message == "distmult" and config.aggregate in ("sum", "mean"):
        total = first + _ProductSum.apply(states, relations, graph)
        return total if config.aggregate == "sum" else total / counts
    sent = _message(config.message, states.index_select(0, graph.senders), relations[graph.relations, None])

    def reduced(how: str, own: Any, messages: Any) -> Any:
        return own.scatter_reduce(0, graph.receivers[:, None, None].expand_as(messages), messages, how)

    if config.aggregate in ("sum", "max"):
        return reduced("sum" if config.aggregate == "sum" else "amax", first, sent)
    mean = reduced("sum", first, sent) / counts
    if config.aggregate == "mean":
        return mean
    deviation = (reduced("sum", first**2, sent**2) / counts - mean**2).clamp(min=MIN_VARIANCE).sqrt()
    statistics = torch.stack([mean, reduced("amax", first, sent), reduced("amin", first, sent), deviation], dim=3)
    return (statistics[..., None] * graph.pna_scales[:, None, None, None]).flatten(2)


def _message(kind: str, states: Any, relations: Any) -> Any:
    if kind == "rotate":
        (a, b), (c, d) = states.chunk(2, dim=2), relations.chunk(2, dim=2)
        return torch.cat([a * c - b * d, a * d + b * c], dim=2)
    return states * relations if kind == "distmult" else states + relations


class _ProductSum(torch.autograd.Function):  # type: ignore[misc]
    """Sums DistMult messages without keeping one for each edge, which on a large graph would fill any GPU."""

    @staticmethod
    def forward(context: Any, states: Any, relations: Any, graph: GraphTensors) -> Any:
        context.save_for_backward(states, relations)
        context.graph = graph
        total = states.new_zeros(len(graph.message_counts), *states.shape[1:])
        for receivers, senders, kinds in _edge_pieces(graph, states):
            total.index_add_(0, receivers, states.index_select(0, senders) * relations.index_select(0, kinds)[:, None])
        return total

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, Any, None]:
        states, relations = context.saved_tensors
        of_states, of_relations = torch.zeros_like(states), torch.zeros_like(relations)
        for receivers, senders, kinds in _edge_pieces(context.graph, states):
            aggregated = gradient.index_select(0, receivers)
            of_states.index_add_(0, senders, aggregated * relations.index_select(0, kinds)[:, None])
            of_relations.index_add_(0, kinds, (aggregated * states.index_select(0, senders)).sum(dim=1))
        return of_states, of_relations, None


def _edge_pieces(graph: GraphTensors, states: Any) -> Iterator[tuple[Any, Any, Any]]:
    size = max(_CHUNK_CELLS // (states.shape[1] * states.shape[2]), 1)
    return zip(*(column.split(size) for column in (graph.receivers, graph.senders, graph.relations)), strict=True)
