"""Puts into words the paths by which the small network reached a passage."""

from collections.abc import Iterator

from facthop.methods.g_reasoner.network.paths import best_walks
from facthop.records import Fact, Route
from facthop.retrieval.graph_retriever import Round
from facthop.store.links import TOPIC
from facthop.text.words import key

Link = tuple[str, str, str]

_MAX_ROUTES = 3


def routes_to(scored: Round, row: int) -> list[Route]:
    """The passage's own match with the question if it has one, and then the paths that raise its score most."""
    subgraph, adjacency = scored.subgraph, scored.subgraph.inputs.adjacency
    if row not in subgraph.rows:
        return []
    target = subgraph.rows.index(row)
    own: tuple[Link, ...] = (_start(scored, target),)
    routes = {own: Route(own)} if subgraph.starts[target] else {}
    for walk in best_walks(scored.scores, subgraph.starts, target):
        links = [_start(scored, int(adjacency.senders[walk.edges[0]]))]
        links += [link for edge in walk.edges for link in _links(scored, edge)]
        names = [key(tail) for _, relation, tail in links if relation in ("names", "mentions")]
        if walk.importance > 0 and len(set(names)) == len(names):
            routes.setdefault(tuple(links), Route(tuple(links), walk.importance))
    return list(routes.values())[:_MAX_ROUTES]


def _label(scored: Round, node: int) -> str:
    rows = scored.subgraph.rows
    if node >= len(rows):
        return scored.subgraph.entities[node - len(rows)].spelling
    passage = scored.query.view.text(rows[node]).passage
    within = passage.cells[0][1] if passage.cells else passage.heading
    return f"{passage.document} ({within})" if within else passage.document


def _start(scored: Round, node: int) -> Link:
    return "the question", "matches" if node < len(scored.subgraph.rows) else "names", _label(scored, node)


def _links(scored: Round, edge: int) -> Iterator[Link]:
    subgraph, adjacency = scored.subgraph, scored.subgraph.inputs.adjacency
    is_inverse, number = divmod(int(adjacency.relations[edge]), len(subgraph.reasons))
    sender, reason = int(adjacency.senders[edge]), subgraph.reasons[number]
    start, end = _label(scored, sender), _label(scored, int(adjacency.receivers[edge]))
    if isinstance(reason, Fact):
        yield start, "inverse of " * is_inverse + reason.relation, end
    elif reason is None:
        yield start, "mentions" if sender < len(subgraph.rows) else "is mentioned in", end
    elif reason.name is None:
        view = scored.query.view
        is_linked = not is_inverse and view.table.documents[reason.row] in view.references(reason.seed)
        yield start, "links to" if is_linked else "is completed by", end
    else:
        is_topic = reason.name.is_topic if is_inverse else reason.how & TOPIC
        yield start, "mentions", reason.name.spelling
        yield reason.name.spelling, "is the topic of" if is_topic else "is mentioned in", end
