"""One run of `train agent`."""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import torch
from accelerate import Accelerator

from facthop.agent.pointing import Lexicon
from facthop.errors import InputError
from facthop.evaluate.run import digest
from facthop.models import hub
from facthop.models.choice import AGENT_FILE, AGENT_FOLDER, BUILT_IN, SHIPPED, Models
from facthop.models.pointer import load_weights
from facthop.reason.agent import Agent
from facthop.records import Progress
from facthop.train.agent import causal, pointer
from facthop.train.agent.lessons import Lesson
from facthop.train.agent.recipe import POINTER, AgentRecipe
from facthop.train.agent.sources import Given, Sources
from facthop.train.learner import join

_HELD_OUT = 1200
_THRESHOLD = 0.5  # with no held-out domain and no planner to start from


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
    accelerator.end_training()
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
    figures = measure(target.parent, sources.unseen(_HELD_OUT if most is None else 8)) if sources.held_out else {}
    model.save(target, figures.get("threshold", threshold))
    checkpoint.unlink(missing_ok=True)
    return figures


def measure(folder: Path, lessons: Iterable[Lesson]) -> dict[str, float]:
    """Fits the threshold at which right answers most outnumber wrong ones, with the reasoner that answers users."""
    agent, rows = Agent(Models(planner=str(folder))), []
    for lesson in lessons:
        answer = agent.answer(lesson.wording.text, lesson.graph, guess=True)
        wanted = lesson.end.run.answers if lesson.end.run.is_ended else []
        rows.append((answer.confidence, bool(wanted), bool(wanted) and sorted(answer.nodes) == wanted))

    def gain(threshold: float) -> int:
        return sum(1 if is_right else -1 for sure, _, is_right in rows if sure >= threshold)

    def share(hits: list[bool]) -> float:
        return round(100 * sum(hits) / max(len(hits), 1), 1)

    threshold = max((step / 20 for step in range(1, 19)), key=gain)
    return {
        "threshold": threshold,
        "right_when_guessing": share([is_right for _, has_answer, is_right in rows if has_answer]),
        "right": share([is_right and sure >= threshold for sure, has_answer, is_right in rows if has_answer]),
        "unknown_when_unanswerable": share([sure < threshold for sure, has_answer, _ in rows if not has_answer]),
    }
