"""The `lookup` reasoner: runs a plan hop by hop, and goes back to a rival value when a chain breaks."""

import heapq
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from facthop.plans import REFERENCE, Computation, Lookup, Plan, inputs, references
from facthop.reason.compute import compute
from facthop.reason.findings import BLIND_GUESS, Finding
from facthop.reason.planning import YES_OR_NO, is_yes_or_no, single_lookup, usable_plans
from facthop.records import Answer

Chain = tuple[Finding, ...]
Find = Callable[[Lookup], list[Finding]]

_RIVALS = 2
_RIVAL_SHARE = 0.5
_MOST_CHAINS = 16
_LONGEST_QUESTION = 1000


def answer_by_lookups(
    question: str, plan: Callable[[str], list[Plan]], find: Find, threshold: float, *, guess: bool
) -> Answer:
    asked = " ".join(question.split())[:_LONGEST_QUESTION]
    plans, find = usable_plans(plan(asked), asked), cache(find)
    if not plans and not is_yes_or_no(asked) and " or " not in asked:
        plans = [single_lookup(asked)]
    answer = Answer(question, (), 0.0, "lookup", 0.0, (), "The question could not be broken into lookups.")
    if plans:
        answer = _Run(plans[0], find, threshold, guess=False).answer(answer)
    if guess and not answer.answers:
        for option in plans if is_yes_or_no(asked) else [*plans, single_lookup(asked)]:
            if (guessed := _Run(option, find, 0, guess=True).answer(answer)).answers:
                answer = guessed
                break
        else:
            answer = replace(answer, answers=("no",)) if is_yes_or_no(asked) else answer
    return answer


class _Run:
    def __init__(self, plan: Plan, find: Find, threshold: float, *, guess: bool) -> None:
        self._plan, self._find, self._threshold, self._guess = plan, find, threshold, guess

    def answer(self, blank: Answer) -> Answer:
        chain = self._best_chain()
        steps = tuple(dict.fromkeys(step for finding in chain for step in finding.steps))
        conflicts = tuple(step for finding in chain for step in finding.disputed_by)
        blank = replace(blank, conflicts=conflicts, trace=self._trace(chain))
        if len(chain) < len(self._plan):
            return replace(blank, steps=steps, note=self._missing(chain))
        members = [chain[-1]]
        if chain[-1].is_member:
            members = self._options(chain[:-1], most=None)
            steps = tuple(dict.fromkeys([*steps, *(step for member in members for step in member.steps)]))
        last = self._plan[-1]
        return replace(
            blank,
            answers=tuple(member.value for member in members),
            confidence=min(finding.probability for finding in chain),
            steps=steps,
            note=f"Computed {_written(last, chain)}." if isinstance(last, Computation) else None,
        )

    def _best_chain(self) -> Chain:
        """The likeliest whole chain, or else the longest part of one. Best-first, so rivals cost only if needed."""
        waiting: list[tuple[float, int, Chain]] = [(0.0, 0, ())]
        longest: Chain = ()
        for turn in range(_MOST_CHAINS):
            if not waiting:
                break
            cost, _, chain = heapq.heappop(waiting)
            longest = max(longest, chain, key=len)
            if len(chain) == len(self._plan):
                break
            for place, finding in enumerate(self._options(chain, _RIVALS)):
                total = cost - math.log(max(finding.probability, 1e-9))
                heapq.heappush(waiting, (total, turn * _RIVALS + place + 1, (*chain, finding)))
        whole = [chain for _, _, chain in sorted(waiting) if len(chain) == len(self._plan)]
        return max([longest, *whole], key=len)

    def _options(self, chain: Chain, most: int | None) -> list[Finding]:
        step = self._plan[len(chain)]
        if isinstance(step, Computation):
            return self._computed(step, chain)
        found = self._find(Lookup(step.relation, _filled(step.subject, chain), _filled(step.question, chain)))
        found = [f for f in found if self._guess or (f.sound and f.probability >= self._threshold)]
        return [f for f in found if f.probability >= _RIVAL_SHARE * found[0].probability][:most]

    def _computed(self, step: Computation, chain: Chain) -> list[Finding]:
        labels = [_filled(label, chain) for label in step.labels or map(self._start_of, step.arguments)]
        result = compute(step.operation, [_filled(argument, chain) for argument in step.arguments], labels)
        if result is not None:
            return [Finding(result, 1.0, ())]
        if step.operation in ("gap", "days") and step == self._plan[-1]:
            return []
        fallback = "no" if step.operation in YES_OR_NO else labels[0]
        return [Finding(fallback, BLIND_GUESS, ())] if self._guess else []

    def _start_of(self, argument: str) -> str:
        """The subject that the chain leading to this value starts from."""
        for earlier in references(argument):
            step = self._plan[earlier]
            return self._start_of(step.subject if isinstance(step, Lookup) else f"#{inputs(step)[0] + 1}")
        return argument

    def _trace(self, chain: Chain) -> str:
        values = [*(finding.value for finding in chain), "unknown"]
        return "\n".join(
            f"{_written(step, chain) if isinstance(step, Computation) else _filled(step.question, chain)} → {value}"
            for step, value in zip(self._plan, values, strict=False)
        )

    def _missing(self, chain: Chain) -> str:
        step = self._plan[len(chain)]
        if isinstance(step, Computation):
            return f"Cannot decide {_written(step, chain)}: the values tie, or are not of one kind."
        return f"Not found: {_filled(step.question, chain)}"


def _filled(text: str, chain: Chain) -> str:
    return REFERENCE.sub(lambda match: chain[int(match[1]) - 1].value, text)


def _written(step: Computation, chain: Chain) -> str:
    return f"{step.operation}({'; '.join(_filled(argument, chain) for argument in step.arguments)})"
