"""The grammar of programs: one call a line, with every name in JSON's quotation marks. Nothing is evaluated."""

import json
import re
from dataclasses import dataclass

from facthop.errors import FacthopError

COMPARISONS = ("=", "!=", ">", ">=", "<", "<=")
EXTREMES = ("argmax", "argmin")
EXISTS = "exists"
CELL_TESTS = ("contains", "lacks", "empty", "filled")

_LINE = re.compile(r"\s*(?:(v\d{1,3}|ans)\s*=\s*)?([a-z_]+)\((.*)\)\s*", re.DOTALL)
_WORDED = "|".join([*EXTREMES, EXISTS, *CELL_TESTS])
_TOKEN = re.compile(rf"""\s*("(?:[^"\\]|\\.)*"|v\d{{1,3}}\b|\d{{1,9}}\b|[<>!]=|[<>=]|{_WORDED}|[\[\],])\s*""")


class CallError(FacthopError):
    """A call is malformed or cannot be carried out. The message is written for the planner, which may try another."""


class SlowGraphError(CallError):
    """A query timed out."""


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Operator:
    symbol: str


Nodes = Variable | str
Argument = Nodes | Operator | int | tuple[Nodes, ...]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: tuple[Argument, ...]
    target: str | None = None

    def __str__(self) -> str:
        return f"{f'{self.target} = ' if self.target else ''}{self.tool}({', '.join(map(_written, self.arguments))})"


Program = tuple[Call, ...]


def hop_tool(backwards: bool) -> str:
    return "get_head_entity" if backwards else "get_tail_entity"


def parse_program(text: str) -> Program:
    return tuple(parse_call(line) for line in text.split("\n") if line.strip())


def parse_call(line: str) -> Call:
    if not (match := _LINE.fullmatch(line)):
        raise CallError('Write one call, such as: v0 = get_tail_entity("Ida Moss", "born in")')
    tokens, place, inside = [], 0, match[3].strip()
    while place < len(inside):
        if not (token := _TOKEN.match(inside, place)):
            raise CallError(f"Cannot read {inside[place : place + 30]!r}. Put names in double quotation marks.")
        tokens.append(token[1])
        place = token.end()
    shape = "".join(token if token in "[]," else "x" for token in tokens)
    if not re.fullmatch(r"(?:(?:x|\[x(?:,x)*\])(?:,(?:x|\[x(?:,x)*\]))*)?", shape):
        raise CallError("Separate the arguments by commas, and write a list as [v0, v1].")
    arguments: list[Argument] = []
    opened = 0
    for text in (token for token in tokens if token != ","):
        if text == "[":
            opened = len(arguments)
        elif text == "]":
            members = tuple(member for member in arguments[opened:] if isinstance(member, Variable | str))
            if len(members) < len(arguments) - opened:
                raise CallError("A list holds only variables and names.")
            arguments[opened:] = [members]
        else:
            arguments.append(_argument(text))
    return Call(match[2], tuple(arguments), match[1])


def _argument(token: str) -> Argument:
    if token.startswith('"'):
        try:
            return str(json.loads(token))
        except ValueError as error:
            raise CallError(f"{token[:30]} is not a JSON string.") from error
    return Variable(token) if token[0] == "v" else int(token) if token[0].isdigit() else Operator(token)


def _written(argument: Argument) -> str:
    match argument:
        case Variable(text) | Operator(text):
            return text
        case tuple():
            return f"[{', '.join(map(_written, argument))}]"
    return json.dumps(argument, ensure_ascii=False)
