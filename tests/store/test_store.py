import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from facthop import KnowledgeBase, StoreError
from facthop.models import hub
from facthop.store import database
from facthop.store.entities import Entities


def sql(statement, path="facthop.db"):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("kind", ["text", "one byte", "another database", "newer"])
def test_a_file_that_is_not_ours_or_newer_is_refused_untouched(facthop, write, built, kind):
    if kind == "newer":
        shutil.copy(built, "facthop.db")
        sql("PRAGMA user_version = 99")
    elif kind == "another database":
        sql("CREATE TABLE accounts (name)")
    else:
        write("facthop.db", "x" if kind == "one byte" else "my diary\n" * 50)
    before = Path("facthop.db").read_bytes()
    done = facthop("add", write("a.md", "Hello."), status=1)
    assert ("upgrade facthop" if kind == "newer" else "not a facthop knowledge base") in done.stderr
    assert Path("facthop.db").read_bytes() == before


def test_a_migration_is_all_or_nothing(orla, monkeypatch):
    facts, released = orla.facts(), list(database.MIGRATIONS)
    monkeypatch.setattr(database, "MIGRATIONS", [*released, "CREATE TABLE later (a);\nNONSENSE;\n"])
    with pytest.raises(StoreError):
        KnowledgeBase()
    assert sql("PRAGMA user_version") == [(len(released),)]
    monkeypatch.setattr(database, "MIGRATIONS", [*released, "CREATE TABLE later (a);\n"])
    with KnowledgeBase() as migrated:
        assert (migrated.info()["format"], migrated.facts()) == (len(released) + 1, facts)


def test_a_failed_update_leaves_the_old_document_whole(kb, write, monkeypatch):
    kb.add(write("t.csv", "name,town\nIda,Leeds\n"), extract=False)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(Entities, "put", interrupt)
    with pytest.raises(KeyboardInterrupt):
        kb.add(write("t.csv", "name,town\nIda,York\n"), extract=False)
    assert [fact.value for fact in kb.facts()] == ["Leeds"]
    assert kb.check() == []


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("UPDATE documents SET text = replace(text, 'Leeds', 'Derby')", "differs from the document"),
        ("UPDATE facts SET value = 'Nobody' WHERE value = 'Owen Pike'", "does not state"),
        ("DELETE FROM vectors WHERE passage = 1", "no vector"),
    ],
)
def test_check_finds_damage(orla, facthop, damage, reason):
    assert facthop("check", "--json").rows == [{"ok": True, "problems": []}]
    sql(damage)
    assert reason in facthop("check", status=1).stdout


def test_another_encoder_embeds_the_base_again(orla, facthop):
    # A copy of another BERT model in a folder, so that the test needs no further download.
    shutil.copytree(hub.fetch(hub.RANKER), "other")
    before = sql("SELECT vector FROM vectors ORDER BY passage")
    done = facthop("search", "bees", "--encoder", "other", "--retriever", "dense", "--json")
    assert "Embedding it again" in done.stderr and len(done.rows[0]["results"]) == 5
    after = sql("SELECT vector FROM vectors ORDER BY passage")
    assert len(after) == len(before) and not set(after) & set(before)
    assert orla.info()["encoder"] == str(Path("other").resolve())
    assert "Embedding" not in facthop("search", "bees").stderr


def test_dense_search_equals_plain_cosine_ranking(orla):
    from facthop.ingest.passage_views import view_of
    from facthop.models.registry import Models

    hits = orla.search("who looks after insects", k=99, retriever="dense")
    encoder = Models().encoder(hub.ENCODER.name)
    plain = [encoder.encode([view_of(hit.passage).text, "who looks after insects"]) for hit in hits]
    scores = [hit.score for hit in hits]
    assert len(hits) == orla.info()["passages"] and scores == sorted(scores, reverse=True)
    assert np.allclose(scores, [passage @ question for passage, question in plain], atol=1e-3)
