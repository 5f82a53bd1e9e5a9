"""PowerPoint. A slide is a page, with its title as a heading, and its speaker's notes last."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from facthop.formats.documents.layout import COMMENTS, HIDDEN, Layout, LayoutWriter
from facthop.formats.documents.office.drawings import graphic, picture, text_of
from facthop.formats.documents.rich_text import PLAIN, Item, LeftOut, Paragraph, plain_text, write, write_margin
from facthop.formats.documents.xml_parts import Package, attribute, integer, is_on, reporting_damage

_Place = tuple[int, int]


def read(data: bytes, title: str) -> Layout:
    with reporting_damage("PowerPoint file"):
        package = Package(data)
        writer = LayoutWriter(title, is_titled=True, date=package.date)
        places: dict[str, dict[str, _Place]] = {}
        for page, listed in enumerate(package.part(package.main).findall("sldIdLst/sldId"), 1):
            name = package.target(package.main, listed.get("r:id"))
            layout = next(iter(package.related(name, "slideLayout")), "")
            if layout not in places:
                places[layout] = _places(package.first_related(layout, "slideMaster")) | _places(package.part(layout))
            _write_slide(package, name, places[layout], page, writer)
        return writer.finish()


def write_slide(title: list[Item], items: list[Item], page: int, writer: LayoutWriter) -> None:
    """Writes a slide. One with no title is called by its number."""
    runs = [run for item in title if isinstance(item, Paragraph) for run in (*item.runs, (" ", PLAIN))]
    heading = Paragraph(heading=1, runs=runs)
    if not heading.seen:
        heading.add(f"Slide {page}")
    write([heading, *items], writer, page)


def _write_slide(package: Package, name: str, places: dict[str, _Place], page: int, writer: LayoutWriter) -> None:
    if (slide := package.part(name)).get("show") in ("0", "false"):
        writer.leave_out("hidden slides", str(page))
        return
    title, items, margin = list[Item](), list[Item](), list[Item]()
    for shape in _shapes(slide.findall("cSld/spTree/*"), places):
        role, text = attribute(shape, "*/nvPr/ph", "type"), text_of(shape.find("txBody"))
        if is_on(attribute(shape, "*/cNvPr", "hidden")):
            if hidden := plain_text(text) or " ".join(part.text or "" for part in shape.iter("t")):
                items.append(LeftOut(HIDDEN, hidden))
        elif shape.tag == "pic":
            items.append(picture(shape))
        elif (data := shape.find("graphic/graphicData")) is not None:
            items += graphic(data, package, name)
        elif role != "sldNum":
            (title if role in ("title", "ctrTitle") else margin if role in ("ftr", "hdr", "dt") else items).extend(text)
    for shape in package.first_related(name, "notesSlide").iter("sp"):
        if attribute(shape, "*/nvPr/ph", "type") == "body":
            items += text_of(shape.find("txBody"))
    if package.related(name, "comments"):
        items.append(LeftOut(COMMENTS, f"on slide {page}"))
    write_slide(title, items, page, writer)
    write_margin(margin, writer, page)


def _places(template: Element) -> dict[str, _Place]:
    """Where a layout or master puts its placeholders."""
    return {role: place for shape in template.iter("sp") if (place := _place(shape)) for role in _roles(shape)}


def _roles(shape: Element) -> list[str]:
    holder = shape.find("*/nvPr/ph")
    return [] if holder is None else [holder.get("idx", "0"), holder.get("type", "body")]


def _place(shape: Element) -> _Place | None:
    corner = next(iter(shape.findall("*/xfrm/off") or shape.findall("xfrm/off")), None)
    return None if corner is None else (integer(corner.get("y")), integer(corner.get("x")))


def _shapes(group: list[Element], places: dict[str, _Place]) -> Iterator[Element]:
    """The shapes from the top down, which is not the order of drawing."""

    def place(shape: Element) -> _Place:
        return _place(shape) or next((places[role] for role in _roles(shape) if role in places), (0, 0))

    shapes = [shape for each in group for shape in (each.findall("*/*") if each.tag == "AlternateContent" else [each])]
    for shape in sorted(shapes, key=place):
        is_group = shape.tag == "grpSp" and not is_on(attribute(shape, "*/cNvPr", "hidden"))
        yield from _shapes(list(shape), places) if is_group else [shape]
