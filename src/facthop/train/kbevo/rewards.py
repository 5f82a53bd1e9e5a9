"""Rewards of answers and of bases, and the advantages of both phases."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from facthop.evaluate.metrics import exact_match, f1
from facthop.methods.kbevo.phases import BuiltBase, Episode
from facthop.models.protocols import Triple
from facthop.train.kbevo.recipe import GrpoRecipe

Array = NDArray[np.float64]

_TRIPLES_A_CHARACTER = 0.005
_COVERAGE_HOPS, _COVERAGE_SIMILARITY, _UNCOVERED = 4, 0.35, -0.5
_MAX_DYNAMIC = 10


def ascii_f1(answer: str | None, gold_answers: Sequence[str]) -> float:
    """The paper's reward. It differs from the metric, and is 0 for an answer with no ASCII letter or digit."""
    said, wanted = (re.findall("[a-z0-9]+", text.lower()) for text in (answer or "", gold_answers[0]))
    shared = (Counter(said) & Counter(wanted)).total()
    return 2 * shared / (len(said) + len(wanted)) if shared else 0.0


def task_reward(episode: Episode, gold_answers: Sequence[str], recipe: GrpoRecipe) -> float:
    """The answer's score. One that the lookups do not support loses the share `grounded_reward`."""
    score = {"f1": f1, "ascii-f1": ascii_f1, "em": exact_match}[recipe.reward](episode.answer, gold_answers)
    return score * (1 - recipe.grounded_reward) if recipe.grounded_reward and not episode.is_grounded else score


@dataclass(frozen=True)
class Rewards:
    """The reward of one base, and of each answer from it."""

    base: float
    answers: list[float]


def rewards_of(
    built: BuiltBase | None, context: str, episodes: Sequence[Episode], gold_answers: Sequence[str], recipe: GrpoRecipe
) -> Rewards:
    scores = [task_reward(episode, gold_answers, recipe) for episode in episodes]
    answers = [
        score - (recipe.format_reward and not any(query for query, _ in episode.lookups))
        for score, episode in zip(scores, episodes, strict=True)
    ]
    if built is None:
        return Rewards(fmean(scores), answers)
    triples, base = built.triples, fmean(scores)
    if recipe.extra_reward == "utilisation":
        size = max(len(triples), _TRIPLES_A_CHARACTER * len(context), 1)
        found = (len({query for query, result in episode.lookups if result.hits}) for episode in episodes)
        base = fmean(score * min(count / size, 1) for score, count in zip(scores, found, strict=True))
    elif recipe.extra_reward == "size":
        base += len(triples) > _TRIPLES_A_CHARACTER * len(context)
    elif recipe.extra_reward == "coverage" and not is_covered(triples, episodes[0].question, gold_answers[0]):
        base += _UNCOVERED
    # Every line that is no triple, or repeats one, is commentary or a duplicate.
    return Rewards(base - (recipe.format_reward and (not triples or len(triples) < built.lines)), answers)


def is_covered(triples: Sequence[Triple], question: str, answer: str) -> bool:
    """Whether walking back from the answer reaches something that the question names."""
    reached = {answer.lower()}
    for _ in range(_COVERAGE_HOPS):
        earlier = {subject.lower() for subject, _, value in triples if value.lower() in reached}
        if any(ascii_f1(node, [question]) >= _COVERAGE_SIMILARITY for node in earlier):
            return True
        reached = earlier
    return False


def advantages(rewards: Sequence[Sequence[Rewards]], recipe: GrpoRecipe) -> tuple[Array, Array]:
    """The advantages of the bases, as [question, base], and of the answers, as [question, base, answer]."""
    bases = np.array([[each.base for each in question] for question in rewards])
    answers = np.array([[each.answers for each in question] for question in rewards])
    base_advantages = _normalised(bases, 1 if bases.shape[1] > 1 else 0, recipe.epsilon)
    # A base and its only answer stand or fall together.
    answer_advantages = (
        base_advantages[:, :, None] if answers.shape[2] == 1 else _normalised(answers, 2, recipe.epsilon)
    )
    return _phase_weight(bases, answers, recipe) * base_advantages, answer_advantages


def _normalised(rewards: Array, axis: int, epsilon: float) -> Array:
    if rewards.shape[axis] == 1:
        return np.zeros_like(rewards)
    spread = rewards.std(axis, ddof=1, keepdims=True) + epsilon
    differ = np.ptp(rewards, axis, keepdims=True) > 1e-9  # rounding must not turn a tie into an update
    return np.where(differ, (rewards - rewards.mean(axis, keepdims=True)) / spread, 0)


def _phase_weight(bases: Array, answers: Array, recipe: GrpoRecipe) -> float:
    if not isinstance(recipe.phase_weight, str):
        return recipe.phase_weight
    dynamic = float(np.clip(answers.mean() / bases.mean(), 0, _MAX_DYNAMIC)) if bases.mean() > 0 else 1.0
    count = answers.shape[2]
    return float({"count": count, "dynamic": dynamic, "count-dynamic": count * dynamic}[recipe.phase_weight])
