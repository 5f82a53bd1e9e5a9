"""Turns a tree-shaped pattern into a program.

Each node's set comes from its neighbours. A branch that holds a constant is walked from that constant, the longest
one first, as the reasoning chain. Any other branch is a test: the program walks out, filters, and walks back.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from facthop.methods.kg_agent.calls import EXISTS, Argument, Call, Nodes, Operator, Program, Variable, hop_tool
from facthop.methods.kg_agent.graphs.protocol import TYPE_RELATIONS
from facthop.methods.kg_agent.synthesis.patterns import (
    Compare,
    Condition,
    Constant,
    Either,
    Link,
    Not,
    Ordering,
    Pattern,
    Query,
    Term,
    Unknown,
    UnsupportedError,
)


def from_path(topic: str, relations: Sequence[tuple[str, bool]], *, leaves_topic_after: int | None = None) -> Program:
    """A chain of `(relation, is it followed backwards)`. Some data sets drop the topic after a number of hops."""
    writer = Writer()
    current: Nodes = topic
    for hops, (relation, backwards) in enumerate(relations, 1):
        current = writer.hop(current, relation, backwards=backwards)
        current = writer.call("difference", current, topic) if hops == leaves_topic_after else current
    return writer.ended(current)


def from_query(query: Query) -> Program:
    writer = Writer()
    trees = [_Tree(writer, pattern, query.answer) for pattern in query.options]
    if query.ordering:
        answer = _ordered(writer, trees, query.answer, query.ordering)
    else:
        answer = writer.joined("union", [tree.solve(query.answer) for tree in trees])
    return writer.ended(writer.call("count", answer) if query.is_count else answer)


class Writer:
    """Collects the calls of a program, and reuses the result of one that was made before."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, tuple[Argument, ...]], Variable] = {}

    def call(self, tool: str, *arguments: Argument) -> Variable:
        return self._made.setdefault((tool, arguments), Variable(f"v{len(self._made)}"))

    def hop(self, nodes: Nodes, relation: str, *, backwards: bool) -> Variable:
        return self.call(hop_tool(backwards), nodes, relation)

    def joined(self, tool: str, sets: Sequence[Nodes]) -> Nodes:
        distinct = tuple(dict.fromkeys(sets))
        return distinct[0] if len(distinct) == 1 else self.call(tool, distinct)

    def ended(self, answer: Nodes) -> Program:
        calls = (Call(tool, arguments, target.name) for (tool, arguments), target in self._made.items())
        return (*calls, Call("end", (answer,)))


class _Branch(NamedTuple):
    """A link as seen from one end. It is `outgoing` if that end is its subject."""

    link: Link
    other: Term
    outgoing: bool

    @property
    def relation(self) -> str:
        return self.link[1]


class _Tree:
    """`fixed` has the nodes whose sets are already known, and `implied` the links that need no test of their own."""

    def __init__(self, writer: Writer, pattern: Pattern, root: Unknown) -> None:
        self._writer, self.pattern, self._links = writer, pattern, list(dict.fromkeys(pattern.links))
        self.fixed: dict[Unknown, Nodes] = {}
        self.implied: set[Link] = set()
        self._sent: dict[tuple[Unknown, Link | None], Nodes] = {}
        between = sum(all(isinstance(end, Unknown) for end in link[::2]) for link in self._links)
        mentioned = {root, *(node for node, _ in pattern.conditions), *(n for pair in pattern.apart for n in pair)}
        if not mentioned <= pattern.unknowns | {root} or between >= len(pattern.unknowns | {root}):
            raise UnsupportedError("its pattern has a cycle, or a condition on a variable that it never binds")
        if {branch.link for _, branch in self._walk(root, None)} != {*self._links}:
            raise UnsupportedError("its pattern has a cycle or falls into parts")
        if len({frozenset(pair) for pair in pattern.apart}) > 1:
            raise UnsupportedError("it keeps several pairs of variables apart")
        self._is_apart = False

    def branches(self, node: Unknown, but: Link | None = None) -> list[_Branch]:
        links = (link for link in self._links if link != but and node in link[::2])
        return [_Branch(link, link[2] if link[0] == node else link[0], link[0] == node) for link in links]

    def _walk(self, node: Unknown, but: Link | None, depth: int = 1) -> Iterator[tuple[int, _Branch]]:
        for branch in self.branches(node, but) if depth <= len(self._links) else ():
            yield depth, branch
            if isinstance(branch.other, Unknown):
                yield from self._walk(branch.other, branch.link, depth + 1)

    def _strength(self, branch: _Branch) -> tuple[int, bool, int]:
        """How well the branch starts a chain: an entity, then a literal or a range, then a type."""
        beyond = self._walk(branch.other, branch.link, 2) if isinstance(branch.other, Unknown) else ()
        # Annotators write the topic entity as a subject, and what narrows it down as an object.
        found = [(1, branch), *beyond]
        return max((self._anchor(b), not b.outgoing and isinstance(b.other, Constant), depth) for depth, b in found)

    def _anchor(self, branch: _Branch) -> int:
        if isinstance(branch.other, Unknown):
            return 3 if self._given(branch.other) else 2 if self._as_test(branch) not in (None, _HAS_ANY) else 0
        return 2 if branch.other.is_literal else 1 if branch.relation in TYPE_RELATIONS else 3

    def _given(self, node: Unknown) -> list[Nodes]:
        """The sets that the node is known to lie in, whatever its links."""
        return [self.fixed[node]] if node in self.fixed else []

    def _conditions(self, node: Unknown) -> list[Condition]:
        return [condition for about, condition in self.pattern.conditions if about == node]

    def _as_test(self, branch: _Branch) -> tuple[Argument, ...] | None:
        """The operator and value with which one call covers the whole branch, if one does."""
        other = branch.other
        if not branch.outgoing:
            return None
        if isinstance(other, Constant):
            return Operator("="), other.text
        is_leaf = not self.branches(other, branch.link) and other not in self.fixed
        if not is_leaf or any(other in pair for pair in self.pattern.apart):
            return None
        match self._conditions(other):
            case []:
                return _HAS_ANY
            case [Compare(symbol, value)]:
                return Operator(symbol), value.text
        return None

    def solve(self, node: Unknown) -> Nodes:
        self._is_apart, self._sent = False, {}
        found = self._solved(node, None, None)
        if self.pattern.apart and not self._is_apart:
            raise UnsupportedError("it keeps apart two variables that do not follow each other on its chain")
        return found

    def narrowed(self, node: Unknown, start: Nodes) -> Nodes:
        if self.pattern.apart:
            raise UnsupportedError("it keeps two variables apart inside a condition")
        return self._solved(node, None, start)

    def _solved(self, node: Unknown, but: Link | None, start: Nodes | None) -> Nodes:
        """The node's set, as far as the tree on this side of `but` decides it."""
        writer, sets = self._writer, ([] if start is None else [start]) + self._given(node)
        current = writer.joined("intersect", sets) if sets else None
        for branch in sorted(self.branches(node, but), key=self._strength, reverse=True):
            test = self._as_test(branch)
            if current is not None and branch.link in self.implied:
                continue
            if current is not None and test:
                current = writer.call("get_entity_by_constraint", current, branch.relation, *test)
            else:
                arrived = self._arriving(node, branch, current, test)
                current = arrived if current is None else writer.joined("intersect", [current, arrived])
        if current is None:
            raise UnsupportedError("it has no constant to start from")
        for condition in self._conditions(node):
            current = self._meeting(node, current, condition)
        self._sent[node, but] = current
        return current

    def _arriving(
        self, node: Unknown, branch: _Branch, current: Nodes | None, test: tuple[Argument, ...] | None
    ) -> Nodes:
        writer, other, anchor = self._writer, branch.other, self._strength(branch)[0]
        if test and anchor != 3:
            if anchor == 1:
                return writer.call("get_entity_by_type", test[1])
            return writer.call("get_entity_by_value", branch.relation, *test)
        if isinstance(other, Constant):
            return writer.hop(other.text, branch.relation, backwards=branch.outgoing)
        walks_out = current is not None and anchor < 3
        out = writer.hop(current, branch.relation, backwards=not branch.outgoing) if current and walks_out else None
        arrived = writer.hop(self._solved(other, branch.link, out), branch.relation, backwards=branch.outgoing)
        for partner in (one for pair in self.pattern.apart for one, two in (pair, pair[::-1]) if two == node):
            if earlier := self._on_chain(partner, branch):
                arrived, self._is_apart = writer.call("exclude_origin", arrived, earlier), True
        return arrived

    def _on_chain(self, partner: Unknown, branch: _Branch) -> Nodes | None:
        """The partner's set, if every node from it to here takes its members from it by a hop."""
        other = branch.other
        if not isinstance(other, Unknown):
            return None
        if other == partner:
            return self._sent[other, branch.link]
        return next(filter(None, (self._on_chain(partner, b) for b in self.branches(other, branch.link))), None)

    def _meeting(self, node: Unknown, current: Nodes, condition: Condition) -> Nodes:
        writer = self._writer
        match condition:
            case Compare("!=", Constant(text, False)):
                return writer.call("difference", current, text)
            case Compare(symbol, value):
                return writer.call("filter_values", current, Operator(symbol), value.text)
            case Either(options) if names := _entities_listed(options):
                return writer.call("intersect", (current, writer.joined("union", names)))
            case Either(options):
                return writer.joined("union", [self._meeting(node, current, option) for option in options])
            case Not(inner):
                return writer.call("difference", current, self._meeting(node, current, inner))
        return _Tree(writer, condition, node).narrowed(node, current)


_HAS_ANY = (Operator(EXISTS),)


def _entities_listed(options: Sequence[Condition]) -> list[str]:
    """The entities, if every option is to be one of them."""
    names = [o.value.text for o in options if isinstance(o, Compare) and o.symbol == "=" and not o.value.is_literal]
    return names if len(names) == len(options) else []


def _ordered(writer: Writer, trees: list[_Tree], answer: Unknown, ordering: Ordering) -> Nodes:
    """Finds the nodes that hold the best value among all the solutions, and then the answers that go with those."""
    order = Operator("argmax" if ordering.is_descending else "argmin")
    is_first = (ordering.limit, ordering.offset) == (1, 0)
    ways = {branch for tree in trees for branch in tree.branches(ordering.by)}
    way = next(iter(ways), None)
    is_bare = len(ways) == 1 and not any(ordering.by in dict(tree.pattern.conditions) for tree in trees)
    if not (is_bare and way and not way.outgoing and isinstance(way.other, Unknown) and ordering.by != answer):
        if not is_first:
            raise UnsupportedError("it takes later places of an order that is not its answers' own")
        by, values = ordering.by, writer.joined("union", [tree.solve(ordering.by) for tree in trees])
        best: Nodes = writer.call("filter_values", values, order)
    else:
        by = way.other
        for tree in trees:
            tree.implied.add(way.link)  # whatever holds the best value has one
        holders = writer.joined("union", [tree.solve(by) for tree in trees])
        if is_first:
            best = writer.call("get_entity_by_constraint", holders, way.relation, order)
        elif by != answer:
            raise UnsupportedError("it takes later places of an order that is not its answers' own")
        else:
            best = writer.call("top_k", holders, way.relation, order, ordering.offset + ordering.limit)
            if ordering.offset:
                best = writer.call(
                    "difference", best, writer.call("top_k", holders, way.relation, order, ordering.offset)
                )
    if by == answer:
        return best
    for tree in trees:
        tree.fixed[by] = best
    return writer.joined("union", [tree.solve(answer) for tree in trees])
