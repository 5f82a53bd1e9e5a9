"""Reads a PDF, and warns of each part that is left out."""

from dataclasses import replace
from itertools import groupby

from facthop.errors import InputError
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.pdf import ocr
from facthop.formats.documents.pdf.flow import write_pages
from facthop.formats.documents.pdf.geometry import Page
from facthop.formats.documents.pdf.letters import UNREADABLE
from facthop.formats.documents.pdf.pages import opened
from facthop.formats.documents.pdf.scans import pictures_of, read_picture
from facthop.formats.limits import LARGEST_TEXT, check_size


def read(data: bytes, title: str) -> Layout:
    writer, has_ocr, size = LayoutWriter(title), ocr.is_installed(), 0
    pages: list[Page] = []
    unread: list[int] = []  # the pages with a picture that gave no text
    with opened(data) as source:
        if source.is_xfa:
            raise InputError("is an XFA form, which only Adobe's reader can draw; print it to a PDF file there")
        writer.date = source.date
        seen: dict[bytes, Page] = {}
        for number in range(1, source.count + 1):
            if (page := source.page(number)) is None:
                writer.leave_out("damaged pages", str(number))
                continue
            pictures, backgrounds = pictures_of(page)
            is_garbled = page.left_out.pop(UNREADABLE, None)
            if backgrounds:
                writer.leave_out("pictures behind the text", f"page {number}")
            found = [has_ocr and read_picture(source, page, box, seen) for box in pictures]
            if not all(found):
                unread.append(number)
            if is_garbled and not any(found):
                writer.leave_out("text in a font that does not name its letters", f"page {number}")
            check_size(size := size + sum(len(span.text) for span in page.spans), LARGEST_TEXT)
            pages.append(page)
        for name in source.attachments:
            writer.leave_out("attachments", name)
    if not pages:
        raise InputError("is not a readable PDF; it may be damaged or cut short")
    if not any(page.spans or page.fields or page.asides or page.left_out for page in pages):
        if unread and not has_ocr:
            raise InputError(f"has no text that can be copied, so it is probably a scanned PDF; {ocr.remedy()}")
        raise InputError("has no text that can be read, typed or scanned; pass it over with --exclude")
    if recognised := [page.number for page in pages if any(span.is_recognised for span in page.spans)]:
        writer.warnings.append(f"{_pages(recognised)}: the text was read by OCR, so check names and numbers")
    if unread:
        advice = "in which OCR found no text" if has_ocr else f"which may hold text; to read it, {ocr.remedy()}"
        writer.warnings.append(f"left out: a scan or picture on {_pages(unread)}, {advice}")
    write_pages(pages, writer)
    return replace(writer.finish(), awaits_ocr=bool(unread) and not has_ocr)


def _pages(numbers: list[int]) -> str:
    """Such as "pages 1, 4-6"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    named = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"page{'s' * (len(numbers) > 1)} {', '.join(named[:20])}{' and more' * (len(named) > 20)}"
