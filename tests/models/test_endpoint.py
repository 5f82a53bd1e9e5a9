import json
import socket
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import openai
import pytest

from facthop import InputError, KnowledgeBase, ModelError
from facthop.errors import ReplyError, ToolsUnsupported
from facthop.methods.kg_agent.graphs.sparql import SparqlGraph
from facthop.models.llm import connection
from facthop.models.llm.chat import ChatModel
from facthop.models.llm.endpoint import Endpoint
from facthop.models.protocols import Reply, ToolCall

HELLO = [{"role": "user", "content": "hello"}]
KEY = "sk-test-4471"
OWNER = {"subject": "Vale Dairy", "relation": "owner", "value": "Ana Brel"}
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
TOOLS = [{"type": "function", "function": {"name": "search", "parameters": SCHEMA}}]
THINKING = {"content": "", "message": {"reasoning": "Let me see"}, "finish": "length"}


def rejection(message, status=400, **more):
    return {"status": status, "raw": json.dumps({"error": {"message": message, **more}})}


FILTERED = rejection("The response was filtered due to the prompt.", code="content_filter")


def sent(server, option):
    return [request["body"].get(option) for request in server.requests]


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
def test_a_chat_model_reads_for_the_built_in_planner_but_its_memory_is_no_source(served, server, claimed, answer):
    def respond(message):
        data = json.loads(message)
        if "question" not in data:
            return json.dumps({"facts": [OWNER]})
        return json.dumps({"answer": claimed if "live" in data["question"] else "Ana Brel"})

    server.respond = respond
    served.add("vale.md")
    with KnowledgeBase(model="m", base_url=server.url, planner="built-in") as planned:
        found = planned.ask("Where does the owner of Vale Dairy live?", reasoner="lookup")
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
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Token: {KEY}\nAuthorization: {KEY}\nUser-Agent: {KEY}")
    with closing(Endpoint(server.url, "m")) as client:
        client.chat(HELLO, 10)
    assert "Authorization" not in server.requests[0]["headers"] and KEY not in str(server.requests)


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


def test_a_rate_limit_that_names_no_wait_gets_over_a_minute(client, server, waits):
    server.respond = lambda message: rejection("Rate limit reached", 429)
    with pytest.raises(ModelError, match="again later"):
        client.chat(HELLO, 10)
    assert len(server.requests) == 4 and sum(waits) > 60


def test_an_account_without_credit_is_not_tried_again(client, server):
    server.respond = lambda message: rejection("You exceeded your current quota", 429, code="insufficient_quota")
    with pytest.raises(ModelError, match="no credit") as raised:
        client.chat(HELLO, 10)
    assert len(server.requests) == 1 and not isinstance(raised.value, ReplyError)


def test_thinking_is_switched_off_where_the_server_can(client, server):
    server.respond = lambda message: "Ely" if server.body.get("reasoning_effort") == "none" else THINKING
    assert client.chat(HELLO, 10).text == "Ely"
    assert sent(server, "chat_template_kwargs") == [{"enable_thinking": False}] and sent(server, "temperature") == [0]


@pytest.mark.parametrize("reason", ["Unrecognized request argument: reasoning_effort", "Budget 0 is invalid."])
def test_a_switch_that_the_server_refuses_is_not_sent_again(client, server, reason):
    server.respond = lambda message: rejection(reason) if "reasoning_effort" in server.body else "Ely"
    assert client.chat(HELLO, 10).text == client.chat(HELLO, 10).text == "Ely"
    assert sent(server, "reasoning_effort") == ["none", None, None]


def test_a_prompt_that_fails_for_its_own_reason_changes_no_option(client, server):
    server.script = [rejection("Content Exists Risk")] * 2
    with pytest.raises(ReplyError, match="Content Exists Risk"):
        client.chat(HELLO, 10)
    client.chat(HELLO, 10)
    assert server.body == server.requests[0]["body"]


@pytest.mark.parametrize(
    "cut_off",
    [
        THINKING,
        THINKING | {"content": '{"ans'},
        {"raw": '{"choices": [{"finish_reason": "length", "index": 0, "message": {"role": "assistant"}}]}'},
        rejection("Could not finish the message because max_tokens or model output limit was reached."),
    ],
    ids=["ollama", "ollama-with-some-text", "gemini", "openai"],
)
def test_a_model_that_thinks_anyway_is_asked_twice_only_once(client, server, cut_off):
    server.respond = lambda message: "Ely" if server.body["max_tokens"] > 1000 else cut_off
    assert [client.chat(HELLO, 96).text for _ in range(5)] == ["Ely"] * 5
    assert sent(server, "temperature") == [0] + [0.6] * 5


def test_a_reasoning_model_gets_the_options_that_it_takes(client, server):
    def respond(message):
        refused = {"max_tokens", "temperature", "reasoning_effort", "chat_template_kwargs"} & set(server.body)
        return rejection(f"Unsupported parameter: '{min(refused)}'") if refused else "Ely"

    server.respond = respond
    assert client.chat(HELLO, 10, SCHEMA).text == "Ely"
    assert server.body["max_completion_tokens"] == 10 and "response_format" in server.body


def test_a_small_context_is_filled_with_thinking_not_exceeded(client, server):
    def respond(message):
        if server.body.get("max_tokens", 0) > 4000:
            return rejection("This model's maximum context length is 4096 tokens.")
        return THINKING if "max_tokens" in server.body else "Ely"

    server.respond = respond
    assert client.chat(HELLO, 96).text == client.chat(HELLO, 96).text == "Ely"
    assert sent(server, "max_tokens") == [96, 4192, None, None]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (THINKING, "cut off while it was thinking"),
        ({"content": '{"answer": "E', "finish": "length"}, "cut off"),
        ({"message": {"refusal": "I cannot help with that."}}, "refused"),
        ({"finish": "content_filter"}, "refused"),
        (FILTERED, "refused"),
        ({"content": ""}, "empty"),
        ({"raw": '{"error": {"message": "Upstream is down"}}'}, "Upstream is down"),
        (rejection("Failed to parse input", 500), "Failed to parse"),
    ],
)
def test_a_failed_call_is_never_read_as_not_found(client, server, reply, reason):
    server.respond = lambda message: reply
    model = ChatModel(client)
    for call in (
        lambda: model.read("Where does she live?", [("Ana", ["She lives in Ely."])]),
        lambda: model.write_call("Where does she live?"),
    ):
        with pytest.raises(ReplyError, match=reason):
            call()


def test_the_command_reports_a_failed_call(facthop, server, orla):
    server.respond = lambda message: THINKING
    failed = facthop("ask", "Who founded Orla Press?", "--model", "m", "--base-url", server.url, status=1)
    assert "cut off while it was thinking" in " ".join(failed.stderr.split()) and failed.stdout.startswith("failed")
    [row] = facthop("ask", "Who founded it?", "--model", "m", "--base-url", server.url, "--json", status=1).rows
    assert (row["status"], row["answer"]) == ("failed", None) and "cut off" in row["error"]


@pytest.mark.parametrize(
    ("failure", "count"), [(FILTERED, 12), ({"delay": 5}, 1), (rejection("Failed to parse input", 500), 1)]
)
def test_passages_that_always_fail_do_not_block_the_others(served, server, write, waits, monkeypatch, failure, count):
    monkeypatch.setenv("FACTHOP_TIMEOUT", "0.4")
    server.respond = lambda message: failure if "Poison" in message else json.dumps({"facts": [OWNER]})
    notes = [write(f"note-{number}.md", f"Poison number {number} is kept here.") for number in range(count)]
    served.add(notes, extract=False)
    assert len(served.add("vale.md").problems) == count
    assert [fact.value for fact in served.facts()] == ["Ana Brel"]


def test_a_prompt_that_the_server_cuts_is_an_error_with_the_remedy(client, server):
    def respond(message):
        tokens = len(message) // 4
        return {"content": "Ely", "usage": {"prompt_tokens": tokens if tokens < 4096 else 2050}}

    server.respond = respond
    text = "Ana Brel bought Vale Dairy in 1998. She lives in Ely. "
    assert client.chat([{"role": "user", "content": text * 290}], 10).text == "Ely"
    with pytest.raises(ReplyError, match=r"2050 tokens.*OLLAMA_CONTEXT_LENGTH"):
        client.chat([{"role": "user", "content": text * 310}], 10)


def test_ollama_is_caught_cutting_text_with_many_tokens_to_a_word(client, server):
    def respond(message):
        tokens = 5 * len(message.split())
        choice = {"message": {"content": "Ely"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": tokens if tokens < 4096 else 2050}
        return {"raw": json.dumps({"choices": [choice], "usage": usage, "system_fingerprint": "fp_ollama"})}

    server.respond = respond
    assert client.chat([{"role": "user", "content": "meijeriosuuskunta " * 410}], 10).text == "Ely"  # 2050, and whole
    with pytest.raises(ReplyError, match="OLLAMA_CONTEXT_LENGTH"):
        client.chat([{"role": "user", "content": "meijeriosuuskunta " * 900}], 10)


def test_a_schema_is_strict_unless_the_server_refuses_that(client, server):
    server.script = [rejection("Unknown field: response_format.json_schema.strict")]
    client.chat(HELLO, 10, SCHEMA)
    plain = {"name": "reply", "schema": SCHEMA}
    assert [format["json_schema"] for format in sent(server, "response_format")] == [plain | {"strict": True}, plain]


def test_tools_are_required_or_else_offered(client, server):
    server.script = [rejection("tool_choice 'required' is not supported"), {"calls": [("search", {"query": "Ely"})]}]
    assert client.chat(HELLO, 10, SCHEMA, TOOLS) == Reply("", False, (ToolCall("search", '{"query": "Ely"}'),))
    assert sent(server, "tool_choice") == ["required", "auto"] and sent(server, "tools") == [TOOLS, TOOLS]
    assert client.supports_tools and sent(server, "response_format") == [None, None]


@pytest.mark.parametrize(
    "refusal",
    [
        rejection("registry.ollama.ai/library/gemma3:4b does not support tools"),
        rejection('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        rejection("tools param requires --jinja flag", 500),
        rejection("No endpoints found that support tool use.", 404),
    ],
)
def test_a_server_that_takes_no_tools_is_asked_with_a_schema(client, server, refusal):
    server.respond = lambda message: refusal if "tools" in server.body else "{}"
    with pytest.raises(ToolsUnsupported):
        client.chat(HELLO, 10, tools=TOOLS)
    assert not client.supports_tools and client.chat(HELLO, 10, SCHEMA).text == "{}"


def test_the_context_is_the_users_to_set(client, server, monkeypatch):
    monkeypatch.setenv("FACTHOP_CONTEXT", "16000")
    with closing(Endpoint(server.url, "m")) as larger:
        assert (client.context, larger.context) == (4096, 16000)
    monkeypatch.setenv("FACTHOP_CONTEXT", "16k")
    with pytest.raises(InputError, match="FACTHOP_CONTEXT"):
        Endpoint(server.url, "m")


def test_an_embedding_may_lack_its_index(client, server):
    server.script = [{"raw": json.dumps({"data": [{"embedding": [1]}, {"index": 1, "embedding": [2]}]})}]
    assert client.embed(["a", "b"]) == [[1], [2]]


def test_azures_old_address_is_pointed_to_the_new_one(server):
    with pytest.raises(InputError, match="/openai/v1"):
        KnowledgeBase(model="m", base_url=f"{server.url}/deployments/m?api-version=2024-10-21")


@pytest.mark.parametrize(("scheme", "remedy"), [("socks5", "pip install socksio"), ("gopher", "ALL_PROXY")])
def test_a_proxy_that_cannot_be_used_is_explained(server, monkeypatch, scheme, remedy):
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(sys.modules, "socksio", None)
    with closing(Endpoint(server.url, "m")) as local:
        assert local.chat(HELLO, 10).text == "ok"
    monkeypatch.setattr(connection, "is_local", lambda host: False)
    for connect in (lambda: Endpoint(server.url, "m"), lambda: SparqlGraph(server.url)):
        with pytest.raises(InputError, match=remedy):
            connect()
