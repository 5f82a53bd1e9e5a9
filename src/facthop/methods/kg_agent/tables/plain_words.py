"""A table program in plain words."""

from collections.abc import Sequence
from datetime import date

from facthop.methods.kg_agent.calls import Argument, Call, Operator, Program, Variable
from facthop.methods.kg_agent.tables.periods import LEAP_YEAR, parse_period

_TESTS = {
    "=": ("is", "is"),
    "!=": ("is not", "is not"),
    ">": ("is more than", "is after"),
    ">=": ("is at least", "is not before"),
    "<": ("is less than", "is before"),
    "<=": ("is at most", "is not after"),
    "contains": ("has",) * 2,
    "lacks": ("does not have",) * 2,
    "empty": ("is empty",) * 2,
    "filled": ("is not empty",) * 2,
}
_SENTENCES = {
    "rows": "Take the rows of {0}",
    "unpivot": "Make of {0} a row for each year",
    "join": "Add to {0} the row of {2} whose {3} is their {1}",
    "count_related": "For each of {0}, count the rows of {2} whose {3} is its {1}",
    "derive": "For each of {0}, work out {1} {2} {3}",
    "period": "For each of {0}, take the {2} of {1}",
    "either": "Put {0} and {1} together",
    "without": "From {0}, leave out {1}",
    "after": "Of {0}, keep those below {1}",
    "before": "Of {0}, keep those above {1}",
    "any": "Say whether there is any of {0}",
    "sum": "Add up {1} over {0}",
    **{name: f"Take the {name} of {{1}} over {{0}}" for name in ("average", "median", "minimum", "maximum")},
    "difference": "Take the difference between {0} and {1}",
    "change": "Take the change from {0} to {1}",
    "percent_change": "Take the change from {0} to {1}, as a percentage",
    "ratio": "Divide {0} by {1}",
    "percentage": "Give {0} as a percentage of {1}",
}
_MAX_NAMED = 6


def condition_in_words(column: str, test: str, values: Sequence[str], today: date) -> str:
    """A date that depends on today is followed by the days that it means."""
    periods = [None if value.isdigit() else parse_period(value, today) for value in values[:_MAX_NAMED]]
    said = [
        f"{value} ({found})"
        if found and found.has_year and found != parse_period(value, date(LEAP_YEAR, 1, 1))
        else value
        for value, found in zip(values, periods, strict=False)
    ]
    listed = " or ".join([*said, *["…"] * (len(values) > _MAX_NAMED)])
    return f"{column} {_TESTS[test][any(periods)]} {listed}".strip()


def program_in_words(program: Program, today: date) -> tuple[str, ...]:
    """A sentence for each call but `end`. An earlier result is named by its number, counted from 1."""
    numbers = {call.target: number for number, call in enumerate(program, 1)}

    def named(argument: Argument, number: int, place: int) -> str:
        if isinstance(argument, Variable):
            is_last = numbers[argument.name] == number - 1 and not place and program[number - 1].tool not in _ON_TWO
            return "them" if is_last else f"the result of step {numbers[argument.name]}"
        if isinstance(argument, tuple):
            return " or ".join(named(member, number, place) for member in argument)
        return argument.symbol if isinstance(argument, Operator) else str(argument)

    return tuple(
        _sentence(call, [named(argument, number, place) for place, argument in enumerate(call.arguments)], today) + "."
        for number, call in enumerate(program, 1)
        if call.tool != "end"
    )


_ON_TWO = ("difference", "change", "percent_change", "ratio", "percentage", "either")


def _sentence(call: Call, said: list[str], today: date) -> str:
    match call.tool, said:
        case "where" | "compare", [rows, column, test, *value]:
            among = "" if rows == "them" else f" of {rows}"
            return f"Keep those{among} where {condition_in_words(column, test, value, today)}"
        case "first" | "last", [rows, *count]:
            return f"Keep the {' '.join([call.tool, *(n for n in count if n != '1')])} of {rows}"
        case "top", [rows, column, order, "0"]:
            return f"Sort {rows} by {column}, {'highest' if order == 'argmax' else 'lowest'} first"
        case "top", [rows, column, order, *count]:
            which = "one" if count in ([], ["1"]) else count[0]
            return f"Of {rows}, keep the {which} with the {'highest' if order == 'argmax' else 'lowest'} {column}"
        case "group", [rows, column, aggregate, *measure]:
            what = {"count": "number of rows", "distinct": "number of different values"}.get(aggregate, aggregate)
            return f"Group {rows} by {column}, with the {' of '.join([what, *measure])} in each group"
        case "values", [rows, *columns]:
            return f"Give the {' and '.join(columns)} of {rows}"
        case "count", [rows, *column]:
            return f"Count the different values of {column[0]} in {rows}" if column else f"Count {rows}"
    return _SENTENCES[call.tool].format(*said)
