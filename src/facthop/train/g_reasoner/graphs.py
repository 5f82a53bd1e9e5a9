"""Whole graphs, embedded and with their questions tied to nodes. They are loaded in turn, a few at a time."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from facthop.edits.log import EditLog
from facthop.evaluate.g_reasoner import listed_nodes, read_folder, stored_starts
from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, NodeGraph
from facthop.methods.g_reasoner.linking import Linker
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.inputs import Floats, Indices, Inputs
from facthop.methods.g_reasoner.network.partition import owners_of
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.node_texts import CachedEncoder, GraphTexts
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.retrieval.graph_view import GraphView
from facthop.retrieval.quad_graph import four_layers
from facthop.store.store import Store
from facthop.train.g_reasoner.recipe import GraphRecipe
from facthop.train.g_reasoner.sources import EvidenceFinder, Source, TrainingQuestion

Groups = list[list[int]]
"""For each piece of evidence, the nodes that stand for it; none if the graph lacks it."""


@dataclass
class LoadedGraph:
    """An embedded graph with its questions. Nodes are numbered as in `graph`; `kept` lists those that `inputs` has."""

    graph: NodeGraph
    inputs: Inputs
    kept: Indices
    node_vectors: Floats | None
    questions: Floats
    starts: list[list[int]]
    targets: list[dict[str, Groups]]
    _owners: dict[str | None, Indices | None] = field(default_factory=dict)

    def owners(self, group: ProcessGroup, partitioner: str | None) -> Indices | None:
        if partitioner not in self._owners:
            self._owners[partitioner] = owners_of(self.inputs.adjacency, group, partitioner)
        return self._owners[partitioner]


class Graphs:
    def __init__(
        self,
        sources: Sequence[Source],
        recipe: GraphRecipe,
        config: NetworkConfig,
        models: Models,
        work_dir: Path,
        progress: Progress,
    ) -> None:
        self.sources, self._recipe, self._config, self._progress = sources, recipe, config, progress
        self._linking = CachedEncoder(models.encoder(hub.ENCODER.name), work_dir / "vectors", progress)
        encoder = CachedEncoder(models.graph_encoder(config.encoder), work_dir / "vectors", progress)
        self._texts, self._lock = GraphTexts(config, encoder), work_dir / "vectors.lock"
        self._held: OrderedDict[int, LoadedGraph] = OrderedDict()

    def visit(self, numbers: Sequence[int]) -> Iterator[LoadedGraph]:
        """These graphs in turn. The next is loaded while this one is trained on."""
        with ThreadPoolExecutor(1) as loader:
            coming = None
            for place, number in enumerate(numbers):
                loaded = coming.result() if coming else self._held.get(number) or self._load(self.sources[number])
                self._held[number] = loaded
                self._held.move_to_end(number)
                while len(self._held) > self._recipe.graphs_in_memory:
                    self._held.popitem(last=False)
                following = [n for n in numbers[place + 1 : place + 2] if n not in self._held]
                coming = loader.submit(self._load, self.sources[following[0]]) if following else None
                yield loaded

    def _load(self, source: Source) -> LoadedGraph:
        with FileLock(self._lock):  # the first process embeds, and the others find it done
            graph, documents = self._from_folder(source) if source.path.is_dir() else self._from_base(source)
            linker = Linker(graph, self._linking)
            graph = graph if source.path.is_dir() else linker.with_synonyms()
            inputs, kept = self._texts.inputs(graph)
            is_distilled = any(loss.name in ("distillation", "kl") for loss in self._recipe.losses_for(self._config))
            vectors = (
                self._texts.nodes([graph.nodes[n] for n in kept]) if is_distilled and not inputs.nodes.size else None
            )
            questions = self._texts.questions([asked.text for asked in source.questions], remember=True)
            stored = [stored_starts(asked.record, graph) for asked in source.questions]
            starts = [
                linker.starts(self._config, asked.text) if known is None else known
                for asked, known in zip(source.questions, stored, strict=True)
            ]
            targets = [self._targets(*pair, graph, linker) for pair in zip(source.questions, documents, strict=True)]
        return LoadedGraph(
            graph, inputs, kept, inputs.nodes if inputs.nodes.size else vectors, questions, starts, targets
        )

    def _from_folder(self, source: Source) -> tuple[NodeGraph, list[Groups]]:
        graph = read_folder(source.path)
        titles = ([need.paragraph.title for need in asked.needs if need.paragraph] for asked in source.questions)
        return graph, [_groups(graph, keys) for keys in titles]

    def _from_base(self, source: Source) -> tuple[NodeGraph, list[Groups]]:
        store = Store(source.path)
        with closing(store.database):
            view = GraphView(store, EditLog(store))
            evidence = EvidenceFinder(view)
            return four_layers(view, self._progress), [list(map(evidence.rows, a.needs)) for a in source.questions]

    def _targets(
        self, asked: TrainingQuestion, documents: Groups, graph: NodeGraph, linker: Linker
    ) -> dict[str, Groups]:
        stored = {kind: _groups(graph, keys) for kind, keys in listed_nodes(asked.record, "target_nodes").items()}
        documents = stored.get(DOCUMENT, documents)
        if ENTITY in stored or all(loss.nodes != ENTITY for loss in self._recipe.losses_for(self._config)):
            entities = []
        elif self._recipe.entity_targets == "answer":
            entities = linker.nearest([asked.answer] if asked.answer else [])
        else:
            entities = graph.mentioned_in([node for group in documents for node in group])
        return {DOCUMENT: documents, ENTITY: [[entity] for entity in entities]} | stored


def _groups(graph: NodeGraph, keys: Sequence[str]) -> Groups:
    return [[graph.numbers[key]] if key in graph.numbers else [] for key in keys]
