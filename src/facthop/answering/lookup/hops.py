"""Sends each hop of a plan to what can answer it: a check, an explanation, or a lookup of one value."""

from facthop.answering.lookup.calibrator import Calibrator
from facthop.answering.lookup.excerpts import LinesInForce
from facthop.answering.lookup.explanations import explain
from facthop.answering.lookup.finder import Finder
from facthop.answering.lookup.pool import Pool
from facthop.answering.lookup.subjects import link_subject
from facthop.answering.lookup.yes_no import check
from facthop.ingest.passage_views import view_of
from facthop.methods.kbevo.finding import Finding
from facthop.models.registry import Models
from facthop.plans import Lookup
from facthop.retrieval.hybrid_search import Search

_FROM_POOL = 6
_PASSAGES = 3


class Hops:
    """Answers the hops of one question, each once.

    Without `search`, it reads only the pool. Unless the question wants an explanation, no hop gets one.
    """

    def __init__(self, pool: Pool, search: Search | None, models: Models, calibrator: Calibrator) -> None:
        self._pool, self._search, self._models, self._calibrator = pool, search, models, calibrator
        self._store, self._log = pool.store, pool.log
        self._found: dict[Lookup, list[Finding]] = {}

    def find(self, lookup: Lookup) -> list[Finding]:
        if lookup not in self._found:
            self._found[lookup] = self._find(lookup)
        return self._found[lookup]

    def _find(self, lookup: Lookup) -> list[Finding]:
        if lookup.is_check:
            return self._check(lookup)
        kinds = map(self._models.kinds.of, (self._pool.question, lookup.question))
        if self._store.documents.any() and set(kinds) == {"explanation"}:
            return explain(lookup.question, self._evidence(lookup, ()), self._store, self._models)
        return Finder(self._store, self._log, self._search, self._models, self._calibrator, self._pool).find(lookup)

    def _check(self, lookup: Lookup) -> list[Finding]:
        """Under each name that the subject has, in the documents where that name means it."""
        findings: list[Finding] = []
        for name, is_meant in self._log.identity.senses(lookup.subject):
            with self._store.database.scoped(is_meant):
                subject, own = link_subject(self._store, self._log, name), lookup.about(name)
                findings += check(own, subject, self._evidence(own, subject.names), self._models)
        return sorted(findings, key=lambda finding: (not finding.is_valid, -finding.probability))

    def _evidence(self, lookup: Lookup, subjects: tuple[str, ...]) -> LinesInForce:
        """From the question's best passages and the hop's own, the most relevant first."""
        numbers = self._pool.after(lookup.question)[:_FROM_POOL]
        numbers += [number for number, _ in self._search.rank(lookup.question, _PASSAGES)] if self._search else []
        found = self._store.documents.passages(list(dict.fromkeys(numbers))).values()
        passages = [passage for passage in found if self._store.database.in_scope(passage.document)]
        scores = self._models.ranker.score(lookup.question, [view_of(passage).text for passage in passages])
        best = sorted(range(len(passages)), key=lambda place: -scores[place])[:_PASSAGES]
        return self._pool.evidence([passages[place] for place in best], subjects)
