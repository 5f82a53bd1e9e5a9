"""Dates of documents and facts, what holds when, and what is a conflict."""

import gzip
from pathlib import Path

import pytest
from paths import TESTS
from time_and_conflicts import CASES, faults_of

from facthop import InputError, KnowledgeBase, Source, Step
from facthop.edits.arbiter import agree
from facthop.edits.timeline import Timeline
from facthop.formats.documents.markdown import read_markdown, read_text
from facthop.formats.json_lines import read_rows
from facthop.ingest.passages import split_passages
from facthop.records import QUOTED
from facthop.text.periods import asked_time, date_in_name, period_of

HEADERS = "From: Tor Asker <tor@example.org>\nDate: Tue, 4 Mar 2025 09:00:00 +0000\nSubject: Re: Spring fair 2026\n\n"
OFFICE = "What is the office of Mina Park?"


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("minutes/2023-04-11.md", "2023-04-11"),
        ("2020/20200206_notes.txt", "2020-02-06"),
        ("blog/2024/03/05/post.md", "2024-03-05"),
        ("report_March_2024.pdf", "2024-03"),
        ("2021/staff.csv", "2021"),
        ("room-2099.md", ""),
        ("invoice-120245.pdf", ""),
    ],
)
def test_a_name_gives_a_date(name, day):
    assert date_in_name(name) == day


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("---\ndate: 2022-01-10\n---\nText.", ["2022-01-10"] * 2),
        ("# Note\n\n**Last updated:** 3 August 2024\n\nText.", ["2024-08-03"]),
        ("# Note\n\nDate: 01/02/2018\n\nText.", ["2018"]),
        ("# Note\n\n12 May 2021\n\nDear Ann,", ["2021-05-12"]),
        ("# Ida\n\nBorn: 3 March 1951\n\nDeadline: 2027-01-01", ["2019"]),
        ("# Minutes, Oct 6, 2022\n\nText.", ["2022-10-06"]),
        ("# Log\n\n## 4 May 2017\n\nA.\n\n## 2018\n\nB.\n\n## Fair, June 2030\n\nC.", ["2017-05-04", "2018", "2019"]),
    ],
)
def test_a_passage_has_the_date_of_its_section_or_document(warm_models, text, days):
    def is_own(label):
        return warm_models.phrases.of("field", label) == "own date"

    assert [passage.date for passage in split_passages("2019/a.md", read_markdown(text, "a"), is_own)] == days


@pytest.mark.parametrize(
    "quote",
    [
        "On Mon, 3 Mar 2025, Lio Brandt wrote:\n> It is at Pell Mill.",
        "Am 3 Mar 2025 um 10:00 schrieb Lio:\n\nIt is at Pell Mill.",
        "-----Original Message-----\nFrom: Lio\nSent: 3 March 2025 10:12\n\nIt is at Pell Mill.",
    ],
)
def test_quoted_mail_is_a_passage_of_its_own_date(quote):
    reply, quoted = split_passages("a.txt", read_text(f"{HEADERS}It is now at Vinter Hall.\n{quote}", "a"))
    assert (reply.date, reply.parents, reply.text[-12:]) == ("2025-03-04", (), "Vinter Hall.")
    assert (quoted.date, quoted.parents, quoted.text) == ("2025-03-03", (QUOTED,), quote)


@pytest.mark.parametrize(
    ("sentence", "value", "period"),
    [
        ("Ann is the head.", "Ann", ("2024-05", "")),
        ("Ann has been the head since 3 March 2019.", "Ann", ("2019-03-03", "")),
        ("Ann was the head from 2009 to 2017.", "Ann", ("2009", "2017")),
        ("Ann (2009–2017)", "Ann", ("2009", "2017")),
        ("Ann was the head until June 2021.", "Ann", ("", "2021-06")),
        ("From 1 April 2030 the fee is £2000.", "£2000", ("2030-04-01", "")),
        ("The fee of £45 is due on 1 March 2030.", "£45", ("2024-05", "")),
        ("It was built in 1962.", "1962", ("2024-05", "")),
    ],
)
def test_a_sentence_may_give_its_own_period(sentence, value, period):
    assert period_of(sentence, "2024-05", value) == period


def test_a_question_names_its_time():
    asked = {"Who is it?": "", "Who was it in 2023?": "2023", "Who before 2024?": "2023-12-31", "2022 or 2023?": None}
    assert {question: asked_time(question) for question in asked} == asked


@pytest.mark.parametrize(
    ("question", "one", "other", "winner"),
    [
        ("now", ("a.md", "2024"), ("b.md", "2023-05-01"), 0),
        ("in 2023", ("a.md", "2024"), ("b.md", "2023-05-01"), 1),
        ("now", ("a.md", "2024"), ("b.md", "2024-05-01"), None),
        ("now", ("a.md", "2024"), ("b.md", ""), None),
        ("now", ("a.md", "2024"), ("b.md", "2999-01-01"), 0),
        ("now", ("old/a.md", "2025"), ("docs/a.md", "2020"), 1),
        ("now", ("fees-deprecated.md", ""), ("fees.md", ""), 1),
        ("now", ("history/a.md", ""), ("architecture/b.md", ""), None),
    ],
)
def test_time_and_standing_order_two_statements(quick, warm_models, question, one, other, winner):
    timeline = Timeline(quick._engine.store, warm_models, question)
    steps = [Step(None, Source(name, 0, 4, "Ann.", date=day)) for name, day in (one, other)]
    assert [timeline.outranks(*steps), timeline.outranks(*steps[::-1])] == [winner == 0, winner == 1]


@pytest.fixture
def moved(quick, write):
    for year, town in ((2021, "Leeds"), (2022, "Leeds"), (2025, "Glasgow")):
        quick.add(write(f"staff-{year}.csv", f"name,office\nMina Park,{town}\n"))
    return quick


def test_the_later_statement_wins_and_shows_what_it_replaced(moved):
    answer = moved.ask(OFFICE)
    assert (answer.answers, answer.conflicts, moved.conflicts()) == (("Glasgow",), (), [])
    assert [step.fact.value for step in answer.replaced] == ["Leeds"]
    then = moved.ask(OFFICE, as_of="2023-06-01")
    assert (then.answers, then.replaced, moved.replay(then).answers) == (("Leeds",), (), ("Leeds",))
    assert moved.ask(OFFICE, as_of="2020").status == "unknown"
    with pytest.raises(InputError, match="2024-03-31"):
        moved.ask(OFFICE, as_of="2023-02-30")


def test_a_facts_validity_follows_its_sources(moved, write):
    moved.add(write("heads.md", "# Thorn School\n\nHead: Helen Cray (2009–2017)"))
    periods = {fact.value: (fact.valid_from, fact.valid_to) for fact in moved.facts()}
    assert periods == {"Leeds": ("2021", None), "Glasgow": ("2025", None), "Helen Cray": ("2009", "2017")}
    moved.remove("staff-2021.csv")
    moved.export_graph("all.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("all.jsonl")
        assert [[fact.valid_from for fact in base.facts("Mina Park")] for base in (moved, copy)] == [
            ["2025", "2022"]
        ] * 2


def test_a_base_from_before_dates_gets_them_when_it_is_added_to(quick, write):
    Path("old.db").write_bytes(gzip.decompress((TESTS / "released/format-1.db.gz").read_bytes()))
    with KnowledgeBase("old.db") as old:
        assert {fact.valid_from for fact in old.facts()} == {None}
        old.add(write("staff-2025.csv", "name,office\nMina Park,Glasgow\n"), extract=False)
        assert (old.facts("Mina Park")[0].valid_from, old.check()) == ("2025", [])


def test_a_letter_tells_two_values_apart():
    assert not agree("Room A", "Room B") and agree("A room", "the room")


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("name,reports to\nVictor Lang,Mary Dodd", "name,boss\nVictor Lang,Simon Reed", 1),
        ("place,is managed by\nHarbour Cafe,Lucy Tran", "name,manager of\nOwen Blake,Harbour Cafe", 1),
        ("name,reports to\nVictor Lang,Mary Dodd", "Victor Lang answers to Simon Reed.", 1),
        ("name,reports to\nVictor Lang,Mary Dodd", "Simon Reed reports to Victor Lang.", 0),
        ("name,reports to\nVictor Lang,Mary Dodd", "Victor Lang had lunch with Simon Reed.", 0),
        ("name,reports to\nVictor Lang,Mary Dodd", "name,reports to\nSimon Reed,Victor Lang", 0),
        ("who,must not bring\nVisitors,dogs", "who,must not bring\nVisitors,glass", 0),
    ],
)
def test_conflicts_are_found_across_wordings_and_not_in_lists(quick, write, one, other, count):
    quick.add([write("a.csv", one), write("b.csv" if "," in other else "b.md", other)])
    assert len(quick.conflicts()) == count


def test_a_later_date_does_not_settle_what_cannot_change(quick, write):
    quick.add([write(f"{year}.csv", f"name,birthplace\nIda,{town}") for year, town in ((2019, "Ely"), (2024, "Rye"))])
    assert len(quick.conflicts()) == 1


def test_a_reply_beats_the_mail_that_it_quotes(quick, write):
    quote = "On Mon, 3 Mar 2025, Lio Brandt wrote:\n> The spring fair is held at Pell Mill.\n> Please tell the others."
    quick.add(
        write("reply.eml", f"{HEADERS.replace(' 2026', '')}No, that has changed. It is now at Vinter Hall.\n\n{quote}")
    )
    answer = quick.ask("Where is the spring fair held?")
    assert (answer.answer, [step.fact.value for step in answer.replaced]) == ("Vinter Hall", ["Pell Mill"])


def test_a_later_document_turns_a_yes_or_no_round(quick, write):
    quick.add(
        [write(f"{y}.md", f"The treasurer is {name}.") for y, name in ((2023, "Nora Finch"), (2024, "Piet Vogel"))]
    )
    assert quick.ask("Is Nora Finch the treasurer?").answer == "no"


@pytest.mark.parametrize("name", ["time-1", "time-12", "conflict-3", "conflict-6", "neither-1"])
def test_ask_and_conflicts_agree(quick, tmp_path, name):
    del quick.add  # so that it extracts
    [case] = [case for case in read_rows(CASES) if case["id"] == name]
    assert faults_of(case, quick, tmp_path / "docs") == []


def test_a_bare_amount_is_replaced_but_another_unit_is_no_rival(kb, write):
    write("d/rates-2021.md", "# Mileage\n\nThe mileage rate is 40p. The Larch Building has 6 floors.")
    write("d/rates-2025.md", "# Mileage\n\nThe mileage rate is 45p. The Larch Building has 2 lifts.")
    kb.add("d")
    answer = kb.ask("What is the mileage rate?")
    assert (answer.answer, ["40p" in step.source.quote for step in answer.replaced]) == ("45p", [True])
    assert kb.ask("How many floors does the Larch Building have?").replaced == ()


@pytest.mark.xfail(reason='"birthplace" and "born in" each list Leeds, so the page offers to keep it twice')
def test_a_conflict_lists_each_value_once(orla, write):
    orla.add([write("one.txt", "Ida Moss was born in Leeds."), write("other.txt", "Ida Moss was born in Hull.")])
    assert [sorted(fact.value for fact in conflict.facts) for conflict in orla.conflicts()] == [["Hull", "Leeds"]]
