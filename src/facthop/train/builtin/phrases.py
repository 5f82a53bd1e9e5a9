"""Fits the classifier of short phrases."""

import logging
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from facthop.errors import InputError
from facthop.formats.json_lines import read_rows
from facthop.models import hub
from facthop.models.classifiers.phrases import FILE, LABELS, features_of
from facthop.models.registry import Models
from facthop.train.builtin.recipe import Recipe

log = logging.getLogger(__name__)

_FOLDS = 5
_PENALTY = 0.02
_RATE = 3
_STEPS = 600


def fit_phrases(recipe: Recipe, output: Path) -> Path:
    path, encoder = recipe.examples / "phrases.jsonl", Models().encoder(hub.ENCODER.name)
    rows, weights = read_rows(path), dict[str, np.ndarray]()
    for aspect, labels in LABELS.items():
        own = [row for row in rows if row.get("aspect") == aspect]
        if {row.get("label") for row in own if row.get("phrases")} != set(labels):
            raise InputError(f"{path} must give phrases for these labels of {aspect!r}, and no others: {labels}.")
        features = np.array([features_of(encoder, phrase) for row in own for phrase in row["phrases"]])
        targets = np.eye(len(labels))[[labels.index(row["label"]) for row in own for _ in row.get("phrases", ())]]
        folds, right = np.random.default_rng(recipe.seed).permutation(len(features)) % _FOLDS, 0
        for fold in range(_FOLDS):
            scores = features[folds == fold] @ _fit(features[folds != fold], targets[folds != fold])
            right += int((scores.argmax(axis=1) == targets[folds == fold].argmax(axis=1)).sum())
        log.info("%s: %d of %d phrases get their label when held out.", aspect, right, len(features))
        weights[aspect] = _fit(features, targets).astype(np.float16)
    output.mkdir(parents=True, exist_ok=True)
    save_file(weights, output / FILE)
    return output / FILE


def _fit(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge-penalised softmax regression, by gradient descent with momentum."""
    weights = velocity = np.zeros((features.shape[1], targets.shape[1]))
    for _ in range(_STEPS):
        scores = features @ weights
        predicted = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        gradient = (features.T @ (predicted - targets) + _PENALTY * weights) / max(len(features), 1)
        velocity = 0.95 * velocity - gradient
        weights = weights + _RATE * velocity
    return weights
