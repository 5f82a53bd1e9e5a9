"""One run of `train tables`: the network, then its confidence on examples that were held out."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from pathlib import Path

import numpy as np
from pydantic import PositiveInt
from pydantic.dataclasses import dataclass
from safetensors.numpy import save_file

from facthop.evaluate.table_answers import is_right
from facthop.methods.kg_agent.tables.confidence import features_of, with_confidence
from facthop.methods.kg_agent.tables.encoding import Encoding
from facthop.methods.kg_agent.tables.network import ensemble_of, networks_in
from facthop.methods.kg_agent.tables.planner import Plan, TablePlanner, load_weights, run_sketch
from facthop.models.protocols import Vectors
from facthop.models.registry import BUILT_IN, SHIPPED, TABLES_FILE
from facthop.train.common.recipes import CONFIG, parse_settings, read_settings
from facthop.train.kg_agent.tables.examples import Example
from facthop.train.kg_agent.tables.sources import Sources, executor_for
from facthop.train.kg_agent.tables.trainer import encoded, fit_confidence, fit_network

_FREE, _STATEMENTS = 2.2, 0.28  # questions of those kinds that are drawn for each one from the grammar
_SNAPSHOTS = 2  # the network as it was after each of the last epochs, which together are the ensemble

Trial = tuple[Plan, Sequence[str]]
"""A held-out question's plan and its right answer, which is empty if it has none."""


@dataclass(frozen=True, config=CONFIG)
class TablesRecipe:
    """The first three are counts of questions to make up. `repeats` is how often an epoch has each of
    WikiTableQuestions', and `wrong_cost` how many right answers one wrong answer is worth."""

    written: PositiveInt = 36_000
    on_real_tables: int = 6000
    about_prose: int = 1600
    repeats: int = 2
    examples: Path = Path("data")
    held_out: list[str] = field(default_factory=list)
    start_from: str | None = None
    epochs: PositiveInt = 2
    batch_size: PositiveInt = 32
    learning_rate: float = 2e-3
    wrong_cost: float = 1.0
    seed: int = 0


def load_recipe(path: Path) -> TablesRecipe:
    return parse_settings(TablesRecipe, read_settings(path, examples="data"), path, "tables")


def train_tables(
    recipe: TablesRecipe, data: Path | None, output: Path, steps: int | None
) -> tuple[Path, dict[str, float]]:
    """The planner's file, and its figures on what was held out. Without `data`, only the written sheets teach it."""
    encoding = Encoding()
    sources = Sources(recipe.examples, data, recipe.held_out, encoding, recipe.seed)
    written = sources.written(recipe.written)
    made = [*written, *sources.on_real_tables(recipe.on_real_tables), *sources.spider()]
    made += [*sources.free(int(_FREE * recipe.written)), *sources.on_statements(int(_STATEMENTS * recipe.written))]
    made += sources.about_prose(recipe.about_prose, [each.view for each in written])
    real = list(encoded(sources.wikitables(), encoding))
    examples = [*encoded(made, encoding), *[each for each in real if each.sketches] * recipe.repeats]
    examples += [each for each in real if not each.sketches][::2]
    folder = recipe.start_from and (SHIPPED if recipe.start_from == BUILT_IN else Path(recipe.start_from))
    networks = networks_in(load_weights(Path(folder, TABLES_FILE))) if folder else []
    for seed in range(recipe.seed, recipe.seed + recipe.epochs):
        start, size, rate = networks[-1] if networks else None, recipe.batch_size, recipe.learning_rate
        networks.append(fit_network(examples, start, size=size, rate=rate, seed=seed, most=steps))
    weights = ensemble_of(networks[-_SNAPSHOTS:])
    held_out = {
        "written": sources.written(recipe.written // 40, is_held_out=True),
        "statements": sources.on_statements(recipe.written // 100),
        "everyday": sources.everyday(),
        "wikitables": sources.wikitables(is_held_out=True),
    }
    trials = {name: tried(weights, own, encoding) for name, own in held_out.items() if own}
    weights, figures = calibrated(weights, trials, recipe.wrong_cost)
    output.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.astype(np.float16) for name, tensor in weights.items()}, output / TABLES_FILE)
    return output / TABLES_FILE, figures


def tried(weights: Mapping[str, Vectors], examples: Sequence[Example], encoding: Encoding) -> list[Trial]:
    """Each example's plan and right answer, from the planner that answers users."""
    planner, trials = TablePlanner({**weights, "threshold": np.zeros(1, np.float32)}, encoding), []
    encoding.prepare([each.question for each in examples], {each.view for each in examples})
    for each in examples:
        plan = planner.plan(each.question, each.view, executor := executor_for(each.view))
        wanted = run_sketch(each.sketches[0], each.view, plan.mentions, executor) if each.sketches else None
        trials.append((plan, wanted.members if wanted else each.answers))
    return trials


def calibrated(
    weights: Mapping[str, Vectors], trials: Mapping[str, list[Trial]], wrong_cost: float
) -> tuple[dict[str, Vectors], dict[str, float]]:
    """The weights with the confidence's own. An answer is worth giving from the confidence at which it gains as much
    as it risks, which is the threshold."""
    every = [trial for own in trials.values() for trial in own if trial[0].candidates]
    labels = [[is_right(each.members, wanted) for each in plan.candidates] for plan, wanted in every]
    fitted = {**weights, **fit_confidence([features_of(plan) for plan, _ in every], labels, 0)}
    figures = {"threshold": (threshold := wrong_cost / (1 + wrong_cost))}
    for name, own in trials.items():
        plans = [(with_confidence(plan, fitted), wanted) for plan, wanted in own]
        given = [(plan.answer(threshold), wanted) for plan, wanted in plans]
        right = sum(is_right(found.members, wanted) if found else not wanted for found, wanted in given)
        wrong = sum(not is_right(found.members, wanted) for found, wanted in given if found)
        figures |= {
            f"{name}_right": round(100 * right / len(own), 1),
            f"{name}_wrong": round(100 * wrong / len(own), 1),
        }
    return fitted | {"threshold": np.array([threshold], np.float32)}, figures
