"""The `facthop train` commands of the two-phase protocol."""

from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from facthop.cli import options, output
from facthop.cli.train import flags
from facthop.errors import InputError
from facthop.methods.kbevo.index import Embed, with_cache
from facthop.methods.kbevo.phases import TwoPhase
from facthop.models import hub
from facthop.models.llm.decoding import Sampling
from facthop.models.registry import Models
from facthop.train.kbevo.curriculum import write_tiers
from facthop.train.kbevo.examples import write_trajectories
from facthop.train.kbevo.recipe import DEBUG, OWN, GrpoRecipe, Place, SftRecipe, load_recipe, load_site
from facthop.train.kbevo.rollouts import Sampler
from facthop.train.kbevo.tasks import load_tasks
from facthop.train.kbevo.world import EXAMPLE_PAIRS, write_world

_TRIAL = {"steps": 2, "batch_size": 2, "validation": 2}
_TRIAL_EXAMPLES, _TRIAL_NAMES = 100, 5


def _embed() -> Embed:
    return with_cache(Models().encoder(hub.ENCODER.name).encode)


def place_for(folder: Path, data: Path | None, wandb: str | None, site: Path | None) -> Place:
    """A run's folders. Flags win over the site file, and a relative --output lies below its `runs`."""
    saved = load_site(site)
    runs = Path(saved.runs).expanduser()
    return Place(runs / folder, data or Path(saved.data).expanduser(), wandb or saved.wandb, runs)


def _with_trial_world(place: Place) -> Place:
    from facthop.train.common.causal_trainer import join

    accelerator = join()
    if accelerator.is_main_process:
        write_world(place.output / "world", _TRIAL_EXAMPLES, _embed(), 0, _TRIAL_NAMES)
    accelerator.wait_for_everyone()
    return replace(place, data=place.output / "world")


def run_sft(
    recipe: Path | None, hardware: Path | None, changes: dict[str, Any], place: Place, debug: bool, as_json: bool
) -> None:
    settings = load_recipe(SftRecipe, recipe or DEBUG / "two-phase.toml", hardware)
    is_pretrained = "model" in changes
    changes = (
        (_TRIAL if debug and (recipe or is_pretrained) else {}) | changes | ({"new_model": {}} if is_pretrained else {})
    )
    with flags.train_extra():
        from facthop.train.common.causal_trainer import leave
        from facthop.train.kbevo.sft import train_sft
    with output.long_work():
        figures = train_sft(flags.overridden(settings, changes), place if recipe else _with_trial_world(place))
    leave()
    _show("two-phase", place.output, figures, as_json)


def grpo(
    recipe: flags.RecipeFile = None,
    data: flags.Data = None,
    questions: Annotated[Path | None, Option(metavar="FILE", help="Your questions and answers about --kb.")] = None,
    model: flags.StartModel = None,
    folder: flags.Output = Path("runs"),
    steps: flags.Steps = None,
    learning_rate: flags.LearningRate = None,
    batch_size: flags.BatchSize = None,
    seed: flags.Seed = None,
    hardware: flags.Hardware = None,
    site: flags.Site = None,
    wandb: flags.Wandb = None,
    debug: flags.Debug = False,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Reinforce both phases of a two-phase model. Run it again to resume; use the result with --model DIR."""
    if not (recipe or questions or debug):
        raise BadParameter("Give a recipe, --questions FILE or --debug.")
    place, is_invented = place_for(folder, data, wandb, site), not (recipe or questions)
    settings = load_recipe(GrpoRecipe, recipe or (OWN if questions else DEBUG / "grpo.toml"), hardware)
    changes = flags.given(model=model, steps=steps, learning_rate=learning_rate, batch_size=batch_size, seed=seed)
    with flags.train_extra():
        from facthop.train.common.causal_trainer import leave
        from facthop.train.kbevo.grpo import train_grpo
        from facthop.train.kbevo.sft import train_sft
    with output.long_work() as progress:
        if is_invented:
            place = _with_trial_world(place)
        if is_invented and not model:
            start = replace(place, output=place.output / "sft")
            train_sft(load_recipe(SftRecipe, DEBUG / "two-phase.toml"), start)
            changes["model"] = str(start.output)
        if not (questions or settings.questions):
            raise InputError(f"{recipe} names no questions. Add them to it, or give --questions.")
        tasks = load_tasks(str(questions or place.source(settings.questions)), kb, progress)
        held_out = {"validation": min(max(len(tasks) // 5, 1), settings.validation)} if questions else {}
        settings = flags.overridden(settings, held_out | (_TRIAL if debug and not is_invented else {}) | changes)
        figures = train_grpo(settings, place, tasks)
    leave()
    _show("grpo", place.output, figures, as_json)


def _show(task: str, folder: Path, figures: dict[str, Any] | None, as_json: bool) -> None:
    if figures is not None:
        before, after = figures.get("before", {}), figures.get("after", {})
        message = "".join(f"\n  held-out {name}: {before[name]:.3g} before, {after[name]:.3g} after" for name in after)
        output.result({"task": task, "weights": str(folder), **figures}, f"Wrote {folder}.{message}", as_json)


def examples(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Questions, or passages with their triples.")],
    target: Annotated[Path, Option("--output", metavar="FILE", help="Receives them.")] = Path("trajectories.json"),
    model: Annotated[str | None, Option(help="The teacher. Default: none; the files' gold labels are used.")] = None,
    base_url: options.BaseUrl = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Use this many rows of each file.")] = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Make supervised examples for both phases. With a teacher, run it again to resume."""
    from facthop.train.kbevo.teacher import gold_examples, taught_examples

    with output.long_work() as progress, closing(Models(model, base_url)) as models:
        if not model:
            made = gold_examples(files, limit, _embed(), progress)
        elif teacher := TwoPhase(models.two_phase) if models.two_phase else models.chat:
            tasks = [task for path in files for task in load_tasks(str(path), kb, progress)[:limit]]
            made = taught_examples(tasks, teacher, _embed(), target.with_suffix(".log.jsonl"), progress)
        else:
            raise InputError(f"{model} cannot teach. Name a chat model or a two-phase model.")
    write_trajectories(target, made)
    counts = Counter(each.phase for each in made)
    message = f"Wrote {counts[1]:,} examples of the first phase and {counts[2]:,} of the second to {target}."
    output.result({"path": str(target), "phase_1": counts[1], "phase_2": counts[2]}, message, as_json)


def tiers(
    questions: Annotated[str, Argument(help="A file of questions, or hotpotqa-train.")],
    model: Annotated[str, Option(help="The two-phase model that tries them.")],
    target: Annotated[Path, Option("--output", metavar="FILE", help="Receives the scores.")] = Path("tiers.json"),
    rollouts: Annotated[int, Option(min=1, metavar="N", help="Tries of each question.")] = 4,
    base_url: options.BaseUrl = None,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Count how often each question is answered right, for a curriculum. Run it again to resume."""
    with output.long_work() as progress, closing(Models(model, base_url)) as models:
        if not models.two_phase:
            raise InputError(f"{model} is not a two-phase model. Give a kbevo preset, or a folder from `train sft`.")
        sampler = Sampler(TwoPhase(models.two_phase, Sampling(), GrpoRecipe.max_tokens), _embed())
        counts = Counter(write_tiers(load_tasks(questions, kb, progress), sampler, rollouts, target, progress))
    message = ", ".join(f"{counts[score]:,} with {score}" for score in sorted(counts))
    output.result({"path": str(target), "scores": dict(sorted(counts.items()))}, f"Wrote {target}: {message}.", as_json)


def invent(
    folder: Annotated[Path, Option("--output", metavar="DIR", help="Receives the files.")] = Path("world"),
    lessons: Annotated[int, Option(min=1, metavar="N", help="Supervised examples of each phase.")] = EXAMPLE_PAIRS,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the people and their facts.")] = 0,
    kb: options.Kb = options.DEFAULT_KB,
    as_json: options.Json = False,
) -> None:
    """Write a world of invented people, on which both stages of training run on a CPU."""
    with output.long_work():
        counts = write_world(folder, lessons, _embed(), seed)
    output.result({"path": str(folder), **counts}, f"Wrote {folder}.", as_json)
