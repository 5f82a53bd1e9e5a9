"""The base as a chat model, for front ends that speak OpenAI's protocol."""

import json
import re
import time
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from facthop.answer_html import MAX_STEPS, place_of, with_state
from facthop.errors import InputError
from facthop.records import Answer, Step
from facthop.server.openai_task_prompts import reply_to_task_prompt
from facthop.server.schemas import ServiceDependency

router = APIRouter(prefix="/v1")

MODEL = "facthop"
_UNDERSTOOD = "Understood as: "
_LONGEST_BOLD = 120
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$!]|^[-+]|(?<=\w):(?=//)|(?<=www)\.")


class Message(BaseModel):
    role: str
    content: str | list[dict[str, Any]] | None = None

    @property
    def text(self) -> str:
        parts = self.content if isinstance(self.content, list) else [{"text": self.content}]
        return "\n".join(text for part in parts if isinstance(text := part.get("text"), str))


class Chat(BaseModel):
    """Other fields, such as the model and its temperature, are ignored."""

    messages: list[Message]
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None


@router.get("/models")
async def models() -> dict[str, Any]:
    """List the one model."""
    return {"object": "list", "data": [await model()]}


@router.get(f"/models/{MODEL}")
async def model() -> dict[str, Any]:
    """Describe the model."""
    return {"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}


@router.post("/responses", include_in_schema=False)
async def responses() -> None:
    raise InputError("The Responses API is not served. Set the client to use Chat Completions.")


@router.post("/chat/completions")
async def chat(body: Chat, service: ServiceDependency) -> Any:
    """Answer the user's last message, in Markdown with citations. It may follow on from the earlier ones."""
    if not (turns := _turns(body.messages)):
        raise InputError('No message has the role "user". Send the question as one.')
    *history, last = turns
    if (text := reply_to_task_prompt(last["question"], [turn["question"] for turn in history])) is None:
        text = as_markdown(await service.run("asking", lambda conn: conn.kb.ask(last["question"], history=history)))
    about = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": MODEL}
    usage = _usage(body.messages, text)
    if body.stream:
        wanted = usage if (body.stream_options or {}).get("include_usage") else None
        return StreamingResponse(_events(about, text, wanted), media_type="text/event-stream")
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {**about, "object": "chat.completion", "choices": [choice], "usage": usage}


def _usage(messages: list[Message], reply: str) -> dict[str, int]:
    """Token counts, given in words, since several models with their own tokens take part."""
    read, written = sum(len(message.text.split()) for message in messages), len(reply.split())
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


def _turns(messages: list[Message]) -> list[dict[str, str]]:
    """Each question with the first paragraph of its reply, which is the answer. A reply says how it understood a
    follow-up, and that wording carries the subject on."""
    turns: list[dict[str, str]] = []
    for message in messages:
        if message.role == "user":
            turns.append({"question": message.text})
        elif message.role == "assistant" and turns:
            first, *others = (re.sub(r"\\(.)", r"\1", part) for part in message.text.split("\n\n"))
            turns[-1]["answer"] = first.strip("*")
            if others and others[-1].startswith(_UNDERSTOOD):
                turns[-1]["question"] = others[-1].removeprefix(_UNDERSTOOD)
    return turns


def _events(about: dict[str, Any], text: str, usage: dict[str, int] | None) -> Iterator[str]:
    def chunk(**fields: Any) -> str:
        return f"data: {json.dumps({**about, 'object': 'chat.completion.chunk', **fields})}\n\n"

    for delta in [{"role": "assistant"}, *({"content": line} for line in text.splitlines(keepends=True)), {}]:
        yield chunk(choices=[{"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}])
    if usage:
        yield chunk(choices=[], usage=usage)
    yield "data: [DONE]\n\n"


def as_markdown(answer: Answer) -> str:
    """The answer with its citations. Front ends render this, so a document's words are escaped: an image in them would
    call its site."""
    steps = [f"{number}. {_step(step)}" for number, step in enumerate(answer.steps[:MAX_STEPS], 1)]
    disputed = [f"Another document disagrees: {_step(step)}" for step in answer.conflicts]
    disputed += [f"This replaced: {_step(step)}" for step in answer.replaced]
    lines = list(filter(None, map(_escaped, ("; ".join(answer.answers) or "unknown").splitlines())))
    is_prose = len(lines) > 1 or len(answer.answer or "") > _LONGEST_BOLD
    opening = ["  \n".join(lines), "Sources:" * bool(steps)] if is_prose else [f"**{''.join(lines)}**"]
    parts = [*opening, "\n".join(steps), _escaped(answer.note or "")]
    return "\n\n".join(
        filter(None, [*parts, *disputed, answer.understood and _UNDERSTOOD + _escaped(answer.understood)])
    )


def _step(step: Step) -> str:
    fact = f"{f.subject} → {with_state(f.relation, f.state)} → {f.value}: " if (f := step.fact) else ""
    quote = f"“{step.source.quote}” " if step.source else ""
    return _escaped(f"{fact}{quote}({place_of(step.to_dict())})")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
