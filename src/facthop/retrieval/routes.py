"""Puts into words the paths by which the small network reached a passage."""

from collections.abc import Iterator

from facthop.methods.g_reasoner.network.paths import best_walks
from facthop.records import Fact, Route
from facthop.retrieval.graph_retriever import Round
from facthop.store.links import TOPIC
from facthop.text.words import key

Link = tuple[str, str, str]

_MOST = 3


def routes_to(done: Round, row: int) -> list[Route]:
    """Its own match with the question if it has one, and then the paths that raise its score most."""
    subgraph, wiring = done.subgraph, done.subgraph.inputs.wiring
    if row not in subgraph.rows:
        return []
    target = subgraph.rows.index(row)
    own: tuple[Link, ...] = (_start(done, target),)
    routes = {own: Route(own)} if subgraph.starts[target] else {}
    for walk in best_walks(done.scores, subgraph.starts, target):
        links = [_start(done, int(wiring.senders[walk.edges[0]]))]
        links += [link for edge in walk.edges for link in _links(done, edge)]
        names = [key(tail) for _, relation, tail in links if relation in ("names", "mentions")]
        if walk.importance > 0 and len(set(names)) == len(names):
            routes.setdefault(tuple(links), Route(tuple(links), walk.importance))
    return list(routes.values())[:_MOST]


def _label(done: Round, node: int) -> str:
    rows = done.subgraph.rows
    if node >= len(rows):
        return done.subgraph.entities[node - len(rows)].spelling
    passage = done.query.view.text(rows[node]).passage
    within = passage.cells[0][1] if passage.cells else passage.heading
    return f"{passage.document} ({within})" if within else passage.document


def _start(done: Round, node: int) -> Link:
    return "the question", "matches" if node < len(done.subgraph.rows) else "names", _label(done, node)


def _links(done: Round, edge: int) -> Iterator[Link]:
    subgraph, wiring = done.subgraph, done.subgraph.inputs.wiring
    is_inverse, number = divmod(int(wiring.relations[edge]), len(subgraph.reasons))
    sender, reason = int(wiring.senders[edge]), subgraph.reasons[number]
    start, end = _label(done, sender), _label(done, int(wiring.receivers[edge]))
    if isinstance(reason, Fact):
        yield start, "inverse of " * is_inverse + reason.relation, end
    elif reason is None:
        yield start, "mentions" if sender < len(subgraph.rows) else "is mentioned in", end
    elif reason.name is None:
        view = done.query.view
        is_linked = not is_inverse and view.table.documents[reason.row] in view.references(reason.seed)
        yield start, "links to" if is_linked else "is completed by", end
    else:
        is_topic = reason.name.is_topic if is_inverse else reason.how & TOPIC
        yield start, "mentions", reason.name.spelling
        yield reason.name.spelling, "is the topic of" if is_topic else "is mentioned in", end
