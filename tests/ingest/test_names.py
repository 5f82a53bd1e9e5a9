"""One entity for each thing, and the facts that lists and fields give."""

import pytest

from facthop import KnowledgeBase, Passage
from facthop.edits.name_variants import likely_pairs
from facthop.ingest.structure_facts import structure_facts

GROUP = """# Docs Special Interest Group

## Leadership

### Chairs

* Divya Rao (**[@drao](https://example.org/drao)**), Acme
* Nate Olsen, Technical Lead

## Contact

- Slack: [#docs](https://example.org/docs)
"""


def triples(facts):
    return {(fact.subject, fact.relation, fact.value) for fact in facts}


@pytest.mark.parametrize(
    ("heading", "text", "expected"),
    [
        (
            "Ingredients",
            "- Parmesan cheese\n- **Two** eggs",
            [("ingredients", "Parmesan cheese"), ("ingredients", "Two eggs")],
        ),
        ("Officers", "Ann Lee\n\nTom Reyl", [("officers", "Ann Lee"), ("officers", "Tom Reyl")]),
        ("Rules", "Visitors must not bring:\n\n- dogs", [("visitors must not bring", "dogs")]),
        ("Contact", "Phone: 01632 960111\nOpens: 8:30", [("phone", "01632 960111"), ("opens", "8:30")]),
        ("Contact", "Deadline\n: 30 April", [("deadline", "30 April")]),
        (
            "Tools",
            "- **Yarn** - Package management",
            [("tools", "Yarn"), ("Yarn", "description", "Package management")],
        ),
        ("Calder Print Works", "Phone: 555", [("Calder Print Works", "phone", "555")]),
        ("", "From: Tor Asker <tor@example.org>", [("from", "Tor Asker"), ("Tor Asker", "email", "tor@example.org")]),
        ("Allowed", "Everything is, but for these things, which the board has chosen to rule out for now:\n- dogs", []),
        ("Usage", "```\nname: value\n- item\n```", []),
        ("Contents", "- [Usage](#usage)", []),
        ("Steps", "1. Open the valve\n2. Wait", []),
        ("Notes", "See https://example.org at 10:30.", []),
    ],
)
def test_lists_and_fields_give_facts(warm_models, heading, text, expected):
    found = structure_facts(Passage("d", 7, 7 + len(text), text, "Vale", heading), warm_models.kind_of)
    assert triples(found) == {triple if len(triple) == 3 else ("Vale", *triple) for triple in expected}


def test_they_need_no_extraction_and_outlive_it_and_an_export(quick, write):
    quick.add(write("docs.md", GROUP))
    listed = triples(quick.facts())
    assert triples(quick.facts(name="Nate Olsen")) == {
        ("Docs Special Interest Group", "chairs", "Nate Olsen"),
        ("Nate Olsen", "role", "Technical Lead"),
    }
    assert [fact.subject for fact in quick.facts(name="olsen", relation="role")] == ["Nate Olsen"]
    assert quick.facts(name="Ols") == quick.facts("Olsen") == []
    quick.export_graph("all.jsonl")
    with KnowledgeBase("copy.db") as copy:
        copy.import_graph("all.jsonl")
        copy.extract(redo=True)
        assert (triples(copy.facts()), copy.check()) == (listed, [])


def test_a_spelt_out_abbreviation_joins_the_names_that_use_it(quick, write):
    quick.add([write("docs.md", GROUP), write("news.md", "We thank SIG Docs and the Docs Special Interest Group.")])
    assert (quick.facts("SIG Docs"), quick.similar_names()) == ([], [("Docs Special Interest Group", "SIG Docs")])
    quick.add(write("terms.md", "Work is done in Special Interest Groups (SIGs)."))
    assert quick.facts("SIG Docs") == quick.facts("Docs Special Interest Group") != []
    assert quick.similar_names() == []
    quick.split("SIG Docs", "Docs Special Interest Group")
    assert quick.facts("SIG Docs") == quick.similar_names() == []


def test_likely_pairs():
    names = ["Ida Moss", "I. Moss", "Ivy Moss", "Jon K Marsh", "Jon Marsh", "Brindlewood", "Brindelwood", "Room 101"]
    assert likely_pairs([*names, "Room 102", "Bank of Pell", "Pell Bank"]) == [
        ("Bank of Pell", "Pell Bank"),
        ("Brindelwood", "Brindlewood"),
        ("I. Moss", "Ida Moss"),
        ("I. Moss", "Ivy Moss"),
        ("Jon K Marsh", "Jon Marsh"),
    ]


def test_common_words_are_not_entities(quick, write):
    quick.add(
        write("a.md", "# Overview\n\nEven so, Ida Moss left for Leeds in May. Otherwise I'm told to ask a Member.")
    )
    quick.add([write(f"{n}.md", f"Each member has {n} votes.") for n in range(2)])
    assert sorted(name for name, _ in quick._engine.store.entities.commonest("", 10)) == ["Ida Moss", "Leeds"]
    assert quick.info()["entities"] == 2


def test_words_in_title_case_and_parts_of_names_are_not_entities(quick, write):
    text = (
        "Send the Delivery Notice to Ida Moss before the Renewal Date. She wrote about Rights and Duties in Leeds.\n\n"
        "| Item | Owner |\n|---|---|\n| Annual fee | Tom Reyl |"
    )
    quick.add([write("a.md", text), write("stock.csv", "item,count\napples,3")])
    found = {name for name, _ in quick._engine.store.entities.commonest("")}
    assert found == {"Ida Moss", "Leeds", "Tom Reyl", "apples"}
    assert quick._engine.store.entities.is_known("Renewal Date")  # search still links by it


@pytest.mark.parametrize("extract", [True, False])
@pytest.mark.parametrize("role", ["", "Jon Marsh is the finance director of Pell Bank. "])
def test_a_chain_does_not_cross_between_namesakes(quick, write, extract, role):
    write("d/a.txt", "Jon Marsh is the chief executive of Corvo Works. Jon Marsh was born in Leeds.")
    write("d/b.txt", f"{role}Jon Marsh was born in Cardiff. Jon Marsh studied at Bangor University.")
    quick.add("d", extract=extract)
    answer = quick.ask("Where did the chief executive of Corvo Works study?")
    assert (answer.status, {step.fact.value for step in answer.conflicts}) == ("unknown", {"Leeds", "Cardiff"})
    quick.set("Jon Marsh", "born in", "Leeds")
    assert quick.ask("Where did the chief executive of Corvo Works study?").answer == "Bangor University"


@pytest.mark.parametrize("extract", [True, False])
def test_a_chain_does_not_follow_another_relation(quick, write, extract):
    quick.add([write("a.txt", "Zeta bought Acme."), write("b.txt", "Acme supplies Zeta.")], extract=extract)
    assert [quick.ask(f"What did {name} buy?").answer for name in ("Acme", "Zeta")] == [None, "Acme"]
