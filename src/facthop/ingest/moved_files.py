"""Recognises files and folders that were moved or renamed. A name alone is never evidence: content is."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePath

from facthop.formats.files import File, is_gone, local_path, shared_start, stored_path
from facthop.ingest.versions import Match, StoredFiles, digests_of
from facthop.records import Progress
from facthop.store.documents import Documents, Provenance

_Move = tuple[PurePath, PurePath]
"""A folder's old and new paths."""


@dataclass
class Moves:
    """`matches` has the files that are new at their path. `left_behind` has the documents of a moved folder whose files
    did not come along, each with the path that it would have now."""

    matches: dict[Path, Match] = field(default_factory=dict)
    left_behind: list[tuple[Provenance, str]] = field(default_factory=list)


def find_moves(documents: Documents, files: Sequence[File], progress: Progress, *, sync: bool) -> Moves:
    """A file continues a document whose own file is gone if it has the same content, or is an edit of it in a folder
    that is seen to have moved."""
    new = [file for file in files if not documents.from_path(stored_path(file.path))] if documents.any() else []
    if not new:
        return Moves()
    digests = []
    for number, file in enumerate(new):
        progress("Comparing files", number, len(new))
        digests.append(digests_of(file))
    progress("Comparing files", len(new), len(new))
    finder = _Finder(documents, StoredFiles(documents, set().union(*digests)), sync=sync)
    # Files that kept their names choose first, or a copy could take their documents.
    for keeps_name in (True, False):
        for file, own in zip(new, digests, strict=True):
            finder.match_twin(file, own, keeps_name=keeps_name)
    for file in new:
        finder.match_edit(file)
    return Moves(finder.matches, list(finder.left_behind()))


class _Finder:
    def __init__(self, documents: Documents, stored: StoredFiles, *, sync: bool) -> None:
        self._documents, self._stored, self._sync = documents, stored, sync
        self.matches: dict[Path, Match] = {}
        self._taken: set[str] = set()
        self._unchanged, self._edited = Counter[_Move](), Counter[_Move]()
        self._is_gone = cache(stored.is_gone)
        self._size = cache(lambda folder: len({known.path for known in documents.below(str(folder))}))

    def _free(self, places: list[str]) -> list[str]:
        return [place for place in places if place not in self._taken and self._is_gone(place)]

    def _take(self, file: File, place: str) -> None:
        self._taken.add(place)
        self.matches[file.path] = Match(stored_path(file.path), self._stored.documents(place))

    def match_twin(self, file: File, digests: set[str], *, keeps_name: bool) -> None:
        if file.path in self.matches or not (twins := self._free(self._stored.twins(digests))):
            return
        place = max(twins, key=lambda place: _shared_parts(place, file))
        if not keeps_name or _shared_parts(place, file):
            self._take(file, place)
            self._unchanged[_move(place, file)] += 1

    def match_edit(self, file: File) -> None:
        if file.path in self.matches:
            return
        namesakes = self._free(self._stored.namesakes(file))
        in_moved = [place for place in namesakes if self._is_mostly_here(_move(place, file))]
        alike = [place for place in namesakes if place in in_moved or _shared_parts(place, file) == _depth(file)]
        edited = self._stored.edited_into(file, alike)
        certain = [place for place in edited if place in in_moved or self._is_renamed_here(place, file)]
        if len(certain) == 1:
            self._take(file, certain[0])
            self._edited[_move(certain[0], file)] += 1
        elif rivals := tuple(self._stored.documents(place)[0].name for place in edited or in_moved):
            self.matches[file.path] = Match(stored_path(file.path), rivals=rivals)

    def _is_mostly_here(self, move: _Move) -> bool:
        """Whether half of the folder's other files came along unchanged."""
        return move in self._unchanged and 2 * self._unchanged[move] >= self._size(move[0]) - 1

    def _is_renamed_here(self, place: str, file: File) -> bool:
        """An imported document has only its name. A folder that was renamed in place needs a sync to say so."""
        if self._stored.is_imported(place):
            return place == file.name
        old, new = _move(place, file)
        return self._sync and "/" in file.name and old.parent == new.parent and _is_missing(old)

    def left_behind(self) -> Iterator[tuple[Provenance, str]]:
        for (old, new), count in (self._unchanged + self._edited).items():
            is_most = 2 * count + (old.parent == new.parent) > self._size(old)
            if not (is_most and old.is_absolute() and _is_missing(old)):
                continue
            for known in self._documents.below(str(old)):
                path = str(new / PurePath(known.path).relative_to(old))
                is_replaced = self._sync and Path(local_path(path)) in self.matches
                if known.path not in self._taken and (is_replaced or is_gone(path)):
                    yield known, path


def _depth(file: File) -> int:
    """The parts of the file's path below the added folder."""
    return max(file.name.count("/"), 1)


def _shared_parts(place: str, file: File) -> int:
    """How many of those parts the place ends with."""
    old, new = PurePath(place).parts[::-1], PurePath(stored_path(file.path)).parts[::-1]
    return shared_start(old[: _depth(file)], new)


def _move(place: str, file: File) -> _Move:
    old, new = PurePath(place), PurePath(stored_path(file.path))
    shared = _shared_parts(place, file)
    return (old.parents[shared - 1], new.parents[shared - 1]) if shared else (old, new)


def _is_missing(folder: PurePath) -> bool:
    return not os.path.lexists(local_path(str(folder)))
