"""A real OpenAI-compatible server with a real chat model, too small to be right but enough to be checked."""

import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from facthop import KnowledgeBase
from facthop.models.llm.endpoint import Endpoint

pytest.importorskip("torch")
pytest.importorskip("uvicorn", reason="needs transformers[serving]")

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--dtype", "float32"]
    with subprocess.Popen([*command, "--host", address[0], "--port", str(address[1])]) as process:
        try:
            deadline = time.monotonic() + 240
            while not is_listening(address):
                assert process.poll() is None and time.monotonic() < deadline, "the server did not start"
                time.sleep(0.5)
            yield f"http://{address[0]}:{address[1]}/v1"
        finally:
            process.kill()


def is_listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) == 0


def test_a_chat_gets_its_reply(url):
    with closing(Endpoint(url, MODEL)) as client:
        assert "Paris" in client.chat([{"role": "user", "content": "What is the capital of France?"}], 20).text


TOO_SMALL = pytest.mark.xfail(reason="a model this small writes no usable action, after minutes of trying", run=False)


@pytest.mark.parametrize("planner", ["built-in", pytest.param(None, marks=TOO_SMALL)])
def test_all_that_the_model_says_is_checked_against_the_text(url, write, planner):
    text = "Ida Moss bought Orla Press in 1987. She lives in Whitby."
    with KnowledgeBase(model=MODEL, base_url=url, planner=planner) as kb:
        assert not kb.add(write("orla.md", text)).problems
        assert kb.facts() and all(fact.value in text for fact in kb.facts())
        assert kb.info()["extractors"] == [MODEL] and kb.check() == []
        assert kb.ask("What is the capital of France?").status == "unknown"
        answer = kb.ask("Where does Ida Moss live?", guess=True)
        assert answer.answer in text and answer.steps[0].source.quote in text
