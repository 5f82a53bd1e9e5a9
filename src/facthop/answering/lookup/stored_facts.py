"""Facts that need no reading, since a table, an import or an edit gave them, weighed against a lookup."""

from collections.abc import Sequence

from facthop.answering.lookup.calibrator import Features
from facthop.edits.links import Link, is_asked_backwards, is_wrong_way
from facthop.models.classifiers.relations import RelationMatcher, plain_wording
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.text.values import parse_value
from facthop.text.words import has_digit, share, terms


def without_subject(lookup: Lookup) -> str:
    return lookup.question.replace(lookup.subject, "X")


def similarity(
    matcher: RelationMatcher, lookup: Lookup, stored: Sequence[tuple[str, bool]]
) -> list[tuple[float, float]]:
    """How like each stored relation is to the lookup's relation, and to its question."""
    # The question's own words show the direction, which a planner's name for the relation may not.
    named = next((name for name in sorted({name for name, _ in stored}) if is_asked_backwards(name, lookup)), None)
    turned = [(name, backwards != bool(named)) for name, backwards in stored]
    by_relation = matcher.similarity(named or lookup.relation, turned)
    return list(zip(by_relation, matcher.similarity(without_subject(lookup), stored), strict=True))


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
    scores = similarity(models.relations, lookup, [(link.fact.relation, link.backwards) for link in links])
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
