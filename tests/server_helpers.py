import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from facthop.server.connection import Connection

QUESTION = "Where was the founder of Orla Press born?"


@contextmanager
def serving(*flags, **environment):
    """The real command on a free port, and a client of it. A server that outlives a test needs `apart`."""
    command = [sys.executable, "-m", "facthop", "serve", "--port", "0", "--json", *map(str, flags)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
                client.url, client.process = url, process
                yield client
        finally:
            process.terminate()
            process.wait(30)


def apart(folder):
    """The environment of a server that neither reads the user's settings nor takes other tests' commands."""
    return {"FACTHOP_SETTINGS": str(folder / "none"), "XDG_STATE_HOME": str(folder / ".state")}


def until(condition):
    """Waits for what another process will do. The limit only keeps a failure from hanging."""
    limit = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < limit, "it never happened"
        time.sleep(0.05)
    return result


def post(client, route, status=200, **body):
    reply = client.post(f"/api/{route}", json=body)
    assert reply.status_code == status, reply.text
    return reply.json()


def upload(client, files, route="add", **query):
    return client.post(f"/api/{route}", params=query, files=[("files", pair) for pair in files.items()])


def upload_to(base, models, files, force=False, replaces=None):
    """What the server does with an upload, without the seconds that it takes to start."""
    with (
        TemporaryDirectory() as temporary,
        closing(Connection(Path(base), models, None, lambda *_: None, read_only=False)) as conn,
    ):
        for name, text in files.items():
            (path := Path(temporary, "uploads", name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return conn.add_uploads(Path(temporary, "uploads"), dry_run=False, force=force, replaces=replaces)
