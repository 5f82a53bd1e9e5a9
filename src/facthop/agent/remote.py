"""A graph behind a SPARQL endpoint, for those too large to import."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import httpx2

from facthop.agent.calls import CallError
from facthop.agent.graphs import Edge
from facthop.errors import InputError
from facthop.models.endpoint import is_local
from facthop.text import storable

_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_LABELS = ("http://www.w3.org/2000/01/rdf-schema#label", "http://rdf.freebase.com/ns/type.object.name")
_ALIASES = ("http://www.w3.org/2004/02/skos/core#altLabel", "http://rdf.freebase.com/ns/common.topic.alias")
_IN_AN_IRI = re.compile(r"[\w.~:/()-]+(?:#[\w.~:/()-]*)?")
_NODES_AT_ONCE = 200


@dataclass(frozen=True)
class Namespaces:
    """What is left off the front of IRIs. Literals in other languages than `language` are not seen."""

    entities: str
    relations: str
    language: str = "en"


FREEBASE = Namespaces("http://rdf.freebase.com/ns/", "http://rdf.freebase.com/ns/")
WIKIDATA = Namespaces("http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/")


class SparqlGraph:
    """`page` must not exceed the number of rows that the server returns at once. Blank nodes are not followed."""

    def __init__(self, url: str, names: Namespaces, *, timeout: float = 30, page: int = 5000) -> None:
        self._url, self._names, self._timeout, self._page = url, names, timeout, page
        self._client = httpx2.Client(timeout=timeout, trust_env=not is_local(httpx2.URL(url).host))
        self._terms: dict[str, set[str]] = {}

    def close(self) -> None:
        self._client.close()

    def relations(self, nodes: Collection[str], *, backwards: bool) -> set[str]:
        pattern = "?other ?p ?node" if backwards else "?node ?p ?other"
        rows = (row for values in self._values(nodes) for row in self._rows("?p", f"{values} {pattern}"))
        iris = {row["p"]["value"] for row in rows}
        return {"type" if iri == _RDF_TYPE else iri.removeprefix(self._names.relations) for iri in iris}

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        if not (predicate := _iri(_RDF_TYPE if relation == "type" else relation, self._names.relations)):
            return []
        pattern = f"?other {predicate} ?node" if backwards else f"?node {predicate} ?other"
        pattern += f" FILTER ({self._is_seen('?node')} && {self._is_seen('?other')})"
        found: dict[Edge, None] = {}
        for values in [""] if nodes is None else self._values(nodes):
            for row in self._rows("?node ?other", f"{values} {pattern}"):
                found[self._name(row["node"]), self._name(row["other"])] = None
                if len(found) > most:
                    return list(found)
        return list(found)

    def candidates(self, mention: str) -> set[str]:
        spellings = dict.fromkeys([mention, mention.title(), mention.lower(), mention.capitalize()])
        literals = " ".join(term for spelling in spellings for term in self._literals(spelling))
        where = f"VALUES ?name {{ {literals} }} ?node {_any_of(_LABELS + _ALIASES)} ?name FILTER isIRI(?node)"
        return {self._name(row["node"]) for row in self._rows("?node", where)}

    def label(self, node: str) -> str:
        where = f"{next(self._values([node]))} ?node {_any_of(_LABELS)} ?name FILTER ({self._is_seen('?name')})"
        return next((str(row["name"]["value"]) for row in self._rows("?name", where)), node)

    def _is_seen(self, variable: str) -> str:
        in_language = f"lang({variable}) = '' || langMatches(lang({variable}), {_string(self._names.language)})"
        return f"(isIRI({variable}) || (isLiteral({variable}) && ({in_language})))"

    def _literals(self, text: str) -> list[str]:
        return [_string(text), f"{_string(text)}@{self._names.language}"]

    def _values(self, nodes: Collection[str]) -> Iterator[str]:
        """A node that came from the server goes back as it came. Any other may be an IRI or a literal."""
        listed = sorted(nodes)
        for first in range(0, len(listed), _NODES_AT_ONCE):
            terms = [
                term
                for node in listed[first : first + _NODES_AT_ONCE]
                for term in {*self._terms.get(node, ()), _iri(node, self._names.entities), *self._literals(node)}
            ]
            yield f"VALUES ?node {{ {' '.join(sorted(terms))} }}"

    def _name(self, term: dict[str, str]) -> str:
        if term["type"] == "uri":
            name, written = term["value"].removeprefix(self._names.entities), _escaped_iri(term["value"])
        elif re.fullmatch(r"[A-Za-z0-9-]+", term.get("xml:lang", "")):
            name, written = term["value"], f"{_string(term['value'])}@{term['xml:lang']}"
        else:
            kind = f"^^{_escaped_iri(term['datatype'])}" if "datatype" in term else ""
            name, written = term["value"], _string(term["value"]) + kind
        self._terms.setdefault(name, set()).add(written)
        return name

    def _rows(self, variables: str, where: str) -> Iterator[dict[str, Any]]:
        offset = 0
        while True:
            query = f"SELECT DISTINCT {variables} WHERE {{ {where} }} ORDER BY {variables}"
            rows = self._ask(f"{query} LIMIT {self._page} OFFSET {offset}")
            yield from rows
            if len(rows) < self._page:
                return
            offset += self._page

    def _ask(self, query: str) -> list[dict[str, Any]]:
        try:
            accept = {"Accept": "application/sparql-results+json"}
            response = self._client.post(self._url, data={"query": query}, headers=accept)
            response.raise_for_status()
            return list(response.json()["results"]["bindings"])
        except httpx2.TimeoutException as error:
            raise CallError(f"The graph gave no reply in {self._timeout:g} s. Start from a smaller set.") from error
        except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self._url} did not answer a SPARQL query ({reason}). Check the address.") from error


def _string(text: str) -> str:
    """JSON's escapes are SPARQL's too, but for \\u, which some servers undo before they parse."""
    return json.dumps(re.sub(r"[\x00-\x07\x0b\x0e-\x1f]", " ", storable(text)), ensure_ascii=False)


def _escaped_iri(iri: str) -> str:
    return "<" + re.sub(r'[\x00-\x20<>"{}|^`\\]', lambda match: f"%{ord(match[0]):02X}", iri) + ">"


def _iri(name: str, namespace: str) -> str:
    """Nothing if the name cannot stand in one."""
    if not _IN_AN_IRI.fullmatch(name):
        return ""
    return f"<{name}>" if re.match(r"https?://[a-z0-9.-]+/|urn:", name) else f"<{namespace}{name}>"


def _any_of(predicates: tuple[str, ...]) -> str:
    return "|".join(f"<{predicate}>" for predicate in predicates)
