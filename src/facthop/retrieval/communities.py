"""Groups the entities that keep appearing together, and sums each group up in its documents' own words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from facthop.retrieval.graph_view import GraphView
from facthop.text.words import sentences

_MIN_ENTITIES = 3
_IN_TITLE = 3
_IN_SUMMARY = 3  # sentences
_LONGEST_SENTENCE = 300
_PASSAGES_A_STEP = 200  # modularity merges more as a graph grows, so its resolution grows too


@dataclass(frozen=True)
class Community:
    """A group of entities. `entities` are nodes, the most mentioned first, and `rows` its passages, the most central
    first."""

    entities: list[int]
    rows: list[int]
    title: str
    summary: str


def find_communities(
    view: GraphView, entities_of: Mapping[int, list[int]], names: Sequence[str]
) -> Iterator[Community]:
    """Louvain's method on passages and the entities that they share, with a common entity counting for less."""
    import networkx

    counts = Counter(entity for entities in entities_of.values() for entity in entities)
    graph = networkx.Graph()
    graph.add_nodes_from(entities_of)
    graph.add_weighted_edges_from(
        (row, entity, counts[entity] ** -0.5)
        for row, found in entities_of.items()
        for entity in found
        if counts[entity] > 1
    )
    resolution = 1 + len(entities_of) / _PASSAGES_A_STEP
    for group in sorted(networkx.community.louvain_communities(graph, resolution=resolution, seed=0), key=min):
        rows = sorted(node for node in group if node in entities_of)
        inside = Counter(e for row in rows for e in entities_of[row] if e in group or counts[e] == 1)
        if len(inside) >= _MIN_ENTITIES:
            entities = [entity for entity, _ in inside.most_common()]
            rows.sort(key=lambda row: -sum(inside[entity] for entity in entities_of[row]))
            summary = " ".join(_opening(view, row) for row in rows[:_IN_SUMMARY])
            yield Community(entities, rows, ", ".join(names[entity] for entity in entities[:_IN_TITLE]), summary)


def _opening(view: GraphView, row: int) -> str:
    text = view.text(row)
    end = len(text.for_models) if text.passage.cells else sentences(text.for_models)[0][1]
    return text.for_models[: min(end, _LONGEST_SENTENCE)]
