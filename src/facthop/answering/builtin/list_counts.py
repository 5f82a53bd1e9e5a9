"""Answers "how many" by counting the items of the list, or the rows of the table, that the question names."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from facthop.answering.evidence import Evidence, Group
from facthop.edits.overlay import Line
from facthop.records import Passage
from facthop.text.values import Quantity, parse_value
from facthop.text.words import STOP_WORDS, has_digit, terms, words

_COUNTED = re.compile(r"\b(?:how many|number of) (.+)", re.IGNORECASE)
_MARKER = re.compile(r"[ \t]*(?:[-*+•]|\d+[.)])[ \t]")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n\Z")
_LONGEST_NOUN = 3  # words
_COVERED = 0.5  # of the question's words, which the list's label must have


@dataclass(frozen=True)
class ItemList:
    """A list or table.

    `label` holds the headings and the lead-in above a list, and `own` the lead-in, or else the nearest heading.
    `lines` are the numbers of its items' first lines, and `texts` the items' whole texts.
    """

    label: str
    own: str
    lines: tuple[int, ...]
    texts: tuple[str, ...]


def counted_noun(question: str) -> set[str]:
    """The words that say what is counted; none unless the question asks for a count."""
    rest = words(match[1]) if (match := _COUNTED.search(question)) else []
    return set(takewhile(lambda word: word not in STOP_WORDS, rest[:_LONGEST_NOUN]))


def named_list(question: str, lists: Sequence[ItemList]) -> ItemList | None:
    """The one list whose label best covers the question. A word of the question that only some items have is a
    condition, which a count of them all would drop."""
    noun, wanted = counted_noun(question), terms(_COUNTED.sub(r"\1", question))
    plural = {word for word in noun if word.endswith("s")} or noun  # "Node access" is no list of nodes

    def coverage(found: ItemList) -> float:
        left = wanted - terms(found.label)
        is_filtered = any(0 < sum(word in terms(text) for text in found.texts) < len(found.texts) for word in left)
        is_named = _names_items(found.own, plural, wanted)
        return 1 - len(left) / len(wanted) if is_named and not is_filtered and not any(map(has_digit, left)) else 0

    scores = {found: coverage(found) for found in lists if len(found.lines) > 1}
    best = [found for found, score in scores.items() if score >= max(_COVERED, *scores.values())]
    return best[0] if len(best) == 1 else None


def _names_items(label: str, noun: set[str], asked: set[str]) -> bool:
    """Whether the noun is what the label's items are. It is not in "Stewards are expected to:", which goes on to say
    something that was not asked, nor in "up to six weeks, if:", where it has a number already."""
    parts = words(label)
    if (place := max((n for n, word in enumerate(parts) if word in noun), default=None)) is None:
        return False
    has_number = any(isinstance(parse_value(word), Quantity) for word in parts[max(place - 2, 0) : place])
    return not has_number and terms(" ".join(parts[place:])) <= asked


def lists_in(groups: Sequence[Group], evidence: Evidence, text_of: Callable[[str], str]) -> Iterator[ItemList]:
    """The lists and tables of one section, whose passages these are."""
    placed = sorted(((g.passage, g) for g in groups if g.passage), key=lambda pair: pair[0].start)
    for (_, columns), run in groupby(placed, lambda pair: (pair[0].heading, bool(pair[0].cells))):
        passages, parts = zip(*run, strict=True)
        if columns:
            label, texts = f"{passages[0].header} {passages[0].cells[0][0]}", tuple(p.text for p in passages)
            own = " ".join([passages[0].topic, *passages[0].parents, passages[0].cells[0][0]])
            yield ItemList(label, own, tuple(group.numbers[0] for group in parts), texts)
        else:
            lines = {number: evidence[number] for group in parts for number in group.numbers}
            own_lines = {number: line for number, line in lines.items() if isinstance(line, Line)}
            yield from _marked_lists(passages[0], own_lines, text_of(passages[0].document))


def _marked_lists(first: Passage, lines: dict[int, Line], text: str) -> Iterator[ItemList]:
    """The lists whose items have bullets or numbers.

    A list ends at a line that is indented less than its markers, or as little and after a blank line.
    """
    open_lists: list[tuple[int, str, dict[int, list[str]]]] = []  # indent, lead-in, and each item's lines
    before = ""

    def closed(indent: int) -> Iterator[ItemList]:
        while open_lists and open_lists[-1][0] >= indent:
            _, lead_in, items = open_lists.pop()
            texts = tuple(" ".join(item) for item in items.values())
            label = " ".join([first.header, *(outer[1] for outer in open_lists), lead_in])
            yield ItemList(label, lead_in or first.topic, tuple(items), texts)

    for number, line in lines.items():
        if not (source := line.step.source):
            continue
        start = text.rfind("\n", 0, source.start) + 1
        marker, row = _MARKER.match(text, start), text[start : source.end].expandtabs(4)
        indent = len(row) - len(row.lstrip())
        opens_row = not text[marker.end() if marker else start : source.start].strip()
        if marker and opens_row:
            yield from closed(indent + 1)
            if not open_lists or open_lists[-1][0] < indent:
                open_lists.append((indent, before if open_lists or before.endswith(":") else "", {}))
            open_lists[-1][2][number] = []
        elif opens_row and _BLANK_LINE.search(text, max(start - 80, 0), start):
            yield from closed(indent)
        for _, _, items in open_lists:
            items[next(reversed(items))].append(line.text)
        before = line.text
    yield from closed(0)
