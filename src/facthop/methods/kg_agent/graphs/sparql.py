"""A graph behind a SPARQL endpoint, for those too large to import."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from facthop.methods.kg_agent.graphs.protocol import Edge, Sense
from facthop.methods.kg_agent.graphs.sparql_client import Endpoint
from facthop.models.protocols import Triple
from facthop.records import Fact, Step
from facthop.text.words import storable

_STATEMENTS = "http://www.wikidata.org/prop/"
_RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_LABELS = ("http://www.w3.org/2000/01/rdf-schema#label", "http://rdf.freebase.com/ns/type.object.name")
_ALIASES = ("http://www.w3.org/2004/02/skos/core#altLabel", "http://rdf.freebase.com/ns/common.topic.alias")
_IN_AN_IRI = re.compile(r"[\w.~:/()-]+(?:#[\w.~:/()-]*)?")
_NODES_AT_ONCE = 200
_EVERY_LANGUAGE = "mul"  # Wikidata keeps a name that most languages share under this tag alone


@dataclass(frozen=True)
class Namespaces:
    """What is left off the front of IRIs. Literals are seen in `language`, in none, or in all at once."""

    entities: str
    relations: str
    language: str = "en"


FREEBASE = Namespaces("http://rdf.freebase.com/ns/", "http://rdf.freebase.com/ns/")
WIKIDATA = Namespaces("http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/")


class SparqlGraph:
    """A graph at a SPARQL endpoint. `page` is how many rows are asked for at once. Blank nodes are not followed.

    With no `names`, Freebase and Wikidata are recognised, and any other graph's nodes keep their whole IRIs."""

    def __init__(self, url: str, names: Namespaces | None = None, *, timeout: float = 30, page: int = 5000) -> None:
        self._endpoint, self._given = Endpoint(url, timeout, page), names
        self._ask, self._rows = self._endpoint.ask, self._endpoint.all_rows
        self._terms: dict[str, set[str]] = {}
        self._predicates = {"type": f"<{_RDF_TYPE}>"}
        self._labels: dict[str, str] = {}
        self._samples: dict[str, list[str]] = {}

    @cached_property
    def _names(self) -> Namespaces:
        markers = {FREEBASE: _LABELS[1], WIKIDATA: f"{WIKIDATA.relations}P31"}
        found = (
            names for names, marker in markers.items() if self._ask(f"SELECT ?s WHERE {{ ?s <{marker}> ?o }} LIMIT 1")
        )
        return self._given or next(found, Namespaces("", ""))

    def close(self) -> None:
        self._endpoint.close()

    def relations(self, nodes: Collection[str] | None, *, backwards: bool) -> set[str]:
        """The nodes' relations. Listing all of a large graph's would time out, so its first rows are used for that."""
        pattern = "?other ?p ?node" if backwards else "?node ?p ?other"
        if nodes is None:
            nodes = {
                self._name(row["s"]) for row in self._ask("SELECT ?s WHERE { ?s ?p ?o FILTER isIRI(?s) } LIMIT 1000")
            }
        rows = (row for values in self._values(nodes) for row in self._rows("?p", f"{values} {pattern}"))
        iris = {row["p"]["value"] for row in rows}.difference(_LABELS, _ALIASES)
        iris = {iri for iri in iris if iri.startswith(self._names.relations) or iri == _RDF_TYPE}
        named = {"type" if iri == _RDF_TYPE else iri.removeprefix(self._names.relations): iri for iri in iris}
        self._predicates |= {name: _escaped_iri(iri) for name, iri in named.items()}
        return set(named)

    def _predicate(self, relation: str) -> str:
        return self._predicates.get(relation) or _iri(relation, self._names.relations)

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        if not (predicate := self._predicate(relation)):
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

    def senses(self, phrases: Collection[str]) -> Mapping[str, list[Sense]]:
        """The nodes for each phrase. Of namesakes, the shortest ids come first: the older entries, mostly better
        known."""
        forms = {phrase: {phrase, phrase.title(), phrase.lower(), phrase.capitalize()} for phrase in phrases}
        spellings = sorted(set().union(*forms.values()))
        named: dict[str, set[str]] = {}
        for first in range(0, len(spellings), _NODES_AT_ONCE):
            literals = " ".join(
                term for text in spellings[first : first + _NODES_AT_ONCE] for term in self._literals(text)
            )
            where = f"VALUES ?name {{ {literals} }} ?node {_any_of(_LABELS + _ALIASES)} ?name FILTER isIRI(?node)"
            for row in self._rows("?name ?node", where):
                named.setdefault(row["name"]["value"], set()).add(self._name(row["node"]))
        nodes = {phrase: {node for text in forms[phrase] for node in named.get(text, ())} for phrase in phrases}
        return {
            p: [(node,) for node in sorted(found, key=lambda n: (len(n), n))] for p, found in nodes.items() if found
        }

    def types(self) -> Mapping[str, set[str]]:
        return {}

    def sample(self, relation: str) -> list[str]:
        if relation not in self._samples and (predicate := self._predicate(relation)):
            rows = self._ask(f"SELECT ?value WHERE {{ ?node {predicate} ?value }} LIMIT 20")
            self._samples[relation] = [row["value"]["value"] for row in rows]
        return self._samples.get(relation, [])

    def qualifiers(self, triple: Triple) -> list[tuple[str, str]]:
        """The fact's qualifiers in Wikidata's model. Freebase's are nodes of their own, which hops reach."""
        subject, relation, value = triple
        if self._names.entities != WIKIDATA.entities or not re.fullmatch(r"P\d+", relation):
            return []
        where = f"""{next(self._values([subject]))} ?node <{_STATEMENTS}{relation}> ?fact .
            ?fact <{_STATEMENTS}statement/{relation}> ?value ; ?name ?given FILTER ({self._is_seen("?given")})"""
        rows = [row for row in self._rows("?value ?name ?given", where) if self._name(row["value"]) == value]
        names = (re.fullmatch(rf"{_STATEMENTS}qualifier/(P\d+)", row["name"]["value"]) for row in rows)
        return [(name[1], self._name(row["given"])) for name, row in zip(names, rows, strict=True) if name]

    def label(self, node: str) -> str:
        """The node's label. Those of the latest nodes are fetched with it, since they are likely to be wanted next."""
        if node not in self._labels:
            nodes = [node, *islice((n for n in reversed(self._terms) if n not in self._labels), _NODES_AT_ONCE - 1)]
            where = f"{next(self._values(nodes))} ?node {_any_of(_LABELS)} ?name FILTER ({self._is_seen('?name')})"
            rows = sorted(
                self._rows("?node ?name", where), key=lambda row: row["name"].get("xml:lang") == _EVERY_LANGUAGE
            )
            self._labels |= {n: n for n in nodes} | {self._name(r["node"]): r["name"]["value"] for r in rows[::-1]}
        return self._labels[node]

    def cite(self, triple: Triple) -> Step:
        subject, relation, value = triple
        name = self.label(relation) if re.fullmatch(r"P\d+", relation) else relation
        return Step(Fact(self.label(subject), name, self.label(value), "import"), None)

    def _is_seen(self, variable: str) -> str:
        in_language = f"lang({variable}) = '' || lang({variable}) = '{_EVERY_LANGUAGE}'"
        in_language += f" || langMatches(lang({variable}), {_string(self._names.language)})"
        return f"(isIRI({variable}) || (isLiteral({variable}) && ({in_language})))"

    def _literals(self, text: str) -> list[str]:
        return [_string(text) + tag for tag in ("", f"@{self._names.language}", f"@{_EVERY_LANGUAGE}")]

    def _values(self, nodes: Collection[str]) -> Iterator[str]:
        """The nodes as SPARQL terms. One from the server goes back as it came; any other may be an IRI or a literal."""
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


def _string(text: str) -> str:
    """The text as a SPARQL string. JSON's escapes are SPARQL's too, but some servers undo a Unicode escape first."""
    return json.dumps(re.sub(r"[\x00-\x07\x0b\x0e-\x1f]", " ", storable(text)), ensure_ascii=False)


def _escaped_iri(iri: str) -> str:
    return "<" + re.sub(r'[\x00-\x20<>"{}|^`\\]', lambda match: f"%{ord(match[0]):02X}", iri) + ">"


def _iri(name: str, namespace: str) -> str:
    """The name as an IRI, or nothing if it cannot be one."""
    if not _IN_AN_IRI.fullmatch(name):
        return ""
    return f"<{name}>" if re.match(r"https?://[a-z0-9.:-]+/|urn:", name) else namespace and f"<{namespace}{name}>"


def _any_of(predicates: tuple[str, ...]) -> str:
    return "|".join(f"<{predicate}>" for predicate in predicates)
