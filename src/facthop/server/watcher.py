"""Keeps a base in step with folders: a sync at the start, and another after each change."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

import watchfiles

from facthop.errors import FacthopError, InputError
from facthop.formats.files import is_wanted
from facthop.records import AddReport, Problem
from facthop.server.connection import Connection
from facthop.server.service import Service
from facthop.store.file_modes import own_files

log = logging.getLogger(__name__)

_QUIET_MS = 50  # a save is taken to be whole after this long without a change
_TICK_MS = 250
_MAX_SAVED = 50  # among more changes than this, the system may have dropped some


class Watcher:
    """Syncs folders at each change. Facts are extracted beside the syncs, so a saved file never waits for them. `force`
    is for the first sync."""

    def __init__(
        self, paths: Sequence[str], exclude: Sequence[str], *, extract: bool = True, force: bool = False
    ) -> None:
        self._paths, self._exclude, self._extract, self._force = paths, exclude, extract, force
        self._roots = [Path(os.path.abspath(os.path.expanduser(path))) for path in paths]  # noqa: PTH100, PTH111
        self._reported: set[Problem] = set()
        for given, root in zip(paths, self._roots, strict=True):
            if not (given and _inode(root)):
                raise InputError(f"Cannot watch {given!r}, which does not exist. Check the path.")

    def run(self, service: Service, show: Callable[[AddReport], None], warn: Callable[[str], None]) -> None:
        """Watch until the service stops. It shows the first report, and of later ones what is new. A sync that fails or
        is refused is tried again at the next change."""
        for number, changed in enumerate(self._changes(own_files(service.path), service.stopping)):
            try:
                sync = partial(
                    self._sync, changed=set() if service.warning else changed, force=self._force and not number
                )
                report, is_whole = service.submit("adding", sync).result()
                if (unreported := self._unreported(report, is_whole)) or not number:
                    show(unreported or report)
                service.warning = ""
                if report.removed:
                    service.undone.clear()  # they may hold words of those documents
                if self._extract and (report.added or report.updated or not number):
                    extracting = service.submit("extracting", partial(Connection.finish_adding, report=report))
                    extracting.add_done_callback(partial(_show_extracted, report, service.stopping, show, warn))
            except Exception as error:
                if service.stopping.is_set():
                    return
                if not isinstance(error, FacthopError | OSError):
                    log.exception("The sync failed: %r", error)
                elif str(error) != service.warning:
                    warn(f"Not in step: {error}")
                service.warning = str(error)

    def _sync(self, conn: Connection, *, changed: set[Path], force: bool) -> tuple[AddReport, bool]:
        """The report, and whether it covers every file. If a few files were only saved, no other is read."""
        are_saved = 0 < len(changed) <= _MAX_SAVED and all(map(os.path.isfile, changed))
        if are_saved and (report := conn.add_saved(self._roots, self._exclude, changed)):
            return report, False
        return conn.kb.add(self._paths, extract=False, exclude=self._exclude, sync=True, force=force), True

    def _unreported(self, report: AddReport, is_whole: bool) -> AddReport | None:
        """The report without the problems and warnings that were shown before and still hold; None if nothing is
        left."""
        problems, warnings = (
            tuple(p for p in some if p not in self._reported) for some in (report.problems, report.warnings)
        )
        standing = () if is_whole else (p for p in self._reported if p.name not in (*report.added, *report.updated))
        self._reported = {*standing, *report.problems, *report.warnings}
        has_changes = report.added or report.updated or report.removed or report.renamed or problems or warnings
        return replace(report, problems=problems, warnings=warnings) if has_changes else None

    def _changes(self, own: list[Path], stop: Event) -> Iterator[set[Path]]:
        """The paths of each change. None are given at first, once it is watching, for then any may have changed."""
        must_poll = None
        while not stop.is_set():
            try:
                yield from self._changes_until_root_replaced(own, stop, must_poll)
            except FileNotFoundError:  # a folder went while the watches were being set
                stop.wait(_TICK_MS / 1000)
            except (OSError, RuntimeError) as error:
                if must_poll:
                    raise InputError(f"Cannot watch for changes ({error}). Use `add --sync` instead.") from error
                log.warning("The system does not report changes (%s), so the files are polled.", error)
                must_poll = True

    def _changes_until_root_replaced(self, own: list[Path], stop: Event, must_poll: bool | None) -> Iterator[set[Path]]:
        """As `_changes`, for one system watch. That ends with the folder or file that it was set on, even if another
        takes its name."""
        inodes = list(map(_inode, self._roots))
        roots = {Path(os.path.realpath(root)): root for root in self._roots if _inode(root)}
        batches = watchfiles.watch(
            *roots,
            watch_filter=None,
            step=_QUIET_MS,
            stop_event=stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            force_polling=must_poll,
            ignore_permission_denied=True,
        )
        for number, events in enumerate(batches):
            gone = {Path(path) for change, path in events if change == watchfiles.Change.deleted}
            if gone & roots.keys() or inodes != list(map(_inode, self._roots)):
                return
            paths = {Path(path) for _, path in events}.difference(own)
            changed = {seen for path in paths if not _is_our_output(path) for seen in self._wanted_paths(path, roots)}
            if changed or not number:
                yield changed if number else set()

    def _wanted_paths(self, path: Path, roots: dict[Path, Path]) -> Iterator[Path]:
        """The path below each root as the user named that, unless it is passed over there."""
        for real, root in roots.items():
            if path.is_relative_to(real):
                below = path.relative_to(real)
                if all(is_wanted(root / part, root, self._exclude) for part in (below, *below.parents[:-1])):
                    yield root / below


def _inode(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        found = path.stat()
        return found.st_dev, found.st_ino
    return None


def _is_our_output(path: Path) -> bool:
    """Whether the file is our standard output or error. If it lies in the folder, each report would set off a sync."""
    with suppress(OSError, ValueError):
        return any(os.path.samestat(path.stat(), os.fstat(stream.fileno())) for stream in (sys.stdout, sys.stderr))
    return False


def _show_extracted(
    indexed: AddReport,
    stopping: Event,
    show: Callable[[AddReport], None],
    warn: Callable[[str], None],
    extracting: Future[AddReport],
) -> None:
    if stopping.is_set():
        return
    if error := extracting.exception():
        warn(f"Facts were not extracted: {error}")
        return
    problems = extracting.result().problems[len(indexed.problems) :]
    found = tuple(each for each in extracting.result().contradictions if each not in indexed.contradictions)
    if problems or found:
        show(AddReport((), (), (), problems, contradictions=found))
