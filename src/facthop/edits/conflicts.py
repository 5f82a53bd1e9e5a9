"""Finds the statements about one entity that disagree, among the stored facts and in the sentences beside them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations
from typing import NamedTuple

from facthop.edits.arbiter import Arbiter, agree, is_bare_amount
from facthop.edits.correction import same_wording
from facthop.edits.log import EditLog
from facthop.edits.timeline import origin_of
from facthop.ingest.extraction import facts_near
from facthop.ingest.fact_verification import claim_of, odds_of
from facthop.ingest.names import names_in
from facthop.models.registry import Models
from facthop.records import Conflict, Fact, Passage, ReadFact, Source, Step
from facthop.store.store import Store
from facthop.text.values import Date, Quantity, find_values, parse_value
from facthop.text.words import contains, has_digit, key, plain_sentences, share, terms

ONE_RELATION = 0.8

_STATED = 1.5  # log-odds; less than extraction asks, since another document has given the subject this relation
_MAX_PASSAGES = 30  # that name a subject
_MAX_SENTENCES = 3  # weighed for each relation
_MAX_VALUES = 4  # tried in each sentence
_MAX_STATEMENTS = 200  # of one relation


class Statement(NamedTuple):
    """A fact in one of its sources, seen from one of its ends."""

    fact: Fact
    source: Source
    backwards: bool

    @property
    def value(self) -> str:
        return self.fact.subject if self.backwards else self.fact.value

    def seen(self) -> tuple[str, Step]:
        return self.value, Step(self.fact, self.source)


class ConflictFinder:
    def __init__(self, store: Store, log: EditLog, models: Models, arbiter: Arbiter) -> None:
        self._store, self._log, self._models, self._arbiter = store, log, models, arbiter
        self._values_of, self._has_prose = cache(arbiter.values_of), store.documents.has_prose()

    def among(self, facts: Iterable[Fact]) -> Iterator[Conflict]:
        """The conflicts that these facts have a part in, and that neither time nor an edit settles."""
        by_entity: dict[str, list[Statement]] = {}
        for fact in (fact for fact in facts if fact.state == "asserted" and terms(fact.relation)):
            for source in fact.sources:
                for backwards, end in ((False, fact.subject), (True, fact.value)):
                    entity = min(self._log.identity.group(self._log.identity.meaning(end, source.document)))
                    by_entity.setdefault(entity, []).append(Statement(fact, source, backwards))
        for entity, stated in by_entity.items():
            own = next((each.fact.subject for each in stated if not each.backwards), None)
            passages = self._prose_naming(own, entity) if own else []
            if len({origin_of(source) for source in (*(s.source for s in stated), *map(Passage.source, passages))}) > 1:
                for group in self._by_relation(stated):
                    yield from self._conflict([*group, *self._unextracted_statements(group, passages)])

    def _conflict(self, group: list[Statement]) -> Iterator[Conflict]:
        first = group[0].fact
        verdict = self._arbiter.weigh(first.relation, group[:_MAX_STATEMENTS], Statement.seen)
        if verdict and any(not agree(one.value, other.value) for one, other in combinations(verdict.current, 2)):
            yield Conflict(first.subject, first.relation, tuple(dict.fromkeys(each.fact for each in verdict.current)))

    def _by_relation(self, stated: list[Statement]) -> list[list[Statement]]:
        """The single-valued relations. Each group starts with a fact that has the entity as its subject."""
        groups: list[list[Statement]] = []
        for each in sorted(stated, key=lambda statement: statement.backwards):
            if group := next((group for group in groups if self._are_one(group[0], each)), None):
                group.append(each)
            elif not each.backwards and (
                is_bare_amount(each.fact.relation, each.fact.value) or self._values_of(each.fact.relation) != "many"
            ):
                groups.append([each])
        return groups

    def _are_one(self, first: Statement, other: Statement) -> bool:
        """Whether they have one relation. Two columns of one table never do, however alike their names."""
        relation, theirs = first.fact.relation, other.fact.relation
        if same_wording(relation, theirs):
            return not other.backwards
        if first.fact.origin == other.fact.origin == "table" and first.source.document == other.source.document:
            return False
        return self._models.relations.similarity(relation, [(theirs, other.backwards)])[0] >= ONE_RELATION

    def _prose_naming(self, name: str, entity: str) -> list[Passage]:
        documents, identity = self._store.documents, self._log.identity
        numbers = documents.with_phrases([name], _MAX_PASSAGES) if self._has_prose else []
        found = (passage for passage in documents.passages(numbers).values() if not passage.cells)
        return [passage for passage in found if entity in identity.group(identity.meaning(name, passage.document))]

    def _unextracted_statements(self, group: list[Statement], passages: list[Passage]) -> Iterator[Statement]:
        """Rival statements that the verifier finds in other sentences about the subject, and the extractor missed."""
        first, covered = group[0].fact, {origin_of(statement.source) for statement in group}
        wanted, claims = terms(first.relation), list[tuple[Fact, Passage]]()
        options = [
            (passage, passage.source(*span), plain)
            for passage in passages
            if origin_of(passage.source()) not in covered and not contains(passage.text, first.value)
            for span, plain, _ in plain_sentences(passage.text)
            if contains(plain, first.subject) or share(wanted, plain) == 1
        ]
        for passage, source, plain in sorted(options, key=lambda option: -share(wanted, option[2]))[:_MAX_SENTENCES]:
            for value in _values_like(first.value, plain, first.subject)[:_MAX_VALUES]:
                if contains(source.quote, value):
                    claims.append((ReadFact(first.subject, first.relation, value, "text", sources=(source,)), passage))
        for fact, passage in claims:
            odds = odds_of(self._models, claim_of(fact, passage)[0], fact.subject, fact.relation, fact.value)
            if odds >= _STATED and not self._log.against(fact):
                yield Statement(fact, fact.sources[0], backwards=False)

    def namesake_conflicts(self, name: str, documents: Sequence[str]) -> list[Conflict]:
        """What shows that these documents mean different things by the name: they disagree on something that never
        changes, or on several things."""
        with self._store.database.scoped(documents.__contains__):
            facts = self._log.in_force([*self._store.facts.about([key(name)]), *self._extracted_now(name, documents)])
            found = [c for c in self.among(facts) if key(c.subject) == key(name)]
        lifelong = [conflict for conflict in found if self._values_of(conflict.relation) == "lifelong"]
        return [replace(conflict, subject=name) for conflict in lifelong or found * (len(found) > 1)]

    def _extracted_now(self, name: str, documents: Sequence[str]) -> Iterator[Fact]:
        """The facts about the name in the passages that still await extraction, as after `add --no-extract`."""
        stored = self._store.documents
        numbers = stored.not_extracted(stored.with_phrases([name], _MAX_PASSAGES))
        passages = stored.passages(sorted(numbers)).values()
        for document in documents:
            for fact in facts_near(self._models, name, [p for p in passages if p.document == document]):
                if key(fact.subject) == key(name):
                    yield ReadFact(fact.subject, fact.relation, fact.value, "text", fact.state, fact.sources)


def _values_like(value: str, sentence: str, subject: str) -> list[str]:
    """The sentence's names if the value is a name, and its dates or amounts if it is one of those."""
    kind = _kind(value)
    spans = names_in(sentence) if kind == "name" else find_values(sentence) if kind else ()
    found = (sentence[start:end] for start, end in spans)
    return [
        text for text in found if _kind(text) == kind and not contains(subject, text) and not contains(text, subject)
    ]


def _kind(value: str) -> str:
    typed = parse_value(value) if has_digit(value) else None
    if isinstance(typed, Date):
        return "date"
    if isinstance(typed, Quantity):
        return f"amount {typed.unit}"
    return "name" if any(names_in(value)) else ""
