"""Reads the text and the rules of a picture. It needs the `ocr` extra."""

import os
import re
import threading
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from statistics import mean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facthop.errors import install_command
from facthop.formats.documents.layout import STRUCK
from facthop.formats.documents.pdf.geometry import Page, Rule, Span, joined_rules, on_baselines
from facthop.formats.documents.superscripts import superscript

LONGEST_SIDE = 2400  # pixels
UNSURE = "words that OCR was unsure of"
_MIN_CONFIDENCE = 0.6
_DETECTED_SIDE = 1400  # pixels; finding lines takes fewer than reading them
_STEEPEST = 5  # degrees of skew
_CAPITALS = 0.73  # their height, in font sizes
_RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_ENGINE = threading.Lock()  # it keeps each call's options

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]
_Area = tuple[int, int, int, int]  # left, top, right and bottom


def is_installed() -> bool:
    return all(find_spec(name) for name in ("rapidocr", "onnxruntime"))


def remedy() -> str:
    return f"install the ocr extra: {install_command('ocr')}"


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    threads = os.environ.get("FACTHOP_THREADS", "")
    options = {
        "Global.log_level": "critical",
        "Global.max_side_len": _DETECTED_SIDE,
        "Det.limit_type": "max",
        "EngineConfig.onnxruntime.intra_op_num_threads": int(threads) if threads.isdecimal() and int(threads) else -1,
    }
    return RapidOCR(params=options)


def recognise(grey: Pixels, number: int, scale: float) -> Page:
    """The picture as a page, set upright and straight. It has `scale` pixels to a point."""
    grey, areas = _upright(grey)
    page = Page(number, grey.shape[1] / scale, grey.shape[0] / scale)
    if not areas:
        return page
    tall = int(median(bottom - top for _, top, _, bottom in areas))
    marks = _ink(grey, tall)
    (horizontals, across), (verticals, down) = _rules(marks, 3 * tall), _rules(marks.T, tall)
    verticals = [rule for rule in verticals if _meets(rule, horizontals, tall)]
    is_rule = across | (down.T & _near(verticals, marks.shape))
    for line in areas:
        page.spans += _spans(grey, is_rule, _parts(grey, is_rule, line, verticals), page, scale)
    page.horizontals, page.verticals = (
        joined_rules(Rule(*(length / scale for length in rule)) for rule in rules) for rules in (horizontals, verticals)
    )
    usual = median(span.size for span in page.spans) if page.spans else 0
    for span in page.spans:
        span.size = usual if span.size < 1.22 * usual else span.size
    ordered = (span for line in on_baselines(page.spans) for span in sorted(line, key=lambda span: span.left))
    for order, span in enumerate(ordered):
        span.order = order
    return page


def _spans(grey: Pixels, is_rule: Mask, parts: list[tuple[_Area, bool]], page: Page, scale: float) -> list[Span]:
    """The text of a line's parts. One that is struck out has none, but leaves no gap in the line."""
    spans, gaps = [], []
    for area, is_struck in parts:
        text, score = _read(crop := _crop(grey, is_rule, area))
        left, right, baseline, size = (length / scale for length in _measured(crop, area))
        if is_struck:
            page.leave_out(STRUCK, text)
            gaps.append((left, right))
        elif score >= _MIN_CONFIDENCE:
            spans.append(Span(text, left, right, baseline, size, 0, is_recognised=True))
        elif text:
            page.leave_out(UNSURE, text)
    return spans + [replace(span, text="", left=left, right=right) for span in spans[:1] for left, right in gaps]


def _upright(grey: Pixels) -> tuple[Pixels, list[_Area]]:
    """The picture with its lines level and the right way up, and where they are."""
    quads = _lines(grey)
    wide, tall = (sum(abs(quad[2, axis] - quad[0, axis]) for quad in quads) for axis in (0, 1))
    if tall > wide:
        quads = _lines(grey := np.ascontiguousarray(np.rot90(grey)))
    if not quads:
        return grey, []
    import cv2

    height, width = grey.shape
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), _skew(grey), 1)
    level = cv2.warpAffine(grey, turn, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    grey = np.asarray(level, np.uint8)
    corners = [np.clip(quad @ turn[:, :2].T + turn[:, 2], 0, (width, height)).astype(int) for quad in quads]
    areas: list[_Area] = [(*some.min(0).tolist(), *some.max(0).tolist()) for some in corners]
    areas = sorted((a for a in areas if a[2] - a[0] > 2 and a[3] - a[1] > 2), key=lambda area: area[0] - area[2])
    samples = [
        grey[top:bottom, left : min(right, left + 10 * (bottom - top))] for left, top, right, bottom in areas[:3]
    ]
    if samples and (score := mean(_read(sample)[1] for sample in samples)) < 0.97:
        is_upside_down = mean(_read(sample[::-1, ::-1])[1] for sample in samples) > score
        if is_upside_down:
            flipped = [
                (width - right, height - bottom, width - left, height - top) for left, top, right, bottom in areas
            ]
            return np.ascontiguousarray(grey[::-1, ::-1]), flipped
    return grey, areas


def _lines(grey: Pixels) -> list[NDArray[np.float32]]:
    with _ENGINE:
        boxes = _engine()(grey, use_det=True, use_cls=False, use_rec=False).boxes
    return [] if boxes is None else list(boxes)


def _read(crop: Pixels) -> tuple[str, float]:
    """A line's text, and the model's confidence in it."""
    with _ENGINE:
        found = _engine()(np.ascontiguousarray(crop), use_det=False, use_cls=False, use_rec=True)
    text = " ".join(found.txts[0].split()) if found.txts else ""
    text = _RAISED.sub(lambda raised: superscript(text[: raised.start()], raised[0]), text)
    return text, float(found.scores[0]) if text else 0


def _skew(grey: Pixels) -> float:
    """The angle, in degrees, at which the ink falls most sharply into rows."""
    ys, xs = np.nonzero(_ink(grey, 30)[:, ::3])

    def sharpness(angle: float) -> float:
        rows = np.rint(ys - 3 * xs * np.tan(np.radians(angle))).astype(int)
        return float((np.bincount(rows - rows.min(initial=0)).astype(float) ** 2).sum())

    coarse = max(np.arange(-_STEEPEST, _STEEPEST + 0.1, 0.25).tolist(), key=sharpness)
    return float(max((coarse + np.arange(-4, 5) / 20).tolist(), key=lambda angle: (sharpness(angle), -abs(angle))))


def _ink(grey: Pixels, tall: int) -> Mask:
    """What is darker than the paper around it. Shaded areas are paper."""
    import cv2

    kernel = np.ones((max(tall // 3, 3) | 1,) * 2, np.uint8)
    return np.asarray(cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, kernel) > 40)


def _rules(marks: Mask, shortest: int) -> tuple[list[Rule], Mask]:
    """The horizontal rules in pixels, and the pixels that they cover."""
    import cv2

    thick = cv2.dilate(np.ascontiguousarray(marks, np.uint8), np.ones((3, 1), np.uint8))
    long = cv2.morphologyEx(thick, cv2.MORPH_OPEN, np.ones((1, shortest | 1), np.uint8))
    boxes = cv2.connectedComponentsWithStats(long)[2][1:].tolist()
    return [Rule(y + height / 2, x, x + width) for x, y, width, height, _ in boxes], np.asarray(long > 0)


def _meets(rule: Rule, horizontals: list[Rule], tall: int) -> bool:
    """Whether a vertical stroke is a table's, and no large letter's."""
    crossed = sum(rule.start - 4 < h.at < rule.end + 4 and h.start - 4 < rule.at < h.end + 4 for h in horizontals)
    return crossed > 1 or rule.end - rule.start > (1.3 if crossed else 5) * tall


def _near(verticals: list[Rule], shape: tuple[int, ...]) -> Mask:
    near = np.zeros(shape, bool)
    for rule in verticals:
        near[int(rule.start) : int(rule.end), max(int(rule.at) - 5, 0) : int(rule.at) + 6] = True
    return near


def _crop(grey: Pixels, is_rule: Mask, area: _Area) -> Pixels:
    """The area in dark on light, without rules."""
    window = np.s_[area[1] : area[3], area[0] : area[2]]
    paper = int(np.median(grey[window]))
    crop = np.where(is_rule[window], paper, grey[window]).astype(np.uint8)
    return 255 - crop if int(crop.max()) - paper > paper - int(crop.min()) else crop


def _letters(crop: Pixels) -> Mask:
    return np.asarray(crop < (np.median(crop) + crop.min()) / 2)


def _parts(grey: Pixels, is_rule: Mask, area: _Area, verticals: list[Rule]) -> list[tuple[_Area, bool]]:
    """A line's area, cut at rules and wide gaps and around what is struck out, and whether each part is that.
    The model runs neighbouring cells together."""
    left, top, right, bottom = area
    filled = np.flatnonzero(_letters(_crop(grey, is_rule, area)).any(0)) + left
    if not len(filled):
        return []
    strikes = _strikes(_letters(_crop(grey, np.zeros_like(is_rule), area)), left, bottom - top)
    cuts = {int(filled[n] + filled[n + 1]) // 2 for n in np.flatnonzero(np.diff(filled) > 0.75 * (bottom - top))}
    cuts |= {int(r.at) for r in verticals if filled[0] < r.at < filled[-1] and r.start < (top + bottom) / 2 < r.end}
    cuts |= {end for strike in strikes for end in strike}
    margin, parts = (bottom - top) // 4, []
    for start, end in pairwise([left, *sorted(cuts), right]):
        if len(inked := filled[(start <= filled) & (filled < end)]):
            part = max(int(inked[0]) - margin, start), top, min(int(inked[-1]) + 1 + margin, end), bottom
            parts.append((part, any(first <= start < last for first, last in strikes)))
    return parts


def _strikes(letters: Mask, left: int, tall: int) -> list[tuple[int, int]]:
    """The stretches of a line in which a stroke has letters both above and below it."""
    thick = letters[1:] | letters[:-1]
    changes = np.argwhere(np.diff(thick, axis=1, prepend=False, append=False)).reshape(-1, 4)
    found: list[tuple[int, int]] = []
    for row, start, _, end in sorted(
        changes[changes[:, 3] - changes[:, 1] > 1.5 * tall].tolist(), key=lambda c: c[1] - c[3]
    ):
        reach = max(tall // 8, 3)
        sides = letters[max(row - reach, 0), start:end], letters[min(row + 1 + reach, len(thick)), start:end]
        is_new = all(end + left <= first or last <= start + left for first, last in found)
        if is_new and all(0.15 < side.mean() < 0.8 for side in sides):
            found.append((start + left, end + left))
    return found


def _measured(crop: Pixels, area: _Area) -> tuple[float, float, float, float]:
    """The left, right, baseline and font size of the text in a crop."""
    letters = _letters(crop)
    if not letters.any():
        return area[0], area[2], area[3], area[3] - area[1]
    columns, rows = np.flatnonzero(letters.any(0)), letters.sum(1)
    margin = len(rows) // 4  # where the lines above and below may reach in
    top = bottom = margin + int(rows[margin : len(rows) - margin].argmax())
    dense = 0.3 * rows[top]
    while top and rows[top - 1]:
        top -= 1
    while bottom + 1 < len(rows) and rows[bottom + 1]:
        bottom += 1
    baseline = top + 1 + int(np.flatnonzero(rows[top : bottom + 1] >= dense)[-1])
    return area[0] + int(columns[0]), area[0] + int(columns[-1]) + 1, area[1] + baseline, (baseline - top) / _CAPITALS
