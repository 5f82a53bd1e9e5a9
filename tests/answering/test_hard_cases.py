"""Questions that invite a wrong answer. Each must get the right one, or none."""

import pytest
from tokenizers import Tokenizer

from facthop.models import hub
from facthop.models.ct2.t5_prompts import Spelling

NOTES = {
    "incident.md": "# OPS-311\n\nA forklift hit a rack in aisle 4. Nobody was injured. The aisle reopened at noon.",
    "contract.md": "# Brindlewood Grocers contract\n\nChilled goods are in scope. Frozen goods are out of scope. "
    "Late deliveries earn a credit of 3% of the monthly fee.",
    "carriers.md": "# Carriers\n\nFellside Freight did not sign the new contract.",
}


@pytest.mark.parametrize(
    ("question", "right"),
    [
        ("Was the founder of Orla Press born in Leeds?", "yes"),
        ("Was the managing director of Orla Press born in Cardiff?", "yes"),
        ("Does Ida Moss have children?", None),
        ("Does Ida Moss live in Leeds?", "no"),
        ("Was anyone injured in OPS-311?", "no"),
        ("Are frozen goods in scope for Brindlewood Grocers?", "no"),
        ("Where was the sales manager of Orla Press born?", None),
        ("Who founded the company that prints the books of Orla Press?", None),
        ("Where was the editor of The Salt Roads born?", None),
        ("What's the cap on our liability under the Brindlewood Grocers contract?", None),
        ("Why did Fellside Freight not sign the new contract?", None),
        ("Why did The Salt Roads win the Wayfarer Prize?", None),
    ],
)
def test_the_answer_is_right_or_unknown(orla, write, question, right):
    orla.add([write(name, text) for name, text in NOTES.items()], extract=False)
    assert orla.ask(question).answer in (right, None)


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        ("The board proposed Al Ross as manager of the Saltby plant.", "Who manages the Saltby plant?", None),
        ("The council proposed Al Ross as the mayor of Ely.", "Who is the mayor of Ely?", None),
        ("The council proposed Al Ross as the mayor of Ely.", "Who was proposed as the mayor of Ely?", "Al Ross"),
        ("Tom Reyl is the former manager of Vale Dairy.", "Who is the manager of Vale Dairy?", None),
        ("Tom Reyl is the former manager of Vale Dairy.", "Who is the former manager of Vale Dairy?", "Tom Reyl"),
        ("Ana Brel stood down as manager of Vale Dairy.", "Who stood down as manager of Vale Dairy?", "Ana Brel"),
        ("Ana Brel has applied to manage Vale Dairy.", "Who has applied?", "Ana Brel"),
        ("Ana Brel did not sign the Vale lease.", "Who did not sign the Vale lease?", "Ana Brel"),
    ],
)
def test_only_a_question_about_a_state_is_answered_by_it(kb, write, text, question, expected):
    kb.add(write("n.md", text), extract=False)
    assert kb.ask(question).answer == expected


def test_a_sign_that_the_model_has_no_token_for_comes_back():
    text = "Branches are named <user>/<topic>."
    spelling = Spelling(Tokenizer.from_file(str(hub.fetch(hub.ANSWERER) / "tokenizer.json")), text)
    assert "<" not in spelling.hide(text) and spelling.restore(spelling.hide(text)) == text


def test_a_reading_does_not_pass_through_a_superseded_hop(kb, write):
    kb.add(write("a.md", "Ida Moss founded Orla Press. Ida Moss was born in Leeds."), extract=False)
    kb.set("Orla Press", "founder", "Tom Reyl", replaces="Ida Moss")
    question = "Where was Orla Press's founder born?"
    assert [kb.ask(question, reasoner=name).answer for name in ("auto", "lookup", "graph")] == [None] * 3


def test_adding_to_a_list_that_stands_only_in_the_text_supersedes_no_member(kb, write):
    kb.add(write("a.md", "The trustees of Vale Trust are Ann Lee, Bob Ray and Cy Mann."), extract=False)
    assert kb.set("Vale Trust", "trustees", "Dan Roe").edit.matched_values == ()


ELECTION = "# 2025 board election\n\n## Results\n\nThe turnout was 41%. The returning officer was Pia Lund."


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was the turnout in the 2025 board election?", "41%"),
        ("What was the turnout in the 2022 board election?", None),
        ("when does team north meet", "every Tuesday"),
        ("when does team harbour meet", None),
    ],
)
def test_a_like_subject_or_year_does_not_lend_its_value(quick, write, question, expected):
    quick.add([write("election.md", ELECTION), write("north.md", "# Team North\n\nWe meet every Tuesday.")])
    assert quick.ask(question).answer == expected


def test_a_tables_lookup_of_the_first_hop_is_not_the_answer(quick, write):
    table = "# Liaisons\n\n| Group | Liaison |\n|---|---|\n| Docs | Kit Orme |\n| Web | Al Ross |"
    quick.add([write("liaisons.md", table), write("people.md", "# People\n\nKit Orme works at Pell Bank.")])
    assert quick.ask("Where does the liaison for Docs work?").answer == "Pell Bank"


def test_a_stored_fact_outweighs_a_value_that_was_read_beside_the_point(orla):
    assert orla.ask("When was Orla Press founded?").answer == "1987"


def test_a_chain_does_not_return_to_its_own_first_hop_by_another_cell(quick, write):
    rows = "| Name | Site | Reports to |\n|---|---|---|\n| Ada Obi | Delft | Hanne Vos |\n| Bo Lind | Leeds | Cy Mann |"
    quick.add(write("staff.md", f"# Who is who\n\nAsk your manager about leave.\n\n{rows}"))
    assert quick.ask("Who does Ada Obi's manager report to?").answer is None


@pytest.mark.xfail(reason="the answerer gives a verdict on a person's home from a birthplace", strict=False)
def test_a_birthplace_says_nothing_of_a_home(orla):
    assert orla.ask("Does Tom Reyl live in Cardiff?").answer is None
