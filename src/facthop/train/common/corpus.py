"""Questions on real documents, as recipes/data/corpus holds them, joined with the documents that they point into."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError
from facthop.evaluate.bases import Corpus
from facthop.formats.documents.readers import Content
from facthop.formats.files import File
from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.passages import split_passages
from facthop.records import Passage
from facthop.text.words import contains, without_markup

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hop:
    """A search that would find the passage, and the value that it gives. With no value, the passage only misleads."""

    search: str
    value: str | None
    passage: Passage


@dataclass(frozen=True)
class CorpusQuestion:
    """A question with its answers and evidence. `text` is the question in full, where it was asked as a follow-up. An
    unanswerable one has no `answers`."""

    text: str
    type: str
    answers: list[str]
    hops: list[Hop]


@dataclass(frozen=True)
class Collection:
    name: str
    pool: Corpus
    questions: list[CorpusQuestion]
    passages: list[Passage]


def split_document(name: str, text: str) -> list[Passage]:
    """The passages of a file with this name and text, read and cut as `add` would."""
    return split_passages(name, Content(File(Path(name), name), text.encode()).layout())


def load_collection(path: Path, documents: Path) -> Collection:
    """One collection's documents and questions. `documents` is the folder that holds the collection's texts, as
    NAME.jsonl.gz."""
    texts = {row["path"]: row["text"] for row in read_rows(documents / f"{path.stem}.jsonl.gz")}
    passages: defaultdict[str, list[Passage]] = defaultdict(list)
    for name, text in list(texts.items()):
        try:
            passages[name] = split_document(name, text)
        except InputError as error:
            log.warning("%s of %s is left out, with its questions: %s", name, path.stem, error)
            del texts[name]

    def hop(row: Row) -> Hop | None:
        found = _passage_at(passages[row["file"]], texts.get(row["file"], ""), row["start"], row["end"])
        return Hop(row["search"], row["value"], found) if found else None

    questions: list[CorpusQuestion] = []
    try:
        for row in read_rows(path):
            if len(hops := [found for found in map(hop, row["hops"]) if found]) == len(row["hops"]):
                answers: list[str] = [row["answer"], *row["answer_aliases"]] if row["answer"] else []
                questions.append(CorpusQuestion(row.get("standalone") or row["question"], row["type"], answers, hops))
    except (LookupError, TypeError) as error:
        raise InputError(f"{path} is not laid out as recipes/data/corpus is ({error!r}).") from error
    every = [passage for name in texts for passage in passages[name]]
    return Collection(path.stem, Corpus([], [], [], files=sorted(texts.items())), questions, every)


def _passage_at(passages: list[Passage], raw: str, start: int, end: int) -> Passage | None:
    """The passage at these positions of the file. Where the stored text is not the file's own, their words are
    sought."""
    if all(raw[passage.start : passage.end] == passage.text for passage in passages):
        return next((passage for passage in passages if passage.end > (start + end) // 2), None)
    return next((passage for passage in passages if contains(passage.text, without_markup(raw[start:end]))), None)
