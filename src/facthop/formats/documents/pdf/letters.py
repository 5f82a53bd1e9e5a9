"""A page's letters as spans, without those that a reader does not see or sees struck out."""

import ctypes
import re
from itertools import repeat

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

from facthop.formats.documents.layout import HIDDEN, STRUCK
from facthop.formats.documents.pdf import pdfium
from facthop.formats.documents.pdf.drawings import Drawings
from facthop.formats.documents.pdf.geometry import STRETCHED, Box, Page, Rule, Span
from facthop.formats.documents.pdf.pdfium import Floats, Matrix, fast, outputs, results

UNREADABLE = "unreadable text"
_REASONS = ["", HIDDEN, STRUCK, UNREADABLE]
_GAP = 0.4  # font sizes; a wider one ends a span, unless it is a stretched space
_STRIDE = 8  # letters
_SAMPLE = 9  # spaces
_MIN_VOWELS = 0.2  # of the letters of a text
_MAX_UNREADABLE = 0.3
_LAYOUT_CODES = "\2\t\n\r"
_TILT = 0.1  # of a quarter turn
_LEADER = re.compile(r"[.·…_\-=─━═](?:(?<=[.·…]) ?(?:[.·…] ?){2,}[.·…]|(?<=…)…+|(?<=_)__+|(?<![.·…_])[-=─━═]{4,})")
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi\b|^(?:\w{6}\+)?(?:cm|sf)bx", re.IGNORECASE)
# 2 and FFFE are PDFium's marks for a hyphen at a line's end.
_SPELLINGS = {2: "-", 0xAD: "-", 0xFFFE: "-"} | {
    0xFB00 + n: letters for n, letters in enumerate(["ff", "fi", "fl", "ffi", "ffl", "st", "st"])
}
_BLANK = re.compile(r"[\0\1\3-\x20\x7f-\xa0\u2000-\u200b\u202f\u3000\ufeff\uffff]+")
_IS_INK = np.ones(0x10001, bool)  # by code point; the last stands for all higher ones
_IS_INK[[ord(char) for blank in _BLANK.findall("".join(map(chr, range(0x10000)))) for char in blank]] = False

Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


class Letters:
    """The letters of a page that are not white space, in PDFium's order, which is nearly that of drawing.

    A run is the letters of one text object, which share a font, a size and a baseline.
    """

    def __init__(self, text_page: int) -> None:
        self._page, page = text_page, repeat(text_page)
        self._text = _LEADER.sub(lambda dots: "\t" * len(dots[0]), _text_of(text_page))
        codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        self._places = np.flatnonzero(_IS_INK[np.minimum(codes, 0x10000)])
        objects = _objects_of(text_page, self._places)
        self._starts = np.ones(len(objects), bool)
        self._starts[1:] = objects[1:] != objects[:-1]
        self._runs = np.cumsum(self._starts) - 1
        self._objects: list[int] = objects[self._starts].tolist()
        firsts, count = self._places[self._starts].tolist(), len(self._objects)
        self._boxes = outputs("FPDFText_GetLooseCharBox", np.float32, (len(objects), 1, 4), page, self._places.tolist())
        self._origins = outputs("FPDFText_GetCharOrigin", np.float64, (count, 2, 1), page, firsts)
        a, b, c, d, _, _ = outputs("FPDFText_GetMatrix", np.float32, (count, 1, 6), page, firsts).T
        sizes = np.array(results("FPDFText_GetFontSize", page, firsts), float)
        self._sizes = np.fmin(np.fmax(abs(sizes * (a * d - b * c)) / np.fmax(np.hypot(a, b), 1e-9), 0.1), 1e4)
        self._angles = np.arctan2(b * sizes, a * sizes) / (np.pi / 2)  # in quarter turns, anticlockwise
        self._modes = np.array(results("FPDFTextObj_GetTextRenderMode", self._objects))
        self._is_unmapped = np.array(results("FPDFText_HasUnicodeMapError", page, firsts)) == 1
        self.is_garbled = self._are_garbled(codes)

    def turns(self) -> int | None:
        """The anticlockwise quarter turns that set most of the text upright."""
        quarters = np.rint(self._angles)
        is_square = abs(self._angles - quarters) < _TILT
        counts = np.bincount(-quarters[is_square].astype(int) % 4, np.bincount(self._runs)[is_square], 4)
        return int(counts.argmax()) if counts.any() else None

    def place(self, page: Page, upright: Matrix, drawings: Drawings, strikes: list[Box]) -> None:
        """Add the spans to the page. `strikes` are the boxes that annotations strike out."""
        if not self._objects:
            return
        a, b, c, d, e, f = upright
        xs, ys = self._boxes[:, 0::2].T, self._boxes[:, 1::2].T
        xs, ys = a * xs + c * ys + e, b * xs + d * ys + f
        left, right, top, bottom = np.fmin(*xs), np.fmax(*xs), np.fmin(*ys), np.fmax(*ys)
        x, y, size = (left + right) / 2, (top + bottom) / 2, self._sizes[self._runs]
        baselines, tilts = self._origins @ (b, d) + f, abs((self._angles + page.turns + 2) % 4 - 2)
        is_level = (tilts < _TILT)[self._runs]
        reasons = self._unseen(page, drawings, x, y)
        if strikes or drawings.horizontals:
            is_ruled = is_level & _struck(drawings.horizontals, left, right, baselines[self._runs], size)
            reasons[(is_ruled | _inside(strikes, x, y)) & (reasons == 0)] = _REASONS.index(STRUCK)
        is_parted = self._gaps(left, right, size) | _parted(page.verticals, x, y)
        self._starts[1:] |= (reasons[1:] != reasons[:-1]) | (is_level[1:] & is_parted)
        firsts = np.flatnonzero(self._starts)
        runs = self._runs[firsts]
        starts, ends = self._places[firsts].tolist(), (self._places[np.append(firsts[1:], 0) - 1] + 1).tolist()
        spans = map(
            Span,
            [_spelled(self._text[start:end]) for start, end in zip(starts, ends, strict=True)],
            np.minimum.reduceat(left, firsts).tolist(),
            np.maximum.reduceat(right, firsts).tolist(),
            baselines[runs].tolist(),
            self._sizes[runs].tolist(),
            range(len(runs)),
            self._are_bold()[runs].tolist(),
            map(self._is_space, [0, *ends], starts),
            (self._modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE)[runs].tolist(),
        )
        after, last = [*firsts.tolist(), len(x)], None
        for span, reason, tilt in zip(spans, reasons[firsts].tolist(), tilts[runs].tolist(), strict=True):
            if reason:
                is_next = last == (reason, span.order - 1, span.baseline)
                page.leave_out(_REASONS[reason], " " * span.is_spaced * is_next + span.text, goes_on=is_next)
                last = reason, span.order, span.baseline
                if _REASONS[reason] != STRUCK:
                    continue
                span.text = ""  # it leaves no gap in its line
            elif abs(tilt - round(tilt)) >= _TILT:
                page.asides.append(span.text)
                continue
            elif tilt >= _TILT:
                letters = slice(after[span.order], after[span.order + 1])
                span.baseline, span.length = float(y[letters].mean()), float(bottom[letters].max() - top[letters].min())
            page.spans.append(span)
        spaces = self._places[:-1][~self._starts[1:] & (np.diff(self._places) == 2)]
        sample = (spaces[:: len(spaces) // _SAMPLE + 1] + 1).tolist()
        page.has_spaces = 2 * sum(results("FPDFText_IsGenerated", repeat(self._page), sample)) <= len(sample)

    def _are_bold(self) -> Flags:
        fonts, bold = results("FPDFTextObj_GetFont", self._objects), {}
        for font in set(fonts):
            fast("FPDFFont_GetBaseFontName")(font, name := ctypes.create_string_buffer(256), 256)
            bold[font] = bool(_BOLD.search(name.value))
        is_stroked: Flags = self._modes == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
        return is_stroked | [bold[font] for font in fonts]

    def _is_space(self, start: int, end: int) -> bool:
        """Whether just one space lies between two places, which the file has and PDFium did not infer."""
        return self._text[start:end] in (" ", "\xa0") and fast("FPDFText_IsGenerated")(self._page, start) == 0

    def _gaps(self, left: Floats, right: Floats, size: Floats) -> Flags:
        """Whether a wide gap follows each letter. The spaces of a justified line are wide too, but all alike."""
        gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
        is_inner = ~self._starts[1:]
        is_wide: Flags = is_inner & (gaps > _GAP * size[1:])
        if len(wide := np.flatnonzero(is_wide)):
            spaces = np.flatnonzero(is_inner & (np.diff(self._places) > 1))
            narrowest = np.full(len(self._objects), np.inf)
            np.minimum.at(narrowest, self._runs[spaces], gaps[spaces])
            even = wide[gaps[wide] < np.minimum(1.2 * narrowest[self._runs[wide]], STRETCHED * size[wide])]
            starts, ends = self._places[even] + 1, self._places[even + 1]
            is_real = list(map(self._is_space, starts.tolist(), ends.tolist()))
            is_wide[even] = ~np.array(is_real, bool) & ((gaps[even] > 1.5 * _GAP * size[even]) | any(is_real))
        return is_wide

    def _unseen(self, page: Page, drawings: Drawings, x: Floats, y: Floats) -> Indices:
        """Why each letter is left out, as an index of `_REASONS`. Invisible text on a picture is a scan's own OCR."""
        fills = outputs("FPDFPageObj_GetFillColor", np.uint32, (len(self._objects), 4, 1), self._objects)
        invisible = self._modes == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        white = (self._modes == raw.FPDF_TEXTRENDERMODE_FILL) & (fills[:, :3].min(1) >= pdfium.WHITE)
        hidden = ~((x >= 0) & (x <= page.width) & (y >= 0) & (y <= page.height))
        if invisible.any():
            hidden |= invisible[self._runs] & ~_inside(drawings.pictures, x, y)
        if white.any():
            hidden |= white[self._runs] & ~_inside(drawings.backdrops, x, y)
        if drawings.covers:
            layers = np.array([drawings.layers.get(item, np.inf) for item in self._objects])[self._runs]
            for layer, box in drawings.covers:
                if (under := np.flatnonzero(layers < layer)).size:
                    hidden[under] |= _inside([box], x[under], y[under])
        reasons = hidden.astype(np.intp) * _REASONS.index(HIDDEN)
        if self.is_garbled:
            reasons[self._is_unmapped[self._runs] & ~hidden] = _REASONS.index(UNREADABLE)
        return reasons

    def _are_garbled(self, codes: NDArray[np.uint32]) -> bool:
        """Whether much of the text is in fonts that do not name their letters. PDFium then gives their own codes,
        which in some old files are plain ASCII."""
        count = np.count_nonzero(codes < ord(" ")) - sum(map(self._text.count, _LAYOUT_CODES))
        if not count and not self._is_unmapped.any():
            return False
        unmapped = codes[self._places[self._is_unmapped[self._runs]]]
        is_ascii = np.isin(unmapped, list(b"aeiou")).sum() > _MIN_VOWELS * len(unmapped)
        if count + len(unmapped) * (not is_ascii) <= _MAX_UNREADABLE * (count + len(self._places)):
            return False
        controls = np.flatnonzero((codes < ord(" ")) & ~np.isin(codes, list(_LAYOUT_CODES.encode())))
        objects = results("FPDFText_GetTextObject", repeat(self._page), controls.tolist())
        self._is_unmapped |= np.isin(
            results("FPDFTextObj_GetFont", self._objects), results("FPDFTextObj_GetFont", objects)
        )
        return True


def _text_of(text_page: int) -> str:
    """The page's text with one character at each of PDFium's places. Its own string leaves some characters out."""
    count = max(fast("FPDFText_CountChars")(text_page), 0)
    units = np.zeros(count + 1, np.uint16)
    if fast("FPDFText_GetText")(text_page, 0, count, units.ctypes.data) == count + 1:
        codes = units[:count].astype(np.uint32)
    else:
        codes = np.array(results("FPDFText_GetUnicode", repeat(text_page), range(count)), np.uint32)
        codes[codes > 0x10FFFF] = 0xFFFD
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _objects_of(text_page: int, places: Indices) -> NDArray[np.uint64]:
    """The text object of each letter. It is asked for every few letters, and for those between two that differ."""

    def asked(some: Indices) -> NDArray[np.uint64]:
        return np.array(results("FPDFText_GetTextObject", repeat(text_page), some.tolist()), np.uint64)

    sampled = asked(places[::_STRIDE])
    objects = np.repeat(sampled, _STRIDE)[: len(places)]
    is_unsure = np.repeat(sampled != np.append(sampled[1:], np.uint64(0)), _STRIDE)[: len(places)]
    is_unsure[::_STRIDE] = False
    objects[is_unsure] = asked(places[is_unsure])
    return objects


def _spelled(text: str) -> str:
    if text.isascii() and text.isprintable() and "  " not in text:
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _BLANK.sub(" ", paired.translate(_SPELLINGS))


def _inside(boxes: list[Box], x: Floats, y: Floats) -> Flags:
    inside = np.zeros(len(x), bool)
    for box in boxes:
        inside |= (box.left <= x) & (x <= box.right) & (box.top <= y) & (y <= box.bottom)
    return inside


def _struck(rules: list[Rule], left: Floats, right: Floats, baseline: Floats, size: Floats) -> Flags:
    """Whether a rule runs through each letter. One that is mostly beside letters belongs to a table or a chart."""
    struck = np.zeros(len(left), bool)
    low, high, x = baseline - 0.14 * size, baseline - 0.5 * size, (left + right) / 2
    for rule in rules:
        hit = np.flatnonzero((high < rule.at) & (rule.at < low) & (rule.start < x) & (x < rule.end))
        if len(hit) and right[hit].max() - left[hit].min() > 0.6 * (rule.end - rule.start):
            struck[hit] = True
    return struck


def _parted(rules: list[Rule], x: Floats, y: Floats) -> Flags:
    """Whether a vertical rule follows each letter."""
    parted = np.zeros(len(x) - 1, bool)
    for rule in rules:
        parted |= (x[:-1] < rule.at) & (rule.at <= x[1:]) & (rule.start < y[1:]) & (y[1:] < rule.end)
    return parted
