"""Runs a network that reads text on a published data set folder as it stands: its graph, its start nodes."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from facthop.errors import InputError, ModelError, ReplyError, install_command
from facthop.evaluate.questions import Paragraph, Question
from facthop.evaluate.report import summarise
from facthop.formats.graphs import g_reasoner
from facthop.formats.graphs.nodes import DOCUMENT, NodeGraph
from facthop.formats.json_lines import Row
from facthop.methods.g_reasoner.linking import Linker
from facthop.methods.g_reasoner.network.backends import TorchPass, fastest_pass
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.methods.g_reasoner.node_texts import CachedEncoder, GraphTexts
from facthop.methods.g_reasoner.retriever import FullGraphRetriever
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.store.top_k import best

if TYPE_CHECKING:
    from facthop.methods.g_reasoner.network.process_group import ProcessGroup

_MIN_NODES = 10


def read_folder(folder: Path) -> NodeGraph:
    try:
        graph = g_reasoner.read_nodes(folder)
    except InputError as error:
        raise InputError(f"{folder} {error}.") from error
    if not len(graph.of_type(DOCUMENT)):
        raise InputError(f'{folder} has no node whose type is "{DOCUMENT}", in small letters. Correct nodes.csv.')
    return graph


def listed_nodes(row: Row, field: str) -> dict[str, list[str]]:
    """A question's `start_nodes` or `target_nodes` by type. A bare key stands for a list of one."""
    given = row.get(field) or {}
    if not isinstance(given, dict):
        raise InputError(f'The {field} of {row["question"]!r} must be written as {{"type": ["key", …]}}.')
    return {kind: list(map(str, keys if isinstance(keys, list) else [keys])) for kind, keys in given.items() if keys}


def stored_starts(row: Row, graph: NodeGraph) -> list[int] | None:
    """The numbers of the question's stored start nodes; None if it has not been processed."""
    if "start_nodes" not in row:
        return None
    keys = (key for keys in listed_nodes(row, "start_nodes").values() for key in keys)
    return [graph.numbers[key] for key in keys if key in graph.numbers]


def search_folder(
    folder: Path,
    questions: Sequence[Question],
    network: Network,
    models: Models,
    output: Path,
    k: int,
    seed: int,
    split: str | None,
    progress: Progress,
) -> Iterator[Row]:
    """A report for each type of target node. With `split`, every process takes part and the first one reports."""
    graph, cache, config = read_folder(folder), output.with_name("vectors"), network.config
    targets = [
        listed_nodes(q.record, "target_nodes") | ({DOCUMENT: [p.title for p in q.supporting]} if q.supporting else {})
        for q in questions
    ]
    kinds = list(dict.fromkeys([DOCUMENT, *(kind for wanted in targets for kind in wanted)]))
    texts = GraphTexts(config, CachedEncoder(models.graph_encoder(config.encoder), cache, progress))
    linker = Linker(graph, CachedEncoder(models.encoder(hub.ENCODER.name), cache, progress), models.start_chooser)
    if split and models.start_chooser and any("start_nodes" not in question.record for question in questions):
        raise InputError("Each process would choose its own start nodes. Store them with `facthop train index` first.")
    records, seconds = [], []
    with ExitStack() as stack:
        process_group = stack.enter_context(_joined_processes()) if split else None
        make_pass = partial(TorchPass, group=process_group, partitioner=split) if process_group else fastest_pass
        retriever = FullGraphRetriever(network, graph, texts, make_pass)
        for number, question in enumerate(questions):
            progress("Searching", number, len(questions))
            started, starts = time.perf_counter(), stored_starts(question.record, graph)
            try:
                starts = linker.starts(config, question.text) if starts is None else starts
            except ReplyError as error:
                records.append({**question.record, "predictions": dict.fromkeys(kinds, ()), "error": str(error)})
                seconds.append(round(time.perf_counter() - started, 3))
                continue
            found = {
                kind: [
                    [graph.nodes[graph.of_type(kind)[n]].key, float(scores[n])]
                    for n in best(scores, max(k, _MIN_NODES))
                ]
                for kind, scores in retriever.scores(question.text, starts, kinds).items()
            }
            records.append({**question.record, "predictions": found})
            seconds.append(round(time.perf_counter() - started, 3))
        progress("Searching", len(questions), len(questions))
    if process_group and process_group.rank:
        return
    output.mkdir(exist_ok=True)
    path = output / f"predictions_{folder.resolve().name}.json"
    path.write_text(json.dumps(records, indent=1), encoding="utf-8")
    for kind in kinds:
        asked = [
            replace(question, supporting=tuple(map(Paragraph, wanted.get(kind, ()))), evidence=())
            for question, wanted in zip(questions, targets, strict=True)
        ]
        rows = {
            q.id: {
                "seconds": took,
                "error": row.get("error"),
                "results": [{"document": key, "text": ""} for key, _ in row["predictions"][kind]],
            }
            for q, row, took in zip(questions, records, seconds, strict=True)
        }
        about = {"system": "graph search" + f" ({kind})" * (kind != DOCUMENT), "predictions": str(path)}
        report = about | {"documents": len(graph.of_type(DOCUMENT))} | summarise(asked, rows, k, seed)
        (output / f"report-{kinds.index(kind) + 1}.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
        yield report


def _joined_processes() -> "AbstractContextManager[ProcessGroup]":
    try:
        from facthop.methods.g_reasoner.network.process_group import joined
    except ImportError as error:
        raise ModelError(f"--split needs {error.name}. Run `{install_command('train')}`.") from error
    return joined()
