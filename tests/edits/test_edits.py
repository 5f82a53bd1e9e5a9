import shutil
from pathlib import Path

import pytest
from chat_helpers import reading_literally

from facthop import InputError, KnowledgeBase
from facthop.records import REASONERS, RETRIEVERS

BRIDGE = "Where was the founder of Orla Press born?"
UNRELATED = ["Where does Ida Moss live?", "Where was Tom Reyl born?", "What is the extension of Priya Anand?"]


@pytest.fixture(params=["built-in", "chat"])
def ask(request):
    """Asks the test's base under each policy. The chat model believes whatever lines it is shown."""
    base = request.getfixturevalue("orla" if "orla" in request.fixturenames else "kb")
    if request.param == "built-in":
        yield base.ask
        return
    server = request.getfixturevalue("server")
    server.respond = reading_literally
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        # The agent's calls are not the loop's to choose, and are tested with a chat model in test_agent.py.
        yield lambda question, **options: (base if options.get("reasoner") == "agent" else chatting).ask(
            question, **options
        )


def values(facts):
    return sorted(fact.value for fact in facts)


@pytest.mark.parametrize("reasoner", REASONERS)
@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (
            ("Ida Moss", "born in", "York"),
            {BRIDGE: ["York"], "Who was born in York?": ["Ida Moss"], "Who was born in Leeds?": []},
        ),
        (
            ("Orla Press", "founder", "Tom Reyl"),
            {
                BRIDGE: ["Cardiff"],
                "Which publisher was founded by Tom Reyl?": ["Orla Press"],
                "Which publisher was founded by Ida Moss?": [],
            },
        ),
        (
            ("Priya Anand", "boss", "Lena Okoro"),
            {
                "Who does Priya Anand report to?": ["Lena Okoro"],
                "Who reports to Lena Okoro?": ["Priya Anand"],
                "Who reports to Tom Reyl?": ["Lena Okoro"],
                "Who reports to Priya Anand?": ["Jonas Weir"],
            },
        ),
    ],
)
def test_every_reasoner_follows_an_edit_both_ways_until_it_is_undone(orla, ask, reasoner, edit, expected):
    def answers(questions):
        return {question: list(ask(question, reasoner=reasoner).answers) for question in questions}

    before = answers([*expected, *UNRELATED])
    assert all(before[question] for question in UNRELATED)
    orla.set(*edit)
    after = answers([*expected, *UNRELATED])
    assert after == before | expected
    steps = ask(next(iter(expected)), reasoner=reasoner).steps
    assert [(step.fact.value, step.source) for step in steps if step.fact.origin == "edit"] == [(edit[2], None)]
    orla.undo()
    assert answers(before) == before


@pytest.mark.parametrize("retriever", RETRIEVERS)
def test_every_retriever_shows_an_edit(orla, retriever):
    orla.set("Ida Moss", "born in", "York")
    hits = orla.search("Where was Ida Moss born?", retriever=retriever)
    assert (hits[0].passage.document, hits[0].passage.text) == ("edit 1", "Ida Moss, born in: York")
    assert "born in York" in next(hit.corrected for hit in hits if "Leeds" in hit.passage.text)
    assert all(orla.show(h.passage.document).text[h.passage.start : h.passage.end] == h.passage.text for h in hits)


def test_set_says_what_it_supersedes(orla, ask, facthop):
    [report] = facthop("set", "priya anand", "boss", "Lena Okoro", "--json").rows
    assert [(f["relation"], f["value"]) for f in report["superseded"]] == [("reports to", "Tom Reyl")]
    assert values(orla.facts("Priya Anand")) == ["204", "Lena Okoro", "senior editor"]
    assert "your edit" in facthop("ask", "Who does Priya Anand report to?").stdout
    assert "Lena Okoro" in facthop("set", "Priya Anand", "boss", "Hugh Danby").stdout.partition("supersedes")[2]
    assert ask("Who does Priya Anand report to?").answers == ("Hugh Danby",)
    assert [row["id"] for row in facthop("history", "--json").rows] == [1, 2]
    facthop("undo")
    assert ask("Who does Priya Anand report to?").answers == ("Lena Okoro",)
    assert "no edit 7" in facthop("undo", "7", status=1).stderr


def test_a_first_name_stands_for_the_one_person_who_has_it(orla):
    assert orla.set("Ida", "born in", "York").edit.subject == "Ida Moss"


def test_an_edit_can_put_back_the_documents_value(orla, ask):
    orla.set("Ida Moss", "born in", "York")
    orla.set("Ida Moss", "born in", "Leeds")
    assert ask(BRIDGE).answers == ("Leeds",)


def test_other_values_of_a_many_valued_relation_stay(kb, ask, write):
    kb.import_graph(write("g.txt", "Heat|actor|Al Ross\nHeat|actor|Bo Finn\nHeat|director|Cy Mann\n"))
    assert values(kb.set("Heat", "actor", "Di Vale").kept) == ["Al Ross", "Bo Finn"]
    assert values(kb.set("Heat", "cast member", "Ed Moor", replaces="Bo Finn").superseded) == ["Bo Finn"]
    assert sorted(ask("Who acted in Heat?").answers) == ["Al Ross", "Di Vale", "Ed Moor"]
    assert ask("Who directed Heat?").answers == ("Cy Mann",)


@pytest.mark.parametrize("replaces", ["Leeds", None])
def test_a_value_that_stands_only_in_the_text_is_superseded(kb, ask, write, replaces):
    kb.add(write("ida.md", "Ida Moss was born in Leeds. Ida Moss still lives in Leeds."), extract=False)
    report = kb.set("Ida Moss", "born in", "York", replaces=replaces)
    assert [source.quote for source in report.sources] == ["Ida Moss was born in Leeds."]
    assert ask("What is the birthplace of Ida Moss?", guess=True).answers == ("York",)
    assert ask("Where does Ida Moss live?").answers == ("Leeds",)


def test_an_edit_of_a_place_finds_it_under_other_words(kb, ask, write):
    kb.add(
        write("teams.md", "# Kiln Supplies\n\nKiln Supplies is headquartered in Ludlow under Al Ross."), extract=False
    )
    assert kb.set("Kiln Supplies", "based in", "Hull").edit.matched_values == ("Ludlow",)
    assert ask("Where is Kiln Supplies headquartered?").answer == "Hull"


@pytest.mark.parametrize("replaces", ["Al Ross", None])
@pytest.mark.parametrize(("stored", "typed"), [("Saltby", "Saltby plant"), ("Saltby plant", "Saltby")])
def test_a_subject_is_found_with_or_without_a_word_for_its_kind(kb, ask, write, stored, typed, replaces):
    kb.add(write("sites.csv", f"site,manager\n{stored},Al Ross\nHull,Al Ross\n"))
    assert values(kb.set(typed, "manager", "Bo Finn", replaces=replaces).superseded) == ["Al Ross"]
    assert [ask(f"Who manages {site}?").answers for site in (stored, "Hull")] == [("Bo Finn",), ("Al Ross",)]
    assert values(kb.facts(stored)) == ["Bo Finn"]


def test_a_broken_chain_never_falls_back_on_the_old_value(orla, ask):
    orla.set("Orla Press", "founder", "Zed Quill")
    assert ask(BRIDGE).status == "unknown"
    assert "Ida Moss" not in [step.fact.value for step in ask(BRIDGE, guess=True).steps if step.fact]


def test_a_mistyped_subject_gets_suggestions(orla, ask, facthop):
    assert "Did you mean 'Ida Moss'" in facthop("set", "Ida Mosse", "born in", "York", status=1).stderr
    assert orla.history() == []
    facthop("set", "Ida Mosse", "born in", "York", "--new")
    assert [ask(f"Where was {name} born?").answer for name in ("Ida Mosse", "Ida Moss")] == ["York", "Leeds"]


def test_an_edit_outlives_changes_and_is_reported_against_them(kb, ask, facthop, write):
    facthop("add", write("d/staff.csv", "name,office\nIda Moss,Leeds\nTom Reyl,Hull\n").parent)
    kb.set("Ida Moss", "office", "York")
    write("d/staff.csv", "name,office\nIda Moss,Derby\nTom Reyl,Hull\n")
    warning = facthop("add", "d").stderr
    assert "Ida Moss,Derby" in warning and "contradicts edit 1" in warning
    kb.remove("staff.csv")
    kb.add("d")
    kb.extract(redo=True)
    assert ask("What is the office of Ida Moss?").answers == ("York",)
    assert kb.add(write("d/staff.csv", "name,office\nIda Moss,York\n")).contradictions == ()


@pytest.mark.parametrize("extract", [True, False])
def test_any_step_of_an_answer_can_be_retracted(kb, ask, examples, extract):
    kb.add(examples / "people", extract=extract)
    [step] = ask("Where was Ida Moss born?").steps
    kb.retract(step.fact.id)
    assert ask("In which city was Ida Moss born?").answer != "Leeds"
    assert "Leeds" not in values(kb.facts("Ida Moss"))
    assert ask("Where does Ida Moss live?").answer == "Whitby"
    kb.undo()
    assert ask("Where was Ida Moss born?").answer == "Leeds"


def test_history_shows_a_retracted_fact_until_its_document_is_forgotten(orla, ask, facthop):
    facthop("retract", orla.facts("Priya Anand", "extension")[0].id)
    assert ask("What is the extension of Priya Anand?").answer != "204"
    assert "(Priya Anand → extension → 204)" in facthop("history").stdout
    orla.remove("staff.html")
    assert "Priya" not in facthop("history").stdout


def test_a_mistyped_id_is_refused(orla):
    good = orla.facts()[0].id
    for bad in (good[:-1], good[:5] + ("0" if good[5] != "0" else "1") + good[6:], "Leeds"):
        with pytest.raises(InputError, match="not a fact's id"):
            orla.retract(bad)


def test_merge_joins_two_names_and_split_parts_them(kb, ask, facthop, write):
    write("d/a.md", "The Salt Roads was written by Nell Frost.")
    write("d/b.md", "Nadia Ferro was born in Genoa.")
    kb.add("d")
    question = "Where was the author of The Salt Roads born?"
    assert ask(question).status == "unknown"
    facthop("merge", "Nell Frost", "Nadia Ferro")
    assert ask(question).answer == "Genoa" and "Genoa" in values(kb.facts("Nell Frost"))
    facthop("split", "Nell Frost", "Nadia Ferro")
    assert ask(question).status == "unknown"


def test_split_separates_namesakes(kb, ask, write):
    write("d/staff.csv", "name,town\nJo Bell,Leeds\n")
    write("d/choir.csv", "name,town\nJo Bell,Truro\n")
    write("d/solo.md", "The spring solo was sung by Jo Bell.")
    kb.add("d")
    assert len(kb.conflicts()) == 1
    kb.split("Jo Bell", "Jo Bell (singer)", documents=["choir.csv", "solo.md"])
    assert kb.conflicts() == []
    assert [values(kb.facts(name, "town")) for name in ("Jo Bell", "Jo Bell (singer)")] == [["Leeds"], ["Truro"]]
    assert ask("What is the town of Jo Bell?").answers == ("Leeds",)
    assert ask("What is the town of the person who sang the spring solo?").answers == ("Truro",)


@pytest.mark.parametrize("form", ["name,birthplace\nIda Moss,{}\n", "Ida Moss was born in {}."])
def test_documents_that_disagree_are_both_shown_until_an_edit_settles_it(kb, ask, facthop, write, form):
    ending = "csv" if "," in form else "md"
    kb.add([write(f"{town}.{ending}", form.format(town)) for town in ("Leeds", "Derby")])
    answer = ask("Where was Ida Moss born?")
    shown = {(step.fact.value, step.source.document) for step in answer.steps + answer.conflicts}
    assert len(answer.answers) == 1 and shown == {("Leeds", f"Leeds.{ending}"), ("Derby", f"Derby.{ending}")}
    assert "disagrees" in facthop("ask", "Where was Ida Moss born?").stdout
    [conflict] = facthop("conflicts", "--json").rows
    assert {fact["value"] for fact in conflict["facts"]} == {"Leeds", "Derby"}
    kb.set("Ida Moss", "birthplace", "Derby")
    answer = ask("Where was Ida Moss born?")
    assert (answer.answers, answer.conflicts, kb.conflicts()) == (("Derby",), (), [])


def test_a_fuller_value_or_a_set_is_no_conflict(kb, write):
    write("d/a.csv", "name,town,hobby\nIda,Leeds,chess\nIda,Leeds,bees\n")
    write("d/b.csv", 'name,town,hobby\nIda,"Leeds, England",golf\n')
    kb.add("d")
    assert kb.conflicts() == []


def test_remove_leaves_no_trace_in_the_file(orla, facthop, write):
    orla.add(write("secret.md", "# Xylophage\n\nThe first draft names Wombatina."))
    text = "# Xylophage\n\nZed Quill was born in Qwertyville (QVX).\n\n"
    text += "name|reports to|plinth\n-|-|-\nPriya Anand|Tom Reyl|Vortexa\n"
    orla.add(write("secret.md", text + "More about Xylophage. " * 400), extract=False)
    orla.set("Zed Quill", "born in", "York")
    orla.retract(orla.facts("Priya Anand", "plinth")[0].id)
    orla.extract()
    secrets = [b"xylophag", b"wombatina", b"qwertyvil", b"qvx", b"vortexa", b"plinth", b"secret.md"]
    assert sum(secret in Path("facthop.db").read_bytes().lower() for secret in secrets) >= 6
    facthop("remove", "secret.md")
    assert [s for s in secrets for path in Path().glob("facthop.db*") if s in path.read_bytes().lower()] == []
    [shared] = orla.facts("Priya Anand", "reports to")
    assert [source.document for source in shared.sources] == ["orla-press/staff.html"]
    assert orla.check() == [] and orla.search("bees", retriever="keyword")


def test_remove_takes_all_or_nothing(orla, facthop):
    facthop("remove", "history.md", "no-such.md", status=1)
    assert len(orla.documents()) == 6


def test_sync_removes_only_what_is_gone_from_that_folder(kb, facthop, write):
    for name in ("d/a.md", "d/b.md", "d/skipped.md", "d2/c.md"):
        write(name, f"About {name}.")
    write("d/c.jsonl", [{"title": "One", "text": "First."}, {"title": "Two", "text": "Second."}])
    kb.add(["d", "d2"], extract=False)
    Path("d/b.md").unlink()
    shutil.rmtree("d2")
    write("d/c.jsonl", [{"title": "One", "text": "First."}])
    assert kb.add("d", extract=False).removed == ()
    assert kb.add("d", sync=True, dry_run=True).removed == ("Two", "d/b.md") and len(kb.documents()) == 6
    facthop("add", "d", "d2", "--sync", "--no-extract", "--exclude", "skipped.md", status=1)
    assert [document.name for document in kb.documents()] == ["One", "d/a.md", "d/skipped.md", "d2/c.md"]


def test_only_uses_just_those_documents(orla, ask, facthop, write):
    orla.import_graph(write("g.tsv", "Orla Press\tfounder\tTom Reyl\n"))
    assert ask(BRIDGE, only=["*.md", "people/"]).answer == "Leeds"
    assert facthop("ask", BRIDGE, "--only", "history.md", "--json").rows[0]["status"] == "unknown"
    for retriever in RETRIEVERS:
        [found] = facthop("search", "Ida Moss", "-k", "1", "--retriever", retriever, "--only", "*.csv", "--json").rows
        assert [result["document"] for result in found["results"]] == ["orla-press/catalogue.csv"]
    assert "No document matches" in facthop("search", "Ida", "--only", "*.pdf", status=1).stderr
