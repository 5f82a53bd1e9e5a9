"""What the HTTP API takes and gives. The results are those of the command's --json."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from facthop import records
from facthop.records import REASONERS, RETRIEVERS
from facthop.server.service import Service
from facthop.text.words import storable


def _service(request: Request) -> Any:
    return request.app.state.service


ServiceDependency = Annotated[Service, Depends(_service)]
Id = Annotated[Annotated[str, AfterValidator(storable)] | int, Field(description="Comes back with the result.")]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Turn(BaseModel):
    question: str
    answer: str | None = None


class Ask(_Request):
    question: str
    history: list[Turn] = Field([], description="Earlier turns, oldest first.")
    id: Id = "q1"
    reasoner: str = Field("auto", description=", ".join(REASONERS))
    guess: bool = False
    threshold: float | None = Field(None, ge=0, le=1, description="The least confidence at which to answer.")
    only: list[str] = Field([], description="Globs of the documents to use.")
    paper_lookup: bool = False
    as_of: str | None = Field(None, description="An ISO date. What is dated later is left out.")


class AskLive(_Request):
    question: str
    history: list[Turn] = Field([], description="Earlier turns, oldest first.")
    guess: bool = False
    within: list[str] = Field([], description="The documents to use, by their whole names, or folders ending in /.")


class Search(_Request):
    question: str
    id: Id = "q1"
    k: int = Field(5, ge=1, le=1000)
    retriever: str | None = Field(None, description=", ".join(RETRIEVERS))
    only: list[str] = []
    explain: bool = False


class Set(_Request):
    subject: str
    relation: str
    value: str
    replaces: str | None = None
    new: bool = False
    corrects: str | None = Field(None, description="The id of the fact or hop whose place it takes.")
    force: bool = False
    dry_run: bool = False


class Retract(_Request):
    fact_id: str
    force: bool = False
    dry_run: bool = False


class Correct(_Request):
    question: str
    answer: str | None = Field(None, description="Without it, the answer is only marked wrong.")
    wrong: str | None = Field(None, description="The answer to mark. Default: the one that is given now.")


class Merge(_Request):
    name: str
    other: str


class Split(Merge):
    documents: list[str] = []


class Undo(_Request):
    edit: int | None = Field(None, description="Its id in the history. Default: the last.")


class Remove(_Request):
    documents: list[str] = Field(min_length=1)


class Extract(_Request):
    redo: bool = False


class Statement(BaseModel):
    id: str
    subject: str
    relation: str
    value: str
    origin: records.Origin
    state: records.State
    valid_from: str | None
    valid_to: str | None


class Fact(Statement):
    sources: list[records.Source]


class Step(BaseModel):
    fact: Statement | None
    source: records.Source | None


class Hit(BaseModel):
    document: str
    start: int
    end: int
    text: str
    page: int | None
    date: str
    section: list[str]
    score: float
    corrected: str | None
    paths: list[records.Route] | None = None


class AnswerFields(BaseModel):
    question: str
    understood: str | None
    status: Literal["answered", "unknown", "failed"]
    answer: str | None
    answers: list[str]
    confidence: float
    reasoner: str
    seconds: float
    steps: list[Step]
    note: str | None
    conflicts: list[Step]
    replaced: list[Step]
    program: list[str]
    nodes: list[str]
    topics: list[str]
    trace: str | None
    passages: list[Hit]
    actions: list[dict[str, Any]]
    error: str | None
    computation: records.Computation | None


class Answer(AnswerFields):
    id: str | int


class Hits(BaseModel):
    id: str | int
    question: str
    results: list[Hit]


class EditReport(BaseModel):
    edit: records.Edit
    superseded: list[Fact]
    sources: list[records.Source]
    kept: list[Fact]
    others: list[Fact]
    spared: list[records.Source]


class Conflict(BaseModel):
    subject: str
    relation: str
    facts: list[Fact]


class Listed(BaseModel):
    document: str
    title: str
    characters: int


class Text(BaseModel):
    document: str
    text: str


class Entity(BaseModel):
    name: str
    count: int


class Neighbourhood(BaseModel):
    name: str
    facts: list[Fact]
    incoming: list[Fact]
    documents: list[str]


class Check(BaseModel):
    ok: bool
    problems: list[records.Problem]


class Work(BaseModel):
    stage: str
    done: int
    total: int


class Status(BaseModel):
    models: Literal["loading", "ready", "failed"]
    message: str
    read_only: bool
    work: list[Work]
    revision: str = Field(description="Differs after any program has written to the base.")
    warning: str = Field(description="Why a watched folder is out of step, while it is.")
