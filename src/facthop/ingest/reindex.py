"""Keeps what a base has learnt of a document when its file is only read again by newer rules: the extracted facts,
which may have cost money, and the hold of edits on its tables."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from facthop.ingest.grounding import row_facts
from facthop.records import Document, Fact, Passage
from facthop.store.documents import LAYOUT
from facthop.store.store import Store
from facthop.text.markup import struck_spans, without_wiki_links
from facthop.text.words import contains, key


class EarlierFacts:
    """The facts of a stored document's prose, if its layout is older. Make it before the document is replaced."""

    def __init__(self, store: Store, document: Document) -> None:
        self._store, name = store, document.name
        known = store.documents.named(name)
        stored = store.documents.get(name) if known and known.layout < LAYOUT else None
        ids = store.documents.passage_ids(name) if stored else []
        self._is_same_text = bool(stored and stored.text == document.text)
        self._passages = list(store.documents.passages(ids).values())
        self._extractors = store.documents.extractors(name) if ids else []
        self._facts = list(map(store.facts.stated_in, ids))
        self._places = {(old.header, old.text): place for place, old in enumerate(self._passages)}

    def carry_over(self, ids: Sequence[int], passages: Sequence[Passage]) -> None:
        """Give each new passage the facts that it quotes. It counts as read if all its words were.

        One with struck-out text or wiki links gets none, since earlier rules took those for ordinary words.
        """
        for number, passage in zip(ids, passages, strict=True):
            first, end, shift = self._earlier(passage)
            extractors = self._extractors[first:end]
            if passage.cells or not any(extractors) or any(old.cells for old in self._passages[first:end]):
                continue
            if struck_spans(passage.text) or without_wiki_links(passage.text) != passage.text:
                continue
            stated = (_moved(fact, shift) for facts in self._facts[first:end] for fact in facts)
            facts = [
                fact
                for fact in stated
                if fact.origin == "text"
                and all(passage.start <= s.start and s.end <= passage.end for s in fact.sources)
            ]
            extractor = next(filter(None, extractors))
            self._store.facts.replace(number, facts, extractor)
            self._store.documents.mark_extracted(number, extractor if all(extractors) else None)

    def follow_columns(self, passages: Sequence[Passage]) -> None:
        """Points edits at the columns whose names have only grown, as "length" into "length (m)"."""
        edits = self._store.edits.all() if self._passages else []
        renamed = list(_renamed(self._passages, passages)) if edits else []
        for edit in edits:
            subjects = set(map(key, (edit.subject, *edit.matched_subjects))) if edit.action == "set" else set()
            relations = set(map(key, (edit.relation, *edit.matched_relations)))
            grown = [
                new.relation for old, new in renamed if key(old.subject) in subjects and key(old.relation) in relations
            ]
            retracted = next((new.id for old, new in renamed if edit.fact_id and old.id == edit.fact_id), None)
            if grown:
                matched = tuple(dict.fromkeys((*edit.matched_relations, *grown)))
                self._store.edits.update(replace(edit, matched_relations=matched))
            elif retracted and not self._store.facts.get(edit.fact_id or ""):
                self._store.edits.update(replace(edit, fact_id=retracted))

    def _earlier(self, passage: Passage) -> tuple[int, int, int]:
        """The first and the end of the old passages that held its words, and how far those have moved."""
        if self._is_same_text:
            first = bisect_right(self._passages, passage.start, key=lambda old: old.end)
            return first, bisect_left(self._passages, passage.end, key=lambda old: old.start), 0
        if (place := self._places.get((passage.header, passage.text))) is None:
            return 0, 0, 0
        return place, place + 1, passage.start - self._passages[place].start


def _renamed(before: Sequence[Passage], after: Sequence[Passage]) -> Iterator[tuple[Fact, Fact]]:
    """Each old fact of a table with the new one that differs only by a longer relation."""
    now: dict[tuple[str, str], list[Fact]] = {}
    for fact in (fact for passage in after if passage.cells for fact in row_facts(passage)):
        now.setdefault((fact.subject, fact.value), []).append(fact)
    for old in (fact for passage in before if passage.cells for fact in row_facts(passage)):
        same = now.get((old.subject, old.value), [])
        if all(new.relation != old.relation for new in same):
            yield from ((old, new) for new in same if contains(new.relation, old.relation))


def _moved(fact: Fact, shift: int) -> Fact:
    return replace(fact, sources=tuple(replace(s, start=s.start + shift, end=s.end + shift) for s in fact.sources))
