"""Finds the tables whose cells are boxed in by rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from facthop.formats.documents.pdf.geometry import Box, Page, Phrase, Rule, lines_of, phrases_of
from facthop.formats.documents.pdf.table import ITEM_NUMBER, PlacedCell, PlacedTable, Row
from facthop.formats.documents.pdf.table_rows import group_rows, joined, stacked_runs
from facthop.formats.documents.tables.grid import is_numeric

_NEAR = 3.0  # points
_MAX_SQUARES = 20_000  # more is squared paper
_MIN_FILLED = 0.12  # of the cells; fewer is a chart
_MAX_LINES = 25  # in a cell; more is a page that was laid out with a table


@dataclass
class _Mesh:
    """Rules that touch, and the places where they part columns and rows."""

    horizontals: list[Rule]
    verticals: list[Rule]
    xs: list[float]
    ys: list[float]

    @property
    def box(self) -> Box:
        return Box(self.xs[0], self.ys[0], self.xs[-1], self.ys[-1])

    def walls(self, row: int) -> list[int]:
        """The edges of the row's cells, as indices of `xs`."""
        y = (self.ys[row] + self.ys[row + 1]) / 2
        inner = {_index(self.xs, rule.at) for rule in self.verticals if rule.start < y < rule.end}
        return sorted({0, *inner, len(self.xs) - 1})

    def roofs(self, row: int) -> list[Rule]:
        return [rule for rule in self.horizontals if abs(rule.at - self.ys[row]) <= _NEAR + 0.01]


def ruled_tables(page: Page, phrases: list[Phrase]) -> tuple[list[PlacedTable], list[Phrase]]:
    """The tables, and the phrases that are in none. A table in another's cell is a table of its own."""
    tables = []
    for mesh in sorted(_meshes(page), key=lambda mesh: mesh.box.area):
        for rows in _sections(mesh):
            if table := _table(mesh, rows, phrases, page):
                used = set(table.phrases)
                phrases = [phrase for phrase in phrases if phrase not in used]
                tables.append(_as_form(table) or table)
    return tables, phrases


def _meshes(page: Page) -> Iterator[_Mesh]:
    horizontals, verticals = sorted(page.horizontals), page.verticals
    heights = [rule.at for rule in horizontals]
    parents = list(range(len(horizontals)))

    def root(number: int) -> int:
        while parents[number] != number:
            parents[number] = number = parents[parents[number]]
        return number

    touched = []
    for rule in verticals:
        level = range(bisect_left(heights, rule.start - _NEAR), bisect_right(heights, rule.end + _NEAR))
        touched.append([n for n in level if horizontals[n].start - _NEAR <= rule.at <= horizontals[n].end + _NEAR])
        for number in touched[-1][1:]:
            parents[root(number)] = root(touched[-1][0])
    groups: dict[int, tuple[list[Rule], list[Rule]]] = {}
    for number, rule in enumerate(horizontals):
        groups.setdefault(root(number), ([], []))[0].append(rule)
    for rule, numbers in zip(verticals, touched, strict=True):
        if numbers:
            groups[root(numbers[0])][1].append(rule)
    loose = [rule for rule, numbers in zip(verticals, touched, strict=True) if not numbers]
    for across, down in groups.values():
        if not down:
            continue
        top, bottom, places = min(r.start for r in down), max(r.end for r in down), {round(r.at) for r in down}
        down += [rule for rule in loose if round(rule.at) in places and top < rule.start and rule.end < bottom]
        xs = _edges([*(rule.at for rule in down), min(r.start for r in across), max(r.end for r in across)])
        ys = _edges([*(rule.at for rule in across), *(end for rule in down for end in (rule.start, rule.end))])
        if len(xs) > 2 and len(ys) > 2 and len(xs) * len(ys) <= _MAX_SQUARES:
            yield _Mesh(across, down, xs, ys)


def _edges(places: list[float]) -> list[float]:
    """The places, with near ones as one. They are where rules lie and where they end, as a table may have no frame."""
    edges: list[float] = []
    for place in sorted(places):
        if not edges or place - edges[-1] > _NEAR:
            edges.append(place)
    return edges


def _index(edges: list[float], place: float) -> int:
    return max(bisect_right(edges, place + 0.01) - 1, 0)


def _sections(mesh: _Mesh) -> Iterator[range]:
    """The rows of each table in one frame, which may hold several, as an invoice's does. A row starts another if its
    walls fit no row's above."""
    start, known = 0, set[int]()
    for row in range(len(mesh.ys) - 1):
        walls = set(mesh.walls(row))
        if walls - known and known - walls:
            yield range(start, row)
            start, known = row, set()
        known |= walls
    yield range(start, len(mesh.ys) - 1)


def _table(mesh: _Mesh, numbers: range, phrases: list[Phrase], page: Page) -> PlacedTable | None:
    walls = {number: mesh.walls(number) for number in numbers}
    parted = [number for number in numbers if len(walls[number]) > 2]
    if len(parted) < 2:  # one row of boxes is read as text that lines up
        return None
    numbers = range(parted[0], parted[-1] + 1)  # a title or a remark across the frame is prose
    edges = sorted({wall for number in numbers for wall in walls[number]})
    xs, ys = [mesh.xs[edge] for edge in edges], mesh.ys[numbers.start : numbers.stop + 1]
    rows = [Row([], page.number, _is_shaded(page, xs, *pair)) for pair in pairwise(ys)]
    squares: list[dict[int, PlacedCell]] = []
    for row, number in zip(rows, numbers, strict=True):
        row.entries = [PlacedCell(first, after - 1, []) for first, after in pairwise(map(edges.index, walls[number]))]
        squares.append({column: entry for entry in row.entries for column in range(entry.first, entry.last + 1)})
    box = Box(xs[0], ys[0], xs[-1], ys[-1])
    for phrase in phrases_of(lines_of(phrase for phrase in phrases if box.contains(*phrase.middle))):
        x = min(phrase.left + phrase.size, phrase.middle[0])  # its start, since a long text may run over the wall
        squares[_index(ys[:-1], phrase.middle[1])][_index(xs[:-1], x)].phrases.append(phrase)
    for row, number, (above, square) in zip(rows[1:], numbers[1:], pairwise(squares), strict=True):
        roofs = mesh.roofs(number)
        for entry in list(row.entries):
            x, upper = (xs[entry.first] + xs[entry.last + 1]) / 2, above[entry.first]
            if not any(roof.start < x < roof.end for roof in roofs) and _is_merged(upper, entry):
                upper.phrases += entry.phrases
                upper.rows += 1
                row.entries.remove(entry)
                square |= dict.fromkeys(range(entry.first, entry.last + 1), upper)
    count = sum(len(row.entries) for row in rows)
    for row in rows:
        row.entries = [part for entry in row.entries if entry.phrases for part in _unmerged(entry, xs)]
    table = PlacedTable(rows, list(pairwise(xs)), ys[0], ys[-1], is_ruled=True)
    if sum(len(row.entries) for row in rows) < _MIN_FILLED * count or not table.records or _has_more_columns(table):
        return None
    merged = {n + k for n, row in enumerate(rows) for e in row.entries if e.rows > 1 for k in range(e.rows)}
    table.rows = [part for n, row in enumerate(rows) for part in ([row] if n in merged else _parted(row, len(rows)))]
    if any(len(entry.phrases) > _MAX_LINES for row in table.rows[:1] for entry in row.entries):
        return None
    _add_header_above(table, phrases)
    return table


def _is_merged(upper: PlacedCell, lower: PlacedCell) -> bool:
    """Whether two cells with no rule between them are one. They are not if each has a text of its own."""
    if (upper.first, upper.last) != (lower.first, lower.last):
        return False
    if not (upper.phrases and lower.phrases):
        return True
    last, first = upper.phrases[-1], lower.phrases[0]
    return first.baseline - last.baseline < 1.35 * first.size and not (is_numeric(last.text) and is_numeric(first.text))


def _unmerged(entry: PlacedCell, xs: list[float]) -> list[PlacedCell]:
    """A wide cell as several, if it has a text in each of its columns. It then only lacks its walls."""
    if entry.first == entry.last:
        return [entry]
    parts = [
        PlacedCell(_index(xs, p.left + _NEAR), _index(xs, p.right - _NEAR), [p], entry.rows) for p in entry.phrases
    ]
    places = {(part.first, part.last) for part in parts}
    return joined([parts]) if places == {(n, n) for n in range(entry.first, entry.last + 1)} else [entry]


def _is_shaded(page: Page, xs: list[float], top: float, bottom: float) -> bool:
    return all(any(shade.contains(x, (top + bottom) / 2) for shade in page.shades) for x in (xs[0] + 9, xs[-1] - 9))


def _has_more_columns(table: PlacedTable) -> bool:
    """Whether most rows have a cell with phrases side by side, so that the rules part only some of the columns."""

    def is_several(entry: PlacedCell) -> bool:
        pairs = pairwise(entry.phrases)
        return any(a.right < b.left and abs(a.baseline - b.baseline) < 2 and not _is_lead(a, b) for a, b in pairs)

    return 2 * sum(any(map(is_several, row.entries)) for row in table.records) > len(table.records)


def _is_lead(phrase: Phrase, following: Phrase) -> bool:
    is_item = bool(ITEM_NUMBER.fullmatch(phrase.text)) and not is_numeric(following.text)
    return is_item or phrase.text.endswith(":") or following.is_value


def _parted(row: Row, count: int) -> list[Row]:
    """One of `count` rows of boxes as several, where only the header and the total are ruled off, or only groups."""
    owners = {phrase: entry for entry in row.entries for phrase in entry.phrases}
    if len(row.entries) < 2 or len(lines := lines_of(owners)) < 2:
        return [row]
    cells = [joined([[PlacedCell(owners[p].first, owners[p].last, [p]) for p in line.phrases]]) for line in lines]
    groups = group_rows(lines, cells, [False] * len(lines))
    parts = [Row(joined([cells[line] for line in group]), row.page) for group in groups]
    records = [part for part in parts if len(part.entries) > 1]
    is_keyed = sum(part.entries[0].first == row.entries[0].first for part in records) > 1
    is_by_lines = not stacked_runs(lines) and not lines[0].phrases[0].is_recognised  # a wrapped cell is drawn in one go
    is_body = len(records) > (3 if is_by_lines else 2) if count > 3 else len(records) > 2 - is_by_lines
    is_body = is_body and (
        is_by_lines or (count <= 3 and all(len(part.entries) == len(row.entries) for part in records))
    )
    return parts if is_keyed and (is_body or sum(part.has_numbers for part in records) > 1) else [row]


def _add_header_above(table: PlacedTable, phrases: list[Phrase]) -> None:
    """Adds the columns' names, if they are just above the frame."""
    xs = [left for left, _ in table.columns]
    near = Box(xs[0] - _NEAR, table.top - 20, table.columns[-1][1] + _NEAR, table.top)
    lines = lines_of(phrase for phrase in phrases if near.contains(*phrase.middle))
    if not lines or table.has_styled_header or table.has_typed_header:
        return
    entries = [PlacedCell(_index(xs, p.left + _NEAR), _index(xs, p.right - _NEAR), [p]) for p in lines[-1].phrases]
    is_named = len({entry.first for entry in entries}) == len(entries) >= max(len(xs) - 1, 2)
    if is_named and all(entry.first == entry.last and not is_numeric(entry.text) for entry in entries):
        table.rows.insert(0, Row(entries, table.rows[0].page, is_set_off=True))
        table.top = near.top


def _as_form(table: PlacedTable) -> PlacedTable | None:
    """The table as labels and values, if each box holds its own label above or before its value."""
    entries = [entry for row in table.rows for entry in row.entries]
    pairs = [(entry, count) for entry in entries if (count := _label_length(entry.phrases))]
    if not any(entry in table.records[0].entries for entry, _ in pairs) or 2 * len(pairs) <= len(entries):
        return None
    counts, page = dict(pairs), table.rows[0].page
    parts = [
        (entry.phrases[: counts.get(entry)], entry.phrases[counts.get(entry, len(entry.phrases)) :])
        for entry in entries
    ]
    rows = [Row([PlacedCell(n, n, some) for n, some in enumerate(part) if some], page) for part in parts]
    return PlacedTable(rows, [], table.top, table.bottom, is_form=True, is_ruled=True)


def _label_length(phrases: list[Phrase]) -> int:
    first = phrases[0]
    for count, phrase in enumerate(phrases[1:3], 1):
        is_unlike = phrase.size > 1.1 * first.size or (first.is_bold and not phrase.is_bold) or phrase.is_value
        if not first.is_value and (is_unlike or phrases[count - 1].text.endswith(":")):
            return count
    return 0
