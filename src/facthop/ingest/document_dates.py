"""Finds the date of a document, of its dated sections, and of the earlier mail that it quotes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from facthop.formats.documents.layout import Block, Layout
from facthop.records import QUOTED
from facthop.text.periods import date_in_name, dates_in, is_before
from facthop.text.values import minutes_in
from facthop.text.words import key, trim, without_markup, words

IsOwnDate = Callable[[str], bool]
"""Says of a label, such as "Last updated" or "Deadline", whether it gives the date of its document."""

_OPENING_BLOCKS, _OPENING_LINES = 4, 12
_LONGEST_LINE = 200
_LONGEST_LABEL = 4  # words
_LINE = re.compile(r"[^\n]+")
_HEADERS = re.compile(r"(?:[-_ ]{3,}[^\n]*\n)?From:[^\n]+\n(?:[^\n]*\n){0,4}?(?:Date|Sent):(?P<date>[^\n]+)")


def document_date(name: str, layout: Layout, is_own_date: IsOwnDate | None) -> str:
    """The date in a field or line at its top; or else in its title or name; or else what the file says of itself."""
    if fields := list(_opening_dates(layout, is_own_date)):
        return max(fields)
    named = max(date_in_name(layout.title), date_in_name(name), key=len)
    return layout.date if layout.date.startswith(named) else named


def _opening_dates(layout: Layout, is_own_date: IsOwnDate | None) -> Iterator[str]:
    """The dates at the top of the document. Front matter is a run of rows, so it counts as one block."""
    blocks = [block for block in layout.blocks[:_OPENING_LINES] if block.kind != "note"]
    prose = [block for block in blocks if not block.cells][:_OPENING_BLOCKS]
    lines = [": ".join(b.cells[1]) for b in blocks if len(b.cells) == 2 and b.cells[0][1] == layout.title]
    for block in (block for block in prose if block.kind != "heading" and QUOTED not in block.parents):
        lines += layout.text[block.start : block.end].split("\n", _OPENING_LINES)[:_OPENING_LINES]
    for line in (without_markup(line) for line in lines if len(line) <= _LONGEST_LINE):
        label, colon, rest = line.partition(": ")
        value = re.sub(r"(?<=\d)T(?=\d)", " ", rest if colon else line)
        if len(dates := list(dates_in(value))) != 1:
            continue
        [(start, end, day)] = dates
        if not colon and len(day) > 4 and not key(value[:start] + value[end:]):
            yield day
        elif colon and len(words(label)) <= _LONGEST_LABEL and len(words(value[:start])) <= 1:
            yield from [day] * (key(label) == "date" or bool(is_own_date and is_own_date(label)))


def section_date(headings: str, of_document: str) -> str:
    """The date of the nearest heading that is a year or has a month, unless that lay ahead of the document."""
    for heading in reversed(headings.split(" / ")):
        dates = [day for *_, day in dates_in(heading) if len(day) > 4 or day == heading]
        if len(dates) == 1 and not is_before(of_document, dates[0]):
            return dates[0]
    return of_document


def with_quotes(layout: Layout) -> tuple[Layout, dict[int, str]]:
    """A mail with the earlier messages that it quotes as blocks of their own, and their dates by their starts.

    Those are the lines marked with ">", and all that follows a second set of headers or a line such as "On 3 March
    2025 at 10:00, Lio wrote:".
    """
    text, first = layout.text, next(iter(layout.blocks), None)
    if not first or not _HEADERS.search(text, first.start, first.end):
        return layout, {}
    blocks, dates, day, is_rest = [first], dict[int, str](), "", False
    for block in layout.blocks[1:]:
        if block.kind == "heading" and not block.level:  # an attachment
            is_rest = False
        runs: list[tuple[int, int, str | None]] = []
        for line in _LINE.finditer(text, block.start, block.end) if block.kind == "paragraph" else ():
            headers = _HEADERS.match(text, line.start())
            is_marked = text[line.end() : line.end() + 9].lstrip().startswith(">")
            opens = _is_attribution(line[0], is_marked)
            if headers or opens:
                day = next((found for *_, found in dates_in(headers["date"] if headers else line[0])), "")
                is_rest = is_rest or bool(headers) or not is_marked
            when = day if is_rest or opens or line[0].lstrip().startswith(">") else None
            is_same = runs and runs[-1][2] == when
            runs.append((runs.pop()[0] if is_same else line.start(), line.end(), when))
        for start, end, when in runs or [(block.start, block.end, day if is_rest else None)]:
            blocks += _part(block, text, start, end, when is not None)
            dates |= {} if when is None else {blocks[-1].start: when}
    return replace(layout, blocks=blocks), dates


def _is_attribution(line: str, is_marked: bool) -> bool:
    """Whether the line introduces a quoted mail. With no marks below, it must have an address or a time of day."""
    is_dated = line.rstrip().endswith(":") and len(line) <= _LONGEST_LINE and any(dates_in(line))
    return is_dated and (is_marked or "@" in line or minutes_in(line) is not None)


def _part(block: Block, text: str, start: int, end: int, is_quoted: bool) -> list[Block]:
    start, end = trim(text, start, end)
    return [replace(block, start=start, end=end, parents=(*block.parents, *[QUOTED] * is_quoted))] * (end > start)
