"""Pre-training by graph completion: given one end of a hidden edge and its relation, find the other end."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch

from facthop.errors import InputError
from facthop.methods.g_reasoner.network.inputs import Adjacency, Indices
from facthop.methods.g_reasoner.network.partition import DeviceGraph
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.train.g_reasoner.graphs import Graphs, LoadedGraph
from facthop.train.g_reasoner.loop import RANK_SCORES, Batch, Scores, means, rank_scores
from facthop.train.g_reasoner.losses import NEGATIVE, PADDING, Targets
from facthop.train.g_reasoner.question_stage import Parallelism
from facthop.train.g_reasoner.recipe import GraphRecipe, Loss

_VALIDATED = 500  # triples, over all the graphs
_ANY = "any"


class CompletionStage:
    """The stage of graph completion. A task is a row (known end, relation, hidden end). The steps are shared equally
    among the graphs."""

    losses = (Loss("bce", nodes=_ANY, temperature=1),)

    def __init__(self, graphs: Graphs, recipe: GraphRecipe, training: Parallelism, validation: Parallelism) -> None:
        self._graphs, self._recipe, self._training, self._validation = graphs, recipe, training, validation
        self.steps_per_epoch = recipe.pretrain_steps

    def batches(self, first: int, end: int) -> Iterator[Batch | None]:
        parallelism, count = self._training, len(self._graphs.sources)
        visits = [(n, list(steps)) for n, steps in groupby(range(first, end), key=lambda step: step * count // end)]
        for loaded, (_, steps) in zip(self._graphs.visit([number for number, _ in visits]), visits, strict=True):
            triples = self._triples(loaded)[1]
            for step in steps:
                rng = np.random.default_rng([self._recipe.seed, step])
                tasks = rng.choice(triples, self._recipe.batch_size * parallelism.replicas)
                turned = (np.arange(len(tasks)) + step) % 2 == 1
                tasks[turned] = _inverted(tasks[turned], loaded)
                candidates = np.array([self._candidates(loaded.inputs.adjacency, task, rng) for task in tasks])
                yield _batch(loaded, tasks, candidates[parallelism.own], parallelism)

    def validate(self, model: TorchNetwork) -> Scores:
        parallelism, rows = self._validation, []
        size = self._recipe.batch_size * parallelism.replicas
        for loaded in self._graphs.visit(range(len(self._graphs.sources))):
            held = self._triples(loaded)[0]
            both_ways = np.concatenate([held, _inverted(held, loaded)])
            for tasks in (both_ways[first : first + size] for first in range(0, len(both_ways), size)):
                if len(own := tasks[parallelism.own]):
                    batch = _batch(loaded, tasks, own[:, 2:], parallelism)
                    logits = batch.graph.logits(model, batch.questions, batch.starts).cpu().numpy()
                    for task, scores in zip(own, logits, strict=True):
                        negatives = np.delete(scores, _answers(loaded.inputs.adjacency, task))
                        rank = 1 + int((negatives >= scores[task[2]]).sum())
                        rows.append(rank_scores([rank]) | {"mr": rank})
        return means(parallelism.group, rows, (*RANK_SCORES, "mr"), is_distributed=not parallelism.partitioner)

    def _triples(self, loaded: LoadedGraph) -> list[Indices]:
        """The graph's triples that are held out, and the rest."""
        adjacency = loaded.inputs.adjacency
        is_forward = adjacency.relations < len(loaded.inputs.relations) // 2
        triples = np.unique(_rows(adjacency)[is_forward], axis=0)
        if not len(triples):
            raise InputError("A graph has no edges to complete. Extract its facts, or set pretrain_steps to 0.")
        held = min(math.ceil(_VALIDATED / len(self._graphs.sources)), int(self._recipe.held_out * len(triples)))
        return np.split(np.random.default_rng(self._recipe.seed).permutation(triples), [held])

    def _candidates(self, adjacency: Adjacency, task: Indices, rng: np.random.Generator) -> Indices:
        """The hidden end, then nodes that are not true answers; -1 if there are none."""
        wrong = np.delete(np.arange(adjacency.nodes), _answers(adjacency, task))
        return np.append(task[2], rng.choice(wrong if len(wrong) else [-1], self._recipe.negatives))


def _rows(adjacency: Adjacency) -> Indices:
    return np.column_stack([adjacency.receivers, adjacency.relations, adjacency.senders])


def _inverted(tasks: Indices, loaded: LoadedGraph) -> Indices:
    count = len(loaded.inputs.relations)
    return np.column_stack([tasks[:, 2], (tasks[:, 1] + count // 2) % count, tasks[:, 0]])


def _answers(adjacency: Adjacency, task: Indices) -> Indices:
    edges = adjacency.received_by(task[:1])
    answers: Indices = adjacency.senders[edges][adjacency.relations[edges] == task[1]]
    return answers


def _batch(loaded: LoadedGraph, tasks: Indices, candidates: Indices, parallelism: Parallelism) -> Batch:
    """This process's batch. The edges of all the step's tasks are hidden, on every process, along with their
    inverses."""
    adjacency, own = loaded.inputs.adjacency, tasks[parallelism.own]
    shown = np.ones(len(adjacency.senders), bool)
    for known, relation, hidden in np.concatenate([tasks, _inverted(tasks, loaded)]):
        edges = adjacency.received_by(np.array([known]))
        shown[edges] &= (adjacency.relations[edges] != relation) | (adjacency.senders[edges] != hidden)
    reduced = Adjacency(
        adjacency.nodes, adjacency.receivers[shown], adjacency.senders[shown], adjacency.relations[shown]
    )
    graph = DeviceGraph(
        replace(loaded.inputs, adjacency=reduced),
        parallelism.group,
        loaded.owners(parallelism.group, parallelism.partitioner),
    )
    starts = torch.nn.functional.one_hot(torch.tensor(own[:, 0]), adjacency.nodes).float()
    labels = np.where(candidates < 0, PADDING, NEGATIVE)
    labels[:, 0] = 0
    places = np.arange(len(own))[:, None] * adjacency.nodes + np.maximum(candidates, 0)
    targets = {_ANY: Targets(torch.from_numpy(places), torch.from_numpy(labels))}
    return Batch(graph, torch.from_numpy(loaded.inputs.relations[own[:, 1]]), starts, targets)
