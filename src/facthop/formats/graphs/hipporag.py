"""HippoRAG's OpenIE results. Its pickles are never opened, and hold no triple that these lack."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode_exactly
from facthop.formats.graphs.model import Claim, Graph
from facthop.formats.graphs.tool_output import GraphBuilder, find_files, only, plain
from facthop.formats.json_lines import numbered_rows
from facthop.formats.limits import read_bytes
from facthop.text.words import key

log = logging.getLogger(__name__)

_CONTENT = re.compile(r'\A\s*\{\s*"docs"\s*:|"extracted_triples"\s*:')
_TITLE_LINE = re.compile(r"([^\n]{1,150})\n(\s*\S.*)", re.DOTALL)
_ABBREVIATED = re.compile(r"\b(?:[A-Z]|Jr|Sr|Inc|Ltd|Co)\.$")
_REMEDY = "give the openie_results file that HippoRAG wrote"
PICKLES = (".p", ".pkl", ".pickle")
NO_PICKLES = "is a pickle, which could run code and is never read; give a graph file, or HippoRAG's openie_results file"


def find(folder: Path) -> list[Path]:
    return find_files(folder, "openie_*results*.json", "openie_*results*.json.gz")


def is_content(text: str) -> bool:
    return bool(_CONTENT.search(text))


def read(path: Path) -> Graph:
    file = only(find(path), path, "openie_results file") if path.is_dir() else path
    if file.suffix in PICKLES:
        raise InputError(NO_PICKLES)
    try:
        return read_text(decode_exactly(read_bytes(file)))
    except InputError as error:
        raise InputError(f"has a file {file.name} that {error}" if file != path else str(error)) from error


def read_text(text: str) -> Graph:
    builder, skipped = GraphBuilder("hipporag"), 0
    for number, row in enumerate(_rows(text), 1):
        if not isinstance(row, dict) or not isinstance(row.get("passage", row.get("text")), str):
            raise InputError(f'has no "passage" in entry {number}; {_REMEDY}')
        if not isinstance(listed := row.get("extracted_triples", ""), list | None):
            raise InputError(f'has no list of "extracted_triples" in entry {number}; {_REMEDY}')
        title, body = _titled(row)
        excerpts = (builder.text(title, title, body),) if body.strip() else ()
        for item in listed or ():
            parts = [plain(part).strip() for part in item] if isinstance(item, list) else []
            if len(parts) == 3 and all(parts):
                builder.graph.claims.append(Claim((parts[0], parts[1], parts[2]), excerpts))
            else:
                skipped += 1
    if skipped:
        log.warning("Skipped %d of HippoRAG's triples for not being three strings.", skipped)
    return builder.finished()


def _rows(text: str) -> list[Any]:
    """The entries of "docs". Copies that are passed around also hold them as a bare list, or one a line."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        lines = numbered_rows(text)
        if (first := next(lines, (0, None))[1]) is None or "docs" in first:
            raise InputError(f"is not JSON ({error}); {_REMEDY}") from error
        return [first, *(row for _, row in lines)]
    rows = whole.get("docs", [whole] if "passage" in whole else None) if isinstance(whole, dict) else whole
    if not isinstance(rows, list):
        raise InputError(f'has no list of "docs"; {_REMEDY}')
    return rows


def _titled(row: dict[str, Any]) -> tuple[str, str]:
    """The title and the text. HippoRAG 1 keeps the title. HippoRAG 2 keeps only the passage, whose first line is by
    custom the title."""
    title, passage = plain(row.get("title")).strip(), plain(row.get("passage", row.get("text")))
    match = _TITLE_LINE.fullmatch(passage)
    first, rest = (match[1].strip(), match[2]) if match else ("", passage)
    if title:
        return title, rest if key(first) == key(title) else passage
    is_prose = (first.endswith((".", ",", ";", ":")) and not _ABBREVIATED.search(first)) or rest[:1].islower()
    return ("", passage) if is_prose else (first.lstrip("# "), rest)
