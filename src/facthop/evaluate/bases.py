"""Puts a data set's passages into one base."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.datasets import DataSet, read_table
from facthop.formats.graphs import Graph, write_graph
from facthop.formats.graphs.model import Triple
from facthop.ingest.names import find_mentions
from facthop.knowledge_base import KnowledgeBase
from facthop.models import hub
from facthop.store.store import Store


@dataclass(frozen=True)
class Corpus:
    """What goes into a base: titled texts, triples, paths of the user's, a published data set folder, and files by name
    and content."""

    texts: list[tuple[str, str]]
    triples: list[Triple]
    paths: list[Path]
    folder: Path | None = None
    files: Sequence[tuple[str, str]] = ()

    @classmethod
    def of(cls, data: DataSet, corpus: Sequence[Path]) -> "Corpus":
        questions = data.questions
        texts = {(p.title, p.text) for q in questions for p in q.paragraphs if p.text and p.text.strip()}
        triples = sorted({triple for question in questions if question.case for triple in question.case.triples})
        paths = [data.documents] if data.documents else []
        for path in corpus:
            books = _books(path) if path.is_file() and any(question.source for question in questions) else []
            texts.update(books)
            paths += [] if books else [path]
        return cls(sorted(texts), triples, paths, data.folder)

    def __bool__(self) -> bool:
        return bool(self.texts or self.triples or self.paths or self.folder or self.files)

    @property
    def identity(self) -> list[object]:
        """What names the base's folder. It has the digests of a data set folder, which is imported and not kept in
        step."""
        files = [*self.folder.rglob("*.csv*"), *self.folder.glob("raw/documents.*")] if self.folder else []
        stamps = [(str(path.resolve()), hub.sha256(path)) for path in sorted(files)]
        return [self.texts, self.triples, [str(path.resolve()) for path in self.paths], stamps, self.files]

    def fill(self, kb: KnowledgeBase, scratch: Path) -> None:
        paths = list(self.paths)
        if self.folder:
            kb.import_graph(self.folder, format="g-reasoner")
        if self.triples:
            write_graph(scratch / "triples.tsv", "tsv", Graph(self.triples))
            kb.import_graph(scratch / "triples.tsv")
        if self.texts:
            paths.append(scratch / "passages.jsonl")
            predictions.rewrite(paths[-1], ({"title": title, "text": text} for title, text in self.texts))
        for name, text in self.files:
            path = scratch.joinpath("files", *(part for part in name.split("/") if part not in ("", "..")))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        paths += [scratch / "files"] if self.files else []
        if problems := kb.add(paths, extract=False, sync=True, force=True).problems:
            raise InputError(f"The corpus is not whole, so nothing was done. {problems[0].name}: {problems[0].reason}")


def hide_titles(base: Path) -> None:
    """Link passages as if their documents had no titles. Keywords, vectors and the reranker still see them."""
    store = Store(base)
    with closing(store.database), store.database.transaction():
        store.entities.clear()
        for number, passage in store.documents.passages([row[0] for row in store.links.layout()]).items():
            store.entities.put(number, find_mentions(replace(passage, title="")))


def _books(path: Path) -> list[tuple[str, str]]:
    """The titled texts of a GraphRAG-Bench corpus, which keeps each in one row."""
    if not {".json", ".jsonl", ".parquet"} & set(path.suffixes):
        return []
    return [(str(row["corpus_name"]), str(row.get("context", ""))) for row in read_table(path) if "corpus_name" in row]
