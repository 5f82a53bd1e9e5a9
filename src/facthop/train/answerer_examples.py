"""Prompts and outputs for the generative reader, on the passages that the real retriever finds."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from facthop.edits.overlay import unedited_lines
from facthop.evaluate.run import digest
from facthop.knowledge_base import KnowledgeBase
from facthop.models.answerer import CONTEXT, MEMBERS, NO_ANSWER, SEARCH, Excerpt, fitting, prompt_for
from facthop.records import Passage
from facthop.text import contains, terms
from facthop.train import public
from facthop.train.cases import Case, hotpotqa_case, musique_case, two_wiki_case, written_cases
from facthop.train.corpus import CorpusQuestion, load_collection
from facthop.train.planner_examples import Pair
from facthop.train.sources import Material

_SHORTEST_CONTEXT = 1300  # characters; most prompts are shorter than when answering, which saves a third of the time
_WITHOUT_LAST_HOP = 0.25
_RETRIEVED = 6
_DISTRACTORS = 2


def answerer_examples(material: Material, workplace: Path) -> list[Pair]:
    """`corpus` is searched as a user's base would be. The other sources come with their passages."""
    sources: dict[str, Callable[[Material], Iterable[Pair]]] = {
        "corpus": partial(_corpus, workplace),
        "written": lambda m: _cases(list(written_cases(m)), m.random),
        "hotpotqa": lambda m: _cases([hotpotqa_case(row, {}) for row in public.hotpotqa(m)], m.random),
        "musique": lambda m: _cases([musique_case(row, {}, m.wordings()) for row in public.musique(m)], m.random),
        "2wiki": lambda m: _cases([two_wiki_case(row, m, m.wordings()) for row in public.two_wiki(m)], m.random),
    }
    return material.mix(sources)


def _corpus(workplace: Path, material: Material) -> Iterator[Pair]:
    for path in sorted((material.recipe.examples / "corpus").glob("*.jsonl")):
        collection = load_collection(path, material.folder("corpus"))
        (folder := workplace / digest(collection.pool.identity)).mkdir(parents=True, exist_ok=True)
        with KnowledgeBase(folder / "base.db") as kb:
            collection.pool.fill(kb, folder)
            for question in collection.questions:
                yield _example(
                    question, [hit.passage for hit in kb.search(question.text, k=_RETRIEVED)], material.random
                )


def _example(question: CorpusQuestion, found: list[Passage], chance: random.Random) -> Pair:
    """A first hop without the next teaches the search for it. Any other missing evidence is put in."""
    size = chance.randint(_SHORTEST_CONTEXT, CONTEXT)
    needed = [hop.passage for hop in question.hops]
    missing = [place for place, passage in enumerate(needed) if not any(_same(passage, p) for p in found)]
    first_missing = missing[0] if missing else len(needed) - 1 if chance.random() < _WITHOUT_LAST_HOP else 0
    if question.type in ("bridge", "chain", "comparison") and first_missing:
        answer, had = question.hops[-1].value or question.answers[0], needed[:first_missing]
        others = [p for p in found if not contains(p.text, answer) and not any(_same(p, n) for n in needed[len(had) :])]
        if not any(contains(f"{passage.header} {passage.text}", answer) for passage in had):
            return _prompt(question.text, had, others, size, chance), f"{SEARCH} {question.hops[len(had)].search}"
    if not question.answers:
        return _prompt(question.text, [], found, size, chance), NO_ANSWER
    answer = MEMBERS.join(member.strip() for member in question.answers[0].split(";"))
    return _prompt(question.text, needed, found, size, chance), answer


def _cases(cases: list[Case], chance: random.Random) -> Iterator[Pair]:
    for case in cases:
        wanted = terms(" ".join([case.question, case.answer or "", *(hop.value or "" for hop in case.hops)]))
        ranked = sorted(case.passages, key=lambda passage: -len(wanted & terms(f"{passage.header} {passage.text}")))
        needed = [next((p for p in ranked if p.document == name), None) for name in dict.fromkeys(case.evidence)]
        kept = list(filter(None, needed))
        is_given = not case.answer or case.answer in ("yes", "no") or contains(case.question, case.answer)
        if is_given or any(contains(f"{passage.header} {passage.text}", case.answer or "") for passage in kept):
            found = ranked[: len(kept) + _DISTRACTORS]
            yield _prompt(case.question, kept, found, _SHORTEST_CONTEXT, chance), case.answer or NO_ANSWER


def _prompt(
    question: str, needed: Sequence[Passage], found: Sequence[Passage], size: int, chance: random.Random
) -> str:
    """The needed passages and as many others as fit, in the retriever's order."""
    passages = list(found)
    for passage in needed:
        if not any(_same(passage, other) for other in passages):
            passages.insert(chance.randint(0, len(passages)), passage)
    must = [place for place, passage in enumerate(passages) if any(_same(passage, other) for other in needed)]
    order = must + [place for place in range(len(passages)) if place not in must]
    excerpts = [_excerpt(passage) for passage in passages]
    chosen = {*must, *(order[place] for place in fitting([excerpts[place] for place in order], size))}
    return prompt_for(question, [excerpts[place] for place in sorted(chosen)])


def _excerpt(passage: Passage) -> Excerpt:
    return passage.header, [line.text for line in unedited_lines(passage)]


def _same(one: Passage, other: Passage) -> bool:
    """A base names a document with its folder."""
    return (one.start, one.text) == (other.start, other.text)
