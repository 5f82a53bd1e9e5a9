"""GraphML."""

import json
import re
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


def read(text: str) -> Graph:
    if "<!ENTITY" in text:
        raise InputError("declares XML entities, which are not read; save it again without them")
    try:
        root = ElementTree.fromstring(text.lstrip())
        if not root.tag.endswith("graphml"):
            raise ValueError(f"its root is {root.tag}")
        keys = {found.get("id"): found.get("attr.name", "").lower() for found in root.iterfind("{*}key")}
        nodes = {node.attrib["id"]: _name(node, keys, _NODE_NAMES) for node in root.iterfind(".//{*}node")}
        triples = []
        for edge in root.iterfind(".//{*}edge"):
            source, target = (nodes.get(edge.attrib[end]) or edge.attrib[end] for end in ("source", "target"))
            triples.append((source, _name(edge, keys, _EDGE_NAMES) or "related to", target))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(f"is not valid GraphML ({error}); save it again") from error
    return Graph([triple for triple in triples if all(triple)])


def _name(element: ElementTree.Element, keys: dict[str | None, str], wanted: tuple[str, ...]) -> str | None:
    data = {keys.get(item.get("key")) or item.get("key"): item.text for item in element.iterfind("{*}data")}
    if exact := data.get(_EXACT):
        return str(json.loads(exact))
    drawn = (label.text for label in element.iterfind("{*}data//*") if label.tag.endswith("Label"))  # yEd
    return next(filter(None, [*(data.get(name) for name in wanted), element.get("label"), *drawn]), None)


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
