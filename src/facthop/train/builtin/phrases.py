"""Fits the classifier of short phrases."""

import json
import logging
import random
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from facthop.errors import InputError
from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.names import names_in
from facthop.models import hub
from facthop.models.classifiers.mention_features import CASINGS, casings_of, mention_features
from facthop.models.classifiers.phrases import FILE, LABELS, features_of
from facthop.models.registry import Models
from facthop.text.words import Span
from facthop.train.builtin.corpus_labels import labelled_windows
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.sources import ExampleSources

log = logging.getLogger(__name__)

_FOLDS = 5
_PENALTY = 0.02
_PENALTY_OF_MENTIONS = 0.5  # they have more features, and noisier labels
_RATE = 3
_STEPS = 600
_ALONE = 0.2


def fit_phrases(recipe: Recipe, data: Path | None, output: Path) -> Path:
    path, encoder = recipe.examples / "phrases.jsonl", Models().encoder(hub.ENCODER.name)
    rows, weights = read_rows(path), dict[str, np.ndarray]()
    material, encoded = ExampleSources(recipe, data, random.Random(recipe.seed)), cache(partial(features_of, encoder))
    casings = casings_of(json.loads((hub.fetch(hub.CHECKER) / "tokenizer.json").read_bytes())["model"]["vocab"])
    weights[CASINGS] = np.array(sorted(casings.items()), np.uint32)
    for aspect, labels in LABELS.items():
        if aspect == "mention":
            examples = [
                (mention_features(encoded(text[slice(*span)]), text, span, casings), label)
                for text, span, label in _mentions(material, rows)
            ]
        else:
            own = [row for row in rows if row.get("aspect") == aspect]
            examples = [(encoded(phrase), row.get("label", "")) for row in own for phrase in row.get("phrases", ())]
        if {label for _, label in examples} != set(labels):
            raise InputError(f"{path} must give phrases for these labels of {aspect!r}, and no others: {labels}.")
        features = np.array([vector for vector, _ in examples])
        targets = np.eye(len(labels))[[labels.index(label) for _, label in examples]]
        penalty = _PENALTY_OF_MENTIONS if aspect == "mention" else _PENALTY
        folds, right = np.random.default_rng(recipe.seed).permutation(len(features)) % _FOLDS, 0
        for fold in range(_FOLDS):
            scores = features[folds == fold] @ _fit(features[folds != fold], targets[folds != fold], penalty)
            right += int((scores.argmax(axis=1) == targets[folds == fold].argmax(axis=1)).sum())
        log.info("%s: %d of %d phrases get their label when held out.", aspect, right, len(features))
        weights[aspect] = _fit(features, targets, penalty).astype(np.float16)
    output.mkdir(parents=True, exist_ok=True)
    save_file(weights, output / FILE)
    return output / FILE


def _mentions(material: ExampleSources, rows: list[Row]) -> Iterator[tuple[str, Span, str]]:
    """Labelled runs of capitalised words in real documents, and the written names and labels in the places of some of
    those. A share of them also stand alone, as in a table's cell."""
    rng, real = material.random, list[tuple[str, Span, str]]()
    for window in labelled_windows(material, "corpus-names") if material.recipe.mix.get("corpus") else ():
        real += [(window.text, span, label) for label in LABELS["mention"] for span in window.spans(label)]
    yield from real
    alone = [(text[slice(*span)], label) for text, span, label in rng.sample(real, int(len(real) * _ALONE))]
    places = [(text, span) for text, span, label in real if label == "name"] or [("", (0, 0))]
    for row in (row for row in rows if row.get("aspect") == "name"):
        label = "name" if row["label"] in ("person", "thing") else "words"
        for phrase in (phrase for phrase in row["phrases"] if next(names_in(phrase), None) == (0, len(phrase))):
            text, (start, end) = ("", (0, 0)) if rng.random() < _ALONE else rng.choice(places)
            yield text[:start] + phrase + text[end:], (start, start + len(phrase)), label
    yield from ((phrase, (0, len(phrase)), label) for phrase, label in alone)


def _fit(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Ridge-penalised softmax regression, by gradient descent with momentum. It works on the dual weights, one for
    each example, since there are fewer examples than features."""
    gram, targets = features @ features.T, targets.astype(features.dtype)
    dual = velocity = np.zeros_like(targets)
    for _ in range(_STEPS):
        scores = gram @ dual
        predicted = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        velocity = 0.95 * velocity - (predicted - targets + penalty * dual) / max(len(targets), 1)
        dual = dual + _RATE * velocity
    weights: np.ndarray = features.T @ dual
    return weights
