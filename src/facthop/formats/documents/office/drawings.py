"""What Word, Excel and PowerPoint files draw alike: text in shapes, tables on slides, charts and diagrams."""

from collections import defaultdict
from xml.etree.ElementTree import Element

from facthop.formats.documents.equations import office_math
from facthop.formats.documents.layout import OBJECTS, PICTURES
from facthop.formats.documents.numbering import Counters, numeral
from facthop.formats.documents.office.number_formats import shown_number
from facthop.formats.documents.rich_text import Item, LeftOut, Paragraph, RichTable, Style, plain_text
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.documents.xml_parts import Package, attribute, integer, is_on

_FORMS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_AROUND = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}
_DEEPEST_LIST = 8


def text_of(body: Element | None) -> list[Item]:
    """The paragraphs of a shape's or a cell's text."""
    items: list[Item] = []
    counters = Counters()
    for element in [] if body is None else body.findall("p"):
        level = min(max(integer(attribute(element, "pPr", "lvl")), 0), _DEEPEST_LIST)
        items.append(paragraph := Paragraph(level=level))
        for child in element:
            if child.tag == "br":
                paragraph.add("\n")
            elif child.tag == "r" or (child.tag == "fld" and child.get("type") != "slidenum"):
                paragraph.add(child.findtext("t", ""), _style(child))
            elif child.tag in ("m", "AlternateContent"):
                paragraph.add(office_math(child))
        if paragraph.runs:
            scheme = attribute(element, "pPr/buAutoNum", "type")
            start = integer(attribute(element, "pPr/buAutoNum", "startAt"), 1)
            number = counters.advance(level, [start] * (level + 1), None if scheme else 0)[-1]
            if scheme and number < start:
                number = counters.advance(level, [start] * (level + 1), start)[-1]
            around = next((form for ending, form in _AROUND.items() if scheme.endswith(ending)), "{}")
            paragraph.label = around.format(numeral(number, _FORMS.get(scheme[:7], "1"))) if scheme else ""
    return items


def _style(run: Element) -> Style:
    return Style(
        is_struck=attribute(run, "rPr", "strike") in ("sngStrike", "dblStrike"),
        is_raised=integer(attribute(run, "rPr", "baseline").rstrip("%")) > 0,
        is_bold=is_on(attribute(run, "rPr", "b")),
    )


def picture(element: Element) -> LeftOut:
    """A picture, by its description or else its name."""
    return LeftOut(PICTURES, attribute(element, ".//cNvPr", "descr") or attribute(element, ".//cNvPr", "name"))


def graphic(data: Element, package: Package, part: str) -> list[Item]:
    """The content of a `graphicData` element of the named part."""
    if (table := data.find("tbl")) is not None:
        return [_table(table)]
    if (chart := data.find("chart")) is not None:
        return _chart(package.part(package.target(part, chart.get("r:id"))))
    if (diagram := data.find("relIds")) is not None:
        return _diagram(package.part(package.target(part, diagram.get("r:dm"))))
    return [LeftOut(OBJECTS, attribute(data, ".//oleObj", "progId"))]


def _table(table: Element) -> RichTable:
    frame, has_header = RichTable(), is_on(attribute(table, "tblPr", "firstRow"))
    for number, row in enumerate(table.findall("tr")):
        for column, cell in enumerate(row.findall("tc")):
            if not (is_on(cell.get("hMerge")) or is_on(cell.get("vMerge"))):
                spans = integer(cell.get("rowSpan"), 1), integer(cell.get("gridSpan"), 1)
                place = Cell(number, column, "", *spans, is_header=has_header and not number)
                frame.cells.append((place, text_of(cell.find("txBody"))))
    return frame


def _chart(space: Element) -> list[Item]:
    """The figures that the chart shows, as a table with a row for each category and a column for each series."""
    title, is_1904 = _title(space.find("chart/title")), is_on(attribute(space, "date1904"))
    axes = {axis.tag: _title(axis.find("title")) for axis in space.findall("chart/plotArea/*")}
    names = [axes.get("catAx") or axes.get("dateAx") or "category"]
    rows: dict[tuple[str, int], dict[int, str]] = {}
    for series in space.findall("chart/plotArea/*/ser"):
        named = " ".join(_points(series.find("tx"), is_1904).values()) or series.findtext("tx/v") or title
        unit = axes.get("valAx", "")
        names.append(f"{named} ({unit})" if named and unit and unit != named else named or unit or "figure")
        labels = _points(series.find("cat"), is_1904) or _points(series.find("xVal"), is_1904)
        for place, value in (_points(series.find("val"), is_1904) or _points(series.find("yVal"), is_1904)).items():
            label = labels.get(place, str(place + 1))
            rows.setdefault((label, place), {0: label})[len(names) - 1] = value
    if not rows:
        return [LeftOut("charts without saved figures", title)]
    lines = [dict(enumerate(names)), *rows.values()]
    cells = [Cell(number, column, text) for number, line in enumerate(lines) for column, text in line.items()]
    return [Table(cells, title, is_records=True)]


def _title(title: Element | None) -> str:
    return "" if title is None else plain_text(text_of(title.find("tx/rich"))) or title.findtext(".//v", "")


def _points(source: Element | None, is_1904: bool) -> dict[int, str]:
    """The saved values of a series by their place. A category with groups above it has their names first."""
    if source is None:
        return {}
    is_numeric = source.find("numRef") is not None or source.find("numLit") is not None
    code, (inner, *groups) = source.findtext(".//formatCode", ""), source.findall(".//lvl") or [source]
    points = {}
    for point in inner.iter("pt"):
        text = point.findtext("v", "")
        is_number = is_numeric and text.lstrip("-")[:1].isdigit()
        shown = shown_number(float(text), point.get("formatCode", code), is_1904=is_1904) if is_number else text
        points[integer(point.get("idx"))] = "" if text.startswith("#") and is_numeric else shown
    for group in groups:
        starts, name = {integer(point.get("idx")): point.findtext("v", "") for point in group}, ""
        for place in sorted(points):
            name = starts.get(place, name)
            points[place] = f"{name} {points[place]}".strip()
    return points


def _diagram(model: Element) -> list[Item]:
    """SmartArt, as the nested list that it was typed as."""
    points = {point.get("modelId"): point for point in model.findall("ptLst/pt")}
    children: dict[str | None, list[str | None]] = defaultdict(list)
    for link in sorted(model.findall("cxnLst/cxn"), key=lambda link: integer(link.get("srcOrd"))):
        if link.get("type", "parOf") == "parOf":
            children[link.get("srcId")].append(link.get("destId"))
    items: list[Item] = []
    pending = [(name, 0) for name, point in points.items() if point.get("type") == "doc"]
    while pending:
        name, level = pending.pop()
        if (point := points.pop(name, None)) is not None:
            texts = [item for item in text_of(point.find("t")) if isinstance(item, Paragraph)]
            items += [Paragraph(level=level, runs=text.runs) for text in texts]
            pending += [(child, level + 1) for child in reversed(children[name])]
    return items
