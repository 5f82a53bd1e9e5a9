"""A check of a plan: whether the passages, under the user's edits, bear a statement out or contradict it."""

from facthop.edits.overlay import Line
from facthop.models.choice import Models
from facthop.plans import Lookup
from facthop.reason.evidence import Evidence
from facthop.reason.findings import Finding
from facthop.reason.judge import Judge, floats, probability, scaled, share
from facthop.reason.subjects import Subject, named_words, proper_words
from facthop.text import terms, words

_RANKED = 12
_WEIGHED = 3


def check(lookup: Lookup, subject: Subject, evidence: Evidence, models: Models, judge: Judge) -> list[Finding]:
    """A yes and a no for each of the sentences that come nearest to the statement."""
    statement = lookup.question
    wanted, claimed = terms(statement), terms(statement) - terms(lookup.subject)
    premises = [_premise(group, place, subject) for group in evidence.groups for place in range(len(group))]
    # A statement of nothing but an old value shares no word with the edit that answers it.
    claimed_now = claimed.union(*(terms(f.value) for f, old in evidence.superseded(statement) if claimed <= terms(old)))
    edited = [
        lines
        for lines in premises
        if lines[-1].is_edited and claimed_now & terms(lines[-1].text) and subject.is_in(_text(lines))
    ]
    premises = edited or premises
    premises = sorted(premises, key=lambda lines: -share(wanted, _text(lines)) - share(claimed, lines[-1].text))[
        :_RANKED
    ]
    relevances = models.ranker.score(statement, list(map(_text, premises)))
    best = sorted(zip(relevances, premises, strict=True), key=lambda pair: -pair[0])[:_WEIGHED]
    findings = []
    for (relevance, lines), odds in zip(
        best, models.checker.weigh([(_text(p), statement) for _, p in best]), strict=True
    ):
        text = _text(lines)
        steps = tuple(dict.fromkeys(step for line in lines for step in line.steps_for()))
        for value, weights, own, other in (("yes", judge.supports, *odds), ("no", judge.denials, *odds[::-1])):
            signs = {
                "bias": 1,
                "checker": scaled(2 * own),
                "not_the_reverse": -scaled(2 * other),
                "relevance": scaled(relevance),
                "most_relevant": scaled(relevance - best[0][0]),
                "subject": subject.share_in(text),
                "claim": share(claimed, text),
                "names": -bool(named_words(statement) - set(words(text))),
            }
            is_sound = _is_about(subject, lines[-1], evidence)
            findings.append(
                Finding(value, probability(weights, signs), steps, is_sound, context=text, signs=floats(signs))
            )
    return findings


def _premise(group: list[Line], place: int, subject: Subject) -> list[Line]:
    """A sentence that lacks the subject comes with the one before it, if that has it, for a pronoun's sake."""
    line = group[place]
    leans = place and not subject.is_in(f"{line.header} {line.text}") and subject.is_in(group[place - 1].text)
    return [group[place - 1], line] if leans else [line]


def _text(lines: list[Line]) -> str:
    return f"{lines[0].header}: {' '.join(line.text for line in lines)}"


def _is_about(subject: Subject, line: Line, evidence: Evidence) -> bool:
    """A named subject must stand in the sentence's passage, or in the fact."""
    own = [line] if line.step.fact else next(group for group in evidence.groups if line in group)
    text = _text(own)
    return not subject.is_name or subject.is_in(text) or proper_words(subject.text) <= set(words(text))
