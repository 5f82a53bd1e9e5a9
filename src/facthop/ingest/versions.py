"""Compares files with the documents in the base, to tell the same file, an edit of it and a namesake apart."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from facthop.errors import InputError
from facthop.formats.documents.layout import Layout
from facthop.formats.documents.readers import Content, titled_digest
from facthop.formats.files import File, is_gone, name_of
from facthop.store.documents import Documents, Provenance
from facthop.store.store import UNFINISHED
from facthop.text.words import words

_KEPT_BY_AN_EDIT = 0.6  # the least share of the old text's word pairs


@dataclass(frozen=True)
class Match:
    """What a file is to the base: the `path` to remember, and the `earlier` documents that it is the new version of.

    `rivals` are documents that it may be the new version of. `copies` came from it while that was undecided.
    """

    path: str
    earlier: tuple[Provenance, ...] = ()
    rivals: tuple[str, ...] = ()
    copies: tuple[Provenance, ...] = ()


def is_member(known: Provenance) -> bool:
    """Whether the document is one of a JSON file's or a mailbox's many, which are named by their titles."""
    is_titled = known.name == known.title or known.name.startswith(f"{known.title} #")
    return is_titled and file_name(known.name) != file_name(known.path)


def file_name(place: str) -> str:
    return name_of(os.path.basename(place))  # noqa: PTH119 - many times quicker than Path


def digests_of(file: File) -> set[str]:
    """The digests of the documents that the file holds; none if it cannot be read."""
    try:
        collection = (content := Content.of(file)).collection()
    except InputError:
        return set()
    if collection is None:
        return {content.digest}
    return {titled_digest(item.title, item.text) for item in collection if isinstance(item, Layout)}


class StoredFiles:
    """The files that the base's documents came from. A `place` is a file's path, or an imported document's name."""

    def __init__(self, documents: Documents, digests: Iterable[str]) -> None:
        self._documents = documents
        self._imported: dict[str, Provenance] = {}
        self._places_of: dict[str, list[str]] = defaultdict(list)
        for known in documents.with_digests(mark + digest for digest in digests for mark in ("", UNFINISHED)):
            if known.path or not is_member(known):
                self._places_of[known.digest.removeprefix(UNFINISHED)].append(self.place_of(known))

    def place_of(self, known: Provenance) -> str:
        if not known.path:
            self._imported[known.name] = known
        return known.path or known.name

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        imported = [self.place_of(known) for known in self._documents.from_path("") if not is_member(known)]
        places = defaultdict(list)
        for place in (*filter(None, self._documents.paths()), *imported):
            places[file_name(place)].append(place)
        return places

    def documents(self, place: str) -> tuple[Provenance, ...]:
        return (self._imported[place],) if place in self._imported else tuple(self._documents.from_path(place))

    def is_imported(self, place: str) -> bool:
        return place in self._imported

    def is_gone(self, place: str) -> bool:
        return place in self._imported or is_gone(place)

    def namesakes(self, file: File) -> list[str]:
        return self._by_name.get(file_name(str(file.home)), [])

    def twins(self, digests: set[str]) -> list[str]:
        """The places most of whose documents have these digests."""
        shared = Counter(place for digest in digests for place in self._places_of.get(digest, ()))
        return sorted(place for place, count in shared.items() if 2 * count > len(self.documents(place)))

    def edited_into(self, file: File, places: Iterable[str]) -> list[str]:
        """Those of the places whose titles and most of whose wording the file keeps."""
        if not (places := list(places)) or not (layouts := _layouts(file)):
            return []
        titles, pairs = {layout.title for layout in layouts}, _word_pairs(layout.text for layout in layouts)

        def is_kept(place: str) -> bool:
            stored = self.documents(place)
            old = _word_pairs(found.text for known in stored if (found := self._documents.get(known.name)))
            is_titled_alike = any(known.title in titles for known in stored)
            return is_titled_alike and (old & pairs).total() >= _KEPT_BY_AN_EDIT * old.total()

        return list(filter(is_kept, places))


def _layouts(file: File) -> list[Layout]:
    try:
        collection = (content := Content.of(file)).collection()
        return [content.layout()] if collection is None else [item for item in collection if isinstance(item, Layout)]
    except InputError:
        return []


def _word_pairs(texts: Iterable[str]) -> Counter[tuple[str, str]]:
    return Counter(pair for text in texts for pair in pairwise(["", *words(text), ""]))
