"""What a policy may know of the collection beyond its evidence: how rare a word is, and which names a document has."""

from collections.abc import Callable, Iterable

from facthop.answering.lookup.pool import Pool
from facthop.answering.lookup.subjects import named_words
from facthop.text.words import stem, terms


class Coverage:
    """For one question. `text_of` gives a document's text."""

    def __init__(self, pool: Pool, text_of: Callable[[str], str]) -> None:
        self._pool, self._text_of = pool, text_of

    def rarity(self, word: str) -> float:
        """Inverse document frequency, from 0 to 1."""
        table = self._pool.view.table
        return table.rarity(len(table.postings(word).rows))

    def lacks_a_name(self, text: str) -> bool:
        """Or a number."""
        return bool(set(map(stem, named_words(self._pool.question))) - terms(text))

    def whole(self, documents: Iterable[str]) -> str:
        return " ".join(f"{name} {self._text_of(name)}" for name in dict.fromkeys(documents))
