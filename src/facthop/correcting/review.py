"""What the user should look at: documents that disagree with each other, or with an edit."""

from collections.abc import Iterator

from facthop.edits.conflicts import agree, find_conflicts
from facthop.edits.correction import Correction, same_wording
from facthop.edits.log import EditLog
from facthop.models.choice import Models
from facthop.records import Conflict, Contradiction, Fact, Source
from facthop.store.store import Store
from facthop.text import key

_ONE_RELATION = 0.8


def open_conflicts(store: Store, log: EditLog, models: Models) -> list[Conflict]:
    def entity_of(fact: Fact) -> str:
        meant = log.identity.meaning(fact.subject, fact.sources[0].document)
        return min(log.identity.group(meant))

    def are_one_relation(one: str, other: str) -> bool:
        return same_wording(one, other) or models.relations.likeness(one, [(other, False)])[0] >= _ONE_RELATION

    facts = log.in_force(store.facts.all())
    return list(find_conflicts(facts, entity_of, are_one_relation, store.facts.is_many_valued))


def contradictions(log: EditLog, models: Models, changed: set[str]) -> tuple[Contradiction, ...]:
    if not changed:
        return ()
    live = set(log.live())
    current = [c for c in log.corrections if c.fact is None or c in live]
    return tuple(
        Contradiction(log.told(correction.edit), source)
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
            and models.relations.likeness(claim.relation, [(fact.relation, False)])[0] >= _ONE_RELATION
        )
        if is_meant and not correction.store.facts.is_many_valued(fact.relation):
            yield from fact.sources
