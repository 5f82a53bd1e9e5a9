"""reStructuredText, as its rendered page reads. It includes no other file and fetches nothing."""

import re
import threading

from docutils import nodes
from docutils.core import publish_doctree

from facthop.errors import InputError
from facthop.formats.decoding import decode_with_warnings
from facthop.formats.documents.layout import Layout, LayoutWriter
from facthop.formats.documents.numbering import numeral
from facthop.formats.documents.rich_text import PLAIN, Item, LeftOut, Note, Paragraph, RichTable, Style, write
from facthop.formats.documents.superscripts import note_mark
from facthop.formats.documents.tables.grid import Cell, Table
from facthop.formats.limits import too_deep

_LONGEST_LINE = 100_000  # it also bounds what substitutions grow to
_SETTINGS = {
    **dict.fromkeys(("file_insertion_enabled", "raw_enabled", "doctitle_xform", "docinfo_xform"), False),
    **{"_disable_config": True, "report_level": 1, "halt_level": 5, "warning_stream": False},
    **{"syntax_highlight": "none", "line_length_limit": _LONGEST_LINE},
}
_FORMS = {"loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I"}
_UNKNOWN_ROLE = re.compile(r":[\w:.+-]+:`[~!]?([^`<]+?)\s*(?:<[^`]*>)?`")
_DIRECTIVE = re.compile(r"\.\. +([\w:.+-]+)::(.*)((?:\n +:[\w-]+:.*)*)")
_PARSER = threading.Lock()  # docutils keeps the roles that a document defines in one global table


def read(data: bytes, title: str) -> Layout:
    writer = LayoutWriter(title)
    text = decode_with_warnings(data, writer.warnings)
    if max(map(len, text.split("\n"))) > _LONGEST_LINE:
        raise InputError(f"has a line of more than {_LONGEST_LINE:,} characters; break it, or rename the file to .txt")
    try:
        with _PARSER:
            tree = publish_doctree(text, settings_overrides=_SETTINGS)
        write(_items(tree, 0, 0), writer)
    except RecursionError as error:
        raise too_deep() from error
    except InputError:
        raise
    except Exception as error:  # docutils has slips of its own on odd markup
        raise InputError("is not readable reStructuredText; rename it to .txt to add it as text") from error
    return writer.finish()


def _items(parent: nodes.Element, depth: int, level: int) -> list[Item]:
    """`depth` counts the sections around, and `level` the lists."""
    return [item for node in parent.children if isinstance(node, nodes.Element) for item in _block(node, depth, level)]


def _block(node: nodes.Element, depth: int, level: int) -> list[Item]:
    if isinstance(node, nodes.system_message):
        return _unparsed(node)
    if isinstance(node, nodes.Invisible | nodes.label):
        return []
    if isinstance(node, nodes.footnote | nodes.citation):
        return [Note(node.children[0].astext(), _items(node, depth, 0))]
    if isinstance(node, nodes.TextElement):
        is_heading = isinstance(node, nodes.title) and isinstance(node.parent, nodes.section)
        _inline(node, paragraph := Paragraph(depth if is_heading else None, level), PLAIN)
        return [paragraph]
    if isinstance(node, nodes.table):
        return [_table(node, depth)]
    if isinstance(node, nodes.field_list):
        return [Table.of(([part.astext() for part in field.children] for field in node.children), has_header=False)]
    if not isinstance(node, nodes.enumerated_list):
        is_item = isinstance(node, nodes.list_item | nodes.definition)
        return _items(node, depth + isinstance(node, nodes.section), level + is_item)
    items: list[Item] = []
    for number, entry in enumerate(_parts(node, nodes.list_item), node.get("start", 1)):
        items += (own := _items(entry, depth, level + 1))
        if own and isinstance(own[0], Paragraph):
            own[0].label = node["prefix"] + numeral(number, _FORMS.get(node["enumtype"], "1")) + node["suffix"]
    return items


def _parts(parent: nodes.Element, kind: type[nodes.Element]) -> list[nodes.Element]:
    return [node for node in parent.children if isinstance(node, kind)]


def _inline(node: nodes.Node, paragraph: Paragraph, style: Style) -> None:
    if isinstance(node, nodes.footnote_reference):
        paragraph.add(note_mark(node.astext() or "*"), style)
    elif isinstance(node, nodes.problematic):  # such as a role of Sphinx
        paragraph.add(_UNKNOWN_ROLE.sub(r"\1", node.astext()), style)
    elif isinstance(node, nodes.Element):
        is_struck = bool({"strike", "del"} & {*node["classes"]})
        own = Style(False, is_struck, isinstance(node, nodes.superscript), isinstance(node, nodes.strong))
        for child in node.children:
            _inline(child, paragraph, Style(*map(max, style, own)))
    else:
        is_verbatim = isinstance(node.parent, nodes.FixedTextElement)
        paragraph.add(node.astext() if is_verbatim else node.astext().replace("\n", " "), style)


def _unparsed(message: nodes.Element) -> list[Item]:
    """What docutils could not parse is read as it is written, such as a directive of Sphinx or a malformed table."""
    items: list[Item] = []
    for block in _parts(message, nodes.literal_block) if message["level"] > 1 else ():
        text, reason = block.astext(), message.children[0].astext()
        if "disabled" in reason or "deactivated" in reason:
            items.append(LeftOut("included files and raw markup", text.partition("\n")[0]))
        elif "Title" not in reason or message["level"] > 2:  # a short underline still makes a heading
            parts = re.split(r"\n\s*\n", _UNKNOWN_ROLE.sub(r"\1", _DIRECTIVE.sub(r"\1:\2", text)))
            items += [Paragraph(runs=[(part, PLAIN)]) for part in parts]
            items += [LeftOut("the columns of malformed tables", f"line {message.get('line')}")] * (
                "table" in reason.lower()
            )
    return items


def _table(table: nodes.Element, depth: int) -> RichTable:
    frame = RichTable(caption=[item for title in _parts(table, nodes.title) for item in _block(title, depth, 0)])
    groups = (part for group in _parts(table, nodes.tgroup) for part in _parts(group, nodes.Element))
    rows = [(row, isinstance(part, nodes.thead)) for part in groups for row in _parts(part, nodes.row)]
    taken: dict[int, int] = {}
    for number, (row, is_header) in enumerate(rows):
        column = 0
        for entry in _parts(row, nodes.entry):
            while taken.get(column, 0) > number:
                column += 1
            down, across = entry.get("morerows", 0) + 1, entry.get("morecols", 0) + 1
            frame.cells.append((Cell(number, column, "", down, across, is_header), _items(entry, depth, 0)))
            taken |= dict.fromkeys(range(column, column + across), number + down)
            column += across
    return frame
