"""Turn documents into a knowledge base of facts, and answer multi-hop questions with citations."""

from facthop.errors import FacthopError, InputError, ModelError, StoreError
from facthop.knowledge_base import KnowledgeBase
from facthop.records import (
    AddReport,
    Ambiguity,
    Answer,
    Conflict,
    Contradiction,
    Document,
    Edit,
    EditReport,
    ExtractReport,
    Fact,
    Hit,
    ImportReport,
    Passage,
    Problem,
    Rename,
    Route,
    Source,
    Step,
)

__version__ = "0.1.0"

__all__ = [
    "AddReport",
    "Ambiguity",
    "Answer",
    "Conflict",
    "Contradiction",
    "Document",
    "Edit",
    "EditReport",
    "ExtractReport",
    "Fact",
    "FacthopError",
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
