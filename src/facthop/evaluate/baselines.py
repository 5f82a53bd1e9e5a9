"""Plain ways to answer with the same generator: from memory, from passages, and by searching in turns."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from facthop.evaluate.graphrag_bench import task_of
from facthop.evaluate.metrics import given_name
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row
from facthop.methods.g_reasoner import answering
from facthop.models.protocols import Generator, Reader
from facthop.text.words import flatten

Search = Callable[[str], list[Row]]


class Attempt(NamedTuple):
    """A baseline's answer, with the passages that it retrieved and any reasoning that a benchmark scores."""

    answer: str
    results: Sequence[Row] = ()
    rationale: str = ""


Baseline = Callable[[Generator, Question, Search, str], Attempt]
"""Its last argument is the sentence that allows "unknown"."""

WITH_READER = "rag-reader"
ONE_CALL = "rag-flan-t5"
ONE_CALL_PASSAGES = 4

_TURNS = 4
_MAX_PASSAGES = 15
_THOUGHT_TOKENS = 256
_CONCLUSION = re.compile(r"answer(?: is|:)\s*:?\s*(.+)", re.IGNORECASE)
_ACTION = re.compile(r"<(search|answer)>(.*?)</\1>", re.DOTALL)
_REASON = 'Reason step by step, and finish with "So the answer is" and as few words as possible.'
_AGENT = (
    "Answer the question. Reason between <think> and </think>. For what you do not know, write <search> a query "
    "</search>, and results will follow between <information> and </information>. When you can, write <answer> as few "
    "words as possible </answer>."
)


def _as_context(results: Sequence[Row]) -> str:
    return "".join(f"{result['document']}: {result.get('corrected') or result['text']}\n\n" for result in results)


def _read(generator: Generator, passages: Sequence[Row], question: Question, unknown_hint: str) -> str:
    asked = f"Answer in as few words as possible.{unknown_hint}\nQuestion: {question.text}\nAnswer:"
    return generator.generate(_as_context(passages) + asked)


def _final_answer(reasoning: str) -> str:
    return next(reversed(_CONCLUSION.findall(reasoning)), reasoning).strip().rstrip(".")


def closed_book(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    return Attempt(_read(generator, [], question, unknown_hint))


def chain_of_thought(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    reasoning = generator.generate(f"{_REASON}{unknown_hint}\nQuestion: {question.text}\n", _THOUGHT_TOKENS)
    return Attempt(_final_answer(reasoning))


def all_passages(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    passages = [{"document": given.title, "text": given.text} for given in question.paragraphs if given.text]
    return Attempt(_read(generator, passages, question, unknown_hint))


def rag(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    results = search(question.text)
    return Attempt(_read(generator, results, question, unknown_hint), results)


def read_together(reader: Reader, question: Question, results: Sequence[Row], *, guess: bool) -> str | None:
    """Plain RAG with the reasoners' own reader in the generator's place."""
    excerpts = [(_section(result), [flatten(result.get("corrected") or result["text"])[0]]) for result in results]
    outputs = reader.read(question.text, excerpts)
    return next((text for text, probability in outputs.answers[:1] if guess or probability > outputs.no_answer), None)


def _section(result: Row) -> str:
    return " / ".join(result.get("section") or [given_name(result["document"])])


def read_once(generator: Generator, question: Question, results: Sequence[Row]) -> str:
    """The strong simple baseline: the best passages under their section paths, read once. It always answers, and is
    told which questions want a yes or a no."""
    passages = (f"{_section(r)}: {flatten(r.get('corrected') or r['text'])[0]}" for r in results[:ONE_CALL_PASSAGES])
    is_verdict = question.type in ("yesno", "yes-no") or question.answers[:1] in (("yes",), ("no",))
    task = "Answer the question with yes or no" if is_verdict else "Answer the question"
    return generator.generate(
        f"{task}, based on the context. Context: {' '.join(passages)} Question: {question.text} Answer:"
    )


def ircot(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    """IRCoT: each sentence of the reasoning is the next query."""
    results, thoughts = search(question.text), ""
    for _ in range(_TURNS):
        prompt = f"{_as_context(results)}{_REASON}{unknown_hint}\nQuestion: {question.text}\n{thoughts}"
        thought = re.split(r"(?<=[a-z0-9]{2}[.!?])\s|\n", generator.generate(prompt, _THOUGHT_TOKENS).strip())[0]
        if _CONCLUSION.search(thought):
            return Attempt(_final_answer(thought), results)
        if not thought or thought in thoughts:
            break
        thoughts += f"{thought} "
        results = _merged(results, search(thought))[:_MAX_PASSAGES]
    return Attempt(_read(generator, results, question, unknown_hint), results)


def single_step(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    """G-Reasoner's single-step answering."""
    return _reasoned(generator, question, search(question.text), unknown_hint)


def single_step_after_ircot(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    """GFM-RAG's IRCoT, in which the thoughts only gather the documents for the single step."""
    found: dict[answering.Document, Row] = {}

    def documents(query: str) -> list[answering.Document]:
        found.update(new := {_document(result): result for result in search(query)})
        return list(new)

    kept = answering.ircot_documents(generator, question.text, documents)
    return _reasoned(generator, question, [found[document] for document in kept], unknown_hint)


def _document(result: Row) -> answering.Document:
    return given_name(result["document"]), result.get("corrected") or result["text"]


def _reasoned(generator: Generator, question: Question, results: list[Row], unknown_hint: str) -> Attempt:
    task = task_of(question)
    task = replace(task, instruction=task.instruction + unknown_hint)
    thought, answer = answering.single_step(generator, question.text, list(map(_document, results)), task)
    return Attempt(answer, results, thought)


def search_agent(generator: Generator, question: Question, search: Search, unknown_hint: str) -> Attempt:
    """Search-R1's protocol. Whatever the model writes after an action is dropped, so it cannot invent results."""
    prompt, results = f"{_AGENT}{unknown_hint}\nQuestion: {question.text}\n", list[Row]()
    for _ in range(_TURNS + 1):
        reply = generator.generate(prompt, _THOUGHT_TOKENS)
        if not (action := _ACTION.search(reply)) or not action[2].strip():
            break
        if action[1] == "answer":
            return Attempt(action[2], results)
        results = _merged(results, found := search(action[2]))
        prompt += f"{reply[: action.end()]}\n<information>\n{_as_context(found)}</information>\n"
    return Attempt("", results)


def _merged(earlier: list[Row], later: list[Row]) -> list[Row]:
    known = {(result["document"], result["text"]) for result in earlier}
    return earlier + [result for result in later if (result["document"], result["text"]) not in known]


BASELINES: dict[str, tuple[Baseline, str | None]] = {
    "closed-book": (closed_book, None),
    "chain-of-thought": (chain_of_thought, None),
    "all-passages": (all_passages, None),
    "rag-keyword": (rag, "keyword"),
    "rag-dense": (rag, "dense"),
    WITH_READER: (rag, "hybrid"),
    ONE_CALL: (rag, "graph"),
    "ircot-keyword": (ircot, "keyword"),
    **{f"single-step-{retriever}": (single_step, retriever) for retriever in ("graph", "hybrid", "pagerank")},
    "ircot-graph": (single_step_after_ircot, "graph"),
    "search-agent": (search_agent, "dense"),
}
"""Each baseline by its name, with its retriever."""
ONE_SEARCH = [name for name, (baseline, _) in BASELINES.items() if baseline in (rag, single_step)]
"""The baselines that search once, and so can read saved results."""
