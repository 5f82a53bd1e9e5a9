"""The base for a command that asks: that of a running `serve`, whose models are loaded, or else its own."""

from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from facthop.cli import options, output
from facthop.cli.settings import Choices
from facthop.records import Answer, Hit
from facthop.server import command_client

if TYPE_CHECKING:
    from facthop.knowledge_base import KnowledgeBase


class BaseOrServer:
    """Asks a running server if there is one, and otherwise opens the base. Once it has opened that, it goes on with
    it."""

    def __init__(self, path: Path, choices: Choices, *, create: bool = False, sparql: str | None = None) -> None:
        self._path, self._choices, self._create, self._sparql = path, choices, create, sparql
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self._sparql or not command_client.may_be_running(self._path, self._choices):
            _ = self.local  # so that a wrong file or model is named before any question is typed
        else:
            self._stack.enter_context(output.long_work())
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    @cached_property
    def local(self) -> "KnowledgeBase":
        opened = options.open_base(self._path, create=self._create, sparql=self._sparql, **self._choices)
        return self._stack.enter_context(opened)

    def ask(self, question: str, **arguments: Any) -> Answer:
        return cast(Answer, self._call("ask", question, arguments))

    def search(self, question: str, **arguments: Any) -> list[Hit]:
        return cast(list[Hit], self._call("search", question, arguments))

    def _call(self, method: str, question: str, arguments: dict[str, Any]) -> Any:
        if "local" not in vars(self):
            with suppress(command_client.NotServed):
                return command_client.call(self._path, self._choices, method, question, arguments)
        return getattr(self.local, method)(question, **arguments)
