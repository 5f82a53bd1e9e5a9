"""Makes up training questions from a base, with no language model: from its facts, and from its shared names."""

import random

from facthop.evaluate.questions import Paragraph
from facthop.retrieval.graph_view import GraphView, Name
from facthop.text.words import STOP_WORDS, key
from facthop.train.g_reasoner.sources import Evidence, TrainingQuestion

_TRIES = 10  # for each question wanted
_MAX_PASSAGES = 12
_WORDS_A_HOP = 5
_TWO_HOPS = 0.7


def sample_questions(view: GraphView, count: int, rng: random.Random) -> list[TrainingQuestion]:
    """Up to `count` questions about the base. A two-hop question describes a name by one passage and asks about it by
    another, and never says the name."""
    found: dict[str, TrainingQuestion] = {}
    for _ in range(count * _TRIES if view.table.size else 0):
        row = rng.randrange(view.table.size)
        names = [name for name in view.names_of(row) if name.start >= 0 and not name.is_nested]
        if names and len(found) < count and (asked := _question(view, row, rng.choice(names), rng)):
            found[asked.text] = asked
    return list(found.values())


def _question(view: GraphView, row: int, name: Name, rng: random.Random) -> TrainingQuestion | None:
    described = _description(view, row, name, rng)
    mentioning = view.mentioning(name.key)
    if not described or not (name.is_capitalised or name.facts):
        return None
    if rng.random() > _TWO_HOPS:
        return TrainingQuestion(f"What is {described}?", (_evidence(view, row),), name.spelling)
    others = [n for n in mentioning.rows.tolist() if view.table.documents[n] != view.table.documents[row]]
    if not others or mentioning.count > _MAX_PASSAGES:
        return None
    other = rng.choice(others)
    there = next((found for found in view.names_of(other) if found.key == name.key), None)
    facts = [fact for fact in there.facts if fact.sources and key(fact.subject) == name.key] if there else []
    needs = _evidence(view, row), _evidence(view, other)
    if facts:
        fact = rng.choice(facts)
        return TrainingQuestion(f"What is the {fact.relation} of {described}?", needs, fact.value)
    wanted = there and _words_near(view, other, there, rng)
    return TrainingQuestion(f"What about {wanted}, for {described}?", needs) if wanted else None


def _description(view: GraphView, row: int, name: Name, rng: random.Random) -> str | None:
    if facts := [fact for fact in name.facts if fact.sources and key(fact.value) == name.key]:
        fact = rng.choice(facts)
        return f"the {fact.relation} of {fact.subject}"
    others = [
        other for other in view.names_of(row) if other.is_capitalised and not {*other.key.split()} & {*name.key.split()}
    ]
    near = _words_near(view, row, name, rng)
    return f"the {near} of {rng.choice(others[:3]).spelling}" if near and others else None


def _words_near(view: GraphView, row: int, name: Name, rng: random.Random) -> str:
    text = view.text(row)
    _, start, end = text.sentence_of(max(name.start, 0))
    content_words = [word for word in text.words[start:end] if word not in STOP_WORDS and word not in name.key.split()]
    chosen = set(rng.sample(content_words, min(len(content_words) // 2, _WORDS_A_HOP)))
    return " ".join(dict.fromkeys(word for word in content_words if word in chosen))


def _evidence(view: GraphView, row: int) -> Evidence:
    passage = view.text(row).passage
    return Evidence(Paragraph(passage.document), start=passage.start)
