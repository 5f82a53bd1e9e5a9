"""Decides, for each file, which documents it holds, what they are called and whether they changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Literal

from facthop.errors import InputError
from facthop.formats.documents.layout import Layout
from facthop.formats.documents.readers import EMPTY, Content, titled_digest
from facthop.formats.files import File, is_gone, name_of, stored_path
from facthop.ingest.versions import Match, file_name, is_member
from facthop.records import Problem
from facthop.store.documents import LAYOUT, WITHOUT_OCR, Documents, Provenance


@dataclass(frozen=True)
class Change:
    """What to do about one document. Only one that is added or updated has a source.

    `former` is the name that it had, if that differs. The documents in `supersedes` go when this one is stored.
    """

    action: Literal["added", "updated", "unchanged", "moved", "outdated", "gone"]
    name: str
    path: str
    digest: str = ""
    source: Layout | Content | None = None
    former: str | None = None
    supersedes: tuple[str, ...] = ()
    is_named: bool = False

    @property
    def size(self) -> int:
        return (
            0 if self.source is None else len(self.source.text if isinstance(self.source, Layout) else self.source.data)
        )


class Intake:
    """Remembers the names it gives, because documents are stored some time after they are read.

    `warnings` are about files that give no document to carry them.
    """

    def __init__(self, documents: Documents, matches: Mapping[Path, Match], *, sync: bool) -> None:
        self._documents, self._matches, self._sync = documents, matches, sync
        self._given: dict[str, Provenance] = {}
        self.warnings: list[Problem] = []

    def match(self, file: File) -> Match:
        path = stored_path(file.home)
        return self._matches.get(file.path) or Match(path, tuple(self._documents.from_path(path)))

    def changes(self, file: File) -> list[Change | Problem]:
        try:
            collection = (content := Content.of(file)).collection()
        except InputError as error:
            return [Problem(file.name, str(error))]
        if collection == []:
            self.warnings.append(Problem(file.name, EMPTY))
        match = self.match(file)
        found = [self._whole(content, match)] if collection is None else self._members(collection, match)
        return [replace(item, is_named=file.is_named) if isinstance(item, Change) else item for item in found]

    def _whole(self, content: Content, match: Match) -> Change:
        """The change for a file that is one document. If it held many before, it supersedes them all."""
        path, digest, own = match.path, content.digest, [known.name for known in (*match.earlier, *match.copies)]
        known = next((known for known in match.earlier if not is_member(known)), None)
        if known and (known.path == path or content.file.origin):
            name = known.name
        else:
            name = next(name for name in _names(content.file) if name in own or not self._holder(name))
        self._given[name] = Provenance(name, "", path, digest)
        former = known.name if known and known.name != name else None
        supersedes = tuple(other for other in own if other not in (name, former))
        # A title may come from the file's name, so a file that was renamed is read again.
        if known and _is_current(known, digest) and file_name(known.path or known.name) == file_name(path):
            action: Literal["unchanged", "moved"] = "unchanged" if known.path == path else "moved"
            return Change(action, name, path, former=former, supersedes=supersedes)
        return Change("updated" if known else "added", name, path, digest, content, former, supersedes)

    def _members(self, collection: list[Layout | Problem], match: Match) -> Iterator[Change | Problem]:
        """The changes for a file of many documents. A changed one replaces that of its title from this file."""
        path, problems = match.path, [item for item in collection if isinstance(item, Problem)]
        yield from problems
        layouts = {titled_digest(item.title, item.text): item for item in collection if isinstance(item, Layout)}
        stored = {known.digest: known for known in match.earlier}
        titles, copies = {layout.title for layout in layouts.values()}, {known.name for known in match.copies}
        stale = {
            known.name
            for digest, known in stored.items()
            if digest not in layouts and (known.title in titles or (layouts and not is_member(known)))
        }
        left = [known for known in stored.values() if known.digest not in layouts and known.name not in stale]
        for digest, layout in layouts.items():
            if known := stored.get(digest):
                if _is_current(known, digest):
                    yield Change("unchanged" if known.path == path else "moved", known.name, path)
                else:
                    yield Change("updated", known.name, path, digest, layout)
                continue
            for name in (layout.title, f"{layout.title} #{digest[:8]}", f"{layout.title} #{digest}"):
                known = self._holder(name)
                if not known or known.digest == digest or name in stale:
                    break
            self._given[name] = Provenance(name, layout.title, path, digest)
            if known and known.digest == digest:
                is_moved = name in copies or (known.path != path and is_gone(known.path))
                yield Change("moved" if is_moved else "unchanged", name, path)
            else:
                yield Change("updated" if known else "added", name, path, digest, layout)
            stale.discard(name)
            copies.discard(name)
        yield from (Change("outdated", name, path) for name in sorted(stale | copies))
        if self._sync and not problems:  # a damaged line may be a document that is still wanted
            yield from (Change("gone", known.name, path) for known in left)
        else:
            yield from (Change("moved", known.name, path) for known in left if known.path != path)

    def _holder(self, name: str) -> Provenance | None:
        return self._given.get(name) or self._documents.named(name)


def _is_current(known: Provenance, digest: str) -> bool:
    """Whether reading this content again would give the document as it is stored."""
    if known.layout == WITHOUT_OCR:
        from facthop.formats.documents.pdf import ocr  # slow to load

        return known.digest == digest and not ocr.is_installed()
    return (known.digest, known.layout) == (digest, LAYOUT)


def _names(file: File) -> Iterator[str]:
    """The file's name, then the same with more and more of the folders above it. An upload has none, so is numbered."""
    if file.origin:
        stem = file.name.removesuffix(ending := "".join(Path(file.name).suffixes[-1:]))
        return chain([file.name], (f"{stem} ({number}){ending}" for number in count(2)))
    above = [name_of(part) for part in file.home.parts[1 : -len(file.name.split("/"))]]
    with_folders = ("/".join([*above[first:], file.name]) for first in range(len(above), -1, -1))
    return chain(with_folders, (f"{number}/{file.name}" for number in count(2)))
