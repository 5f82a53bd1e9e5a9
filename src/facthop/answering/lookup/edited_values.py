"""Decides whether a value read from a passage is one that the user has corrected."""

from facthop.answering.lookup.candidates import ReadValue
from facthop.answering.lookup.stored_facts import asked_terms, similarity
from facthop.answering.lookup.subjects import Subject
from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.ingest.names import without_kind
from facthop.models.classifiers.relations import RelationMatcher
from facthop.plans import Lookup
from facthop.text.words import find_all, key, terms, words

_SAME_RELATION = 0.7
_SAME_TOPIC = 0.55


def overruled_by(
    log: EditLog, matcher: RelationMatcher, candidate: ReadValue, in_full: str, lookup: Lookup, subject: Subject
) -> Correction | None:
    """The correction that overrides a value that was read, if any.

    `in_full` is the value as the answer would give it: a whole name, where the passage has a surname.
    """
    if candidate.view.passage.cells:
        return next((found for step in candidate.steps if step.fact and (found := log.against(step.fact))), None)
    source = candidate.steps[0].source
    for correction in log.near([*subject.names, key(in_full)], candidate.view.text):
        is_stated_here = source is not None and correction.covers(source)
        names_subject = bool(correction.names & set(subject.names)) or _is_short_for(subject.text, correction)
        forwards = correction.had(candidate.value) and (names_subject or (is_stated_here and not subject.is_name))
        names_value = key(in_full) in correction.names or _is_short_for(candidate.value, correction)
        if not forwards and not (correction.had(subject.text) and names_value):
            continue
        # The two may be linked in a second way, as when someone lives where they were born.
        scores = similarity(matcher, lookup, [(relation, not forwards) for relation in correction.relations])
        closeness, own = max(map(max, scores)), terms(candidate.context)
        is_asked = any(terms(relation) and terms(relation) <= asked_terms(lookup) for relation in correction.relations)
        if is_asked or closeness >= _SAME_RELATION:
            return correction
        if (source and correction.spares(source)) or (terms(lookup.relation) and terms(lookup.relation) <= own):
            continue
        is_only_mention = len(find_all(candidate.context, candidate.value if forwards else subject.text)) < 2
        if closeness >= _SAME_TOPIC or (is_stated_here and is_only_mention) or not asked_terms(lookup) & own:
            return correction
    return log.against_reading([*subject.names, lookup.subject], candidate.value)


def _is_short_for(name: str, correction: Correction) -> bool:
    """Whether it is the edit's subject or a part of it. A longer name, as "Wrackham Hall", is something else's."""
    own = set(words(without_kind(name))) - {"the"}
    return key(name) in correction.names or (bool(own) and own <= set(words(correction.subject)))
