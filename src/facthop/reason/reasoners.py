"""The reasoners of one base, and what they keep between questions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from facthop.agent.base import BaseGraph
from facthop.agent.graphs import Graph
from facthop.edits.log import EditLog
from facthop.kbevo.phases import TwoPhase
from facthop.models import hub
from facthop.models.choice import Models
from facthop.network.texts import CachedEncoder
from facthop.reason.agent import Agent
from facthop.reason.auto import choose
from facthop.reason.finder import Finder
from facthop.reason.inquiry import Inquiry
from facthop.reason.judge import Judge
from facthop.reason.planning import wants_explanation
from facthop.reason.two_phase import Lookups, answer_in_two_phases
from facthop.records import Answer, Progress
from facthop.retrieve.graph import GraphSearch
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.store.vector_cache import cache_beside

REASONERS = ("auto", "lookup", "agent", "graph", "ircot")

_TWO_PHASE_BATCH = 32


class Reasoners:
    """With a `remote` graph, the agent answers from that alone."""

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

    @cached_property
    def judge(self) -> Judge:
        return Judge.load(self._models.weights("judge.json"))

    @cached_property
    def phases(self) -> TwoPhase | None:
        return TwoPhase(self._models.two_phase) if self._models.two_phase else None

    def batch_size(self, reasoner: str) -> int:
        return _TWO_PHASE_BATCH if reasoner in ("auto", "lookup") and self.phases else 1

    def answer(
        self, questions: Sequence[str], reasoner: str, *, guess: bool, threshold: float | None, paper_lookup: bool
    ) -> list[Answer]:
        answers = self._answer(questions, reasoner, guess, threshold, paper_lookup)
        return [_withheld(a) if a.answers and a.confidence < (threshold or 0) else a for a in answers]

    def _answer(
        self, questions: Sequence[str], reasoner: str, guess: bool, threshold: float | None, paper_lookup: bool
    ) -> list[Answer]:
        if reasoner == "agent" or self._remote:
            graph = self._remote or self.views.graph
            return [self._agent.answer(q, graph, guess=guess, threshold=threshold) for q in questions]

        def look_up(question: str) -> Answer:
            parts = self._search, self._graph, self._models, self.judge
            return Inquiry(question, reasoner, *parts, guess=guess, threshold=threshold).answer()

        from_text: Callable[[str], Answer] = look_up
        if self.phases and reasoner in ("auto", "lookup"):
            lookups = self.views.paper_lookups(self.phases) if paper_lookup else self._own_lookups()
            answers = answer_in_two_phases(questions, self.phases, lookups, guess=guess)
            from_text = dict(zip(questions, answers, strict=True)).__getitem__
        if reasoner != "auto" or paper_lookup or not (self._log().edits or self._store.facts.any()):
            return list(map(from_text, questions))
        has_text = self._store.documents.any()
        return [
            from_text(q)
            if has_text and wants_explanation(q)
            else choose(
                self._agent.answer(q, self.views.graph, guess=False, built_in=True),
                partial(from_text, q),
                threshold,
                has_text=has_text,
            )
            for q in questions
        ]

    def _own_lookups(self) -> Lookups:
        log = self._log()
        finder = Finder(self._store, log, self._search, self._models, self.judge, trusts_facts=True)
        return Lookups.of_finder(
            finder.find, lambda name: sorted({f.relation for f in log.about(name)}), self.judge.hop_threshold
        )

    @property
    def views(self) -> "Views":
        log = self._log()
        if self._store.database.is_restricted:
            return Views(self._store, log, self._models, self._progress)
        if self._kept is None or self._kept[0] is not log:
            self._kept = log, Views(self._store, log, self._models, self._progress)
        return self._kept[1]


def _withheld(answer: Answer) -> Answer:
    note = f"The best answer has a confidence of {answer.confidence:.2f}, which is under the threshold."
    return replace(answer, answers=(), nodes=(), confidence=0.0, note=note)


class Views:
    """Of one state and one scope of the file, each made when it is first needed."""

    def __init__(self, store: Store, log: EditLog, models: Models, progress: Progress) -> None:
        self._store, self._log, self._models, self._progress = store, log, models, progress
        self._paper: Lookups | None = None

    @cached_property
    def graph(self) -> BaseGraph:
        return BaseGraph(self._store, self._log)

    def paper_lookups(self, phases: TwoPhase) -> Lookups:
        if self._paper is None:
            encoder = self._models.encoder(hub.ENCODER.name)
            saved = CachedEncoder(encoder, cache_beside(self._store.database.path), self._progress)
            self._paper = Lookups.of_paper(self._log.all_facts(), phases, saved.encode, encoder.encode)
        return self._paper
