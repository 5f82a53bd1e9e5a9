import json
import socket
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest

from facthop import InputError, KnowledgeBase, ModelError
from facthop.models import connection
from facthop.models.endpoint import Endpoint

HELLO = [{"role": "user", "content": "hello"}]
KEY = "sk-test-4471"
OWNER = {"subject": "Vale Dairy", "relation": "owner", "value": "Ana Brel"}


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept between tries."""
    slept = []
    monkeypatch.setattr(openai._base_client, "time", SimpleNamespace(**vars(time) | {"sleep": slept.append}))
    return slept


@pytest.fixture
def client(server, waits):
    with closing(Endpoint(server.url, "m")) as opened:
        yield opened


@pytest.fixture
def served(server, write):
    write("vale.md", "Ana Brel owns Vale Dairy. She lives in Ely.")
    with KnowledgeBase(model="m", base_url=server.url) as kb:
        yield kb


def test_a_rate_limit_is_waited_out(client, server, waits):
    server.script = [{"status": 429, "headers": {"Retry-After": "7"}}, {"status": 503}, "done"]
    assert client.chat(HELLO, 10).text == "done"
    assert waits == [pytest.approx(7, abs=0.5), pytest.approx(1, abs=0.3)]


def test_a_very_long_wait_is_reported(client, server):
    server.script = [{"status": 429, "headers": {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}}]
    with pytest.raises(ModelError, match="asks for a wait"):
        client.chat(HELLO, 10)


def test_a_time_out_is_retried_and_then_explained(client, server, monkeypatch):
    monkeypatch.setenv("FACTHOP_TIMEOUT", "0.2")
    server.respond = lambda message: {"delay": 5}
    with closing(Endpoint(server.url, "m")) as hasty, pytest.raises(ModelError, match="FACTHOP_TIMEOUT"):
        hasty.chat(HELLO, 10)
    assert len(server.requests) > 1


def test_a_server_that_is_down_is_explained(client):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        down = Endpoint(f"http://127.0.0.1:{silent.getsockname()[1]}/v1", "m")
        with closing(down), pytest.raises(ModelError, match="Is the server running"):
            down.chat(HELLO, 10)


def test_a_reply_cut_off_while_thinking_gets_more_room(client, server):
    server.script = [{"content": "<think>Let me", "finish": "length"}, "<think>Let me see.</think> Ely"]
    assert client.chat(HELLO, 10).text == "Ely"
    assert server.requests[1]["body"]["max_tokens"] > 1000


def test_an_option_that_the_server_refuses_is_dropped(client, server):
    server.script = [{"status": 400, "raw": "Unsupported: response_format"}]
    assert client.chat(HELLO, 10, {"type": "object"}).text == "ok"
    assert ["response_format" in request["body"] for request in server.requests] == [True, False]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>{json.dumps({**OWNER, 'value': 'Ely'})}</think>{json.dumps({'facts': [OWNER]})}",
        f"Sure!\n```json\n{json.dumps([OWNER])}\n```",
        json.dumps({"facts": [OWNER, {**OWNER, "value": "Tom Reyl"}, {"subject": None}]}),
        {"content": json.dumps({"facts": [OWNER]})[:-2] + ', {"subject": "Ana', "finish": "length"},
    ],
)
def test_only_whole_grounded_facts_are_kept(served, server, reply):
    server.respond = lambda message: reply
    assert not served.add("vale.md").problems
    assert [(f.subject, f.relation, f.value) for f in served.facts()] == [("Vale Dairy", "owner", "Ana Brel")]


@pytest.mark.parametrize("reply", ["I cannot help.", {"raw": "<html>"}, {"raw": '{"choices": []}'}, {"content": None}])
def test_a_malformed_reply_leaves_the_passage_for_later(served, server, reply):
    server.script = [reply, json.dumps({"facts": [OWNER]})]
    assert [problem.name for problem in served.add("vale.md").problems] == ["vale.md"]
    assert served.extract().kept == 1


@pytest.mark.parametrize(("claimed", "answer"), [("Ely", "Ely"), ("Paris", None)])
def test_a_chat_model_plans_and_reads_but_its_memory_is_no_source(served, server, claimed, answer):
    def respond(message):
        data = json.loads(message)
        if "question" not in data:
            return json.dumps({"facts": [OWNER]})
        if "text" not in data:
            return json.dumps({"plan": "owner: Who owns [Vale Dairy]? ; town: Where does [#1] live?"})
        return json.dumps({"answer": "Ana Brel" if "owns" in data["question"] else claimed})

    server.respond = respond
    served.add("vale.md")
    found = served.ask("Where does the owner of Vale Dairy live?")
    assert found.answer == answer
    assert found.steps[0].fact.id == served.facts()[0].id


def test_the_key_is_sent_but_never_stored_or_printed(facthop, server, write):
    server.script = [{"status": 401, "raw": f"bad key {KEY}"}]
    server.respond = lambda message: '{"facts": []}'
    facthop("models", "use", "--model", "m", "--base-url", server.url, FACTHOP_API_KEY=KEY)
    refused = facthop("add", write("a.md", "Hello."), status=1, FACTHOP_API_KEY=KEY)
    assert "FACTHOP_API_KEY" in refused.stderr and KEY not in refused.stderr + refused.stdout
    facthop("extract", FACTHOP_API_KEY=KEY)
    assert [request["headers"]["Authorization"] for request in server.requests] == [f"Bearer {KEY}"] * 2
    assert not any(KEY.encode() in path.read_bytes() for path in Path().iterdir())


def test_another_programs_key_is_not_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with closing(Endpoint(server.url, "m")) as client:
        client.chat(HELLO, 10)
    assert "Authorization" not in server.requests[0]["headers"]


def test_the_user_is_told_before_text_leaves_the_machine(server, monkeypatch, caplog):
    assert [connection.is_local(host) for host in ("localhost", "::1", "localhost.example")] == [True, True, False]
    Endpoint(server.url, "m").close()
    assert caplog.text == ""
    monkeypatch.setattr(connection, "is_local", lambda host: False)
    Endpoint(server.url, "m").close()
    assert "will be sent to 127.0.0.1" in caplog.text and not server.requests


def test_an_unusable_choice_of_model_is_refused_at_once(server):
    for choice in ({"base_url": server.url}, {"model": "llama"}, {"model": "m", "base_url": "localhost"}):
        with pytest.raises(InputError, match="--base-url"):
            KnowledgeBase(**choice)
