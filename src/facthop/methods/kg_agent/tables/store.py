"""The knowledge base as the `query` tool sees it: a graph of facts, and tables."""

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.tables.catalogue import Catalogue
from facthop.store.store import Store


class BaseWithTables(BaseGraph):
    def __init__(self, store: Store, log: EditLog) -> None:
        super().__init__(store, log)
        self.catalogue = Catalogue(store, log)
