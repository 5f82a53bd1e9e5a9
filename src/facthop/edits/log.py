"""The edits in force. Their effect is worked out on reading, so adding, removing and undoing need no repair."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from facthop.edits.correction import Correction
from facthop.edits.identity import Identity
from facthop.ids import pair_of, pair_part
from facthop.records import Edit, Fact
from facthop.store.store import Store
from facthop.text import key, words


class EditLog:
    """A view of one state of the file; make another after a write."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.edits = store.edits.all()
        self.identity = Identity(store.entities, self.edits)
        self.corrections: list[Correction] = []
        self._by_name: dict[str, list[Correction]] = {}
        self._ended: dict[Correction, Correction | None] = {}
        self._by_pair: dict[str, Correction] = {}
        with store.database.unscoped():
            for edit in self.edits:
                if edit.action == "set":
                    self._set(edit)
                elif edit.action == "retract":
                    self._retract(edit)

    def _set(self, edit: Edit) -> None:
        new = Correction(self._store, self.identity, edit, Fact(edit.subject, edit.relation, edit.value, "edit"))
        is_reversed = any(relation not in new.relations for relation in edit.matched_relations)
        for earlier in self.corrections if is_reversed else self._about(new.names):
            if self._is_live(earlier) and (earlier.claim == new.claim or new.supersedes_by_relation(earlier.claim)):
                self._ended[earlier] = new
        self._keep(new)

    def _retract(self, edit: Edit) -> None:
        """Only the id is logged, so that no words of a removed document stay behind."""
        own = [earlier for earlier in self.corrections if self._is_live(earlier) and earlier.claim.id == edit.fact_id]
        self._ended |= dict.fromkeys(own)
        if stored := self._store.facts.get(edit.fact_id or ""):
            self._keep(Correction(self._store, self.identity, edit, stored))
        elif not own:
            blank = Fact("", "", "", "text")
            self._by_pair[pair_part(edit.fact_id or "")] = Correction(self._store, self.identity, edit, blank)

    def _keep(self, correction: Correction) -> None:
        self.corrections.append(correction)
        for name in correction.names:
            self._by_name.setdefault(name, []).append(correction)

    def _about(self, names: Iterable[str]) -> list[Correction]:
        """Newest first."""
        found = {correction for name in names for correction in self._by_name.get(name, ())}
        return sorted(found, key=lambda correction: -correction.edit.id)

    def _is_live(self, correction: Correction) -> bool:
        return correction.fact is not None and correction not in self._ended

    def history(self) -> list[Edit]:
        claims = {correction.claim.id: correction.claim for correction in self.corrections}
        retracted = ((edit, claims.get(edit.fact_id or "")) for edit in self.edits)
        return [replace(e, subject=f.subject, relation=f.relation, value=f.value) if f else e for e, f in retracted]

    def live(self) -> list[Correction]:
        """The `set` edits that hold, newest first. Under a scope, those whose subject its documents name."""
        found = [correction for correction in reversed(self.corrections) if self._is_live(correction)]
        if not self._store.database.is_restricted:
            return found
        return [c for c in found if any(self._store.documents.with_phrases([name], 1) for name in c.names)]

    def facts(self, names: Iterable[str] | None = None) -> list[Fact]:
        """The facts that edits give: all, or those with one of the names at either end."""
        wanted = None if names is None else set(names)
        return [c.claim for c in self.live() if wanted is None or wanted & {key(c.subject), key(c.claim.value)}]

    def giving(self, value: str) -> list[Correction]:
        return [correction for correction in self.live() if key(correction.claim.value) == key(value)]

    def successor(self, correction: Correction | None) -> Fact | None:
        """The fact that now stands where the correction put one."""
        while correction in self._ended:
            correction = self._ended[correction]
        return correction.fact if correction else None

    def against(self, fact: Fact) -> Correction | None:
        """The correction that supersedes or retracts a stored fact."""
        if fact.origin == "edit" or not self.edits:
            return None
        found = (c for c in self._about([key(fact.subject), key(fact.value)]) if c.supersedes(fact))
        return next(found, None) or (
            self.against_reading([fact.subject], fact.value) if fact.origin == "text" else None
        )

    @cached_property
    def names(self) -> set[str]:
        """The keys of the names that edits use. No edit bears on a stored fact that has none at either end."""
        values = {key(correction.claim.value) for correction in self.corrections}
        return {*self._by_name, *values, *self.identity.edited_names}

    @property
    def retracts_readings(self) -> bool:
        return bool(self._by_pair)

    def against_reading(self, subjects: Iterable[str], value: str) -> Correction | None:
        """A retraction of a fact that is not stored. Its id says which two things it links."""
        pairs = (pair_of(subject, value) for subject in subjects) if self._by_pair else ()
        return next((self._by_pair[pair] for pair in pairs if pair in self._by_pair), None)

    def near(self, names: Iterable[str], text: str) -> list[Correction]:
        """The corrections of these entities, and of those that the text names."""
        plain = f" {' '.join(words(text))} " if self._by_name else ""
        return self._about([*names, *(name for name in self._by_name if f" {name} " in plain)])

    def in_force(self, facts: Iterable[Fact]) -> list[Fact]:
        return [fact for fact in facts if not self.against(fact)]

    def all_facts(self) -> list[Fact]:
        return self.in_force(self._store.facts.all()) + self.facts()

    def about(self, name: str) -> list[Fact]:
        """The facts in force whose subject is this entity, under any of its names."""
        names = self.identity.names(name)
        found = [c.claim for c in self.live() if names & set(map(key, (c.subject, *c.edit.matched_subjects)))]
        for spelling, is_meant in self.identity.senses(name):
            with self._store.database.scoped(is_meant):
                found += self.in_force(self._store.facts.about(self._own_names(spelling)))
        found = [fact for fact in found if key(fact.subject) or fact.subject == name]
        sources: dict[str, Fact] = {}
        for fact in found:
            known = sources.setdefault(fact.id, fact)
            sources[fact.id] = replace(fact, sources=tuple(dict.fromkeys(known.sources + fact.sources)))
        return list(sources.values())

    def _own_names(self, name: str) -> set[str]:
        others = self.identity.written_as(name) - {key(name)}
        return set(self.identity.names(name)) - others
