"""The CPU time of reading a text PDF, against pypdfium2 giving its plain text in the same run.

python benchmarks/pdf_speed.py [FILE.pdf ...]

With no file it makes PDFs of 200 and 2,000 pages, and needs fpdf2.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

import pypdfium2 as pdfium
from office_samples import DEEDS, FIRST, LAST, SITES, TOWNS

from facthop.formats.documents import pdf

ROUNDS = 3


def made(pages: int) -> bytes:
    """Numbered pages of ragged prose under a running header. Each has 50 lines, in five paragraphs."""
    from textwrap import wrap

    from fpdf import FPDF

    document, pick = FPDF(), Random(0).choice
    document.set_font("Times", size=11)
    for number in range(1, pages + 1):
        document.add_page()
        document.text(20, 12, "A history of the harbour")
        document.text(100, 288, str(number))
        for paragraph in range(5):
            deeds = (pick(DEEDS).format(site=pick(SITES), town=pick(TOWNS)) for _ in range(14))
            lines = wrap(" ".join(f"{pick(FIRST)} {pick(LAST)} {deed}." for deed in deeds), 95)[:10]
            for row, line in enumerate(lines):
                document.text(20, 25 + 4.6 * (11 * paragraph + row), line)
    return bytes(document.output())


def plain_text(data: bytes) -> list[str]:
    with pdfium.PdfDocument(data) as document:
        return [page.get_textpage().get_text_range() for page in document]


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def compare(name: str, data: bytes, rounds: int) -> float:
    times = [(seconds(partial(pdf.read, data, name)), seconds(partial(plain_text, data))) for _ in range(rounds)]
    ours, theirs = map(min, zip(*times, strict=True))
    print(f"{name}: {ours / theirs:.1f} times as long as plain text ({ours:.2f} s, against {theirs:.2f} s)")
    return ours


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        compare(path.name, path.read_bytes(), ROUNDS)
    if not sys.argv[1:]:
        short = compare("200 pages", made(200), ROUNDS)
        print(f"ten times the pages take {compare('2,000 pages', made(2000), 1) / short:.1f} times as long")
