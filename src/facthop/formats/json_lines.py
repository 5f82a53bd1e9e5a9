"""Reads JSON Lines files, gzipped or not."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode

Row = dict[str, Any]


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read ({getattr(error, 'strerror', None) or error})") from error


def numbered_rows(text: str) -> Iterator[tuple[int, Row | None]]:
    """Each line's number and object, or None where the line holds no JSON object."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            yield number, row if isinstance(row, dict) else None


def read_rows(path: Path) -> list[Row]:
    """All objects of a JSON Lines file or a JSON array. Anything else in the file is an error."""
    try:
        text = decode(read_bytes(path))
        is_array = text.lstrip().startswith("[")
        numbered = list(enumerate(json.loads(text), 1) if is_array else numbered_rows(text))
    except (InputError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    for number, row in numbered:
        if not isinstance(row, dict):
            place = "item" if is_array else "line"
            raise InputError(f"{path}: {place} {number} is not a JSON object. Write one object a line.")
    return [row for _, row in numbered if row is not None]
