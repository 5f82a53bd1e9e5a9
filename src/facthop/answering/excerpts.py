"""Chooses lines of evidence for a profile, a summary or a procedure, and sets them out as prose."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from facthop.answering.evidence import Evidence, Group
from facthop.edits.overlay import Line
from facthop.text.words import key, terms

_MARKER = re.compile(r"([-*+•]|\d+[.)])\s")
_LONGEST_LINE = 600  # characters
_WHOLE_SENTENCE = 7  # terms
_LEAD_IN = 0.5
_SAME = 0.8
_SAME_SECTION = 0.6


def lines_in(groups: Iterable[Group], evidence: Evidence) -> list[int]:
    """The groups' lines, without repeats and without those too long to quote."""
    numbers = (number for group in groups for number in group.numbers)
    texts = {(evidence[n].header, key(evidence[n].text)): n for n in reversed(list(numbers))}
    return [n for n in reversed(texts.values()) if terms(evidence[n].text) and len(evidence[n].text) <= _LONGEST_LINE]


def centrality(numbers: Sequence[int], evidence: Evidence, rarity: Mapping[str, float]) -> dict[int, float]:
    """How far each line says what the others do, with more for one that opens the text or a section."""
    counts = Counter(term for number in numbers for term in terms(evidence[number].text))
    scores, places = {}, Counter[str]()
    for place, number in enumerate(numbers):
        line, own = evidence[number], terms(evidence[number].text)
        weight = sum(math.log1p(counts[term]) * rarity.get(term, 0.5) for term in own) / len(own) ** 0.7
        opens = 1 + 1.5 / (1 + place) + 0.6 / (1 + places[line.header])
        leads = _LEAD_IN if line.text.endswith(":") else 1
        scores[number] = weight * opens * min(len(own - terms(line.header)) / _WHOLE_SENTENCE, 1) ** 2 * leads
        places[line.header] += 1
    return scores


def best_lines(scores: Mapping[int, float], evidence: Evidence, max_length: int, *, spreads: bool = False) -> list[int]:
    """The best that fit in `max_length` characters, none much like another. To spread them, each line that is taken
    lowers the rest of its section."""
    left, chosen = dict(scores), list[int]()
    while left:
        del left[number := max(left, key=left.__getitem__)]
        line, own = evidence[number], terms(evidence[number].text)
        is_repeat = any(len(own & terms(evidence[n].text)) > _SAME * len(own) >= _WHOLE_SENTENCE / 2 for n in chosen)
        if not is_repeat and (len(line.text) <= max_length or not chosen):
            chosen.append(number)
            max_length -= len(line.text)
            left = {
                n: s * _SAME_SECTION if spreads and evidence[n].header == line.header else s for n, s in left.items()
            }
    return chosen


def in_reading_order(numbers: Sequence[int], evidence: Evidence) -> list[int]:
    """The lines sorted by their place in the text. Documents stay in the order of their first line here."""
    places = {number: _place(number, evidence) for number in numbers}
    documents = list(dict.fromkeys(document for document, _ in places.values()))
    return sorted(places, key=lambda number: (documents.index(places[number][0]), places[number][1]))


def opens_line(number: int, evidence: Evidence) -> bool:
    """Whether it starts a paragraph, an item or a row."""
    passage, start = evidence.group_of(number).passage, _place(number, evidence)[1]
    return not passage or not passage.text[: start - passage.start].rpartition("\n")[2].strip()


def is_item(number: int, evidence: Evidence) -> bool:
    line = evidence[number]
    return bool(isinstance(line, Line) and line.step.source and _MARKER.match(line.step.source.quote))


def prose(numbers: Sequence[int], evidence: Evidence) -> str:
    """Each section under its heading, with items and paragraphs on lines of their own."""
    sections = []
    for _, run in groupby(numbers, lambda number: _heading(number, evidence)):
        first, *rest = run
        pieces = (("\n" if opens_line(n, evidence) else " ") + _shown(n, evidence) for n in rest)
        sections.append(f"{_heading(first, evidence)}\n{_shown(first, evidence)}{''.join(pieces)}".strip())
    return "\n\n".join(sections)


def _heading(number: int, evidence: Evidence) -> str:
    passage = evidence.group_of(number).passage
    path = [passage.title or passage.document, *passage.heading.split(" / ")] if passage else []
    return " › ".join(dict.fromkeys(filter(None, path)))


def _shown(number: int, evidence: Evidence) -> str:
    """The line as prose shows it. A line keeps its number, and has lost its bullet."""
    text = evidence[number].text
    return f"- {text}" if is_item(number, evidence) and not _MARKER.match(text) else text


def _place(number: int, evidence: Evidence) -> tuple[str, int]:
    line = evidence[number]
    source = line.step.source if isinstance(line, Line) and evidence.group_of(number).passage else None
    return (source.document, source.start) if source else ("", number)
