"""The passages that the graph retriever finds for one question."""

from collections.abc import Sequence
from functools import cached_property

from facthop.reason.evidence import Evidence
from facthop.records import Fact, Passage
from facthop.retrieve.graph import GraphSearch
from facthop.text import contains, key, terms

POOL = 10

_FACTS_A_HOP = 20


class Pool:
    """It searches when first needed. One that `grows` searches again for each hop or thought; scores of different
    searches do not compare, so a passage keeps its best rank."""

    def __init__(self, graph: GraphSearch, question: str, *, grows: bool = False) -> None:
        self._graph, self._grows, self._asked = graph, grows, [question]
        self.view, self.question = graph.view, question
        self._scope = graph.view.store.database.present_scope()  # a lookup narrows it, to one of two namesakes

    @cached_property
    def _ranks(self) -> dict[int, int]:
        return self._search(self.question)

    def _search(self, text: str) -> dict[int, int]:
        with self._scope():
            return {found.passage: rank for rank, found in enumerate(self._graph.rank(text, POOL))}

    def after(self, thought: str) -> list[int]:
        if self._grows and thought not in self._asked:
            self._asked.append(thought)
            new = self._search(thought)
            self._ranks = new | {passage: min(rank, new.get(passage, rank)) for passage, rank in self._ranks.items()}
        return self._best()

    def _best(self) -> list[int]:
        return sorted(self._ranks, key=self._ranks.__getitem__)[:POOL]

    def passages(self, count: int) -> list[Passage]:
        found = self.view.store.documents.passages(best := self._best()[:count])
        return [found[number] for number in best if number in found]

    def _names(self) -> list[str]:
        return [name.key for text in self._asked for name in self.view.names_in(text) if not name.is_nested]

    def is_edited(self, passages: list[Passage]) -> bool:
        """Whether an edit is about anything that the question or these passages name."""
        log, text = self.view.log, _text_of(passages)
        if not log.edits:
            return False
        is_named = any(contains(f"{self.question} {text}", name) for name in log.names)
        return is_named or Evidence(log, passages, ()).hides_a_line

    def evidence(self, passages: list[Passage], subjects: Sequence[str] = ()) -> Evidence:
        """These passages, and the edited and imported facts about the subjects and what was asked."""
        view, names = self.view, [*subjects, *self._names()]
        near = view.log.near(names, _text_of(passages))
        edited = view.log.facts(names) + [c.claim for c in view.log.live() if c in near]
        return Evidence(view.log, passages, edited + self._imported(names, passages))

    def _imported(self, names: list[str], passages: list[Passage]) -> list[Fact]:
        """Two hops from what was asked, and one from what the passages are about; those most like it first."""
        view, wanted = self.view, terms(" ".join(self._asked))
        found: dict[Fact, None] = {}
        for _ in range(2):
            facts = view.log.in_force(f for _, f in view.store.facts.touching(names) if f.origin == "import")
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
