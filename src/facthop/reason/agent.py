"""The `agent` reasoner: a planner calls tools on the graph, and the answer comes with its program and facts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from facthop.agent import pointing, writing
from facthop.agent.calls import CallError
from facthop.agent.executor import Executor, Outcome, Run
from facthop.agent.graphs import Graph
from facthop.agent.memory import Memory
from facthop.agent.mentions import Wording
from facthop.agent.sets import NodeSet
from facthop.agent.tools import Scalar
from facthop.models import hub
from facthop.models.choice import Models
from facthop.records import Answer, Step
from facthop.text import terms

_RIVAL = 0.5  # of the best answer's chance
_MOST_NAMED = 5


class Agent:
    def __init__(self, models: Models) -> None:
        self._models = models

    @cached_property
    def _lexicon(self) -> pointing.Lexicon:
        return pointing.Lexicon(self._models.encoder(hub.ENCODER.name))

    def answer(
        self, question: str, graph: Graph, *, guess: bool, threshold: float | None = None, built_in: bool = False
    ) -> Answer:
        """`built_in` plans with the pointer even if a language model is chosen."""
        pointer, writer = self._models.pointer, None if built_in else self._models.call_writer
        executor = Executor(graph, question, lambda: self._models.ranker)
        try:
            wording = Wording(question, graph)
            if wording.is_too_long or not terms(question):
                return Answer(question, (), 0.0, "agent", 0.0, (), "The question is too long, or asks nothing.")
            readings = pointing.readings_of(wording, pointer)
            describer = pointing.Describer(wording, graph, self._lexicon)
            linked = [n for r in readings if r.words == readings[0].words for m in r.mentions for n in m.nodes]
            topics = tuple(dict.fromkeys(linked))
            if writer:
                outcomes = writing.plan(Memory(graph, question, topics, describer.shortlist), executor, writer)
            else:
                outcomes = pointing.plan(readings, describer, executor, pointer, guess=guess)
            usual = 0.0 if guess or writer else pointer.threshold
            answer = _best(question, outcomes, graph, usual if threshold is None else threshold, guess=guess)
        except CallError as error:
            return Answer(question, (), 0.0, "agent", 0.0, (), str(error))
        return replace(answer, topics=topics)


def _best(question: str, outcomes: Sequence[Outcome], graph: Graph, threshold: float, *, guess: bool) -> Answer:
    """Programs that give one answer pool their chances. Namesakes that give different ones share a chance of 1."""
    groups: dict[tuple[str, ...], list[Outcome]] = {}
    for outcome in outcomes:
        if outcome.run.is_ended and (outcome.run.answers or not guess):
            groups.setdefault(tuple(outcome.run.answers), []).append(outcome)
    chances = {answers: sum(outcome.chance for outcome in group) for answers, group in groups.items()}
    ranked = sorted(groups, key=lambda answers: -chances[answers])
    confidence = chances[ranked[0]] / max(sum(chances.values()), 1) if ranked else 0.0
    if not ranked or confidence < threshold:
        likeliest = max(outcomes, key=lambda outcome: outcome.chance, default=Outcome(Run(), 0.0))
        run = likeliest.run
        note = "This program is too uncertain to count." if run.is_ended else "No relation of the graph fits the rest."
        unplanned = "No program over the graph's names and relations fits the question."
        return _told(question, run, graph, (), 0.0, likeliest.error or (note if run.calls else unplanned))
    run = groups[ranked[0]][0].run
    if not run.answers:
        return _told(question, run, graph, (), 0.0, "Nothing in the graph meets every condition.")
    notes = [
        f"Another reading of the question gives: {'; '.join(map(graph.label, rival[:_MOST_NAMED]))}."
        for rival in ranked[1:2]
        if rival and chances[rival] > _RIVAL * chances[ranked[0]]
    ]
    return answer_of_run(question, run, graph, confidence, notes)


def answer_of_run(question: str, run: Run, graph: Graph, confidence: float = 1.0, notes: Sequence[str] = ()) -> Answer:
    """What a finished program gives, with the facts that it rests on."""
    is_ranked = isinstance(run.last, NodeSet) and run.last.reasons.keys() == run.last.members
    nodes = tuple(run.last.reasons if is_ranked and isinstance(run.last, NodeSet) else run.answers)
    answer, notes = _told(question, run, graph, nodes, confidence, None), list(notes)
    if not answer.steps:
        notes.append("No stored fact meets the conditions.")
    elif (len(nodes) > 1 or not is_chain(answer)) and not is_from_whole_sources(answer):
        notes.append("This covers the facts that were extracted from the text, which may miss some.")
    return replace(answer, note=" ".join(notes) or None)


def _told(question: str, run: Run, graph: Graph, nodes: tuple[str, ...], confidence: float, note: str | None) -> Answer:
    """Where the last set is empty, the steps show the last one that was not."""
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
    """Tables, imports and edits hold all that they say, where extracted facts have gaps and slips."""
    return bool(answer.steps) and not any(step.fact and step.fact.origin == "text" for step in answer.steps)


def is_chain(answer: Answer) -> bool:
    """Whether its program only hops, and does not count, filter or rank."""
    tools = {call.partition("(")[0].rpartition(" ")[2] for call in answer.program}
    return tools <= {"get_tail_entity", "get_head_entity", "union", "end"}
