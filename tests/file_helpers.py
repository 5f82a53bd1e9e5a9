"""Reads a file's bytes as `add` does, and writes the containers that no library here writes."""

import io
import struct
import zipfile
from pathlib import Path

from facthop.formats.documents.readers import Content
from facthop.formats.files import File
from facthop.ingest.passages import split_passages
from facthop.text.words import without_markup

FILES = Path(__file__).with_name("files")

_END, _FREE = 0xFFFFFFFE, 0xFFFFFFFF


def content_of(name, data):
    return Content(File(Path(name), name), data if isinstance(data, bytes) else data.encode())


def layout_of(name, data):
    return content_of(name, data).layout()


def rows_of(layout):
    """Each row as `column=value; …`, key first."""
    return ["; ".join(map("=".join, block.cells)) for block in layout.blocks if block.cells]


def prose_of(layout):
    """What models read outside tables."""
    return " ".join(without_markup(passage.text) for passage in split_passages("a", layout) if not passage.cells)


def archive(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return stream.getvalue()


def compound_file(tree):
    """An OLE file of streams (bytes, under 4,096 each) and storages (dictionaries)."""
    entries, small, small_chains = [["Root Entry", 5, _FREE, _FREE, 0, 0]], bytearray(), []

    def chain(first, size, unit):
        return [*range(first + 1, first + -(-size // unit)), _END] if size else []

    def add(parent, children):
        for name, child in children.items():
            entries.append(entry := [name, 1 if isinstance(child, dict) else 2, parent[3], _FREE, _END, 0])
            parent[3] = len(entries) - 1
            if isinstance(child, dict):
                add(entry, child)
            elif child:
                entry[4:] = len(small_chains), len(child)
                small_chains.extend(chain(len(small_chains), len(child), 64))
                small.extend(child + bytes(-len(child) % 64))

    add(entries[0], tree)
    entries[0][4:] = 1, len(small)
    directory = b"".join(
        struct.pack("<64sHBBIII36xIQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, _FREE, *rest)
        for name, kind, *rest in entries
    )
    chains, starts, body = [0xFFFFFFFD], [], b""
    for part in (bytes(small), struct.pack(f"<{len(small_chains)}I", *small_chains), directory):
        starts.append(len(chains))
        chains += chain(len(chains), len(part), 512)
        body += part + bytes(-len(part) % 512)
    counts = 1, starts[2], 0, 4096, starts[1], starts[2] - starts[1], _END, 0, 0
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack("<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, *counts)
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(chains)}I", *chains).ljust(512, b"\xff") + body
