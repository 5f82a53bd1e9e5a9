"""N-Triples and Turtle. The first is a subset of the second, so one parser reads both."""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote

from facthop.errors import InputError
from facthop.formats.graphs.model import Graph, Triple

_OURS = "urn:facthop:"
_LABELS = ("http://www.w3.org/2000/01/rdf-schema#label", "http://www.w3.org/2004/02/skos/core#prefLabel")


def read(text: str) -> Graph:
    """The graph. A node is named by its label, English first, or else by the end of its IRI."""
    statements = _parse(text)
    labelled = [(node, label) for node, relation, label in statements if str(relation) in _LABELS]
    labelled.sort(key=lambda pair: ((getattr(pair[1], "language", None) or "en")[:2] == "en", str(pair[1])))
    names = {node: str(label) for node, label in labelled if str(label)}
    names |= _blank_names(statements, names, sha256(text.encode()).hexdigest()[:6])
    triples = [
        (names.get(subject) or _name(subject), names.get(relation) or _name(relation), names.get(value) or _name(value))
        for subject, relation, value in statements
        if str(relation) not in _LABELS
    ]
    return Graph([triple for triple in triples if all(triple)])


def _parse(text: str) -> list[tuple[Any, Any, Any]]:
    import rdflib

    statements: list[tuple[Any, Any, Any]] = []

    class InOrder(rdflib.Graph):
        def add(self, triple: Any) -> Any:
            statements.append(triple)
            return self

    normalising, rdflib.NORMALIZE_LITERALS = rdflib.NORMALIZE_LITERALS, False  # "007" must not become "7"
    try:
        InOrder().parse(data=text, format="turtle", publicID=_OURS + "base/")
    except Exception as error:  # its parser raises syntax, index and assertion errors alike
        raise InputError(
            f"is not valid Turtle or N-Triples ({' '.join(str(error).split())[:200]}); correct it"
        ) from error
    finally:
        rdflib.NORMALIZE_LITERALS = normalising
    return statements


def _blank_names(statements: list[tuple[Any, Any, Any]], names: dict[Any, str], file: str) -> dict[Any, str]:
    """A name for each blank node that is the same each time that the file is read; the parser's are random."""
    from rdflib import BNode

    blank = dict.fromkeys(node for row in statements for node in row if isinstance(node, BNode) and node not in names)
    return {node: f"node {file}-{number}" for number, node in enumerate(blank, 1)}


def _name(node: Any) -> str:
    text = str(node)
    if hasattr(node, "language"):
        return text
    if text.startswith((_OURS + "entity:", _OURS + "relation:")):
        return unquote(text.split(":", 3)[3])
    return unquote(re.split("[/#]", text.rstrip("/#"))[-1]).replace("_", " ")


def write_ntriples(graph: Graph) -> str:
    return "".join(f"{subject} {relation} {value} .\n" for subject, relation, value in _terms(graph))


def write_turtle(graph: Graph) -> str:
    return "".join(
        subject + " ;".join(f"\n    {relation} {value}" for _, relation, value in rows) + " .\n\n"
        for subject, rows in groupby(_terms(graph), key=lambda row: row[0])
    )


def _terms(graph: Graph) -> Iterator[Triple]:
    """The triples as RDF terms. A value is a node if it has facts of its own, and a literal otherwise."""
    subjects = {subject for subject, _, _ in graph.triples}
    for subject, relation, value in graph.triples:
        written = _iri("entity", value) if value in subjects else _literal(value)
        yield _iri("entity", subject), _iri("relation", relation), written


def _iri(kind: str, name: str) -> str:
    return f"<{_OURS}{kind}:{quote(name, safe='')}>"


def _literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + re.sub("[\0-\x1f\x7f-\x9f\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04X}", escaped) + '"'
