"""Markdown and plain text. The stored text is the file's own, markup included."""

import re
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.token import Token

from facthop.formats.layout import Block, Layout, table_block, title_of
from facthop.formats.limits import DEEPEST, too_deep
from facthop.formats.tables import label_rows
from facthop.text import trim

_FRONT_MATTER = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,60}?)---(?:\n|$)")
_PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_PARTING = re.compile(r"(?:soft|hard)break|<(?:br|sup)\b", re.IGNORECASE)
_LONGEST_TITLE = 80


def read_markdown(text: str, title: str) -> Layout:
    blocks: list[Block] = []
    body = text
    if front := _FRONT_MATTER.match(text):
        blocks.append(Block("paragraph", *trim(text, *front.span(1))))
        body = "\n" * front[0].count("\n") + text[front.end() :]
        if named := re.search(r"^title:\s*(.+)", front[1], re.MULTILINE):
            title = named[1].strip("'\" ")
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def span(token: Token) -> tuple[int, int]:
        first, last = token.map or (0, 0)
        return trim(text, offsets[first], offsets[last])

    tokens = MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST}).enable("table").parse(body)
    if any(token.level >= 2 * DEEPEST - 1 for token in tokens):  # the parser drops what lies deeper
        raise too_deep()
    topic = title
    rows: list[list[str]] = []
    spans: list[tuple[int, int]] = []
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and (label := _plain(tokens[number + 1])):
            topic = label
            blocks.append(Block("heading", *span(token), label, int(token.tag[1])))
        elif token.type in ("paragraph_open", "fence", "code_block", "html_block"):
            blocks.append(Block("paragraph", *span(token)))
        elif token.type == "tr_open":
            rows.append([])
            spans.append(span(token))
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(_plain(tokens[number + 1]))
        elif token.type == "table_close":
            labelled = label_rows(rows, topic, has_header=any(rows[0]))
            for row, row_span, cells in zip(rows, spans, labelled, strict=True):
                blocks += table_block(row_span, cells) if any(row) else []
            rows, spans = [], []
    return Layout(title_of(blocks[bool(front) :], title), text, blocks)


def _plain(inline: Token) -> str:
    pieces = (
        child.content
        if child.type in ("text", "code_inline")
        else " " * bool(_PARTING.match(child.content or child.type))
        for child in inline.children or []
    )
    return " ".join("".join(pieces).split())


def paragraphs(text: str) -> list[Block]:
    return [Block("paragraph", *trim(text, *match.span())) for match in _PARAGRAPH.finditer(text)]


def read_text(text: str, title: str) -> Layout:
    """The title is a mail's subject, or a short first line that stands alone."""
    blocks = paragraphs(text)
    opening = text[blocks[0].start : blocks[0].end] if blocks else ""
    line = re.sub(r"\n[=-]{3,}$", "", opening)
    if subject := re.search(r"^Subject:[ \t]*(\S.*)", opening, re.MULTILINE):
        title = subject[1].strip()
    elif len(blocks) > 1 and "\n" not in line and len(line) <= _LONGEST_TITLE and line[-1] not in ".,:!?":
        title = line
        blocks[0] = Block("heading", blocks[0].start, blocks[0].end, title, 1)
    return Layout(title, text, blocks)
