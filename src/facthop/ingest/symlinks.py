"""Remembers the links that led out of added folders, so that a sync can tell when their files have left."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import astuple

from facthop.formats.files import Link, is_gone, local_path, stored_path
from facthop.store.documents import Provenance
from facthop.store.store import Store

_SETTING = "links"


def remembered_links(store: Store) -> set[Link]:
    return {Link(*fields) for fields in json.loads(store.settings.get(_SETTING) or "[]")}


def remember_links(store: Store, links: Iterable[Link]) -> None:
    """Add those of the links through which documents came."""
    if new := {link for link in set(links) - remembered_links(store) if _documents(store, link)}:
        with store.database.transaction():
            _save(store, remembered_links(store) | new)


def forget_unused_links(store: Store) -> None:
    if links := remembered_links(store):
        _save(store, {link for link in links if _documents(store, link)})


def linked_documents(store: Store, link: Link) -> Iterator[tuple[Provenance, bool]]:
    """The documents that the link led to, each with whether it has left the link's folder."""
    is_cut = stored_path(os.path.realpath(local_path(link.path))) != link.target
    is_unmounted = not os.path.exists(local_path(link.target))  # noqa: PTH110 - unlike Path.exists, never raises
    for known in _documents(store, link):
        if is_cut:  # a document of another name was also added in its own right
            yield known, f"/{link.name}/" in f"/{known.name}/"
        else:
            yield known, is_gone(known.path) and (known.path == link.target or not is_unmounted)


def _documents(store: Store, link: Link) -> list[Provenance]:
    return store.documents.from_path(link.target) or store.documents.below(link.target)


def _save(store: Store, links: set[Link]) -> None:
    store.settings.set(_SETTING, json.dumps(sorted(map(astuple, links))))
