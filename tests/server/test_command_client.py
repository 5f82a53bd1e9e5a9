"""When a command's question goes to a running server. That the output is the same is tested with the routes."""

import json
import logging
import os
import shutil
from multiprocessing.connection import Listener
from pathlib import Path
from threading import Thread

import pytest

from facthop import InputError, KnowledgeBase
from facthop.cli.base_or_server import BaseOrServer
from facthop.server import command_client, command_server
from facthop.server.command_server import serving_commands
from facthop.server.service import Service

BASE = Path("facthop.db")


@pytest.fixture
def published(quick, write, warm_models, monkeypatch):
    monkeypatch.setattr("facthop.server.service.Models", lambda *_: warm_models)
    quick.add(write("boats.csv", "boat,harbour\nSkua,Ely\n"))
    with Service(BASE, {}, read_only=True, warm=False) as service, serving_commands(service, {}):
        yield command_client.state_file(BASE, {}, "search")


def search(base=BASE, **options):
    return command_client.call(base, {}, "search", "Skua", {"retriever": "keyword", **options})


def test_results_warnings_and_errors_come_back(published, quick, monkeypatch):
    Path("link.db").symlink_to(BASE)
    assert search() == search(Path("link.db")) == quick.search("Skua", retriever="keyword") != []
    with pytest.raises(InputError, match="No document matches"):
        search(only=["nothing"])
    said = []
    monkeypatch.setattr(KnowledgeBase, "_warn_of_unfinished", lambda _: logging.getLogger("facthop.x").warning("Part"))
    monkeypatch.setattr(command_client.log, "log", lambda level, _, message: said.append((level, message)))
    search()
    assert said == [(logging.WARNING, "Part")]


def test_a_server_that_could_answer_otherwise_is_not_used(published, monkeypatch):
    with pytest.raises(command_client.NotServed):
        command_client.call(BASE, {"model": "another"}, "ask", "Skua", {})
    with monkeypatch.context() as patch, pytest.raises(command_client.NotServed):
        patch.setenv("FACTHOP_CONTEXT", "9000")
        search()
    with pytest.raises(command_client.NotServed):
        search(Path(shutil.copy(BASE, "copy.db")))
    assert search()
    Path("copy.db").replace(BASE)
    with pytest.raises(command_client.NotServed):
        search()


def test_the_state_file_is_private_and_is_trusted_only_if_it_is(published, monkeypatch):
    assert [path.stat().st_mode & 0o077 for path in (published, published.parent)] == [0, 0]
    published.chmod(0o644)
    with pytest.raises(command_client.NotServed):
        search()
    published.chmod(0o600)
    assert search()
    monkeypatch.setattr(os, "getuid", lambda: published.stat().st_uid + 1)
    with pytest.raises(command_client.NotServed):
        search()


def test_each_side_must_know_the_secret(published):
    (address, secret), heard = json.loads(published.read_text()), []
    published.write_text(json.dumps([address, "00" * 32]))
    with pytest.raises(command_client.NotServed):
        search()

    def pretend():
        with other.accept() as caller:
            caller.send_bytes(b"#CHALLENGE#" + bytes(20))
            for reply in (b"#WELCOME#", bytes(16)):
                heard.append(caller.recv_bytes())
                caller.send_bytes(reply)
            heard.append(caller.recv_bytes())

    with Listener() as other:
        published.write_text(json.dumps([other.address, secret]))
        (thread := Thread(target=pretend)).start()
        with pytest.raises(command_client.NotServed):
            search()
        thread.join()
    assert heard[-1] == b"#FAILURE#" and b"Skua" not in b"".join(heard)


@pytest.mark.parametrize("fault", ["killed", "suspended", "damaged", "failing"])
def test_the_command_works_alone_if_the_server_does_not(published, fault, monkeypatch):
    monkeypatch.setattr(command_client, "_SECONDS_TO_GREET", 0.01 if fault == "suspended" else 120)
    with Listener() as silent:
        contents = {"killed": '["gone", "00"]', "suspended": json.dumps([silent.address, "00"]), "damaged": "{"}
        published.write_text(contents.get(fault, published.read_text()))
        monkeypatch.setitem(command_server._METHODS, "search", lambda *_, **__: 1 / 0)
        with BaseOrServer(BASE, {}) as base:
            assert base.search("Skua", retriever="keyword")[0].passage.document == "boats.csv"
