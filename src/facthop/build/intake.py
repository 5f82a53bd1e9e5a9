"""Decides, for each file, which documents it holds, what they are called and whether they changed."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal

from facthop.errors import InputError
from facthop.formats.files import File, is_gone, name_of, stored_path
from facthop.formats.layout import Layout
from facthop.formats.reading import Content, titled_digest
from facthop.records import Problem
from facthop.store.documents import Documents, Provenance


@dataclass(frozen=True)
class Change:
    """What to do about one document. Only one that is added or updated has a source."""

    action: Literal["added", "updated", "unchanged", "moved", "outdated", "gone"]
    name: str
    path: str
    digest: str = ""
    source: Layout | Content | None = None

    @property
    def size(self) -> int:
        return (
            0 if self.source is None else len(self.source.text if isinstance(self.source, Layout) else self.source.data)
        )


class Intake:
    """Remembers the names it gives, because documents are stored some time after they are read."""

    def __init__(self, documents: Documents, *, sync: bool) -> None:
        self._documents, self._sync = documents, sync
        self._given: dict[str, Provenance] = {}
        self._seen: set[Path] = set()

    def changes(self, file: File) -> list[Change | Problem]:
        if file.path in self._seen:
            return []
        self._seen.add(file.path)
        try:
            collection = (content := Content.of(file)).collection()
            return [self._whole(content)] if collection is None else list(self._lines(file, collection))
        except InputError as error:
            return [Problem(file.name, str(error))]

    def _whole(self, content: Content) -> Change:
        path, digest = stored_path((file := content.file).home), hashlib.sha256(content.data).hexdigest()
        known = next(iter(self._documents.from_path(path)), None)
        name = known.name if known else ""
        for name in [] if known else _longer_names(file):
            known = self._holder(name)
            # A file that is gone from its old place has moved, if its folder or its content is the same.
            if not known or (is_gone(known.path) and ("/" in name or known.digest == digest)):
                break
        is_same = known is not None and known.digest == digest
        self._given[name] = Provenance(name, "", path, digest)
        if known and is_same:
            return Change("unchanged" if known.path == path else "moved", name, path)
        return Change("updated" if known else "added", name, path, digest, content)

    def _lines(self, file: File, collection: list[Layout | Problem]) -> Iterator[Change | Problem]:
        """A line that changed replaces the document of the same title that this file gave before."""
        path = stored_path(file.home)
        layouts: dict[str, Layout] = {}
        is_whole = True
        for item in collection:
            if isinstance(item, Problem):
                is_whole = False
                yield item
            else:
                layouts[titled_digest(item.title, item.text)] = item
        stored = {known.digest: known for known in self._documents.from_path(path)}
        titles = {layout.title for layout in layouts.values()}
        stale = {known.name for digest, known in stored.items() if digest not in layouts and known.title in titles}
        for digest, layout in layouts.items():
            if digest in stored:
                yield Change("unchanged", stored[digest].name, path)
                continue
            for name in (layout.title, f"{layout.title} #{digest[:8]}", f"{layout.title} #{digest}"):
                known = self._holder(name)
                if not known or known.digest == digest or name in stale:
                    break
            self._given[name] = Provenance(name, layout.title, path, digest)
            if known and known.digest == digest:
                yield Change("moved" if is_gone(known.path) else "unchanged", name, path)
            else:
                stale.discard(name)
                yield Change("updated" if known else "added", name, path, digest, layout)
        yield from (Change("outdated", name, path) for name in sorted(stale))
        if self._sync and is_whole:  # a damaged line may be a document that is still wanted
            yield from (Change("gone", known.name, path) for known in stored.values() if known.title not in titles)

    def _holder(self, name: str) -> Provenance | None:
        return self._given.get(name) or self._documents.named(name)


def _longer_names(file: File) -> Iterator[str]:
    """The file's name, then the same with more and more of the folders above it."""
    above = [name_of(part) for part in file.home.parts[1 : -len(file.name.split("/"))]]
    with_folders = ("/".join([*above[first:], file.name]) for first in range(len(above), -1, -1))
    return chain(with_folders, (f"{number}/{file.name}" for number in count(2)))
