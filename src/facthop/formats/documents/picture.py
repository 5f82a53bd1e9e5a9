"""Picture files, such as a scan or a photograph of a page, which are read by OCR."""

import io
import warnings
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from facthop.errors import InputError
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.pdf import ocr
from facthop.formats.documents.pdf.flow import write_pages

_SCALE = 2.5  # pixels to a point; a picture's own resolution is often untrue


def read(data: bytes, title: str) -> Layout:
    if not ocr.is_installed():
        raise InputError(f"is an image; pass it over with --exclude or, to read its text, {ocr.remedy()}")
    pages = [ocr.recognise(grey, number, _SCALE) for number, grey in enumerate(_frames(data), 1)]
    if not any(page.spans for page in pages):
        raise InputError("is an image in which OCR found no text; pass it over with --exclude")
    writer = LayoutWriter(title, warnings=["the text was read by OCR, so check names and numbers"])
    for page in pages:
        if not page.spans:
            writer.leave_out("pages in which OCR found no text", str(page.number))
    write_pages(pages, writer)
    return writer.finish()


def _frames(data: bytes) -> Iterator[ocr.Pixels]:
    """The picture in shades of grey on white, the right way up. A TIFF file may have several pages."""
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "TIFF", "BMP", "WEBP"])
        for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
            upright = ImageOps.exif_transpose(frame)
            if upright.mode.startswith("I"):  # 16 bits a pixel
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            white = Image.new("RGBA", upright.size, "white")
            grey = Image.alpha_composite(white, upright.convert("RGBA")).convert("L")
            grey.thumbnail((ocr.LONGEST_SIDE, ocr.LONGEST_SIDE))
            yield np.array(grey)
    except Image.DecompressionBombError as error:
        raise InputError("is an image with too many pixels; scale it down") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError("is a damaged image; get another copy, or pass it over with --exclude") from error
