"""The knowledge base as the `query` tool sees it: a graph of facts, and tables."""

from facthop.agent.base import BaseGraph
from facthop.edits.log import EditLog
from facthop.store.store import Store
from facthop.tables.catalogue import Catalogue


class BaseWithTables(BaseGraph):
    def __init__(self, store: Store, log: EditLog) -> None:
        super().__init__(store, log)
        self.catalogue = Catalogue(store, log)
