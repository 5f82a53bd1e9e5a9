"""A chat model as the policy. It sees all the evidence together, and calls tools natively or writes them as JSON."""

from dataclasses import replace
from typing import Any

from facthop.answering import chat_prompts
from facthop.answering.actions import TOOLS, Action, Conclude, Malformed, Search, from_dict
from facthop.answering.state import Budget, State
from facthop.errors import InputError, ReplyError, ToolsUnsupported
from facthop.models.llm.chat import json_objects
from facthop.models.protocols import ChatBackend, Reply
from facthop.text.words import key, storable

_HELD_TO = {
    "auto": (TOOLS, 7),
    "lookup": (("lookup", "compute"), 7),
    "graph": (("search",), 2),
    "ircot": (("search",), 6),
}
"""Each reasoner's tools and rounds. The first search needs no call of the model."""

_REPLY = 512  # tokens
_MIN_TOKENS, _MAX_TOKENS = 400, 12_000
_CONFIDENCE = 0.9  # a chat model gives no probability
_ARGUMENTS = ("query", "line", "entity", "relation", "program", "operation", "values", "lines", "answers")
_REMARKS = ("hops", "disputed")


def budget_for(reasoner: str, backend: ChatBackend) -> Budget:
    """The reasoner's budget with this model.

    The evidence gets what the context has left after the instructions and the reply.
    """
    tools, rounds = _HELD_TO[reasoner]
    offered = [*tools, "answer"]
    fixed = chat_prompts.tokens_in(
        [chat_prompts.instructions(offered, has_native_tools=True), chat_prompts.functions(offered)]
    )
    if (tokens := backend.context - fixed - _REPLY) < _MIN_TOKENS:
        raise InputError(
            f"Answering needs a context of {fixed + _REPLY + _MIN_TOKENS} tokens, and {backend.model} has "
            f"{backend.context}. Raise FACTHOP_CONTEXT, or choose another model."
        )
    return Budget(tools, rounds, min(tokens, _MAX_TOKENS))


class ChatPolicy:
    """A chat model as the policy, for one question. Each round is a fresh prompt, so it never outgrows the context."""

    def __init__(self, backend: ChatBackend) -> None:
        self._backend = backend
        self._thoughts: list[str] = []

    def act(self, state: State) -> list[Action]:
        if "search" in state.budget.tools and not state.observations:
            return [Search(state.question)]
        reply = self._ask(state, [*(state.budget.tools if state.rounds_left else ()), "answer"])
        calls = _calls_in(reply)
        if reply.is_cut_off and not calls:
            raise ReplyError(f"the reply of {self._backend.model} was cut off")
        self._thoughts += dict.fromkeys(
            storable(t) for call in calls if isinstance(t := call.get("thought"), str) and t
        )
        return [action for call in calls for action in _actions_of(call)] or [from_dict(None)]

    def _ask(self, state: State, tools: list[str]) -> Reply:
        def messages(*, has_native_tools: bool) -> list[dict[str, str]]:
            system = chat_prompts.instructions(tools, has_native_tools=has_native_tools)
            return [{"role": "system", "content": system}, {"role": "user", "content": asked}]

        asked = chat_prompts.message(state, self._thoughts)
        if self._backend.supports_tools:
            try:
                return self._backend.chat(messages(has_native_tools=True), _REPLY, tools=chat_prompts.functions(tools))
            except ToolsUnsupported:
                pass
        return self._backend.chat(messages(has_native_tools=False), _REPLY, chat_prompts.reply_schema(tools))


def _calls_in(reply: Reply) -> list[dict[str, Any]]:
    """Each as its arguments with a "tool". Models also write a native call as text, or leave out the wrapping."""
    if reply.calls:
        parsed = ((call.name, json_objects(call.arguments)) for call in reply.calls)
        return [{**found[0], "tool": name} for name, found in parsed if found]
    for found in json_objects(reply.text):
        if isinstance(action := found.get("action"), dict):
            return [{"thought": found.get("thought"), **action}]
        if isinstance(arguments := found.get("arguments") or found.get("parameters"), dict):
            return [{**arguments, "tool": found.get("name") or found.get("tool")}]
        if "tool" in found:
            return [found]
    return []


def _actions_of(call: dict[str, Any]) -> list[Action]:
    """The actions in a reply.

    The model sets none of the fields that are the built-in policy's, such as a confidence.
    """
    given = {name: call[name] for name in ("tool", *_ARGUMENTS, *_REMARKS) if call.get(name) is not None}
    if given.get("tool") == "search" and (queries := call.get("queries")):
        return [from_dict({"tool": "search", "query": query}) for query in _listed(queries)]
    given |= {name: list(map(_as_text, _listed(given[name]))) for name in ("answers", "values") if name in given}
    action = from_dict(given)
    if isinstance(action, Malformed) and given.keys() & _REMARKS:  # the answer stands without them
        return _actions_of(call | dict.fromkeys(_REMARKS))
    if not isinstance(action, Conclude):
        return [action]
    answers = tuple(dict.fromkeys(text.strip() for text in action.answers if key(text) not in ("", "unknown")))
    note = None if answers else "The documents that were found do not give it."
    return [replace(action, answers=answers, confidence=_CONFIDENCE, note=note)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> Any:
    return ("no", "yes")[value] if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value
