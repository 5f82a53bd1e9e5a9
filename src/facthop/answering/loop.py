"""The loop: ask the policy, run its actions, and verify its answer, until that stands or the budget is spent."""

from dataclasses import replace

from facthop.answering.actions import Action, Conclude, Malformed, from_dict, name_of
from facthop.answering.state import Observation, Policy, State
from facthop.answering.tools import Tools
from facthop.answering.transcript import answer_from
from facthop.answering.verification import fault_of
from facthop.errors import ReplyError
from facthop.methods.kbevo.finding import BLIND_GUESS
from facthop.records import Answer

_ACTIONS_A_ROUND = 4
_REFUSALS = 2


def run(state: State, policy: Policy, tools: Tools, reasoner: str, *, guess: bool) -> Answer:
    """Runs the policy until it gives an answer that is verified.

    With `guess`, an answer that fails verification is still given, with next to no confidence.
    """
    refused: list[Conclude] = []
    for left in reversed(range(state.budget.rounds)):
        state.rounds_left = left
        for action in policy.act(state)[:_ACTIONS_A_ROUND]:
            if not isinstance(action, Conclude):
                state.observations.append(_observe(state, action, tools))
                continue
            fault = fault_of(action, state.question, state.evidence, tools.text_of)
            state.observations.append(Observation(action, note=fault or ""))
            if not fault:
                return answer_from(state, action, reasoner)
            refused.append(replace(action, note=fault))
        if len(refused) >= _REFUSALS:
            break
    return answer_from(state, _given_up(state, refused, guess), reasoner)


def _observe(state: State, action: Action, tools: Tools) -> Observation:
    if isinstance(action, Malformed):
        return Observation(action, note=action.reason)
    if not state.rounds_left or name_of(action) not in state.budget.tools:
        return Observation(action, note="That tool cannot be used now.")
    if state.result_of(action):
        return Observation(action, note="That was done before. Do something else, or answer.")
    return tools.run(action, state.evidence)


def _given_up(state: State, refused: list[Conclude], guess: bool) -> Conclude:
    """The conclusion when no answer was accepted.

    A policy that ends on nonsense has failed, which says nothing about the documents.
    """
    if refused:
        return replace(refused[-1], answers=refused[-1].answers if guess else (), hops=(), confidence=BLIND_GUESS)
    if state.observations and isinstance(last := state.observations[-1].action, Malformed):
        raise ReplyError(f"the model wrote no usable action. {last.reason}")
    return Conclude((), note=f"No answer was found in {state.budget.rounds} rounds.")


class Replay:
    """The policy that takes a saved answer's actions again, one a round."""

    def __init__(self, actions: list[object]) -> None:
        self._actions = list(map(from_dict, actions))

    def act(self, state: State) -> list[Action]:
        return self._actions[len(state.observations) :][:1]
