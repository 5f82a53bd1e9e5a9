import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from facthop import KnowledgeBase
from facthop.models.registry import Models

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FACTHOP_SETTINGS", str(tmp_path / ".settings.json"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    for name in ("FACTHOP_KB", "FACTHOP_API_KEY", "FACTHOP_TIMEOUT", "FACTHOP_CONTEXT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples" / "orla-press"


@pytest.fixture(scope="session")
def built(tmp_path_factory, examples):
    path = tmp_path_factory.mktemp("built") / "orla.db"
    with KnowledgeBase(path) as kb:
        assert not kb.add(examples).problems
    return path


@pytest.fixture
def orla(built):
    """A copy of the examples' base, at the default path."""
    shutil.copy(built, "facthop.db")
    with KnowledgeBase() as kb:
        yield kb


@pytest.fixture
def kb():
    with KnowledgeBase() as base:
        yield base


@pytest.fixture(scope="session")
def warm_models():
    return Models()


@pytest.fixture
def quick(warm_models, monkeypatch):
    """An empty base at the default path. It and any other share models that are loaded once, and `add` only indexes."""
    monkeypatch.setattr("facthop.knowledge_base.Models", lambda *_: warm_models)
    with KnowledgeBase() as base:
        base.add = partial(base.add, extract=False)
        yield base


@pytest.fixture
def write():
    def write_file(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def facthop():
    """Runs the real command and checks its exit status. With --json, `rows` holds its parsed output."""

    def run(*arguments, status=0, **environment):
        command = [sys.executable, "-m", "facthop", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        done.rows = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in arguments else None
        return done

    return run


class ScriptedServer(ThreadingHTTPServer):
    """Gives the replies in `script` in turn, and then whatever `respond` returns for the user's message.

    A reply is its text, or a dict of: `content`, `calls` as (name, arguments), more of the `message`, `finish`,
    `usage`, `delay`, `status`, `headers`, and `raw` for the whole body. `body` is the latest request.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests = [], []
        self.respond = lambda message: "ok"

    @property
    def body(self):
        return self.requests[-1]["body"]

    def embed(self, text):
        return [byte / 255 - 0.5 for byte in hashlib.sha256(text.encode()).digest()]

    def handle_error(self, request, client_address):
        """A client that timed out has hung up."""


def _completion(reply):
    message = {"content": reply.get("content")} | reply.get("message", {})
    for number, (name, arguments) in enumerate(reply.get("calls", ())):
        function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
        message.setdefault("tool_calls", []).append({"id": f"call_{number}", "type": "function", "function": function})
    finish = reply.get("finish", "tool_calls" if "calls" in reply else "stop")
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": reply.get("usage")}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"body": body, "headers": dict(self.headers), "time": time.monotonic()})
        if self.path.endswith("/embeddings"):
            vectors = [{"index": n, "embedding": self.server.embed(text)} for n, text in enumerate(body["input"])]
            self.server.script.insert(0, {"raw": json.dumps({"data": vectors[::-1]})})
        if "prompt" in body:
            self.server.script.insert(0, {"raw": json.dumps({"choices": [self.server.complete(body)]})})
        script = self.server.script
        reply = script.pop(0) if script else self.server.respond(body["messages"][-1]["content"])
        reply = {"content": reply} if isinstance(reply, str) else reply
        time.sleep(reply.get("delay", 0))
        self.send_response(reply.get("status", 200))
        for name, value in reply.get("headers", {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.get("raw", json.dumps(_completion(reply))).encode())

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        threading.Thread(target=scripted.serve_forever, args=(0.01,), daemon=True).start()
        yield scripted
        scripted.shutdown()
