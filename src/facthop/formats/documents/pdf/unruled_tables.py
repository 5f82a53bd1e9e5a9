"""Finds the tables that show only by their text lining up, and tells them from blocks of text side by side."""

from collections.abc import Iterator
from itertools import pairwise

from facthop.formats.documents.pdf.geometry import Line, Page, Phrase, lines_of, phrases_of
from facthop.formats.documents.pdf.table import ITEM_NUMBER, Column, PlacedCell, PlacedTable, Row, TableMark
from facthop.formats.documents.pdf.table_columns import cells_of, overlapped, under, widened
from facthop.formats.documents.pdf.table_rows import group_rows, joined, stacked_runs
from facthop.formats.documents.tables.grid import is_numeric
from facthop.text.words import has_digit

# In font sizes.
_WIDEST_GAP = 3.0
_WIDER = 0.6  # than the gaps between the rows so far
_CLEAR_GUTTER = 1.2
_MAX_TITLES = 2  # lone lines in a row, inside a table
_MAX_HEADERS = 4  # lines
_LONGEST_ADDRESS = 8  # lines
_PROSE_WORDS = 7
_SMALL_WORDS = 3  # that start with a small letter, in a line of prose

Item = Line | PlacedTable


def with_tables(lines: list[Line], page: Page) -> Iterator[Item]:
    """The lines, with the ruled tables in their places and each run that lines up as a possible table."""
    run: list[Line] = []
    for line in lines:
        if marks := [phrase for phrase in line.phrases if isinstance(phrase, TableMark)]:
            yield from _candidates(run, page)
            yield from (mark.table for mark in marks if mark.table)
            run = lines_of(phrase for phrase in line.phrases if phrase not in marks)
        else:
            run.append(line)
    yield from _candidates(run, page)


class _Band:
    """Lines that belong together, as the wrapped cells of a row do, with the stretches of the page that they fill."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines, self.phrases = lines, phrases_of(lines)
        self.columns: list[Column] = []
        for line in sorted(lines, key=lambda line: -len(line.phrases)):
            self.columns = widened(self.columns, line.phrases)

    @property
    def is_single_cell(self) -> bool:
        return len(self.columns) < 2

    @property
    def is_bold(self) -> bool:
        return all(phrase.is_bold for phrase in self.phrases)

    @property
    def has_numbers(self) -> bool:
        return any(is_numeric(phrase.text) for phrase in self.phrases)

    @property
    def is_names(self) -> bool:
        """Whether it could be a part of a header."""
        is_short = all(phrase.text.count(" ") + 1 < _PROSE_WORDS for phrase in self.phrases)
        return is_short and not self.has_numbers and not self.is_labelled

    @property
    def is_labelled(self) -> bool:
        return self.lines[0].phrases[0].text.endswith(":")


def _bands(lines: list[Line]) -> list[_Band]:
    tied = {number for block in stacked_runs(lines) for number in block[1:]}
    groups: list[list[Line]] = []
    for number, line in enumerate(lines):
        gap = lines[number - 1].gap_to(line) if number else _WIDEST_GAP
        if gap < -0.15 or (number in tied and gap < _WIDEST_GAP):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [_Band(group) for group in groups]


def _candidates(lines: list[Line], page: Page) -> Iterator[Item]:
    if all(len(line.phrases) == 1 for line in lines) and not stacked_runs(lines):
        yield from lines
        return
    bands, start = _bands(lines), 0
    while start < len(bands):
        end = start + 1 if bands[start].is_single_cell else _end(bands, start)
        run = [line for band in bands[start:end] for line in band.lines]
        yield from run if bands[start].is_single_cell else [_table(run, page)]
        start = end


def _end(bands: list[_Band], start: int) -> int:
    """Where the table that starts at a band ends."""
    columns, end = bands[start].columns, start + 1
    rows, gaps = [bands[start]], list[float]()
    for number in range(start + 1, len(bands)):
        band, before = bands[number], bands[number - 1]
        gap = before.lines[-1].gap_to(band.lines[0])
        is_even = gap < 1.2 * max(gaps) if gaps else band.has_numbers and not rows[0].has_numbers
        widest = 2 * _WIDEST_GAP if is_even and len(band.columns) == len(rows[-1].columns) else _WIDEST_GAP
        if gap > widest or band.lines[0].size > 1.15 * max(row.lines[0].size for row in (rows[0], rows[-1])):
            break
        if len(rows) == 1 and before.lines[-1].size > 1.35 * band.lines[0].size and before is rows[0]:
            break  # a title in two parts
        if band.is_single_cell:
            if number == end and _hangs(band, before, columns, gap, gaps):
                end += 1
            elif number - end >= _MAX_TITLES or _is_prose(band.phrases[0], columns):
                break
            continue
        widest = max(bands[n - 1].lines[-1].gap_to(bands[n].lines[0]) for n in range(end, number + 1))
        is_apart = widest > (max(gaps) + _WIDER if gaps else _WIDEST_GAP / 2)
        is_clean, is_finer = _fit(band, columns)
        is_head = len(rows) <= _MAX_HEADERS and all(row.is_names for row in rows)
        if _starts_another(band, rows, is_apart=is_apart, is_titled=number > end, is_clean=is_clean):
            break
        if is_finer and is_head and not is_apart and not _is_across(columns[0], band.columns):
            columns = widened(band.columns, [p for row in rows for p in row.phrases if under(p, band.columns)])
        elif is_clean or (not is_apart and _shares_an_edge(band, columns)):
            columns = widened(columns, band.phrases)
        else:
            break
        gaps += [gap] * (number == end)
        rows.append(band)
        end = number + 1
    return end


def _is_across(stretch: Column, columns: list[Column]) -> bool:
    """Whether it runs from the first column into the second, as no name of a column or a group does."""
    return stretch[0] < columns[0][1] and stretch[1] > columns[1][0]


def _hangs(band: _Band, before: _Band, columns: list[Column], gap: float, gaps: list[float]) -> bool:
    """Whether a lone line is the rest of a cell above it."""
    phrase = band.phrases[0]
    if gap > 0.6 or len(places := under(phrase, columns)) != 1 or phrase.is_bold != before.phrases[-1].is_bold:
        return False
    return places[0] > 0 or phrase.text[0].islower() or (bool(gaps) and gap < min(gaps) - 0.15)


def _is_prose(phrase: Phrase, columns: list[Column]) -> bool:
    words = phrase.text.count(" ") + 1
    return phrase.text.endswith(".") or (words >= _PROSE_WORDS and len(under(phrase, columns)) > 1)


def _fit(band: _Band, columns: list[Column]) -> tuple[bool, bool]:
    """Whether the band has one stretch in each column that it fills, and whether it has more than there are columns."""
    places = [overlapped(left, right, columns) for left, right in band.columns]
    hit = [place for some in places for place in some]
    is_plain = all(len(some) <= 1 for some in places) and len(set(hit)) == len(hit)
    is_placed = 2 * len(hit) >= len(places) or len(places) == len(columns)
    return is_plain and bool(hit) and is_placed, len(band.columns) > len(columns)


def _shares_an_edge(band: _Band, columns: list[Column]) -> bool:
    shared = [
        any(abs(left - a) < 1.5 or abs(right - b) < 1.5 or abs(left + right - a - b) < 3 for a, b in columns)
        for left, right in band.columns
    ]
    return sum(shared) >= max(2, len(shared) / 2)


def _starts_another(band: _Band, rows: list[_Band], *, is_apart: bool, is_titled: bool, is_clean: bool) -> bool:
    """Whether the band is the header of a new table, or the first row of another kind of table."""
    last = rows[-1]
    if len(band.columns) != len(last.columns) and band.is_labelled != last.is_labelled and not band.has_numbers:
        return True
    if _is_item(last) and not _is_item(band) and _is_item(rows[0]):
        return True
    if band.has_numbers or len(rows) < 2:
        is_data = band.has_numbers and last.is_names and len(band.columns) == len(last.columns)
        return len(rows) < 2 and len(last.lines) > 2 and not is_data and (is_apart or not is_clean)
    is_unlike = (band.is_bold and not last.is_bold) or all(row.has_numbers for row in rows[1:])
    is_wider = len(band.columns) > max(len(row.columns) for row in rows)
    if rows[0].is_bold and is_clean and not (band.is_bold or is_unlike or is_wider):
        return False  # a header would be bold, as the first is
    return (is_unlike and (is_apart or is_titled or is_wider)) or (is_apart and (is_titled or is_wider))


def _is_item(band: _Band) -> bool:
    return len(band.columns) == 2 and bool(ITEM_NUMBER.fullmatch(band.lines[0].phrases[0].text))


def _table(lines: list[Line], page: Page) -> PlacedTable:
    columns, cells = cells_of(lines, page.horizontals)
    left, right = columns[0][0], columns[-1][1]
    across = [
        rule.at for rule in page.horizontals if min(rule.end, right) - max(rule.start, left) > 0.7 * (right - left)
    ]
    ruled = [False, *(any(a.baseline < y < b.baseline - 0.6 * b.size for y in across) for a, b in pairwise(lines))]
    groups = group_rows(lines, cells, ruled)
    rows = [Row(joined([cells[number] for number in group]), page.number) for group in groups]
    for row in rows[:4]:
        ends = (row.entries[0].phrases[0], row.entries[-1].phrases[0])
        row.is_set_off = all(any(shade.contains(*phrase.middle) for shade in page.shades) for phrase in ends)
    if len(groups) > 2 and ruled[groups[1][0]] and not ruled[groups[2][0]]:
        rows[0].is_set_off = True
    return PlacedTable(rows, columns, lines[0].phrases[0].top, lines[-1].phrases[0].bottom, lines)


def table_or_lines(table: PlacedTable, page: Page) -> Iterator[Item]:
    """The table if it is one. If not, its blocks of text one after another, or else its lines."""
    if table.is_ruled:
        yield table
    elif all(len(line.phrases) % 2 == 0 and _are_filled(line.phrases) for line in table.lines):
        pairs = (pair for line in table.lines for pair in zip(line.phrases[::2], line.phrases[1::2], strict=True))
        rows = [Row([PlacedCell(0, 0, [label]), PlacedCell(1, 1, [value])], page.number) for label, value in pairs]
        yield PlacedTable(rows, [], table.top, table.bottom, is_form=True)
    elif gutter := _gutter_between_blocks(table):
        phrases = phrases_of(table.lines)
        sides = [p for p in phrases if p.left < gutter], [p for p in phrases if p.left >= gutter]
        for item in (
            (item for side in sides for item in _candidates(lines_of(side), page)) if all(sides) else table.lines
        ):
            yield from [item] if isinstance(item, Line) else table_or_lines(item, page)
    elif _is_table(table):
        yield table
    else:
        yield from table.lines


def _are_filled(phrases: list[Phrase]) -> bool:
    """Whether printed labels and typed values take turns."""
    return all(phrase.is_value == bool(number % 2) for number, phrase in enumerate(phrases))


def _gutter_between_blocks(table: PlacedTable) -> float | None:
    """Where two blocks meet that only happen to be level, as two addresses, or an address and a list of details."""
    if len(table.columns) < 2:
        return None
    entries = [entry for row in table.rows for entry in row.entries]
    for number, (left, _) in enumerate(table.columns[1:-1], 1):
        texts = [entry.text for entry in entries if entry.first == number]
        if texts and 3 * sum(text.endswith(":") for text in texts) > 2 * len(texts):
            return left - 0.5
    is_stacked = any(len(block) >= 0.6 * len(table.lines) for block in stacked_runs(table.lines))
    if _are_sentences(table):
        return table.columns[1][0] - 0.5
    if _is_list(table) or (not is_stacked and len(table.columns) > 2):
        return None
    first = table.rows[0]
    is_titled = len(first.entries) > 1 and all(text.endswith(":") for text in first.texts)
    is_addresses = _are_addresses(table) and (is_stacked or not table.has_styled_header)
    if (is_titled and not table.has_typed_header) or is_addresses or (is_stacked and not _is_table(table)):
        return table.columns[1][0] - 0.5
    return None


def _are_sentences(table: PlacedTable) -> bool:
    """Whether it is short columns of text: lines close together, which read like sentences from the very first."""

    def is_prose(phrase: Phrase) -> bool:
        return sum(word.islower() for word in phrase.text.split()) >= _SMALL_WORDS

    phrases = phrases_of(table.lines)
    is_close = all(line.gap_to(below) < _WIDER for line, below in pairwise(table.lines))
    is_prose_first = len(table.lines[0].phrases) > 1 and all(map(is_prose, table.lines[0].phrases))
    is_plain = len(table.lines) > 1 and is_close and not table.has_styled_header
    return is_plain and is_prose_first and 3 * sum(map(is_prose, phrases)) > 2 * len(phrases)


def _are_addresses(table: PlacedTable) -> bool:
    """Whether each column is a few lines of no one kind, some with digits and some without, and none an amount."""
    below = phrases_of(table.lines[1:])
    kinds = [{has_digit(p.text) for p in below if under(p, [column])} for column in table.columns]
    is_mixed = all(len(some) > 1 for some in kinds) and not any(is_numeric(phrase.text) for phrase in below)
    return is_mixed and len(table.lines) <= _LONGEST_ADDRESS


def _is_list(table: PlacedTable) -> bool:
    records = table.records
    is_numbered = all(len(row.entries) == 2 and ITEM_NUMBER.fullmatch(row.texts[0]) for row in records)
    return bool(records) and is_numbered and not any(is_numeric(row.texts[1]) for row in records)


def _is_table(table: PlacedTable) -> bool:
    records = table.records
    if len(records) < 2 or _is_list(table):
        return False
    if all(row.texts[0].endswith(":") or row.entries[1].phrases[0].is_value for row in records):
        return True
    size = table.lines[0].size
    gaps = sorted(b.left - a.right for line in table.lines for a, b in pairwise(line.phrases))
    is_clear = not gaps or gaps[len(gaps) // 2] >= _CLEAR_GUTTER * size
    is_headed = table.has_styled_header or table.has_typed_header
    if len(records) == 2:
        return is_clear and (is_headed or len(table.columns) > 2 or records[0].has_numbers or _is_by_rows(table))
    return is_clear or is_headed or len(table.columns) > 2


def _is_by_rows(table: PlacedTable) -> bool:
    return not stacked_runs(table.lines) and not any(text.endswith(".") for text in table.rows[0].texts)
