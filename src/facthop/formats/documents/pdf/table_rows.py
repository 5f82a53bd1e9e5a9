"""Groups a table's lines into rows where no rule does, telling a wrapped cell from the next row."""

from itertools import pairwise

from facthop.formats.documents.pdf.geometry import Line, Phrase, phrases_of
from facthop.formats.documents.pdf.table import PlacedCell
from facthop.formats.documents.tables.grid import is_numeric

# In font sizes, between baselines.
_OVERLAPPING = 0.85
_WRAPPED = 1.55
_LOOSELY_WRAPPED = 2.5
_TIGHTER = 0.88  # of the distance between rows

Cells = list[PlacedCell]


def stacked_runs(lines: list[Line]) -> list[range]:
    """The runs of lines that were drawn side by side: down one block, then up again to a block on its right."""
    places = {phrase: number for number, line in enumerate(lines) for phrase in line.phrases}
    drawn = sorted(places, key=lambda phrase: phrase.order)
    jumps = [
        (places[following], places[phrase])
        for phrase, following in pairwise(drawn)
        if places[following] < places[phrase] and following.left >= phrase.right - 1
    ]
    jumps += [(number, number + 1) for number, pair in enumerate(pairwise(lines)) if _wraps_down(*pair)]
    merged: list[range] = []
    for first, last in sorted(jumps):
        if merged and first < merged[-1].stop:
            first, last = merged[-1].start, max(last, merged.pop().stop - 1)
        merged.append(range(first, last + 1))
    return merged


def _wraps_down(line: Line, below: Line) -> bool:
    """Whether a lone phrase goes on in the first cell of the line below, beside the rest of its row."""
    if len(line.phrases) > 1 or len(below.phrases) < 2:
        return False
    phrase, rest = line.phrases[0], below.phrases[0]
    is_next = rest.order == phrase.order + 1 and abs(rest.left - phrase.left) < 1 and line.gap_to(below) < 0.45
    is_open = phrase.text.count(" ") > 2 and phrase.text[-1] not in ".:" and phrase.is_bold == rest.is_bold
    is_wider = phrase.right > rest.right and phrase.right > (below.left + below.phrases[1].left) / 2
    return is_next and is_open and (is_wider or rest.text[0].islower()) and phrase.right < below.phrases[1].left + 1


def group_rows(lines: list[Line], cells: list[Cells], ruled: list[bool]) -> list[list[int]]:
    """The numbers of the lines of each row. `cells` are each line's, and `ruled` tells whether a rule lies above it.

    Most programs draw a cell's lines one after another, which shows what is wrapped. In a table that was drawn by
    lines or by columns, or read by OCR, that shows only in the spacing and the words.
    """
    full = [number for number, line in enumerate(cells) if len(line) > 1]
    blocks = stacked_runs(lines)
    is_by_columns = any(sum(n in block for n in full) > max(0.6 * len(full), 1) for block in blocks)
    stacked = set() if is_by_columns else {number for block in blocks for number in block[1:]}
    ranks = {phrase: rank for rank, phrase in enumerate(sorted(phrases_of(lines), key=lambda phrase: phrase.order))}
    pitches = [0.0, *((b.baseline - a.baseline) / max(a.size, b.size) for a, b in pairwise(lines))]
    width = max(map(len, cells))
    starts = sorted(pitches[number] for number in full[1:] if cells[number][0].first == 0)
    usual = starts[len(starts) // 2] if starts else 0
    is_row_ruled = sum(ruled[1:]) >= max(2, 0.6 * sum(len(line) == width for line in cells))
    rows: list[list[int]] = [[0]]
    filled = {entry.first: entry for entry in cells[0]}  # the last line of each cell of the open row
    for number, line in enumerate(cells[1:], 1):
        above = [filled.get(entry.first) for entry in line]
        follows = not is_by_columns and _follows(line[0], above[0], ranks) and (len(filled) > 1 or len(line) > 1)
        if ruled[number] or _clashes(line, filled):
            is_same = False
        elif number in stacked or (pitches[number] < _OVERLAPPING and not any(above)):
            is_same = True
        elif follows and line[0].first:
            is_same = pitches[number] < _LOOSELY_WRAPPED and (len(line) == 1 or _is_lower(line[0]))
        elif pitches[number] > (_LOOSELY_WRAPPED if is_row_ruled else _WRAPPED):
            is_same = False
        elif len(filled) == 1:
            is_same = 0 in filled and _is_lower(line[0]) and not _is_lower(filled[0]) and filled[0].text[-1] != ":"
        else:
            is_tight = (pitches[number] < _TIGHTER * usual or is_row_ruled) and len(line) < width
            is_same = all(above) and _is_wrapped(line, filled, is_tight=is_tight)
        if is_same:
            rows[-1].append(number)
        else:
            rows.append([number])
            filled = {}
        filled |= {entry.first: entry for entry in line}
    return rows


def _follows(entry: PlacedCell, above: PlacedCell | None, ranks: dict[Phrase, int]) -> bool:
    return above is not None and ranks.get(entry.phrases[0], -1) == ranks.get(above.phrases[-1], -3) + 1


def _clashes(line: Cells, filled: dict[int, PlacedCell]) -> bool:
    """Whether an amount stands under an amount, or a cell under a part of a wider one."""
    for entry in line:
        if (above := filled.get(entry.first)) and is_numeric(above.text) and is_numeric(entry.text):
            return True
    spanning = [entry for entry in filled.values() if entry.last > entry.first]
    return any(sum(wide.first <= entry.first <= wide.last for entry in line) > 1 for wide in spanning)


def _is_lower(entry: PlacedCell) -> bool:
    return entry.text.lstrip("(")[:1].islower()


def _is_wrapped(line: Cells, filled: dict[int, PlacedCell], *, is_tight: bool) -> bool:
    """Whether each of the line's cells goes on from the one above it."""
    if any(entry.is_bold != filled[entry.first].is_bold or entry.last > filled[entry.first].last for entry in line):
        return False
    if is_tight:
        return True
    goes_on = [
        _is_lower(entry) and (not _is_lower(filled[entry.first]) or _is_long(filled[entry.first])) for entry in line
    ]
    if line[0].first:
        return len(line) == 1 or (any(goes_on) and not any(is_numeric(entry.text) for entry in line))
    return goes_on[0] and (len(line) < len(filled) or all(goes_on))


def _is_long(entry: PlacedCell) -> bool:
    return entry.text.count(" ") >= 3


def joined(lines: list[Cells]) -> Cells:
    """The cells of a row, from those of its lines."""
    row: dict[int, PlacedCell] = {}
    for entry in (entry for line in lines for entry in line):
        cell = row.setdefault(entry.first, PlacedCell(entry.first, entry.last, [], entry.rows))
        cell.phrases += entry.phrases
        cell.last = min(cell.last, entry.last) if entry.last > entry.first else cell.last
    cells = [row[column] for column in sorted(row)]
    for cell, following in pairwise(cells):
        cell.last = min(cell.last, following.first - 1)
    return cells
