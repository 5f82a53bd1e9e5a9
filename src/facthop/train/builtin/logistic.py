"""Fits one set of the calibrator's weights."""

import numpy as np

from facthop.answering.lookup.calibrator import Features

Example = tuple[Features, bool]

_PENALTY = 0.3
_NEWTON_STEPS = 30


def fit_logistic(examples: list[Example]) -> Features:
    """Ridge-penalised logistic regression by Newton's method. A feature that would count the wrong way is left out."""
    labels = np.array([is_right for _, is_right in examples])
    names = list(examples[0][0])
    while True:
        features = np.array([[example[name] for name in names] for example, _ in examples])
        weights = np.zeros(len(names))
        for _ in range(_NEWTON_STEPS):
            predicted = 1 / (1 + np.exp(-features @ weights))
            gradient = features.T @ (predicted - labels) + _PENALTY * weights
            curvature = (features.T * predicted * (1 - predicted)) @ features + _PENALTY * np.eye(len(names))
            weights -= np.linalg.solve(curvature, gradient)
        fitted = {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}
        lowest = min(fitted.keys() - {"bias"}, key=fitted.__getitem__, default=None)
        if lowest is None or fitted[lowest] >= 0:
            return fitted
        names.remove(lowest)
