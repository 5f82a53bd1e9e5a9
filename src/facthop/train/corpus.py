"""Questions on real documents, as recipes/data/corpus holds them, joined with the documents that they point into."""

from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError
from facthop.evaluate.bases import Pool
from facthop.formats.json_lines import Row, read_rows
from facthop.records import Passage
from facthop.text import contains, without_markup
from facthop.train.sources import passages_of


@dataclass(frozen=True)
class Hop:
    """A search that would find the passage, and the value that it gives. With no value, the passage only misleads."""

    search: str
    value: str | None
    passage: Passage


@dataclass(frozen=True)
class CorpusQuestion:
    """`text` is the question in full, where it was asked as a follow-up. An unanswerable one has no `answers`."""

    text: str
    type: str
    answers: list[str]
    hops: list[Hop]


@dataclass(frozen=True)
class Collection:
    name: str
    pool: Pool
    questions: list[CorpusQuestion]


def load_collection(path: Path, documents: Path) -> Collection:
    """`documents` is the folder that holds the collection's texts, as NAME.jsonl.gz."""
    texts = {row["path"]: row["text"] for row in read_rows(documents / f"{path.stem}.jsonl.gz")}
    passages = {name: passages_of({"document": name, "text": text}) for name, text in texts.items()}

    def hop(row: Row) -> Hop | None:
        found = _passage_at(passages[row["file"]], texts[row["file"]], row["start"], row["end"])
        return found and Hop(row["search"], row["value"], found)

    questions = []
    try:
        for row in read_rows(path):
            if len(hops := list(filter(None, map(hop, row["hops"])))) == len(row["hops"]):
                answers = [row["answer"], *row["answer_aliases"]] if row["answer"] else []
                questions.append(CorpusQuestion(row.get("standalone", row["question"]), row["type"], answers, hops))
    except (LookupError, TypeError) as error:
        raise InputError(f"{path} is not laid out as recipes/data/corpus is ({error!r}).") from error
    return Collection(path.stem, Pool([], [], [], files=sorted(texts.items())), questions)


def _passage_at(passages: list[Passage], raw: str, start: int, end: int) -> Passage | None:
    """Positions count in the file. Where the stored text is not the file's own, the words are sought instead."""
    if all(raw[passage.start : passage.end] == passage.text for passage in passages):
        return next((passage for passage in passages if passage.end > (start + end) // 2), None)
    return next((passage for passage in passages if contains(passage.text, without_markup(raw[start:end]))), None)
