"""The graphs to train on, each with its questions: data sets, published folders, and the user's own base."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from facthop.errors import InputError
from facthop.evaluate.bases import Corpus, hide_titles
from facthop.evaluate.datasets import DataSet, load_dataset, read_table
from facthop.evaluate.metrics import given_name, is_from
from facthop.evaluate.questions import Paragraph, Question
from facthop.evaluate.run import digest
from facthop.formats.graphs.g_reasoner import has_graph
from facthop.formats.json_lines import Row
from facthop.knowledge_base import KnowledgeBase
from facthop.methods.g_reasoner.network.config import NetworkConfig
from facthop.records import Progress
from facthop.retrieval.graph_view import GraphView
from facthop.text.words import contains
from facthop.train.common.corpus import Collection, load_collection
from facthop.train.common.held_out import is_held_out
from facthop.train.g_reasoner.recipe import Data, GraphRecipe

log = logging.getLogger(__name__)

EVIDENCE_REMEDY = (
    'Each needs "supporting_documents" that the graph has, or an "answer" that stands in a few of its passages.'
)

_MAX_WITH_ANSWER = 10


@dataclass(frozen=True)
class Evidence:
    """One piece of evidence: a document or paragraph, words that it holds, or both."""

    paragraph: Paragraph | None
    words: str | None = None
    start: int | None = None


@dataclass(frozen=True)
class TrainingQuestion:
    """A question with the evidence that it `needs`."""

    text: str
    needs: tuple[Evidence, ...]
    answer: str | None = None
    record: Row = field(default_factory=dict)

    def is_held_out(self, share: float) -> bool:
        """Whether it validates. That goes by its wording, so it falls on one side in every graph that has it."""
        return is_held_out(self.text, share)


@dataclass(frozen=True)
class Source:
    """One graph with its questions. `path` is a base, or a published folder with a graph."""

    name: str
    path: Path
    questions: list[TrainingQuestion]
    repeat: int = 1


class EvidenceFinder:
    """Finds the rows of the passages that hold a piece of evidence."""

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, name in enumerate(view.table.document_names):
            for end in {name, given_name(name), name.rpartition("/")[2], given_name(name).rpartition("/")[2]}:
                self._rows[end].append(row)

    def rows(self, need: Evidence) -> list[int]:
        view, wanted = self._view, need.paragraph
        if wanted is None:
            ids = view.store.documents.with_phrases([need.words or ""], _MAX_WITH_ANSWER + 1)
            found: list[int] = view.table.rows_of(ids).tolist()
            return found if len(found) <= _MAX_WITH_ANSWER else []
        rows = self._rows.get(wanted.title) or self._rows.get(wanted.title.rpartition("/")[2], [])
        passages = {row: text.passage for row, text in zip(rows, view.texts(rows), strict=True)}
        rows = [row for row, p in passages.items() if is_from({"document": p.document, "text": p.text}, wanted)]
        if need.start is not None:
            return [row for row in rows if passages[row].start == need.start]
        return [row for row in rows if need.words and contains(passages[row].text, need.words)] or rows


def warn_of_unusable(source: str, count: int) -> None:
    if count:
        log.warning("%s: no evidence was found for %d of its questions. %s", source, count, EVIDENCE_REMEDY)


def training_question(question: Question) -> TrainingQuestion:
    """The question with its evidence. In a document of the user's, the answer tells which passage is meant."""
    answer = question.answers[0] if question.answers else None
    needs = [Evidence(paragraph, None if paragraph.text else answer) for paragraph in question.supporting]
    needs = needs or [Evidence(None, answer)] * bool(answer)
    return TrainingQuestion(
        question.text, tuple(needs) if answer or question.is_for_search else (), answer, question.record
    )


def gather(
    recipe: GraphRecipe, config: NetworkConfig, root: Path | None, work_dir: Path, progress: Progress
) -> Iterator[Source]:
    for data in recipe.data:
        for path in _matches(data.questions, root, recipe.folder):
            pool, questions = _read(path, data, _matches(data.corpus, root, recipe.folder) if data.corpus else [])
            name = path.name.partition(".")[0] if path.is_dir() else f"{path.parent.name}/{path.name.partition('.')[0]}"
            name += " without titles" * data.hide_titles + " with facts" * data.extract
            is_ready = config.features == "text" and path.is_dir() and has_graph(path)
            graph = path if is_ready else _base(pool, data, work_dir, progress)
            yield Source(name, graph, questions[: data.limit or None], data.repeat)


def _matches(pattern: str, root: Path | None, beside: Path) -> list[Path]:
    given = Path(pattern)
    if not given.name or any("**" in part and part != "**" for part in given.parts):
        raise InputError(f"The recipe reads {pattern!r}. Give a file, a folder, or a pattern such as sets/*.jsonl.")
    for folder in [Path(given.anchor)] if given.is_absolute() else filter(None, (root, beside)):
        if found := sorted(folder.glob(str(given.relative_to(given.anchor)))):
            return found
    raise InputError(f"The recipe reads {pattern}, and nothing fits that. Give the folder of data sets with --data.")


def _read(path: Path, data: Data, corpus: list[Path]) -> tuple[Corpus, list[TrainingQuestion]]:
    rows = [] if path.is_dir() else read_table(path)
    try:
        if rows and "qas" in rows[0]:
            return _squad(rows)
        if rows and "hops" in rows[0] and corpus:
            return _real_documents(load_collection(path, corpus[0]))
        if any("hops" in row for row in rows) and "document" in rows[0]:
            return _collection(rows)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not laid out as SQuAD or recipes/data/collections is ({error!r}).") from error
    found: DataSet = load_dataset(str(path), None, 0, "train")
    if not (pool := Corpus.of(found, corpus)):
        raise InputError(f"{path} has no passages. Give its documents as `corpus` in the recipe.")
    return pool, list(map(training_question, found.questions))


def _squad(rows: list[Row]) -> tuple[Corpus, list[TrainingQuestion]]:
    """The passages and questions of SQuAD's layout. The paragraphs' first questions come first, so that a limit leaves
    out no paragraph."""
    asked = [
        (
            place,
            TrainingQuestion(
                item["question"], (Evidence(Paragraph(row["title"], row["context"]), item["answers"][0]["text"]),)
            ),
        )
        for row in rows
        for place, item in enumerate(row["qas"])
        if item["answers"]
    ]
    pool = Corpus(sorted({(row["title"], row["context"]) for row in rows}), [], [])
    return pool, [question for _, question in sorted(asked, key=lambda pair: pair[0])]


def _collection(rows: list[Row]) -> tuple[Corpus, list[TrainingQuestion]]:
    """The layout of recipes/data/collections."""
    asked = [
        TrainingQuestion(
            row["question"], tuple(dict.fromkeys(Evidence(Paragraph(name), value) for value, name in row["hops"]))
        )
        for row in rows
        if row.get("answer")
    ]
    return Corpus([], [], [], files=[(row["document"], row["text"]) for row in rows if "document" in row]), asked


def _real_documents(collection: Collection) -> tuple[Corpus, list[TrainingQuestion]]:
    """The layout of recipes/data/corpus. Its files go by document, so a limit takes a sample by the wording's hash."""
    asked = [
        TrainingQuestion(
            q.text, tuple(dict.fromkeys(Evidence(Paragraph(h.passage.document), start=h.passage.start) for h in q.hops))
        )
        for q in collection.questions
        if q.answers
    ]
    return collection.pool, sorted(asked, key=lambda question: digest(question.text))


def _base(pool: Corpus, data: Data, work_dir: Path, progress: Progress) -> Path:
    """The file of a base of these passages. It is built once and kept. A variant starts as a copy, so that nothing is
    embedded twice."""
    folder = work_dir / digest(pool.identity)
    folder.mkdir(parents=True, exist_ok=True)
    plain, variant = folder / "base.db", folder / f"base{'-untitled' * data.hide_titles}{'-facts' * data.extract}.db"
    with FileLock(folder / "base.lock"):  # the first process builds it, and the others wait
        with KnowledgeBase(plain, progress=progress) as kb:
            pool.fill(kb, folder)
        if variant != plain and (not variant.exists() or variant.stat().st_mtime < plain.stat().st_mtime):
            partial = Path(shutil.copy(plain, folder / "partial.db"))
            if data.hide_titles:
                hide_titles(partial)
            partial.replace(variant)
        if data.extract:
            with KnowledgeBase(variant, progress=progress) as kb:
                kb.extract()
    return variant
