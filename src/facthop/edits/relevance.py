"""Tells whether a question bears on an edit. One that does not is answered as if the edit had not been made."""

from itertools import pairwise

from facthop.edits.correction import Correction
from facthop.models.relations import RelationMatcher
from facthop.text import STOP_WORDS, WORD, contains, terms

_ASKED = 0.65
_MOST_WORDS = 40


def bears_on(question: str, correction: Correction, matcher: RelationMatcher) -> bool:
    """Whether the question names both ends of the edit, or has a word or two that mean its relation."""
    values = [correction.claim.value, *correction.old_values]
    if any(contains(question, name) for name in correction.names) and any(contains(question, v) for v in values):
        return True
    if any(terms(relation) <= terms(question) for relation in correction.relations):
        return True
    plain = [word for place, word in enumerate(WORD.findall(question)[:_MOST_WORDS]) if not place or word.islower()]
    phrases = [*plain, *map(" ".join, pairwise(plain))]
    ways = [(relation, backwards) for relation in correction.relations for backwards in (False, True)]
    telling = (phrase for phrase in dict.fromkeys(phrases) if not set(phrase.lower().split()) <= STOP_WORDS)
    return any(max(matcher.likeness(phrase, ways)) >= _ASKED for phrase in telling)
