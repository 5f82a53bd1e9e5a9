"""The sources of a recipe's mix."""

import logging
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer

from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.evaluate.datasets import load_dataset
from facthop.methods.kg_agent.graphs.protocol import Graph
from facthop.methods.kg_agent.graphs.sparql import SparqlGraph
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.planning.memory import Memory
from facthop.methods.kg_agent.planning.pointer_planner import Lexicon
from facthop.models import hub
from facthop.records import Progress
from facthop.store.store import Store
from facthop.text.words import STOP_WORDS
from facthop.train.kg_agent import annotated_queries, user_graph
from facthop.train.kg_agent.domains import Domain, disguised, read_domains
from facthop.train.kg_agent.examples import Script, Source, Trajectory, executor_for, trajectory_of
from facthop.train.kg_agent.recipe import AgentRecipe
from facthop.train.kg_agent.synthetic_questions import invented

log = logging.getLogger(__name__)

_FRUITLESS_DRAWS = 200


@dataclass(frozen=True)
class Given:
    """What the command line adds to a recipe."""

    output: Path
    data: Path | None
    kb: Path
    sparql: str | None
    questions: Sequence[Path]
    sample: int
    steps: int | None


class Sources:
    """`notes` counts what each source gave and had to drop."""

    def __init__(
        self, recipe: AgentRecipe, given: Given, lexicon: Lexicon, stack: ExitStack, progress: Progress
    ) -> None:
        self._recipe, self._given, self._lexicon, self._stack, self._progress = recipe, given, lexicon, stack, progress
        self.notes: dict[str, float] = {}
        own_mix = {"questions": float(bool(given.questions)), "sampled": float(bool(given.sample))}
        self._mix = {name: share for name, share in (own_mix | recipe.mix).items() if share}
        if not self._mix:
            raise InputError("The recipe's mix is empty. Fill it, or give --questions FILE or --sample N.")
        self._domains = read_domains(recipe.examples / "domains") if {"domains", "disguised"} & {*self._mix} else []
        self.held_out = [domain for domain in self._domains if domain.name in recipe.held_out]
        makers = {
            "domains": self._written,
            "disguised": self._disguised,
            "questions": self._asked,
            "sampled": self._sampled,
        }
        self._sources = {name: make() for name, make in makers.items() if name in self._mix}

    def draw(self, rng: random.Random, count: int) -> list[Trajectory]:
        shares = [self._mix[name] for name in self._sources]
        return _taken(lambda: rng.choices(list(self._sources.values()), shares)[0](rng), count)

    def unseen(self, count: int) -> Iterator[Trajectory]:
        """From the held-out domains. Use each before taking the next, which changes the names in its graph."""
        rng, made = random.Random(self._recipe.seed), 0
        while self.held_out and made < count:
            for trajectory in invented(self.held_out, self.held_out, self._lexicon, rng):
                made += 1
                yield trajectory

    def pairs(self) -> list[annotated_queries.Pair]:
        """For a language model: each source's share of the questions, a pair for every step."""
        rng, pairs = random.Random(self._recipe.seed), []
        for name, share in self._mix.items():
            count = round(self._recipe.questions * share / sum(self._mix.values()))
            if name not in self._sources:
                pairs += self._annotated(name, count, rng)
                continue
            for trajectory in _taken(partial(self._sources[name], rng), count):
                linked = [node for mention in trajectory.end.linking.mentions for node in mention.nodes]
                memory = Memory(trajectory.graph, trajectory.wording.text, linked, trajectory.featurizer.shortlist)
                pairs += memory.pairs(executor_for(trajectory.graph), trajectory.end.run.calls)
        return pairs

    def _annotated(self, name: str, count: int, rng: random.Random) -> list[annotated_queries.Pair]:
        pairs: list[annotated_queries.Pair] = []
        questions, kept, tried = load_dataset(str(self._file(name)), None, 0).questions, 0, 0
        for question in rng.sample(questions, len(questions)):
            if kept < count:
                self._progress(f"Running the programs of {name}", kept, count)
                found = annotated_queries.pairs_of(
                    question, self._base if name == "kqa_pro" else self._graph, self._lexicon
                )
                pairs, kept, tried = pairs + found, kept + bool(found), tried + 1
        if count and not kept:
            raise InputError(f"No program of {name} gives its answers on this graph. Check --kb or --sparql.")
        self.notes |= {f"{name}_kept": kept, f"{name}_rejected": tried - kept}
        return pairs

    def _file(self, name: str) -> Path:
        if not self._given.data or name not in self._recipe.files:
            raise InputError(f"The source {name} needs --data DIR, and its path below DIR in the recipe's [files].")
        return self._given.data / self._recipe.files[name]

    @cached_property
    def _base(self) -> Graph:
        if not self._given.kb.is_file():
            raise InputError(f"There is no knowledge base at {self._given.kb}. Import the graph, or give --kb.")
        store = Store(self._given.kb)
        self._stack.enter_context(closing(store.database))
        return BaseGraph(store, EditLog(store))

    @cached_property
    def _graph(self) -> Graph:
        """KQA Pro alone always uses the base, so that one run can mix it with Freebase at an endpoint."""
        url = self._given.sparql
        return self._stack.enter_context(closing(SparqlGraph(url))) if url else self._base

    def _training_domains(self) -> list[Domain]:
        if not (domains := [domain for domain in self._domains if domain not in self.held_out]):
            raise InputError(f"{self._recipe.examples / 'domains'} holds no domain to train on. Check `examples`.")
        return domains

    def _written(self) -> Source:
        return partial(invented, self._training_domains(), self._training_domains(), self._lexicon)

    def _disguised(self) -> Source:
        vocabulary = Tokenizer.from_file(str(hub.fetch(hub.ENCODER) / "tokenizer.json")).get_vocab()
        words = sorted(word for word in vocabulary if re.fullmatch(r"[a-z]{3,11}(?<!ed|ly)(?<!s)", word))
        words, domains = [word for word in words if word not in STOP_WORDS], self._training_domains()
        return lambda rng: invented([disguised(rng.choice(domains), words, rng)], domains, self._lexicon, rng)

    def _asked(self) -> Source:
        graph, recipe = self._graph, self._recipe
        questions = [q for path in self._given.questions for q in load_dataset(str(path), None, 0).questions]
        chosen = user_graph.chosen(questions, graph, recipe.per_template, recipe.held_out_templates)
        if not (solved := user_graph.with_chains(chosen, graph, self._progress)):
            raise InputError(
                "No question's answers are up to three hops from a name in it. "
                'Give --questions FILE about this graph, with each full list of answers in "answer_set".'
            )
        self.notes |= {"questions_taken": len(chosen), "questions_with_program": len(solved)}
        log.info("Found programs for %d of %d questions.", len(solved), len(chosen))
        return self._scripted(user_graph.Variations(solved, graph).script)

    def _sampled(self) -> Source:
        count = self._given.sample or self._recipe.questions
        if not (scripts := user_graph.sampled(self._graph, count, random.Random(self._recipe.seed))):
            raise InputError("The graph has no facts to sample programs from. Add a table, or import a graph.")
        self.notes["sampled"] = len(scripts)
        return self._scripted(lambda rng: rng.choice(scripts))

    def _scripted(self, draw: Callable[[random.Random], Script]) -> Source:
        def trajectories(rng: random.Random) -> Iterator[Trajectory]:
            found = (trajectory_of(draw(rng), self._graph, self._lexicon) for _ in range(8))
            return (trajectory for trajectory in found if trajectory and trajectory.end.run.is_ended)

        return trajectories


def _taken(draw: Callable[[], Iterable[Trajectory]], count: int) -> list[Trajectory]:
    trajectories: list[Trajectory] = []
    for _ in range(count + _FRUITLESS_DRAWS):
        trajectories += islice(draw(), count - len(trajectories))
        if len(trajectories) == count:
            return trajectories
    raise InputError("The sources give too few usable questions. Check the recipe's mix and the graph.")
