"""The output schemas of the MCP tools, where they differ from the HTTP API's."""

from pydantic import BaseModel

from facthop.server import schemas


class Hits(BaseModel):
    results: list[schemas.Hit]


class Line(BaseModel):
    section: str
    text: str
    steps: list[schemas.Step]


class Lines(BaseModel):
    lines: list[Line]
    note: str | None


class Facts(BaseModel):
    count: int
    facts: list[schemas.Fact]


class Text(schemas.Listed):
    start: int
    text: str


class Nodes(BaseModel):
    count: int
    results: list[str]
    labels: dict[str, str]
    outgoing_relations: list[str] = []
    incoming_relations: list[str] = []
    steps: list[schemas.Step]
