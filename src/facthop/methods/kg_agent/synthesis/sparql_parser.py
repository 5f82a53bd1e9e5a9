"""Reads a SPARQL query, as WebQSP and ComplexWebQuestions annotate them, into a pattern."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from rdflib import XSD, BNode, Literal, URIRef, Variable
from rdflib.plugins.sparql import prepareQuery

from facthop.methods.kg_agent.calls import COMPARISONS
from facthop.methods.kg_agent.synthesis.patterns import (
    Compare,
    Condition,
    Constant,
    Either,
    Not,
    Ordering,
    Pattern,
    Query,
    Term,
    Unknown,
    UnsupportedError,
)

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_MAX_OPTIONS = 8
# A graph shows literals in one language only, so this filter already holds.
_IN_ENGLISH = re.compile(
    r"""FILTER\s*\(\s*!isLiteral\((\?\w+)\)\s*(?:OR|\|\|)\s*lang\(\1\)\s*=\s*''\s*(?:OR|\|\|)\s*"""
    r"""langMatches\(lang\(\1\),\s*'en'\)\s*\)(?:\s*\.(?!\d))?""",
    re.IGNORECASE,
)
_TYPED_LITERAL = re.compile(r"""("(?:[^"\\]|\\.)*")\^\^(?:xsd:\w+|<[^>\s]*>)""")


def read_sparql(text: str, namespace: str) -> Query:
    """The parsed query, without `namespace` on its IRIs. Casts and datatypes are dropped: the tools compare by type."""
    try:
        plain = _TYPED_LITERAL.sub(r"\1", _IN_ENGLISH.sub("", text))
        algebra = prepareQuery(plain, initNs={"xsd": XSD}).algebra
    except Exception as error:  # rdflib raises pyparsing's errors and bare ones
        raise UnsupportedError("it is not SPARQL") from error
    if algebra.name != "SelectQuery" or len(algebra.PV) != 1:
        raise UnsupportedError("it does not select one variable")
    return _Reader(namespace).query(algebra.p, Unknown(str(algebra.PV[0])))


class _Reader:
    def __init__(self, namespace: str) -> None:
        self._namespace = namespace

    def query(self, part: Any, answer: Unknown) -> Query:
        window, ordering = None, None
        while part.name in ("Slice", "Distinct", "Reduced", "Project", "OrderBy"):
            if part.name == "Slice":
                window = part
            elif part.name == "OrderBy" and window is not None:
                first = part.expr[0]
                by = self._term(first.expr if getattr(first, "name", "") == "OrderCondition" else first)
                if len(part.expr) > 1 or not isinstance(by, Unknown) or not window.length:
                    raise UnsupportedError("it orders by more than one variable, or has no limit")
                ordering = Ordering(by, getattr(first, "order", None) == "DESC", window.length, window.start)
            part = part.p
        if window is not None and ordering is None:
            raise UnsupportedError("it takes some answers with no order")
        if part.name == "Extend" and part.p.name == "AggregateJoin" and part.p.p.expr is None:
            [total] = part.p.A
            if total.name == "Aggregate_Count" and total.distinct and isinstance(total.vars, Variable):
                return replace(self.query(part.p.p.p, Unknown(str(total.vars))), is_count=True)
        return Query(answer, self._options(part), ordering)

    def _options(self, part: Any) -> tuple[Pattern, ...]:
        options: tuple[Pattern, ...]
        if part.name == "BGP":
            if not all(isinstance(relation, URIRef) for _, relation, _ in part.triples):
                raise UnsupportedError("a relation of it is a variable or a path")
            return (Pattern(tuple((self._term(s), self._name(r), self._term(o)) for s, r, o in part.triples)),)
        if part.name == "Union":
            options = self._options(part.p1) + self._options(part.p2)
        elif part.name == "Join":
            options = tuple(one + other for one, other in product(self._options(part.p1), self._options(part.p2)))
        elif part.name == "Filter":
            options = tuple(self._filtered(option, part.expr) for option in self._options(part.p))
        else:
            raise UnsupportedError(f"it uses {part.name}")
        if len(options) > _MAX_OPTIONS:
            raise UnsupportedError("it has too many alternatives")
        return options

    def _filtered(self, pattern: Pattern, expression: Any) -> Pattern:
        for part in _operands(expression, "ConditionalAndExpression"):
            ends = [part.expr, part.other] if getattr(part, "name", "") == "RelationalExpression" else [None]
            if all(isinstance(end, Variable) for end in ends) and part.op == "!=":
                pattern += Pattern(apart=((Unknown(str(ends[0])), Unknown(str(ends[1]))),))
            else:
                pattern += Pattern(conditions=(self._condition(part, pattern.unknowns),))
        return pattern

    def _condition(self, expression: Any, bound: set[Unknown]) -> tuple[Unknown, Condition]:
        name = getattr(expression, "name", "")
        if name in ("ConditionalOrExpression", "ConditionalAndExpression"):
            parts = [self._condition(part, bound) for part in _operands(expression, name)]
            if len({node for node, _ in parts}) > 1:
                raise UnsupportedError("one condition of it is about several variables")
            is_either = name == "ConditionalOrExpression"
            return parts[0][0], Either(tuple(c for _, c in parts)) if is_either else Pattern(conditions=tuple(parts))
        if name in ("Builtin_EXISTS", "Builtin_NOTEXISTS"):
            options = self._options(expression.graph)
            shared = {node for option in options for node in option.unknowns} & bound
            if len(shared) != 1:
                raise UnsupportedError("one condition of it is about several variables")
            return shared.pop(), Either(options) if name == "Builtin_EXISTS" else Not(Either(options))
        if name == "RelationalExpression" and expression.op in COMPARISONS:
            match self._term(expression.expr), self._term(expression.other):
                case Unknown() as node, Constant() as value:
                    return node, Compare(expression.op, value)
                case Constant() as value, Unknown() as node:
                    return node, Compare(_MIRRORED[expression.op], value)
            raise UnsupportedError("it compares two variables")
        raise UnsupportedError(f"it uses {name or 'a bare value as a filter'}")

    def _term(self, term: Any) -> Term:
        if isinstance(term, Variable | BNode):
            return Unknown(str(term))
        if isinstance(term, URIRef | Literal):
            return Constant(self._name(term)) if isinstance(term, URIRef) else Constant(str(term), is_literal=True)
        if term.name == "Builtin_STR":
            return self._term(term.arg)
        if term.name == "Function" and term.iri.startswith(str(XSD)) and len(term.expr) == 1:
            return self._term(term.expr[0])
        raise UnsupportedError("it computes with its values")

    def _name(self, iri: URIRef) -> str:
        return str(iri).removeprefix(self._namespace)


def _operands(expression: Any, kind: str) -> Iterator[Any]:
    if getattr(expression, "name", "") == kind:
        for part in (expression.expr, *(expression.other or ())):
            yield from _operands(part, kind)
    else:
        yield expression
