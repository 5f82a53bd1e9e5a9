"""One evaluation: pool the passages into a base, ask each system every question, and sum up."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock

from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.datasets import DataSet
from facthop.evaluate.questions import Question
from facthop.evaluate.report import summarise
from facthop.evaluate.systems import BASELINES, Systems
from facthop.formats.graphs import Graph, write_graph
from facthop.formats.graphs.model import Triple
from facthop.formats.json_lines import Row
from facthop.knowledge_base import KnowledgeBase
from facthop.models.choice import Models
from facthop.records import Progress


@dataclass(frozen=True)
class Settings:
    """`kb` is asked as it is when a data set has no passages and no corpus is given. Shards count from 1."""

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


def share_of(data: DataSet, shard: tuple[int, int]) -> list[Question]:
    units = set(list(dict.fromkeys(question.unit for question in data.questions))[shard[0] - 1 :: shard[1]])
    return [question for question in data.questions if question.unit in units]


def evaluate(data: DataSet, settings: Settings, progress: Progress) -> Iterator[Row]:
    """One report for each system. Files are named after their inputs, so only like runs resume or merge."""
    pool = sorted({(p.title, p.text) for q in data.questions for p in q.paragraphs if p.text and p.text.strip()})
    triples = sorted({triple for question in data.questions if question.case for triple in question.case.triples})
    is_pooled = bool(pool or triples or settings.corpus)
    if not is_pooled and _needs_base(settings) and not settings.kb.is_file():
        raise InputError(f"{data.name} has no passages. Give its documents with --corpus, or a base with --kb.")
    label = re.sub(r"\W+", "-", Path(data.name).name.partition(".")[0])
    inputs = [pool, triples, [str(path.resolve()) for path in settings.corpus], settings.extract, settings.models]
    folder = settings.output / f"{label}-{_digest(inputs)}"
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        base = folder / "base.db" if is_pooled or not settings.kb.is_file() else settings.kb
        if triples:  # its edits must reach neither another shard nor a later run
            base = Path(stack.enter_context(TemporaryDirectory()), "base.db")
        kb = stack.enter_context(KnowledgeBase(base, **settings.models, progress=progress))
        models = Models(settings.models["model"], settings.models["base_url"], settings.models["planner"])
        stack.enter_context(closing(models))
        if is_pooled and _needs_base(settings):
            with FileLock(folder / "base.lock"):  # shards on one machine share the base
                _fill(kb, pool, triples, folder, settings)
        saved = predictions.read_predictions(settings.retrieval) if settings.retrieval else None
        systems = Systems(kb, models, settings.k, settings.guess, saved)
        info, questions = kb.info(), share_of(data, settings.shard)
        texts = [(document.name, _digest(document.text)) for document in kb.documents()]
        content = [texts, info["facts"], info["extractors"], repr(kb.history())]
        conditions = _digest([version("facthop"), models.fingerprint(), content, settings.guess, settings.k, saved])
        for system in settings.systems:
            path, rows = _predict(
                systems, system, questions, folder / f"{system}-{conditions}", settings.shard, progress
            )
            about = {"dataset": data.name, "system": system, "documents": len(texts), "predictions": str(path)}
            report = about | summarise(questions, rows, settings.k, settings.seed)
            path.with_suffix(".report.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
            yield report


def _needs_base(settings: Settings) -> bool:
    return any(name not in BASELINES or (BASELINES[name] and not settings.retrieval) for name in settings.systems)


def _fill(
    kb: KnowledgeBase, pool: Sequence[tuple[str, str]], triples: list[Triple], folder: Path, settings: Settings
) -> None:
    paths = list(settings.corpus)
    if triples:
        write_graph(folder / "triples.tsv", "tsv", Graph(triples))
        kb.import_graph(folder / "triples.tsv")
    if pool:
        paths.append(folder / "passages.jsonl")
        predictions.rewrite(paths[-1], ({"title": title, "text": text} for title, text in pool))
    if problems := kb.add(paths, extract=False, sync=True).problems:
        raise InputError(f"The corpus is not whole, so nothing was measured. {problems[0].name}: {problems[0].reason}")
    if settings.extract and any(system not in BASELINES for system in settings.systems):
        kb.extract()


def _predict(
    systems: Systems,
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
    for number, question in enumerate(pending):
        progress(f"Asking {system}", number, len(pending))
        rows[question.id] = systems.predict(system, question)
        predictions.append(path, rows[question.id])
    progress(f"Asking {system}", len(pending), len(pending))
    predictions.rewrite(path, [*(rows[question.id] for question in questions), *others])
    return path, rows


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:8]
