"""How many annotated queries compile into programs, whether those agree with a SPARQL engine, and their speed.

    python benchmarks/programs.py DATA [speed]

Needs the `dev` extra. Each query is run on random graphs drawn to fit it, by pyoxigraph and as a program.
"""

import random
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, unquote

import pyoxigraph as ox

from facthop.edits.log import EditLog
from facthop.formats.decoding import decode
from facthop.formats.graphs import read_graph
from facthop.formats.json_lines import read_rows
from facthop.formats.limits import read_bytes
from facthop.methods.kg_agent.calls import CallError, Program
from facthop.methods.kg_agent.executor import Executor
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.synthesis.compiler import from_path, from_query
from facthop.methods.kg_agent.synthesis.patterns import (
    Compare,
    Condition,
    Constant,
    Either,
    Link,
    Not,
    Pattern,
    Query,
    Unknown,
    UnsupportedError,
)
from facthop.methods.kg_agent.synthesis.s_expressions import read_form
from facthop.methods.kg_agent.synthesis.sparql_parser import read_sparql
from facthop.models.protocols import Triple
from facthop.models.registry import Models
from facthop.store.store import Store

NS, XSD = "http://rdf.freebase.com/ns/", "http://www.w3.org/2001/XMLSchema#"
FILES = {
    "webqsp/webqsp_test.json.gz": "sparql_query",
    "webqsp/webqsp_test_100_full_parses.json.gz": "Sparql",
    "cwq/cwq_test.json.gz": "sparql",
    "grailqa/grailqa_dev_1000.json.gz": "sparql_query",
}
GRAPHS, NODES_A_VARIABLE = 4, 4
METAQA_RELATIONS = {"actor": "starred_actors", "director": "directed_by", "writer": "written_by", "genre": "has_genre"}
METAQA_RELATIONS |= {"year": "release_year", "language": "in_language"}
DATE = re.compile(r"(\d{4})(-\d\d)?(-\d\d)?(?:T[\d:]+)?(?:Z|-\d\d:\d\d)?")
LITERAL = re.compile(r'"((?:[^"\\]|\\.)*)"(\^\^(?:xsd:\w+|<[^>]*>)|@en)?')


def parts(condition: Condition, node: Unknown | None = None) -> Iterator[Any]:
    """Every link, and every `(unknown, constant)` that is compared, at any depth."""
    match condition:
        case Pattern(links, conditions):
            yield from links
            yield from (part for about, inner in conditions for part in parts(inner, about))
        case Either(options):
            yield from (part for option in options for part in parts(option, node))
        case Not(inner):
            yield from parts(inner, node)
        case Compare(_, value):
            yield node, value


class Trial:
    """One query. The engine runs the data set's own text, changed only where that is not standard SPARQL 1.1."""

    def __init__(self, text: str, query: Query, is_form: bool) -> None:
        self._query, found = query, [part for option in query.options for part in parts(option)]
        self._links: list[Link] = [part for part in found if len(part) == 3]
        self._compared = [part for part in found if len(part) == 2]
        dates = re.findall(r'"([^"]*)"\^\^\S*(?:date|gYear)', text)
        # A logical form leaves off the time zone that its SPARQL has.
        self._is_form, self._dates = is_form, {*dates, *(re.sub(r"-\d\d:\d\d$", "", date) for date in dates)}
        self._classes = re.findall(r"type\.object\.type :(\S+)", text) if is_form else []
        text = LITERAL.sub(lambda match: str(self._literal(match[1])), re.sub(r"(?<=[) '])OR ", "|| ", text))
        text = re.sub(r"(?:xsd:(?:datetime|integer|float)|str)\((\?\w+)\)", r"(\1)", text, flags=re.IGNORECASE)
        text = re.sub(r"(?<![\w/])(?:ns)?:([a-z_]\w*(?:\.\w+)+)", rf"<{NS}\1>", text)
        if query.ordering and not is_form:  # the key too, so that a tie for first place can be seen
            text = re.sub(r"SELECT\s+(?:DISTINCT\s+)?\?\w+", rf"\g<0> ?{query.ordering.by.name}", text, count=1)
            text = re.sub(r"\b(?:LIMIT|OFFSET)\s+\d+", "", text, flags=re.IGNORECASE)
        self._text = text

    def _literal(self, text: str) -> ox.Literal:
        if text in self._dates and (date := DATE.fullmatch(text)):
            return ox.Literal(f"{date[1]}{date[2] or '-01'}{date[3] or '-01'}", datatype=ox.NamedNode(f"{XSD}date"))
        is_number = re.fullmatch(r"-?\d+(?:\.\d+)?", text)
        return ox.Literal(text, datatype=ox.NamedNode(f"{XSD}decimal")) if is_number else ox.Literal(text)

    def _around(self, constant: Constant) -> list[Any]:
        """The constant itself, and others of its kind on both sides of it."""
        if not constant.is_literal:
            return [ox.NamedNode(NS + constant.text)]
        own = self._literal(constant.text)
        if own.datatype.value.endswith("date"):
            others = [f"{int(own.value[:4]) + years:04d}-06-15" for years in (-3, -2, 2, 3)]
        elif own.datatype.value.endswith("decimal"):
            others = [f"{float(own.value) + change:.6f}" for change in (-7, -2, 2, 7)]
        else:
            others = ["something else"]
        return [own, *(ox.Literal(other, datatype=own.datatype) for other in others)]

    def graph(self, rng: random.Random, *, shares_nodes: bool = True) -> list[tuple[Any, str, Any]]:
        """A graph with the query's relations. With `shares_nodes`, what the query keeps apart may be the same node."""
        values: dict[str, list[Any]] = {}
        for (_, relation, end), (node, constant) in product(self._links, self._compared):
            values[relation] = values.get(relation, []) + (
                self._around(constant) if end == node and constant.is_literal else []
            )
        for _, relation, end in self._links:
            if isinstance(end, Constant) and end.is_literal:
                values[relation] = values.get(relation, []) + self._around(end)
        for _, relation, end in self._links:
            if self._query.ordering and end == self._query.ordering.by and not values.get(relation):
                values[relation] = [self._literal(str(number)) for number in (5, 40, 300, 2000, 10000)]
        apart = [{one, other} for option in self._query.options for one, other in option.apart]

        def choices(term: Any, relation: str | None) -> list[Any]:
            if relation and values.get(relation):
                return values[relation]
            if isinstance(term, Constant):
                return [*self._around(term), ox.NamedNode(f"{NS}m.other")]
            if not shares_nodes:
                return [ox.NamedNode(f"{NS}m.{term.name}_{number}") for number in range(NODES_A_VARIABLE)]
            name = min(node.name for node in next((pair for pair in apart if term in pair), {term}))
            named = [ox.NamedNode(NS + c.text) for node, c in self._compared if node == term and not c.is_literal]
            return [ox.NamedNode(f"{NS}m.{name}_{number}") for number in range(NODES_A_VARIABLE)] + named[:3]

        density, triples = rng.choice([0.3, 0.5, 0.7]), []
        for start, relation, end in self._links:
            pairs = product(choices(start, None), choices(end, relation))
            triples += [(s, relation, o) for s, o in pairs if rng.random() < density and not (self._is_form and s == o)]
        # GrailQA's SPARQL also types the inner variables, which Freebase's schema implies and its forms leave out.
        stated = {end.text for _, _, end in self._links if isinstance(end, Constant)}
        nodes = {end for triple in triples for end in triple[::2] if isinstance(end, ox.NamedNode)}
        inner = {node for node in nodes if re.search(r"m\.y\d", node.value)}
        kinds = [(kind, ox.NamedNode(NS + kind)) for kind in self._classes]
        return triples + [
            (n, "type.object.type", k) for n, (name, k) in product(nodes, kinds) if n in inner or name not in stated
        ]

    def expected(self, triples: list[tuple[Any, str, Any]]) -> list[str]:
        engine = ox.Store()
        engine.extend(ox.Quad(s, ox.NamedNode(NS + r), o) for s, r, o in triples)
        rows, ordering = list(engine.query(self._text)), self._query.ordering
        if ordering and not self._is_form and rows:
            places = list(dict.fromkeys(row[0] for row in rows))
            keys = [next(row[1] for row in rows if row[0] == answer) for answer in places]
            within = keys[: ordering.offset + ordering.limit]
            chosen = [
                a for a, key in zip(places, keys, strict=True) if key in within and key not in keys[: ordering.offset]
            ]
            return sorted(map(name_of, chosen))
        return sorted({name_of(row[0]) for row in rows})


def name_of(term: Any) -> str:
    return term.value.removeprefix(NS)


def graph_of(store: Store, triples: Iterable[Triple]) -> BaseGraph:
    """The store's graph, once these are its only facts."""
    with store.database.transaction():
        store.database.execute("DELETE FROM facts")
        store.facts.add_imported(triples)
    return BaseGraph(store, EditLog(store))


def answers(store: Store, triples: list[tuple[Any, str, Any]], program: Program) -> list[str] | str:
    graph = graph_of(store, ((name_of(s), r, name_of(o)) for s, r, o in triples))
    try:
        return Executor(graph, "", lambda: Models().ranker).run(program).answers
    except CallError as error:
        return str(error)


def check(path: Path, field: str, store: Store) -> None:
    rows, refusals, tally, rng = read_rows(path), Counter[str](), Counter[str](), random.Random(0)
    for row in rows:
        text = (row["Parses"][0] if "Parses" in row else row)[field]
        try:
            query = read_form(row["s_expression"]) if "s_expression" in row else read_sparql(text, NS)
            program = from_query(query)
        except UnsupportedError as error:
            refusals[str(error)] += 1
            continue
        trial, outcomes = Trial(text, query, "s_expression" in row), []
        for triples in (trial.graph(rng) for _ in range(GRAPHS)):
            expected, found = trial.expected(triples), answers(store, triples, program)
            outcomes.append((expected not in ([], ["0"]), same(expected, found)))
            if not outcomes[-1][1]:
                print(text, *program, f"engine {expected}, program {found}", sep="\n", file=sys.stderr)
        agrees = all(is_same for _, is_same in outcomes)
        tally.update(compiled=1, agree=agrees, answered=agrees and any(has_answer for has_answer, _ in outcomes))
    print(f"{path.name}: {tally['compiled']} of {len(rows)} compile ({100 * tally['compiled'] / len(rows):.1f}%)")
    print(f"  {tally['agree']} agree on all {GRAPHS} graphs, {tally['answered']} of them with an answer on some")
    print(*(f"  {count} refused: {reason}\n" for reason, count in refusals.most_common()), sep="", end="")


def same(expected: list[str], found: list[str] | str) -> bool:
    """The engine rewrites 7.000000 as 7."""
    plain = [sorted(re.sub(r"(?<=\d)\.0+$", "", answer) for answer in side) for side in (expected, found)]
    return not isinstance(found, str) and plain[0] == plain[1]


def speed(folder: Path, store: Store) -> None:
    triples, engine = read_graph(folder / "kb.txt.gz", None).triples, ox.Store()
    graph = graph_of(store, triples)
    engine.extend(ox.Quad(*(ox.NamedNode(f"urn:x:{quote(part)}") for part in triple)) for triple in triples)
    lines, kinds = (decode(read_bytes(folder / f"3-hop/qa_test{end}.txt.gz")).splitlines() for end in ("", "_qtype"))
    programs, queries, gold = [], [], []
    for line, kind in zip(lines, kinds, strict=True):
        topic, stops = line[line.index("[") + 1 : line.rindex("]", 0, line.index("\t"))], kind.split("_to_")
        first, last = METAQA_RELATIONS[stops[1]], METAQA_RELATIONS[stops[3]]
        programs.append(from_path(topic, [(first, False), (first, True), (last, False)], leaves_topic_after=2))
        start, first, last = (f"<urn:x:{quote(name)}>" for name in (topic, first, last))
        queries.append(
            f"SELECT DISTINCT ?x {{ {start} {first} ?a . ?b {first} ?a . ?b {last} ?x FILTER (?b != {start}) }}"
        )
        gold.append(sorted(line.split("\t")[1].split("|")))
    executor, seconds = Executor(graph, "", lambda: Models().ranker), {}
    runs = {
        "program": lambda: [executor.run(program).answers for program in programs],
        "pyoxigraph": lambda: [[row[0].value for row in engine.query(query)] for query in queries],
    }
    for name, run in runs.items():
        started, found = time.perf_counter(), run()
        seconds[name] = time.perf_counter() - started
        found = found if name == "program" else [sorted(unquote(iri[6:]) for iri in some) for some in found]
        print(f"{name}: {sum(map(list.__eq__, found, gold))} of {len(gold)} 3-hop answer sets exact")
    print(f"a program takes {seconds['program'] / seconds['pyoxigraph']:.2f} times as long as pyoxigraph in memory")


def main(data: Path, only_speed: bool) -> None:
    with TemporaryDirectory() as folder, closing((store := Store(Path(folder, "base.db"))).database):
        store.database.execute("PRAGMA synchronous = OFF")
        for name, field in () if only_speed else FILES.items():
            check(data / name, field, store)
        speed(data / "metaqa", store)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] == ["speed"])
