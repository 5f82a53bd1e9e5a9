"""Samples bases and answers for some questions, with the code that answers users."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from facthop.methods.kbevo.index import Embed, TripleIndex, batch_lookup
from facthop.methods.kbevo.phases import BuiltBase, Episode, TwoPhase, seed_of
from facthop.train.kbevo.tasks import Task


@dataclass(frozen=True)
class Rollout:
    """One base, unless a fixed one was used, and the answers from it."""

    context: str
    built: BuiltBase | None
    episodes: list[Episode]


@dataclass(frozen=True)
class Sampler:
    """Samples rollouts. With a `fixed` base, there is no first phase."""

    phases: TwoPhase
    embed: Embed
    fixed: TripleIndex | None = None
    distractors: int = 0

    def sample(self, tasks: Sequence[Task], seeds: Sequence[int], bases: int, answers: int) -> list[list[Rollout]]:
        """Each task's rollouts. All that is sampled for a task depends on its seed alone."""
        bases = 1 if self.fixed else bases
        contexts = [task.context(self.distractors, random.Random(s)) for task, s in zip(tasks, seeds, strict=True)]
        slots = [(number, base) for number in range(len(tasks)) for base in range(bases)]
        built: Sequence[BuiltBase | None] = [None] * len(slots)
        if self.fixed:
            indexes = [self.fixed] * len(slots)
        else:
            built = written = self.phases.build(
                [contexts[number] for number, _ in slots],
                [seed_of(seeds[number], base) for number, base in slots],
                [tasks[number].question for number, _ in slots],
            )
            indexes = [TripleIndex(each.triples, self.embed, self.phases.lookup_settings) for each in written]
        episodes = self.phases.answer(
            [tasks[number].question for number, _ in slots for _ in range(answers)],
            batch_lookup([index for index in indexes for _ in range(answers)], self.embed),
            [seed_of(seeds[number], base, answer) for number, base in slots for answer in range(answers)],
        )
        rollouts = [
            Rollout(contexts[number], built[slot], episodes[slot * answers : (slot + 1) * answers])
            for slot, (number, _) in enumerate(slots)
        ]
        return [rollouts[first : first + bases] for first in range(0, len(rollouts), bases)]
