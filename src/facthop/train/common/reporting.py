"""Where a run's figures go: the log and, if a project is named, Weights & Biases."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from facthop.errors import ModelError

log = logging.getLogger(__name__)

Report = Callable[[dict[str, Any]], None]
"""Takes figures, among them the `stage` and the `step`."""


@contextmanager
def reporting(project: str | None, is_leader: bool, run: str, settings: dict[str, Any]) -> Iterator[Report]:
    """A function that reports figures while the context lasts. `project` may be written as entity/project."""
    wandb_run = None
    if project and is_leader:
        try:
            import wandb
        except ImportError as error:
            raise ModelError("--wandb needs its client. Run `pip install wandb`.") from error
        entity, _, name = project.rpartition("/")
        try:
            wandb_run = wandb.init(entity=entity or None, project=name, id=run, resume="allow", config=settings)
        except wandb.Error as error:
            raise ModelError(f"Weights & Biases refused: {error} Run `wandb login`, or leave out --wandb.") from error

    def report(figures: dict[str, Any]) -> None:
        stage, step, rest = figures["stage"], figures["step"], {n: v for n, v in figures.items() if n != "stage"}
        if is_leader:
            summary = ", ".join(f"{name} {value:.4g}" for name, value in rest.items() if name != "step")
            log.info("%s, step %d: %s", stage, step, summary)
        if wandb_run:
            wandb_run.log({f"{stage}/{name}": value for name, value in rest.items()})

    try:
        yield report
    finally:
        if wandb_run:
            wandb_run.finish()
