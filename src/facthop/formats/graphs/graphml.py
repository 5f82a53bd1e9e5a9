"""GraphML."""

import json
import re
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from facthop.errors import InputError
from facthop.formats.graphs.model import Graph

_NODE_NAMES = ("name", "label", "title", "entity_id")
_EDGE_NAMES = ("relation", "label", "predicate", "type", "name", "keywords", "description")
# XML cannot hold these, or its readers change them, so such a name is also written as JSON.
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]")
_EXACT = "exact_json"
_HEAD = f"""<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="name" for="node" attr.name="name" attr.type="string"/>
<key id="relation" for="edge" attr.name="relation" attr.type="string"/>
<key id="node_json" for="node" attr.name="{_EXACT}" attr.type="string"/>
<key id="edge_json" for="edge" attr.name="{_EXACT}" attr.type="string"/>
<graph edgedefault="directed">
"""


@dataclass(frozen=True)
class Item:
    """A node with its id, or an edge with its source and target. `drawn` is the label that an editor shows."""

    ids: tuple[str, ...]
    data: dict[str, str]
    drawn: str | None


def read(text: str) -> Graph:
    nodes, edges = parse(text)
    names = {node.ids[0]: _name(node, _NODE_NAMES) for node in nodes}
    triples = []
    for edge in edges:
        source, target = (names.get(end) or end for end in edge.ids)
        triples.append((source, _name(edge, _EDGE_NAMES) or "related to", target))
    return Graph([triple for triple in triples if all(triple)])


def parse(text: str) -> tuple[list[Item], list[Item]]:
    """The nodes and the edges."""
    if "<!ENTITY" in text:
        raise InputError("declares XML entities, which are not read; save it again without them")
    try:
        root = ElementTree.fromstring(text.lstrip())
        if not root.tag.endswith("graphml"):
            raise ValueError(f"its root is {root.tag}")
        keys = {found.get("id", ""): found.get("attr.name", "").lower() for found in root.iterfind("{*}key")}
        nodes = [_item(node, keys, "id") for node in root.iterfind(".//{*}node")]
        return nodes, [_item(edge, keys, "source", "target") for edge in root.iterfind(".//{*}edge")]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"is not valid GraphML ({error}); save it again") from error


def _item(element: ElementTree.Element, keys: dict[str, str], *ids: str) -> Item:
    fields = ((found.get("key", ""), found.text or "") for found in element.iterfind("{*}data"))
    data = {keys.get(name) or name: text for name, text in fields}
    if data.get(_EXACT):
        data[_EXACT] = str(json.loads(data[_EXACT]))
    labels = (label.text for label in element.iterfind("{*}data//*") if label.tag.endswith("Label"))  # yEd
    drawn = next(filter(None, [element.get("label"), *labels]), None)
    return Item(tuple(element.attrib[name] for name in ids), data, drawn)


def _name(item: Item, wanted: tuple[str, ...]) -> str | None:
    return next(filter(None, map(item.data.get, (_EXACT, *wanted))), item.drawn)


def write(graph: Graph) -> str:
    names = sorted({name for subject, _, value in graph.triples for name in (subject, value)})
    ids = {name: f"n{number}" for number, name in enumerate(names)}
    nodes = (f'<node id="{ids[name]}">{_data("name", "node", name)}</node>\n' for name in names)
    edges = (
        f'<edge source="{ids[subject]}" target="{ids[value]}">{_data("relation", "edge", relation)}</edge>\n'
        for subject, relation, value in graph.triples
    )
    return "".join([_HEAD, *nodes, *edges, "</graph>\n</graphml>\n"])


def _data(key: str, owner: str, text: str) -> str:
    plain = _NOT_XML.sub("\ufffd", text)
    exact = "" if plain == text else f'<data key="{owner}_json">{escape(json.dumps(text))}</data>'
    return f'<data key="{key}">{escape(plain)}</data>{exact}'
