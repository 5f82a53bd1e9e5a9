"""`export` and `--html` replace only their own earlier output."""

import os
import shutil
from pathlib import Path

import pytest

from facthop import InputError
from tests.store.test_privacy import mode, usual_umask  # noqa: F401

BOOKS = "name,price\nTides,£12\nMoors,£8\n"
QUESTION = ["How many books are there?", "--reasoner", "agent"]


@pytest.fixture
def shop(quick, write):
    quick.add(write("books.csv", BOOKS))
    return quick


def test_the_users_own_files_need_force(shop, facthop, write):
    Path("books.csv").chmod(0o640), write("index.html", "my own page"), os.link("facthop.db", "link.db")
    assert "--force" in facthop("export", "books.csv", status=1).stderr
    assert "--force" in facthop("ask", *QUESTION, "--html", "index.html", status=1).stderr
    assert "base itself" in facthop("ask", *QUESTION, "--html", "link.db", "--force", status=2).stderr
    assert (Path("books.csv").read_text("utf-8"), Path("index.html").read_text()) == (BOOKS, "my own page")
    facthop("export", "books.csv", "--force")
    assert Path("books.csv").read_text("utf-8").startswith("subject") and mode("books.csv") == 0o640
    assert shop.check() == []


def test_a_page_is_private_and_replaces_an_earlier_one(shop, facthop):
    facthop("ask", *QUESTION, "--html", "answer.html")
    assert mode("answer.html") == 0o600
    facthop("ask", "What is the price of Moors?", "--reasoner", "agent", "--html", "answer.html")
    assert "price of Moors" in Path("answer.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.ttl.gz", "folder"])
def test_an_export_replaces_itself_until_the_user_changes_it(shop, write, name):
    shop.export_graph(name)
    file = Path(name, "nodes.csv") if name == "folder" else Path(name)
    assert (mode(file), mode(name) & 0o077) == (0o600, 0)
    first = file.read_bytes()
    file.chmod(0o664)
    shop.add(write("books.csv", BOOKS + "Salt,£15\n"))
    shop.export_graph(name)
    assert file.read_bytes() != first and mode(file) == 0o664
    write(file, edited := file.read_bytes() + b"my note\n")
    with pytest.raises(InputError, match="--force"):
        shop.export_graph(name)
    assert file.read_bytes() == edited


def test_a_folder_is_refused_whole_for_one_file(shop, write):
    write("data/edges.csv", "mine")
    with pytest.raises(InputError, match=r"edges\.csv"):
        shop.export_graph("data")
    assert [path.name for path in Path("data").iterdir()] == ["edges.csv"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_no_link_leads_an_export_into_the_base(shop, link):
    Path("data").mkdir()
    for name in ("out.csv", "data/nodes.csv"):
        link(Path("facthop.db").resolve(), name)
    for target in ("out.csv", "data", "facthop.db-journal"):
        with pytest.raises(InputError, match="base itself"):
            shop.export_graph(target, force=True)
    assert len(shop.facts()) == 2


def test_scripts_keep_their_empty_files_links_and_old_backups(shop, write):
    with write("temporary.csv", "").open("rb") as held:
        shop.export_graph("temporary.csv")
        assert b"Tides" in held.read()
    shop.export_graph("first.jsonl")
    Path("latest.jsonl").symlink_to(shutil.copy("first.jsonl", "unrecorded.jsonl"))
    shop.add(write("books.csv", BOOKS + "Salt,£15\n"))
    shop.export_graph("latest.jsonl")
    assert Path("latest.jsonl").is_symlink() and "Salt" in Path("unrecorded.jsonl").read_text()
