"""Who may read a base and the files beside it."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_OWNER_ONLY = 0o600
_SIDE_FILES = ("-journal", "-wal", "-shm", ".index", ".vectors")


def own_files(base: Path) -> list[Path]:
    """The base and its side files, which need not exist. SQLite puts its own beside the file that a link leads to."""
    real = Path(os.path.realpath(base))
    named = Path(os.path.realpath(base.parent), base.name)
    return [real, *(Path(f"{path}{ending}") for path in (real, named) for ending in _SIDE_FILES)]


def create_private(path: Path) -> None:
    """Make an empty file for its owner alone, unless there is one. Whoever opens it next reports any failure."""
    with suppress(OSError):
        os.close(os.open(os.path.realpath(path), os.O_CREAT | os.O_EXCL | os.O_WRONLY, _OWNER_ONLY))


def create_beside(base: Path, path: Path) -> None:
    """Make a side file, unless there is one, and give it the base's permissions."""
    create_private(path)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(base.stat().st_mode) | _OWNER_ONLY)
