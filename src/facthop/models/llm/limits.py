"""The limits on a chat model's calls that the user sets in the environment."""

import os
import re

from facthop.errors import InputError

_SMALLEST_CONTEXT = 512


def context_size() -> int:
    """The tokens that a prompt and its reply may use together."""
    written = os.environ.get("FACTHOP_CONTEXT") or "4096"
    if not re.fullmatch(r"[0-9]{1,8}", written) or int(written) < _SMALLEST_CONTEXT:
        raise InputError(f"FACTHOP_CONTEXT is {written!r}. Set it to a number of tokens, {_SMALLEST_CONTEXT} or more.")
    return int(written)


def timeout() -> float:
    """The seconds to wait for a server's reply."""
    written = os.environ.get("FACTHOP_TIMEOUT", "120")
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", written) or not float(written):
        raise InputError(f"FACTHOP_TIMEOUT is {written!r}. Set it to a number of seconds.")
    return float(written)
