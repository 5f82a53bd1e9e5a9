"""The graph and the lookups that are built from a base, and kept until it changes."""

from functools import cached_property

from facthop.edits.log import EditLog
from facthop.methods.g_reasoner.node_texts import CachedEncoder
from facthop.methods.kbevo.phases import TwoPhase
from facthop.methods.kbevo.reasoner import Lookups
from facthop.methods.kg_agent.tables.store import BaseWithTables
from facthop.models import hub
from facthop.models.registry import Models
from facthop.records import Progress
from facthop.store.store import Store
from facthop.store.vector_cache import cache_beside


class Views:
    """The derived views of one state and one scope of the file, each made when it is first needed."""

    def __init__(self, store: Store, log: EditLog, models: Models, progress: Progress) -> None:
        self._store, self._log, self._models, self._progress = store, log, models, progress
        self._paper: Lookups | None = None

    @cached_property
    def graph(self) -> BaseWithTables:
        return BaseWithTables(self._store, self._log)

    def paper_lookups(self, phases: TwoPhase) -> Lookups:
        if self._paper is None:
            encoder = self._models.encoder(hub.ENCODER.name)
            saved = CachedEncoder(encoder, cache_beside(self._store.database.path), self._progress)
            self._paper = Lookups.of_paper(self._log.all_facts(), phases, saved.encode, encoder.encode)
        return self._paper
