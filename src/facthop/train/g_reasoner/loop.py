"""The training loop that every stage shares: steps, validation, the best weights, and resuming."""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import torch
from safetensors.torch import load_file, save_file

from facthop.errors import InputError
from facthop.methods.g_reasoner.network.inputs import Floats
from facthop.methods.g_reasoner.network.partition import DeviceGraph
from facthop.methods.g_reasoner.network.process_group import ProcessGroup
from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
from facthop.models.devices import has_fast_bfloat16, mixed_precision
from facthop.records import Progress
from facthop.train.common import checkpoints
from facthop.train.g_reasoner.losses import Targets, loss_of
from facthop.train.g_reasoner.recipe import GraphRecipe, Loss

Scores = dict[str, float]

_SAVE_EVERY = 100
_WARM_UP = 0.1


@dataclass(frozen=True)
class Batch:
    graph: DeviceGraph
    questions: Any
    starts: Any
    targets: dict[str, Targets]


class Stage(Protocol):
    """What a stage trains on. Every process sees the same steps; its batch is its share of one."""

    steps_per_epoch: int

    @property
    def losses(self) -> Sequence[Loss]: ...

    def batches(self, first: int, end: int) -> Iterator[Batch | None]:
        """A batch for each step; None where this process has no question left."""

    def validate(self, model: TorchNetwork) -> Scores:
        """Means over the held-out questions, with "mrr" among them; nothing if there are none."""


@dataclass(frozen=True)
class Trainer:
    """Fits a network, stage by stage. `run` names the settings and the data, so that only the same run resumes."""

    recipe: GraphRecipe
    group: ProcessGroup
    output: Path
    run: str
    is_split: bool
    progress: Progress
    report: Callable[[dict[str, Any]], None]

    def fit(self, model: TorchNetwork, stage: Stage, stage_name: str, steps: int) -> Scores:
        """Leaves the model with its best weights, which may be those that it came with, and returns their scores."""
        recipe, weights = self.recipe, dict(model.named_parameters())
        optimizer = torch.optim.AdamW(weights.values(), weight_decay=recipe.weight_decay, fused=True)
        checkpoint = self.output / f"graph-{stage_name}.checkpoint"
        notes = checkpoints.resume(checkpoint, self.run, weights, optimizer)
        self.group.barrier()  # none may read a checkpoint that another has already moved on
        notes = notes or self._validated(model, stage, stage_name, {"step": 0, "best": {}})
        every, recent = recipe.validate_every or stage.steps_per_epoch, []
        for step, batch in enumerate(stage.batches(notes["step"], steps), notes["step"] + 1):
            self.progress(f"Training ({stage_name})", step - 1, steps)
            share = min(step / (_WARM_UP * steps), (steps - step + 1) / ((1 - _WARM_UP) * steps), 1)
            optimizer.param_groups[0]["lr"] = recipe.learning_rate * (share if recipe.schedule == "linear" else 1)
            optimizer.zero_grad()
            recent.append(self.gradients(model, batch, stage.losses))
            if recipe.clip:
                torch.nn.utils.clip_grad_norm_(weights.values(), recipe.clip)
            optimizer.step()
            notes["step"], is_due = step, step % every == 0 or step == steps
            if is_due:
                notes = self._validated(model, stage, stage_name, notes)
            if is_due or step % _SAVE_EVERY == 0:
                self.report({"stage": stage_name, "step": step, "loss": fmean(recent)})
                recent = []
                if self.group.rank == 0:
                    checkpoints.save(checkpoint, self.run, weights, optimizer, notes)
        self.progress(f"Training ({stage_name})", steps, steps)
        if notes["best"] and self.group.rank == 0:
            model.load_state_dict(load_file(self._best(stage_name, notes["best"]["step"])))
        for weight in weights.values():
            self.group.broadcast(weight.data)
        return dict(notes["best"])

    def gradients(self, model: TorchNetwork, batch: Batch | None, losses: Sequence[Loss]) -> float:
        """Sets the gradients to those of the whole step's mean loss, on every process, and returns that loss."""
        group, precision = self.group, self.recipe.precision
        totals, counts = torch.zeros((2, len(losses)), device=group.device)
        if batch:
            is_mixed = precision == "mixed" or (precision == "auto" and has_fast_bfloat16(group.device))
            with mixed_precision(group.device, enabled=is_mixed):
                logits = batch.graph.logits(model, batch.questions, batch.starts)
            parts = [loss_of(loss, logits, batch.targets[loss.nodes]) for loss in losses]
            totals, counts = (torch.stack(column) for column in zip(*parts, strict=True))
        counts = counts.float() if self.is_split else group.all_reduce(counts.float())
        value = (totals / counts.clamp(min=1) * totals.new_tensor([loss.weight for loss in losses])).sum()
        if batch:
            value.backward()
        if group.size > 1:
            for weight in model.parameters():
                weight.grad = group.all_reduce(torch.zeros_like(weight) if weight.grad is None else weight.grad)
        mean = value.detach() if self.is_split else group.all_reduce(value.detach())
        if not mean.isfinite():
            raise InputError("The loss is no longer a number. Lower --learning-rate, and choose another --output.")
        return float(mean)

    def _validated(self, model: TorchNetwork, stage: Stage, stage_name: str, notes: dict[str, Any]) -> dict[str, Any]:
        with torch.no_grad():
            scores = stage.validate(model)
        if not scores:
            return notes
        self.report({"stage": stage_name, "step": notes["step"], **scores})
        if notes["best"] and scores["mrr"] <= notes["best"]["mrr"]:
            return notes
        if self.group.rank == 0:
            path = self._best(stage_name, notes["step"])
            path.parent.mkdir(exist_ok=True)
            save_file(model.state_dict(), path)
            # The checkpoint on disk still names the one before.
            needed = {path, self._best(stage_name, notes["best"].get("step", 0))}
            for old in set(path.parent.glob(f"{stage_name}-*")) - needed:
                old.unlink()
        return {**notes, "best": {**scores, "step": notes["step"]}}

    def _best(self, stage_name: str, step: int) -> Path:
        return self.output / "graph-best" / f"{stage_name}-{step}"

    def tidy(self) -> None:
        for checkpoint in self.output.glob("graph-*.checkpoint"):
            checkpoint.unlink()
        shutil.rmtree(self.output / "graph-best", ignore_errors=True)


def means(group: ProcessGroup, rows: Iterable[Scores], names: Sequence[str], *, is_distributed: bool) -> Scores:
    """Each score's mean over the rows that have it. With `is_distributed`, each process brings other rows."""
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value)
    sums = torch.tensor([[sum(columns[name]), len(columns[name])] for name in names], dtype=torch.float64)
    sums = group.all_reduce(sums.to(group.device)) if is_distributed else sums
    return {name: round(total / count, 5) for name, (total, count) in zip(names, sums.tolist(), strict=True) if count}


def rank_scores(ranks: Sequence[float]) -> Scores:
    """MRR and hits, from the filtered rank of each piece of a question's evidence."""
    return {"mrr": fmean(1 / rank for rank in ranks)} | {f"hits@{k}": fmean(r <= k for r in ranks) for k in (1, 3, 10)}


def filtered_scores(negatives: Floats, found: Iterable[Floats]) -> Scores:
    """MRR and hits, from the logits of the wrong nodes and those of each piece of evidence."""
    return rank_scores([1 + int((negatives >= own.max()).sum()) if len(own) else math.inf for own in found])


RANK_SCORES = tuple(rank_scores([1]))
