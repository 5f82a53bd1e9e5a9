"""Trains a network that reads text on questions. A batch belongs to one graph, and graphs are visited in turn."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import torch

from facthop.errors import InputError
from facthop.formats.graphs.nodes import DOCUMENT
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.methods.g_reasoner.network.partition import DeviceGraph
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.methods.g_reasoner.retriever import document_scores, start_weights
from facthop.train.g_reasoner.graphs import Graphs, Groups, LoadedGraph
from facthop.train.g_reasoner.loop import RANK_SCORES, Batch, Scores, filtered_scores, means
from facthop.train.g_reasoner.losses import NEGATIVE, Targets
from facthop.train.g_reasoner.recipe import GraphRecipe
from facthop.train.g_reasoner.sources import EVIDENCE_REMEDY, warn_of_unusable


@dataclass(frozen=True)
class Parallelism:
    """How processes share a step. With a partitioner, every process takes the same questions and a part of the graph;
    without, the reverse."""

    group: ProcessGroup
    partitioner: str | None

    @property
    def replicas(self) -> int:
        return 1 if self.partitioner else self.group.size

    @property
    def own(self) -> slice:
        return slice(None) if self.partitioner else slice(self.group.rank, None, self.group.size)


class QuestionStage:
    """The stage that trains on questions about whole graphs."""

    def __init__(
        self, graphs: Graphs, recipe: GraphRecipe, config: NetworkConfig, training: Parallelism, validation: Parallelism
    ) -> None:
        self._graphs, self._recipe, self._config = graphs, recipe, config
        self._training, self._validation, self.losses = training, validation, recipe.losses_for(config)
        self._asked: dict[bool, list[list[int]]] = {
            is_held: [
                [n for n, asked in enumerate(source.questions) if asked.is_held_out(recipe.held_out) == is_held]
                * (1 if is_held else source.repeat)
                for source in graphs.sources
            ]
            for is_held in (False, True)
        }
        self._checked: set[str] = set()
        self.steps_per_epoch = len(self._epoch(0))
        if not self.steps_per_epoch:
            raise InputError("No question is left to train on. Give more, or lower held_out in the recipe.")

    def _epoch(self, epoch: int) -> list[tuple[int, list[int]]]:
        rng, size = random.Random(f"{self._recipe.seed} {epoch}"), self._recipe.batch_size * self._training.replicas
        steps, asked = [], self._asked[False]
        for graph in rng.sample(range(len(asked)), len(asked)):
            order = rng.sample(asked[graph], len(asked[graph]))
            steps += [(graph, order[first : first + size]) for first in range(0, len(order), size)]
        return steps

    def batches(self, first: int, end: int) -> Iterator[Batch | None]:
        epochs = range(math.ceil(end / self.steps_per_epoch))
        steps = [step for epoch in epochs for step in self._epoch(epoch)][first:end]
        visits = [(graph, [numbers for _, numbers in run]) for graph, run in groupby(steps, key=lambda step: step[0])]
        for loaded, (graph, batches) in zip(self._graphs.visit([graph for graph, _ in visits]), visits, strict=True):
            self._check(loaded, self._graphs.sources[graph].name)
            placed = _placed(loaded, self._training)
            for own in (numbers[self._training.own] for numbers in batches):
                yield self._batch(loaded, placed, own, {loss.nodes for loss in self.losses}) if own else None

    def _check(self, loaded: LoadedGraph, name: str) -> None:
        for loss in self.losses:
            if not len(loaded.graph.of_type(loss.nodes)):
                raise InputError(
                    f"A loss is on {loss.nodes!r} nodes, and {name} has none. Check its spelling, and the data."
                )
        kinds = {loss.nodes for loss in self.losses}
        usable = sum(any(group for kind in kinds for group in targets.get(kind, ())) for targets in loaded.targets)
        if not usable:
            raise InputError(f"No question of {name} is left to train on. {EVIDENCE_REMEDY}")
        if name not in self._checked:
            self._checked.add(name)
            warn_of_unusable(name, len(loaded.targets) - usable)

    def validate(self, model: TorchNetwork) -> Scores:
        held, size, rows = {n: found for n, found in enumerate(self._asked[True]) if found}, self._recipe.batch_size, []
        for loaded, numbers in zip(self._graphs.visit(list(held)), held.values(), strict=True):
            placed = _placed(loaded, self._validation)
            own = [number for number in numbers if loaded.targets[number][DOCUMENT]][self._validation.own]
            for some in (own[first : first + size] for first in range(0, len(own), size)):
                batch = self._batch(loaded, placed, some, set())
                logits = placed.logits(model, batch.questions, batch.starts).cpu().numpy()
                rows += [self._scores(loaded, n, found) for n, found in zip(some, logits, strict=True)]
        return means(self._validation.group, rows, RANK_SCORES, is_distributed=not self._validation.partitioner)

    def _scores(self, loaded: LoadedGraph, number: int, logits: Floats) -> Scores:
        documents = loaded.graph.of_type(DOCUMENT)
        is_gfm = self._config.is_gfm
        scores = document_scores(self._config, loaded.graph, loaded.kept, logits) if is_gfm else logits[documents]
        groups = loaded.targets[number][DOCUMENT]
        negatives = scores[_labels(documents, groups) == NEGATIVE]
        found = (scores[np.isin(documents, group)] for group in groups)
        return filtered_scores(negatives, found)

    def _batch(self, loaded: LoadedGraph, placed: DeviceGraph, numbers: Sequence[int], kinds: set[str]) -> Batch:
        graph, kept, questions = loaded.graph, loaded.kept, loaded.questions[list(numbers)]
        starts = np.stack([start_weights(self._config, graph, loaded.starts[n])[kept] for n in numbers])
        targets = {}
        for kind in kinds:
            columns = np.flatnonzero(graph.types[kept] == kind)
            labels = np.stack([_labels(kept[columns], loaded.targets[n].get(kind, [])) for n in numbers])
            places = np.arange(len(numbers))[:, None] * len(kept) + columns
            vectors = loaded.node_vectors
            similarity = None if vectors is None else torch.from_numpy(questions) @ torch.from_numpy(vectors[columns]).T
            targets[kind] = Targets(torch.from_numpy(places), torch.from_numpy(labels), similarity)
        return Batch(placed, torch.from_numpy(questions), torch.from_numpy(starts), targets)


def _placed(loaded: LoadedGraph, parallelism: Parallelism) -> DeviceGraph:
    return DeviceGraph(loaded.inputs, parallelism.group, loaded.owners(parallelism.group, parallelism.partitioner))


def _labels(nodes: Indices, groups: Groups) -> Indices:
    labels = np.full(len(nodes), NEGATIVE, np.int64)
    label_of = {node: label for label, group in enumerate(groups) for node in group}
    places = np.flatnonzero(np.isin(nodes, list(label_of)))
    labels[places] = [label_of[node] for node in nodes[places].tolist()]
    return labels
