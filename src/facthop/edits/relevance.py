"""Tells whether a question bears on an edit. One that does not is answered as if the edit had not been made."""

from itertools import pairwise

from facthop.edits.arbiter import agree
from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.ingest.names import names_in
from facthop.models.classifiers.relations import RelationMatcher
from facthop.records import Answer, Step
from facthop.text.words import STOP_WORDS, WORD, contains, terms

_ASKED = 0.65
_MAX_WORDS = 40


def is_relevant(question: str, correction: Correction, matcher: RelationMatcher) -> bool:
    """Whether the question names both ends of the edit, or has a word or two that mean its relation."""
    values = [correction.claim.value, *correction.old_values]
    if any(contains(question, name) for name in correction.names) and any(contains(question, v) for v in values):
        return True
    if any(terms(relation) <= terms(question) for relation in correction.relations):
        return True
    plain = [word for place, word in enumerate(WORD.findall(question)[:_MAX_WORDS]) if not place or word.islower()]
    phrases = [*plain, *map(" ".join, pairwise(plain))]
    ways = [(relation, backwards) for relation in correction.relations for backwards in (False, True)]
    meaningful = (phrase for phrase in dict.fromkeys(phrases) if not set(phrase.lower().split()) <= STOP_WORDS)
    return any(max(matcher.similarity(phrase, ways)) >= _ASKED for phrase in meaningful)


def is_asked_about(question: str, log: EditLog, matcher: RelationMatcher) -> bool:
    """Whether the question names an end of some edit, and bears on it."""
    return any(is_relevant(question, correction, matcher) for correction in log.touching(question))


def may_change(answer: Answer, log: EditLog, matcher: RelationMatcher) -> bool:
    """Whether an answer that was found without the edits must be sought again with them: it rests on something that
    one overrides, or the question or a hop bears on an edit of something that it came by."""
    if any(_is_overridden(step, log, is_alone=len(answer.steps) == 1) for step in answer.steps + answer.conflicts):
        return True
    hops = (action for action in answer.actions if action["tool"] == "lookup")
    if any(is_asked_about(f"{hop['entity']}: {hop['relation']}. {hop['question']}", log, matcher) for hop in hops):
        return True
    sources = [step.source for step in answer.steps if step.source]
    if not any(start for start, _ in names_in(answer.question)):  # its subject may be what the nearest passages name
        sources += [hit.passage.source() for hit in answer.passages]
    facts = (f"{step.fact.subject} ; {step.fact.value}" for step in answer.steps if step.fact)
    met = " ; ".join([*facts, *(" ; ".join([*source.section, source.quote]) for source in sources)])
    return any(is_relevant(answer.question, correction, matcher) for correction in log.touching(met))


def _is_overridden(step: Step, log: EditLog, *, is_alone: bool) -> bool:
    """Whether an edit overrides the step. A lone hop may take another value, such as a year, from its sentence."""
    fact, source = step.fact, step.source
    if fact and log.against(fact):
        return True
    for correction in (found for found in log.corrections if source and found.covers(source)):
        ends = (fact.subject, fact.value) if fact else ()
        if not (is_alone and ends) or any(agree(end, old) for end in ends for old in correction.old_values):
            return True
    return False
