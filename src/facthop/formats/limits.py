"""How much a file may hold. Each limit is checked before the memory is spent."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path

from facthop.errors import InputError

MEGABYTE = 1_000_000
LARGEST_FILE = 1000 * MEGABYTE
LARGEST_TEXT = 100 * MEGABYTE  # of one document, with its markup
MAX_CELLS = 10_000_000
DEEPEST = 100

_MARKUP = (".xml", ".rels", ".xhtml", ".html", ".htm", ".opf")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        check_size(path.stat().st_size, LARGEST_FILE)
        return unpacked(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or error})") from error


def unpacked(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            while packed.read(MEGABYTE):
                check_size(packed.tell(), LARGEST_FILE, "unpacks to")
        return gzip.decompress(data)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read ({error})") from error


def check_size(size: int, limit: int, verb: str = "has") -> None:
    if size > limit:
        raise InputError(f"{verb} more than {limit // MEGABYTE:,} MB; split it into smaller files")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"has more than {MAX_CELLS:,} cells; split it into smaller files")


def checked_archive(data: bytes) -> zipfile.ZipFile:
    """The zip archive, if its declared sizes are within the limits. Python unpacks no more of a member than it
    declares."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise InputError("is damaged or cut short; get another copy") from error
    members = archive.infolist()
    check_size(sum(member.file_size for member in members), LARGEST_FILE, "unpacks to")
    check_size(sum(m.file_size for m in members if m.filename.endswith(_MARKUP)), LARGEST_TEXT, "unpacks to")
    return archive


def too_deep(limit: int = DEEPEST) -> InputError:
    return InputError(f"is nested more than {limit:,} levels deep; flatten it")
