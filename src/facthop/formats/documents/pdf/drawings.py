"""What a page draws besides text: rules, shading and pictures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, repeat

from pypdfium2 import raw

from facthop.formats.documents.pdf import pdfium
from facthop.formats.documents.pdf.geometry import Box, Rule
from facthop.formats.documents.pdf.pdfium import Matrix, fast

_THICKEST_RULE = 3.2
_MAX_SEGMENTS = 40_000  # on a page; past that it is a map or a plot
_DEEPEST_FORM = 16
_OUTLINE_SEGMENTS = 8  # a filled path with more may be a letter

Point = tuple[float, float]


@dataclass
class Drawings:
    """A page's graphics. `layers` is each text object's place in painting, and `covers` are opaque rectangles with
    theirs."""

    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    shades: list[Box] = field(default_factory=list)
    backdrops: list[Box] = field(default_factory=list)  # all that white text would show on
    pictures: list[Box] = field(default_factory=list)
    covers: list[tuple[int, Box]] = field(default_factory=list)
    layers: dict[int, int] = field(default_factory=dict)
    outlines: int = 0  # segments of filled shapes
    segments: int = 0

    def add_rule(self, box: Box) -> None:
        if box.right - box.left >= box.bottom - box.top:
            self.horizontals.append(Rule((box.top + box.bottom) / 2, box.left, box.right))
        else:
            self.verticals.append(Rule((box.left + box.right) / 2, box.top, box.bottom))


def drawings_of(page: int, upright: Matrix) -> Drawings:
    drawings = Drawings()
    objects = pdfium.results("FPDFPage_GetObject", repeat(page), range(fast("FPDFPage_CountObjects")(page)))
    for layer, (item, kind, matrix) in enumerate(_leaves(objects, upright, 0)):
        if kind == raw.FPDF_PAGEOBJ_TEXT:
            drawings.layers[item] = layer
        elif bounds := pdfium.floats(4, "FPDFPageObj_GetBounds", item):
            box = pdfium.moved_box(bounds, matrix)
            if kind == raw.FPDF_PAGEOBJ_PATH:
                _add_path(drawings, item, box, matrix, layer)
            elif _is_thin(box):
                drawings.add_rule(box)
            else:
                drawings.backdrops.append(box)
                drawings.pictures += [box] * (kind == raw.FPDF_PAGEOBJ_IMAGE)
    return drawings


def _leaves(objects: list[int], matrix: Matrix, depth: int) -> Iterator[tuple[int, int, Matrix]]:
    """Each object with its type and its parent's matrix, those inside form objects included."""
    for item, kind in zip(objects, map(fast("FPDFPageObj_GetType"), objects), strict=True):
        if kind != raw.FPDF_PAGEOBJ_FORM:
            yield item, kind, matrix
        elif depth < _DEEPEST_FORM:
            inner = [fast("FPDFFormObj_GetObject")(item, n) for n in range(fast("FPDFFormObj_CountObjects")(item))]
            yield from _leaves(inner, _matrix(item, matrix), depth + 1)


def _matrix(item: int, parent: Matrix) -> Matrix:
    return pdfium.product(pdfium.record(6, "FPDFPageObj_GetMatrix", item), parent)


def _is_thin(box: Box) -> bool:
    return min(box.right - box.left, box.bottom - box.top) <= _THICKEST_RULE


def _add_path(drawings: Drawings, path: int, bounds: Box, parent: Matrix, layer: int) -> None:
    is_filled, is_stroked = pdfium.integers(2, "FPDFPath_GetDrawMode", path) or (0, 0)
    count = fast("FPDFPath_CountSegments")(path)
    *fill, alpha = pdfium.integers(4, "FPDFPageObj_GetFillColor", path) or (0, 0, 0, 255)
    is_coloured = bool(is_filled and alpha) and min(fill) < pdfium.WHITE
    if _is_thin(bounds) and count <= _OUTLINE_SEGMENTS:
        if is_stroked or is_coloured:
            drawings.add_rule(bounds)
        return
    drawings.backdrops += [bounds] * is_coloured
    drawings.outlines += count * (is_coloured and count > _OUTLINE_SEGMENTS)
    drawings.segments += count
    if drawings.segments > _MAX_SEGMENTS:
        return
    for points in _subpaths(path, count, _matrix(path, parent)):
        sides = [_between(start, end) for start, end in pairwise(points) if start and end]
        straight = [side for side in sides if min(side.right - side.left, side.bottom - side.top) < 0.6]
        if is_stroked:
            for side in straight:
                drawings.add_rule(side)
        if not (is_filled and len(straight) == len(points) - 1 and 3 <= len(straight) <= 5):
            continue
        box = _between(*(point for point in points if point))
        if _is_thin(box):
            if is_coloured:
                drawings.add_rule(box)
            continue
        drawings.shades += [box] * is_coloured
        if count <= 6 and _is_opaque(path):
            drawings.covers.append((layer, box))


def _is_opaque(path: int) -> bool:
    clip = fast("FPDFPageObj_GetClipPath")(path)
    return not fast("FPDFPageObj_HasTransparency")(path) and fast("FPDFClipPath_CountPaths")(clip) <= 0


def _between(*points: Point) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs), max(ys))


def _subpaths(path: int, count: int, matrix: Matrix) -> list[list[Point | None]]:
    """The corners of each subpath, with None where a curve lies between two."""
    subpaths: list[list[Point | None]] = []
    for number in range(count):
        segment = fast("FPDFPath_GetPathSegment")(path, number)
        kind = fast("FPDFPathSegment_GetType")(segment)
        x, y = pdfium.floats(2, "FPDFPathSegment_GetPoint", segment) or (0, 0)
        if kind == raw.FPDF_SEGMENT_MOVETO or not subpaths:
            subpaths.append([])
        points = subpaths[-1]
        points += [None] * (kind == raw.FPDF_SEGMENT_BEZIERTO) + [pdfium.moved(x, y, matrix)]
        if fast("FPDFPathSegment_GetClose")(segment) and points[0] != points[-1]:
            points.append(points[0])
    return subpaths
