"""Removes documents, and erases what removed or replaced text has left in the file."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from facthop.edits.correction import BACKWARDS
from facthop.errors import StoreError
from facthop.ingest.symlinks import forget_unused_links
from facthop.store.store import Store
from facthop.store.vector_cache import cache_beside
from facthop.text.ids import hop_words, short_id
from facthop.text.words import contains

log = logging.getLogger(__name__)


def forget(store: Store, names: Sequence[str] = ()) -> None:
    """Remove these documents, and erase their traces with those of any text that was replaced before."""
    if not (names or store.has_traces):
        return
    if names:
        cache_beside(store.database.path).unlink(missing_ok=True)
        store.vectors.index.delete()
    with store.database.transaction():
        for name in names:
            store.documents.delete(name)
        store.purge_keywords()
        prune_edits(store)
        forget_unused_links(store)
    try:
        store.erase_traces()
    except StoreError as error:
        raise StoreError(
            f"The change is saved, but the file may still hold old text; the next `add` or `remove` erases it. {error}"
        ) from error
    if names:
        try:
            store.compact()
        except StoreError:
            log.warning("The text is erased, but %s could not be shrunk. Its free room is reused.", store.database.path)


def prune_edits(store: Store) -> None:
    """Drop from the edits the words that `set` took from text that is gone. The user's own words stay."""
    edits = store.edits.all()
    typed = {edit.relation for edit in edits}
    for edit in edits:
        relations = tuple(
            relation
            for relation in edit.matched_relations
            if (plain := relation.removeprefix(BACKWARDS)) in typed or store.facts.has_relation(plain)
        )
        values = tuple(value for value in edit.matched_values if store.documents.with_phrases([value], 1))
        subjects = tuple(
            name for name in edit.matched_subjects if contains(edit.subject, name) or store.entities.is_known(name)
        )
        pruned = replace(edit, matched_subjects=subjects, matched_relations=relations, matched_values=values)
        if (hop := hop_words(edit.fact_id or "")) and not store.documents.with_phrases([hop.value], 1):
            pruned = replace(pruned, fact_id=short_id(edit.fact_id or ""))
        if pruned != edit:
            store.edits.update(pruned)
