"""The tools. Whatever they find has passed through the user's edits before it becomes evidence."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import TypeVar

from facthop import plans
from facthop.answering.actions import Action, Browse, Compute, Lookup, Open, Query, Search
from facthop.answering.arithmetic import OPERATIONS, calculate
from facthop.answering.evidence import Evidence, Group, Result
from facthop.answering.lookup.hops import Hops
from facthop.answering.lookup.pool import SHOWN, Pool
from facthop.answering.lookup.subjects import link_subject
from facthop.answering.state import Observation
from facthop.answering.verification import appears_in
from facthop.edits.overlay import Line, Overlay
from facthop.ingest.passage_views import view_of
from facthop.methods.kg_agent.calls import Call, CallError, Program, Variable, parse_program
from facthop.methods.kg_agent.executor import Executor
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning.memory import TOOLBOX
from facthop.methods.kg_agent.reasoner import answer_of_run
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tables.citations import answer_of
from facthop.methods.kg_agent.tables.executor import TableExecutor, as_values, is_table_program
from facthop.methods.kg_agent.tables.prompts import manual_for
from facthop.methods.kg_agent.tables.store import BaseWithTables
from facthop.models.registry import Models
from facthop.records import Answer, Fact, Passage
from facthop.retrieval.overview import main_documents
from facthop.text.words import key, terms

Item = TypeVar("Item")

WHOLE_SECTION = "That is the whole section."

_AROUND = 30  # passages on each side of an opened one
_BROWSED = 100
_THEMES, _OPENING = 6, 2  # documents, and passages of each
_FACTS, _MAX_FACTS = 12, 500
_MENTIONS, _MAX_MENTIONS = 3, 12
_LISTED = 50
_TABLES = 12


class Tools:
    """The tools of one question. `graph` gives the tables and facts, and `plan` the agent's own answer."""

    def __init__(
        self, pool: Pool, hops: Hops, models: Models, graph: Callable[[], Graph], plan: Callable[[str], Answer]
    ) -> None:
        self._pool, self._hops, self._models, self._graph, self._plan = pool, hops, models, graph, plan
        self._store, self._log = pool.store, pool.log
        self._overlay = Overlay(self._log)

    def run(self, action: Action, evidence: Evidence) -> Observation:
        """Adds what the action finds to the evidence. One that cannot be carried out gives the reason instead."""
        try:
            match action:
                case Search(query) if key(query):
                    return Observation(action, self._search(query, evidence))
                case Open(line) if line in evidence and (passage := evidence.group_of(line).passage):
                    return replace(self.open(passage.document, passage.start, evidence), action=action)
                case Open():
                    raise CallError("Give the number of a line that stands in a document.")
                case Browse():
                    return Observation(action, self._shown(self._browse(action), evidence))
                case Lookup(question=""):
                    return Observation(action, self._look_up(action, evidence))
                case Lookup():
                    return self._read(action, evidence)
                case Query("", ""):
                    return Observation(action, note=self._catalogue())
                case Query():
                    return Observation(action, self._query(action, evidence))
                case Compute():
                    return Observation(action, self._compute(action, evidence))
            raise CallError("Give some words to search for.")
        except CallError as error:
            return Observation(action, note=str(error))

    def text_of(self, name: str) -> str:
        """A document's words, with the other names of those in it that the user has merged."""
        text = document.text if (document := self._store.documents.get(name)) else ""
        return " ".join([text, *self._overlay.merged_names(text)])

    def _shown(self, passages: list[Passage], evidence: Evidence) -> tuple[Group, ...]:
        return tuple(
            group
            for passage in passages
            for group in evidence.add(
                [line for line in self._overlay.lines(passage) if self._pool.timeline.admits(line.step.source)],
                passage,
                is_near_edit=self._pool.is_near_edit(passage),
            )
        )

    def _search(self, query: str, evidence: Evidence) -> tuple[Group, ...]:
        """The edited and imported facts about what the query names, then the best passages."""
        passages = [hit.passage for hit in self._pool.hits(query, SHOWN)]
        known = self._pool.facts(query, passages)
        if not self._models.policy:  # an edit of something else can sway the built-in reader
            named = {correction.claim for correction in self._log.touching(query)}
            known = [fact for fact in known if fact.origin != "edit" or fact in named]
        facts = evidence.add(list(map(Line.of, known)))
        groups = self._shown(passages, evidence)
        merged = self._overlay.merged_names(" ".join([query, *(passage.text for passage in passages)]))
        return *facts, *evidence.add([Result("names of one entity", text, (), ()) for text in merged]), *groups

    def open(self, document: str, position: int, evidence: Evidence) -> Observation:
        """The passages under the same heading as that at this position, its subsections included, nearest first."""
        near = self._store.documents.around(document, position, _AROUND)
        if not near:
            raise CallError(f"There is no document {document!r} with any text.")
        own = max((n for n, passage in enumerate(near) if passage.start <= position), default=0)
        first, end = _section(near, own, near[own].heading)
        order = sorted(range(first, end), key=lambda n: abs(n - own))
        groups = dict(zip(range(first, end), (self._shown([p], evidence) for p in near[first:end]), strict=True))
        is_cut = max(own - first + 1, end - own) > _AROUND
        note = "The section goes on. Open its first or last line for more." if is_cut else WHOLE_SECTION
        return Observation(Open(0), tuple(group for n in order for group in groups[n]), note)

    def _browse(self, action: Browse) -> list[Passage]:
        """Of a long document, its opening and passages from all through it."""
        documents = self._store.documents
        if not action.document:
            return [
                p for name in main_documents(self._pool.view, _THEMES) for p in documents.around(name, -1, _OPENING)
            ]
        if action.position is None:
            numbers = documents.passage_ids(action.document) if self._store.database.in_scope(action.document) else []
            opening, rest = numbers[:_AROUND], numbers[_AROUND:]
            return list(documents.passages(opening + rest[:: 1 + len(rest) // _BROWSED]).values())
        near = documents.around(action.document, action.position, _AROUND)
        own = max((n for n, passage in enumerate(near) if passage.start <= action.position), default=0)
        return near[slice(*_section(near, own, action.heading))]

    def _look_up(self, action: Lookup, evidence: Evidence) -> tuple[Group, ...]:
        """The facts whose relation is most like the one asked for, then the best passages that name the entity."""
        incoming, numbers = list[Fact](), list[int]()
        for name, is_meant in self._log.identity.senses(action.entity):
            with self._store.database.scoped(is_meant):
                names = link_subject(self._store, self._log, name).names
                stored = self._log.in_force(fact for _, fact in self._store.facts.touching(names, _MAX_FACTS))
                incoming += [fact for fact in (*self._log.facts(names), *stored) if key(fact.value) in names]
                for as_topic in (True, False):
                    numbers += self._store.entities.passages(names, as_topic=as_topic, limit=_MAX_MENTIONS)
                numbers += self._store.documents.with_phrases([name], _MAX_MENTIONS)
        ways = dict.fromkeys(incoming, True) | dict.fromkeys(self._log.about(action.entity), False)
        ways = {f: back for f, back in ways.items() if all(map(self._pool.timeline.admits, f.sources[:1]))}
        similarities = self._models.relations.similarity(
            action.relation, [(f.relation, back) for f, back in ways.items()]
        )
        facts = _best(
            list(ways), [(fact.origin == "edit") + score for fact, score in zip(ways, similarities, strict=True)]
        )
        passages = list(self._store.documents.passages(list(dict.fromkeys(numbers))).values())
        relevance = self._models.ranker.score(f"{action.entity} {action.relation}", [view_of(p).text for p in passages])
        lines = evidence.add(list(map(Line.of, facts[:_FACTS])))
        return *lines, *self._shown(_best(passages, relevance)[:_MENTIONS], evidence)

    def _read(self, action: Lookup, evidence: Evidence) -> Observation:
        findings = self._hops.find(plans.Lookup(action.relation, action.entity, action.question))
        results = (
            Result("lookup", f"{action.question} {f.value}", (f.value,), f.steps, f.disputed_by, replaced=f.replaces)
            for f in findings
        )
        return Observation(action, tuple(evidence.add([result])[0] for result in results), findings=tuple(findings))

    def _query(self, action: Query, evidence: Evidence) -> tuple[Group, ...]:
        run = self._run(action.program) if action.program else self._plan(action.question)
        count, listed = len(run.answers), "; ".join(run.answers[:_LISTED])
        text = f"{count} results{f', the first {_LISTED}' * (count > _LISTED)}: {listed}" if count != 1 else listed
        text += f" ({run.note})" if run.computation and run.note else ""
        return tuple(evidence.add([Result("query", text, run.answers, run.steps, run=run)]))

    def _run(self, written: str) -> Answer:
        graph, question, program = self._graph(), self._pool.question, parse_program(written)
        if program and program[-1].tool != "end":
            last = program[-1].target or "ans"
            program = (*program[:-1], replace(program[-1], target=last), Call("end", (Variable(last),)))
        if is_table_program(program):
            return _from_tables(question, program, graph)
        run = Executor(graph, question, lambda: self._models.ranker).run(program)
        if not (isinstance(run.basis, NodeSet) and run.basis.members and run.basis.rests_on_facts()):
            raise CallError("No row or fact meets that. An empty program lists the tables and their columns.")
        return answer_of_run(question, run, graph)

    def _catalogue(self) -> str:
        graph, wanted = self._graph(), terms(self._pool.question)
        tables = graph.catalogue.tables if isinstance(graph, BaseWithTables) else {}
        if tables and not (isinstance(graph, BaseWithTables) and graph.catalogue.has_other_facts):
            return manual_for(tables, wanted)
        types = graph.types()
        best = sorted(types, key=lambda kind: (-len(wanted & terms(" ".join([kind, *types[kind]]))), kind))[:_TABLES]
        # The list of all relations knows no scope.
        known = () if self._store.database.is_restricted else graph.relations(None, backwards=False)
        relations = sorted(known, key=lambda name: (-len(wanted & terms(name)), name))
        listed = {"types": {kind: sorted(types[kind])[:_LISTED] for kind in best}, "relations": relations[:_TABLES]}
        for_graph = f"{json.dumps(listed, ensure_ascii=False)}\n{TOOLBOX}"
        return f"{manual_for(tables, wanted)}\nFor facts that are in no table: {for_graph}" if tables else for_graph

    def _compute(self, action: Compute, evidence: Evidence) -> tuple[Group, ...]:
        if not all(number in evidence for number in action.lines):
            raise CallError("Cite the numbers of lines that exist.")
        known = " ".join([self._pool.question, *(f"{evidence[n].header} {evidence[n].text}" for n in action.lines)])
        if lacking := [
            part for part in (*action.values, *action.labels) if not (appears_in(part, known) or part in known.split())
        ]:
            raise CallError(f"{lacking[0]!r} is not in the cited lines or the question. Copy it as it is written.")
        if (
            value := calculate(action.operation, list(action.values), list(action.labels), self._models.are_same)
        ) is None:
            raise CallError(f"Cannot compute that. Give one of {', '.join(OPERATIONS)}, and values of one kind.")
        text = f"{action.operation}({'; '.join(action.values)}) = {value}"
        return tuple(evidence.add([Result("compute", text, (value,), evidence.steps_of(action.lines, *action.values))]))


def _section(near: list[Passage], own: int, heading: str) -> tuple[int, int]:
    """The first and the end of the run of passages, around this one, that stand under the heading."""
    path = heading.split(" / ") if heading else []
    outside = [n for n, passage in enumerate(near) if passage.heading.split(" / ")[: len(path)] != path]
    return max((n + 1 for n in outside if n < own), default=0), min((n for n in outside if n > own), default=len(near))


def _from_tables(question: str, program: Program, graph: Graph) -> Answer:
    """The answer of a table program. A filter that matches nothing gives "none" or 0, with the reason."""
    if not isinstance(graph, BaseWithTables):
        raise CallError("A SPARQL endpoint has no tables.")
    result = TableExecutor(graph.catalogue.tables, today := date.today()).run(program)[-1]
    return answer_of(question, program, result, as_values(result).members or ["none"], graph.catalogue, today)


def _best(items: list[Item], scores: list[float]) -> list[Item]:
    return [item for item, _ in sorted(zip(items, scores, strict=True), key=lambda pair: -pair[1])]
