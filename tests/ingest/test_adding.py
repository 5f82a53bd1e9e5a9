import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from facthop import KnowledgeBase
from facthop.models.ct2 import runtime


def test_adding_again_skips_and_updates(kb, write):
    write("d/a.csv", "name,town\nIda,Leeds\n")
    write("d/sub/b.md", "Wrens nest low.")
    assert kb.add("d", extract=False).added == ("d/a.csv", "d/sub/b.md")
    write("d/a.csv", "name,town\nIda,York\n")
    report = kb.add("d", extract=False)
    assert (report.added, report.updated, report.unchanged) == ((), ("d/a.csv",), ("d/sub/b.md",))
    assert [fact.value for fact in kb.facts("Ida")] == ["York"]
    assert kb.search("Leeds", retriever="keyword") == []
    assert kb.add("d/sub/b.md", extract=False).unchanged == ("d/sub/b.md",)
    assert kb.check() == []


def test_files_of_one_name_both_stay(kb, write):
    kb.add([write("a/notes/n.md", "First.").parent, write("b/notes/n.md", "Second.").parent], extract=False)
    assert {d.name: d.text for d in kb.documents()} == {"notes/n.md": "First.", "b/notes/n.md": "Second."}


def test_a_moved_folder_is_not_added_twice(kb, write):
    kb.add(write("a/notes/n.md", "First.").parent, extract=False)
    shutil.move("a", "b")
    assert kb.add("b/notes", extract=False).unchanged == ("notes/n.md",)


def test_a_repeated_title_overwrites_nothing(kb, write):
    rows = [{"title": "Mercury", "text": "A planet."}, {"title": "Mercury", "text": "A metal."}]
    names = kb.add(write("c.jsonl", rows), extract=False).added
    assert names[0] == "Mercury" and names[1].startswith("Mercury #")
    assert kb.add(write("c.jsonl", rows[::-1]), extract=False).unchanged == names[::-1]


def test_exclude_and_dry_run(facthop, write):
    for name in ("d/keep.md", "d/drafts/x.md", "d/old.bak", "d/.hidden.md"):
        write(name, "Words.")
    done = facthop("add", "d", "--exclude", "drafts", "--exclude", "*.bak", "--dry-run", "--json")
    assert done.rows[0]["added"] == ["d/keep.md"]
    assert not Path("facthop.db").exists()


@pytest.mark.parametrize("as_detected", [True, False])
def test_the_order_of_adding_does_not_change_the_facts(kb, examples, monkeypatch, as_detected):
    if not as_detected:
        monkeypatch.setattr(runtime, "has_exact_int8", lambda: False)
    kb.add(examples)
    with KnowledgeBase("other.db") as other:
        for path in sorted(examples.rglob("*.*"), reverse=True):
            other.add(path)
        assert [fact.id for fact in other.facts()] == [fact.id for fact in kb.facts()]


def test_an_abbreviation_is_an_alias(kb, write):
    write("d/a.md", "The Northern Design Guild (NDG) meets in May.")
    write("d/b.csv", "body,chair\nNorthern Design Guild,Ana Brel\n")
    kb.add("d", extract=False)
    assert [fact.value for fact in kb.facts("NDG", "chair")] == ["Ana Brel"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_extraction_survives_ctrl_c_and_resumes(facthop, write, server):
    write("c.jsonl", [{"title": f"Farm {n}", "text": f"It keeps {n + 10} goats."} for n in range(6)])
    third, release = threading.Event(), threading.Event()

    def respond(message):
        if len(server.requests) == 3:
            third.set()
            release.wait(60)
        data = json.loads(message)
        return json.dumps({"facts": [{"subject": data["title"], "relation": "goats", "value": data["text"][9:11]}]})

    server.respond, model = respond, ["--model", "m", "--base-url", server.url]
    process = subprocess.Popen(
        [sys.executable, "-m", "facthop", "add", "c.jsonl", *model],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )
    assert third.wait(60)
    process.send_signal(signal.SIGINT)
    assert "run the same command" in process.communicate(timeout=60)[1] and process.returncode == 130
    release.set()
    assert facthop("info", "--json").rows[0]["passages_to_extract"] == 4
    assert facthop("extract", *model, "--json").rows[0]["passages"] == 4
    assert [row["value"] for row in facthop("facts", "--json").rows] == [str(n) for n in range(10, 16)]
    assert facthop("extract", "--redo", *model, "--json").rows[0]["passages"] == 6
