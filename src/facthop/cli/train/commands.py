"""`facthop train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from facthop.cli import options, output
from facthop.cli.train import flags, index, kbevo
from facthop.methods.g_reasoner.network.backends import PARTITIONERS
from facthop.train.builtin.recipe import debug_recipe, load_recipe
from facthop.train.common.recipes import read_settings

app = typer.Typer(help="Train and fine-tune models.", no_args_is_help=True)

_DEBUG_STEPS = 10


@app.command()
def sft(
    recipe: flags.RecipeFile = None,
    data: flags.Data = None,
    folder: flags.Output = Path("runs"),
    steps: flags.Steps = None,
    learning_rate: flags.LearningRate = None,
    batch_size: flags.BatchSize = None,
    seed: flags.Seed = None,
    model: flags.StartModel = None,
    hardware: flags.Hardware = None,
    site: flags.Site = None,
    wandb: flags.Wandb = None,
    debug: flags.Debug = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Fit one model to labelled examples. Run it again to resume; use the result with --model DIR."""
    if recipe is None and not debug:
        raise typer.BadParameter("Give a recipe, or --debug.")
    changes = flags.given(learning_rate=learning_rate, batch_size=batch_size, seed=seed)
    if read_settings(recipe).get("task") == "two-phase" if recipe else model:
        changes |= flags.given(model=model, steps=steps)
        return kbevo.run_sft(recipe, hardware, changes, kbevo.place_for(folder, data, wandb, site), debug, as_json)
    if model or hardware or site or wandb:
        raise typer.BadParameter("--model, --hardware, --site and --wandb apply only to two-phase recipes.")
    settings = flags.overridden(load_recipe(recipe) if recipe else debug_recipe(), changes)
    with output.long_work() as progress:
        if settings.task == "kinds":
            from facthop.train.builtin.question_kinds import fit_kinds

            weights = fit_kinds(settings, data, folder)
        elif settings.task == "requests":
            from facthop.train.builtin.requests import fit_requests

            weights = fit_requests(settings, data, folder)
        elif settings.task == "phrases":
            from facthop.train.builtin.phrases import fit_phrases

            weights = fit_phrases(settings, data, folder)
        elif settings.task == "calibrator":
            from facthop.train.builtin.calibrator import fit_calibrator

            weights = fit_calibrator(settings, data, folder, progress)
        elif settings.task == "relations":
            from facthop.train.builtin.relations import fit_relations

            weights = fit_relations(settings, folder, progress)
        else:
            with flags.train_extra():
                from facthop.train.builtin.sft import train
            weights = train(settings, data, folder, steps or (_DEBUG_STEPS if debug else None))
    output.result({"task": settings.task, "weights": str(weights)}, f"Wrote {weights}.", as_json)


@app.command()
def graph(
    recipe: flags.RecipeFile = None,
    data: flags.Data = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="Your questions about --kb.")] = None,
    sample: Annotated[int, Option(min=0, metavar="N", help="Make up this many questions from --kb.")] = 0,
    graph_model: Annotated[str | None, Option(help="Start from this network, in place of the recipe's.")] = None,
    folder: flags.Output = Path("runs"),
    epochs: Annotated[int | None, Option(min=0, metavar="N", help="Overrides the recipe.")] = None,
    steps: flags.Steps = None,
    learning_rate: flags.LearningRate = None,
    batch_size: flags.BatchSize = None,
    seed: flags.Seed = None,
    split: options.Split = None,
    split_validation: Annotated[str | None, Option(metavar="contiguous|metis", help="Split only to validate.")] = None,
    wandb: flags.Wandb = None,
    debug: flags.Debug = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune the graph network. Run it again to resume; use the result with --graph-model DIR."""
    from facthop.train.g_reasoner import recipe as recipes

    if not (recipe or debug or questions or sample):
        raise typer.BadParameter("Give a recipe, --questions FILE, --sample N or --debug.")
    for flag, partitioner in (("--split", split), ("--split-validation", split_validation)):
        options.check_choice(flag, partitioner, PARTITIONERS)
    is_own = bool(questions or sample)
    settings = recipes.load_recipe(recipe or recipes.DEBUG) if recipe or not is_own else recipes.GraphRecipe()
    changes = flags.given(epochs=epochs, learning_rate=learning_rate, batch_size=batch_size, seed=seed)
    changes |= {"start_from": graph_model, "network": None, "warm_up_epochs": 0} if graph_model else {}
    with flags.train_extra():
        from facthop.train.g_reasoner.run import Options, train_graph
    steps = steps or (_DEBUG_STEPS if debug else None)
    given = Options(folder, data, kb, questions, sample, steps, split, split_validation, wandb)
    with output.long_work() as progress:
        trained = train_graph(flags.overridden(settings, changes), given, progress)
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
    recipe: flags.RecipeFile = None,
    data: flags.Data = None,
    questions: Annotated[list[Path] | None, Option(metavar="FILE", help="About --kb; may be repeated.")] = None,
    sample: Annotated[int, Option(min=0, metavar="N", help="Make up this many questions from --kb.")] = 0,
    model: flags.StartModel = None,
    folder: flags.Output = Path("runs"),
    steps: flags.Steps = None,
    learning_rate: flags.LearningRate = None,
    batch_size: flags.BatchSize = None,
    seed: flags.Seed = None,
    debug: flags.Debug = False,
    sparql: options.Sparql = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Train or fine-tune the agent's planner. Run it again to resume; use the result with --planner DIR."""
    from facthop.train.kg_agent import recipe as recipes

    if not (recipe or debug or questions or sample):
        raise typer.BadParameter("Give a recipe, --questions FILE, --sample N or --debug.")
    is_own = bool(questions or sample)
    settings = recipes.load_recipe(recipe or recipes.DEBUG) if recipe or not is_own else recipes.AgentRecipe()
    settings = flags.overridden(
        settings, flags.given(model=model, learning_rate=learning_rate, batch_size=batch_size, seed=seed)
    )
    with flags.train_extra():
        from facthop.train.common.causal_trainer import leave
        from facthop.train.kg_agent.run import train_agent
        from facthop.train.kg_agent.sources import Given
    given = Given(folder, data, kb, sparql, questions or (), sample, steps or (_DEBUG_STEPS if debug else None))
    with output.long_work() as progress:
        trained = train_agent(settings, given, progress)
    leave()
    if trained:
        weights, figures = trained
        said = "".join(f"\n  {name.replace('_', ' ')}: {figure:g}" for name, figure in figures.items())
        output.result({"task": "agent", "weights": str(weights), **figures}, f"Wrote {weights}.{said}", as_json)


@app.command()
def tables(
    recipe: Annotated[Path, typer.Argument(help="A TOML file, such as recipes/tables.toml.")],
    data: flags.Data = None,
    folder: flags.Output = Path("runs"),
    steps: flags.Steps = None,
    as_json: options.Json = False,
) -> None:
    """Train the planner for questions about tables. Use the result with --planner DIR."""
    with flags.train_extra():
        from facthop.train.kg_agent.tables import run
    weights, figures = run.train_tables(run.load_recipe(recipe), data, folder, steps)
    said = "".join(f"\n  {name.replace('_', ' ')}: {figure:g}" for name, figure in figures.items())
    output.result({"task": "tables", "weights": str(weights), **figures}, f"Wrote {weights}.{said}", as_json)


for command in (kbevo.grpo, kbevo.examples, kbevo.tiers, kbevo.invent, index.index):
    app.command()(command)
