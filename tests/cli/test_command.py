import re
import shlex
import shutil
from pathlib import Path

import pytest
from command_reference import PAGE, current_page
from paths import ROOT

BRIDGE = "Where was the founder of Orla Press born?"


def imported(done):
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


def test_the_readme_command_prints_what_the_readme_shows(facthop):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shutil.copytree(ROOT / "examples", "examples")
    done = facthop(*shlex.split(re.search(r"^facthop (ask .*--from examples.*)", readme, re.MULTILINE)[1]))
    first, *rest = done.stdout.splitlines()
    assert first.startswith("Leeds") and len(rest) > 5
    assert all(line in readme for line in rest)


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf-8") == current_page(), "run `python tests/cli/command_reference.py`"


def test_help_imports_no_model_library_and_asking_no_torch(orla, facthop):
    libraries = {"ctranslate2", "tokenizers", "huggingface_hub", "safetensors", "torch", "transformers"}
    assert imported(facthop("--help", PYTHONPROFILEIMPORTTIME="1")) & libraries == set()
    used = imported(facthop("ask", BRIDGE, PYTHONPROFILEIMPORTTIME="1")) & libraries
    assert "ctranslate2" in used and not used & {"torch", "transformers", "huggingface_hub"}


def test_json_follows_the_contract(orla, facthop, write):
    write("q.jsonl", [{"id": "a", "question": BRIDGE}, {"id": 7, "question": "Who founded Zenith Press?"}])
    known, unknown = facthop("ask", "--questions", "q.jsonl", "--json").rows
    assert (known["id"], known["status"], known["answers"], known["reasoner"]) == ("a", "answered", ["Leeds"], "lookup")
    assert (unknown["id"], unknown["status"], unknown["answer"]) == (7, "unknown", None)
    step = known["steps"][1]
    assert step["fact"].keys() >= {"id", "subject", "relation", "value", "origin"}
    [shown] = facthop("show", step["source"]["document"], "--json").rows
    assert shown["text"][step["source"]["start"] : step["source"]["end"]] == step["source"]["quote"]
    [found] = facthop("search", "bees", "-k", "2", "--json").rows
    best, _ = found["results"]
    assert (best["document"], best["text"]) == (shown["document"], shown["text"][best["start"] : best["end"]])
    [fact] = facthop("facts", "priya anand", "extension", "--json").rows
    assert (fact["value"], fact["sources"][0]["document"]) == ("204", "orla-press/staff.html")
    assert [row["document"] for row in facthop("documents", "--json").rows] == [d.name for d in orla.documents()]


def test_a_terminal_highlights_the_value_in_the_quote(orla, facthop):
    done = facthop("ask", BRIDGE, FORCE_COLOR="1", TERM="xterm", NO_COLOR="")
    assert "born in \x1b[1;33mLeeds\x1b[0m on" in done.stdout


def test_a_documents_text_cannot_drive_the_terminal(facthop, write):
    facthop("add", write("x\x1b[2J.csv", "name,town\nIda,[red]Leeds\x1b[31m:smile:\n"), "--no-extract")
    for command in (["facts"], ["search", "Leeds"], ["show", "x\x1b[2J.csv"], ["ask", "What is the town of Ida?"]):
        printed = facthop(*command).stdout
        assert "\x1b" not in printed and "[red]Leeds\\x1b[31m:smile:" in printed


@pytest.mark.parametrize(
    "arguments",
    [
        ["ask"],
        ["ask", "Who?", "--reasoner", "x"],
        ["search", "a", "-k", "0"],
        ["eval", "x", "--shard", "3/2"],
        ["nope"],
    ],
)
def test_wrong_usage_exits_with_2(facthop, arguments):
    assert facthop(*arguments, status=2).stdout == ""


def test_a_missing_base_is_explained_and_not_created(facthop):
    assert "facthop add" in facthop("ask", BRIDGE, status=1, FACTHOP_KB="typo.db").stderr
    assert not Path("typo.db").exists()


def test_a_bad_question_file_names_its_row(orla, facthop, write):
    done = facthop("ask", "--questions", write("q.jsonl", [{"question": BRIDGE}, {"id": 2}]), status=1)
    assert "row 2" in done.stderr and done.stdout == ""


def test_info_shows_the_model_and_server_in_use(orla, facthop, server, write):
    assert (orla.info()["model"], orla.info()["base_url"]) == ("built-in", None)
    write(".settings.json", f'{{"model": "chat", "base_url": "{server.url}"}}')
    assert f"model                chat\nbase url             {server.url}" in facthop("info").stdout


def test_a_failed_download_says_what_to_do(facthop, server, write):
    nowhere = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": "hub", "FACTHOP_CACHE": "cache"}
    assert "facthop models download" in facthop("add", write("a.md", "Hello."), status=1, **nowhere).stderr


def test_downloaded_models_work_without_the_hub(orla, facthop, server):
    folder = facthop("models", "download").stdout.strip()
    offline = {"HF_ENDPOINT": server.url, "HF_HUB_CACHE": "hub", "FACTHOP_CACHE": folder}
    assert facthop("ask", BRIDGE, **offline).stdout.startswith("Leeds")
