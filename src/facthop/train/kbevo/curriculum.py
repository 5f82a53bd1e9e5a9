"""Scores each question by how often a model gets it right, for a curriculum."""

import json
from collections.abc import Sequence
from pathlib import Path

from facthop.evaluate.metrics import f1
from facthop.formats.outputs import replacing
from facthop.methods.kbevo.phases import seed_of
from facthop.records import Progress
from facthop.train.kbevo.rollouts import Sampler
from facthop.train.kbevo.tasks import Task, read_tiers

_CORRECT = 0.6  # answer F1
_BATCH_SIZE = 64


def write_tiers(tasks: Sequence[Task], sampler: Sampler, rollouts: int, path: Path, progress: Progress) -> list[int]:
    """Writes and returns how many rollouts answer each question. Each rollout builds its own base. Questions that the
    file already scores are passed over."""
    scores = read_tiers(path) if path.exists() else {}
    pending = [task for task in tasks if task.id not in scores]
    path.parent.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(pending), _BATCH_SIZE):
        some = pending[first : first + _BATCH_SIZE]
        for task, tries in zip(some, sampler.sample(some, [seed_of(t.id) for t in some], rollouts, 1), strict=True):
            scores[task.id] = sum(f1(each.episodes[0].answer, task.answers) >= _CORRECT for each in tries)
        with replacing(path) as partial:
            partial.write_text(
                json.dumps({"results": {name: {"score": n} for name, n in scores.items()}}), encoding="utf-8"
            )
        progress("Scoring questions", first + len(some), len(pending))
    return [scores[task.id] for task in tasks]
