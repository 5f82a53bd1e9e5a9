"""`facthop train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facthop.cli import options, output
from facthop.errors import ModelError
from facthop.network.passes import PARTITIONERS
from facthop.train.recipe import debug_recipe, load_recipe

app = typer.Typer(help="Train the built-in models.", no_args_is_help=True)

_DEBUG_STEPS = 10

RecipeFile = Annotated[Path | None, Argument(help="A TOML file; see recipes/.", show_default=False)]
Data = Annotated[Path | None, Option(metavar="DIR", help="The folder of public data sets.")]
Output = Annotated[Path, Option("--output", metavar="DIR", help="Receives the weights.")]
Steps = Annotated[int | None, Option(min=1, metavar="N", help="Train on only this many batches.")]
LearningRate = Annotated[float | None, Option(min=0, help="Overrides the recipe.")]
BatchSize = Annotated[int | None, Option(min=1, metavar="N", help="Overrides the recipe.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Overrides the recipe.")]
Debug = Annotated[bool, Option("--debug", help="A short trial run, which needs no recipe or data.")]


@app.command()
def sft(
    recipe: RecipeFile = None,
    data: Data = None,
    folder: Output = Path("runs"),
    steps: Steps = None,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    debug: Debug = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Fit one model to labelled examples. Run it again to resume; use the result with --model DIR."""
    if recipe is None and not debug:
        raise typer.BadParameter("Give a recipe, or --debug.")
    settings = load_recipe(recipe) if recipe else debug_recipe()
    settings = _overridden(settings, _given(learning_rate=learning_rate, batch_size=batch_size, seed=seed))
    with output.long_work() as progress:
        if settings.task == "judge":
            from facthop.train.judge import fit_judge

            weights = fit_judge(settings, data, folder, progress)
        elif settings.task == "relations":
            from facthop.train.relations import fit_relations

            weights = fit_relations(settings, folder, progress)
        else:
            with _train_extra():
                from facthop.train.sft import train
            weights = train(settings, data, folder, steps or (_DEBUG_STEPS if debug else None))
    output.result({"task": settings.task, "weights": str(weights)}, f"Wrote {weights}.", as_json)


@app.command()
def graph(
    recipe: RecipeFile = None,
    data: Data = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="Your questions about --kb.")] = None,
    sample: Annotated[int, Option(min=0, metavar="N", help="Make up this many questions from --kb.")] = 0,
    graph_model: Annotated[str | None, Option(help="Start from this network, in place of the recipe's.")] = None,
    folder: Output = Path("runs"),
    epochs: Annotated[int | None, Option(min=0, metavar="N", help="Overrides the recipe.")] = None,
    steps: Steps = None,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    split: options.Split = None,
    split_validation: Annotated[str | None, Option(metavar="contiguous|metis", help="Split only to validate.")] = None,
    wandb: Annotated[str | None, Option(metavar="PROJECT", help="Log to Weights & Biases.")] = None,
    debug: Debug = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune the graph network. Run it again to resume; use the result with --graph-model DIR."""
    from facthop.train.graph import recipe as recipes

    if not (recipe or debug or questions or sample):
        raise typer.BadParameter("Give a recipe, --questions FILE, --sample N or --debug.")
    for flag, partitioner in (("--split", split), ("--split-validation", split_validation)):
        options.check_choice(flag, partitioner, PARTITIONERS)
    is_own = bool(questions or sample)
    settings = recipes.load_recipe(recipe or recipes.DEBUG) if recipe or not is_own else recipes.GraphRecipe()
    changes = _given(epochs=epochs, learning_rate=learning_rate, batch_size=batch_size, seed=seed)
    changes |= {"start_from": graph_model, "network": None, "warm_up_epochs": 0} if graph_model else {}
    with _train_extra():
        from facthop.train.graph.run import Options, train_graph
    steps = steps or (_DEBUG_STEPS if debug else None)
    given = Options(folder, data, kb, questions, sample, steps, split, split_validation, wandb)
    with output.long_work() as progress:
        trained = train_graph(_overridden(settings, changes), given, progress)
    if trained:
        weights, scores = trained
        unchecked = " No question was held out, so nothing shows that it is better; measure it with `facthop eval`."
        said = (
            f" On held-out questions, its MRR is {scores['mrr']:.3f}, from step {scores['step']}."
            if scores
            else unchecked
        )
        output.result(
            {"task": "graph", "weights": str(weights), "held_out": scores}, f"Wrote {weights}.{said}", as_json
        )


@app.command()
def agent(
    recipe: RecipeFile = None,
    data: Data = None,
    questions: Annotated[list[Path] | None, Option(metavar="FILE", help="About --kb; may be repeated.")] = None,
    sample: Annotated[int, Option(min=0, metavar="N", help="Make up this many questions from --kb.")] = 0,
    model: Annotated[str | None, Option(help="A causal language model to tune, in place of the recipe's.")] = None,
    folder: Output = Path("runs"),
    steps: Steps = None,
    learning_rate: LearningRate = None,
    batch_size: BatchSize = None,
    seed: Seed = None,
    debug: Debug = False,
    sparql: options.Sparql = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune the agent's planner. Run it again to resume; use the result with --planner DIR."""
    from facthop.train.agent import recipe as recipes

    if not (recipe or debug or questions or sample):
        raise typer.BadParameter("Give a recipe, --questions FILE, --sample N or --debug.")
    is_own = bool(questions or sample)
    settings = recipes.load_recipe(recipe or recipes.DEBUG) if recipe or not is_own else recipes.AgentRecipe()
    settings = _overridden(settings, _given(model=model, learning_rate=learning_rate, batch_size=batch_size, seed=seed))
    with _train_extra():
        from facthop.train.agent.run import train_agent
        from facthop.train.agent.sources import Given
    given = Given(folder, data, kb, sparql, questions or (), sample, steps or (_DEBUG_STEPS if debug else None))
    with output.long_work() as progress:
        trained = train_agent(settings, given, progress)
    if trained:
        weights, figures = trained
        said = "".join(f"\n  {name.replace('_', ' ')}: {figure:g}" for name, figure in figures.items())
        output.result({"task": "agent", "weights": str(weights), **figures}, f"Wrote {weights}.{said}", as_json)


def _given(**flags: Any) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value is not None}


def _overridden(settings: Any, changes: dict[str, Any]) -> Any:
    try:
        return replace(settings, **changes)
    except ValueError as error:
        raise typer.BadParameter(f"{error}.") from error


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ModelError(f"Training needs {error.name}. Run `pip install 'facthop[train]'`.") from error
