"""Stored text as a reader should see it: headings, prose without its markup, and rows under their columns."""

import re
from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel, Field

from facthop.records import Document, Passage
from facthop.server.connection import Connection
from facthop.text.markup import markup_spans
from facthop.text.words import Span, contains, key, locate, without_markup, words

_MARKDOWN = (".md", ".markdown", ".mdx")
_BULLET = re.compile(r"[ \t]*[-+*•]\s")
_PARAGRAPH = re.compile(r"[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*")
_LINE = re.compile(r".*\S.*")
_WRAPPED = re.compile(r"(?<=\S) ?\n(?![ \t]*(?:[-+*•>|]|\d+[.)])\s)[ \t]*")
_LONGEST_EDGE = 20_000  # characters before the first passage or after the last


class Block(BaseModel):
    """A heading, paragraph or row to show. `fields` is a row of a form, whose cells are labels with their values."""

    kind: Literal["heading", "text", "row", "fields", "break"]
    pieces: list[str] = Field(
        default=[], description="The words before the marked ones, those, and the words after them."
    )
    cells: list[tuple[str, str]] = []
    marked: list[int] = Field(default=[], description="The places of the cited cells.")


def shown_quote(conn: Connection, document: str, start: int, quote: str, fact: Mapping[str, str] | None) -> object:
    """A quote as one block, with the fact's value marked."""
    for passage in conn.passages_around(document, start, 0):
        if passage.cells and passage.text == quote:
            return _row(passage, fact).model_dump()
    plain = without_markup(quote) or quote
    first, last = next(iter(locate(plain, fact["value"]) if fact else ()), (0, 0))
    return Block(kind="text", pieces=[plain[:first], plain[first:last], plain[last:]]).model_dump()


def _row(passage: Passage, fact: Mapping[str, str] | None, *, is_cited: bool = False) -> Block:
    """A row with the fact's value marked in its own column, though another may hold the same. With no value, all of a
    cited row is marked."""
    (label, topic), *fields = passage.cells
    is_form = label == "name" and not contains(passage.text, topic)
    cells = fields if is_form else list(passage.cells)
    holding = [n for n, (_, value) in enumerate(cells) if fact and contains(value, fact["value"])]
    holding.sort(key=lambda n: (not fact or key(cells[n][0]) != key(fact["relation"]), len(cells[n][1])))
    marked = holding[:1] or list(range(len(cells) * is_cited))
    return Block(kind="fields" if is_form else "row", cells=cells, marked=marked)


def blocks_of(
    document: Document,
    passages: list[Passage],
    cited: Span,
    fact: Mapping[str, str] | None,
    *,
    edges: tuple[bool, bool],
) -> list[Block]:
    """The passages with all that stands between them and, as `edges` says, before and after them."""
    text, blocks = document.text, list[Block]()
    place = max(passages[0].start - _LONGEST_EDGE * edges[0], 0) if passages else 0
    for passage in passages:
        blocks += _between(document, (place, passage.start), passage, cited)
        if passage.cells:
            is_cited = cited[0] < passage.end and passage.start < cited[1]
            blocks.append(_row(passage, fact if is_cited else None, is_cited=is_cited))
        else:
            spans = (match.span() for match in _PARAGRAPH.finditer(text, passage.start, passage.end))
            blocks += (block for span in spans if any((block := _prose(document, span, cited)).pieces))
        place = max(place, passage.end)
    return [*blocks, *_between(document, (place, place + _LONGEST_EDGE * edges[1]), None, cited)]


def _between(document: Document, span: Span, following: Passage | None, cited: Span) -> Iterator[Block]:
    """What is in no passage: headings, and a table's header, which its rows show themselves."""
    headings = set(map(key, following.section if following else ()))
    columns = {word for name, _ in (following.cells if following else ()) for word in words(name)}
    for line in _LINE.finditer(document.text, *span):
        block = _prose(document, line.span(), cited)
        if key("".join(block.pieces)) in headings - {""} or line[0].startswith("#"):
            yield block.model_copy(update={"kind": "heading"})
        else:
            yield Block(kind="break") if columns.issuperset(words("".join(block.pieces))) else block


def _prose(document: Document, span: Span, cited: Span) -> Block:
    start, end = span
    letters, is_markdown = list(document.text[start:end]), document.name.lower().endswith(_MARKDOWN)
    for first, last, parts in markup_spans(whole := "".join(letters)) if is_markdown else ():
        if _BULLET.fullmatch(whole, first, last):
            letters[last - 2] = "•"
        else:
            letters[first:last] = [" " * parts, *[""] * (last - first - 1)][: last - first]
    for wrap in _WRAPPED.finditer(whole) if is_markdown else ():
        letters[wrap.start() : wrap.end()] = [" ", *[""] * (len(wrap[0]) - 1)]
    first, last = (min(max(place - start, 0), len(letters)) for place in cited)
    pieces = ["".join(part) for part in (letters[:first], letters[first:last], letters[last:])]
    return Block(kind="text", pieces=pieces if "".join(pieces).strip() else [])
