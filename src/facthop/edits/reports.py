"""What the user should look at: documents that disagree with each other or with an edit, and names that look alike."""

from collections import defaultdict
from collections.abc import Iterator

from facthop.edits.arbiter import Arbiter, agree
from facthop.edits.conflicts import ONE_RELATION, ConflictFinder
from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.edits.name_variants import likely_pairs
from facthop.edits.parallel_sentences import parallel_facts
from facthop.edits.timeline import Timeline
from facthop.models.registry import Models
from facthop.records import Conflict, Contradiction, Fact, Source
from facthop.store.store import Store
from facthop.text.words import contains, key


def open_conflicts(store: Store, log: EditLog, models: Models) -> list[Conflict]:
    stored, ends = store.facts.all(), defaultdict[Source, list[str]](list)
    for fact in (fact for fact in stored if fact.origin == "text"):
        for source in fact.sources:
            ends[source].append(fact.value)

    def is_new(fact: Fact) -> bool:
        [source] = fact.sources
        is_extracted = any(contains(value, fact.value) for value in ends.get(source, ()))
        return not is_extracted and not any(correction.covers(source) for correction in log.corrections)

    names = store.documents.names() if store.documents.has_prose() else []
    passages = (p for name in names for p in store.documents.passages(store.documents.passage_ids(name)).values())
    facts = log.in_force([*stored, *filter(is_new, parallel_facts(passages, models))])
    found: dict[frozenset[tuple[str, tuple[Source, ...]]], Conflict] = {}
    for conflict in ConflictFinder(store, log, models, Arbiter(store, models, Timeline(store, models))).among(facts):
        # The same values in the same sentences are one conflict, however their subject was cut out.
        found.setdefault(frozenset((key(fact.value), fact.sources) for fact in conflict.facts), conflict)
    return list(found.values())


def similar_names(store: Store, log: EditLog) -> list[tuple[str, str]]:
    """The pairs to offer for merging. One of each is an entity; the other may be a form that was not taken for one."""
    entities, identity = {key(name): name for name, _ in store.entities.commonest("")}, log.identity
    names = {key(name): name for name in store.entities.capitalised_phrases()} | entities
    pairs = [(a, b) for a, b in likely_pairs(names.values()) if key(a) in entities or key(b) in entities]
    return [(a, b) for a, b in pairs if key(b) not in identity.names(a) and not identity.are_apart(a, b)]


def contradictions(log: EditLog, models: Models, changed: set[str]) -> tuple[Contradiction, ...]:
    if not changed:
        return ()
    live = set(log.live())
    current = [c for c in log.corrections if c.fact is None or c in live]
    return tuple(
        Contradiction(log.described(correction.edit), source)
        for correction in current
        for source in dict.fromkeys([*correction.sources, *_third_values(correction, models)])
        if source.document in changed
    )


def _third_values(correction: Correction, models: Models) -> Iterator[Source]:
    """Statements of a value that is neither the old one nor the new."""
    if correction.fact is None or correction.edit.keeps_others:
        return
    claim = correction.claim
    others = [f for f in correction.stored if key(f.subject) in correction.names and f.state == "asserted"]
    others = [fact for fact in others if fact.sources and not agree(fact.value, claim.value)]
    for fact in others:
        is_meant = correction.has_relation(fact) or (
            fact.origin == "text"
            and models.relations.similarity(claim.relation, [(fact.relation, False)])[0] >= ONE_RELATION
        )
        if is_meant and not correction.store.facts.is_many_valued(fact.relation):
            yield from fact.sources
