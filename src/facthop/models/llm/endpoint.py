"""A model at an OpenAI-compatible endpoint: Ollama, vLLM, llama.cpp or a hosted service."""

import re
from collections.abc import Sequence
from typing import Any

from facthop.errors import ModelError, RejectedError, ReplyError, ToolsUnsupported
from facthop.models.llm import limits, truncation
from facthop.models.llm.completions import Completion, nonempty, parse_completion, response_format
from facthop.models.protocols import Reply
from facthop.text.words import storable

_THINKING_TOKENS = 4096
_THINKING_TEMPERATURE = 0.6  # at 0, Qwen3 and DeepSeek-R1 think in circles
# Ollama and hosted services obey the first; vLLM and llama.cpp the second.
_THINKING_OFF = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
# What a request can do without, the least missed first.
_OPTIONS = (*_THINKING_OFF, "temperature", "max_tokens", "tool_choice", "strict", "response_format")
_TOO_LONG = re.compile(r"context.{0,20}(?:length|size|window)|too (?:long|large)", re.IGNORECASE)
_CUT_OFF = re.compile(r"output limit was reached", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"tool|function.call", re.IGNORECASE)


class _TooLongError(ReplyError):
    """The prompt and the tokens asked for do not fit the server's context."""


class Endpoint:
    """Sends requests to one model, and remembers which options its server refuses and whether the model thinks."""

    def __init__(
        self, base_url: str, model: str, route: str = "chat/completions", key: str = "FACTHOP_API_KEY"
    ) -> None:
        from facthop.models.llm.client import Client

        self.model, self.context, self.supports_tools = model, limits.context_size(), True
        self._client = Client(base_url, route, key)
        self._dropped: set[str] = set()
        self._thinks = self._has_small_context = False

    def close(self) -> None:
        self._client.close()

    def chat(
        self,
        messages: list[dict[str, str]],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        tools: list[dict[str, Any]] | None = None,
    ) -> Reply:
        """The reply without its thinking. One that is cut off is asked for once more, with more tokens."""
        if tools and not self.supports_tools:
            raise self._no_tools()
        prompt: dict[str, Any] = {"model": self.model, "messages": messages}
        if tools:
            prompt |= {"tools": tools, "tool_choice": "required"}
        elif schema:
            prompt["response_format"] = response_format(schema)
        knew_thinks = self._thinks
        reply = self._reply(prompt, max_tokens, knew_thinks * _THINKING_TOKENS)
        if reply.is_cut_off and not (knew_thinks and self._has_small_context):
            extra = (1 + knew_thinks) * _THINKING_TOKENS if self._thinks else max_tokens
            try:
                reply = self._reply(prompt, max_tokens, extra)
            except _TooLongError:
                return nonempty(reply, self.model)
        return nonempty(reply, self.model)

    def complete(self, body: dict[str, Any], optional: Sequence[str]) -> dict[str, Any]:
        """The first choice of a raw completion. An `optional` field that the server refuses is left out."""
        try:
            completion = self._client.post(self._without({"model": self.model} | body, self._dropped))
        except RejectedError as error:
            self._check_length(error)
            if not (refused := {name for name in optional if name in error.reason}):
                raise
            self._dropped |= refused
            return self.complete(body, [name for name in optional if name not in refused])
        try:
            choice = dict(completion["choices"][0])
            return choice | {"text": storable(choice["text"])}
        except (ValueError, LookupError, TypeError):
            raise ReplyError(f"{self._client.url} did not reply with a completion; check --base-url") from None

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        body = self._client.post({"model": self.model, "input": list(texts)})
        try:
            items = enumerate(body["data"])
            vectors = {item.get("index", place): list(map(float, item["embedding"])) for place, item in items}
            return [vectors[number] for number in range(len(texts))]
        except (ValueError, LookupError, TypeError, AttributeError):
            url = self._client.url
            raise ModelError(f"{url} did not reply with embeddings. Check FACTHOP_EMBEDDINGS_URL.") from None

    def _reply(self, prompt: dict[str, Any], max_tokens: int, extra: int) -> Reply:
        """One reply. A server with no space for the `extra` tokens is given no limit, so that it uses what space it
        has."""
        body = prompt | _THINKING_OFF | {"temperature": _THINKING_TEMPERATURE if self._thinks else 0}
        limit = {} if extra and self._has_small_context else {"max_tokens": max_tokens + extra}
        try:
            completion = self._completion(body | limit)
        except _TooLongError:
            if not (extra and limit):
                raise
            completion = self._completion(body)
            self._has_small_context = True
        self._thinks |= completion.has_thinking
        if self._is_truncated(body, completion):
            raise ReplyError(
                f"the server cut the prompt for {self.model} to {completion.prompt_tokens} tokens; give it a larger "
                f"context (in Ollama, set OLLAMA_CONTEXT_LENGTH={2 * self.context}), or lower FACTHOP_CONTEXT"
            )
        return completion.reply

    def _is_truncated(self, body: dict[str, Any], completion: Completion) -> bool:
        if truncation.is_truncated(body["messages"], completion.prompt_tokens):
            return True
        if not (completion.is_from_ollama and truncation.is_ollama_limit(completion.prompt_tokens)):
            return False
        longer = self._completion(body | {"messages": truncation.padded(body["messages"]), "max_tokens": 1})
        return longer.prompt_tokens <= completion.prompt_tokens

    def _completion(self, body: dict[str, Any]) -> Completion:
        """One completion. Leaves out options until the server accepts the request. Only then are they known to be the
        cause."""
        dropped = set(self._dropped)
        while True:
            sent = self._without(body, dropped)
            try:
                answered = self._client.post(sent)
                break
            except RejectedError as error:
                if _CUT_OFF.search(error.reason):
                    self._dropped |= dropped
                    return Completion(Reply("", is_cut_off=True), has_thinking=True)
                dropped |= self._refused_options(error, sent, dropped)
        self._dropped |= dropped
        if completion := parse_completion(answered, self.model):
            return completion
        if isinstance(answered, dict) and answered.get("error"):
            raise ReplyError(f"{self._client.url} failed: {self._client.excerpt(str(answered['error']))}; try again")
        raise ReplyError(f"{self._client.url} did not reply with a chat completion; check --base-url")

    def _refused_options(self, error: RejectedError, sent: dict[str, Any], dropped: set[str]) -> set[str]:
        """The options to leave out next. Most servers name one; the switches for thinking are the usual suspects."""
        self._check_length(error)
        present = {*sent, *sent.get("response_format", {}).get("json_schema", ())} - dropped
        if named := [name for name in _OPTIONS if name in present and name in error.reason]:
            return {named[0]}
        if "tools" in sent and _ABOUT_TOOLS.search(error.reason):
            if "tool_choice" in present and "choice" in error.reason.lower():
                return {"tool_choice"}
            self.supports_tools = False
            raise self._no_tools() from error
        if error.is_invalid and (switches := present & _THINKING_OFF.keys()):
            return switches
        raise error

    def _check_length(self, error: RejectedError) -> None:
        if _TOO_LONG.search(error.reason):
            raise _TooLongError(
                f"the text is too long for {self.model}; give the server a larger context, or lower FACTHOP_CONTEXT"
            ) from error

    def _no_tools(self) -> ToolsUnsupported:
        return ToolsUnsupported(f"The server of {self.model} takes no tools. Ask with a schema instead.")

    @staticmethod
    def _without(body: dict[str, Any], dropped: set[str]) -> dict[str, Any]:
        """The request without these options, each replaced by its fallback if it has one."""
        sent = {name: value for name, value in body.items() if name not in dropped}
        if "max_tokens" in dropped and "max_tokens" in body:
            sent["max_completion_tokens"] = body["max_tokens"]
        if "tool_choice" in dropped and "tools" in body:
            sent["tool_choice"] = "auto"
        if "strict" in dropped and "response_format" in sent:
            sent["response_format"] = response_format(sent["response_format"]["json_schema"]["schema"], strict=False)
        return sent
