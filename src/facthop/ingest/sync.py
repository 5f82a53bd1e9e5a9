"""Finds the documents that a sync removes, and refuses to remove most of a folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

from facthop.formats.files import Listing, is_gone, name_of, stored_path
from facthop.ingest.changes import Change, Intake
from facthop.ingest.moved_files import Moves
from facthop.ingest.symlinks import linked_documents, remembered_links
from facthop.ingest.versions import is_member
from facthop.store.store import Store

_MAX_NAMED = 5


@dataclass(frozen=True)
class Removal:
    """The documents that a folder or JSON file has given, and those of them that it no longer holds."""

    root: str
    held: set[str]
    gone: set[str]

    @property
    def refusal(self) -> str | None:
        """Why it needs force, if it does."""
        if 2 * len(self.gone) <= len(self.held):
            return None
        names, more = ", ".join(sorted(self.gone)[:_MAX_NAMED]), len(self.gone) - _MAX_NAMED
        return (
            f"syncing would remove {len(self.gone):,} of its {len(self.held):,} documents "
            f"({names}{f' and {more:,} more' * (more > 0)}). If it is on a drive that is not attached, attach it; "
            "to remove them, add --force"
        )


def plan_removals(store: Store, listings: Mapping[Path, Listing], moves: Moves) -> list[Removal]:
    """What a sync of each path would remove. It is worked out before anything changes."""
    intake, links = Intake(store.documents, moves.matches, sync=True), remembered_links(store)
    removals, kept = [], set[str]()
    for root, listing in listings.items():
        real = stored_path(os.path.realpath(root))
        found = [(known, is_gone(known.path)) for known in store.documents.below(real) if listing.is_folder]
        found += [(known, True) for known, path in moves.left_behind if _is_below(path, real)]
        for link in (link for link in {*links, *listing.links} if listing.is_folder and _is_below(link.path, real)):
            found += linked_documents(store, link)
        held, gone = {known.name for known, _ in found}, {known.name for known, has_left in found if has_left}
        for file in (file for file in listing.files if os.path.lexists(file.path)):  # a broken link keeps nothing
            earlier = intake.match(file).earlier
            held |= {known.name for known in earlier}
            if any(map(is_member, earlier)) or (not earlier and store.documents.any()):
                changes = [change for change in intake.changes(file) if isinstance(change, Change)]
                missing = {change.name for change in changes if change.action == "gone"}
                gone |= missing
                kept |= ({known.name for known in earlier} | {change.name for change in changes}) - missing
            else:
                kept |= {known.name for known in earlier}
        removals.append(Removal(name_of(root), held, gone))
    return [Removal(removal.root, removal.held, removal.gone - kept) for removal in removals]


def _is_below(path: str, folder: str) -> bool:
    return PurePath(path).is_relative_to(folder)
