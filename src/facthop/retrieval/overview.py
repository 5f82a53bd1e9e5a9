"""What a collection is about: a document for the whole, and one for each of its largest communities."""

from collections import Counter

import numpy as np

from facthop.retrieval.communities import find_communities
from facthop.retrieval.graph_view import GraphView

_SAMPLED = 1500  # passages


def main_documents(view: GraphView, count: int) -> list[str]:
    """The most typical document of the top folder, and then each community's main one, from the largest community
    down. Other typical documents make up the count."""
    table, allowed = view.table, np.flatnonzero(view.table.allowed())
    if not len(allowed):
        return []
    rows = allowed[:: 1 + len(allowed) // _SAMPLED].tolist()
    typical = _typical(view, allowed[table.opens_document[allowed]], table.vectors(np.array(rows)).mean(axis=0))
    chosen = typical[:1]
    for community in sorted(find_communities(view, *_entities(view, rows)), key=lambda found: -len(found.rows)):
        documents = Counter(table.document_names[row] for row in community.rows).most_common()
        chosen += [name for name, _ in documents if name not in chosen][:1]
    return list(dict.fromkeys(chosen + typical))[:count]


def _entities(view: GraphView, rows: list[int]) -> tuple[dict[int, list[int]], list[str]]:
    """Each passage's entities, as nodes that come after the passages, and every node's name."""
    numbers, entities_of = dict[str, int](), dict[int, list[int]]()
    for row in rows:
        found = (name.key for name in view.names_of(row) if name.is_capitalised and not name.is_nested)
        entities_of[row] = [view.table.size + numbers.setdefault(name, len(numbers)) for name in found]
    return entities_of, [*[""] * view.table.size, *numbers]


def _typical(view: GraphView, openings: np.ndarray, centre: np.ndarray) -> list[str]:
    """The documents, with those nearest the top folder first, and then by their opening passage's similarity to the
    whole."""
    names = view.table.document_names
    rows = sorted(openings.tolist(), key=lambda row: names[row].count("/"))[:_SAMPLED]
    similarity = dict(zip(rows, np.einsum("pd,d->p", view.table.vectors(np.array(rows)), centre), strict=True))
    return [names[row] for row in sorted(rows, key=lambda row: (names[row].count("/"), -similarity[row]))]
