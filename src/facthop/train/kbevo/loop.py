"""What both trainers do around a step: the schedule, validation, checkpoints, the history and the result."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator

from facthop.errors import InputError
from facthop.evaluate.run import digest
from facthop.train.common.causal_trainer import Layout, Learner, cosine_schedule
from facthop.train.common.reporting import reporting
from facthop.train.kbevo.policy import Policy
from facthop.train.kbevo.recipe import HARDWARE, CommonRecipe, Place

Figures = dict[str, float]

CHECKPOINT, HISTORY = "two-phase.checkpoint", "history.jsonl"
_LOG_LINES = 100  # of the log, in a whole run


def learner_for(policy: Policy, recipe: CommonRecipe, accelerator: Accelerator, place: Place) -> Learner:
    if recipe.model and Path(place.model(recipe.model)).resolve() == place.output.resolve():
        raise InputError(f"{place.output} holds the model that training starts from. Choose another --output.")
    layout = Layout(recipe.device_batch_size, recipe.sharded, recipe.gradient_checkpointing)
    return Learner(policy.model, accelerator, layout, recipe.rank, recipe.weight_decay, policy.new_tokens)


def fit(
    policy: Policy,
    learner: Learner,
    recipe: CommonRecipe,
    place: Place,
    data: Any,
    take_step: Callable[[int, float], Figures],
    validate: Callable[[], Figures],
) -> dict[str, Any] | None:
    """Runs the steps and writes the model. The first process returns the held-out figures before and after. `take_step`
    gets the step's number and learning rate. All its randomness derives from that number, so a resumed run equals an
    unbroken one."""
    settings = {name: value for name, value in asdict(recipe).items() if name not in HARDWARE}
    run, checkpoint = digest([settings, data]), place.output / CHECKPOINT
    is_leader = learner.accelerator.is_main_process
    place.output.mkdir(parents=True, exist_ok=True)
    history: list[dict[str, Any]] = learner.resume(checkpoint, run).get("history", [])
    with reporting(place.wandb, is_leader, digest([run, str(place.output)]), settings) as report:

        def record_validation(step: int) -> None:
            if figures := validate():
                history.append({"stage": "validation", "step": step, **figures})
                report(history[-1])

        if not history:
            record_validation(0)
        recent: list[Figures] = []
        for step in range(history[-1]["step"] if history else 0, recipe.steps):
            torch.manual_seed(recipe.seed + step)
            recent.append(take_step(step, recipe.learning_rate * cosine_schedule(step, recipe.steps, recipe.warm_up)))
            history.append({"stage": "train", "step": (done := step + 1), **recent[-1]})
            if done % max(recipe.steps // _LOG_LINES, 1) == 0:
                report(history[-1] | {name: fmean(figures[name] for figures in recent) for name in recent[-1]})
                recent.clear()
            if done % recipe.validate_every == 0 or done == recipe.steps:
                record_validation(done)
            if done % recipe.save_every == 0:
                learner.save(checkpoint, run, {"history": history})
    policy.write(learner, place.output)
    learner.accelerator.wait_for_everyone()
    if not is_leader:
        return None
    (place.output / HISTORY).write_text("".join(json.dumps(row) + "\n" for row in history), encoding="utf-8")
    checkpoint.unlink(missing_ok=True)
    held_out = [
        {n: v for n, v in row.items() if n not in ("stage", "step")} for row in history if row["stage"] != "train"
    ]
    return {"before": held_out[0], "after": held_out[-1]} if held_out else {}
