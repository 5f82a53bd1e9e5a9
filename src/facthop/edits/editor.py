"""Checks an edit and logs it."""

from dataclasses import replace
from difflib import get_close_matches

from facthop.edits.answers import own_answer
from facthop.edits.corrected_sentences import judge_new_sentences, judged
from facthop.edits.correction import same_wording
from facthop.edits.log import EditLog, named_by
from facthop.edits.resolution import Resolver, ValueReader, links_in_force
from facthop.errors import InputError
from facthop.ingest.names import unqualified, without_kind
from facthop.models.registry import Models
from facthop.records import Edit, EditReport, Fact
from facthop.store.store import Store
from facthop.text.ids import is_fact_id, short_id
from facthop.text.words import key, storable

_TYPO = 0.8


class Editor:
    def __init__(self, store: Store, log: EditLog, models: Models, read_value: ValueReader) -> None:
        self._store, self._log, self._models, self._read_value = store, log, models, read_value

    def set(self, given: Edit, *, is_new: bool, force: bool, dry_run: bool) -> EditReport:
        """Log a `set`. `given` has the user's words, and in `fact_id` any fact or hop that they correct."""
        subject, relation, value = (_text(getattr(given, part), part) for part in ("subject", "relation", "value"))
        replaces = None if given.replaces is None else _text(given.replaces, "old value")
        fact_id = None if given.fact_id is None else self._checked_id(given.fact_id)
        wrong = self._fact(fact_id) if fact_id else None
        if wrong and same_wording(wrong.subject, subject):
            if same_wording(wrong.relation, relation):
                fact_id, replaces = None, wrong.value
        elif not is_new:
            subject = self._known(subject, "Add --new if it is a new subject.", may_be_new=True)
        with self._store.database.transaction(writing=False):
            resolver = Resolver(self._store, self._log, self._models, self._read_value, force=force)
            edit, before = resolver.of(Edit(0, "set", subject, relation, value, replaces, fact_id))
        return self._logged(edit, before, force=force, dry_run=dry_run, typed=given.subject)

    def retract(self, fact_id: str, *, force: bool, dry_run: bool) -> EditReport:
        return self._logged(Edit(0, "retract", fact_id=self._checked_id(fact_id)), [], force=force, dry_run=dry_run)

    def answer(self, question: str, right: str | None, wrong: str | None) -> EditReport:
        if right is None and not wrong:
            raise InputError("The answer is unknown already, so there is nothing to mark wrong. Give the right one.")
        value, replaces = ("", _text(wrong or "", "answer")) if right is None else (_text(right, "answer"), None)
        return self._logged(Edit(0, "answer", question.strip(), value=value, replaces=replaces), [])

    def _checked_id(self, fact_id: str) -> str:
        if not is_fact_id(fact_id := fact_id.strip()):
            raise InputError(f"{fact_id!r} is not a fact's id. Copy one from `facthop facts` or from an answer.")
        if given := next((e for e in self._log.edits if e.action == "answer" and own_answer(e).id == fact_id), None):
            raise InputError(f"That is your own answer. Undo edit {given.id}, or correct the answer again.")
        is_own = any(fact.id == fact_id for fact in self._log.facts())
        if not is_own and any(short_id(edit.fact_id or "") == short_id(fact_id) for edit in self._log.edits):
            raise InputError(f"{fact_id} is retracted already. `facthop history` lists the edits.")
        return short_id(fact_id) if self._store.facts.get(short_id(fact_id)) else fact_id

    def _fact(self, fact_id: str) -> Fact | None:
        return next((fact for fact in self._log.facts() if fact.id == fact_id), None) or named_by(self._store, fact_id)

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
        described = self._log.described(edit)
        self._store.edits.delete(edit.id)
        self._follow_names(edit)
        return described

    def _follow_names(self, edit: Edit) -> None:
        """After a merge or a split, judge the sentences that come within the reach of earlier edits."""
        if edit.action in ("merge", "split"):
            judge_new_sentences(self._store, EditLog(self._store), self._models)

    def _logged(
        self, edit: Edit, before: list[Fact], *, force: bool = False, dry_run: bool = False, typed: str = ""
    ) -> EditReport:
        """Log the edit and report on it. `before` are the facts in force about its subject, which the user `typed`."""
        store = self._store
        with store.database.transaction(writing=False):
            log = EditLog(store, [edit])
            edit = judged(edit, log.made_by(log.edits[-1]), self._models, force=force)
            report = self._report(EditLog(store, [edit]), before, typed or edit.subject)
        if not dry_run:
            with store.database.transaction():
                edit = store.edits.append(edit)
            self._follow_names(edit)
        return replace(report, edit=replace(report.edit, id=edit.id))

    def _report(self, log: EditLog, before: list[Fact], typed: str) -> EditReport:
        """The report on the last edit of the log."""
        edit = log.edits[-1]
        made, named = log.made_by(edit), self._fact(edit.fact_id) if edit.fact_id else None
        before = (
            before + [link.fact for link in links_in_force(self._store, self._log, named.subject)] if named else before
        )
        facts = list(dict.fromkeys(self._store.facts.get(fact.id) or fact for fact in before))
        superseded = [fact for fact in facts if any(correction.supersedes(fact) for correction in made)]
        superseded += [named] if named and named not in superseded else []
        left = (fact for fact in facts for c in made if c.fact and c.has_relation(fact) and fact not in superseded)
        given = {(key(typed), key(edit.relation)), *([(key(named.subject), key(named.relation))] if named else [])}
        return EditReport(
            log.described(edit),
            tuple(superseded),
            tuple(dict.fromkeys(source for correction in made for source in correction.sources)),
            tuple(fact for fact in left if not same_wording(fact.value, edit.value)),
            tuple(fact for fact in superseded if (key(fact.subject), key(fact.relation)) not in given),
            tuple(dict.fromkeys(source for correction in made for source in correction.spared)),
        )

    def _known(self, name: str, remedy: str, *, may_be_new: bool) -> str:
        """The name, in full if it is the first name or surname of just one person."""
        store = self._store
        full = {key(unqualified(row[0])): unqualified(row[0]) for row in store.entities.with_part(name)}
        if may_be_new and len(full) == 1 and not store.facts.about([key(name)]):
            [whole] = full.values()
            if self._models.kind_of(whole) == "person":
                return whole
            is_alone = any(store.entities.passages([key(name)], as_topic=top, limit=1) for top in (True, False))
            if not is_alone and key(name) not in self._log.names:
                raise InputError(f"The base knows {name!r} only as part of a name. Did you mean {whole!r}? {remedy}")
        edited = [named for edit in self._log.edits for named in (edit.subject, edit.value) if named]
        if (
            (may_be_new and store.entities.is_known(without_kind(name)))
            or store.entities.is_known(name)
            or store.documents.with_phrases([name], 1)
            or key(name) in map(key, edited)
        ):
            return name
        spellings = {key(known): known for known in sorted([*store.entities.all_names(), *edited], reverse=True)}
        close = [spellings[found] for found in get_close_matches(key(name), spellings, cutoff=_TYPO)]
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
