"""What method code may ask of a model. Back ends implement these."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from facthop.errors import ReplyError
from facthop.plans import Plan

Vectors = NDArray[np.float32]
Triple = tuple[str, str, str]
Excerpt = tuple[str, Sequence[str]]
"""A passage's section path and its sentences."""


@dataclass(frozen=True)
class Outputs:
    """A reader's likeliest answers with their probabilities, best first; how likely it is that the passages give
    none; and what it would search for next, with how likely it is to do that."""

    answers: list[tuple[str, float]]
    no_answer: float
    search: str | None = None
    searching: float = 0.0

    @property
    def total(self) -> float:
        """The probability of all that was written."""
        return sum(probability for _, probability in self.answers) + self.no_answer + self.searching


@dataclass(frozen=True)
class ToolCall:
    """A chat model's call of a tool. `arguments` is the JSON text that it wrote, which may be malformed."""

    name: str
    arguments: str


@dataclass(frozen=True)
class Reply:
    """What a chat model wrote, without its thinking. If `is_cut_off`, the text or the last call is incomplete."""

    text: str
    is_cut_off: bool
    calls: tuple[ToolCall, ...] = ()


class ChatBackend(Protocol):
    """Runs a chat model, at a server or in this process."""

    model: str
    context: int
    """The tokens that a prompt and its reply may use together."""
    supports_tools: bool
    """Whether `tools` may be given. It turns false for good when a server refuses them."""

    def chat(
        self,
        messages: list[dict[str, str]],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        tools: list[dict[str, Any]] | None = None,
    ) -> Reply:
        """A reply with some text or a call. `tools` are as in OpenAI's API, and take the place of the JSON `schema`.

        Raises `ToolsUnsupported` if the tools are refused, `ReplyError` if this prompt failed, and `ModelError` if
        any prompt would.
        """

    def close(self) -> None:
        """Frees the connection or the model."""


class Encoder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Equal for two encoders whose vectors can be mixed."""

    def encode(self, texts: Sequence[str]) -> Vectors:
        """One row of unit length for each text."""


class Ranker(Protocol):
    def score(self, question: str, contexts: Sequence[str]) -> list[float]:
        """The log-odds that each context is relevant."""


class Reader(Protocol):
    def read(self, question: str, excerpts: Sequence[Excerpt]) -> Outputs:
        """What the passages, read together, say to the question."""


class Checker(Protocol):
    def weigh(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """For each `(text, statement)`, the log-odds that the text supports the statement."""


class Planner(Protocol):
    def plan(self, question: str) -> list[Plan]:
        """Well-formed plans, best first."""


class CallWriter(Protocol):
    def write_call(self, prompt: str, valid: Callable[[], str] | None = None) -> list[tuple[str, float]]:
        """Candidates for the next call of a program, each with its log-probability.

        `valid` gives a regular expression for the valid calls, to a writer that can keep to one.
        """


class StartChooser(Protocol):
    def mentions(self, question: str) -> list[str]:
        """The entities that the question names."""

    def pick(self, question: str, facts: Sequence[Triple]) -> list[int]:
        """The places of the few facts that help to answer it."""


class Extractor(Protocol):
    @property
    def name(self) -> str:
        """Recorded with every fact."""

    @property
    def window(self) -> int:
        """The most characters of text to give at once."""

    @property
    def batch_size(self) -> int:
        """How many passages to extract between saves."""

    def extract(self, batches: Sequence[Sequence[tuple[str, str]]]) -> list[list[Triple] | ReplyError]:
        """Proposed triples for each `(header, text)`, or why there are none. No batch affects another."""


class Generator(Protocol):
    def generate(self, prompt: str, max_tokens: int = ...) -> str:
        """A reply of at most `max_tokens` tokens; by default a short one."""
