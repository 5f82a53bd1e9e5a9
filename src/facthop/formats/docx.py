"""Word documents."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.table import Table
from docx.text.paragraph import Paragraph

from facthop.errors import InputError
from facthop.formats import grid
from facthop.formats.layout import Layout, LayoutWriter


def read(data: bytes, title: str) -> Layout:
    writer = LayoutWriter(title)
    try:
        document = docx.Document(io.BytesIO(data))
        for element in _content(document.element.body):
            if element.tag.endswith("}tbl"):
                writer.table(grid.Table.of(_cells(row) for row in Table(element, document).rows))
                continue
            style = Paragraph(element, document).style
            if heading := re.fullmatch(r"Title|Heading (\d)", (style and style.name) or ""):
                writer.heading(_text(element), int(heading[1] or 0))
            else:
                writer.paragraph(_text(element), level=_list_depth(element, (style and style.name) or ""))
    except Exception as error:  # a damaged file raises errors of zipfile, lxml and python-docx alike
        raise InputError("is not a readable Word document; if it has a password, save a copy without") from error
    return writer.finish()


def _content(body: Any) -> Iterator[Any]:
    """Paragraphs and tables in order, those inside content controls included."""
    for element in body:
        if element.tag.endswith(("}p", "}tbl")):
            yield element
        elif element.tag.endswith(("}sdt", "}sdtContent")):
            yield from _content(element)


def _list_depth(paragraph: Any, style: str) -> int:
    """A list item is marked by its own numbering, or by a list style."""
    if paragraph.xpath("./w:pPr/w:numPr/w:numId[@w:val != '0']"):
        return 1 + int(next(iter(paragraph.xpath("./w:pPr/w:numPr/w:ilvl/@w:val")), 0))
    listed = re.fullmatch(r"List (?:Bullet|Number)(?: (\d))?", style)
    return int(listed[1] or 1) if listed else 0


def _text(paragraph: Any) -> str:
    # python-docx's own text leaves out tracked insertions and content controls.
    runs = paragraph.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]")
    return "".join(run.text for run in runs)


def _cells(row: Any) -> list[str]:
    cells = row.cells
    if len({id(cell._tc) for cell in cells}) == 1:  # one cell merged across the row is a caption
        cells = cells[:1]
    texts = [" ".join(map(_text, cell._tc.xpath(".//w:p"))) for cell in cells]
    return [""] * int(row.grid_cols_before) + texts
