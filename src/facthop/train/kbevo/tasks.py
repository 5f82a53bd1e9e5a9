"""The questions that GRPO practises on, with their passages, and which of them a step takes."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facthop.errors import InputError
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import given_name
from facthop.evaluate.questions import Question
from facthop.formats.limits import read_bytes
from facthop.knowledge_base import KnowledgeBase
from facthop.methods.kbevo.prompts import context_of
from facthop.records import Progress
from facthop.train.kbevo.recipe import GrpoRecipe

Passages = tuple[tuple[str, str], ...]

_SEARCHED, _KEPT = 10, 3  # passages of the user's base


@dataclass(frozen=True)
class Task:
    """A question with its answers, its `gold` passages, and `others` that may distract."""

    id: str
    question: str
    answers: tuple[str, ...]
    gold: Passages
    others: Passages

    def context(self, distractors: int, rng: random.Random) -> str:
        if not distractors:
            return context_of(self.gold)
        passages = [*self.gold, *rng.sample(self.others, min(distractors, len(self.others)))]
        return context_of(rng.sample(passages, len(passages)))


def load_tasks(source: str, kb: Path | None, progress: Progress) -> list[Task]:
    """The questions that have an answer. A question that comes without its passages gets them from the base."""
    questions = [question for question in load_dataset(source, None, 0, "train").questions if question.answers]
    tasks = {question.id: task for question in questions if (task := _own(question)).gold}
    if lacking := [question for question in questions if question.id not in tasks]:
        if kb is None or not kb.is_file():
            raise InputError(f"Question {lacking[0].id} of {source} has no passages. Give their base with --kb.")
        with KnowledgeBase(kb, progress=progress) as base:
            for number, question in enumerate(lacking, 1):
                tasks[question.id] = _searched(question, base)
                progress("Finding passages", number, len(lacking))
    if not (found := [tasks[question.id] for question in questions if tasks[question.id].gold]):
        raise InputError(f"{source} has no question with an answer and passages. Add documents, or other questions.")
    return found


def _own(question: Question) -> Task:
    gold = [p for p in question.paragraphs if p in question.supporting or not question.supporting]
    others = [paragraph for paragraph in question.paragraphs if paragraph not in gold]
    both = (tuple((p.title, p.text) for p in paragraphs if p.text) for paragraphs in (gold, others))
    return Task(question.id, question.text, question.answers, *both)


def _searched(question: Question, base: KnowledgeBase) -> Task:
    """The best passages, and first the best of each supporting document that the question names."""
    hits = base.search(question.text, k=_SEARCHED)
    names = [f"/{given_name(hit.passage.document)}" for hit in hits]
    own = [next((n for n, name in enumerate(names) if name.endswith(f"/{p.title}")), None) for p in question.supporting]
    order = dict.fromkeys([*(place for place in own if place is not None), *range(len(hits))])
    passages = tuple((hits[n].passage.header, hits[n].corrected or hits[n].passage.text) for n in order)
    kept = max(_KEPT, len(own))
    return Task(question.id, question.text, question.answers, passages[:kept], passages[kept:])


def split(tasks: Sequence[Task], recipe: GrpoRecipe) -> tuple[list[Task], list[Task]]:
    """The training and the validation tasks. As in the paper, they are shuffled as `datasets` does, and the last
    validate."""
    shuffled = [tasks[place] for place in np.random.default_rng(42).permutation(len(tasks))]
    cut = len(tasks) - recipe.validation
    if cut < 1:
        raise InputError(f"There are {len(tasks)} questions, and {recipe.validation} validate. Give more.")
    return shuffled[:cut][-recipe.most_questions :], shuffled[cut:]


class Schedule:
    """Epochs of shuffled questions. With tiers, the pool changes at set steps, whether or not an epoch has ended."""

    def __init__(self, tasks: list[Task], recipe: GrpoRecipe, tiers: Path | None) -> None:
        self._recipe, self._pools, self._starts = recipe, [tasks], [0]
        if tiers:
            scores = read_tiers(tiers)
            self._pools = [
                [t for t in tasks if low <= scores.get(t.id, -1) <= high] for low, high in recipe.tier_ranges
            ]
            self._starts += [round(share * recipe.steps) for share in recipe.tier_switches]
        for pool, (low, high) in zip(self._pools, recipe.tier_ranges, strict=False):
            if not pool:
                raise InputError(f"No question has a score from {low} to {high} in {tiers}. Widen tier_ranges.")

    def batch(self, step: int) -> list[Task]:
        stage = max(number for number, start in enumerate(self._starts) if start <= step)
        pool, size = self._pools[stage], self._recipe.batch_size
        places = range((step - self._starts[stage]) * size, (step - self._starts[stage] + 1) * size)
        epochs = {place // len(pool) for place in places}
        orders = {n: np.random.default_rng([self._recipe.seed, stage, n]).permutation(len(pool)) for n in epochs}
        return [pool[orders[place // len(pool)][place % len(pool)]] for place in places]


def read_tiers(path: Path) -> dict[str, int]:
    try:
        return {name: int(row["score"]) for name, row in json.loads(read_bytes(path))["results"].items()}
    except (InputError, ValueError, OverflowError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} holds no tier scores ({error}). `facthop train tiers` writes them.") from error
