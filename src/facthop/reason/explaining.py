"""Answers "why" and "how" with the sentences that say it, as the user's edits leave them."""

import re

from facthop.edits.overlay import Line
from facthop.models.choice import Models
from facthop.reason.evidence import Evidence
from facthop.reason.findings import Finding
from facthop.reason.judge import Judge, Signs, floats, nearness, probability, scaled, share
from facthop.reason.subjects import named_words
from facthop.records import Step
from facthop.store.store import Store
from facthop.text import contains, terms, words

_RANKED = 10
_NEIGHBOUR_SHARE = 0.6  # of the best sentence's probability
_ASKS_WHY = re.compile(r"\b(?:why|how come|reason)\b", re.IGNORECASE)
_GIVES_REASON = re.compile(
    r"\b(?:because|since|as (?:it|they|he|she|we|the)|due to|owing to|so that|so|in order to|reasons?|caused?|"
    r"result|after|to (?:avoid|prevent|keep|stop|allow))\b",
    re.IGNORECASE,
)


def explain(question: str, evidence: Evidence, store: Store, models: Models, judge: Judge) -> list[Finding]:
    """One finding for each likely sentence, best first. The best also holds those of its neighbours that belong."""
    groups, wanted = _in_force(question, evidence), terms(question)
    contexts = [f"{group[0].header}: {' '.join(map(_plain, group))}" for group in groups]
    read: dict[tuple[int, int], float] = {}
    for number, reading in enumerate(models.reader.read(question, contexts)):
        if reading:
            read[number, _place_at(groups[number], reading.end)] = reading.log_odds
    places = [(number, place) for number, group in enumerate(groups) for place in range(len(group))]
    places.sort(key=lambda at: (at not in read, -share(wanted, _with_lead(groups[at[0]], at[1]))))
    places = places[:_RANKED]
    relevances = models.ranker.score(question, [_with_lead(groups[number], place) for number, place in places])
    found: dict[tuple[int, int], tuple[float, Signs]] = {}
    for (number, place), relevance in zip(places, relevances, strict=True):
        line, odds = groups[number][place], read.get((number, place))
        signs = {
            "bias": 1,
            "read": 0 if odds is None else 1 + scaled(odds),
            "reader_is_sure": max(scaled(odds or 0), 0),
            "relevance": scaled(relevance),
            "most_relevant": scaled(relevance - max(relevances)),
            "near_question": nearness(number),
            "question_in_sentence": share(wanted, line.text),
            "question_in_passage": share(wanted, contexts[number]),
            "names": -bool(named_words(question) - set(words(contexts[number]))),
            "gives_reason": -bool(_ASKS_WHY.search(question) and not _GIVES_REASON.search(line.text)),
            "says_more": min(len(terms(line.text) - wanted), 10) / 10,
        }
        found[number, place] = probability(judge.sentences, signs), floats(signs)
    findings: list[Finding] = []
    for (number, place), (chance, weighed) in sorted(found.items(), key=lambda item: -item[1][0]):
        beside = () if findings else (place - 1, place + 1)
        kept = [n for n in beside if found.get((number, n), (0,))[0] >= _NEIGHBOUR_SHARE * chance]
        lines = [groups[number][n] for n in sorted([place, *kept])]
        steps = tuple(dict.fromkeys(step for line in lines for step in _steps(line)))
        line, told = groups[number][place], " ".join(map(_plain, lines))
        is_sound = _is_about(question, line, contexts[number], store)
        findings.append(Finding(told, chance, steps, is_sound, context=line.text, signs=weighed))
    return findings


def _in_force(question: str, evidence: Evidence) -> list[list[Line]]:
    """An edit rewrites the sentences that it matched. Others may give the old value in other words."""
    old = [value for _, value in evidence.superseded(question) if not contains(question, value)]
    groups = (
        [line for line in group if line.is_edited or not any(contains(line.text, value) for value in old)]
        for group in evidence.groups
    )
    return [group for group in groups if group]


def _is_about(question: str, line: Line, context: str, store: Store) -> bool:
    """A document with none of the question's names explains something else."""
    names = named_words(question)
    document = store.documents.get(line.step.source.document) if names and line.step.source else None
    return not names or bool(names & set(words(f"{context} {document.text if document else ''}")))


def _plain(line: Line) -> str:
    return line.text if line.text[-1:] in '.!?:;,"”' else f"{line.text}."


def _with_lead(group: list[Line], place: int) -> str:
    """What happened often stands in one sentence, and the reason in the next."""
    return f"{group[0].header}: {' '.join(map(_plain, group[max(place - 1, 0) : place + 1]))}"


def _place_at(group: list[Line], position: int) -> int:
    end = len(group[0].header) + 1
    for place, line in enumerate(group):
        if position <= (end := end + len(_plain(line)) + 1):
            return place
    return len(group) - 1


def _steps(line: Line) -> list[Step]:
    return [line.step, *(Step(fact, None) for fact in line.edits)]
