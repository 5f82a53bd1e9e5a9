"""One run of `train agent`."""

import json
import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator

from facthop.errors import InputError
from facthop.evaluate.run import digest
from facthop.methods.kg_agent.planning import confidence
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon
from facthop.methods.kg_agent.reasoner import Agent
from facthop.models import hub
from facthop.models.pointer import load_weights
from facthop.models.registry import AGENT_FILE, AGENT_FOLDER, BUILT_IN, SHIPPED, Models
from facthop.records import Progress
from facthop.train.common.causal_trainer import join
from facthop.train.kg_agent import causal, pointer
from facthop.train.kg_agent.examples import Trajectory
from facthop.train.kg_agent.recipe import POINTER, AgentRecipe
from facthop.train.kg_agent.sources import Given, Sources

_HELD_OUT = 1200
_THRESHOLD = 0.5  # with no held-out domain and no planner to start from
_HOPELESS = -7.0  # the log-odds of a question with no program
_NEWTON_STEPS, _PENALTY = 30, 0.1


def train_agent(recipe: AgentRecipe, given: Given, progress: Progress) -> tuple[Path, dict[str, float]] | None:
    """The planner's file or folder, and figures of the run. Under accelerate, only the first process has a result."""
    accelerator = join()
    torch.manual_seed(recipe.seed)
    lexicon = Lexicon(Models().encoder(hub.ENCODER.name))
    target = given.output / (AGENT_FILE if recipe.model == POINTER else AGENT_FOLDER)
    if (other := given.output / (AGENT_FOLDER if recipe.model == POINTER else AGENT_FILE)).exists():
        raise InputError(f"{other} is another kind of planner. Choose another --output.")
    with ExitStack() as stack:
        sources = Sources(recipe, given, lexicon, stack, progress)
        run = digest([repr(recipe), repr(given), sources.notes, accelerator.num_processes])
        given.output.mkdir(parents=True, exist_ok=True)
        if recipe.model == POINTER:
            figures = _train_pointer(recipe, given.steps, sources, lexicon, accelerator, target, run)
        else:
            figures = causal.train(recipe, sources.pairs(), given.steps, accelerator, target, run)
    return (target, sources.notes | figures) if accelerator.is_main_process else None


def _train_pointer(
    recipe: AgentRecipe,
    most: int | None,
    sources: Sources,
    lexicon: Lexicon,
    accelerator: Accelerator,
    target: Path,
    run: str,
) -> dict[str, float]:
    model, threshold = pointer.TorchPointer(recipe.rank, lexicon, recipe.swapped_meanings), _THRESHOLD
    if recipe.start_from:
        start = (SHIPPED if recipe.start_from == BUILT_IN else Path(recipe.start_from)) / AGENT_FILE
        model.load(start)
        threshold = load_weights(start)[1]
    steps = math.ceil(recipe.questions * recipe.epochs / recipe.batch_size)
    checkpoint = target.with_suffix(".checkpoint")
    pointer.fit(model, sources.draw, recipe, min(steps, most or steps), accelerator, checkpoint, run)
    if not accelerator.is_main_process:
        return {}
    model.save(target, threshold)
    target.with_name(confidence.FILE).unlink(missing_ok=True)
    figures = measure(target.parent, sources.unseen(_HELD_OUT if most is None else 8)) if sources.held_out else {}
    checkpoint.unlink(missing_ok=True)
    return figures


def measure(folder: Path, trajectories: Iterable[Trajectory]) -> dict[str, float]:
    """Fits and saves the confidence, with the reasoner that answers users."""
    agent, features, rows = Agent(Models(planner=str(folder))), [], []
    for trajectory in trajectories:
        ranked = confidence.pooled(agent.outcomes(trajectory.wording.text, trajectory.graph, guess=True)[0], guess=True)
        wanted = trajectory.end.run.answers if trajectory.end.run.is_ended else []
        features.append(confidence.features_of(ranked) if ranked else [1.0, _HOPELESS, _HOPELESS])
        rows.append((bool(wanted), bool(wanted and ranked) and ranked[0].run.answers == wanted))
    given, (has_answer, is_right) = np.array(features), np.array(rows).T
    weights = np.zeros(given.shape[1])
    for _ in range(_NEWTON_STEPS):
        predicted = 1 / (1 + np.exp(-given @ weights))
        curvature = (given.T * predicted * (1 - predicted)) @ given + _PENALTY * np.eye(len(weights))
        weights -= np.linalg.solve(curvature, given.T @ (predicted - is_right) + _PENALTY * weights)
    (folder / confidence.FILE).write_text(json.dumps({"weights": weights.round(3).tolist()}) + "\n", encoding="utf-8")
    is_given = given @ weights >= 0
    hits = {
        "right_when_guessing": is_right[has_answer],
        "right": (is_right & is_given)[has_answer],
        "unknown_when_unanswerable": ~is_given[~has_answer],
    }
    return {name: round(100 * int(own.sum()) / max(len(own), 1), 1) for name, own in hits.items()}
