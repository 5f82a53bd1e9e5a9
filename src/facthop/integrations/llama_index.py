"""A LlamaIndex retriever."""

import asyncio
from collections.abc import Sequence

from facthop.errors import install_command

try:
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
except ImportError as error:
    raise ImportError(f"This retriever needs LlamaIndex. Run `{install_command('llama-index')}`.") from error

from facthop.integrations._passages import passages
from facthop.knowledge_base import KnowledgeBase

__all__ = ["FacthopRetriever"]

_NOT_FOR_MODELS = ["start", "end", "score", "is_corrected"]


class FacthopRetriever(BaseRetriever):  # type: ignore[misc]
    """`FacthopRetriever(KnowledgeBase("team.db"))`. The other arguments are those of `KnowledgeBase.search`."""

    def __init__(
        self, kb: KnowledgeBase, *, k: int = 5, retriever: str | None = None, only: Sequence[str] = ()
    ) -> None:
        super().__init__()
        self._kb, self._options = kb, (k, retriever, only)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(id_=name, text=text, metadata=about, excluded_llm_metadata_keys=_NOT_FOR_MODELS),
                score=about["score"],
            )
            for name, text, about in passages(self._kb, query_bundle.query_str, *self._options)
        ]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
