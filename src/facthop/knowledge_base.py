"""KnowledgeBase: the Python API, which the command and the server also call."""

import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from facthop.answering.follow_ups import History, understood
from facthop.edits.imported_edits import with_new_edits
from facthop.edits.passages import edit_document, with_edits
from facthop.edits.removal import forget
from facthop.edits.reports import open_conflicts, similar_names
from facthop.engine import Engine
from facthop.errors import InputError, ReplyError
from facthop.formats.graphs import export_graph, format_to_write, read_graph
from facthop.formats.outputs import check_not_base
from facthop.ingest.graph_import import import_graph
from facthop.ingest.workers import workers_at
from facthop.models.registry import Models
from facthop.records import (
    REASONERS,
    RETRIEVERS,
    AddReport,
    Answer,
    Conflict,
    Document,
    Edit,
    EditReport,
    ExtractReport,
    Fact,
    Hit,
    ImportReport,
    Problem,
    Progress,
)
from facthop.retrieval.graph_search import Found
from facthop.store.file_modes import own_files
from facthop.text.periods import checked_day
from facthop.text.words import composed, contains, storable

if TYPE_CHECKING:
    from facthop.methods.kg_agent.graphs.sparql import SparqlGraph

log = logging.getLogger(__name__)

AnyPath = str | os.PathLike[str]
Globs = str | Sequence[str]

_LONGEST_QUESTION = 10_000


class KnowledgeBase:
    """One SQLite file of documents and facts, created if it does not exist. Use it from one thread at a time.

    `model` is "built-in", a preset, a causal model's hub id, a trained folder, or a model's name at `base_url`.
    `encoder` is a hub id or folder; by default the base keeps the one it was built with.
    `planner` is "built-in" or a trained folder; by default `model` plans.
    `graph_model` is "built-in", a trained folder, or a released checkpoint's hub id or folder.
    `sparql` is the address of an endpoint, whose graph `ask` then uses in place of the file's facts.
    """

    def __init__(
        self,
        path: AnyPath = "facthop.db",
        *,
        model: str | None = None,
        base_url: str | None = None,
        encoder: str | None = None,
        planner: str | None = None,
        graph_model: str | None = None,
        sparql: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        models = Models(model, base_url, planner, graph_model)
        remote = _endpoint(sparql) if sparql else None
        self._engine = Engine(Path(path), models, encoder=encoder, remote=remote, progress=progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._engine.store.database.close()
        self._engine.models.close()
        if self._engine.remote:
            self._engine.remote.close()

    def add(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        extract: bool = True,
        exclude: str | Sequence[str] = (),
        dry_run: bool = False,
        sync: bool = False,
        force: bool = False,
        ray: str | None = None,
    ) -> AddReport:
        """Add files and folders, and update those that changed. Unreadable input is reported, not raised.

        `sync` also removes the documents whose files are gone from these folders; if that is most of a folder's, it
        raises unless `force` is set. `ray` is a cluster's address.
        """
        roots = [_path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        with workers_at(ray, self._engine.models) as workers:
            adder = self._engine.adder(workers, dry_run=dry_run)
            report = adder.add_paths(roots, _listed(exclude), sync=sync, force=force)
            if dry_run:
                return report
            self._engine.forget(report.removed)
            return self._engine.finish_adding(report, self._engine.extract(workers) if extract else None)

    def extract(self, *, redo: bool = False, ray: str | None = None) -> ExtractReport:
        """Extract facts from the passages that lack them, or from all. Old facts serve until they are replaced."""
        with workers_at(ray, self._engine.models) as workers:
            report = self._engine.extract(workers, redo=redo)
        self._engine.judge_new_sentences()
        return report

    def remove(self, names: str | Iterable[str]) -> list[str]:
        """Forget documents and all that came from them, and return their full names. Rewrites the file."""
        forget(self._engine.store)  # what a run that was stopped left, even if these names are gone
        full = list(dict.fromkeys(self._engine.document(name).name for name in _listed(names)))
        self._engine.forget(full)
        return full

    def ask(
        self,
        question: str,
        *,
        history: History = (),
        reasoner: str = "auto",
        guess: bool = False,
        threshold: float | None = None,
        only: Globs = (),
        paper_lookup: bool = False,
        as_of: str | date | None = None,
    ) -> Answer:
        """Answer with cited steps, or say that the answer is unknown. `guess` answers on any evidence.

        `threshold`, from 0 to 1, is the least confidence at which to answer; by default each reasoner has its own.
        With a two-phase model, `paper_lookup` gives it the exact lookup of the KBevo paper.
        `history` holds the earlier turns of a conversation, oldest first, each with its `question` and `answer`.
        `as_of` is an ISO date: what is dated later is left out.
        """
        started, in_full = time.perf_counter(), understood(_checked(question), history, self._engine.models)
        spent = time.perf_counter() - started
        [answer] = self.ask_many(
            [in_full or question],
            reasoner=reasoner,
            guess=guess,
            threshold=threshold,
            only=only,
            paper_lookup=paper_lookup,
            as_of=as_of,
        )
        in_full = answer.understood or in_full
        return replace(answer, question=_checked(question), understood=in_full, seconds=answer.seconds + spent)

    def ask_many(
        self,
        questions: Iterable[str],
        *,
        reasoner: str = "auto",
        guess: bool = False,
        threshold: float | None = None,
        only: Globs = (),
        paper_lookup: bool = False,
        as_of: str | date | None = None,
    ) -> Iterator[Answer]:
        """As `ask`, in order. A two-phase model answers them in batches, which is much faster."""
        if reasoner not in REASONERS:
            raise InputError(f"There is no reasoner {reasoner!r}. Choose from: {', '.join(REASONERS)}.")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"The threshold is {threshold}. Give a confidence from 0 to 1, such as 0.8.")
        if threshold is not None and guess:
            raise InputError("A guess is given at any confidence. Leave out either the guess or the threshold.")
        if self._engine.remote and (only or reasoner not in ("auto", "agent")):
            raise InputError("A SPARQL endpoint has no documents. Use the agent reasoner on it, without --only.")
        if paper_lookup and not (self._engine.models.two_phase and reasoner in ("auto", "lookup")):
            raise InputError("The paper's lookup is for the lookup reasoner with a two-phase --model.")
        day = "" if as_of is None else checked_day(as_of)
        if self._engine.remote and day:
            raise InputError("A SPARQL endpoint's graph has no dates. Leave out --as-of.")
        self._warn_of_unfinished()
        engine = self._engine
        waiting, size = map(_checked, questions), engine.reasoners.batch_size(reasoner)
        while batch := list(islice(waiting, size)):
            started = time.perf_counter()
            with engine.snapshot(vectors=reasoner != "agent"), engine.only(_listed(only)), engine.until(day):
                answers = engine.reasoners.answer(
                    batch, reasoner, guess=guess, threshold=threshold, paper_lookup=paper_lookup, as_of=day
                )
            seconds = (time.perf_counter() - started) / len(batch)
            yield from (replace(answer, seconds=seconds) for answer in answers)

    def replay(self, saved: Answer | Mapping[str, Any], *, only: Globs = ()) -> Answer:
        """Take the actions of an answer, or of its `to_dict`, again on the base as it is now. No policy is asked, and
        the answer is verified anew."""
        fields = saved.to_dict() if isinstance(saved, Answer) else saved
        question, actions = fields.get("understood") or fields.get("question"), fields.get("actions")
        if fields.get("error"):
            raise ReplyError(f"the saved run failed: {fields['error']}")
        if not (isinstance(question, str) and isinstance(actions, list) and actions):
            raise InputError(
                'There is nothing to replay. Give a "question" with its "actions", as `ask --json` prints.'
            )
        started = time.perf_counter()
        as_of = actions[0].get("as_of") if isinstance(actions[0], dict) else None
        day = "" if as_of is None else checked_day(str(as_of))
        with self._engine.snapshot(vectors=True), self._engine.only(_listed(only)), self._engine.until(day):
            answer = self._engine.reasoners.replay(_checked(question), actions, day)
        return replace(answer, seconds=time.perf_counter() - started)

    def search(
        self, question: str, *, k: int = 5, retriever: str | None = None, only: Globs = (), explain: bool = False
    ) -> list[Hit]:
        """The `k` passages that best match. `retriever` is graph, hybrid, dense or keyword; the default is the best.

        With `explain`, each hit has the paths through the graph that led to it.
        """
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least 1 passage.")
        if (retriever := retriever or "graph") not in RETRIEVERS:
            raise InputError(f"There is no retriever {retriever!r}. Choose from: {', '.join(RETRIEVERS)}.")
        if explain and retriever != "graph":
            raise InputError(f"The {retriever} retriever follows no paths. Explain a search of the graph retriever.")
        self._warn_of_unfinished()
        question, limit = _checked(question), min(k, 2**31)
        with self._engine.snapshot(vectors=retriever != "keyword"), self._engine.only(_listed(only)):
            if retriever == "graph":
                ranking = self._engine.graph_search.rank(question, limit, explain=explain)
            else:
                ranking = [Found(*pair) for pair in self._engine.search.rank(question, limit, retriever)]
            passages = self._engine.store.documents.passages([found.passage for found in ranking])
            hits = [Hit(passages[f.passage], f.score, paths=f.routes) for f in ranking if f.passage in passages]
            hits = with_edits(self._engine.log, question, hits)[:k]
        return [replace(hit, paths=(hit.paths or ()) if explain else None) for hit in hits]

    def set(
        self,
        subject: str,
        relation: str,
        value: str,
        *,
        replaces: str | None = None,
        new: bool = False,
        corrects: str | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> EditReport:
        """Make this the value, whatever the documents say. A many-valued relation gains it, and loses `replaces`.

        An unknown subject that is spelt like a known one is refused, unless it is `new`. `corrects` is the id of a
        fact or hop whose place this takes. `force` also overrides what the report would list as `spared`.
        """
        if replaces is not None and corrects is not None:
            raise InputError("The fact that is corrected has the old value. Leave out either it or the old value.")
        given = Edit(0, "set", subject, relation, value, replaces, corrects)
        return self._engine.editor.set(given, is_new=new, force=force, dry_run=dry_run)

    def retract(self, fact_id: str, *, force: bool = False, dry_run: bool = False) -> EditReport:
        """Stop using a fact, by the id that `facts` or an answer's step gives."""
        return self._engine.editor.retract(fact_id, force=force, dry_run=dry_run)

    def correct(self, question: str, answer: str | None = None, *, wrong: str | None = None) -> EditReport:
        """Make this the answer to the question, and change nothing else. With no answer, never give the `wrong` one
        again, which by default is the one that `ask` gives now."""
        if answer is None and wrong is None:
            wrong = "; ".join(self.ask(question).answers)
        return self._engine.editor.answer(_checked(question), answer, wrong)

    def merge(self, name: str, other: str) -> EditReport:
        """Treat two names as one entity."""
        return self._engine.editor.merge(name, other)

    def similar_names(self) -> list[tuple[str, str]]:
        """Pairs of names that may be one entity's, and that nothing has joined or split."""
        with self._engine.snapshot():
            return similar_names(self._engine.store, self._engine.log)

    def split(self, name: str, other: str, *, documents: str | Iterable[str] = ()) -> EditReport:
        """Keep two names apart. In `documents`, `name` means a namesake, who is from now on called `other`."""
        editor = self._engine.editor
        return editor.split(name, other, tuple(self._engine.document(given).name for given in _listed(documents)))

    def history(self) -> list[Edit]:
        """The edits that have not been undone, oldest first. A retraction shows its fact while the base has it."""
        with self._engine.snapshot():
            return self._engine.log.history()

    def undo(self, edit_id: int | None = None) -> Edit:
        """Take back one edit, by default the last."""
        return self._engine.editor.undo(edit_id)

    def conflicts(self) -> list[Conflict]:
        """Where documents disagree on a single value of a stored fact, and neither time nor an edit settles it."""
        with self._engine.snapshot():
            return open_conflicts(self._engine.store, self._engine.log, self._engine.models)

    def import_graph(self, path: AnyPath, *, format: str | None = None) -> ImportReport:
        """Add the facts of a graph file, or all of a JSON Lines export. The file is taken whole or not at all."""
        engine = self._engine
        graph, warnings = with_new_edits(engine.store, read_graph(_path(path), format))
        report = import_graph(engine.store, engine.encoder, engine.models, graph, engine.progress)
        engine.store.vectors.update_index(engine.progress)
        engine.judge_new_sentences()
        return replace(report, warnings=warnings)

    def export_graph(self, path: AnyPath, *, format: str | None = None, force: bool = False) -> None:
        """Write the facts in force. JSON Lines also holds the documents, sources and edits, and loses nothing.

        It replaces an earlier export, and with `force` any other file.
        """
        target, base_files = _path(path), own_files(self._engine.store.database.path)
        check_not_base(target, base_files)
        chosen = format_to_write(target, format)
        export_graph(target, chosen, self._engine.graph_to_export(chosen), base_files, force=force)

    def facts(self, subject: str | None = None, relation: str | None = None, *, name: str | None = None) -> list[Fact]:
        """The facts in force: all, or those of a subject under any of its names, whose relation has these words.

        In place of a subject, `name` finds the facts that have it, or a longer name with its words, at either end.
        """
        if subject is not None and name is not None:
            raise InputError("Give either a subject or a name.")
        with self._engine.snapshot():
            if name is not None:
                found = self._engine.log.naming(storable(name))
            else:
                found = self._engine.log.all_facts() if subject is None else self._engine.log.about(storable(subject))
        return [fact for fact in found if relation in (None, fact.relation) or contains(fact.relation, relation or "")]

    def documents(self) -> list[Document]:
        """Every document, by name."""
        return list(self._engine.store.documents)

    def show(self, name: str) -> Document:
        """The document of this name, or the only one whose name ends with this path."""
        engine = self._engine
        if not engine.store.documents.named(storable(name)) and (edit := edit_document(engine.log, name)):
            return edit
        return engine.document(name)

    def info(self) -> dict[str, Any]:
        """The file's format and size, what it holds, the models that built it, and the model and server in use."""
        model, base_url = self._engine.models.choice
        return self._engine.store.summary() | {"model": model, "base_url": base_url}

    def check(self) -> list[Problem]:
        """What is wrong with the file or with any citation; nothing for an intact base."""
        with self._engine.snapshot():
            return list(self._engine.store.check())

    def _warn_of_unfinished(self) -> None:
        for name in self._engine.store.unfinished():
            log.warning("Only part of %s is indexed, so results may be incomplete. Add it again to finish.", name)


def on_engine(engine: Engine) -> KnowledgeBase:
    """The API of an engine that is already open, as a server's are. The caller closes the engine's parts."""
    base = object.__new__(KnowledgeBase)
    base._engine = engine
    return base


def _endpoint(url: str) -> "SparqlGraph":
    from facthop.methods.kg_agent.graphs.sparql import SparqlGraph

    return SparqlGraph(url)


def _checked(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty. Write it in quotation marks.")
    if len(question) > _LONGEST_QUESTION:
        raise InputError(f"The question has more than {_LONGEST_QUESTION:,} characters. Add long text as a document.")
    return composed(question)


def _listed(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _path(given: AnyPath) -> Path:
    if given == "":
        raise InputError("A path is empty. Name a file or a folder; the current one is `.`.")
    return Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises on "~name"
