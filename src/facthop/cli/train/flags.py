"""The flags that the `facthop train` commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facthop.errors import ModelError, install_command
from facthop.train.common.recipes import explain

RecipeFile = Annotated[Path | None, Argument(help="A TOML file; see recipes/.", show_default=False)]
Data = Annotated[Path | None, Option(metavar="DIR", help="The folder of public data sets.")]
Output = Annotated[Path, Option("--output", metavar="DIR", help="Receives the weights.")]
Steps = Annotated[int | None, Option(min=1, metavar="N", help="Train on only this many batches.")]
LearningRate = Annotated[float | None, Option(min=0, help="Overrides the recipe.")]
BatchSize = Annotated[int | None, Option(min=1, metavar="N", help="Overrides the recipe.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Overrides the recipe.")]
Debug = Annotated[bool, Option("--debug", help="A short trial run, which needs no recipe or data.")]
Wandb = Annotated[str | None, Option(metavar="PROJECT", help="Log to Weights & Biases.")]
StartModel = Annotated[str | None, Option(help="A causal language model to tune, in place of the recipe's.")]
Hardware = Annotated[Path | None, Option(metavar="FILE", help="A preset of batch layout and memory.")]
Site = Annotated[Path | None, Option(metavar="FILE", help="Your paths and Weights & Biases project.")]


def given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def overridden(settings: Any, changes: dict[str, Any]) -> Any:
    try:
        return replace(settings, **changes)
    except ValueError as error:
        raise typer.BadParameter(f"{explain(error)}.") from error


@contextmanager
def train_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ModelError(f"Training needs {error.name}. Run `{install_command('train')}`.") from error
