"""The styles and automatic numbers of a Word document."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from facthop.formats.documents.numbering import Counters, numeral
from facthop.formats.documents.rich_text import Style
from facthop.formats.documents.xml_parts import attribute, integer, is_set

FORMS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
FORMS |= {"decimalZero": "01", "ordinal": "1st"}

_LEVELS = 9


def value_of(properties: list[Element], path: str) -> str:
    return next(filter(None, (attribute(each, path) for each in properties)), "")


class Styles:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in styles.findall("style")}
        self._chains: dict[str, list[Element]] = {}

    def chain(self, name: str) -> list[Element]:
        """The style, and then those that it is based on."""
        if name not in self._chains:
            chain = self._chains[name] = []
            while (style := self._styles.get(name)) is not None and style not in chain:
                chain.append(style)
                name = attribute(style, "basedOn")
            return chain
        return self._chains[name]

    def of_paragraph(self, paragraph: Element) -> list[Element]:
        """Its own properties, and then its styles'."""
        owners = [paragraph, *self.chain(attribute(paragraph, "pPr/pStyle"))]
        return [found for owner in owners for found in owner.findall("pPr")]

    def of_run(self, run: Element, paragraph_style: str) -> Style:
        owners = [run, *self.chain(attribute(run, "rPr/rStyle")), *self.chain(paragraph_style)]
        properties = [found for owner in owners for found in owner.findall("rPr")]
        return Style(
            is_set(properties, "vanish"),
            is_set(properties, "strike") or is_set(properties, "dstrike"),
            value_of(properties, "vertAlign") == "superscript" or integer(value_of(properties[:1], "position")) >= 6,
            is_set(properties, "b"),
        )

    def names(self, paragraph: Element) -> Iterator[str]:
        return (attribute(style, "name").lower() for style in self.chain(attribute(paragraph, "pPr/pStyle")))

    def heading(self, paragraph: Element) -> int | None:
        """The depth of a heading, with 0 for the title."""
        if named := re.fullmatch(r"title|heading (\d)", next(self.names(paragraph), "")):
            return int(named[1] or 0)
        level = integer(value_of(self.of_paragraph(paragraph), "outlineLvl"), _LEVELS)
        return level + 1 if 0 <= level < _LEVELS else None


class Numbering:
    """Counts a document's numbered paragraphs, so it must be given them in order."""

    def __init__(self, numbering: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {each.get("numId", ""): each for each in numbering.findall("num")}
        self._definitions = {each.get("abstractNumId", ""): each for each in numbering.findall("abstractNum")}
        self._linked = {attribute(each, "styleLink"): each for each in self._definitions.values()}
        self._counters: dict[Element, Counters] = defaultdict(Counters)
        self._begun: set[tuple[str, int]] = set()

    def count(self, paragraph: Element) -> tuple[int, str]:
        """The paragraph's depth in a list and its number. A bullet has none, and outside a list the depth is 0."""
        properties = self._styles.of_paragraph(paragraph)
        name, written = value_of(properties, "numPr/numId"), value_of(properties, "numPr/ilvl")
        listed = re.fullmatch(r"list (?:bullet|number)(?: (\d))?", next(self._styles.names(paragraph), ""))
        indent = int(listed[1] or 1) if listed else 0
        if name in ("", "0"):
            return indent * (not name), ""
        own = self._lists.get(name, Element(""))
        definition = self._definitions.get(attribute(own, "abstractNumId"), own)
        definition = self._linked.get(attribute(definition, "numStyleLink") or "?", definition)
        levels = {integer(each.get("ilvl")): each for each in (*definition.findall("lvl"), *own.findall("*/lvl"))}
        style = attribute(paragraph, "pPr/pStyle")
        by_style = next((number for number, each in levels.items() if style and attribute(each, "pStyle") == style), 0)
        level = min(max(integer(written, by_style), 0), _LEVELS - 1)
        return max(indent, level + 1), self._label(own, definition, levels, level)

    def _label(self, own: Element, definition: Element, levels: dict[int, Element], level: int) -> str:
        restarts = {integer(each.get("ilvl")): attribute(each, "startOverride") for each in own.findall("lvlOverride")}
        starts = [integer(restarts.get(n) or attribute(levels.get(n), "start"), 1) for n in range(level + 1)]
        is_restart = bool(restarts.get(level)) and (own.get("numId", ""), level) not in self._begun
        self._begun.add((own.get("numId", ""), level))
        numbers = self._counters[definition].advance(level, starts, starts[level] if is_restart else None)
        if level not in levels or attribute(levels[level], ".//numFmt") == "bullet":
            return ""

        def shown(place: re.Match[str]) -> str:
            upper = int(place[1]) - 1
            form = "" if is_set([levels[level]], "isLgl") else attribute(levels.get(upper), ".//numFmt")
            return numeral(numbers[upper], FORMS.get(form, "1")) if upper <= level and form != "none" else ""

        return re.sub(r"%([1-9])", shown, attribute(levels[level], "lvlText")).strip()
