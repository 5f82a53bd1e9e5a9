"""PowerPoint. A slide is a page, with its title as a heading, and its speaker's notes last."""

import io
from collections.abc import Iterator
from typing import Any

import pptx

from facthop.errors import InputError
from facthop.formats.grid import Table
from facthop.formats.layout import Layout, LayoutWriter


def read(data: bytes, title: str) -> Layout:
    writer = LayoutWriter(title, is_titled=True)
    try:
        for page, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
            named = slide.shapes.title
            writer.heading((named and named.text) or f"Slide {page}", 1, page)
            for shape in _shapes(slide.shapes):
                if getattr(shape, "has_table", False):
                    writer.table(Table.of([cell.text for cell in row.cells] for row in shape.table.rows), page)
                elif shape.has_text_frame and shape != named:
                    _write(shape.text_frame, page, writer)
            if slide.has_notes_slide and slide.notes_slide.notes_text_frame:
                _write(slide.notes_slide.notes_text_frame, page, writer)
    except Exception as error:  # a damaged file raises errors of zipfile, lxml and python-pptx alike
        raise InputError("is not a readable PowerPoint file; open it and save it again") from error
    return writer.finish()


def _shapes(group: Any) -> Iterator[Any]:
    """From the top down, which is not the order of drawing."""
    for shape in sorted(group, key=lambda shape: (shape.top or 0, shape.left or 0)):
        yield from _shapes(shape.shapes) if hasattr(shape, "shapes") else [shape]


def _write(frame: Any, page: int, writer: LayoutWriter) -> None:
    for paragraph in frame.paragraphs:
        writer.paragraph(paragraph.text.replace("\v", "\n"), page)
