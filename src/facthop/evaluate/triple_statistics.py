"""What a base of triples is like, apart from the answers that a model gets from it."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import networkx

from facthop.evaluate.questions import Question
from facthop.models.protocols import Triple
from facthop.text.words import contains, key, words

_HOPS = (2, 4)
_LONGEST_NAME = 12  # words


class TripleGraph:
    """Triples as undirected links between names."""

    def __init__(self, triples: Sequence[Triple]) -> None:
        self.triples = triples
        self._graph: Any = networkx.Graph((key(subject), key(value)) for subject, _, value in triples)

    @cached_property
    def largest_component(self) -> float:
        sizes = list(map(len, networkx.connected_components(self._graph)))
        return max(sizes) / sum(sizes) if sizes else 0.0

    def links(self, triple: Sequence[str]) -> bool:
        """Whether some triple has the same two ends. Relations are worded freely, so they are not compared."""
        return bool(self._graph.has_edge(key(triple[0]), key(triple[2])))

    def hops_to(self, question: Question) -> float:
        """The fewest hops from a node that the question names to one that holds an answer, or is held by one."""
        asked = words(question.text)
        runs = {" ".join(asked[a : a + n]) for a in range(len(asked)) for n in range(1, _LONGEST_NAME + 1)}
        layers = networkx.bfs_layers(self._graph, sorted(run for run in runs if run in self._graph))
        for hops, layer in zip(range(max(_HOPS) + 1), layers, strict=False):
            if any(contains(node, gold) or contains(gold, node) for node in layer for gold in question.answers):
                return hops
        return float("inf")


def analyse(question: Question, own: TripleGraph, asked: TripleGraph, context: str | None) -> dict[str, float]:
    """The statistics of one question. `own` was built from its passages, `context`, and `asked` is the base that its
    lookups went to."""
    hops = asked.hops_to(question)
    scores = {f"answer_within_{limit}_hops": 100.0 * (hops <= limit) for limit in _HOPS}
    scores |= {"triples": float(len(own.triples)), "largest_component": 100 * own.largest_component}
    if evidence := _triples_in(question.record.get("evidences")):
        scores["evidence_triple_recall"] = 100 * fmean(map(asked.links, evidence))
    if context is None:
        return scores
    if own.triples:
        scores["stated_triples"] = 100 * fmean(contains(context, s) and contains(context, v) for s, _, v in own.triples)
    titles = {key(paragraph.title) for paragraph in question.paragraphs}
    shown = {title for title in titles if any(key(part.partition(": ")[0]) == title for part in context.split("\n\n"))}
    if reference := [t for t in _triples_in(question.record.get("triples")) if key(t[0]) not in titles - shown]:
        scores["triple_recall"] = 100 * fmean(map(own.links, reference))
        scores["triple_precision"] = 100 * fmean(list(map(TripleGraph(reference).links, own.triples)) or [0])
    return scores


def _triples_in(listed: Any) -> list[Triple]:
    rows = listed if isinstance(listed, list) else []
    return [(str(row[0]), str(row[1]), str(row[2])) for row in rows if isinstance(row, list) and len(row) == 3]
