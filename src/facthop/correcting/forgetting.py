"""Removes documents so that the file keeps no trace of them."""

from collections.abc import Iterable
from dataclasses import replace

from facthop.edits.correction import BACKWARDS
from facthop.store.store import Store
from facthop.store.vector_cache import cache_beside
from facthop.text import contains


def forget(store: Store, names: Iterable[str]) -> None:
    """Edits stay, with the words that the user typed, but lose those that `set` took from these documents."""
    with store.database.transaction():
        for name in names:
            store.documents.delete(name)
        store.purge_keywords()
        for edit in store.edits.all():
            relations = (r for r in edit.matched_relations if _is_still_used(store, r.removeprefix(BACKWARDS)))
            values = (value for value in edit.matched_values if store.documents.with_phrases([value], 1))
            subjects = tuple(
                name for name in edit.matched_subjects if contains(edit.subject, name) or store.entities.is_known(name)
            )
            store.edits.update(
                replace(
                    edit, matched_subjects=subjects, matched_relations=tuple(relations), matched_values=tuple(values)
                )
            )
    cache_beside(store.database.path).unlink(missing_ok=True)
    store.vectors.index.delete()
    store.compact()


def _is_still_used(store: Store, relation: str) -> bool:
    return store.facts.has_relation(relation) or any(edit.relation == relation for edit in store.edits.all())
