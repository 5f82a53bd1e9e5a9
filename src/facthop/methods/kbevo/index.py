"""The paper's lookup: the values of the triples whose entity and relation, embedded together, are nearest."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from facthop.methods.kbevo.prompts import MISS, Query
from facthop.models.protocols import Triple, Vectors

Embed = Callable[[Sequence[str]], Vectors]

_CACHE_SIZE = 200_000


@dataclass(frozen=True)
class LookupSettings:
    """How many values a lookup returns, from what similarity, and in what form. They are saved with a model."""

    top_k: int = 4
    threshold: float = 0.6
    inverses: bool = True
    return_triples: bool = False
    adaptive: bool = False
    all_relations: bool = False


@dataclass(frozen=True)
class LookupResult:
    """The text that is inserted after a lookup, and each value in it with the stored triple that gives it."""

    text: str = MISS
    hits: tuple[tuple[str, Triple], ...] = ()


def normalised(text: str) -> str:
    return text.lower().replace("_", " ").strip()


def key_of(entity: str, relation: str) -> str:
    return f"{normalised(entity)} {normalised(relation)}"


def with_cache(embed: Embed) -> Embed:
    """The function with a cache, since the bases and queries of one training run repeat each other's keys."""
    known: dict[str, Vectors] = {}

    def remembered(texts: Sequence[str]) -> Vectors:
        if len(known) > _CACHE_SIZE:
            known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in known]:
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts], np.float32)

    return remembered


class TripleIndex:
    """The triples of one base, searched by cosine. An inverse row has the same relation, as the checkpoints expect, but
    it remembers the triple as stated."""

    def __init__(self, triples: Iterable[Triple], embed: Embed, settings: LookupSettings) -> None:
        self.triples, self._embed, self._settings = list(dict.fromkeys(triples)), embed, settings
        rows = {triple: triple for triple in self.triples}
        for triple in self.triples if settings.inverses else ():
            rows.setdefault(triple[::-1], triple)
        self._rows = list(rows.items())
        self._vectors = embed([key_of(*row[:2]) for row in rows]) if rows else None

    def find(self, query: Query, vector: Vectors) -> LookupResult:
        if self._vectors is None:
            return LookupResult()
        if query.relation is None:
            return self._relations(vector)
        settings, scores = self._settings, np.einsum("rd,d->r", self._vectors, vector)
        near = np.flatnonzero(scores >= settings.threshold)
        best = near[np.argsort(-scores[near], kind="stable")][: settings.top_k + settings.adaptive]
        if settings.adaptive and len(best) > 1:
            best = best[: len(best) - 1 - int(np.argmin(np.diff(scores[best])[::-1]))]
        rows = [self._rows[place] for place in best]
        shown = (f"({', '.join(row)})" if settings.return_triples else row[2] for row, _ in rows)
        return LookupResult(", ".join(shown) or MISS, tuple((row[2], stated) for row, stated in rows))

    def _relations(self, vector: Vectors) -> LookupResult:
        entities = list(dict.fromkeys(normalised(row[0]) for row, _ in self._rows))
        scores = np.einsum("rd,d->r", self._embed(entities), vector)
        nearest = entities[int(scores.argmax())] if scores.max() >= self._settings.threshold else None
        return LookupResult(
            ", ".join(dict.fromkeys(r[1] for r, _ in self._rows if normalised(r[0]) == nearest)) or MISS
        )


def batch_lookup(
    indexes: Sequence[TripleIndex], embed: Embed
) -> Callable[[Sequence[tuple[int, Query]]], list[LookupResult]]:
    """A function that answers a batch of queries, in which question n asks index n. They are embedded together."""

    def look_up(queries: Sequence[tuple[int, Query]]) -> list[LookupResult]:
        vectors = embed([key_of(query.entity, query.relation or "").strip() for _, query in queries])
        return [indexes[number].find(query, vector) for (number, query), vector in zip(queries, vectors, strict=True)]

    return look_up
