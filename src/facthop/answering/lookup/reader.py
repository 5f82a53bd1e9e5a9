"""Reads the passages for one lookup, a few together at a time."""

from collections.abc import Iterator
from dataclasses import replace

from facthop.answering.lookup.calibrator import nearness
from facthop.answering.lookup.candidates import ReadValue, from_reading, support, support_alone
from facthop.answering.lookup.findings import LIKELY
from facthop.answering.lookup.pool import SHOWN
from facthop.answering.lookup.rivals import rival_views
from facthop.answering.lookup.stored_facts import similarity
from facthop.answering.lookup.subjects import Subject, proper_words
from facthop.edits.arbiter import Arbiter, agree
from facthop.edits.links import Link, is_wrong_way, links_of
from facthop.edits.overlay import Overlay, excerpt_of
from facthop.ingest.names import unqualified
from facthop.ingest.passage_views import View, view_of
from facthop.models.ct2.answerer import CONTEXT, fitting, members_of
from facthop.models.protocols import Outputs
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.records import Fact, Passage
from facthop.retrieval.hybrid_search import Search
from facthop.store.store import Store
from facthop.text.words import key, words

_FROM_EACH = 6  # passages
_READ = 3
_HOP_CONTEXT = 1500  # characters
_RELATED = 0.5
_SAME_RELATION = 0.7
_RIVAL = 0.05
_LEAST_DISPUTED = 0.1
# What each of these adds to the ranker's log-odds for a passage.
_FOR_SUBJECT, _FOR_TOPIC, _FOR_FACT, _FOR_RANK = 2, 2, 3, 3


class LookupReader:
    """Chooses and reads the passages of one lookup.

    `pool` holds the passages retrieved for the whole question, if there was a search.
    """

    def __init__(
        self,
        store: Store,
        models: Models,
        lookup: Lookup,
        subject: Subject,
        stored: list[tuple[int | None, Fact]],
        pool: list[int] | None,
        arbiter: Arbiter,
    ) -> None:
        self._arbiter = arbiter
        passages = store.documents.passages(pool or [])
        self._pool = [n for n in pool or () if n in passages and store.database.in_scope(passages[n].document)]
        self._store, self._models, self._lookup, self._subject = store, models, lookup, subject
        links = [(number, link) for number, fact in stored if number for link in links_of([fact], subject.names)]
        scores = similarity(models.relations, lookup, [(link.fact.relation, link.backwards) for _, link in links])
        self._stored: dict[int, list[tuple[float, Link]]] = {}
        for (number, link), score in sorted(zip(links, scores, strict=True), key=lambda pair: -sum(pair[1])):
            if sum(score) / 2 >= _RELATED and link.fact.state == "asserted":
                self._stored.setdefault(number, []).append((sum(score) / 2, link))
        self._read: set[int] = set()
        self.last: list[Passage] = []

    def rounds(self, search: Search | None, *, is_whole: bool, only_pool: bool) -> Iterator[list[ReadValue]]:
        """The best passages, and then the best of the others that name the subject. A lookup that `is_whole`, as it
        asks the user's own question, first reads what was retrieved for that."""
        if is_whole:
            yield self._together(self._views(self._pool[:SHOWN]), CONTEXT)
        views = self._ranked(self._pool if only_pool else self._near_subject(search))
        if not is_whole:
            yield self._together(dict(list(views.items())[:_READ]), _HOP_CONTEXT)
        others = [(n, view) for n, view in views.items() if n not in self._read and self._subject.is_in(view.text)]
        yield self._together(dict(others[:_READ]), _HOP_CONTEXT)

    def _near_subject(self, search: Search | None) -> list[int]:
        entities, names = self._store.entities, self._subject.names
        similar = [number for number, _ in search.rank(self._lookup.question, _FROM_EACH)] if search else []
        return [
            *list(self._stored)[:_FROM_EACH],
            *entities.passages(names, as_topic=True, limit=_FROM_EACH),
            *self._pool[:_FROM_EACH],
            *entities.passages(names, as_topic=False, limit=_FROM_EACH),
            *(similar or self._store.documents.with_phrases([self._subject.text], 2 * _FROM_EACH)),
        ]

    def _views(self, numbers: list[int]) -> dict[int, View]:
        passages = self._store.documents.passages([n for n in dict.fromkeys(numbers) if n not in self._read])
        return {
            number: view_of(passage)
            for number, passage in passages.items()
            if self._arbiter.timeline.admits_any(passage)
        }

    def _ranked(self, numbers: list[int]) -> dict[int, View]:
        views, subject = self._views(numbers), self._subject
        scores = self._models.ranker.score(self._lookup.question, [view.text for view in views.values()])
        totals = {
            number: relevance
            + _FOR_SUBJECT * subject.is_in(view.text)
            + _FOR_TOPIC * any(key(unqualified(topic)) in subject.names for topic in _topics(view.passage))
            + _FOR_FACT * (number in self._stored)
            + _FOR_RANK * nearness(self._pool.index(number) if number in self._pool else None)
            for (number, view), relevance in zip(views.items(), scores, strict=True)
        }
        return {number: views[number] for number in sorted(views, key=lambda number: -totals[number])}

    def _together(self, views: dict[int, View], size: int) -> list[ReadValue]:
        numbers = list(views)
        views = {numbers[n]: views[numbers[n]] for n in fitting([excerpt_of(v.passage) for v in views.values()], size)}
        if not views:
            return []
        self._read.update(views)
        self.last = [view.passage for view in views.values()]
        outputs, found = self.read(self.last), list[ReadValue]()
        for place, (text, _) in enumerate(outputs.answers):
            members, probability = members_of(text), support(outputs, text)
            located = [self._candidate(value, views) for value in members if not place or len(members) == 1]
            if all(located):
                found += [replace(c, probability=probability, is_member=len(members) > 1) for c in located if c]
        return self._with_rivals(found, views) if found and not found[0].is_member else found

    def read(self, passages: list[Passage]) -> Outputs:
        return self._models.reader.read(self._lookup.question, list(map(excerpt_of, passages)))

    def under_edits(self, overlay: Overlay, value: str) -> float:
        """The probability of a value of the last round, once its passages are as the edits leave them. The reader may
        have reached it through words that are superseded."""
        edited = [(lines[0].header, [line.text for line in lines]) for lines in map(overlay.lines, self.last) if lines]
        if edited == list(map(excerpt_of, self.last)):
            return 1.0
        answers = self._models.reader.read(self._lookup.question, edited).answers if edited else []
        return sum(
            probability for text, probability in answers if any(agree(member, value) for member in members_of(text))
        )

    def _candidate(self, value: str, views: dict[int, View]) -> ReadValue | None:
        """The value where it stands best. It cites a stored fact that agrees with it."""
        found = from_reading(self._store, self._lookup, self._subject, list(views.values()), value)
        if not found or found.view.passage.cells:
            return found
        number = next(number for number, view in views.items() if view is found.view)
        link = next((link for _, link in self._stored.get(number, ()) if key(link.value) == key(found.value)), None)
        return replace(found, steps=(link.step,)) if link else found

    def _with_rivals(self, found: list[ReadValue], views: dict[int, View]) -> list[ReadValue]:
        """The candidates, with those of documents that disagree.

        Documents that disagree split the reader's probability, or it heeds only one. So a passage that may give another
        value is read alone.
        """
        best, lookup = found[0], self._lookup
        if best.probability < _LEAST_DISPUTED:
            return found
        stated = (link.value for n in views for score, link in self._stored.get(n, ()) if score >= _SAME_RELATION)
        values = dict.fromkeys([*(other.value for other in found[1:] if other.probability >= _RIVAL), *stated])
        hinted = [c.view for value in values if not agree(value, best.value) and (c := self._candidate(value, views))]
        near = views | self._views(self._pool[:SHOWN])
        chosen = rival_views(best, near.values(), hinted, lookup.question, self._subject, self._arbiter.timeline)
        alone = (self._alone(number, view) for number, view in near.items() if view in chosen)
        rivals = [other for other in alone if other and not agree(other.value, best.value)]
        if not rivals:
            return found
        rest = [other for other in found[1:] if not any(agree(other.value, rival.value) for rival in rivals)]
        shared = min(best.probability + sum(other.probability for other in found[1:] if other not in rest), 1)
        probability = shared if shared >= LIKELY else support_alone(self.read([best.view.passage]), best.value)
        if probability < LIKELY and not any(self._arbiter.timeline.outranks(r.steps[0], best.steps[0]) for r in rivals):
            return found
        rivals = [replace(rival, probability=min(rival.probability, max(probability, LIKELY))) for rival in rivals]
        return [replace(best, probability=probability), *rivals, *rest]

    def _alone(self, number: int, view: View) -> ReadValue | None:
        """The one value that the passage surely gives by itself."""
        outputs = self.read([view.passage])
        for text, _ in outputs.answers[:1]:
            if len(members_of(text)) == 1 and (probability := support_alone(outputs, text)) >= LIKELY:
                found = self._candidate(text, {number: view})
                return found and replace(found, probability=probability)
        return None

    def is_valid(self, candidate: ReadValue) -> bool:
        """False for the subject itself, the wrong kind of value, a row read the wrong way round, or a document that
        lacks a named subject."""
        lookup, subject, passage = self._lookup, self._subject, candidate.view.passage
        if key(candidate.value) in subject.names or self._models.kinds.rules_out(candidate.value, lookup.question):
            return False
        if passage.cells and any(step.fact and is_wrong_way(step.fact, lookup) for step in candidate.steps):
            return False
        if not subject.is_name or subject.is_in(candidate.view.text):
            return True
        document = None if passage.cells else self._store.documents.get(passage.document)
        around = f"{passage.header} {document.text}" if document else candidate.view.text
        return proper_words(subject.text.partition(" (")[0]) <= set(words(around)) or subject.is_in(around)


def _topics(passage: Passage) -> list[str]:
    return [passage.title, *passage.heading.split(" / "), *(cell for _, cell in passage.cells[:1])]
