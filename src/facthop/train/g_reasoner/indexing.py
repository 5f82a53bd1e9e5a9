"""`train index`: turns the raw files of a G-Reasoner data set folder into its graph and its processed questions."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from facthop.errors import InputError, ModelError, RefusalError, ReplyError
from facthop.evaluate.datasets import read_table
from facthop.evaluate.questions import Question, parse_questions
from facthop.formats.files import plain_or_packed
from facthop.formats.graphs import g_reasoner
from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, NodeGraph
from facthop.formats.json_lines import Row
from facthop.formats.outputs import check_target, write_outputs
from facthop.methods.g_reasoner.linking import Linker
from facthop.methods.g_reasoner.node_texts import CachedEncoder
from facthop.models.protocols import ChatBackend, Encoder, Vectors
from facthop.records import Problem, Progress
from facthop.train.g_reasoner.open_ie import graph_of, triples_of
from facthop.train.g_reasoner.reply_cache import LoggedChat

STARTS, TARGETS = ("facts", "names"), ("answer", "documents")

_SPLITS = ("train.json", "test.json")
_FAILURES_IN_A_ROW = 10

Result = TypeVar("Result")


@dataclass(frozen=True)
class Method:
    """How start and target nodes are chosen. G-Reasoner starts from `facts` and aims at the `answer`'s entity. GFM-RAG
    starts from the question's `names`, and aims at all the entities of the supporting `documents`."""

    starts: str
    targets: str
    threads: int


@dataclass(frozen=True)
class IndexReport:
    """What was indexed. Each of the `problems` is a document left without triples, or a question without start
    nodes."""

    path: str
    documents: int
    entities: int
    edges: int
    questions: int
    problems: tuple[Problem, ...]


def index_folder(
    folder: Path, backend: ChatBackend, encoder: Encoder, method: Method, progress: Progress, *, force: bool
) -> IndexReport:
    """Writes the folder's graph and processed questions. Run again, it asks the model only what is new, has changed or
    failed."""
    documents, splits, tables = _raw_documents(folder), dict(_raw_questions(folder)), folder / "processed/stage1"
    for name in (*g_reasoner.TABLES, *splits):  # before anything is paid for
        check_target(plain_or_packed(tables, name) or tables / name, (), force=force)
    tables.mkdir(0o700, parents=True, exist_ok=True)
    chat, problems = LoggedChat(backend, tables / "replies.jsonl"), list[Problem]()
    jobs = [(title, partial(triples_of, chat, title, text)) for title, text in documents.items()]
    found = _run_jobs(jobs, method.threads, problems, partial(progress, "Extracting triples"))
    graph = graph_of(documents, {title: triples or [] for title, triples in zip(documents, found, strict=True)})
    if not len(graph.edges):
        raise ModelError(
            f"{chat.name} gave no triples{f': {problems[0].reason}' if problems else ''}. Try another --model."
        )
    linker = Linker(graph, CachedEncoder(_UnitEncoder(encoder), tables / "linking.vectors", progress), chat)
    graph = linker.with_synonyms()
    texts = g_reasoner.write_nodes(graph)
    for name, questions in splits.items():
        asking = [(f"{name}: {q.id}", partial(_processed, q, graph, linker, method)) for q in questions]
        rows = _run_jobs(asking, 1, problems, partial(progress, "Choosing start nodes"))
        texts[name] = json.dumps([row or q.record for q, row in zip(questions, rows, strict=True)], indent=1)
    write_outputs({tables / name: text.encode() for name, text in texts.items()}, (), force=force)
    counts = len(documents), len(graph.of_type(ENTITY)), len(graph.edges), sum(map(len, splits.values()))
    return IndexReport(str(tables), *counts, tuple(problems))


def _raw_documents(folder: Path) -> dict[str, str]:
    try:
        return g_reasoner.raw_documents(folder)
    except InputError as error:
        raise InputError(f"{folder} {error}.") from error


def _raw_questions(folder: Path) -> Iterator[tuple[str, list[Question]]]:
    for name in _SPLITS:
        if path := plain_or_packed(folder / "raw", name):
            yield name, parse_questions(read_table(path), str(path))


def _processed(question: Question, graph: NodeGraph, linker: Linker, method: Method) -> Row:
    starts = linker.by_facts(question.text) if method.starts == "facts" else linker.by_names(question.text)
    titles = [paragraph.title for paragraph in question.supporting]
    if method.targets == "documents":
        entities = graph.mentioned_in([graph.numbers[title] for title in titles if title in graph.numbers])
    elif method.starts == "names" and question.answers:
        entities = linker.by_names(question.answers[0])
    else:
        entities = linker.nearest(question.answers[:1])

    def keys(nodes: Sequence[int], kind: str) -> list[str]:
        return [graph.nodes[node].key for node in nodes if graph.nodes[node].type == kind]

    # A supporting document that the graph lacks stays a target, so that it counts as missed.
    return question.record | {
        "start_nodes": {kind: found for kind in (ENTITY, DOCUMENT) if (found := keys(starts, kind))},
        "target_nodes": {DOCUMENT: titles, ENTITY: keys(entities, ENTITY)},
    }


def _run_jobs(
    jobs: Sequence[tuple[str, Callable[[], Result]]],
    threads: int,
    problems: list[Problem],
    progress: Callable[[int, int], None],
) -> list[Result | None]:
    """Each named job's result, or None if its reply was unusable, which is added to `problems`."""
    results: list[Result | None] = []
    failures = 0
    with ExitStack() as stack:
        calls = [job for _, job in jobs]
        if threads > 1:
            pool = ThreadPoolExecutor(threads)
            stack.callback(pool.shutdown, cancel_futures=True)
            calls = [pool.submit(job).result for job in calls]
        for (name, _), call in zip(jobs, calls, strict=True):
            progress(len(results), len(jobs))
            try:
                results.append(call())
                failures = 0
            except ReplyError as error:
                results.append(None)
                problems.append(Problem(name, str(error)))
                if (failures := 0 if isinstance(error, RefusalError) else failures + 1) == _FAILURES_IN_A_ROW:
                    last = str(error).rstrip(".")
                    raise ModelError(f"Stopped after {failures} unusable replies; the last: {last}.") from error
    progress(len(jobs), len(jobs))
    return results


class _UnitEncoder:
    """An encoder with vectors of unit length. Linking is by cosine, and a served or large encoder need not
    normalise."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self.fingerprint = encoder, encoder.fingerprint

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encoder.encode(texts)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return unit
