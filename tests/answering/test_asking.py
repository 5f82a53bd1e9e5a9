import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from facthop import InputError, KnowledgeBase

BRIDGE = "Where was the founder of Orla Press born?"


@pytest.mark.parametrize(
    ("question", "expected", "files"),
    [
        ("Who founded Orla Press?", "Ida Moss", ["history.md"]),
        (BRIDGE, "Leeds", ["history.md", "ida-moss.txt"]),
        ("What instrument does the managing director of Orla Press play?", "cello", ["history.md", "tom-reyl.txt"]),
        ("What is the extension of the editor of The Salt Roads?", "204", ["catalogue.csv", "staff.html"]),
        ("Who is older, Tom Reyl or Ida Moss?", "Ida Moss", ["tom-reyl.txt", "ida-moss.txt"]),
        ("Which costs more, Moorland Crossings or The Salt Roads?", "The Salt Roads", ["catalogue.csv"] * 2),
        ("Were Ida Moss and Tom Reyl born in the same city?", "no", ["ida-moss.txt", "tom-reyl.txt"]),
    ],
)
def test_answers_cite_each_hop(orla, question, expected, files):
    answer = orla.ask(question)
    assert answer.answer == expected
    assert [Path(step.source.document).name for step in answer.steps] == files
    for step in answer.steps:
        assert orla.show(step.source.document).text[step.source.start : step.source.end] == step.source.quote
        assert step.fact.value in " ".join(step.source.quote.split())


def test_a_table_answers_in_both_directions_and_with_sets(orla):
    assert orla.ask("Who does Priya Anand report to?").answers == ("Tom Reyl",)
    assert sorted(orla.ask("Who reports to Tom Reyl?").answers) == ["Lena Okoro", "Priya Anand"]


def test_unknown_shows_how_far_it_got(orla):
    answer = orla.ask("Where was the owner of Fellside Freight born?")
    assert (answer.status, answer.answer, answer.answers) == ("unknown", None, ())
    assert [step.fact.value for step in answer.steps] == ["Hugh Danby"]
    assert "Hugh Danby" in answer.note
    assert orla.ask("Where was the owner of Fellside Freight born?", guess=True).status == "answered"


@pytest.mark.parametrize("question", ["Who founded Zenith Press?", "What is the capital of France?", "???", "#1 [x]"])
def test_what_the_documents_do_not_say_is_unknown(orla, question):
    assert orla.ask(question).status == "unknown"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("Ana Brel is no longer the manager of Vale Dairy.", "Who is the manager of Vale Dairy?"),
        ("Ana Brel did not sign the Vale lease.", "Who signed the Vale lease?"),
        ("The board proposed Ana Brel as the manager of Vale Dairy.", "Who is the manager of Vale Dairy?"),
    ],
)
def test_a_state_that_does_not_hold_does_not_answer(kb, write, text, question):
    kb.add(write("n.md", text))
    assert kb.ask(question).status == "unknown"


def test_a_first_name_leads_to_the_person(kb, write):
    write("d/rota.md", "The night ferry is captained by Marta.")
    write("d/crew.md", "Marta Kowal was born in Gdynia. Owen Pike was born in Hull.")
    kb.add("d")
    answer = kb.ask("Where was the captain of the night ferry born?")
    assert answer.answer == "Gdynia"


def test_the_index_alone_answers(kb, examples):
    kb.add(examples, extract=False)
    assert kb.facts("Ida Moss") == []
    assert kb.ask(BRIDGE).answer == "Leeds"


def test_a_hop_cites_the_stored_fact(orla):
    stored = {fact.id for fact in orla.facts()}
    assert any(step.fact.id in stored for step in orla.ask(BRIDGE).steps)


def test_asking_writes_nothing_and_remembers_nothing(orla):
    before, first = Path("facthop.db").read_bytes(), orla.ask(BRIDGE)
    orla.ask("Where was Tom Reyl born?")
    with closing(sqlite3.connect("facthop.db")) as writer, KnowledgeBase() as reopened:
        writer.execute("BEGIN IMMEDIATE")  # now any write would fail, even for root
        again = reopened.ask(BRIDGE)
    assert (again.answers, again.steps, again.confidence) == (first.answers, first.steps, first.confidence)
    assert Path("facthop.db").read_bytes() == before


def test_an_empty_base_knows_nothing(kb):
    assert kb.ask(BRIDGE).status == "unknown"
    assert kb.search(BRIDGE) == []


@pytest.mark.parametrize("retriever", ["hybrid", "dense", "keyword"])
def test_search_treats_operators_as_words(orla, retriever):
    hits = orla.search('cello" OR NEAR(*) -orchestra: \0 \ud800', k=1, retriever=retriever)
    assert [hit.passage.document for hit in hits] == ["orla-press/people/tom-reyl.txt"]


def test_bad_arguments_are_explained(orla):
    with pytest.raises(InputError, match="empty"):
        orla.ask(" ")
    with pytest.raises(InputError, match="lookup"):
        orla.ask(BRIDGE, reasoner="oracle")
    with pytest.raises(InputError, match=r"Did you mean orla-press/history\.md"):
        orla.show("orla-press/histroy.md")
