"""Zeroes the unused space inside the file's pages.

`secure_delete` zeroes a row where it is deleted, but not the copies that it left behind when pages were rebalanced.
SQLite's only remedy is VACUUM, which writes the whole file twice. This reads it once and writes only those copies.
The layout of a page is in https://sqlite.org/fileformat.html, section 1.6.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from struct import Struct

MAX_PAGES = 2**25
"""Below this, no other page can start with a b-tree page's type, since the others start with a page number or zero."""

_HEADER = Struct(">BxxHH")  # the type, the number of cells and the start of their content
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}
_LOCK_PAGE_AT = 2**30  # Windows forbids reading it
_BYTES_AT_ONCE = 2**20


def zero_free_space(path: Path, page_size: int) -> None:
    """Zero it, as the last write under the exclusive lock: closing any handle drops POSIX locks."""
    with path.open("r+b", buffering=0) as file:
        is_changed = False
        for offset in range(0, path.stat().st_size, _BYTES_AT_ONCE):
            skipped = page_size if offset in (0, _LOCK_PAGE_AT) else 0  # the first page holds only the schema
            file.seek(offset + skipped)
            for start, end in _dirty_gaps(file.read(_BYTES_AT_ONCE - skipped), page_size):
                file.seek(offset + skipped + start)
                file.write(bytes(end - start))
                is_changed = True
        if is_changed:
            os.fsync(file.fileno())


def _dirty_gaps(pages: bytes, page_size: int) -> Iterator[tuple[int, int]]:
    """The spans between a page's cell pointers and its cells that are not all zero."""
    for page in range(0, len(pages) - page_size + 1, page_size):
        kind, cells, end = _HEADER.unpack_from(pages, page)
        if kind in _HEADER_SIZES:
            start, end = _HEADER_SIZES[kind] + 2 * cells, end or 65536
            if start < end <= page_size and not pages.startswith(bytes(end - start), page + start):
                yield page + start, page + end
