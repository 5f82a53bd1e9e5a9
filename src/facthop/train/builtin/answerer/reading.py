"""Prompts and outputs for reading: whole questions and single hops, among passages that mislead."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from facthop.edits.overlay import excerpt_of
from facthop.evaluate.run import digest
from facthop.knowledge_base import KnowledgeBase
from facthop.models.ct2.answerer import MEMBERS, NO_ANSWER, SEARCH, VERDICTS, check_question, fitting, prompt_for
from facthop.records import Passage
from facthop.text.words import contains, locate, sentences, terms
from facthop.train.builtin.cases import Case, GoldHop, written_hops
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources, passages_of
from facthop.train.common.corpus import CorpusQuestion, load_collection

# Characters. Prompts are shorter than when answering, which saves a third of the time.
_SHORTEST_CONTEXT, _LONGEST_CONTEXT = 1000, 2200
_HOP_CONTEXT = 1000
_WITHOUT_LAST_HOP = 0.25
_WITHOUT_ANSWER = 0.22
_RETRIEVED = 6
_DISTRACTORS = 2
_OPENING = 8  # words that stand for a sentence of an explanation


def corpus_questions(workplace: Path, material: ExampleSources) -> Iterator[Pair]:
    for question, found in _searched(workplace, material):
        size = material.random.randint(_SHORTEST_CONTEXT, _LONGEST_CONTEXT)
        yield example_for(question, found, size, material.random)


def corpus_hops(workplace: Path, material: ExampleSources) -> Iterator[Pair]:
    """The hops of the questions that have several, among the passages found for the whole."""
    for question, found in _searched(workplace, material):
        for hop in question.hops if len(question.hops) > 1 else ():
            if hop.value is None or locate(f"{hop.passage.header} {hop.passage.text}", hop.value):
                yield _hop(hop.search, hop.value, hop.passage, found, material.random)


def _searched(workplace: Path, material: ExampleSources) -> Iterator[tuple[CorpusQuestion, list[Passage]]]:
    for path in sorted((material.recipe.examples / "corpus").glob("*.jsonl")):
        collection = load_collection(path, material.folder("corpus"))
        (folder := workplace / digest(collection.pool.identity)).mkdir(parents=True, exist_ok=True)
        with KnowledgeBase(folder / "base.db") as kb:
            collection.pool.fill(kb, folder)
            for question in collection.questions:
                yield question, [hit.passage for hit in kb.search(question.text, k=_RETRIEVED)]


def example_for(question: CorpusQuestion, found: list[Passage], size: int, rng: random.Random) -> Pair:
    """The question among about `size` characters of the passages found, with its output. A first hop without the next
    teaches the search for it. Any other missing evidence is put in."""
    needed = [hop.passage for hop in question.hops]
    missing = [place for place, passage in enumerate(needed) if not any(_same(passage, p) for p in found)]
    first_missing = missing[0] if missing else len(needed) - 1 if rng.random() < _WITHOUT_LAST_HOP else 0
    if question.type in ("bridge", "chain", "comparison") and first_missing:
        answer, had = question.hops[-1].value or question.answers[0], needed[:first_missing]
        others = [p for p in found if not contains(p.text, answer) and not any(_same(p, n) for n in needed[len(had) :])]
        if not any(contains(f"{passage.header} {passage.text}", answer) for passage in had):
            return prompt_with(question.text, had, others, size, rng), f"{SEARCH} {question.hops[len(had)].search}"
    if not question.answers:
        return prompt_with(question.text, [], found, size, rng), NO_ANSWER
    answer = MEMBERS.join(member.strip() for member in question.answers[0].split(";"))
    return prompt_with(question.text, needed, found, size, rng), answer


def whole_questions(cases: list[Case], material: ExampleSources) -> Iterator[Pair]:
    for case in cases:
        ranked = _most_alike(" ".join([case.question, case.answer or "", *(h.value or "" for h in case.hops)]), case)
        needed = [next((p for p in ranked if p.document == name), None) for name in dict.fromkeys(case.evidence)]
        kept = list(filter(None, needed))
        is_given = not case.answer or case.answer in VERDICTS or contains(case.question, case.answer)
        if is_given or any(contains(f"{passage.header} {passage.text}", case.answer or "") for passage in kept):
            found = ranked[: len(kept) + _DISTRACTORS]
            yield prompt_with(case.question, kept, found, _SHORTEST_CONTEXT, material.random), case.answer or NO_ANSWER


def hops(cases: list[Case], material: ExampleSources) -> Iterator[Pair]:
    distinct = {hop.lookup.question: (hop, case) for case in cases for hop in case.hops}
    for hop, case in distinct.values():
        question = check_question(hop.lookup.question) if hop.lookup.is_check else hop.lookup.question
        ranked = _most_alike(hop.lookup.question, case)
        if own := next((p for p in ranked if p.document == hop.document and _can_give(p, hop)), None):
            yield _hop(question, hop.value, own, ranked[: 1 + _DISTRACTORS], material.random)


def explanations(material: ExampleSources) -> Iterator[Pair]:
    """The output is the opening words of each sentence that answers."""
    for documents, rows in material.collections():
        passages = [passage for document in documents for passage in passages_of(document)]
        for hop in (hop for row in rows if row.get("type") == "explanation" for hop in written_hops(row)):
            question, told = hop.lookup.question, hop.value or ""
            ranked = _most_alike(question, Case(question, None, [], [], passages))
            own = [p for p in ranked if p.document == hop.document and (not told or contains(p.text, told))][:1]
            openings = [" ".join(told[start:end].split()[:_OPENING]) for start, end in sentences(told)]
            if own:
                prompt = prompt_with(question, own, ranked[: 1 + _DISTRACTORS], _HOP_CONTEXT, material.random)
                yield prompt, MEMBERS.join(openings) or NO_ANSWER


def _can_give(passage: Passage, hop: GoldHop) -> bool:
    return not hop.value or hop.lookup.is_check or contains(f"{passage.header} {passage.text}", hop.value)


def _hop(question: str, value: str | None, own: Passage, found: Sequence[Passage], rng: random.Random) -> Pair:
    """One hop's example. Now and then the passages that hold the value are left out."""
    others = [p for p in found if not _same(p, own) and not contains(f"{p.header} {p.text}", value or "")]
    if value and value not in VERDICTS and others and rng.random() < _WITHOUT_ANSWER:
        return prompt_with(question, [], others, _HOP_CONTEXT, rng), NO_ANSWER
    shown = rng.sample(others[:_DISTRACTORS], len(others[:_DISTRACTORS]))
    return prompt_with(question, [own], shown, _HOP_CONTEXT, rng), value or NO_ANSWER


def _most_alike(text: str, case: Case) -> list[Passage]:
    wanted = terms(text)
    return sorted(case.passages, key=lambda passage: -len(wanted & terms(f"{passage.header} {passage.text}")))


def prompt_with(
    question: str, needed: Sequence[Passage], found: Sequence[Passage], size: int, rng: random.Random
) -> str:
    """The needed passages and as many others as fit, in the retriever's order."""
    passages = list(found)
    for passage in needed:
        if not any(_same(passage, other) for other in passages):
            passages.insert(rng.randint(0, len(passages)), passage)
    must = [place for place, passage in enumerate(passages) if any(_same(passage, other) for other in needed)]
    order = must + [place for place in range(len(passages)) if place not in must]
    excerpts = [excerpt_of(passage) for passage in passages]
    chosen = {*must, *(order[place] for place in fitting([excerpts[place] for place in order], size))}
    return prompt_for(question, [excerpts[place] for place in sorted(chosen)])


def _same(one: Passage, other: Passage) -> bool:
    """Whether two passages are one. A base names a document with its folder."""
    return (one.start, one.text) == (other.start, other.text)
