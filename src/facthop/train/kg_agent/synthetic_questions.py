"""Trajectories about invented graphs: a domain's questions with their slots filled, as people might type them."""

import random
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from facthop.methods.kg_agent.planning.mentions import Wording
from facthop.methods.kg_agent.planning.moves import FINAL, TESTS, Act, Move
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon
from facthop.text.words import Span, key
from facthop.train.kg_agent.domains import VALUE_KINDS, Domain
from facthop.train.kg_agent.examples import Script, Trajectory, trajectory_of
from facthop.train.kg_agent.nested_questions import Phraser
from facthop.train.kg_agent.noun_phrases import NoWordingError
from facthop.train.kg_agent.synthetic_graphs import Way, World

TRAJECTORIES_A_WORLD = 8

_SLOT = re.compile(r"\{(\d+):([^}]*)\}")
_TEST_OF = {symbol: act for act, symbol in TESTS.items()}
_BY_WORD = {act.name.lower(): act for act in (Act.OTHERS, Act.COUNT, Act.WHETHER, Act.UNKNOWN, Act.COMMONEST)}
_OPENINGS = ("can you tell me ", "please ", "do you know ", "i want to know ", "so ", "quick question: ")
_SMALL_WORDS = re.compile(r"\b(?:the|a|is|was|are|does|did) ")
_TRIES = 12


def invented(
    domains: Sequence[Domain], others: Sequence[Domain], lexicon: Lexicon, rng: random.Random
) -> Iterator[Trajectory]:
    """Made-up questions. A domain with more written ones is drawn more often. `others` lend names and relations."""
    [domain] = rng.choices(domains, [max(len(domain.questions), 30) ** 3 for domain in domains])
    world, made = World(domain, others, rng), 0
    phraser = Phraser(domain, lambda name: next((n.rpartition(".")[2] for n, b in world.ways[name] if not b), ""), rng)
    for _ in range(20 * TRAJECTORIES_A_WORLD):
        with suppress(NoWordingError):
            text, steps = phraser.question()
            trajectory = trajectory_of(_script(text, steps, world, rng), world, lexicon)
            is_refusal = trajectory is not None and not trajectory.end.run.is_ended and steps != ["unknown"]
            if trajectory and not (is_refusal and rng.random() < 0.7):
                yield trajectory
                if (made := made + 1) == TRAJECTORIES_A_WORLD:
                    return


def _script(text: str, steps: list[str], world: World, rng: random.Random) -> Script:
    kinds = {int(number) - 1: kind for number, kind in _SLOT.findall(text)}
    steps = _from_a_name(steps, [int(number) for number, _ in _SLOT.findall(text)], world)
    for _ in range(_TRIES):
        values = {slot: _drawn(kind, world, rng) for slot, kind in kinds.items()}
        if _leads_somewhere(steps, values, world, rng):
            break
    names = {slot: value for slot, value in values.items() if kinds[slot] in world.things}
    if len(set(names.values())) < len(names) or sorted(kinds) != list(range(len(kinds))):
        raise NoWordingError
    question, spans = _typed(text, values, set(names), rng)
    world.hidden = {rng.choice(list(names.values()))} if names and rng.random() < 0.07 else set()
    world.decoys = {}
    world.decoys = _decoys(Wording(question, world), rng)
    moves = [_moves(step.split(), world) for step in steps]
    ending = [] if moves[-1] and moves[-1][0].act in FINAL else [[Move(Act.END)]]
    return Script(question, [(spans[slot], names.get(slot)) for slot in sorted(kinds)], moves + ending)


def _from_a_name(steps: list[str], order: list[int], world: World) -> list[str]:
    """ "every book; where author = 1" starts from the author, as it must in a graph without types."""
    if not steps[0].startswith("every"):
        return steps
    tests = []
    for words in map(str.split, steps[1:]):
        if words[0] != "where":
            break
        tests += (
            [words] if words[2] == "=" and world.domain.relations[words[1].lstrip("~")]["to"] not in VALUE_KINDS else []
        )
    if not tests:
        return steps
    _, relation, _, slot = first = min(tests, key=lambda words: order.index(int(words[3])))
    rest = [step for step in steps[1:] if step.split() != first]
    return [
        f"from {slot}",
        relation[1:] if relation[0] == "~" else f"~{relation}",
        f"keep {steps[0].split()[1]}",
        *rest,
    ]


def _drawn(kind: str, world: World, rng: random.Random) -> str:
    if kind == "k":
        return rng.choice(["2", "3", "5", "10", "two", "three", "four", "five"])
    if kind[0] == "#":
        return world.value(world.domain.relations[kind[1:]], as_asked=True)
    if not world.things[kind]:
        raise NoWordingError
    return rng.choice(world.things[kind])


def _ways(relation: str, world: World) -> list[Way]:
    """A name that reads the right way round is preferred."""
    ways = [(name, backwards != (relation[0] == "~")) for name, backwards in world.ways[relation.lstrip("~")]]
    return sorted(ways, key=lambda way: way[1])


def _leads_somewhere(steps: list[str], values: dict[int, str], world: World, rng: random.Random) -> bool:
    """Whether every hop finds something. A name in a test is changed to one that some member has."""
    members: set[str] = set()
    for words in map(str.split, steps):
        relation = words[words[0] in ("where", "max", "min")]
        if words[0] in ("from", "every"):
            members = {values[int(words[1]) - 1]} if words[0] == "from" else set(world.things[words[1]])
        elif relation.lstrip("~") in world.domain.relations:
            found = (world.edges(members, name, 0, backwards=back) for name, back in _ways(relation, world))
            if not (edges := next(filter(None, found), [])):
                return False
            if len(words) == 1:
                members = {end for _, end in edges}
            elif words[0] == "where" and world.domain.relations[relation.lstrip("~")]["to"] not in VALUE_KINDS:
                values[int(words[3]) - 1] = wanted = rng.choice(edges)[1]
                members = {start for start, end in edges if (end == wanted) == (words[2] == "=")}
    return True


def _moves(words: list[str], world: World) -> list[Move]:
    match words:
        case ["from" | "relate" as word, slot]:
            return [Move(Act[word.upper()], mention=int(slot) - 1)]
        case ["every", kind]:
            return [Move(Act.EVERY, world.type_names.get(kind, "")), Move(Act.ANY)]
        case ["keep", kind]:
            return [Move(Act.KEEP, world.type_names.get(kind, ""))]
        case ["where", relation, symbol, slot]:
            is_value = world.domain.relations[relation.lstrip("~")]["to"] in VALUE_KINDS
            act = _TEST_OF[symbol] if is_value else Act.MEET if symbol == "=" else Act.WITHOUT
            return [Move(act, *way, int(slot) - 1) for way in _ways(relation, world)]
        case ["max" | "min" as end, relation, *count]:
            act = Act.MOST if end == "max" else Act.LEAST
            return [Move(act, *way, int(count[0]) - 1 if count else None) for way in _ways(relation, world)]
        case [word] if word in _BY_WORD:
            return [Move(_BY_WORD[word])]
    return [Move(Act.HOP, *way) for way in _ways(words[0], world)]


def _typed(text: str, values: dict[int, str], names: set[int], rng: random.Random) -> tuple[str, dict[int, Span]]:
    """The question with its slots filled, and where they stand."""
    text = " ".join(text.rstrip("?. ").split())
    text = _SMALL_WORDS.sub(lambda match: "" if rng.random() < 0.5 else match[0], text) if rng.random() < 0.1 else text
    text = rng.choice(_OPENINGS) + text if rng.random() < 0.04 else text
    is_careless, is_quoting = rng.random() < 0.15, rng.random() < 0.04
    text = text[0].upper() + text[1:] if not is_careless and rng.random() < 0.6 else text
    question, spans = "", {}
    for place, part in enumerate(re.split(r"\{(\d+):[^}]*\}", text)):
        if place % 2:
            slot = int(part) - 1
            mark = '"' if is_quoting and slot in names else ""
            part = values[slot].lower() if is_careless else values[slot]
            spans[slot] = len(question) + len(mark), len(question) + len(mark) + len(part)
            part = mark + part + mark
        question += part
    return question + rng.choice(["?", "?", "", "", "."]), spans


def _decoys(wording: Wording, rng: random.Random) -> dict[str, str]:
    """Words of the question to pass off as names, as a large graph has a song named after almost any word."""
    decoys, share = {}, rng.choice([0, 0.15, 0.4])
    for first in range(len(wording.words)):
        if rng.random() < share:
            said = wording.said(first, min(first + rng.choice([1, 1, 1, 2, 2, 3]), len(wording.words)))
            decoys[key(said)] = rng.choice([said.lower(), said.title(), said.title(), said])
    return decoys
