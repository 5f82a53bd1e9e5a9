"""How a command finds the running server of its base, and calls it.

The server leaves a file that only its user can read, with the address of a local socket or pipe and a secret. Each
side proves that it knows the secret before anything else is sent, so a stale address that another program has taken
learns nothing. The file's name is a digest of all that an answer depends on, so a server that differs is not found.
"""

import hashlib
import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, answer_challenge, deliver_challenge
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

import facthop

log = logging.getLogger(__name__)

_SECONDS_TO_GREET = 2  # a server that was suspended still has its socket
_UNRELATED = ("FACTHOP_KB", "FACTHOP_SETTINGS", "FACTHOP_THREADS", "FACTHOP_TOKEN")


class NotServed(Exception):
    """No server took the call, or it ended before its reply."""


def state_file(base: Path, choices: Mapping[str, str | None], method: str) -> Path:
    """Where a matching server leaves its address: one for this file, and not a later one at its path, with these models
    and settings and this copy of facthop."""
    found = base.stat()
    settings = {n: value for n, value in os.environ.items() if n.startswith("FACTHOP_") and n not in _UNRELATED}
    used = ("encoder", "graph_model") if method == "search" else choices
    models = {name: _version_of(choice) for name in used if (choice := choices.get(name))}
    identity = [os.path.realpath(base), found.st_dev, found.st_ino, models, settings, _version_of(facthop.__file__)]
    digest = hashlib.sha256(json.dumps([facthop.__version__, method, *identity], sort_keys=True).encode())
    return user_state_path("facthop") / "servers" / digest.hexdigest()


def may_be_running(base: Path, choices: Mapping[str, str | None]) -> bool:
    """Whether a server may be running. Every one that could answer also offers to search."""
    with suppress(OSError, ValueError):
        return state_file(base, choices, "search").exists()
    return False


def _version_of(choice: str) -> Any:
    """A name as it is, and a file or folder by where it is and when it was last written."""
    with suppress(OSError, ValueError):
        path = Path(choice).resolve(strict=True)
        return str(path), max(each.stat().st_mtime_ns for each in (path, *(path.iterdir() if path.is_dir() else ())))
    return choice


def call(base: Path, choices: Mapping[str, str | None], method: str, question: str, options: dict[str, Any]) -> Any:
    """What the server's KnowledgeBase returns, logs and raises. Raises NotServed if the caller must do the work."""
    try:
        address, secret = _read_private(state_file(base, choices, method))
        with Client(address) as server:
            if not server.poll(_SECONDS_TO_GREET):
                raise NotServed
            answer_challenge(server, secret)
            deliver_challenge(server, secret)
            server.send((method, question, options))
            logged, result = server.recv()
    except (OSError, EOFError, ValueError, TypeError, AssertionError, AuthenticationError) as error:
        raise NotServed from error
    for level, message in logged:
        log.log(level, "%s", message)
    if isinstance(result, Exception):
        raise result
    return result


def _read_private(path: Path) -> tuple[str, bytes]:
    with path.open("rb") as file:
        found = os.fstat(file.fileno())
        if hasattr(os, "getuid") and (found.st_uid != os.getuid() or found.st_mode & 0o077):
            raise NotServed
        address, secret = json.load(file)
    return str(address), bytes.fromhex(secret)
