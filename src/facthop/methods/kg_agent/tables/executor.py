"""Runs a table program. It has the grammar of the graph's programs, and starts with `rows`."""

import inspect
from collections.abc import Mapping
from datetime import date
from typing import Any

from facthop.methods.kg_agent.calls import Argument, Call, CallError, Operator, Program, Variable
from facthop.methods.kg_agent.tables.results import Result, Rows, Values, values_from
from facthop.methods.kg_agent.tables.table import Table
from facthop.methods.kg_agent.tables.tools import Given, TableTools

CALLS = {
    name: list(inspect.signature(tool).parameters.values())[1:]
    for name, tool in vars(TableTools).items()
    if not name.startswith("_")
}

_MAX_STEPS = 30
_WANTED: dict[Any, str] = {
    Rows: "the variable of some rows",
    Values: "the variable of a number",
    Rows | Values: "a variable",
    Operator: "an operator, without quotation marks",
    int: "a whole number",
}


def is_table_program(program: Program) -> bool:
    return bool(program) and program[0].tool == "rows"


class TableExecutor:
    """Runs table programs, and caches each call, since a planner tries many programs that start alike."""

    def __init__(self, tables: Mapping[str, Table], today: date) -> None:
        self._tools = TableTools(tables, today)
        self._known: dict[tuple[Any, ...], Result] = {}

    def run(self, program: Program) -> list[Result]:
        """What each call gave."""
        if not 0 < len(program) <= _MAX_STEPS or [call.tool for call in program].count("end") != 1:
            raise CallError(f"A program has at most {_MAX_STEPS} calls, and finishes with end.")
        variables: dict[str | None, Result] = {}
        results = []
        for call in program:
            if call.target in variables:
                raise CallError(f"{call.target or 'Each result but the last'} needs a new name, as v{len(variables)}.")
            variables[call.target] = self._step(call, variables)
            results.append(variables[call.target])
        return results

    def _step(self, call: Call, variables: Mapping[str | None, Result]) -> Result:
        if (parameters := CALLS.get(call.tool)) is None:
            raise CallError(f"A table has no call {call.tool}. Choose from: {', '.join(CALLS)}.")
        if not sum(p.default is p.empty for p in parameters) <= len(call.arguments) <= len(parameters):
            raise CallError(f"Write {call.tool}({', '.join(parameter.name for parameter in parameters)}).")
        arguments = [_bound(variables, *pair) for pair in zip(parameters, call.arguments, strict=False)]
        if (same := (call.tool, *arguments)) not in self._known:
            self._known[same] = getattr(self._tools, call.tool)(*arguments)
        return self._known[same]


def _bound(variables: Mapping[str | None, Result], parameter: inspect.Parameter, argument: Argument) -> Any:
    if isinstance(argument, Variable) and argument.name not in variables:
        raise CallError(f"There is no {argument.name}.")
    given = variables[argument.name] if isinstance(argument, Variable) else argument
    if parameter.annotation == Given:
        given = (str(given),) if isinstance(given, str | int) else given
        if isinstance(given, Values) or (isinstance(given, tuple) and all(isinstance(text, str) for text in given)):
            return given
    elif isinstance(given, parameter.annotation):
        return given
    raise CallError(f"{parameter.name} must be {_WANTED.get(parameter.annotation, 'text in quotation marks')}.")


def as_values(result: Result) -> Values:
    """The result as members. A group is one, as "Sales: 93000", and any other row gives its key."""
    if isinstance(result, Values):
        return result
    columns = result.columns[: 2 if result.grouped else 1]
    members = [": ".join(column.cells[row] for column in columns) for row in result.index.tolist()]
    return values_from([result], list(dict.fromkeys(filter(None, members))))
