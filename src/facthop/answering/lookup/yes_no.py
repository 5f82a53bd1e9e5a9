"""A check of a plan: whether the passages, under the user's edits, bear a statement out or contradict it."""

from itertools import permutations

from facthop.answering.lookup.excerpts import LinesInForce, excerpts_of, fitted
from facthop.answering.lookup.findings import LIKELY
from facthop.answering.lookup.subjects import Subject, proper_words
from facthop.edits.overlay import Line
from facthop.edits.timeline import Timeline
from facthop.methods.kbevo.finding import Finding
from facthop.models.ct2.answerer import VERDICTS, check_question
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.records import Step
from facthop.text.words import share, terms, words

_RANKED = 8
_COMPARED = 2  # passages
_SAME_MATTER = 0.6  # of the statement's words, with or without its names


def check(lookup: Lookup, subject: Subject, evidence: LinesInForce, models: Models) -> list[Finding]:
    """A yes and a no, each citing the line that comes nearest to the statement."""
    statement = lookup.question
    wanted, claimed = terms(statement), terms(statement) - terms(lookup.subject)
    if not (groups := fitted(_deciding(statement, claimed, subject, evidence))):
        return []
    groups, replaced = _latest(statement, groups, evidence.timeline.for_hop(statement), models)
    outputs = models.answerer.read(check_question(statement), excerpts_of(groups))
    premises = [(_premise(group, place, subject), group) for group in groups for place in range(len(group))]
    premises.sort(key=lambda pair: -share(wanted, _text(pair[0])) - share(claimed, pair[0][-1].text))
    relevances = models.ranker.score(statement, [_text(lines) for lines, _ in premises[:_RANKED]])
    lines, group = premises[relevances.index(max(relevances))]
    steps = tuple(dict.fromkeys(step for line in lines for step in line.steps_for()))
    is_valid = bool(replaced) or _is_about(subject, lines if lines[-1].step.fact else group)
    verdicts = ((text, probability) for text, probability in outputs.answers if text in VERDICTS)
    return [
        Finding(text, probability, steps, is_valid, context=_text(group), replaces=replaced)
        for text, probability in verdicts
    ]


def _latest(
    statement: str, groups: list[list[Line]], timeline: Timeline, models: Models
) -> tuple[list[list[Line]], tuple[Step, ...]]:
    """Where passages of different times give opposite verdicts, only the one that holds, and the line that lost."""
    wanted = terms(statement)

    def nearest(group: list[Line]) -> Step:
        return max(group, key=lambda line: share(wanted, line.text)).step

    def verdict(group: list[Line]) -> str | None:
        answers = models.answerer.read(check_question(statement), excerpts_of([group])).answers
        return next((text for text, probability in answers if text in VERDICTS and probability >= LIKELY), None)

    matter = wanted - terms(" ".join(proper_words(statement)))
    fitting = [group for group in groups if max(share(w, _text(group)) for w in (wanted, matter)) >= _SAME_MATTER]
    for newer, older in permutations(fitting[:_COMPARED], 2):
        if timeline.outranks(nearest(newer), nearest(older)) and {verdict(newer), verdict(older)} == set(VERDICTS):
            return [newer], (nearest(older),)
    return groups, ()


def _deciding(statement: str, claimed: set[str], subject: Subject, evidence: LinesInForce) -> list[list[Line]]:
    """Only the edited lines, if any bears on the claim, so that no document outweighs an edit."""
    groups = evidence.in_force(statement)
    # A statement of nothing but an old value shares no word with the edit that answers it.
    claimed = claimed.union(*(terms(f.value) for f, old in evidence.superseded(statement) if claimed <= terms(old)))
    premises = (_premise(group, place, subject) for group in groups for place in range(len(group)))
    edited = [p for p in premises if p[-1].is_edited and claimed & terms(p[-1].text) and subject.is_in(_text(p))]
    return edited or groups


def _premise(group: list[Line], place: int, subject: Subject) -> list[Line]:
    """A sentence that lacks the subject comes with the one before it, if that has it, for a pronoun's sake."""
    line = group[place]
    leans = place and not subject.is_in(f"{line.header} {line.text}") and subject.is_in(group[place - 1].text)
    return [group[place - 1], line] if leans else [line]


def _text(lines: list[Line]) -> str:
    return f"{lines[0].header}: {' '.join(line.text for line in lines)}"


def _is_about(subject: Subject, lines: list[Line]) -> bool:
    text = _text(lines)
    return not subject.is_name or subject.is_in(text) or proper_words(subject.text) <= set(words(text))
