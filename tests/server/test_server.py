import io
import json
import shutil
import socket
import zipfile
from pathlib import Path

import openai
import pytest
from clients import under_load
from server_helpers import QUESTION, apart, post, serving, upload

from facthop import Answer, Fact, Source, Step
from facthop.server.openai_routes import as_markdown
from facthop.server.openai_task_prompts import reply_to_task_prompt

HOSTILE = "<script>alert(1)</script> ![x](http://example.invalid/x.png)"
TITLE_PROMPT = """### Task:
Name this chat.
### Output:
JSON format: { "title": "..." }
<chat_history>
USER: Who founded Orla Press?
ASSISTANT: Ida Moss
</chat_history>"""


@pytest.fixture(scope="module")
def shared(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with serving("--kb", shutil.copy(built, folder), **apart(folder)) as client:
        client.kb, client.environment = folder / built.name, apart(folder)
        yield client


def test_routes_give_what_the_command_prints(shared, facthop):
    def printed(*arguments):
        return facthop(*arguments, "--kb", shared.kb, "--json").rows

    def handed_over(*arguments):
        done = facthop(*arguments, "--kb", shared.kb, "--json", **shared.environment, PYTHONPROFILEIMPORTTIME="1")
        assert "numpy" not in done.stderr and "facthop.server.command_client" in done.stderr
        return done.rows

    answer = post(shared, "ask", question=QUESTION)
    assert answer["answer"] == "Leeds"
    assert [answer | {"seconds": 0}] == [row | {"seconds": 0} for row in printed("ask", QUESTION)]
    assert [answer | {"seconds": 0}] == [row | {"seconds": 0} for row in handed_over("ask", QUESTION)]
    hits = [post(shared, "search", question=QUESTION, explain=True)]
    assert hits == printed("search", QUESTION, "--explain") == handed_over("search", QUESTION, "--explain")
    for route in ("facts", "documents"):
        assert shared.get(f"/api/{route}").json() == printed(route)
    assert shared.get("/api/facts?limit=2&offset=1").json() == shared.get("/api/facts").json()[1:3]
    assert shared.get("/api/check").json() == {"ok": True, "problems": []}
    source = answer["steps"][0]["source"]
    text = shared.get("/api/show", params={"document": source["document"]}).json()["text"]
    assert text[source["start"] : source["end"]] == source["quote"]


def test_every_command_on_a_base_has_a_documented_route(shared):
    from facthop.cli import _COMMANDS

    paths = shared.get("/openapi.json").json()["paths"]
    assert {f"/api/{name}" for name in _COMMANDS.keys() - {"eval", "serve", "mcp", "chat"}} <= paths.keys()
    assert "/v1/chat/completions" in paths
    assert all(operation["description"] for path in paths.values() for operation in path.values())


@pytest.mark.xfail(reason="On some processors the int8 extractor misses this fact.", strict=False)
def test_a_birthplace_is_among_a_persons_facts(shared):
    facts = shared.get("/api/entity", params={"name": "ida moss"}).json()["facts"]
    assert "Leeds" in {fact["value"] for fact in facts}


def test_the_chat_route_reads_earlier_messages(shared):
    messages = [{"role": "user", "content": "Who founded Orla Press?"}, {"role": "assistant", "content": "Ida Moss"}]
    for question, expected in (("Where was she born?", "**Leeds**"), ("And where does she live?", "**Whitby**")):
        messages.append({"role": "user", "content": question})
        [choice] = shared.post("/v1/chat/completions", json={"messages": messages}).json()["choices"]
        assert choice["message"]["content"].startswith(expected)
        messages.append(choice["message"])


def test_edits_and_neighbourhoods(shared):
    def around(name):
        found = shared.get("/api/entity", params={"name": name}).json()
        return {(fact["subject"], fact["value"]) for fact in found["facts"] + found["incoming"]}

    printer = "Calder Print Works"
    assert {(printer, "Halifax"), ("Orla Press", printer)} <= around(printer.lower())
    report = post(shared, "set", subject=printer, relation="based in", value="York")
    assert [fact["value"] for fact in report["superseded"]] == ["Halifax"]
    assert (printer, "York") in around("York") and (printer, "Halifax") not in around("Halifax")
    post(shared, "merge", name="Ida Moss", other="Tom Reyl")
    post(shared, "split", name="Ida Moss", other="Tom Reyl")
    post(shared, "retract", fact_id=report["superseded"][0]["id"])
    assert [edit["action"] for edit in shared.get("/api/history").json()] == ["set", "merge", "split", "retract"]
    assert [shared.post("/api/undo").json()["action"] for _ in range(4)][-1] == "set"
    assert shared.get("/api/entities?words=MOSS").json()[0]["name"] == "Ida Moss"


def test_uploads_update_their_documents_and_can_be_removed(shared):
    first = upload(shared, {"a/zed.txt": "Zed Vane was born in Hull.", "x.png": b"\0", ".env": "k"}).json()
    assert first["added"] == ["uploads/a/zed.txt"]
    assert {problem["name"] for problem in first["problems"]} == {"uploads/x.png", "uploads/.env"}
    assert shared.get("/api/facts?subject=Zed Vane").json()[0]["value"] == "Hull"
    assert upload(shared, {"a/zed.txt": "Zed Vane was born in Ely."}).json()["updated"] == ["uploads/a/zed.txt"]
    assert post(shared, "ask", question="Where was Zed Vane born?")["answer"] == "Ely"
    lines = [f'{{"title": "Owl", "text": "{text}"}}' for text in ("Hoot", "Who")]
    reports = [upload(shared, {"p.jsonl": line}, force=True).json() for line in lines]
    assert reports[1]["updated"] == ["Owl"]
    assert "read as 1200" in upload(shared, {"t.csv": "a;b\nx;1.200"}, dry_run=True).json()["warnings"][0]["reason"]
    assert post(shared, "remove", documents=["zed.txt", "Owl"]) == {"removed": ["uploads/a/zed.txt", "Owl"]}


def test_a_second_upload_of_one_name_is_kept_until_the_caller_chooses(shared):
    def text(name):
        return shared.get("/api/show", params={"document": name}).json().get("text")

    upload(shared, {"minutes.txt": "The board chose Leeds."}, extract=False)
    [unclear] = upload(shared, {"minutes.txt": "Shopping list: eggs."}, extract=False).json()["ambiguous"]
    assert (unclear["name"], unclear["documents"]) == ("uploads/minutes (2).txt", ["uploads/minutes.txt"])
    assert (text("minutes.txt"), text("minutes (2).txt")) == ("The board chose Leeds.", "Shopping list: eggs.")
    assert upload(shared, {"minutes.txt": "Eggs."}, replaces="no-such.txt").status_code == 400
    upload(shared, {"minutes.txt": "Shopping list: eggs."}, extract=False, replaces="uploads/minutes.txt")
    assert (text("minutes.txt"), text("minutes (2).txt")) == ("Shopping list: eggs.", None)
    post(shared, "remove", documents=["minutes.txt"])


def test_an_export_imports_into_an_empty_base(shared):
    assert "nodes.csv" in zipfile.ZipFile(io.BytesIO(shared.get("/api/export?format=g-reasoner").content)).namelist()
    with serving() as other:
        assert post(other, "ask", question=QUESTION)["status"] == "unknown"
        assert upload(other, {"all.jsonl": shared.get("/api/export").content}, "import").json()["documents"] == 6
        assert post(other, "ask", question=QUESTION)["answer"] == "Leeds"
        refused = upload(other, {"bad.ttl": "@prefix"}, "import").json()["error"]["message"]
        assert refused.startswith("uploads/bad.ttl")


def test_no_route_touches_a_path_that_the_caller_names(shared, write):
    secret = write("secret.txt", "Hidden words").resolve()
    for name in ("../escaped.txt", str(secret), "a/../../b.txt", "x" * 300):
        assert upload(shared, {name: "New words"}).status_code == 400
    assert secret.read_text() == "Hidden words"
    assert shared.post("/api/add", json={"files": [str(secret)]}).status_code == 422
    for path in (f"/api/show?document={secret}", f"/api/export?format={secret}", "/%2e%2e/app.py"):
        assert shared.get(path).status_code in (400, 404)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "localhost.example.invalid:80"},
        {"Host": "[::"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_can_neither_read_nor_write(shared, headers):
    assert shared.get("/api/info", headers={"Origin": shared.url}).status_code == 200
    assert shared.get("/api/info", headers=headers).status_code == 403
    assert shared.post("/api/undo", headers=headers).status_code == 403


def test_bad_and_oversized_requests_are_refused_with_a_reason(shared):
    assert "empty" in post(shared, "ask", 400, question=" ")["error"]["message"]
    assert "10,000 characters" in post(shared, "ask", 400, question="a" * 10_001)["error"]["message"]
    assert "question" in post(shared, "ask", 422, query="a")["error"]["message"]
    json_type = {"Content-Type": "application/json"}
    for body in (b"{", b"[" * 100_000, b"\xff", b'{"question": "a", "reasoner": "\\ud800"}'):
        assert shared.post("/api/ask", content=body, headers=json_type).status_code in (400, 422)
    assert (
        shared.post("/api/ask", content=b'{"question": "\\ud800", "id": "\\ud800"}', headers=json_type).status_code
        < 500
    )
    assert shared.post("/api/ask", content=iter([b" " * 1_000_001] * 2), headers=json_type).status_code == 413
    with socket.create_connection(("127.0.0.1", shared.base_url.port), timeout=30) as connection:
        connection.sendall(b"POST /api/add HTTP/1.1\r\nHost: localhost\r\nContent-Length: 200000001\r\n\r\n")
        assert connection.recv(999).startswith(b"HTTP/1.1 413")  # before any of the body is sent


def test_a_token_and_read_only(orla, facthop):
    assert "FACTHOP_TOKEN" in facthop("serve", "--host", "0.0.0.0", status=1, FACTHOP_TOKEN="").stderr
    before, token = Path("facthop.db").read_bytes(), "a-long-secret-token"
    with serving("--read-only", FACTHOP_TOKEN=token) as client:
        assert client.get("/").status_code == 200
        for headers in ({}, {"Authorization": f"Bearer {token}x"}):
            assert {client.get(path, headers=headers).status_code for path in ("/api/facts", "/v1/models")} == {401}
        client.headers["Authorization"] = f"Bearer {token}"
        assert post(client, "ask", question=QUESTION)["answer"] == "Leeds"
        assert "read-only" in post(client, "set", 403, subject="a", relation="b", value="c")["error"]["message"]
        assert upload(client, {"a.txt": "Words"}).status_code == 403
        assert "another --port" in facthop("serve", "--port", client.base_url.port, status=1).stderr
    assert Path("facthop.db").read_bytes() == before


def test_the_official_openai_client_chats_with_the_base(shared):
    client = openai.OpenAI(base_url=f"{shared.url}/v1", api_key="unused")
    [model] = client.models.list()
    messages = [{"role": "user", "content": "Hello"}, {"role": "user", "content": [{"type": "text", "text": QUESTION}]}]
    whole = client.chat.completions.create(model=model.id, messages=messages).choices[0].message.content
    assert whole.startswith("**Leeds**") and "history.md" in whole
    chunks = [c.choices[0] for c in client.chat.completions.create(model=model.id, messages=messages, stream=True)]
    assert "".join(chunk.delta.content or "" for chunk in chunks) == whole and chunks[-1].finish_reason == "stop"
    with pytest.raises(openai.BadRequestError, match="role"):
        client.chat.completions.create(model=model.id, messages=[])


def test_the_openai_client_gets_usage_and_the_model_and_is_told_of_the_responses_api(shared):
    client = openai.OpenAI(base_url=f"{shared.url}/v1", api_key="unused")
    asked = {"model": client.models.retrieve("facthop").id, "messages": [{"role": "user", "content": TITLE_PROMPT}]}
    usage = client.chat.completions.create(**asked).usage
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens and usage.completion_tokens > 0
    *_, last = client.chat.completions.create(**asked, stream=True, stream_options={"include_usage": True})
    assert (last.choices, last.usage) == ([], usage)
    with pytest.raises(openai.BadRequestError, match="Chat Completions"):
        client.responses.create(model="facthop", input="Hello")


def test_a_front_ends_own_prompts_are_not_put_to_the_documents(shared):
    def reply(prompt):
        sent = shared.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": prompt}]})
        return sent.json()["choices"][0]["message"]["content"]

    assert json.loads(reply(TITLE_PROMPT)) == {"title": "Who founded Orla Press?"}
    assert json.loads(reply(TITLE_PROMPT.replace('"title"', '"tags"') + "x" * 20_000)) == {"tags": ["General"]}
    assert json.loads(reply(TITLE_PROMPT.replace('"title"', '"follow_ups"'))) == {"follow_ups": []}
    assert reply("Give a 5-word-or-less title for the conversation.\nUser: Who is Ida?\nAI: A founder") == "Who is Ida?"
    assert reply_to_task_prompt("What is the title of the conversation piece?", []) is None
    assert reply_to_task_prompt("### Task: Answer.\n### Output:\n<context>A file</context>\nWho wrote it?", []) is None


def test_an_undone_edit_is_redone_in_its_place(shared):
    def birthplaces():
        return [fact["value"] for fact in shared.get("/api/facts?subject=Zoe Quill").json()]

    fact = {"subject": "Zoe Quill", "relation": "born in"}
    made = [post(shared, "set", **fact, value=town)["edit"] for town in ("York", "Ely")]
    post(shared, "undo", edit=made[0]["id"])
    assert [change["is_undone"] for change in shared.get("/api/changes").json()[-2:]] == [True, False]
    assert post(shared, "redo")["value"] == "York"
    assert shared.get("/api/history").json() == made and birthplaces() == ["Ely"]
    assert "Make it again" in post(shared, "redo", 400, edit=made[0]["id"])["error"]["message"]
    assert [post(shared, "undo")["value"] for _ in made] == ["Ely", "York"]


def test_a_file_that_cannot_be_saved_costs_no_other(shared):
    files = [("files", (name, "boat,port\nSkua,Ely")) for name in ("../up.csv", "boats.csv", "boats.csv", "x" * 300)]
    report = shared.post("/api/add?dry_run=true", files=files).json()
    assert report["added"] == ["uploads/boats.csv"] and len(report["problems"]) == 3


def test_add_refuses_an_export_that_it_would_misread(quick, write):
    quick.add(write("a.csv", "boat,port\nSkua,Ely"))
    quick.export_graph("whole.jsonl")
    report = quick.add("whole.jsonl")
    assert not report.added and "facthop import" in report.problems[0].reason


def test_a_documents_words_are_never_markup():
    from markdown_it import MarkdownIt
    from selectolax.lexbor import LexborHTMLParser

    step = Step(Fact(HOSTILE, HOSTILE, HOSTILE, "text"), Source(HOSTILE, 0, 1, f"{HOSTILE} {HOSTILE}"))
    answer = Answer(HOSTILE, (HOSTILE,), 1, "lookup", 0, (step,), HOSTILE, (step,))
    for html in (answer._repr_html_(), MarkdownIt().render(as_markdown(answer))):
        page = LexborHTMLParser(html)
        assert not page.css("script, img, a") and page.text().count(HOSTILE) >= 14


def test_prose_keeps_its_lines_in_a_chat():
    step = Step(None, Source("tap.md", 0, 1, "Open the tap."))
    text = as_markdown(Answer("How?", ("1. Open the tap.\n\n2. *Wait*.",), 1, "lookup", 0, (step,)))
    assert text.startswith("1. Open the tap.  \n2. \\*Wait\\*.\n\nSources:\n\n1. “Open")


def test_ask_writes_a_page(orla, facthop):
    facthop("ask", QUESTION, "--html", "answer.html")
    page = Path("answer.html").read_text("utf-8")
    assert "born in <mark>Leeds</mark>" in page and "http://" not in page and "<script" not in page
    facthop("ask", QUESTION, "--html", "facthop.db", status=2)


def test_clients_see_whole_documents_and_acknowledged_edits(orla):
    with serving() as client:
        figures = under_load(client, clients=16, documents=6, edits=4)
    assert figures["faults"] == [] and figures["answers"] >= 16
