import json
import random
import socket
from contextlib import closing
from pathlib import Path

import pyoxigraph as ox
import pytest
from agent_helpers import oxigraph
from hypothesis import given
from hypothesis import strategies as st

from facthop import InputError
from facthop.edits.log import EditLog
from facthop.methods.kg_agent.calls import Call, CallError, Operator, Variable, parse_call, parse_program
from facthop.methods.kg_agent.comparison import passes
from facthop.methods.kg_agent.executor import TOOLS, Executor, Run
from facthop.methods.kg_agent.graphs.sparql import Namespaces, SparqlGraph
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.synthesis.compiler import from_path, from_query
from facthop.methods.kg_agent.synthesis.patterns import UnsupportedError
from facthop.methods.kg_agent.synthesis.program_search import sample_programs, search_programs
from facthop.methods.kg_agent.synthesis.s_expressions import read_form
from facthop.methods.kg_agent.synthesis.sparql_parser import read_sparql
from facthop.models.registry import Models
from facthop.store.store import Store

NS = "http://example.org/"
FILMS = {
    "Up": {"director": ["Pete"], "year": [2009], "length": ["96 minutes"], "type": ["film"], "star": ["Ed", "Jo"]},
    "Soul": {"director": ["Pete", "Kemp"], "year": [2020], "length": ["1.7 hours"], "type": ["film"], "star": ["Jo"]},
    "Elf": {"director": ["Jon"], "year": [2003], "type": ["film"], "star": ["Ed"], "tag": ["up"]},
    "Luca": {"year": [2020], "type": ["film"], "tag": ['say "ciao" } #']},
}
TRIPLES = [
    (film, relation, value) for film, about in FILMS.items() for relation, values in about.items() for value in values
]
ALL = 'v0 = get_entity_by_type("film")\n'
MODELS = Models()


def executor(graph, question="", **options):
    return Executor(graph, question, lambda: MODELS.ranker, **options)


def run(graph, text, **options):
    """The last line's result is the answer."""
    *calls, last = text.split("\n")
    return executor(graph, **options).run(parse_program("\n".join([*calls, f"v99 = {last}", "end(v99)"])))


def node(value):
    return ox.NamedNode(NS + value) if isinstance(value, str) and value.isalnum() else ox.Literal(value)


@pytest.fixture
def base(kb, write):
    kb.import_graph(write("films.jsonl", [{"subject": s, "relation": r, "value": str(v)} for s, r, v in TRIPLES]))
    store = Store(Path("facthop.db"))
    with closing(store.database):
        yield lambda: BaseGraph(store, EditLog(store))


@pytest.fixture(scope="module")
def endpoint():
    lines = [f"{node(s)} {'a' if r == 'type' else node(r)} {node(v)} ." for s, r, v in TRIPLES]
    lines += [f'<{NS}Up> <http://www.w3.org/2000/01/rdf-schema#label> "Up Above"@en, "Là-haut"@fr .']
    lines += [f'<{NS}Elf> <{NS}tag> "lutin"@fr .', *(f"<{NS}hub> <{NS}has> <{NS}n{n}> ." for n in range(450))]
    with oxigraph("\n".join(lines)) as url:
        yield url


@pytest.fixture(params=["base", "endpoint"])
def graph(request):
    if request.param == "base":
        yield request.getfixturevalue("base")()
        return
    with closing(SparqlGraph(request.getfixturevalue("endpoint"), Namespaces(NS, NS), page=3)) as remote:
        yield remote


def test_every_tool_on_both_kinds_of_graph(graph):
    stars = 'v0 = get_tail_entity("Soul", "star")\nv1 = get_head_entity(v0, "star")\nv2 = get_tail_entity(v1, "star")\n'
    expected = {
        'get_tail_entity("Soul", "director")': ["Kemp", "Pete"],
        'get_head_entity("Pete", "director")': ["Soul", "Up"],
        'get_head_entity("Up", "tag")': [],
        'get_tail_entity("Elf", "tag")': ["up"],
        'get_head_entity("say \\"ciao\\" } #", "tag")': ["Luca"],
        'get_tail_entity("Up> ?p ?o } #", "star> ?x")': [],
        ALL + "count(v0)": ["4"],
        ALL + 'get_entity_by_constraint(v0, "year", >=, 2009)': ["Luca", "Soul", "Up"],
        ALL + 'get_entity_by_constraint(v0, "year", argmax)': ["Luca", "Soul"],
        ALL + 'get_entity_by_constraint(v0, "length", argmin)': ["Up"],
        ALL + 'get_entity_by_constraint(v0, "length", >, "100 minutes")': ["Soul"],
        ALL + 'get_entity_by_constraint(v0, "director", !=, "Pete")': ["Elf", "Soul"],
        ALL + 'get_entity_by_constraint(v0, "director", =, "Nobody")': [],
        ALL + 'v1 = get_entity_by_constraint(v0, "star", exists)\ndifference(v0, v1)': ["Luca"],
        ALL + 'top_k(v0, "year", argmin, 2)': ["Elf", "Up"],
        ALL + 'top_k(v0, "year", argmin, 3)': ["Elf", "Luca", "Soul", "Up"],
        ALL + 'v1 = get_tail_entity(v0, "year")\nfilter_values(v1, <, "2009-06-01")': ["2003"],
        ALL + 'v1 = get_head_entity("Nobody", "star")\nintersect([v0, v1])': [],
        'v0 = get_head_entity("Ed", "star")\nv1 = union([v0, "Soul"])\nintersect([v1, "Soul"])': ["Soul"],
        stars + "exclude_origin(v2, v0)": ["Ed"],
        stars.replace("Soul", "Up") + "exclude_origin(v2, v0)": ["Ed", "Jo"],
        'judge("Up", "year", <, "2010")': ["yes"],
        'judge("Up", "year", =, "2010")': ["no"],
        'get_entity_by_value("year", <, "2009")': ["Elf"],
        'get_relation_between("Up", "Pete")': ["director"],
    }
    assert {program: run(graph, program).answers for program in expected} == expected
    listed = executor(graph).step(Run(), parse_call('get_relation("Pete")')).last
    assert (listed.outgoing, listed.incoming) == ((), ("director",))


def test_an_answer_has_its_triples_and_no_dead_ends(graph):
    done = run(
        graph,
        'v0 = get_head_entity("Ed", "star")\n'
        'v1 = get_entity_by_constraint(v0, "year", >, "2005")\nget_tail_entity(v1, "director")',
    )
    assert done.triples() == [("Up", "star", "Ed"), ("Up", "year", "2009"), ("Up", "director", "Pete")]


def test_the_semantic_tools_tell_namesakes_apart(kb, write, base):
    rows = [
        "Mercury (planet)|orbits|Sun",
        "Mercury (element)|boiling point|357",
        *(f"Mercury (planet)|p{n}|x" for n in range(12)),
    ]
    kb.import_graph(write("more.psv", "\n".join(rows)))
    both = 'v0 = union(["Mercury (planet)", "Mercury (element)"])\n'
    for question, meant in {"What does Mercury orbit?": "planet", "When does Mercury boil?": "element"}.items():
        assert run(base(), both + "disambiguate_entity(v0)", question=question).answers == [f"Mercury ({meant})"]
    found = Run()
    for call in parse_program('v0 = get_relation("Mercury (planet)")\nretrieve_relation(v0)'):
        found = executor(base(), "What does it orbit?").step(found, call)
    assert (found.last.outgoing[0], len(found.last.outgoing)) == ("orbits", 10)
    assert run(base(), 'get_candidate_entity("UP")').answers == ["Up", "up"]


def test_tools_follow_edits(kb, base):
    kb.set("Up", "director", "Jon", replaces="Pete")
    kb.merge("Ed", "Jo")
    assert run(base(), 'get_head_entity("Jon", "director")').answers == ["Elf", "Up"]
    assert run(base(), 'get_head_entity("Pete", "director")').answers == ["Soul"]
    assert run(base(), 'get_head_entity("Ed", "star")').answers == ["Elf", "Soul", "Up"]


def test_a_bad_call_is_explained_and_the_run_goes_on(base):
    running = executor(base(), most=3)
    before = running.step(Run(), parse_call('v0 = get_head_entity("Pete", "director")'))
    for line, cause in {
        "__import__('os').getcwd()": "Cannot read",
        "count(Up)": "quotation marks",
        "count(v0) + 1": "one call",
        "count(v0 v0)": "commas",
        "union([v0, [v0]])": "commas",
        "fly(v0)": "no tool fly",
        "_hop(v0)": "no tool",
        "count(v7)": "variables are: v0",
        "v0 = count(v0)": "taken",
        "count()": r"Write count\(entities\)",
        "get_tail_entity(v0, 3)": "relation must be text",
        "union(v0)": "a list of sets",
        'get_entity_by_constraint(v0, "year", >)': "takes a value",
        'get_entity_by_constraint(v0, "year", >, "Pete")': "no number or date",
        'get_entity_by_constraint(v0, "star", argmax)': "no order",
        'judge(v0, "colour", =, "red")': "nothing to judge",
        'get_entity_by_type("film")': "more than 3",
    }.items():
        with pytest.raises(CallError, match=cause):
            running.step(before, parse_call(line))
    assert running.step(before, parse_call("end(v0)")).answers == ["Soul", "Up"]
    with pytest.raises(CallError, match="step 30"):
        running.run(parse_program('count("Up")\n' * 31))


NAMES = st.text() | st.builds(Variable, st.sampled_from(["v0", "v12"]))


@given(
    st.sampled_from(list(TOOLS)),
    st.lists(NAMES | st.integers(0, 99) | st.just(Operator("<=")) | st.lists(NAMES, min_size=1).map(tuple)),
)
def test_any_name_survives_the_grammar(tool, arguments):
    call = Call(tool, tuple(arguments), "v1")
    assert parse_program(str(call)) == (call,)


@pytest.mark.parametrize(
    ("value", "symbol", "wanted", "expected"),
    [
        ("9", "<", "10", True),
        ("2011-05-03T10:00:00-08:00", "=", "2011", True),
        ("2011-05", ">", "2011-04-30", True),
        ("3 March 1951", "<", "1951-04", True),
        ("2011-05-03", ">", "2011", False),
        ("1.5e3", "=", "1,500", True),
        ("2 km", ">", "1500 m", True),
        ("2 km", ">", "1 kg", False),
        ("96 minutes", "<", "100", True),
        ("£9.99", "<", "£14.50", True),
        ("Apollo 13", "=", "13", False),
        ("m.01", "!=", "m.1", True),
    ],
)
def test_values_compare_by_type(value, symbol, wanted, expected):
    assert passes(value, symbol, wanted) is expected


def test_an_endpoint_is_paged_and_its_failures_are_named(endpoint):
    with closing(SparqlGraph(endpoint, Namespaces(NS, NS), page=100)) as graph:
        assert run(graph, 'v0 = get_tail_entity("hub", "has")\ncount(v0)').answers == ["450"]
        assert len(run(graph, 'v0 = get_tail_entity("hub", "has")\nget_head_entity(v0, "has")').triples()) == 450
        assert (run(graph, 'get_candidate_entity("up above")').answers, graph.label("Up")) == (["Up"], "Up Above")
        with pytest.raises(CallError, match="more than 150"):
            run(graph, 'get_tail_entity("hub", "has")', most=150)
    with closing(SparqlGraph(endpoint + "x", Namespaces(NS, NS))) as graph, pytest.raises(InputError, match="address"):
        graph.label("Up")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        slow = SparqlGraph(f"http://127.0.0.1:{silent.getsockname()[1]}", Namespaces(NS, NS), timeout=0.2)
        with closing(slow), pytest.raises(CallError, match="no reply"):
            slow.label("Up")


QUERIES = [
    "?x {:a :p ?y . ?y :q ?x . FILTER (?x != :a)}",
    "?x {?c :p :a . ?c :q ?y . ?y :q ?x . FILTER (?x != ?c)}",
    "?x {:a :p ?x . ?x :q ?y . ?y :p :b . ?z :q ?x}",
    "?x {{:a :p ?x} UNION {?x :q :b} ?x :n ?v . FILTER (4 < ?v && ?v <= 40)}",
    "?x {:a :p ?x FILTER (NOT EXISTS {?x :n ?v} || EXISTS {?x :n ?w FILTER (?w >= 9)})}",
    "?x {:a :p ?y . ?y :q ?x . FILTER (?y = :b || ?y = :c)}",
    "?x {:a :p ?y . ?y :q ?x . ?y :n ?v} ORDER BY DESC(xsd:integer(?v)) LIMIT 1",
    "?x {:a :p ?x . ?x :q ?y . ?y :n ?v FILTER (?v > 3)} ORDER BY ?v LIMIT 1",
    "?x {?x :p :a . ?x :n ?v} ORDER BY ?v LIMIT 2 OFFSET 1",
    "?x {?y :n 9 . ?y :p ?x}",
    "?x {?x :p ?y . ?x :n ?v}",
    "(COUNT(DISTINCT ?x) AS ?n) {:a :p ?y . ?x :q ?y}",
]


@pytest.mark.parametrize("text", QUERIES)
def test_a_compiled_query_gives_what_a_sparql_engine_does(text):
    prefixes, rng, results = (
        f"PREFIX : <{NS}> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> ",
        random.Random(0),
        set(),
    )
    program = from_query(read_sparql(f"{prefixes}SELECT DISTINCT {text}", NS))
    for number in range(25):
        triples = [(s, r, o) for s in "abcdef" for r in "pq" for o in "abcdef" if rng.random() < 0.35]
        triples += list(zip(rng.sample("abcdef", 4), "nnnn", [3, 9, 20, 100], strict=True))
        engine, store = ox.Store(), Store(Path(f"{number}.db"))
        engine.extend(ox.Quad(*map(node, triple)) for triple in triples)
        if text.endswith("LIMIT 1"):  # programs keep a tie for first place
            rows = list(engine.query(f"{prefixes}SELECT ?v {text.removesuffix('LIMIT 1')}"))
            expected = {row["x"].value for row in rows if row["v"] == rows[0]["v"]}
        else:
            expected = {row[0].value for row in engine.query(f"{prefixes}SELECT DISTINCT {text}")}
        with closing(store.database), store.database.transaction():
            store.facts.add_imported((s, r, str(o)) for s, r, o in triples)
            found = executor(BaseGraph(store, EditLog(store))).run(program).answers
        assert found == sorted(name.removeprefix(NS) for name in expected), "\n".join(map(str, program))
        results.add(json.dumps(found))
    assert len(results) > 3


@pytest.mark.parametrize(
    "text",
    [
        "?x {:a :p ?x . ?x :q ?y . ?y :p ?x}",
        "?x {:a :p ?x . :b :q ?y}",
        "?x {:a :n ?v . ?x :p :a . ?x :n ?w FILTER (?v < ?w)}",
        "?x {:a :p ?x OPTIONAL {?x :q ?y}}",
        "?x {:a :p ?x MINUS {?x :q :b}}",
        '?x {:a :p ?x FILTER regex(?x, "b")}',
        "?x {:a :p ?x FILTER (?z != :b)}",
        "?x {:a :p+ ?x}",
        "?x {:a :p ?x} LIMIT 1",
        "?x {:a :p ?x . ?x :q ?y} GROUP BY ?x HAVING (COUNT(?y) > 1)",
        "?x {:a :p",
    ],
)
def test_a_query_is_refused_rather_than_run_without_a_clause(text):
    with pytest.raises(UnsupportedError):
        from_query(read_sparql(f"PREFIX : <{NS}> SELECT {text}", NS))


def test_logical_forms_and_paths(kb, write, base):
    rows = ["m.1|type.object.type|play", "m.2|type.object.type|play", "m.1|by|m.9", "m.2|by|m.9", "m.3|by|m.9"]
    kb.import_graph(write("plays.psv", "\n".join([*rows, "m.1|first|1601-02-03", "m.2|first|1599", "m.3|first|1700"])))
    expected = {
        "(COUNT (AND play (JOIN by m.9)))": ["2"],
        "(ARGMAX (AND play (JOIN by m.9)) first)": ["m.1"],
        "(AND play (lt first 1600^^http://www.w3.org/2001/XMLSchema#gYear))": ["m.2"],
        "(JOIN by (JOIN (R by) m.1))": ["m.2", "m.3"],
    }
    assert {form: executor(base()).run(from_query(read_form(form))).answers for form in expected} == expected
    for form in ("(AND play", "(TC play first 1600)", "", ")("):
        with pytest.raises(UnsupportedError):
            read_form(form)
    path = from_path("Up", [("director", False), ("director", True), ("year", False)], leaves_topic_after=2)
    assert executor(base()).run(path).answers == ["2020"]


def test_programs_are_found_from_answers_alone(base):
    running = executor(base())
    found = list(search_programs(running, "Up", ["2020"]))
    assert found == [from_path("Up", [("director", False), ("director", True), ("year", False)], leaves_topic_after=2)]
    assert next(search_programs(running, "Pete", ["Up", "Soul"])) == from_path("Pete", [("director", True)])
    assert list(search_programs(running, "Up", ["Atlantis"])) == []


def test_sampled_programs_are_varied_and_have_answers(base):
    running = executor(base())
    programs = sample_programs(running, ["Up", "Pete", "Ed", "nothing"], 80, random.Random(0))
    written = " ".join(str(call) for program in programs for call in program)
    assert len(set(programs)) == 80
    assert all(running.run(program).answers for program in programs)
    assert all(part in written for part in ("count(", "difference(", "argm", ", =, "))
    assert programs == sample_programs(running, ["Up", "Pete", "Ed", "nothing"], 80, random.Random(0))


def test_a_relation_that_is_read_whole_gives_the_same_edges(kb, write):
    rng, names = random.Random(0), [f"{first}{n}" for first in ("Node ", "node ", "the node ") for n in range(60)]
    rows = [{"subject": rng.choice(names[:120]), "relation": "next", "value": rng.choice(names)} for _ in names]
    kb.import_graph(write("chain.jsonl", rows))
    store = Store(Path("facthop.db"))
    with closing(store.database):
        busy, log = BaseGraph(store, EditLog(store)), EditLog(store)
        for backwards in (False, True):
            for name in [*names, "NODE 7", "nobody"]:
                fresh = BaseGraph(store, log).edges([name], "next", 99, backwards=backwards)
                assert sorted(busy.edges([name], "next", 99, backwards=backwards)) == sorted(fresh)
            assert busy._edges["next", backwards].keys_with_edges
