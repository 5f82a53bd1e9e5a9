"""The routes that ask, look inside and correct."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query, Response

from facthop.errors import InputError
from facthop.records import Edit, ExtractReport, Fact
from facthop.server import schemas
from facthop.server.connection import Change, Connection
from facthop.server.schemas import ServiceDependency
from facthop.text.words import storable, words

router = APIRouter(prefix="/api")

Row = TypeVar("Row")
Limit = Annotated[int | None, Query(ge=1, description="The most to list. Default: all.")]
Offset = Annotated[int, Query(ge=0, description="How many to pass over.")]


@router.post("/ask", response_model=schemas.Answer)
async def ask(body: schemas.Ask, service: ServiceDependency) -> Any:
    """Answer a question, citing the words that each hop rests on."""
    answer = await service.run("asking", lambda conn: conn.kb.ask(**body.model_dump(exclude={"id"})))
    return {"id": body.id, **answer.to_dict()}


@router.post("/search", response_model=schemas.Hits, response_model_exclude_unset=True)
async def search(body: schemas.Search, service: ServiceDependency) -> Any:
    """Rank the passages that match a question."""
    hits = await service.run("asking", lambda conn: conn.kb.search(**body.model_dump(exclude={"id"})))
    return {"id": body.id, "question": storable(body.question), "results": [hit.to_dict() for hit in hits]}


def _page(rows: list[Row], response: Response, limit: int | None, offset: int) -> list[Row]:
    response.headers["X-Total-Count"] = str(len(rows))
    return rows[offset:][:limit]


def _has_words(text: str, part: str | None) -> bool:
    """Whether each word of `part` appears somewhere in the text, even within a longer one."""
    return all(word in " ".join(words(text)) for word in words(part or ""))


@router.get("/facts", response_model=list[schemas.Fact])
async def facts(
    service: ServiceDependency,
    response: Response,
    subject: str | None = None,
    relation: str | None = None,
    value: str | None = None,
    name: Annotated[str | None, Query(description="A name, or part of one, at either end.")] = None,
    partial: Annotated[bool, Query(description="Match any part of the subject and relation, as of the value.")] = False,
    limit: Limit = None,
    offset: Offset = 0,
) -> Any:
    """List the facts in force, with their sources."""

    def work(conn: Connection) -> list[Fact]:
        found = conn.kb.facts(name=name) if partial else conn.kb.facts(subject, relation, name=name)
        for field, part in {"value": value, **({"subject": subject, "relation": relation} if partial else {})}.items():
            found = [fact for fact in found if _has_words(getattr(fact, field), part)] if part else found
        return found

    return [fact.to_dict() for fact in _page(await service.run("browsing", work), response, limit, offset)]


@router.get("/entities", response_model=list[schemas.Entity])
async def entities(
    service: ServiceDependency,
    response: Response,
    words: str = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Offset = 0,
) -> Any:
    """List the names that have these words, the commonest first."""
    found = await service.run("browsing", lambda conn: conn.entities(words))
    return [{"name": name, "count": count} for name, count in _page(found, response, limit, offset)]


@router.get("/entity", response_model=schemas.Neighbourhood)
async def entity(name: str, service: ServiceDependency, whole: bool = False) -> Any:
    """Give an entity's facts, those that lead to it (100, unless `whole`), and documents that mention it."""
    own, incoming, documents = await service.run("browsing", lambda conn: conn.neighbourhood(name, whole=whole))
    listed = {"facts": [fact.to_dict() for fact in own], "incoming": [fact.to_dict() for fact in incoming]}
    return {"name": name, **listed, "documents": documents}


@router.get("/documents", response_model=list[schemas.Listed])
async def documents(
    service: ServiceDependency, response: Response, words: str = "", limit: Limit = None, offset: Offset = 0
) -> Any:
    """List the documents, or those with these words in their name or title."""
    found = await service.run(
        "browsing", lambda conn: [d for d in conn.kb.documents() if _has_words(f"{d.name} {d.title}", words)]
    )
    return [document.to_dict() for document in _page(found, response, limit, offset)]


@router.get("/show", response_model=schemas.Text)
async def show(document: str, service: ServiceDependency) -> Any:
    """Give a document's stored text, in whose code points citations count."""
    found = await service.run("browsing", lambda conn: conn.kb.show(document))
    return {"document": found.name, "text": found.text}


@router.get("/conflicts", response_model=list[schemas.Conflict])
async def conflicts(service: ServiceDependency) -> Any:
    """List where documents disagree on a single value."""
    return [conflict.to_dict() for conflict in await service.run("asking", lambda conn: conn.kb.conflicts())]


@router.get("/similar", response_model=list[schemas.Merge])
async def similar(service: ServiceDependency) -> Any:
    """List the pairs of names that may be one entity's."""
    return [{"name": a, "other": b} for a, b in await service.run("browsing", lambda conn: conn.kb.similar_names())]


@router.get("/history")
async def history(service: ServiceDependency) -> list[Edit]:
    """List the edits, oldest first."""
    return await service.run("browsing", lambda conn: conn.kb.history())


@router.get("/changes")
async def changes(service: ServiceDependency) -> list[Change]:
    """List the edits with the values that they override, and those that can be redone, oldest first."""
    listed = {change.edit.id: change for change in await service.run("browsing", lambda conn: conn.changes())}
    return sorted((service.undone | listed).values(), key=lambda change: change.edit.id)


@router.get("/info")
async def info(service: ServiceDependency) -> dict[str, Any]:
    """Say what the base holds, which models built it, and which model and server are in use."""
    return await service.run("browsing", lambda conn: conn.kb.info())


@router.get("/check", response_model=schemas.Check)
async def check(service: ServiceDependency) -> Any:
    """Verify the file and every citation."""
    problems = await service.run("asking", lambda conn: conn.kb.check())
    return {"ok": not problems, "problems": problems}


@router.get("/status", response_model=schemas.Status)
async def status(service: ServiceDependency) -> Any:
    """Say whether the models are loaded, and how far any long work has got."""
    return service.status()


@router.post("/load", response_model=schemas.Status)
async def load(service: ServiceDependency) -> Any:
    """Try again to load the models, if that failed."""
    service.load_again()
    return service.status()


@router.post("/set", response_model=schemas.EditReport)
async def set_value(body: schemas.Set, service: ServiceDependency) -> Any:
    """Correct a fact. Later answers use it, whatever the documents say."""
    return (await service.run("editing", lambda conn: conn.kb.set(**body.model_dump()))).to_dict()


@router.post("/retract", response_model=schemas.EditReport)
async def retract(body: schemas.Retract, service: ServiceDependency) -> Any:
    """Stop using a fact."""
    return (await service.run("editing", lambda conn: conn.kb.retract(**body.model_dump()))).to_dict()


@router.post("/correct", response_model=schemas.EditReport)
async def correct(body: schemas.Correct, service: ServiceDependency) -> Any:
    """Correct the answer to one question, or mark it wrong."""
    return (await service.run("editing", lambda conn: conn.kb.correct(**body.model_dump()))).to_dict()


@router.post("/merge", response_model=schemas.EditReport)
async def merge(body: schemas.Merge, service: ServiceDependency) -> Any:
    """Treat two names as one entity."""
    return (await service.run("editing", lambda conn: conn.kb.merge(body.name, body.other))).to_dict()


@router.post("/split", response_model=schemas.EditReport)
async def split(body: schemas.Split, service: ServiceDependency) -> Any:
    """Keep two names apart, or separate two entities of one name."""
    return (await service.run("editing", lambda conn: conn.kb.split(**body.model_dump()))).to_dict()


@router.post("/undo")
async def undo(service: ServiceDependency, body: schemas.Undo | None = None) -> Edit:
    """Take back an edit."""
    edit, listed = await service.run("editing", lambda conn: conn.undo(body.edit if body else None))
    service.undone[edit.id] = listed
    return edit


@router.post("/redo")
async def redo(service: ServiceDependency, body: schemas.Undo | None = None) -> Edit:
    """Put back, in its place, an edit that was undone through this server. Default: the one undone last."""
    wanted = body.edit if body and body.edit is not None else next(reversed(service.undone), 0)
    if not (change := service.undone.get(wanted)):
        raise InputError("That edit is not waiting to be redone. Make it again, if it is not in the history.")
    await service.run("editing", lambda conn: conn.redo(change.edit))
    service.undone.pop(wanted, None)
    return change.edit


@router.post("/remove")
async def remove(body: schemas.Remove, service: ServiceDependency) -> dict[str, list[str]]:
    """Forget documents and all that came from them."""
    removed = await service.run("adding", lambda conn: conn.kb.remove(body.documents))
    service.undone.clear()  # they may hold words of those documents
    return {"removed": removed}


@router.post("/extract")
async def extract(service: ServiceDependency, body: schemas.Extract | None = None) -> ExtractReport:
    """Extract facts from the passages that lack them, or from all."""
    return await service.run("extracting", lambda conn: conn.kb.extract(redo=bool(body and body.redo)))
