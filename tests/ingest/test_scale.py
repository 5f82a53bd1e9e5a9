"""Ray, and the approximate index."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from paths import TESTS

from facthop import InputError, KnowledgeBase
from facthop.retrieval import hybrid_search, passage_index, query
from facthop.store import vectors
from tests.store.test_faults import content

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
LOOPBACK |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "only-for-this-test"}
QUESTION = "Where was the founder of Orla Press born?"


def busy_workers(cluster):
    children = psutil.Process(cluster.pid).children(recursive=True)
    return [child for child in children if child.is_running() and "_on_a_worker" in "".join(child.cmdline())]


def test_a_cluster_that_loses_a_worker_builds_the_base_of_one_process(facthop, examples, write, kb, server):
    write("more/rows.csv", "name,town\n" + "".join(f"Person {n},Town {n}\n" for n in range(300)))
    write("more/cut.pdf", b"%PDF-1.4")
    command, killed = [sys.executable, TESTS / "ray_cluster.py"], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | LOOPBACK) as cluster:
        address = cluster.stdout.readline().decode().strip()

        def kill_one():
            while not (found := busy_workers(cluster)) and cluster.poll() is None:
                time.sleep(0.05)
            for worker in found[:1]:
                worker.send_signal(signal.SIGKILL)
                killed.append(worker.pid)

        threading.Thread(target=kill_one, daemon=True).start()
        flags = ["--ray", address, "--kb", "shared.db", "--json"]
        [report] = facthop("add", examples, "more", *flags, status=1, **LOOPBACK).rows
        server.respond = lambda message: '{"facts": []}'
        served = ["--model", "m", "--base-url", server.url, "--ray", address, "--kb", "served.db"]
        facthop("add", write("one.txt", "Owls hoot."), *served, FACTHOP_API_KEY="only-here", **LOOPBACK)
    assert {request["headers"]["Authorization"] for request in server.requests} == {"Bearer only-here"}
    assert killed and [problem["name"] for problem in report["problems"]] == ["more/cut.pdf"]
    kb.add([examples, "more"])
    with KnowledgeBase("shared.db") as shared:
        assert content(shared) == content(kb)
        assert shared.search(QUESTION) == kb.search(QUESTION)
    with pytest.raises(InputError, match="Cannot join Ray"):
        kb.extract(ray=address)


def test_the_index_agrees_with_exact_search_and_follows_the_file(orla, write, monkeypatch):
    def found(retriever):
        with KnowledgeBase() as kb:
            return [hit.passage for hit in kb.search(QUESTION, k=2, retriever=retriever)]

    rows = write("rows.csv", "name,town\n" + "".join(f"Person {n},Town {n}\n" for n in range(60)))
    orla.add(rows)
    exact, index = {name: found(name) for name in ("dense", "graph")}, Path("facthop.db.index")
    for module, name, value in [(vectors, "LARGE", 50), (vectors, "_MAX_LACKING", 4), (hybrid_search, "NEAR", 8)]:
        monkeypatch.setattr(module, name, value)
    for module in (passage_index, query):
        monkeypatch.setattr(module, "NEAR", 8)
    orla.add(rows)
    with monkeypatch.context() as patch:
        patch.delattr(vectors.PassageVectors, "matrix")
        assert {name: found(name) for name in exact} == exact
        built = index.read_bytes()
        orla.add(write("new.txt", "The founder of Orla Press was born where?"), extract=False)
        assert found("dense")[0].document == "new.txt" and index.read_bytes() == built
    orla.remove("new.txt")
    for damaged in (built[:999], b"", b"x" * 999):
        index.write_bytes(damaged)
        assert found("dense") == exact["dense"]
    orla.add(rows)
    assert len(index.read_bytes()) == len(built)


def test_a_large_base_is_searched_exactly_without_usearch(quick, write, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "usearch.index", None)
    monkeypatch.setattr(vectors, "LARGE", 1)
    monkeypatch.setattr(vectors, "_MAX_LACKING", 2)
    quick.add([write("owl.txt", "Owls hoot."), write("cow.txt", "Cows moo.")])
    assert "pip install usearch" in caplog.text and not Path("facthop.db.index").exists()
    assert quick.search("Which bird hoots?", k=1, retriever="dense")[0].passage.document == "owl.txt"


def test_many_open_bases_share_their_models(built):
    bases, process = [KnowledgeBase(built) for _ in range(4)], psutil.Process()
    sizes = []
    for base in bases:
        assert base.ask("Who founded Orla Press?").answer == "Ida Moss"
        sizes.append(process.memory_info().rss)
    for base in bases:
        base.close()
    assert sizes[-1] - sizes[0] < 450e6  # each base's own copy would take 300 MB
