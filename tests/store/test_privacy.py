"""Secrets stay out, new files are private, and text that was taken away leaves no trace."""

import json
import os
import random
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from server_helpers import upload_to

from facthop import KnowledgeBase
from facthop.store import vectors
from facthop.store.store import Store
from facthop.store.vector_cache import VectorCache, cache_beside


def key(kind, body):
    return f"-----BEGIN {kind} KEY-----\n{body}\n-----END {kind} KEY-----\n"


SECRETS = {
    "id_rsa": key("OPENSSH PRIVATE", "FAKEONE"),
    "runbook.md": "# Access\n\nUse this.\n\n" + key("RSA PRIVATE", "Proc-Type: 4,ENCRYPTED\n\n" + "FAKE" * 16),
    "putty": "PuTTY-User-Key-File-3: ssh-rsa\nPrivate-Lines: 1\nFAKE\n",
    "credentials": "[default]\naws_secret_access_key = FAKETHREE\n",
    "service-account.json": '{"type":"service_account","private_key":"FAKEFOUR"}',
    "oauth.json": '{"installed": {"client_id": "7", "clientSecret": "FAKE"}}',
    "docker.json": '{"auths": {"registry": {"auth": "FAKEFAKEFAKEFAKEFAKE"}}}',
    "api.json": '{"api_key": "FAKE"}',
    "passwords.csv": "name,username,password\nbank,ida,FAKEFIVE\n",
    "vault.csv": "folder,name,login_username,login_password\n,bank,ida,FAKE\n,shop,ida,FAKE too\n",
    "accounts.md": "# Accounts\n\n| Site | Passwort |\n|-|-|\n| bank | FAKE |\n",
    "env.txt": "# production\nexport DB_HOST=db\nexport DB_PASSWORD='FAKE'\n",
    "kubeconfig": "users:\n- name: ida\n  user:\n    token: FAKEFAKEFAKEFAKE1\n",
    "netrc": "machine example.org\n  login ida\n  password FAKE\n",
    "pgpass": "db.example.org:5432:shop:ida:FAKE\n",
    "git-credentials": "https://ida:FAKE@example.org\n",
    "htpasswd": "ida:$apr1$FAKE$FAKE\n",
    "passwords.txt": "bank: FAKE\nshop FAKE22\n",
    "deploy.txt": f"Ida made this for the build: {'ghp'}_{'FAKE1' * 7}",
    "lines.jsonl": json.dumps({"title": "Key", "text": key("PRIVATE", "FAKEFAKE")}),
}
ORDINARY = {
    "id_rsa.txt": key("PUBLIC", "ABCDEFGH"),
    "keys.md": "A key file looks like this.\n\n" + key("RSA PRIVATE", "..."),
    "passwords.md": "# Passwords\n\nChange your password each year.\nNever share it with anyone.\n",
    "setup.md": "Install the program first.\n\nThen write this in its settings.\n\n    password = hunter2\n",
    "template": "user = ida\npassword = <your password>\napi_key = ${API_KEY}\n",
    "audit.csv": "system,password,password age\nmail,yes,30\nwiki,no,7\n",
    "words.csv": "token,count\nthe,9\nand,4\n",
    "rota.txt": "Monday: Ida\nTuesday: Tom\nBus pass: weekly\n",
}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def traces(*words):
    held = b"".join(path.read_bytes() for path in Path().glob("facthop.db*")).lower()
    return [word for word in words if word.encode() in held]


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def test_secrets_are_passed_over_and_named(facthop, write):
    for name, text in (SECRETS | ORDINARY | {".env": "FAKESIX", "../.ssh/notes": "FAKETWO"}).items():
        write(f"proj/{name}", text)
    for link, target in {"keys": "../.ssh", "env": ".env", "note": "../.ssh/notes"}.items():
        Path("proj", link).symlink_to(target)
    [report] = facthop("add", "proj", "--no-extract", "--json").rows
    assert sorted(report["added"]) == sorted(f"proj/{name}" for name in ORDINARY)
    named = {warning["name"].removeprefix("proj/") for warning in report["warnings"]}
    assert named == {*SECRETS, "Key", "keys", "env", "note"} - {"lines.jsonl"}
    assert traces("fake") == [] and mode("facthop.db") == 0o600


def test_a_secret_is_added_if_that_very_file_is_named(quick, write, warm_models):
    write(".config/proj/notes.txt", "Owls hoot."), Path(".config/proj/link.txt").symlink_to("notes.txt")
    report = quick.add([".config/proj", write(".config/proj/id_rsa", SECRETS["id_rsa"])])
    assert report.added == ("proj/id_rsa", "proj/link.txt") and "you named it" in report.warnings[0].reason
    write(".config/proj/id_rsa", key("PRIVATE", "FAKENEW"))
    assert "still in the base" in quick.add(".config/proj").warnings[0].reason and traces("fakenew") == []
    sent = {"passwords.csv": SECRETS["passwords.csv"], "proj/credentials": SECRETS["credentials"]}
    assert upload_to("facthop.db", warm_models, sent).added == ("uploads/passwords.csv",)


@pytest.mark.parametrize("shared", [0o600, 0o640])
def test_side_files_are_as_private_as_their_base(quick, write, monkeypatch, shared):
    Path("facthop.db").chmod(shared)
    monkeypatch.setattr(vectors, "LARGE", 1), monkeypatch.setattr(vectors, "_MAX_LACKING", 0)
    quick.add(write("a.txt", "Owls hoot."))
    VectorCache(cache_beside(Path("facthop.db"))).put({b"key": np.ones(2)})
    assert [mode(f"facthop.db{ending}") for ending in ("", ".index", ".vectors")] == [shared] * 3


def test_text_that_was_changed_or_synced_away_leaves_no_trace(quick, facthop, write):
    write("n/a.txt", "The door code is zebrasecret."), write("elsewhere/pay.txt", "Ida earns 52000.")
    Path("n/shared").symlink_to("../elsewhere")
    quick.add("n")
    assert traces("zebrasecret", "52000", "elsewhere") == ["zebrasecret", "52000", "elsewhere"]
    write("n/a.txt", "The door code is redacted."), Path("elsewhere/pay.txt").unlink()
    facthop("add", "n", "--sync", "--no-extract")
    assert traces("zebrasecret", "52000", "elsewhere") == [] and [d.name for d in quick.documents()] == ["n/a.txt"]


def test_no_copy_of_a_replaced_row_stays_in_a_pages_unused_space(quick, write, warm_models, monkeypatch):
    """Only a base of many pages has such copies, so the vectors are made up to keep this quick."""
    encoder = warm_models.encoder("sentence-transformers/all-MiniLM-L6-v2")
    monkeypatch.setattr(encoder, "encode", lambda texts: np.ones((len(texts), 4), np.float32))
    rng = random.Random(0)

    def table(mark):
        names = ("".join(rng.choices("bcdfghklm", k=rng.randint(4, 60))).title() + mark for _ in range(1600))
        return "name,friend\n" + "".join(f"{name},{next(names)}\n" for name in names)

    write("d/kept.csv", table("")), write("d/secret.csv", table("qzq")), write("d/tail.csv", table(""))
    quick.add("d")
    with KnowledgeBase() as other:  # which has the old pages in memory, and writes them again
        facts = other.facts()
        quick.add(write("d/secret.csv", "name,friend\nIda,Tom\n"))
        assert traces("qzq") == [] and quick.check() == []
        for base in (other, quick):
            base.add(write(f"{id(base)}.csv", table("")), extract=False)
    assert traces("qzq") == [] and {f for f in facts if "qzq" not in f.subject} < set(quick.facts())


def test_an_edit_and_an_upload_keep_no_replaced_words(quick, warm_models):
    upload_to("facthop.db", warm_models, {"ida.txt": "Ida Moss was born in Qwertyville."})
    assert "Qwertyville" in quick.set("Ida Moss", "born in", "York").edit.matched_values
    upload_to("facthop.db", warm_models, {"ida.txt": "Ida Moss was born in Hull."})
    assert traces("qwertyvil") == []


def test_erasing_that_was_interrupted_is_finished_by_the_next_add(quick, write, monkeypatch):
    def stop(store):
        raise KeyboardInterrupt

    quick.add(write("a.txt", "The code is zebrasecret."))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "purge_keywords", stop)
        quick.add(write("a.txt", "The code is redacted."))
    assert traces("zebrasecret") and quick.add("a.txt").unchanged and not traces("zebrasecret")


def test_a_base_that_another_program_put_in_wal_mode_is_erased_too(quick, write):
    quick.add(write("a.txt", "The code is zebrasecret."))
    with closing(sqlite3.connect("facthop.db")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    quick.add(write("a.txt", "The code is redacted."))
    assert traces("zebrasecret") == []


def test_thousands_of_purges_leave_the_keyword_index_sound():
    """SQLite before 3.41 calls an index damaged after 2,000 merges."""
    store = Store(Path(":memory:"))
    for number in range(2500):
        store.database.execute("INSERT INTO keywords (rowid, text) VALUES (?, 'owl')", number)
        store.purge_keywords()
    assert store.database.value("SELECT max(rowid) FROM keywords WHERE keywords MATCH 'owl'") == 2499
