"""Runs a plan hop by hop, and goes back to a rival value when a chain breaks."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from facthop.plans import REFERENCE, Computation, Lookup, Plan, inputs, references
from facthop.reason.compute import compute
from facthop.reason.findings import BLIND_GUESS, Finding
from facthop.reason.planning import YES_OR_NO, as_read, is_yes_or_no, single_lookup, usable_plans, wants_explanation
from facthop.records import Answer, Step

Chain = tuple[Finding, ...]
Find = Callable[[Lookup], list[Finding]]

_RIVALS = 2
_RIVAL_SHARE = 0.5
_MOST_CHAINS = 16


@dataclass(frozen=True)
class Attempt:
    """A plan, run. `unknown` shows the hops before the one that failed, or else before the weakest, and
    `reached` is their number."""

    plan: Plan
    chain: Chain
    answer: Answer | None
    unknown: Answer
    is_strict: bool
    reached: int = 0
    strict: "Attempt | None" = None
    """For a loose run, the strict one that failed before it."""

    @property
    def uses_edit(self) -> bool:
        return any(step.fact and step.fact.origin == "edit" for finding in self.chain for step in finding.steps)


def follow_question(
    question: str,
    plans: list[Plan],
    find: Find,
    threshold: float,
    *,
    guess: bool,
    is_loose: bool,
    explains: bool,
    may_be_edited: bool = False,
) -> Attempt:
    """As `follow`. An explanation is sought by the plan and also at once, unless an edit may have changed a hop."""
    if not explains:
        return follow(question, plans, find, threshold, guess=guess, is_loose=is_loose)
    leading = [p for p in plans[:1] if len(p) > 1 and isinstance(p[-1], Lookup) and wants_explanation(p[-1].question)]
    options = leading + [single_lookup(as_read(question))] * (not (leading and may_be_edited))
    attempts = [follow(question, [plan], find, threshold, guess=guess) for plan in options]
    return max(attempts, key=lambda attempt: attempt.answer.confidence if attempt.answer else 0)


def follow(
    question: str, plans: list[Plan], find: Find, threshold: float, *, guess: bool, is_loose: bool = False
) -> Attempt:
    """The best plan, with every hop over the threshold. If that fails, a loose run takes any value, and a guess also
    tries any plan, though that may leave out a hop."""
    asked = as_read(question)
    plans = usable_plans(plans, asked)
    if not plans and not is_yes_or_no(asked) and " or " not in asked:
        plans = [single_lookup(asked)]
    blank = Answer(question, (), 0.0, "lookup", 0.0, (), "The question could not be broken into lookups.")
    strict = (
        _Run(plans[0], find, threshold, guess=False).attempt(blank) if plans else Attempt((), (), None, blank, False)
    )
    if strict.answer or not (guess or is_loose):
        return strict
    others = plans[1:] if is_yes_or_no(asked) else [*plans[1:], single_lookup(asked)]
    for option in plans[:1] + (others if guess else []):
        if (loose := _Run(option, find, 0, guess=True).attempt(blank)).answer:
            return replace(loose, unknown=strict.unknown, strict=strict)
    return strict


class _Run:
    def __init__(self, plan: Plan, find: Find, threshold: float, *, guess: bool) -> None:
        self._plan, self._find, self._threshold, self._guess = plan, find, threshold, guess

    def attempt(self, blank: Answer) -> Attempt:
        chain = self._best_chain()
        if len(chain) < len(self._plan):
            return Attempt(self._plan, chain, None, self._unknown(blank, chain), not self._guess, len(chain))
        members = self._options(chain[:-1], most=None) if chain[-1].is_member else [chain[-1]]
        weakest, last = min(range(len(chain)), key=lambda place: chain[place].probability), self._plan[-1]
        answer = replace(
            self._shown(blank, chain),
            answers=tuple(member.value for member in members),
            confidence=chain[weakest].probability,
            steps=_steps_of([*chain, *members]),
            note=f"Computed {_written(last, chain)}." if isinstance(last, Computation) else None,
        )
        return Attempt(self._plan, chain, answer, self._unknown(blank, chain[:weakest]), not self._guess, weakest)

    def _shown(self, blank: Answer, chain: Chain) -> Answer:
        conflicts = tuple(step for finding in chain for step in finding.disputed_by)
        return replace(blank, steps=_steps_of(chain), conflicts=conflicts)

    def _unknown(self, blank: Answer, chain: Chain) -> Answer:
        return replace(self._shown(blank, chain), note=self._missing(chain))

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
        found = self._find(filled(step, chain))
        found = [f for f in found if self._guess or (f.sound and f.probability >= self._threshold)]
        return [f for f in found if f.probability >= _RIVAL_SHARE * found[0].probability][
            : 1 if step.is_check else most
        ]

    def _computed(self, step: Computation, chain: Chain) -> list[Finding]:
        values, labels = operands_of(self._plan, step, chain)
        result = compute(step.operation, values, labels)
        if result is not None:
            return [Finding(result, 1.0, ())]
        if step.operation in ("gap", "days") and step == self._plan[-1]:
            return []
        fallback = "no" if step.operation in YES_OR_NO else labels[0]
        if step.operation == "which" and len(checks := [chain[n] for n in inputs(step)]) == len(labels):
            leanings = [found.probability * (1 if found.value == "yes" else -1) for found in checks]
            fallback = labels[leanings.index(max(leanings))]
        return [Finding(fallback, BLIND_GUESS, ())] if self._guess else []

    def _missing(self, chain: Chain) -> str:
        step = self._plan[len(chain)]
        if isinstance(step, Computation):
            return f"Cannot decide {_written(step, chain)}: the values tie, or are not of one kind."
        return f"Not found: {_filled(step.question, chain)}"


def operands_of(plan: Plan, step: Computation, chain: Chain) -> tuple[list[str], list[str]]:
    """The computation's values, and what `min` and `max` return in place of each."""
    labels = step.labels or (_start_of(plan, argument) for argument in step.arguments)
    return [_filled(argument, chain) for argument in step.arguments], [_filled(label, chain) for label in labels]


def _start_of(plan: Plan, argument: str) -> str:
    """The subject that the chain leading to this value starts from."""
    for earlier in references(argument):
        step = plan[earlier]
        return _start_of(plan, step.subject if isinstance(step, Lookup) else f"#{inputs(step)[0] + 1}")
    return argument


def _steps_of(findings: Sequence[Finding]) -> tuple[Step, ...]:
    return tuple(dict.fromkeys(step for finding in findings for step in finding.steps))


def filled(step: Lookup, chain: Chain) -> Lookup:
    return Lookup(step.relation, _filled(step.subject, chain), _filled(step.question, chain))


def _filled(text: str, chain: Chain) -> str:
    return REFERENCE.sub(lambda match: chain[int(match[1]) - 1].value, text)


def _written(step: Computation, chain: Chain) -> str:
    return f"{step.operation}({'; '.join(_filled(argument, chain) for argument in step.arguments)})"
