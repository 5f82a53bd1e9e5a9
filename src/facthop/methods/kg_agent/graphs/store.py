"""The knowledge base as a graph for the tools."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import chain, filterfalse, groupby
from operator import itemgetter

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.graphs.names import Names
from facthop.methods.kg_agent.graphs.protocol import IN_TABLE, TYPE_RELATIONS, Edge, Sense
from facthop.methods.kg_agent.graphs.rows import Rows
from facthop.models.protocols import Triple
from facthop.records import Fact, Step
from facthop.store.store import Store
from facthop.text.words import key

_MAX_REMEMBERED = 1_000_000  # edges; a planner tries the same hops again and again
_READS_BEFORE_ALL = 50  # a relation that is followed this often is cheaper read whole
_MAX_TYPES = 2000
_SAMPLE = 20
_Touching = list[tuple[str, str, str]]
"""(node, relation, other end) for each fact."""


class _Edges(dict[str, tuple[Edge, ...]]):
    """One relation in one direction, by node. Once it is read whole, a node with another key has no edges."""

    reads = 0
    keys_with_edges: set[str] | None = None


class BaseGraph:
    """The facts that hold now, under the edits. One state and one scope of the file; make another after a change."""

    def __init__(self, store: Store, log: EditLog) -> None:
        self._store, self._log, self._is_restricted = store, log, store.database.is_restricted
        self._names = Names(store, log)
        self._samples = cache(lambda name: [end for end, _ in store.facts.ends_of(name, _SAMPLE, backwards=True)])
        self._ends = lru_cache(32)(self._possible_ends)
        self._facts = lru_cache(256)(self._facts_in_force)
        self._edges: defaultdict[tuple[str, bool], _Edges] = defaultdict(_Edges)
        self._relations: dict[bool, dict[str, frozenset[str]]] = {}
        self._senses: dict[str, list[Sense]] = {}
        self._remembered = 0

    def relations(self, nodes: Collection[str] | None, *, backwards: bool) -> set[str]:
        if nodes is None:
            return set(self._all_relations)
        self._make_room()
        known = self._relations.setdefault(backwards, {})
        if new := [node for node in nodes if node not in known]:
            found: dict[str, set[str]] = {node: set() for node in new}
            # A planner should find an edited relation empty, and not take the nearest one that is left.
            unedited = self._stored(new, None, backwards) if self._log.edits and not self._is_restricted else []
            for node, relation, _ in (*self._touching(new, None, backwards), *unedited):
                found[node].add(relation)
            known |= {node: frozenset(names) for node, names in found.items()}
            self._remembered += len(new)
        in_rows = () if backwards else (relation for _, relation, _ in self._through_rows(nodes))
        return set(in_rows).union(*set(map(known.__getitem__, nodes)))

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        nodes = self._ends(relation, most, backwards) if nodes is None else nodes
        self._make_room()
        known = self._edges[relation, backwards]
        if new := list(filterfalse(known.__contains__, nodes)):
            self._read_edges(known, new, relation, backwards)
        edges = list(chain.from_iterable(map(known.__getitem__, nodes)))
        if backwards or not self._rows.named:
            return edges
        in_rows = [(node, end) for node, name, end in self._through_rows(nodes) if name == relation]
        return list(dict.fromkeys(edges + in_rows))

    def senses(self, phrases: Collection[str]) -> Mapping[str, list[Sense]]:
        self._make_room()
        if new := {name for name in map(key, phrases) if name not in self._senses}:
            known = self._names.known_among(new)
            self._senses |= {name: self._with_rows(self._names.senses(name)) if name in known else [] for name in new}
            self._remembered += len(new)
        return {phrase: found for phrase in phrases if (found := self._senses[key(phrase)])}

    def types(self) -> Mapping[str, set[str]]:
        return self._types

    def sample(self, relation: str) -> list[str]:
        return self._samples(relation) or [end for _, end in self.edges(None, relation, _SAMPLE, backwards=False)]

    def qualifiers(self, triple: Triple) -> list[tuple[str, str]]:
        return self._store.facts.qualifiers(triple)

    def label(self, node: str) -> str:
        return self._rows.labels.get(node, node)

    def cite(self, triple: Triple) -> Step:
        subject, relation, value = triple
        for node in (subject, *self._rows.named.get(subject, ())):
            if step := self._rows.steps.get((node, relation, value)):
                return step
        fact = self._store.facts.stating(triple)
        if not fact or fact.origin == "table" or self._log.against(fact):
            fact = self._facts(subject, False).get((relation, value)) or self._facts(value, True)[relation, subject]
        return Step(fact, fact.sources[0] if fact.sources else None)

    def _read_edges(self, known: _Edges, nodes: list[str], relation: str, backwards: bool) -> None:
        found: dict[str, dict[Edge, None]] = {node: {} for node in nodes}
        if known.keys_with_edges is not None:
            nodes = [node for node in nodes if key(node) in known.keys_with_edges]
        for node, _, other in self._touching(nodes, relation, backwards) if nodes else ():
            found[node][node, other] = None
        known.reads += 1
        if known.reads == _READS_BEFORE_ALL and not (self._is_restricted or self._log.edits or self._rows.steps):
            hops = self._store.facts.all_imported_hops(relation, _MAX_REMEMBERED // 4, backwards=backwards)
            known.keys_with_edges = None if hops is None else {name for name, _, _ in hops}
            # Imported facts are distinct, so each node's edges need no set of their own to be gathered in.
            whole = sorted(map(itemgetter(1, 2), hops or ()), key=itemgetter(0))
            known |= {node: tuple(edges) for node, edges in groupby(whole, itemgetter(0)) if node not in found}
            self._remembered += 2 * len(whole)
        known |= {node: tuple(edges) for node, edges in found.items()}
        self._remembered += len(found) + sum(map(len, found.values()))

    @cached_property
    def _rows(self) -> Rows:
        return Rows(self._store.documents.rows(), self._log, self._names.node)

    @cached_property
    def _all_relations(self) -> frozenset[str]:
        edited = (fact.relation for fact in self._log.facts())
        return frozenset([*self._stored_relations, *edited, *chain(*self._rows.types.values())])

    @cached_property
    def _types(self) -> dict[str, set[str]]:
        types = dict(self._rows.types)
        for relation in self._all_relations.intersection(TYPE_RELATIONS) if self._store.database.in_scope(None) else ():
            for kind, some in self._store.facts.imported_types(relation, _MAX_TYPES, _SAMPLE).items():
                types[kind] = self.relations(some, backwards=False) - {relation}
        return types

    def _possible_ends(self, relation: str, most: int, backwards: bool) -> set[str]:
        ends = self._store.facts.ends_of(relation, most + 1, backwards=backwards)
        nodes = {self._names.node(end, None, is_imported=origin == "import") for end, origin in ends}
        nodes |= {self._names.node(fact.value if backwards else fact.subject, None) for fact in self._log.facts()}
        nodes |= {triple[2 * backwards] for triple in self._rows.steps if triple[1] == relation}
        return nodes - self._rows.totals

    def _make_room(self) -> None:
        if self._remembered > _MAX_REMEMBERED:
            self._edges, self._relations, self._senses, self._remembered = defaultdict(_Edges), {}, {}, 0

    def _with_rows(self, senses: list[Sense]) -> list[Sense]:
        return [(*sense, *(row for node in sense for row in self._rows.named.get(node, ()))) for sense in senses]

    def _through_rows(self, nodes: Collection[str]) -> Iterator[tuple[str, str, str]]:
        """A name also has the cells of the rows that it keys, unless those rows are in the set themselves."""
        rows = self._rows
        wanted = set(nodes) if rows.named else set()
        for name in sorted(filter(rows.named.__contains__, wanted)):
            for row in rows.named[name] if wanted.isdisjoint(rows.named[name]) else ():
                yield from ((name, r, end) for r, end in rows.links[False][row] if end != name and r != IN_TABLE)

    def _touching(self, nodes: Collection[str], relation: str | None, backwards: bool) -> _Touching:
        """The edges at these nodes. Only the nodes that an edit may bear on take the slow way."""
        stored = [] if self._is_restricted else self._stored(nodes, relation, backwards)
        if self._is_restricted or self._log.retracts_readings:
            near_edits = set(nodes)
        else:
            names = self._log.names
            near_edits = {node for node in nodes if key(node) in names} if names else set()
            near_edits |= {node for node, _, other in stored if key(other) in names} if names else set()
        found = [edge for edge in stored if edge[0] not in near_edits] if near_edits else stored
        for node in sorted(near_edits):
            found += [(node, name, end) for name, end in self._facts(node, backwards) if relation in (None, name)]
        links = self._rows.links[backwards]
        in_rows = ((node, name, other) for node in (nodes if links else ()) for name, other in links.get(node, ()))
        return found + [edge for edge in in_rows if edge[1] == relation or (relation is None and edge[1] != IN_TABLE)]

    def _stored(self, nodes: Collection[str], relation: str | None, backwards: bool) -> _Touching:
        by_key: dict[str, list[str]] = {}
        for node in nodes:
            by_key.setdefault(key(node), []).append(node)
        return [
            (node, name, other if origin == "import" else self._names.node(other, None))
            for found, end, name, other, origin in self._store.facts.hop(by_key, relation, backwards=backwards)
            for node in by_key[found]
            if origin != "table" and (end == node or self._names.is_spelling(end, node, origin))
        ]

    def _facts_in_force(self, node: str, backwards: bool) -> dict[tuple[str, str], Fact]:
        """By relation and other end, without the tables'. An edit stands under the stored relations that it means."""
        log, names = self._log, self._log.identity.written_as(node)
        found: dict[tuple[str, str], Fact] = {}
        facts: list[tuple[Fact, str]] = []
        for correction in log.live():
            if correction.claim not in self._rows.taken:
                own, *matched = correction.relations
                spelt = [name for name in self._stored_relations if key(name) == key(own)]
                facts += [(correction.claim, name) for name in [*spelt, *matched] or [own]]
        for spelling, is_meant in log.identity.senses(node):
            with self._store.database.scoped(is_meant):
                stored = log.in_force(fact for _, fact in self._store.facts.touching([key(spelling)], most=-1))
            facts += [(fact, fact.relation) for fact in stored if fact.origin != "table" and fact.state == "asserted"]
        for fact, name in facts:
            end, other = (fact.value, fact.subject) if backwards else (fact.subject, fact.value)
            if key(end) in names and self._names.is_spelling(end, node, fact.origin):
                document = fact.sources[0].document if fact.sources else None
                found.setdefault((name, self._names.node(other, document, is_imported=fact.origin == "import")), fact)
        return found

    @cached_property
    def _stored_relations(self) -> list[str]:
        return self._store.facts.relations()
