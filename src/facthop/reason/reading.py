"""Reads through to the passages for one lookup, in rounds that reach ever wider."""

from collections.abc import Iterator
from dataclasses import replace

from facthop.build.mentions import unqualified
from facthop.build.states import asks_other_state, can_answer
from facthop.build.views import View, view_of
from facthop.models.choice import Models
from facthop.plans import Lookup
from facthop.reason.candidates import Candidate, from_fact, from_reading
from facthop.reason.judge import Signs, passage_signs
from facthop.reason.links import Link, is_wrong_way, likeness, links_of
from facthop.reason.subjects import Subject, proper_words
from facthop.records import Fact
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.text import contains, key, words
from facthop.values import as_date, parse_value

Round = list[tuple[Candidate, Signs]]

_RANKED = 12
_READ = 3
_NEAREST = 5
_READ_NEAREST = 2
_USUAL_RANK = 1
_RELATED = 0.5
_SAME_RELATION = 0.7


class ReadThrough:
    """`pool` holds the passages retrieved for the whole question, if there was a search."""

    def __init__(
        self,
        store: Store,
        models: Models,
        lookup: Lookup,
        subject: Subject,
        stored: list[tuple[int | None, Fact]],
        pool: list[int] | None,
    ) -> None:
        passages = store.documents.passages(pool or [])
        self._pool = [n for n in pool or () if n in passages and store.database.in_scope(passages[n].document)]
        self._ranks = {number: rank for rank, number in enumerate(self._pool)}
        self._unlisted = _USUAL_RANK if pool is None else None
        self._store, self._models, self._lookup, self._subject = store, models, lookup, subject
        links = [(number, link) for number, fact in stored if number for link in links_of([fact], subject)]
        scores = likeness(models.relations, lookup, [(link.fact.relation, link.backwards) for _, link in links])
        self._stored: dict[int, list[tuple[float, Link]]] = {}
        for (number, link), score in sorted(zip(links, scores, strict=True), key=lambda pair: -sum(pair[1])):
            self._stored.setdefault(number, []).append((sum(score) / 2, link))
        self._relevance: dict[int, float] = {}
        self._read: set[int] = set()

    def rounds(self, search: Search | None) -> Iterator[Round]:
        """Passages with a like fact, then those about the subject, then the question's, then any."""
        entities, names = self._store.entities, self._subject.names
        yield self._read_best(self._related()[:_RANKED], _READ)
        yield self._read_best(entities.passages(names, as_topic=True, limit=_RANKED), _READ)
        yield self._read_best(self._pool[:_NEAREST], _READ_NEAREST)
        similar = [number for number, _ in search.rank(self._lookup.question, _RANKED)] if search else []
        similar = similar or self._store.documents.with_phrases([self._subject.text], _RANKED)
        yield self._read_best(self._pool + entities.passages(names, as_topic=False, limit=_RANKED) + similar, _READ)

    def within_pool(self) -> Iterator[Round]:
        """Passages with a like fact, and then the most relevant."""
        yield self._read_best([number for number in self._related() if number in self._pool], _READ)
        yield self._read_best(self._pool, _READ)
        yield self._read_best(self._pool, _READ)

    def _related(self) -> list[int]:
        return [
            n for n, ((score, link), *_) in self._stored.items() if score >= _RELATED and link.fact.origin == "text"
        ]

    def _read_best(self, numbers: list[int], most: int) -> Round:
        passages = self._store.documents.passages([n for n in dict.fromkeys(numbers) if n not in self._read])
        views = {number: view_of(passage) for number, passage in passages.items()}
        if not views:
            return []
        lookup, subject = self._lookup, self._subject
        new = [number for number in views if number not in self._relevance]
        scores = self._models.ranker.score(lookup.question, [views[number].text for number in new])
        self._relevance.update(zip(new, scores, strict=True))
        best = sorted(views, key=lambda number: -self._relevance[number])[:most]
        self._read.update(best)
        found = []
        for number, reading in zip(
            best, self._models.reader.read(lookup.question, [views[n].text for n in best]), strict=True
        ):
            read = from_reading(self._store, lookup, subject, views[number], reading) if reading else None
            for candidate, score in self._with_stored(read, number, views[number]):
                signs = passage_signs(
                    candidate, lookup, subject, self._relevance[number], score, self._ranks.get(number, self._unlisted)
                )
                found.append((candidate, signs))
        return found

    def _with_stored(self, read: Candidate | None, number: int, view: View) -> Iterator[tuple[Candidate, float]]:
        """The reader's value, citing the stored fact if one agrees, and the other facts under this relation."""
        stored, is_prose = self._stored.get(number, []), not view.passage.cells
        if read:
            score, link = next(((s, link) for s, link in stored if key(link.value) == key(read.value)), (0.0, None))
            if link and is_prose and score >= _RELATED and link.fact.state == read.state:
                read = replace(read, steps=(link.step,))
            yield replace(read, stored=link.fact if link else None), score
        for score, link in stored:
            is_new = not read or key(link.value) != key(read.value)
            if is_prose and is_new and score >= _SAME_RELATION and not link.backwards:
                yield from_fact(link.fact, view), score

    def is_sound(self, candidate: Candidate) -> bool:
        """False for a statement that does not hold, the subject itself, or a value of some other subject."""
        lookup, subject, passage = self._lookup, self._subject, candidate.view.passage
        if not can_answer(candidate.state, lookup.question) or key(candidate.value) in subject.names:
            return False
        if subject.is_name and contains(lookup.subject, candidate.value) and " of " not in lookup.subject.lower():
            return False
        if passage.cells and asks_other_state(lookup.question, candidate.view.text):
            return False
        if passage.cells and any(step.fact and is_wrong_way(step.fact, lookup) for step in candidate.steps):
            return False
        if subject.is_name and not passage.cells and _dates_another(candidate, subject):
            return False
        if not subject.is_name or subject.is_in(candidate.view.text):
            return True
        document = None if passage.cells else self._store.documents.get(passage.document)
        around = f"{passage.header} {document.text}" if document else candidate.view.text
        return proper_words(subject.text.partition(" (")[0]) <= set(words(around)) or subject.is_in(around)


def _dates_another(candidate: Candidate, subject: Subject) -> bool:
    """A date in brackets belongs to the name before them: "Ann Lee (born 1950) is the daughter of Tom Lee"."""
    lead, _, rest = candidate.context.partition("(")
    if not as_date(parse_value(candidate.value)) or candidate.value not in rest.partition(")")[0]:
        return False
    is_named = proper_words(unqualified(subject.text)) <= set(words(f"{candidate.view.passage.header} {lead}"))
    is_led_by_subject = is_named or subject.is_in(f"{candidate.view.passage.header}: {lead}")
    return Subject(lead, (), ()).is_name and not is_led_by_subject and subject.is_in(candidate.view.text)
