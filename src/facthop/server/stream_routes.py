"""The route that streams each search and hop as it happens, and then the answer, ready to be shown."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from threading import Event
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from facthop.errors import FacthopError
from facthop.server import schemas
from facthop.server.connection import Connection
from facthop.server.schemas import ServiceDependency
from facthop.server.source_blocks import shown_quote

router = APIRouter(prefix="/api")
log = logging.getLogger(__name__)


class _Abandoned(Exception):
    """The caller has hung up."""


@router.post("/ask/live", response_class=StreamingResponse)
async def ask_live(body: schemas.AskLive, service: ServiceDependency) -> StreamingResponse:
    """Answer in JSON Lines: each `action` as it starts, again with the `values` and `documents` that it found, and
    last the `answer` or an `error`. Each source also has its words as they are `shown`. Hanging up ends the work."""
    loop, events, is_abandoned = asyncio.get_running_loop(), asyncio.Queue[dict[str, Any]](), Event()

    def emit(event: dict[str, Any]) -> None:
        if is_abandoned.is_set():
            raise _Abandoned
        loop.call_soon_threadsafe(events.put_nowait, event)

    def work(conn: Connection) -> None:
        try:
            history = [turn.model_dump() for turn in body.history]
            answer = conn.ask_live(body.question, history, body.within, emit, guess=body.guess)
            emit({"answer": _with_quotes(conn, answer.to_dict())})
        except FacthopError as error:
            emit({"error": {"message": str(error)}})
        except _Abandoned:
            pass
        except Exception as error:
            log.error("The question failed: %r", error)
            emit({"error": {"message": "The server failed. Its terminal says why."}})

    async def lines() -> AsyncIterator[str]:
        working = service.submit("asking", work)
        try:
            event: dict[str, Any] = {}
            while not event.keys() & {"answer", "error"}:
                yield json.dumps(event := await events.get()) + "\n"
        finally:
            is_abandoned.set()
            working.cancel()

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def _with_quotes(conn: Connection, answer: dict[str, Any]) -> dict[str, Any]:
    with conn.snapshot():
        for step in (*answer["steps"], *answer["conflicts"], *answer["replaced"]):
            if source := step["source"]:
                source["shown"] = shown_quote(conn, source["document"], source["start"], source["quote"], step["fact"])
        for hit in answer["passages"]:
            hit["shown"] = shown_quote(conn, hit["document"], hit["start"], hit["corrected"] or hit["text"], None)
    return answer
