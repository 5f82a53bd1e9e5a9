"""Tells a listener what a policy does, while it does it."""

from collections.abc import Callable, Sequence
from typing import Any

from facthop.answering.actions import Action, to_dict
from facthop.answering.evidence import Result
from facthop.answering.state import Observation, Policy, State

Listener = Callable[[dict[str, Any]], None]
"""Gets `{"question", "action"}` before an action, and `{"action", "values", "documents"}` after it."""

_MAX_VALUES = 10


class ProgressPolicy:
    """A policy that passes on another's actions, and tells a listener of each."""

    def __init__(self, policy: Policy, listener: Listener) -> None:
        self._policy, self._listener, self._told = policy, listener, 0

    def act(self, state: State) -> Sequence[Action]:
        for seen in state.observations[self._told :]:
            self._listener(_outcome(seen, state))
        self._told = len(state.observations)
        for action in (actions := self._policy.act(state)):
            self._listener({"question": state.question, "action": to_dict(action)})
        return actions


def _outcome(seen: Observation, state: State) -> dict[str, Any]:
    first = state.evidence[seen.groups[0].numbers[0]] if seen.groups else None
    values = first.values[:_MAX_VALUES] if isinstance(first, Result) else ()
    documents = dict.fromkeys(group.passage.document for group in seen.groups if group.passage)
    return {"action": to_dict(seen.action), "values": list(values), "documents": list(documents)}
