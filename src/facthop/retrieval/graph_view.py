"""The base as a graph of passages and entities, read where it is needed and under the user's edits."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from facthop.edits.log import EditLog
from facthop.edits.passages import edited
from facthop.ingest.passage_views import view_of
from facthop.methods.g_reasoner.network.inputs import Indices
from facthop.records import Fact, Passage
from facthop.retrieval.hyperlinks import Addresses, addresses_in
from facthop.retrieval.passage_index import PassageIndex
from facthop.store.links import MENTION, PART, TOPIC
from facthop.store.store import Store
from facthop.text.words import STOP_WORDS, WORD, key, sentences, stem, unaccent, words

_HUB = 200  # passages; a commoner name leads only to the passages that are about it
_LONGEST_NAME = 10  # words
_LONGEST_PLAIN_NAME = 3
_MAX_IMPORTED = 16
_CACHE_SIZE = 8192


class Name(NamedTuple):
    """An entity in a text, from word `start` up to word `end`. A name that only the header has starts at -1."""

    key: str
    spelling: str
    start: int
    end: int
    is_topic: bool = False
    is_nested: bool = False
    is_capitalised: bool = True
    facts: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class Mentions:
    """The passages that mention a name, each with a `how` from `store.links`. `count` may exceed them for a hub."""

    count: int
    rarity: float
    topics: int
    rows: Indices
    hows: Indices


@dataclass
class PassageText:
    """A passage with its superseded words replaced."""

    passage: Passage
    is_corrected: bool
    words: list[str] = field(init=False)
    plain: str = field(init=False)

    def __post_init__(self) -> None:
        self.words = words(self.passage.text)
        self.plain = f" {' '.join(self.words)} "

    @cached_property
    def stems(self) -> list[str]:
        return list(map(stem, self.words))

    @cached_property
    def header(self) -> list[str]:
        return [word for word in words(self.passage.header) if word not in STOP_WORDS]

    @cached_property
    def _sentence_ends(self) -> list[int]:
        text = self.passage.text
        return list(accumulate(len(words(text[start:end])) for start, end in sentences(text))) or [0]

    def sentence_of(self, word: int) -> tuple[int, int, int]:
        """The number of the sentence that holds the word, its first word, and the word after its last."""
        ends = self._sentence_ends
        number = min(bisect(ends, word), len(ends) - 1)
        return number, ends[number - 1] if number else 0, ends[number]

    @cached_property
    def for_models(self) -> str:
        return view_of(self.passage).text

    def place_of(self, name: str) -> int:
        """The word at which the name first appears, or -1."""
        at = self.plain.find(f" {name} ")
        return -1 if at < 0 else self.plain.count(" ", 0, at)


class GraphView:
    """The graph of one state of the file; make another after a write. What it caches depends on no question."""

    def __init__(self, store: Store, log: EditLog) -> None:
        self.store, self.log = store, log
        self.table = PassageIndex(store)
        self._texts: dict[int, PassageText] = {}
        self._names = lru_cache(_CACHE_SIZE)(self._names_of)
        self.mentioning = lru_cache(_CACHE_SIZE)(self._mentioning)
        self.references = lru_cache(_CACHE_SIZE)(self._references)
        with store.database.unscoped():
            self.edited_facts = log.facts()

    def text(self, row: int) -> PassageText:
        return self._texts.get(row) or self.texts([row])[0]

    def texts(self, rows: Sequence[int]) -> list[PassageText]:
        if len(self._texts) > _CACHE_SIZE:
            self._texts = {}
        if missing := [row for row in dict.fromkeys(rows) if row not in self._texts]:
            passages = self.store.documents.passages(self.table.ids[missing].tolist()).values()
            self._texts.update(zip(missing, map(self._text, passages), strict=True))
        return [self._texts[row] for row in rows]

    def _text(self, passage: Passage) -> PassageText:
        new = edited(self.log, passage)
        return PassageText(new, new is not passage)

    def _references(self, row: int) -> list[int]:
        """The other documents that the passage links to, by their numbers."""
        passage, own = self.text(row).passage, self.table.documents[row]
        found = (self._addresses.target(address, passage.document) for address in addresses_in(passage.text))
        return [number for number in dict.fromkeys(found) if number is not None and number != own]

    @cached_property
    def _addresses(self) -> Addresses:
        return Addresses(list(dict.fromkeys(self.table.document_names)))

    def names_in(self, text: str) -> list[Name]:
        """Every run of words that is the name of an entity, so titles such as "Kiss and Tell" are found whole."""
        spelt = WORD.findall(unaccent(text))
        lower = [word.casefold() for word in spelt]
        runs = [(" ".join(lower[start:end]), start, end) for start, end in _runs(spelt, lower)]
        known = self.store.links.known({run[0] for run in runs})
        known |= {key(end) for fact in self.edited_facts for end in (fact.subject, fact.value)}
        known |= self.log.identity.edited_names
        found = [run for run in runs if run[0] in known]
        names: dict[str, Name] = {}
        for name, start, end in found:
            is_nested = any(a <= start and end <= b and b - a > end - start for _, a, b in found)
            if name not in names or (names[name].is_nested and not is_nested):
                spelling = " ".join(spelt[start:end])
                names[name] = Name(name, spelling, start, end, False, is_nested, spelling != spelling.lower())
        return list(names.values())

    def names_of(self, row: int) -> list[Name]:
        """The passage's topics, the names in its words, and the ends of its facts."""
        return self._names(row, self.store.database.in_scope(None))

    def _names_of(self, row: int, with_imports: bool) -> list[Name]:
        text, number = self.text(row), int(self.table.ids[row])
        names = {name.key: name for name in self.names_in(text.passage.text)}

        def entry(spelling: str) -> Name:
            start = text.place_of(key(spelling))
            return names.get(key(spelling)) or Name(key(spelling), spelling, start, start + len(key(spelling).split()))

        for entity, spelling, is_topic in self.store.links.mentions(number):
            if is_topic or not text.is_corrected or text.place_of(entity) >= 0:
                names[entity] = entry(spelling)._replace(spelling=spelling, is_topic=bool(is_topic), is_nested=False)
        with self.store.database.unscoped():
            facts = self.log.in_force(self.store.facts.stated_in(number))
        first = min((name for name in names.values() if name.start >= 0), key=lambda name: name.start, default=None)
        subjects = [name.key for name in names.values() if name.is_topic or name is first]
        for fact in facts + self._unsourced(subjects, with_imports):
            for end in (end for end in (fact.subject, fact.value) if 0 < len(key(end).split()) <= _LONGEST_NAME):
                names[key(end)] = entry(end)._replace(facts=(*entry(end).facts, fact))
        meanings = ((name, self.log.identity.meaning(name.spelling, text.passage.document)) for name in names.values())
        return [n if meant == n.spelling else n._replace(key=key(meant), spelling=meant) for n, meant in meanings]

    def unsourced(self, entities: Sequence[str]) -> list[Fact]:
        """The edited and imported facts that have one of the entities at either end."""
        return self._unsourced(entities, self.store.database.in_scope(None))

    def _unsourced(self, entities: Sequence[str], with_imports: bool) -> list[Fact]:
        triples = self.store.links.unsourced(entities, _MAX_IMPORTED) if with_imports else []
        own = [fact for fact in self.edited_facts if {key(fact.subject), key(fact.value)} & {*entities}]
        return own + self.log.in_force(Fact(*triple, "import") for triple in triples)

    def _mentioning(self, name: str) -> Mentions:
        total = 0
        hows: dict[int, int] = {}
        for spelling, is_meant in self.log.identity.senses(name):
            count, found = self.store.links.mentioning(key(spelling), _HUB)
            total += count
            rows = self.table.rows_of([number for number, _ in found]).tolist()
            for row, (_, how) in zip(rows, found, strict=True):
                if is_meant is None or is_meant(self.table.document_names[row]):
                    hows[row] = min(how, hows.get(row, how), key=lambda way: (not way & TOPIC, way))
        for row, names in self._rewritten.items():
            if names.intersection(self.log.identity.group(name)):
                hows.setdefault(row, MENTION)
            elif not hows.get(row, TOPIC):
                del hows[row]
        ordered = np.array(sorted(hows.items()), np.int64).reshape(-1, 2)
        total, topics = max(total, len(hows)), sum(how & TOPIC for how in hows.values() if how < PART)
        return Mentions(total, self.table.rarity(total), topics, ordered[:, 0], ordered[:, 1])

    @cached_property
    def _rewritten(self) -> dict[int, set[str]]:
        """The names of each passage that an edit changes, since the stored mentions still have the old ones."""
        documents = {source.document for correction in self.log.corrections for source in correction.sources}
        ids = [number for name in documents for number in self.store.documents.passage_ids(name)]
        rows = self.table.rows_of(ids).tolist()
        changed = (row for row, text in zip(rows, self.texts(rows), strict=True) if text.is_corrected)
        return {row: {name.key for name in self._names(row, False)} for row in changed}


def _runs(spelt: list[str], lower: list[str]) -> Iterator[tuple[int, int]]:
    """The runs that could be names. A long one begins and ends with a capital or a digit."""
    is_marked = [not word[0].islower() for word in spelt]
    is_content_word = [word not in STOP_WORDS for word in lower]
    for start in range(len(spelt)):
        if lower[start] != "the" and (is_marked[start] or is_content_word[start]):
            longest = _LONGEST_NAME if is_marked[start] else _LONGEST_PLAIN_NAME
            for last in range(start, min(start + longest, len(spelt))):
                is_short = last - start < _LONGEST_PLAIN_NAME
                if (is_marked[last] or (is_short and is_content_word[last])) and any(is_content_word[start : last + 1]):
                    yield start, last + 1
