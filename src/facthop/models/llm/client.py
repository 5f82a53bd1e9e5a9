"""Requests to an OpenAI-compatible server: the key, retries and the meaning of each failure.

The `openai` library takes a second to load, so import this module late.
"""

import logging
import os
import re
from typing import Any

import httpx2
import openai

from facthop.errors import InputError, ModelError, RefusalError, RejectedError, ReplyError
from facthop.models.llm import connection, limits

log = logging.getLogger(__name__)

_RETRIES = 3
_RATE_LIMIT_WAIT = 21  # seconds; three of them outlast a limit per minute
_SEE_LOG = "See the server's log."
_NO_CREDIT = "insufficient_quota"
_NO_ROUTE_FOR_TOOLS = "support tool use"  # OpenRouter's words
_FILTERED = re.compile(r"content[_ ](?:filter|policy|management)|invalid_prompt|moderation", re.IGNORECASE)
# One prompt can cause these: llama.cpp and Ollama answer 500 when they cannot parse what the model wrote.
_PROMPT_STATUSES = (400, 408, 413, 422, 500, 504)


class Client:
    """Posts JSON to one route. The key is read from the variable `key_name`, and appears only in a header."""

    def __init__(self, base_url: str, route: str, key_name: str) -> None:
        host = connection.checked_host(base_url)
        base_url = base_url.rstrip("/").removesuffix(f"/{route}")
        self.url, self._route, self._key_name = f"{base_url}/{route}", route, key_name
        # OPENAI_API_KEY is often set for other programs, and must not go to whichever server is named here.
        fallback = os.environ.get("OPENAI_API_KEY", "") if host == "api.openai.com" else ""
        self._key = (os.environ.get(key_name) or fallback).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"The API key holds characters that no key has. Set {key_name} again.")
        self._timeout = limits.timeout()
        hooks = {"request": [self._set_headers], "response": [_advise_on_retry]}
        self._openai = openai.OpenAI(
            base_url=base_url,
            api_key="set with the other headers",
            timeout=self._timeout,
            max_retries=_RETRIES,
            on_retry=_log_retry,
            http_client=connection.http_client(host, event_hooks=hooks),
        )
        if not connection.is_local(host):
            log.warning("Your questions and the text of your documents will be sent to %s.", host)

    def close(self) -> None:
        self._openai.close()

    def post(self, body: dict[str, Any]) -> Any:
        """The reply's JSON, or None if it is not JSON. Servers stray too far from OpenAI's types to use those."""
        try:
            response = self._openai.post(self._route, body=body, cast_to=httpx2.Response)
        except openai.APIStatusError as error:
            raise self._failure(error.response) from None
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ReadTimeout):
                raise ReplyError(
                    f"{self.url} gave no reply in {self._timeout:g} s. Raise FACTHOP_TIMEOUT if it is slow."
                ) from None
            reason = self.excerpt(str(error.__cause__ or error))
            raise ModelError(f"Cannot reach {self.url} ({reason}). Is the server running?") from None
        try:
            return response.json()
        except ValueError:
            return None

    def excerpt(self, text: str) -> str:
        """The start of what the server said, on one line and without the key."""
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:200]

    def _set_headers(self, request: httpx2.Request) -> None:
        """Replaces the library's headers, which it fills from OPENAI_* variables meant for another server."""
        request.headers = httpx2.Headers(
            {
                "Host": request.url.netloc.decode(),
                "User-Agent": "facthop",
                "Accept": "application/json",
                "Content-Type": "application/json",
                "Content-Length": str(len(request.read())),
            }
            | ({"Authorization": f"Bearer {self._key}"} if self._key else {})
        )

    def _failure(self, response: httpx2.Response) -> ModelError:
        status = response.status_code
        said = f"{self.url} answered {status}: {self.excerpt(response.text)}."
        if status in (400, 403) and _FILTERED.search(response.text):
            return RefusalError(f"{said} Its content filter refused the text; use another --model for it.")
        if status in _PROMPT_STATUSES or (status == 404 and _NO_ROUTE_FOR_TOOLS in response.text):
            rejected = RejectedError(f"{said} {_SEE_LOG}")
            rejected.reason, rejected.is_invalid = response.text, status in (400, 422)
            return rejected
        if _NO_CREDIT in response.text:
            return ModelError(f"{said} The account has no credit left. Add some, or use another key.")
        remedies = {
            401: f"Set {self._key_name} to a valid key.",
            403: f"Set {self._key_name} to a key that may use this model.",
            404: "Check --model, and that --base-url ends in /v1.",
            429: "Run the command again later; finished work is kept.",
        }
        if wait := self.excerpt(response.headers.get("Retry-After", "")):
            said += f" It asks for a wait (Retry-After: {wait})."
        return ModelError(f"{said} {remedies.get(status, _SEE_LOG)}")


def _advise_on_retry(response: httpx2.Response) -> None:
    """Adds the headers by which the library decides whether and when to try a 429 again."""
    if response.status_code != 429:
        return
    if _NO_CREDIT.encode() in response.read():
        response.headers["x-should-retry"] = "false"
    elif "Retry-After" not in response.headers:
        response.headers.setdefault("retry-after-ms", str(1000 * _RATE_LIMIT_WAIT))


def _log_retry(event: openai.RetryEvent) -> None:
    log.info("The model's server failed or is busy; trying again in %.1f s.", event.planned_delay)
