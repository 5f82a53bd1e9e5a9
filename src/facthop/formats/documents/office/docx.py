"""Word documents."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from facthop.formats.documents.equations import office_math
from facthop.formats.documents.layout import COMMENTS, DELETED, HIDDEN, OBJECTS, PICTURES, Layout, LayoutWriter
from facthop.formats.documents.numbering import numeral
from facthop.formats.documents.office.docx_styles import FORMS, Numbering, Styles
from facthop.formats.documents.office.drawings import graphic
from facthop.formats.documents.rich_text import Item, LeftOut, Paragraph, RichTable, Style, write, write_margin
from facthop.formats.documents.symbols import in_font, tick_box
from facthop.formats.documents.tables.grid import Cell
from facthop.formats.documents.xml_parts import Package, attribute, integer, is_on, is_set, reporting_damage

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_PAGE_FIELD = re.compile(r"\s*(?:PAGE|NUMPAGES|SECTIONPAGES|PAGEREF)\b", re.IGNORECASE)


def read(data: bytes, title: str) -> Layout:
    with reporting_damage("Word document"):
        package = Package(data)
        writer, reader = LayoutWriter(title, date=package.date), _Reader(package)
        body = package.part(package.main)
        items = reader.items(body, package.main)
        write_margin(reader.margins(body, "header"), writer)
        write(items, writer)
        write_margin(reader.margins(body, "footer"), writer)
        for comment in package.first_related(package.main, "comments"):
            writer.leave_out(COMMENTS, _words(comment))
        return writer.finish()


def _words(element: Element) -> str:
    return "".join(part.text or "" for part in element.iter() if part.tag in ("t", "delText"))


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """The elements of these kinds, also from within content controls and other wrappers."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif not child.tag.endswith("Pr"):
            yield from _children(child, *tags)


@dataclass
class _Field:
    """A field is its instruction, which is never shown, and then its result."""

    instruction: str = ""
    has_result: bool = False

    @property
    def is_shown(self) -> bool:
        return self.has_result and not _PAGE_FIELD.match(self.instruction)


@dataclass
class _Story:
    """A run of text of its own, such as the body or a note. `part` is the name of the part that holds it."""

    part: str
    fields: list[_Field] = field(default_factory=list)


class _Reader:
    def __init__(self, package: Package) -> None:
        self._package, main = package, package.main
        self._styles = Styles(package.first_related(main, "styles"))
        self._numbering = Numbering(package.first_related(main, "numbering"), self._styles)
        self._settings = package.first_related(main, "settings")
        self._notes = {
            (kind, note.get("id")): (note, name)
            for kind in ("footnote", "endnote")
            for name in package.related(main, f"{kind}s")
            for note in package.part(name)
        }
        self._note_counts = Counter[str]()

    def margins(self, body: Element, kind: str) -> list[Item]:
        """The headers or footers that some page shows."""
        names: dict[str, None] = {}
        for section in body.iter("sectPr"):
            is_used = {"first": is_set([section], "titlePg"), "even": is_set([self._settings], "evenAndOddHeaders")}
            links = [link for link in section.findall(f"{kind}Reference") if is_used.get(link.get("type", ""), True)]
            names |= dict.fromkeys(self._package.target(self._package.main, link.get("r:id")) for link in links)
        return [item for name in names for item in self.items(self._package.part(name), name)]

    def items(self, parent: Element, part: str) -> list[Item]:
        return self._blocks(parent, _Story(part))

    def _blocks(self, parent: Element, story: _Story) -> list[Item]:
        items: list[Item] = []
        for element in _children(parent, "p", "tbl", "sdt", "altChunk"):
            if element.tag == "p":
                items.append(self._paragraph(element, story))
            elif element.tag == "tbl":
                items += self._table(element, story)
            elif element.tag == "altChunk":
                items.append(LeftOut(OBJECTS, self._package.target(story.part, element.get("r:id"))))
            elif not _is_unfilled(element):
                items += self._blocks(element, story)
        return items

    def _table(self, table: Element, story: _Story) -> list[Item]:
        frame, left_out = RichTable(), list[Item]()
        open_at: dict[int, int] = {}  # for each column, the place in the frame of the cell above
        unfilled = {cell for control in table.findall("tr/sdt") if _is_unfilled(control) for cell in control.iter("tc")}
        number = 0
        for row in _children(table, "tr"):
            if is_set(properties := row.findall("trPr"), "del") or is_set(properties, "hidden"):
                left_out.append(LeftOut(DELETED if is_set(properties, "del") else HIDDEN, _words(row)))
                continue
            column, last = integer(attribute(row, "trPr/gridBefore")), -1
            for cell in _children(row, "tc"):
                width = max(integer(attribute(cell, "tcPr/gridSpan"), 1), 1)
                if _is_continued(cell, "vMerge") and column in open_at:
                    above, items = frame.cells[open_at[column]]
                    frame.cells[open_at[column]] = above._replace(rows=number - above.row + 1), items
                elif _is_continued(cell, "hMerge") and last >= 0:
                    before, items = frame.cells[last]
                    frame.cells[last] = before._replace(columns=before.columns + width), items
                else:
                    open_at[column] = last = len(frame.cells)
                    place = Cell(number, column, "", 1, width, is_set(properties, "tblHeader"))
                    frame.cells.append((place, [] if cell in unfilled else self._blocks(cell, story)))
                column += width
            number += 1
        return [frame, *left_out]

    def _paragraph(self, element: Element, story: _Story) -> Paragraph:
        paragraph, mark = Paragraph(self._styles.heading(element)), element.findall("pPr/rPr")
        if not any(is_set(mark, name) for name in ("del", "moveFrom", "vanish")):
            paragraph.level, paragraph.label = self._numbering.count(element)
        self._inline(element, paragraph, attribute(element, "pPr/pStyle"), story)
        return paragraph

    def _inline(self, parent: Element, paragraph: Paragraph, style: str, story: _Story) -> None:
        for element in _children(parent, "r", "oMath", "del", "moveFrom", "sdt", "fldSimple"):
            if element.tag == "r":
                self._run(element, paragraph, self._styles.of_run(element, style), story)
            elif element.tag == "oMath":
                paragraph.add(office_math(element))
            elif element.tag == "del":
                paragraph.anchored.append(LeftOut(DELETED, _words(element)))
            elif element.tag != "moveFrom" and not (
                _is_unfilled(element) or _PAGE_FIELD.match(element.get("instr", ""))
            ):
                self._inline(element, paragraph, style, story)

    def _run(self, run: Element, paragraph: Paragraph, style: Style, story: _Story) -> None:
        for element in run:
            if element.tag == "fldChar":
                paragraph.add(_step_field(element, story.fields), style)
            elif element.tag == "instrText" and story.fields:
                story.fields[-1].instruction += element.text or ""
            elif not all(each.is_shown for each in story.fields):
                continue
            elif element.tag == "t":
                paragraph.add(in_font(element.text or "", attribute(run, "rPr/rFonts", "ascii")), style)
            elif element.tag == "sym":
                paragraph.add(in_font(chr(int(element.get("char", "20"), 16)), element.get("font", "")), style)
            elif element.tag == "ruby":
                paragraph.add("".join(map(_words, element.findall("rubyBase"))), style)
            elif element.tag in ("footnoteReference", "endnoteReference"):
                if self._note(element, run, paragraph, style):
                    return
            elif element.tag in ("drawing", "pict", "object", "AlternateContent"):
                hidden = [LeftOut(HIDDEN, _words(element))]
                paragraph.anchored += hidden if style.is_hidden else self._drawn(element, story.part, "")
            else:
                paragraph.add(_CHARACTERS.get(element.tag, ""), style)

    def _note(self, reference: Element, run: Element, paragraph: Paragraph, style: Style) -> bool:
        """Adds the note with its mark. Returns whether the rest of the run is that mark."""
        kind, is_custom = reference.tag.removesuffix("Reference"), is_on(reference.get("customMarkFollows"))
        self._note_counts[kind] += not is_custom
        form = attribute(self._settings, f"{kind}Pr/numFmt") or ("lowerRoman" if kind == "endnote" else "")
        label = (_words(run) or "*") if is_custom else numeral(self._note_counts[kind], FORMS.get(form, "1"))
        if found := self._notes.pop((kind, reference.get("id")), None):
            paragraph.add_note(label, self.items(*found), style)
        return is_custom

    def _drawn(self, element: Element, part: str, name: str) -> list[Item]:
        """The text boxes, charts and pictures in a drawing."""
        if is_on(attribute(element, "docPr", "hidden")):
            return [LeftOut(HIDDEN, _words(element))]
        name = attribute(element, "docPr", "descr") or attribute(element, "docPr", "name") or name
        if element.tag == "txbxContent":
            return self.items(element, part)
        if element.tag == "object":
            return [LeftOut(OBJECTS, attribute(element, "OLEObject", "ProgID"))]
        if element.tag in ("pic", "imagedata"):
            return [LeftOut(PICTURES, name or element.get("title", ""))]
        if element.tag == "textpath":  # a watermark
            return [Paragraph(runs=[(element.get("string", ""), Style())])]
        if element.find("chart") is not None or element.find("relIds") is not None:
            return graphic(element, self._package, part)
        return [item for child in element for item in self._drawn(child, part, name)]


def _is_unfilled(control: Element) -> bool:
    """Whether a content control still shows its prompt, such as "Click here to enter text"."""
    return is_set(control.findall("sdtPr"), "showingPlcHdr")


def _is_continued(cell: Element, merge: str) -> bool:
    return cell.find(f"tcPr/{merge}") is not None and attribute(cell, f"tcPr/{merge}") != "restart"


def _step_field(mark: Element, fields: list[_Field]) -> str:
    """Follows a field's start, middle or end. Returns what a form's tick box or list shows."""
    kind = mark.get("fldCharType")
    if kind == "begin":
        fields.append(_Field())
    elif kind == "separate" and fields:
        fields[-1].has_result = True
    elif fields:
        fields.pop()
    if boxes := mark.findall("ffData/checkBox"):
        return tick_box(is_set(boxes, "default" if boxes[0].find("checked") is None else "checked"))
    entries = [entry.get("val", "") for entry in mark.findall("ffData/ddList/listEntry")]
    chosen = integer(attribute(mark, "ffData/ddList/result") or attribute(mark, "ffData/ddList/default"))
    return "".join(entries[chosen : chosen + 1])
