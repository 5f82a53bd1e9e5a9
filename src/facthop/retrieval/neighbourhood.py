"""The part of the graph that a question reaches: its start passages, and what the best of them lead to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from facthop.methods.g_reasoner.network.inputs import Floats
from facthop.retrieval.graph_view import Name
from facthop.retrieval.query import Query
from facthop.store.links import MENTION, PART, TOPIC
from facthop.store.top_k import best

_WITH_THE_REST = 3  # passages that hold the words which a seed lacks
_FROM_A_DOCUMENT = 2
_MAX_REFERENCES = 4
_BRIDGES_A_SEED = 30
_BRIDGES_A_PAIR = 2
_PAIRED_SEEDS = 4
_PAIRED_STARTS = 12


class Bridge(NamedTuple):
    """An edge from a seed to another passage: through a name that both mention or, with none, as a pair that might
    complete each other."""

    seed: int
    row: int
    name: Name | None = None
    how: int = MENTION


class Neighbourhood:
    """The passages and bridges around some seeds. `reach` is how many passages the seeds' names may add. With 0, no
    link is followed."""

    def __init__(self, query: Query, seeds: Sequence[int], kept: Sequence[int], reach: int) -> None:
        self.query, self.seeds = query, list(seeds)
        self._view = query.view
        rows = dict.fromkeys([*seeds, *kept, *query.starts])
        self.rows = list(rows)
        self.bridges: list[Bridge] = []
        if not reach:
            return
        candidates = []
        for place, seed in enumerate(seeds):
            left = query.left_by(seed)
            gain = query.covered(left) / max(left.sum(), 0.2)
            candidates.append(self._candidates(seed, place, gain))
            if place < _PAIRED_SEEDS:
                beside = [*best(gain + query.prior / 2, _WITH_THE_REST).tolist(), *self._adjacent(seed)]
                beside += self._in_documents(seed, gain + query.prior / 2)
                rows |= dict.fromkeys(beside)
                partners = dict.fromkeys([*seeds, *beside, *query.starts[:_PAIRED_STARTS]])
                self.bridges += [Bridge(seed, row) for row in partners if row != seed]
        most = len(rows) + reach
        for _, bridge in sorted(
            (candidate for some in candidates for candidate in some), key=lambda candidate: -candidate[0]
        ):
            if len(rows) < most:
                rows[bridge.row] = None
        self.rows = list(rows)
        query.measure(np.array(self.rows))
        for seed, some in zip(seeds, candidates, strict=True):
            self.bridges += _limited(
                [candidate for candidate in some if candidate[1].row in rows] + self._in_words(seed, some)
            )

    def _adjacent(self, row: int) -> list[int]:
        table = self._view.table
        return [n for n in (row - 1, row + 1) if 0 <= n < table.size and table.documents[n] == table.documents[row]]

    def _in_documents(self, seed: int, priority: Floats) -> list[int]:
        """The best passages of the seed's own document, and of those that it links to."""
        table = self._view.table
        spans = map(table.span_of, [int(table.documents[seed]), *self._view.references(seed)[:_MAX_REFERENCES]])
        return [span.start + row for span in spans for row in best(priority[span], _FROM_A_DOCUMENT).tolist()]

    def _candidates(self, seed: int, place: int, gain: Floats) -> list[tuple[float, Bridge]]:
        """The likeliest passages that share a name with the seed. This priority only picks; the network ranks."""
        view, names = self._view, self._view.names_of(seed)
        mentioning = [view.mentioning(name.key) for name in names]
        if not mentioning:
            return []
        which = np.repeat(np.arange(len(names)), [len(found.rows) for found in mentioning])
        rows, hows = np.concatenate([found.rows for found in mentioning]), np.concatenate([b.hows for b in mentioning])
        self.query.measure(rows)
        weight = np.array([self._name_weight(name) for name in names], np.float32)[which]
        is_topic = hows & TOPIC > 0
        priority = np.where(hows >= PART, 0.6 * weight, weight + is_topic * (0.3 + weight / 2))
        priority = priority + gain[rows] + self.query.prior[rows] - 0.1 * place - np.where(rows == seed, np.inf, 0)
        chosen = best(priority, 2 * _BRIDGES_A_SEED)
        columns = (column[chosen].tolist() for column in (priority, rows, which, hows))
        return [(value, Bridge(seed, row, names[n], how)) for value, row, n, how in zip(*columns, strict=True)]

    def _name_weight(self, name: Name) -> float:
        rarity = self._view.mentioning(name.key).rarity
        return rarity * (0.5 if name.is_nested else 1) * (1 if name.is_capitalised or name.facts else 0.5)

    def _in_words(self, seed: int, candidates: list[tuple[float, Bridge]]) -> list[tuple[float, Bridge]]:
        """Links that the index does not list: to hubs, and to names that appear inside longer ones."""
        known = {(bridge.row, bridge.name.key) for _, bridge in candidates if bridge.name}
        texts, found = self._view.texts(self.rows), []
        for name in self._view.names_of(seed):
            if name.is_topic or (name.is_capitalised and not name.is_nested and self._may_hide(name)):
                phrase, weight = f" {name.key} ", self._name_weight(name)
                found += [
                    (weight + float(self.query.prior[row]), Bridge(seed, row, name))
                    for row, text in zip(self.rows, texts, strict=True)
                    if phrase in text.plain and row != seed and (row, name.key) not in known
                ]
        return found

    def _may_hide(self, name: Name) -> bool:
        mentioning = self._view.mentioning(name.key)
        return mentioning.count > len(mentioning.rows) or name.end - name.start > 1


def _limited(candidates: list[tuple[float, Bridge]]) -> Iterator[Bridge]:
    taken: dict[int, int] = {}
    for _, bridge in sorted(candidates, key=lambda candidate: -candidate[0]):
        count = taken.get(bridge.row, 0)
        if count < _BRIDGES_A_PAIR and (count or len(taken) < _BRIDGES_A_SEED):
            taken[bridge.row] = count + 1
            yield bridge
