"""Trains a network that reads signals, on the very neighbourhoods that the retriever builds."""

import math
import random
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from safetensors.numpy import load_file, save_file

from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.formats.outputs import replacing
from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.methods.g_reasoner.network.partition import DeviceGraph
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.retrieval import features
from facthop.retrieval.graph_retriever import NeighbourhoodRetriever, SearchBudget
from facthop.retrieval.graph_view import GraphView
from facthop.store.store import Store
from facthop.train.g_reasoner.loop import RANK_SCORES, Batch, Scores, filtered_scores, means
from facthop.train.g_reasoner.losses import NEGATIVE, PADDING, Targets
from facthop.train.g_reasoner.recipe import GraphRecipe, Loss
from facthop.train.g_reasoner.sources import EVIDENCE_REMEDY, EvidenceFinder, Source, warn_of_unusable

_VALIDATION_BATCH_SIZE = 32
_PARTS = ("nodes", "edges", "ends", "starts", "labels", "about")


@dataclass(frozen=True)
class NeighbourhoodExample:
    """One round of one question. `about` is the question's number, the round, and how much evidence it needs."""

    nodes: Floats
    edges: Floats
    ends: Indices
    starts: Floats
    labels: Indices
    about: Indices


class ExampleCollector:
    """Runs the retriever over questions, and keeps every round's neighbourhood with its labels."""

    def __init__(self, network: Network, budget: SearchBudget, models: Models, progress: Progress) -> None:
        self._network, self._budget, self._models, self._progress = network, budget, models, progress
        self._scores: dict[int, float] = {}

    def examples(self, source: Source, cache: Path) -> list[NeighbourhoodExample]:
        """The source's examples. They are kept in `cache`, whose name must change with the source, the network and the
        budget."""
        with FileLock(cache.with_suffix(".lock")):
            if not cache.exists():
                store = Store(source.path)
                with closing(store.database):
                    found = list(self._collected(source, GraphView(store, EditLog(store))))
                arrays = {f"{n}/{part}": getattr(example, part) for n, example in enumerate(found) for part in _PARTS}
                with replacing(cache) as partial:
                    save_file(arrays, partial)
        arrays = load_file(cache)
        return [
            NeighbourhoodExample(*(arrays[f"{n}/{part}"] for part in _PARTS)) for n in range(len(arrays) // len(_PARTS))
        ]

    def score(self, question: str, contexts: Sequence[str]) -> list[float]:
        """The reranker's scores, remembered, since the variants of one data set ask for the same ones."""
        new = {pair: context for context in contexts if (pair := hash((question, context))) not in self._scores}
        self._scores.update(zip(new, self._models.ranker.score(question, list(new.values())), strict=True))
        return [self._scores[hash((question, context))] for context in contexts]

    def _collected(self, source: Source, view: GraphView) -> Iterator[NeighbourhoodExample]:
        encoder, evidence = self._models.encoder(view.store.vectors.encoder or hub.ENCODER.name), EvidenceFinder(view)
        retriever = NeighbourhoodRetriever(self._network, encoder, lambda: self)
        for number, asked in enumerate(source.questions if view.table.size else ()):
            self._progress(f"Searching {source.name}", number, len(source.questions))
            needed = list(dict.fromkeys(tuple(rows) for need in asked.needs if (rows := evidence.rows(need))))
            label_of = {row: label for label, rows in enumerate(needed) for row in rows}
            for turn, scored in enumerate(
                retriever.rounds(retriever.query(view, asked.text), self._budget) if needed else ()
            ):
                graph = scored.subgraph
                yield NeighbourhoodExample(
                    graph.inputs.nodes.astype(np.float16),
                    graph.inputs.relations[: len(graph.ends)].astype(np.float16),
                    graph.ends,
                    graph.starts,
                    np.array([label_of.get(row, NEGATIVE) for row in graph.rows], np.int64),
                    np.array([number, turn, len(needed)], np.int64),
                )
        self._progress(f"Searching {source.name}", 1, 1)


class NeighbourhoodStage:
    """The stage that trains on neighbourhoods. A batch is its questions' neighbourhoods, laid side by side as one
    graph."""

    def __init__(
        self,
        examples: Sequence[tuple[Source, list[NeighbourhoodExample]]],
        recipe: GraphRecipe,
        losses: Sequence[Loss],
        group: ProcessGroup,
    ) -> None:
        self.losses, self._recipe, self._group = losses, recipe, group
        self._training: list[NeighbourhoodExample] = []
        self._held_out: list[NeighbourhoodExample] = []
        for source, found in examples:
            warn_of_unusable(source.name, len(source.questions) - len({example.about[0] for example in found}))
            last = max((example.about[1] for example in found), default=0)
            for example in found:
                if not source.questions[example.about[0]].is_held_out(recipe.held_out):
                    self._training += [example] * source.repeat * bool((example.labels >= 0).any())
                elif example.about[1] == last:
                    self._held_out.append(example)
        if not self._training:
            raise InputError(f"No question is left to train on. {EVIDENCE_REMEDY}")
        self._size = recipe.batch_size * group.size
        self.steps_per_epoch = math.ceil(len(self._training) / self._size)

    def batches(self, first: int, end: int) -> Iterator[Batch | None]:
        order: list[NeighbourhoodExample] = []
        for step in range(first, end):
            epoch, place = divmod(step, self.steps_per_epoch)
            if place == 0 or not order:
                order = random.Random(f"{self._recipe.seed} {epoch}").sample(self._training, len(self._training))
            own = order[place * self._size : (place + 1) * self._size][self._group.rank :: self._group.size]
            yield self._batch(own) if own else None

    def validate(self, model: TorchNetwork) -> Scores:
        own = self._held_out[self._group.rank :: self._group.size]
        rows: list[Scores] = []
        for some in (
            own[first : first + _VALIDATION_BATCH_SIZE] for first in range(0, len(own), _VALIDATION_BATCH_SIZE)
        ):
            batch = self._batch(some)
            logits = batch.graph.logits(model, batch.questions, batch.starts).flatten().cpu()
            rows += map(_scores, some, logits[batch.targets["document"].places].numpy())
        return means(self._group, rows, RANK_SCORES, is_distributed=True)

    def _batch(self, examples: list[NeighbourhoodExample]) -> Batch:
        firsts = np.cumsum([0, *(len(example.nodes) for example in examples)])
        places = np.zeros((len(examples), max(len(example.labels) for example in examples)), np.int64)
        labels = np.full_like(places, PADDING)
        for number, example in enumerate(examples):
            places[number, : len(example.labels)] = firsts[number] + np.arange(len(example.labels))
            labels[number, : len(example.labels)] = example.labels

        def joined(part: str) -> Any:
            return np.concatenate([getattr(example, part) for example in examples], dtype=np.float32)

        ends = np.concatenate([example.ends + first for example, first in zip(examples, firsts, strict=False)])
        graph = DeviceGraph(features.inputs_of(joined("nodes"), joined("edges"), ends), self._group, None)
        targets = {"document": Targets(torch.from_numpy(places), torch.from_numpy(labels))}
        return Batch(graph, torch.tensor(features.QUESTION[None]), torch.from_numpy(joined("starts"))[None], targets)


def _scores(example: NeighbourhoodExample, logits: Floats) -> Scores:
    """One example's rank scores. Evidence that the neighbourhood lacks counts as never found."""
    logits = logits[: len(example.labels)]
    negatives = logits[example.labels == NEGATIVE]
    found = (logits[example.labels == label] for label in range(example.about[2]))
    return filtered_scores(negatives, found)
