"""Checks a whole answer against its question and its evidence. The judge turns these signs into its confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from facthop.edits.conflicts import agree
from facthop.plans import Computation, Lookup
from facthop.reason.judge import Signs, floats, is_wrong_type, log_odds_of, nearness, scaled, share
from facthop.reason.lookup import Attempt
from facthop.reason.planning import is_given
from facthop.reason.subjects import named_words
from facthop.reason.whole import Whole
from facthop.records import Answer, Step
from facthop.text import contains, terms, words

_USUAL_READING = 0.5  # for a hop that no reader gave


@dataclass(frozen=True)
class Proposal:
    """An answer with the signs behind its confidence: none if it was not judged. One not `sound` is only a guess."""

    answer: Answer
    signs: Signs
    sound: bool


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


def whole_signs(question: str, whole: Whole, attempt: Attempt) -> Signs:
    plan = attempt.plan
    bridges = [found.probability for found in attempt.chain[: len(plan) - 1] if agree(found.value, whole.value)]
    hops = sum(isinstance(step, Lookup) for step in plan)
    signs = {
        "reader": scaled(whole.log_odds),
        "reader_is_sure": max(scaled(whole.log_odds), 0),
        "near_question": nearness(whole.rank),
        "question_in_sentence": share(terms(question), whole.sentence),
        "past_the_bridge": -max(bridges, default=0) * bool(plan and isinstance(plan[-1], Lookup)),
        "short_plan": -max(hops - 2, 0),
        "every_hop_cited": -(len(whole.steps) < hops),
        "plain_plan": -any(isinstance(step, Computation) for step in plan),
        "short": -min(len(words(whole.value)), 10) / 10,
    }
    return floats(signs) | _evidence_signs(question, whole.value, list(whole.steps), whole.context)


def vote_signs(own: Proposal, other: Proposal | None, *, is_chain: bool, is_broken: bool, hops: int) -> Signs:
    """`is_broken` says that the plan's chain failed at some hop."""
    rival = other.answer.confidence if other else 0.0
    agrees = bool(other and agree(own.answer.answer or "", other.answer.answer or ""))
    signs = {
        "bias": 1,
        "own": scaled(2 * log_odds_of(own.answer.confidence)),
        "agreed": agrees,
        "agreed_over_hops": agrees and hops > 1,
        "agreed_surely": agrees * rival,
        "undisputed": -(not agrees) * rival,
        "chain": is_chain,
        "whole": not is_chain,
        "chain_holds": -(is_broken and not is_chain),
    }
    return floats(signs)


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
