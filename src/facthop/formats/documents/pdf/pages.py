"""Opens a PDF and takes plain values from its pages. All use of PDFium starts here, under one lock."""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import numpy as np
import pypdfium2
from numpy.typing import NDArray

from facthop.errors import InputError
from facthop.formats.documents.pdf import pdfium
from facthop.formats.documents.pdf.annotations import form_of, read_annotations
from facthop.formats.documents.pdf.drawings import drawings_of
from facthop.formats.documents.pdf.geometry import Box, Page, joined_rules
from facthop.formats.documents.pdf.letters import UNREADABLE, Letters
from facthop.formats.documents.pdf.pdfium import Matrix

# PDFium is not thread-safe, even on different documents. Each handle is closed under the lock, since the garbage
# collector would close it in any thread.
_PDFIUM = threading.Lock()
_DAY = re.compile(r"(?:D:)?(\d{4})(0[1-9]|1[0-2])([0-3]\d)")
_SHORTEST_RULE = 5
_OUTLINED_TEXT = 300  # segments of filled shapes, on a page with no text


class OpenPdf:
    """An open PDF. The lock is held for a page at a time, so that layout and OCR do not hold up other threads."""

    def __init__(self, document: Any, form: Any) -> None:
        self._document, self._form = document, form
        self.count = len(document)
        attached = (pypdfium2.raw.FPDFDoc_GetAttachment(document, n) for n in range(document.count_attachments()))
        self.attachments = [pdfium.wide_text(pypdfium2.raw.FPDFAttachment_GetName, file) for file in attached if file]
        saved = _DAY.match(_detail(document, b"ModDate") or _detail(document, b"CreationDate"))
        self.date = "-".join(saved.groups()) if saved else ""
        self.is_xfa = document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL

    def page(self, number: int) -> Page | None:
        """The page with this number, counted from 1; None if it is damaged."""
        try:
            with _PDFIUM, closing(self._document[number - 1]) as source:
                return page_of(source, self._form, number)
        except pypdfium2.PdfiumError:
            return None

    def picture(self, page: Page, box: Box, scale: float) -> NDArray[np.uint8]:
        """A part of the page in shades of grey, with `scale` pixels to a point."""
        with _PDFIUM, closing(self._document[page.number - 1]) as source:
            rotation = (-90 * page.turns - source.get_rotation()) % 360
            crop = (box.left, page.height - box.bottom, page.width - box.right, box.top)
            with closing(source.render(scale, rotation, crop, draw_annots=False, grayscale=True)) as bitmap:
                return np.array(bitmap.to_numpy()).reshape(bitmap.height, bitmap.width)

    def drawn(self, number: int, longest_side: int) -> tuple[Any, str, list[Box]]:
        """The page as a viewer shows it, as a Pillow image, with its text and each character's box in pixels."""
        with _PDFIUM, closing(self._document[number - 1]) as source, closing(source.get_textpage()) as letters:
            with closing(
                source.render(
                    longest_side / max(*source.get_size(), 1), force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGRx
                )
            ) as bitmap:
                pypdfium2.raw.FORM_OnAfterLoadPage(source, self._form)  # its fields are drawn apart
                pypdfium2.raw.FPDF_FFLDraw(self._form, bitmap, source, 0, 0, bitmap.width, bitmap.height, 0, 0)
                pypdfium2.raw.FORM_OnBeforeClosePage(source, self._form)
                image, place = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(source).to_bitmap
                text, boxes = [], []
                for index in range(letters.count_chars()):
                    left, bottom, right, top = letters.get_charbox(index, loose=True)
                    xs, ys = map(sorted, zip(place(left, top), place(right, bottom), strict=True))
                    text.append(chr(min(pypdfium2.raw.FPDFText_GetUnicode(letters, index), 0x10FFFF)))
                    boxes.append(Box(xs[0], ys[0], xs[1], ys[1]))
            return image, "".join(text), boxes


def _detail(document: Any, key: bytes) -> str:
    return pdfium.wide_text(pypdfium2.raw.FPDF_GetMetaText, document, key)


@contextmanager
def opened(data: bytes) -> Iterator[OpenPdf]:
    handles = ExitStack()
    try:
        with _PDFIUM:
            document = handles.enter_context(closing(pypdfium2.PdfDocument(data)))
            source = OpenPdf(document, handles.enter_context(form_of(document)))
        yield source
    except pypdfium2.PdfiumError as error:
        if "password" in str(error).lower() or "security" in str(error).lower():
            raise InputError("is an encrypted PDF; save a copy without the password") from error
        raise InputError("is not a readable PDF; it may be damaged or cut short") from error
    finally:
        with _PDFIUM:
            handles.close()


def page_of(source: Any, form: Any, number: int) -> Page:
    with closing(source.get_textpage()) as text_page:
        letters = Letters(pdfium.address(text_page))
        turns = letters.turns()
        turns = -source.get_rotation() // 90 % 4 if turns is None else turns
        upright, whole = _upright(source.get_bbox(), turns)
        page = Page(number, whole.right, whole.bottom, turns=turns)
        drawings = drawings_of(pdfium.address(source), upright)
        page.horizontals, page.verticals = (
            [rule for rule in joined_rules(rules) if rule.end - rule.start >= _SHORTEST_RULE]
            for rules in (drawings.horizontals, drawings.verticals)
        )
        letters.place(page, upright, drawings, read_annotations(source, form, page, upright))
    page.shades = drawings.shades
    page.pictures = [_within(box, whole) for box in drawings.pictures]
    if letters.is_garbled:
        page.leave_out(UNREADABLE, "")
    if letters.is_garbled or (not page.spans and drawings.outlines > _OUTLINED_TEXT):
        page.pictures = [whole]
    return page


def _upright(bounds: tuple[float, float, float, float], turns: int) -> tuple[Matrix, Box]:
    """The matrix from PDF's coordinates to the page's, and the whole page in those."""
    cos, sin = round(math.cos(turns * math.pi / 2)), round(math.sin(turns * math.pi / 2))
    box = pdfium.moved_box(bounds, (cos, -sin, -sin, -cos, 0, 0))
    return (cos, -sin, -sin, -cos, -box.left, -box.top), Box(0, 0, box.right - box.left, box.bottom - box.top)


def _within(box: Box, whole: Box) -> Box:
    return Box(max(box.left, 0), max(box.top, 0), min(box.right, whole.right), min(box.bottom, whole.bottom))
