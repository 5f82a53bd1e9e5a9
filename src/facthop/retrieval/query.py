"""A question set against every passage: by its words, by its vector, and by the entities that it names."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from facthop.methods.g_reasoner.network.inputs import Floats, Indices
from facthop.retrieval.graph_view import GraphView, Name
from facthop.retrieval.passage_index import NEAR
from facthop.store.links import PART, TOPIC
from facthop.store.top_k import best
from facthop.text.words import STOP_WORDS, key, stem, words

_MAX_WORDS = 48
_LONGEST_QUESTION = 1000
_MAX_NAMES = 16
_BY_EACH_MEASURE = 12
_ABOUT_A_NAME = 4
_WITH_A_NAME = 2
_NAMED_BONUS = 0.5
_HEADER_BONUS = 0.5
_LENGTH_PENALTY = 0.25


class Query:
    """A question with its scores for every passage. Arrays have an entry for each row of the passage table. `prior` is
    minus infinity outside the scope."""

    def __init__(self, view: GraphView, question: str, vector: Floats) -> None:
        self.view, self.text, self.vector = view, question[:_LONGEST_QUESTION], vector
        table, self.words = view.table, words(self.text)
        self.pairs = [f" {a} {b} " for a, b in pairwise(self.words) if not {a, b} <= STOP_WORDS]
        content_words = {stem(word): word for word in self.words if word not in STOP_WORDS}
        postings = {name: table.postings(word) for name, word in list(content_words.items())[:_MAX_WORDS]}
        postings = {name: found for name, found in postings.items() if len(found.rows)}
        self.rarities = np.array([table.rarity(len(found.rows)) for found in postings.values()], np.float32)
        self.weights = self.rarities / max(self.rarities.sum(), 1e-6)
        self._weight_of = dict(zip(postings, self.weights.tolist(), strict=True))
        self.has_term, self.header_has_term = np.zeros((2, len(postings), table.size), bool)
        for term, found in enumerate(postings.values()):
            self.has_term[term, found.rows] = self.header_has_term[term, found.header_rows] = True
        self._rows = [found.rows for found in postings.values()]

        outside = np.where(table.allowed(), 0, -np.inf).astype(np.float32)
        self.coverage = self.covered(self.weights)
        in_header = np.einsum("t,tp->p", self.weights, self.header_has_term, dtype=np.float32)
        lengths = 1 + _LENGTH_PENALTY * (np.minimum(table.lengths / table.lengths.mean(), 4) - 1)
        keyword = self.coverage / lengths + _HEADER_BONUS * in_header
        self.keyword = keyword / max((keyword + outside).max(), 1e-6)
        # Encoders differ in how alike they find unrelated texts, so similarity counts from the base's own median.
        cosines, self._median = table.cosines(vector)
        self._is_unmeasured = np.isnan(cosines)
        self.similarity = np.nan_to_num(self.above_median(cosines))
        self._best_similarity = max((self.similarity + outside).max(), 1e-6)
        self.dense = np.maximum(self.similarity / self._best_similarity, -1)
        self.prior = (self.keyword + self.dense) / 2 + outside
        self.measure(best(self.keyword, NEAR))

        self.names = self._names()
        priority, found_by_name = self.prior.copy(), []
        for name in self.names:
            mentioning = view.mentioning(name.key)
            is_topic = (mentioning.hows & TOPIC > 0) & (mentioning.hows < PART)
            about = self.top(mentioning.rows[is_topic], 1 if name.is_nested else _ABOUT_A_NAME)
            found_by_name += about + self.top(mentioning.rows[~is_topic], 0 if name.is_nested else _WITH_A_NAME)
            if not name.is_nested:
                priority[about] = self.prior[about] + _NAMED_BONUS * mentioning.rarity
        scorings = (self.keyword + outside, self.dense + outside, self.prior)
        starts = np.unique([*found_by_name, *(row for scores in scorings for row in best(scores, _BY_EACH_MEASURE))])
        self.starts: list[int] = starts[best(priority[starts], len(starts))].tolist() if len(starts) else []
        self.start_weights = np.maximum(priority[self.starts], 0)

    def measure(self, rows: Indices) -> None:
        """Computes these rows' similarities. In a large base, one that is not among the nearest has the median until
        then."""
        if len(new := np.unique(rows[self._is_unmeasured[rows]])):
            self.similarity[new] = self.above_median(np.einsum("pd,d->p", self.view.table.vectors(new), self.vector))
            self.dense[new] = np.maximum(self.similarity[new] / self._best_similarity, -1)
            self.prior[new] = (self.keyword[new] + self.dense[new]) / 2
            self._is_unmeasured[new] = False

    def _names(self) -> list[Name]:
        """The entities that the question names. A name that no passage has leads on through the facts that were
        edited or imported."""
        view = self.view
        names = sorted(view.names_in(self.text), key=lambda name: (name.is_nested, name.start - name.end))[:_MAX_NAMES]
        lone = [name.key for name in names if not name.is_nested and not view.mentioning(name.key).count]
        ends = {key(end): end for fact in view.unsourced(lone) for end in (fact.subject, fact.value)} if lone else {}
        further = [Name(name, end, -1, 0) for name, end in ends.items() if name not in {n.key for n in names}]
        return [name for name in names + further if view.mentioning(name.key).count][:_MAX_NAMES]

    def covered(self, weights: Floats) -> Floats:
        """For each passage, the total weight of the question's words that it holds."""
        total = np.zeros(self.view.table.size, np.float32)
        for rows, weight in zip(self._rows, weights, strict=True):
            if weight:
                total[rows] += weight
        return total

    def left_by(self, row: int) -> Floats:
        """The weights of the words that this passage lacks."""
        return np.where(self.has_term[:, row], 0, self.weights)

    def overlap(self, some_words: Iterable[str]) -> float:
        return sum(self._weight_of.get(term, 0) for term in sorted({*map(stem, some_words)}))

    def marks(self, stems: list[str]) -> list[tuple[int, str, float]]:
        """Where the question's words appear among these, which they are, and their weights."""
        weights = self._weight_of
        return [(at, term, weights[term]) for at, term in enumerate(stems) if term in weights]

    def above_median(self, cosines: Floats) -> Floats:
        return (cosines - self._median) / max(1 - self._median, 1e-3)

    def top(self, rows: Indices, count: int) -> list[int]:
        self.measure(rows)
        chosen: list[int] = rows[best(self.prior[rows], count)].tolist() if count and len(rows) else []
        return chosen
