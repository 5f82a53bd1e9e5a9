"""Reads a chat completion in OpenAI's format, as servers and llama.cpp really write it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from facthop.errors import RefusalError, ReplyError
from facthop.models.protocols import Reply, ToolCall
from facthop.text.words import storable

_THINKING = re.compile(r"^.*</think(?:ing)?>|<think(?:ing)?>.*$", re.DOTALL)
_THINKING_TAG = re.compile(r"</?think(?:ing)?>")


@dataclass(frozen=True)
class Completion:
    """A parsed reply. `prompt_tokens` is the server's count of what the model read, or 0 if it gave none."""

    reply: Reply
    has_thinking: bool
    prompt_tokens: int = 0
    is_from_ollama: bool = False


def parse_completion(body: Any, model: str) -> Completion | None:
    """The first choice without its thinking, or None if `body` is no chat completion. A refusal raises."""
    try:
        choice, usage = body["choices"][0], body.get("usage") or {}
        if (finish := choice.get("finish_reason")) == "content_filter" or choice["message"].get("refusal"):
            raise RefusalError(f"{model} or its content filter refused the text; use another --model for it")
        if finish == "error":
            raise ReplyError(f"the server failed while {model} was replying; try again")
        message = choice["message"]
        content = message.get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        calls = tuple(_tool_call(call["function"]) for call in message.get("tool_calls") or ())
        reply = Reply(storable(_THINKING.sub("", text)).strip(), finish == "length", calls)
        has_thinking = bool(
            _THINKING_TAG.sub("", "".join(_THINKING.findall(text))).strip()
            or str(message.get("reasoning") or message.get("reasoning_content") or "").strip()
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
            or (reply.is_cut_off and not (reply.text or calls))
        )
        is_from_ollama = body.get("system_fingerprint") == "fp_ollama"
        return Completion(reply, has_thinking, int(usage.get("prompt_tokens") or 0), is_from_ollama)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _tool_call(function: dict[str, Any]) -> ToolCall:
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(storable(str(function["name"])), storable(text))


def nonempty(reply: Reply, model: str) -> Reply:
    """The reply, if it holds any text or call."""
    if reply.text or reply.calls:
        return reply
    if reply.is_cut_off:
        raise ReplyError(
            f"the reply of {model} was cut off while it was thinking; "
            "give it a larger context, or choose a model that does not think"
        )
    raise ReplyError(f"the reply of {model} was empty; try another --model")


def response_format(schema: dict[str, Any], *, strict: bool = True) -> dict[str, Any]:
    named = {"name": "reply", "schema": schema}
    return {"type": "json_schema", "json_schema": named | ({"strict": True} if strict else {})}
