"""Checks an edit and logs it."""

from dataclasses import replace
from difflib import get_close_matches

from facthop.build.mentions import unqualified, without_kind
from facthop.correcting.meaning import Meaning, links_in_force
from facthop.edits.correction import same_wording
from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.ids import is_fact_id
from facthop.models.choice import Models
from facthop.reason.calibrator import Calibrator
from facthop.records import Edit, EditReport, Fact
from facthop.store.store import Store
from facthop.text import key, storable

_TYPING_SLIP = 0.8


class Editor:
    def __init__(self, store: Store, log: EditLog, models: Models, calibrator: Calibrator) -> None:
        self._store, self._log, self._models, self._calibrator = store, log, models, calibrator

    def set(self, subject: str, relation: str, value: str, replaces: str | None, *, is_new: bool) -> EditReport:
        subject, relation, value = _text(subject, "subject"), _text(relation, "relation"), _text(value, "value")
        subject = subject if is_new else self._known(subject, "Add --new if it is a new subject.", may_be_new=True)
        edit = Edit(0, "set", subject, relation, value, None if replaces is None else _text(replaces, "old value"))
        with self._store.database.transaction(writing=False):
            edit, before = Meaning(self._store, self._log, self._models, self._calibrator).of(edit)
        return self._logged(edit, before)

    def retract(self, fact_id: str) -> EditReport:
        fact_id = fact_id.strip()
        if not is_fact_id(fact_id):
            raise InputError(f"{fact_id!r} is not a fact's id. Copy one from `facthop facts` or from an answer.")
        own = next((fact for fact in self._log.facts() if fact.id == fact_id), None)
        if not own and any(edit.fact_id == fact_id for edit in self._log.edits):
            raise InputError(f"{fact_id} is retracted already. `facthop history` lists the edits.")
        stored = self._store.facts.get(fact_id)
        before = [link.fact for link in links_in_force(self._store, self._log, stored.subject)] if stored else []
        report = self._logged(Edit(0, "retract", fact_id=fact_id), before)
        return replace(report, superseded=(own,) if own else report.superseded, kept=())

    def merge(self, name: str, other: str) -> EditReport:
        name, other = (self._known(_text(given, "name"), "", may_be_new=False) for given in (name, other))
        return self._logged(Edit(0, "merge", name, value=_different(name, other)), [])

    def split(self, name: str, other: str, documents: tuple[str, ...]) -> EditReport:
        name, other = _text(name, "name"), _different(name, _text(other, "name"))
        for given in (name,) if documents else (name, other):
            self._known(given, "For a namesake, name its documents with --document.", may_be_new=False)
        for document in documents:
            with self._store.database.scoped({document}.__contains__):
                if not self._store.documents.with_phrases([name], 1):
                    raise InputError(f"{document} does not mention {name}. `facthop search` finds those that do.")
        return self._logged(Edit(0, "split", name, value=other, documents=documents), [])

    def undo(self, edit_id: int | None) -> Edit:
        edit = next((edit for edit in reversed(self._log.edits) if edit_id in (None, edit.id)), None)
        if edit is None:
            which = "" if edit_id is None else f" {edit_id}"
            raise InputError(f"There is no edit{which} to undo. `facthop history` lists the edits.")
        self._store.edits.delete(edit.id)
        return edit

    def _logged(self, edit: Edit, before: list[Fact]) -> EditReport:
        with self._store.database.transaction():
            edit = self._store.edits.append(edit)
            made = [found for found in EditLog(self._store).corrections if found.edit.id == edit.id]
            for correction in made:
                facts = list(dict.fromkeys(self._store.facts.get(fact.id) or fact for fact in before))
                superseded = tuple(fact for fact in facts if correction.supersedes(fact))
                others = (fact for fact in facts if correction.has_relation(fact) and fact not in superseded)
                kept = tuple(fact for fact in others if not same_wording(fact.value, edit.value))
                return EditReport(edit, superseded, tuple(correction.sources), kept)
        return EditReport(edit)

    def _known(self, name: str, remedy: str, *, may_be_new: bool) -> str:
        """The name, in full if it is a lone first name or surname that only one entity has."""
        store = self._store
        full = {key(unqualified(row[0])): unqualified(row[0]) for row in store.entities.with_part(name)}
        if may_be_new and len(full) == 1 and not store.facts.about([key(name)]):
            return next(iter(full.values()))
        edited = [named for edit in self._log.edits for named in (edit.subject, edit.value) if named]
        if (
            (may_be_new and store.entities.is_known(without_kind(name)))
            or store.entities.is_known(name)
            or store.documents.with_phrases([name], 1)
            or key(name) in map(key, edited)
        ):
            return name
        spellings = {key(known): known for known in sorted([*store.entities.all_names(), *edited], reverse=True)}
        close = [spellings[found] for found in get_close_matches(key(name), spellings, cutoff=_TYPING_SLIP)]
        if close or not may_be_new:
            hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else "`facthop facts` lists the names."
            raise InputError(f"The base does not know {name!r}. {hint} {remedy}".strip())
        return name


def _text(given: str, role: str) -> str:
    if not given.strip():
        raise InputError(f"The {role} is empty. Write it in quotation marks; `facthop retract` takes a fact away.")
    return storable(given).strip()


def _different(name: str, other: str) -> str:
    if key(name) == key(other):
        raise InputError(f"{name!r} and {other!r} are spellings of one name. Give two different names.")
    return other
