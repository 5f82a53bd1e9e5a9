"""Finds the lines that a generated answer rests on, since the built-in reader writes only the value."""

from collections.abc import Sequence
from dataclasses import dataclass

from facthop.answering.evidence import Evidence, Group
from facthop.answering.verification import VERDICTS, appears_in, items_among
from facthop.ingest.names import names_in, unqualified
from facthop.ingest.passages import LONGEST_PASSAGE
from facthop.models.protocols import Ranker
from facthop.text.words import contains, key, locate, terms, whole_address

_RANKED = 8
_MAX_LINKS = 2


@dataclass(frozen=True)
class Citation:
    """An answer with the lines that it rests on.

    `members` are spelt as the lines spell them. `lines` end with those that hold them.
    """

    members: tuple[str, ...]
    lines: tuple[int, ...]


def cite(
    question: str, members: list[str], groups: Sequence[Group], evidence: Evidence, ranker: Ranker
) -> Citation | None:
    """The lines for an answer's members.

    None if some member stands nowhere in the groups, and is neither a verdict, an option nor a list's length.
    """
    numbers = [number for group in groups for number in group.numbers]
    spelt, lines = list[str](), list[int]()
    for member in members:
        is_free = key(member) in VERDICTS or appears_in(member, question)
        holding = [] if key(member) in VERDICTS else [n for n in numbers if appears_in(member, evidence[n].text)]
        holding = holding or [n for n in numbers if is_free or appears_in(member, evidence[n].header)]
        counted = [] if holding else _list_of_length(member, groups, evidence)
        if not (options := holding or counted):
            return None
        best = _most_relevant(question, options, evidence, ranker)
        spelt.append(member if is_free else _as_spelt(member, evidence[best].text))
        lines += counted or [best]
    links = [] if len(lines) > len(members) else _links(question, lines[0], groups, evidence)
    return Citation(tuple(spelt), tuple(dict.fromkeys([*links, *lines])))


def _as_spelt(value: str, text: str) -> str:
    """With the line's own capitals and accents, unless that would lose a sign such as a currency's."""
    if not (spans := locate(text, value)):
        return value
    found = text[slice(*whole_address(text, *spans[0]))]
    return found if len(found) >= len(value.removeprefix("the ")) else value


def _most_relevant(question: str, numbers: list[int], evidence: Evidence, ranker: Ranker) -> int:
    if len(numbers) == 1:
        return numbers[0]
    texts, wanted = {n: f"{evidence[n].header}: {evidence[n].text}" for n in numbers}, terms(question)
    likely = sorted(numbers, key=lambda n: -len(wanted & terms(texts[n])) - len(wanted & terms(evidence[n].text)))
    scores = ranker.score(question, [texts[number] for number in likely[:_RANKED]])
    return likely[scores.index(max(scores))]


def _list_of_length(count: str, groups: Sequence[Group], evidence: Evidence) -> list[int]:
    """The items of the best passage, if it has that many and its list can neither have begun before nor go on."""
    for group in groups[:1]:
        items, size = items_among(list(group.numbers), evidence), sum(len(evidence[n].text) for n in group.numbers)
        if len(items) > 1 and str(len(items)) == count and group.passage and not group.passage.parents:
            return items if items[-1] != group.numbers[-1] or 2 * size < LONGEST_PASSAGE else []
    return []


def _links(question: str, last: int, groups: Sequence[Group], evidence: Evidence) -> list[int]:
    """Back from the answer's line: lines of other passages that share a name with it and have words still wanting."""

    def text(number: int) -> str:
        return f"{evidence[number].header}. {evidence[number].text}"

    chain, wanting = [last], terms(question) - terms(text(last))
    while len(chain) <= _MAX_LINKS and len(wanting) > 1:
        own = text(chain[0])
        names = {unqualified(evidence[chain[0]].header), *(own[start:end] for start, end in names_in(own))}
        names = {name for name in names if len(key(name)) > 2 and (not contains(question, name) or " or " in question)}
        others = (n for group in groups if not set(chain) & set(group.numbers) for n in group.numbers)
        linked = [n for n in others if " or " in question or any(contains(text(n), name) for name in names)]
        best = max(linked, key=lambda number: len(wanting & terms(text(number))), default=None)
        if best is None or 2 * len(wanting & terms(text(best))) < len(wanting):
            break
        chain, wanting = [best, *chain], wanting - terms(text(best))
    return chain[:-1]
