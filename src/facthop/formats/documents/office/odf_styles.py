"""The styles and automatic numbers of an OpenDocument file."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from facthop.formats.documents.numbering import Counters, numeral
from facthop.formats.documents.rich_text import Style
from facthop.formats.documents.xml_parts import integer
from facthop.formats.limits import DEEPEST

_LEVELS = 10


class Styles:
    """A file's styles. Of two styles with one name, that of the later part holds."""

    def __init__(self, parts: Sequence[Element]) -> None:
        groups = [group for part in parts for group in part if group.tag.endswith("styles")]
        defined = [style for group in groups for style in group]
        self._styles = {(each.get("family"), each.get("name")): each for each in defined if each.tag == "style"}
        self.lists = {each.get("name"): each for each in defined if each.tag == "list-style"}
        self.outline = next((each for each in defined if each.tag == "outline-style"), None)
        self._properties: dict[tuple[str, str | None], dict[str, str]] = {}

    def properties(self, family: str, name: str | None) -> dict[str, str]:
        """The style's properties, with those that it inherits. Its ancestors' names are keys too."""
        if (family, name) not in self._properties:
            found = self._properties[family, name] = {}
            inherited = name
            for _ in range(DEEPEST):
                if (style := self._styles.get((family, inherited))) is None:
                    break
                for owner in (style, *style):
                    found.update({key: value for key, value in owner.items() if key not in found})
                found[f"style {inherited}"], inherited = "", style.get("parent-style-name")
        return self._properties[family, name]

    def applied(self, family: str, name: str | None, outer: Style) -> Style:
        found = self.properties(family, name)
        position, weight = found.get("text-position"), found.get("font-weight")
        lines = [found[key] for key in ("text-line-through-style", "text-line-through-type") if key in found]
        return Style(
            found["display"] == "none" if "display" in found else outer.is_hidden,
            "none" not in lines if lines else outer.is_struck,
            bool(re.match("super|[1-9]", position)) if position else outer.is_raised,
            weight == "bold" or integer(weight) >= 600 if weight else outer.is_bold,
        )


def count_item(style: Element | None, level: int, counters: Counters, restart: str | None) -> str:
    """Counts an item of a list, or a heading, and returns its number. A bullet has none."""
    level = min(level, _LEVELS - 1)
    levels = {integer(each.get("level"), 1) - 1: each.attrib for each in ([] if style is None else style)}
    starts = [integer(levels.get(upper, {}).get("start-value"), 1) for upper in range(level + 1)]
    numbers = counters.advance(level, starts, integer(restart) if restart else None)
    if not (own := levels.get(level, {})).get("num-format"):
        return ""
    shown = [
        numeral(number, form)
        for upper, number in enumerate(numbers)
        if upper > level - integer(own.get("display-levels"), 1) and (form := levels.get(upper, {}).get("num-format"))
    ]
    return (own.get("num-prefix", "") + ".".join(shown) + own.get("num-suffix", "")).strip()
