"""A LangChain retriever."""

from typing import Any

from facthop.errors import install_command

try:
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
except ImportError as error:
    raise ImportError(f"This retriever needs LangChain. Run `{install_command('langchain')}`.") from error

from facthop.integrations._passages import passages
from facthop.knowledge_base import KnowledgeBase

__all__ = ["FacthopRetriever"]


class FacthopRetriever(BaseRetriever):  # type: ignore[misc]
    """`FacthopRetriever(kb=KnowledgeBase("team.db"))`. The other fields are those of `KnowledgeBase.search`."""

    kb: KnowledgeBase
    k: int = 5
    retriever: str | None = None
    only: tuple[str, ...] = ()

    def _get_relevant_documents(self, query: str, *, run_manager: Any) -> list[Document]:
        found = passages(self.kb, query, self.k, self.retriever, self.only)
        return [Document(text, id=name, metadata=about) for name, text, about in found]
