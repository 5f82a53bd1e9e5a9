"""Answers the commands that hand their questions to this server. `command_client` is their side."""

import json
import logging
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Listener, answer_challenge, deliver_challenge
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Thread, get_ident
from typing import Any

from facthop.errors import InputError, ReplyError
from facthop.knowledge_base import KnowledgeBase
from facthop.server.command_client import state_file
from facthop.server.connection import Connection
from facthop.server.service import Service

log = logging.getLogger(__name__)

_METHODS: dict[str, Callable[..., Any]] = {"ask": KnowledgeBase.ask, "search": KnowledgeBase.search}


@contextmanager
def serving_commands(service: Service, choices: Mapping[str, str | None]) -> Iterator[None]:
    """Within the block, commands on the same base with the same model choices can call this server."""
    with ExitStack() as stack:
        try:
            listener, secret = stack.enter_context(Listener(backlog=16)), secrets.token_bytes(32)
            for method in _METHODS:
                path = state_file(service.path, choices, method)
                stack.enter_context(_published(path, json.dumps([listener.address, secret.hex()])))
            Thread(target=_accept, args=(listener, secret, service), daemon=True).start()
        except OSError as error:
            log.warning("Commands cannot use this server's models (%s), so each will load its own.", error)
        yield


@contextmanager
def _published(path: Path, content: str) -> Iterator[None]:
    """Writes a private state file, and deletes it afterwards unless a later server of the same base has taken it
    over."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # for its owner alone
        file.write(content)
    Path(file.name).replace(path)
    try:
        yield
    finally:
        with suppress(OSError):
            if path.read_text() == content:
                path.unlink()


def _accept(listener: Listener, secret: bytes, service: Service) -> None:
    with suppress(OSError):  # the listener was closed
        while True:
            Thread(target=_reply, args=(listener.accept(), secret, service), daemon=True).start()


def _reply(caller: Any, secret: bytes, service: Service) -> None:
    """Answers one call. After any failure but the question's own it hangs up, so the command works alone and meets that
    failure itself."""
    with caller, suppress(Exception):
        deliver_challenge(caller, secret)
        answer_challenge(caller, secret)
        method, question, options = caller.recv()

        def work(conn: Connection) -> tuple[list[tuple[int, str]], Any]:
            with _captured_logs() as logged:
                try:
                    return logged, _METHODS[method](conn.kb, question, **options)
                except (InputError, ReplyError) as error:
                    return logged, error

        caller.send(service.submit("asking", work).result())


@contextmanager
def _captured_logs() -> Iterator[list[tuple[int, str]]]:
    """Collects what this thread logs in the block, which the command would have printed."""
    lines, thread, logger = list[tuple[int, str]](), get_ident(), logging.getLogger("facthop")

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                lines.append((record.levelno, record.getMessage()))

    logger.addHandler(collector := Collector())
    try:
        yield lines
    finally:
        logger.removeHandler(collector)
