"""The few properties of a page's own style sheets that decide what a reader sees."""

import re
from collections import defaultdict
from contextlib import suppress
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

_PROPERTIES = ("display", "visibility", "text-decoration", "text-decoration-line", "vertical-align", "font-weight")
_MENTIONED = re.compile("|".join(_PROPERTIES), re.IGNORECASE)

Properties = dict[str, str]


def page_styles(page: LexborHTMLParser) -> dict[int, Properties]:
    """The properties of each styled element, by its `mem_id`. Rules for some media only are passed over."""
    found: list[tuple[tuple[bool, int, int, int], list[int], str, str]] = []
    sheets = (sheet.text() for sheet in page.css("style") if sheet.attributes.get("media") in (None, "all", "screen"))
    rules = (rule for sheet in sheets for rule in tinycss2.parse_stylesheet(sheet) if rule.type == "qualified-rule")
    for rule in rules:
        declared = _declarations(rule.content)
        for selector in re.split(r",(?![^(]*\))", tinycss2.serialize(rule.prelude)) if declared else ():
            with suppress(SelectolaxError):  # as a browser passes over a selector that it does not know
                nodes = [node.mem_id for node in page.css(selector.strip() or "html")]
                weight = selector.count("#"), len(re.findall(r"[.\[:]", selector)), len(selector.split())
                found += [((is_important, *weight), nodes, name, value) for name, value, is_important in declared]
    for node in page.css("[style]"):
        if _MENTIONED.search(style := node.attributes["style"] or ""):
            found += [((first, 1000, 0, 0), [node.mem_id], name, value) for name, value, first in _declarations(style)]
    styles: dict[int, Properties] = defaultdict(dict)
    for _, nodes, name, value in sorted(found, key=lambda declaration: declaration[0]):
        for number in nodes:
            styles[number][name] = value
    return dict(styles)


def _declarations(block: Any) -> list[tuple[str, str, bool]]:
    return [
        (each.lower_name.removesuffix("-line"), tinycss2.serialize(each.value).strip().lower(), each.important)
        for each in tinycss2.parse_blocks_contents(block)
        if each.type == "declaration" and each.lower_name in _PROPERTIES
    ]
