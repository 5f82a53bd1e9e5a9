"""A graph of typed nodes, as G-Reasoner's data set folders hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

ATTRIBUTE, ENTITY, DOCUMENT, COMMUNITY = "attribute", "entity", "document", "community"
MENTIONED_IN, EQUIVALENT = "is_mentioned_in", "equivalent"


@dataclass(frozen=True)
class Node:
    """A node, or with no type a relation. `key` is unique; `name` need not be. Where a passage's key and name only say
    where it is, models read its `title` in their place."""

    key: str
    name: str
    type: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)
    title: str = ""


@dataclass(frozen=True)
class NodeGraph:
    """Typed nodes and their edges. A row of `edges` numbers a source, a relation and a target."""

    nodes: list[Node]
    relations: list[Node]
    edges: NDArray[np.int64]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {node.key: number for number, node in enumerate(self.nodes)}

    @cached_property
    def types(self) -> NDArray[np.str_]:
        return np.array([node.type for node in self.nodes], np.str_)

    def of_type(self, kind: str) -> NDArray[np.int64]:
        return np.flatnonzero(self.types == kind)

    def between(self, source_type: str, target_type: str) -> NDArray[np.int64]:
        from_source, to_target = (
            (self.types == source_type)[self.edges[:, 0]],
            (self.types == target_type)[self.edges[:, 2]],
        )
        return self.edges[np.flatnonzero(from_source & to_target)]

    @cached_property
    def mentions(self) -> NDArray[np.int64]:
        """Each entity with each document that it has an edge to, once."""
        return np.unique(self.between(ENTITY, DOCUMENT)[:, ::2], axis=0)

    def mentioned_in(self, documents: Sequence[int]) -> list[int]:
        """The entities of these documents."""
        entities: list[int] = np.unique(self.mentions[np.isin(self.mentions[:, 1], documents), 0]).tolist()
        return entities

    @cached_property
    def specificity(self) -> NDArray[np.float32]:
        """1 over the number of documents that mention a node, or 0 if none does."""
        counts = np.bincount(self.mentions[:, 0], minlength=len(self.nodes))
        return ((counts > 0) / np.maximum(counts, 1)).astype(np.float32)
