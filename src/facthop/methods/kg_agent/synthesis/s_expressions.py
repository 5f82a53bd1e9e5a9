"""Reads GrailQA's logical forms into a pattern."""

import re
from itertools import count
from typing import Any

from facthop.methods.kg_agent.synthesis.patterns import (
    Compare,
    Constant,
    Link,
    Ordering,
    Pattern,
    Query,
    Term,
    Unknown,
    UnsupportedError,
)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"\S*?(?=[\s()]|$)|[()]|[^\s()]+')
_ENTITY = re.compile(r"[mg]\.\w+")
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_TYPE = "type.object.type"
_DEEPEST = 50


def read_form(text: str) -> Query:
    """The query for a logical form. As in the data set's own SPARQL, no entity that the form names is an answer."""
    form, reader, answer = _parsed(text), _Reader(), Unknown("x")
    is_count, ordering = form[:1] == ["COUNT"] and len(form) == 2, None
    match form[1] if is_count else form:
        case ["ARGMAX" | "ARGMIN" as extreme, members, path]:
            ordering = Ordering(reader.fresh(), extreme == "ARGMAX")
            pattern = reader.members(answer, members) + reader.path(answer, path, ordering.by)
        case members:
            pattern = reader.members(answer, members)
    named = [end for link in pattern.links if link[1] != _TYPE for end in link[::2] if isinstance(end, Constant)]
    others = tuple((answer, Compare("!=", end)) for end in dict.fromkeys(named) if not end.is_literal)
    return Query(answer, (pattern + Pattern(conditions=others),), ordering, is_count)


class _Reader:
    def __init__(self) -> None:
        self._numbers = count()

    def fresh(self) -> Unknown:
        return Unknown(f"y{next(self._numbers)}")

    def members(self, node: Unknown, form: Any) -> Pattern:
        match form:
            case str() if not _constant(form):
                return Pattern(((node, _TYPE, Constant(form)),))
            case ["AND", one, other]:
                return self.members(node, one) + self.members(node, other)
            case ["JOIN", path, str() as end] if constant := _constant(end):
                return self.path(node, path, constant)
            case ["JOIN", path, inner]:
                middle = self.fresh()
                return self.path(node, path, middle) + self.members(middle, inner)
            case [str() as test, path, str() as end] if test in _COMPARISONS and (constant := _constant(end)):
                value = self.fresh()
                return self.path(node, path, value) + Pattern(
                    conditions=((value, Compare(_COMPARISONS[test], constant)),)
                )
        raise UnsupportedError(f"it has the form {str(form)[:40]}")

    def path(self, start: Term, form: Any, end: Term) -> Pattern:
        link: Link
        match form:
            case str():
                link = start, form, end
            case ["R", inner]:
                return self.path(end, inner, start)
            case ["JOIN", first, second]:
                middle = self.fresh()
                return self.path(start, first, middle) + self.path(middle, second, end)
            case _:
                raise UnsupportedError(f"it has the relation {str(form)[:40]}")
        return Pattern((link,))


def _constant(token: str) -> Constant | None:
    """The entity or literal, or None for a class."""
    if token.startswith('"'):
        return Constant(token[1 : token.rindex('"')], is_literal=True)
    if "^^" in token:
        return Constant(token.partition("^^")[0], is_literal=True)
    return Constant(token) if _ENTITY.fullmatch(token) else None


def _parsed(text: str) -> Any:
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(text):
        if token == "(" and len(stack) < _DEEPEST:
            stack.append([])
        elif token == ")" and len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
        elif token in "()":
            raise UnsupportedError("its brackets do not match, or nest too deep")
        else:
            stack[-1].append(token)
    if len(stack) != 1 or len(stack[0]) != 1:
        raise UnsupportedError("its brackets do not match")
    return stack[0][0]
