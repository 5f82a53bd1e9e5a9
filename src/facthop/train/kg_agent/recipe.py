"""The settings of `train agent`, read from a TOML file."""

import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.models.registry import BUILT_IN

POINTER = "pointer"
SOURCES = ("domains", "disguised", "questions", "sampled", "webqsp", "cwq", "grailqa", "kqa_pro")
DEBUG = Path(__file__).parents[1] / "debug" / "agent.toml"


@dataclass(frozen=True)
class AgentRecipe:
    """`model` is "pointer", the built-in kind, or a causal language model's hub id or folder. `mix` gives each
    source's share of the `questions`. With `rank` 0, all the weights of a language model are trained."""

    model: str = POINTER
    start_from: str | None = BUILT_IN
    examples: Path = Path("data")
    mix: dict[str, float] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    held_out: list[str] = field(default_factory=list)
    questions: int = 8000
    epochs: int = 1
    per_template: int = 0
    held_out_templates: float = 0.0
    swapped_meanings: float = 0.0
    rank: int = 16
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    batch_size: int = 32
    device_batch_size: int = 4
    max_length: int = 1500
    seed: int = 0

    def __post_init__(self) -> None:
        counts = (self.questions, self.epochs, self.batch_size, self.device_batch_size, self.max_length)
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError("questions, epochs, the batch sizes and max_length must be whole numbers above 0")
        if not all(isinstance(count, int) and count >= 0 for count in (self.rank, self.per_template, self.seed)):
            raise ValueError("rank, per_template and seed must be whole numbers from 0 up")
        amounts = [self.learning_rate, self.weight_decay, self.held_out_templates, self.swapped_meanings]
        amounts += dict(self.mix).values()
        if not all(isinstance(amount, int | float) and 0 <= amount < math.inf for amount in amounts):
            raise ValueError("learning_rate, weight_decay and each share must be numbers from 0 up")
        if unknown := [name for name in (*self.mix, *self.files) if name not in SOURCES]:
            raise ValueError(f"there is no source {unknown[0]!r}; choose from {', '.join(SOURCES)}")
        if self.model == POINTER and (not self.rank or any(self.mix.get(name) for name in SOURCES[4:])):
            raise ValueError("the pointer needs a rank above 0, and annotated queries train only a language model")


def _settings(path: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    settings = tomllib.loads(path.read_text(encoding="utf-8"))
    if path.resolve() in seen:
        raise ValueError("its base leads back to itself")
    base = settings.pop("base", None)
    earlier = _settings(path.parent / base, (*seen, path.resolve())) if base else {"examples": path.parent / "data"}
    return earlier | settings | ({"examples": path.parent / settings["examples"]} if "examples" in settings else {})


def load_recipe(path: Path) -> AgentRecipe:
    """`base` names another recipe, whose settings this one changes."""
    try:
        settings = _settings(path)
        if settings.pop("task", None) != "agent":
            raise ValueError('it lacks task = "agent"')
        defaults: dict[str, Any] = {"start_from": None}
        return AgentRecipe(**defaults | settings)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error
