"""Fits one set of the judge's weights."""

import numpy as np

from facthop.reason.judge import Signs

Example = tuple[Signs, bool]

_PENALTY = 0.3
_NEWTON_STEPS = 30


def fit_logistic(examples: list[Example]) -> Signs:
    """Ridge-penalised logistic regression by Newton's method. A sign that would count the wrong way is left out."""
    labels = np.array([is_right for _, is_right in examples])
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
