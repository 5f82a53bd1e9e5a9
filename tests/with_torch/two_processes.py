"""Run by torchrun. Each process compares its share of the work with the same work done alone."""

import weakref
from typing import get_args

import numpy as np
import torch
from graph_helpers import VARIANTS, random_graph, random_network

from facthop.methods.g_reasoner.network.partition import DeviceGraph, owners_of
from facthop.methods.g_reasoner.network.process_group import ProcessGroup, joined
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.train.g_reasoner.loop import Batch, Trainer
from facthop.train.g_reasoner.losses import NEGATIVE, Targets
from facthop.train.g_reasoner.recipe import GraphRecipe, Loss, LossName

ALONE = ProcessGroup(0, 1, "cpu")
NODES, QUESTIONS = 40, 3


def step(variant, group, partitioner, own):
    """The logits, the loss and every gradient."""
    model, inputs = TorchNetwork.of(random_network(**variant)), random_graph(NODES, 70)[1]
    random = torch.Generator().manual_seed(0)
    questions, starts = torch.randn(QUESTIONS, 6, generator=random), torch.rand(QUESTIONS, NODES, generator=random)
    labels, similarity = torch.full((QUESTIONS, NODES), NEGATIVE), torch.rand(QUESTIONS, NODES, generator=random)
    labels[0, 3], labels[0, 35], labels[2, 20] = 0, 1, 0
    places = torch.arange(len(labels[own]) * NODES).reshape(-1, NODES)
    graph = DeviceGraph(inputs, group, owners_of(inputs.adjacency, group, partitioner))
    batch = Batch(graph, questions[own], starts[own], {"document": Targets(places, labels[own], similarity[own])})
    trainer = Trainer(GraphRecipe(precision="float32"), group, None, "", bool(partitioner), None, None)
    loss = trainer.gradients(model, batch, [Loss(name) for name in get_args(LossName)])
    logits = graph.logits(model, batch.questions, batch.starts).detach()
    return logits, loss, {name: weight.grad for name, weight in model.named_parameters()}


def main():
    with joined() as group:
        assert group.size == 2
        adjacency = random_graph(NODES, 70)[1].adjacency
        owners = [owners_of(adjacency, group, partitioner) for partitioner in ("contiguous", "metis")]
        cut = [np.sum(found[adjacency.senders] != found[adjacency.receivers]) for found in owners]
        assert 0 < cut[1] < cut[0]
        for variant in VARIANTS:
            logits, loss, gradients = step(variant, ALONE, None, slice(None))
            assert all(gradient.abs().max() > 0 for gradient in gradients.values())
            for partitioner in ("contiguous", "metis", None):
                own = slice(None) if partitioner else slice(group.rank, None, 2)
                shared = step(variant, group, partitioner, own)
                torch.testing.assert_close(shared, (logits[own], loss, gradients), rtol=1e-3, atol=1e-4)
        torch.optim.AdamW([torch.zeros(1)])  # as training does
        world = weakref.ref(torch.distributed.group.WORLD)
    assert world() is None, "the group's threads still run, and can abort the exit"
    print(f"process {group.rank} agrees")


if __name__ == "__main__":
    main()
