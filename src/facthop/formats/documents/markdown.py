"""Markdown and plain text. The stored text is the file's own, markup included."""

import re
from bisect import bisect_left
from dataclasses import replace
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from facthop.formats.documents.front_matter import front_matter
from facthop.formats.documents.layout import STRUCK, Block, Layout, left_out, table_block, title_of
from facthop.formats.documents.superscripts import superscript
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.documents.tables.rows import label_rows
from facthop.formats.limits import DEEPEST, too_deep
from facthop.text.markup import struck_spans, without_tags, without_wiki_links
from facthop.text.words import Span, trim, without_markup

_PARAGRAPH = re.compile(r"\S[^\n]*(?:\n[^\S\n]*\S[^\n]*)*")
_ITEM = re.compile(r"^([ \t]*)(?:[-*•]|\d\d?[.)])[ \t]+\S", re.MULTILINE)
_PARTING = re.compile(r"(?:soft|hard)break|<(?:br|sup)\b", re.IGNORECASE)
_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1")
_RAISED = re.compile(r"<sup>([^<>]{1,20})</sup>", re.IGNORECASE)
_HTML_TABLE = re.compile(r"<table\b(?:(?!</?table\b).)*</table>", re.IGNORECASE | re.DOTALL)
_HTML_ROW = re.compile(r"<tr\b", re.IGNORECASE)
_PARSER = MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST}).enable("table")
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

    tokens = _PARSER.parse(body)
    if any(token.level >= 2 * DEEPEST - 1 for token in tokens):  # the parser drops what lies deeper
        raise too_deep()
    topic, depth, column, warnings = title, 0, 0, list[str]()
    cells: list[Cell] = []
    spans: list[tuple[int, int]] = []
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and (label := _plain(tokens[number + 1])):
            topic = label
            blocks.append(Block("heading", *span(token), label, int(token.tag[1])))
        elif token.type == "html_block" and (found := _html_table(text, span(token), topic, warnings)):
            blocks += found
        elif token.type in ("paragraph_open", "fence", "code_block", "html_block"):
            blocks.append(Block("paragraph", *span(token), level=depth))
        elif token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type == "tr_open":
            spans.append(span(token))
            column = 0
        elif token.type in ("th_open", "td_open"):
            words, is_bold = _plain(tokens[number + 1]), bool(_BOLD.fullmatch(tokens[number + 1].content))
            cells += [Cell(len(spans) - 1, column, words, is_header=token.tag == "th", is_bold=is_bold)] * bool(words)
            column += 1
        elif token.type == "table_close":
            table = Table(cells, has_header=bool(cells) and cells[0].is_header)
            blocks += [b for row in label_rows(table, topic, warnings) for b in table_block(spans[row.number], row)]
            cells, spans = [], []
    blocks = [block for block in blocks if block.label or without_markup(text[block.start : block.end])]
    if struck := struck_spans(text):
        warnings.append(left_out(STRUCK, (re.sub("~~|<[^<>]*>", "", text[start:end]) for start, end in struck)))
        blocks = _unstruck(blocks, text, struck)
    title = front.title or title_of(blocks, title)
    return Layout(title, text, front.rows(title) + blocks, warnings, front.date)


def _unstruck(blocks: list[Block], text: str, struck: list[Span]) -> list[Block]:
    """The blocks without what is struck out. Tags may cover several blocks at once, which no one block would show."""
    kept = []
    for block in blocks:
        start, end = block.start, block.end
        for first, last in struck[max(bisect_left(struck, (start,)) - 1, 0) : bisect_left(struck, (end,))]:
            start, end = (max(start, last), end) if first < start else (start, first if last > end else end)
        if text[start:end].strip():
            kept.append(replace(block, start=trim(text, start, end)[0], end=trim(text, start, end)[1]))
    return kept


def _plain(inline: Token) -> str:
    """The words of a heading or a cell."""
    source = inline.content
    for start, end in reversed(struck_spans(source)):
        source = source[:start] + source[end:]
    source = _RAISED.sub(lambda raised: superscript(raised.string[: raised.start()], raised[1]), source)
    [inline] = [inline] if source == inline.content else _PARSER.parseInline(source)
    pieces = (
        without_wiki_links(without_tags(child.content))
        if child.type == "text"
        else child.content
        if child.type == "code_inline"
        else " " * bool(_PARTING.match(child.content or child.type))
        for child in inline.children or []
    )
    return " ".join("".join(pieces).split())


def _html_table(text: str, span: Span, topic: str, warnings: list[str]) -> list[Block]:
    """The rows of a table that is written in HTML; none if the block is anything else."""
    if not _HTML_TABLE.fullmatch(text, *span):
        return []
    from facthop.formats.documents.html import items_of, parsed
    from facthop.formats.documents.rich_text import RichTable, plain_text

    starts = [row.start() for row in _HTML_ROW.finditer(text, *span)]
    frames = [item for item in items_of(parsed(text[slice(*span)], warnings)) if isinstance(item, RichTable)]
    if len(frames) != 1 or max((cell.row for cell, _ in frames[0].cells), default=-1) + 1 != len(starts):
        return []
    cells = [cell._replace(text=words) for cell, items in frames[0].cells if (words := plain_text(items))]
    spans = [trim(text, *row) for row in pairwise([*starts, span[1]])]
    rows = label_rows(Table(cells, plain_text(frames[0].caption)), topic, warnings)
    return [block for row in rows for block in table_block(spans[row.number], row)]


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
    """A plain text's layout. The title is a mail's subject, or a short first line that stands alone."""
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
