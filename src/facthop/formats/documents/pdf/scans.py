"""Adds to a PDF's page the text of its scans and pictures, or names them as left out."""

import hashlib
from dataclasses import replace

from facthop.formats.documents.pdf import ocr
from facthop.formats.documents.pdf.geometry import Box, Page, Rule
from facthop.formats.documents.pdf.letters import UNREADABLE
from facthop.formats.documents.pdf.pages import OpenPdf

_SMALLEST = 1500  # square points; a smaller picture is an icon
_CAPTIONED = 150  # letters; a picture under more of them is a background
_SCALE = 200 / 72  # pixels to a point


def pictures_of(page: Page) -> tuple[list[Box], list[Box]]:
    """The pictures to read, and the backgrounds. Strips and tiles of one picture are joined, and a scan that has a
    text layer is neither."""
    boxes: list[Box] = []
    for box in sorted(page.pictures, key=lambda box: (box.top, box.left)):
        touching = [other for other in boxes[-50:] if _touch(other, box)]
        lefts, tops, rights, bottoms = zip(box, *touching, strict=True)
        boxes[-50:] = [other for other in boxes[-50:] if other not in touching]
        boxes.append(Box(min(lefts), min(tops), max(rights), max(bottoms)))
    wanted, backgrounds = list[Box](), list[Box]()
    for box in boxes:
        spans = [span for span in page.spans if box.contains((span.left + span.right) / 2, span.baseline)]
        is_captioned = sum(len(span.text) for span in spans) > _CAPTIONED and UNREADABLE not in page.left_out
        if box.area > _SMALLEST and not any(span.is_recognised for span in spans):
            (backgrounds if is_captioned else wanted).append(box)
    return wanted, backgrounds


def _touch(one: Box, other: Box) -> bool:
    across, down = (
        max(one.left - other.right, other.left - one.right),
        max(one.top - other.bottom, other.top - one.bottom),
    )
    return max(across, down) < 1


def read_picture(source: OpenPdf, page: Page, box: Box, seen: dict[bytes, Page]) -> bool:
    """Add the picture's text and rules to the page, and tell whether it has any text. `seen` holds the pictures that
    were read so far, since a letterhead is on every page."""
    scale = min(_SCALE, ocr.LONGEST_SIDE / max(box.right - box.left, box.bottom - box.top))
    grey = source.picture(page, box, scale)
    if (digest := hashlib.sha256(grey.tobytes()).digest()) not in seen:
        seen[digest] = ocr.recognise(grey, page.number, scale)
    found, x, y = seen[digest], box.left, box.top
    first = max((span.order + 1 for span in page.spans), default=0)
    taken = [Box(s.left - 2, s.baseline - s.size, s.right + 2, s.baseline + s.size / 3) for s in page.spans]
    if not page.spans:
        page.width, page.height = max(page.width, x + found.width), max(page.height, y + found.height)
    for span in found.spans:
        moved = replace(
            span, left=span.left + x, right=span.right + x, baseline=span.baseline + y, order=first + span.order
        )
        if not any(other.contains((moved.left + moved.right) / 2, moved.baseline) for other in taken):
            page.spans.append(moved)
    page.horizontals += [Rule(rule.at + y, rule.start + x, rule.end + x) for rule in found.horizontals]
    page.verticals += [Rule(rule.at + x, rule.start + y, rule.end + y) for rule in found.verticals]
    for reason, texts in found.left_out.items():
        page.left_out.setdefault(reason, []).extend(texts)
    return bool(found.spans)
