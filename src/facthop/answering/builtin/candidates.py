"""The answers that the built-in policy chooses among, each with the features that the calibrator weighs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facthop.answering.actions import Conclude, Hop
from facthop.answering.builtin.citations import Citation, cite
from facthop.answering.builtin.features import CitedText, QuestionRecord, features_of, is_refuted
from facthop.answering.evidence import Evidence, Group
from facthop.answering.lookup.calibrator import Features
from facthop.answering.lookup.chain import Attempt, filled
from facthop.answering.lookup.subjects import lacks_every_name
from facthop.answering.verification import VERDICTS
from facthop.edits.arbiter import agree
from facthop.edits.links import is_wrong_way
from facthop.edits.overlay import Line
from facthop.ingest.grounding import row_facts
from facthop.models.ct2.answerer import MEMBERS, members_of
from facthop.models.protocols import Outputs
from facthop.models.registry import Models
from facthop.plans import UNNAMED, Lookup
from facthop.text.words import key

_WEIGHED = 3  # of the readings' answers
_UNLIKELY = 0.1  # of the likeliest's probability
_SURE_HOP = 0.85


@dataclass(frozen=True)
class Reading:
    """One call of the answerer: the groups that it saw, and what it wrote."""

    groups: tuple[Group, ...]
    outputs: Outputs


@dataclass(frozen=True)
class Candidate:
    """A possible answer with its features. An invalid one is ruled out, and serves only a guess."""

    conclusion: Conclude
    features: Features
    is_valid: bool


def candidates(
    record: QuestionRecord, chain: Conclude | None, readings: Sequence[Reading], evidence: Evidence, models: Models
) -> list[Candidate]:
    """The chain's answer and the readings', each more or less likely for what the others say."""
    question, attempt, found = record.question, record.attempt, list[Candidate]()
    if chain:
        context = " ".join(f"{finding.context} {finding.value}" for finding in attempt.chain)
        features = features_of(
            record, chain.answers, _cited_text(record, chain.lines, context, None, readings, evidence)
        )
        found.append(Candidate(chain, features, attempt.is_valid and not is_refuted(features)))
    written = sorted(((p, text, r) for r in readings for text, p in r.outputs.answers), key=lambda output: -output[0])
    seen = {key(MEMBERS.join(chain.answers))} if chain and attempt.is_valid else set()
    for probability, text, reading in written[:_WEIGHED]:
        if key(text) in seen or (found and probability < _UNLIKELY * written[0][0]):
            continue
        if not (cited := cite(question, members_of(text), reading.groups, evidence, models.ranker)):
            continue
        seen.add(key(text))
        groups = list(dict.fromkeys(map(evidence.group_of, cited.lines)))
        context = " ".join(f"{group.header} {evidence[n].text}" for group in groups for n in group.numbers)
        own = " ".join(f"{groups[-1].header} {evidence[number].text}" for number in groups[-1].numbers)
        features = features_of(
            record, cited.members, _cited_text(record, cited.lines, context, own, readings, evidence)
        )
        conclusion = Conclude(cited.members, cited.lines, _hops(cited, attempt), reasoner="graph")
        is_valid = _can_hold(cited, attempt, evidence) and _follows_edits(cited, groups, evidence)
        is_valid = is_valid and not is_refuted(features) and not models.kinds.rules_out(cited.members[0], question)
        found.append(Candidate(conclusion, features, is_valid and _leads_back(question, cited, attempt, evidence)))
    return found


def _cited_text(
    record: QuestionRecord,
    lines: Sequence[int],
    context: str,
    own: str | None,
    readings: Sequence[Reading],
    evidence: Evidence,
) -> CitedText:
    sources = [step.source for step in evidence.steps_of(lines) if step.source]
    ranks = (
        rank
        for reading in readings
        for rank, passage in enumerate(group.passage for group in reading.groups)
        if passage and any(s.document == passage.document and passage.start <= s.start < passage.end for s in sources)
    )
    quoted = " ".join(" ".join([source.document, *source.section, source.quote]) for source in sources)
    documents, last = (record.coverage.whole(s.document for s in cited) for cited in (sources, sources[-1:]))
    return CitedText(quoted, context, f"{context} {documents}", min(ranks, default=None), own, f"{own} {last}")


def _hops(cited: Citation, attempt: Attempt) -> tuple[Hop, ...]:
    """The step that a reading's value makes.

    The answerer names no relation, so the plan's last lookup lends its own.
    """
    last = attempt.plan[-1] if attempt.plan else None
    if not isinstance(last, Lookup) or last.is_check or len(cited.members) > 1 or key(cited.members[0]) in VERDICTS:
        return ()
    lookup = filled(last, attempt.chain) if len(attempt.chain) >= len(attempt.plan) - 1 else replace(last, subject="")
    return (Hop(lookup.subject, lookup.relation or UNNAMED, cited.members[0], cited.lines[-1]),)


def _can_hold(cited: Citation, attempt: Attempt, evidence: Evidence) -> bool:
    """False for what a lookup rules out too: another subject's value, or a row read the wrong way round."""
    value, passage = cited.members[0], evidence.group_of(cited.lines[-1]).passage
    if key(value) in VERDICTS:
        return True
    facts = [fact for fact in (row_facts(passage) if passage else ()) if agree(fact.value, value)]
    is_turned = any(isinstance(last, Lookup) and is_wrong_way(f, last) for f in facts for last in attempt.plan[-1:])
    return not is_turned and not _is_ruled_out(value, attempt)


def _is_ruled_out(value: str, attempt: Attempt) -> bool:
    """Whether sure hops led to a subject, and the last found that this value is not that subject's."""
    if not attempt.answer or len(attempt.chain) < 2:
        return False
    *leading, last = attempt.chain
    return (
        all(f.is_valid and f.probability >= _SURE_HOP for f in leading)
        and not last.is_valid
        and agree(last.value, value)
    )


def _leads_back(question: str, cited: Citation, attempt: Attempt, evidence: Evidence) -> bool:
    """Whether the value is tied to the question's subject.

    Where a chain of several hops broke, the cited words must lead back to a name of the question, or the value is some
    other subject's.
    """
    if (attempt.answer and attempt.is_strict) or len(attempt.plan) < 2:
        return True
    steps = evidence.steps_of(cited.lines)
    sources = (" ".join([s.source.document, *s.source.section, s.source.quote]) for s in steps if s.source)
    facts = (f"{s.fact.subject} {s.fact.value}" for s in steps if s.fact and not s.source)
    return not lacks_every_name(question, " ".join([*sources, *facts]))


def _follows_edits(cited: Citation, groups: list[Group], evidence: Evidence) -> bool:
    """Whether a reading's value respects the edits.

    Near an edit, only a chain knows which hop changed. So a reading may give nothing there but the new value.
    """
    line = evidence[cited.lines[-1]]
    facts = [*line.edits, *filter(None, [line.step.fact])] if isinstance(line, Line) else []
    is_new_value = any(fact.origin == "edit" and agree(fact.value, cited.members[0]) for fact in facts)
    is_near = any(group.is_near_edit for group in groups)
    if isinstance(line, Line) and line.edits and not is_near:  # the sentence also says something else of the old value
        return not is_new_value
    return is_new_value or not (facts or is_near)
