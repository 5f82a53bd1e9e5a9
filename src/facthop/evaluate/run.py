"""One evaluation: pool the passages into a base, ask each system every question, and sum up."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.baselines import BASELINES, ONE_SEARCH
from facthop.evaluate.bases import Corpus, hide_titles
from facthop.evaluate.datasets import DataSet
from facthop.evaluate.g_reasoner import search_folder
from facthop.evaluate.graphrag_bench import write_layouts
from facthop.evaluate.pagerank import PageRankSearch
from facthop.evaluate.questions import Question
from facthop.evaluate.report import summarise
from facthop.evaluate.systems import Systems
from facthop.formats.graphs.g_reasoner import has_graph
from facthop.formats.json_lines import Row
from facthop.knowledge_base import KnowledgeBase
from facthop.methods.g_reasoner.network.checkpoint import load_network, weights_file
from facthop.models import hub
from facthop.models.registry import Models
from facthop.models.start_nodes import has_chat_starts
from facthop.records import Progress

_GRAPH_SEARCH = "graph search"


@dataclass(frozen=True)
class Settings:
    """The options of one `eval`. `kb` is asked as it is when a data set has no passages and no corpus is given. Shards
    count from 1."""

    systems: Sequence[str]
    output: Path
    kb: Path
    corpus: Sequence[Path]
    models: dict[str, Any]
    guess: bool
    extract: bool
    k: int
    seed: int
    shard: tuple[int, int]
    retrieval: Sequence[Path]
    hide_titles: bool = False
    split: str | None = None
    paper_lookup: bool = False
    threshold: float | None = None


def shard_of(data: DataSet, shard: tuple[int, int]) -> list[Question]:
    units = set(list(dict.fromkeys(question.unit for question in data.questions))[shard[0] - 1 :: shard[1]])
    return [question for question in data.questions if question.unit in units]


def folder_for(data: DataSet, settings: Settings, suffix: str) -> Path:
    label = re.sub(r"\W+", "-", Path(data.name).name.partition(".")[0])
    (folder := settings.output / f"{label}-{suffix}").mkdir(parents=True, exist_ok=True)
    return folder


def evaluate(data: DataSet, settings: Settings, progress: Progress) -> Iterator[Row]:
    """One report for each system. Files are named after their inputs, so only like runs resume or merge."""
    pool = Corpus.of(data, settings.corpus)
    if not pool and _needs_base(settings) and not settings.kb.is_file() and not settings.models.get("sparql"):
        raise InputError(f"{data.name} has no passages. Give its documents with --corpus, or a base with --kb.")
    if not pool and settings.hide_titles:
        raise InputError("--hide-titles would change your own base. Give the documents with --corpus.")
    builders = {name: value for name, value in settings.models.items() if name != "graph_model"}
    folder = folder_for(data, settings, digest([pool.identity, settings.extract, settings.hide_titles, builders]))
    names, questions = list(settings.systems), shard_of(data, settings.shard)
    with closing(Models(*map(settings.models.get, ("model", "base_url", "planner", "graph_model")))) as models:
        if data.folder and _runs_on_folder(data.folder, settings, models):
            if settings.hide_titles:
                raise InputError("This network runs on the folder's own graph, so --hide-titles cannot apply to it.")
            names.remove(_GRAPH_SEARCH)
            asked = [hub.sha256(weights_file(models.graph_model)), settings.k, [question.id for question in questions]]
            asked += ["chat starts"] * has_chat_starts()
            output = folder / f"graph-search-{digest(asked)}"
            network, options = load_network(models.graph_model), (settings.k, settings.seed, settings.split)
            for report in search_folder(data.folder, questions, network, models, output, *options, progress):
                yield {"dataset": data.name, **report}
            if os.environ.get("RANK", "0") != "0" and settings.split:
                return
        elif settings.split:
            raise InputError("--split needs --retriever graph, a data set folder and a --graph-model that reads text.")
        yield from _evaluate_on_base(
            data.name, questions, pool, replace(settings, systems=names), models, folder, progress
        )


def overall(name: str, reports: Sequence[tuple[DataSet, Row]], settings: Settings) -> Iterator[Row]:
    """For each system, one report over all the questions of several collections."""
    for system in dict.fromkeys(report["system"] for _, report in reports):
        questions, rows = list[Question](), dict[str, Row]()
        for data, report in (pair for pair in reports if pair[1]["system"] == system):
            saved = predictions.read_predictions([Path(report["predictions"])])
            questions += [replace(q, id=f"{data.name} {q.id}") for q in shard_of(data, settings.shard)]
            rows |= {f"{data.name} {number}": row for number, row in saved.items()}
        yield {"dataset": name, "system": system, **summarise(questions, rows, settings.k, settings.seed)}


def _runs_on_folder(folder: Path, settings: Settings, models: Models) -> bool:
    is_asked = _GRAPH_SEARCH in settings.systems and has_graph(folder)
    return is_asked and load_network(models.graph_model).config.features == "text"


def _evaluate_on_base(
    name: str,
    questions: list[Question],
    pool: Corpus,
    settings: Settings,
    models: Models,
    folder: Path,
    progress: Progress,
) -> Iterator[Row]:
    with ExitStack() as stack:
        base = folder / "base.db" if pool or not settings.kb.is_file() else settings.kb
        if pool.triples:  # its edits must reach neither another shard nor a later run
            base = Path(stack.enter_context(TemporaryDirectory()), "base.db")
        kb = stack.enter_context(KnowledgeBase(base, **settings.models, progress=progress))
        if pool and _needs_base(settings):
            with FileLock(folder / "base.lock"):  # shards on one machine share the base
                pool.fill(kb, folder)
                if settings.hide_titles:
                    hide_titles(base)
                if settings.extract and any(system not in BASELINES for system in settings.systems):
                    kb.extract()
        saved = predictions.read_predictions(settings.retrieval) if settings.retrieval else None
        pagerank = cache(lambda: stack.enter_context(closing(PageRankSearch(base, models, progress))))
        systems, info = (
            Systems(kb, models, settings.k, settings.guess, saved, pagerank, settings.paper_lookup, settings.threshold),
            kb.info(),
        )
        texts = [(document.name, digest(document.text)) for document in kb.documents()]
        content = [texts, info["facts"], info["extractors"], repr(kb.history())]
        weights = [*models.fingerprint(), hub.sha256(weights_file(models.graph_model))]
        weights += ["chat starts"] * has_chat_starts()
        conditions = digest(
            [
                version("facthop"),
                weights,
                content,
                settings.guess,
                settings.k,
                saved,
                settings.paper_lookup,
                settings.threshold,
            ]
        )
        for system in settings.systems:
            stem = folder / f"{system.replace(' ', '-')}-{conditions}"
            path, rows = predict(
                partial(map, partial(systems.predict, system)), system, questions, stem, settings.shard, progress
            )
            about: Row = {"dataset": name, "system": system, "documents": len(texts), "predictions": str(path)}
            if layouts := write_layouts(questions, rows, path):
                about["benchmark_files"] = list(map(str, layouts))
            report = about | summarise(questions, rows, settings.k, settings.seed)
            path.with_suffix(".report.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
            yield report


def _needs_base(settings: Settings) -> bool:
    baselines = [name for name in settings.systems if name in BASELINES]
    searches = any(BASELINES[name][1] and not (settings.retrieval and name in ONE_SEARCH) for name in baselines)
    return searches or len(baselines) < len(settings.systems)


def predict(
    ask: Callable[[list[Question]], Iterable[Row]],
    system: str,
    questions: list[Question],
    stem: Path,
    shard: tuple[int, int],
    progress: Progress,
) -> tuple[Path, dict[str, Row]]:
    path = stem.with_name(stem.name + (f".{shard[0]}-of-{shard[1]}" if shard[1] > 1 else "") + ".jsonl")
    known = predictions.finished(sorted(stem.parent.glob(f"{stem.name}*.jsonl")))
    rows = {q.id: known[q.id] for q in questions if known.get(q.id, {}).get("question") == q.text}
    asked = {question.id for question in questions}
    others = [row for name, row in predictions.finished([path] if path.exists() else []).items() if name not in asked]
    predictions.rewrite(path, [*rows.values(), *others])
    pending = [question for question in questions if question.id not in rows]
    progress(f"Asking {system}", 0, len(pending))
    for done, row in enumerate(ask(pending), 1):
        rows[row["id"]] = row
        predictions.append(path, row)
        progress(f"Asking {system}", done, len(pending))
    predictions.rewrite(path, [*(rows[question.id] for question in questions), *others])
    return path, rows


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
