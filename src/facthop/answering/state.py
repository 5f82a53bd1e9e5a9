"""What the loop keeps for one question, and the protocol of the policies that read it."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from facthop.answering.actions import Action, Conclude
from facthop.answering.coverage import Coverage
from facthop.answering.evidence import Evidence, Group
from facthop.methods.kbevo.finding import Finding


@dataclass(frozen=True)
class Budget:
    """The tools that a policy may use, how often it is asked, and how many tokens of evidence it is shown at once."""

    tools: tuple[str, ...]
    rounds: int
    tokens: int = 0


@dataclass(frozen=True)
class Observation:
    """What an action gave, best first. `note` explains a failure, a refusal or a cut. A lookup that read its value
    also has a finding for each group."""

    action: Action
    groups: tuple[Group, ...] = ()
    note: str = ""
    findings: tuple[Finding, ...] = ()


@dataclass
class State:
    """One question's evidence and actions so far."""

    question: str
    budget: Budget
    coverage: Coverage
    evidence: Evidence = field(default_factory=Evidence)
    observations: list[Observation] = field(default_factory=list)
    rounds_left: int = 0
    """After the present one. In the last round only an answer counts."""

    def result_of(self, action: Action) -> Observation | None:
        return next((seen for seen in self.observations if seen.action == action), None)


class Policy(Protocol):
    """Chooses the loop's next actions."""

    def act(self, state: State) -> Sequence[Action]:
        """The next action, or a few that do not depend on each other."""


Steps = Generator[Action, Observation, Conclude]


class GeneratorPolicy(ABC):
    """A policy written as a generator, which yields actions and gets back what they gave. If its answer is refused,
    it gives its fallback."""

    def __init__(self) -> None:
        self._steps: Steps | None = None
        self._fallback: Conclude | None = None

    def act(self, state: State) -> list[Action]:
        if state.observations and isinstance(state.observations[-1].action, Conclude):
            return [self._fallback or state.observations[-1].action]
        try:
            if self._steps is None:
                self._steps = self._answer(state)
                action = next(self._steps)
            else:
                action = self._steps.send(state.observations[-1])
            while seen := state.result_of(action):
                action = self._steps.send(seen)
        except StopIteration as finished:
            return [finished.value]
        return [action]

    @abstractmethod
    def _answer(self, state: State) -> Steps: ...
