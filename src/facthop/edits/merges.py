"""Which names mean one entity, once merges and splits are applied in order."""

from collections.abc import Callable, Iterable
from functools import partial

from facthop.edits.name_variants import shown_variants
from facthop.records import Edit
from facthop.store.entities import Entities
from facthop.text.words import key

Sense = tuple[str, Callable[[str | None], bool] | None]
"""A name to look up, and the test for the documents in which it means the entity; None for all."""


class Identity:
    def __init__(self, entities: Entities, edits: Iterable[Edit]) -> None:
        self._entities = entities
        self._merged: dict[str, dict[str, str]] = {}
        self._apart: set[frozenset[str]] = set()
        self._renamed: dict[str, dict[str, str]] = {}
        self._spellings: dict[str, str] = {}
        for edit in edits:
            if edit.action in ("merge", "split"):
                self._apply(edit)

    def _apply(self, edit: Edit) -> None:
        one, other = key(edit.subject), key(edit.value)
        self._spellings |= {one: edit.subject, other: edit.value}
        if edit.action == "merge":
            group = {**self.group(edit.subject), **self.group(edit.value)}
            self._merged |= dict.fromkeys(group, group)
            self._apart.discard(frozenset((one, other)))
            return
        self._apart.add(frozenset((one, other)))
        self._renamed.setdefault(one, {}).update(dict.fromkeys(edit.documents, edit.value))
        if other in self._merged.get(one, {}):
            self._merged.pop(other).pop(other)

    @property
    def edited_names(self) -> set[str]:
        """The keys of the names that a merge or a split has used."""
        return set(self._spellings)

    def group(self, name: str) -> dict[str, str]:
        return self._merged.get(key(name), {key(name): name})

    def are_apart(self, one: str, other: str) -> bool:
        return frozenset((key(one), key(other))) in self._apart

    def names(self, name: str) -> frozenset[str]:
        """The keys of the name, its aliases and variants, and the names merged with it."""
        merged = self.group(name)
        found = {
            alias for known in merged for alias in self._entities.known_as(known) + self._entities.aliases_of(known)
        }
        found.update(*(shown_variants(self._entities, known) for known in merged))
        return frozenset(merged) | {alias for alias in found if not self.are_apart(name, alias)}

    def senses(self, name: str) -> list[Sense]:
        senses: list[Sense] = []
        for known, spelling in {**self.group(name), key(name): name}.items():
            elsewhere = self._renamed.get(known)
            senses.append((spelling, partial(_lacks, elsewhere) if elsewhere else None))
            for written, meanings in self._renamed.items():
                if documents := {document for document, meant in meanings.items() if key(meant) == known}:
                    senses.append((self._spellings[written], documents.__contains__))
        return senses

    def written_as(self, name: str) -> set[str]:
        """The keys of its senses."""
        return {key(spelling) for spelling, _ in self.senses(name)}

    def meaning(self, name: str, document: str | None) -> str:
        """What the name stands for in this document."""
        return self._renamed.get(key(name), {}).get(document or "", name) if self._renamed else name


def _lacks(documents: dict[str, str], document: str | None) -> bool:
    return document not in documents
