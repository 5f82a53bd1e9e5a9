"""Puts a page's lines in reading order: columns of text, and blocks side by side, come one after another."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from facthop.formats.documents.pdf.geometry import Line, Phrase, lines_of, phrases_of
from facthop.formats.documents.pdf.table import TableMark
from facthop.formats.documents.pdf.table_rows import stacked_runs

_BREAK = 2.6  # font sizes of white space across both columns, which ends them
_ROW_GAP = 1.6  # font sizes
_TALLEST_ROW = 8  # lines
_MIN_LINES = 3
_MIN_WORDS = 3  # in a column's usual line
_RUNNING_ON = 0.3  # the share of a column's lines that go on from the line before
_MAX_GUTTERS = 40
_DEEPEST = 30


def regions(lines: list[Line], depth: int = 0) -> Iterator[list[Line]]:
    """Runs of lines that are each read from top to bottom, in the order of reading."""
    if depth > _DEEPEST or not (found := _widest_columns(lines)):
        yield lines
        return
    run, gutter = found
    left, right = _sides(lines[run.start : run.stop], gutter)
    for part in (lines[: run.start], left, right, lines[run.stop :]):
        if part:
            yield from regions(part, depth + 1)


def _widest_columns(lines: list[Line]) -> tuple[range, float] | None:
    """The longest run of lines that a gutter parts into columns, and that gutter."""
    phrases = phrases_of(lines)
    leftmost = min((phrase.right for phrase in phrases), default=0)
    lefts = Counter(int(phrase.left) for phrase in phrases if phrase.left > leftmost)
    if not lefts:
        return None
    blocks = stacked_runs(lines)
    drawn = sorted(phrases, key=lambda phrase: phrase.order)
    lefts.update(2 * [int(b.left) for a, b in pairwise(drawn) if b.left > a.right and b.bottom < a.top])
    runs = [
        (run, x - 0.5) for x, count in lefts.most_common(_MAX_GUTTERS) if count > 1 for run in _runs(lines, x - 0.5)
    ]
    for run, gutter in sorted(runs, key=lambda found: (-len(found[0]), found[1])):
        inner = [range(max(b.start, run.start), min(b.stop, run.stop)) for b in blocks]
        for block in sorted((block for block in inner if len(block) > 2), key=len, reverse=True):
            if not _is_row(lines, block, run, gutter) and _are_blocks(*_sides(lines[block.start : block.stop], gutter)):
                return block, gutter
        if _are_columns(*_sides(lines[run.start : run.stop], gutter)):
            return run, gutter
    return None


def _runs(lines: list[Line], gutter: float) -> Iterator[range]:
    """The runs of lines that have text on both sides of the gutter, and none across it."""
    start, bottom, sides = 0, 0.0, set[bool]()
    for number, line in enumerate([*lines, None]):
        is_across = line is None or any(phrase.left < gutter < phrase.right for phrase in line.phrases)
        if line is None or is_across or line.baseline - bottom > (_BREAK + 0.8) * line.size:
            if len(sides) > 1 and number - start >= _MIN_LINES:
                yield range(start, number)
            start, sides = number + is_across, set()
        if line and not is_across:
            sides |= {line.left < gutter, line.right <= gutter}
            bottom = max(bottom, line.phrases[0].bottom, line.phrases[-1].bottom)


def _sides(lines: list[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    phrases = phrases_of(lines)
    return lines_of(p for p in phrases if p.left < gutter), lines_of(p for p in phrases if p.left >= gutter)


def _is_row(lines: list[Line], block: range, run: range, gutter: float) -> bool:
    """Whether the block is one row of a table, with another row close by."""
    if min(map(len, _sides(lines[block.start : block.stop], gutter))) > _TALLEST_ROW:
        return False
    above = range(block.start - 1, max(run.start, block.start - _TALLEST_ROW) - 1, -1)
    for numbers in (above, range(block.stop, min(run.stop, block.stop + _TALLEST_ROW))):
        for number in numbers:
            first, second = sorted((number, number - numbers.step))
            if lines[first].gap_to(lines[second]) > _ROW_GAP:
                break
            if lines[number].left < gutter and (lines[number].right > gutter or _is_beside(lines, number, gutter)):
                return True
    return False


def _is_beside(lines: list[Line], number: int, gutter: float) -> bool:
    line = lines[number]
    return any(
        o.right > gutter and abs(o.baseline - line.baseline) < line.size for o in lines[max(number - 1, 0) : number + 2]
    )


def _are_blocks(left: list[Line], right: list[Line]) -> bool:
    """Whether two sides that were drawn one after the other are read so too, and are not a table's columns."""
    if not left or not right or phrases_of(left)[0].order > max(phrase.order for phrase in phrases_of(right)):
        return False
    if any(isinstance(phrase, TableMark) for phrase in phrases_of([*left, *right])):
        return True
    if _are_columns(left, right):
        return True
    few, many = sorted((left, right), key=len)
    level = sum(_is_level(line, many) for line in few)
    if len(few) > 1 and level < 0.6 * len(few):
        return True
    if _is_prose(_inner(left, -1)) or _is_prose(_inner(right, 0)):
        return not _start_together(left, right)
    return len(left) != len(right) and any(map(_is_by_rows, (left, right)))


def _is_by_rows(lines: list[Line]) -> bool:
    """Whether the lines have several cells, and were drawn one whole line after another."""
    return sum(len(line.phrases) > 1 for line in lines) > 1 and not stacked_runs(lines)


def _are_columns(left: list[Line], right: list[Line]) -> bool:
    if not (left and right and _is_prose(_inner(left, -1)) and _is_prose(_inner(right, 0), _MIN_LINES - 1)):
        return False
    return min(len(_starts(left)), len(_starts(right))) < 3 or not _start_together(left, right)


def _inner(lines: list[Line], end: int) -> list[Phrase]:
    """The phrases next to the gutter."""
    phrases = [line.phrases[end] for line in lines]
    if end:
        edge = median(phrase.left for phrase in phrases)
        return [phrase for phrase in phrases if phrase.right > edge]
    edge = median(phrase.right for phrase in phrases)
    return [phrase for phrase in phrases if phrase.left < edge]


def _is_prose(phrases: list[Phrase], fewest: int = _MIN_LINES) -> bool:
    if len(phrases) < fewest:
        return False
    lengths = sorted(phrase.text.count(" ") + 1 + _unspaced(phrase.text) for phrase in phrases)
    running_on = sum(_runs_on(*pair) for pair in pairwise(phrases))
    return lengths[len(lengths) // 2] >= _MIN_WORDS and running_on >= _RUNNING_ON * (len(phrases) - 1)


def _unspaced(text: str) -> int:
    """About how many words there are, in a script that puts no spaces between them."""
    return 0 if text.isascii() else sum("\u3040" <= char <= "\u9fff" for char in text) // 3


def _runs_on(phrase: Phrase, following: Phrase) -> bool:
    first = following.text[:1]
    is_caseless = first.isalpha() and not first.isupper()
    return (is_caseless and len(phrase.text) > 11) or phrase.text.endswith((",", "-"))


def _starts(lines: list[Line]) -> list[Line]:
    """The lines that open a paragraph or a cell: the line above is far, or short, or ends a sentence."""
    width = max(line.right for line in lines) - min(line.left for line in lines)
    usual = min((a.gap_to(b) for a, b in pairwise(lines)), default=0)
    return lines[:1] + [
        line
        for above, line in pairwise(lines)
        if above.gap_to(line) > usual + 0.25
        or (not line.text[:1].islower() and (above.right - above.left < 0.7 * width or above.text.endswith((".", "?"))))
    ]


def _start_together(left: list[Line], right: list[Line]) -> bool:
    """Whether paragraphs open side by side, as the cells of a row do."""
    few, many = sorted((_starts(left), _starts(right)), key=len)
    return len(few) >= 0.6 * len(many) and sum(_is_level(line, many) for line in few) >= 0.8 * len(few)


def _is_level(line: Line, others: list[Line]) -> bool:
    return any(abs(line.baseline - other.baseline) < 0.2 * line.size for other in others)
