"""Runs a plan hop by hop, and goes back to a rival value when a chain breaks."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from facthop.answering.lookup.comparisons import Same, compute
from facthop.answering.lookup.plan_filter import YES_OR_NO, single_lookup
from facthop.edits.arbiter import agree
from facthop.methods.kbevo.finding import BLIND_GUESS, Finding
from facthop.models.classifiers.question_kinds import Kind
from facthop.plans import REFERENCE, Computation, Lookup, Plan, inputs, references
from facthop.records import Answer, Step
from facthop.text.words import key

Chain = tuple[Finding, ...]
Find = Callable[[Lookup], list[Finding]]

_RIVALS = 2
_RIVAL_SHARE = 0.5
_MAX_CHAINS = 16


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
    bridges: tuple[str, ...] = ()
    """The likeliest value of each hop before the last."""

    @property
    def was_read(self) -> bool:
        return any(finding.context for finding in self.chain)

    @property
    def is_valid(self) -> bool:
        """False where a loose run took a value that was ruled out, or guessed at a comparison."""
        return self.is_strict or (
            self.was_read and all(f.is_valid and (f.steps or f.probability == 1) for f in self.chain)
        )

    @property
    def uses_edit(self) -> bool:
        return any(step.fact and step.fact.origin == "edit" for finding in self.chain for step in finding.steps)


@dataclass(frozen=True)
class PlanRunner:
    """Runs plans. `find` gives a lookup's values, and a hop is found from `threshold` up."""

    find: Find
    are_same: Same
    threshold: float
    guess: bool = False
    is_loose: bool = False

    def follow(self, question: str, plans: list[Plan], kind: Kind) -> Attempt:
        """The best plan, with every hop over the threshold. If that fails, a loose run takes any value, and a guess
        also tries any plan, though that may leave out a hop."""
        direct = [] if kind == "verdict" else [single_lookup(question)]
        plans = plans or (direct if kind != "choice" else [])
        blank = Answer(question, (), 0.0, "lookup", 0.0, (), "The question could not be broken into lookups.")
        strict = _Run(plans[0], self, guess=False).attempt(blank) if plans else Attempt((), (), None, blank, False)
        if strict.answer or not (self.guess or self.is_loose):
            return strict
        for option in [*plans, *direct] if self.guess else plans[:1]:
            if (loose := _Run(option, self, guess=True).attempt(blank)).answer:
                return replace(loose, unknown=strict.unknown, strict=strict)
        return strict

    def explain(self, question: str, leading: list[Plan], *, may_be_edited: bool) -> Attempt:
        """An explanation is sought by a `leading` plan and also at once, unless an edit may have changed a hop."""
        options = leading + [single_lookup(question)] * (not (leading and may_be_edited))
        attempts = [replace(self, is_loose=False).follow(question, [plan], "explanation") for plan in options]
        return max(attempts, key=lambda attempt: attempt.answer.confidence if attempt.answer else 0)


class _Run:
    """The search for one plan's best chain."""

    def __init__(self, plan: Plan, runner: PlanRunner, *, guess: bool) -> None:
        self._plan, self._find, self._threshold, self._guess = plan, runner.find, runner.threshold, guess
        self._are_same = runner.are_same

    def attempt(self, blank: Answer) -> Attempt:
        chain = self._best_chain()
        return replace(self._attempt(blank, chain), bridges=self._bridges(chain))

    def _bridges(self, chain: Chain) -> tuple[str, ...]:
        """The likeliest value of each hop before the last, whether or not the chain took it."""
        is_chain = all(isinstance(step, Lookup) for step in self._plan)
        places = range(min(len(chain), len(self._plan) - 1) if is_chain else 0)
        best = (finding for place in places for finding in self._options(chain[:place], 1))
        return tuple(finding.value for finding in best if finding.is_valid)

    def _attempt(self, blank: Answer, chain: Chain) -> Attempt:
        if len(chain) < len(self._plan):
            return Attempt(self._plan, chain, None, self._unknown(blank, chain), not self._guess, len(chain))
        members = (
            [f for f in self._options(chain[:-1], most=None) if f.is_member] if chain[-1].is_member else [chain[-1]]
        )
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
        for turn in range(_MAX_CHAINS):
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
        start = self._plan[0].subject if isinstance(self._plan[0], Lookup) and references(step.subject) else ""
        found = [f for f in found if f.link or key(f.value) != key(start)]  # a reader may only go back the way it came
        passed_over = set(self._bridges(chain)) - {finding.value for finding in chain}
        found = [f for f in found if f.value not in passed_over]  # a detour by a rival must not end at the hop's value
        found = [f for f in found if self._guess or (f.is_valid and f.probability >= self._threshold)]
        return [f for f in found if f.probability >= _RIVAL_SHARE * found[0].probability][
            : 1 if step.is_check else most
        ]

    def _computed(self, step: Computation, chain: Chain) -> list[Finding]:
        values, labels = operands_of(self._plan, step, chain)
        result = compute(step.operation, values, labels, self._are_same)
        is_at_limit = step.operation in ("less", "more") and len(inputs(step)) == 1 and agree(*values)
        if result is not None and not is_at_limit:  # only the text says whether a limit itself is allowed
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
