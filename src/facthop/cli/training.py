"""`facthop train`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facthop.cli import options, output
from facthop.errors import ModelError
from facthop.train.recipe import debug_recipe, load_recipe

app = typer.Typer(help="Train the built-in models.", no_args_is_help=True)

_DEBUG_STEPS = 10


@app.command()
def sft(
    recipe: Annotated[Path | None, Argument(help="A TOML file; see recipes/.", show_default=False)] = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder of public data sets.")] = None,
    folder: Annotated[Path, Option("--output", metavar="DIR", help="Receives the weights.")] = Path("runs"),
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Train on only this many batches.")] = None,
    learning_rate: Annotated[float | None, Option(min=0, help="Overrides the recipe.")] = None,
    batch_size: Annotated[int | None, Option(min=1, metavar="N", help="Overrides the recipe.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Overrides the recipe.")] = None,
    debug: Annotated[bool, Option("--debug", help="A short trial run, which needs no recipe or data.")] = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Fit one model to labelled examples. Run it again to resume; use the result with --model DIR."""
    if recipe is None and not debug:
        raise typer.BadParameter("Give a recipe, or --debug.")
    flags: dict[str, Any] = {"learning_rate": learning_rate, "batch_size": batch_size, "seed": seed}
    settings = load_recipe(recipe) if recipe else debug_recipe()
    settings = replace(settings, **{name: value for name, value in flags.items() if value is not None})
    with output.long_work() as progress:
        if settings.task == "judge":
            from facthop.train.judge import fit_judge

            weights = fit_judge(settings, data, folder, progress)
        elif settings.task == "relations":
            from facthop.train.relations import fit_relations

            weights = fit_relations(settings, folder, progress)
        else:
            try:
                from facthop.train.sft import train
            except ImportError as error:
                raise ModelError(f"Training needs {error.name}. Run `pip install 'facthop[train]'`.") from error
            weights = train(settings, data, folder, steps or (_DEBUG_STEPS if debug else None))
    output.result({"task": settings.task, "weights": str(weights)}, f"Wrote {weights}.", as_json)
