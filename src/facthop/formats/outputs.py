"""Writes the files that a user names, without destroying or exposing anything.

A digest of each file is kept in the user's state folder. By that, a later run knows its own output, unchanged.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from facthop.errors import InputError


def check_not_base(path: Path, base_files: Sequence[Path]) -> None:
    """Raise if the path leads to one of the base's files, by any kind of link."""
    real = _real(path)
    if any(real == own or _is_same_file(real, own) for own in base_files):
        raise InputError(f"{path} is the knowledge base itself, or one of its files. Name another file.")


def check_target(path: Path, base_files: Sequence[Path], *, force: bool, opening: bytes = b"") -> None:
    """Raise unless the path may be written. With no record of it, a file that has this `opening` is earlier output."""
    check_not_base(path, base_files)
    if os.path.isdir(real := _real(path)):  # noqa: PTH112 - unlike Path.is_dir, never raises
        raise InputError(f"{path} is a folder. Name a file.")
    if not (force or _is_replaceable(real, opening)):
        raise InputError(
            f"{path} exists, and facthop did not write it or it has changed since. "
            "Name another file, or add --force to replace it."
        )


def write_outputs(
    files: Mapping[Path, bytes], base_files: Sequence[Path], *, force: bool, opening: bytes = b""
) -> None:
    """Write all of the files or, if one is refused, none."""
    for path, content in files.items():
        check_target(path, base_files, force=force or _holds(path, content), opening=opening)
    write_files(files)
    with suppress(OSError):  # with no record, the next run asks for --force
        for path, content in files.items():
            (record := _record_of(_real(path))).parent.mkdir(0o700, parents=True, exist_ok=True)
            record.write_text(hashlib.sha256(content).hexdigest(), encoding="ascii")


def write_files(files: Mapping[Path, bytes]) -> None:
    """Replace files only once all the new ones are whole. They keep their permissions; new ones are private."""
    unfinished: dict[Path, Path] = {}
    try:
        for path, content in files.items():
            if path.exists() and not (path.is_file() and path.stat().st_size):
                path.write_bytes(content)  # a pipe, a device, or an empty file that the caller may hold open
                continue
            handle, name = tempfile.mkstemp(".partial", ".", (real := _real(path)).parent)
            unfinished[Path(name)] = real
            with os.fdopen(handle, "wb") as file:
                file.write(content)
            _copy_permissions(real, Path(name))
        for path, real in unfinished.items():
            path.replace(real)
    except OSError as error:
        raise InputError(f"Cannot write {path} ({error.strerror}). Check its folder and the free space.") from error
    finally:
        _delete(unfinished)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write a working file to, which then takes the place of `path`. A kill never leaves half a file."""
    partial = path.with_suffix(".partial")
    yield partial
    partial.replace(path)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_same_file(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return False


def _holds(path: Path, content: bytes) -> bool:
    with suppress(OSError):
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
    return False


def _record_of(real: Path) -> Path:
    return user_state_path("facthop") / "outputs" / hashlib.sha256(os.fsencode(real)).hexdigest()


def _is_replaceable(real: Path, opening: bytes) -> bool:
    try:
        if not (real.is_file() and real.stat().st_size):
            return True
        with real.open("rb") as file:
            if os.path.isfile(record := _record_of(real)):  # noqa: PTH113 - unlike Path.is_file, never raises
                return hashlib.file_digest(file, "sha256").hexdigest().encode() == record.read_bytes()
            return bool(opening) and file.read(len(opening)) == opening
    except OSError:
        return False


def _copy_permissions(old: Path, new: Path) -> None:
    if not old.exists():
        return
    if hasattr(os, "chown"):
        for owner in (-1, old.stat().st_uid):  # anyone may keep the group; only root may keep the owner
            with suppress(OSError):
                os.chown(new, owner, old.stat().st_gid)
    shutil.copymode(old, new)


def _delete(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
