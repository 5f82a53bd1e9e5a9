"""The reasoners of one base: the loop with its policy and tools, and what is kept between questions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from facthop.answering import loop, request_policy
from facthop.answering.actions import KINDS
from facthop.answering.builtin.policy import BUDGETS, BuiltInPolicy, Options
from facthop.answering.chat_policy import ChatPolicy, budget_for
from facthop.answering.coverage import Coverage
from facthop.answering.final_checks import reviewed
from facthop.answering.kbevo_programs import program_or_answer
from facthop.answering.lookup import calibrator
from facthop.answering.lookup.calibrator import Calibrator
from facthop.answering.lookup.finder import Finder
from facthop.answering.lookup.findings import HOP_THRESHOLD, LIKELY
from facthop.answering.lookup.hops import Hops
from facthop.answering.lookup.pool import Pool
from facthop.answering.progress import Listener, ProgressPolicy
from facthop.answering.request_policy import RequestPolicy
from facthop.answering.routing import Route, request_in, routes_for
from facthop.answering.state import Budget, Policy, State
from facthop.answering.tools import Tools
from facthop.answering.typos import without_typos
from facthop.answering.views import Views
from facthop.edits.log import EditLog
from facthop.edits.passages import with_edits
from facthop.edits.relevance import is_asked_about, may_change
from facthop.errors import InputError
from facthop.ingest.names import names_in
from facthop.methods.kbevo.phases import TwoPhase
from facthop.methods.kbevo.reasoner import Lookups, answer_in_two_phases
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.reasoner import Agent
from facthop.models.classifiers.requests import Request
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.records import Answer, Hit, Progress
from facthop.retrieval.graph_search import GraphSearch
from facthop.retrieval.hybrid_search import Search
from facthop.store.store import Store

_TWO_PHASE_BATCH = 32
_NEAREST = 3
_IN_ENGLISH = "The built-in models read English only. Ask in English, or choose a chat model."
_WITHOUT_EDITS = {"tool": "ask", "without_edits": True}


class Reasoners:
    """Answers the questions of one base, by any reasoner. With a `remote` graph, the agent answers from that alone."""

    def __init__(
        self,
        store: Store,
        models: Models,
        search: Search,
        graph: GraphSearch,
        log: Callable[[], EditLog],
        remote: Graph | None,
        progress: Progress,
    ) -> None:
        self._store, self._models, self._search, self._graph, self._log = store, models, search, graph, log
        self._agent, self._remote, self._progress = Agent(models), remote, progress
        self._kept: tuple[EditLog, Views] | None = None
        self.listener: Listener | None = None

    @cached_property
    def phases(self) -> TwoPhase | None:
        return TwoPhase(self._models.two_phase) if self._models.two_phase else None

    def batch_size(self, reasoner: str) -> int:
        return _TWO_PHASE_BATCH if reasoner in ("auto", "lookup") and self.phases else 1

    @cached_property
    def calibrator(self) -> Calibrator:
        return Calibrator.load(self._models.weights(calibrator.FILE))

    def answer(
        self,
        questions: Sequence[str],
        reasoner: str,
        *,
        guess: bool,
        threshold: float | None,
        paper_lookup: bool,
        as_of: str = "",
    ) -> list[Answer]:
        options = self.options(reasoner, guess=guess, threshold=threshold)
        pools = [self.pool(question, reasoner, as_of) for question in questions]
        if self.phases and options.reasoner in ("auto", "lookup"):
            answers = self._in_two_phases(questions, self.phases, options, paper_lookup)
            return [self._finished(answer, pool, options) for answer, pool in zip(answers, pools, strict=True)]
        return [self._despite_typos(pool, options) for pool in pools]

    def _despite_typos(self, pool: Pool, options: Options) -> Answer:
        """A mistyped name gets the base's own spelling. A question is first asked as it was typed."""
        if options.reasoner != "auto":
            return self._finished(self._asked(pool, options), pool, options)
        request = request_in(pool.question, self._models)
        asking = cache(partial(self._routed, pool, request, options))
        if request.form == "question" and asking().answers:
            return asking()
        mended = without_typos(pool.question, self._store, lambda word: word in self._models.vocabulary)
        if mended:
            answer = self._routed(
                self.pool(mended, as_of=pool.timeline.as_of), request_in(mended, self._models), options
            )
            if answer.answers:
                return replace(answer, question=pool.question, understood=mended)
        return asking()

    def _routed(self, pool: Pool, request: Request, options: Options) -> Answer:
        """The answer of the first route that gives one, or else the first route's "unknown"."""

        def by(route: Route) -> Answer:
            if route == "request":
                return self.run(pool, options, RequestPolicy(request, self._models), request_policy.BUDGET)
            if route == "program":
                return self.run(pool, options, *self._policy(replace(options, reasoner="agent")))
            return self._asked(pool, options)

        def can_compute(question: str) -> bool:
            return self._agent.can_compute(question, self.views.graph)

        answers = map(by, routes_for(pool.question, request, self._store, self._models, can_compute))
        answer = first if (first := next(answers)).answers else next((a for a in answers if a.answers), first)
        is_misread = request.form == "foreign" and not (answer.answers or self._models.chat)
        return self._finished(replace(answer, note=_IN_ENGLISH) if is_misread else answer, pool, options)

    def _asked(self, pool: Pool, options: Options) -> Answer:
        if self._models.chat:
            return self.run(pool, options, *self._policy(options))
        return self._beside_edits(pool, options, self._policy)

    def _beside_edits(self, pool: Pool, options: Options, policy: Callable[[Options], tuple[Policy, Budget]]) -> Answer:
        """The answer under the user's edits.

        Any changed word can sway a small reader. So it first reads the text without the edits, unless the question is
        about one, and that answer stands if it has come by none of them.
        """
        log, may_skip = pool.log, options.has_text and options.reasoner != "agent"
        if may_skip and log.corrections and not is_asked_about(pool.question, log, self._models.relations):
            plain = pool.under(log.of_names, self._unedited_graph)
            unedited = replace(options, has_edits=bool(plain.log.edits))
            answer = self.run(plain, unedited, *policy(unedited))
            if not may_change(self._with_passages(answer, plain, options), log, self._models.relations):
                return replace(answer, actions=(_WITHOUT_EDITS, *answer.actions))
        return self.run(pool, options, *policy(options))

    @cached_property
    def _unedited_graph(self) -> GraphSearch:
        return self._graph.under(lambda: self._log().of_names)

    def replay(self, question: str, saved: list[object], as_of: str = "") -> Answer:
        """Takes saved actions again, on the base as it is now, and verifies their answer anew."""
        from pydantic import TypeAdapter, ValidationError

        try:
            asked = TypeAdapter(Options).validate_python(saved[0])
        except ValidationError as error:
            raise InputError("The saved actions do not start as `ask --json` writes them. Save them again.") from error
        options = self.options(asked.reasoner, guess=asked.guess, threshold=asked.threshold)
        pool = self.pool(question, options.reasoner, as_of)

        def policy(_: Options) -> tuple[Policy, Budget]:
            return loop.Replay(saved[1:]), Budget(tuple(KINDS), len(saved))

        if isinstance(saved[0], dict) and _WITHOUT_EDITS.items() <= saved[0].items():
            return self._finished(self._beside_edits(pool, options, policy), pool, options)
        return self._finished(self.run(pool, options, *policy(options)), pool, options)

    def _finished(self, answer: Answer, pool: Pool, options: Options) -> Answer:
        """The answer after the final checks. Its saved actions start with the options that the tools depend on."""
        if actions := answer.actions:
            asked = {
                "tool": "ask",
                "reasoner": options.reasoner,
                "guess": options.guess,
                "threshold": options.threshold,
            }
            asked |= {"as_of": pool.timeline.as_of} if pool.timeline.as_of else {}
            asked, actions = (asked | actions[0], actions[1:]) if actions[0] == _WITHOUT_EDITS else (asked, actions)
            answer = replace(answer, actions=(asked, *actions))
        is_withheld = answer.answers and answer.confidence < (options.threshold or 0)
        answer = reviewed(_withheld(answer) if is_withheld else answer, pool, self._models, guess=options.guess)
        return self._with_passages(answer, pool, options)

    def options(self, reasoner: str, *, guess: bool = False, threshold: float | None = None) -> Options:
        has_edits, store = bool(self._log().edits), self._store
        contents = store.documents.any(), has_edits or store.facts.any(), has_edits
        return Options("agent" if self._remote else reasoner, guess, threshold, *contents)

    def pool(self, question: str, reasoner: str = "auto", as_of: str = "") -> Pool:
        return Pool(
            self._store, self._log(), self._graph, self._models, question, grows=reasoner == "ircot", as_of=as_of
        )

    def tools(self, pool: Pool, options: Options) -> Tools:
        """The tools of one question.

        `graph` and `ircot` read no passages but the graph retriever's. `auto` always plans with the pointer.
        """
        search = None if options.reasoner in ("graph", "ircot") else self._search
        hops = Hops(pool, search, self._models, self.calibrator)
        return Tools(pool, hops, self._models, self._tables, partial(self._by_agent, options=options))

    def run(self, pool: Pool, options: Options, policy: Policy, budget: Budget) -> Answer:
        tools, policy = self.tools(pool, options), ProgressPolicy(policy, self.listener) if self.listener else policy
        state = State(pool.question, budget, Coverage(pool, tools.text_of))
        return loop.run(state, policy, tools, options.reasoner, guess=options.guess)

    def _policy(self, options: Options) -> tuple[Policy, Budget]:
        if options.reasoner != "agent" and (backend := self._models.policy):
            return ChatPolicy(backend), budget_for(options.reasoner, backend)
        return BuiltInPolicy(self._models, self.calibrator, options), BUDGETS[options.reasoner]

    def _tables(self) -> Graph:
        return self._remote or self.views.graph

    def _by_agent(self, question: str, options: Options) -> Answer:
        answer = self._agent.answer if options.reasoner == "agent" else self._agent.answer_beside_text
        return answer(question, self._tables(), guess=options.guess, threshold=options.threshold)

    def _with_passages(self, answer: Answer, pool: Pool, options: Options) -> Answer:
        """An "unknown" with its nearest passages.

        The agent needs no vectors, so its nearest passages are found by their words.
        """
        if answer.answers or self._remote or not options.has_text:
            return answer
        if options.reasoner == "agent":
            ranking = dict(self._search.rank(answer.question, _NEAREST, "keyword"))
            hits = [Hit(passage, ranking[n]) for n, passage in self._store.documents.passages(list(ranking)).items()]
        else:
            hits = pool.hits(answer.question, _NEAREST)
        return replace(answer, passages=tuple(with_edits(self._log(), answer.question, hits)[:_NEAREST]))

    def _in_two_phases(self, questions: Sequence[str], phases: TwoPhase, options: Options, paper: bool) -> list[Answer]:
        """A KBevo model keeps its own protocol. Under `auto`, a program may take the place of its answer."""
        lookups = self.views.paper_lookups(phases) if paper else self._own_lookups()
        answers = answer_in_two_phases(questions, phases, lookups, guess=options.guess)
        if options.reasoner != "auto" or paper or not options.has_facts:
            return answers
        kinds, has_text = self._models.kinds, options.has_text
        return [
            answer
            if has_text and kinds.of(answer.question) == "explanation"
            else program_or_answer(
                self._by_agent(answer.question, options), answer, options.threshold, has_text=has_text
            )
            for answer in answers
        ]

    def read_value(self, lookup: Lookup) -> str | None:
        """The lookup's likely value, if it is a single one and stands only in the text."""
        found = Finder(self._store, self._log(), None, self._models, self.calibrator).find(lookup)[:1]
        likely = (f for f in found if f.is_valid and f.probability >= LIKELY and not (f.link or f.is_member))
        single = (f for f in likely if not (" and " in f.value and len(list(names_in(f.value))) > 1))
        return next((finding.value for finding in single), None)

    def _own_lookups(self) -> Lookups:
        log = self._log()
        finder = Finder(self._store, log, self._search, self._models, self.calibrator, trusts_facts=True)
        return Lookups.of_finder(finder.find, lambda name: sorted({f.relation for f in log.about(name)}), HOP_THRESHOLD)

    @property
    def views(self) -> Views:
        log = self._log()
        if self._store.database.is_restricted:
            return Views(self._store, log, self._models, self._progress)
        if self._kept is None or self._kept[0] is not log:
            self._kept = log, Views(self._store, log, self._models, self._progress)
        return self._kept[1]


def _withheld(answer: Answer) -> Answer:
    note = f"The best answer has a confidence of {answer.confidence:.2f}, which is under the threshold."
    return replace(answer, answers=(), nodes=(), confidence=0.0, note=note)
