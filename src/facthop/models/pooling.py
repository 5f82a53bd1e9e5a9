"""How an encoder's token states become one vector, as its sentence-transformers settings say."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facthop.errors import ModelError
from facthop.models.protocols import Vectors

log = logging.getLogger(__name__)

MEAN = ("mean",)

_POOLS: dict[str, Callable[[Vectors], Any]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=np.arange(1, len(states) + 1)),
    "lasttoken": lambda states: states[-1],
}
# The older layout has a flag for each mode. Several modes are joined in this order.
_FLAGS = dict(
    zip(
        ("cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens", "lasttoken"),
        _POOLS,
        strict=True,
    )
)


def pool(states: Vectors, modes: Sequence[str]) -> Vectors:
    """One text's vector, from the states of its tokens without padding."""
    return np.concatenate([_POOLS[mode](states) for mode in modes], dtype=np.float32)


def with_pooling(fingerprint: str, modes: Sequence[str]) -> str:
    """The fingerprint of these weights pooled in this way, so that vectors of another pooling are never reused."""
    return fingerprint if tuple(modes) == MEAN else f"{fingerprint} {'+'.join(modes)}"


def pooling_of(folder: Path) -> tuple[str, ...]:
    """The encoder's pooling modes. One with no sentence-transformers settings takes the mean, as it does there."""
    try:
        listed = _modules(folder).get("Pooling")
        path = folder / (listed or "1_Pooling") / "config.json"
        if listed is None and not path.is_file():
            return MEAN
        settings = json.loads(path.read_bytes())
        named = settings.get("pooling_mode")
        flagged = (mode for flag, mode in _FLAGS.items() if settings.get(f"pooling_mode_{flag}"))
        modes = (named,) if isinstance(named, str) else tuple(named or flagged) or MEAN
        unknown = [mode for mode in modes if mode not in _POOLS]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"Cannot read how {folder} pools ({error}). Get the model's files again.") from error
    if unknown:
        raise ModelError(f"{folder} pools by {unknown[0]!r}. Choose an encoder that uses one of {', '.join(_POOLS)}.")
    return modes


def warn_of_projection(folder: Path) -> None:
    if "Dense" in _modules(folder):
        log.warning("%s projects its vectors after pooling. That step is left out, so search may be worse.", folder)


def _modules(folder: Path) -> dict[str, str]:
    """The folder of each of the model's modules, by its class."""
    listed = json.loads(path.read_bytes()) if (path := folder / "modules.json").is_file() else []
    return {module["type"].rpartition(".")[2]: module.get("path", "") for module in listed}
