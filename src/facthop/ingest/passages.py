"""Cuts a document into passages along its headings, lists, paragraphs and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from textwrap import shorten

from facthop.formats.documents.layout import Block, Layout
from facthop.ingest.document_dates import IsOwnDate, document_date, section_date, with_quotes
from facthop.records import Passage
from facthop.text.markup import markup_spans
from facthop.text.words import pack, plain_sentences, sentences, without_markup

LONGEST_PASSAGE = 800
"""In the characters that a reader sees."""

_MAX_WITH_MARKUP = 3 * LONGEST_PASSAGE
_LONGEST_PARENT = 120
_LONGEST_KEPT_MARKUP = 400


@dataclass(frozen=True)
class _Piece:
    """A part of a block that is never cut. `needs` is its size together with the list that it leads in."""

    block: Block
    start: int
    end: int
    size: int
    heading: str
    parents: tuple[str, ...]
    needs: int = 0


def split_passages(name: str, layout: Layout, is_own_date: IsOwnDate | None = None) -> list[Passage]:
    """The passages, in order. None crosses a heading or a page, and a table row is one by itself.

    A list that fits in one passage stays whole, with its lead-in. The later passages of a longer one name their
    lead-in and the items above them as `parents`.
    """
    passages: list[Passage] = []
    layout, quoted = with_quotes(layout)
    written_on = document_date(name, layout, is_own_date)
    for pieces in _sections(layout):
        size, own_day = 0, section_date(pieces[0].heading, written_on) if pieces else ""
        grown: Block | None = None  # the last block of a passage that can grow
        for piece in _with_needs(pieces):
            block, last = piece.block, passages[-1] if grown and grown.parents == piece.block.parents else None
            fits, day = size + piece.needs <= LONGEST_PASSAGE, quoted.get(block.start, own_day)
            if (
                last
                and fits
                and (last.page, last.date) == (block.page, day)
                and piece.end - last.start <= _MAX_WITH_MARKUP
            ):
                passages[-1] = replace(last, end=piece.end, text=layout.text[last.start : piece.end])
                size += piece.size
            else:
                place = piece.start, piece.end, layout.text[piece.start : piece.end]
                passages.append(
                    Passage(name, *place, layout.title, piece.heading, block.page, block.cells, piece.parents, day)
                )
                size = piece.size
            grown = None if block.cells else block
    return passages


def _sections(layout: Layout) -> Iterator[list[_Piece]]:
    """The pieces under each heading, with the lead-in and the list items above each."""
    headings: list[Block] = []
    pieces: list[_Piece] = []
    above: list[Block] = []  # the last paragraph outside a list, then the open item at each depth
    for block in _with_lone_headings(layout.blocks):
        if block.kind == "heading":
            yield pieces
            headings, pieces, above = [*(h for h in headings if h.level < block.level), block], [], []
            continue
        heading = " / ".join(h.label.replace(" / ", "/") for h in headings if h.label != layout.title)
        if block.cells:
            parents = tuple(label for label in (_label(b, layout.text) for b in above[-1:]) if label.endswith(":"))
            parents = tuple(dict.fromkeys(p for p in (*parents, *block.parents) if p != layout.title))
        elif block.kind == "note":  # it interrupts no list
            parents = block.parents
        else:
            above = [earlier for earlier in above if earlier.level < block.level]
            parents = (*filter(None, (_label(earlier, layout.text) for earlier in above)), *block.parents)
            above.append(block)
        pieces += [_Piece(block, *cut, heading, parents) for cut in _cuts(block, layout.text)]
    yield pieces


def _with_lone_headings(blocks: list[Block]) -> Iterator[Block]:
    """A heading with nothing under it is also prose, or its words could never be found."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        yield block
        if block.kind == "heading" and (not following or (following.label and following.level <= block.level)):
            yield replace(block, kind="paragraph", level=0)


def _label(block: Block, text: str) -> str:
    """What a parent is called: a lead-in by its last sentence, and a list item by its first."""
    if block.level:
        part = text[block.start : min(block.end, block.start + LONGEST_PASSAGE)]
    else:
        part = text[max(block.start, block.end - LONGEST_PASSAGE) : block.end]
    plain = [sentence for _, sentence, _ in plain_sentences(part)] or [""]
    return shorten(plain[0 if block.level else -1], _LONGEST_PARENT, placeholder="…")


def _cuts(block: Block, text: str) -> list[tuple[int, int, int]]:
    """The start, end and visible size of each piece."""
    whole = text[block.start : block.end]
    size = len(without_markup(whole))
    if block.cells or (size <= LONGEST_PASSAGE and len(whole) <= _MAX_WITH_MARKUP):
        return [(block.start, block.end, size + 2)]
    limit = min(LONGEST_PASSAGE * len(whole) // max(size, 1), _MAX_WITH_MARKUP)
    # A long comment is left out whole, since a piece of it would no longer show what it is.
    long = [(start, end) for start, end, _ in markup_spans(whole) if end - start > _LONGEST_KEPT_MARKUP]
    parts = zip([0, *(end for _, end in long)], [*(start for start, _ in long), len(whole)], strict=True)
    spans = [(a + c, a + d) for a, b in parts for c, d in pack(whole[a:b], sentences(whole[a:b]), limit)]
    return [(block.start + a, block.start + b, len(without_markup(whole[a:b])) + 2) for a, b in spans]


def _with_needs(pieces: list[_Piece]) -> Iterator[_Piece]:
    """The pieces with their `needs`: all that is under a lead-in or an item or, if that is too much, its start."""
    for place, piece in enumerate(pieces):
        needs, later = piece.size, place + 1
        while needs <= LONGEST_PASSAGE and later < len(pieces) and pieces[later].block.level > piece.block.level:
            needs, later = needs + pieces[later].size, later + 1
        if needs > LONGEST_PASSAGE and later > place + 1:
            needs = piece.size + pieces[place + 1].size
        yield replace(piece, needs=LONGEST_PASSAGE + 1 if piece.block.cells else needs)
