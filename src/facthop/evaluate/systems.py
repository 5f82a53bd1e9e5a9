"""What is measured: the reasoners, the retrievers, and baselines that use the same models."""

import glob
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from facthop.errors import InputError, ReplyError
from facthop.evaluate.baselines import (
    BASELINES,
    ONE_CALL,
    ONE_SEARCH,
    WITH_READER,
    all_passages,
    read_once,
    read_together,
)
from facthop.evaluate.edit_sets import Case
from facthop.evaluate.metrics import normalise, top_documents
from facthop.evaluate.pagerank import PageRankSearch
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row
from facthop.knowledge_base import KnowledgeBase
from facthop.models.registry import Models
from facthop.records import RETRIEVERS

SEARCHES = {f"{retriever} search": retriever for retriever in (*RETRIEVERS, "pagerank")}

_PASSAGES_A_DOCUMENT = 4
_DEPTH_OF_SEARCH = 10  # documents


@dataclass(frozen=True)
class Systems:
    """Makes any system's prediction for a question. `saved` holds search results by question id, which the RAG
    baselines read in place of searching."""

    kb: KnowledgeBase
    models: Models
    k: int
    guess: bool
    saved: Mapping[str, Row] | None
    pagerank: Callable[[], PageRankSearch]
    paper_lookup: bool = False
    threshold: float | None = None

    def predict(self, system: str, question: Question) -> Row:
        started = time.perf_counter()
        row: Row
        try:
            if system in SEARCHES:
                row = {"results": self._search(question, SEARCHES[system], max(self.k, _DEPTH_OF_SEARCH))}
            elif question.case:
                row = self._edited(system, question, question.case)
            else:
                row = self._answer(system, question)
        except ReplyError as error:
            row = {"answer": None, "error": str(error)}
        return {
            "id": question.id,
            "question": question.text,
            "seconds": round(time.perf_counter() - started, 3),
            **row,
        }

    def _answer(self, system: str, question: Question) -> Row:
        return self._baseline(system, question) if system in BASELINES else self._reason(system, question)

    def _edited(self, system: str, question: Question, case: Case) -> Row:
        """The answers before and after the case's edits. The time counts both askings, the edits and their undoing."""
        started, before = time.perf_counter(), self._answer(system, question)["answer"]
        with ExitStack() as undoing:
            for triple, old in case.edits:
                undoing.callback(self.kb.undo, self.kb.set(*triple, replaces=old, new=True).edit.id)
            row = self._answer(system, question)
        return row | {"answer_before": before, "seconds": round(time.perf_counter() - started, 3)}

    def _reason(self, reasoner: str, question: Question) -> Row:
        """A reasoner's prediction. Its ranking, for recall, is the passages that it cites and then the default
        search."""
        answer = self.kb.ask(
            question.text,
            reasoner=reasoner,
            guess=self.guess,
            threshold=self.threshold,
            only=_only(question),
            paper_lookup=self.paper_lookup,
        )
        sources = [step.source for step in answer.steps if step.source]
        cited = [{"document": s.document, "start": s.start, "end": s.end, "text": s.quote} for s in sources]
        found = [] if question.answer_sets else self._search(question, None, self.k)
        return {
            **answer.to_dict(),
            "results": found if question.source or question.quotes else top_documents(cited + found, self.k),
            "citations": len(sources),
            "bad_citations": sum(self.kb.show(s.document).text[s.start : s.end] != s.quote for s in sources),
        }

    def _baseline(self, system: str, question: Question) -> Row:
        baseline, retriever = BASELINES[system]
        if baseline is all_passages and not any(paragraph.text for paragraph in question.paragraphs):
            raise InputError(f"Question {question.id} has no passages of its own. Leave out --baseline {system}.")

        def search(query: str) -> list[Row]:
            is_saved = self.saved and system in ONE_SEARCH
            found = (
                self._saved(question) if is_saved else self._search(replace(question, text=query), retriever, self.k)
            )
            first.extend([] if first else found[: self.k] if question.quotes else top_documents(found, self.k))
            return found[: self.k]

        first: list[Row] = []
        unknown_hint = "" if self.guess else ' If you cannot tell, say "unknown".'
        if system == WITH_READER:
            answer = read_together(self.models.reader, question, search(question.text), guess=self.guess)
            return {"answer": answer, "results": first}
        if system == ONE_CALL:
            return {"answer": read_once(self.models.untuned_reader, question, search(question.text)), "results": first}
        answer, results, rationale = baseline(self.models.generator, question, search, unknown_hint)
        row: Row = {"answer": None if normalise(answer) in ("", "unknown", "unanswerable") else answer.strip()}
        row |= {"rationale": rationale} if rationale else {}
        return row | {"results": first if system in ONE_SEARCH else list(results)} if retriever else row

    def _search(self, question: Question, retriever: str | None, depth: int) -> list[Row]:
        """The passages of the first `depth` documents or, where passages are what is sought, the first k."""
        count = self.k if question.source or question.quotes else depth * _PASSAGES_A_DOCUMENT
        if retriever == "pagerank":
            hits = self.pagerank().search(question.text, count, question.source)
        else:
            hits = self.kb.search(question.text, k=count, retriever=retriever, only=_only(question))
        return top_documents([hit.to_dict() for hit in hits], depth)

    def _saved(self, question: Question) -> list[Row]:
        row = (self.saved or {}).get(question.id, {})
        if "results" not in row:
            raise InputError(f"--retrieval has no results for question {question.id}. Save them with `search --json`.")
        return list(row["results"])


def _only(question: Question) -> list[str]:
    return [glob.escape(question.source)] if question.source else []
