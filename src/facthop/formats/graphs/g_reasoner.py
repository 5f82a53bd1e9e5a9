"""G-Reasoner's folder of nodes.csv, relations.csv and edges.csv."""

import ast
import json
import logging
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.files import titled_digest
from facthop.formats.graphs.model import Graph, StoredDocument
from facthop.formats.graphs.separated import read_table, write_table
from facthop.formats.json_lines import read_bytes
from facthop.records import Document
from facthop.text import storable

log = logging.getLogger(__name__)

_COLUMNS = {"nodes.csv": {"name"}, "relations.csv": {"name"}, "edges.csv": {"source", "relation", "target"}}


def is_part(path: Path) -> bool:
    return path.name.removesuffix(".gz") in _COLUMNS and all(_find(path.parent, name) for name in _COLUMNS)


def read(folder: Path) -> Graph:
    """Document nodes that have text become documents, whose mentions the index finds again for itself."""
    folder = next((inner for inner in (folder / "processed/stage1", folder / "stage1") if inner.is_dir()), folder)
    nodes, relations, edges = (_table(folder, name) for name in _COLUMNS)
    graph, names, documents = Graph(), {}, set()
    for node in nodes:
        content = _attributes(node).get("content") if node.get("type") == "document" else None
        if isinstance(content, str) and content.strip() and node["name"]:
            title, text = storable(node["name"]), storable(content)
            digest = titled_digest(title, text)
            graph.documents.append(StoredDocument(Document(title, title, text), digest, None))
            documents.add(node.get("uid") or node["name"])
        names[node.get("uid") or node["name"]] = node["name"]
    wordings = {relation.get("uid") or relation["name"]: relation["name"] for relation in relations}
    unknown = 0
    for edge in (edge for edge in edges if not {edge["source"], edge["target"]} & documents):
        triple = names.get(edge["source"], ""), wordings.get(edge["relation"], ""), names.get(edge["target"], "")
        unknown += not all(triple)
        graph.triples += [triple] if all(triple) else []
    if unknown:
        log.warning("Skipped %d rows of edges.csv that name an unknown node or relation.", unknown)
    return graph


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _table(folder: Path, name: str) -> list[dict[str, str]]:
    if (path := _find(folder, name)) is None:
        raise InputError(f"holds no {name}; give a graph file, or a folder with {', '.join(_COLUMNS)}")
    header, *rows = [row for row in read_table(decode_exactly(read_bytes(path))) if any(row)] or [[]]
    header = [column.strip().lower() for column in header]
    if not _COLUMNS[name] <= set(header) or any(len(row) != len(header) for row in rows):
        raise InputError(f"has a {name} with uneven rows or without the columns {', '.join(sorted(_COLUMNS[name]))}")
    return [dict(zip(header, row, strict=True)) for row in rows]


def _attributes(node: dict[str, str]) -> dict[str, Any]:
    """Documented as JSON, but published as Python literals. Neither parser runs code."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return dict(parse(node.get("attributes") or "{}"))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    raise InputError(f"has unreadable attributes for the node {node['name']!r}; correct nodes.csv")


def write(graph: Graph) -> dict[str, str]:
    names = sorted({name for subject, _, value in graph.triples for name in (subject, value)})
    relations = sorted({relation for _, relation, _ in graph.triples})
    return {
        "nodes.csv": write_table([("name", "type", "attributes"), *((name, "entity", "{}") for name in names)]),
        "relations.csv": write_table([("name", "attributes"), *((name, "{}") for name in relations)]),
        "edges.csv": write_table(
            [("source", "relation", "target", "attributes"), *((*t, "{}") for t in graph.triples)]
        ),
    }
