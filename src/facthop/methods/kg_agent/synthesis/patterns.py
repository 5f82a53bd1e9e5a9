"""A query as a pattern of edges with conditions on its nodes: what annotated queries are read into."""

from dataclasses import dataclass

from facthop.errors import FacthopError


class UnsupportedError(FacthopError):
    """A query says something that no program says exactly. It is refused, and never run with a clause left out."""


@dataclass(frozen=True)
class Unknown:
    name: str


@dataclass(frozen=True)
class Constant:
    text: str
    is_literal: bool = False


Term = Unknown | Constant
Link = tuple[Term, str, Term]


@dataclass(frozen=True)
class Compare:
    symbol: str
    value: Constant


@dataclass(frozen=True)
class Either:
    options: tuple["Condition", ...]


@dataclass(frozen=True)
class Not:
    condition: "Condition"


@dataclass(frozen=True)
class Pattern:
    """As a condition on a node, it holds if the node can take its place in it. `apart` lists unknowns that differ."""

    links: tuple[Link, ...] = ()
    conditions: tuple[tuple[Unknown, "Condition"], ...] = ()
    apart: tuple[tuple[Unknown, Unknown], ...] = ()

    def __add__(self, other: "Pattern") -> "Pattern":
        return Pattern(self.links + other.links, self.conditions + other.conditions, self.apart + other.apart)

    @property
    def unknowns(self) -> set[Unknown]:
        return {end for link in self.links for end in link[::2] if isinstance(end, Unknown)}


Condition = Compare | Either | Not | Pattern


@dataclass(frozen=True)
class Ordering:
    by: Unknown
    is_descending: bool
    limit: int = 1
    offset: int = 0


@dataclass(frozen=True)
class Query:
    """The answers of all the `options` together."""

    answer: Unknown
    options: tuple[Pattern, ...]
    ordering: Ordering | None = None
    is_count: bool = False
