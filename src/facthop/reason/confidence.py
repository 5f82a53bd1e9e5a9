"""Checks a whole answer against its question and its evidence. The judge turns these signs into its confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from facthop.plans import Lookup
from facthop.reason.judge import Judge, Signs, floats, is_wrong_type, log_odds_of, probability, scaled, share
from facthop.reason.lookup import Attempt
from facthop.reason.planning import as_read, is_given
from facthop.reason.subjects import named_words
from facthop.records import Answer, Step
from facthop.text import contains, terms, words

_SLACK = 0.4  # a power: later hops that fit make a doubtful reading likelier, but only so much
_USUAL_READING = 0.5  # for a hop that no reader gave


@dataclass(frozen=True)
class Proposal:
    """An answer with the signs behind its confidence: none if it was not judged. One not `sound` is only a guess."""

    answer: Answer
    signs: Signs
    sound: bool


def proposal_of(question: str, attempt: Attempt, judge: Judge, *, explains: bool) -> Proposal | None:
    """The chain's answer with its confidence. If no hop was read in text, that is its weakest link's probability."""
    if not attempt.answer:
        return None
    if explains:
        return Proposal(attempt.answer, attempt.chain[-1].signs, attempt.is_strict)
    if not any(found.signs for found in attempt.chain):
        return Proposal(attempt.answer, {}, attempt.is_strict)
    signs = chain_signs(as_read(question), attempt)
    is_sound = attempt.is_strict or all(f.sound and (f.steps or f.probability == 1) for f in attempt.chain)
    # The judge saw no stored links, and few first hops with no answer, so each hop limits the confidence.
    bound = min((f.probability ** (1 if f.link else _SLACK) for f in attempt.chain if f.steps), default=1.0)
    # An edit has none of the text's words, which the judge would hold against it.
    confidence = max(min(probability(judge.chains, signs), bound), attempt.uses_edit * attempt.answer.confidence)
    return Proposal(replace(attempt.answer, confidence=confidence), signs, is_sound)


def chain_signs(question: str, attempt: Attempt) -> Signs:
    chances = [finding.probability for finding in attempt.chain]
    read = [finding for finding in attempt.chain if finding.steps]
    last, steps = attempt.plan[-1], [step for finding in read for step in finding.steps]
    planned = " ".join(s.question if isinstance(s, Lookup) else " ".join(s.arguments) for s in attempt.plan)
    readings = [finding.signs.get("reader", _USUAL_READING) for finding in read]
    is_span = isinstance(last, Lookup) and not last.is_check
    signs = {
        "weakest": scaled(2 * log_odds_of(min(chances))),
        "joint": scaled(2 * log_odds_of(math.prod(chances))),
        "last": scaled(2 * log_odds_of(read[-1].probability)),
        "last_reading_is_sure": max(readings[-1], 0),
        "weakest_reading": min(readings),
        "hop_in_sentence": read[-1].signs.get("question_in_sentence", 0),
        "read_not_checked": -any("checker" in finding.signs for finding in read),
        "choice": not is_span,
        "guessed_choice": not is_span and not attempt.is_strict,
        "strict": attempt.is_strict,
        "several_hops": len(read) > 1,
        "plan_keeps_words": share(terms(question), planned) if is_span else 1,
        "distinct_quotes": -(len({step.source for step in steps}) < len(read)),
    }
    context = " ".join(finding.context or _told(finding.steps) for finding in read)
    return floats(signs) | _evidence_signs(question, attempt.chain[-1].value if is_span else None, steps, context)


def _evidence_signs(question: str, value: str | None, steps: list[Step], context: str) -> Signs:
    """`value` is None for a yes, a no or a computed result."""
    wanted = terms(question)
    signs = {
        "bias": 1,
        "question_in_passages": share(wanted, context),
        "question_in_quotes": share(
            wanted, " ".join(step.source.quote if step.source else _told([step]) for step in steps)
        ),
        "names_in_passages": -bool(named_words(question) - set(words(context))),
        "new": -bool(value and is_given(value, question)),
        "offered": -bool(value and " or " in question and not contains(question, value)),
        "right_type": -bool(value and is_wrong_type(value, question)),
    }
    return floats(signs)


def _told(steps: Sequence[Step]) -> str:
    facts = (f"{step.fact.subject} {step.fact.relation} {step.fact.value}" for step in steps if step.fact)
    return " ".join([*facts, *(step.source.quote for step in steps if step.source)])
