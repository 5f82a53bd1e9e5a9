"""The parts of one open base, wired together. `KnowledgeBase` and the server's connections both stand on it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from facthop.answering.reasoners import Reasoners
from facthop.edits.corrected_sentences import judge_new_sentences
from facthop.edits.editor import Editor
from facthop.edits.log import EditLog
from facthop.edits.removal import forget
from facthop.edits.reports import contradictions
from facthop.errors import InputError, ModelError
from facthop.formats.files import matches
from facthop.formats.graphs import Graph
from facthop.formats.graphs.nodes import NodeGraph
from facthop.ingest.add import Adder
from facthop.ingest.extraction import extract_facts
from facthop.ingest.graph_import import whole_base
from facthop.ingest.indexer import adopt_encoder
from facthop.ingest.workers import Workers
from facthop.methods.kbevo.extractor import extractor_of
from facthop.models import hub
from facthop.models.protocols import Encoder
from facthop.models.registry import Models
from facthop.records import AddReport, Document, ExtractReport, Progress
from facthop.retrieval.graph_search import GraphSearch
from facthop.retrieval.hybrid_search import Search
from facthop.retrieval.quad_graph import four_layers
from facthop.store.store import Store
from facthop.text.words import storable

if TYPE_CHECKING:
    from facthop.methods.kg_agent.graphs.sparql import SparqlGraph


class Engine:
    """The store, models, retrievers and reasoners of one base, and the steps that its operations share.

    Whoever passes in `models` and `remote` closes them. Extraction is cut into at least `min_batches`, and reports its
    progress after each.
    """

    def __init__(
        self,
        path: Path,
        models: Models,
        *,
        encoder: str | None = None,
        remote: "SparqlGraph | None" = None,
        progress: Progress | None = None,
        min_batches: int = 1,
    ) -> None:
        self.models, self.remote = models, remote
        self.progress = progress or (lambda stage, done, total: None)
        self._chosen_encoder = str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder
        self._min_batches = min_batches
        self._cached_log: tuple[tuple[int, int], EditLog] | None = None
        self.store = Store(path)
        self.search = Search(self.store, self.encoder)
        self.graph_search = GraphSearch(self.store, models, self.encoder, lambda: self.log, self.progress)
        self.reasoners = Reasoners(
            self.store, models, self.search, self.graph_search, lambda: self.log, remote, self.progress
        )

    @property
    def log(self) -> EditLog:
        """The edits in force, read again whenever the file has changed."""
        revision = self.store.database.revision
        if self._cached_log is None or self._cached_log[0] != revision:
            self._cached_log = revision, EditLog(self.store)
        return self._cached_log[1]

    @property
    def editor(self) -> Editor:
        return Editor(self.store, self.log, self.models, self.reasoners.read_value)

    def encoder(self) -> Encoder:
        """The chosen encoder, or else the base's own. If it is a new one, the base is first embedded again."""
        recorded = self.store.vectors.encoder
        name = self._chosen_encoder or recorded or hub.ENCODER.name
        try:
            encoder = self.models.encoder(name)
        except ModelError as error:
            if self._chosen_encoder or name == hub.ENCODER.name:
                raise
            raise ModelError(f"{error}\nThis base was embedded with it; --encoder embeds it with another.") from error
        adopt_encoder(self.store, name, encoder, self.progress)
        return encoder

    @contextmanager
    def snapshot(self, *, vectors: bool = False) -> Iterator[None]:
        """A read transaction: the block sees one state of the file, whoever else writes.

        A block that needs `vectors` may have to embed the base again, which is a write and so comes first.
        """
        if vectors and self.store.documents.any():
            self.encoder()
        with self.store.database.transaction(writing=False):
            yield

    def only(self, globs: Sequence[str]) -> AbstractContextManager[None]:
        """A block that sees just the documents that match. With no globs, it sees all."""
        if not globs:
            return nullcontext()
        chosen = {name for name in self.store.documents.names() if any(matches(name, glob) for glob in globs)}
        if not chosen:
            raise InputError(f"No document matches {' or '.join(globs)}. `facthop documents` lists their names.")
        return self.store.database.scoped(chosen.__contains__)

    def until(self, day: str) -> AbstractContextManager[None]:
        """A block that does not see the documents dated after this ISO day. With an empty one, it sees all."""
        later = self.store.documents.begun_after(day) if day else set()
        return self.store.database.scoped(lambda name: name not in later) if later else nullcontext()

    def document(self, name: str) -> Document:
        """The document of this name, or the only one whose name ends with this path."""
        if document := self.store.documents.get(storable(name)):
            return document
        names = self.store.documents.names()
        ending = [known for known in names if known.endswith(f"/{name}")]
        if len(ending) == 1:
            return self.document(ending[0])
        close = ending or get_close_matches(name, names)
        remedy = f"Did you mean {' or '.join(close[:3])}?" if close else "`facthop documents` lists them."
        raise InputError(f"There is no document {name!r}. {remedy}")

    def adder(self, workers: Workers, *, dry_run: bool = False) -> Adder:
        return Adder(self.store, self.encoder, workers, self.progress, dry_run=dry_run)

    def forget(self, names: Sequence[str] = ()) -> None:
        """Remove these documents, erase all removed or replaced text, and update the vector index."""
        forget(self.store, names)
        self.store.vectors.update_index(self.progress)

    def extract(self, workers: Workers, *, redo: bool = False) -> ExtractReport:
        if not redo and not self.store.documents.to_extract():
            return ExtractReport(0, 0, 0, ())
        if redo:
            extractor_of(self.models)  # a model that cannot be loaded must fail before anything is marked
            self.store.documents.mark_all_to_extract()
        return extract_facts(self.store, self.models, extractor_of, workers, self.progress, self._min_batches)

    def judge_new_sentences(self) -> None:
        """Decide which of the newly added sentences the edits override."""
        judge_new_sentences(self.store, self.log, self.models)

    def finish_adding(self, report: AddReport, extracted: ExtractReport | None = None) -> AddReport:
        """The report, with extraction's problems and the new words that contradict an edit."""
        problems = report.problems + (extracted.problems if extracted else ())
        self.judge_new_sentences()
        with self.snapshot():
            found = contradictions(self.log, self.models, {*report.added, *report.updated})
        return replace(report, problems=problems, contradictions=found)

    def graph_to_export(self, format: str) -> Graph | NodeGraph:
        if format == "jsonl":
            return whole_base(self.store)
        with self.snapshot():
            if format == "four-layer":
                return four_layers(self.graph_search.view, self.progress)
            facts = self.log.all_facts()
        return Graph.of(facts)
