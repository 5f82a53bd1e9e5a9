"""The values that facthop returns."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from facthop.answer_html import as_html
from facthop.text.ids import HopWords, digest_of, fact_id, hop_id

Origin = Literal["text", "table", "import", "edit"]
State = Literal["asserted", "former", "denied", "proposed"]
Progress = Callable[[str, int, int], None]
"""Called during long work with the stage's name, the units done and the units in all."""

REASONERS = ("auto", "lookup", "agent", "graph", "ircot")
RETRIEVERS = ("graph", "hybrid", "dense", "keyword")


QUOTED = "quoted earlier message"
"""Ends the section path of the older mail that a mail quotes."""


@dataclass(frozen=True)
class Document:
    """A stored document. Every position in a passage or source counts characters of `text`."""

    name: str
    title: str
    text: str

    def to_dict(self) -> dict[str, Any]:
        """As `facthop documents --json` lists it."""
        return {"document": self.name, "title": self.title, "characters": len(self.text)}


@dataclass(frozen=True)
class Source:
    """The exact words that something rests on: `quote` is `text[start:end]` of the document.

    `section` is the document's title, then the headings and list parents above the words. `date` is when they were
    written, as an ISO day, month or year, or empty.
    """

    document: str
    start: int
    end: int
    quote: str
    page: int | None = None
    section: tuple[str, ...] = field(default=(), compare=False)
    date: str = field(default="", compare=False)

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return {**asdict(self), "section": list(self.section)}


def section_of(title: str, heading: str, parents: Iterable[str]) -> tuple[str, ...]:
    """A section path from its stored parts."""
    return tuple(part for part in (title, *heading.split(" / "), *parents) if part)


@dataclass(frozen=True)
class Passage:
    """Some sentences under one heading, or one table row, whose `(column, value)` cells start with its key.

    Where a list or table began before the passage, `parents` holds its lead-in and the items above. `date` is that of
    its document, dated section or quoted mail.
    """

    document: str
    start: int
    end: int
    text: str
    title: str
    heading: str = ""
    page: int | None = None
    cells: tuple[tuple[str, str], ...] = ()
    parents: tuple[str, ...] = ()
    date: str = ""

    @property
    def section(self) -> tuple[str, ...]:
        """The title, then the headings and list parents above the passage."""
        return section_of(self.title, self.heading, self.parents)

    @property
    def topic(self) -> str:
        """The nearest heading, or else the title."""
        return self.heading.rpartition(" / ")[2] or self.title or self.document

    @property
    def header(self) -> str:
        """The section path as one line."""
        return " / ".join(self.section)

    def source(self, start: int = 0, end: int | None = None) -> Source:
        """A citation of `text[start:end]`."""
        quote, first = self.text[start:end], self.start + start
        return Source(self.document, first, first + len(quote), quote, self.page, self.section, self.date)


@dataclass(frozen=True)
class Route:
    """A path from the question to a passage, as `(from, relation, to)` links.

    `weight` is how much it raises the passage's score; None where the question matches the passage itself.
    """

    links: tuple[tuple[str, str, str], ...]
    weight: float | None = None


@dataclass(frozen=True)
class Hit:
    """A search result. Scores compare only within one search.

    If edits override some of the passage's words, `corrected` is its text with those replaced or masked.
    `paths` is None unless an explanation was asked for.
    """

    passage: Passage
    score: float
    corrected: str | None = None
    paths: tuple[Route, ...] | None = None

    @property
    def section(self) -> tuple[str, ...]:
        """The document's title, then the headings and list parents above the passage."""
        return self.passage.section

    def to_dict(self) -> dict[str, Any]:
        """As `facthop search --json` lists it."""
        fields = {name: getattr(self.passage, name) for name in ("document", "start", "end", "text", "page", "date")}
        paths = {} if self.paths is None else {"paths": [asdict(path) for path in self.paths]}
        return {**fields, "section": list(self.section), "score": self.score, "corrected": self.corrected, **paths}


@dataclass(frozen=True)
class Fact:
    """A directed statement. Only an `asserted` one holds at present.

    `valid_from` and `valid_to` are when it holds by its sentences or their dates, if that is known.
    """

    subject: str
    relation: str
    value: str
    origin: Origin
    state: State = "asserted"
    sources: tuple[Source, ...] = ()
    valid_from: str | None = field(default=None, compare=False)
    valid_to: str | None = field(default=None, compare=False)

    @property
    def id(self) -> str:
        """Derived from the content, so it means the same fact in every base."""
        return fact_id(self.subject, self.relation, self.value, self.origin, self.state)

    def to_dict(self) -> dict[str, Any]:
        """As `facthop facts --json` prints it."""
        return {"id": self.id, **asdict(self), "sources": [source.to_dict() for source in self.sources]}


class ReadFact(Fact):
    """A hop that was read while answering. It is stored nowhere, so its id holds its words."""

    @property
    def id(self) -> str:
        sentence = digest_of(*(source.quote for source in self.sources[:1]))
        return hop_id(HopWords(self.subject, self.relation, self.value, sentence))


@dataclass(frozen=True)
class Step:
    """One hop of an answer. `fact` is None for a step that only quotes."""

    fact: Fact | None
    source: Source | None

    def to_dict(self) -> dict[str, Any]:
        fact = self.fact and {name: part for name, part in self.fact.to_dict().items() if name != "sources"}
        return {"fact": fact, "source": self.source and self.source.to_dict()}


@dataclass(frozen=True)
class Grid:
    """Rows under their headers. `used` has the places of the columns that a program read, and `count` is the number of
    rows in all, of which these are the first."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    used: tuple[int, ...]
    count: int

    def to_dict(self) -> dict[str, Any]:
        lists = {"columns": list(self.columns), "rows": list(map(list, self.rows)), "used": list(self.used)}
        return {"title": self.title, **lists, "count": self.count}


@dataclass(frozen=True)
class Computation:
    """A table program in plain words, a sentence a call, and the rows that it read. A grouped `result` is a table."""

    sentences: tuple[str, ...]
    tables: tuple[Grid, ...] = ()
    result: Grid | None = None

    def to_dict(self) -> dict[str, Any]:
        tables, result = [grid.to_dict() for grid in self.tables], self.result and self.result.to_dict()
        return {"sentences": list(self.sentences), "tables": tables, "result": result}


@dataclass(frozen=True)
class Answer:
    """The result of a question. `note` gives the comparison that was computed, or what was not found.

    `conflicts` holds what other documents say in place of one of the steps. The `agent` reasoner also gives its
    `program`, the graph's own names for the answers (`nodes`), and the entities that it linked (`topics`). The
    `trace` has each action as it was written, and what came back. An unknown answer has the nearest `passages`.
    `actions` is the trace as data, which `KnowledgeBase.replay` takes. `error` is why a model's call failed.
    `understood` is the question as it was answered, where a follow-up was written in full or a name was corrected.
    An answer that was worked out from tables has its `computation`.
    `replaced` holds the older statements that lost to a step.
    """

    question: str
    answers: tuple[str, ...]
    confidence: float
    reasoner: str
    seconds: float
    steps: tuple[Step, ...]
    note: str | None = None
    conflicts: tuple[Step, ...] = ()
    program: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    trace: str | None = None
    passages: tuple[Hit, ...] = ()
    actions: tuple[dict[str, Any], ...] = field(default=(), compare=False)
    error: str | None = None
    understood: str | None = None
    computation: Computation | None = None
    replaced: tuple[Step, ...] = ()

    @property
    def status(self) -> Literal["answered", "unknown", "failed"]:
        return "answered" if self.answers else "failed" if self.error else "unknown"

    @property
    def answer(self) -> str | None:
        """The best of `answers`, or None when unknown."""
        return self.answers[0] if self.answers else None

    def to_dict(self) -> dict[str, Any]:
        """As `facthop ask --json` prints it."""
        return {
            "question": self.question,
            "understood": self.understood,
            "status": self.status,
            "answer": self.answer,
            "answers": list(self.answers),
            "confidence": round(self.confidence, 4),
            "reasoner": self.reasoner,
            "seconds": round(self.seconds, 3),
            "steps": [step.to_dict() for step in self.steps],
            "note": self.note,
            "conflicts": [step.to_dict() for step in self.conflicts],
            "replaced": [step.to_dict() for step in self.replaced],
            **{name: list(getattr(self, name)) for name in ("program", "nodes", "topics")},
            "trace": self.trace,
            "passages": [hit.to_dict() for hit in self.passages],
            "actions": list(self.actions),
            "error": self.error,
            "computation": self.computation and self.computation.to_dict(),
        }

    def _repr_html_(self) -> str:
        return as_html(self.to_dict())


@dataclass(frozen=True)
class Edit:
    """One entry of the history, which `summary` puts in words.

    A merge or split names its two entities in `subject` and `value`. An `answer` has the question as its subject, and
    the right answer as its value or the wrong one in `replaces`. A `set` with a `fact_id` also retracts that fact.

    The other fields were worked out: whether the relation has many values, the stored subjects and relations that
    its wording means, old values that were read in the text, and digests of the sentences that it overrides or spares.
    """

    id: int
    action: Literal["set", "retract", "merge", "split", "answer"]
    subject: str = ""
    relation: str = ""
    value: str = ""
    replaces: str | None = None
    fact_id: str | None = None
    documents: tuple[str, ...] = ()
    keeps_others: bool = False
    matched_subjects: tuple[str, ...] = ()
    matched_relations: tuple[str, ...] = ()
    matched_values: tuple[str, ...] = ()
    matched_sentences: tuple[str, ...] = ()
    spared_sentences: tuple[str, ...] = ()
    summary: str = field(default="", compare=False)

    def to_saved(self) -> dict[str, Any]:
        """The fields that the log and an export keep. Those that 0.1.0 lacked are left out while they are empty."""
        optional = ("matched_sentences", "spared_sentences")
        return {name: v for name, v in asdict(self).items() if name != "summary" and (v or name not in optional)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Edit":
        tupled: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
        return cls(**tupled)


@dataclass(frozen=True)
class EditReport:
    """The facts and the sentences that an edit overrides, and the values of its relation that it leaves.

    `others` are those of the superseded facts that have another subject or relation than the words given, and so
    deserve a look. `spared` hold the old value, but were found to say something else. A dry run's edit has the id 0.
    """

    edit: Edit
    superseded: tuple[Fact, ...] = ()
    sources: tuple[Source, ...] = ()
    kept: tuple[Fact, ...] = ()
    others: tuple[Fact, ...] = ()
    spared: tuple[Source, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As `facthop set --json` prints it."""
        facts = {name: [fact.to_dict() for fact in getattr(self, name)] for name in ("superseded", "kept", "others")}
        return {**asdict(self), **facts}


@dataclass(frozen=True)
class Conflict:
    """Facts from different documents that give one subject different values."""

    subject: str
    relation: str
    facts: tuple[Fact, ...]

    def to_dict(self) -> dict[str, Any]:
        """As `facthop conflicts --json` prints it."""
        return {**asdict(self), "facts": [fact.to_dict() for fact in self.facts]}


@dataclass(frozen=True)
class Contradiction:
    """Words of a new or changed document that an edit overrides."""

    edit: Edit
    source: Source


@dataclass(frozen=True)
class ImportReport:
    """How many facts, documents and edits were new to the base, and in `warnings` the edits that were left out."""

    facts: int
    documents: int
    edits: int
    warnings: tuple["Problem", ...] = ()


@dataclass(frozen=True)
class Problem:
    """Something that was skipped or is wrong, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Rename:
    """A document whose name changed, because its file or folder was moved or renamed."""

    old: str
    new: str


@dataclass(frozen=True)
class Ambiguity:
    """A file that may be a new version of one of the `documents`. It was added beside them, as `name`."""

    file: str
    name: str
    documents: tuple[str, ...]


@dataclass(frozen=True)
class AddReport:
    """The names of the documents that `add` handled, the input that it had to skip, and in `warnings` the secrets and
    the parts of documents that it left out, and what it had to assume. Uploads that were exports are `imported`."""

    added: tuple[str, ...]
    updated: tuple[str, ...]
    unchanged: tuple[str, ...]
    problems: tuple[Problem, ...]
    removed: tuple[str, ...] = ()
    contradictions: tuple[Contradiction, ...] = ()
    warnings: tuple[Problem, ...] = ()
    renamed: tuple[Rename, ...] = ()
    ambiguous: tuple[Ambiguity, ...] = ()
    imported: tuple[ImportReport, ...] = ()


@dataclass(frozen=True)
class ExtractReport:
    """How many passages were read, and how many proposed facts were kept, or dropped as unsupported."""

    passages: int
    kept: int
    dropped: int
    problems: tuple[Problem, ...]
