"""An edit changes what it names, all of that, and nothing else."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from facthop import InputError, KnowledgeBase
from facthop.edits.log import EditLog
from facthop.edits.relevance import is_relevant
from facthop.records import ReadFact

DIRECTOR = "Tom Reyl has been the managing director since 2019."
HALL = "Wrackham is a village. The phone number of Wrackham Methodist Hall is 01632 960111."


def corrected(kb, words):
    return [hit.corrected for hit in kb.search(words, k=300, retriever="keyword") if "edit" not in hit.passage.document]


def hop(kb, subject, relation, value):
    """The id of a step that read this in the sentence that holds the value."""
    passage = kb.search(value, retriever="keyword")[0].passage
    return ReadFact(subject, relation, value, "text", sources=(passage.source(),)).id


@pytest.fixture
def press(quick, write):
    quick.add(write("press.md", f"# Orla Press\n\n{DIRECTOR}"))
    return quick


def test_correcting_a_misread_hop_leaves_what_its_sentence_does_say(press):
    report = press.set("Orla Press", "sales manager", "Lena Okoro", replaces="Tom Reyl")
    assert (report.sources, [source.quote for source in report.spared]) == ((), [DIRECTOR])
    assert press.ask("Who is the managing director of Orla Press?").answer == "Tom Reyl"
    assert press.ask("Who is the sales manager of Orla Press?").answer == "Lena Okoro"
    press.undo()
    assert press.set("Orla Press", "sales manager", "Lena Okoro", replaces="Tom Reyl", force=True).spared == ()
    assert corrected(press, "director") == [DIRECTOR.replace("Tom Reyl", "Lena Okoro")]


def test_a_sentence_is_judged_by_itself_in_either_order(quick, write):
    role, duties = "Marta Kowal is the treasurer of Fenwick Club.", "Marta Kowal lives by the river."
    quick.add(write("committee.md", f"{role} {duties}"))
    report = quick.set("Fenwick Club", "treasurer", "Bea Stone", replaces="Marta Kowal")
    assert [[source.quote for source in part] for part in (report.sources, report.spared)] == [[role], [duties]]


def test_a_stored_fact_of_another_relation_is_not_superseded(quick, write):
    quick.add(write("firms.csv", "firm,managing director\nOrla Press,Tom Reyl\n"))
    assert quick.set("Orla Press", "sales manager", "Lena Okoro", replaces="Tom Reyl").superseded == ()
    report = quick.set("Orla Press", "chief executive", "Bo Finn", dry_run=True)
    assert [fact.relation for fact in report.others] == ["managing director"]
    assert report.edit.id == 0 and len(quick.history()) == 1


def test_retracting_a_hop_acts_on_that_hop(press):
    report = press.retract(hop(press, "Orla Press", "sales manager", "Tom Reyl"))
    assert report.edit.summary == "retracted (Orla Press → sales manager → Tom Reyl)"
    assert press.ask("Who is the managing director of Orla Press?").answer == "Tom Reyl"
    assert press.ask("Who is the sales manager of Orla Press?").status == "unknown"
    press.retract(hop(press, "the press", "managing director", "Tom Reyl"))
    assert corrected(press, "director") == [DIRECTOR.replace("Tom Reyl", "[retracted]")]


def test_a_hops_words_go_with_its_document(press):
    identifier = hop(press, "Orla Press", "managing director", "Tom Reyl")
    for damaged in (identifier[:-2], identifier[:30] + "é" + identifier[31:], f"{identifier[:25]}W10"):
        with pytest.raises(InputError, match="not a fact's id"):
            press.retract(damaged)
    press.retract(identifier)
    press.remove("press.md")
    assert identifier[25:].encode() not in Path("facthop.db").read_bytes()
    assert "Tom" not in press.history()[0].summary


def test_one_correction_is_one_edit_even_if_it_changes_the_subject(quick, write):
    quick.add(write("staff.csv", "name,desk\nAl Ross,4\nBo Finn,\n"))
    [wrong] = quick.facts()
    quick.set("Bo Finn", "desk", "4", corrects=wrong.id)
    assert [(fact.subject, fact.value) for fact in quick.facts()] == [("Bo Finn", "4")]
    assert [edit.summary for edit in quick.history()] == ["replaced (Al Ross → desk → 4) with (Bo Finn → desk → 4)"]
    quick.undo()
    assert quick.set("Al Ross", "desk", "5", corrects=wrong.id).edit.summary == "changed Al Ross → desk from 4 to 5"


@pytest.mark.parametrize("replaces", [None, "01632 960111"])
def test_an_edit_of_a_name_leaves_a_longer_name_alone(quick, write, replaces):
    quick.add(write("hall.md", HALL))
    report = quick.set("Wrackham", "phone", "01632 960999", replaces=replaces)
    assert (report.edit.subject, report.sources) == ("Wrackham", ())
    assert quick.ask("What is the phone number of Wrackham Methodist Hall?").answers == ("01632 960111",)


def test_a_part_of_a_things_name_is_not_taken_for_it(quick, write):
    quick.add(write("halls.csv", "hall,phone\nWrackham Methodist Hall,01632 960111\n"))
    with pytest.raises(InputError, match="Did you mean 'Wrackham Methodist Hall'"):
        quick.set("Wrackham", "phone", "01632 960999")
    assert quick.set("Wrackham", "phone", "01632 960999", new=True).superseded == ()


def test_an_edit_reaches_every_passage_and_later_ones_that_say_the_same(quick, write):
    quick.add(write("a.md", "".join(f"## Ida Moss\n\nBorn in Leeds. {n}.\n\n" for n in range(230))))
    assert len(quick.set("Ida Moss", "born in", "York", replaces="Leeds").sources) == 230
    assert sum(map(bool, corrected(quick, "Ida Moss born"))) == 230
    report = quick.add(write("b.md", "Ida Moss is a native of Leeds. Ida Moss's brother was born in Leeds."))
    assert [found.source.quote for found in report.contradictions] == ["Ida Moss is a native of Leeds."]


def test_an_edit_turns_a_yes_or_no_round(quick, write):
    quick.add(write("ida.md", "Ida Moss was born in Leeds."))
    quick.set("Ida Moss", "born in", "York", replaces="Leeds")
    assert [quick.ask(f"Was Ida Moss born in {town}?").answer for town in ("Leeds", "York")] == ["no", "yes"]


def test_an_older_backup_does_not_override_an_edit_but_a_later_one_does(quick, write):
    quick.import_graph(write("g.tsv", "Ida Moss\tborn in\tLeeds\n"))
    quick.set("Ida Moss", "born in", "York")
    quick.set("Ida Moss", "hobby", "bees")
    quick.export_graph("older.jsonl")
    quick.undo(), quick.undo()
    quick.set("Ida Moss", "birthplace", "Bath")
    report = quick.import_graph("older.jsonl")
    assert sorted(fact.value for fact in quick.facts()) == ["Bath", "bees"]
    assert report.edits == 1 and "York" in report.warnings[0].name and "edit 3" in report.warnings[0].reason
    quick.export_graph("now.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("now.jsonl")
        copy.set("Ida Moss", "birthplace", "Hull")
        copy.export_graph("later.jsonl")
    assert quick.import_graph("later.jsonl").warnings == ()
    assert sorted(fact.value for fact in quick.facts()) == ["Hull", "bees"]


def test_any_answer_can_be_marked_wrong_or_corrected(quick, write):
    quick.import_graph(write("g.tsv", "Ida Moss\tborn in\tLeeds\n"))
    question = "Where was Ida Moss born?"
    assert quick.correct(question).edit.summary == f"marked Leeds as a wrong answer to “{question}”"
    assert "You marked" in quick.ask(question.lower()).note and quick.ask(question).status == "unknown"
    with pytest.raises(InputError, match="nothing to mark"):
        quick.correct(question)
    quick.correct(question, "At sea, off Whitby.")
    answer = quick.ask(question)
    assert (answer.answer, answer.steps[0].fact.origin) == ("At sea, off Whitby.", "edit")
    assert quick.ask("What is the birthplace of Ida Moss?").answer == "Leeds"
    quick.export_graph("all.jsonl")
    with KnowledgeBase("copy.db") as copy:
        assert copy.import_graph("all.jsonl").edits == 2 and copy.history() == quick.history()


def test_a_question_bears_only_on_edits_of_its_relations(quick, write, warm_models):
    quick.import_graph(write("g.tsv", "Orla Press\tfounder\tIda Moss\n"))
    quick.set("Orla Press", "founder", "Tom Reyl")
    [correction] = EditLog(quick._engine.store).corrections
    asked = {
        "Where does the person who started Orla Press live?": True,
        "Is Orla Press the work of Ida Moss?": True,
        "How many people does Orla Press employ?": False,
        "Which instrument does Tom Reyl play?": False,
    }
    assert {question: is_relevant(question, correction, warm_models.relations) for question in asked} == asked


def test_at_a_terminal_an_edit_of_another_relation_is_shown_first(quick, write):
    quick.import_graph(write("g.tsv", "Priya Anand\treports to\tTom Reyl\n"))
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    command = [sys.executable, "-m", "facthop", "set", "Priya Anand", "boss", "Lena Okoro"]
    assert subprocess.run(command, stdin=theirs, stdout=theirs, timeout=300).returncode == 1
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "reports to → Tom Reyl" in shown and "Save it?" in shown and quick.history() == []
