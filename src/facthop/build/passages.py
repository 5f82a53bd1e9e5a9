"""Cuts a document into passages along its headings, paragraphs and sentences."""

from collections.abc import Iterator
from dataclasses import replace

from facthop.formats.layout import Block, Layout
from facthop.records import Passage
from facthop.text import pack, sentences

LONGEST_PASSAGE = 800


def split_passages(name: str, layout: Layout) -> list[Passage]:
    """The passages, in order. None crosses a heading or a page, and a table row is one by itself."""
    passages: list[Passage] = []
    headings: list[Block] = []
    can_grow = False
    for block in _with_lone_headings(layout.blocks):
        if block.kind == "heading":
            headings = [*(above for above in headings if above.level < block.level), block]
            can_grow = False
            continue
        heading = " / ".join(above.label for above in headings if above.label != layout.title)
        for start, end in _pieces(block, layout.text):
            last = passages[-1] if can_grow and not block.cells else None
            if last and last.page == block.page and end - last.start <= LONGEST_PASSAGE:
                passages[-1] = replace(last, end=end, text=layout.text[last.start : end])
            else:
                text = layout.text[start:end]
                passages.append(Passage(name, start, end, text, layout.title, heading, block.page, block.cells))
            can_grow = not block.cells
    return passages


def _with_lone_headings(blocks: list[Block]) -> Iterator[Block]:
    """A heading with nothing under it is also prose, or its words could never be found."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        yield block
        if block.kind == "heading" and (not following or (following.label and following.level <= block.level)):
            yield replace(block, kind="paragraph")


def _pieces(block: Block, text: str) -> list[tuple[int, int]]:
    if block.cells:
        return [(block.start, block.end)]
    paragraph = text[block.start : block.end]
    spans = pack(paragraph, sentences(paragraph), LONGEST_PASSAGE)
    return [(block.start + start, block.start + end) for start, end in spans]
