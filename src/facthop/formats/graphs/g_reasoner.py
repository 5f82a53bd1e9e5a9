"""G-Reasoner's data set folder: nodes.csv, relations.csv and edges.csv, with its raw documents and questions."""

import ast
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.documents.readers import titled_digest
from facthop.formats.files import plain_or_packed
from facthop.formats.graphs.delimited import format_table, parse_table
from facthop.formats.graphs.model import Graph, StoredDocument
from facthop.formats.graphs.nodes import DOCUMENT, ENTITY, Node, NodeGraph
from facthop.formats.limits import read_bytes
from facthop.records import Document
from facthop.text.words import storable

log = logging.getLogger(__name__)

_COLUMNS = {"nodes.csv": {"name"}, "relations.csv": {"name"}, "edges.csv": {"source", "relation", "target"}}
TABLES = tuple(_COLUMNS)
_RAW_DOCUMENTS = "raw/documents.json"


def is_part(path: Path) -> bool:
    return path.name.removesuffix(".gz") in _COLUMNS and all(plain_or_packed(path.parent, name) for name in _COLUMNS)


def has_graph(folder: Path) -> bool:
    return is_part(_tables_folder(folder) / "nodes.csv")


def questions_file(folder: Path, split: str) -> Path:
    """The split with its start nodes if it has been processed, or else the raw one."""
    found = (plain_or_packed(inner, f"{split}.json") for inner in (_tables_folder(folder), folder / "raw"))
    if path := next(filter(None, found), None):
        return path
    raise InputError(f"{folder} holds neither processed/stage1/{split}.json nor raw/{split}.json. Give a data set.")


def read(folder: Path) -> Graph:
    """The folder's graph. Document nodes that have text become documents, whose mentions the index finds again for
    itself."""
    if not has_graph(folder) and plain_or_packed(folder, _RAW_DOCUMENTS):
        return Graph(documents=[_document(*pair) for pair in raw_documents(folder).items()])
    found = read_nodes(folder)
    contents = ((number, found.nodes[number].attributes.get("content")) for number in found.of_type(DOCUMENT).tolist())
    texts = {n: text for n, text in contents if isinstance(text, str) and text.strip() and found.nodes[n].name}
    triples = (
        (found.nodes[source].name, found.relations[relation].name, found.nodes[target].name)
        for source, relation, target in found.edges.tolist()
        if source not in texts and target not in texts
    )
    return Graph(list(filter(all, triples)), [_document(found.nodes[n].name, text) for n, text in texts.items()])


def read_nodes(folder: Path) -> NodeGraph:
    """The graph as it stands, repeated edges included."""
    *listings, edges = (_table(_tables_folder(folder), name) for name in _COLUMNS)
    nodes, relations = (
        [Node(row.get("uid") or row["name"], row["name"], row.get("type", ""), _attributes(row)) for row in rows]
        for rows in listings
    )
    of_node, of_relation = ({item.key: n for n, item in enumerate(items)} for items in (nodes, relations))
    for name, items, numbers in (("nodes.csv", nodes, of_node), ("relations.csv", relations, of_relation)):
        if twice := next((item for n, item in enumerate(items) if numbers[item.key] != n and item.key), None):
            raise InputError(f"lists {twice.key!r} twice in {name}; add a uid column that tells them apart")
    rows = [(of_node.get(e["source"]), of_relation.get(e["relation"]), of_node.get(e["target"])) for e in edges]
    known = [row for row in rows if None not in row]
    if len(known) < len(rows):
        log.warning("Skipped %d rows of edges.csv that name an unknown node or relation.", len(rows) - len(known))
    return NodeGraph(nodes, relations, np.array(known, np.int64).reshape(-1, 3))


def _document(name: str, content: str) -> StoredDocument:
    title, text = storable(name), storable(content)
    return StoredDocument(Document(title, title, text), titled_digest(title, text), None)


def raw_documents(folder: Path) -> dict[str, str]:
    """Each text by its title, unless either is blank."""
    if (path := plain_or_packed(folder, _RAW_DOCUMENTS)) is None:
        raise InputError(f'holds no {_RAW_DOCUMENTS}; write the documents there as {{"title": "text", …}}')
    try:
        documents = json.loads(decode_exactly(read_bytes(path)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"has a {_RAW_DOCUMENTS} that is not JSON ({error}); correct it") from error
    if not isinstance(documents, dict) or not all(isinstance(text, str) for text in documents.values()):
        raise InputError(f'has a {_RAW_DOCUMENTS} of another shape; write it as {{"title": "text", …}}')
    return {storable(title): storable(text) for title, text in documents.items() if title.strip() and text.strip()}


def _tables_folder(folder: Path) -> Path:
    return next((inner for inner in (folder / "processed/stage1", folder / "stage1") if inner.is_dir()), folder)


def _table(folder: Path, name: str) -> list[dict[str, str]]:
    if (path := plain_or_packed(folder, name)) is None:
        raise InputError(f"holds no {name}; give a graph file, or a folder with {', '.join(_COLUMNS)}")
    header, *rows = [row for row in parse_table(decode_exactly(read_bytes(path))) if any(row)] or [[]]
    header = [column.strip().lower() for column in header]
    if not _COLUMNS[name] <= set(header) or any(len(row) != len(header) for row in rows):
        raise InputError(f"has a {name} with uneven rows or without the columns {', '.join(sorted(_COLUMNS[name]))}")
    return [dict(zip(header, row, strict=True)) for row in rows]


def _attributes(row: dict[str, str]) -> dict[str, Any]:
    """The row's attributes. They are documented as JSON, but published as Python literals. Neither parser runs code."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return dict(parse(row.get("attributes", "").strip() or "{}"))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise InputError(f"has unreadable attributes for {row['name']!r}; write them as a JSON object")


def write(graph: Graph) -> dict[str, str]:
    names = {name: n for n, name in enumerate(sorted({name for triple in graph.triples for name in triple[::2]}))}
    relations = {name: n for n, name in enumerate(sorted({relation for _, relation, _ in graph.triples}))}
    edges = np.array([(names[s], relations[r], names[v]) for s, r, v in graph.triples], np.int64).reshape(-1, 3)
    return write_nodes(NodeGraph([Node(n, n, ENTITY) for n in names], [Node(r, r) for r in relations], edges))


def write_nodes(graph: NodeGraph) -> dict[str, str]:
    """The text of each of the three tables. Keys serve as names. Attributes hold only strings, so their JSON is a
    Python literal too."""
    nodes, relations = graph.nodes, graph.relations
    edges = ((nodes[s].key, relations[r].key, nodes[t].key, "{}") for s, r, t in graph.edges.tolist())
    described = ((node.key, node.type, json.dumps(node.attributes, ensure_ascii=False)) for node in nodes)
    return {
        "nodes.csv": format_table([("name", "type", "attributes"), *described]),
        "relations.csv": format_table([("name", "attributes"), *((relation.key, "{}") for relation in relations)]),
        "edges.csv": format_table([("source", "relation", "target", "attributes"), *edges]),
    }
