"""Which document a file is: after moves, beside namesakes, when uploaded, and when its kind changes."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest
from server_helpers import upload_to

from facthop import InputError, KnowledgeBase, Rename

BOOKS = "name,price\nTides,£12\nMoors,£8\nSalt,£15\n"
LEEDS, YORK, EGGS = "Ida Moss was born in Leeds.", "Ida Moss was born in York.", "Shopping list: eggs."
TWO = [{"title": "A", "text": "Ida was born in Leeds."}, {"title": "B", "text": "Tom was born in Hull."}]


def texts(kb):
    assert kb.check() == []
    return {document.name: document.text for document in kb.documents()}


@pytest.fixture
def send(quick, warm_models):
    return partial(upload_to, "facthop.db", warm_models)


@pytest.mark.parametrize("flags", [["--sync"], []])
def test_a_renamed_folder_is_recognised(quick, facthop, write, flags):
    quick.add(write("shop/books.csv", BOOKS).parent)
    quick.split("Tides", "Tides (novel)", documents=["books.csv"])
    shutil.move("shop", "shop-2024")
    assert "Renamed shop/books.csv to shop-2024/books.csv" in facthop("add", "shop-2024", *flags).stdout
    assert list(texts(quick)) == list(quick.history()[0].documents) == ["shop-2024/books.csv"]
    assert len(quick.facts(relation="price")) == 3


@pytest.mark.parametrize("other", [EGGS, "The board chose York."])
@pytest.mark.parametrize("sync", [False, True])
def test_another_folder_of_the_same_name_replaces_nothing(quick, write, other, sync):
    quick.add(write("work/notes/todo.txt", "The board chose Leeds.").parent)
    shutil.move("work", "unplugged")
    report = quick.add(write("home/notes/todo.txt", other).parent, sync=sync)
    assert texts(quick) == {"notes/todo.txt": "The board chose Leeds.", "home/notes/todo.txt": other}
    assert bool(report.ambiguous) == (other != EGGS)


def test_a_file_in_common_does_not_make_two_folders_one(quick, write):
    for place, todo in (("work", LEEDS), ("home", EGGS)):
        write(f"{place}/notes/licence.txt", "All rights reserved.")
        quick.add(write(f"{place}/notes/todo.txt", todo).parent, sync=True)
        shutil.move(place, f"{place}-away")
    assert sorted(texts(quick).values()) == sorted(["All rights reserved.", LEEDS, EGGS])


def test_a_folder_that_moved_and_changed_ends_as_if_added_afresh(quick, write):
    files = {"a.txt": "Wrens nest low.", "sub/b.txt": "Owls hoot.", "c.csv": BOOKS, "edited.txt": LEEDS}
    for name, content in (files | {"deleted.txt": EGGS, "lines.jsonl": [*TWO, {"title": "C", "text": "Sea."}]}).items():
        write(f"old/shop/{name}", content)
    quick.add("old/shop")
    shutil.move("old/shop", "store")
    write("store/edited.txt", YORK)
    write("store/lines.jsonl", [*TWO, {"title": "C", "text": "Sky."}])
    Path("store/deleted.txt").unlink()
    assert quick.add("store").updated == ("store/edited.txt", "C") and EGGS in texts(quick).values()
    assert quick.add("store", sync=True).removed == ("shop/deleted.txt",)
    with KnowledgeBase("afresh.db") as afresh:
        afresh.add("store", extract=False)
        assert texts(quick) == texts(afresh)


def test_a_sync_recognises_a_renamed_folder_whose_only_file_was_edited(quick, write):
    quick.add(write("shop/books.csv", BOOKS).parent)
    shutil.move("shop", "shop-2024")
    write("shop-2024/books.csv", BOOKS + "Reeds,£9\n")
    assert quick.add("shop-2024", sync=True).updated == tuple(texts(quick)) == ("shop-2024/books.csv",)


def test_a_renamed_file_takes_its_new_title_and_a_copy_is_another_document(quick, write):
    quick.add(write("d/draft.csv", BOOKS).parent)
    shutil.move("d/draft.csv", "d/final.csv")
    assert quick.add("d", dry_run=True).renamed == (Rename("d/draft.csv", "d/final.csv"),)
    assert quick.add("d").renamed and [(d.name, d.title) for d in quick.documents()] == [("d/final.csv", "final")]
    assert quick.add(shutil.copytree("d", "copy")).added == ("copy/final.csv",)


def test_an_imported_base_knows_its_folder_but_not_a_namesake(quick, write):
    write("d/same.txt", "Owls hoot."), write("d/edited.txt", LEEDS), write("d/other.txt", "The board chose Leeds.")
    quick.add("d")
    quick.export_graph("backup.jsonl")
    write("d/edited.txt", YORK), write("d/other.txt", EGGS)
    with KnowledgeBase("restored.db") as restored:
        restored.import_graph("backup.jsonl")
        restored.add("d", extract=False)
        assert sorted(texts(restored).values()) == sorted(["Owls hoot.", YORK, EGGS, "The board chose Leeds."])


@pytest.mark.parametrize("sync", [False, True])
def test_a_file_whose_kind_changes_leaves_nothing_stale(quick, write, sync):
    table = [{"name": "X", "age": 3}, {"name": "Y", "age": 4}]
    for rows, names in ((TWO, ["A", "B"]), (table, ["n/d.jsonl"]), (TWO, ["A", "B"])):
        quick.add(write("n/d.jsonl", rows).parent, sync=sync)
        assert list(texts(quick)) == names
    assert quick.add(write("n/d.jsonl", '{"name": "X"}\n{"na').parent, sync=sync).problems
    assert list(texts(quick)) == ["A", "B"]


def test_a_file_that_becomes_a_folder_is_synced_away(quick, write):
    write("d/a.txt", "Owls hoot.")
    quick.add(write("d/plan", LEEDS).parent)
    Path("d/plan").unlink()
    assert quick.add(write("d/plan/one.txt", EGGS).parents[1], sync=True).removed == ("d/plan",)


def test_a_changed_file_that_is_uploaded_alone_updates_its_document(quick, send):
    send({"people/ida.txt": LEEDS, "shops/ida.txt": EGGS})
    assert send({"ida.txt": LEEDS}).unchanged == ("uploads/people/ida.txt",)
    report = send({"ida.txt": YORK})
    assert texts(quick) == {"uploads/people/ida.txt": YORK, "uploads/shops/ida.txt": EGGS} and not report.ambiguous


@pytest.mark.parametrize("choice", [{"replaces": "b/ida.txt"}, {}])
def test_an_upload_that_fits_two_documents_leaves_the_choice_to_the_caller(quick, send, choice):
    send({"a/ida.txt": LEEDS, "b/ida.txt": YORK})
    [unclear] = send({"ida.txt": (hull := "Ida Moss was born in Hull.")}).ambiguous
    assert (unclear.name, unclear.documents) == ("uploads/ida.txt", ("uploads/a/ida.txt", "uploads/b/ida.txt"))
    send({"ida.txt": hull}, **choice)
    assert list(texts(quick).values()) == ([LEEDS, hull] if choice else [LEEDS, YORK, hull])


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("minutes.txt", "The board chose Leeds.", EGGS),
        (
            "minutes.md",
            "# March\n\nThe board met at ten and chose Leeds.",
            "# April\n\nThe board met at ten and chose Leeds.",
        ),
        ("sales.csv", BOOKS, "name,price\nTides,£3\nMoors,£4\nSalt,£5\n"),
        ("data.jsonl", json.dumps({"text": LEEDS}), json.dumps({"text": EGGS})),
    ],
)
def test_an_unrelated_upload_replaces_its_namesake_only_by_force(quick, send, name, first, second):
    send({name: first})
    before = texts(quick)
    assert send({name: second}).ambiguous and len(both := texts(quick)) == 2 and before.items() <= both.items()
    send({name: second}, force=True)
    assert texts(quick) == dict(zip(before, set(both.values()) - set(before.values()), strict=True))


def test_naming_one_of_a_files_documents_does_not_replace_them_all(quick, send, write):
    quick.add(write("c.jsonl", TWO))
    with pytest.raises(InputError, match="one of a JSON file's documents"):
        send({"a.txt": EGGS}, replaces="A")


def test_a_folder_that_is_uploaded_again_under_a_new_name_is_not_doubled(quick, send):
    send({"shop/books.csv": BOOKS, "shop/ida.txt": LEEDS})
    report = send({"shop-2024/books.csv": BOOKS, "shop-2024/ida.txt": YORK})
    assert report.unchanged == ("uploads/shop/books.csv",)
    assert [unclear.documents for unclear in report.ambiguous] == [("uploads/shop/ida.txt",)]


def test_an_upload_updates_a_folders_document_only_if_the_file_there_agrees(quick, send, write):
    quick.add(write("notes/ida.txt", LEEDS).parent)
    assert send({"ida.txt": write("notes/ida.txt", YORK).read_text()}).updated == ("notes/ida.txt",)
    assert quick.add("notes").unchanged == ("notes/ida.txt",)
    assert send({"ida.txt": LEEDS}).ambiguous and texts(quick) == {"notes/ida.txt": YORK, "uploads/ida.txt": LEEDS}


def test_a_sync_of_an_empty_folder_needs_force(quick, facthop, write):
    write("notes/a.txt", LEEDS), write("notes/b.txt", "Tom Reyl was born in Hull.")
    quick.add("notes")
    shutil.move("notes", "away"), Path("notes").mkdir()
    said = facthop("add", "notes", "--sync", status=1).stderr
    assert "notes/a.txt, notes/b.txt" in said and "--force" in said and len(texts(quick)) == 2
    assert "Removed notes/a.txt\nRemoved notes/b.txt" in facthop("add", "notes", "--sync", "--force").stdout
    assert texts(quick) == {}


def test_a_refused_sync_changes_nothing_and_judges_each_folder_by_itself(quick, write):
    for number in range(9):
        write(f"{'small' if number < 3 else 'large'}/{number}.txt", f"Note {number}.")
    quick.add(["small", "large"])
    before = texts(quick)
    Path("small/0.txt").unlink(), Path("small/1.txt").unlink(), write("small/2.txt", "Another drive's.")
    with pytest.raises(InputError, match="small: syncing would remove 2 of its 3"):
        quick.add(["large", "small"], sync=True)
    preview = quick.add("small", sync=True, dry_run=True)
    assert texts(quick) == before and len(preview.removed) == 2 and "--force" in preview.warnings[0].reason


@pytest.mark.parametrize("path", ["d", "d/c.jsonl"])
def test_a_truncated_json_file_needs_force_too(quick, write, path):
    quick.add(write("d/c.jsonl", TWO).parent)
    write("d/c.jsonl", "")
    with pytest.raises(InputError, match="--force"):
        quick.add(path, sync=True)
    assert quick.add(path, sync=True, force=True).removed == ("A", "B")


def test_a_sync_follows_links_that_were_cut_but_spares_an_unmounted_folder(quick, write):
    for name in ("n/a", "n/b", "n/c", "cut/d", "drive/e", "file", "own/f"):
        write(f"{name}.txt", f"About {name}.")
    quick.add("own")
    for target in ("cut", "drive", "file.txt", "own"):
        Path("n", target).symlink_to(f"../{target}")
    quick.add("n")
    Path("n/cut").unlink(), Path("n/own").unlink(), Path("file.txt").unlink(), shutil.move("drive", "away")
    assert quick.add("n", sync=True).removed == ("n/cut/d.txt", "n/file.txt")
