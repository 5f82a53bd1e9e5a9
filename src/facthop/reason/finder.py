"""One lookup: the stored facts first, then the passages about the subject, then the whole base."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from facthop.build.states import asks_other_state, can_answer
from facthop.build.views import View, view_of
from facthop.models.choice import Models
from facthop.plans import Lookup
from facthop.reason.candidates import Candidate, from_fact, from_reading
from facthop.reason.judge import ASKS_FOR_PERSON, Judge, Signs, other_names, signs_of
from facthop.reason.subjects import Subject, full_name, link, proper_words
from facthop.records import Fact, Step
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.text import contains, key, terms, words

_SURE = 0.85
_CELL_PROBABILITY = 0.99
_MOST_FACTS = 2000
_RANKED = 12
_READ = 3
_READ_LAST = 4
_UNSOUND = 0.1


@dataclass(frozen=True)
class Finding:
    """A value for a lookup. One that is not `sound` is ruled out, and serves only a guess."""

    value: str
    probability: float
    steps: tuple[Step, ...]
    sound: bool = True
    is_cell: bool = False


class Finder:
    def __init__(self, store: Store, search: Search, models: Models) -> None:
        self._store, self._search, self._models = store, search, models

    def find(self, lookup: Lookup, judge: Judge) -> list[Finding]:
        """Distinct values, likeliest first."""
        subject = link(self._store, lookup.subject)
        if cells := self._cells(lookup, subject):
            return cells
        findings: list[Finding] = []
        for candidates in self.rounds(lookup, subject):
            findings += [self._finding(c, judge.probability(signs), lookup, subject) for c, signs in candidates]
            if any(finding.probability >= _SURE for finding in findings):
                break
        return _distinct(findings)

    def _cells(self, lookup: Lookup, subject: Subject) -> list[Finding]:
        """Table facts under the very relation asked for. They need no model, and all of them are the answer."""
        found = []
        for number, fact in self._store.facts.touching(subject.names, _MOST_FACTS):
            # In "who reports to Ida?" the column's name comes before the subject, which is then the cell.
            backwards = contains(lookup.question, f"{fact.relation} {key(subject.text)}")
            is_asked = backwards or key(fact.relation) == key(lookup.relation)
            fits = key(fact.value if backwards else fact.subject) in subject.names
            if fact.origin != "table" or not is_asked or not fits:
                continue
            for view in map(view_of, self._store.documents.passages([number]).values()):
                if other_names(lookup) <= set(words(view.text)) and not asks_other_state(lookup.question, view.text):
                    value, steps = fact.subject if backwards else fact.value, (Step(fact, fact.sources[0]),)
                    overlap = len(terms(lookup.question) & terms(view.text))
                    found.append((overlap, Finding(value, _CELL_PROBABILITY, steps, is_cell=True)))
        most = max((overlap for overlap, _ in found), default=0)
        return _distinct([finding for overlap, finding in found if overlap == most])

    def rounds(self, lookup: Lookup, subject: Subject) -> Iterator[list[tuple[Candidate, Signs]]]:
        """Candidates from ever wider sets of passages; the caller stops when it is sure."""
        entities, asked = (
            self._store.entities,
            terms(f"{lookup.relation} {lookup.question}") - terms(lookup.subject),
        )
        stored: dict[int, list[Fact]] = {}
        for number, fact in self._store.facts.touching(subject.names, _MOST_FACTS):
            stored.setdefault(number, []).append(fact)
        relevance: dict[int, float] = {}
        read: set[int] = set()

        def read_best(numbers: list[int], most: int) -> list[tuple[Candidate, Signs]]:
            passages = self._store.documents.passages([n for n in dict.fromkeys(numbers) if n not in read])
            views = {number: view_of(passage) for number, passage in passages.items()}
            new = [number for number in views if number not in relevance]
            if not views:
                return []
            scores = self._models.ranker.score(lookup.question, [views[number].text for number in new])
            relevance.update(zip(new, scores, strict=True))
            best = sorted(views, key=lambda number: -relevance[number])[:most]
            read.update(best)
            readings = self._models.reader.read(lookup.question, [views[number].text for number in best])
            found = []
            for number, reading in zip(best, readings, strict=True):
                candidate = from_reading(self._store, lookup, subject, views[number], reading) if reading else None
                for merged in _with_stored(candidate, stored.get(number, []), views[number], lookup, subject):
                    found.append((merged, signs_of(merged, lookup, subject, relevance[number])))
            return found

        related = [number for number, facts in stored.items() if any(terms(f.relation) & asked for f in facts)]
        yield read_best(related[:_RANKED], _READ)
        yield read_best(entities.passages(subject.names, as_topic=True, limit=_RANKED), _READ)
        mentioning = entities.passages(subject.names, as_topic=False, limit=_RANKED)
        similar = [number for number, _ in self._search.rank(lookup.question, _RANKED)]
        yield read_best(mentioning + similar, _READ_LAST)

    def _finding(self, candidate: Candidate, probability: float, lookup: Lookup, subject: Subject) -> Finding:
        value, steps, sound = candidate.value, candidate.steps, self.is_sound(candidate, lookup, subject)
        if ASKS_FOR_PERSON.search(lookup.question) and (full := full_name(self._store, value, candidate.view.passage)):
            value = full[0]
            steps += () if any(step.source == full[1].source for step in steps) else (full[1],)
        return Finding(value, probability * (1 if sound else _UNSOUND), steps, sound)

    def is_sound(self, candidate: Candidate, lookup: Lookup, subject: Subject) -> bool:
        """False for a statement that does not hold, the subject itself, or a value of some other subject."""
        if not can_answer(candidate.state, lookup.question) or key(candidate.value) in subject.names:
            return False
        if contains(lookup.subject, candidate.value) and subject.is_name:
            return False
        if candidate.view.passage.cells and asks_other_state(lookup.question, candidate.view.text):
            return False
        if not subject.is_name or subject.is_in(candidate.view.text):
            return True
        passage = candidate.view.passage
        document = None if passage.cells else self._store.documents.get(passage.document)
        around = f"{passage.header} {document.text}" if document else candidate.view.text
        return proper_words(subject.text.partition(" (")[0]) <= set(words(around)) or subject.is_in(around)


def _with_stored(
    candidate: Candidate | None, facts: list[Fact], view: View, lookup: Lookup, subject: Subject
) -> Iterator[Candidate]:
    """The reader's value, citing the stored fact if one agrees, and the facts stored under this relation."""
    agreeing = None
    if candidate:
        ends = ((fact, key(fact.value if key(fact.subject) in subject.names else fact.subject)) for fact in facts)
        matches = [fact for fact, end in ends if end == key(candidate.value)]
        agreeing = max(matches, key=lambda fact: len(terms(fact.relation) & terms(lookup.relation)), default=None)
        is_asked = (
            agreeing and key(agreeing.subject) in subject.names and terms(agreeing.relation) & terms(lookup.relation)
        )
        if agreeing and is_asked and not view.passage.cells and agreeing.state == candidate.state:
            candidate = replace(candidate, steps=(Step(agreeing, agreeing.sources[0]),))
        yield replace(candidate, stored=agreeing)
    for fact in facts:
        if fact != agreeing and key(fact.subject) in subject.names and terms(fact.relation) == terms(lookup.relation):
            yield from_fact(fact, view)


def _distinct(findings: list[Finding]) -> list[Finding]:
    best: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.probability):
        best.setdefault(key(finding.value), finding)
    return list(best.values())
