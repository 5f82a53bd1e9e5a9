"""Runs calls one at a time. A run is never changed, so a planner can keep several and go back to any."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

from facthop.methods.kg_agent.calls import Argument, Call, CallError, Operator, Program, Variable
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tools import Relations, Scalar, Toolbox
from facthop.models.protocols import Ranker, Triple

Value = NodeSet | Relations | Scalar

TOOLS = {
    name: list(inspect.signature(tool).parameters.values())[1:]
    for name, tool in vars(Toolbox).items()
    if not name.startswith("_")
}
_REQUIRED = {name: sum(p.default is p.empty for p in parameters) for name, parameters in TOOLS.items()}
_MAX_STEPS = 30
MAX_RESULTS = 100_000
_SETS, _ANSWER = Sequence[NodeSet], NodeSet | Scalar
_WANTED: dict[Any, str] = {
    NodeSet: "a set's variable or a name",
    _SETS: "a list of sets",
    _ANSWER: "a set, a count or a judgement",
    Relations: "the variable of some relations",
    Operator: "an operator",
    int: "a whole number",
}


@dataclass(frozen=True)
class Run:
    """The calls so far, their variables, and what the last one gave."""

    calls: Program = ()
    variables: Mapping[str, Value] = field(default_factory=dict)
    last: Value | None = None

    @property
    def is_ended(self) -> bool:
        return bool(self.calls) and self.calls[-1].tool == "end"

    @property
    def answers(self) -> list[str]:
        if isinstance(self.last, Scalar):
            return [("no", "yes")[self.last.value] if isinstance(self.last.value, bool) else str(self.last.value)]
        return sorted(self.last.members) if isinstance(self.last, NodeSet) else []

    @property
    def basis(self) -> Value | None:
        return self.last.basis if isinstance(self.last, Scalar) else self.last

    def triples(self) -> list[Triple]:
        """The triples that the answers rest on."""
        return self.basis.support(self.basis.members) if isinstance(self.basis, NodeSet) else []


@dataclass(frozen=True)
class Outcome:
    """A run that a planner ended or gave up, and how likely it thought it. `error` is why it could not go on."""

    run: Run
    probability: float
    error: str = ""


class Executor:
    """Runs a graph program. `ranker` is loaded only if a semantic tool is called, and `most` caps every set."""

    def __init__(self, graph: Graph, question: str, ranker: Callable[[], Ranker], most: int = MAX_RESULTS) -> None:
        self.tools = Toolbox(graph, question, ranker, most)

    def run(self, program: Program) -> Run:
        run = Run()
        for call in program:
            run = self.step(run, call)
        if not run.is_ended:
            raise CallError("The program must finish with end.")
        return run

    def step(self, run: Run, call: Call) -> Run:
        if run.is_ended or len(run.calls) >= _MAX_STEPS:
            raise CallError(f"No call can follow end, or step {_MAX_STEPS}.")
        if call.tool not in TOOLS:
            raise CallError(f"There is no tool {call.tool}. Choose from: {', '.join(TOOLS)}.")
        if call.target in run.variables:
            raise CallError(f"{call.target} is taken. Use v{len(run.variables)}.")
        parameters = TOOLS[call.tool]
        if not _REQUIRED[call.tool] <= len(call.arguments) <= len(parameters):
            raise CallError(f"Write {call.tool}({', '.join(parameter.name for parameter in parameters)}).")
        value = getattr(self.tools, call.tool)(*map(_bound, repeat(run), parameters, call.arguments))
        variables = {**run.variables, call.target: value} if call.target else run.variables
        return Run((*run.calls, call), variables, value)


def _bound(run: Run, parameter: inspect.Parameter, argument: Argument) -> Any:
    wanted = parameter.annotation
    if wanted is str and isinstance(argument, str):
        return argument
    if wanted is NodeSet and isinstance(found := _resolved(run, argument), NodeSet):
        return found
    if wanted == _SETS:
        sets = [_resolved(run, member) for member in argument] if isinstance(argument, tuple) else [None]
        if all(isinstance(found, NodeSet) for found in sets):
            return sets
    else:
        is_number = isinstance(argument, int) and parameter.name == "value"
        value = str(argument) if is_number else argument
        found = _resolved(run, value) if wanted == _ANSWER or isinstance(value, Variable) else value
        if isinstance(found, wanted):
            return found
    raise CallError(f"{parameter.name} must be {_WANTED.get(wanted, 'text in quotation marks')}.")


def _resolved(run: Run, argument: Argument) -> object:
    """The argument as its tool takes it. A bare name is a set of one."""
    if not isinstance(argument, Variable):
        return NodeSet(frozenset([argument])) if isinstance(argument, str) else argument
    if argument.name not in run.variables:
        raise CallError(f"There is no {argument.name}. The variables are: {', '.join(run.variables) or 'none yet'}.")
    return run.variables[argument.name]
