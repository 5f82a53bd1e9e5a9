import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from graph_helpers import FIRMS, published_folder, random_network, reference_logits, saved_network

from facthop.methods.g_reasoner.network.inputs import Inputs


def by_system(done):
    return {row["system"]: row for row in done.rows}


def test_ranks_are_filtered_and_every_question_counts(facthop, write):
    questions = [{"id": name, "question": "?", "supporting_documents": ["a", "b", "c"]} for name in ("one", "lost")]
    results = [{"document": name, "text": ""} for name in "axxbyz"]
    saved = write("found.jsonl", [{"id": "one", "results": results}])
    [report] = facthop("eval", write("q.jsonl", questions), "--predictions", saved, "--json", status=1).rows
    expected = {"recall@2": 1 / 3, "recall@5": 2 / 3, "hits@2": 2 / 3, "hits@5": 2 / 3, "mrr": (1 + 1 / 2) / 3}
    assert {name: report[name] for name in expected} == pytest.approx(
        {n: 50 * v for n, v in expected.items()}, abs=1e-3
    )
    assert (report["failed"], "em" in report) == (1, False)


def test_retrievers_on_a_published_folder_come_with_the_plain_baselines(facthop):
    reports = by_system(
        facthop("eval", published_folder(), "--retriever", "graph", "--retriever", "pagerank", "--json")
    )
    assert list(reports) == ["graph search", "pagerank search", "keyword search", "dense search"]
    assert reports["graph search"]["recall@2"] == 100 > reports["keyword search"]["recall@2"]
    assert reports["pagerank search"]["recall@5"] == 100


def test_a_raw_folder_is_indexed_and_titles_can_be_hidden(facthop, write):
    write("set/raw/documents.json", json.dumps({"Marlow Books": "It was founded by Ada Quill.", "Zed": "A dog."}))
    write(
        "set/raw/test.json",
        json.dumps([{"id": 1, "question": "Who founded it?", "supporting_documents": ["Marlow Books"]}]),
    )
    entities = []
    for flags in ([], ["--hide-titles"]):
        report = facthop("eval", "set", "--retriever", "graph", "--no-extract", "--json", "-k", 1, *flags).rows[0]
        base = Path(report["predictions"]).with_name("base.db")
        with closing(sqlite3.connect(base)) as database:
            entities += database.execute("SELECT count(DISTINCT entity) FROM mentions").fetchone()
    assert (report["recall@1"], entities) == (100, [3, 1])
    assert "own base" in facthop("eval", "set/raw/test.json", "--hide-titles", "--kb", base, status=1).stderr
    shutil.rmtree("set/raw")
    assert "raw/test.json" in facthop("eval", "set", status=1).stderr


@pytest.mark.parametrize("is_gfm", [False, True])
def test_a_network_that_reads_text_runs_on_the_folder_as_published(facthop, server, is_gfm):
    """Texts, start nodes and edges are spelt out again here, and go through the equations."""
    settings = {"feature_width": 32, "encoder": "large"}
    settings |= {"fusion": "none", "ranker": "idf-top-k", "weigh_starts": True} if is_gfm else {}
    settings |= {} if is_gfm else {"normalize": True, "question_prefix": "Instruct: find\nQuery: "}
    flags = "--retriever", "graph", "--graph-model", saved_network("model", **settings), "--json"
    reports = by_system(facthop("eval", published_folder(firms=FIRMS[2:3]), *flags, FACTHOP_EMBEDDINGS_URL=server.url))
    assert list(reports) == ["graph search", "graph search (entity)", "keyword search", "dense search"]
    [record] = json.loads(Path(reports["graph search"]["predictions"]).read_text())
    assert Path(reports["graph search"]["predictions"]).name == "predictions_firms.json"
    assert (record["level"], reports["graph search (entity)"]["recall@5"]) == ("hard", 100)

    def embedded(texts):
        vectors = np.array([server.embed(text) for text in texts])
        return vectors if is_gfm else vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    keys = ["tidal maps", "cara voss", "null", "Tidal Maps", "Cara Voss"][: 3 if is_gfm else 5]
    nodes = [f"name: {key}\ntype: entity" for key in keys[:3]] + [
        "name: Tidal Maps\ntype: document\ncontent: Tidal Maps was founded by Cara Voss.",
        "name: Cara Voss\ntype: document\ncontent: Cara Voss was born in null.",
    ]
    relations = [way + name for way in ("", "inverse_") for name in ("founded by", "born in", "is_mentioned_in")]
    relations = relations if is_gfm else [f"name: {name}" for name in relations]
    rows = [(0, 0, 1), (1, 1, 2), (0, 2, 3), (1, 2, 3), (1, 2, 4), (2, 2, 4)][: 2 if is_gfm else 6]
    [question] = embedded([settings.get("question_prefix", "") + record["question"]])
    inputs = Inputs(None, embedded(nodes), embedded(relations))
    logits = reference_logits(random_network(**settings), rows, inputs, question, np.eye(len(keys))[0])
    expected = {"Tidal Maps": 1.5, "Cara Voss": 1.5} | dict(zip(keys, logits, strict=True))
    assert dict(record["predictions"]["entity"] + record["predictions"]["document"]) == pytest.approx(
        expected, abs=1e-4
    )


def test_graphrag_bench_asks_each_book_and_writes_the_benchmarks_layout(facthop, write):
    books = {"Novel-1": "The miller kept a grey heron by the weir.", "Novel-10": "The miller kept a red fox."}
    corpus = write("corpus.jsonl", [{"corpus_name": name, "context": text} for name, text in books.items()])
    row = {"id": "Novel-a", "source": "Novel-1", "question": "What did the miller keep?", "answer": "A grey heron."}
    row |= {
        "question_type": "Fact Retrieval",
        "evidence": ["A grey heron was kept by the miller.", "A red fox was kept."],
    }
    questions = write("q.jsonl", [row, {"id": "TF-3", "question": "Did the miller keep a fox?", "answer": "True"}])
    flags = "--corpus", corpus, "--reasoner", "graph", "--guess", "--no-extract", "--json"
    [report] = facthop("eval", questions, *flags).rows
    assert report["by_type"]["Fact Retrieval"]["evidence_recall@5"] == 50
    of_science, [of_novels] = (json.loads(Path(path).read_text()) for path in report["benchmark_files"])
    assert report["benchmark_files"][0].endswith("GraphRAG-Bench_TF.json")
    assert "ANSWER: " in of_science["3"]["prediction"]
    assert "heron" in of_novels.pop("generated_answer")
    assert of_novels == {name: row[name] for name in row if name != "answer"} | {
        "context": [books["Novel-1"]],
        "ground_truth": "A grey heron.",
    }
