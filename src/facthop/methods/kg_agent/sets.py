"""The sets that a program computes. Each remembers how, so that any member can show the triples behind it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from facthop.methods.kg_agent.graphs.protocol import Edge
from facthop.models.protocols import Triple


@dataclass(frozen=True)
class Hop:
    relation: str
    backwards: bool
    edges: list[Edge]

    def triple(self, start: str, end: str) -> Triple:
        return (end, self.relation, start) if self.backwards else (start, self.relation, end)

    @cached_property
    def starts_of(self) -> dict[str, list[str]]:
        starts: dict[str, list[str]] = {}
        for start, end in self.edges:
            starts.setdefault(end, []).append(start)
        return starts


@dataclass(frozen=True, eq=False)
class NodeSet:
    """A set of nodes, with how it was reached. With a `hop`, the members were reached from the one parent; otherwise
    they were picked from the parents. `reasons` has the triples by which members passed a test."""

    members: frozenset[str]
    parents: tuple["NodeSet", ...] = ()
    hop: Hop | None = None
    reasons: Mapping[str, list[Triple]] = field(default_factory=dict)

    def support(self, members: Collection[str]) -> list[Triple]:
        """The triples on every way to these members, from the program's start on."""
        seen: dict[NodeSet, set[str]] = {}

        def walk(here: NodeSet, wanted: set[str]) -> Iterator[Triple]:
            wanted = (wanted & here.members) - seen.setdefault(here, set())
            seen[here] |= wanted
            for parent in here.parents if wanted else ():
                yield from walk(parent, here._before(wanted))
            for member in sorted(wanted):
                if here.hop:
                    yield from (here.hop.triple(start, member) for start in sorted(here.hop.starts_of[member]))
                yield from here.reasons.get(member, ())

        return list(dict.fromkeys(walk(self, set(members))))

    def rests_on_facts(self) -> bool:
        """Whether a hop or a test lies behind every member."""
        return self._supported() == self.members

    def _supported(self) -> frozenset[str]:
        if self.hop:
            return self.members
        return self.members & frozenset(self.reasons).union(*(parent._supported() for parent in self.parents))

    def last_facts(self, member: str) -> list[Triple]:
        """The triples of the latest hop or test that gave the member."""
        if self.hop:
            return [self.hop.triple(start, member) for start in self.hop.starts_of[member]]
        earlier = (parent.last_facts(member) for parent in self.parents if member in parent.members)
        return self.reasons.get(member) or next(filter(None, earlier), [])

    def origins(self, members: set[str], earlier: "NodeSet") -> set[str]:
        """The members of an earlier set that these were reached from."""
        members = members & self.members
        if self is earlier or not members:
            return members
        before = self._before(members)
        return {origin for parent in self.parents for origin in parent.origins(before, earlier)}

    def _before(self, members: set[str]) -> set[str]:
        return {start for member in members for start in self.hop.starts_of[member]} if self.hop else members
