"""The setting that says what chooses the start nodes of a graph search."""

import os

from facthop.errors import InputError

_STARTS = ("encoder", "chat")


def has_chat_starts() -> bool:
    """Whether FACTHOP_STARTS asks a chat model to choose the start nodes of a search."""
    if (chosen := os.environ.get("FACTHOP_STARTS") or _STARTS[0]) not in _STARTS:
        raise InputError(f"FACTHOP_STARTS is {chosen!r}. Choose from: {', '.join(_STARTS)}.")
    return chosen == "chat"
