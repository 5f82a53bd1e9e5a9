"""The YAML block that opens a Markdown file. It describes the document, and is no part of its prose."""

import re
from dataclasses import dataclass

import yaml

from facthop.formats.layout import Block
from facthop.text import Span, trim

_BLOCK = re.compile(r"---\n((?:[\w-]+:.*\n)(?:.*\n){0,200}?)---(?:\n|$)")
_ENTRY = re.compile(r"^([\w-]+):.*(?:\n(?:[ \t-].*)?)*?(?=\n\S[^\n]*:|\n#|\n?\Z)", re.MULTILINE)
# What site generators and linters read. Other settings show themselves by their value: a path, a switch, a mapping.
_SETTINGS = re.compile("layout|template|slug|weight|order|toc|icon|cspell|(?:nav|sidebar|linkTitle).*", re.IGNORECASE)
_SETTING_VALUE = re.compile(r"\S*/\S*[^\d\s]\S*|true|false|null", re.IGNORECASE)


@dataclass(frozen=True)
class FrontMatter:
    """`end` is where the body starts. Each field has its span, its name and its value."""

    end: int = 0
    title: str = ""
    fields: tuple[tuple[Span, str, str], ...] = ()

    def rows(self, title: str) -> list[Block]:
        """The fields as a form about the document, so that each is a fact."""
        return [Block("row", *span, cells=(("name", title), (name, value))) for span, name, value in self.fields]


def front_matter(text: str) -> FrontMatter:
    if not (block := _BLOCK.match(text)):
        return FrontMatter()
    entries = [(trim(text, *e.span()), e[1], _value(e[0])) for e in _ENTRY.finditer(text, *block.span(1))]
    fields = [
        (span, name.replace("_", " "), value)
        for span, name, value in entries
        if value and name != "title" and not _SETTINGS.fullmatch(name)
    ]
    return FrontMatter(block.end(), next((value for _, name, value in entries if name == "title"), ""), tuple(fields))


def _value(entry: str) -> str:
    """Each entry is parsed alone, since people write values that are not valid YAML, such as `title: Q: and A`."""
    try:
        [value] = yaml.load(entry, yaml.BaseLoader).values()  # builds only strings, lists and mappings
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
        value = entry.partition(":")[2]
    items = value if isinstance(value, list) else [value]
    return ", ".join(" ".join(v.split()) for v in items if isinstance(v, str) and not _SETTING_VALUE.fullmatch(v))
