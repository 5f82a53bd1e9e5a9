"""Finds the files below a path."""

import os
import re
import stat
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch, fnmatchcase
from itertools import takewhile
from pathlib import Path

from facthop.formats.limits import DEEPEST, too_deep
from facthop.records import Problem
from facthop.text.words import composed

_BY_PRODUCTS = (".db", ".db-journal", ".db.index", ".db.vectors", ".sqlite", ".lock", ".lck", ".tmp", ".swp", "~")
_ESCAPED = re.compile(rb"\\x([89a-f][0-9a-f])")
_SYSTEM_NAMES = ("__MACOSX", "desktop.ini")


@dataclass(frozen=True)
class File:
    """A file to add. `name` is the path from the added folder's own name down, or the file's name if it was added
    alone. A temporary copy is remembered as if it lay below `origin`. A file `is_named` if the user chose it, and not
    just its folder."""

    path: Path
    name: str
    origin: Path | None = None
    is_named: bool = False

    @property
    def ending(self) -> str:
        return ending_of(self.name)

    @property
    def title(self) -> str:
        return Path(self.name.removesuffix(".gz")).stem.replace("_", " ")

    @property
    def home(self) -> Path:
        return self.origin / self.name if self.origin else self.path


@dataclass(frozen=True)
class Link:
    """A link that leads out of an added folder. Its `name` is as a file's, and its paths are as they are stored."""

    name: str
    path: str
    target: str


@dataclass
class Listing:
    """What is at one path that the user named."""

    is_folder: bool
    files: list[File] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    passed_over: list[Problem] = field(default_factory=list)


def ending_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).suffix.lower()


def plain_or_packed(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def stored_path(path: str | Path) -> str:
    """The path as text, the same under any locale. Bytes that are no UTF-8 are escaped, so that two files stay
    apart."""
    return os.fsencode(path).decode(errors="backslashreplace")


def name_of(path: str | Path) -> str:
    """The path as a document's name, the same whether or not the file system decomposes accents."""
    return composed(stored_path(path))


def local_path(stored: str) -> str:
    """The inverse of `stored_path`."""
    if os.path.lexists(stored.encode()):
        return os.fsdecode(stored.encode())
    return os.fsdecode(_ESCAPED.sub(lambda byte: bytes.fromhex(byte[1].decode()), stored.encode()))


def is_gone(stored: str) -> bool:
    """Whether no file is there. One in a folder that cannot be read is not known to be gone."""
    try:
        return not stored or stat.S_ISDIR(Path(local_path(stored)).stat().st_mode)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)


def list_files(root: Path, exclude: Sequence[str], own: Collection[Path], among: Collection[Path] = ()) -> Listing:
    """The files at or below the path, in a fixed order, but for the base's `own`. Each folder is read once.

    With `among`, only those files are listed, and only the folders above them are read.
    """
    given, root = root, Path(os.path.abspath(root))  # noqa: PTH100 - resolving a link would change the name
    walk = _Walk(root, exclude, own, among)
    if walk.listing.is_folder:
        walk.run()
    elif not os.path.exists(root):  # noqa: PTH110 - unlike Path.exists, never raises
        walk.listing.problems.append(Problem(name_of(given), "does not exist; check the path"))
    elif walk.is_wanted(root) and root.resolve() not in own:
        walk.listing.files.append(File(root.resolve(), name_of(root.name), is_named=True))
    return walk.listing


class _Walk:
    def __init__(self, root: Path, exclude: Sequence[str], own: Collection[Path], among: Collection[Path]) -> None:
        self._root, self._top, self._exclude, self._own = root, Path(os.path.realpath(root)), exclude, own
        self._among = {part for path in among for part in (path, *path.parents)}
        self._linked: set[Path] = set()
        self.listing = Listing(os.path.isdir(root))  # noqa: PTH112 - unlike Path.is_dir, never raises

    def run(self) -> None:
        errors: list[OSError] = []
        listing = self.listing
        for place, folders, names in os.walk(self._root, onerror=errors.append, followlinks=True):
            folder = Path(place)
            folders[:] = [name for name in sorted(folders) if self._admits(folder / name, is_folder=True)]
            if folders and len(folder.relative_to(self._root).parts) == DEEPEST:
                folders.clear()
                listing.problems.append(Problem(name_of(folder), str(too_deep())))
            for path in (folder / name for name in sorted(names)):
                if (real := Path(os.path.realpath(path))) not in self._own and self._admits(path, is_folder=False):
                    listing.files.append(File(real, self._name(path)))
        listing.problems += [Problem(name_of(e.filename), f"cannot be listed ({e.strerror})") for e in errors]

    def is_wanted(self, path: Path) -> bool:
        return (not self._among or path in self._among) and is_wanted(path, self._root, self._exclude)

    def _admits(self, path: Path, *, is_folder: bool) -> bool:
        """Whether to read an entry. A link back into the added folder, or above it, leads to no new folder."""
        if not self.is_wanted(path):
            return False
        if not path.is_symlink():
            return not is_folder or Path(os.path.realpath(path)) not in self._linked
        real = Path(os.path.realpath(path))
        if is_passed_over(Path(*real.parts[shared_start(real.parts, self._top.parts) :])):
            reason = "is a link into hidden files, so it was passed over; to add them all the same, name them"
            self.listing.passed_over.append(Problem(self._name(path), reason))
            return False
        is_inside = real.is_relative_to(self._top)
        if is_folder:
            if is_inside or self._top.is_relative_to(real) or any(map(real.is_relative_to, self._linked)):
                return False
            self._linked.add(real)
        if not is_inside:
            own_path = self._top / path.relative_to(self._root)
            self.listing.links.append(Link(self._name(path), stored_path(own_path), stored_path(real)))
        return True

    def _name(self, path: Path) -> str:
        return name_of(path.relative_to(self._root.parent).as_posix())


def is_wanted(path: Path, root: Path, exclude: Sequence[str]) -> bool:
    """Whether to read an entry at or below the added path. The folders above it are not asked about."""
    below = path.relative_to(root)
    forms = (path.name, below.as_posix(), f"{root.name}/{below.as_posix()}")
    is_excluded = any(fnmatch(form, glob.rstrip("/")) for form in forms for glob in exclude)
    return not (is_passed_over(below) or is_excluded)


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many parts two paths have in common before they differ."""
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def is_passed_over(path: Path) -> bool:
    """Whether it is hidden, or what editors, databases and systems leave beside documents."""
    is_hidden = any(part.startswith((".", "~$")) or part in _SYSTEM_NAMES for part in path.parts)
    return is_hidden or path.name.endswith(_BY_PRODUCTS)


def matches(document: str, glob: str) -> bool:
    """Whether the pattern fits the document's name, an end of its path, or a folder above it."""
    forms = (form for start in ("", "*/") for form in (start + glob, f"{start}{glob.rstrip('/')}/*"))
    return document == glob or any(fnmatchcase(document, form) for form in forms)
