"""A client for OpenAI-compatible endpoints: Ollama, vLLM, llama.cpp and hosted services."""

import ipaddress
import logging
import os
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx2

from facthop.errors import InputError, ModelError, ReplyError
from facthop.text import storable

log = logging.getLogger(__name__)

_ATTEMPTS = 4
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120
_WORTH_RETRYING = (408, 409, 429, 500, 502, 503, 504, 529)
_MOST_TOKENS = 4096
_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*$", re.DOTALL)
_TOO_LONG = re.compile(r"context.{0,20}(?:length|size|window)|too long", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    text: str
    is_cut_off: bool


class Endpoint:
    """Sends requests to one model. The key is read from the environment and appears only in a header."""

    def __init__(
        self, base_url: str, model: str, route: str = "chat/completions", key: str = "FACTHOP_API_KEY"
    ) -> None:
        self.model, self._key_name = model, key
        host = checked_host(base_url)
        self._url = base_url.rstrip("/").removesuffix(f"/{route}") + f"/{route}"
        # OPENAI_API_KEY is often set for other programs, and must not go to whichever server is named here.
        fallback = os.environ.get("OPENAI_API_KEY", "") if host == "api.openai.com" else ""
        self._key = (os.environ.get(key) or fallback).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"The API key holds characters that no key has. Set {key} again.")
        self._timeout = _timeout()
        self._dropped: set[str] = set()
        self._client = httpx2.Client(
            timeout=self._timeout,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            trust_env=not is_local(host),  # a proxy would take local text off this machine
        )
        if not is_local(host):
            log.warning("Your questions and the text of your documents will be sent to %s.", host)

    def close(self) -> None:
        self._client.close()

    def chat(self, messages: list[dict[str, str]], max_tokens: int, schema: dict[str, Any] | None = None) -> Reply:
        """The reply without its thinking. One that is cut off is asked for once more, with more room."""
        reply = self._complete(messages, max_tokens, schema)
        if reply.is_cut_off:
            try:
                return self._complete(messages, 2 * max_tokens if reply.text else _MOST_TOKENS, schema)
            except ReplyError:
                pass
        return reply

    def complete(self, body: dict[str, Any], optional: Sequence[str]) -> dict[str, Any]:
        """The first choice of a raw completion. An `optional` field that the server refuses is left out."""
        response = self._post({"model": self.model} | {n: v for n, v in body.items() if n not in self._dropped})
        if self._refuses_options(response, optional):
            return self.complete(body, [name for name in optional if name not in response.text])
        try:
            choice = dict(response.json()["choices"][0])
            return choice | {"text": storable(choice["text"])}
        except (ValueError, LookupError, TypeError):
            raise ReplyError(f"{self._url} did not reply with a completion; check --base-url") from None

    def _refuses_options(self, response: httpx2.Response, optional: Iterable[str]) -> bool:
        """Servers differ in which options they accept, and name the one that they refuse. Other refusals raise."""
        if response.status_code in (400, 413, 422):
            if _TOO_LONG.search(response.text):
                raise ReplyError(f"the text is too long for {self.model}; give the server a larger context")
            if refused := {name for name in optional if name in response.text}:
                self._dropped |= refused
                return True
        if not response.is_success:
            raise ModelError(self._refusal(response))
        return False

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        response = self._post({"model": self.model, "input": list(texts)})
        if not response.is_success:
            raise ModelError(self._refusal(response))
        try:
            vectors = {item["index"]: list(map(float, item["embedding"])) for item in response.json()["data"]}
            return [vectors[number] for number in range(len(texts))]
        except (ValueError, LookupError, TypeError):
            raise ModelError(f"{self._url} did not reply with embeddings. Check FACTHOP_EMBEDDINGS_URL.") from None

    def _complete(self, messages: list[dict[str, str]], max_tokens: int, schema: dict[str, Any] | None) -> Reply:
        body: dict[str, Any] = {
            "model": self.model,
            "messages": messages,
            "temperature": 0,
            "max_tokens": max_tokens,
        }
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": schema},
            }
        if "max_tokens" in self._dropped:
            body["max_completion_tokens"] = max_tokens
        response = self._post({name: value for name, value in body.items() if name not in self._dropped})
        if self._refuses_options(response, {"response_format", "temperature", "max_tokens"} - self._dropped):
            return self._complete(messages, max_tokens, schema)
        try:
            choice = response.json()["choices"][0]
            content = choice["message"]["content"] or ""
            text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
            return Reply(storable(_THINKING.sub("", text)).strip(), choice.get("finish_reason") == "length")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ReplyError(f"{self._url} did not reply with a chat completion; check --base-url") from None

    def _post(self, body: dict[str, Any]) -> httpx2.Response:
        for attempt in range(_ATTEMPTS):
            wait = _FIRST_WAIT * 2**attempt
            try:
                response = self._client.post(self._url, json=body)
            except httpx2.TimeoutException:
                failure = f"{self._url} gave no reply in {self._timeout:g} s. Raise FACTHOP_TIMEOUT if it is slow."
            except httpx2.RequestError as error:
                failure = f"Cannot reach {self._url} ({self._redacted(str(error))}). Is the server running?"
            else:
                if response.status_code not in _WORTH_RETRYING:
                    return response
                failure = self._refusal(response)
                wait = _retry_after(response.headers.get("Retry-After", ""), wait)
                if wait > _LONGEST_WAIT:
                    raise ModelError(f"{failure} It asks for a wait of {wait:.0f} s.")
            if attempt + 1 < _ATTEMPTS:
                log.info("The model's server failed or is busy; trying again in %.1f s.", wait)
                time.sleep(wait)
        raise ModelError(failure)

    def _refusal(self, response: httpx2.Response) -> str:
        remedies = {
            401: f"Set {self._key_name} to a valid key.",
            403: f"Set {self._key_name} to a key that may use this model.",
            404: "Check --model, and that --base-url ends in /v1.",
            429: "Run the command again later; finished work is kept.",
        }
        said = " ".join(self._redacted(response.text).split())[:200]
        remedy = remedies.get(response.status_code, "See the server's log.")
        return f"{self._url} answered {response.status_code}: {said}. {remedy}"

    def _redacted(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return address.is_loopback or address.is_unspecified


def checked_host(base_url: str, flag: str = "--base-url", example: str = "http://localhost:11434/v1") -> str:
    try:
        parts = urlsplit(base_url)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and base_url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid or not parts.hostname:
        raise InputError(f"{flag} must look like {example}.")
    if parts.username or parts.password or parts.query:
        remedy = "Put the key in FACTHOP_API_KEY." if flag == "--base-url" else "Give the bare address."
        raise InputError(f"{flag} must not hold a password or a query. {remedy}")
    return parts.hostname


def _timeout() -> float:
    written = os.environ.get("FACTHOP_TIMEOUT", "120")
    if not re.fullmatch(r"\d{1,6}(\.\d+)?", written) or not float(written):
        raise InputError(f"FACTHOP_TIMEOUT is {written!r}. Set it to a number of seconds.")
    return float(written)


def _retry_after(header: str, default: float) -> float:
    """The header is a number of seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    try:
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, TypeError):
        return default
