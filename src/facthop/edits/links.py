"""A link is a fact seen from one of its ends. Lookups follow links, and edits override them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from facthop.models.classifiers.relations import plain_wording
from facthop.plans import Lookup
from facthop.records import Fact, Step
from facthop.text.words import STOP_WORDS, key, words

_OPENING = 3  # words, as in "which team is"


@dataclass(frozen=True)
class Link:
    """A fact seen from one of its ends."""

    fact: Fact
    backwards: bool

    @property
    def value(self) -> str:
        return self.fact.subject if self.backwards else self.fact.value

    @property
    def step(self) -> Step:
        return Step(self.fact, self.fact.sources[0] if self.fact.sources else None)

    def starts_at(self, name: str) -> bool:
        return key(self.fact.value if self.backwards else self.fact.subject) == key(name)

    def is_exactly(self, lookup: Lookup) -> bool:
        if is_asked_backwards(self.fact.relation, lookup):
            return self.backwards
        return not self.backwards and key(plain_wording(self.fact.relation)) == key(lookup.relation)


def is_asked_backwards(relation: str, lookup: Lookup) -> bool:
    """Whether the subject of the question is the fact's value, as in "who reports to Ida?"."""
    asked, wording = " ".join(words(lookup.question)), key(plain_wording(relation))
    endings = (f" {wording} {article}{key(lookup.subject)}" for article in ("", "the "))
    return any(asked.endswith(ending) and len(asked.removesuffix(ending).split()) <= _OPENING for ending in endings)


def is_wrong_way(fact: Fact, lookup: Lookup) -> bool:
    """Whether the link points the other way than was asked. A bare "approved" may well mean "approved by"."""
    has_direction = not STOP_WORDS.isdisjoint(words(plain_wording(fact.relation))[-1:])
    return has_direction and key(fact.subject) == key(lookup.subject) and is_asked_backwards(fact.relation, lookup)


def links_of(facts: Sequence[Fact], names: Container[str]) -> list[Link]:
    """The facts from each end whose key is one of `names`."""
    return [
        Link(fact, backwards)
        for fact in facts
        for backwards, end in ((False, fact.subject), (True, fact.value))
        if key(end) in names
    ]
