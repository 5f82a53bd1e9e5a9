"""Downloading, checking, converting and pooling, against a small hub on loopback."""

import hashlib
import json
import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
from huggingface_hub import constants, hf_api, hf_hub_download
from paths import ROOT
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from facthop import KnowledgeBase, ModelError
from facthop.models import hub
from facthop.models.ct2.cache import prepare
from facthop.models.registry import Models
from tests.store.test_privacy import mode, usual_umask  # noqa: F401

NAME, COMMIT, TEXT = "orla/encoder", "a" * 40, "owls hoot at night"


def encoder(folder, pooling=None, place="1_Pooling"):
    """A BERT of one layer and width 8, with the same weights each time."""
    Path(folder).mkdir()
    config = {"model_type": "bert", "num_hidden_layers": 1, "num_attention_heads": 2, "hidden_act": "gelu"}
    Path(folder, "config.json").write_text(json.dumps(config | {"vocab_size": 8, "layer_norm_eps": 1e-12}))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(["?", *TEXT.split()])}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(f"{folder}/tokenizer.json")
    layers = ["self.query", "self.key", "self.value", "output.dense"]
    layers = [*(f"attention.{name}" for name in layers), "intermediate.dense", "output.dense"]
    shapes = {f"embeddings.{name}_embeddings.weight": (8, 8) for name in ("word", "token_type", "position")}
    shapes |= {f"encoder.layer.0.{name}.weight": (8, 8) for name in layers}
    shapes |= {f"encoder.layer.0.{name}.bias": 8 for name in layers}
    for norm in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        shapes |= {f"{norm}.LayerNorm.weight": 8, f"{norm}.LayerNorm.bias": 8}
    rng = np.random.default_rng(0)
    save_file({n: rng.normal(0, 0.5, shape).astype("f4") for n, shape in shapes.items()}, f"{folder}/{hub.WEIGHTS}")
    if pooling is not None:
        Path(folder, place).mkdir()
        Path(folder, place, "config.json").write_text(json.dumps(pooling))
        modules = [{"path": place, "type": "sentence_transformers.models.Pooling"}]
        Path(folder, "modules.json").write_text(json.dumps(modules))
    return folder


class Hub(BaseHTTPRequestHandler):
    """Serves the folder `repo` as any model."""

    def do_GET(self):
        self.server.requests += 1
        path, root = unquote(urlsplit(self.path).path), self.server.folder
        files = {file.relative_to(root).as_posix(): file.read_bytes() for file in root.rglob("*") if file.is_file()}
        self.server.paths.append(path)
        if "/resolve/" in path:
            body = files[path.split("/resolve/")[1].partition("/")[2]]
        elif "/tree/" in path:
            body = json.dumps(
                [{"type": "file", "path": n, "size": len(f), "oid": "0"} for n, f in files.items()]
            ).encode()
        else:
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": n} for n in files]}).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("FACTHOP_CACHE", str(Path("cache").resolve()))


@pytest.fixture
def served(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests, server.paths = Path("repo").resolve(), 0, []
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", url), monkeypatch.setattr(hf_api.api, "endpoint", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").resolve()))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def vector(name):
    return Models().encoder(name).encode([TEXT])[0]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (None, lambda states: states.mean(axis=0)),
        ({"pooling_mode": "cls"}, lambda states: states[0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": "lasttoken"}, lambda states: states[3]),
        ({"pooling_mode_lasttoken": True}, lambda states: states[3]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.max(axis=0)),
        ({"pooling_mode": "weightedmean"}, lambda states: [1, 2, 3, 4] @ states),
        ({"pooling_mode": ["mean_sqrt_len_tokens", "cls"]}, lambda states: [*states.sum(axis=0) / 2, *states[0]]),
    ],
)
def test_an_encoder_pools_as_its_settings_say(settings, expected):
    model = Models().encoder(encoder("plain"))
    [states] = model._map([model._tokenizer.encode(TEXT)], lambda _, states: states)
    pooled = np.array(expected(states))
    assert vector(encoder("own", settings, "2_Pooling")) == pytest.approx(pooled / np.linalg.norm(pooled), abs=1e-5)


def test_pooling_is_never_guessed():
    with pytest.raises(ModelError, match="pools by 'attention'"):
        vector(encoder("new", {"pooling_mode": "attention"}))
    shutil.rmtree("new/1_Pooling")
    with pytest.raises(ModelError, match="Get the model's files again"):
        vector("new")


def test_a_base_is_embedded_again_when_its_encoder_pools_otherwise(write, caplog):
    with KnowledgeBase(encoder=encoder("own", {"pooling_mode": "mean"})) as kb:
        kb.add(write("a.txt", TEXT), extract=False)
    write("own/1_Pooling/config.json", '{"pooling_mode": "cls"}')
    with KnowledgeBase() as kb:
        assert kb.search(TEXT, retriever="dense") and "Embedding it again" in caplog.text


def test_settings_that_another_program_left_out_are_fetched_once(served, monkeypatch):
    expected = vector(encoder("repo", {"pooling_mode": "cls"}))
    for name in hub.REQUIRED_FILES:
        hf_hub_download(NAME, name)
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="models download"):
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        vector(NAME)
    assert vector(NAME) == pytest.approx(expected)
    before = served.requests
    assert hub.fetch(hub.Checkpoint(NAME)).name == COMMIT and served.requests == before


def test_weights_that_fail_their_checksum_are_downloaded_again(served):
    right = hub.sha256(Path(encoder("repo"), hub.WEIGHTS))
    pinned = hub.Checkpoint(NAME, COMMIT, right)
    (hub.fetch(pinned) / hub.WEIGHTS).write_bytes(b"damaged")
    assert hub.sha256(hub.fetch(pinned) / hub.WEIGHTS) == right
    with pytest.raises(ModelError, match=r"even when downloaded afresh.*another machine"):
        hub.fetch(hub.Checkpoint(NAME, COMMIT, "0" * 64))


def test_the_models_that_recipes_name_are_fetched_at_a_fixed_commit(served, monkeypatch):
    recipes = "".join(path.read_text("utf-8") for path in (ROOT / "recipes").rglob("*.toml"))
    named = set(re.findall(r'^(?:model|encoder) = "(.+/.+)"', recipes, re.MULTILINE)) - {hub.ENCODER.name}
    assert len(named) > 4
    assert [
        name for name in [*named, "rmanluo/G-reasoner-34M", "rmanluo/GFM-RAG-8M"] if not hub.revision_of(name)
    ] == []
    monkeypatch.setitem(hub._REVISIONS, NAME, COMMIT)
    encoder("repo")
    hub.download(hub.Checkpoint(NAME), ("config.json",))
    assert {COMMIT in path for path in served.paths if NAME in path} == {True}


def test_every_file_of_the_cache_is_as_readable_as_the_rest(monkeypatch):
    folder = prepare(checkpoint := hub.Checkpoint(encoder("own")))
    assert {mode(path) for path in folder.iterdir()} == {0o644}
    (folder / "heads.safetensors").chmod(0o600)  # as an earlier version left it
    assert {mode(path) for path in prepare(checkpoint).iterdir()} == {0o644}
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name != "heads.safetensors")  # root may read anything
    with pytest.raises(ModelError, match=r"may not read .*heads\.safetensors.*chmod"):
        prepare(checkpoint)
