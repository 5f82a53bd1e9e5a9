"""What the tools and planners ask of a graph."""

from collections.abc import Collection, Mapping
from typing import Protocol

from facthop.models.protocols import Triple
from facthop.records import Step

Edge = tuple[str, str]
"""The node that a hop leaves, and the one that it reaches."""
Sense = tuple[str, ...]
"""The nodes that are one thing under a name, such as its spellings."""

IN_TABLE = "(row of)"
TYPE_RELATIONS = (IN_TABLE, "type", "instance of", "is a", "type.object.type", "P31")


class Graph(Protocol):
    """Nodes and relations are strings. A method that takes `most` may stop once it has more than that."""

    def relations(self, nodes: Collection[str] | None, *, backwards: bool) -> set[str]:
        """Those on the edges that leave the nodes or, backwards, that arrive at them. With None, all it can list.
        A relation whose edges were edited away may still be listed."""

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        """The relation's edges from these nodes, or from any."""

    def senses(self, phrases: Collection[str]) -> Mapping[str, list[Sense]]:
        """The things that each phrase may name. One that names nothing is left out."""

    def types(self) -> Mapping[str, set[str]]:
        """The types that it can list, each with the relations of its instances."""

    def sample(self, relation: str) -> list[str]:
        """A few of the relation's values."""

    def qualifiers(self, triple: Triple) -> list[tuple[str, str]]:
        """The names and values that qualify a fact, such as when it held."""

    def label(self, node: str) -> str:
        """The node's name for people."""

    def cite(self, triple: Triple) -> Step:
        """The fact behind an edge, with its source."""
