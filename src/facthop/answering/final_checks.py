"""What is checked of a finished answer, whichever policy gave it: its time, its relations, and its namesakes."""

from dataclasses import replace
from itertools import pairwise

from facthop.answering.lookup.pool import Pool
from facthop.edits.answers import under_edits, withheld
from facthop.edits.arbiter import agree
from facthop.edits.conflicts import ConflictFinder
from facthop.edits.overlay import LONGEST_VALUE
from facthop.ingest.fact_verification import odds_of
from facthop.ingest.names import names_in
from facthop.models.registry import Models
from facthop.records import Answer, ReadFact, Step
from facthop.text.words import contains, flatten, key, terms, words

_RELATED = 0.5
_NOT_STATED = -2.0  # the checker's log-odds


def reviewed(answer: Answer, pool: Pool, models: Models, *, guess: bool) -> Answer:
    """The answer after every check. A guess is given for all its doubts, and quoted sentences form no chain."""
    answer = _current_members(answer, pool)
    if not all(pool.timeline.admits(step.source) for step in answer.steps):
        answer = withheld(answer, f"What was found is stated only after {pool.timeline.as_of}.")
    elif not answer.answers and pool.timeline.as_of:
        answer = replace(
            answer, note=f"{answer.note or ''} Nothing dated after {pool.timeline.as_of} was used.".strip()
        )
    if answer.answers and not guess and len(words(answer.answers[0])) <= LONGEST_VALUE:
        answer = _of_other_relation(answer, pool, models) or _across_namesakes(answer, pool, models) or answer
    return under_edits(pool.log, _with_replaced(answer, pool))


def _current_members(answer: Answer, pool: Pool) -> Answer:
    """The answer without the members that time rules out. A program over facts lists each value that one ever had."""
    facts = [step.fact for step in answer.steps if step.fact and step.fact.origin == "text"]
    if len(answer.answers) < 2 or not len(facts) == len(answer.steps) == len(answer.answers):
        return answer
    pairs = [
        (member, step)
        for step, fact in zip(answer.steps, facts, strict=True)
        for member in answer.answers
        if member in (fact.subject, fact.value)
    ]
    admitted = [pair for pair in pairs if pool.timeline.admits(pair[1].source)]
    if len(pairs) != len(facts) or len({fact.relation for fact in facts}) > 1 or not admitted:
        return answer
    verdict = pool.arbiter.weigh(facts[0].relation, admitted, lambda pair: pair)
    outranked = verdict.outranked if verdict else []
    members, steps = zip(*(pair for pair in admitted if pair not in outranked), strict=True)
    if len(steps) == len(pairs):
        return answer
    return replace(answer, answers=members, steps=steps, replaced=(*answer.replaced, *(step for _, step in outranked)))


def _with_replaced(answer: Answer, pool: Pool) -> Answer:
    """The answer with the conflicts that time settles moved to `replaced`, but for what is yet to come."""
    timeline = pool.timeline
    own = [s for s in answer.steps if s.source and any(contains(s.source.quote, member) for member in answer.answers)]
    weighed = (step for step in answer.conflicts if _can_change(step, pool))
    settled = [step for step in weighed if any(timeline.outranks(mine, step) for mine in own)]
    return replace(
        answer,
        conflicts=tuple(step for step in answer.conflicts if step not in settled),
        replaced=tuple(step for step in (*answer.replaced, *settled) if not timeline.is_yet_to_come(step)),
    )


def _can_change(step: Step, pool: Pool) -> bool:
    return not step.fact or pool.arbiter.values_of(step.fact.relation) == "single"


def _of_other_relation(answer: Answer, pool: Pool, models: Models) -> Answer | None:
    """An unknown answer, if a stored fact shows a hop's sentence to state another relation than was asked."""
    for place, step in enumerate(answer.steps):
        hop, source = step.fact, step.source
        if not (isinstance(hop, ReadFact) and source):
            continue
        ends = {key(hop.subject), key(hop.value)}
        stored = [fact for _, fact in pool.store.facts.touching([key(hop.value)]) if source in fact.sources]
        stored = [fact for fact in stored if {key(fact.subject), key(fact.value)} == ends and fact.origin == "text"]
        ways = [(fact.relation, key(fact.value) != key(hop.value)) for fact in stored]
        if not ways or max(models.relations.similarity(hop.relation, ways)) >= _RELATED:
            continue
        quote, stated = flatten(source.quote)[0], " ".join([*ends, *(fact.relation for fact in stored)])
        if terms(answer.question) & terms(quote) - terms(stated):
            continue  # the sentence says more of the question than the fact has caught
        if odds_of(models, quote, hop.subject, hop.relation, hop.value) < _NOT_STATED:
            note = f"The documents link {hop.subject} and {hop.value} only in another way."
            return withheld(answer, note, (*answer.steps[:place], Step(stored[0], source)))
    return None


def _across_namesakes(answer: Answer, pool: Pool, models: Models) -> Answer | None:
    """An unknown answer, if the chain passes between documents by a name that they use for different things."""
    cited = [(place, step.source) for place, step in enumerate(answer.steps) if step.source]
    for (place, one), (_, other) in pairwise(cited):
        shared = (one.quote[start:end] for start, end in names_in(one.quote) if one.document != other.document)
        later = " ".join([*other.section, other.quote])
        for name in (name for name in shared if contains(later, name) and not contains(answer.question, name)):
            finder = ConflictFinder(pool.store, pool.log, models, pool.arbiter)
            found = finder.namesake_conflicts(name, [one.document, other.document])
            facts = [fact for conflict in found for fact in conflict.facts]
            if facts and not any(agree(fact.value, member) for fact in facts for member in answer.answers):
                note = f"The {name} of {other.document} may be another than that of {one.document}: they disagree."
                unknown = withheld(answer, note, answer.steps[: place + 1])
                return replace(unknown, conflicts=tuple(Step(fact, fact.sources[0]) for fact in facts))
    return None
