"""Sends each hop of a plan to what can answer it: a check, an explanation, or a lookup of one value."""

from facthop.build.views import view_of
from facthop.models.choice import Models
from facthop.plans import Lookup
from facthop.reason.checks import check
from facthop.reason.evidence import Evidence
from facthop.reason.explaining import explain
from facthop.reason.finder import Finder
from facthop.reason.findings import Finding
from facthop.reason.judge import Judge
from facthop.reason.planning import wants_explanation
from facthop.reason.pool import Pool
from facthop.reason.subjects import link_subject
from facthop.retrieve.search import Search

_FROM_POOL = 6
_PASSAGES = 3


class Hops:
    """Without `search`, it reads only the pool. Unless it `explains`, a "why" in a hop gets a short value."""

    def __init__(self, pool: Pool, search: Search | None, models: Models, judge: Judge, *, explains: bool) -> None:
        self._pool, self._search, self._models, self._judge, self._explains = pool, search, models, judge, explains
        self._store, self._log = pool.store, pool.log
        self._found: dict[Lookup, list[Finding]] = {}

    def find(self, lookup: Lookup) -> list[Finding]:
        if lookup not in self._found:
            self._found[lookup] = self._find(lookup)
        return self._found[lookup]

    def _find(self, lookup: Lookup) -> list[Finding]:
        if lookup.is_check:
            return self._check(lookup)
        if self._explains and wants_explanation(lookup.question):
            return explain(lookup.question, self._evidence(lookup, ()), self._store, self._models, self._judge)
        return Finder(self._store, self._log, self._search, self._models, self._judge, self._pool).find(lookup)

    def _check(self, lookup: Lookup) -> list[Finding]:
        """Under each name that the subject has, in the documents where that name means it."""
        findings: list[Finding] = []
        for name, is_meant in self._log.identity.senses(lookup.subject):
            with self._store.database.scoped(is_meant):
                subject, own = link_subject(self._store, self._log, name), lookup.about(name)
                findings += check(own, subject, self._evidence(own, subject.names), self._models, self._judge)
        return sorted(findings, key=lambda finding: (not finding.sound, -finding.probability))

    def _evidence(self, lookup: Lookup, subjects: tuple[str, ...]) -> Evidence:
        """From the question's best passages and the hop's own, the most relevant first."""
        numbers = self._pool.after(lookup.question)[:_FROM_POOL]
        numbers += [number for number, _ in self._search.rank(lookup.question, _PASSAGES)] if self._search else []
        found = self._store.documents.passages(list(dict.fromkeys(numbers))).values()
        passages = [passage for passage in found if self._store.database.in_scope(passage.document)]
        scores = self._models.ranker.score(lookup.question, [view_of(passage).text for passage in passages])
        best = sorted(range(len(passages)), key=lambda place: -scores[place])[:_PASSAGES]
        return self._pool.evidence([passages[place] for place in best], subjects)
