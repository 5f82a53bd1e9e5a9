"""The answers that the built-in policy chooses among, each with the features that the calibrator weighs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facthop.answering.actions import Conclude, Hop
from facthop.answering.citing import Citation, cite
from facthop.answering.evidence import Evidence, Group
from facthop.answering.verification import VERDICTS, stands_in, states_of
from facthop.build.grounding import row_facts
from facthop.build.states import can_answer
from facthop.edits.conflicts import agree
from facthop.edits.overlay import Line
from facthop.models.answerer import MEMBERS, Outputs
from facthop.models.protocols import Ranker
from facthop.plans import UNNAMED, Computation, Lookup
from facthop.reason.confidence import Proposal
from facthop.reason.judge import Signs, floats, is_wrong_type, log_odds_of, nearness, scaled, share
from facthop.reason.links import is_wrong_way
from facthop.reason.lookup import Attempt, filled
from facthop.reason.planning import is_given
from facthop.reason.subjects import named_words
from facthop.text import has_digit, key, terms, words

_FROM_A_READING = 2
_SURE_HOP = 0.85


@dataclass(frozen=True)
class Reading:
    """One call of the generative reader: the groups that it saw, and what it wrote."""

    groups: tuple[Group, ...]
    outputs: Outputs


@dataclass(frozen=True)
class Candidate:
    """One that is not `sound` is ruled out, and serves only a guess."""

    conclusion: Conclude
    features: Signs
    sound: bool


def candidates(
    question: str,
    attempt: Attempt,
    chain: tuple[Proposal, Conclude] | None,
    readings: Sequence[Reading],
    evidence: Evidence,
    ranker: Ranker,
) -> list[Candidate]:
    """The chain's answer and the reader's, each more or less likely for what the other says."""
    found = []
    if chain:
        proposal, conclusion = chain
        context = " ".join(f"{finding.context} {finding.value}" for finding in attempt.chain)
        own: dict[str, float] = {
            "chain": 1,
            "computed": isinstance(attempt.plan[-1], Computation) and attempt.is_strict,
        }
        features = _features(question, conclusion.answers[0], context, attempt, proposal, readings)
        found.append(Candidate(conclusion, features | floats(own), proposal.sound))
    written = [(text, chance, r) for r in readings for text, chance in r.outputs.answers[:_FROM_A_READING]]
    seen = {key(conclusion.answers[0])} if chain and proposal.sound else set()
    for text, _, reading in sorted(written, key=lambda output: -output[1])[: _FROM_A_READING + 1]:
        members = [member.strip() for member in text.split(MEMBERS.strip()) if key(member)]
        if key(text) in seen or not members or not (cited := cite(question, members, reading.groups, evidence, ranker)):
            continue
        seen.add(key(text))
        groups = list(dict.fromkeys(map(evidence.group_of, cited.lines)))
        context = " ".join(f"{group.header} {evidence[n].text}" for group in groups for n in group.numbers)
        rank = next(place for place, group in enumerate(reading.groups) if cited.lines[-1] in group.numbers)
        own = {"generated": 1, "relevance": scaled(cited.relevance), "near_question": nearness(rank)}
        own["not_an_option"] = -stands_in(text, question)
        features = _features(question, text, context, attempt, chain and chain[0], readings) | floats(own)
        conclusion = Conclude(cited.members, cited.lines, _hops(cited, attempt), reasoner="graph")
        is_sound = _can_hold(question, cited, attempt, evidence) and _follows_edits(cited, groups, evidence)
        found.append(Candidate(conclusion, features, is_sound))
    return [replace(c, sound=c.sound and _fits(question, c.conclusion, attempt, evidence)) for c in found]


def _features(
    question: str, value: str, context: str, attempt: Attempt, chain: Proposal | None, readings: Sequence[Reading]
) -> Signs:
    """Each is larger for a better candidate."""
    chances = [sum(p for text, p in reading.outputs.answers if agree(text, value)) for reading in readings]
    rivals = [p for reading in readings for text, p in reading.outputs.answers if not agree(text, value)]
    agrees = bool(chain and agree(chain.answer.answer or "", value))
    by_chain = chain.answer.confidence * (1 if chain.sound else 0.5) if chain else 0.0
    bridges = [found.probability for found in attempt.chain[: len(attempt.plan) - 1] if agree(found.value, value)]
    is_verdict = key(value) in VERDICTS
    features = {
        **dict.fromkeys(("chain", "computed", "generated", "relevance", "near_question", "not_an_option"), 0.0),
        "bias": 1,
        "reader": scaled(2 * log_odds_of(min(max(chances), 1))),
        "last_reading": min(chances[-1], 1),
        "no_rival": -max(rivals, default=0),
        "answerable": -min(reading.outputs.no_answer for reading in readings),
        "by_chain": agrees * by_chain * (not is_verdict),
        "verdict_by_chain": agrees * by_chain * is_verdict,
        "agreed": agrees and max(chances) > 0 and not is_verdict,
        "undisputed": -(not agrees) * by_chain,
        "past_the_bridge": -max(bridges, default=0),
        "value": -is_verdict,
        "verdict": is_verdict,
        "new": -is_given(value, question),
        "question_in_passages": share(terms(question), context),
        "names_in_passages": -bool(named_words(question) - set(words(context))),
    }
    return floats(features)


def _hops(cited: Citation, attempt: Attempt) -> tuple[Hop, ...]:
    """The reader names no relation, so the plan's last lookup lends its own."""
    last = attempt.plan[-1] if attempt.plan else None
    if not isinstance(last, Lookup) or last.is_check or len(cited.members) > 1 or key(cited.members[0]) in VERDICTS:
        return ()
    lookup = filled(last, attempt.chain) if len(attempt.chain) >= len(attempt.plan) - 1 else replace(last, subject="")
    return (Hop(lookup.subject, lookup.relation or UNNAMED, cited.members[0], cited.lines[-1]),)


def _can_hold(question: str, cited: Citation, attempt: Attempt, evidence: Evidence) -> bool:
    """False for what a lookup rules out too: a statement that does not hold, or a row read the wrong way round."""
    value, line = cited.members[0], evidence[cited.lines[-1]]
    if key(value) in VERDICTS:
        return True
    if _is_ruled_out(value, attempt):
        return False
    states, passage = states_of(value, line, question), evidence.group_of(cited.lines[-1]).passage
    if states and not any(can_answer(state, question) for state in states):
        return False
    facts = [fact for fact in (row_facts(passage) if passage else ()) if agree(fact.value, value)]
    return not any(isinstance(last, Lookup) and is_wrong_way(f, last) for f in facts for last in attempt.plan[-1:])


def _is_ruled_out(value: str, attempt: Attempt) -> bool:
    """Whether sure hops led to a subject, and the last found that this value is not that subject's."""
    if not attempt.answer or len(attempt.chain) < 2:
        return False
    *leading, last = attempt.chain
    return all(f.sound and f.probability >= _SURE_HOP for f in leading) and not last.sound and agree(last.value, value)


def _fits(question: str, conclusion: Conclude, attempt: Attempt, evidence: Evidence) -> bool:
    """A date is no place. And where a chain of several hops broke, the cited words must lead back to a name of the
    question, or the value is some other subject's."""
    if has_digit(conclusion.answers[0]) and is_wrong_type(conclusion.answers[0], question):
        return False
    if (attempt.answer and attempt.is_strict) or len(attempt.plan) < 2 or not (names := named_words(question)):
        return True
    steps = evidence.steps_of(conclusion.lines)
    sources = (" ".join([s.source.document, *s.source.section, s.source.quote]) for s in steps if s.source)
    facts = (f"{s.fact.subject} {s.fact.value}" for s in steps if s.fact and not s.source)
    return not names.isdisjoint(words(" ".join([*sources, *facts])))


def _follows_edits(cited: Citation, groups: list[Group], evidence: Evidence) -> bool:
    """Near an edit, only a chain knows which hop changed. So the reader may give nothing there but the new value."""
    line = evidence[cited.lines[-1]]
    facts = [*line.edits, *filter(None, [line.step.fact])] if isinstance(line, Line) else []
    is_new_value = any(fact.origin == "edit" and agree(fact.value, cited.members[0]) for fact in facts)
    return is_new_value or not (facts or any(group.is_near_edit for group in groups))
