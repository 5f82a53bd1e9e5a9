"""Decides, for each file, which documents it holds, what they are called and whether they changed."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal

from facthop.errors import InputError
from facthop.formats.files import File, check_readable, read_layout, read_lines, titled_digest
from facthop.formats.json_lines import read_bytes
from facthop.formats.layout import Layout
from facthop.records import Problem
from facthop.store.documents import Documents, Provenance
from facthop.text import storable


@dataclass(frozen=True)
class Change:
    """What to do about one document. Only one that is added or updated has a layout."""

    action: Literal["added", "updated", "unchanged", "moved", "outdated", "gone"]
    name: str
    path: str
    digest: str = ""
    layout: Layout | None = None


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
            check_readable(file)
            data = read_bytes(file.path)
            return list(self._lines(file, data)) if file.kind == "lines" else [self._whole(file, data)]
        except InputError as error:
            return [Problem(file.name, str(error))]

    def _whole(self, file: File, data: bytes) -> Change:
        path, digest = storable(str(file.path)), hashlib.sha256(data).hexdigest()
        known = next(iter(self._documents.from_path(path)), None)
        name = known.name if known else ""
        for name in [] if known else _longer_names(file):
            known = self._holder(name)
            # A file that is gone from its old place has moved, if its folder or its content is the same.
            if not known or (not os.path.exists(known.path) and ("/" in name or known.digest == digest)):  # noqa: PTH110
                break
        is_same = known is not None and known.digest == digest
        layout = None if is_same else read_layout(file, data)
        self._given[name] = Provenance(name, "", path, digest)
        if known and is_same:
            return Change("unchanged" if known.path == path else "moved", name, path)
        return Change("updated" if known else "added", name, path, digest, layout)

    def _lines(self, file: File, data: bytes) -> Iterator[Change | Problem]:
        """A line that changed replaces the document of the same title that this file gave before."""
        path = storable(str(file.path))
        layouts: dict[str, Layout] = {}
        is_whole = True
        for item in read_lines(file, data):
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
                yield Change("unchanged" if os.path.exists(known.path) else "moved", name, path)  # noqa: PTH110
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
    above = [storable(part) for part in file.path.parts[1 : -len(file.name.split("/"))]]
    with_folders = ("/".join([*above[first:], file.name]) for first in range(len(above), -1, -1))
    return chain(with_folders, (f"{number}/{file.name}" for number in count(2)))
