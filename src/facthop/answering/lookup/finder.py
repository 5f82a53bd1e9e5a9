"""One lookup: the stored facts first, then the passages, and all of it under the user's edits."""

from collections.abc import Iterator
from dataclasses import replace

from facthop.answering.lookup.calibrator import Calibrator, logistic
from facthop.answering.lookup.candidates import ReadValue
from facthop.answering.lookup.edited_values import overruled_by
from facthop.answering.lookup.findings import HOP_THRESHOLD, LIKELY, arrange
from facthop.answering.lookup.plan_filter import as_read
from facthop.answering.lookup.pool import Pool
from facthop.answering.lookup.reader import LookupReader
from facthop.answering.lookup.stored_facts import link_features
from facthop.answering.lookup.subjects import Subject, full_name, link_subject, named_words
from facthop.edits.arbiter import Arbiter
from facthop.edits.correction import Correction
from facthop.edits.links import Link, links_of
from facthop.edits.log import EditLog
from facthop.edits.overlay import Overlay
from facthop.edits.timeline import Timeline
from facthop.ingest.passage_views import view_of
from facthop.methods.kbevo.finding import Finding
from facthop.models.registry import Models
from facthop.plans import UNNAMED, Lookup
from facthop.records import Fact
from facthop.retrieval.hybrid_search import Search
from facthop.store.store import Store
from facthop.text.periods import without_time
from facthop.text.words import key, terms, words

Found = tuple[Finding, Correction | None]
"""A finding, and the correction that overrules it."""

_SURE = 0.85
_EXACT = 0.99
_EVEN = 0.5
_DOUBT = 0.1
_MAX_NEIGHBOURS = 8
_CONFIRMED = 4  # rows


class Finder:
    """Finds the values of a lookup.

    Without `search` it reads only passages that name the subject, at a cost that the base's size leaves alone. It
    favours the passages of the `pool`, and with a pool but no `search` it reads no others. With `trusts_facts`, an
    extracted fact answers as an imported one does, and passages are read only where none is sure.
    """

    def __init__(
        self,
        store: Store,
        log: EditLog,
        search: Search | None,
        models: Models,
        calibrator: Calibrator,
        pool: Pool | None = None,
        *,
        trusts_facts: bool = False,
    ) -> None:
        self._pool, self._trusts_facts, self._calibrator = pool, trusts_facts, calibrator
        self._store, self._log, self._search, self._models = store, log, search, models

    def find(self, lookup: Lookup) -> list[Finding]:
        """The lookup's values, likeliest first.

        A document need not repeat its own date. So a hop that names a time, and finds nothing of that time, is asked
        without it, and the dates of the documents choose.
        """
        timeline = self._pool.timeline if self._pool else Timeline(self._store, self._models)
        arbiter = Arbiter(self._store, self._models, timeline := timeline.for_hop(lookup.question))
        found, undated = self._find(lookup, arbiter), without_time(lookup.question)
        is_found = any(f.probability >= LIKELY and timeline.covers_time_asked(f.steps[0]) for f in found[:1])
        if is_found or undated == lookup.question or not (timeline.asked and self._pool and self._pool.is_dated):
            return found
        again = self._find(replace(lookup, subject=without_time(lookup.subject), question=undated), arbiter)
        for best in again[:1]:
            is_then = best.steps[0].source and best.steps[0].source.date.startswith(timeline.asked)
            if is_then or (best.replaces and not timeline.is_yet_to_come(best.steps[0])):
                return again
        is_too_late = all(timeline.is_yet_to_come(finding.steps[0]) for finding in found)
        return [] if again and again[0].replaces and is_too_late else found

    def _find(self, lookup: Lookup, arbiter: Arbiter) -> list[Finding]:
        findings: list[Finding] = []
        for name, is_meant in self._log.identity.senses(lookup.subject):
            with self._store.database.scoped(is_meant):
                found = list(self._corrected(lookup.about(name), arbiter))
            is_namesake = key(name) not in self._log.identity.names(lookup.subject)
            findings += [f for f in found if not (is_namesake and f.link and f.is_edit and f.link.starts_at(name))]
        findings = [replace(f, value=self._log.identity.meaning(f.value, f.document)) for f in findings]
        findings = [f for f in findings if all(arbiter.timeline.admits(step.source) for step in f.steps[:1])]
        return arrange(findings, self._relation_of(lookup, findings), arbiter)

    def _relation_of(self, lookup: Lookup, findings: list[Finding]) -> str:
        """The relation's name.

        As a stored fact words it where there is one, so that `ask` and `conflicts` weigh the same words.
        """
        likely = {(f.steps[0].source, key(f.value)) for f in findings if f.probability >= LIKELY}
        stored = self._store.facts.about(self._log.identity.names(lookup.subject)) if len(likely) > 1 else []
        worded = (f.relation for f in stored if any((source, key(f.value)) in likely for source in f.sources))
        is_named = lookup.relation != UNNAMED and key(lookup.relation) not in key(lookup.subject)
        return next(worded, lookup.relation if is_named else lookup.question)

    def _corrected(self, lookup: Lookup, arbiter: Arbiter) -> Iterator[Finding]:
        for finding, correction in self._found(lookup, arbiter):
            if correction is None:
                yield finding
            elif (new := self._log.successor(correction)) and correction.had(finding.value) and finding.is_valid:
                yield _from_link(Link(new, backwards=False), finding.probability)
        # What the documents say of a superseded value, they now say of the new one.
        for correction in self._log.giving(lookup.subject):
            for old in correction.old_values:
                for finding, overruling in self._found(lookup.about(old), arbiter):
                    if overruling == correction and correction.fact and not correction.had(finding.value):
                        yield _from_link(Link(correction.fact, backwards=True), finding.probability)

    def _found(self, lookup: Lookup, arbiter: Arbiter) -> list[Found]:
        subject = link_subject(self._store, self._log, lookup.subject)
        stored = self._stored(subject)
        found = self._linked(lookup, subject, stored)
        if all(finding.probability < HOP_THRESHOLD for finding, _ in found):
            found += self._one_link_further(lookup, [finding for finding, correction in found if not correction])
        sure = [finding for finding, correction in found if finding.probability >= _SURE and not correction]
        if any(self._trusts_facts or finding.is_edit for finding in sure) or not self._store.documents.any():
            return found
        retrieved = self._pool.after(lookup.question) if self._pool else None
        reader = LookupReader(self._store, self._models, lookup, subject, stored, retrieved, arbiter)
        found = self._confirmed(found, lookup, stored, reader)
        is_whole = bool(self._pool and lookup.question == as_read(self._pool.question))
        for candidates in reader.rounds(
            self._search, is_whole=is_whole, only_pool=bool(self._pool and not self._search)
        ):
            for candidate in candidates:
                finding = self._read(candidate, reader)
                overruling = overruled_by(self._log, self._models.relations, candidate, finding.value, lookup, subject)
                if self._log.corrections and not overruling and (not self._pool or self._pool.is_edited(reader.last)):
                    probability = reader.under_edits(Overlay(self._log), candidate.value)
                    finding = replace(finding, probability=min(finding.probability, probability))
                found.append((finding, overruling))
            if any(finding.probability >= LIKELY and not correction for finding, correction in found):
                break
        return found

    def _confirmed(
        self, found: list[Found], lookup: Lookup, stored: list[tuple[int | None, Fact]], reader: LookupReader
    ) -> list[Found]:
        """Rows' facts are doubted if the question has words that the rows lack, and the reader finds no answer."""
        links = (f.link for f, correction in found if f.link and f.probability >= HOP_THRESHOLD and not correction)
        likely = {link.fact for link in links if not link.backwards}
        numbers = [number for number, fact in stored if number and fact in likely]
        rows = list(self._store.documents.passages(numbers[:_CONFIRMED]).values())
        is_covered = terms(lookup.question) <= terms(" ".join(view_of(row).text for row in rows))
        if not rows or is_covered or reader.read(rows).no_answer < _SURE:
            return found
        return [
            (
                replace(f, probability=f.probability * _DOUBT)
                if f.document and f.link and f.link.fact in likely
                else f,
                c,
            )
            for f, c in found
        ]

    def _stored(self, subject: Subject) -> list[tuple[int | None, Fact]]:
        edits = [(None, fact) for fact in self._log.facts(subject.names)]
        return [*self._store.facts.touching(subject.names), *edits]

    def _one_link_further(self, lookup: Lookup, near: list[Finding]) -> Iterator[Found]:
        """The values of the subject's neighbours.

        A graph may hold a step that the question leaves out. The value may be a neighbour's, so it is a guess.
        """
        for first in [f for f in near if f.link and not f.link.backwards and not f.document][:_MAX_NEIGHBOURS]:
            subject = link_subject(self._store, self._log, first.value)
            for then, correction in self._linked(lookup.about(first.value), subject, self._stored(subject)):
                if then.link and not then.link.backwards and not correction:
                    yield Finding(then.value, then.probability / 2, first.steps + then.steps, is_valid=False), None

    def _linked(self, lookup: Lookup, subject: Subject, stored: list[tuple[int | None, Fact]]) -> list[Found]:
        stored = [(number, fact) for number, fact in stored if self._trusts_facts or fact.origin != "text"]
        places = [(number, link) for number, fact in stored for link in links_of([fact], subject.names)]
        places = [(number, link) for number, link in places if link.fact.state == "asserted"]
        all_features = link_features([link for _, link in places], lookup, self._models)
        narrowing = named_words(lookup.question) - set(words(f"{lookup.subject} {lookup.relation}"))
        asked, weights = terms(lookup.question), self._calibrator.links
        found, overlaps = [], []
        for (number, link), features in zip(places, all_features, strict=True):
            probability = _EXACT if link.is_exactly(lookup) else min(logistic(weights, features), _SURE)
            context = self._context(number, link.fact) if probability > _DOUBT else link.fact.relation
            is_narrower = not narrowing <= set(words(context))
            if link.fact.origin == "edit" and probability < _EVEN and self._store.documents.any():
                probability /= 2  # an edit outranks what is read, so one of another relation must not pass for a hop
            found.append(_from_link(link, probability * (_DOUBT if is_narrower else 1)))
            overlaps.append(len(asked & terms(context)) if number and link.fact.origin != "text" else None)
        # Of several rows, those whose other cells fit the question best.
        most = max((n for f, n in zip(found, overlaps, strict=True) if n and f.probability >= LIKELY), default=0)
        return [
            (
                replace(f, probability=f.probability / 2) if n is not None and n < most else f,
                self._log.against(link.fact),
            )
            for f, n, (_, link) in zip(found, overlaps, places, strict=True)
        ]

    def _context(self, passage: int | None, fact: Fact) -> str:
        rows = self._store.documents.passages([passage]).values() if passage else ()
        return next((view_of(row).text for row in rows), f"{fact.subject} {fact.relation} {fact.value}")

    def _read(self, candidate: ReadValue, reader: LookupReader) -> Finding:
        """The finding for a candidate. A lone first name or surname becomes the one full name that fits."""
        value, steps, is_valid = candidate.value, candidate.steps, reader.is_valid(candidate)
        full = candidate.probability >= _DOUBT and full_name(self._store, value, candidate.view.passage)
        if full and not self._log.identity.are_apart(value, full[0]) and self._models.answerer.are_same(value, full[0]):
            value = full[0]
            steps += () if any(step.source == full[1].source for step in steps) else (full[1],)
        probability = candidate.probability * (1 if is_valid else _DOUBT)
        return Finding(value, probability, steps, is_valid, is_member=candidate.is_member, context=candidate.view.text)


def _from_link(link: Link, probability: float) -> Finding:
    return Finding(link.value, probability, (link.step,), link=link)
