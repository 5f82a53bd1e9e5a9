"""OpenDocument texts, spreadsheets and presentations, zipped or flat."""

import re
from collections.abc import Iterator
from itertools import product
from xml.etree.ElementTree import Element

from facthop.errors import InputError
from facthop.formats.documents.equations import mathml
from facthop.formats.documents.layout import COMMENTS, DELETED, HIDDEN, OBJECTS, PICTURES, Layout, LayoutWriter
from facthop.formats.documents.numbering import Counters
from facthop.formats.documents.office.odf_styles import Styles, count_item
from facthop.formats.documents.office.odf_values import shown_value
from facthop.formats.documents.office.pptx import write_slide
from facthop.formats.documents.office.sheets import ERRORS, Sheet, write_sheets
from facthop.formats.documents.rich_text import (
    PLAIN,
    Item,
    LeftOut,
    Paragraph,
    RichTable,
    Style,
    shown_text,
    write,
    write_margin,
)
from facthop.formats.documents.symbols import tick_box
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.documents.xml_parts import Package, attribute, day_of, integer, is_on, parse, reporting_damage
from facthop.formats.limits import check_cells

_CHARACTERS = {"tab": "\t", "line-break": "\n", "s": " "}
_UNREAD = {"page-number", "page-count", "number", "ruby-text", "title", "desc", "forms", "notes", "event-listeners"}
_UNREAD |= {"placeholder"}
_SHAPES = {"frame", "custom-shape", "rect", "ellipse", "circle", "polygon", "path", "line", "connector", "caption", "g"}
_CENTIMETRES = {"in": 2.54, "mm": 0.1, "pt": 0.0353}
_LAST_ROW = 2**21


def read(data: bytes, title: str) -> Layout:
    with reporting_damage("OpenDocument file"):
        package = Package(data) if data.startswith(b"PK") else None
        if package and package.part("META-INF/manifest.xml").find(".//encryption-data") is not None:
            raise InputError("has a password; save a copy without it")
        names = ("meta.xml", "styles.xml", "content.xml")
        meta, styles, content = map(package.part, names) if package else [parse(data)] * 3
        [body] = content.findall("body/*")[:1]
        writer = LayoutWriter(title, is_titled=body.tag != "text", date=day_of(meta.findtext("meta/date")))
        reader = _Reader(package, Styles([styles, content]), body)
        if body.tag == "spreadsheet":
            write_sheets((reader.sheet(table, writer) for table in body.findall("table")), writer)
        elif body.tag == "text":
            used = {"Standard", *(style.get("master-page-name") for style in content.iter("style"))}
            pages = [page for page in styles.findall("master-styles/master-page") if page.get("name") in used]
            margins = _Reader(package, Styles([content, styles]), body)
            write_margin(margins.margins(pages, "header"), writer)
            write(reader.items(body), writer)
            write_margin(margins.margins(pages, "footer"), writer)
        else:
            for page, slide in enumerate(body.findall("page"), 1):
                reader.write_slide(slide, page, writer)
        return writer.finish()


def _words(element: Element) -> str:
    return " ".join("".join(part.itertext()) for part in element.iter() if part.tag in ("p", "h"))


def _repeated(parent: Element, tag: str, count: str) -> Iterator[tuple[range, Element, Element]]:
    """Each row or column with the places that it stands for, and the group that it is in."""
    place, pending = 0, [(child, parent) for child in reversed(parent)]
    while pending:
        element, group = pending.pop()
        if element.tag.removeprefix("covered-") == tag:
            yield range(place, place := place + max(integer(element.get(count), 1), 1)), element, group
        elif tag.removeprefix("table-") in element.tag:
            pending += [(child, element) for child in reversed(element)]


def _cells(table: Element) -> Iterator[tuple[Cell, Element]]:
    """The cells that hold anything."""
    count = 0
    for rows, row, group in _repeated(table, "table-row", "number-rows-repeated"):
        for columns, cell, _ in _repeated(row, "table-cell", "number-columns-repeated"):
            if cell.tag == "table-cell" and (len(cell) or "value-type" in cell.attrib):
                check_cells(count := count + len(rows) * len(columns))
                spans = (integer(cell.get(f"number-{what}-spanned"), 1) for what in ("rows", "columns"))
                shape = Cell(0, 0, "", next(spans), next(spans), group.tag == "table-header-rows")
                yield from ((shape._replace(row=down, column=across), cell) for down, across in product(rows, columns))


def _hidden(table: Element, what: str) -> set[int]:
    """The hidden rows or columns. Those that a filter or an outline has folded away are still a part of their table."""
    lines = _repeated(table, f"table-{what}", f"number-{what}s-repeated")
    hidden = (
        places for places, line, group in lines if line.get("visibility") == "collapse" and "group" not in group.tag
    )
    return {place for places in hidden for place in range(places.start, min(places.stop, _LAST_ROW))}


def _place(shape: Element) -> list[float]:
    found = (re.match(r"(-?\d+\.?\d*)(\w*)", shape.get(axis, "")) for axis in "yx")
    return [float(each[1]) * _CENTIMETRES.get(each[2], 1) if each else 0 for each in found]


class _Reader:
    def __init__(self, package: Package | None, styles: Styles, body: Element) -> None:
        self._package, self._styles, self._body = package, styles, body
        self._controls = {control.get("id"): control for form in body.iter("form") for control in form}
        self._headings = Counters()
        self._lists: dict[str | None, Counters] = {}  # by a list's id, and by its style for the last such list

    def margins(self, pages: list[Element], kind: str) -> list[Item]:
        shown = (
            part for page in pages for part in page if part.tag.startswith(kind) and part.get("display") != "false"
        )
        return [item for part in shown for item in self.items(part)]

    def write_slide(self, slide: Element, page: int, writer: LayoutWriter) -> None:
        if self._styles.properties("drawing-page", slide.get("style-name")).get("visibility") == "hidden":
            writer.leave_out("hidden slides", str(page))
            return
        title, items = list[Item](), list[Item]()
        for shape in [*sorted(slide, key=_place), *slide.findall("notes/frame[@class='notes']")]:
            (title if shape.get("class") == "title" else items).extend(self._block(shape, PLAIN))
        write_slide(title, items, page, writer)

    def sheet(self, table: Element, writer: LayoutWriter) -> Sheet:
        is_hidden = self._styles.properties("table", table.get("style-name")).get("display") == "false"
        sheet = Sheet(table.get("name", ""), is_hidden, [], {}, _hidden(table, "row"), _hidden(table, "column"))
        columns = [(places, each) for places, each, _ in _repeated(table, "table-column", "number-columns-repeated")]
        for cell, element in () if is_hidden else _cells(table):
            usual = (each.get("default-cell-style-name") for places, each in columns if cell.column in places)
            style = self._styles.applied("table-cell", element.get("style-name") or next(usual, None), PLAIN)
            runs = [run for line in element.findall("p") for run in (*self._paragraph(line, style).runs, ("\n", style))]
            if element.get("value-type") == "error" or (element.get("formula") and _words(element).startswith("#")):
                writer.leave_out(ERRORS, sheet.address(cell.row, cell.column))
            elif text := shown_text(runs, writer).strip() if runs else element.get("value", ""):
                sheet.cells.append(cell._replace(text=shown_value(element, text), is_bold=style.is_bold))
            if element.find("annotation") is not None:
                writer.leave_out(COMMENTS, sheet.address(cell.row, cell.column))
        shapes = (shape for path in ("shapes/*", ".//table-cell/*") for shape in table.findall(path))
        drawn = (shape for shape in shapes if shape.tag in _SHAPES and shape.find("object") is None)
        sheet.drawn = [item for shape in drawn for item in self._block(shape, PLAIN)]  # a chart only repeats cells
        return sheet

    def items(self, parent: Element, style: Style = PLAIN) -> list[Item]:
        return [item for element in parent for item in self._block(element, style)]

    def _block(self, element: Element, style: Style) -> list[Item]:
        match element.tag:
            case "p" | "h":
                paragraph = self._paragraph(element, style)
                if element.tag == "h" and paragraph.heading and not is_on(element.get("is-list-header")):
                    restart = element.get("start-value")
                    paragraph.label = count_item(self._styles.outline, paragraph.heading - 1, self._headings, restart)
                return [paragraph]
            case "list":
                name = element.get("style-name")
                earlier = element.get("continue-list") or (name if is_on(element.get("continue-numbering")) else "")
                counters = self._lists[name] = self._lists[element.get("id")] = self._lists.get(earlier) or Counters()
                return self._list(element, style, self._styles.lists.get(name), 0, counters)
            case "table":
                return [RichTable([(cell, self.items(inner, style)) for cell, inner in _cells(element)])]
            case "frame":
                return self._frame(element, style)
            case "annotation":
                return [LeftOut(COMMENTS, _words(element))]
            case "tracked-changes":
                return [LeftOut(DELETED, _words(each)) for each in element.iter("deletion")]
            case "section" if element.get("display") == "none" or is_on(element.get("is-hidden")):
                return [LeftOut(HIDDEN, _words(element))]
        return [] if element.tag in _UNREAD or element.tag.endswith("-source") else self.items(element, style)

    def _list(self, parent: Element, style: Style, form: Element | None, level: int, counters: Counters) -> list[Item]:
        items: list[Item] = []
        for entry in parent:
            for place, element in enumerate(child for child in entry if child.tag not in ("number", "soft-page-break")):
                if element.tag == "list":
                    items += self._list(element, style, form, level + 1, counters)
                elif element.tag in ("p", "h"):
                    items.append(paragraph := self._paragraph(element, style))
                    paragraph.level = level + 1
                    if not place and entry.tag == "list-item":
                        paragraph.label = count_item(form, level, counters, entry.get("start-value"))
        return items

    def _paragraph(self, element: Element, style: Style) -> Paragraph:
        name = element.get("style-name")
        properties = self._styles.properties("paragraph", name)
        level = element.get("outline-level", "1") if element.tag == "h" else properties.get("default-outline-level")
        paragraph = Paragraph(0 if "style Title" in properties else max(integer(level), 0) or None)
        style = self._styles.applied("paragraph", name, style)
        if is_on(attribute(element, "hidden-paragraph", "is-hidden")):
            style = style._replace(is_hidden=True)
        self._inline(element, paragraph, style)
        return paragraph

    def _inline(self, parent: Element, paragraph: Paragraph, style: Style) -> None:
        paragraph.add(re.sub(r"[ \t\r\n]+", " ", parent.text or ""), style)
        for element in parent:
            if element.tag in _CHARACTERS:
                paragraph.add(_CHARACTERS[element.tag], style)
            elif element.tag == "note":
                label = element.findtext("note-citation") or "*"
                paragraph.add_note(label, [i for body in element.findall("note-body") for i in self.items(body)], style)
            elif element.tag == "control":
                paragraph.add(_filled_in(self._controls.get(element.get("control"), Element(""))), style)
            elif element.tag == "hidden-text" and is_on(element.get("is-hidden")):
                paragraph.add(element.get("string-value", ""), style._replace(is_hidden=True))
            elif element.tag == "frame" and (formula := self._embedded(element)).tag == "math":
                paragraph.add(mathml(formula), style)
            elif element.tag in _SHAPES or element.tag == "annotation":
                paragraph.anchored += self._block(element, PLAIN._replace(is_hidden=style.is_hidden))
            elif element.tag not in _UNREAD - {"title"} and not is_on(element.get("showing-place-holder")):
                self._inline(element, paragraph, self._styles.applied("text", element.get("style-name"), style))
            paragraph.add(re.sub(r"[ \t\r\n]+", " ", element.tail or ""), style)

    def _embedded(self, frame: Element) -> Element:
        """The chart or formula in a frame; an empty element if it has none."""
        folder = attribute(frame, "object", "href").removeprefix("./").rstrip("/")
        if self._package and folder:
            return self._package.part(f"{folder}/content.xml")
        return next(iter(frame.findall("object/math") or frame.findall("object/document")), Element(""))

    def _frame(self, frame: Element, style: Style) -> list[Item]:
        """A frame's content. A frame may offer its content in several forms, of which the first counts."""
        name = frame.findtext("desc") or frame.findtext("title") or frame.get("name", "")
        content = next((child for child in frame if child.tag not in _UNREAD), Element(""))
        if (embedded := self._embedded(frame)).tag == "math":
            return [Paragraph(runs=[(mathml(embedded), style)])]
        if (chart := embedded.find("body/chart/chart")) is not None:
            return [_chart(chart)]
        if content.tag in ("image", "object", "object-ole", "plugin"):
            return [LeftOut(PICTURES if content.tag == "image" else OBJECTS, name)]
        return self._block(content, style)


def _chart(chart: Element) -> Table:
    cells = [
        cell._replace(text=_words(element).strip())
        for table in chart.findall("table")
        for cell, element in _cells(table)
        if element.get("value", "").lower() != "nan" and (cell.row or cell.column)
    ]
    title = " ".join(map(_words, chart.findall("title")))
    return Table([Cell(0, 0, "category"), *cells], title, is_records=True)


def _filled_in(control: Element) -> str:
    """What a form's control shows."""
    if control.tag in ("checkbox", "radio"):
        is_ticked = control.get("current-state") == "checked" or is_on(control.get("current-selected"))
        return f"{tick_box(is_ticked)} {control.get('label', '')}"
    chosen = (option.get("label", "") for option in control.findall("option") if is_on(option.get("current-selected")))
    return ", ".join(chosen) or control.get("current-value", "")
