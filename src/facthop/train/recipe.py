"""A training run's settings, read from a TOML file."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError

TASKS = ("planner", "extractor", "reader")


@dataclass(frozen=True)
class Recipe:
    """`mix` gives, for each source of examples, how many times it is seen; a fraction takes a sample."""

    task: str
    examples: Path
    mix: dict[str, float]
    held_out: list[str]
    rank: int
    learning_rate: float
    batch_size: int
    seed: int = 0


def load_recipe(path: Path) -> Recipe:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        recipe = Recipe(**{**settings, "examples": path.parent / settings.get("examples", "data")})
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot use the recipe {path}: {error}. See recipes/ for examples.") from error
    if recipe.task not in TASKS:
        raise InputError(f"{path} has task = {recipe.task!r}. Choose from: {', '.join(TASKS)}.")
    return recipe
