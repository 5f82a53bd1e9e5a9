"""The YAML block that opens a Markdown file. It describes the document, and is no part of its prose."""

import re
from dataclasses import dataclass
from typing import Any

from facthop.formats.documents.layout import Block
from facthop.formats.documents.xml_parts import day_of
from facthop.text.markup import without_wiki_links
from facthop.text.words import Span, trim

_KEY = r"\w[\w -]{0,40}:(?=\s)"
# Every line is a key, a comment, a blank or part of a value. With prose between them, the two rules are just rules.
_BLOCK = re.compile(rf"---\n({_KEY}.*\n(?:(?:{_KEY}.*|[ \t#].*|- .*)?\n){{0,200}}?)---(?:\n|$)")
_ENTRY = re.compile(rf"^({_KEY}).*(?:\n+[ \t-].*)*", re.MULTILINE)
# What site generators and linters read. Other settings show themselves by their value: a path, or a place in a menu.
_SETTINGS = re.compile(
    r"layout|template|slug|permalink|toc|icon|cspell|versions|(?:nav|sidebar)(?:[_-].*)?", re.IGNORECASE
)
_PLACES = ("weight", "order")
_PATH = re.compile(r"\.{0,2}/\S*")


@dataclass(frozen=True)
class FrontMatter:
    """A file's front matter. `end` is where the body starts. Each field has its span, its name and its value."""

    end: int = 0
    title: str = ""
    fields: tuple[tuple[Span, str, str], ...] = ()

    @property
    def date(self) -> str:
        return next((day_of(value) for _, name, value in self.fields if name.lower() == "date"), "")

    def rows(self, title: str) -> list[Block]:
        """The fields as a form about the document, so that each is a fact."""
        return [Block("row", *span, cells=(("name", title), (name, value))) for span, name, value in self.fields]


def front_matter(text: str) -> FrontMatter:
    if not (block := _BLOCK.match(text)):
        return FrontMatter()
    entries = [(trim(text, *e.span()), e[1][:-1], _value(e[0])) for e in _ENTRY.finditer(text, *block.span(1))]
    fields = [
        (span, name.replace("_", " "), value)
        for span, name, value in entries
        if value and name != "title" and not _SETTINGS.fullmatch(name) and not (name in _PLACES and value.isdigit())
    ]
    return FrontMatter(block.end(), next((value for _, name, value in entries if name == "title"), ""), tuple(fields))


def _value(entry: str) -> str:
    """The entry's value as text. A plain one is taken as it is written, since people write `title: Q: and A` and `room:
    #4`."""
    import yaml

    entry = without_wiki_links(entry)
    value: Any = entry.partition(":")[2]
    if value.lstrip(" ")[:1] in "\n\"'[{>|":
        try:
            [value] = yaml.load(entry, yaml.BaseLoader).values()  # builds only strings, lists and mappings
        except (yaml.YAMLError, ValueError, AttributeError, RecursionError):
            value = value.strip()
    items = value if isinstance(value, list) else [value]
    texts = (part for item in items for part in (item.values() if isinstance(item, dict) else [item]))
    return ", ".join(
        " ".join(t.split()) for t in texts if isinstance(t, str) and t.strip() and not _PATH.fullmatch(t.strip())
    )
