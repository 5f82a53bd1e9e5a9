"""What a graph file holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from facthop.records import Document, Edit, Fact, Passage

Triple = tuple[str, str, str]


@dataclass(frozen=True)
class StoredPassage:
    """A passage with its facts. `listed` are the facts of its lists and fields, which no extractor gave."""

    passage: Passage
    extractor: str | None = None
    facts: tuple[Fact, ...] = ()
    listed: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class StoredDocument:
    """A document with its passages. `passages` is None where the file gives only the text."""

    document: Document
    digest: str
    passages: list[StoredPassage] | None


@dataclass(frozen=True)
class Excerpt:
    """Characters of the document at this place in `Graph.documents`."""

    document: int
    start: int
    end: int


@dataclass(frozen=True)
class Claim:
    """A triple that another tool read in these excerpts. One that is not directed may be turned round."""

    triple: Triple
    excerpts: tuple[Excerpt, ...]
    is_directed: bool = True


@dataclass
class Graph:
    """The content of a graph file. `triples` are facts with no source. Only some formats hold documents, edits,
    qualifiers, or a `tool`'s claims."""

    triples: list[Triple] = field(default_factory=list)
    documents: list[StoredDocument] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    tool: str = ""
    qualifiers: dict[Triple, list[tuple[str, str]]] = field(default_factory=dict)

    @classmethod
    def of(cls, facts: Iterable[Fact]) -> "Graph":
        """The facts as bare triples."""
        return cls(sorted({(fact.subject, relation_with_state(fact), fact.value) for fact in facts}))


def relation_with_state(fact: Fact) -> str:
    """The relation, as "manager (former)" if the fact is not asserted. A bare triple would assert it."""
    return fact.relation if fact.state == "asserted" else f"{fact.relation} ({fact.state})"
