"""Fits the classifier of question kinds. Most labels follow from a question's gold answer."""

import logging
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from facthop.formats.json_lines import Row, read_rows
from facthop.models.classifiers.question_kinds import BUCKETS, FILE, KINDS, Kind, buckets_of, kind_of_value, softmax
from facthop.train.builtin import public_sets
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common.held_out import is_held_out

log = logging.getLogger(__name__)

Labelled = tuple[str, Kind]

WIKITABLES = "wikitables/train.jsonl.gz"

_HELD_OUT = 0.05
_EPOCHS = 5
_DROPPED = 0.2  # the share of features left out of each example, so that no single word decides


def fit_kinds(recipe: Recipe, data: Path | None, output: Path) -> Path:
    material, folder = ExampleSources(recipe, data, random.Random(recipe.seed)), recipe.examples
    examples: list[Labelled] = material.mix(
        {
            "kinds": lambda _: [(row["question"], row["kind"]) for row in read_rows(folder / "kinds.jsonl")],
            "corpus": lambda _: _labelled(
                row for path in sorted(folder.glob("corpus/*.jsonl")) for row in read_rows(path)
            ),
            "written": lambda m: _labelled(row for _, rows in m.collections() for row in rows),
            "hotpotqa": lambda m: _labelled(public_sets.hotpotqa(m)),
            "musique": lambda m: _labelled(public_sets.musique(m)),
            "2wiki": lambda m: _labelled(public_sets.two_wiki(m)),
            "wikitables": lambda m: _labelled(row | {"answer": row["answers"][0]} for row in m.public(WIKITABLES)),
        }
    )
    held_out = {pair for pair in examples if is_held_out(pair[0], _HELD_OUT)}
    marks = ("", "?")  # people often leave out the question mark
    kept = ((q.rstrip("?") + material.random.choice(marks), kind) for q, kind in examples if (q, kind) not in held_out)
    weights = fit_softmax([(buckets_of(question), KINDS.index(kind)) for question, kind in kept], len(KINDS), recipe)
    right = sum(KINDS[weights[buckets_of(question)].sum(axis=0).argmax()] == kind for question, kind in held_out)
    log.info("%d of %d held-out questions get their label.", right, len(held_out))
    output.mkdir(parents=True, exist_ok=True)
    save_file({"weights": weights}, output / FILE)
    return output / FILE


def _labelled(rows: Iterable[Row]) -> Iterator[Labelled]:
    for row in rows:
        if row.get("type") == "explanation":
            yield row["question"], "explanation"
        elif row["answer"]:
            yield row["question"], kind_of_value(row["answer"], row["question"])


def fit_softmax(examples: list[tuple[list[int], int]], classes: int, recipe: Recipe) -> np.ndarray:
    """Softmax regression on hashed features, by stochastic gradient descent."""
    weights, rng = np.zeros((BUCKETS, classes), np.float32), np.random.default_rng(recipe.seed)
    for epoch in range(_EPOCHS):
        for features, label in examples:
            buckets = np.array(features)[rng.random(len(features)) > _DROPPED]
            gradient = softmax(weights[buckets].sum(axis=0))
            gradient[label] -= 1
            weights[buckets] -= recipe.learning_rate * (1 - epoch / _EPOCHS) * gradient
    return weights.astype(np.float16)
