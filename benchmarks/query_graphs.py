"""The planner's accuracy on WebQSP, CWQ and GrailQA, over graphs that are drawn to fit each annotated query.

    python benchmarks/query_graphs.py DATA [QUESTIONS]

Needs the `dev` extra. These graphs are not Freebase, so the figures do not compare with published ones. The right
answers are what pyoxigraph gives for the query. Every node also has distracting relations from the other queries: first
those of its own Freebase types, then any.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from programs import NS, Trial, graph_of, name_of, parts
from pyoxigraph import NamedNode

from facthop.evaluate.metrics import interval, set_scores
from facthop.formats.json_lines import read_rows
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon
from facthop.methods.kg_agent.reasoner import Agent
from facthop.methods.kg_agent.synthesis.patterns import UnsupportedError
from facthop.methods.kg_agent.synthesis.s_expressions import read_form
from facthop.methods.kg_agent.synthesis.sparql_parser import read_sparql
from facthop.models import hub
from facthop.models.protocols import Triple
from facthop.models.registry import Models
from facthop.store.store import Store
from facthop.text.words import contains

FILES = {"WebQSP": "webqsp/webqsp_test", "CWQ": "cwq/cwq_test", "GrailQA": "grailqa/grailqa_dev_1000"}
TYPE = "type.object.type"
DISTRACTORS, ONWARD = 20, 3  # relations of a node of the query, and of each node that those lead to
DRAWS = 20


@dataclass(frozen=True)
class Item:
    """A question with its topic entities' names by id. `trial` is None if the query cannot be read."""

    question: str
    names: dict[str, str]
    trial: Trial | None
    relations: set[str]


def read_items(path: Path) -> Iterator[Item]:
    for row in read_rows(path):
        text, is_form = row.get("sparql_query") or row["sparql"], "s_expression" in row
        names = row.get("topic_entity") or {node: name for name, node in row.get("entity_linking", {}).items()}
        names = {node: name for node, name in names.items() if not node.startswith('"')}
        try:
            query = read_form(row["s_expression"]) if is_form else read_sparql(text, NS)
        except UnsupportedError:
            yield Item(row["question"], names, None, set())
            continue
        links = [part for option in query.options for part in parts(option) if len(part) == 3]
        yield Item(row["question"], names, Trial(text, query, is_form), {link[1] for link in links} - {TYPE})


def type_of(relation: str) -> str:
    return relation.rpartition(".")[0]


def drawn(item: Item, rng: random.Random) -> tuple[list[Triple], list[str]] | None:
    """A graph on which the query has an answer, and that answer. As in Freebase, a class holds for all or none of the
    nodes that a relation reaches."""
    for _ in range(DRAWS if item.trial else 0):
        triples = item.trial.graph(rng, shares_nodes=False)
        typed = {(name_of(s).rpartition("_")[0], kind) for s, r, kind in triples if r == TYPE}
        nodes = dict.fromkeys(node for s, _, o in triples for node in (s, o))
        roles = {node: name_of(node).rpartition("_")[0] for node in nodes if isinstance(node, NamedNode)}
        triples += [(node, TYPE, kind) for role, kind in typed for node in roles if roles[node] == role]
        if (answers := item.trial.expected(triples)) not in ([], ["0"]):
            named = {name_of(node): item.names.get(name_of(node), name_of(node)) for node in nodes}
            facts = [(named[name_of(s)], r, named[name_of(o)]) for s, r, o in triples]
            return sorted(set(facts)), [named.get(answer, answer) for answer in answers]
    return None


def distractors(item: Item, facts: list[Triple], relations: list[str], rng: random.Random) -> Iterator[Triple]:
    """Edges to new nodes, by relations that the query lacks, so that its answer stands."""
    types, others = defaultdict(set), [relation for relation in relations if relation not in item.relations]
    for subject, relation, value in facts:
        if relation != TYPE:
            types[subject].add(type_of(relation))
            if value.startswith("m.") or value in item.names.values():
                types[value] |= set()
    for number, (node, own) in enumerate(types.items()):
        shuffled = rng.sample(others, len(others))
        for place, relation in enumerate(sorted(shuffled, key=lambda name: type_of(name) not in own)[:DISTRACTORS]):
            new, is_outgoing = f"m.d{number}_{place}", type_of(relation) in own or rng.random() < 0.5
            yield (node, relation, new) if is_outgoing else (new, relation, node)
            if node in item.names.values():
                yield from ((new, onward, f"{new}_{n}") for n, onward in enumerate(rng.sample(others, ONWARD)))


def nearest_path(item: Item, facts: list[Triple], lexicon: Lexicon) -> list[str]:
    """The baseline, which is given the topic entities: the ends of the path of one or two relations whose names are
    nearest to the question."""
    edges = defaultdict(list)
    for subject, relation, value in (fact for fact in facts if fact[1] != TYPE):
        edges[subject].append((relation, value))
        edges[value].append((relation, subject))
    ends = defaultdict(set)
    for topic in item.names.values():
        for first, middle in edges[topic]:
            ends[topic, first, first].add(middle)
            for second, end in edges[middle]:
                ends[topic, first, second] |= {end} - {topic} if second != first else set()
    if not (paths := [path for path in ends if ends[path]]):
        return []
    words = {name: name.replace(".", " ").replace("_", " ") for path in paths for name in path[1:]}
    near = dict(zip(words, lexicon.vectors(list(words.values())) @ lexicon.vectors([item.question])[0], strict=True))
    return sorted(ends[max(paths, key=lambda path: near[path[1]] + near[path[2]])])


def scores(item: Item, relations: list[str], store: Store, agent: Agent, lexicon: Lexicon) -> dict[str, float]:
    """Each system's figures on one question. One with no graph scores 0."""
    rng = random.Random(item.question)
    found: dict[str, list[str]] = {"nearest path": [], "guess": [], "default": []}
    facts, gold = drawn(item, rng) or ([], ["no graph"])
    if facts:
        facts += distractors(item, facts, relations, rng)
        graph = graph_of(store, facts)
        found["nearest path"] = nearest_path(item, facts, lexicon)
        for name in ("guess", "default"):
            found[name] = list(agent.answer(item.question, graph, guess=name == "guess").answers)
    figures = {"no graph": float(not facts), "default: unknown": float(not found["default"])}
    for name, answers in found.items():
        own = set_scores(answers, (), (tuple((answer,) for answer in gold),))
        figures |= {f"{name}: {figure}": score for figure, score in own.items()}
    return figures


def main(data: Path, count: int) -> None:
    sets = {name: list(read_items(data / f"{file}.json.gz")) for name, file in FILES.items()}
    relations = sorted({relation for items in sets.values() for item in items for relation in item.relations})
    models = Models()
    agent, lexicon = Agent(models), Lexicon(models.encoder(hub.ENCODER.name))
    with TemporaryDirectory() as folder, closing((store := Store(Path(folder, "base.db"))).database):
        store.database.execute("PRAGMA synchronous = OFF")
        for name, items in sets.items():
            asked = random.Random(0).sample(items, min(count, len(items)))
            rows = [scores(item, relations, store, agent, lexicon) for item in asked]
            is_spelt = [bool(i.names) and all(contains(i.question, n) for n in i.names.values()) for i in asked]
            spelt = [row for row, kept in zip(rows, is_spelt, strict=True) if kept]
            print(f"{name}: all {len(rows)} questions; the {len(spelt)} that spell each topic entity as the graph does")
            for figure in rows[0]:
                column = [100 * row[figure] for row in rows]
                low, high = interval(column, 0)
                own = fmean([100 * row[figure] for row in spelt] or [0])
                print(f"  {figure:26}{fmean(column):5.1f} ({low:.1f} to {high:.1f}); {own:.1f}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else sys.maxsize)
