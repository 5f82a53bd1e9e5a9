"""One `add`: finds the files, matches them with the base's documents, and has the changes indexed."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.files import File, Listing, list_files
from facthop.ingest.changes import Intake
from facthop.ingest.indexer import Indexer
from facthop.ingest.moved_files import find_moves
from facthop.ingest.symlinks import remember_links
from facthop.ingest.sync import plan_removals
from facthop.ingest.uploads import WEB, match_uploads
from facthop.ingest.versions import Match
from facthop.ingest.workers import Workers
from facthop.models.protocols import Encoder
from facthop.records import AddReport, Ambiguity, Problem, Progress
from facthop.store.file_modes import own_files
from facthop.store.store import Store


class Adder:
    """Adds files to a base. `encoder` is called only when there is something to embed. A dry run changes nothing."""

    def __init__(
        self, store: Store, encoder: Callable[[], Encoder], workers: Workers, progress: Progress, *, dry_run: bool
    ) -> None:
        self._store, self._progress, self._dry_run = store, progress, dry_run
        self._indexer = Indexer(store, encoder, workers, progress, dry_run=dry_run)

    def add_paths(
        self, paths: Sequence[Path], exclude: Sequence[str], *, sync: bool, force: bool, among: Collection[Path] = ()
    ) -> AddReport:
        """Add files and folders. With `sync`, the report's `removed` names the documents for the caller to remove."""
        store, own = self._store, own_files(self._store.database.path)
        listings = {path: list_files(path, exclude, own, among) for path in paths}
        files = _once_each(file for listing in listings.values() for file in listing.files)
        moves = find_moves(store.documents, files, self._progress, sync=sync)
        removals = plan_removals(store, listings, moves) if sync else []
        refusals = [Problem(each.root, each.refusal) for each in removals if each.refusal and not force]
        if refusals and not self._dry_run:
            raise InputError("\n".join(f"{each.name}: {each.reason}." for each in refusals) + " Nothing was changed.")
        gone = set[str]().union(*(removal.gone for removal in removals))
        if not self._dry_run and (stranded := [pair for pair in moves.left_behind if pair[0].name not in gone]):
            with store.database.transaction():  # so that a later sync of the new folder finds them gone
                for known, path in stranded:
                    store.documents.move(known.name, path)
        report = self._index(files, moves.matches, listings.values(), sync=sync, gone=gone)
        if not self._dry_run:
            remember_links(store, (link for listing in listings.values() for link in listing.links))
        return replace(report, warnings=(*report.warnings, *refusals))

    def add_uploads(self, folder: Path, *, force: bool, replaces: str | None) -> AddReport:
        """Add the files of a temporary folder. One that lies directly in it was chosen by its name."""
        listing = list_files(folder, (), ())
        files = [replace(file, origin=WEB, is_named=file.name.count("/") == 1) for file in listing.files]
        matches = match_uploads(self._store.documents, files, force=force, replaces=replaces)
        return self._index(files, matches, [listing], sync=False, gone=set())

    def _index(
        self,
        files: Sequence[File],
        matches: Mapping[Path, Match],
        listings: Iterable[Listing],
        *,
        sync: bool,
        gone: set[str],
    ) -> AddReport:
        report, name_at = self._indexer.index(files, Intake(self._store.documents, matches, sync=sync))
        problems, warnings = list(report.problems), list(report.warnings)
        for listing in listings:
            problems += listing.problems
            warnings += listing.passed_over
        ambiguous = tuple(
            Ambiguity(file.name, name_at[match.path], rivals)
            for file in files
            if (match := matches.get(file.path)) and match.path in name_at
            if (rivals := tuple(name for name in match.rivals if name not in gone))
        )
        for each in ambiguous:
            reason = f"may be a new version of {' or '.join(each.documents)}; both are kept until you remove one"
            warnings.append(Problem(each.name, reason))
        return replace(
            report,
            problems=tuple(sorted(problems, key=lambda problem: problem.name)),
            removed=tuple(sorted(gone - {*report.added, *report.updated, *report.unchanged})),
            warnings=tuple(warnings),
            ambiguous=ambiguous,
        )


def _once_each(files: Iterable[File]) -> list[File]:
    """The files without repeats. Each keeps its first name, and counts as named if it was named at all."""
    by_path: dict[Path, File] = {}
    for file in files:
        first = by_path.setdefault(file.path, file)
        by_path[file.path] = replace(first, is_named=first.is_named or file.is_named)
    return list(by_path.values())
