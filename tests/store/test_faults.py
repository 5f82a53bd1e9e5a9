"""Kills, full disks, damage and rivals lose nothing."""

import gzip
import json
import os
import random
import resource
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from paths import TESTS

from facthop import KnowledgeBase, ModelError, StoreError
from facthop.models.registry import Models
from facthop.store import database
from facthop.store.store import Store

KILLS = int(os.environ.get("FACTHOP_KILLS", 10))  # for each command
COMMAND = [sys.executable, "-m", "facthop"]


def content(kb):
    assert kb.check() == []
    kb.export_graph("whole.jsonl")
    return sorted(Path("whole.jsonl").read_text("utf-8").splitlines())


@pytest.mark.parametrize("name", ["add", "extract", "import", "set", "remove"])
def test_a_kill_at_any_point_loses_nothing(name, built, write, monkeypatch):
    write("d/a.txt", "Zed Vane was born in Hull.")
    write("d/b.csv", "name,town\n" + "".join(f"Person {n},Town {n}\n" for n in range(9)))
    write("g.tsv", "".join(f"Film {n}\tdirector\tPerson {n % 7}\n" for n in range(60)))
    arguments, again = {
        "add": (["d"], lambda kb: kb.add("d")),
        "extract": ([], lambda kb: kb.extract()),
        "import": (["g.tsv"], lambda kb: kb.import_graph("g.tsv")),
        "set": (["Ida Moss", "born in", "York"], lambda kb: kb.history() or kb.set("Ida Moss", "born in", "York")),
        "remove": (["history.md"], lambda kb: len(kb.documents()) < 6 or kb.remove("history.md")),
    }[name]
    warm = Models()
    monkeypatch.setattr("facthop.knowledge_base.Models", lambda *_: warm)
    with KnowledgeBase("start.db" if name == "add" else shutil.copy(built, "start.db")) as kb:
        if name == "extract":
            kb.add("d", extract=False)

    def run(limit):
        shutil.copy("start.db", "facthop.db")
        command = [sys.executable, TESTS / "killed.py", str(limit), name, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    steps = int(run(0).stdout.split()[-1])
    with KnowledgeBase() as kb:
        clean = content(kb)
    for limit in random.Random(0).sample(range(1, steps), KILLS):
        assert run(limit).returncode == -9
        with KnowledgeBase() as kb:
            assert kb.check() == []
            again(kb)
            assert content(kb) == clean, f"killed at step {limit}"


def test_a_file_that_cannot_grow(orla, write):
    before, size = content(orla), Path("facthop.db").stat().st_size
    write("g.tsv", "".join(f"Film {n}\tdirector\tPerson {n}\n" for n in range(5000)))
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size + 9999,) * 2)  # noqa: E731
    done = subprocess.run([*COMMAND, "import", "g.tsv"], capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 1 and ("has room" in done.stderr or "disk is full" in done.stderr)
    assert content(orla) == before and orla.import_graph("g.tsv").facts == 5000


def test_a_read_only_file_answers_and_refuses_changes(built):
    shutil.copy(built, "facthop.db")
    with Path("facthop.db").open("r+b") as file:  # SQLite's own mark, since permissions do not stop root
        file.seek(18)
        file.write(b"\x03")
    before = Path("facthop.db").read_bytes()
    with KnowledgeBase() as kb:
        assert kb.ask("Where was the founder of Orla Press born?").answer == "Leeds"
        with pytest.raises(StoreError, match="read-only"):
            kb.set("Ida Moss", "born in", "York")
    assert Path("facthop.db").read_bytes() == before


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:9000].ljust(len(data), b"x")]
)
def test_a_damaged_file_is_named_and_left_alone(built, facthop, write, damage):
    write("facthop.db", damaged := damage(built.read_bytes()))
    for arguments in (["check"], ["import", write("g.tsv", "a\tb\tc\n")]):
        done = facthop(*arguments, status=1)
        assert "Restore a copy" in done.stdout + done.stderr
    assert Path("facthop.db").read_bytes() == damaged


def test_two_writers_take_turns(facthop, write):
    for number in range(30):
        write(f"d/{number}.csv", "name,town\n" + "".join(f"Person {number} {n},Ely\n" for n in range(3)))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: facthop("add", "d"), range(2)))
    with KnowledgeBase() as shared, KnowledgeBase("alone.db") as alone:
        alone.add("d")
        assert content(shared) == content(alone)


def test_a_writer_that_never_finishes_is_named(orla, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_FOR_WRITER", 0.1)
    with closing(sqlite3.connect("facthop.db")) as other, KnowledgeBase() as kb:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StoreError, match="another program"):
            kb.merge("Ida Moss", "Tom Reyl")
    assert not orla.history()


def test_an_endpoint_that_dies_half_way(server, write, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    files = [write(f"{number:02}.txt", f"Zed Vane owns boat {number}.") for number in range(20)]

    def reply(message):
        return json.dumps(
            {"subject": "Zed Vane", "relation": "owns", "value": message.split("owns ")[-1].split(".")[0]}
        )

    server.respond = lambda message: reply(message) if len(server.requests) <= 10 else 1 / 0
    with KnowledgeBase(model="chat", base_url=server.url) as kb:
        with pytest.raises(ModelError, match=r"127\.0\.0\.1"):
            kb.add(files)
        assert len(kb.documents()) == 20 and 0 < (kept := len(kb.facts())) <= 10
        server.respond = reply
        assert kb.extract().passages == 20 - kept and len(kb.facts()) == 20 and kb.check() == []


def test_nothing_needs_a_socket_once_the_models_are_on_disk(orla, examples, monkeypatch):
    question, opened = "Where was the founder of Orla Press born?", []
    orla.ask(question), orla.search(question)
    for name in ("socket", "getaddrinfo"):
        monkeypatch.setattr(socket, name, lambda *arguments, **_: opened.append(arguments) or 1 / 0)
    with KnowledgeBase("offline.db") as kb:
        kb.add(examples)
        kb.set("Ida Moss", "born in", "York")
        assert kb.ask(question).answer == "York" and kb.search(question) and not opened


@pytest.mark.parametrize("step", ["purge_keywords", "erase_traces", "compact"])
def test_remove_says_what_happened_wherever_the_disk_fills(quick, write, monkeypatch, caplog, step):
    write("d/clerk.txt", "A clerk works at Orla Press."), write("d/secret.txt", "Zebrasecret Moss knows the code.")
    quick.add("d")
    limits, original = resource.getrlimit(resource.RLIMIT_FSIZE), getattr(Store, step)

    def without_room(store):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            original(store)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(Store, step, without_room)
        try:
            said = quick.remove("secret.txt") and caplog.text
        except StoreError as error:
            said = str(error)
    if step == "purge_keywords":
        assert "try again" in said and quick.remove("secret.txt") == ["d/secret.txt"]
    elif step == "erase_traces":
        assert "The change is saved" in said and quick.add("d/clerk.txt").unchanged
    else:
        assert "could not be shrunk" in said
    assert len(quick.documents()) == 1 and b"zebrasecret" not in Path("facthop.db").read_bytes().lower()


@pytest.mark.parametrize("number", range(3))
def test_a_migration_that_is_killed_half_way_loses_nothing(quick, write, number):
    old = gzip.decompress((TESTS / "released/format-1.db.gz").read_bytes())
    with KnowledgeBase(write("clean.db", old)) as kb:
        clean = content(kb)
    # The steps of opening it, without those of the command after that.
    steps, connection = [], sqlite3.connect(write("counted.db", old), isolation_level=None)
    connection.set_trace_callback(steps.append), connection.set_progress_handler(lambda: steps.append(""), 50)
    with closing(connection):
        connection.executescript("".join(database.MIGRATIONS[1:]))
    limit = len(steps) * (number + 1) // 3
    command = [
        sys.executable,
        TESTS / "killed.py",
        str(limit),
        "history",
        "--kb",
        write("old.db", old),
    ]
    assert subprocess.run(command).returncode == -9 and Path("old.db-journal").exists()
    with KnowledgeBase("old.db") as kb:
        assert content(kb) == clean and kb.history()


def test_add_reads_a_document_of_an_older_layout_again_once(quick, write):
    paths = [write("a.txt", "Owls hoot."), write("c.jsonl", [{"title": "Wren", "text": "It nests low."}])]
    quick.add(paths)
    with closing(sqlite3.connect("facthop.db")) as connection, connection:
        connection.execute("UPDATE documents SET layout = 1")
    assert quick.add(paths).updated == quick.add(paths).unchanged == ("a.txt", "Wren")


def test_a_sqlite_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with pytest.raises(StoreError, match=r"needs 3\.27 or newer"):
        KnowledgeBase()
