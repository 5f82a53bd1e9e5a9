"""Reads questions in the layouts of HotpotQA, 2WikiMultiHopQA, MuSiQue, PopQA and GraphRAG-Bench, or a user's own."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from facthop.errors import InputError
from facthop.evaluate.edit_sets import Case, is_case, read_case
from facthop.evaluate.graph_sets import in_own_layout
from facthop.formats.json_lines import Row
from facthop.text.words import storable

AnswerSets = tuple[tuple[tuple[str, ...], ...], ...]
"""Where the answer is a set: each accepted one, and in it each member's names."""


@dataclass(frozen=True)
class Paragraph:
    """A titled paragraph. `text` is None where a data set names its evidence but does not give it."""

    title: str
    text: str | None = None


@dataclass(frozen=True)
class Question:
    """A question with its labels. An unanswerable one has no `answers`. `source` names the one document to ask, and
    `evidence` says in other words what must be found in it. `quotes` are the files and words that support it. `record`
    is the row that all this was read from."""

    id: str
    text: str
    answers: tuple[str, ...]
    type: str
    paragraphs: tuple[Paragraph, ...]
    supporting: tuple[Paragraph, ...]
    case: Case | None = None
    source: str | None = None
    evidence: tuple[str, ...] = ()
    answer_sets: AnswerSets = ()
    quotes: tuple[tuple[str, str], ...] = ()
    record: Row = field(default_factory=dict, compare=False)

    @property
    def is_for_search(self) -> bool:
        """Whether it only names its documents, and says nothing of an answer."""
        return not self.answers and "answer" not in self.record

    @property
    def unit(self) -> str:
        """What is sampled and sharded as one: the question, or all the wordings of its editing case."""
        return self.case.id if self.case else self.id


def parse_questions(rows: list[Row], origin: str) -> list[Question]:
    questions: dict[str, Question] = {}
    for number, row in enumerate(rows, 1):
        try:
            case, wordings = read_case(row, number) if is_case(row) else (None, [in_own_layout(row)])
            found = [replace(_question(wording, number), case=case) for wording in wordings]
        except (LookupError, TypeError, ValueError, AttributeError, SyntaxError) as error:
            raise InputError(
                f'{origin}: row {number} cannot be used ({error!r}). Each needs a "question" and an "answer", '
                "which is null if the documents do not give it."
            ) from error
        for question in found:
            if question.source and question.id in questions:  # GraphRAG-Bench's own files repeat ids
                question = replace(question, id=f"{question.id} (row {number})")
            if questions.setdefault(question.id, question) is not question:
                raise InputError(f"{origin}: the id {question.id!r} is used twice. Give each question its own.")
    if not questions:
        raise InputError(f"{origin} holds no questions.")
    return list(questions.values())


def _question(row: Row, number: int) -> Question:
    if not row["question"].strip():
        raise ValueError("the question is empty")
    name = str(next((row[label] for label in ("id", "_id") if row.get(label) is not None), number))
    hops = re.match(r"\dhop(?=\d?__)", name)
    if hops and row.get("answerable") is False:
        name += " unanswerable"  # MuSiQue's full split repeats each id
    paragraphs, supporting = _evidence(row)
    kind = row.get("type") or row.get("question_type") or row.get("prop") or (hops[0] if hops else "untyped")
    answers = _answers(row if "answer" in row or not (supporting or "target_nodes" in row) else {**row, "answer": None})
    question = Question(storable(name), storable(row["question"]), answers, storable(str(kind)), paragraphs, supporting)
    if "question_type" in row and "evidence" in row:
        statements = row["evidence"].split("; ") if isinstance(row["evidence"], str) else _listed(row["evidence"])
        source = storable(row["source"]) if row.get("source") else None
        question = replace(question, source=source, evidence=tuple(map(str, statements)))
    sets = tuple(tuple(tuple(map(str, names)) for names in members) for members in row.get("answer_sets", ()))
    quotes = tuple((str(s["file"]), str(s["quote"])) for s in _listed(row.get("supporting")) if isinstance(s, dict))
    return replace(question, answer_sets=sets, quotes=quotes, record=row)


def _answers(row: Row) -> tuple[str, ...]:
    given = next((row[name] for name in ("possible_answers", "answers") if row.get(name)), None) or row["answer"]
    if given is None or row.get("answerable") is False:
        return ()
    if row.get("possible_answers") and isinstance(given, str):
        given = json.loads(given)
    listed = [*_listed(given), *_listed(row.get("answer_aliases"))]
    return tuple(("no", "yes")[answer] if isinstance(answer, bool) else storable(str(answer)) for answer in listed)


def _evidence(row: Row) -> tuple[tuple[Paragraph, ...], tuple[Paragraph, ...]]:
    if listed := row.get("paragraphs"):
        paragraphs = [_paragraph(item["title"], item.get("paragraph_text") or item["text"]) for item in listed]
        marked = [found for found, item in zip(paragraphs, listed, strict=True) if item.get("is_supporting")]
        return tuple(paragraphs), tuple(marked)
    paragraphs = [_paragraph(title, lines) for title, lines in _pairs(row.get("context"))]
    titles = [title for title, _ in _pairs(row.get("supporting_facts"))]
    targets = row["target_nodes"].get("document") if isinstance(row.get("target_nodes"), dict) else None
    titles += map(str, _listed(row.get("supporting_documents") or targets or row.get("s_wiki_title")))
    by_title = {paragraph.title: paragraph for paragraph in paragraphs}
    return tuple(paragraphs), tuple(by_title.get(title, Paragraph(title)) for title in dict.fromkeys(titles))


def _paragraph(title: str, text: str | list[str]) -> Paragraph:
    joined = text if isinstance(text, str) else " ".join(line.strip() for line in text)
    return Paragraph(storable(title).strip(), storable(joined))


def _pairs(field: Any) -> list[Any]:
    """`[title, content]` pairs, as the official files list them. The hub's copies hold two columns."""
    if isinstance(field, dict):
        [content] = (column for name, column in field.items() if name != "title")
        return list(zip(field["title"], content, strict=True))
    return list(field) if isinstance(field, list) else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
