"""The speed of graph retrieval, as ratios within one run. Needs the `train` and `fast` extras, and about 8 GB.

    python benchmarks/graph_speed.py DATA WORK [passes]

DATA is the folder of public data sets. WORK keeps the bases, which take about 20 minutes to build the first time.
With `passes`, the large base is left out.
"""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from facthop import KnowledgeBase
from facthop.edits.log import EditLog
from facthop.evaluate.bases import Corpus
from facthop.evaluate.datasets import load_dataset
from facthop.formats.graphs.nodes import DOCUMENT
from facthop.methods.g_reasoner.linking import Linker
from facthop.methods.g_reasoner.network.backends import TorchPass
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.methods.g_reasoner.network.fast_pass import IncrementalPass
from facthop.methods.g_reasoner.network.inputs import Adjacency, Inputs
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.methods.g_reasoner.node_texts import CachedEncoder
from facthop.methods.g_reasoner.retriever import start_weights
from facthop.models import hub
from facthop.models.registry import Models
from facthop.retrieval.graph_view import GraphView
from facthop.retrieval.quad_graph import four_layers
from facthop.store.store import Store

SEARCHES, PASSES = 300, 3
MORE = ("hotpotqa/train", "hotpotqa/dev", "musique/train", "musique/dev", "2wiki/train")
G_REASONER = NetworkConfig(1024, 1024, encoder="random vectors")


def timed(work: Callable[[Any], Any], items: Sequence[Any]) -> tuple[list[float], list[Any]]:
    """The first item warms up, and is not counted."""
    seconds, results = [], []
    for item in items:
        started = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - started)
    return seconds[1:], results[1:]


def search_seconds(base: Path, pool: Corpus, questions: list[str]) -> tuple[float, int]:
    base.parent.mkdir(parents=True, exist_ok=True)
    with KnowledgeBase(base) as kb:
        pool.fill(kb, base.parent)
    with KnowledgeBase(base) as kb:
        return fmean(timed(kb.search, questions[: SEARCHES + 1])[0]), kb.info()["passages"]


def passes(base: Path, questions: list[str]) -> dict[str, float]:
    """The weights and text vectors are random, which changes no timing. The graph and the start nodes are real."""
    store, random = Store(base), np.random.default_rng(0)
    with closing(store.database):
        layers = four_layers(GraphView(store, EditLog(store)), lambda *_: None)
    encoder = CachedEncoder(Models().encoder(hub.ENCODER.name), base.with_name("vectors"), lambda *_: None)
    linker = Linker(layers, encoder)
    graph, network = linker.with_synonyms(), TorchNetwork(G_REASONER).to_numpy()
    print(f"graph: {len(graph.nodes)} nodes, {len(graph.relations)} relations, {len(graph.edges)} edges")
    vectors = partial(random.standard_normal, dtype=np.float32)
    adjacency = Adjacency.of_rows(len(graph.nodes), graph.edges, len(graph.relations))
    inputs = Inputs(adjacency, vectors((len(graph.nodes), 1024)), vectors((2 * len(graph.relations), 1024)))
    asked = [
        (vectors(1024), start_weights(G_REASONER, graph, linker.starts(G_REASONER, text)), graph.of_type(DOCUMENT))
        for text in questions[: PASSES + 1]
    ]
    makers = {
        "plain": lambda: TorchPass(network, inputs, ProcessGroup(0, 1, "cpu"), None),
        "tuned": lambda: IncrementalPass(network, inputs),
        "tuned, NumPy alone": lambda: IncrementalPass(network, inputs, compiled=False),
    }
    seconds, logits = {}, {}
    for name, make in makers.items():
        times, logits[name] = timed(partial(lambda run, given: run.logits(*given), make()), asked)
        # Fresh memory slows the plain pass erratically, so it is given its best time and the others their mean.
        seconds[name] = min(times) if name == "plain" else fmean(times)
        print(f"{name}: {seconds[name]:.2f} s, off by {np.abs(np.subtract(logits[name], logits['plain'])).max():.1e}")
    return seconds


def main(data: Path, work: Path, only_passes: bool) -> None:
    questions = [question.text for question in load_dataset(str(data / "2wiki/dev.jsonl.gz"), None, 0).questions]
    corpus = [data / "2wiki/corpus.jsonl.gz"]
    small, few = search_seconds(work / "small/base.db", Corpus([], [], corpus), questions)
    print(f"search: {small:.3f} s on {few} passages; {torch.get_num_threads()} threads")
    if not only_passes:
        pools = (Corpus.of(load_dataset(str(data / f"{name}.jsonl.gz"), None, 0), []) for name in MORE)
        more = sorted({text for pool in pools for text in pool.texts})
        pool = Corpus(more, [], [*corpus, data / "2wiki/train_pooled_corpus.jsonl.gz"])
        large, many = search_seconds(work / "large/base.db", pool, questions)
        print(f"search on {many / few:.1f} times the passages ({many}) takes {large / small:.2f} times as long")
    seconds = passes(work / "small/base.db", questions)
    print(f"search is {seconds['plain'] / small:.0f} times as fast as the plain pass")
    for name in ("tuned", "tuned, NumPy alone"):
        print(f"the pass ({name}) is {seconds['plain'] / seconds[name]:.2f} times as fast as the plain pass")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] == ["passes"])
