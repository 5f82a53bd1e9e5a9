"""Keeps the models warm, and gives each kind of work its own threads, so that none waits behind a longer kind."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import LifoQueue
from typing import Any, Literal, Self, TypeVar

from facthop.errors import FacthopError
from facthop.models import runtime
from facthop.models.choice import Models
from facthop.server.connection import Connection

Lane = Literal["asking", "browsing", "editing", "adding", "extracting"]
Result = TypeVar("Result")

_WRITING: tuple[Lane, ...] = ("editing", "adding", "extracting")
_MOST_ASKING = 4  # each connection holds its own copy of the passage vectors


class ReadOnlyError(FacthopError):
    """The server was told not to write."""


class Service:
    """`choices` are KnowledgeBase's model options."""

    def __init__(self, path: Path, choices: Mapping[str, str | None], *, read_only: bool) -> None:
        self.read_only, self._is_closing = read_only, False
        self._models = Models(*map(choices.get, ("model", "base_url", "planner", "graph_model")))
        self._loading, self._failure = _LastMessage(), ""
        self._work: dict[Lane, dict[str, Any]] = {}
        self._lanes: dict[Lane, tuple[ThreadPoolExecutor, LifoQueue[Connection]]] = {}
        sizes: dict[Lane, int] = {"asking": min(runtime.workers(), _MOST_ASKING), "browsing": 1}
        for lane, size in (sizes | dict.fromkeys(() if read_only else _WRITING, 1)).items():
            self._lanes[lane] = ThreadPoolExecutor(size, lane), (idle := LifoQueue[Connection]())
            for _ in range(size):
                progress = partial(self._report, lane)
                idle.put(Connection(path, self._models, choices.get("encoder"), progress, read_only=read_only))
        logging.getLogger("facthop.models").addHandler(self._loading)
        self._loaded = self._submit("asking", self._load)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        logging.getLogger("facthop.models").removeHandler(self._loading)
        for threads, idle in self._lanes.values():
            threads.shutdown(cancel_futures=True)
            while not idle.empty():
                idle.get().close()
        self._models.close()

    def stop(self) -> None:
        """Long work ends at its next report of progress."""
        self._is_closing = True

    async def run(self, lane: Lane, work: Callable[[Connection], Result]) -> Result:
        if lane not in self._lanes:
            raise ReadOnlyError("This server is read-only. To change the base, start it without --read-only.")
        return await asyncio.wrap_future(self._submit(lane, work))

    def status(self) -> dict[str, Any]:
        state = "loading" if not self._loaded.done() else "failed" if self._failure else "ready"
        message = {"loading": self._loading.text, "failed": self._failure}.get(state, "")
        return {"models": state, "message": message, "read_only": self.read_only, "work": list(self._work.values())}

    def load_again(self) -> None:
        if self._loaded.done() and self._failure:
            self._loaded = self._submit("asking", self._load)

    def _load(self, connection: Connection) -> None:
        try:
            connection.load_models(extractor=not self.read_only)
            self._failure = ""
        except FacthopError as error:
            self._failure = str(error)

    def _submit(self, lane: Lane, work: Callable[[Connection], Result]) -> Future[Result]:
        threads, idle = self._lanes[lane]

        def with_connection() -> Result:
            connection = idle.get()
            try:
                return work(connection)
            finally:
                self._work.pop(lane, None)
                idle.put(connection)

        return threads.submit(with_connection)

    def _report(self, lane: Lane, stage: str, done: int, total: int) -> None:
        if self._is_closing:
            raise FacthopError("The server is stopping. Finished work is kept; send the request again to go on.")
        self._work[lane] = {"stage": stage, "done": done, "total": total}


class _LastMessage(logging.Handler):
    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text = record.getMessage()
