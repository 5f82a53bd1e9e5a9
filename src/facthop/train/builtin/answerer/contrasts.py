"""Examples from real documents that differ in one thing: whether the passages are about what the question names."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from facthop.answering.lookup.subjects import named_words
from facthop.models.ct2.answerer import NO_ANSWER, VERDICTS
from facthop.records import Passage
from facthop.text.words import contains, terms, words
from facthop.train.builtin.answerer.reading import example_for, prompt_with
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common.corpus import Collection, load_collection

Similar = Callable[[str], list[Passage]]

_SIMILAR = 5  # passages
_CONTEXT = 900  # characters
_CONTEXTS = (700, 900, 1100, 1400, 2200)
_COMMON = 0.2  # a name in more of the passages is the collection's own, which a passage need not repeat
_YEAR = re.compile(r"(?:19|20)\d\d")


def name_contrasts(material: ExampleSources) -> Iterator[Pair]:
    """A hop that its passage answers, and a near miss: the same with another name or year, or among only the passages
    about others."""
    rng = material.random
    for collection, similar, common in _collections(material.recipe.examples / "corpus", material.folder("corpus")):
        hops = [(question, hop) for question in collection.questions for hop in question.hops]
        names = sorted({name for _, hop in hops for name in named_words(hop.search) if name[2:].isalpha()} - common)
        for question, hop in hops:
            own, value = hop.passage, hop.value
            if not value or value in VERDICTS or not contains(_text(own), value):
                continue
            asked = question.text if question.type == "single" else hop.search
            shared = named_words(hop.search) & set(words(asked)) & set(words(_text(own)))
            if not (options := sorted(n for n in shared - common - set(words(value)) if n.isalpha() or _is_year(n))):
                continue
            name = rng.choice([option for option in options if _is_year(option)] or options)
            others = [p for p in similar(asked) if not contains(_text(p), value) and name not in words(_text(p))]
            answered = prompt_with(asked, [own], others[:1], _CONTEXT, rng), value
            other_name = _other_than(name, names, set(words(answered[0])), rng)
            if other_name and (not others or rng.random() < 0.5):
                yield prompt_with(_swapped(asked, name, other_name), [own], others[:1], _CONTEXT, rng), NO_ANSWER
            elif others:
                yield prompt_with(asked, [], others[:2], _CONTEXT, rng), NO_ANSWER
            yield answered


def questions_of(types: tuple[str, ...], material: ExampleSources) -> Iterator[Pair]:
    """Whole questions of these types, among the passages with most of their words. No base need be built for them."""
    for collection, similar, _ in _collections(material.recipe.examples / "corpus", material.folder("corpus")):
        for question in collection.questions:
            if question.type in types:
                misleading = [hop.passage for hop in question.hops if not question.answers]
                found = list(dict.fromkeys([*misleading, *similar(question.text)]))
                yield example_for(question, found, material.random.choice(_CONTEXTS), material.random)


@cache
def _collections(questions: Path, documents: Path) -> list[tuple[Collection, Similar, set[str]]]:
    collections = (load_collection(path, documents) for path in sorted(questions.glob("*.jsonl")))
    return [(collection, _keyword_search(collection.passages), _common(collection)) for collection in collections]


def _keyword_search(passages: list[Passage]) -> Similar:
    postings = defaultdict(list)
    for number, passage in enumerate(passages):
        for term in terms(_text(passage)):
            postings[term].append(number)

    def similar(text: str) -> list[Passage]:
        scores = defaultdict[int, float](float)
        for term in sorted(terms(text) & postings.keys()):
            for number in postings[term]:
                scores[number] += math.log(len(passages) / len(postings[term]))
        return [passages[number] for number in sorted(scores, key=lambda number: -scores[number])[:_SIMILAR]]

    return similar


def _common(collection: Collection) -> set[str]:
    counts = Counter(word for passage in collection.passages for word in set(words(_text(passage))))
    return {word for word, count in counts.items() if count > _COMMON * len(collection.passages)}


def _other_than(name: str, names: list[str], shown: set[str], rng: random.Random) -> str | None:
    options = [str(int(name) + shift) for shift in range(-3, 4)] if _is_year(name) else names
    absent = [option for option in options if option not in shown]
    return rng.choice(absent) if absent else None


def _swapped(question: str, name: str, other: str) -> str:
    """With the capitals that the name was typed in."""

    def typed(match: re.Match[str]) -> str:
        return other.upper() if match[0].isupper() else other.capitalize() if match[0][0].isupper() else other

    return re.sub(rf"\b{re.escape(name)}\b", typed, question, flags=re.IGNORECASE)


def _is_year(word: str) -> bool:
    return bool(_YEAR.fullmatch(word))


def _text(passage: Passage) -> str:
    return f"{passage.header} {passage.text}"
