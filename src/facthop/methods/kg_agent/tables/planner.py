"""The built-in planner for tables. It runs the likeliest sketches, and weighs their results against giving none."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import groupby
from math import exp
from pathlib import Path

import numpy as np

from facthop.errors import ModelError
from facthop.methods.kg_agent.calls import CallError, Program
from facthop.methods.kg_agent.tables.compiler import InvalidSketchError, compile_sketch
from facthop.methods.kg_agent.tables.encoding import Encoding
from facthop.methods.kg_agent.tables.executor import TableExecutor, as_values
from facthop.methods.kg_agent.tables.features import Array, Inputs
from facthop.methods.kg_agent.tables.mentions import Mention, Question
from facthop.methods.kg_agent.tables.network import Network, networks_in
from facthop.methods.kg_agent.tables.results import Result, Values
from facthop.methods.kg_agent.tables.sketches import FIRST_MENTION, FLAG, OPTIONS, SCOPE, WIDTH, Choice, Sketch
from facthop.methods.kg_agent.tables.views import View
from facthop.models.protocols import Vectors
from facthop.text.words import STOP_WORDS, words

_BEAM = 64
_MAX_RUN = 16
_UNACCOUNTED = 0.5
_NEGLIGIBLE = -7.0  # in log-probability, below the best


@dataclass
class Candidate:
    """A program with what its calls gave, or why it failed. `confidence` is that of its answer."""

    sketch: Sketch
    program: Program
    log_probability: float
    results: list[Result]
    values: Values | None
    error: str = ""
    confidence: float = 0.0
    names_missing_row: bool = False
    names_row: bool = True

    @property
    def options(self) -> set[str]:
        return {each.name for each in self.sketch}

    @property
    def is_lookup(self) -> bool:
        """Whether it only reads cells of rows that the question names."""
        return self.options == {"show", "="}

    @property
    def is_computation(self) -> bool:
        """Whether it does more than a reading of one row could. A list of the rows in a category does."""
        return not self.is_lookup or (not self.names_row and len(self.members) > 1)

    @property
    def members(self) -> list[str]:
        """The answer. A list that no row meets is "none", and any other empty result is no answer."""
        if not self.values or self.values.members:
            return self.values.members if self.values else []
        is_list = self.values.dead_end and {call.tool for call in self.program}.isdisjoint(
            ("top", "first", "last", "average", "median", "minimum", "maximum")
        )
        return ["none"] * bool(is_list and not self.names_missing_row)


@dataclass(frozen=True)
class Plan:
    """What the planner makes of a question on one table. `scope` has the probability of each of that slot's options,
    and `unaccounted` that of each token's asking for what the table cannot give. `links` has, by token, that of its
    being about each column. `disagreement` is the widest gap between two networks' probabilities of one choice. There
    is a candidate for each answer."""

    question: Question
    view: View
    mentions: Sequence[Mention]
    scope: Mapping[str, float]
    unaccounted: Vectors
    candidates: list[Candidate]
    lookup_share: float
    pairs: Array
    links: Array
    disagreement: float

    @property
    def unaccounted_words(self) -> list[str]:
        """The runs of words that ask for something which the table cannot give."""
        runs = groupby(range(len(self.unaccounted)), lambda place: self.unaccounted[place] > _UNACCOUNTED)
        return [
            self.question.said(run[0], run[-1] + 1)
            for run in (list(run) for is_unaccounted, run in runs if is_unaccounted)
        ]

    def answer(self, threshold: float) -> Candidate | None:
        """The first candidate, if it is sure enough and leaves no word unaccounted for."""
        best = next(iter(self.candidates), None)
        return best if best and best.members and best.confidence >= threshold and not self.unaccounted_words else None


def load_weights(path: Path) -> dict[str, Vectors]:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        weights = {name: tensor.astype(np.float32) for name, tensor in load_file(path).items()}
        if "threshold" not in weights or not networks_in(weights):
            raise ValueError("it holds no table planner")
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train tables`.") from error
    return weights


class TablePlanner:
    """Averages the probabilities of an ensemble of networks."""

    def __init__(self, weights: Mapping[str, Vectors], encoding: Encoding) -> None:
        self.weights, self.encoding, self._networks = weights, encoding, list(map(Network, networks_in(weights)))
        self.threshold = float(weights["threshold"][0])

    def plan(self, question: Question, view: View, executor: TableExecutor, *, least_scope: float = 0.0) -> Plan:
        """The plan, with no candidates if the probability that the question is about this table is below
        `least_scope`."""
        mentions, given = self.encoding.read(question, view)
        batch = Inputs(*(part[None] for part in given))
        present = [np.ones((1, len(part)), np.float32) for part in (given.tokens, given.columns)]
        outputs = zip(*(network(batch, *present) for network in self._networks), strict=True)
        by_network, log_odds, log_links = map(np.concatenate, outputs)
        choices = np.logaddexp.reduce(by_network) - np.log(len(by_network))
        scope = dict(zip(OPTIONS["scope"], np.exp(choices[SCOPE, 0]).tolist(), strict=False))
        tried = list(_tried(choices, view, mentions, executor)) if 1 - scope["elsewhere"] >= least_scope else []
        by_answer: dict[tuple[str, ...], Candidate] = {}
        total = sum(exp(each.log_probability) for each in tried) or 1
        lookups = sum(exp(each.log_probability) for each in tried if not each.is_computation) / total
        backwards = [each for each in tried if _is_backwards(each.sketch, question, view, mentions)]
        # The question names that column, so a program on another must not inherit the refused one's probability.
        named = {own.column for each in backwards[:1] for own in each.sketch if own.name == "show"}
        kept = (each for each in tried if named <= {own.column for own in each.sketch})
        kept = (each for each in kept if not _repeats_link(each.sketch, question, view, mentions))
        for each in (each for each in kept if not any(each is other for other in backwards)):
            same = tuple(sorted(each.members)) or (each.error, "")
            by_answer.setdefault(same, each).confidence += exp(each.log_probability)
        return Plan(
            question,
            view,
            mentions,
            scope,
            (1 / (1 + np.exp(-log_odds))).mean(0),
            list(by_answer.values()),
            lookups,
            given.pairs,
            np.exp(log_links).mean(0),
            float(np.ptp(np.exp(by_network), axis=0).max()),
        )


def _is_backwards(sketch: Sketch, question: Question, view: View, mentions: Sequence[Mention]) -> bool:
    """Whether it reads a relation the wrong way: in "who reports to Ann", Ann is a value of "reports to"."""
    shown = [words(view[each.column].label)[-2:] for each in sketch if each.name == "show"]
    rows = [mentions[each.slot - FIRST_MENTION] for each in sketch if each.name == "=" and each.column == 1]
    before = [list(question.tokens[: row.first][-2:]) for row in rows if question.tokens[row.last :][:1] != ("'",)]
    return any(len(header) == 2 and header[1] in STOP_WORDS and list(header) in before for header in shown)


def _repeats_link(sketch: Sketch, question: Question, view: View, mentions: Sequence[Mention]) -> bool:
    """Whether it follows a column to another row and uses the same column there, as for a manager's manager, though the
    question has that column's name right before a value."""
    joined = (view[each.column] for each in sketch if each.column and view[each.column].call[:1] == ("join",))
    twice = (field.call[1] for field in joined if field.column.name == f"{field.call[2]}.{field.call[1]}")
    before = [list(question.tokens[: one.first]) for one in mentions if question.tokens[one.last :][:1] != ("'",)]
    headers = filter(None, map(words, twice))
    return any(tokens[-len(header) :] == header for header in headers for tokens in before)


def likeliest_sketches(choices: Array, count: int = _BEAM) -> list[tuple[float, Sketch]]:
    """The best sketches with their log-probabilities. The slots are independent, so the beam is exact."""
    slots = [(slot, 0, choices[slot].ravel()) for slot in range(len(choices)) if slot not in (FLAG, SCOPE)]
    slots += [(FLAG, column, own) for column, own in enumerate(choices[FLAG]) if column]
    beam: list[tuple[float, Sketch]] = [(0.0, ())]
    for slot, column, scores in slots:
        places = np.flatnonzero(scores > scores.max() + _NEGLIGIBLE).tolist()
        options = [(float(scores[p]), (Choice(slot, column + p // WIDTH, p % WIDTH),) if p else ()) for p in places]
        beam = nlargest(count, ((score + more, (*sketch, *new)) for score, sketch in beam for more, new in options))
    return beam


def _tried(choices: Array, view: View, mentions: Sequence[Mention], executor: TableExecutor) -> Iterator[Candidate]:
    best, count = None, 0
    for score, sketch in likeliest_sketches(choices):
        if count == _MAX_RUN or (best is not None and score < best + _NEGLIGIBLE):
            return
        if candidate := run_sketch(sketch, view, mentions, executor, score):
            best, count = score if best is None else best, count + 1
            yield candidate


def run_sketch(
    sketch: Sketch, view: View, mentions: Sequence[Mention], executor: TableExecutor, score: float = 0.0
) -> Candidate | None:
    """The sketch compiled and run, or None if it is invalid."""
    try:
        program = compile_sketch(sketch, view, mentions)
        results = executor.run(program)
    except InvalidSketchError:
        return None
    except CallError as error:
        return Candidate(sketch, program, score, [], None, str(error))
    # "What does Zed earn?" has no answer if there is no Zed, where "Who is in Paris?" has the answer "none".
    is_missing = any(
        each.slot >= FIRST_MENTION and each.name == "absent" and view[each.column].column.is_unique for each in sketch
    )
    is_measure = any(
        each.name == "show" and view[each.column].column.kind != "text" and each.column > 1 for each in sketch
    )
    names_row = any(each.name == "=" and (each.column == 1 or view[each.column].column.is_unique) for each in sketch)
    found = Candidate(sketch, program, score, results, as_values(results[-1]))
    return replace(found, names_missing_row=is_missing or is_measure, names_row=names_row)
