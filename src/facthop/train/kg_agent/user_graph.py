"""Trajectories about the user's graph: from questions with their answers, or from programs sampled from the graph."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from facthop.evaluate.questions import Question
from facthop.methods.kg_agent.calls import Call, Operator, Program
from facthop.methods.kg_agent.comparison import is_only_a_value
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.planning.mentions import Wording
from facthop.methods.kg_agent.planning.moves import ORDERS, TESTS, Act, Move
from facthop.methods.kg_agent.synthesis.program_search import sample_programs, search_programs
from facthop.models.classifiers.relations import plain_wording
from facthop.records import Progress
from facthop.text.words import Span, key, locate, terms
from facthop.train.common.held_out import is_held_out
from facthop.train.kg_agent.examples import Script, executor_for

Chain = tuple[Move, ...]

_SEARCHED = 3  # questions of a kind; the programs that they give are then tried on the rest
_MAX_CHAINS = 60
_TOPICS = 3
_SAMPLED_EDGES = 3000
_ACT_OF = {symbol: act for act, symbol in {**TESTS, **ORDERS}.items()}


@dataclass(frozen=True)
class Example:
    """A question with the place and node of its topic."""

    question: Question
    span: Span
    topic: str

    @property
    def template(self) -> str:
        return self.with_topic("[]")

    def with_topic(self, name: str) -> str:
        return self.question.text[: self.span[0]] + name + self.question.text[self.span[1] :]


def examples_of(question: Question, graph: Graph) -> list[Example]:
    """One if the file names the topic, and otherwise one for each of the longest names in the question."""
    text, row = question.text, question.record
    if isinstance(topic := row.get("topic"), str):
        starts = [row["topic_at"]] if "topic_at" in row else []
        spans = [(start, start + len(topic)) for start in starts] or locate(text, topic)
        return [Example(question, span, topic) for span in spans[:1]]
    wording = Wording(text, graph)
    names = sorted(wording.candidates, key=lambda name: -len(wording.said(name.first, name.last)))[:_TOPICS]
    spans = [(wording.spans[name.first][0], wording.spans[name.last - 1][1]) for name in names]
    return [Example(question, span, (name.exact or name.senses)[0][0]) for name, span in zip(names, spans, strict=True)]


def chosen(questions: Sequence[Question], graph: Graph, per_template: int, held_out: float) -> list[list[Example]]:
    """The first questions of each template."""
    seen: Counter[str] = Counter()
    kept = []
    for examples in filter(None, (examples_of(question, graph) for question in questions if question.answers)):
        seen[template := examples[0].template] += 1
        if not is_held_out(template, held_out) and (not per_template or seen[template] <= per_template):
            kept.append(examples)
    return kept


def with_chains(questions: Sequence[list[Example]], graph: Graph, progress: Progress) -> list[tuple[Example, Chain]]:
    """Several chains may give one question's answers, so the questions of a type, or else of a template, vote."""
    kinds: dict[str, list[list[Example]]] = defaultdict(list)
    for examples in questions:
        first = examples[0]
        kinds[first.template if first.question.type == "untyped" else first.question.type].append(examples)
    solved = []
    for done, kind in enumerate(kinds.values()):
        progress("Searching for programs", done, len(kinds))
        chains: dict[Chain, None] = {}
        for number, examples in enumerate(kind):
            if number < _SEARCHED or not any(_fits(graph, each, chain) for each in examples for chain in chains):
                chains |= dict.fromkeys(chain for example in examples for chain in _searched(graph, example))
        fitting = [
            [(each, chain) for each in examples for chain in chains if _fits(graph, each, chain)] for examples in kind
        ]
        votes = Counter(chain for pairs in fitting for _, chain in pairs)
        agreed = [chain for chain, count in votes.items() if 2 * count > len(kind)]
        for examples, pairs in zip(kind, fitting, strict=True):
            # A list of answers may be incomplete, and then only a chance detour fits it exactly.
            pairs += [(each, chain) for each in examples for chain in agreed if _covers(graph, each, chain)]
            solved += [max(pairs, key=lambda pair: (votes[pair[1]], *_merit(*pair)))] if pairs else []
    progress("Searching for programs", len(kinds), len(kinds))
    return solved


def _answers(example: Example) -> list[str]:
    sets = example.question.answer_sets
    return [names[0] for names in sets[0]] if sets else list(example.question.answers[:1])


def _searched(graph: Graph, example: Example) -> Iterator[Chain]:
    found = search_programs(executor_for(graph), example.topic, _answers(example))
    return (chain_of(program) for program in islice(found, _MAX_CHAINS))


def _reached(graph: Graph, topic: str, chain: Chain) -> set[str]:
    members = {topic}
    for move in chain:
        if move.act == Act.OTHERS:
            members.discard(topic)
        elif move.act == Act.HOP:
            members = {end for _, end in graph.edges(members, move.name, 100_000, backwards=move.backwards)}
    return members


def _fits(graph: Graph, example: Example, chain: Chain) -> bool:
    return set(map(key, _reached(graph, example.topic, chain))) == set(map(key, _answers(example)))


def _covers(graph: Graph, example: Example, chain: Chain) -> bool:
    return set(map(key, _reached(graph, example.topic, chain))) >= set(map(key, _answers(example)))


def _merit(example: Example, chain: Chain) -> tuple[int, int, int]:
    """A sort key for chains: few hops, then words shared with the question, and no needless return to the topic."""
    hops = [move for move in chain if move.act == Act.HOP]
    named = terms(" ".join(plain_wording(move.name) for move in hops))
    return -len(hops), len(named & terms(example.template)), len(chain)


def chain_of(program: Program) -> Chain:
    """The moves of a program from `discovery`. A constraint's value is the second slot."""
    moves = [Move(Act.FROM, mention=0)]
    for call in program:
        match call.tool, call.arguments[1:]:
            case "get_tail_entity" | "get_head_entity", [str(relation)]:
                moves.append(Move(Act.HOP, relation, call.tool == "get_head_entity"))
            case "get_entity_by_constraint", [str(relation), Operator(symbol), str(value)]:
                moves.append(Move(_ACT_OF[symbol] if is_only_a_value(value) else Act.MEET, relation, mention=1))
            case "get_entity_by_constraint", [str(relation), Operator(symbol)]:
                moves.append(Move(_ACT_OF[symbol], relation))
            case _:
                moves.append(Move({"difference": Act.OTHERS, "count": Act.COUNT}.get(call.tool, Act.END)))
    return tuple(moves)


class Variations:
    """Asks a solved question about other topics of the graph, so that one example a template is enough."""

    def __init__(self, solved: Sequence[tuple[Example, Chain]], graph: Graph) -> None:
        self._solved, self._graph = solved, graph
        self._topics: dict[Move, list[str]] = {}

    def script(self, rng: random.Random) -> Script:
        example, chain = rng.choice(self._solved)
        if chain[1] not in self._topics:
            edges = self._graph.edges(None, chain[1].name, _SAMPLED_EDGES, backwards=chain[1].backwards)
            self._topics[chain[1]] = sorted({start for start, _ in edges})
        others = (rng.choice(self._topics[chain[1]] or [example.topic]) for _ in range(10))
        topic = next((topic for topic in others if _reached(self._graph, topic, chain)), example.topic)
        name, start = self._graph.label(topic), example.span[0]
        return Script(example.with_topic(name), [((start, start + len(name)), topic)], [[move] for move in chain])


def sampled(graph: Graph, count: int, rng: random.Random) -> list[Script]:
    """Questions put together from the relations' own names."""
    relations = sorted(graph.relations(None, backwards=False))
    ends = {
        end for name in relations for edge in graph.edges(None, name, count, backwards=False)[:count] for end in edge
    }
    programs = sample_programs(executor_for(graph), sorted(ends), count, rng)
    return [_worded(program, graph, rng) for program in programs]


def _worded(program: Sequence[Call], graph: Graph, rng: random.Random) -> Script:
    chain, topic, text, opening = chain_of(tuple(program)), str(program[0].arguments[0]), "\0", "what is"
    for move in chain:
        name = plain_wording(move.name.rpartition(".")[2])
        if move.act == Act.HOP:
            forms = ["those whose {0} is {1}", "the things with {0} {1}"] if move.backwards else ["the {0} of {1}"]
            text = rng.choice(forms).format(name, text)
        elif move.act in ORDERS:
            text += f" with the {'highest' if move.act == Act.MOST else 'lowest'} {name}"
        elif move.mention == 1:
            text += f" with {name} { {Act.ABOVE: 'above ', Act.BELOW: 'below '}.get(move.act, '') }\1"
        opening = "count" if move.act == Act.COUNT else opening
    question, slots = f"{opening} {text}", []
    for mark, node in (("\0", topic), ("\1", str(program[-2].arguments[-1]))):
        if mark in question:
            start, label = question.index(mark), graph.label(node)
            is_name = mark == "\0" or not is_only_a_value(node)
            slots.append(((start, start + len(label)), node if is_name else None))
            question = question.replace(mark, label, 1)
    return Script(question, slots, [[move] for move in chain])
