"""One evaluation: pool the passages into a base, ask each system every question, and sum up."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.datasets import DataSet
from facthop.evaluate.questions import Question
from facthop.evaluate.report import summarise
from facthop.evaluate.systems import BASELINES, Systems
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
    return data.questions[shard[0] - 1 :: shard[1]]


def evaluate(data: DataSet, settings: Settings, progress: Progress) -> Iterator[Row]:
    """One report for each system. Files are named after their inputs, so only like runs resume or merge."""
    pool = sorted({(p.title, p.text) for q in data.questions for p in q.paragraphs if p.text and p.text.strip()})
    label = re.sub(r"\W+", "-", Path(data.name).name.partition(".")[0])
    inputs = [pool, [str(path.resolve()) for path in settings.corpus], settings.extract, settings.models]
    folder = settings.output / f"{label}-{_digest(inputs)}"
    if not (
        pool or settings.corpus or settings.kb.is_file() or settings.retrieval or settings.systems == ["closed-book"]
    ):
        raise InputError(f"{data.name} has no passages. Give its documents with --corpus, or a base with --kb.")
    folder.mkdir(parents=True, exist_ok=True)
    is_own_base = not (pool or settings.corpus) and settings.kb.is_file()
    with ExitStack() as stack:
        path = settings.kb if is_own_base else folder / "base.db"
        kb = stack.enter_context(KnowledgeBase(path, **settings.models, progress=progress))
        models = Models(settings.models["model"], settings.models["base_url"], settings.models["planner"])
        stack.enter_context(closing(models))
        if not is_own_base and _needs_base(settings):
            with FileLock(folder / "base.lock"):  # shards on one machine share the base
                _fill(kb, pool, folder, settings)
        saved = predictions.read_predictions(settings.retrieval) or None
        systems = Systems(kb, models, settings.k, settings.guess, saved)
        info, questions = kb.info(), share_of(data, settings.shard)
        content = [[(d.name, _digest(d.text)) for d in kb.documents()], info["facts"], info["extractors"]]
        conditions = [version("facthop"), models.fingerprint(), content, settings.guess, settings.k, saved]
        for system in settings.systems:
            stem = folder / f"{system}-{_digest(conditions)}"
            path, rows = _predict(systems, system, questions, stem, settings.shard, progress)
            about = {
                "dataset": data.name,
                "system": system,
                "documents": info["documents"],
                "predictions": str(path),
            }
            report = about | summarise(questions, rows, settings.k, settings.seed)
            path.with_suffix(".report.json").write_text(json.dumps(report, indent=1), encoding="utf-8")
            yield report


def _needs_base(settings: Settings) -> bool:
    return any(name not in BASELINES or (BASELINES[name] and not settings.retrieval) for name in settings.systems)


def _fill(kb: KnowledgeBase, pool: Sequence[tuple[str, str | None]], folder: Path, settings: Settings) -> None:
    paths = list(settings.corpus)
    if pool:
        paths.append(folder / "passages.jsonl")
        predictions.rewrite(paths[-1], ({"title": title, "text": text} for title, text in pool))
    if problems := kb.add(paths, extract=False).problems:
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
