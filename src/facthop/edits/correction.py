"""What one `set` or `retract` overrides in the documents as they are now."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from facthop.build.mentions import names_in
from facthop.build.views import sentence_around
from facthop.edits.conflicts import agree
from facthop.edits.identity import Identity
from facthop.records import Edit, Fact, Source
from facthop.store.store import Store
from facthop.text import find_all, key, terms, words

BACKWARDS = "← "
"""Marks a stored relation that points at the edit's subject."""

_MOST_PASSAGES = 200


@dataclass(eq=False)
class Correction:
    """`claim` is the fact that a `set` gives, or that a `retract` takes away."""

    store: Store
    identity: Identity
    edit: Edit
    claim: Fact

    @property
    def fact(self) -> Fact | None:
        return self.claim if self.edit.action == "set" else None

    @property
    def subject(self) -> str:
        return self.claim.subject

    @cached_property
    def names(self) -> frozenset[str]:
        return self._own_names | self.identity.written_as(self.subject)

    @cached_property
    def _own_names(self) -> frozenset[str]:
        """Without the name that a split took it from."""
        return self.identity.names(self.subject) | set(map(key, self.edit.matched_subjects))

    @property
    def relations(self) -> list[str]:
        return [self.claim.relation, *(r for r in self.edit.matched_relations if not r.startswith(BACKWARDS))]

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
            return same_wording(fact.relation, self.claim.relation) or fact.relation in self.edit.matched_relations
        return BACKWARDS + fact.relation in self.edit.matched_relations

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
        """An extractor may have stored the same words again under another relation."""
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
        return any(
            found.document == source.document and found.start < source.end and source.start < found.end
            for found in self.sources
        )

    @cached_property
    def sources(self) -> list[Source]:
        """The sentences and rows that state an old value."""
        cited = [source for fact in self.stored if self.supersedes_by_relation(fact) for source in fact.sources]
        with self.store.database.unscoped():
            mentions = list(self._mentions())
        wanted = terms(" ".join(self.relations))
        fitting = [source for source in mentions if wanted & terms(source.quote)]
        return list(dict.fromkeys(cited + fitting or mentions))

    def _mentions(self) -> Iterator[Source]:
        documents = self.store.documents
        for old in self.old_values:
            numbers = [n for name in sorted(self.names) for n in documents.with_phrases([name, old], _MOST_PASSAGES)]
            for passage in documents.passages(list(dict.fromkeys(numbers))).values():
                for span in () if passage.cells else find_all(passage.text, old):
                    source = passage.source(*sentence_around(passage, *span))
                    if not self._is_about_another(source.quote, old):
                        yield source

    def _is_about_another(self, sentence: str, old: str) -> bool:
        """It opens with someone else's full name, and has no word of the subject's."""
        start, end = next(names_in(sentence), (1, 1))
        opening, own = sentence[start:end], {word for name in self.names for word in name.split()}
        is_named = start == 0 and " " in opening and not agree(opening, old)
        return is_named and not own & {*words(sentence)} and not terms(opening) & terms(" ".join(self.relations))


def same_wording(one: str, other: str) -> bool:
    """Stems are too coarse here: "manager" and "manages" point in opposite directions."""
    return (key(one) or one) == (key(other) or other)
