"""KQA Pro's graph and programs, and the layouts and scores of question sets about a graph."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from agent_helpers import KQA_PRO, kopl

from facthop import InputError, KnowledgeBase
from facthop.edits.log import EditLog
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import set_scores
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.synthesis.kopl import from_kopl
from facthop.methods.kg_agent.synthesis.patterns import UnsupportedError
from facthop.store.store import Store
from facthop.train.kg_agent import user_graph
from facthop.train.kg_agent.examples import executor_for

SKERRY, NESS = ("Find", [], "Skerry"), ("Find", [], "Ness")


@pytest.fixture
def lights(kb, write):
    kb.import_graph(write("kb.json", json.dumps(KQA_PRO)))
    store = Store(Path("facthop.db"))
    with closing(store.database):
        yield BaseGraph(store, EditLog(store))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("FindAll", []), ("FilterConcept", [0], "building"), ("Count", [1])], ["2"]),
        ([("FindAll", []), ("FilterNum", [0], "height", "40 metre", ">"), ("What", [1])], ["Skerry"]),
        (
            [
                ("FindAll", []),
                ("FilterNum", [0], "height", "38", "<"),
                ("QFilterYear", [1], "point in time", "1950", "="),
            ],
            ["Ness"],
        ),
        (
            [("Find", [], "Jo Bell"), ("FilterStr", [0], "rank", "chief"), ("Relate", [1], "keeper", "backward")],
            ["Ness"],
        ),
        ([SKERRY, ("QueryAttrUnderCondition", [0], "height", "point in time", "1900")], ["30 metre"]),
        ([SKERRY, ("QueryAttrQualifier", [0], "height", "41 metre", "point in time")], ["1950"]),
        ([NESS, ("Find", [], "Jo Bell"), ("QueryRelationQualifier", [0, 1], "keeper", "start time")], ["1960-01-02"]),
        ([NESS, ("Find", [], "Jo Bell"), ("QueryRelation", [0, 1])], ["keeper"]),
        ([SKERRY, NESS, ("SelectBetween", [0, 1], "height", "greater")], ["Skerry"]),
        (
            [
                SKERRY,
                NESS,
                ("Or", [0, 1]),
                ("Relate", [2], "keeper", "forward"),
                ("QFilterDate", [3], "start time", "1950-01-01", "<"),
            ],
            ["Jo Bell (Q20)"],
        ),
        ([NESS, ("QueryAttr", [0], "height"), ("VerifyNum", [1], "36 metre", ">")], ["no"]),
    ],
)
def test_kqa_pro_programs_run_on_its_imported_graph(lights, steps, expected):
    run = executor_for(lights).run(from_kopl(kopl(*steps)))
    assert run.answers == expected and run.triples()


@pytest.mark.parametrize("steps", [[("FindAll", []), ("Count", [0])], [("Guess", [])], [("Count", [3])], []])
def test_a_kqa_pro_program_is_refused_rather_than_changed(steps):
    with pytest.raises(UnsupportedError):
        from_kopl(kopl(*steps))


def test_qualifiers_survive_an_export(lights, kb, write):
    kb.export_graph("one.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("one.jsonl")
        copy.export_graph("two.jsonl")
    assert Path("one.jsonl").read_text() == Path("two.jsonl").read_text()
    assert '"qualifiers": [["start time", "1901-03-04"]]' in Path("two.jsonl").read_text()
    with pytest.raises(InputError, match="KQA Pro"):
        kb.import_graph(write("bad.json", '{"concepts": {}, "entities": {"Q1": {}}}'))


@pytest.mark.parametrize(
    ("name", "content", "sets"),
    [
        ("qa.txt", "who keeps [Ness]\tJo|Al\n", [[["Jo"], ["Al"]]]),
        ("pq.txt", " who keeps Ness\ta_(b)(a_(b)/c/)\tNess#keeper#a_(b)#<end>#a_(b)\n", [[["a_(b)"], ["c"]]]),
        ("own.jsonl", {"question": "who keeps Ness", "answer_set": ["Jo", 7]}, [[["Jo"], ["7"]]]),
        (
            "webqsp.json",
            {"Questions": [{"QuestionId": "1", "RawQuestion": "who keeps Ness", "Parses": [
                {"Sparql": "", "Answers": [{"AnswerArgument": "m.1", "EntityName": "Jo"}]}, {"Answers": []}]}]},
            [[["m.1", "Jo"]], []],
        ),
        (
            "cwq.json",
            [{"ID": "1", "question": "who keeps Ness", "compositionality_type": "composition",
              "answers": [{"answer": "Jo", "answer_id": "m.1", "aliases": ["J"]}]}],
            [[["m.1", "Jo", "J"]]],
        ),
        (
            "grailqa.json",
            [{"qid": 1, "question": "who keeps Ness", "s_expression": "", "answer": [{"answer_argument": "m.1"}]}],
            [[["m.1"]]],
        ),
        ("kqa.json", [{"question": "who keeps Ness", "choices": [], "program": kopl(NESS), "answer": "J"}], [[["J"]]]),
    ],
)  # fmt: skip
def test_each_layout_gives_the_plain_question_and_its_sets(write, name, content, sets):
    path = write(name, content if isinstance(content, str) else json.dumps(content))
    [question] = load_dataset(str(path), None, 0).questions
    assert question.text == "who keeps Ness" and json.loads(json.dumps(question.answer_sets)) == sets


def test_hits_at_1_is_the_chance_that_a_random_answer_is_right():
    gold = ((("m.1", "Jo"), ("m.2",), ("m.3",)),)
    assert set_scores(["jo", "Al"], [], gold) == {"hits@1": 0.5, "set_f1": pytest.approx(0.4), "exact_set": 0}
    assert set_scores(["A", "B", "C"], ["m.1", "m.2", "m.3"], gold)["exact_set"] == 1
    assert set_scores([], [], gold)["hits@1"] == 0 and set_scores([], [], (*gold, ()))["hits@1"] == 1


def test_eval_scores_sets_by_type_and_open_domain_answers_where_a_name_links(lights, write, facthop):
    write("qa_qtype.txt", "height\nheight\n")
    sets = write("qa.txt", "what is the height of [Skerry]\t30 metre\nwhat is the height of [Ness]\t35 metre\n")
    trivia = [
        {"Question": f"What is the height of {name}?", "Answer": {"Value": "35 metre"}} for name in ("Ness", "Fuji")
    ]
    web = [{"utterance": "what is the height of ness?", "targetValue": '(list (description "35 metre"))'}]
    files = sets, write("trivia.json", json.dumps({"Data": trivia})), write("web.json", json.dumps(web))
    by_set, by_trivia, by_web = facthop("eval", *files, "--reasoner", "agent", "--json").rows
    assert (by_set["hits@1"], by_set["exact_set"], list(by_set["by_type"])) == (75, 50, ["height"])
    assert (by_trivia["em"], by_trivia["em_when_linked"], by_web["em"]) == (50, 100, 100)


def test_questions_of_a_type_vote_on_the_program_that_their_answers_leave_open(kb, write):
    write("qa_qtype.txt", "a\na\nb\n")
    questions = write("qa.txt", "whose is [Up]\tPete\nwho made [Elf]\tJon\nwho made [Elf]\tJon\n")
    kb.import_graph(write("g.txt", "Up|writer|Pete\nUp|director|Pete\nElf|writer|Jon\nElf|director|Al\n"))
    store = Store(Path("facthop.db"))
    with closing(store.database):
        graph = BaseGraph(store, EditLog(store))
        chosen = user_graph.chosen(load_dataset(str(questions), None, 0).questions, graph, 1, 0)
        solved = user_graph.with_chains(chosen, graph, lambda *_: None)
    assert [(example.template, chain[1].name) for example, chain in solved] == [
        ("whose is []", "writer"),
        ("who made []", "writer"),
    ]
