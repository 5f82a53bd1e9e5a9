"""The settings of `train graph`, read from a TOML file. docs/training.md explains each."""

import math
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.graphs.nodes import DOCUMENT
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.models.registry import BUILT_IN
from facthop.retrieval import features

LOSSES = ("bce", "ranking", "distillation", "kl", "contrast")
DEBUG = Path(__file__).parents[1] / "debug" / "graph.toml"

_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    int: ((int,), "a whole number from 0 up"),
    float: ((int, float), "a number from 0 up"),
    bool: ((bool,), "true or false"),
    str: ((str,), "text"),
}
_CHOICES = {
    "schedule": ("constant", "linear"),
    "precision": ("auto", "float32", "mixed"),
    "entity_targets": ("documents", "answer"),
}


def _check_values(settings: Any) -> None:
    for known in fields(settings):
        value = getattr(settings, known.name)
        allowed, wanted = _KINDS.get(known.type, ((), ""))
        if allowed and (type(value) not in allowed or (int in allowed and not 0 <= value < math.inf)):
            raise ValueError(f"{known.name} is {value!r}, and must be {wanted}")
        if value not in _CHOICES.get(known.name, [value]):
            raise ValueError(f"{known.name} is {value!r}, not one of {', '.join(_CHOICES[known.name])}")


@dataclass(frozen=True)
class Loss:
    name: str
    weight: float = 1.0
    nodes: str = DOCUMENT
    temperature: float = 0.2

    def __post_init__(self) -> None:
        _check_values(self)
        if self.name not in LOSSES:
            raise ValueError(f"there is no loss {self.name!r}; choose from {', '.join(LOSSES)}")


@dataclass(frozen=True)
class Data:
    """`questions` is a pattern below --data, or else beside the recipe. Each file or folder that it fits is a graph."""

    questions: str
    corpus: str = ""
    hide_titles: bool = False
    extract: bool = False
    limit: int = 0
    repeat: int = 1

    def __post_init__(self) -> None:
        _check_values(self)


@dataclass(frozen=True)
class GraphRecipe:
    """With no `network`, it fine-tunes `start_from`."""

    folder: Path = Path()
    network: NetworkConfig | None = None
    start_from: str = BUILT_IN
    data: tuple[Data, ...] = ()
    losses: tuple[Loss, ...] = ()
    epochs: int = 3
    batch_size: int = 8
    learning_rate: float = 5e-4
    weight_decay: float = 0.01
    schedule: str = "constant"
    clip: float = 0.0
    precision: str = "auto"
    held_out: float = 0.1
    validate_every: int = 0
    warm_up_epochs: int = 0
    pretrain_steps: int = 0
    negatives: int = 256
    entity_targets: str = "documents"
    graphs_in_memory: int = 10
    seed: int = 0

    def __post_init__(self) -> None:
        _check_values(self)
        if not (self.batch_size and self.negatives and self.graphs_in_memory and self.held_out < 1):
            raise ValueError("batch_size, negatives and graphs_in_memory must be above 0, and held_out below 1")

    def losses_for(self, config: NetworkConfig) -> tuple[Loss, ...]:
        """The recipe's, or else those that this kind of network was made with."""
        kind = "entity" if config.is_gfm else DOCUMENT
        published = (Loss("bce", 0.3, kind), Loss("ranking", 0.7, kind))
        distilled = published + (Loss("distillation"),) * (kind == DOCUMENT)
        losses = self.losses or ((Loss("contrast"),) if config.features == "signals" else distilled)
        for loss in losses:
            if config.features == "signals" and (loss.nodes != DOCUMENT or loss.name in ("distillation", "kl")):
                raise InputError(f"The {loss.name} loss on {loss.nodes} nodes needs a network that reads text.")
            if config.is_gfm and loss.nodes != kind:
                raise InputError(f'A network with a ranker scores only entities. Give each loss nodes = "{kind}".')
        return losses


def load_recipe(path: Path) -> GraphRecipe:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        if (task := settings.pop("task", "graph")) != "graph":
            raise ValueError(
                f"its task is {task}, which `facthop train {task if task in ('agent', 'grpo') else 'sft'}` runs"
            )
        if network := settings.get("network"):
            width = {"feature_width": features.WIDTH} if network.get("features") == "signals" else {}
            settings["network"] = NetworkConfig(**network | width)
        settings["data"] = tuple(Data(**entry) for entry in settings.get("data", ()))
        settings["losses"] = tuple(Loss(**entry) for entry in settings.get("losses", ()))
        return GraphRecipe(**settings, folder=path.parent)
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error
