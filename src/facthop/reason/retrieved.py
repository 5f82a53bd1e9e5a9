"""The `graph` and `ircot` reasoners: the graph network retrieves, and the answer is read from what it found.

`graph` retrieves once. `ircot` retrieves again with each thought. A chat model thinks and answers in its own
words; the built-in models cannot, so their thoughts are the planner's hops, read one at a time.
"""

from dataclasses import replace

from facthop.models.choice import Models
from facthop.models.protocols import Thinker
from facthop.reason.evidence import Evidence
from facthop.reason.finder import Finder
from facthop.reason.judge import Judge
from facthop.reason.lookup import answer_by_lookups
from facthop.records import Answer
from facthop.retrieve.graph import GraphSearch
from facthop.text import terms

_READ_AT_ONCE = 5
_POOL = 10
_MOST_THOUGHTS = 4
_SHORT_ANSWER = 6  # words
_GROUNDED_SHARE = 0.6
_SURE = 0.9  # a chat model gives no probability
_BLIND_GUESS = 0.001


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
        self._ranks = self._search(question)

    def _search(self, text: str) -> dict[int, int]:
        return {found.passage: rank for rank, found in enumerate(self._graph.rank(text, _POOL))}

    def after(self, thought: str) -> list[int]:
        if self._grows and thought not in self._asked:
            self._asked.append(thought)
            new = self._search(thought)
            self._ranks = new | {passage: min(rank, new.get(passage, rank)) for passage, rank in self._ranks.items()}
        return sorted(self._ranks, key=self._ranks.__getitem__)[:_POOL]

    def evidence(self, count: int) -> Evidence:
        """The best passages, and the edited and imported facts about what was asked."""
        view = self._graph.view
        passages = view.store.documents.passages(sorted(self._ranks, key=self._ranks.__getitem__)[:count]).values()
        names = [name.key for text in self._asked for name in view.names_in(text) if not name.is_nested]
        imported = [f for f in view.unsourced(names) if f.origin == "import" and view.store.database.in_scope(None)]
        near = view.log.near(names, " ".join(f"{passage.header} {passage.text}" for passage in passages))
        edited = view.log.facts(names) + [c.claim for c in view.log.live() if c in near]
        return Evidence(view.log, passages, edited + imported)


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
    if value and not any(terms(value) <= terms(line.in_context) for line in lines):
        lines += evidence.stating(value, question)
    steps = tuple(dict.fromkeys(step for line in lines for step in line.steps_for(value or "")))
    answer = Answer(question, (), 0.0, reasoner, 0.0, steps, " ".join(thoughts) or None)
    if not value:
        return replace(answer, note="The retrieved passages do not give it.")
    if evidence.is_overruled(value, lines):
        return replace(answer, steps=(), note="The passages give only a value that was retracted.")
    if not (any(cited) and _is_grounded(value, f"{question} {' '.join(line.in_context for line in lines)}")):
        unsupported = replace(answer, note="The model's answer does not stand in any words that it quoted.")
        return replace(unsupported, answers=(value,), confidence=_BLIND_GUESS) if guess else unsupported
    return replace(answer, answers=(value,), confidence=_SURE * sum(map(bool, cited)) / len(cited))


def _is_grounded(value: str, text: str) -> bool:
    wanted = terms(value) - terms("yes no")
    share = 1 if len(value.split()) <= _SHORT_ANSWER else _GROUNDED_SHARE
    return len(wanted & terms(text)) >= share * len(wanted)
