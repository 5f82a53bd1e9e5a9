"""What a policy can do, and the JSON form in which a chat model writes it and a saved answer records it."""

from dataclasses import asdict, dataclass
from typing import Any

from facthop.text.words import storable


@dataclass(frozen=True)
class Search:
    """The action that finds passages by their words and meaning."""

    query: str


@dataclass(frozen=True)
class Open:
    """Reads the whole section, list or table that a line stands in."""

    line: int


@dataclass(frozen=True)
class Browse:
    """Reads a document in order, or the part of it under a `heading` around a `position`. With no document, it gives
    the openings of the main ones. Only the policy for open requests has it."""

    document: str = ""
    heading: str = ""
    position: int | None = None


@dataclass(frozen=True)
class Lookup:
    """Gives the entity's facts and passages. With a `question`, the built-in reader takes the value out of them."""

    entity: str
    relation: str
    question: str = ""


@dataclass(frozen=True)
class Query:
    """Runs a program over tables and graphs, or the one that the agent plans for `question`. With neither, it lists
    the tables and the calls."""

    program: str = ""
    question: str = ""


@dataclass(frozen=True)
class Compute:
    """The action that does arithmetic or compares values.

    The values must stand in the cited lines or the question. `min` and `max` give the label of their value.
    """

    operation: str
    values: tuple[str, ...]
    lines: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hop:
    """A statement that a line makes, in the form that a user can correct."""

    subject: str
    relation: str
    value: str
    line: int


@dataclass(frozen=True)
class Conclude:
    """The answer's members, none for "unknown", and the lines that they rest on, in the order of the reasoning.
    `disputed` are lines of other documents that give another value."""

    answers: tuple[str, ...]
    lines: tuple[int, ...] = ()
    hops: tuple[Hop, ...] = ()
    confidence: float = 0.0
    note: str | None = None
    reasoner: str | None = None
    disputed: tuple[int, ...] = ()


@dataclass(frozen=True)
class Malformed:
    """What a policy wrote that is no action, and why."""

    reason: str


Action = Search | Open | Browse | Lookup | Query | Compute | Conclude | Malformed

KINDS: dict[str, type[Action]] = {
    "search": Search,
    "open": Open,
    "browse": Browse,
    "lookup": Lookup,
    "query": Query,
    "compute": Compute,
    "answer": Conclude,
    "malformed": Malformed,
}
TOOLS = ("search", "open", "lookup", "query", "compute")

_LONGEST_TEXT = 10_000


def name_of(action: Action) -> str:
    return next(name for name, kind in KINDS.items() if isinstance(action, kind))


def to_dict(action: Action) -> dict[str, Any]:
    return {"tool": name_of(action), **_plain(asdict(action))}


def from_dict(written: Any) -> Action:
    """The action that a JSON object describes.

    Any JSON value gives an action, since whatever is not one gives `Malformed`.
    """
    from pydantic import TypeAdapter, ValidationError

    if not isinstance(written, dict) or not isinstance(name := written.get("tool"), str) or name not in KINDS:
        return Malformed(f'Write one JSON object whose "tool" is {", ".join(TOOLS)} or answer.')
    try:
        return TypeAdapter(KINDS[name]).validate_python(_plain(written))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        return Malformed(f"The arguments of {name} are wrong. {'; '.join(faults)}.")
    except RecursionError:
        return Malformed(f"The arguments of {name} are nested too deeply.")


def _plain(value: Any) -> Any:
    """With lists for tuples, and only text that can be stored."""
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return storable(value[:_LONGEST_TEXT]) if isinstance(value, str) else value
