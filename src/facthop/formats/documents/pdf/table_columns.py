"""Finds the columns of a table that has no rules between them, and the cells of each line."""

from itertools import pairwise, takewhile

from facthop.formats.documents.pdf.geometry import Line, Phrase, Rule, phrases_of
from facthop.formats.documents.pdf.phrases import split
from facthop.formats.documents.pdf.table import Column, PlacedCell
from facthop.formats.documents.pdf.table_rows import Cells, joined
from facthop.formats.documents.tables.grid import is_numeric

_MAX_GROUP_LINES = 3
_TOUCHING = 1.0  # points


def overlapped(left: float, right: float, columns: list[Column]) -> list[int]:
    """The columns that a stretch overlaps. Neighbours may touch."""
    margin = min(_TOUCHING, (right - left) / 3)
    return [number for number, (start, end) in enumerate(columns) if start < right - margin and left + margin < end]


def under(phrase: Phrase, columns: list[Column]) -> list[int]:
    return overlapped(phrase.left, phrase.right, columns)


def widened(columns: list[Column], phrases: list[Phrase]) -> list[Column]:
    """The columns, grown or added to so that they hold the phrases. One that crosses a gutter changes nothing."""
    columns = list(columns)
    for phrase in phrases:
        places = under(phrase, columns)
        if not places:
            columns = sorted([*columns, (phrase.left, max(phrase.right, phrase.left + 0.1))])
        elif len(places) == 1:
            left, right = columns[places[0]]
            columns[places[0]] = min(left, phrase.left), max(right, phrase.right)
    return columns


def cells_of(lines: list[Line], rules: list[Rule]) -> tuple[list[Column], list[Cells]]:
    """The columns and each line's cells. A phrase that runs two cells together is split, in its line too."""
    groups = _group_lines(lines)
    columns = _columns(lines[groups:])
    for line in lines[groups:]:
        line.phrases = [part for phrase in line.phrases for part in _split(phrase, columns)]
    cells = [joined([[_entry(phrase, columns) for phrase in line.phrases]]) for line in lines]
    for number in range(groups):
        below = max(cells[number + 1 : groups + 1], key=len)
        _spread(
            cells[number], below, columns, [r for r in rules if 0 < r.at - lines[number].baseline < lines[number].size]
        )
    return columns, [joined([line]) for line in cells]


def _group_lines(lines: list[Line]) -> int:
    """How many lines at the top may name groups of columns: those before a fuller line of names."""
    top = list(takewhile(_is_names, lines[: min(_MAX_GROUP_LINES + 1, len(lines) - 1)]))
    fullest = max(range(len(top)), key=lambda number: (len(top[number].phrases), -number), default=0)
    drawn = {phrase.order: phrase for phrase in phrases_of(top)}

    def is_wrapped(phrase: Phrase) -> bool:
        rest = drawn.get(phrase.order + 1)
        return rest is not None and rest.baseline > phrase.baseline and _is_aligned(rest, (phrase.left, phrase.right))

    return next((number for number in range(fullest) if all(map(is_wrapped, top[number].phrases))), fullest)


def _is_names(line: Line) -> bool:
    return not any(is_numeric(phrase.text) for phrase in line.phrases)


def _columns(lines: list[Line]) -> list[Column]:
    columns: list[Column] = []
    for line in sorted(lines, key=lambda line: -len(line.phrases)):
        if len(line.phrases) > 1 or not columns or under(line.phrases[0], columns):
            columns = widened(columns, line.phrases)
    while (number := _needless_gutter(columns, lines)) is not None:
        columns[number : number + 2] = [(columns[number][0], columns[number + 1][1])]
    return columns


def _needless_gutter(columns: list[Column], lines: list[Line]) -> int | None:
    """A gutter that most lines cross, or one between two halves of a column, such as a name set to the left and its
    numbers set to the right."""
    filled: list[set[int]] = [set() for _ in columns]
    crossings = [0] * len(columns)
    for number, line in enumerate(lines):
        for phrase in line.phrases:
            if len(places := under(phrase, columns)) == 1:
                filled[places[0]].add(number)
            elif len(line.phrases) > 1 and len(_split(phrase, columns)) == 1:
                for place in places[:-1]:
                    crossings[place] += 1
    names = len(list(takewhile(_is_names, lines)))
    head = set(range(names if 0 < names <= _MAX_GROUP_LINES + 1 and names < len(lines) else 1))
    halves = []
    for number, (one, other) in enumerate(pairwise(filled)):
        if crossings[number] > len(one & other):
            return number
        if not one & other:
            is_name_first = one <= head
            is_pair = is_name_first or (other <= head and number > 0)
            gap = columns[number + 1][0] - columns[number][1]
            halves.append((not is_pair, not is_name_first, gap, number))
    return min(halves)[-1] if halves else None


def _split(phrase: Phrase, columns: list[Column]) -> list[Phrase]:
    places = under(phrase, columns)
    if len(places) > 1 and (parts := split(phrase, columns[places[0]][1], columns[places[1]][0])):
        return [parts[0], *_split(parts[1], columns)]
    return [phrase]


def _entry(phrase: Phrase, columns: list[Column]) -> PlacedCell:
    if places := under(phrase, columns):
        return PlacedCell(places[0], places[-1], [phrase])
    gaps = [max(left - phrase.right, phrase.left - right) for left, right in columns]
    return PlacedCell(gaps.index(min(gaps)), gaps.index(min(gaps)), [phrase])


def _spread(groups: Cells, below: Cells, columns: list[Column], rules: list[Rule]) -> None:
    """Widen each group's name over its columns: evenly over repeated names, along its rule, or as it is centred."""
    groups = [entry for entry in groups if entry.last > 0]
    names = [entry for entry in below if entry.first > 0]
    if not groups or not names:
        return
    size = len(names) // len(groups)
    if (
        size > 1
        and len(groups) > 1
        and [entry.text for entry in names] == [entry.text for entry in names[:size]] * len(groups)
    ):
        for number, entry in enumerate(groups):
            entry.first, entry.last = names[number * size].first, names[number * size + size - 1].last
        return
    for number, entry in enumerate(groups):
        phrase = entry.phrases[0]
        middle = (phrase.left + entry.phrases[-1].right) / 2
        rule = next((r for r in rules if r.start < middle < r.end and r.start > columns[0][1]), None)
        ruled = [n for n, (left, right) in enumerate(columns) if rule and rule.start < (left + right) / 2 < rule.end]
        if ruled and rule and sum(rule.start < other.phrases[0].middle[0] < rule.end for other in groups) == 1:
            entry.first, entry.last = ruled[0], ruled[-1]
        elif len(under(phrase, columns)) != 1 or not _is_aligned(phrase, columns[entry.first]):
            low = groups[number - 1].last + 1 if number else 1
            high = groups[number + 1].first - 1 if number + 1 < len(groups) else len(columns) - 1
            spans = [(a, b) for a in range(low, entry.first + 1) for b in range(entry.last, high + 1) if a < b]
            offsets = {(a, b): abs((columns[a][0] + columns[b][1]) / 2 - middle) / phrase.size for a, b in spans}
            centred = [span for span in spans if offsets[span] < min(offsets.values()) + 1.5]
            entry.first, entry.last = max(centred, key=lambda s: s[1] - s[0], default=(entry.first, entry.last))


def _is_aligned(phrase: Phrase, column: Column) -> bool:
    left, right = column
    return min(abs(phrase.left - left), abs(phrase.right - right), abs(phrase.middle[0] - (left + right) / 2)) < 2
