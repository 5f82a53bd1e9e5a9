"""What one `set` or `retract` overrides in the documents as they are now."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from facthop.edits.arbiter import agree
from facthop.edits.merges import Identity
from facthop.ingest.names import names_in
from facthop.ingest.passage_views import sentence_around
from facthop.records import Edit, Fact, Passage, Source
from facthop.store.store import Store
from facthop.text.ids import digest_of, hop_words
from facthop.text.words import find_all, key, terms, words

BACKWARDS = "← "
"""Marks a stored relation that points at the edit's subject."""


@dataclass(eq=False)
class Correction:
    """An edit and its effect. `claim` is the fact that a `set` gives, or that a `retract` takes away."""

    store: Store
    identity: Identity
    edit: Edit
    claim: Fact

    @property
    def fact(self) -> Fact | None:
        return self.claim if self.claim.origin == "edit" else None

    @property
    def subject(self) -> str:
        return self.claim.subject

    @property
    def spellings(self) -> list[str]:
        """The subject as it was given, and as the documents write it."""
        return [self.subject, *(self.edit.matched_subjects if self.fact else ())]

    @property
    def _matched_relations(self) -> tuple[str, ...]:
        """The stored relations that it matched. One that replaces a whole hop matched them for its new fact alone."""
        return self.edit.matched_relations if self.fact else ()

    @cached_property
    def names(self) -> frozenset[str]:
        return self._own_names | self.identity.written_as(self.subject)

    @cached_property
    def _own_names(self) -> frozenset[str]:
        """The subject's names, without the one that a split took it from."""
        return self.identity.names(self.subject) | set(map(key, self.spellings))

    @property
    def relations(self) -> list[str]:
        return [self.claim.relation, *(r for r in self._matched_relations if not r.startswith(BACKWARDS))]

    def other_end(self, fact: Fact) -> str | None:
        """The fact's value, or its subject if it points at this one's; None if it is about something else."""
        for end, other in ((fact.subject, fact.value), (fact.value, fact.subject)):
            if self._is_subject(end, fact):
                return other
        return None

    def _is_subject(self, name: str, fact: Fact) -> bool:
        if key(name) not in self.names or (not key(name) and name != self.subject):
            return False
        meant = {key(self.identity.meaning(name, source.document)) for source in fact.sources} or {key(name)}
        return self.fact is None or bool(meant & self._own_names)

    def has_relation(self, fact: Fact) -> bool:
        if self._is_subject(fact.subject, fact):
            return same_wording(fact.relation, self.claim.relation) or fact.relation in self._matched_relations
        return BACKWARDS + fact.relation in self._matched_relations

    def supersedes_by_relation(self, fact: Fact) -> bool:
        other = self.other_end(fact)
        if other is None or fact.state != self.claim.state or not self.has_relation(fact):
            return False
        if self.fact is None:
            return same_wording(other, self.claim.value)
        if same_wording(other, self.claim.value):
            return False
        if self.edit.replaces is None:
            return not self.edit.keeps_others
        return same_wording(other, self.edit.replaces) or (fact.origin == "text" and agree(other, self.edit.replaces))

    def supersedes(self, fact: Fact) -> bool:
        """Whether it overrides the fact, which may be the same words stored again under another relation."""
        if self.supersedes_by_relation(fact):
            return True
        other = self.other_end(fact) if fact.origin == "text" else None
        if other is None or not self.had(other):
            return False
        return all(self.covers(source) and len(find_all(source.quote, other)) < 2 for source in fact.sources)

    @cached_property
    def stored(self) -> list[Fact]:
        with self.store.database.unscoped():
            return [fact for _, fact in self.store.facts.touching(self.names)]

    @cached_property
    def old_values(self) -> list[str]:
        named = [self.edit.replaces, *self.edit.matched_values] if self.fact else [self.claim.value]
        found = [self.other_end(fact) for fact in self.stored if self.supersedes_by_relation(fact)]
        return [value for value in dict.fromkeys(named + found) if value]

    def had(self, value: str) -> bool:
        is_new = self.fact is not None and same_wording(value, self.claim.value)
        return not is_new and any(agree(value, old) for old in self.old_values)

    def covers(self, source: Source) -> bool:
        return _overlaps(source, self._overridden)

    def spares(self, source: Source) -> bool:
        return _overlaps(source, self._spared)

    @cached_property
    def _overridden(self) -> dict[str, list[Source]]:
        return _by_document(self.sources)

    @cached_property
    def _spared(self) -> dict[str, list[Source]]:
        return _by_document(self.spared)

    def digest(self, source: Source) -> str:
        """The hash that identifies a sentence in the log, wherever it moves in its section."""
        return digest_of(self.subject, self.claim.relation, *source.section, source.quote)

    @cached_property
    def verdicts(self) -> dict[str, bool]:
        """Whether it overrides each sentence that was judged, by digest."""
        return dict.fromkeys(self.edit.spared_sentences, False) | dict.fromkeys(self.edit.matched_sentences, True)

    @cached_property
    def sources(self) -> list[Source]:
        """The sentences and rows that state an old value. A sentence that has not been judged goes by its words."""
        cited = [source for fact in self.stored if self.supersedes_by_relation(fact) for source in fact.sources]
        verdicts = {source: self.verdicts.get(self.digest(source)) for source in self.mentions}
        wanted = terms(" ".join(self.relations))
        fitting = [s for s, verdict in verdicts.items() if verdict or (verdict is None and wanted & terms(s.quote))]
        return list(dict.fromkeys(cited + fitting or ([] if self.verdicts else verdicts)))

    @cached_property
    def spared(self) -> list[Source]:
        """The sentences that hold an old value, and say something else of it."""
        return [source for source in self.mentions if not self.covers(source)]

    @cached_property
    def mentions(self) -> dict[Source, Passage]:
        """The sentences with an old value in the passages that name the subject, and a hop's own."""
        hop, found = None if self.fact else hop_words(self.edit.fact_id or ""), dict[Source, Passage]()
        for old in self.old_values:
            for name in sorted(self.names):
                found |= {s: p for s, p in self._sentences(old, name) if not self._is_about_another(s.quote, old)}
            if hop:
                found |= {s: p for s, p in self._sentences(old) if digest_of(s.quote) == hop.sentence}
        return found

    def _sentences(self, value: str, *names: str) -> Iterator[tuple[Source, Passage]]:
        with self.store.database.unscoped():
            passages = self.store.documents.passages(self.store.documents.with_phrases([*names, value], None))
        for passage in passages.values():
            for span in () if passage.cells else find_all(passage.text, value):
                yield passage.source(*sentence_around(passage, *span)), passage

    def _is_about_another(self, sentence: str, old: str) -> bool:
        """Whether it opens with someone else's full name, and has no word of the subject's."""
        start, end = next(names_in(sentence), (1, 1))
        opening, own = sentence[start:end], {word for name in self.names for word in name.split()}
        is_named = start == 0 and " " in opening and not agree(opening, old)
        return is_named and not own & {*words(sentence)} and not terms(opening) & terms(" ".join(self.relations))


def _by_document(sources: list[Source]) -> dict[str, list[Source]]:
    grouped: dict[str, list[Source]] = {}
    for source in sources:
        grouped.setdefault(source.document, []).append(source)
    return grouped


def _overlaps(source: Source, others: dict[str, list[Source]]) -> bool:
    return any(other.start < source.end and source.start < other.end for other in others.get(source.document, ()))


def same_wording(one: str, other: str) -> bool:
    """Whether two relations have the same words. Stems would confuse "manager" with "manages"."""
    return (key(one) or one) == (key(other) or other)
