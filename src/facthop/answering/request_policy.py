"""The policy for open requests. It answers with the documents' own sentences, or a chat model's prose from them."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from facthop.answering.actions import Action, Browse, Conclude, Search
from facthop.answering.evidence import Evidence, Group
from facthop.answering.excerpts import best_lines, centrality, in_reading_order, is_item, lines_in, opens_line, prose
from facthop.answering.lookup.subjects import proper_words
from facthop.answering.state import Budget, GeneratorPolicy, Observation, State, Steps
from facthop.errors import ReplyError
from facthop.models.classifiers.requests import Request
from facthop.models.registry import Models
from facthop.text.words import contains, key, share, stem, terms, words

Found = TypeVar("Found")
Finding = Generator[Action, Observation, Found]

BUDGET = Budget(("search", "browse"), 12)
CONFIDENCE = 0.7  # sentences are chosen, not judged, so there is no probability to give

_PROFILE, _SUMMARY, _STEPS, _SIDE, _THEME = 900, 1300, 3000, 800, 220  # characters
_MENTIONED = 0.65  # the share of a subject's terms that a passage must have
_HALF = 0.5  # or one that gives steps, since people word a task in their own way
_NAMED = 0.6  # the share that a document's name and title must have
_RELEVANT = -1.0  # the ranker's log-odds
_RANKED = 40  # lines
_VERSIONS = 0.3  # the share of lines that two versions of one text have in common
_NOTHING = "No document says anything about that."


class RequestPolicy(GeneratorPolicy):
    """The policy for one open request."""

    _evidence: Evidence
    _rarity: Callable[[str], float]

    def __init__(self, request: Request, models: Models) -> None:
        super().__init__()
        self._request, self._models = request, models

    def _answer(self, state: State) -> Steps:
        self._evidence, self._rarity = state.evidence, state.coverage.rarity
        form, subjects = self._request.form, self._request.subjects
        subject, note = " ".join(subjects) or state.question, None
        if form == "overview":
            return self._written(state, (yield from self._overview()))
        if form == "difference" and len(subjects) > 1:
            return self._written(state, (yield from self._difference(subjects)))
        if form == "steps":
            numbers, note = yield from self._procedure(state.question, subject)
        elif form == "profile":
            numbers = yield from self._profile(subject, _PROFILE)
        else:
            numbers = yield from self._summary(subject)
        chosen = _quoting(prose(numbers, self._evidence), numbers, note)
        return self._written(state, chosen) if form == "summary" else chosen

    def _written(self, state: State, chosen: Conclude) -> Conclude:
        """A chat model's prose, with the chosen sentences to fall back on."""
        if chosen.answers and self._models.chat:
            self._fallback = chosen
            with suppress(ReplyError):
                return replace(chosen, answers=(self._models.chat.summarise(state.question, chosen.answers[0]),))
        return chosen

    def _profile(self, subject: str, max_length: int) -> Finding[list[int]]:
        """The lines about the subject that the ranker puts first. Those under a heading that names it count for more,
        the opening ones most."""
        evidence = self._evidence
        groups = [group for group in (yield Search(subject)).groups if self._mentions(group, subject)]
        numbers = lines_in(groups, evidence)
        numbers = [n for n in numbers if share(terms(subject), f"{evidence[n].header} {evidence[n].text}")][:_RANKED]
        texts = [f"{evidence[number].header}: {evidence[number].text}" for number in numbers]
        scores, places = {}, Counter[str]()
        for number, relevance in zip(numbers, self._models.ranker.score(f"What is {subject}?", texts), strict=True):
            line, group = evidence[number], evidence.group_of(number)
            topic = _similarity(subject, group.passage.topic) if group.passage else 1
            scores[number] = relevance + topic * (3 + 4 / (1 + places[line.header])) - groups.index(group) / 3
            places[line.header] += 1
        return in_reading_order(best_lines(scores, evidence, max_length), evidence)

    def _summary(self, subject: str) -> Finding[list[int]]:
        if groups := (yield from self._document(subject)):
            return self._central(lines_in(groups, self._evidence), _SUMMARY)
        return (yield from self._profile(subject, _SUMMARY))

    def _difference(self, subjects: Sequence[str]) -> Finding[Conclude]:
        """Of two versions of a text, the lines that only one has. Of two other things, the main lines on each."""
        evidence, names = self._evidence, [" ".join([side, *subjects[2:]]) for side in subjects[:2]]
        documents = [(yield from self._document(names[0])), (yield from self._document(names[1]))]
        whole = [{key(evidence[n].text): n for n in lines_in(groups, evidence)} for groups in documents]
        own = [[n for text, n in side.items() if text not in other] for side, other in (whole, whole[::-1])]
        is_one = documents[0] == documents[1]
        if not is_one and len(whole[0].keys() & whole[1].keys()) >= max(_VERSIONS * min(map(len, whole)), 1):
            sides = [self._central(numbers, _SUMMARY) for numbers in own]
            note = f"The lines that only one of the two has: {sum(map(len, sides))} of {sum(map(len, own))} are shown."
            if not any(own):
                return _quoting("", [], "The two documents have the same lines.")
        else:
            sides, note = [], None
            for name, numbers in zip(names, own, strict=True):
                sides.append(self._central(numbers, _SIDE) if numbers else (yield from self._profile(name, _SIDE)))
            if not all(sides):
                return _quoting("", [], f"No document says anything about {names[bool(sides[0])]}.")
            sides[1] = [number for number in sides[1] if number not in sides[0]]
        return _quoting("\n\n".join(prose(side, evidence) for side in sides if side), [*sides[0], *sides[1]], note)

    def _procedure(self, question: str, subject: str) -> Finding[tuple[list[int], str | None]]:
        """The section, with its subsections, whose heading fits best among those above the best passage. Prose under a
        heading about something else starts at its most relevant sentence."""
        evidence, ranker = self._evidence, self._models.ranker
        found = [group for group in (yield Search(question)).groups if group.passage]
        relevance = ranker.score(question, [self._text(group) for group in found])
        task = terms(subject.partition(" ")[0])  # the verb tells one procedure for a thing from another
        ranked = [
            (
                score
                + 3 * _similarity(subject, p.topic)
                + 2 * _similarity(subject, p.title)
                + 4 * share(task, p.header),
                p,
            )
            for score, group in zip(relevance, found, strict=True)
            if (p := group.passage) and score >= _RELEVANT
            if share(task, p.header) or self._mentions(group, subject, _HALF)
        ]
        if not ranked:
            return [], None
        best = max(ranked, key=lambda pair: pair[0])[1]
        headings = best.heading.split(" / ") if best.heading else []
        fits = [_similarity(subject, heading) for heading in (best.title, *headings)]
        path = headings[: max(range(len(fits)), key=lambda depth: (fits[depth], depth))]
        groups = (yield Browse(best.document, " / ".join(path), best.start)).groups
        numbers = [number for group in groups for number in group.numbers]
        own = groups[_place_of(best.start, groups)].numbers
        if not max(fits) and not any(is_item(number, evidence) for number in numbers):
            relevance = ranker.score(question, [evidence[number].text for number in own])
            numbers = numbers[numbers.index(own[relevance.index(max(relevance))]) :]
        if sum(len(evidence[number].text) for number in numbers) <= _STEPS:
            return numbers, None
        nearness = {n: -abs(place - _place_of(best.start, groups)) for place, g in enumerate(groups) for n in g.numbers}
        scores = {
            number: nearness[number] + 3 * opens_line(number, evidence) + 6 * is_item(number, evidence)
            for number in numbers
        }
        shortened = in_reading_order(best_lines(scores, evidence, _STEPS), evidence)
        return (
            shortened,
            f"This is {len(shortened)} of the section's {len(numbers)} lines. {best.document} has the rest.",
        )

    def _overview(self) -> Finding[Conclude]:
        evidence, groups = self._evidence, (yield Browse()).groups
        documents = groupby(groups, lambda group: group.passage and group.passage.document)
        numbers = [number for _, run in documents for number in self._central(lines_in(run, evidence), _THEME)]
        return _quoting(prose(numbers, evidence), numbers)

    def _document(self, subject: str) -> Finding[tuple[Group, ...]]:
        """All of the document that the words name, by its file name or its title."""
        passages = [group.passage for group in (yield Search(subject)).groups if group.passage]
        names = {p.document: (p.title, p.document.rpartition("/")[2], f"{p.document} {p.title}") for p in passages}
        fits = {
            document: max(_similarity(subject, name) for name in own)
            for document, own in names.items()
            if share(terms(subject), own[-1]) >= _NAMED and proper_words(subject) <= set(words(own[-1]))
        }
        return (yield Browse(max(fits, key=fits.__getitem__))).groups if fits else ()

    def _central(self, numbers: list[int], max_length: int) -> list[int]:
        spelt = {stem(word): word for number in numbers for word in words(self._evidence[number].text)}
        scores = centrality(numbers, self._evidence, {term: self._rarity(word) for term, word in spelt.items()})
        return in_reading_order(best_lines(scores, self._evidence, max_length, spreads=True), self._evidence)

    def _mentions(self, group: Group, subject: str, least: float = _MENTIONED) -> bool:
        """Whether it has most of the subject's words, the rare ones counting for more."""
        text = f"{group.passage.document if group.passage else ''} {self._text(group)}"
        held, weights = terms(text), {stem(w): self._rarity(w) + 0.1 for w in words(subject) if terms(w)}
        if not weights:
            return contains(text, subject)
        return sum(weight for term, weight in weights.items() if term in held) >= least * sum(weights.values())

    def _text(self, group: Group) -> str:
        return " ".join([f"{group.header}:", *(self._evidence[number].text for number in group.numbers)])


def _similarity(one: str, other: str) -> float:
    """The cosine of their terms."""
    ours, theirs = terms(one), terms(other)
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1)


def _place_of(start: int, groups: Sequence[Group]) -> int:
    return next((place for place, group in enumerate(groups) if group.passage and group.passage.start == start), 0)


def _quoting(text: str, numbers: Sequence[int], note: str | None = None) -> Conclude:
    if not numbers:
        return Conclude((), note=note or _NOTHING, reasoner="graph")
    return Conclude((text,), tuple(numbers), (), CONFIDENCE, note, "graph")
