"""A training run's settings, read from a TOML file."""

from dataclasses import field
from pathlib import Path

from pydantic import NonNegativeFloat, PositiveInt
from pydantic.dataclasses import dataclass

from facthop.train.common.recipes import CONFIG, DEBUG_FOLDER, parse_settings, read_settings

TASKS = ("planner", "extractor", "verifier", "answerer", "relations", "kinds", "requests", "phrases", "calibrator")


@dataclass(frozen=True, config=CONFIG)
class Recipe:
    """`mix` gives, for each source of examples, how many times it is seen; a fraction takes a sample. `start_from` is
    an adapter to go on from. The first `frozen_layers` of a T5 encoder get no adapter, and so need no backward pass.
    A batch of long examples is cut short at `batch_tokens`. With `cost_of_wrong`, it trains on answer reward."""

    task: str
    examples: Path
    mix: dict[str, NonNegativeFloat]
    held_out: list[str] = field(default_factory=list)
    rank: PositiveInt = 8
    learning_rate: NonNegativeFloat = 1e-3
    batch_size: PositiveInt = 8
    seed: int = 0
    start_from: str | None = None
    frozen_layers: int = 0
    batch_tokens: int | None = None
    cost_of_wrong: float | None = None


def debug_recipe() -> Recipe:
    """A planner trained on a few examples that ship with the package."""
    return Recipe("planner", DEBUG_FOLDER, {"written": 10}, batch_size=4)


def load_recipe(path: Path) -> Recipe:
    return parse_settings(Recipe, read_settings(path, examples="data"), path, *TASKS)
