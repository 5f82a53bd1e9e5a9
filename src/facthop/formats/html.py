"""HTML, as a reader of the page sees it."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from facthop.formats.grid import Table
from facthop.formats.layout import Layout, LayoutWriter
from facthop.formats.limits import too_deep

_UNSEEN = "script, style, noscript, template, nav, svg, iframe, select, button, [hidden]"
_BLOCKS = re.compile(
    "p|div|li|ul|ol|dl|dt|section|article|aside|header|footer|main|blockquote|pre|figure|figcaption"
    "|address|details|summary|form|fieldset|hr|table|caption|tr|td|th|h[1-6]"
)
_NESTING = re.compile(r"<(/)?(?:div|span|table|[uod]l|section|article|blockquote|center)\b", re.IGNORECASE)
_DEEPEST = 10_000  # pages that never close their tags are common
_WIDEST_SPAN = 100


def read_html(text: str, title: str) -> Layout:
    page = _parsed(text)
    named = page.css_first("head > title")
    writer = LayoutWriter((named and " ".join(named.text().split())) or title)
    _write_page(page, writer)
    return writer.finish()


def write_html(text: str, writer: LayoutWriter) -> None:
    _write_page(_parsed(text), writer)


def _parsed(text: str) -> LexborHTMLParser:
    """The parser's time grows with the square of the depth."""
    depth = 0
    for tag in _NESTING.finditer(text):
        if (depth := max(depth + (-1 if tag[1] else 1), 0)) > _DEEPEST:
            raise too_deep(_DEEPEST)
    return LexborHTMLParser(text)


def _write_page(page: LexborHTMLParser, writer: LayoutWriter) -> None:
    for unseen in reversed(page.css(_UNSEEN)):
        unseen.decompose()
    line: list[str] = []
    depth = 0
    for item in _walk(page.body, keep_structure=True):
        if isinstance(item, str) and item:
            line.append(item)
            continue
        writer.paragraph(re.sub(r" *\n *", "\n", re.sub(" +", " ", "".join(line))), level=depth)
        line = []
        if isinstance(item, str | int):
            depth += item if isinstance(item, int) else 0
            continue
        if item.tag == "table":
            _write_table(item, writer)
        else:
            writer.heading(_text(item), int(str(item.tag)[1]))


def _walk(root: LexborNode | None, *, keep_structure: bool) -> Iterator[str | int | LexborNode]:
    """Text in reading order, with "" between blocks, and 1 and -1 around a list item. Headings and data tables may be
    kept whole."""
    stack: list[str | int | LexborNode] = ["", root or ""]
    while stack:
        node = stack.pop()
        if isinstance(node, str | int):
            yield node
        elif node.tag == "-text":
            text = node.text_content or ""
            yield text if node.parent and node.parent.tag == "pre" else re.sub(r"\s+", " ", text)
        elif node.tag == "br":
            yield "\n"
        elif keep_structure and (re.fullmatch("h[1-6]", node.tag or "") or _is_data_table(node)):
            yield node
        else:
            children = list(node.iter(include_text=True))[::-1]
            if node.tag == "dd":
                stack += ["", *children, ": "]
            elif node.tag == "sup" and node.text()[:1].isdigit():  # or a footnote's number would join an amount
                stack += [*children, "^"]
            elif node.tag == "li":
                stack += ["", -1, *children, 1, ""]
            elif node.tag == "dt":
                stack += [*children, ""]
            else:
                stack += ["", *children, ""] if _BLOCKS.fullmatch(node.tag or "") else children


def _is_data_table(node: LexborNode) -> bool:
    return node.tag == "table" and node.css_first("td table, td h1, td h2, td h3") is None


def _text(node: LexborNode) -> str:
    return "".join(item or " " for item in _walk(node, keep_structure=False) if isinstance(item, str))


def _write_table(table: LexborNode, writer: LayoutWriter) -> None:
    if caption := table.css_first("caption"):
        writer.paragraph(_text(caption))
    rows = [[cell for cell in row.iter() if cell.tag in ("td", "th")] for row in table.css("tr")]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            across = _span(cell, "colspan")
            for below in grid[number : number + _span(cell, "rowspan")]:
                # A cell that spans a whole row is a caption, not a value of every column.
                below.update(dict.fromkeys(range(column, column + (across if len(row) > 1 else 1)), _text(cell)))
            column += across
    is_form = all([cell.tag for cell in row] == ["th", "td"] for row in rows if len(row) > 1)
    cells = [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in grid]
    writer.table(Table.of(cells, has_header=not is_form))


def _span(cell: LexborNode, attribute: str) -> int:
    written = cell.attributes.get(attribute) or ""
    return max(1, min(int(written[:4]), _WIDEST_SPAN)) if written.isdecimal() else 1
