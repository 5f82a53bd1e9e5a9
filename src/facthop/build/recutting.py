"""Keeps a document's extracted facts when it is only cut into passages by newer rules. They may have cost money."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from facthop.records import Document, Passage
from facthop.store.documents import LAYOUT
from facthop.store.store import Store


class Extracted:
    """The facts of a stored document's prose, if its text is the same and its layout is older. Make it before the
    document is replaced."""

    def __init__(self, store: Store, document: Document) -> None:
        self._store, name = store, document.name
        known = store.documents.named(name)
        stored = store.documents.get(name) if known and known.layout < LAYOUT else None
        ids = store.documents.passage_ids(name) if stored and stored.text == document.text else []
        self._passages = list(store.documents.passages(ids).values())
        self._extractors = store.documents.extractors(name) if ids else []
        self._facts = list(map(store.facts.stated_in, ids))

    def carry_over(self, ids: Sequence[int], passages: Sequence[Passage]) -> None:
        """A new passage gets the facts that it quotes, and counts as read if all its words were."""
        for number, passage in zip(ids, passages, strict=True):
            first = bisect_right(self._passages, passage.start, key=lambda old: old.end)
            end = bisect_left(self._passages, passage.end, key=lambda old: old.start)
            extractors = self._extractors[first:end]
            if passage.cells or not any(extractors):
                continue
            facts = [
                fact
                for stated in self._facts[first:end]
                for fact in stated
                if fact.origin == "text"
                and all(passage.start <= s.start and s.end <= passage.end for s in fact.sources)
            ]
            extractor = next(filter(None, extractors))
            self._store.facts.replace(number, facts, extractor)
            self._store.documents.mark_extracted(number, extractor if all(extractors) else None)
