"""What the retrievers share."""

from collections.abc import Sequence
from threading import Lock
from typing import Any

from facthop.knowledge_base import KnowledgeBase

# The frameworks call from several threads, and a base serves one at a time.
_ONE_AT_A_TIME = Lock()


def passages(
    kb: KnowledgeBase, question: str, k: int, retriever: str | None, only: Sequence[str]
) -> list[tuple[str, str, dict[str, Any]]]:
    """The hits, each as its id, its text under the user's corrections, and its metadata."""
    with _ONE_AT_A_TIME:
        hits = kb.search(question, k=k, retriever=retriever, only=only)
    return [
        (
            f"{hit.passage.document}#{hit.passage.start}",
            hit.corrected or hit.passage.text,
            {name: getattr(hit.passage, name) for name in ("document", "title", "start", "end", "page")}
            | {"section": hit.passage.header, "score": hit.score, "is_corrected": hit.corrected is not None},
        )
        for hit in hits
    ]
