"""After any sequence of changes, a base equals one built directly from the final documents and edits."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from facthop import InputError, KnowledgeBase
from facthop.models.choice import Models

MODELS = Models()
people, towns = st.sampled_from(["Ida Moss", "Tom Reyl"]), st.sampled_from(["Leeds", "York", "Hull"])
contents = st.one_of(
    st.builds("{} lives in {}.".format, people, towns),
    st.builds("name|town\n-|-\n{}|{}\n".format, people, towns),
)


def opened(path):
    kb = KnowledgeBase(path)
    kb._models = MODELS  # loaded once, to keep the test quick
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
            self.kb.add(self.folder, sync=True)
        else:
            self.kb.remove(path.name)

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
