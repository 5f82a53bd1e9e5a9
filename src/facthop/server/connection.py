"""One of a server's connections to its base, with the operations that only a server needs."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from facthop.answering.actions import Query
from facthop.answering.evidence import Evidence
from facthop.answering.follow_ups import History
from facthop.answering.progress import Listener
from facthop.answering.state import Observation
from facthop.answering.tools import Tools
from facthop.edits.removal import prune_edits
from facthop.engine import Engine
from facthop.errors import InputError
from facthop.formats.files import stored_path
from facthop.formats.graphs import format_to_write, write_graph
from facthop.ingest.versions import is_member
from facthop.ingest.workers import ThisProcess
from facthop.knowledge_base import on_engine
from facthop.methods.kg_agent.calls import CallError, Program
from facthop.methods.kg_agent.executor import Executor, Run
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tools import Relations
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import AddReport, Answer, Edit, Fact, Passage, Progress
from facthop.store.documents import Provenance
from facthop.text.words import STOP_WORDS, key, storable

_WAIT = 3600  # seconds; the server's own lanes wait for each other, however slow the model
_MIN_BATCHES = 5  # of an extraction, so that the page's progress bar moves
_MAX_LISTED = 100


@dataclass(frozen=True)
class Change:
    """An edit, with the id of the fact that it gives and the values that it overrides."""

    edit: Edit
    gives: str | None = None
    old_values: tuple[str, ...] = ()
    is_undone: bool = False


class Connection:
    """`kb` is the public API on the same engine. The `models` are shared with the server's other connections."""

    def __init__(self, path: Path, models: Models, encoder: str | None, progress: Progress, *, read_only: bool) -> None:
        self._engine = Engine(path, models, encoder=encoder, progress=progress, min_batches=_MIN_BATCHES)
        self._engine.store.database.share(_WAIT, read_only=read_only)
        self.kb = on_engine(self._engine)

    def close(self) -> None:
        """Close the file. The models stay open for the other connections."""
        self._engine.store.database.close()

    def load_models(self, *, extractor: bool) -> None:
        models = self._engine.models
        models.encoder(hub.ENCODER.name)
        for part in ("ranker", "reader", "answerer", "planner", "relations", "pointer", *["extractor"] * extractor):
            getattr(models, part)
        if models.two_phase:
            _ = models.two_phase.decoder
        if self._engine.store.documents.any():
            self._engine.encoder()

    def add_uploads(self, folder: Path, *, dry_run: bool, force: bool, replaces: str | None) -> AddReport:
        """Index the files of a temporary folder, and leave their facts to `finish_adding`."""
        adder = self._engine.adder(ThisProcess(self._engine.models), dry_run=dry_run)
        replaced = self._engine.document(replaces).name if replaces else None
        report = adder.add_uploads(folder, force=force, replaces=replaced)
        if dry_run:
            return report
        self._engine.forget()
        return self._engine.finish_adding(report)

    def add_saved(self, roots: Sequence[Path], exclude: Sequence[str], saved: Collection[Path]) -> AddReport | None:
        """Index just these files of the folders. None if one held several documents, as some may then be gone."""
        places = (stored_path(os.path.realpath(path)) for path in saved)
        if any(is_member(known) for place in places for known in self._engine.store.documents.from_path(place)):
            return None
        adder = self._engine.adder(ThisProcess(self._engine.models))
        report = adder.add_paths(roots, exclude, sync=False, force=False, among=saved)
        self._engine.forget()
        return self._engine.finish_adding(report)

    def export_for_download(self, path: Path, format: str) -> None:
        """Export into a temporary folder, where there is nothing to protect or to remember."""
        write_graph(path, chosen := format_to_write(path, format), self._engine.graph_to_export(chosen))

    def finish_adding(self, report: AddReport) -> AddReport:
        """Extract the facts of what was indexed, and return the completed report."""
        return self._engine.finish_adding(report, self.kb.extract())

    def snapshot(self) -> AbstractContextManager[None]:
        """A read transaction: within the block, every read sees the same state of the file."""
        return self._engine.snapshot()

    def ask_live(
        self, question: str, history: History, within: Sequence[str], listener: Listener, *, guess: bool
    ) -> Answer:
        """As `ask`, telling the listener of each action. `within` has whole names of documents, and of folders with
        their final slash."""
        folders, names = tuple(name for name in within if name.endswith("/")), self._engine.store.documents.names
        chosen = {*within}.intersection(names()) | {name for name in names() if name.startswith(folders)}
        if within and not chosen:
            raise InputError("None of the chosen documents is in the base. Choose others.")
        self._engine.reasoners.listener = listener
        try:
            with self._engine.store.database.scoped(chosen.__contains__ if within else None):
                return self.kb.ask(question, history=history, guess=guess)
        finally:
            self._engine.reasoners.listener = None

    def passages_around(self, document: str, position: int, count: int) -> list[Passage]:
        return self._engine.store.documents.around(document, position, count)

    def provenance(self, document: str) -> Provenance | None:
        return self._engine.store.documents.named(document)

    def changes(self) -> list[Change]:
        """The history, oldest first."""
        with self._engine.snapshot():
            sets = {each.edit.id: each for each in self._engine.log.corrections if each.fact}
            return [
                Change(edit, made.claim.id, tuple(made.old_values)) if (made := sets.get(edit.id)) else Change(edit)
                for edit in self.kb.history()
            ]

    def undo(self, edit_id: int | None) -> tuple[Edit, Change]:
        """As `undo`, with the edit also as it was listed."""
        listed = {change.edit.id: change for change in self.changes()}
        edit = self.kb.undo(edit_id)
        return edit, replace(listed.get(edit.id, Change(edit)), is_undone=True)

    def redo(self, edit: Edit) -> None:
        """Put an undone edit back in its place, without the words of documents that have been removed meanwhile."""
        with self._engine.store.database.transaction():
            self._engine.store.edits.restore(
                edit if edit.action != "retract" else replace(edit, subject="", relation="", value="")
            )
            prune_edits(self._engine.store)

    def entities(self, words: str) -> list[tuple[str, int]]:
        """Names with these words in them, and how often the base has each. The commonest come first."""
        with self._engine.snapshot():
            wanted = key(storable(words))
            counted = self._engine.store.entities.commonest(wanted)
            found = {name: count for name, count in counted if key(name) not in STOP_WORDS or name.isupper()}
            known = set(map(key, found))
            edited = (fact.subject for fact in self._engine.log.facts())
            return [*{n: 1 for n in edited if wanted in key(n) and key(n) not in known}.items(), *found.items()]

    def neighbourhood(self, name: str, *, whole: bool) -> tuple[list[Fact], list[Fact], list[str]]:
        """The facts in force about the entity, those whose value it is, and the documents that mention it."""
        with self._engine.snapshot():
            log, store, limit = self._engine.log, self._engine.store, -1 if whole else _MAX_LISTED
            names = log.identity.names(name := storable(name))
            stored = {fact.id for _, fact in store.facts.touching(names, limit) if key(fact.value) in names}
            incoming = log.in_force(filter(None, map(store.facts.get, stored)))
            incoming.sort(key=lambda fact: (fact.relation, key(fact.subject), fact.id))
            incoming += [fact for fact in log.facts(names) if key(fact.value) in names]
            passages = [p for top in (True, False) for p in store.entities.passages(names, as_topic=top, limit=limit)]
            documents = dict.fromkeys(passage.document for passage in store.documents.passages(passages).values())
            return log.about(name), incoming, list(documents)

    def use_tool(self, question: str, use: Callable[[Tools, Evidence], Observation]) -> dict[str, Any]:
        """What one of the loop's tools gives, as lines with their citations."""
        with self._engine.snapshot():
            reasoners, evidence = self._engine.reasoners, Evidence()
            seen = use(reasoners.tools(reasoners.pool(question), reasoners.options("auto")), evidence)
        if seen.note and not seen.groups and seen.action != Query():
            raise CallError(seen.note)
        lines = (evidence[number] for number in sorted({n for group in seen.groups for n in group.numbers}))
        listed = [
            {
                "section": line.header,
                "text": line.text,
                "steps": [s.to_dict() for s in line.steps_for()[:_MAX_LISTED]],
            }
            for line in lines
        ]
        return {"lines": listed, "note": seen.note or None}

    def run_calls(self, program: Program, question: str = "") -> dict[str, Any]:
        """What the last of the agent's calls gives, with its facts and the relations that lead on from it."""
        with self._engine.snapshot():
            graph = self._engine.reasoners.views.graph
            executor, run = Executor(graph, question, lambda: self._engine.models.ranker), Run()
            for call in program:
                run = executor.step(run, call)
            if run.last is None:
                raise CallError("The program is empty. Write one call a line.")
            around = executor.tools.get_relation(run.last) if isinstance(run.last, NodeSet) else run.last
            nodes = run.answers[:_MAX_LISTED]
            return {
                "count": len(run.answers),
                "results": nodes,
                "labels": {node: graph.label(node) for node in nodes if graph.label(node) != node},
                **(_listed(around.outgoing, around.incoming) if isinstance(around, Relations) else {}),
                "steps": [graph.cite(triple).to_dict() for triple in run.triples()[:_MAX_LISTED]],
            }


def _listed(outgoing: Iterable[str], incoming: Iterable[str]) -> dict[str, list[str]]:
    return {"outgoing_relations": list(outgoing), "incoming_relations": list(incoming)}
