import json

import pytest

from facthop import KnowledgeBase

BRIDGE = "Where was the founder of Orla Press born?"
FOUNDED = "It was founded by Ida Moss in 1987"


@pytest.fixture
def chatting(orla, server):
    with KnowledgeBase(model="m", base_url=server.url) as kb:
        yield kb


def conclusion(answer, *quotes):
    return json.dumps({"quotes": quotes, "answer": answer})


def sent(server, number=-1):
    return json.loads(server.requests[number]["body"]["messages"][-1]["content"])


@pytest.mark.parametrize("reasoner", ["graph", "ircot"])
def test_the_built_in_models_answer_with_citations_or_not_at_all(orla, facthop, reasoner):
    [row] = facthop("ask", BRIDGE, "--reasoner", reasoner, "--json").rows
    assert (row["answer"], row["reasoner"], len(row["steps"])) == ("Leeds", reasoner, 2)
    for source in (step["source"] for step in row["steps"]):
        assert orla.show(source["document"]).text[source["start"] : source["end"]] == source["quote"]
    assert orla.ask("Where was the founder of Vale Dairy born?", reasoner=reasoner).status == "unknown"
    assert orla.ask(BRIDGE, reasoner=reasoner, only="history.md").status == "unknown"


def test_a_chat_models_quotes_become_steps(chatting, server):
    server.script = [conclusion("Leeds", FOUNDED, "ida moss was born in leeds")]
    answer = chatting.ask(BRIDGE, reasoner="graph")
    assert (answer.answer, len(server.requests), len(sent(server)["passages"])) == ("Leeds", 1, 5)
    assert [step.source.document for step in answer.steps] == [
        "orla-press/history.md",
        "orla-press/people/ida-moss.txt",
    ]
    assert all(
        chatting.show(s.source.document).text[s.source.start : s.source.end] == s.source.quote for s in answer.steps
    )


@pytest.mark.parametrize(
    "reply",
    [
        conclusion("Paris", FOUNDED),
        conclusion("Cardiff", FOUNDED),
        conclusion("US", FOUNDED),
        conclusion("Leeds", "Ida Moss hails from Leeds."),
        conclusion("yes"),
        conclusion(None),
    ],
)
def test_a_chat_models_memory_is_no_source(chatting, server, reply):
    server.respond = lambda message: reply
    assert chatting.ask(BRIDGE, reasoner="graph").status == "unknown"
    guessed = chatting.ask(BRIDGE, reasoner="graph", guess=True)
    assert (guessed.answer, guessed.confidence < 0.01) == (json.loads(reply)["answer"], True)


def test_a_true_quote_is_no_answer_about_someone_else(chatting, server):
    server.respond = lambda message: conclusion("Leeds", "Ida Moss was born in Leeds")
    answer = chatting.ask("Where was Zed Vane born?", reasoner="graph")
    assert answer.status == "unknown" and "names" in answer.note
    assert chatting.ask("Where was Ms Moss born?", reasoner="graph").answer == "Leeds"


def test_ircot_searches_with_each_thought(chatting, server, write):
    filler = [{"title": f"Note {n}", "text": f"The founder of press {n} was born in a town."} for n in range(20)]
    chatting.add(write("a.jsonl", [*filler, {"title": "Kiln", "text": "Kilns reach 1200 degrees."}]), extract=False)
    server.script = [
        json.dumps({"thought": "Kilns reach many degrees.", "final": False}),
        json.dumps({"thought": "So the answer is: Leeds."}),
        conclusion("Leeds", FOUNDED, "Ida Moss was born in Leeds"),
    ]
    answer = chatting.ask(BRIDGE, reasoner="ircot")
    titles = [[passage["title"] for passage in sent(server, number)["passages"]] for number in range(3)]
    assert ["Kiln" in found for found in titles] == [False, True, True]
    assert [len(sent(server, number)["thoughts"]) for number in range(3)] == [0, 1, 2]
    assert (answer.answer, answer.steps[-1].source.quote) == ("Leeds", "Ida Moss was born in Leeds on 3 March 1951.")

    server.requests.clear()
    server.respond = lambda message: json.dumps({"thought": f"Thought {len(server.requests)}", "answer": None})
    assert chatting.ask(BRIDGE, reasoner="ircot").status == "unknown"
    assert len(server.requests) == 5


def test_a_chat_model_sees_and_cites_the_edit(orla, chatting, server):
    orla.set("Ida Moss", "born in", "York")
    orla.set("Priya Anand", "boss", "Lena Okoro")
    server.script = [conclusion("York", FOUNDED, "Ida Moss was born in York on 3 March 1951.")]
    answer = chatting.ask(BRIDGE, reasoner="graph")
    assert "Leeds" not in json.dumps(sent(server))
    assert (answer.answer, answer.steps[1].fact.origin, answer.steps[1].source) == ("York", "edit", None)
    server.script = [conclusion("Leeds", "Ida Moss was born in Leeds on 3 March 1951."), conclusion(None)]
    assert chatting.ask(BRIDGE, reasoner="graph").status == "unknown"
    chatting.ask("Who does Priya Anand report to?", reasoner="graph")
    [row] = [passage["text"] for passage in sent(server)["passages"] if passage["text"].startswith("Name: Priya")]
    assert "Lena Okoro" in row
    assert "Tom Reyl" not in row


@pytest.mark.parametrize(
    ("sentence", "question", "value"),
    [
        ("She lives in Ely.", "Where does Ana Brel live?", "Ely"),
        ("She was born in 1951.", "When was Ana Brel born?", "1951"),
    ],
)
def test_a_retracted_reading_is_kept_from_a_chat_model(kb, write, server, sentence, question, value):
    kb.add(write("a.txt", f"Ana Brel owns a dairy. {sentence}"), extract=False)
    kb.retract(kb.ask(question).steps[0].fact.id)
    server.respond = lambda message: conclusion(value, sentence)
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        assert chatting.ask(question, reasoner="graph").status == "unknown"
    assert [passage["text"] for passage in sent(server)["passages"]] == ["Ana Brel owns a dairy."]


def test_a_former_state_answers_only_a_question_about_one(kb, write, server):
    kb.add(write("a.txt", "Tom Reyl is the former manager of Vale Dairy."), extract=False)
    server.respond = lambda message: conclusion("Tom Reyl", "Tom Reyl is the former manager")
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        answers = [chatting.ask(f"Who is the {word}manager?", reasoner="graph").answer for word in ("", "former ")]
    assert answers == [None, "Tom Reyl"]


def test_namesakes_stay_apart(kb, write, server):
    kb.add([write(f"{town}.txt", f"John Smith was born in {town}.") for town in ("Leeds", "Perth")], extract=False)
    kb.add(write("pets.txt", "Jack Smith keeps bees."), extract=False)
    kb.split("John Smith", "Pilot Smith", documents=["Perth.txt"])
    kb.merge("John Smith", "Jack Smith")
    for reasoner in ("graph", "ircot"):
        found = [
            kb.ask(f"Where was {name} Smith born?", reasoner=reasoner).answer for name in ("John", "Pilot", "Jack")
        ]
        assert found == ["Leeds", "Perth", "Leeds"]
    server.respond = lambda message: conclusion("Perth", "Pilot Smith was born in Perth.")
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        [step] = chatting.ask("Where was Pilot Smith born?", reasoner="graph").steps
    assert step.source.quote == "John Smith was born in Perth."
    assert sent(server)["passages"][-1]["text"] == "Jack Smith = John Smith"


def test_an_edit_leaves_another_subjects_sentence(kb, write):
    kb.add(write("a.txt", "Bob Ray was born in Leeds. Ida Moss met him at school."), extract=False)
    kb.set("Ida Moss", "born in", "York", replaces="Leeds")
    assert [hit.corrected for hit in kb.search("Where was Bob Ray born?")] == [None]


def test_a_chat_model_sees_two_hops_of_the_imported_facts_that_fit(kb, write, server):
    rows = [*(f"Big Co|acquired|Firm {n}" for n in range(50)), "Big Co|founded by|Ida Moss", "Ida Moss|born in|Leeds"]
    kb.import_graph(write("facts.psv", "\n".join(rows)))
    server.respond = lambda message: conclusion("Leeds", "Big Co, founded by: Ida Moss", "Ida Moss, born in: Leeds")
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        answer = chatting.ask("Where was the founder of Big Co born?", reasoner="graph")
    assert (answer.answer, [step.fact.origin for step in answer.steps]) == ("Leeds", ["import", "import"])
