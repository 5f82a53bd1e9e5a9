"""LightRAG's working directory: an undirected GraphML file, and JSON stores of the chunks and documents."""

import json
import re
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.files import plain_or_packed
from facthop.formats.graphs import graphml
from facthop.formats.graphs.model import Graph
from facthop.formats.graphs.tool_output import GraphBuilder, find_files, only, plain, unquoted
from facthop.formats.limits import read_bytes

_GRAPH = "graph_chunk_entity_relation.graphml"
_CHUNKS = "kv_store_text_chunks.json"
_DOCUMENTS = "kv_store_full_docs.json"
_KEYS = ("entity_type", "source_id", "keywords")
_PARSED = "{{LRdoc}}"  # opens the text of a document that LightRAG's own parser read
_NO_FILE = ("unknown_source", "custom_kg", "no-file-path")


def find(folder: Path) -> list[Path]:
    """The working directories. One with texts but no graph counts, so that the error can name what it lacks."""
    files = find_files(folder, *(name + ending for name in (_GRAPH, _CHUNKS) for ending in ("", ".gz")))
    return list({file.parent: file for file in files}.values())


def is_part(path: Path) -> bool:
    return path.name.removesuffix(".gz") in (_GRAPH, _CHUNKS, _DOCUMENTS)


def is_content(text: str) -> bool:
    """Whether the text is LightRAG's graph file, which may have been renamed."""
    opening = text[:5000]
    has_keys = all(re.search(rf"attr\.name=.{name}\b", opening) for name in _KEYS)
    return has_keys and bool(re.match(r"\s*<(?:\?xml|graphml)", opening))


def read(path: Path) -> Graph:
    folder = only([file.parent for file in find(path)], path, _GRAPH) if path.is_dir() else path.parent
    file = plain_or_packed(folder, _GRAPH) if path.is_dir() or is_part(path) else path
    if file is None:
        raise InputError(f"lacks {_GRAPH}; let LightRAG finish indexing, with its default NetworkXStorage")
    try:
        nodes, edges = graphml.parse(decode_exactly(read_bytes(file)))
        if nodes and not any(name in item.data for item in (*nodes, *edges) for name in _KEYS):
            raise InputError("has none of LightRAG's fields; import that file with --format graphml")
    except InputError as error:
        raise InputError(f"has a {file.name} that {error}" if file != path else str(error)) from error
    builder = GraphBuilder("lightrag")
    _add_texts(folder, builder)
    for node in nodes:
        kind = next(iter(_parts(node, "entity_type")), "")
        builder.entity(unquoted(node.ids[0]), kind, _parts(node, "description"), _parts(node, "source_id"))
    for edge in edges:
        source, target = map(unquoted, edge.ids)
        keywords = (unquoted(word) for part in _parts(edge, "keywords") for word in part.split(","))
        wording = ", ".join(dict.fromkeys(filter(None, keywords)))
        builder.edge(source, target, _parts(edge, "description"), wording, _parts(edge, "source_id"))
    return builder.finished()


def _add_texts(folder: Path, builder: GraphBuilder) -> None:
    documents, chunks = _store(folder, _DOCUMENTS), _store(folder, _CHUNKS)
    # Some versions keep the file's name only with the chunks.
    names = {plain(chunk.get("full_doc_id")): _file_name(chunk) for chunk in chunks.values()}
    for identifier, document in documents.items():
        text = plain(document.get("content"))
        text = text.removeprefix(_PARSED) if document.get("parse_format") == "lightrag" else text
        builder.document(identifier, _file_name(document) or names.get(identifier, ""), text)
    for identifier, chunk in chunks.items():
        builder.chunk(identifier, [plain(chunk.get("full_doc_id"))], _file_name(chunk), plain(chunk.get("content")))


def _store(folder: Path, name: str) -> dict[str, dict[str, Any]]:
    if (file := plain_or_packed(folder, name)) is None:
        return {}
    try:
        records = json.loads(decode_exactly(read_bytes(file)))
        if not isinstance(records, dict) or not all(map(_has_content, records.values())):
            raise ValueError('it should map each id to an object with a "content"')
    except (InputError, ValueError, RecursionError) as error:
        raise InputError(f"has a damaged {name} ({error}); restore it, or move it away to do without it") from error
    return records


def _has_content(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("content", 0), str | None)


def _file_name(record: dict[str, Any]) -> str:
    name = plain(record.get("file_path")).strip()
    return "" if name in _NO_FILE else name


def _parts(item: graphml.Item, name: str) -> list[str]:
    """The parts of a field, which holds one for each mention that was merged."""
    return list(filter(None, map(unquoted, item.data.get(name, "").split("<SEP>"))))
