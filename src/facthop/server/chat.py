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

from facthop.errors import InputError
from facthop.records import Answer, Step
from facthop.rendering import MOST_STEPS, place_of, with_state
from facthop.server.schemas import Served

router = APIRouter(prefix="/v1")

MODEL = "facthop"
_UNDERSTOOD = "Understood as: "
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


@router.get("/models")
async def models() -> dict[str, Any]:
    """List the one model."""
    return {"object": "list", "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": MODEL}]}


@router.post("/chat/completions")
async def chat(body: Chat, service: Served) -> Any:
    """Answer the user's last message, in Markdown with citations. It may follow on from the earlier ones."""
    if not (turns := _turns(body.messages)):
        raise InputError('No message has the role "user". Send the question as one.')
    text = as_markdown(await service.run("asking", lambda kb: kb.ask(turns[-1]["question"], history=turns[:-1])))
    about = {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time()), "model": MODEL}
    if body.stream:
        return StreamingResponse(_events(about, text), media_type="text/event-stream")
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {**about, "object": "chat.completion", "choices": [choice]}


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


def _events(about: dict[str, Any], text: str) -> Iterator[str]:
    for delta in [{"role": "assistant"}, *({"content": line} for line in text.splitlines(keepends=True)), {}]:
        choice = {"index": 0, "delta": delta, "finish_reason": None if delta else "stop"}
        yield f"data: {json.dumps({**about, 'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"
    yield "data: [DONE]\n\n"


def as_markdown(answer: Answer) -> str:
    """Front ends render this, so a document's words are escaped: an image in them would call its site."""
    steps = [f"{number}. {_step(step)}" for number, step in enumerate(answer.steps[:MOST_STEPS], 1)]
    disputed = [f"Another document disagrees: {_step(step)}" for step in answer.conflicts]
    parts = [f"**{_plain('; '.join(answer.answers) or 'unknown')}**", "\n".join(steps), _plain(answer.note or "")]
    return "\n\n".join(filter(None, [*parts, *disputed, answer.understood and _UNDERSTOOD + _plain(answer.understood)]))


def _step(step: Step) -> str:
    fact = f"{f.subject} → {with_state(f.relation, f.state)} → {f.value}: " if (f := step.fact) else ""
    quote = f"“{step.source.quote}” " if step.source else ""
    return _plain(f"{fact}{quote}({place_of(step.to_dict())})")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
