import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from agent_helpers import HIVES, KEEPERS, oxigraph

from facthop import InputError, KnowledgeBase
from facthop.methods.kg_agent.graphs.sparql import SparqlGraph


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bees")
    (folder / "hives.csv").write_text(HIVES)
    (folder / "keepers.csv").write_text(KEEPERS)
    with KnowledgeBase(folder / "bees.db") as kb:
        kb.add([folder / "hives.csv", folder / "keepers.csv"])
    return folder / "bees.db"


@pytest.fixture
def bees(tables):
    shutil.copy(tables, "facthop.db")
    with KnowledgeBase() as kb:
        yield kb


def answers(kb, question, **options):
    return list(kb.ask(question, **{"reasoner": "agent", **options}).answers)


@pytest.mark.parametrize("reasoner", ["agent", "auto"])
def test_counts_lists_filters_and_superlatives_on_a_subject_that_training_lacks(bees, reasoner):
    expected = {
        "How many hives are there?": ["5"],
        "How many hives are in North Field?": ["3"],
        "Which hives does Piet Smit keep?": ["Clover", "Damson"],
        "Which hives have a honey yield over 30?": ["Amber", "Clover"],
        "How many hives have a honey yield over 500?": ["0"],
        "Which hives have a honey yield over 500?": ["none"],
        "What is the average honey yield of the hives?": ["24.4"],
        "Which hive has the highest honey yield?": ["Clover"],
        "What are the 2 hives with the lowest honey yield?": ["Damson", "Bramble"],
        "Which hives in North Field were set up before 2020?": ["Amber", "Clover"],
        "Which apiary has the most hives?": ["North Field"],
        "Which other hives have the same keeper as Amber?": ["Bramble"],
        "Which has the higher honey yield, Elder or Bramble?": ["Elder"],
        "What is the town of the keeper of Clover?": ["Hereford"],
    }
    assert {question: answers(bees, question, reasoner=reasoner) for question in expected} == expected


def test_a_yes_or_no_cites_the_fact_that_decides_it(bees):
    yes, no = (bees.ask(f"Is {name} the keeper of Amber?", reasoner="agent") for name in ("Nora Vance", "Uma Rao"))
    assert (yes.answer, no.answer) == ("yes", "no")
    assert [step.fact.value for step in no.steps] == ["Nora Vance"]


@pytest.mark.parametrize(
    "question",
    [
        "How many hives does Zed Quill keep?",
        "What is the shoe size of Nora Vance?",
        "What is the blood group of Nora Vance?",
        "What is the standard deviation of the honey yield of the hives?",
        "Why did Amber swarm?",
        "?",
        "hives " * 200,
    ],
)
def test_it_says_unknown_and_why(bees, question):
    answer = bees.ask(question, reasoner="agent")
    assert answer.status == "unknown" and answer.note


def test_the_command_shows_the_set_with_its_rows_and_program(bees, facthop):
    question = "Which hives in North Field have a honey yield over 30?"
    [row] = facthop("ask", question, "--json").rows
    assert (row["answers"], row["reasoner"], row["topics"]) == (["Amber", "Clover"], "agent", ["North Field"])
    assert 'where(v1, "honey yield", >, "30")' in "\n".join(row["program"])
    assert {step["source"]["quote"] for step in row["steps"]} == set(HIVES.splitlines()[1:4:2])
    assert row["computation"]["sentences"][0] in facthop("ask", question).stdout
    counted = bees.ask("How many hives are there?")
    assert [step.source.quote for step in counted.steps] == HIVES.splitlines()[1:]


def test_an_edit_or_a_scope_changes_the_set(bees):
    question = "How many hives are in North Field?"
    bees.set("Elder", "apiary", "North Field")
    assert answers(bees, question) == ["4"]
    bees.retract(bees.facts("Amber", "apiary")[0].id)
    bees.retract(bees.facts("Clover", "apiary")[0].id)
    assert answers(bees, question) == ["2"]
    assert answers(bees, question, only="keepers.csv") == []
    assert answers(bees, question, only="hives.csv") == ["2"]


def test_rows_that_share_a_key_are_counted_and_filtered_apart(kb, write):
    kb.add(
        write(
            "visits.csv",
            "vet,farm,fee\nAnn Roe,Hilltop,40\nAnn Roe,Brook End,90\nBo Lund,Hilltop,95\nAnn Roe,Hilltop,55\n",
        )
    )
    assert answers(kb, "How many visits are there?") == ["4"]
    answer = kb.ask("How many visits with farm Hilltop have a fee over 50?")
    assert answer.answer == "2"
    assert {step.source.quote for step in answer.steps} == {"Bo Lund,Hilltop,95", "Ann Roe,Hilltop,55"}


def test_namesakes_are_told_apart_by_their_relations(kb, write):
    triples = [
        ("Juno (probe)", "launch site", "Cape Canaveral"),
        ("Juno (probe)", "colour", "silver"),
        ("Juno (horse)", "trainer", "Ed Marsh"),
        ("Juno (horse)", "colour", "bay"),
        ("Who", "trainer", "Al Dunn"),
    ]
    kb.import_graph(write("graph.tsv", "".join("\t".join(triple) + "\n" for triple in triples)))
    assert answers(kb, "Who is the trainer of Juno?") == ["Ed Marsh"]
    assert answers(kb, "what is the launch site of juno") == ["Cape Canaveral"]
    unclear = kb.ask("What is the colour of Juno?", reasoner="agent", guess=True)
    assert unclear.confidence < 0.51 and {unclear.answer, unclear.note.rpartition(" ")[2][:-1]} == {"silver", "bay"}


def call(text):
    return json.dumps({"call": text})


def test_a_chat_model_plans_and_recovers_from_bad_calls(bees, server):
    server.script = [
        call('v0 = get_tail_entity("Nora Vance", "keeper")'),
        call('v0 = get_tail_entity("Nora Vance", "town")'),
        call("unknown"),
        call('v0 = get_head_entity("Nora Vance", "keeper")'),
        call('end(["Elder"])'),
        call("end(v0)"),
    ]
    with KnowledgeBase(model="any", base_url=server.url) as kb:
        assert answers(kb, "Which hives does Nora Vance keep?") == ["Amber", "Bramble"]
    memories = [json.loads(request["body"]["messages"][-1]["content"])["memory"] for request in server.requests]
    assert '"Nora Vance": out: ["mentor", "town"] in: ["keeper", "mentor"]' in memories[0]
    assert "Its relations that way are: mentor, town" in memories[1]
    assert 'v0 has 1: "Ludlow"' in memories[2] and "It led nowhere" in memories[3]


@pytest.mark.parametrize("reply", ['end("Paris")', "__import__('os')", 'v0 = union(["Paris", "Rome"])', "end(v0)", ""])
def test_a_chat_model_cannot_answer_from_its_memory_or_go_on_for_ever(bees, server, reply):
    server.respond = lambda memory: call("end(v0)" if "v0 has" in memory else reply)
    with KnowledgeBase(model="any", base_url=server.url) as kb:
        assert answers(kb, "What is the capital of France?", guess=True) == []
    assert len(server.requests) <= 24


WIKIDATA = """@prefix wd: <http://www.wikidata.org/entity/> . @prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix p: <http://www.wikidata.org/prop/> . @prefix ps: <http://www.wikidata.org/prop/statement/> .
@prefix pq: <http://www.wikidata.org/prop/qualifier/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
wd:Q1 rdfs:label "Tarn Mill"@en ; wdt:P31 wd:Q9 ; wdt:P127 wd:Q2 ; p:P127 wd:s1 . wd:s1 ps:P127 wd:Q2 ; pq:P580 1987 .
wd:Q2 rdfs:label "Ida Moss"@en ; wdt:P19 wd:Q3 . wd:Q3 rdfs:label "Leeds"@en, "Lids"@lv .
wd:Q44 rdfs:label "Tarn Mill"@en ; wdt:P175 wd:Q2 .
wd:P127 rdfs:label "owned by"@en . wd:P19 rdfs:label "place of birth"@en . wd:P175 rdfs:label "performer"@en .
wd:P31 rdfs:label "instance of"@en ."""


def test_a_graph_at_an_endpoint_is_asked_and_measured_with_no_file(facthop, write):
    question = "Where was the owner of Tarn Mill born?"
    with oxigraph(WIKIDATA) as url:
        [row] = facthop("ask", question, "--sparql", url, "--json").rows
        assert (row["answers"], row["nodes"]) == (["Leeds"], ["Q3"]) and not Path("facthop.db").exists()
        assert [step["fact"]["relation"] for step in row["steps"]] == ["owned by", "place of birth"]
        questions = write("set.jsonl", [{"question": question, "answer_set": ["Q3"]}])
        assert facthop("eval", questions, "--sparql", url, "--json").rows[0]["hits@1"] == 100
        with closing(SparqlGraph(url)) as graph:
            assert graph.qualifiers(("Q1", "P127", "Q2")) == [("P580", "1987")]
        with KnowledgeBase(sparql=url) as kb, pytest.raises(InputError, match="agent"):
            kb.ask(question, reasoner="lookup")
    assert "--sparql must look like" in facthop("ask", question, "--sparql", "nowhere", status=1).stderr
