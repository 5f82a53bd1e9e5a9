"""The passages that the graph retriever finds for one question."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property

from facthop.answering.lookup.excerpts import LinesInForce
from facthop.edits.arbiter import Arbiter
from facthop.edits.correction import Correction
from facthop.edits.log import EditLog
from facthop.edits.overlay import Overlay, unedited_lines
from facthop.edits.passages import applying
from facthop.edits.relevance import is_relevant
from facthop.edits.timeline import Timeline
from facthop.models.registry import Models
from facthop.records import Fact, Hit, Passage
from facthop.retrieval.graph_search import Found, GraphSearch
from facthop.retrieval.graph_view import GraphView
from facthop.store.store import Store
from facthop.text.words import contains, key, terms

POOL = 10
SHOWN = 6
"""How many passages of a search a policy is shown."""

_FACTS_A_HOP = 20


class Pool:
    """The search results of one question.

    It searches when first needed. One that `grows` searches again for each hop or thought; scores of different searches
    do not compare, so a passage keeps its best rank.
    """

    def __init__(
        self,
        store: Store,
        log: EditLog,
        graph: GraphSearch,
        models: Models,
        question: str,
        *,
        grows: bool = False,
        as_of: str = "",
    ) -> None:
        self.timeline = Timeline(store, models, question, as_of)
        self.arbiter = Arbiter(store, models, self.timeline)
        self.store, self.log, self._models, self.question = store, log, models, question
        self._graph, self._grows, self._asked = graph, grows, [question]
        self._found: dict[str, list[Found]] = {}
        self._scope = store.database.present_scope()  # a lookup narrows it, to one of two namesakes

    @property
    def view(self) -> GraphView:
        return self._graph.view

    def under(self, log: EditLog, graph: GraphSearch) -> "Pool":
        """A new pool for the same question, with other edits and their retriever."""
        return Pool(self.store, log, graph, self._models, self.question, grows=self._grows, as_of=self.timeline.as_of)

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return self._search(self.question)

    def _search(self, text: str) -> dict[int, int]:
        if text not in self._found:
            with self._scope():
                self._found[text] = self._graph.rank(text, POOL)
        return {found.passage: rank for rank, found in enumerate(self._found[text])}

    def hits(self, text: str, count: int) -> list[Hit]:
        """The best passages for any words. Each search is made once."""
        passages = self.store.documents.passages(list(self._search(text)))
        hits = (Hit(passages[found.passage], found.score) for found in self._found[text] if found.passage in passages)
        return [hit for hit in hits if self.timeline.admits_any(hit.passage)][:count]

    def after(self, thought: str) -> list[int]:
        if self._grows and thought not in self._asked:
            self._asked.append(thought)
            new = self._search(thought)
            self._ranks = new | {passage: min(rank, new.get(passage, rank)) for passage, rank in self._ranks.items()}
        return self._best()

    def _best(self) -> list[int]:
        return sorted(self._ranks, key=self._ranks.__getitem__)[:POOL]

    @cached_property
    def _is_relevant(self) -> Callable[[Correction], bool]:
        return cache(lambda correction: is_relevant(self.question, correction, self._models.relations))

    @cached_property
    def is_dated(self) -> bool:
        """Whether any of the question's best passages has a date."""
        return any(hit.passage.date for hit in self.hits(self.question, SHOWN))

    def is_near_edit(self, passage: Passage) -> bool:
        """Whether an edit that bears on the question is about anything that it or the passage names, or hides one of
        the passage's lines."""
        if not self.log.edits:
            return False
        text = f"{self.question} {_text_of([passage])}"
        if any(map(self._is_relevant, self.log.touching(text))):
            return True
        is_renamed = any(contains(text, name) for name in self.log.identity.edited_names)
        return is_renamed or len(Overlay(self.log).lines(passage)) < len(unedited_lines(passage))

    def is_edited(self, passages: list[Passage]) -> bool:
        """Whether an edit that bears on the question changes the words of any of them."""
        return any(self._is_relevant(correction) for passage in passages for correction in applying(self.log, passage))

    def bearing(self, facts: list[Fact]) -> list[Fact]:
        """Without the edits that the question does not bear on."""
        live = {correction.claim: correction for correction in self.log.live()}
        return [fact for fact in facts if fact not in live or self._is_relevant(live[fact])]

    def evidence(self, passages: list[Passage], subjects: Sequence[str] = ()) -> LinesInForce:
        """These passages, and the edited and imported facts about the subjects and what was asked."""
        return LinesInForce(
            self.log, self.timeline, passages, self.bearing(self.facts(" ; ".join(self._asked), passages, subjects))
        )

    def facts(self, asked: str, passages: list[Passage], subjects: Sequence[str] = ()) -> list[Fact]:
        """The edits of what these words, subjects and passages name, then the imported facts near them."""
        log, names = self.log, [*subjects, *(n.key for n in self._graph.view.names_in(asked) if not n.is_nested)]
        near = log.near(names, _text_of(passages))
        edited = log.facts(names) + [correction.claim for correction in log.live() if correction in near]
        return list(dict.fromkeys(edited + self._imported(asked, names, passages)))

    def _imported(self, asked: str, names: list[str], passages: list[Passage]) -> list[Fact]:
        """Two hops from what was asked, and one from what the passages are about; those most like it first."""
        wanted = terms(asked)
        found: dict[Fact, None] = {}
        for _ in range(2):
            facts = self.log.in_force(f for _, f in self.store.facts.touching(names) if f.origin == "import")
            new = sorted(
                (f for f in facts if f not in found), key=lambda f: -len(wanted & terms(f"{f.relation} {f.value}"))
            )
            found |= dict.fromkeys(new[:_FACTS_A_HOP])
            names = [key(end) for fact in found for end in (fact.subject, fact.value)] + [
                key(p.title) for p in passages
            ]
        return list(found)


def _text_of(passages: list[Passage]) -> str:
    return " ".join(f"{passage.header} {passage.text}" for passage in passages)
