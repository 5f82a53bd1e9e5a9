"""A real GGUF chat model in this process, too small to be right but enough to be checked."""

import hashlib
import json
import sys
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import psutil
import pytest
from filelock import FileLock
from gguf_helpers import write_gguf
from huggingface_hub import constants, hf_api

from facthop import InputError, KnowledgeBase, ModelError
from facthop.errors import ReplyError
from facthop.models.llm import gguf_files
from facthop.models.registry import Models

pytestmark = pytest.mark.slow
FILE = "SmolLM2-135M-Instruct-Q8_0.gguf"
FRANCE = [{"role": "user", "content": "What is the capital of France?"}]
REPOSITORY = [
    "README.md",
    "mmproj-Q8_0.gguf",
    "tiny-BF16.gguf",
    "tiny-F16.gguf",
    "tiny-Q4_K_M.gguf",
    "Q8_0/tiny-Q8_0-00001-of-00002.gguf",
    "Q8_0/tiny-Q8_0-00002-of-00002.gguf",
]


@pytest.fixture(scope="session")
def model(tmp_path_factory, worker_id):
    folder = tmp_path_factory.getbasetemp()
    path = (folder if worker_id == "master" else folder.parent) / FILE
    with FileLock(path.with_suffix(".lock")):
        return path if path.exists() else write_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", path)


@pytest.fixture(autouse=True)
def small(monkeypatch, own_folder):
    monkeypatch.setenv("FACTHOP_CONTEXT", "1024")
    monkeypatch.setenv("FACTHOP_THREADS", "1")  # llama.cpp's threads wait for each other when tests share the cores


@pytest.fixture
def backend(model):
    with closing(Models(str(model))) as models:
        yield models.chat.backend


def listening():
    return {connection.laddr for connection in psutil.Process().net_connections() if connection.status == "LISTEN"}


def test_one_command_chooses_the_model_and_its_facts_are_grounded(facthop, model, write, monkeypatch):
    Path(FILE).symlink_to(model)
    facthop("models", "use", "--model", FILE)
    monkeypatch.chdir(write("notes/orla.md", text := "Ida Moss bought Orla Press in 1987. She lives in Whitby.").parent)
    assert not facthop("add", "orla.md", "--json").rows[0]["problems"]
    with KnowledgeBase() as kb:
        assert kb.facts() and all(fact.value in text for fact in kb.facts())
        assert kb.info()["extractors"] == [FILE]


def test_the_schema_is_enforced(backend):
    assert "Paris" in backend.chat(FRANCE, 20).text
    city = {"anyOf": [{"type": "null"}, {"enum": ["Lutetia"]}]}
    cited = {"type": "array", "items": {"enum": [7]}, "minItems": 1, "maxItems": 1}
    schema = {"properties": {"zq": city, "cited": cited}, "required": ["zq", "cited"], "additionalProperties": False}
    reply = backend.chat(FRANCE, 60, {"type": "object", **schema})
    assert json.loads(reply.text) in ({"zq": "Lutetia", "cited": [7]}, {"zq": None, "cited": [7]})
    assert not reply.is_cut_off and backend.chat(FRANCE, 2).is_cut_off


def test_a_prompt_over_the_context_is_refused_not_cut(backend):
    with pytest.raises(ReplyError, match=r"reads 1024.*FACTHOP_CONTEXT"):
        backend.chat([{"role": "user", "content": "word " * 1100}], 10)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no socket files")
def test_no_port_or_socket_file_is_left_for_others(model):
    before = listening()
    with closing(Models(str(model))) as models:
        models.chat.backend.chat(FRANCE, 1)
        [socket] = [c.laddr for c in psutil.Process().net_connections("unix") if c.laddr.endswith("llama.sock")]
        assert listening() == before and not Path(socket).exists()


def test_without_a_socket_file_the_port_is_local_locked_and_then_closed(model, monkeypatch, write):
    monkeypatch.setattr(tempfile, "tempdir", str(write(f"{'long' * 25}/file", "").parent.absolute()))
    before = listening()
    with closing(Models(str(model))) as models:
        models.chat.backend.chat(FRANCE, 1)
        [(host, port)] = listening() - before
        assert host == "127.0.0.1"
        response = httpx2.post(f"http://{host}:{port}/v1/chat/completions", json={"messages": FRANCE}, trust_env=False)
        assert response.status_code == 401
    assert listening() == before


def test_a_file_that_cannot_work_is_explained(write, monkeypatch):
    with pytest.raises(InputError, match="does not exist"):
        KnowledgeBase(model="models/tiny.gguf")
    with pytest.raises(InputError, match="not a GGUF file"):
        KnowledgeBase(model=str(write("page.gguf", "<html>")))
    damaged = str(write("damaged.gguf", b"GGUF\3\0\0\0"))
    with KnowledgeBase(model=damaged) as kb, pytest.raises(ModelError, match="download it again"):
        kb.add(write("orla.md", "Ida Moss bought Orla Press."))
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with KnowledgeBase(model=damaged) as kb, pytest.raises(ModelError, match=r"needs xllamacpp.*pip install"):
        kb.add(write("orla.md", "Ida Moss bought Orla Press."))


class _Hub(BaseHTTPRequestHandler):
    """Serves REPOSITORY, in which each file holds its own name."""

    def do_HEAD(self):
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        listing = [{"type": "file", "path": file, "size": len(file), "oid": "0"} for file in REPOSITORY]
        body = (name or json.dumps(listing)).encode()
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub_requests(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as hub:
        hub.paths, url = [], f"http://127.0.0.1:{hub.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setenv("FACTHOP_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub.paths
        hub.shutdown()


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("vale/tiny-GGUF", REPOSITORY[4:5]),
        ("vale/tiny:f16", REPOSITORY[3:4]),
        ("vale/tiny-GGUF:tiny-BF16.gguf", REPOSITORY[2:3]),
        ("vale/tiny-GGUF:Q8_0", REPOSITORY[5:]),
    ],
)
def test_only_the_named_quantisation_is_downloaded_and_only_once(hub_requests, name, files):
    assert Models(name).is_gguf and gguf_files.fetch(name).read_text() == files[0]
    assert [path.read_text() for path in sorted(Path("cache").rglob("*.gguf"))] == files
    hub_requests.clear()
    assert gguf_files.fetch(name).read_text() == files[0] and not hub_requests


def test_a_download_that_stopped_between_parts_is_finished(hub_requests):
    second = gguf_files.fetch("vale/tiny-GGUF:Q8_0").with_name(Path(REPOSITORY[6]).name)
    second.unlink()
    gguf_files.fetch("vale/tiny-GGUF:Q8_0")
    assert second.exists()


def test_a_quantisation_that_is_not_there_lists_those_that_are(hub_requests):
    with pytest.raises(InputError, match=r"Q2_K.*tiny-F16\.gguf"):
        gguf_files.fetch("vale/tiny-GGUF:Q2_K")
