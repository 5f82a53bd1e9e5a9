"""The loop under a chat model's policy, and replays. tests/edits/test_edits.py has its corrections."""

import json
import random

import pytest
from chat_helpers import answering, call, in_turn, lines_of, numbers_of

from facthop import InputError, KnowledgeBase
from facthop.answering.arithmetic import calculate
from facthop.answering.chat_prompts import tokens_in
from facthop.errors import ReplyError

BRIDGE = "Where was the founder of Orla Press born?"
FOUNDED, BORN = "It was founded by Ida Moss in 1987", "Ida Moss was born in Leeds"
NO_TOOLS = {"status": 400, "raw": '{"error": {"message": "This model does not support tools"}}'}


@pytest.fixture
def chatting(server):
    """Opened on first use, so that the test's own base is in place."""

    def ask(question, **options):
        with KnowledgeBase(model="m", base_url=server.url) as served:
            return served.ask(question, **options)

    return ask


def prompt(server, number=-1):
    return server.requests[number]["body"]["messages"][-1]["content"]


def are_exact(kb, answer):
    sources = [step.source for step in answer.steps + answer.conflicts if step.source]
    return all(kb.show(source.document).text[source.start : source.end] == source.quote for source in sources)


def test_cited_lines_become_steps_and_hops_become_facts(orla, chatting, server):
    def respond(message):
        first, second = numbers_of(message, FOUNDED, BORN)
        hops = [
            {"subject": "Orla Press", "relation": "founder", "value": "Ida Moss", "line": first},
            {"subject": "Ida Moss", "relation": "birthplace", "value": "Paris", "line": second},
        ]
        return {"calls": [("answer", {"thought": "", "answers": ["Leeds"], "lines": [first, second], "hops": hops})]}

    server.respond = respond
    answer = chatting(BRIDGE)
    assert (answer.answer, len(server.requests)) == ("Leeds", 1) and are_exact(orla, answer)
    assert [step.source.document for step in answer.steps] == [
        "orla-press/history.md",
        "orla-press/people/ida-moss.txt",
    ]
    assert [step.fact and (step.fact.subject, step.fact.value) for step in answer.steps] == [
        ("Orla Press", "Ida Moss"),
        None,
    ]
    offered = [tool["function"]["name"] for tool in server.body["tools"]]
    assert offered == ["search", "open", "lookup", "query", "compute", "answer"]


def test_a_server_without_tools_gets_a_schema(orla, chatting, server):
    server.respond = lambda message: NO_TOOLS if "tools" in server.body else answering("Leeds", FOUNDED, BORN)(message)
    assert chatting(BRIDGE).answer == "Leeds"
    assert "json_schema" in server.body["response_format"] and "open(line)" in server.body["messages"][0]["content"]


@pytest.mark.parametrize(
    ("answer", "quotes"),
    [
        ("Paris", [FOUNDED]),
        ("Cardiff", [FOUNDED]),
        ("US", [FOUNDED]),
        ("Leeds", ["hails from"]),
        ("yes", []),
        ("7", [BORN]),
    ],
)
def test_a_chat_models_memory_is_no_source(orla, chatting, server, answer, quotes):
    server.respond = answering(answer, *quotes)
    unknown = chatting(BRIDGE)
    assert (unknown.status, len(server.requests), len(unknown.passages)) == ("unknown", 2, 3)
    guessed = chatting(BRIDGE, guess=True)
    assert (guessed.answer, guessed.confidence < 0.01) == (answer, True) and are_exact(orla, guessed)


def test_a_value_stands_whole_in_its_lines(kb, write, chatting, server):
    text = "The dose is 2.5 mg, at -20 °C. The fee is 1,500 euros. Notice is 10 weeks, and leave is 30 days.\n\n"
    kb.add(write("a.md", text + "Ann Lee and Bo Smith bring these:\n\n- A hat.\n- A map."), extract=False)
    prose, items = ["dose", "fee", "Notice"], ["Ann Lee", "hat", "map"]
    cases = {"5 mg": False, "20 °C": False, "500": False, "10 days": False, "3": False, "1500": True, "30 days": True}
    for lines, expected in ((prose, cases), (items, {"Ann Smith": False, "3": False, "2": True, "two": True})):
        for value, stands in expected.items():
            server.respond = answering(value, *lines)
            assert (value, chatting("what is it", reasoner="graph").answer) == (value, value if stands else None)


@pytest.mark.parametrize(
    ("lead_in", "last"),
    [
        ("Orla Press prints books. Its manager, Ann Lee, does this:", "Lock up"),
        ("Orla Press has this:", "Manager: Ann Lee"),
    ],
)
def test_an_old_value_is_not_shown_through_a_long_list(kb, write, chatting, server, lead_in, last):
    items = "".join(f"- Duty {number} is done every week, whatever the weather may be\n" for number in range(20))
    kb.add(write("a.md", f"# Handbook\n\n{lead_in}\n\n{items}- {last}"), extract=False)
    kb.set("Orla Press", "manager", "Bo Tran", replaces="Ann Lee")
    server.respond = answering(None)
    chatting("Who is the manager of Orla Press?")
    assert "Duty 19" in prompt(server) and "Bo Tran" in prompt(server) and "Ann Lee" not in prompt(server)


def test_no_tool_reaches_past_only(orla, chatting, server):
    server.respond = in_turn(
        call("query", program=""),
        call("lookup", entity="Priya Anand", relation="boss"),
        call("query", program='get_tail_entity("Priya Anand", "role")'),
        answering(None),
    )
    chatting("What does Priya Anand do?", only="catalogue.csv")
    shown = " ".join(prompt(server, number) for number in range(4)).lower()
    assert "salt roads" in shown and not any(word in shown for word in ("senior", "extension", "reyl"))


def test_a_refused_answer_can_be_mended(orla, chatting, server):
    server.respond = in_turn(answering("Leeds", FOUNDED), answering("Leeds", FOUNDED, BORN))
    assert chatting(BRIDGE).answer == "Leeds"
    assert "does not stand in the lines" in json.loads(prompt(server))["done"][-1]


def test_prose_may_not_bring_its_own_numbers(orla, chatting, server):
    for year, status in (("1987", "answered"), ("1999", "unknown")):
        server.respond = answering(f"Ida Moss founded it in {year}, in a loft above a bicycle shop.", FOUNDED)
        assert chatting("How did Orla Press begin?").status == status


def test_a_true_line_is_no_answer_about_someone_else(orla, chatting, server):
    server.respond = answering("Leeds", BORN)
    answer = chatting("Where was Zed Vane born?")
    assert answer.status == "unknown" and "names" in answer.note
    assert chatting("Where was Ms Moss born?").answer == "Leeds"


@pytest.mark.xfail(reason="Verification does not judge tense, so a chat model is believed.", strict=True)
def test_a_former_state_answers_only_a_question_about_one(kb, write, chatting, server):
    kb.add(write("a.txt", "Tom Reyl is the former manager of Vale Dairy."), extract=False)
    server.respond = answering("Tom Reyl", "Tom Reyl is the former manager")
    assert [chatting(f"Who is the {word}manager?").answer for word in ("", "former ")] == [None, "Tom Reyl"]


def test_it_searches_again_and_each_reasoner_keeps_to_its_tools(orla, chatting, server, write):
    filler = [{"title": f"Note {n}", "text": f"The founder of press {n} was born in a town."} for n in range(20)]
    orla.add(write("a.jsonl", [*filler, {"title": "Kiln", "text": "Kilns reach 1200 degrees."}]), extract=False)
    server.respond = in_turn(
        call("search", queries=["how hot is a kiln", "Ida Moss"]), answering("Leeds", FOUNDED, BORN)
    )
    assert chatting(BRIDGE, reasoner="ircot").answer == "Leeds"
    assert ["Kilns" in prompt(server, number) for number in range(2)] == [False, True]
    for reasoner, tools, calls in (("graph", [], 1), ("ircot", ["search"], 5), ("lookup", ["lookup", "compute"], 7)):
        server.requests.clear()
        server.respond = lambda message: call("search", queries=[f"kiln {len(server.requests)}"])
        answer = chatting(BRIDGE, reasoner=reasoner)
        assert (answer.status, answer.reasoner, len(server.requests)) == ("unknown", reasoner, calls)
        assert [tool["function"]["name"] for tool in server.requests[0]["body"]["tools"]] == [*tools, "answer"]
        assert ("Kilns" in prompt(server)) == (reasoner == "ircot")


def test_it_opens_a_long_list_and_counts_it(kb, write, chatting, server, monkeypatch):
    monkeypatch.setenv("FACTHOP_CONTEXT", "8192")
    members = "".join(f"- Member {n} of the northern branch, who joined after the spring fair\n" for n in range(1, 91))
    kb.add(
        write("club.md", f"# Club\n\n## Members\n\nThese are paid up:\n\n{members}\n## Fees\n\nIt costs £5."),
        extract=False,
    )

    def count(message):
        items = [number for number, text in lines_of(message).items() if text.startswith("Member ")]
        return call("answer", answers=[len(items)], lines=items)

    server.respond = in_turn(lambda message: call("open", line=numbers_of(message, "Member ")[0]), count)
    answer = chatting("How many members are paid up?")
    assert len(lines_of(prompt(server, 0))) < 90
    assert (answer.answer, len(answer.steps)) == ("90", 90) and are_exact(kb, answer)


def test_it_runs_a_program_on_a_table(orla, chatting, server):
    program = 'v0 = get_entity_by_type("catalogue: title")\nv1 = get_entity_by_constraint(v0, "price", >, "£10")'
    titles = ["Moorland Crossings", "The Salt Roads"]
    server.respond = in_turn(
        call("query", program=""),
        call("query", program='end("Paris")'),
        call("query", program=program),
        answering(titles, "2 results"),
    )
    answer = chatting("Which books cost over £10?")
    assert "catalogue: title" in json.loads(prompt(server, 1))["result"] and "No row" in prompt(server, 2)
    assert (list(answer.answers), len(answer.program)) == (titles, 3)
    assert {step.fact.value for step in answer.steps if step.fact} == {"£18.99", "£14.50"}


def test_it_computes_only_from_values_that_it_cites(orla, chatting, server):
    def adding(*values):
        return lambda m: call("compute", operation="sum", values=values, lines=numbers_of(m, "£18.99", "£14.50"))

    server.respond = in_turn(adding("£18.99", "£3"), adding("£18.99", "£14.50"), answering("£33.49", "= £33.49"))
    answer = chatting("What do The Salt Roads and Moorland Crossings cost together?")
    assert "'£3' is not in the cited lines" in prompt(server, 1)
    assert (answer.answer, len(answer.steps)) == ("£33.49", 2) and are_exact(orla, answer)


@pytest.mark.parametrize(
    ("operation", "values", "result"),
    [
        ("sum", ["$1,200", "$300.50"], "$1,500.50"),
        ("sum", ["2 hours", "30 minutes"], "2.5 hours"),
        ("sum", ["$5", "€5"], None),
        ("sum", ["44", "Ely"], None),
        ("sum", ["1/2 cup", "1/4 cup"], None),
        ("sum", ["2 hours 30 minutes", "1 hour"], None),
        ("sum", ["1 kg", "8 oz"], "1.226796 kg"),
        ("max", ["500 MB", "2 GB"], "2 GB"),
        ("count", ["Ida", "Tom", "Ida"], "2"),
        ("average", ["1", "2", "6"], "3"),
        ("product", ["3", "£9.99"], "£29.97"),
        ("product", ["20%", "£50"], "£10"),
        ("ratio", ["2 hours", "30 minutes"], "4"),
        ("ratio", ["1", "0"], None),
        ("after", ["31 January 2024", "1 month"], "2024-02-29"),
        ("before", ["2024-03-01", "2 weeks"], "2024-02-16"),
        ("after", ["2024-03-01", "99999 years"], None),
        ("gap", ["1987"], None),
        ("eval", ["1", "2"], None),
    ],
)
def test_arithmetic_keeps_units(operation, values, result):
    assert calculate(operation, values, []) == result


def test_a_chat_model_sees_and_cites_the_edit(orla, chatting, server):
    orla.set("Ida Moss", "born in", "York")
    orla.set("Priya Anand", "boss", "Lena Okoro")
    server.respond = answering("York", FOUNDED, "Ida Moss was born in York on 3 March 1951.")
    answer = chatting(BRIDGE)
    assert "Leeds" not in prompt(server)
    assert (answer.answer, answer.steps[1].fact.origin, answer.steps[1].source) == ("York", "edit", None)
    server.respond = answering("Leeds", "on 3 March 1951")
    assert chatting(BRIDGE).status == "unknown"
    chatting("Who does Priya Anand report to?")
    [row] = [text for text in lines_of(prompt(server)).values() if text.startswith("Name: Priya")]
    assert "Lena Okoro" in row and "Tom Reyl" not in row


@pytest.mark.parametrize(
    ("sentence", "question", "value"),
    [
        ("She lives in Ely.", "Where does Ana Brel live?", "Ely"),
        ("She was born in 1951.", "When was Ana Brel born?", "1951"),
    ],
)
def test_a_retracted_reading_is_kept_from_a_chat_model(kb, write, chatting, server, sentence, question, value):
    kb.add(write("a.txt", f"Ana Brel owns a dairy. {sentence}"), extract=False)
    kb.retract(kb.ask(question).steps[0].fact.id)
    server.respond = answering(value, sentence)
    assert chatting(question).status == "unknown"
    assert list(lines_of(prompt(server)).values()) == ["Ana Brel owns a dairy."]


def test_a_chat_model_sees_namesakes_apart(kb, write, chatting, server):
    kb.add([write(f"{town}.txt", f"John Smith was born in {town}.") for town in ("Leeds", "Perth")], extract=False)
    kb.add(write("pets.txt", "Jack Smith keeps bees."), extract=False)
    kb.split("John Smith", "Pilot Smith", documents=["Perth.txt"])
    kb.merge("John Smith", "Jack Smith")
    server.respond = answering("Perth", "Pilot Smith was born in Perth.")
    [step] = chatting("Where was Pilot Smith born?").steps
    assert step.source.quote == "John Smith was born in Perth."
    assert "Jack Smith = John Smith" in lines_of(prompt(server)).values()


def test_a_chat_model_sees_two_hops_of_the_imported_facts_that_fit(kb, write, chatting, server):
    rows = [*(f"Big Co|acquired|Firm {n}" for n in range(50)), "Big Co|founded by|Ida Moss", "Ida Moss|born in|Leeds"]
    kb.import_graph(write("facts.psv", "\n".join(rows)))
    server.respond = answering("Leeds", "Big Co, founded by: Ida Moss", "Ida Moss, born in: Leeds")
    answer = chatting("Where was the founder of Big Co born?", reasoner="graph")
    assert (answer.answer, [step.fact.origin for step in answer.steps]) == ("Leeds", ["import", "import"])


@pytest.mark.parametrize("reply", ["I think it is Leeds.", {"content": '{"action": {"tool": "ans', "finish": "length"}])
def test_a_reply_that_cannot_be_used_is_a_failure_and_not_unknown(orla, chatting, server, reply):
    server.respond = lambda message: reply
    with pytest.raises(ReplyError):
        chatting(BRIDGE)


def test_a_context_too_small_for_any_evidence_is_explained(orla, chatting, monkeypatch):
    monkeypatch.setenv("FACTHOP_CONTEXT", "1024")
    with pytest.raises(InputError, match="FACTHOP_CONTEXT"):
        chatting(BRIDGE)


def nonsense(rng, depth=0):
    plain = [
        None,
        True,
        -1,
        0,
        1,
        2,
        3,
        10**30,
        0.5,
        "",
        "Leeds",
        "yes",
        "Ida Moss",
        "\ud800\0",
        "[3] 上海 " * 900,
        "sum",
    ]
    plain += ['v0 = get_tail_entity("Ida Moss", "x")', "count(", 'end("a")', 'get_relation("Ida Moss")', '" OR *']
    if depth < 2 and rng.random() < 0.35:
        return [nonsense(rng, depth + 1) for _ in range(rng.randrange(4))]
    return rng.choice(plain)


def malformed(rng):
    """An action whose arguments are each right, missing or nonsense, in any wrapping."""
    good = {
        "search": {"queries": ["Ida Moss", "books"]},
        "open": {"line": 2},
        "lookup": {"entity": "Ida Moss", "relation": "born"},
        "query": {"program": ""},
        "compute": {"operation": "gap", "values": ["1987", "1951"], "lines": [2, 3]},
        "answer": {"answers": ["yes"], "lines": [1], "hops": [], "disputed": [2], "confidence": 7},
        "rm": {"path": "."},
    }
    tool = rng.choice([*good])
    given = {**good[tool], "thought": "See [2]."}
    arguments = {n: v if rng.random() < 0.5 else nonsense(rng) for n, v in given.items() if rng.random() < 0.9}
    text = json.dumps({"action": {"tool": rng.choice([tool] * 9 + [nonsense(rng)]), **arguments}})
    calls = {"calls": [(tool, arguments)] * rng.randint(1, 6)}
    return rng.choice([text, text, calls, calls, text[: rng.randrange(1, len(text))], {"calls": [(tool, "{")]}])


@pytest.mark.parametrize("context", [2400, 4096])
def test_whatever_the_model_writes_the_loop_ends_within_its_budget(orla, server, monkeypatch, context):
    monkeypatch.setenv("FACTHOP_CONTEXT", str(context))
    rng, outcomes = random.Random(context), set()
    server.respond = lambda message: malformed(rng)
    with KnowledgeBase(model="m", base_url=server.url) as served:
        for _ in range(40):
            server.requests.clear()
            try:
                answer = served.ask(BRIDGE, reasoner=rng.choice(["auto", "auto", "lookup"]))
            except ReplyError:
                outcomes.add("failed")
            else:
                outcomes.add(answer.status)
                assert are_exact(orla, answer) and answer.confidence <= 0.9 and (answer.steps or not answer.answers)
                json.dumps(answer.to_dict(), ensure_ascii=False).encode()
            assert len(server.requests) <= 7
            for body in (request["body"] for request in server.requests):
                text = "".join(message["content"] for message in body["messages"])
                assert len(text.encode()) // 3 + tokens_in(body["tools"]) + body["max_tokens"] <= context
    assert outcomes == {"answered", "unknown", "failed"}


def test_a_saved_answer_is_replayed_without_its_model_and_verified_again(orla, chatting, server, facthop, write):
    server.respond = in_turn(call("search", queries=["Ida Moss birthplace"]), answering("Leeds", FOUNDED, BORN))
    for answer in (
        chatting(BRIDGE),
        orla.ask(BRIDGE),
        orla.ask("How many books cost over £10?"),
        orla.ask("Who is Zed?"),
    ):
        again = orla.replay(json.loads(json.dumps(answer.to_dict())))
        assert again.to_dict() | {"seconds": 0} == answer.to_dict() | {"seconds": 0}
    saved = write("run.jsonl", facthop("ask", BRIDGE, "--json").stdout)
    assert "→ Ida Moss" in facthop("ask", "--replay", saved, "--trace").stdout
    orla.set("Ida Moss", "born in", "York")
    [row] = facthop("ask", "--replay", saved, "--json").rows
    assert row["status"] == "unknown" and "does not stand" in row["note"]
    assert "nothing to replay" in facthop("ask", "--replay", write("q.jsonl", [{"question": "Who?"}]), status=1).stderr


def test_unknown_shows_the_nearest_passages(orla, facthop):
    question = "Who founded Zenith Press?"
    for reasoner in ("auto", "lookup", "agent"):
        passages = orla.ask(question, reasoner=reasoner).passages
        assert 0 < len(passages) <= 3 and "founded by Ida Moss" in passages[0].passage.text
    assert orla.ask(question).passages == tuple(orla.search(question, k=3)) and orla.ask(BRIDGE).passages == ()
    assert "founded by Ida Moss" in " ".join(facthop("ask", question).stdout.partition("nearest passages")[2].split())
