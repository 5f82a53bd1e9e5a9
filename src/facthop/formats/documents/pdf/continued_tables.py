"""Joins the parts of a table that goes on over a page's end, or in the next column."""

import re

from facthop.formats.documents.pdf.geometry import Line, Page
from facthop.formats.documents.pdf.table import WORDS, Column, PlacedCell, PlacedTable, Row
from facthop.formats.documents.pdf.unruled_tables import Item, table_or_lines
from facthop.formats.documents.tables.grid import shape_of
from facthop.text.words import words

_MAX_BEFORE, _MAX_AFTER = 4, 3  # lines between the parts: under the first, and above the second
_CONTINUED = re.compile(r"\bcont(?:inued|inuation|['’]?d)?\b", re.IGNORECASE)
_PAGE = re.compile(r"\bpage \d+(?: of \d+)?", re.IGNORECASE)
_TALLEST_CELL = 200  # rows
_NEAR = 4.0  # points
_LOW, _FOOT = 0.7, 0.94  # of the page's height


def joined_tables(pages: list[Page], flows: list[list[Item]], warnings: list[str]) -> list[tuple[int, Item]]:
    """The items of each page's flow, with its number. A table's later rows are moved into its first part, and what
    only looked like a table is lines again."""
    items: list[tuple[Page, Item]] = []
    table: PlacedTable | None = None
    last_page, known, between = 0, list[Line](), list[tuple[int, Line]]()
    openings = {
        p.number: [i for i in flow[:_MAX_AFTER] if isinstance(i, Line)] for p, flow in zip(pages, flows, strict=True)
    }
    for page, item in ((page, item) for page, flow in zip(pages, flows, strict=True) for item in flow):
        if table and isinstance(item, PlacedTable) and len(between) <= _MAX_BEFORE + _MAX_AFTER:
            titles = [line for number, line in between if number == page.number and line.baseline < item.top]
            is_near = len(titles) <= _MAX_AFTER and len(between) - len(titles) <= _MAX_BEFORE
            is_next = page.number == last_page + 1 or (page.number == last_page and item.top < table.top)
            if is_near and is_next and _join(table, item, titles, known, page, warnings):
                last_page, between = page.number, []
                continue
        for part in [item] if isinstance(item, Line) or _is_lone_header(item, page) else table_or_lines(item, page):
            items.append((page, part))
            if isinstance(part, Line):
                between.append((page.number, part))
            else:
                table, known = part, [*openings[page.number], *(line for _, line in between[-_MAX_AFTER:])]
                last_page, between = page.number, []
    return [
        (page.number, part)
        for page, item in items
        for part in (item.lines if isinstance(item, PlacedTable) and _is_lone_header(item, page) else [item])
    ]


def _is_lone_header(table: PlacedTable, page: Page) -> bool:
    """Whether it is one row of names at the foot of a page, whose table may follow on the next."""
    is_row = not table.is_ruled and len(table.rows) == len(table.records) == 1 and not table.rows[0].has_numbers
    is_named = table.has_styled_header or len(table.columns) > 2
    return (
        is_row and is_named and _LOW < table.bottom / page.height < _FOOT and not table.rows[0].texts[0].endswith(":")
    )


def _join(
    table: PlacedTable, part: PlacedTable, titles: list[Line], known: list[Line], page: Page, warnings: list[str]
) -> bool:
    """Append the part if it continues the table. `known` are the lines above the table, and `titles` the part's."""
    if table.is_form or part.is_form or not table.records:
        return False
    repeated = _repeated(table, part)
    places = _places(table, part)
    if places is None and repeated and len(part.columns) == len(table.columns):
        places = list(range(len(table.columns)))
    if places is None:
        return False
    size = table.records[-1].entries[0].phrases[0].size
    new = [] if any(_CONTINUED.search(line.text) for line in titles) else [t for t in titles if _is_new(t, known)]
    if repeated and new:
        return False
    if not repeated:
        if not _goes_on(table, part, places, is_renamed=any(line.is_bold or line.size > 1.1 * size for line in new)):
            return False
        is_plain, is_cut = (
            not (_is_typed(table, part, places) or table.has_styled_header),
            table.bottom > _LOW * page.height,
        )
        if is_plain and new and not is_cut and len(part.records) > 1:
            return False
        if (is_plain and not is_cut) or (new and (is_plain or not is_cut)):
            warnings.append(f"the table on page {page.number} has no header, so it is read under the one before it")
    rows = part.rows[repeated:]
    for entry in (entry for row in rows for entry in row.entries):
        entry.first, entry.last = places[entry.first], places[entry.last]
    if rows and len(table.records) > 1:
        rows = _with_broken_row_whole(table, rows)
    if len(part.columns) == len(table.columns):
        table.columns = part.columns if repeated or _shift(table, part) else _union(table.columns, part.columns)
    table.rows += rows
    table.top, table.bottom = part.top, part.bottom
    return True


def _is_new(title: Line, known: list[Line]) -> bool:
    """Whether a line above a part says something else than any line above the table did."""
    title_words, *others = (words(_PAGE.sub("", line.text)) for line in (title, *known))
    return bool(title_words) and title_words not in others


def _union(one: list[Column], other: list[Column]) -> list[Column]:
    return [(min(a, c), max(b, d)) for (a, b), (c, d) in zip(one, other, strict=True)]


def _repeated(table: PlacedTable, part: PlacedTable) -> int:
    """How many of the part's first rows repeat the table's."""
    count = 0
    while count < min(len(table.rows), len(part.rows)) and table.rows[count].texts == part.rows[count].texts:
        count += 1
    return count


def _shift(table: PlacedTable, part: PlacedTable) -> float:
    """How far the part is moved sideways, on a facing page or in another column."""
    if len(table.columns) != len(part.columns):
        return 0
    shift = part.columns[0][0] - table.columns[0][0]
    pairs = zip(table.columns, part.columns, strict=True)
    is_moved = all(min(abs(c - a - shift), abs(d - b - shift)) < _NEAR for (a, b), (c, d) in pairs)
    return shift if is_moved and abs(shift) > _NEAR else 0


def _places(table: PlacedTable, part: PlacedTable) -> list[int] | None:
    """The table's column for each of the part's; None if they do not line up."""
    if not table.columns or not part.columns:
        return None
    if _shift(table, part):
        return list(range(len(table.columns)))
    places = []
    for left, right in part.columns:
        overlaps = [min(right, b) - max(left, a) for a, b in table.columns]
        place = overlaps.index(max(overlaps))
        a, b = table.columns[place]
        offsets = abs(left - a), abs(right - b), abs(left + right - a - b) / 2
        is_inside = table.is_ruled and not part.is_ruled and a - _NEAR < left and right < b + _NEAR
        if not (is_inside or (max(offsets) if table.is_ruled and part.is_ruled else min(offsets)) < _NEAR):
            break
        places.append(place)
    else:
        return places if len(set(places)) == len(places) and 2 * len(places) >= len(table.columns) else None
    # Each page's columns may be as wide as their own text.
    is_same = len(part.columns) == len(table.columns) > 2 and _is_typed(table, part, list(range(len(part.columns))))
    is_headed = len(table.records) == 1 and len(part.columns) == len(table.columns) and table.has_styled_header
    return list(range(len(part.columns))) if is_same or is_headed else None


def _goes_on(table: PlacedTable, part: PlacedTable, places: list[int], *, is_renamed: bool) -> bool:
    """Whether the part starts with data, and not with a header of its own."""
    if not part.records:
        return not is_renamed
    first = part.records[0]
    if len(table.records) == 1:
        return not (first.is_bold or is_renamed or table.records[0].has_numbers or part.has_typed_header)
    if part.has_styled_header and not first.has_numbers:
        return False
    if _is_typed(table, part, places):
        return True
    shares_names = bool(set(first.texts) & set(table.records[0].texts))
    return not (shares_names or part.has_typed_header or (is_renamed and not table.has_styled_header))


def _is_typed(table: PlacedTable, part: PlacedTable, places: list[int]) -> bool:
    """Whether the part's first row has numbers, dates or full names just where the table's data has them."""
    header = {entry.first: shape_of(entry.text) for entry in table.records[0].entries}
    found = []
    for entry in part.records[0].entries if part.records else ():
        shapes, shape = table.shapes(column := places[entry.first]), shape_of(entry.text)
        if shape and shapes and 3 * sum(other in WORDS for other in shapes) < len(shapes):
            found.append(shape in shapes)
        elif shape and set(shapes) == {"name"} and "name" not in header.values():
            found.append(shape == "name" and column in header)
    return bool(found) and all(found)


def _with_broken_row_whole(table: PlacedTable, rows: list[Row]) -> list[Row]:
    """The rows, with one that the page's end cut in two joined to its start. A merged cell goes on below the cut."""
    first = rows[0]
    above = {entry.first: entry for entry in table.rows[-1].entries}
    if not first.entries:
        return rows
    is_partial = len(first.entries) < len(above) and all(entry.first in above for entry in first.entries)
    is_lower = any(entry.text[0].islower() and " " in above[entry.first].text for entry in first.entries if is_partial)
    is_keyless = first.entries[0].first > 0 and (len(first.entries) == 1 or 0 in above)
    if is_partial and not first.has_numbers and (is_lower or is_keyless):
        for entry in first.entries:
            above[entry.first].phrases += entry.phrases
        return rows[1:]
    reaching: list[PlacedCell] = [
        entry
        for number, row in enumerate(reversed(table.rows[-_TALLEST_CELL:]), 1)
        for entry in row.entries
        if entry.rows == number > 1
    ]
    for entry in reaching:
        for row in rows:
            if any(other.first <= entry.first <= other.last for other in row.entries):
                break
            entry.rows += 1
    return rows
