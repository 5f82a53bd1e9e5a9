"""G-Reasoner's own indexing and start nodes, with a scripted chat model."""

import json
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from graph_helpers import published_folder, saved_network
from typer.testing import CliRunner

from facthop import InputError, KnowledgeBase, ModelError
from facthop.cli import make_app
from facthop.errors import ReplyError
from facthop.formats.graphs.g_reasoner import read_nodes
from facthop.models.llm.endpoint import Endpoint
from facthop.models.llm.graph_chat import GraphChat
from facthop.models.registry import Models
from facthop.train.g_reasoner.open_ie import normalised

DOCUMENTS = {
    "Marlow Books": "Marlow Books was founded by Ada Quill. Marlow Books was sold by Ada Quill.",
    "Ada Quill": "Ada Quill was born in Łódź.",
    "rye": "Rye was visited by Quill, Ada.",
}
QUESTION = "Where was the founder of Marlow Books born?"
ROW = {"id": "q", "question": QUESTION, "answer": "Łódź", "supporting_documents": ["Marlow Books", "Ada Quill"]}


class Words:
    """An encoder that counts words, and does not normalise."""

    fingerprint = "words"

    def __init__(self):
        self.places = {}

    def encode(self, texts):
        vectors = np.zeros((len(texts), 384), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                vector[self.places.setdefault(word, len(self.places))] += 0.5
        return vectors


def reply(message):
    data = json.loads(message)
    if "facts" in data:
        return json.dumps({"chosen": [int(n) for n, fact in data["facts"].items() if fact[1] == "founded by"]})
    text = data.get("passage") or data.get("text") or data["question"]
    triples = re.findall(r"([\w ]+) was (\w+ \w+) ([\w, ]+)\.", text)
    if "passage" in data:
        return json.dumps({"triples": [*triples, ["too", "short"], ["?", "has", "no subject"], ["a", None, "b"]]})
    names = [end.strip() for triple in triples for end in triple[::2]] or re.findall("Marlow Books|Łódź", text)
    return json.dumps({"named_entities": names})


@pytest.fixture
def command(server, write, monkeypatch):
    """Runs the command in this process, on a raw folder and with the scripted model."""
    server.respond, words = reply, Words()
    monkeypatch.setattr(Models, "encoder", lambda self, name: words)
    monkeypatch.setattr("facthop.cli.output.show_logs", lambda: None)  # it would take the logs of later tests
    write("set/raw/documents.json", json.dumps(DOCUMENTS))
    write("set/raw/test.json", json.dumps([ROW | {"level": "hard"}]))

    def run(*arguments, status=0):
        flags = [*arguments, "--model", "m", "--base-url", server.url, "--json"]
        done = CliRunner().invoke(make_app(), flags, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout.splitlines()[0])

    return run


def sent(server):
    return [json.loads(request["body"]["messages"][-1]["content"]) for request in server.requests]


def edges():
    graph = read_nodes(Path("set"))
    return [(graph.nodes[s].key, graph.relations[r].key, graph.nodes[t].key) for s, r, t in graph.edges]


def processed():
    [row] = json.loads(Path("set/processed/stage1/test.json").read_text("utf-8"))
    return row


def test_entities_and_then_triples_make_the_papers_graph(command, server):
    report = command("train", "index", "set", "--threads", "1")
    assert (report["documents"], report["entities"], report["questions"], report["problems"]) == (3, 5, 1, [])
    passage = f"Marlow Books\n{DOCUMENTS['Marlow Books']}"
    assert sent(server)[:2] == [
        {"text": passage},
        {"passage": passage, "named_entities": ["Marlow Books", "Ada Quill"]},
    ]
    first, second = (request["body"] for request in server.requests[:2])
    assert (first["max_tokens"], second["max_tokens"], second["temperature"], len(second["messages"])) == (
        300,
        2048,
        0,
        4,
    )
    nodes = read_nodes(Path("set")).nodes
    assert [(node.key, node.attributes["content"]) for node in nodes[:3]] == list(DOCUMENTS.items())
    assert sorted(edges()) == [
        ("ada quill", "born in", "łódź"),
        ("ada quill", "equivalent", "quill  ada"),
        ("ada quill", "is_mentioned_in", "Ada Quill"),
        ("ada quill", "is_mentioned_in", "Marlow Books"),
        ("marlow books", "founded by", "ada quill"),
        ("marlow books", "is_mentioned_in", "Marlow Books"),
        ("marlow books", "sold by", "ada quill"),
        ("quill  ada", "equivalent", "ada quill"),
        ("quill  ada", "is_mentioned_in", "rye"),
        ("rye (entity)", "is_mentioned_in", "rye"),
        ("rye (entity)", "visited by", "quill  ada"),
        ("łódź", "is_mentioned_in", "Ada Quill"),
    ]


def test_names_are_normalised_as_in_the_papers_but_keep_every_alphabet():
    assert normalised(" Austin E. Knowlton's_School! ") == "austin e  knowlton s school"
    assert [normalised(name) for name in ("Москва", "हिन्दी", "Beyonce\u0301")] == ["москва", "हिन्दी", "beyoncé"]


@pytest.mark.parametrize(
    ("flags", "starts", "targets"),
    [
        ([], ["marlow books", "ada quill"], ["łódź"]),  # one document mentions the firm, and two the founder
        (["--starts", "names"], ["marlow books"], ["marlow books", "ada quill", "łódź"]),
        (["--starts", "names", "--targets", "answer"], ["marlow books"], ["łódź"]),
    ],
)
def test_each_method_stores_its_start_and_target_nodes(command, flags, starts, targets):
    command("train", "index", "set", *flags)
    row = processed()
    assert (row["level"], row["start_nodes"]["entity"]) == ("hard", starts)
    assert sorted(row["start_nodes"].get("document", ())) == ([] if flags else sorted(DOCUMENTS))
    assert row["target_nodes"] == {"document": ROW["supporting_documents"], "entity": targets}


def test_with_no_fact_picked_the_nearest_entities_start(command, server):
    server.respond = lambda message: '{"chosen": []}' if '"facts"' in message else reply(message)
    command("train", "index", "set")
    entities = processed()["start_nodes"]["entity"]
    assert entities[0] == "marlow books" and len(entities) == 5


def test_only_what_failed_or_changed_is_asked_again(command, server, write):
    def failing(message):
        if '"facts"' in message:
            return '{"chosen": [99]}'
        is_bad = '"passage": "rye' in message
        return {"content": '{"triples": [["Rye", "vis', "finish": "length"} if is_bad else reply(message)

    server.respond = failing
    problems = command("train", "index", "set", status=1)["problems"]
    assert [problem["name"] for problem in problems] == ["rye", "test.json: q"] and "cut off" in problems[0]["reason"]
    assert "start_nodes" not in processed() and not any("rye" in edge for edge in edges())
    server.respond, server.requests = reply, []
    command("train", "index", "set")
    assert [next(iter(data)) for data in sent(server)] == ["passage", "question"] and processed()["start_nodes"]
    server.requests = []
    command("train", "index", "set")
    assert not server.requests
    write("set/raw/documents.json", json.dumps(DOCUMENTS | {"Ada Quill": "Ada Quill was born in Hull."}))
    command("train", "index", "set")
    assert len(server.requests) == 3 and ("ada quill", "born in", "hull") in edges()


def test_it_stops_early_for_a_published_graph_a_useless_model_or_no_documents(command, server, write):
    published_folder("set")
    with pytest.raises(InputError, match="--force"):
        command("train", "index", "set")
    with pytest.raises(InputError, match=r"nowhere holds no raw/documents\.json"):
        command("train", "index", "nowhere")
    assert not server.requests
    server.respond = lambda message: "I would rather not."
    with pytest.raises(ModelError, match="gave no triples"):
        command("train", "index", "set", "--force")
    write("set/raw/documents.json", json.dumps({f"Note {n}": "Words." for n in range(99)}))
    with pytest.raises(ModelError, match="Stopped after 10"):
        command("train", "index", "set", "--force", "--threads", "1")
    assert len(server.requests) == 13 and len(read_nodes(Path("set")).nodes) == 25


def test_a_pick_counts_only_the_facts_that_were_offered(server):
    server.script = ['{"chosen": [6, "2", 99, 0, 6, 1, 3, 4]}', '{"chosen": [["a", "b", "c"], 99]}', '{"chosen": 1}']
    with closing(GraphChat(Endpoint(server.url, "m"))) as chat:
        assert chat.pick("?", [("a", "b", "c")] * 6) == [5, 1, 0, 2]
        for _ in range(2):
            with pytest.raises(ReplyError):
                chat.pick("?", [("a", "b", "c")] * 6)


def test_eval_uses_the_stored_start_nodes_or_asks_for_them(command, server, monkeypatch):
    command("train", "index", "set")
    flags = (
        "eval",
        "set",
        "--retriever",
        "graph",
        "--no-extract",
        "--graph-model",
        saved_network("net", feature_width=384, aggregate="mean"),
    )
    monkeypatch.setenv("FACTHOP_STARTS", "chat")
    server.requests = []
    stored = json.loads(Path(command(*flags)["predictions"]).read_text())
    assert not server.requests
    Path("set/processed/stage1/test.json").unlink()
    asked = json.loads(Path(command(*flags)["predictions"]).read_text())
    assert len(server.requests) == 1 and dict(asked[0]["predictions"]["document"]) == pytest.approx(
        dict(stored[0]["predictions"]["document"]), abs=1e-6
    )
    server.respond = lambda message: "No."
    report = command(*flags, status=1)
    assert (report["failed"], report["recall@5"]) == (1, 0)


@pytest.mark.parametrize("is_gfm", [False, True])
def test_a_chat_model_chooses_where_a_search_of_a_base_starts(command, server, write, monkeypatch, is_gfm):
    settings = {"fusion": "none", "ranker": "idf-top-k"} if is_gfm else {}
    network = saved_network("net", feature_width=384, aggregate="mean", **settings)
    server.respond = lambda message: '{"chosen": [2], "named_entities": ["Rye"]}'

    def starts(**options):
        with KnowledgeBase(model="m", base_url=server.url, graph_model=network) as kb:
            hits = kb.search("Who founded Marlow Books?", k=9, explain=not options, **options)
        return {path.links[0][2] for hit in hits for path in hit.paths} & {"Marlow Books", "Rye"}

    with KnowledgeBase() as kb:
        kb.add(write("a.txt", "We saw Marlow Books and Ada Quill. We saw Rye and Kent."), extract=False)
        kb.import_graph(write("facts.tsv", "Marlow Books\tfounded by\tAda Quill\nRye\tlies in\tKent\n"))
    assert "Marlow Books" in starts() and not server.requests
    monkeypatch.setenv("FACTHOP_STARTS", "chat")
    assert starts() == {"Rye"}
    with KnowledgeBase(graph_model=network) as kb, pytest.raises(InputError, match="needs a chat model"):
        kb.search("Who?")
    write(".settings.json", json.dumps({"model": "m", "base_url": server.url}))
    assert CliRunner().invoke(make_app(), ["search", "Who?", "--graph-model", network]).exit_code == 0
    assert len(server.requests) == 2
    if not is_gfm:
        with pytest.raises(InputError, match="--only"):
            starts(only="a.txt")
