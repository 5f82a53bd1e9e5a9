"""A generated world of invented people, small enough for a tiny model to learn both phases on a CPU.

Its teacher is poor on purpose, so that reinforcement has something to mend in each phase. It usually leaves out a
fact that is mentioned in passing, and it usually stops a hop early on a question in the possessive.
"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from facthop.evaluate import predictions
from facthop.formats.graphs import Graph, write_graph
from facthop.formats.json_lines import Row
from facthop.methods.kbevo import prompts
from facthop.methods.kbevo.index import Embed, LookupSettings, TripleIndex, batch_lookup
from facthop.methods.kbevo.prompts import Query
from facthop.models.protocols import Triple
from facthop.train.kbevo.examples import Trajectory, write_trajectories

_FIRST = "Ada Bram Cleo Dov Edda Finn Greta Hugo Iris Joss Kira Lev Mona Nils Orla Piet Rhea Sven Tova Uma"
_LAST = "Ash Brel Cole Dunn Eske Frey Gale Holt Ives Jory Kemp Lund Moss Nash Orr Pike Quill Reyl Smit Vane"
_LINKS = {
    "mentor": ("The mentor is {}.", "Trained by {}."),
    "rival": ("The rival is {}.", "Often quarrels with {}."),
    "landlord": ("The landlord is {}.", "Rents from {}."),
}
_TRAITS = {
    "birthplace": ("The birthplace is {}.", "Born in {}."),
    "instrument": ("The instrument is {}.", "Plays the {}."),
    "trade": ("The trade is {}.", "Works as a {}."),
    "pet": ("The pet is {}.", "Keeps a {}."),
}
_VALUES = {
    "birthplace": "Leeds York Hull Ely Bath Derby Dover Ripon Truro Wells Perth Cork",
    "instrument": "harp flute cello oboe viola piano banjo drum horn lute organ tuba",
    "trade": "baker mason potter tailor miner nurse judge pilot cook clerk weaver farmer",
    "pet": "cat dog goat owl pony hen duck mouse frog lamb crow hare",
}
_QUESTIONS = ("What is the {trait} of the {link} of {name}?", "What is {name}'s {link}'s {trait}?")
EXAMPLE_PAIRS = 30_000
_TEACHER_ERROR_RATE = 0.6
_PEOPLE_PER_WORLD = 120
_HELD_OUT_NAMES = 3  # one in so many


@dataclass(frozen=True)
class Person:
    """Someone with two facts, a link to another person and then a trait, each with whether it is mentioned in
    passing."""

    name: str
    facts: list[tuple[Triple, bool]]

    @property
    def text(self) -> str:
        return " ".join(
            (_LINKS | _TRAITS)[relation][is_in_passing].format(value)
            for (_, relation, value), is_in_passing in self.facts
        )


@dataclass(frozen=True)
class TwoHopQuestion:
    people: list[Person]
    path: list[Triple]
    is_possessive: bool

    @property
    def question(self) -> str:
        (name, link, _), (_, trait, _) = self.path
        return _QUESTIONS[self.is_possessive].format(name=name, link=link, trait=trait)


def _people(names: list[str], rng: random.Random) -> dict[str, Person]:
    people = {}
    for name in names:
        link, trait = rng.choice(list(_LINKS)), rng.choice(list(_TRAITS))
        other = rng.choice([other for other in names if other != name])
        facts = [(name, link, other), (name, trait, rng.choice(_VALUES[trait].split()))]
        people[name] = Person(name, [(fact, rng.random() < 0.5) for fact in facts])
    return people


def _questions(people: dict[str, Person], rng: random.Random) -> list[TwoHopQuestion]:
    questions = []
    for person in people.values():
        link = person.facts[0][0]
        both = [person, people[link[2]]]
        questions += [
            TwoHopQuestion(rng.sample(both, 2), [link, both[1].facts[1][0]], wording) for wording in (False, True)
        ]
    return rng.sample(questions, len(questions))


def _row(number: int, two_hop: TwoHopQuestion, people: dict[str, Person], rng: random.Random) -> Row:
    others = [person for person in rng.sample(list(people.values()), 2) if person not in two_hop.people]
    return {
        "id": f"q{number}",
        "question": two_hop.question,
        "answer": two_hop.path[-1][2],
        "type": "possessive" if two_hop.is_possessive else "plain",
        "paragraphs": [
            {"title": person.name, "text": person.text, "is_supporting": person in two_hop.people}
            for person in [*two_hop.people, *others]
        ],
        "evidences": two_hop.path,
        "triples": [fact for person in [*two_hop.people, *others] for fact, _ in person.facts],
    }


def _teacher_triples(people: Iterable[Person], rng: random.Random) -> list[Triple]:
    return [
        fact
        for person in people
        for fact, is_in_passing in person.facts
        if not (is_in_passing and rng.random() < _TEACHER_ERROR_RATE)
    ]


def _example_pairs(names: list[str], embed: Embed, rng: random.Random) -> Iterator[list[Trajectory]]:
    """Endless pairs of examples, one of each phase. Each few come from a new world, so no fact can be learnt by heart.
    Half look up in all of that world, where a lookup also returns its near misses."""
    while True:
        people = _people(rng.sample(names, min(len(names), _PEOPLE_PER_WORLD)), rng)
        pooled = TripleIndex(_teacher_triples(people.values(), rng), embed, LookupSettings())
        for number, two_hop in enumerate(_questions(people, rng)[: _PEOPLE_PER_WORLD // 4]):
            yield _teacher_examples(two_hop, pooled if number % 2 else None, embed, rng)


def _teacher_examples(
    two_hop: TwoHopQuestion, pooled: TripleIndex | None, embed: Embed, rng: random.Random
) -> list[Trajectory]:
    triples = _teacher_triples(two_hop.people, rng)
    shown = two_hop.people[: rng.choice((1, 2, 2))]  # `add` shows one passage at a time
    context = prompts.context_of((person.name, person.text) for person in shown)
    written = [triple for triple in triples if triple[0] in {person.name for person in shown}]
    look_up = batch_lookup([pooled or TripleIndex(triples, embed, LookupSettings())], embed)
    known, hops = two_hop.path[0][0], []
    for _, relation, _ in two_hop.path[: 1 if two_hop.is_possessive and rng.random() < _TEACHER_ERROR_RATE else 2]:
        [result] = look_up([(0, query := Query(known, relation))])
        known = result.hits[0][0] if result.hits else prompts.MISS
        hops.append(("", query, result.text, known))
    return [
        Trajectory(prompts.building_prompt(context), prompts.written_triples(written)),
        Trajectory(prompts.answering_prompt(two_hop.question), prompts.written_trace(hops, known)),
    ]


def write_world(folder: Path, pair_count: int, embed: Embed, seed: int, size: int = 20) -> dict[str, int]:
    """Writes the questions, triples and examples, and returns their counts. Test questions are about people whose names
    are in no training file."""
    rng = random.Random(seed)
    names = rng.sample(
        [f"{first} {last}" for first in _FIRST.split()[:size] for last in _LAST.split()[:size]], size * size
    )
    unseen, seen = names[: len(names) // _HELD_OUT_NAMES], names[len(names) // _HELD_OUT_NAMES :]
    folder.mkdir(parents=True, exist_ok=True)
    counts = {"examples": 2 * pair_count}
    for part, some in (("train", seen), ("test", unseen)):
        people = _people(some, rng)
        rows = [_row(number, two_hop, people, rng) for number, two_hop in enumerate(_questions(people, rng), 1)]
        predictions.rewrite(folder / f"{part}.jsonl", rows)
        facts = [fact for person in people.values() for fact, _ in person.facts]
        write_graph(folder / f"{part}-triples.json", "kbevo", Graph(facts))
        counts[f"{part}_questions"] = len(rows)
    write_trajectories(folder / "trajectories.json", chain(*islice(_example_pairs(seen, embed, rng), pair_count)))
    return counts
