"""A training run's settings, read from a TOML file."""

import math
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from facthop.errors import InputError

TASKS = ("planner", "extractor", "verifier", "answerer", "relations", "kinds", "requests", "phrases", "calibrator")


@dataclass(frozen=True)
class Recipe:
    """`mix` gives, for each source of examples, how many times it is seen; a fraction takes a sample. `start_from` is
    an adapter to go on from. The first `frozen_layers` of a T5 encoder get no adapter, and so need no backward pass.
    A batch of long examples is cut short at `batch_tokens`. With `cost_of_wrong`, it trains on answer reward."""

    task: str
    examples: Path
    mix: dict[str, float]
    held_out: list[str] = field(default_factory=list)
    rank: int = 8
    learning_rate: float = 1e-3
    batch_size: int = 8
    seed: int = 0
    start_from: str | None = None
    frozen_layers: int = 0
    batch_tokens: int | None = None
    cost_of_wrong: float | None = None

    def __post_init__(self) -> None:
        if not all(isinstance(count, int) and count > 0 for count in (self.rank, self.batch_size)):
            raise ValueError("rank and batch_size must be whole numbers above 0")
        amounts = [self.learning_rate, *dict(self.mix).values()]
        if not all(isinstance(amount, int | float) and 0 <= amount < math.inf for amount in amounts):
            raise ValueError("learning_rate and each share of the mix must be numbers from 0 up")


def debug_recipe() -> Recipe:
    """A planner trained on a few examples that ship with the package."""
    return Recipe("planner", Path(__file__).parents[1] / "debug", {"written": 10}, batch_size=4)


def load_recipe(path: Path) -> Recipe:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        if settings.get("task") in ("agent", "graph", "grpo"):
            raise ValueError(f"`facthop train {settings['task']}` runs it")
        recipe = Recipe(**{**settings, "examples": path.parent / settings.get("examples", "data")})
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error
    if recipe.task not in TASKS:
        raise InputError(f"{path} has task = {recipe.task!r}. Choose from: {', '.join(TASKS)}.")
    return recipe
