"""Works out which stored subjects, relations and values the words of a `set` mean."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from facthop.edits.arbiter import agree
from facthop.edits.corrected_sentences import STATED
from facthop.edits.correction import BACKWARDS, same_wording
from facthop.edits.links import Link, links_of
from facthop.edits.log import EditLog
from facthop.ingest.fact_verification import odds_of
from facthop.ingest.names import without_kind
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.records import Edit, Fact
from facthop.store.store import Store
from facthop.text.values import as_date, parse_value
from facthop.text.words import STOP_WORDS, has_digit, key, words

_SAME_RELATION = 0.7
_SYNONYM = 0.8
_UNRELATED = 0.2
_NEAR_BEST = 0.05
_PARTICIPLE_IN = re.compile(r"(?:is |was )?(\w+ed|born|made|held|kept|built) (?:in|at)")

ValueReader = Callable[[Lookup], str | None]
"""Gives the value that the documents' text has for a lookup, if there is one."""


class Resolver:
    """Matches edits with the base. With `force`, one that names its old value means every relation that has it."""

    def __init__(self, store: Store, log: EditLog, models: Models, read_value: ValueReader, *, force: bool) -> None:
        self._force = force
        self._store, self._log, self._models, self._read_value = store, log, models, read_value

    def of(self, edit: Edit) -> tuple[Edit, list[Fact]]:
        """The edit with what it matches filled in, and the facts in force about its subject."""
        links = links_in_force(self._store, self._log, edit.subject)
        meant = self._meant(edit, links)
        read = () if meant or edit.replaces else self._read(edit, edit.subject)
        for name in self._other_spellings(edit.subject):
            # "Saltby" is "the Saltby plant" if it has the same old value, or the only one.
            old = [edit.replaces] if edit.replaces else [*(link.value for link in meant), *read]
            more = links_in_force(self._store, self._log, name)
            agreeing = [link for link in self._meant(edit, more) if not old or any(agree(link.value, v) for v in old)]
            more_read = () if old or agreeing else self._read(edit, name)
            if agreeing or more_read or any(self._store.documents.with_phrases([name, value], 1) for value in old):
                edit = replace(edit, matched_subjects=(*edit.matched_subjects, name))
                links, meant, read = links + more, meant + agreeing, read + more_read
        relations = {BACKWARDS * link.backwards + link.fact.relation for link in meant if not _is_exact(link, edit)}
        keeps_others = edit.replaces is None and self._has_many(meant)
        edit = replace(edit, keeps_others=keeps_others, matched_relations=tuple(sorted(relations)), matched_values=read)
        return edit, [link.fact for link in links]

    def _other_spellings(self, subject: str) -> list[str]:
        """The name without a word for its kind, and the stored names that add one."""
        core = without_kind(subject)
        longer = [] if core != subject else self._store.facts.subjects_starting(core)
        names = {key(name): name for name in (core, *longer) if key(without_kind(name)) == key(core)}
        return [
            name
            for known, name in names.items()
            if known != key(subject) and not self._log.identity.are_apart(subject, name)
        ]

    def _meant(self, edit: Edit, links: list[Link]) -> list[Link]:
        """The links whose relation the edit's wording means."""
        links = [link for link in links if link.fact.state == "asserted"]
        if edit.replaces is not None:
            links = [link for link in links if agree(link.value, edit.replaces)]
            if self._force:
                return links
        exact = [link for link in links if _is_exact(link, edit)]
        # Two columns of one table are two relations, however alike their names.
        taken = {place for link in exact for place in _places(link)}
        others = [
            link for link in links if link not in exact and (link.fact.origin == "text" or not _places(link) & taken)
        ]
        if edit.replaces is None:  # "born in York" is no new date of birth
            others = [link for link in others if has_digit(link.value) == has_digit(edit.value)]
        if not others:
            return exact
        scores = self._models.relations.similarity(edit.relation, [(o.fact.relation, o.backwards) for o in others])
        least = _SYNONYM if exact else max(max(scores) - _NEAR_BEST, _UNRELATED if edit.replaces else _SAME_RELATION)
        like = ((link, score) for link, score in zip(others, scores, strict=True) if score >= least)
        return exact + [link for link, score in like if score >= _SAME_RELATION or self._supports(edit, link)]

    def _supports(self, edit: Edit, link: Link) -> bool:
        """Whether a fact of a less like relation still states the edit's: a managing director is no sales manager."""
        fact = link.fact
        as_sentence = f"{fact.subject}, {fact.relation}: {fact.value}."
        quotes = [source.quote for source in fact.sources[:1] if fact.origin == "text"]
        claim = edit.subject, edit.relation, link.value
        return any(odds_of(self._models, text, *claim) >= STATED for text in (as_sentence, *quotes))

    def _has_many(self, links: list[Link]) -> bool:
        """Whether one place gives several values, here or as a rule."""
        stated = [link for link in links if link.fact.origin != "edit"]
        relations = {link.fact.relation for link in stated if not link.backwards}
        return any(map(self._store.facts.is_many_valued, relations)) or any(
            _places(one) & _places(other)
            and one.fact.relation == other.fact.relation
            and not agree(one.value, other.value)
            for one, other in pairwise(stated)
        )

    def _read(self, edit: Edit, subject: str) -> tuple[str, ...]:
        """The old value, where it stands only in the text."""
        value = self._read_value(Lookup(edit.relation, subject, _question(edit, subject)))
        return () if value is None or agree(value, edit.value) else (value,)


def _question(edit: Edit, subject: str) -> str:
    """The question for the old value. It must be good English: "based in what?" can get a person."""
    if placed := _PARTICIPLE_IN.fullmatch(edit.relation):
        return f"{'When was' if as_date(parse_value(edit.value)) else 'Where is'} {subject} {placed[1]}?"
    if set(words(edit.relation)[-1:]) & STOP_WORDS:
        return f"{subject} {edit.relation} what?"
    return f"What is the {edit.relation} of {subject}?"


def links_in_force(store: Store, log: EditLog, subject: str) -> list[Link]:
    """The facts that have the subject at either end."""
    names = log.identity.names(subject) | log.identity.written_as(subject)
    facts = log.in_force(fact for _, fact in store.facts.touching(names))
    return links_of(facts + log.facts(names), names)


def _is_exact(link: Link, edit: Edit) -> bool:
    return not link.backwards and same_wording(link.fact.relation, edit.relation)


def _places(link: Link) -> set[str]:
    """The documents that state it; "" stands for the imports."""
    return {source.document for source in link.fact.sources} or ({""} if link.fact.origin == "import" else set())
