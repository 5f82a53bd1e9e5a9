import pytest

BRIDGE = "Where was the founder of Orla Press born?"


@pytest.mark.parametrize("reasoner", ["graph", "ircot"])
def test_the_built_in_models_answer_with_citations_or_not_at_all(orla, facthop, reasoner):
    [row] = facthop("ask", BRIDGE, "--reasoner", reasoner, "--json").rows
    assert (row["answer"], row["reasoner"], len(row["steps"])) == ("Leeds", reasoner, 2)
    for source in (step["source"] for step in row["steps"]):
        assert orla.show(source["document"]).text[source["start"] : source["end"]] == source["quote"]
    assert orla.ask("Where was the founder of Vale Dairy born?", reasoner=reasoner).status == "unknown"
    assert orla.ask(BRIDGE, reasoner=reasoner, only="history.md").status == "unknown"


def test_namesakes_stay_apart(kb, write):
    kb.add([write(f"{town}.txt", f"John Smith was born in {town}.") for town in ("Leeds", "Perth")], extract=False)
    kb.add(write("pets.txt", "Jack Smith keeps bees."), extract=False)
    kb.split("John Smith", "Pilot Smith", documents=["Perth.txt"])
    kb.merge("John Smith", "Jack Smith")
    for reasoner in ("graph", "ircot"):
        found = [
            kb.ask(f"Where was {name} Smith born?", reasoner=reasoner).answer for name in ("John", "Pilot", "Jack")
        ]
        assert found == ["Leeds", "Perth", "Leeds"]


def test_an_edit_leaves_another_subjects_sentence(kb, write):
    kb.add(write("a.txt", "Bob Ray was born in Leeds. Ida Moss met him at school."), extract=False)
    kb.set("Ida Moss", "born in", "York", replaces="Leeds")
    assert [hit.corrected for hit in kb.search("Where was Bob Ray born?")] == [None]
