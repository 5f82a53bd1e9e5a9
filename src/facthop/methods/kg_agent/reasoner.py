"""The `agent` reasoner: a planner writes a program over the tables or the graph, and the answer comes with it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

from facthop.methods.kg_agent.calls import CallError, parse_program
from facthop.methods.kg_agent.executor import Executor, Outcome, Run
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning import llm_planner, pointer_planner
from facthop.methods.kg_agent.planning.confidence import Calibration, pooled
from facthop.methods.kg_agent.planning.memory import Memory
from facthop.methods.kg_agent.planning.mentions import Wording
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tables.answerer import TableAnswer, TableAnswerer
from facthop.methods.kg_agent.tables.encoding import Encoding
from facthop.methods.kg_agent.tables.planner import TablePlanner, load_weights
from facthop.methods.kg_agent.tables.store import BaseWithTables
from facthop.methods.kg_agent.tools import Scalar
from facthop.models import hub
from facthop.models.protocols import CallWriter
from facthop.models.registry import AGENT_FILE, SHIPPED, TABLES_FILE, Models
from facthop.records import Answer, Step
from facthop.text.words import key, terms

SURE_BESIDE_PROSE = 0.9  # below it, three programs in four were wrong on held-out documents

_RIVAL = 0.5  # of the best answer's probability
_MAX_NAMED = 5
_SURE = 0.8
_EMPTY = "Nothing in the graph meets every condition."
_CHAIN_TOOLS = {"get_tail_entity", "get_head_entity", "union", "end"}


@dataclass(frozen=True)
class Planned(Answer):
    """An answer, with what a policy needs to weigh it against the text's. `is_computation` says that the question asks
    tables or a graph for more than one cell, whether or not that could be given. `is_empty` says that no row met it,
    and `is_about_figures` that it is clearly arithmetic on a named row's years, which no reading of prose gives."""

    is_computation: bool = False
    is_empty: bool = False
    has_prose: bool = True
    is_about_figures: bool = False


class Agent:
    def __init__(self, models: Models) -> None:
        self._models = models

    @cached_property
    def _lexicon(self) -> pointer_planner.Lexicon:
        return pointer_planner.Lexicon(self._models.encoder(hub.ENCODER.name))

    @cached_property
    def _calibration(self) -> Calibration:
        return Calibration.beside(self._models.weights(AGENT_FILE), self._models.pointer.threshold)

    @cached_property
    def _tables(self) -> TableAnswerer:
        return TableAnswerer(TablePlanner(load_weights(self._models.weights(TABLES_FILE)), Encoding()))

    def answer(self, question: str, graph: Graph, *, guess: bool, threshold: float | None = None) -> Answer:
        """The answer of a program, which a language model plans if one is chosen."""
        if writer := self._models.call_writer:
            return self._from_graph(question, graph, guess, threshold, writer)
        return self._built_in(question, graph, (guess, threshold), (guess, threshold))

    def answer_beside_text(self, question: str, graph: Graph, *, guess: bool, threshold: float | None) -> Answer:
        """An answer to weigh against the text's. With the built-in planners. The table planner is calibrated on
        questions about tables, so where one may be about prose it must be surer, and any guess is left to the text."""
        if isinstance(graph, BaseWithTables) and graph.catalogue.has_prose:
            strict = False, SURE_BESIDE_PROSE if threshold is None else threshold
            answer = self._built_in(question, graph, strict, (False, None))
            if answer.answers or not (isinstance(answer, Planned) and answer.is_about_figures):
                return answer
        return self._built_in(question, graph, (guess, threshold), (False, None))

    def can_compute(self, question: str, base: BaseWithTables) -> bool:
        """Whether the table planner is sure of a program that does more than read a named row."""
        least = SURE_BESIDE_PROSE if base.catalogue.has_prose else _SURE
        found = base.catalogue.tables and self._tables.answer(question, base.catalogue, guess=False, threshold=least)
        return bool(found and found.is_computation and found.answer.answers)

    def _built_in(
        self, question: str, graph: Graph, on_tables: tuple[bool, float | None], on_graph: tuple[bool, float | None]
    ) -> Answer:
        """The built-in planners' answer. Over table rows, the pointer is trusted only to follow a chain."""
        if not isinstance(graph, BaseWithTables):
            return self._from_graph(question, graph, *on_graph)
        catalogue, (guess, threshold) = graph.catalogue, on_tables
        tabled = catalogue.tables and self._tables.answer(question, catalogue, guess=guess, threshold=threshold)
        is_tuned = self._models.weights(AGENT_FILE).parent != SHIPPED

        def from_graph() -> Answer:
            answer = self._from_graph(question, graph, *on_graph)
            return replace(answer, has_prose=catalogue.has_prose) if isinstance(answer, Planned) else answer

        if not tabled:
            answer = from_graph()
            return _unaccounted(question) if not is_tuned and _reads_rows(answer) and not _is_plain(answer) else answer
        from_table = _planned(tabled.answer, tabled, catalogue.has_prose)
        if tabled.is_imported or is_tuned:
            answer = from_graph()
            is_better = tabled.is_computation and from_table.confidence >= (_SURE if answer.answers else 0)
            return from_table if from_table.answers and is_better and not isinstance(answer, Planned) else answer
        is_sure = bool(from_table.answers) and not from_table.is_empty and from_table.confidence >= _RIVAL
        if (is_sure and tabled.is_computation) or (
            (is_sure or tabled.is_computation) and not catalogue.has_other_facts
        ):
            return from_table
        answer = from_graph()
        if is_sure:  # the pointer also sees the facts beside the table, and the question may be about one of those
            return answer if _avoids(answer, tabled.columns) else from_table
        is_ruled_out = (
            tabled.unaccounted_words and len(answer.program) <= 2
        )  # one hop is a cell, which the table planner saw
        if _reads_rows(answer) and (tabled.is_computation or is_ruled_out or not _is_plain(answer)):
            return from_table
        return answer if answer.answers or isinstance(answer, Planned) else from_table

    def _from_graph(
        self, question: str, graph: Graph, guess: bool, threshold: float | None, writer: CallWriter | None = None
    ) -> Answer:
        try:
            outcomes, topics = self.outcomes(question, graph, guess=guess, writer=writer)
            calibration = Calibration(0.0) if writer else self._calibration
            if guess or threshold is not None:
                calibration = replace(calibration, threshold=threshold or 0.0)
            return replace(_best(question, outcomes, graph, calibration, guess=guess), topics=topics)
        except CallError as error:
            return Answer(question, (), 0.0, "agent", 0.0, (), str(error))

    def outcomes(
        self, question: str, graph: Graph, *, guess: bool, writer: CallWriter | None = None
    ) -> tuple[list[Outcome], tuple[str, ...]]:
        """The programs that the graph's planner tried, and the entities that it linked."""
        pointer, wording = self._models.pointer, Wording(question, graph)
        if wording.is_too_long or not terms(question):
            raise CallError("The question is too long, or asks nothing.")
        executor, linkings = (
            Executor(graph, question, lambda: self._models.ranker),
            pointer_planner.linkings_of(wording, pointer),
        )
        featurizer = pointer_planner.MoveFeaturizer(wording, graph, self._lexicon)
        linked = [n for r in linkings if r.words == linkings[0].words for m in r.mentions for n in m.nodes]
        topics = tuple(dict.fromkeys(linked))
        if writer:
            return list(
                llm_planner.plan(Memory(graph, question, topics, featurizer.shortlist), executor, writer)
            ), topics
        return pointer_planner.plan(linkings, featurizer, executor, pointer, guess=guess), topics


def _reads_rows(answer: Answer) -> bool:
    return any(step.source and (not step.fact or step.fact.origin == "table") for step in answer.steps)


def _is_plain(answer: Answer) -> bool:
    return _tools_of(answer) <= {*_CHAIN_TOOLS, "get_relation_between"}


def _avoids(answer: Answer, columns: frozenset[str]) -> bool:
    """Whether the pointer is sure of a chain, even an empty one, that follows none of these columns."""
    if not ((answer.answers and answer.confidence >= _RIVAL) or answer.note == _EMPTY) or not is_chain(answer):
        return False
    relations = (call.arguments[-1] for call in parse_program("\n".join(answer.program)))
    return columns.isdisjoint(key(name) for name in relations if isinstance(name, str))


def _unaccounted(question: str) -> Answer:
    return Answer(question, (), 0.0, "agent", 0.0, (), "No program over the tables accounts for the whole question.")


def _planned(answer: Answer, tabled: TableAnswer | None, has_prose: bool) -> Planned:
    values = tabled and tabled.candidate and tabled.candidate.values
    own = {field.name: getattr(answer, field.name) for field in fields(Answer)}
    is_computation, is_empty = not tabled or tabled.is_computation, bool(values and values.dead_end)
    planned = Planned(**own, is_computation=is_computation, is_empty=is_empty, has_prose=has_prose)
    return replace(planned, is_about_figures=bool(tabled and tabled.is_about_figures))


def _best(question: str, outcomes: Sequence[Outcome], graph: Graph, calibration: Calibration, *, guess: bool) -> Answer:
    ranked = pooled(outcomes, guess=guess)
    confidence = calibration.confidence(ranked) if ranked else 0.0
    likeliest = max(outcomes, key=lambda outcome: outcome.probability, default=Outcome(Run(), 0.0))
    if (
        likeliest.error and likeliest.probability >= _RIVAL and not guess
    ):  # the right program, which cannot be run whole
        return _planned(Answer(question, (), 0.0, "agent", 0.0, (), likeliest.error), None, has_prose=True)
    if not ranked or confidence < calibration.threshold:
        run = likeliest.run
        note = "This program is too uncertain to count." if run.is_ended else "No relation of the graph fits the rest."
        unplanned = "No program over the graph's names and relations fits the question."
        return _cited_answer(question, run, graph, (), 0.0, likeliest.error or (note if run.calls else unplanned))
    run = ranked[0].run
    if not run.answers:
        return _cited_answer(question, run, graph, (), 0.0, _EMPTY)
    notes = [
        f"Another reading of the question gives: {'; '.join(map(graph.label, rival.run.answers[:_MAX_NAMED]))}."
        for rival in ranked[1:2]
        if rival.run.answers and rival.probability > _RIVAL * ranked[0].probability
    ]
    return answer_of_run(question, run, graph, confidence, notes)


def answer_of_run(question: str, run: Run, graph: Graph, confidence: float = 1.0, notes: Sequence[str] = ()) -> Answer:
    """What a finished program gives, with the facts that it rests on."""
    is_ranked = isinstance(run.last, NodeSet) and run.last.reasons.keys() == run.last.members
    nodes = tuple(run.last.reasons if is_ranked and isinstance(run.last, NodeSet) else run.answers)
    answer, notes = _cited_answer(question, run, graph, nodes, confidence, None), list(notes)
    if not answer.steps:
        notes.append("No stored fact meets the conditions.")
    elif (len(nodes) > 1 or not is_chain(answer)) and not is_from_whole_sources(answer):
        notes.append("This covers the facts that were extracted from the text, which may miss some.")
    return replace(answer, note=" ".join(notes) or None)


def _cited_answer(
    question: str, run: Run, graph: Graph, nodes: tuple[str, ...], confidence: float, note: str | None
) -> Answer:
    """The answer with its steps. Where the last set is empty, they show the last one that was not."""
    sets = (value for value in reversed(list(run.variables.values())) if isinstance(value, NodeSet))
    triples = run.triples() or next((found.support(found.members) for found in sets if found.members), [])
    steps: dict[Step, None] = dict.fromkeys(map(graph.cite, triples))
    quoted = {step.source for step in steps if step.fact}
    shown = tuple(step for step in steps if step.fact or step.source not in quoted)
    answers = nodes if isinstance(run.last, Scalar) else tuple(map(graph.label, nodes))
    return Answer(
        question, answers, confidence, "agent", 0.0, shown, note, program=tuple(map(str, run.calls)), nodes=nodes
    )


def is_from_whole_sources(answer: Answer) -> bool:
    """Whether it rests only on tables, imports and edits, which are complete where extracted facts have gaps."""
    return bool(answer.steps) and not any(step.fact and step.fact.origin == "text" for step in answer.steps)


def is_chain(answer: Answer) -> bool:
    """Whether its program only hops, and does not count, filter or rank."""
    return _tools_of(answer) <= _CHAIN_TOOLS


def _tools_of(answer: Answer) -> set[str]:
    return {call.partition("(")[0].rpartition(" ")[2] for call in answer.program}
