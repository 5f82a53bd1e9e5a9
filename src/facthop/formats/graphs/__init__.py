"""Graphs and triples, in and out."""

import gzip
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.files import ending_of
from facthop.formats.graphs import (
    delimited,
    g_reasoner,
    graphml,
    graphrag,
    hipporag,
    kbevo,
    kqa_pro,
    lightrag,
    lossless,
    rdf,
)
from facthop.formats.graphs.model import Graph
from facthop.formats.graphs.nodes import NodeGraph
from facthop.formats.json_lines import EXPORT_OPENING
from facthop.formats.limits import read_bytes
from facthop.formats.outputs import write_files, write_outputs

__all__ = [
    "ENDING_OF",
    "FORMATS",
    "IMPORT_ONLY",
    "Graph",
    "export_graph",
    "format_to_write",
    "read_graph",
    "write_graph",
]

_CODECS: dict[str, tuple[Callable[[str], Graph], Callable[[Graph], str]]] = {
    **{
        name: (partial(delimited.read, delimiter=delimiter), partial(delimited.write, delimiter=delimiter))
        for name, delimiter in delimited.DELIMITERS.items()
    },
    "jsonl": (lossless.read, lossless.write),
    "ntriples": (rdf.read, rdf.write_ntriples),
    "turtle": (rdf.read, rdf.write_turtle),
    "graphml": (graphml.read, graphml.write),
    "kbevo": (kbevo.read, kbevo.write),
    "kbevo-static": (kbevo.read, kbevo.write_static),
}
FORMATS = (*_CODECS, "g-reasoner", "four-layer")
_TOOLS = {"hipporag": hipporag, "lightrag": lightrag, "graphrag": graphrag}
IMPORT_ONLY = (*_TOOLS, "kqa-pro")

_ENDINGS = {
    **{".tsv": "tsv", ".csv": "csv", ".psv": "pipe", ".txt": "pipe", ".jsonl": "jsonl", ".ndjson": "jsonl"},
    **{".nt": "ntriples", ".ttl": "turtle", ".graphml": "graphml", ".json": "kbevo", "": "g-reasoner"},
}
ENDING_OF = {name: ending for ending, name in reversed(_ENDINGS.items())} | {"kbevo-static": ".json"}
_OPENINGS = {
    "graphml": r"<\?xml|<graphml",
    "turtle": r"(?:#.*\n\s*)*(?:@prefix|@base|PREFIX |<\w+:[^\s>]*>\s|_:\w+\s+<)",
    "kqa-pro": kqa_pro.OPENING,
    "kbevo": r'\{\s*"(?:metadata|triplets|entities)"\s*:',
    "jsonl": r'\{\s*"|\[\s*["{\[]',
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_graph(path: Path, format: str | None) -> Graph:
    """The graph in a file or folder. The format is the one named, or else the one that the content or the ending
    shows."""
    _check(format, (*FORMATS, *IMPORT_ONLY))
    try:
        graph = _read(path, format or _by_layout(path))
        if _SURROGATE.search("".join(map("".join, graph.triples))):
            raise InputError("holds a broken Unicode escape; correct it and import the file again")
    except InputError as error:
        raise InputError(f"{path} {error}. Nothing was imported.") from error
    return graph


def _read(path: Path, format: str | None) -> Graph:
    if format in _TOOLS:
        if not path.exists():
            raise InputError("does not exist; check the path")
        graph: Graph = _TOOLS[format].read(path)
        return graph
    if format in ("g-reasoner", "four-layer") or path.is_dir():
        try:
            return g_reasoner.read(path if path.is_dir() else path.parent)
        except InputError as error:
            if format:
                raise
            raise InputError(f"{error}. It is no folder of HippoRAG, LightRAG or GraphRAG either") from error
    if not format and ending_of(path.name) in hipporag.PICKLES:
        raise InputError(hipporag.NO_PICKLES)
    text = decode_exactly(read_bytes(path))
    format = format or _detect(path, text)
    if format == "kqa-pro":
        return kqa_pro.read(text)
    if format == "hipporag":
        return hipporag.read_text(text)
    return lightrag.read(path) if format == "lightrag" else _CODECS[format][0](text)


def _by_layout(path: Path) -> str | None:
    """The format of a folder, or of a file that is one part of a folder."""
    if not path.is_dir():
        parts = {"g-reasoner": g_reasoner, "lightrag": lightrag, "graphrag": graphrag}
        return next((name for name, module in parts.items() if module.is_part(path)), None)
    if any(g_reasoner.is_part(path / inner / "nodes.csv") for inner in ("", "stage1", "processed/stage1")):
        return "g-reasoner"
    depths = {name: len(found[0].parts) for name, tool in _TOOLS.items() if (found := tool.find(path))}
    nearest = [name for name, depth in depths.items() if depth == min(depths.values())]
    if len(nearest) > 1:
        raise InputError(f"holds graphs of {' and '.join(nearest)}; choose one with --format")
    return next(iter(nearest), None)


def _detect(path: Path, text: str) -> str:
    by_ending = _ENDINGS.get(ending_of(path.name))
    if by_ending in (None, "g-reasoner", "kbevo", "jsonl") and hipporag.is_content(text):
        return "hipporag"
    if lightrag.is_content(text):
        return "lightrag"
    if by_ending in (None, "g-reasoner", "kbevo", "pipe"):  # endings that say little
        opening = text.lstrip()[:2000]
        if found := next((name for name, pattern in _OPENINGS.items() if re.match(pattern, opening)), None):
            return found
    if by_ending in (None, "g-reasoner", "pipe", "csv", "tsv"):
        return delimited.detect(text, by_ending)
    return by_ending


def format_to_write(path: Path, format: str | None) -> str:
    if format in IMPORT_ONLY:
        raise InputError(f"The format {format} can only be imported. Export as one of: {', '.join(FORMATS)}.")
    _check(format, FORMATS)
    if chosen := format or ("g-reasoner" if path.is_dir() else _ENDINGS.get(ending_of(path.name))):
        return chosen
    raise InputError(f"The ending of {path} names no format. Give --format: {', '.join(FORMATS)}.")


def write_graph(path: Path, format: str, graph: Graph | NodeGraph) -> None:
    """Write a working file of the program's own, in place of any that is there."""
    write_files(_files(path, format, graph))


def export_graph(path: Path, format: str, graph: Graph | NodeGraph, base_files: Sequence[Path], *, force: bool) -> None:
    """Write where the user says. It replaces only earlier output, or with `force` any file but the base's."""
    opening = EXPORT_OPENING if format == "jsonl" else b""
    write_outputs(_files(path, format, graph), base_files, force=force, opening=opening)


def _files(path: Path, format: str, graph: Graph | NodeGraph) -> dict[Path, bytes]:
    """The content of each file. A format that has several gets its folder made."""
    is_packed = path.suffix == ".gz"
    if isinstance(graph, NodeGraph) or format == "g-reasoner":
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {path} ({error.strerror}). Name another.") from error
        tables = g_reasoner.write_nodes(graph) if isinstance(graph, NodeGraph) else g_reasoner.write(graph)
        texts = {path / (name + ".gz" * is_packed): text for name, text in tables.items()}
    else:
        texts = {path: _CODECS[format][1](graph)}
    return {file: gzip.compress(text.encode(), mtime=0) if is_packed else text.encode() for file, text in texts.items()}


def _check(format: str | None, choices: tuple[str, ...]) -> None:
    if format is not None and format not in choices:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(choices)}.")
