"""The `graph` and `ircot` reasoners: the graph network retrieves, and the answer is read from what it found.

`graph` retrieves once. `ircot` retrieves again with each thought. A chat model thinks and answers in its own
words; the built-in models cannot, so their thoughts are the planner's hops, read one at a time.
"""

from dataclasses import replace

from facthop.models.choice import Models
from facthop.models.protocols import Thinker
from facthop.reason.evidence import Evidence, bears_out
from facthop.reason.finder import Finder
from facthop.reason.findings import BLIND_GUESS
from facthop.reason.judge import Judge
from facthop.reason.lookup import answer_by_lookups
from facthop.records import Answer, Fact, Passage
from facthop.retrieve.graph import GraphSearch
from facthop.text import key, terms

_READ_AT_ONCE = 5
_POOL = 10
_MOST_THOUGHTS = 4
_FACTS_A_HOP = 20
_SURE = 0.9  # a chat model gives no probability


def answer_from_graph(
    question: str, reasoner: str, graph: GraphSearch, models: Models, judge: Judge, *, guess: bool
) -> Answer:
    pool = _Pool(graph, question, grows=reasoner == "ircot")
    if models.thinker:
        return _by_thinking(question, reasoner, pool, models.thinker, guess)
    finder = Finder(graph.view.store, graph.view.log, None, models, judge, pool.after)
    answer = answer_by_lookups(question, models.planner.plan, finder.find, judge.threshold, guess=guess)
    return replace(answer, reasoner=reasoner)


class _Pool:
    """The passages retrieved so far. Scores of different searches do not compare, so each keeps its best rank."""

    def __init__(self, graph: GraphSearch, question: str, *, grows: bool) -> None:
        self._graph, self._grows, self._asked = graph, grows, [question]
        self._scope = graph.view.store.database.present_scope()  # a lookup narrows it, to one of two namesakes
        self._ranks = self._search(question)

    def _search(self, text: str) -> dict[int, int]:
        with self._scope():
            return {found.passage: rank for rank, found in enumerate(self._graph.rank(text, _POOL))}

    def after(self, thought: str) -> list[int]:
        if self._grows and thought not in self._asked:
            self._asked.append(thought)
            new = self._search(thought)
            self._ranks = new | {passage: min(rank, new.get(passage, rank)) for passage, rank in self._ranks.items()}
        return self._best()

    def _best(self) -> list[int]:
        return sorted(self._ranks, key=self._ranks.__getitem__)[:_POOL]

    def evidence(self, count: int) -> Evidence:
        """The best passages, and the edited and imported facts about what was asked."""
        view = self._graph.view
        passages = list(view.store.documents.passages(self._best()[:count]).values())
        names = [name.key for text in self._asked for name in view.names_in(text) if not name.is_nested]
        near = view.log.near(names, " ".join(f"{passage.header} {passage.text}" for passage in passages))
        edited = view.log.facts(names) + [c.claim for c in view.log.live() if c in near]
        return Evidence(view.log, passages, edited + self._imported(names, passages))

    def _imported(self, names: list[str], passages: list[Passage]) -> list[Fact]:
        """Two hops from what was asked, and one from what the passages are about; those most like it first."""
        view, wanted = self._graph.view, terms(" ".join(self._asked))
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


def _by_thinking(question: str, reasoner: str, pool: _Pool, thinker: Thinker, guess: bool) -> Answer:
    thoughts: list[str] = []
    for _ in range(_MOST_THOUGHTS if reasoner == "ircot" else 0):
        thought, is_final = thinker.think(question, pool.evidence(_POOL).shown, thoughts)
        if not thought or thought in thoughts:
            break
        thoughts.append(thought)
        if is_final:
            break
        pool.after(thought)
    evidence = pool.evidence(_POOL if thoughts else _READ_AT_ONCE)
    value, quotes = thinker.conclude(question, evidence.shown, thoughts)
    cited = [evidence.quoted_by(quote) for quote in quotes]
    lines = list(dict.fromkeys(line for found in cited for line in found))
    steps = tuple(dict.fromkeys(step for line in lines for step in line.steps_for(value or "")))
    answer = Answer(question, (), 0.0, reasoner, 0.0, steps, " ".join(thoughts) or None)
    if not value:
        return replace(answer, note="The retrieved passages do not give it.")
    if not bears_out(lines, value, question):
        unsupported = replace(answer, note="The model's answer does not stand in any words that it quoted.")
        return replace(unsupported, answers=(value,), confidence=BLIND_GUESS) if guess else unsupported
    return replace(answer, answers=(value,), confidence=_SURE * sum(map(bool, cited)) / len(cited))
