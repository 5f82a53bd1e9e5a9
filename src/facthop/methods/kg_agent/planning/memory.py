"""KG-Agent's knowledge memory: all that a language model is shown before it writes the next call."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from facthop.methods.kg_agent.calls import Program
from facthop.methods.kg_agent.executor import TOOLS, Executor, Run
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.sets import NodeSet
from facthop.methods.kg_agent.tools import Relations, Toolbox

UNKNOWN = "unknown"

_SHOWN = 3
_MAX_LINKED = 12
_LONGEST_SHOWN = 60
# The fixed part comes first, so that a server can cache it.
TOOLBOX = "Toolbox:\n" + "".join(
    f"{name}({', '.join(parameter.name for parameter in parameters)}): {inspect.getdoc(getattr(Toolbox, name))}\n"
    for name, parameters in TOOLS.items()
)


@dataclass(frozen=True)
class Memory:
    """The paper's knowledge memory. `shortlist` cuts a hub's relations to those that are relevant to the question."""

    graph: Graph
    question: str
    linked: Sequence[str]
    shortlist: Callable[[set[str]], list[str]]

    def prompt(self, run: Run, errors: Sequence[str] = ()) -> str:
        """The prompt for the next call. It lists relations unasked, which saves a call a hop, and sizes and samples."""
        lines = [f"Question: {_quoted(self.question)}", f"Linked entities: {self._nodes(self.shown) or 'None'}"]
        lines += ["KG information:", *self._information(run), "Program:", *map(str, run.calls)]
        return TOOLBOX + "\n".join([*lines, *(f"Refused: {error}" for error in errors), "Next call:\n"])

    @property
    def shown(self) -> Sequence[str]:
        """The linked entities that the prompt has room for."""
        return self.linked[:_MAX_LINKED]

    def _information(self, run: Run) -> Iterator[str]:
        used = {argument for call in run.calls for argument in call.arguments if isinstance(argument, str)}
        name = (run.calls[-1].target or "The result") if run.calls else ""
        if isinstance(run.last, NodeSet):
            some = self._nodes(sorted(run.last.members)[:_SHOWN])
            yield f"{name} has {len(run.last.members)}: {some} {self._around(run.last.members)}"
        elif isinstance(run.last, Relations):
            yield f"{name}: {self._listed(run.last.outgoing, run.last.incoming)}"
        elif run.last:
            yield f"{name} is {run.answers[0]}"
        yield from (f"{_quoted(node)}: {self._around([node])}" for node in self.shown if node not in used)
        if not run.calls and (types := self.graph.types()):
            yield f"types: {_quoted(self.shortlist({*types}))}"
        if not run.calls and not self.linked:
            yield f"relations: {_quoted(self.shortlist(self.graph.relations(None, backwards=False)))}"

    def _around(self, nodes: Iterable[str]) -> str:
        return self._listed(*(self.graph.relations(list(nodes), backwards=backwards) for backwards in (False, True)))

    def _listed(self, outgoing: Iterable[str], incoming: Iterable[str]) -> str:
        return f"out: {_quoted(self.shortlist({*outgoing}))} in: {_quoted(self.shortlist({*incoming}))}"

    def _nodes(self, nodes: Sequence[str]) -> str:
        labels = [self.graph.label(node)[:_LONGEST_SHOWN] for node in nodes]
        return ", ".join(
            _quoted(node[: 4 * _LONGEST_SHOWN]) + f" ({_quoted(label)})" * (not node.startswith(label))
            for node, label in zip(nodes, labels, strict=True)
        )

    def pairs(self, executor: Executor, program: Program) -> list[tuple[str, str]]:
        """The memory before each call, with the call. A program that does not end closes with "unknown"."""
        run, pairs = Run(), []
        for call in program:
            pairs.append((self.prompt(run), str(call)))
            run = executor.step(run, call)
        return pairs if run.is_ended else [*pairs, (self.prompt(run), UNKNOWN)]


def _quoted(text: str | list[str]) -> str:
    return json.dumps(text, ensure_ascii=False)
