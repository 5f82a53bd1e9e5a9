"""The SPARQL protocol as public endpoints serve it: with row caps, partial replies, rate limits and redirects."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2

from facthop.errors import InputError
from facthop.methods.kg_agent.calls import CallError, SlowGraphError
from facthop.models.llm.connection import checked_host, http_client, is_local

log = logging.getLogger(__name__)

Row = dict[str, Any]

_DATASETS = ("default-graph-uri", "named-graph-uri")
_MAX_TRIES = 5
_LONGEST_WAIT = 60  # seconds
_SECONDS_REMEMBERED = 30  # a planner asks the same thing several times for one question
_MAX_REMEMBERED = 200


class Endpoint:
    """Gives every row of a query or raises, and never a part of them."""

    def __init__(self, url: str, timeout: float, page: int) -> None:
        bare, _, query = url.partition("?")
        self._datasets = parse_qsl(query)
        is_dataset = bool(self._datasets) and all(name in _DATASETS for name, _ in self._datasets)
        host = checked_host(bare if is_dataset else url, "--sparql", "http://localhost:7878/query")
        self._url, self._timeout, self._page = bare, timeout, page
        contact = " ".join(os.environ.get("FACTHOP_CONTACT", "").encode("ascii", "ignore").decode().split())
        if not is_local(host):
            advice = "" if contact else " Public services want an address to reach you at: set FACTHOP_CONTACT."
            log.warning("The words of your questions will be sent to %s.%s", host, advice)
        agent = f"facthop/{_version()}{f' ({contact})' * bool(contact)} httpx2/{httpx2.__version__}"
        headers = {"User-Agent": agent, "Accept": "application/sparql-results+json"}
        self._client = http_client(host, timeout=timeout, headers=headers)
        self._replies: dict[str, tuple[float, list[Row]]] = {}
        self._longest_reply, self._quiet_until = 0, 0.0

    def close(self) -> None:
        self._client.close()

    def all_rows(self, variables: str, where: str) -> Iterator[Row]:
        """Every row of the query, by pages. A server may cap its replies without a word, so a page is the last only if
        it has sent a longer one. The order is in a subquery, since Virtuoso refuses to sort past its 10,000th row at
        the top level."""
        distinct, seen = f"SELECT DISTINCT {variables} WHERE {{ {where} }}", set[str]()
        offset = pages = 0
        while True:
            ordered = f"SELECT {variables} WHERE {{ {{ {distinct} ORDER BY {variables} }} }}"
            rows = self.ask(f"{ordered} LIMIT {self._page} OFFSET {offset}")
            yield from rows
            seen.update(map(repr, rows))
            offset, pages = offset + len(rows), pages + bool(rows)
            if not rows or len(rows) < self._longest_reply:
                break
            if len(seen) < offset:
                raise CallError("The graph sent the same rows on two pages, so the set would not be whole.")
        if pages > 1:
            [counted] = self.ask(f"SELECT (COUNT(*) AS ?count) WHERE {{ {{ {distinct} }} }}") or [{}]
            if (total := counted.get("count", {}).get("value")) != str(len(seen)):
                raise CallError(f"The graph sent {len(seen)} of {total} rows, so the set would not be whole.")

    def ask(self, query: str) -> list[Row]:
        if (known := self._replies.get(query)) and time.monotonic() - known[0] < _SECONDS_REMEMBERED:
            return known[1]
        try:
            response = self._post(query)
            if response.headers.get("X-SQL-State"):  # Virtuoso ran out of time, and sent what it had
                raise SlowGraphError("The graph gave only part of its reply in time. Start from a smaller set.")
            rows = list(response.json()["results"]["bindings"])
        except httpx2.TimeoutException as error:
            message = f"The graph gave no reply in {self._timeout:g} s. Start from a smaller set."
            raise SlowGraphError(message) from error
        except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self._url} did not answer a SPARQL query ({reason}). Check the address.") from error
        self._longest_reply = max(self._longest_reply, len(rows))
        self._replies = {} if len(self._replies) >= _MAX_REMEMBERED else self._replies
        self._replies[query] = time.monotonic(), rows
        return rows

    def _post(self, query: str) -> httpx2.Response:
        form = {"query": [query]} | {name: [v for own, v in self._datasets if own == name] for name in _DATASETS}
        for attempt in range(_MAX_TRIES):
            if (wait := self._quiet_until - time.monotonic()) > _LONGEST_WAIT:
                raise InputError(f"{self._url} asks for a pause of {wait:.0f} s. Ask again after that.")
            time.sleep(max(wait, 0))
            response = self._client.post(self._url, data=form)
            if response.status_code == 429 or (response.status_code == 503 and "Retry-After" in response.headers):
                self._quiet_until = time.monotonic() + _pause(response.headers.get("Retry-After"), 2**attempt)
            elif response.has_redirect_location:
                self._follow(str(response.url.join(response.headers["Location"])).partition("?")[0])
            elif response.status_code != 401 or not self._log_in(response.headers.get("WWW-Authenticate", "")):
                break
        if not response.is_success:
            raise self._failure(response)
        return response

    def _follow(self, url: str) -> None:
        """Follows a redirect. The user's words and password go only to the host that they named, and never from https
        to http."""
        old, new = urlsplit(self._url), urlsplit(url)
        if new.hostname != old.hostname or new.scheme not in ("https", old.scheme):
            raise InputError(f"{self._url} has moved to {url}. If you trust that address, give it as --sparql.")
        self._url = url

    def _log_in(self, challenge: str) -> bool:
        user, password = (os.environ.get(f"FACTHOP_SPARQL_{name}", "") for name in ("USER", "PASSWORD"))
        if not user or self._client.auth:
            return False
        self._client.auth = (httpx2.DigestAuth if "digest" in challenge.lower() else httpx2.BasicAuth)(user, password)
        return True

    def _failure(self, response: httpx2.Response) -> Exception:
        status = response.status_code
        if status == 504 or (status == 500 and re.search("TimeoutException|S1T00|execution time", response.text)):
            return SlowGraphError("The graph gave up on a query that took too long. Start from a smaller set.")
        remedy = {
            401: "Set FACTHOP_SPARQL_USER and FACTHOP_SPARQL_PASSWORD.",
            403: "If it is a public service, set FACTHOP_CONTACT to an address at which it can reach you.",
            429: "It limits how often it is asked. Ask again later.",
        }.get(status, "Check the address.")
        said = "" if response.text.lstrip().startswith("<") else response.text.strip().partition("\n")[0][:200]
        said = "".join(filter(str.isprintable, said))
        return InputError(
            f"{self._url} did not answer a SPARQL query (HTTP {status}{f': {said}' * bool(said)}). {remedy}"
        )


def _pause(header: str | None, usual: float) -> float:
    """The seconds to wait. Retry-After is a number of seconds, or a date."""
    with suppress(ValueError, TypeError):
        return (
            int(header)
            if header and header.isdecimal()
            else parsedate_to_datetime(header or "").timestamp() - time.time()
        )
    return usual


def _version() -> str:
    with suppress(PackageNotFoundError):
        return version("facthop")
    return "0"
