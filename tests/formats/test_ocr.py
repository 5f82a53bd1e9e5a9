"""Scans and pictures are read by OCR and marked as such. Without the extra, the message names it."""

import io
from pathlib import Path

import pypdfium2 as pdfium
import pytest
from fpdf.enums import TextMode
from pdf_helpers import Sheet, annotated, as_records, paragraphs, records
from PIL import Image

from facthop import InputError
from facthop.formats.documents.pdf import ocr
from tests.formats.test_real_files import layout_of

ROWS = [["Boat", "Skipper", "Fee"], ["Petrel", "Dag Moen", "120"], ["Skua", "Ulf Berg", "95"]]
LINES = ["The hearing was chaired by Hanne", "Ruel, who has run the harbour at", "Dremmet since 2019."]
pytestmark = pytest.mark.slow
needs_ocr = pytest.mark.skipif(not ocr.is_installed(), reason="needs the ocr extra")


def scan(sheet, angle=0):
    with pdfium.PdfDocument(sheet.data) as document:
        picture = document[0].render(2.5, crop=(50, 642, 280, 70), grayscale=True).to_pil().copy()
    return picture.rotate(angle, Image.BICUBIC, expand=True, fillcolor=255)


def saved(picture, format, **options):
    picture.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def with_picture():
    sheet = Sheet().lines(72, 100, ["The clerk sent this note."])
    sheet.pdf.image(scan(Sheet().lines(72, 100, LINES)), 72, 200, 265)
    return sheet


@needs_ocr
@pytest.mark.parametrize(("format", "angle", "ruled"), [("PDF", 1.5, True), ("JPEG", 90, False), ("PNG", 179, True)])
def test_a_skewed_or_turned_scan_with_a_table(format, angle, ruled):
    sheet = Sheet().lines(72, 90, LINES).table([72, 125, 185, 240], 150, ROWS, ruled=ruled)
    layout = layout_of(f"scan.{format.lower()}", saved(scan(sheet, angle), format, resolution=180))
    assert paragraphs(layout) == [" ".join(LINES)] and records(layout) == as_records(ROWS)
    assert len(layout.warnings) == 1 and "read by OCR" in layout.warnings[0]


@needs_ocr
def test_each_page_of_a_tiff_and_its_struck_out_words():
    sheet = Sheet()
    start = sheet.text(72, 100, "The warden is ")
    sheet.pdf.line(start, 97, sheet.text(start, 100, "Tor Asker"), 97)
    sheet.text(start + 47, 100, "Eli Foss.")
    layout = layout_of(
        "fax.tif", saved(scan(Sheet().lines(72, 100, LINES)), "TIFF", save_all=True, append_images=[scan(sheet)])
    )
    assert paragraphs(layout)[1] == "The warden is Eli Foss." and [block.page for block in layout.blocks] == [1, 2]
    assert "struck-out" in layout.warnings[1]


@needs_ocr
@pytest.mark.parametrize(
    ("data", "cause"), [(saved(Image.new("L", (99, 99), 200), "PNG"), "no text"), (b"\x89PNG\r\n", "damaged")]
)
def test_a_picture_with_no_text_is_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        layout_of("photo.png", data)


@pytest.mark.parametrize("format", ["PDF", "PNG"])
def test_without_the_extra_a_scan_is_refused_with_its_name(monkeypatch, format):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(InputError, match="install the ocr extra: pip install"):
        layout_of(f"scan.{format.lower()}", saved(scan(Sheet().lines(72, 100, LINES)), format))


@needs_ocr
def test_a_picture_is_read_once_the_extra_is_installed(kb, monkeypatch):
    Path("note.pdf").write_bytes(with_picture().data)
    with monkeypatch.context() as without:
        without.setattr(ocr, "is_installed", lambda: False)
        [warning] = kb.add("note.pdf", extract=False).warnings
        assert "picture on page 1" in warning.reason and "ocr extra" in warning.reason
        assert kb.add("note.pdf", extract=False).unchanged == ("note.pdf",)
    assert kb.add("note.pdf", extract=False).updated == ("note.pdf",)
    assert kb.add("note.pdf", extract=False).unchanged == ("note.pdf",)
    sections = [kb.search(word, retriever="keyword")[0].passage.section for word in ("clerk", "hearing")]
    assert list(map(list, sections)) == [["note"], ["note", "read by OCR"]]


@pytest.mark.parametrize("shift", [0, 29])
def test_a_font_that_does_not_name_its_letters(monkeypatch, shift):
    """Its codes are the text only if they happen to be ASCII."""
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    system = "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
    inner = f"<</Type/Font/Subtype/CIDFontType2/BaseFont/Arial/DW 500{system}>>"
    codes = "".join(f"\\000\\{ord(letter) - shift:03o}" for letter in LINES[0])
    data = annotated([(72, 100, codes)], [], font=f"/Subtype/Type0/Encoding/Identity-H/DescendantFonts[{inner}]")
    if shift:
        with pytest.raises(InputError, match="ocr extra"):
            layout_of("a.pdf", data)
    else:
        assert layout_of("a.pdf", data).text == LINES[0]


def test_a_scans_own_text_layer_is_used_and_marked(monkeypatch):
    monkeypatch.setattr(ocr, "recognise", None)
    sheet = Sheet()
    sheet.pdf.image(Image.new("L", (9, 9), 240), 0, 0, 595, 842)
    with sheet.pdf.local_context(text_mode=TextMode.INVISIBLE):
        sheet.lines(72, 100, LINES)
    layout = sheet.read()
    assert layout.text == " ".join(LINES) and layout.blocks[0].parents == ("read by OCR",)
