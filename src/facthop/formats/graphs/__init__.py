"""Graphs and triples, in and out."""

import gzip
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.graphs import g_reasoner, graphml, kbevo, lossless, rdf, separated
from facthop.formats.graphs.model import Graph
from facthop.formats.json_lines import read_bytes

__all__ = ["FORMATS", "Graph", "format_to_write", "read_graph", "write_graph"]

_CODECS: dict[str, tuple[Callable[[str], Graph], Callable[[Graph], str]]] = {
    **{
        name: (partial(separated.read, delimiter=delimiter), partial(separated.write, delimiter=delimiter))
        for name, delimiter in (("tsv", "\t"), ("csv", ","), ("pipe", "|"))
    },
    "jsonl": (lossless.read, lossless.write),
    "ntriples": (rdf.read, rdf.write_ntriples),
    "turtle": (rdf.read, rdf.write_turtle),
    "graphml": (graphml.read, graphml.write),
    "kbevo": (kbevo.read, kbevo.write),
    "kbevo-static": (kbevo.read, kbevo.write_static),
}
FORMATS = (*_CODECS, "g-reasoner")

_ENDINGS = {
    **{".tsv": "tsv", ".csv": "csv", ".psv": "pipe", ".txt": "pipe", ".jsonl": "jsonl", ".ndjson": "jsonl"},
    **{".nt": "ntriples", ".ttl": "turtle", ".graphml": "graphml", ".json": "kbevo", "": "g-reasoner"},
}
_OPENINGS = {
    "graphml": r"<\?xml|<graphml",
    "turtle": r"(?:#.*\n\s*)*(?:@prefix|@base|PREFIX |<\w+:[^\s>]*>\s|_:\w+\s+<)",
    "kbevo": r'\{\s*"(?:metadata|triplets|entities)"\s*:',
    "jsonl": r'\{\s*"|\[\s*["{\[]',
}
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_graph(path: Path, format: str | None) -> Graph:
    """The format is the one named, or else the one that the content or the ending shows."""
    _check(format)
    try:
        if format == "g-reasoner" or path.is_dir() or (not format and g_reasoner.is_part(path)):
            graph = g_reasoner.read(path if path.is_dir() else path.parent)
        else:
            text = decode_exactly(read_bytes(path))
            graph = _CODECS[format or _detect(path, text)][0](text)
        if _SURROGATE.search("".join(map("".join, graph.triples))):
            raise InputError("holds a broken Unicode escape; correct it and import the file again")
    except InputError as error:
        raise InputError(f"{path} {error}. Nothing was imported.") from error
    return graph


def _detect(path: Path, text: str) -> str:
    by_ending = _ENDINGS.get(_ending(path))
    if by_ending in (None, "g-reasoner", "kbevo", "pipe"):  # endings that say little
        opening = text.lstrip()[:2000]
        if found := next((name for name, pattern in _OPENINGS.items() if re.match(pattern, opening)), None):
            return found
    if by_ending in (None, "g-reasoner", "pipe", "csv", "tsv"):
        return separated.detect(text, by_ending)
    return by_ending


def format_to_write(path: Path, format: str | None) -> str:
    _check(format)
    if chosen := format or ("g-reasoner" if path.is_dir() else _ENDINGS.get(_ending(path))):
        return chosen
    raise InputError(f"The ending of {path} names no format. Give --format: {', '.join(FORMATS)}.")


def write_graph(path: Path, format: str, graph: Graph) -> None:
    """A file is replaced only once the new one is whole."""
    is_packed = path.suffix == ".gz"
    try:
        if format == "g-reasoner":
            path.mkdir(parents=True, exist_ok=True)
            files = {path / (name + ".gz" * is_packed): text for name, text in g_reasoner.write(graph).items()}
        else:
            files = {path: _CODECS[format][1](graph)}
        for target, text in files.items():
            unfinished = target.with_name(f".{target.name}.partial")
            unfinished.write_bytes(gzip.compress(text.encode(), mtime=0) if is_packed else text.encode())
            unfinished.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}). Check its folder and the free space.") from error


def _ending(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).suffix.lower()


def _check(format: str | None) -> None:
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
