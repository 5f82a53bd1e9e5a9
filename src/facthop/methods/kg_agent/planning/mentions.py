"""The names and values in a plain question, and the ways to read it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import product
from math import exp, log, log1p

from facthop.methods.kg_agent.graphs.protocol import Graph, Sense
from facthop.text.values import find_values
from facthop.text.words import STOP_WORDS, WORD, Span, key

NAME_FEATURES = 12

_TOKEN = re.compile(rf"{WORD.pattern}|[^\w\s]")
_MAX_WORDS = 80
_LONGEST_NAME = 20
_MAX_LINKINGS = 4
_MAX_SENSES = 8
_OTHER_SPELLING = log(0.1)


@dataclass(frozen=True)
class Candidate:
    """Words from `first` up to `last` that the graph has as a name. `exact` has the senses spelt just so."""

    first: int
    last: int
    senses: tuple[Sense, ...]
    exact: tuple[Sense, ...]
    is_plural: bool


@dataclass(frozen=True)
class Mention:
    """A name with its nodes, or a number or date with none. Its place counts the words of a linking."""

    first: int
    last: int
    text: str
    nodes: Sense = ()


@dataclass(frozen=True)
class Linking:
    """One way to link the question's names. Each is None in `words`, so a title's words are not the asker's."""

    words: tuple[str | None, ...]
    mentions: tuple[Mention, ...]
    log_probability: float = 0.0


class Wording:
    """A question's words, and the names of one graph that they may be."""

    def __init__(self, question: str, graph: Graph) -> None:
        self.text = question
        self.spans = [match.span() for match in _TOKEN.finditer(question)]
        self.is_too_long = len(self.spans) > _MAX_WORDS
        self.spans = self.spans[:_MAX_WORDS]
        self.words = tuple(question[start:end].lower() for start, end in self.spans)
        self._values = [self.places(span) for span in find_values(question) if span[1] <= self.spans[-1][1]]
        self.candidates = list(dict.fromkeys(self._candidates(graph)))

    def places(self, span: Span) -> tuple[int, int]:
        """The words that overlap these characters."""
        inside = [place for place, (start, end) in enumerate(self.spans) if start < span[1] and end > span[0]]
        return (inside[0], inside[-1] + 1) if inside else (0, 0)

    def said(self, first: int, last: int) -> str:
        return self.text[self.spans[first][0] : self.spans[last - 1][1]]

    def _candidates(self, graph: Graph) -> Iterator[Candidate]:
        ends = [place for place, word in enumerate(self.words) if word[0].isalnum()]
        phrases = {
            (first, last + 1): self.said(first, last + 1)
            for number, first in enumerate(ends)
            for last in ends[number : number + _LONGEST_NAME]
        }
        singulars = {text: text[:-1] for text in phrases.values() if re.search(r"[a-z]{3}s$", text)}
        found = graph.senses({*phrases.values(), *singulars.values()})
        for (first, last), text in phrases.items():
            senses = found.get(text) or found.get(singulars.get(text, ""), [])
            names = {sense: [graph.label(node) for node in sense[:_MAX_SENSES]] for sense in senses[:_MAX_SENSES]}
            if self.words[first] == "the" and last - first > 1:
                names = {s: some for s, some in names.items() if any(key(n[:4]) == "the" for n in some)}
            written = {sense: self._written(some, first, last) for sense, some in names.items()}
            if names:
                whole = max((span for span in written.values() if span), key=_length, default=(first, last))
                exact = tuple(sense for sense, span in written.items() if span == whole)
                yield Candidate(*whole, tuple(names), exact, text not in found)

    def _written(self, names: list[str], first: int, last: int) -> tuple[int, int] | None:
        """The words of a name that appears here letter for letter, with the punctuation that belongs to it."""
        start, end = self.spans[first][0], self.spans[last - 1][1]
        for name in names:
            at = self.text.find(name, max(end - len(name), 0), start + len(name))
            if at >= 0 and len(WORD.findall(name)) == len(WORD.findall(self.text[start:end])):
                return self.places((at, at + len(name)))
        return None

    def features(self, candidate: Candidate) -> list[float]:
        """The features by which the network judges whether the words are meant as a name."""
        first, last = candidate.first, candidate.last
        around = [c for c in self.candidates if c.first <= first and last <= c.last and c.last - c.first > last - first]
        text = self.said(first, last)
        features = [
            bool(candidate.exact),
            candidate.is_plural,
            text != text.lower() and (first > 0 or text[1:] != text[1:].lower()),
            self.text[1:] == self.text[1:].lower(),
            all(word in STOP_WORDS for word in self.words[first:last]),
            last - first > 1,
            last - first > 2,
            bool(around),
            any(other.exact for other in around),
            any(start <= first and last <= end for start, end in self._values),
            first == 0,
            any(c.exact and c.last - c.first > 1 and (c.last <= first or c.first >= last) for c in self.candidates),
        ]
        return [float(feature) for feature in features]

    def linkings(self, log_odds: Sequence[float]) -> list[Linking]:
        """The likeliest choices of names that do not overlap, each with every sense of its names."""
        beam: list[tuple[float, tuple[Candidate, ...]]] = [(0.0, ())]
        for odds, new in sorted(zip(log_odds, self.candidates, strict=True), key=lambda pair: -pair[0]):
            free = [(s, kept) for s, kept in beam if all(c.last <= new.first or c.first >= new.last for c in kept)]
            beam = nlargest(_MAX_LINKINGS, beam + [(s + odds, (*kept, new)) for s, kept in free], key=lambda b: b[0])
        total = beam[0][0] + log1p(sum(exp(score - beam[0][0]) for score, _ in beam[1:]))
        linkings = []
        for score, chosen in beam:
            for _, senses in zip(range(_MAX_SENSES), product(*map(_exact_first, chosen)), strict=False):
                pairs = list(zip(chosen, senses, strict=True))
                others = sum(bool(name.exact) and sense not in name.exact for name, sense in pairs)
                linkings.append(replace(self.linking(pairs), log_probability=score - total + others * _OTHER_SPELLING))
        return linkings

    def linking(self, names: Sequence[tuple[Candidate, Sense]]) -> Linking:
        """The linking with these names. Names that are joined by "or" become one mention."""
        named: list[Mention] = []
        listed = 0  # of the last names, how many have only commas between them
        for name, sense in sorted(names, key=lambda pair: pair[0].first):
            mention = Mention(name.first, name.last, self.said(name.first, name.last), sense)
            between = self.words[named[-1].last : name.first] if named else ()
            is_option = between in (("or",), (",", "or"), ("or", "the"))
            for _ in range(listed if is_option else 0):
                earlier = named.pop()
                mention = Mention(
                    earlier.first, name.last, self.said(earlier.first, name.last), earlier.nodes + mention.nodes
                )
            named.append(mention)
            listed = listed + 1 if between == (",",) else 1
        hidden = {place for mention in named for place in range(mention.first, mention.last)}
        starts = {mention.first for mention in named}
        kept = [place for place in range(len(self.words)) if place in starts or place not in hidden]
        mentions = [replace(m, first=kept.index(m.first), last=kept.index(m.first) + 1) for m in named]
        for first, last in self._values:
            if first < last and hidden.isdisjoint(range(first, last)):
                mentions.append(Mention(kept.index(first), kept.index(last - 1) + 1, self.said(first, last)))
        words = tuple(None if place in starts else self.words[place] for place in kept)
        return Linking(words, tuple(sorted(mentions, key=lambda mention: mention.first)))


def _exact_first(candidate: Candidate) -> list[Sense]:
    return sorted(candidate.senses, key=lambda sense: sense not in candidate.exact)


def _length(span: tuple[int, int]) -> int:
    return span[1] - span[0]
