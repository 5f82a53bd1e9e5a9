"""Selection of the highest scores in an array."""

import numpy as np
from numpy.typing import NDArray


def best(scores: NDArray[np.floating], count: int) -> NDArray[np.int64]:
    """The places of the highest finite scores, best first; ties fall in order."""
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    chosen = np.flatnonzero((scores >= least) & np.isfinite(scores))
    return chosen[np.argsort(-scores[chosen], kind="stable")][:count]
