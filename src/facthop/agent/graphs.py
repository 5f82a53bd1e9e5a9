"""What the tools ask of a graph, and the knowledge base as one."""

from collections.abc import Collection
from functools import cache
from itertools import chain
from typing import Protocol

from facthop.edits.log import EditLog
from facthop.records import Fact
from facthop.store.store import Store
from facthop.text import key

Edge = tuple[str, str]
"""The node that a hop leaves, and the one that it reaches."""

TYPE_RELATIONS = ("type", "instance of", "is a", "type.object.type", "P31")

_MOST_REMEMBERED = 1_000_000  # edges; a planner tries the same hops again and again


class Graph(Protocol):
    """Nodes and relations are strings. A method that takes `most` may stop once it has more than that."""

    def relations(self, nodes: Collection[str], *, backwards: bool) -> set[str]:
        """Those on the edges that leave the nodes or, backwards, that arrive at them."""

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        """From these nodes, or from any."""

    def candidates(self, mention: str) -> set[str]:
        """The nodes that the words may name."""

    def label(self, node: str) -> str:
        """Its name for people."""


class BaseGraph:
    """The facts that hold now, under the edits. One state of the file; make another after a write.

    Spellings of a name are one node, except among imported facts, where "Up" and "up" may well be two things.
    """

    def __init__(self, store: Store, log: EditLog) -> None:
        self._store, self._log = store, log
        self._is_imported = cache(store.facts.is_imported_name)
        self._edges: dict[tuple[str, bool], dict[str, tuple[Edge, ...]]] = {}
        self._remembered = 0

    def relations(self, nodes: Collection[str], *, backwards: bool) -> set[str]:
        return {relation for _, relation, _ in self._touching(nodes, None, backwards)}

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        if nodes is None:
            nodes = {*self._store.facts.ends_of(relation, most + 1, backwards=backwards)}
            nodes |= {fact.value if backwards else fact.subject for fact in self._log.facts()}
        if self._remembered > _MOST_REMEMBERED:
            self._edges, self._remembered = {}, 0
        known = {} if self._store.database.is_restricted else self._edges.setdefault((relation, backwards), {})
        if new := [node for node in nodes if node not in known]:
            found: dict[str, dict[Edge, None]] = {node: {} for node in new}
            for node, _, other in self._touching(new, relation, backwards):
                found[node][node, other] = None
            known |= {node: tuple(edges) for node, edges in found.items()}
            self._remembered += len(new) + sum(map(len, found.values()))
        return list(chain.from_iterable(map(known.__getitem__, nodes)))

    def candidates(self, mention: str) -> set[str]:
        names = self._log.identity.names(mention)
        edited = {end for fact in self._log.facts(names) for end in (fact.subject, fact.value) if key(end) in names}
        return edited | {*self._store.facts.spellings(names)}

    def label(self, node: str) -> str:
        return node

    def _touching(self, nodes: Collection[str], relation: str | None, backwards: bool) -> list[tuple[str, str, str]]:
        """(node, relation, other end) for each fact."""
        if self._log.edits or self._store.database.is_restricted:
            return [edge for node in nodes for edge in self._edited(node, relation, backwards)]
        by_key: dict[str, list[str]] = {}
        for node in nodes:
            by_key.setdefault(key(node), []).append(node)
        return [
            (node, name, other)
            for found, end, name, other, origin in self._store.facts.hop(by_key, relation, backwards=backwards)
            for node in by_key[found]
            if end == node or self._is_spelling(end, node, origin)
        ]

    def _is_spelling(self, end: str, node: str, origin: str) -> bool:
        is_other_import = origin == "import" and key(end) == key(node) and self._is_imported(node)
        return end == node or (bool(key(node)) and not is_other_import)

    def _edited(self, node: str, relation: str | None, backwards: bool) -> list[tuple[str, str, str]]:
        """A superseded fact gives way to the edit's value under its own relation too."""
        log, found = self._log, []
        facts = [(fact, fact.relation) for fact in log.facts(log.identity.written_as(node))]
        for correction in log.live():
            facts += [(correction.claim, name) for name in correction.relations[1:]]
        for spelling, is_meant in log.identity.senses(node):
            with self._store.database.scoped(is_meant):
                stored = log.in_force(fact for _, fact in self._store.facts.touching([key(spelling)]))
            facts += [(fact, fact.relation) for fact in stored]
        names = log.identity.written_as(node)
        for fact, name in facts:
            end, other = (fact.value, fact.subject) if backwards else (fact.subject, fact.value)
            is_asked = fact.state == "asserted" and relation in (None, name)
            if is_asked and key(end) in names and self._is_spelling(end, node, fact.origin):
                found.append((node, name, log.identity.meaning(other, _document(fact))))
        return found


def _document(fact: Fact) -> str | None:
    return fact.sources[0].document if fact.sources else None
