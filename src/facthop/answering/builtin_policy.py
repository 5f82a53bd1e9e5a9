"""The built-in policy: a program for tables, a planned chain of lookups, and a reader of several passages together."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from facthop import plans
from facthop.answering.actions import Action, Compute, Conclude, Lookup, Query, Search
from facthop.answering.calibrator import Calibrator
from facthop.answering.candidates import Candidate, Reading, candidates
from facthop.answering.evidence import Group, Result
from facthop.answering.programs import combined, settles
from facthop.answering.state import Budget, Observation, State
from facthop.models.answerer import fitting
from facthop.models.choice import Models
from facthop.reason.confidence import Proposal, proposal_of
from facthop.reason.findings import BLIND_GUESS, Finding
from facthop.reason.judge import Judge
from facthop.reason.lookup import Attempt, filled, follow_question, operands_of
from facthop.reason.planning import as_read, is_yes_or_no, wants_explanation

BUDGETS = {
    "auto": Budget(("search", "lookup", "query", "compute"), 200),
    "agent": Budget(("query",), 2),
    **dict.fromkeys(("lookup", "graph", "ircot"), Budget(("lookup", "compute"), 200)),
}

_SURE_CHAIN = 0.85
_SURE_READING = 0.6
_KEPT = 2  # passages of the first search that the second reading sees again

Steps = Generator[Action, Observation, Conclude]


@dataclass(frozen=True)
class Options:
    """`threshold` None is the calibrator's own. The last three say what the base holds."""

    reasoner: str
    guess: bool = False
    threshold: float | None = None
    has_text: bool = True
    has_facts: bool = True
    has_edits: bool = False


class BuiltInPolicy:
    """For one question. Its methods yield actions and get back what those gave. `candidates` is kept for training."""

    def __init__(self, models: Models, judge: Judge, calibrator: Calibrator, options: Options) -> None:
        self._models, self._judge, self._calibrator, self._options = models, judge, calibrator, options
        self._steps: Steps | None = None
        self._fallback: Conclude | None = None
        self.candidates: list[Candidate] = []

    def act(self, state: State) -> list[Action]:
        if state.observations and isinstance(state.observations[-1].action, Conclude):  # it was refused
            return [self._fallback or state.observations[-1].action]
        try:
            if self._steps is None:
                self._steps = self._answer(state)
                return [next(self._steps)]
            return [self._steps.send(state.observations[-1])]
        except StopIteration as finished:
            return [finished.value]

    def _answer(self, state: State) -> Steps:
        options = self._options
        explains = options.has_text and wants_explanation(as_read(state.question))
        if "query" not in state.budget.tools or (options.reasoner == "auto" and (explains or not options.has_facts)):
            return (yield from self._from_text(state, explains))
        [group] = (yield Query(question=state.question)).groups
        result = state.evidence[group.numbers[0]]
        assert isinstance(result, Result) and result.run
        run = result.run
        by_program = Conclude(run.answers, group.numbers, (), run.confidence, run.note, "agent")
        if options.reasoner == "agent" or settles(run, options.threshold, has_text=options.has_text):
            return by_program
        from_text = yield from self._from_text(state, explains)
        is_disputed = any(isinstance(n := state.evidence[line], Result) and n.conflicts for line in from_text.lines)
        members = None if is_disputed else combined(run, from_text.answers, options.threshold)
        return from_text if members is None else replace(by_program, answers=members)

    def _from_text(self, state: State, explains: bool) -> Steps:
        options, asked = self._options, as_read(state.question)
        reads = "search" in state.budget.tools and options.has_text and not explains
        with ThreadPoolExecutor(1) as beside:  # the planner keeps one core busy, and the search the others
            planned = beside.submit(self._models.planner.plan, asked)
            first = (yield Search(state.question)) if "search" in state.budget.tools else None
        is_near_edit = bool(first and any(group.is_near_edit for group in first.groups))
        attempt = yield from self._follow(
            state, planned.result(), explains, is_near_edit or (not first and options.has_edits)
        )
        proposal = proposal_of(state.question, attempt, self._judge, explains=explains)
        chain = (proposal, (yield from self._concluded(state, attempt, proposal))) if proposal else None
        if first and reads and _wants_reading(attempt, proposal):
            readings = yield from self._read(state, first, attempt)
            self.candidates = candidates(asked, attempt, chain, readings, state.evidence, self._models.ranker)
            weighed = [
                (c.sound, replace(c.conclusion, confidence=self._calibrator.confidence(c.features)))
                for c in self.candidates
            ]
            least = self._calibrator.threshold
        else:
            weighed = [(chain[0].sound, chain[1])] if chain else []
            least = self._judge.threshold if proposal and proposal.signs else 0.0
        least = least if options.threshold is None else options.threshold
        given = [found for sound, found in weighed if options.guess or (sound and found.confidence >= least)]
        ranked = sorted(given, key=lambda found: -found.confidence)
        ranked += [self._unknown(state, attempt)] * (not (options.guess and given))
        self._fallback = next(iter(ranked[1:]), None)
        return ranked[0]

    def _follow(
        self, state: State, planned: list[plans.Plan], explains: bool, may_be_edited: bool
    ) -> Generator[Action, Observation, Attempt]:
        """The plan is run on the lookups made so far, and the first that it lacks is the next action."""
        options, wanted = self._options, list[Lookup]()

        def find(lookup: plans.Lookup) -> list[Finding]:
            seen = state.result_of(action := _action_for(lookup))
            wanted.extend([] if seen else [action])
            return list(seen.findings) if seen else []

        least = min(self._judge.hop_threshold, 1 if options.threshold is None else options.threshold)
        is_loose = options.reasoner == "auto" and options.has_text and not self._models.chat
        while True:
            attempt = follow_question(
                state.question,
                planned,
                find,
                least,
                guess=options.guess,
                is_loose=is_loose,
                explains=explains,
                may_be_edited=may_be_edited,
            )
            if not wanted or state.rounds_left < plans.MAX_STEPS + 2:
                return attempt
            yield wanted[0]
            wanted.clear()

    def _concluded(self, state: State, attempt: Attempt, proposal: Proposal) -> Steps:
        """The chain's answer, with its lines. Its computations are made again as actions, to be cited."""
        answer, lines = proposal.answer, _lines_of(state, attempt, len(attempt.plan))
        for place, step in enumerate(attempt.plan):
            if isinstance(step, plans.Computation):
                values, labels = operands_of(attempt.plan, step, attempt.chain[:place])
                seen = yield Compute(step.operation, tuple(values), tuple(lines), tuple(labels))
                lines += [number for group in seen.groups for number in group.numbers]
        if isinstance(last := attempt.plan[-1], plans.Lookup) and len(answer.answers) > 1:
            listed = state.result_of(_action_for(filled(last, attempt.chain)))
            pairs = zip(listed.findings, listed.groups, strict=True) if listed else ()
            lines += [group.numbers[0] for finding, group in pairs if finding.value in answer.answers]
        return Conclude(answer.answers, tuple(dict.fromkeys(lines)), (), answer.confidence, answer.note, self._name)

    def _read(
        self, state: State, first: Observation, attempt: Attempt
    ) -> Generator[Action, Observation, list[Reading]]:
        """In doubt, it searches for the next hop, in the reader's words or else the planner's, and reads again."""
        readings = [self._reading(state, first.groups)]
        outputs = readings[0].outputs
        query = outputs.search or _last_hop(attempt)
        is_sure = any(chance >= _SURE_READING for _, chance in outputs.answers)
        if query and not is_sure and (second := (yield Search(query))).groups:
            groups = tuple(dict.fromkeys([*first.groups[:_KEPT], *second.groups]))
            readings += (
                [self._reading(state, groups)] if not set(groups[: 2 * _KEPT]) <= set(readings[0].groups) else []
            )
        return readings

    def _reading(self, state: State, groups: Sequence[Group]) -> Reading:
        excerpts = [(group.header, [state.evidence[number].text for number in group.numbers]) for group in groups]
        places = fitting(excerpts)
        outputs = self._models.answerer.read(as_read(state.question), [excerpts[place] for place in places])
        return Reading(tuple(groups[place] for place in places), outputs)

    def _unknown(self, state: State, attempt: Attempt) -> Conclude:
        """With the hops that were found. A guess at a yes or no is always made."""
        attempt = attempt.strict or attempt
        lines = tuple(_lines_of(state, attempt, attempt.reached))
        answers = ("no",) if self._options.guess and is_yes_or_no(as_read(state.question)) else ()
        return Conclude(answers, lines, (), BLIND_GUESS, attempt.unknown.note, self._name)

    @property
    def _name(self) -> str:
        return "lookup" if self._options.reasoner == "auto" else self._options.reasoner


def _action_for(lookup: plans.Lookup) -> Lookup:
    return Lookup(lookup.subject, lookup.relation, lookup.question)


def _lines_of(state: State, attempt: Attempt, count: int) -> list[int]:
    """The lines of the first `count` steps of the chain."""
    lines: list[int] = []
    for step, finding in zip(attempt.plan[:count], attempt.chain, strict=False):
        if isinstance(step, plans.Lookup) and (seen := state.result_of(_action_for(filled(step, attempt.chain)))):
            lines += seen.groups[seen.findings.index(finding)].numbers
    return lines


def _wants_reading(attempt: Attempt, proposal: Proposal | None) -> bool:
    """Not where the chain is sure, saw an edit or a conflict, or compared values, which the reader cannot do."""
    if (attempt.answer or attempt.unknown).conflicts or attempt.uses_edit:
        return False
    if not (proposal and attempt.is_strict):
        return True
    last, has_checks = attempt.plan[-1], any(isinstance(s, plans.Lookup) and s.is_check for s in attempt.plan)
    compares = isinstance(last, plans.Computation) and all(map(plans.references, last.arguments)) and not has_checks
    is_sure = proposal.answer.confidence >= _SURE_CHAIN and proposal.answer.answer not in ("yes", "no")
    return not (is_sure or compares or len(proposal.answer.answers) > 1 or not proposal.signs)


def _last_hop(attempt: Attempt) -> str | None:
    """The question of the furthest lookup that the chain reached, after the first."""
    steps = attempt.plan[1 : len(attempt.chain) + 1]
    return next((filled(s, attempt.chain).question for s in reversed(steps) if isinstance(s, plans.Lookup)), None)
