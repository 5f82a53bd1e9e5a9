import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from queue import Queue
from threading import Event, Thread

import pytest
from server_helpers import serving, until

from facthop import InputError
from facthop.server.service import Service
from facthop.server.watcher import Watcher


def table(town):
    return f"boat,harbour\nSkua,{town}\n"


@pytest.fixture
def watch(warm_models, monkeypatch):
    """Starts watching, and gives a function that waits for the next report or warning."""
    monkeypatch.setattr("facthop.server.service.Models", lambda *_: warm_models)
    told, threads = Queue(), []

    def start(*paths, exclude=(), **options):
        threads.append(Thread(target=Watcher(paths, exclude, **options).run, args=(service, told.put, told.put)))
        threads[-1].start()
        return lambda: told.get(timeout=120)

    with Service(Path("facthop.db"), {}, read_only=False, warm=False) as service:
        start.service = service
        yield start
    for thread in threads:
        thread.join()
    assert told.empty()


@pytest.fixture
def save(write):
    """As editors do, so that no half-written file is seen."""

    def whole(name, content):
        write(".unsaved", content).replace(name)

    return whole


def test_a_folder_is_kept_in_step(watch, write, save, quick):
    for name in "abc":
        write(f"notes/{name}.csv", table(f"Port {name}"))
    write("notes/photo.heic", b"\0")
    told = watch("notes", exclude=["*.log"])
    first = told()
    assert len(first.added) == 3 and [problem.name for problem in first.problems] == ["notes/photo.heic"]
    save("notes/run.log", "Passed over.")
    save("notes/a.csv", table("Bergen"))
    changed = told()
    assert (changed.updated, changed.added, changed.problems) == (("notes/a.csv",), (), ())
    assert not changed.unchanged, "a save reads no other file"
    lines = [{"title": title, "text": "Hoot."} for title in ("Owl", "Jay", "Tit")]
    save("notes/birds.jsonl", lines)
    assert len(told().added) == 3
    save("notes/birds.jsonl", lines[:2])
    assert told().removed == ("Tit",)
    Path("notes/b.csv").rename("notes/d.csv")
    assert [(moved.old, moved.new) for moved in told().renamed] == [("notes/b.csv", "notes/d.csv")]
    Path("notes/c.csv").unlink()
    assert told().removed == ("notes/c.csv",) and b"Port c" not in Path("facthop.db").read_bytes()
    save("notes/logins.csv", "site,username,password\nbank.example,ida,hunter2-Xy9!\n")
    assert "passed over" in told().warnings[0].reason
    save("notes/zed.txt", "Zed Vane was born in Hull.")
    assert told().added == ("notes/zed.txt",)
    assert until(lambda: quick.facts("Zed Vane"))[0].value == "Hull"


def test_a_folder_that_empties_or_goes_loses_nothing_and_is_followed_when_it_is_back(watch, write, save, quick):
    for name in "abc":
        write(f"notes/{name}.csv", table(f"Port {name}"))
    told = watch("notes", force=True)
    assert len(told().added) == 3
    Path("notes").rename("unplugged")
    assert "does not exist" in told().problems[0].reason
    Path("notes").mkdir()
    assert "would remove 3 of its 3" in told() and len(quick.documents()) == 3
    assert "3 of its 3" in until(lambda: watch.service.status()["warning"])
    Path("unplugged").replace("notes")
    until(lambda: not watch.service.status()["warning"])
    save("notes/a.csv", table("Bergen"))
    assert told().updated == ("notes/a.csv",)


def test_a_file_is_followed_from_one_save_to_the_next(watch, save):
    save("boats.csv", table("Ely"))
    told = watch("boats.csv")
    assert told().added == ("boats.csv",)
    for town in ("Hull", "York"):
        save("boats.csv", table(town))
        assert told().updated == ("boats.csv",)


def test_a_report_that_is_written_into_the_folder_sets_off_no_sync(write, monkeypatch):
    with write("notes/report.txt", "").open("w") as report:
        monkeypatch.setattr(sys, "stdout", report)
        changes = Watcher(["notes"], ())._changes([], Event())
        assert next(changes) == set()
        print("Added.", flush=True)
        saved = write("notes/a.csv", "").absolute()
        assert next(changes) == {saved}
        changes.close()


def test_what_cannot_be_watched_is_refused(facthop):
    with pytest.raises(InputError, match="Check the path"):
        Watcher(["missing"], ())
    assert "--dry-run" in facthop("add", ".", "--watch", "--dry-run", status=2).stderr
    assert not Path("facthop.db").exists()


def test_add_watches_until_it_is_stopped(write, save):
    write("a.csv", table("Ely"))
    command = [sys.executable, "-m", "facthop", "add", ".", "--watch", "--json"]
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=hearing) as process:
        try:
            [name] = json.loads(process.stdout.readline())["added"]
            save("a.csv", table("Hull"))
            assert json.loads(process.stdout.readline())["updated"] == [name]
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0 and not process.stdout.read()


def test_serve_watches_and_clears_up(write, save):
    write("notes/a.csv", table("Ely"))
    with serving("--watch", "notes") as client:
        until(lambda: client.get("/api/facts?value=Ely").json())
        revision = client.get("/api/status").json()["revision"]
        save("notes/a.csv", table("Hull"))
        until(lambda: client.get("/api/facts?value=Hull").json())
        assert client.get("/api/status").json()["revision"] != revision
        assert list(Path(".state/facthop/servers").iterdir())
    assert client.process.returncode == 0 and not list(Path(".state/facthop/servers").iterdir())
