"""HTML, as a reader of the page sees it."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from selectolax.lexbor import LexborHTMLParser, LexborNode

from facthop.formats.decoding import MISDECLARED, decode_with_warnings
from facthop.formats.documents.css import Properties, page_styles
from facthop.formats.documents.equations import mathml
from facthop.formats.documents.layout import HIDDEN, OBJECTS, PICTURES, Layout, LayoutWriter
from facthop.formats.documents.numbering import numeral
from facthop.formats.documents.rich_text import PLAIN, Item, LeftOut, Paragraph, RichTable, Style, write
from facthop.formats.documents.superscripts import note_mark
from facthop.formats.documents.symbols import tick_box
from facthop.formats.documents.tables.grid import Cell
from facthop.formats.documents.xml_parts import day_of, integer
from facthop.formats.limits import DEEPEST, too_deep

_UNREAD = {"script", "style", "noscript", "template", "nav", "button", "rt", "rp", "datalist", "title", "-comment"}
_NO_TEXT = {"img": PICTURES, "svg": PICTURES} | dict.fromkeys(("iframe", "object", "embed", "canvas", "video"), OBJECTS)
_BLOCKS = re.compile(
    "p|div|li|ul|ol|dl|section|article|aside|header|footer|main|blockquote|pre|figure|figcaption|center"
    "|address|details|summary|form|fieldset|legend|hr|table|caption|tr|td|th|h[1-6]"
)
_NESTING = re.compile(rb"<(/)?(?:div|span|table|[uod]l|section|article|blockquote|center)\b", re.IGNORECASE)
_DECLARATION = re.compile(rb"<meta[^<>]*charset", re.IGNORECASE)
_DATES = 'meta[name="date" i], meta[name="dcterms.date" i], meta[property="article:published_time"]'
_DEEPEST = 10_000  # pages that never close their tags are common
_WIDEST_SPAN = 1000
_LONGEST_MARK = 8


def read(data: bytes, title: str) -> Layout:
    warnings: list[str] = []
    page = parsed(data, warnings)
    named, dated = page.css_first("head > title"), page.css_first(_DATES)
    writer = LayoutWriter((named and " ".join(named.text().split())) or title, warnings=warnings)
    writer.date = day_of(dated.attributes.get("content") if dated else "")
    write(items_of(page), writer)
    return writer.finish()


def parsed(page: bytes | str, warnings: list[str]) -> LexborHTMLParser:
    """The page's tree. Bytes that declare their encoding are decoded by the parser, whose time grows with the square of
    the depth."""
    is_declared = isinstance(page, bytes) and bool(_DECLARATION.search(page, 0, 1024))
    if isinstance(page, str):
        page = page.encode(errors="replace")
    elif not is_declared:
        page = decode_with_warnings(page, warnings).encode()
    depth = 0
    for tag in _NESTING.finditer(page):
        if (depth := max(depth + (-1 if tag[1] else 1), 0)) > _DEEPEST:
            raise too_deep(_DEEPEST)
    tree = LexborHTMLParser(page, encoding=is_declared)
    if is_declared and "\ufffd".encode() not in page and "\ufffd" in (tree.text() or ""):
        warnings.append(MISDECLARED)
    return tree


def items_of(page: LexborHTMLParser) -> list[Item]:
    return _Walk(page).run()


@dataclass
class _Rows:
    """Places the cells of one table. `taken` has the row at which each column is free again."""

    frame: RichTable
    row: int = -1
    column: int = 0
    taken: dict[int, int] = field(default_factory=dict)

    def add(self, cell: LexborNode) -> list[Item]:
        while self.taken.get(self.column, 0) > self.row:
            self.column += 1
        down, across = (min(integer(cell.attributes.get(name), 1), _WIDEST_SPAN) for name in ("rowspan", "colspan"))
        down, across = max(down or _WIDEST_SPAN, 1), max(across, 1)
        is_header = cell.tag == "th" or bool(cell.parent and cell.parent.parent and cell.parent.parent.tag == "thead")
        self.frame.cells.append((Cell(self.row, self.column, "", down, across, is_header), []))
        if down > 1:
            self.taken |= dict.fromkeys(range(self.column, self.column + across), self.row + down)
        self.column += across
        return self.frame.cells[-1][1]


@dataclass
class _List:
    form: str
    number: int
    step: int


class _Context(NamedTuple):
    """What an element hands down to those in it. `items` is where their paragraphs go."""

    items: list[Item]
    style: Style = PLAIN
    heading: int | None = None
    level: int = 0
    is_quoted: bool = False
    is_preformatted: bool = False
    rows: _Rows | None = None
    numbers: _List | None = None


class _Walk:
    """Goes through the page without recursion. None on the stack ends a paragraph."""

    def __init__(self, page: LexborHTMLParser) -> None:
        self._page, self._styles = page, page_styles(page)
        self._paragraph: Paragraph | None = None
        self._label = ""

    def run(self) -> list[Item]:
        top = _Context([])
        stack: list[tuple[LexborNode | None, _Context]] = [(self._page.body, top)]
        while stack:
            node, context = stack.pop()
            if node is None:
                self._paragraph = None
            elif inner := self._enter(node, context):
                if _BLOCKS.fullmatch(node.tag or ""):
                    self._paragraph = None
                    stack.append((None, context))
                stack += [(child, inner) for child in node.iter(include_text=True)][::-1]
        return top.items

    def _add(self, text: str, context: _Context) -> None:
        if self._paragraph is None and text.strip():
            label = f"{'>' * context.is_quoted} {self._label}".strip()
            self._paragraph, self._label = Paragraph(context.heading, context.level, label), ""
            context.items.append(self._paragraph)
        if self._paragraph:
            self._paragraph.add(text, context.style)

    def _enter(self, node: LexborNode, context: _Context) -> _Context | None:
        """Reads the node itself. Returns the context of its children, if they are to be read."""
        tag = node.tag or ""
        if tag == "-text":
            text = node.text_content or ""
            self._add(text if context.is_preformatted else re.sub(r"\s+", " ", text), context)
            return None
        if tag in _UNREAD:
            return None
        attributes, css = node.attributes, self._styles.get(node.mem_id, {}) if tag != "body" else {}
        is_closed = "hidden" in attributes or (tag == "dialog" and "open" not in attributes)
        if css.get("display", "none" if is_closed else "") == "none":
            context.items.extend([LeftOut(HIDDEN, text)] if (text := node.text(separator=" ").strip()) else [])
        elif tag in _NO_TEXT:
            if tag != "svg" or node.css_first("text"):
                source = (attributes.get("src") or "").partition("?")[0]
                name = attributes.get("alt") or ("" if source.startswith("data:") else source.rpartition("/")[2])
                context.items.append(LeftOut(_NO_TEXT[tag], name))
        elif tag in ("br", "input", "select", "math") or _is_note_link(node):
            self._add(_own_text(node), context)
        else:
            return self._inside(node, context._replace(style=_styled(tag, css, context.style)))
        return None

    def _inside(self, node: LexborNode, context: _Context) -> _Context:
        attributes, rows = node.attributes, context.rows
        match node.tag:
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                return context._replace(heading=int(str(node.tag)[1]))
            case "pre" | "textarea":
                return context._replace(is_preformatted=True)
            case "blockquote":
                return context._replace(is_quoted=True)
            case "ol":
                step = -1 if "reversed" in attributes else 1
                usual = 1 if step > 0 else sum(child.tag == "li" for child in node.iter())
                first = integer(attributes.get("start"), usual)
                return context._replace(numbers=_List(attributes.get("type") or "1", first - step, step))
            case "ul":
                return context._replace(numbers=None)
            case "li":
                self._label = ""
                if numbers := context.numbers:
                    numbers.number = integer(attributes.get("value"), numbers.number + numbers.step)
                    self._label = f"{numeral(numbers.number, numbers.form)}."
                return context._replace(level=context.level + 1)
            case "dt":
                self._paragraph = None
            case "dd" if self._paragraph and not node.css_first("p"):
                self._add(
                    "; " if ": " in self._paragraph.seen else " " if self._paragraph.seen[-1:] == ":" else ": ", context
                )
            case "table":
                context.items.append(frame := RichTable(is_layout=attributes.get("role") in ("presentation", "none")))
                return context._replace(rows=_Rows(frame), level=0, is_quoted=False)
            case "caption" if rows:
                return context._replace(items=rows.frame.caption)
            case "tr" if rows:
                rows.row, rows.column = rows.row + 1, 0
            case "td" | "th" if rows:
                return context._replace(items=rows.add(node))
        return context


def _styled(tag: str, css: Properties, outer: Style) -> Style:
    weight = css.get("font-weight", "bold" if tag in ("b", "strong") or outer.is_bold else "")
    return Style(
        css.get("visibility", "hidden" if outer.is_hidden else "") in ("hidden", "collapse"),
        outer.is_struck
        or "line-through" in css.get("text-decoration", "line-through" * (tag in ("s", "del", "strike"))),
        outer.is_raised or tag == "sup" or css.get("vertical-align") == "super",
        weight.startswith("bold") or integer(weight) >= 600,
    )


def _is_note_link(node: LexborNode) -> bool:
    """Whether it is a raised link into the page, which is a note's mark even where it could be an exponent."""
    if node.tag != "sup" or not 0 < len(node.text().strip()) <= _LONGEST_MARK:
        return False
    return any(link and "#" in (link.attributes.get("href") or "") for link in (node.parent, node.css_first("a")))


def _own_text(node: LexborNode) -> str:
    """What a line break, a note's mark, an equation or a form's field shows."""
    attributes = node.attributes
    if node.tag == "br":
        return "\n"
    if node.tag == "sup":
        return note_mark(node.text().strip())
    if node.tag == "math":
        return mathml(_as_element(node, Element("math"), 0))
    if node.tag == "select":
        return f" {', '.join(option.text().strip() for option in node.css('option[selected]'))} "
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return f" {tick_box('checked' in attributes)} "
    is_shown = kind not in ("hidden", "password", "submit", "reset", "button", "image")
    return f" {attributes.get('value') or ''} " * is_shown


def _as_element(node: LexborNode, element: Element, depth: int) -> Element:
    if depth > DEEPEST:
        raise too_deep()
    element.text = node.text(deep=False)
    for child in node.iter():
        _as_element(child, SubElement(element, child.tag or ""), depth + 1)
    return element
