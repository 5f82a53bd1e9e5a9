"""The routes that show cited words in place: in their document's text, and on their page of a PDF."""

import base64
import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field

from facthop.errors import InputError
from facthop.formats.files import local_path
from facthop.formats.limits import read_bytes, unpacked
from facthop.server.connection import Connection
from facthop.server.schemas import ServiceDependency
from facthop.server.source_blocks import Block, blocks_of

router = APIRouter(prefix="/api")

Position = Annotated[int, Query(ge=0, lt=2**31, description="Of the cited words, as in a source.")]
Count = Annotated[int, Query(ge=0, lt=2**31, description="How many passages.")]

_MAX_ON_A_PAGE = 200  # passages


class Excerpt(BaseModel):
    quote: str
    blocks: list[Block]
    has_earlier: bool
    has_later: bool


class Page(BaseModel):
    image: str | None = Field(description="A PNG in base64. Null if the file, as it was added, is not at hand.")
    pages: int = 0
    marks: list[tuple[float, float, float, float]] = Field(
        default=[], description="Left, top, right and bottom, from 0 to 1."
    )


@router.get("/excerpt")
async def excerpt(
    service: ServiceDependency,
    document: str,
    start: Position = 0,
    end: Position = 0,
    before: Count = 30,
    after: Count = 30,
    relation: str = "",
    value: Annotated[str, Query(description="With the relation, it says which cell of a row to mark.")] = "",
) -> Excerpt:
    """Give a part of a document as headings, prose and rows, with the cited words marked."""

    def work(conn: Connection) -> Excerpt:
        with conn.snapshot():
            found = conn.kb.show(document)
            near = conn.passages_around(found.name, start, max(before, after) + 2)
        own = max((n for n, passage in enumerate(near) if passage.start <= start), default=0)
        earlier, later = own > before, own + after + 1 < len(near)
        passages, fact = near[max(own - before, 0) : own + after + 1], {"relation": relation, "value": value}
        blocks = blocks_of(found, passages, (start, end), fact, edges=(not earlier, not later))
        return Excerpt(quote=found.text[start:end], blocks=blocks, has_earlier=earlier, has_later=later)

    return await service.run("browsing", work)


@router.post("/page")
async def page(
    service: ServiceDependency,
    document: str,
    number: Annotated[int, Query(ge=1)] = 1,
    start: Position = 0,
    end: Position = 0,
    file: UploadFile | None = None,
) -> Page:
    """Draw a page of a PDF, and say where the cited words are. An upload is not kept, so send its `file` again."""

    def work(conn: Connection) -> Page:
        from facthop.formats.documents.pdf.highlight import marked_page  # slow to load

        with conn.snapshot():
            found = conn.kb.show(document)
            known, near = conn.provenance(found.name), conn.passages_around(found.name, start, _MAX_ON_A_PAGE)
        data = unpacked(file.file.read()) if file else _on_disk(known.path if known else "")
        if not known or hashlib.sha256(data).hexdigest() != known.digest:
            if file:
                raise InputError(f"That is not the file that {found.name} was read from. Choose that one.")
            return Page(image=None)
        own = [passage for passage in near if passage.page == number]
        is_cited = any(passage.start <= start < passage.end for passage in own)
        earlier, quote = (found.text[own[0].start : start], found.text[start:end]) if is_cited else ("", "")
        try:
            image, pages, marks = marked_page(data, number, quote, earlier)
        except InputError as error:
            raise InputError(f"{found.name} {error}.") from error
        return Page(image=base64.b64encode(image).decode(), pages=pages, marks=marks)

    return await service.run("browsing", work)


def _on_disk(stored: str) -> bytes:
    with suppress(InputError, OSError):
        if stored and (path := Path(local_path(stored))).is_file():
            return read_bytes(path)
    return b""
