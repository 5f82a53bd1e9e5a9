"""Turn documents into a knowledge base of facts, and answer multi-hop questions with citations."""

from typing import TYPE_CHECKING

from facthop.errors import FacthopError, InputError, ModelError, StoreError
from facthop.records import (
    AddReport,
    Ambiguity,
    Answer,
    Computation,
    Conflict,
    Contradiction,
    Document,
    Edit,
    EditReport,
    ExtractReport,
    Fact,
    Grid,
    Hit,
    ImportReport,
    Passage,
    Problem,
    Rename,
    Route,
    Source,
    Step,
)

if TYPE_CHECKING:
    from facthop.knowledge_base import KnowledgeBase
else:

    def __getattr__(name: str) -> type:
        """KnowledgeBase is imported on first use, since a command that hands its question to a server needs none."""
        if name != "KnowledgeBase":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from facthop.knowledge_base import KnowledgeBase

        return KnowledgeBase

    def __dir__() -> list[str]:
        return [*globals(), "KnowledgeBase"]


__version__ = "0.1.0"

__all__ = [
    "AddReport",
    "Ambiguity",
    "Answer",
    "Computation",
    "Conflict",
    "Contradiction",
    "Document",
    "Edit",
    "EditReport",
    "ExtractReport",
    "Fact",
    "FacthopError",
    "Grid",
    "Hit",
    "ImportReport",
    "InputError",
    "KnowledgeBase",
    "ModelError",
    "Passage",
    "Problem",
    "Rename",
    "Route",
    "Source",
    "Step",
    "StoreError",
]
