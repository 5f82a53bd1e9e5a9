"""KnowledgeBase: the one door for the command and for programs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from facthop.build.extraction import extract_facts
from facthop.build.indexing import add_paths, adopt_encoder
from facthop.errors import InputError, ModelError
from facthop.models import hub
from facthop.models.choice import Models
from facthop.models.protocols import Encoder
from facthop.reason.finder import Finder
from facthop.reason.judge import Judge
from facthop.reason.lookup import answer_by_lookups
from facthop.records import AddReport, Answer, Document, ExtractReport, Fact, Hit, Problem, Progress
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.text import contains, key, storable

REASONERS = ("auto", "lookup")
AnyPath = str | os.PathLike[str]


class KnowledgeBase:
    """One SQLite file of documents and facts, created if it does not exist. Use it from one thread.

    `model` is "built-in", a folder written by `facthop train`, or a chat model's name at `base_url`.
    `encoder` is a hub id or folder; by default the base keeps the one it was built with.
    `planner` is "built-in" or a trained folder; by default `model` plans.
    """

    def __init__(
        self,
        path: AnyPath = "facthop.db",
        *,
        model: str | None = None,
        base_url: str | None = None,
        encoder: str | None = None,
        planner: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._models = Models(model, base_url, planner)
        self._chosen_encoder = str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder
        self._progress = progress or (lambda stage, done, total: None)
        self._store = Store(Path(path))
        self._search = Search(self._store, self._encoder)
        self._finder = Finder(self._store, self._search, self._models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._store.database.close()
        self._models.close()

    def add(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        extract: bool = True,
        exclude: Sequence[str] = (),
        dry_run: bool = False,
    ) -> AddReport:
        """Add files and folders, and update those that changed. Unreadable input is reported, not raised."""
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        patterns = [exclude] if isinstance(exclude, str) else exclude
        if "" in given:
            raise InputError("A path is empty. Name a file or a folder; the current one is `.`.")
        roots = [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111 - Path's raises on "~name"
        report = add_paths(self._store, self._encoder, roots, patterns, self._progress, dry_run=dry_run)
        if extract and not dry_run:
            return replace(report, problems=report.problems + self.extract().problems)
        return report

    def extract(self, *, redo: bool = False) -> ExtractReport:
        """Extract facts from the passages that lack them, or from all. Old facts serve until they are replaced."""
        if not redo and not self._store.documents.to_extract():
            return ExtractReport(0, 0, 0, ())
        extractor = self._models.extractor
        if redo:
            self._store.documents.mark_all_to_extract()
        return extract_facts(self._store, extractor, self._progress)

    def ask(self, question: str, *, reasoner: str = "auto", guess: bool = False) -> Answer:
        """Answer with cited steps, or say that the answer is unknown. `guess` answers on any evidence."""
        if reasoner not in REASONERS:
            raise InputError(f"There is no reasoner {reasoner!r}. Choose from: {', '.join(REASONERS)}.")
        find = partial(self._finder.find, judge=self._judge)
        return answer_by_lookups(
            _checked(question), self._models.planner.plan, find, self._judge.threshold, guess=guess
        )

    def search(self, question: str, *, k: int = 5, retriever: str | None = None) -> list[Hit]:
        """The `k` passages that best match. `retriever` is hybrid, dense or keyword; the default is the best."""
        if k < 1:
            raise InputError(f"k is {k}. Ask for at least 1 passage.")
        ranking = dict(self._search.rank(_checked(question), min(k, 2**31), retriever or "hybrid"))
        return [Hit(found, ranking[number]) for number, found in self._store.documents.passages([*ranking]).items()]

    def facts(self, subject: str | None = None, relation: str | None = None) -> list[Fact]:
        """The stored facts: all, or those of a subject or its aliases, whose relation has these words."""
        entities = self._store.entities
        if subject is None:
            found = self._store.facts.all()
        else:
            subject = storable(subject)
            found = self._store.facts.about([key(subject), *entities.known_as(subject), *entities.aliases_of(subject)])
        return [fact for fact in found if relation is None or contains(fact.relation, relation)]

    def documents(self) -> list[Document]:
        """Every document, by name."""
        return list(self._store.documents)

    def show(self, name: str) -> Document:
        """The document of this name, or the only one whose name ends with this path."""
        if document := self._store.documents.get(storable(name)):
            return document
        names = self._store.documents.names()
        ending = [known for known in names if known.endswith(f"/{name}")]
        if len(ending) == 1:
            return self.show(ending[0])
        close = ending or get_close_matches(name, names)
        remedy = f"Did you mean {' or '.join(close[:3])}?" if close else "`facthop documents` lists them."
        raise InputError(f"There is no document {name!r}. {remedy}")

    def info(self) -> dict[str, Any]:
        """The file's format and size, what it holds, and the models that built it."""
        return self._store.summary()

    def check(self) -> list[Problem]:
        """What is wrong with the file or with any citation; nothing for a sound base."""
        return list(self._store.check())

    @cached_property
    def _judge(self) -> Judge:
        return Judge.load(self._models.weights("judge.json"))

    def _encoder(self) -> Encoder:
        recorded = self._store.vectors.encoder
        name = self._chosen_encoder or recorded or hub.ENCODER.name
        try:
            encoder = self._models.encoder(name)
        except ModelError as error:
            if self._chosen_encoder or name == hub.ENCODER.name:
                raise
            raise ModelError(f"{error}\nThis base was embedded with it; --encoder embeds it with another.") from error
        adopt_encoder(self._store, name, encoder, self._progress)
        return encoder


def _checked(question: str) -> str:
    if not question.strip():
        raise InputError("The question is empty. Write it in quotation marks.")
    return storable(question)
