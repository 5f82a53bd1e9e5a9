"""The built-in policy: a program for tables, a planned chain of lookups, and a reading of the whole question."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from facthop import plans
from facthop.answering.actions import Action, Compute, Conclude, Lookup, Open, Query, Search
from facthop.answering.builtin.candidates import Candidate, Reading, candidates
from facthop.answering.builtin.features import QuestionRecord
from facthop.answering.builtin.list_counts import ItemList, counted_noun, lists_in, named_list
from facthop.answering.builtin.program_or_text import combined, fits_better, overrules, settles, steps_by_origin
from facthop.answering.evidence import Group, Result
from facthop.answering.lookup.calibrator import Calibrator, logistic
from facthop.answering.lookup.chain import Attempt, PlanRunner, filled, operands_of
from facthop.answering.lookup.findings import HOP_THRESHOLD
from facthop.answering.lookup.plan_filter import as_read, usable_plans
from facthop.answering.state import Budget, GeneratorPolicy, Observation, State, Steps
from facthop.answering.tools import WHOLE_SECTION
from facthop.edits.arbiter import agree
from facthop.methods.kbevo.finding import BLIND_GUESS, Finding
from facthop.models.classifiers.question_kinds import Kind
from facthop.models.ct2.answerer import fitting
from facthop.models.registry import Models

BUDGETS = {
    "auto": Budget(("search", "open", "lookup", "query", "compute"), 200),
    "agent": Budget(("query",), 2),
    **dict.fromkeys(("lookup", "graph", "ircot"), Budget(("lookup", "compute"), 200)),
}

_SURE = 0.6
_LEAST_ALONE = 0.4  # for a chain that was read, where there is no reading of the whole question to weigh it against
_LEAST_EXPLANATION = 0.65  # fitted on the held-out written collections
_COUNTED = 0.75  # the confidence of a counted list; 21 of 23 were right on the training collections
_OPENED = 3  # passages whose sections may hold such a list
_SPARE_ROUNDS = 8
_KEPT = 2  # passages of each search that the second reading sees first


@dataclass(frozen=True)
class Options:
    """How a question is to be answered.

    `threshold` None is the calibrator's own. The last three say what the base holds.
    """

    reasoner: str
    guess: bool = False
    threshold: float | None = None
    has_text: bool = True
    has_facts: bool = True
    has_edits: bool = False


class BuiltInPolicy(GeneratorPolicy):
    """The policy of the built-in models, for one question. `candidates` is kept for training."""

    def __init__(self, models: Models, calibrator: Calibrator, options: Options) -> None:
        super().__init__()
        self._models, self._calibrator, self._options = models, calibrator, options
        self.candidates: list[Candidate] = []
        self._bridges: tuple[str, ...] = ()

    def _answer(self, state: State) -> Steps:
        options = self._options
        explains = options.has_text and self._models.kinds.of(state.question) == "explanation"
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
        if len(run.answers) == 1 and any(agree(run.answers[0], value) for value in self._bridges):
            return from_text  # the program stopped a hop early
        results = (line for number in from_text.lines if isinstance(line := state.evidence[number], Result))
        is_disputed = any(result.conflicts or result.replaced for result in results)
        steps = steps_by_origin(from_text.lines, state.evidence) if from_text.answers else []
        is_other = run.answers and not any(agree(run.answers[0], member) for member in from_text.answers)
        if is_other and not is_disputed and fits_better(run, steps):
            return by_program
        explains_unknown = not options.guess and (from_text.answers or _is_about_rows(state))
        if not is_disputed and overrules(run, steps) and (run.answers or explains_unknown):
            return by_program
        members = None if is_disputed else combined(run, from_text.answers, options.threshold)
        return from_text if members is None else replace(by_program, answers=members)

    def _from_text(self, state: State, explains: bool) -> Steps:
        options, models, asked = self._options, self._models, as_read(state.question)
        searches, kind = "search" in state.budget.tools, models.kinds.of(asked)
        with ThreadPoolExecutor(2) as beside:  # the planner keeps one core busy, and searching and reading the others
            planned = beside.submit(lambda: models.planner.plan(asked))
            loaded = beside.submit(lambda: options.has_text and models.answerer)  # a new process loads it meanwhile
            found = (yield Search(state.question)).groups if searches else ()
            readings = [self._reading(state, found)] if loaded.result() and found and not explains else []
        may_be_edited = any(group.is_near_edit for group in found) if searches else options.has_edits
        usable = usable_plans(planned.result(), asked, kind, models.kinds.of)
        if readings and usable and len(usable[0]) == 1 and not may_be_edited:
            is_read = kind == "verdict" and _is_sure(readings[0]) and not _spans_times(found[:_KEPT])
            usable = [] if is_read else [_as_asked(usable[0], asked), *usable[1:]]
        attempt = yield from self._follow(state, usable, "explanation" if explains else _short(kind), may_be_edited)
        self._bridges = attempt.bridges
        chain = (yield from self._concluded(state, attempt)) if attempt.answer else None
        if readings and not _settles(attempt):
            readings += yield from self._read_again(state, found, readings[0], attempt)
            record = QuestionRecord(
                asked, models.kinds.probabilities(asked), attempt, [r.outputs for r in readings], state.coverage
            )
            self.candidates = candidates(record, chain, readings, state.evidence, models)
            weights, least = self._calibrator.weights, self._calibrator.threshold
            weighed = [
                (c.is_valid, replace(c.conclusion, confidence=logistic(weights, c.features))) for c in self.candidates
            ]
            if all(c.confidence < _COUNTED for is_valid, c in weighed if is_valid):
                weighed += [(True, counted) for counted in (yield from _counts(state, found))]
        else:
            weighed = [(attempt.is_valid, chain)] if chain else []
            is_doubtful = attempt.was_read and not (attempt.is_strict and _settles(attempt))
            least = (_LEAST_EXPLANATION if explains else _LEAST_ALONE) * is_doubtful
        least = least if options.threshold is None else options.threshold
        given = [found for is_valid, found in weighed if options.guess or (is_valid and found.confidence >= least)]
        ranked = sorted(given, key=lambda found: -found.confidence)
        ranked += [self._unknown(state, attempt, kind)] * (not (options.guess and given))
        self._fallback = next(iter(ranked[1:]), None)
        return ranked[0]

    def _follow(
        self, state: State, usable: list[plans.Plan], kind: Kind, may_be_edited: bool
    ) -> Generator[Action, Observation, Attempt]:
        """The plan is run on the lookups made so far, and the first that it lacks is the next action."""
        options, asked, wanted = self._options, as_read(state.question), list[Lookup]()

        def find(lookup: plans.Lookup) -> list[Finding]:
            seen = state.result_of(action := _action_for(lookup))
            wanted.extend([] if seen else [action])
            return list(seen.findings) if seen else []

        least = min(HOP_THRESHOLD, 1 if options.threshold is None else options.threshold)
        is_loose = options.reasoner == "auto" and options.has_text and not self._models.chat
        runner = PlanRunner(find, self._models.are_same, least, options.guess, is_loose)
        leading = [plan for plan in usable[:1] if len(plan) > 1 and self._ends_in_explanation(plan)]
        while True:
            if kind == "explanation":
                attempt = runner.explain(asked, leading, may_be_edited=may_be_edited)
            else:
                attempt = runner.follow(asked, usable, kind)
            if not wanted or state.rounds_left < plans.MAX_STEPS + _SPARE_ROUNDS:
                return attempt
            yield wanted[0]
            wanted.clear()

    def _ends_in_explanation(self, plan: plans.Plan) -> bool:
        return isinstance(last := plan[-1], plans.Lookup) and self._models.kinds.of(last.question) == "explanation"

    def _concluded(self, state: State, attempt: Attempt) -> Steps:
        """The chain's answer, with its lines. Its computations are made again as actions, to be cited."""
        answer, lines = attempt.answer or attempt.unknown, _lines_of(state, attempt, len(attempt.plan))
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

    def _read_again(
        self, state: State, found: Sequence[Group], first: Reading, attempt: Attempt
    ) -> Generator[Action, Observation, list[Reading]]:
        """In doubt, it searches for the next hop, in the planner's words and the answerer's, and reads once more."""
        searches = [found]
        for query in () if _is_sure(first) else dict.fromkeys(filter(None, (_last_hop(attempt), first.outputs.search))):
            searches.append((yield Search(query)).groups)
        best = [group for groups in searches for group in groups[:_KEPT]]
        groups = tuple(dict.fromkeys([*best, *(group for groups in searches[::-1] for group in groups)]))
        return [] if set(best) <= set(first.groups) else [self._reading(state, groups)]

    def _reading(self, state: State, groups: Sequence[Group]) -> Reading:
        excerpts = [(group.header, [state.evidence[number].text for number in group.numbers]) for group in groups]
        places = fitting(excerpts)
        outputs = self._models.answerer.read(as_read(state.question), [excerpts[place] for place in places])
        return Reading(tuple(groups[place] for place in places), outputs)

    def _unknown(self, state: State, attempt: Attempt, kind: Kind) -> Conclude:
        """The conclusion "unknown", with the hops that were found. A guess at a yes or no is always made."""
        attempt = attempt.strict or attempt
        lines = tuple(_lines_of(state, attempt, attempt.reached))
        answers = ("no",) if self._options.guess and kind == "verdict" else ()
        return Conclude(answers, lines, (), BLIND_GUESS, attempt.unknown.note, self._name)

    @property
    def _name(self) -> str:
        return "lookup" if self._options.reasoner == "auto" else self._options.reasoner


def _counts(state: State, found: Sequence[Group]) -> Generator[Action, Observation, list[Conclude]]:
    """The length of the list that the question names, if the section of one of the best passages has it."""
    best = [group for group in found if group.passage][:_OPENED] if counted_noun(state.question) else []
    lists: list[ItemList] = []
    for group in {(g.passage.document, g.passage.heading): g for g in best if g.passage}.values():
        section = yield Open(group.numbers[0])
        if section.note == WHOLE_SECTION and not any(part.is_near_edit for part in section.groups):
            lists += lists_in(section.groups, state.evidence, state.coverage.text_of)
    if not (named := named_list(state.question, lists)):
        return []
    return [Conclude((str(len(named.lines)),), named.lines, (), _COUNTED, "Counted the items of this list.", "graph")]


def _is_about_rows(state: State) -> bool:
    """Whether the question's best passage is a table's row, or there was no search."""
    seen = state.result_of(Search(state.question))
    return next((bool(group.passage.cells) for group in (seen.groups if seen else ()) if group.passage), True)


def _action_for(lookup: plans.Lookup) -> Lookup:
    return Lookup(lookup.subject, lookup.relation, lookup.question)


def _lines_of(state: State, attempt: Attempt, count: int) -> list[int]:
    """The lines of the first `count` steps of the chain."""
    lines: list[int] = []
    for step, finding in zip(attempt.plan[:count], attempt.chain, strict=False):
        if isinstance(step, plans.Lookup) and (seen := state.result_of(_action_for(filled(step, attempt.chain)))):
            lines += seen.groups[seen.findings.index(finding)].numbers
    return lines


def _short(kind: Kind) -> Kind:
    """The kind of short answer to look for. Without documents there are no sentences to explain with."""
    return "name" if kind == "explanation" else kind


def _as_asked(plan: plans.Plan, question: str) -> plans.Plan:
    """A plan of one lookup asks the user's own question, whose reading is at hand."""
    [step] = plan
    is_plain = isinstance(step, plans.Lookup) and not step.is_check and not plans.references(question)
    return (replace(step, question=question),) if is_plain and isinstance(step, plans.Lookup) else plan


def _is_sure(reading: Reading) -> bool:
    return any(probability >= _SURE for _, probability in reading.outputs.answers)


def _spans_times(groups: Sequence[Group]) -> bool:
    return len({group.passage.date for group in groups if group.passage and group.passage.date}) > 1


def _settles(attempt: Attempt) -> bool:
    """Whether the chain met an edit, a conflict or a change, or rests on stored facts. No reading can weigh those."""
    is_stored = attempt.answer is not None and attempt.is_strict and not attempt.was_read
    is_timed = any(finding.replaces for finding in attempt.chain)
    return is_stored or is_timed or attempt.uses_edit or bool((attempt.answer or attempt.unknown).conflicts)


def _last_hop(attempt: Attempt) -> str | None:
    """The question of the furthest lookup that the chain reached, after the first."""
    steps = attempt.plan[1 : len(attempt.chain) + 1]
    return next((filled(s, attempt.chain).question for s in reversed(steps) if isinstance(s, plans.Lookup)), None)
