"""The network's equations in NumPy, part by part, and the plain pass that joins them."""

from dataclasses import dataclass

import numpy as np

from facthop.methods.g_reasoner.network import kernels
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Floats, Indices, Inputs

_SMALL_PRODUCT = 1 << 18  # multiply-adds


@dataclass(frozen=True)
class Network:
    """A network's config and weights, with each step of its forward pass."""

    config: NetworkConfig
    weights: dict[str, Floats]

    def linear(self, name: str, rows: Floats) -> Floats:
        output = product(rows, self.weights[f"{name}.weight"].T)
        output += self.weights[f"{name}.bias"]
        return output

    def mlp(self, name: str, rows: Floats) -> Floats:
        return self.linear(f"{name}.2", np.maximum(self.linear(f"{name}.0", rows), 0))

    def node_vectors(self, features: Floats) -> Floats:
        return self.linear("ent_mlp", features) if self.config.reads_nodes else features[:, :0]

    def relation_vectors(self, features: Floats) -> list[Floats]:
        """The relations' vectors, as one table for each layer."""
        shared = self.linear("rel_mlp", features)
        return [self.mlp(f"entity_model.layers.{n}.relation_projection", shared) for n in range(self.config.layers)]

    def first_states(self, question: Floats, starts: Floats, nodes: Floats) -> Floats:
        query = starts[:, None] * question
        return self.mlp("early_fuse_mlp", np.concatenate([query, nodes], axis=1)) if self.config.fuses_early else query

    def mixed(self, layer: int, states: Floats, aggregated: Floats) -> Floats:
        return self.linear(f"entity_model.layers.{layer}.linear", np.concatenate([states, aggregated], axis=1))

    def norm(self, layer: int) -> tuple[Floats, Floats]:
        at = f"entity_model.layers.{layer}.layer_norm"
        return self.weights[f"{at}.weight"], self.weights[f"{at}.bias"]

    def activated(self, layer: int, mixed: Floats) -> Floats:
        if self.config.layer_norm:
            gain, shift = self.norm(layer)
            mixed = kernels.standardised(mixed)[0] * gain + shift
        return np.maximum(mixed, 0)

    def next_states(self, layer: int, states: Floats, aggregated: Floats) -> Floats:
        change = self.activated(layer, self.mixed(layer, states, aggregated))
        return change + states if self.config.short_cut else change

    def head_weights(self) -> list[Floats]:
        """The head's first layer, cut into what reads the states, the question and the node's own vector."""
        config = self.config
        cuts = [config.state_width, config.state_width + config.width]
        return np.split(self.weights[f"{config.head}.0.weight"], cuts, axis=1)

    def head_from_nodes(self, nodes: Floats) -> Floats:
        """The part of the head's hidden layer that no question changes."""
        own = product(nodes, self.head_weights()[2].T) if self.config.fuses_late else np.float32(0)
        return own + self.weights[f"{self.config.head}.0.bias"]

    def head_hidden(self, states: list[Floats], question: Floats, from_nodes: Floats) -> Floats:
        """The head's hidden layer. `states` holds the nodes' rows after each layer."""
        of_states, of_question, _ = self.head_weights()
        layer_states = np.concatenate(states, axis=1) if self.config.concat_hidden else states[-1]
        return np.maximum(product(layer_states, of_states.T) + product(question, of_question.T) + from_nodes, 0)

    def logits(self, hidden: Floats) -> Floats:
        return self.linear(f"{self.config.head}.2", hidden)[:, 0]


def product(rows: Floats, matrix: Floats) -> Floats:
    """The matrix product. Small products go in pieces that BLAS runs on one thread. Its other threads would go on
    spinning afterwards, on the cores that the language models need."""
    step = _SMALL_PRODUCT // max(matrix.size, 1)
    if step < 16 or len(rows) <= step:
        return rows @ matrix
    return np.concatenate([rows[first : first + step] @ matrix for first in range(0, len(rows), step)])


class FullPass:
    """The forward pass of every node through every layer, with all the activations kept."""

    def __init__(self, network: Network, inputs: Inputs, question: Floats, starts: Floats) -> None:
        self.network, self.adjacency = network, inputs.adjacency
        every: Indices = np.arange(self.adjacency.nodes)
        query, nodes = network.linear("question_mlp", question[None]), network.node_vectors(inputs.nodes)
        self.relations = network.relation_vectors(inputs.relations)
        self.states = [network.first_states(query, starts, nodes)]
        for layer, relations in enumerate(self.relations):
            aggregated = kernels.aggregate(
                network.config, self.adjacency, every, self.states[-1], relations, self.states[0]
            )
            self.states.append(network.next_states(layer, self.states[-1], aggregated))
        self.hidden = network.head_hidden(self.states[1:], query, network.head_from_nodes(nodes))
        self.logits = network.logits(self.hidden)
