import csv
import gzip
import json
from pathlib import Path

import networkx
import pytest
import rdflib
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from facthop import InputError, KnowledgeBase
from facthop.formats.graphs import FORMATS, Graph, read_graph, write_graph

FILES = {
    **{"tsv": "g.tsv", "csv": "g.csv", "pipe": "g.txt", "jsonl": "g.jsonl", "ntriples": "g.nt", "turtle": "g.ttl"},
    **{"graphml": "g.graphml", "kbevo": "g.json", "kbevo-static": "g.json", "g-reasoner": "folder"},
}
AWKWARD = [
    "=1+1",
    "'=x",
    '"Q" said',
    "a,b;c|d\te",
    "one\r\ntwo\n",
    "\x00\x1b\x85",
    " pad ",
    "\\u0041",
    "007",
    "<&>",
    "東",
    "$",
]
names = st.lists(st.sampled_from([*AWKWARD, *"'\"\\\r-@%a _#\ufeff", "subject", "null"]), min_size=1, max_size=3).map(
    "".join
)
BORN = {("Ida Moss", "born in", "Leeds")}


def triples(kb):
    return {(fact.subject, fact.relation, fact.value) for fact in kb.facts()}


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "four-layer"])
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.tuples(names, names, names), max_size=4))
@example({("subject", "relation", "value")})
def test_names_come_back_unchanged(format, written):
    write_graph(Path(FILES[format]), format, Graph(sorted(written)))
    assert set(read_graph(Path(FILES[format]), None).triples) == written


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "four-layer"])
def test_awkward_names_pass_through_a_base_and_gzip(kb, write, format):
    written = {(name, f"is {name}", AWKWARD[-number]) for number, name in enumerate(AWKWARD)}
    kb.import_graph(write("in.jsonl", [list(triple) for triple in written]))
    kb.export_graph(f"{FILES[format]}.gz", format=format)
    assert all(gzip.decompress(path.read_bytes()) for path in Path().rglob("*.gz") if path.is_file())
    with KnowledgeBase("other.db") as other:
        assert other.import_graph(f"{FILES[format]}.gz").facts == len(written)
        assert triples(other) == written
        assert other.import_graph(f"{FILES[format]}.gz").facts == 0
        assert [fact.value for fact in other.facts("$")] == [AWKWARD[1]]


def test_other_programs_read_the_exports_and_a_spreadsheet_sees_text():
    graph = Graph([("=cmd()", "+r", "@x"), ("Ida", "knows", "=cmd()")])
    for format in ("csv", "ntriples", "turtle", "graphml"):
        write_graph(Path(FILES[format]), format, graph)
    assert list(csv.reader(Path("g.csv").read_text().splitlines()))[1] == ["'=cmd()", "'+r", "'@x"]
    assert set(rdflib.Graph().parse("g.nt", format="nt")) == set(rdflib.Graph().parse("g.ttl"))
    assert len(rdflib.Graph().parse("g.ttl")) == 2
    drawn = networkx.read_graphml("g.graphml")
    found = {
        (drawn.nodes[a]["name"], data["relation"], drawn.nodes[b]["name"]) for a, b, data in drawn.edges(data=True)
    }
    assert found == set(graph.triples)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.tsv", "Ida Moss\tborn in\tLeeds\r\n\r\n"),
        ("g.csv", "\ufeffTail;Head;Relation;Weight\nLeeds;Ida Moss;born in;1\n"),
        ("g.csv", "Ida Moss, born in, Leeds"),
        ("g.txt", "Ida Moss | born in | Leeds |\n"),
        ("g", "Ida Moss\tborn in\tLeeds\n".encode("utf-16")),
        ("g.jsonl", [{"head": "Ida Moss", "relation": "born in", "tail": "Leeds"}]),
        ("g.json", '[["Ida Moss", "born in", "Leeds"]]'),
        ("g.json", '{"metadata": {}, "triplets": [{"head": "Ida Moss", "relation": "born in", "tail": "Leeds"}]}'),
        ("g.nt", '<http://e.example/Ida_Moss> <http://e.example/p#born_in> "Leeds"@en .\n'),
        (
            "g.txt",
            "@prefix : <http://e.example/> . @prefix r: <http://www.w3.org/2000/01/rdf-schema#> .\n"
            ':Q1 r:label "Ida Moss"@en, "Ida Mousse"@fr ; :born_in [ r:label "Leeds" ] .',
        ),
        (
            "g.xml",
            '<graphml><key id="d0" attr.name="label"/><graph><node id="Ida Moss"/><node id="Leeds"/>'
            '<edge source="Ida Moss" target="Leeds"><data key="d0">born in</data></edge></graph></graphml>',
        ),
    ],
)
def test_other_programs_files(write, name, content):
    assert set(read_graph(write(name, content), None).triples) == BORN


def test_an_unquoted_file_may_hold_quotation_marks(write):
    path = write("g.txt", '"Red" Dawn|director|Al\n"Unclosed|year|1990\n')
    assert read_graph(path, None).triples == [('"Red" Dawn', "director", "Al"), ('"Unclosed', "year", "1990")]


def test_a_g_reasoner_folder_gives_facts_and_documents(kb, write):
    stage = "set/processed/stage1"
    nodes = "e1,Ida Moss,entity,\ne2,Leeds,entity,{}\nd1,Notes,document,{'content': 'She keeps bees.'}\n"
    write(f"{stage}/nodes.csv", "uid,name,type,attributes\n" + nodes)
    write(f"{stage}/relations.csv", "name,attributes\nborn in,{}\nis_mentioned_in,{}\n")
    write(
        f"{stage}/edges.csv",
        "source,relation,target,attributes\ne1,born in,e2,{}\ne1,is_mentioned_in,d1,\ne9,born in,e2,\n",
    )
    kb.import_graph("set")
    assert triples(kb) == BORN and kb.show("Notes").text == "She keeps bees." and kb.check() == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.tsv", "a\tb\tc\nd\te\n", "row 2"),
        ("g.csv", "name,town,age,pet\nIda,Leeds,7,cat\n", "facthop add"),
        ("g.jsonl", '["a", "b", "c"]\n{broken', "line 2"),
        ("g.jsonl", '["a", "b", "\\ud800"]', "Unicode"),
        ("g.jsonl", '{"type": "facthop", "version": 99}', "newer"),
        ("g.jsonl", '{"type": "edit", "id": 1, "action": "burn"}', "damaged edit"),
        ("g.ttl", "<a> <b> ", "Turtle"),
        ("g.graphml", "<graphml><graph>", "GraphML"),
        ("g.json", '{"triplets": [["a", "b", null]]}', "triplet 1"),
    ],
)
def test_a_bad_file_is_explained_and_imports_nothing(kb, write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        kb.import_graph(write(name, content))
    assert kb.facts() == []


def test_json_lines_loses_nothing(orla, facthop, write, examples):
    orla.import_graph(write("g.tsv", "Leeds\tcounty\tWest Yorkshire\n"))
    orla.set("Priya Anand", "boss", "Lena Okoro")
    orla.retract(orla.facts("Jonas Weir", "extension")[0].id)
    facthop("export", "one.jsonl")
    for _ in range(2):
        facthop("import", "one.jsonl", "--kb", "copy.db")
    with KnowledgeBase("copy.db") as copy:
        assert len(copy.add(examples).unchanged) == 6
        copy.export_graph("two.jsonl")
        assert Path("one.jsonl").read_bytes() == Path("two.jsonl").read_bytes()
        assert (copy.facts(), copy.history(), copy.check()) == (orla.facts(), orla.history(), [])
        answer = copy.ask("In which county was the founder of Orla Press born?", guess=True)
        assert answer.steps == orla.ask(answer.question, guess=True).steps


def test_a_forged_quote_is_refused(orla, write):
    orla.export_graph("one.jsonl")
    rows = [json.loads(line) for line in Path("one.jsonl").read_text().splitlines()]
    rows[-1]["value"] = "Atlantis"
    with KnowledgeBase("copy.db") as copy, pytest.raises(InputError, match="does not state"):
        copy.import_graph(write("forged.jsonl", rows))


def test_plain_exports_hold_the_corrected_facts_and_spare_the_base(orla, facthop):
    orla.set("Priya Anand", "reports to", "Lena Okoro")
    facthop("export", "g.tsv")
    lines = Path("g.tsv").read_text().splitlines()
    assert [line for line in lines if line.startswith("Priya Anand\treports")] == [
        "Priya Anand\treports to\tLena Okoro"
    ]
    assert "itself" in facthop("export", "facthop.db", "--format", "csv", status=1).stderr


def test_an_imported_graph_answers_in_both_directions(kb, write):
    kb.import_graph(
        write("g.txt", "Red Dawn|directed_by|Al Ross\nAl Ross|placeOfBirth|Ely\nRed Dawn|release_year|1984\n")
    )
    answer = kb.ask("Where was the director of Red Dawn born?")
    assert answer.answer == "Ely" and [(s.fact.origin, s.source) for s in answer.steps] == [("import", None)] * 2
    assert kb.ask("Which film did Al Ross direct?").answer == "Red Dawn"
    assert kb.ask("Who composed the music of Red Dawn?").status == "unknown"


def test_json_lines_keeps_the_list_parents_of_passages(quick, write):
    items = "".join(f"- Item {number} of the kit is kept in the long cupboard.\n" for number in range(40))
    quick.add(write("kit.md", f"# Kit\n\nBring these:\n\n{items}"))
    quick.export_graph("whole.jsonl")
    with KnowledgeBase("other.db") as other:
        other.import_graph("whole.jsonl")
        [before], [after] = (kb.search("Item 39", k=1, retriever="keyword") for kb in (quick, other))
    assert after.section == before.section == ("Kit", "Bring these:")
