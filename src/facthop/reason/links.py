"""Facts that need no reading, since a table, an import or an edit gave them, weighed against a lookup."""

from collections.abc import Sequence
from dataclasses import dataclass

from facthop.models.choice import Models
from facthop.models.relations import RelationMatcher, plain_wording
from facthop.plans import Lookup
from facthop.reason.calibrator import Features
from facthop.reason.subjects import Subject
from facthop.records import Fact, Step
from facthop.text import STOP_WORDS, has_digit, key, share, terms, words
from facthop.values import parse_value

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
        if _is_asked_backwards(self.fact.relation, lookup):
            return self.backwards
        return not self.backwards and key(plain_wording(self.fact.relation)) == key(lookup.relation)


def _is_asked_backwards(relation: str, lookup: Lookup) -> bool:
    """In "who reports to Ida?" the relation comes before the subject, which is then the fact's value."""
    asked, wording = " ".join(words(lookup.question)), key(plain_wording(relation))
    endings = (f" {wording} {article}{key(lookup.subject)}" for article in ("", "the "))
    return any(asked.endswith(ending) and len(asked.removesuffix(ending).split()) <= _OPENING for ending in endings)


def is_wrong_way(fact: Fact, lookup: Lookup) -> bool:
    """Such as whom Ida reports to, for "who reports to Ida?". A bare "approved" may well mean "approved by"."""
    has_direction = not STOP_WORDS.isdisjoint(words(plain_wording(fact.relation))[-1:])
    return has_direction and key(fact.subject) == key(lookup.subject) and _is_asked_backwards(fact.relation, lookup)


def links_of(facts: Sequence[Fact], subject: Subject) -> list[Link]:
    return [
        Link(fact, backwards)
        for fact in facts
        for backwards, end in ((False, fact.subject), (True, fact.value))
        if key(end) in subject.names
    ]


def without_subject(lookup: Lookup) -> str:
    return lookup.question.replace(lookup.subject, "X")


def likeness(matcher: RelationMatcher, lookup: Lookup, stored: Sequence[tuple[str, bool]]) -> list[tuple[float, float]]:
    """How like each stored relation is to the lookup's relation, and to its question."""
    # The question's own words show the direction, which a planner's name for the relation may not.
    named = next((name for name in sorted({name for name, _ in stored}) if _is_asked_backwards(name, lookup)), None)
    turned = [(name, backwards != bool(named)) for name, backwards in stored]
    by_relation = matcher.likeness(named or lookup.relation, turned)
    return list(zip(by_relation, matcher.likeness(without_subject(lookup), stored), strict=True))


def _words_in_question(link: Link, lookup: Lookup) -> float:
    if not link.backwards and is_wrong_way(link.fact, lookup):
        return 0.0
    return share(terms(plain_wording(link.fact.relation)), f"{lookup.relation} {lookup.question}")


def _is_number(value: str) -> bool:
    return has_digit(value[:1] + value[-1:]) or parse_value(value) is not None


def asked_terms(lookup: Lookup) -> set[str]:
    return terms(f"{lookup.relation} {lookup.question}") - terms(lookup.subject)


def link_features(links: Sequence[Link], lookup: Lookup, models: Models) -> list[Features]:
    wants_number = models.kinds.probabilities(lookup.question)["number"]
    scores = likeness(models.relations, lookup, [(link.fact.relation, link.backwards) for link in links])
    return [
        {
            "bias": 1.0,
            "like_relation": like_relation,
            "like_question": like_question,
            "words_in_question": _words_in_question(link, lookup),
            "forwards": float(not link.backwards),
            "right_kind": -abs(_is_number(link.value) - wants_number),
        }
        for link, (like_relation, like_question) in zip(links, scores, strict=True)
    ]
