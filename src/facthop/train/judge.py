"""Fits the judge and its threshold, on questions that the planner, extractor and reader never saw."""

import json
import logging
import random
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.evaluate.metrics import exact_match, f1
from facthop.evaluate.predictions import rewrite
from facthop.formats.json_lines import Row, read_rows
from facthop.knowledge_base import KnowledgeBase
from facthop.models import hub
from facthop.models.choice import BUILT_IN, Models
from facthop.reason.finder import Finder
from facthop.reason.judge import Judge, Signs
from facthop.reason.links import link_signs, links_of
from facthop.reason.lookup import answer_by_lookups
from facthop.reason.reading import ReadThrough
from facthop.reason.subjects import Subject, link_subject
from facthop.records import Fact, Progress
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.text import key
from facthop.train.reader_examples import GoldHop, triple_hops, written_hops
from facthop.train.recipe import Recipe
from facthop.train.relations import written_facts
from facthop.train.sources import Material

log = logging.getLogger(__name__)

Example = tuple[Signs, bool]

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
    facts: list[Fact]


def fit_judge(recipe: Recipe, data: Path | None, output: Path, progress: Progress) -> Path:
    """Uses the weights in `output` where it has them, and the shipped ones otherwise."""
    output.mkdir(parents=True, exist_ok=True)
    model = str(output) if any(output.glob("*.safetensors")) else BUILT_IN
    models, material = Models(model), Material(recipe, data, random.Random(recipe.seed))
    with TemporaryDirectory() as folder, ExitStack() as stack:
        trials = [*_collections(material, Path(folder)), *_triples(material, Path(folder))]
        stores = {trial.documents: stack.enter_context(_built(trial, model, progress)) for trial in trials}
        read = [example for t in trials for example in _read_examples(t, stores[t.documents], models, progress)]
        linked = [example for trial in trials for example in _link_examples(trial, models)]
        judge = Judge(fit_logistic(read), fit_logistic(linked), 0)
        gains = np.sum([_gains(trial, stores[trial.documents], models, judge) for trial in trials], axis=0)
    log.info("%d readings, %d links; right less wrong by threshold: %s", len(read), len(linked), gains.tolist())
    # Smoothed, since one or two questions separate neighbouring thresholds.
    threshold = _THRESHOLDS[int(np.convolve(np.pad(gains, 1, "edge"), np.ones(3), "valid").argmax())]
    target = output / "judge.json"
    target.write_text(json.dumps(asdict(replace(judge, threshold=threshold)), indent=1) + "\n", encoding="utf-8")
    return target


def fit_logistic(examples: list[Example]) -> Signs:
    """Ridge-penalised logistic regression by Newton's method. A sign that would count the wrong way is left out."""
    labels = np.array([is_right for _, is_right in examples])
    if len(set(labels)) < 2:
        raise InputError("The judge needs right and wrong candidates. Name some collections in held_out.")
    names = list(examples[0][0])
    while True:
        signs = np.array([[example[name] for name in names] for example, _ in examples])
        weights = np.zeros(len(names))
        for _ in range(_NEWTON_STEPS):
            predicted = 1 / (1 + np.exp(-signs @ weights))
            slope = signs.T @ (predicted - labels) + _PENALTY * weights
            curvature = (signs.T * predicted * (1 - predicted)) @ signs + _PENALTY * np.eye(len(names))
            weights -= np.linalg.solve(curvature, slope)
        fitted = {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}
        lowest = min(fitted.keys() - {"bias"}, key=fitted.__getitem__, default=None)
        if lowest is None or fitted[lowest] >= 0:
            return fitted
        names.remove(lowest)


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
        yield _Trial(
            folder / name, list(hops.values()), questions, written_facts([row for row in rows if "document" in row])
        )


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
            [],
        )


@contextmanager
def _built(trial: _Trial, model: str, progress: Progress) -> Iterator[Store]:
    path = trial.documents.with_suffix(".db")
    with KnowledgeBase(path, model=model, progress=progress) as kb:
        kb.add(trial.documents)
    store = Store(path)
    with closing(store.database):
        yield store


def _search(store: Store, models: Models) -> Search:
    return Search(store, lambda: models.encoder(hub.ENCODER.name))


def _is_right(value: str, hop: GoldHop) -> bool:
    return hop.value is not None and f1(value, [hop.value]) > _CLOSE_ENOUGH


def _read_examples(trial: _Trial, store: Store, models: Models, progress: Progress) -> Iterator[Example]:
    for number, hop in enumerate(trial.hops):
        progress(f"Reading {trial.documents.stem}", number, len(trial.hops))
        subject = link_subject(store, EditLog(store), hop.lookup.subject)
        reader = ReadThrough(store, models, hop.lookup, subject, store.facts.touching(subject.names))
        for candidate, signs in chain.from_iterable(reader.rounds(_search(store, models))):
            if reader.is_sound(candidate):
                yield signs, _is_right(candidate.value, hop)


def _link_examples(trial: _Trial, models: Models) -> Iterator[Example]:
    """The labelled facts stand in for an imported graph."""
    for hop in trial.hops:
        links = links_of(trial.facts, Subject(hop.lookup.subject, (key(hop.lookup.subject),), ()))
        for link, signs in zip(links, link_signs(links, hop.lookup, models.relations), strict=True):
            yield signs, _is_right(link.value, hop)


def _gains(trial: _Trial, store: Store, models: Models, judge: Judge) -> list[int]:
    """At each threshold, the right answers less the wrong ones; "unknown" counts nothing."""
    finder = Finder(store, EditLog(store), _search(store, models), models, judge)
    plan, find = cache(models.planner.plan), cache(finder.find)
    gains = []
    for threshold in _THRESHOLDS:
        answers = [answer_by_lookups(q["question"], plan, find, threshold, guess=False) for q in trial.questions]
        pairs = [(a.answer, q["answer"]) for a, q in zip(answers, trial.questions, strict=True) if a.answer]
        gains.append(sum(1 if gold and exact_match(answer, [gold]) else -1 for answer, gold in pairs))
    return gains
