"""What a policy may know of the collection beyond its evidence: how rare a word is, and a document's whole text."""

from collections.abc import Callable, Iterable
from functools import cache

from facthop.answering.lookup.pool import Pool


class Coverage:
    """Facts about the collection, for one question. `text_of` gives a document's text."""

    def __init__(self, pool: Pool, text_of: Callable[[str], str]) -> None:
        self._pool, self.text_of = pool, cache(text_of)

    def rarity(self, word: str) -> float:
        """Inverse document frequency, from 0 to 1."""
        table = self._pool.view.table
        return table.rarity(len(table.postings(word).rows))

    def whole(self, documents: Iterable[str]) -> str:
        """The names and texts of these documents, joined."""
        return " ".join(f"{name} {self.text_of(name)}" for name in dict.fromkeys(documents))
