"""KG-Agent's 13 tools, and those that it lacks. No tool falls back silently: a failure is a CallError."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter

from facthop.methods.kg_agent.calls import COMPARISONS, EXISTS, EXTREMES, CallError, Operator
from facthop.methods.kg_agent.comparison import order_of, ordered, passes, settled
from facthop.methods.kg_agent.graphs.protocol import TYPE_RELATIONS, Edge, Graph
from facthop.methods.kg_agent.sets import Hop, NodeSet
from facthop.models.protocols import Ranker, Triple
from facthop.text.values import in_iso_form

_TWO_WAYS = re.compile(r"\d[.,]\d{3}\b|\d[/-]\d\d?[/-]\d")
_RETRIEVED = 10
_MAX_NAMESAKES = 20


@dataclass(frozen=True)
class Relations:
    outgoing: tuple[str, ...]
    incoming: tuple[str, ...]


@dataclass(frozen=True)
class Scalar:
    """A count or a yes or no, and the members that support it."""

    value: int | bool
    basis: NodeSet


class Toolbox:
    """Every public method is a tool. Its annotations say what a call must give it, and its docstring what it does."""

    def __init__(self, graph: Graph, question: str, ranker: Callable[[], Ranker], most: int) -> None:
        self._graph, self._question, self._ranker, self._most = graph, question, ranker, most

    def get_relation(self, entities: NodeSet) -> Relations:
        """The relations on the edges that leave the entities, and on those that arrive."""
        return Relations(*(tuple(sorted(self._graph.relations(entities.members, backwards=b))) for b in (False, True)))

    def get_head_entity(self, entities: NodeSet, relation: str) -> NodeSet:
        """Every h with (h, relation, e) for some e of the entities."""
        return self._hop(entities, relation, backwards=True)

    def get_tail_entity(self, entities: NodeSet, relation: str) -> NodeSet:
        """Every t with (e, relation, t) for some e of the entities."""
        return self._hop(entities, relation, backwards=False)

    def get_entity_by_type(self, kind: str) -> NodeSet:
        """All instances of the type."""
        start = NodeSet(frozenset([kind]))
        return self.union([self._hop(start, relation, backwards=True) for relation in TYPE_RELATIONS])

    def get_entity_by_constraint(
        self, entities: NodeSet, relation: str, test: Operator, value: str | None = None
    ) -> NodeSet:
        """The entities with a value of the relation that passes. argmax, argmin and exists take no value."""
        return _picked(
            entities, relation, self._passing(self._edges(entities.members, relation), relation, test, value)
        )

    def get_candidate_entity(self, mention: str) -> NodeSet:
        """The entities that the words may name."""
        return NodeSet(frozenset(chain(*self._graph.senses([mention]).get(mention, []))))

    def count(self, entities: NodeSet) -> Scalar:
        """How many there are."""
        return Scalar(len(entities.members), entities)

    def intersect(self, sets: Sequence[NodeSet]) -> NodeSet:
        """The members of all the sets."""
        return NodeSet(frozenset.intersection(*(each.members for each in sets)), tuple(sets))

    def union(self, sets: Sequence[NodeSet]) -> NodeSet:
        """The members of any of the sets."""
        members = frozenset.union(*(each.members for each in sets))
        self._check_size(members)
        return NodeSet(members, tuple(sets))

    def judge(self, entities: NodeSet, relation: str, test: Operator, value: str) -> Scalar:
        """Whether some value of the relation passes."""
        if not (edges := self._edges(entities.members, relation)):
            raise CallError(f"They have no {relation!r}, so there is nothing to judge.")
        passing = self._passing(edges, relation, test, value)
        return Scalar(bool(passing), _picked(entities, relation, passing or edges))

    def end(self, answer: NodeSet | Scalar) -> NodeSet | Scalar:
        """Gives the answer, and stops."""
        return answer

    def retrieve_relation(self, relations: Relations) -> Relations:
        """The few that bear most on the question."""
        names = sorted({*relations.outgoing, *relations.incoming})
        scores = dict(zip(names, self._scores(list(map(_in_words, names))), strict=True))
        best = sorted(names, key=lambda name: -scores[name])[:_RETRIEVED]
        return Relations(*(tuple(n for n in best if n in side) for side in (relations.outgoing, relations.incoming)))

    def disambiguate_entity(self, entities: NodeSet) -> NodeSet:
        """The one whose relations fit the question best."""
        if not 0 < len(nodes := sorted(entities.members)) <= _MAX_NAMESAKES:
            raise CallError(f"There are {len(nodes)} entities. Give from 1 to {_MAX_NAMESAKES}.")
        around = (self.retrieve_relation(self.get_relation(NodeSet(frozenset([node])))) for node in nodes)
        texts = [
            f"{self._graph.label(node)}: {', '.join(map(_in_words, near.outgoing + near.incoming))}"
            for node, near in zip(nodes, around, strict=True)
        ]
        scores = self._scores(texts)
        return NodeSet(frozenset([nodes[scores.index(max(scores))]]), (entities,))

    def difference(self, entities: NodeSet, others: NodeSet) -> NodeSet:
        """The entities that are not among the others."""
        return NodeSet(entities.members - others.members, (entities,))

    def exclude_origin(self, entities: NodeSet, earlier: NodeSet) -> NodeSet:
        """Drops each entity that was reached only from itself in the earlier set, as no one is their own sibling."""
        own = {
            member for member in entities.members & earlier.members if entities.origins({member}, earlier) == {member}
        }
        return NodeSet(entities.members - own, (entities,))

    def top_k(self, entities: NodeSet, relation: str, order: Operator, count: int) -> NodeSet:
        """The entities with the largest (argmax) or smallest (argmin) values. A tie for the last place is kept."""
        if order.symbol not in EXTREMES or count < 1:
            raise CallError("top_k takes argmax or argmin, and a count from 1 up.")
        edges = self._edges(entities.members, relation)
        return _picked(entities, relation, _extreme(edges, order.symbol, count, self._beside(edges, relation)))

    def most_common(self, entities: NodeSet) -> NodeSet:
        """Of the entities that a hop gave, those that it reached from the most others."""
        if not entities.hop:
            raise CallError("most_common takes the result of get_tail_entity or get_head_entity.")
        counts = {member: len(starts) for member, starts in entities.hop.starts_of.items()}
        most = max(counts.values(), default=0)
        return NodeSet(frozenset(member for member, count in counts.items() if count == most), (entities,))

    def get_entity_by_value(self, relation: str, test: Operator, value: str | None = None) -> NodeSet:
        """As get_entity_by_constraint, among all the graph's entities."""
        return _picked(None, relation, self._passing(self._edges(None, relation), relation, test, value))

    def filter_values(self, values: NodeSet, test: Operator, value: str | None = None) -> NodeSet:
        """The members that pass themselves."""
        passing = _passing([(member, member) for member in values.members], test, value)
        return NodeSet(frozenset(member for member, _ in passing), (values,))

    def verify(self, values: NodeSet, test: Operator, value: str) -> Scalar:
        """Whether some member passes itself."""
        if not values.members:
            raise CallError("The set is empty, so there is nothing to verify.")
        passing = self.filter_values(values, test, value)
        return Scalar(bool(passing.members), passing if passing.members else values)

    def get_relation_between(self, heads: NodeSet, tails: NodeSet) -> NodeSet:
        """The names of the relations that lead from one of the heads to one of the tails."""
        leaving = self._graph.relations(heads.members, backwards=False)
        reasons = {
            relation: [
                (head, relation, tail) for head, tail in self._edges(heads.members, relation) if tail in tails.members
            ]
            for relation in leaving & self._graph.relations(tails.members, backwards=True)
        }
        return NodeSet(frozenset(relation for relation, found in reasons.items() if found), reasons=reasons)

    def filter_by_qualifier(
        self, entities: NodeSet, qualifier: str, test: Operator, value: str | None = None
    ) -> NodeSet:
        """Of the entities that a hop or a constraint gave, those whose fact has a qualifier that passes."""
        found = [
            (member, triple, given) for member, triple, name, given in self._qualified(entities) if name == qualifier
        ]
        passing = set(_passing([(member, given) for member, _, given in found], test, value))
        reasons: dict[str, list[Triple]] = {}
        for member, triple, given in found:
            reasons |= {member: [*reasons.get(member, ()), triple]} if (member, given) in passing else {}
        return NodeSet(frozenset(reasons), (entities,), reasons=reasons)

    def get_qualifier(self, entities: NodeSet, qualifier: str) -> NodeSet:
        """The qualifier's values on the facts by which a hop or a constraint gave the entities."""
        reasons: dict[str, list[Triple]] = {}
        for member, _, name, given in self._qualified(entities):
            reasons |= {given: [*reasons.get(given, ()), *entities.support([member])]} if name == qualifier else {}
        return NodeSet(frozenset(reasons), reasons=reasons)

    def _qualified(self, entities: NodeSet) -> list[tuple[str, Triple, str, str]]:
        facts = [(member, triple) for member in sorted(entities.members) for triple in entities.last_facts(member)]
        if entities.members and not facts:
            raise CallError("Qualifiers belong to facts, so give the result of a hop or of a constraint.")
        return [(member, triple, *pair) for member, triple in facts for pair in self._graph.qualifiers(triple)]

    def _hop(self, entities: NodeSet, relation: str, *, backwards: bool) -> NodeSet:
        edges = self._edges(entities.members, relation, backwards=backwards)
        return NodeSet(frozenset(map(itemgetter(1), edges)), (entities,), Hop(relation, backwards, edges))

    def _edges(self, nodes: Collection[str] | None, relation: str, *, backwards: bool = False) -> list[Edge]:
        edges = self._graph.edges(nodes, relation, self._most, backwards=backwards)
        self._check_size(edges)
        return edges

    def _passing(self, edges: list[Edge], relation: str, test: Operator, value: str | None) -> list[Edge]:
        return _passing(edges, test, value, self._beside(edges, relation))

    def _beside(self, edges: list[Edge], relation: str) -> list[str]:
        """Where these values may not show how they are written, others of the relation do."""
        return self._graph.sample(relation) if any(_TWO_WAYS.search(end) for _, end in edges) else []

    def _check_size(self, items: Collection[object]) -> None:
        if len(items) > self._most:
            raise CallError(f"That gives more than {self._most} results. Start from a smaller set.")

    def _scores(self, texts: list[str]) -> list[float]:
        return self._ranker().score(self._question, texts) if len(texts) > 1 else [0.0] * len(texts)


def _in_words(relation: str) -> str:
    return relation.replace(".", " ").replace("_", " ")


def _passing(edges: list[Edge], test: Operator, value: str | None, beside: Collection[str] = ()) -> list[Edge]:
    if (test.symbol in COMPARISONS) != (value is not None):
        raise CallError(f"{test.symbol} takes {'a' if value is None else 'no'} value.")
    if value is None:
        return sorted(edges) if test.symbol == EXISTS else _extreme(edges, test.symbol, 1, beside)
    dates = _forms({end for _, end in edges}, value, beside) if order_of([value]) else {}
    return sorted(edge for edge in edges if passes(dates.get(edge[1], edge[1]), test.symbol, dates.get(value, value)))


def _forms(ends: set[str], wanted: str, beside: Collection[str]) -> dict[str, str]:
    """The question's date is read as the graph's are, and its number as English."""
    return settled({wanted, *ends} if in_iso_form([wanted]) else ends, beside)


def _extreme(edges: list[Edge], symbol: str, count: int, beside: Collection[str]) -> list[Edge]:
    """The nodes with the extreme values. A node with several is placed by its best."""
    if not edges:
        return []
    dates = settled({value for _, value in edges}, beside)
    orders = ordered(dates.get(value, value) for _, value in edges)
    orders |= {text: orders[form] for text, form in dates.items() if form in orders}
    ranked = sorted(
        (e for e in sorted(edges) if e[1] in orders), key=lambda e: orders[e[1]], reverse=symbol == "argmax"
    )
    best: dict[str, Edge] = {}
    for edge in ranked:
        best.setdefault(edge[0], edge)
    places = list(best.values())
    return [
        edge for place, edge in enumerate(places) if place < count or orders[edge[1]] == orders[places[count - 1][1]]
    ]


def _picked(parent: NodeSet | None, relation: str, edges: list[Edge]) -> NodeSet:
    reasons: dict[str, list[Triple]] = {}
    for node, value in edges:
        reasons.setdefault(node, []).append((node, relation, value))
    return NodeSet(frozenset(reasons), (parent,) if parent else (), reasons=reasons)
