"""Decides how `auto` takes what was typed: as a question, as an open request, or as a computation over a table."""

from collections.abc import Callable
from typing import Literal

from facthop.models.classifiers.requests import Request
from facthop.models.registry import Models
from facthop.store.store import Store

Route = Literal["question", "request", "program"]


def request_in(question: str, models: Models) -> Request:
    return models.requests.of(question, wants_prose=models.kinds.of(question) == "explanation")


def routes_for(
    question: str, request: Request, store: Store, models: Models, can_compute: Callable[[str], bool]
) -> list[Route]:
    """The routes to try, in order.

    Words that no document has together are a question first. A chat model reads its own way to a profile or a
    procedure. A table may compute what only sounds like a request for prose, such as the difference of two prices.
    """
    routes: list[Route] = ["question"]
    is_own = models.policy and request.form in ("profile", "steps")
    if request.form not in ("question", "foreign") and not is_own:
        is_loose = request.form == "profile" and not _is_named(" ".join(request.subjects), store)
        routes.insert(is_loose, "request")
    sounds_open = request.form in ("profile", "difference") or models.kinds.of(question) == "explanation"
    return ["program", *routes] if not models.policy and sounds_open and can_compute(question) else routes


def _is_named(words: str, store: Store) -> bool:
    return store.entities.is_known(words) or bool(store.documents.with_phrases([words], 1))
