"""How one passage, name, mention or fact fits a question. Each is measured once, and serves every round."""

from collections.abc import Callable
from functools import cache
from math import log1p

from facthop.methods.g_reasoner.network.inputs import Indices
from facthop.records import Fact
from facthop.retrieval.graph_view import Name
from facthop.retrieval.query import Query
from facthop.store.links import ALIAS, PART, TOPIC
from facthop.text.words import terms, words

_BEFORE, _AFTER, _NEAR = 5, 3, 12  # words around a name
_OPENING = 8
_STRETCH = 20


class Similarities:
    """The cached features of one question. `fit` gives the similarity of a fact's relation to it."""

    def __init__(self, query: Query, fit: Callable[[str], float]) -> None:
        self.query, self._view, self._fit = query, query.view, cache(fit)
        self.asked = {name.key: name for name in query.names}
        self._asked_words = set(query.words)
        self._marks = cache(lambda row: query.marks(self._view.text(row).stems))
        self.wording, self.name = cache(self._wording), cache(self._name)
        self.mention, self.source = cache(self._mention), cache(self._source)
        self.place, self.in_document = cache(self._place), cache(self._in_document)

    def _in_document(self, document: int) -> Indices:
        """For each of the question's words, how many of the document's passages hold it."""
        counts: Indices = self.query.has_term[:, self._view.table.span_of(document)].sum(axis=1)
        return counts

    def _place(self, row: int) -> list[float]:
        """How the passage's file name and its nearest heading fit the question."""
        passage = self._view.text(row).passage
        nearest = words(passage.heading.rpartition(" / ")[2])
        content_words = terms(" ".join(nearest))
        return [
            2 * self.query.overlap(words(passage.document)),
            2 * self.query.overlap(nearest),
            len(content_words & terms(self.query.text)) / max(len(content_words), 1),
            bool(passage.parents),
        ]

    def _between(self, row: int, start: int, end: int) -> float:
        """How much of the question appears among these words of the passage."""
        return sum({term: weight for at, term, weight in self._marks(row) if start <= at < end}.values())

    def _wording(self, row: int) -> list[float]:
        text, marks = self._view.text(row), self._marks(row)
        has_pair = [pair in text.plain for pair in self.query.pairs]
        return [
            sum(word in self._asked_words for word in text.header) / max(len(text.header), 1),
            sum(has_pair) / max(len(has_pair), 1),
            min(max(map(len, bytes(has_pair).split(b"\0"))), 8) / 4,  # the longest phrase in common
            self._between(row, 0, _OPENING),
            log1p(sum(weight for _, _, weight in marks)),
            max((self._between(row, at, at + _STRETCH) for at, _, _ in marks[:_OPENING]), default=0),
        ]

    def _name(self, name: str) -> list[float]:
        mentioning, parts = self._view.mentioning(name), name.split()
        return [
            mentioning.rarity,
            2 / max(mentioning.count, 2),
            min(len(parts), 4) / 3,
            len(parts) == 1,
            name in self.asked,
            sum(part in self._asked_words for part in parts) / max(len(parts), 1),
            self.query.overlap(parts),
            1 / mentioning.topics if mentioning.topics else 0,
            name.replace(" ", "").isdigit(),
        ]

    def entity(self, name: str) -> list[float]:
        asked = self.asked.get(name)
        return [1, *([asked.is_nested, asked.is_capitalised] if asked else [0, 0]), *self.name(name)]

    def earliness(self, name: str, row: int) -> float:
        """How early in the passage the name appears, since a passage usually opens with what it is about."""
        return _earliness(self._view.text(row).place_of(name))

    def _around(self, row: int, start: int, end: int) -> list[float]:
        """How much of the question appears just before the name, just after it, and near it."""
        near = [mark for mark in self._marks(row) if start - _NEAR <= mark[0] < end + _NEAR] if start >= 0 else []
        if not near:
            return [0, 0, 0]
        return [
            3 * sum({term: weight for at, term, weight in near if start - _BEFORE <= at < start}.values()),
            3 * sum({term: weight for at, term, weight in near if end <= at < end + _AFTER}.values()),
            sum({term: weight for at, term, weight in near if not start <= at < end}.values()),
        ]

    def _mention(self, name: str, row: int, how: int) -> list[float]:
        text, parts = self._view.text(row), name.split()
        start = text.place_of(name)
        return [
            how & TOPIC,
            how & ALIAS > 0,
            how & PART > 0,
            start >= 0,
            _earliness(start),
            len(set(parts).intersection(text.words[:_OPENING])) / max(len(parts), 1),
            log1p(text.plain.count(f" {name} ")),
            log1p(text.words.count(parts[-1])) if parts else 0,
            *self._around(row, start, start + len(parts)),
            how & TOPIC and bool(self._view.table.opens_document[row]),
        ]

    def facts(self, facts: tuple[Fact, ...]) -> list[float]:
        if not facts:
            return [0, 0, 0]
        relations = {fact.relation for fact in facts}
        return [1, max(map(self._fit, relations)), 3 * max(self.query.overlap(words(one)) for one in relations)]

    def _source(self, seed: int, name: Name) -> list[float]:
        """The name as the passage that a bridge leaves from has it."""
        sentence, start, end = self._view.text(seed).sentence_of(name.start)
        return [
            name.is_topic,
            name.is_nested,
            name.is_capitalised,
            _earliness(max(name.start, 0)),
            name.start == start,
            1 / (1 + sentence),
            self._between(seed, start, end) if name.start >= 0 else 0,
            log1p(len(self._view.names_of(seed))) / 3,
            *self._around(seed, name.start, name.end),
            *self.facts(name.facts),
        ]


def _earliness(start: int) -> float:
    return 0 if start < 0 else 3 / (3 + start)
