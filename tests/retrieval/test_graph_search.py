import csv
import json
from pathlib import Path

import pytest
from graph_helpers import saved_network

from facthop import InputError, KnowledgeBase

BRIDGE = "Where was the founder of Orla Press born?"
TOWNS = ["Derby", "Perth", "Bangor", "Truro", "Ely", "Ripon", "Wells", "Bath", "Rye", "Deal", "Hove", "Looe"]
PEOPLE = [
    f"{a} {b}" for a, b in zip(["Ada", "Ben", "Cara", "Dev"] * 3, [f"{t}worth" for t in TOWNS[::-1]], strict=True)
]
FILM = "Where was the director of Kiss and Tell born?"


@pytest.fixture
def films(kb, write):
    """The second hop shares nothing with the question that eleven other passages do not."""
    rows = [{"title": p, "text": f"{p} is a director who was born in {t}."} for p, t in zip(PEOPLE, TOWNS, strict=True)]
    rows += [{"title": "Kiss and Tell (film)", "text": f"Kiss and Tell is a comedy film directed by {PEOPLE[7]}."}]
    kb.add(write("films.jsonl", rows), extract=False)
    return kb


def found(kb, question, k=2, **options):
    return [hit.passage.document for hit in kb.search(question, k=k, **options)]


def layers(kb, folder="layers"):
    kb.export_graph(folder, format="four-layer")
    nodes, edges = (
        list(csv.reader(Path(folder, name).read_text("utf-8").splitlines()))[1:] for name in ("nodes.csv", "edges.csv")
    )
    return {name: (kind, json.loads(about)) for name, kind, about in nodes}, {tuple(edge[:3]) for edge in edges}


def test_the_default_search_finds_the_second_hop_from_the_index_alone(films):
    assert found(films, FILM) == ["Kiss and Tell (film)", PEOPLE[7]]
    assert PEOPLE[7] not in found(films, FILM, retriever="hybrid")


def test_explain_shows_the_way_there(films, facthop):
    [row] = facthop("search", FILM, "--explain", "--json").rows
    paths = [[tuple(link) for link in path["links"]] for path in row["results"][1]["paths"]]
    hop = [("Kiss and Tell (film)", "mentions", PEOPLE[7]), (PEOPLE[7], "is the topic of", PEOPLE[7])]
    assert any(path[-2:] == hop for path in paths)
    for result in row["results"]:
        for links in (path["links"] for path in result["paths"]):
            assert [link[0] for link in links] + [result["document"]] == ["the question"] + [link[2] for link in links]
    assert f"→ mentions → {PEOPLE[7]}" in facthop("search", FILM, "--explain").stdout
    assert "paths" not in facthop("search", FILM, "--json").rows[0]["results"][0]
    assert "follows no paths" in facthop("search", FILM, "--explain", "--retriever", "dense", status=2).stderr
    with pytest.raises(InputError, match="follows no paths"):
        films.search(FILM, retriever="keyword", explain=True)


def test_the_graph_follows_edits_and_their_undoing(films):
    films.set("Kiss and Tell", "director", PEOPLE[2], replaces=PEOPLE[7])
    assert found(films, FILM, k=3) == ["edit 1", "Kiss and Tell (film)", PEOPLE[2]]
    assert (PEOPLE[7].lower(), "is_mentioned_in", "Kiss and Tell (film)") not in layers(films)[1]
    films.undo()
    assert found(films, FILM)[1] == PEOPLE[7]
    assert (PEOPLE[7].lower(), "is_mentioned_in", "Kiss and Tell (film)") in layers(films)[1]


def test_the_graph_follows_merges_imports_and_other_writers(films, write):
    question = "Where was the director of Salt Roads born?"
    with KnowledgeBase() as other:
        other.add(
            write("a.jsonl", [{"title": "Salt Roads", "text": "Salt Roads is a film directed by Zed Kay."}]),
            extract=False,
        )
    assert found(films, question)[0] == "Salt Roads"
    assert PEOPLE[4] not in found(films, question)
    films.merge("Zed Kay", PEOPLE[4])
    assert found(films, question) == ["Salt Roads", PEOPLE[4]]
    films.set(PEOPLE[4], "born in", "Rome", replaces=TOWNS[4])
    assert PEOPLE[4] in found(films, question, k=3)
    films.undo()
    films.undo()
    films.import_graph(write("more.tsv", f"Salt Roads\tdirector\t{PEOPLE[5]}\n"))
    assert PEOPLE[5] in found(films, question)
    films.import_graph(write("secret.tsv", f"{PEOPLE[5]}\tspied for\tKay Holdings\n"))
    limited = films.search(question, only=["Salt Roads", PEOPLE[5]], explain=True)
    assert "Kay Holdings" not in repr(limited)
    assert ("Salt Roads", "mentions", PEOPLE[5]) not in [
        link for h in limited for path in h.paths for link in path.links
    ]
    films.remove([PEOPLE[5], "Salt Roads"])
    assert not {PEOPLE[5], "Salt Roads"} & set(found(films, question, k=50))


def test_results_do_not_depend_on_the_order_of_adding_or_of_asking(orla, examples):
    with KnowledgeBase("one.db") as one, KnowledgeBase("other.db") as other:
        files = sorted(path for path in examples.rglob("*") if path.is_file())
        one.add(files, extract=False)
        for path in reversed(files):
            other.add(path, extract=False)
        other.search("Who prints the books?")
        assert one.search(BRIDGE, k=30, explain=True) == other.search(BRIDGE, k=30, explain=True)
        assert layers(one, "one") == layers(other, "other")


def test_any_k_any_scope_and_any_question(kb, write):
    assert kb.search("anything") == []
    kb.add(write("many.csv", "part,bin\n" + "".join(f"P{n},B{n % 7}\n" for n in range(300))))
    kb.add(write("note.txt", "Bin B3 is by the door."), extract=False)
    hits = kb.search("Which bin holds P17?", k=10**12)
    assert len(set(hits)) == len(hits) == 301
    assert hits[0].passage.text == "P17,B3"
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert found(kb, "Which bin holds P17?", k=99, only="note.txt") == ["note.txt"]
    for question in ("?", "the", '" OR NEAR( {title}: *', "北京", "word " * 2000, "\0\ud800", "½ ﬁ İ ß"):
        assert len(kb.search(question, explain=True)) == 5


def test_the_four_layers(orla):
    nodes, edges = layers(orla)
    assert {kind for kind, _ in nodes.values()} == {"attribute", "entity", "document", "community"}
    assert {("orla press", "founded by", "ida moss"), ("moorland crossings", "has_attribute", "price: £14.50")} <= edges
    assert ("ida moss", "is_mentioned_in", "orla-press/people/ida-moss.txt") in edges
    [community] = [end for start, relation, end in edges if (start, relation) == ("calder print works", "belongs_to")]
    assert "Calder Print Works is based in Halifax." in nodes[community][1]["summary"]
    with KnowledgeBase("copy.db") as copy:
        assert copy.import_graph("layers").documents == orla.info()["passages"]
    orla.set("Orla Press", "founder", "Tom Reyl")
    edges = layers(orla)[1]
    assert ("orla press", "founder", "tom reyl") in edges
    assert ("orla press", "founded by", "ida moss") not in edges


def test_names_stay_apart_and_imported_communities_stay_whole(kb, write):
    kb.add(write("a.jsonl", [{"title": "ely", "text": "Ely lies near Москва."}]), extract=False)
    rows = ["Ely|twin|Ribe", "Ely|rival|Ribe", "Ely|belongs to community|Fens", "Fens|community summary|Flat land."]
    kb.import_graph(write("facts.psv", "\n".join([*rows, "Ely|description|A small city"])))
    nodes, edges = layers(kb)
    assert [nodes[name][0] for name in ("ely", "ely (entity)", "москва")] == ["document", "entity", "entity"]
    assert nodes["Fens"] == ("community", {"summary": "Flat land."})
    assert {(relation, end) for start, relation, end in edges if start == "ely (entity)"} == {
        ("twin", "ribe"),
        ("rival", "ribe"),
        ("belongs_to", "Fens"),
        ("has_attribute", "description: A small city"),
        ("is_mentioned_in", "ely"),
    }


@pytest.mark.parametrize("settings", [{}, {"fusion": "none", "ranker": "idf-top-k", "weigh_starts": True}], ids=str)
def test_a_network_that_reads_text_searches_a_base(orla, facthop, settings):
    folder = saved_network("model", feature_width=384, **settings)
    [row] = facthop("search", BRIDGE, "--graph-model", folder, "--explain", "--json", "-k", 8).rows
    paths = [path["links"] for result in row["results"] for path in result["paths"]]
    assert len(row["results"]) == 8
    assert any(len(links) > 2 for links in paths)
    assert all(links[0][:2] == ["the question", "starts at"] for links in paths)
    assert [hit.score for hit in orla.search(BRIDGE, k=8)] != [result["score"] for result in row["results"]]
    facthop("models", "use", "--graph-model", folder)
    assert facthop("search", BRIDGE, "--explain", "--json", "-k", 8).rows == [row]
    assert "no folder" in facthop("models", "use", "--graph-model", "nowhere", status=1).stderr


def test_only_changed_nodes_are_embedded_again_and_remove_forgets_them(films, server, monkeypatch, write):
    monkeypatch.setenv("FACTHOP_EMBEDDINGS_URL", server.url)
    monkeypatch.setenv("FACTHOP_API_KEY", "for the chat model")
    with KnowledgeBase(graph_model=saved_network("model", feature_width=32, encoder="large")) as kb:
        kb.search(FILM)
        assert "Authorization" not in server.requests[0]["headers"]
        with pytest.raises(InputError, match="--explain or --only"):
            kb.search(FILM, only=PEOPLE[0], explain=True)
        server.requests.clear()
        kb.add(write("b.jsonl", [{"title": "Rye", "text": "It has a harbour."}]), extract=False)
        assert "Rye" in found(kb, FILM, k=14)
        texts = [text for request in server.requests for text in request["body"]["input"]]
        assert "name: Rye\ntype: document\ncontent: It has a harbour." in texts
        assert not any("type: document\ncontent: Kiss" in text for text in texts)
        assert Path("facthop.db.vectors").exists()
        kb.add(write("notes/a.md", "# Ports\n\n## Deal\n\nIt has a pier.\n\n## Hove\n\nIt has huts."), extract=False)
        kb.search(FILM)
        texts = [text for request in server.requests for text in request["body"]["input"]]
        assert "name: Ports / Hove\ntype: document\ncontent: It has huts." in texts
        kb.remove("Rye")
        assert not Path("facthop.db.vectors").exists()
        assert "Rye" not in found(kb, FILM, k=14)
