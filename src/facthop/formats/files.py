"""Finds the files below a path."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch, fnmatchcase
from pathlib import Path

from facthop.formats.limits import DEEPEST, too_deep
from facthop.records import Problem
from facthop.text import composed

_BY_PRODUCTS = (".db", ".db-journal", ".db.index", ".db.vectors", ".sqlite", ".lock", ".lck", ".tmp", ".swp", "~")
_ESCAPED = re.compile(rb"\\x([89a-f][0-9a-f])")
_SYSTEM_NAMES = ("__MACOSX", "desktop.ini")


@dataclass(frozen=True)
class File:
    """`name` is the path from the added folder's own name down, or the file's name if it was added alone.
    A temporary copy is remembered as if it lay below `origin`."""

    path: Path
    name: str
    origin: Path | None = None

    @property
    def ending(self) -> str:
        return ending_of(self.name)

    @property
    def title(self) -> str:
        return Path(self.name.removesuffix(".gz")).stem.replace("_", " ")

    @property
    def home(self) -> Path:
        return self.origin / self.name if self.origin else self.path


def ending_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).suffix.lower()


def plain_or_packed(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def stored_path(path: str | Path) -> str:
    """The same under any locale. Bytes that are no UTF-8 are escaped, so that two files stay apart."""
    return os.fsencode(path).decode(errors="backslashreplace")


def name_of(path: str | Path) -> str:
    """The same whether or not the file system decomposes accents."""
    return composed(stored_path(path))


def is_gone(stored: str) -> bool:
    """A file in a folder that cannot be read is not known to be gone."""
    try:
        Path(os.fsdecode(_ESCAPED.sub(lambda byte: bytes.fromhex(byte[1].decode()), stored.encode()))).stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError) and not os.path.exists(stored.encode())  # noqa: PTH110
    return not stored


def find_files(root: Path, exclude: Sequence[str]) -> Iterator[File | Problem]:
    """The files at or below the path, in a fixed order. A folder that links lead to again is read once."""

    def wanted(path: Path) -> bool:
        below = path.relative_to(root)
        forms = (path.name, below.as_posix(), f"{root.name}/{below.as_posix()}")
        return not is_passed_over(below) and not any(fnmatch(f, glob.rstrip("/")) for f in forms for glob in exclude)

    def is_new(folder: Path) -> bool:
        """A link into the added folder, or to one above it, leads to nothing that was asked for and is not read."""
        real = Path(os.path.realpath(folder))
        if not folder.is_symlink():
            return real not in linked
        if real.is_relative_to(top) or top.is_relative_to(real) or any(map(real.is_relative_to, linked)):
            return False
        linked.add(real)
        return True

    given, root = root, Path(os.path.abspath(root))  # noqa: PTH100 - resolving a link would change the name
    if not os.path.isdir(root):  # noqa: PTH112 - unlike Path.is_dir, never raises
        if not os.path.exists(root):  # noqa: PTH110
            yield Problem(name_of(given), "does not exist; check the path")
        elif wanted(root):
            yield File(root.resolve(), name_of(root.name))
        return
    errors: list[OSError] = []
    top, linked = root.resolve(), set[Path]()
    for folder, folders, names in os.walk(root, onerror=errors.append, followlinks=True):
        folders[:] = [name for name in sorted(folders) if wanted(Path(folder, name)) and is_new(Path(folder, name))]
        if folders and len(Path(folder).relative_to(root).parts) == DEEPEST:
            folders.clear()
            yield Problem(name_of(folder), str(too_deep()))
        for path in filter(wanted, (Path(folder, name) for name in sorted(names))):
            yield File(Path(os.path.realpath(path)), name_of(path.relative_to(root.parent).as_posix()))
    for error in errors:
        yield Problem(name_of(error.filename), f"cannot be listed ({error.strerror})")


def is_passed_over(path: Path) -> bool:
    """Hidden files, and what editors, databases and systems leave beside documents."""
    is_hidden = any(part.startswith((".", "~$")) or part in _SYSTEM_NAMES for part in path.parts)
    return is_hidden or path.name.endswith(_BY_PRODUCTS)


def matches(document: str, glob: str) -> bool:
    """Whether the pattern fits the document's name, an end of its path, or a folder above it."""
    forms = (form for start in ("", "*/") for form in (start + glob, f"{start}{glob.rstrip('/')}/*"))
    return document == glob or any(fnmatchcase(document, form) for form in forms)
