"""The running base: its loaded models, and a thread pool (a lane) for each kind of work."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from queue import LifoQueue
from threading import Event, Lock
from typing import Any, Literal, Self, TypeVar

from facthop.errors import FacthopError
from facthop.models.ct2 import runtime
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.server.connection import Change, Connection
from facthop.text.words import storable

Lane = Literal["asking", "browsing", "editing", "adding", "extracting"]
Result = TypeVar("Result")

_WRITING: tuple[Lane, ...] = ("editing", "adding", "extracting")
_MAX_ASKING = 4  # each connection holds its own copy of the passage vectors


class ReadOnlyError(FacthopError):
    """The server was told not to write."""


class Service:
    """Runs work on a connection of its lane, so that none waits behind a longer kind. `choices` are KnowledgeBase's
    model options. Unless it is `warm`, each model is loaded on first use."""

    def __init__(
        self,
        path: Path,
        choices: Mapping[str, str | None],
        *,
        read_only: bool,
        warm: bool = True,
        progress: Progress | None = None,
    ) -> None:
        self.path, self.read_only, self.stopping = path, read_only, Event()
        self.warning = ""
        """Why a watched folder is out of step, while it is."""
        self.undone: dict[int, Change] = {}
        """The edits that can be redone, by id."""
        self._progress, self._reporting = progress, Lock()
        self._models = Models(*map(choices.get, ("model", "base_url", "planner", "graph_model")))
        self._loading, self._failure = _LastLogMessage(), ""
        self._work: dict[Lane, dict[str, Any]] = {}
        self._lanes: dict[Lane, tuple[ThreadPoolExecutor, LifoQueue[Connection]]] = {}
        sizes: dict[Lane, int] = {"asking": min(runtime.workers(), _MAX_ASKING), "browsing": 1}
        for lane, size in (sizes | dict.fromkeys(() if read_only else _WRITING, 1)).items():
            self._lanes[lane] = ThreadPoolExecutor(size, lane), (idle := LifoQueue[Connection]())
            for _ in range(size):
                report = partial(self._report, lane)
                idle.put(Connection(path, self._models, choices.get("encoder"), report, read_only=read_only))
        logging.getLogger("facthop.models").addHandler(self._loading)
        self._loaded = self.submit("asking", self._load if warm else lambda _: None)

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
        """Make long work end at its next report of progress."""
        self.stopping.set()

    async def run(self, lane: Lane, work: Callable[[Connection], Result]) -> Result:
        if lane not in self._lanes:
            raise ReadOnlyError("This server is read-only. To change the base, start it without --read-only.")
        return await asyncio.wrap_future(self.submit(lane, work))

    def status(self) -> dict[str, Any]:
        state = "loading" if not self._loaded.done() else "failed" if self._failure else "ready"
        message = {"loading": self._loading.text, "failed": self._failure}.get(state, "")
        about = {"models": state, "message": message, "read_only": self.read_only, "work": list(self._work.values())}
        return about | {"revision": self._revision(), "warning": storable(self.warning)}

    def _revision(self) -> str:
        """The file's time of change, which can be read without waiting for a writer."""
        try:
            return str(self.path.stat().st_mtime_ns)
        except OSError:
            return ""

    def load_again(self) -> None:
        if self._loaded.done() and self._failure:
            self._loaded = self.submit("asking", self._load)

    def _load(self, connection: Connection) -> None:
        try:
            connection.load_models(extractor=not self.read_only)
            self._failure = ""
        except FacthopError as error:
            self._failure = str(error)

    def submit(self, lane: Lane, work: Callable[[Connection], Result]) -> Future[Result]:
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
        if self.stopping.is_set():
            raise FacthopError("The server is stopping. Finished work is kept; send the request again to go on.")
        self._work[lane] = {"stage": stage, "done": done, "total": total}
        if self._progress:
            with self._reporting:
                self._progress(stage, done, total)


class _LastLogMessage(logging.Handler):
    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text = record.getMessage()
