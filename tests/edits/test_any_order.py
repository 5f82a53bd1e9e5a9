"""After any sequence of changes, a base equals one built directly from the final documents and edits, and has lost no
text that the user did not remove or replace."""

import json
import shutil
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from server_helpers import upload_to

from facthop import InputError, KnowledgeBase
from facthop.models.registry import Models

MODELS = Models()
people, towns = st.sampled_from(["Ida Moss", "Tom Reyl"]), st.sampled_from(["Leeds", "York", "Hull"])
contents = st.one_of(
    st.builds("{} lives in {}.".format, people, towns),
    st.builds("name|town\n-|-\n{}|{}\n".format, people, towns),
)


def opened(path):
    kb = KnowledgeBase(path)
    kb._engine.models = MODELS  # loaded once, to keep the test quick
    return kb


def state(kb, export):
    kb.export_graph(export)
    ranked = [(hit.passage.text, hit.corrected) for hit in kb.search("Where does Ida Moss live?", k=9)]
    answer = kb.ask("In which town does Ida Moss live?")
    counts = {name: kb.info()[name] for name in ("documents", "passages", "entities", "facts", "edits")}
    return export.read_text(), kb.facts(), kb.conflicts(), ranked, answer.answers, answer.steps, counts, kb.check()


class Changes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary = TemporaryDirectory()
        self.root = Path(self.temporary.name)
        self.folder = self.root / "docs"
        self.folder.mkdir()
        self.kb = opened(self.root / "changed.db")
        self.edits = []

    @rule(name=st.sampled_from("abc"), content=contents)
    def add_or_change(self, name, content):
        (self.folder / f"{name}.md").write_text(content)
        self.kb.add(self.folder)

    @precondition(lambda self: any(self.folder.iterdir()))
    @rule(data=st.data(), by_sync=st.booleans())
    def remove(self, data, by_sync):
        path = data.draw(st.sampled_from(sorted(self.folder.iterdir())))
        path.unlink()
        if by_sync:
            self.kb.add(self.folder, sync=True, force=True)
        else:
            self.kb.remove(path.name)

    @rule(name=st.sampled_from(["docs", "papers"]), parent=st.sampled_from("xy"))
    def move_the_folder(self, name, parent):
        (self.root / parent).mkdir(exist_ok=True)
        self.folder = self.folder.rename(self.root / parent / name)
        self.kb.add(self.folder)

    @rule(person=people, town=towns, old=st.none() | towns)
    def set(self, person, town, old):
        self.edits.append(self.kb.set(person, "town", town, replaces=old).edit.id)

    @precondition(lambda self: self.kb.facts())
    @rule(data=st.data())
    def retract(self, data):
        self.edits.append(self.kb.retract(data.draw(st.sampled_from(self.kb.facts())).id).edit.id)

    @rule(action=st.sampled_from(["merge", "split"]))
    def merge_or_split(self, action):
        try:
            self.edits.append(getattr(self.kb, action)("Ida Moss", "Tom Reyl").edit.id)
        except InputError as error:
            assert "does not know" in str(error)

    @precondition(lambda self: self.edits)
    @rule(data=st.data())
    def undo(self, data):
        self.edits.remove(self.kb.undo(data.draw(st.sampled_from(self.edits))).id)

    def teardown(self):
        with self.temporary, self.kb, opened(self.root / "direct.db") as direct:
            assert [edit.id for edit in self.kb.history()] == self.edits
            changed = state(self.kb, self.root / "changed.jsonl")
            edits = [line for line in changed[0].splitlines() if json.loads(line)["type"] == "edit"]
            (self.root / "edits.jsonl").write_text("\n".join(edits))
            direct.import_graph(self.root / "edits.jsonl")
            direct.add(self.folder)
            assert state(direct, self.root / "direct.jsonl") == changed


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=25, stateful_step_count=14)

file_names = st.sampled_from(["a.txt", "b.txt", "sub/a.txt"])
folder_names = st.sampled_from(["notes", "papers"])


class Slips(RuleBasedStateMachine):
    """Folders of the same few names come, go and are uploaded. Each file is a `note`, with a text like no other's."""

    def __init__(self):
        super().__init__()
        self.temporary = TemporaryDirectory()
        self.root, self.numbers = Path(self.temporary.name), count()
        self.kb = opened(self.root / "base.db")
        self.folders = []
        self.owed = {}  # for each note, the text that the base must hold
        self.texts_of = {}  # every text that each note has had

    def write(self, path, is_edit=False):
        number = next(self.numbers)
        note = self.note(path.read_text()) if path.exists() else number
        body = path.read_text() if is_edit else " ".join(f"w{number}x{n}" for n in range(5))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{body} v{number}")
        self.texts_of.setdefault(note, set()).add(path.read_text())

    def note(self, text):
        return next(note for note, texts in self.texts_of.items() if text in texts)

    def files(self, folder):
        return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.txt"))}

    def stored(self):
        return [document.text for document in self.kb.documents()]

    def add(self, folder, **options):
        report = self.kb.add(folder, extract=False, **options)
        self.owed |= {self.note(text): text for text in self.files(folder).values()}
        return report

    def new_place(self, name):
        (parent := self.root / str(next(self.numbers))).mkdir()
        return parent / name

    def pick(self, data):
        return data.draw(st.sampled_from(self.folders))

    @rule(name=folder_names, files=st.sets(file_names, min_size=1), sync=st.booleans())
    def add_another_folder(self, name, files, sync):
        self.folders.append(folder := self.new_place(name))
        for file in sorted(files):
            self.write(folder / file)
        assert len(self.add(folder, sync=sync).added) == len(files)

    @precondition(lambda self: self.folders)
    @rule(data=st.data(), name=file_names, is_edit=st.booleans())
    def change(self, data, name, is_edit):
        path = (folder := self.pick(data)) / name
        self.write(path, is_edit and path.exists())
        self.add(folder)

    @precondition(lambda self: self.folders)
    @rule(data=st.data(), name=folder_names, in_place=st.booleans(), sync=st.booleans())
    def move_or_rename(self, data, name, in_place, sync):
        self.folders.remove(old := self.pick(data))
        self.folders.append(old.rename(old.with_name(name) if in_place else self.new_place(name)))
        report = self.add(self.folders[-1], sync=sync)
        assert not (report.added or report.removed)

    @precondition(lambda self: self.folders)
    @rule(data=st.data())
    def unplug(self, data):
        self.folders.remove(folder := self.pick(data))
        folder.rename(self.new_place("away"))

    @precondition(lambda self: self.folders)
    @rule(data=st.data(), force=st.booleans())
    def empty_and_sync(self, data, force):
        self.folders.remove(folder := self.pick(data))
        texts = set(self.files(folder).values())
        shutil.rmtree(folder)
        folder.mkdir()
        try:
            self.add(folder, sync=True, force=force)
        except InputError as error:
            assert not force and "--force" in str(error)
        else:
            assert force
            self.owed = {note: text for note, text in self.owed.items() if text not in texts}

    @precondition(lambda self: self.folders)
    @rule(data=st.data(), name=folder_names)
    def upload_a_folder_again(self, data, name):
        files = {f"{name}/{file}": text for file, text in self.files(self.pick(data)).items()}
        upload_to(self.root / "base.db", MODELS, files)

    @rule(names=st.sets(st.sampled_from(["a.txt", "notes/a.txt", "notes/b.txt"]), min_size=1), then_edit=st.booleans())
    def upload_others(self, names, then_edit):
        folder = self.new_place("sent")
        for name in sorted(names):
            self.write(folder / name)
        assert len(upload_to(self.root / "base.db", MODELS, self.files(folder)).added) == len(names)
        if then_edit:
            self.write(path := folder / max(names), is_edit=True)
            assert len(upload_to(self.root / "base.db", MODELS, {path.name: path.read_text()}).updated) == 1
        self.owed |= {self.note(text): text for text in self.files(folder).values()}

    @invariant()
    def nothing_is_lost(self):
        assert set(self.owed.values()) <= set(self.stored())

    def teardown(self):
        with self.temporary, self.kb:
            assert self.kb.check() == []


TestSlips = Slips.TestCase
TestSlips.settings = settings(max_examples=15, stateful_step_count=12)
