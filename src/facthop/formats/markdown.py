"""Markdown and plain text. The stored text is the file's own, markup included."""

import re
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from facthop.formats.front_matter import front_matter
from facthop.formats.grid import Table
from facthop.formats.layout import Block, Layout, table_block, title_of
from facthop.formats.limits import DEEPEST, too_deep
from facthop.formats.tables import label_rows
from facthop.markup import without_tags
from facthop.text import trim, without_markup

_PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_ITEM = re.compile(r"^([ \t]*)(?:[-*•]|\d\d?[.)])[ \t]+\S", re.MULTILINE)
_PARTING = re.compile(r"(?:soft|hard)break|<(?:br|sup)\b", re.IGNORECASE)
_LONGEST_TITLE = 80


def read_markdown(text: str, title: str) -> Layout:
    blocks: list[Block] = []
    front = front_matter(text)
    body = "\n" * text.count("\n", 0, front.end) + text[front.end :]
    title = front.title or title
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def span(token: Token) -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return trim(text, offsets[first], offsets[last])

    tokens = MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST}).enable("table").parse(body)
    if any(token.level >= 2 * DEEPEST - 1 for token in tokens):  # the parser drops what lies deeper
        raise too_deep()
    topic, depth, warnings = title, 0, list[str]()
    rows: list[list[str]] = []
    spans: list[tuple[int, int]] = []
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and (label := _plain(tokens[number + 1])):
            topic = label
            blocks.append(Block("heading", *span(token), label, int(token.tag[1])))
        elif token.type in ("paragraph_open", "fence", "code_block", "html_block"):
            blocks.append(Block("paragraph", *span(token), level=depth))
        elif token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "tr_open":
            rows.append([])
            spans.append(span(token))
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(_plain(tokens[number + 1]))
        elif token.type == "table_close":
            table = Table.of(rows, header_rows=1, has_header=any(rows[0]))
            blocks += [b for row in label_rows(table, topic, warnings) for b in table_block(spans[row.number], row)]
            rows, spans = [], []
    blocks = [block for block in blocks if block.label or without_markup(text[block.start : block.end])]
    title = front.title or title_of(blocks, title)
    return Layout(title, text, front.rows(title) + blocks, warnings)


def _plain(inline: Token) -> str:
    pieces = (
        without_tags(child.content)
        if child.type == "text"
        else child.content
        if child.type == "code_inline"
        else " " * bool(_PARTING.match(child.content or child.type))
        for child in inline.children or []
    )
    return " ".join("".join(pieces).split())


def paragraphs(text: str) -> list[Block]:
    """Runs of lines between blank ones. A bulleted or numbered line starts a list item, as deep as its indent."""
    blocks: list[Block] = []
    indents: list[int] = []
    for match in _PARAGRAPH.finditer(text):
        items = list(_ITEM.finditer(text, text.rfind("\n", 0, match.start()) + 1, match.end()))
        ends = [*(item.start() for item in items), match.end()]
        if ends[0] > match.start():
            blocks.append(Block("paragraph", *trim(text, match.start(), ends[0])))
            indents = []
        for item, end in zip(items, ends[1:], strict=True):
            indents = [*(indent for indent in indents if indent < len(item[1])), len(item[1])]
            blocks.append(Block("paragraph", *trim(text, item.start(), end), level=len(indents)))
    return blocks


def read_text(text: str, title: str) -> Layout:
    """The title is a mail's subject, or a short first line that stands alone."""
    blocks = paragraphs(text)
    opening = first[0].strip() if (first := _PARAGRAPH.search(text)) else ""
    line = re.sub(r"\n[=-]{3,}$", "", opening)
    if subject := re.search(r"^Subject:[ \t]*(\S.*)", opening, re.MULTILINE):
        title = subject[1].strip()
    elif (
        len(blocks) > 1
        and not blocks[0].level
        and "\n" not in line
        and len(line) <= _LONGEST_TITLE
        and line[-1] not in ".,:!?"
    ):
        title = line
        blocks[0] = Block("heading", blocks[0].start, blocks[0].end, title, 1)
    return Layout(title, text, blocks)
