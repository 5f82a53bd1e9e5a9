"""The edits in force. Their effect is worked out on reading, so adding, removing and undoing need no repair."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from facthop.edits.arbiter import agree
from facthop.edits.correction import Correction, same_wording
from facthop.edits.descriptions import summary_of
from facthop.edits.merges import Identity
from facthop.records import Edit, Fact
from facthop.store.store import Store
from facthop.text.ids import hop_words, pair_of, pair_part, short_id
from facthop.text.words import contains, key, words


class EditLog:
    """A view of one state of the file; make another after a write. `pending` edits count as if they were logged."""

    def __init__(self, store: Store, pending: Sequence[Edit] = (), *, names_only: bool = False) -> None:
        self._store = store
        self.edits = [edit for edit in store.edits.all() if not names_only or edit.action in ("merge", "split")]
        first = self.edits[-1].id + 1 if self.edits else 1
        self.edits += [replace(edit, id=number) for number, edit in enumerate(pending, first)]
        self.identity = Identity(store.entities, self.edits)
        self.corrections: list[Correction] = []
        self._by_name: dict[str, list[Correction]] = {}
        self._ended: dict[Correction, Correction | None] = {}
        self._by_pair: dict[str, Correction] = {}
        self._by_edit: dict[int, list[Correction]] = {}
        self._retracted: dict[int, Fact] = {}
        with store.database.unscoped():
            for edit in self.edits:
                if edit.fact_id:
                    self._retract(edit, edit.fact_id)
                if edit.action == "set":
                    self._set(edit)

    def _set(self, edit: Edit) -> None:
        new = Correction(self._store, self.identity, edit, Fact(edit.subject, edit.relation, edit.value, "edit"))
        is_reversed = any(relation not in new.relations for relation in edit.matched_relations)
        for earlier in self.corrections if is_reversed else self._about(new.names):
            if self._is_live(earlier) and (earlier.claim == new.claim or new.supersedes_by_relation(earlier.claim)):
                self._ended[earlier] = new
        self._keep(new)

    def _retract(self, edit: Edit, fact_id: str) -> None:
        """Apply a retraction. Only its id is logged, so that no words of a removed document stay behind."""
        own = [earlier for earlier in self.corrections if self._is_live(earlier) and earlier.claim.id == fact_id]
        self._ended |= dict.fromkeys(own)
        if own:
            self._retracted[edit.id] = own[0].claim
        elif fact := named_by(self._store, fact_id):
            self._retracted[edit.id] = fact
            self._keep(Correction(self._store, self.identity, edit, fact))
        else:
            self._by_pair[pair_part(fact_id)] = Correction(self._store, self.identity, edit, Fact("", "", "", "text"))

    def _keep(self, correction: Correction) -> None:
        self.corrections.append(correction)
        self._by_edit.setdefault(correction.edit.id, []).append(correction)
        for name in correction.names:
            self._by_name.setdefault(name, []).append(correction)

    def _about(self, names: Iterable[str]) -> list[Correction]:
        """The corrections about these names, newest first."""
        found = {correction for name in names for correction in self._by_name.get(name, ())}
        return sorted(found, key=lambda correction: -correction.edit.id)

    def _is_live(self, correction: Correction) -> bool:
        return correction.fact is not None and correction not in self._ended

    @cached_property
    def of_names(self) -> "EditLog":
        """The same state with only its merges and splits."""
        return EditLog(self._store, names_only=True)

    def logged(self, edit_id: int) -> Edit:
        return self.edits[bisect_left(self.edits, edit_id, key=lambda edit: edit.id)]

    def made_by(self, edit: Edit) -> list[Correction]:
        """The corrections that an edit makes: its retraction, if it has one, and then its new fact."""
        return self._by_edit.get(edit.id, [])

    def history(self) -> list[Edit]:
        return list(map(self.described, self.edits))

    def described(self, edit: Edit) -> Edit:
        """The edit with its summary. A retraction also gets the words of its fact."""
        gone, made = self._retracted.get(edit.id), [found for found in self.made_by(edit) if found.fact]
        earlier = [before.claim.value for before, after in self._ended.items() if after in made]
        old = earlier or [value for correction in made for value in correction.old_values]
        old = [
            v for n, v in enumerate(old) if not same_wording(v, edit.value) and not any(agree(v, o) for o in old[:n])
        ]
        edit = replace(edit, summary=summary_of(edit, gone, old))
        if gone and edit.action == "retract":
            return replace(edit, subject=gone.subject, relation=gone.relation, value=gone.value)
        return edit

    def live(self) -> list[Correction]:
        """The `set` edits that hold, newest first. Under a scope, those whose subject its documents name, and
        with the imports those whose subject no document names."""
        found = [correction for correction in reversed(self.corrections) if self._is_live(correction)]
        if not self._store.database.is_restricted:
            return found
        database = self._store.database

        def is_named(correction: Correction) -> bool:
            return any(self._store.documents.with_phrases([name], 1) for name in correction.names)

        with_imports = database.in_scope(None)
        with database.unscoped():
            unnamed = {correction for correction in found if with_imports and not is_named(correction)}
        return [correction for correction in found if correction in unnamed or is_named(correction)]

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

    @cached_property
    def of_hops(self) -> list[Correction]:
        """The retractions of hops that were read, whose sentences need not name their subject."""
        return [found for found in self.corrections if not found.fact and hop_words(found.edit.fact_id or "")]

    @property
    def retracts_readings(self) -> bool:
        return bool(self._by_pair)

    def against_reading(self, subjects: Iterable[str], value: str) -> Correction | None:
        """A retraction of a fact whose words are not known. Its id says which two things it links."""
        pairs = (pair_of(subject, value) for subject in subjects) if self._by_pair else ()
        return next((self._by_pair[pair] for pair in pairs if pair in self._by_pair), None)

    def near(self, names: Iterable[str], text: str) -> list[Correction]:
        """The corrections of these entities, and of those that the text names."""
        plain = f" {' '.join(words(text))} " if self._by_name else ""
        return self._about([*names, *(name for name in self._by_name if f" {name} " in plain)])

    def touching(self, text: str) -> list[Correction]:
        """The corrections whose subject, new value or old value the text names."""
        plain = f" {' '.join(words(text))} "
        return list(dict.fromkeys(correction for end, correction in self._ends if f" {end} " in plain))

    @cached_property
    def _ends(self) -> list[tuple[str, Correction]]:
        return [(end, c) for c in self.corrections for end in (*c.names, *map(key, (c.claim.value, *c.old_values)))]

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

    def naming(self, name: str) -> list[Fact]:
        """The facts in force about this entity, then those whose value it is, then those with its words in a name."""
        names = self.identity.names(name)
        incoming = {fact.id for _, fact in self._store.facts.touching(names) if key(fact.value) in names}
        stored = [*filter(None, map(self._store.facts.get, sorted(incoming))), *self._store.facts.with_words(name)]
        edited = [
            f for f in self.facts() if key(f.value) in names or contains(f.subject, name) or contains(f.value, name)
        ]
        found: dict[str, Fact] = {}
        for fact in (*self.about(name), *edited, *self.in_force(stored)):
            found.setdefault(fact.id, fact)
        return list(found.values())

    def _own_names(self, name: str) -> set[str]:
        others = self.identity.written_as(name) - {key(name)}
        return set(self.identity.names(name)) - others


def named_by(store: Store, fact_id: str) -> Fact | None:
    """The stored fact that has this id, or else the hop that the id spells out."""
    hop = hop_words(fact_id)
    return store.facts.get(short_id(fact_id)) or (Fact(*hop[:3], "text") if hop else None)
