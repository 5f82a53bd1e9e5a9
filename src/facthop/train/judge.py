"""Fits the judge and its threshold, on questions that the planner, extractor and reader never saw."""

import json
import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facthop.errors import InputError
from facthop.evaluate.metrics import exact_match, f1
from facthop.evaluate.predictions import rewrite
from facthop.formats.json_lines import Row, read_rows
from facthop.knowledge_base import KnowledgeBase
from facthop.models import hub
from facthop.models.choice import BUILT_IN, Models
from facthop.reason.finder import Finder
from facthop.reason.judge import Judge, Signs
from facthop.reason.lookup import answer_by_lookups
from facthop.reason.subjects import link
from facthop.records import Progress
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.train.reader_examples import GoldHop, triple_hops, written_hops
from facthop.train.recipe import Recipe
from facthop.train.sources import Material

log = logging.getLogger(__name__)

_PENALTY = 0.3
_NEWTON_STEPS = 30
_CLOSE_ENOUGH = 0.5  # token F1: the judge should not learn to doubt a right value for its span's edges
_THRESHOLDS = [round(0.05 * step, 2) for step in range(2, 17)]


@dataclass(frozen=True)
class _Trial:
    """Documents, the hops that they answer or do not, and whole questions."""

    documents: Path
    hops: list[GoldHop]
    questions: list[Row]


def fit_judge(recipe: Recipe, data: Path | None, output: Path, progress: Progress) -> Path:
    """Uses the adapters in `output` where it has them, and the shipped ones otherwise."""
    output.mkdir(parents=True, exist_ok=True)
    model = str(output) if any(output.glob("*.safetensors")) else BUILT_IN
    models, material = Models(model), Material(recipe, data, random.Random(recipe.seed))
    with TemporaryDirectory() as folder:
        trials = [*_collections(material, Path(folder)), *_triples(material, Path(folder))]
        stores = [_built(trial, model, progress) for trial in trials]
        finders = [Finder(s, Search(s, lambda: models.encoder(hub.ENCODER.name)), models) for s in stores]
        examples = [
            example
            for trial, store, finder in zip(trials, stores, finders, strict=True)
            for example in _examples(trial, store, finder, progress)
        ]
        weights = fit_logistic([signs for signs, _ in examples], [is_right for _, is_right in examples])
        gains = np.sum([_gains(t, f, models, weights) for t, f in zip(trials, finders, strict=True)], axis=0)
        for store in stores:
            store.database.close()
    log.info("%d candidates; right less wrong answers by threshold: %s", len(examples), gains.tolist())
    # Smoothed, since one or two questions separate neighbouring thresholds.
    threshold = _THRESHOLDS[int(np.convolve(np.pad(gains, 1, "edge"), np.ones(3), "valid").argmax())]
    target = output / "judge.json"
    target.write_text(json.dumps({"threshold": threshold, "weights": weights}, indent=1) + "\n", encoding="utf-8")
    return target


def fit_logistic(examples: list[Signs], labels: list[bool]) -> Signs:
    """Ridge-penalised logistic regression, by Newton's method."""
    if len(set(labels)) < 2:
        raise InputError("The judge needs right and wrong candidates. Name some collections in held_out.")
    names = list(examples[0])
    signs = np.array([[example[name] for name in names] for example in examples])
    weights = np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-signs @ weights))
        slope = signs.T @ (predicted - labels) + _PENALTY * weights
        curvature = (signs.T * predicted * (1 - predicted)) @ signs + _PENALTY * np.eye(len(names))
        weights -= np.linalg.solve(curvature, slope)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}


def _collections(material: Material, folder: Path) -> Iterator[_Trial]:
    for name in material.recipe.held_out:
        rows = read_rows(material.recipe.examples / "collections" / f"{name}.jsonl")
        for row in (row for row in rows if "document" in row):
            path = folder / name / row["document"]
            if not path.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"The collection {name} names a document outside itself: {row['document']}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(row["text"], encoding="utf-8")
        questions = [row for row in rows if "question" in row]
        hops = {hop.lookup: hop for question in questions for hop in written_hops(question)}
        yield _Trial(folder / name, list(hops.values()), questions)


def _triples(material: Material, folder: Path) -> Iterator[_Trial]:
    """A share of the 2WikiMultiHopQA train questions that the reader's recipe leaves out."""
    if share := material.recipe.mix.get("triples"):
        held_out = {row["_id"] for row in material.public("2wiki/train_pooled.jsonl.gz")}
        rows = [row for row in material.public("2wiki/train.jsonl.gz") if row["_id"] in held_out]
        rows = material.random.sample(rows, round(len(rows) * min(share, 1)))
        texts = {title: " ".join(lines) for row in rows for title, lines in row["context"]}
        rewrite(folder / "triples.jsonl", ({"title": title, "text": text} for title, text in texts.items()))
        wordings = material.wordings()
        yield _Trial(
            folder / "triples.jsonl",
            [hop for row in rows for hop in triple_hops(row, material, wordings)],
            [],
        )


def _built(trial: _Trial, model: str, progress: Progress) -> Store:
    path = trial.documents.with_suffix(".db")
    with KnowledgeBase(path, model=model, progress=progress) as kb:
        kb.add(trial.documents)
    return Store(path)


def _examples(trial: _Trial, store: Store, finder: Finder, progress: Progress) -> Iterator[tuple[Signs, bool]]:
    for number, hop in enumerate(trial.hops):
        progress(f"Reading {trial.documents.stem}", number, len(trial.hops))
        subject = link(store, hop.lookup.subject)
        for candidate, signs in (found for round_ in finder.rounds(hop.lookup, subject) for found in round_):
            if finder.is_sound(candidate, hop.lookup, subject):
                yield signs, hop.value is not None and f1(candidate.value, [hop.value]) > _CLOSE_ENOUGH


def _gains(trial: _Trial, finder: Finder, models: Models, weights: Signs) -> list[int]:
    """At each threshold, the right answers less the wrong ones; "unknown" counts nothing."""
    plan, find = cache(models.planner.plan), cache(partial(finder.find, judge=Judge(weights, 0)))
    gains = []
    for threshold in _THRESHOLDS:
        answers = [answer_by_lookups(q["question"], plan, find, threshold, guess=False) for q in trial.questions]
        pairs = [(a.answer, q["answer"]) for a, q in zip(answers, trial.questions, strict=True) if a.answer]
        gains.append(sum(1 if gold and exact_match(answer, [gold]) else -1 for answer, gold in pairs))
    return gains
