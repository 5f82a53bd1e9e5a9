"""Reads JSON Lines files, gzipped or not."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.limits import read_bytes

EXPORT_OPENING = b'{"type": "facthop", "version": '
"""How a whole base starts, as `export` writes it."""

Row = dict[str, Any]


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
    except (InputError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error
    return rows_in(text, path)


def rows_in(text: str, path: Path) -> list[Row]:
    """As `read_rows`, for a file that has been read already."""
    try:
        is_array = text.lstrip().startswith("[")
        numbered = list(enumerate(json.loads(text), 1) if is_array else numbered_rows(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    for number, row in numbered:
        if not isinstance(row, dict):
            place = "item" if is_array else "line"
            raise InputError(f"{path}: {place} {number} is not a JSON object. Write one object a line.")
    return [row for _, row in numbered if row is not None]
