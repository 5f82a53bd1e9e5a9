"""Fits the judge and its threshold, by asking questions that the planner, extractor and reader never saw.

Each stage asks with the weights of the stages before it, so it learns from what answering will really show it.
"""

import json
import logging
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from facthop.edits.conflicts import agree
from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.models import hub
from facthop.models.choice import BUILT_IN, SHIPPED, Models
from facthop.plans import Lookup
from facthop.reason.confidence import Proposal, proposal_of
from facthop.reason.findings import Finding
from facthop.reason.hops import Hops
from facthop.reason.judge import Judge
from facthop.reason.links import link_signs, links_of
from facthop.reason.lookup import Attempt, filled, follow_question
from facthop.reason.planning import as_read, wants_explanation
from facthop.reason.pool import Pool
from facthop.reason.subjects import Subject
from facthop.records import Progress
from facthop.retrieve.graph import GraphSearch
from facthop.retrieve.search import Search
from facthop.store.store import Store
from facthop.text import contains, key
from facthop.train.logistic import Example, fit_logistic
from facthop.train.recipe import Recipe
from facthop.train.sources import Material
from facthop.train.trials import Asked, Trial, is_right, trials

log = logging.getLogger(__name__)

Examples = Iterator[tuple[str, Example]]
"""Each with the part of the judge that it fits."""

_COST_OF_WRONG = 1.5  # a wrong answer misleads, while "unknown" only sends the user to look
_THRESHOLDS = [round(0.05 * step, 2) for step in range(4, 17)]


@dataclass(frozen=True)
class Inquiry:
    """A question's chain of lookups, as the built-in policy follows it."""

    hops: Hops
    attempt: Attempt
    chain: Proposal | None
    explains: bool


class Examiner:
    """Puts the trials' questions to any judge. The models' outputs are remembered, so asking again is quick."""

    def __init__(self, recipe: Recipe, data: Path | None, output: Path, progress: Progress, stack: ExitStack) -> None:
        model = str(output) if any(output.glob("*.safetensors")) else BUILT_IN
        self.models, self._progress = Models(model), progress
        self.trials = list(trials(Material(recipe, data, random.Random(recipe.seed))))
        if all(trial.seen or not trial.is_written for trial in self.trials):
            raise InputError("The judge needs questions that nothing was trained on. Name collections in held_out.")
        _remember(self.models.reader, "read")
        _remember(self.models.ranker, "score")
        self.models.planner.plan = cache(self.models.planner.plan)  # type: ignore[method-assign]
        encoder = partial(self.models.encoder, hub.ENCODER.name)
        self._searches = {}
        for trial in self.trials:
            store = Store(trial.built(output / "judge-data", model, self.models, progress))
            stack.enter_context(closing(store.database))
            graph = GraphSearch(store, self.models, encoder, cache(partial(EditLog, store)), progress)
            graph.rank = cache(graph.rank)  # type: ignore[method-assign]
            self._searches[trial.name] = Search(store, encoder), graph

    def inquiries(self, judge: Judge, trials: Sequence[Trial], *, guess: bool) -> Iterator[tuple[Asked, Inquiry]]:
        for trial in trials:
            fitting = [asked for asked in trial.questions if asked.is_explanation == wants_explanation(asked.question)]
            for number, asked in enumerate(fitting):
                self._progress(f"Asking about {trial.name}", number, len(fitting))
                yield asked, self._inquiry(asked.question, *self._searches[trial.name], judge, guess)

    def _inquiry(self, question: str, search: Search, graph: GraphSearch, judge: Judge, guess: bool) -> Inquiry:
        explains, plans = wants_explanation(as_read(question)), self.models.planner.plan(as_read(question))
        hops = Hops(
            Pool(graph.view.store, graph.view.log, graph, question), search, self.models, judge, explains=explains
        )
        least = judge.hop_threshold
        attempt = follow_question(question, plans, hops.find, least, guess=guess, is_loose=False, explains=explains)
        return Inquiry(hops, attempt, proposal_of(question, attempt, judge, explains=explains), explains)

    def examples(
        self, examples_of: Callable[[Asked, Inquiry], Examples], judge: Judge, trials: list[Trial]
    ) -> Examples:
        return (example for pair in self.inquiries(judge, trials, guess=True) for example in examples_of(*pair))


def _remember(model: Any, method: str) -> None:
    compute, known = getattr(model, method), dict[tuple[str, str], Any]()

    def remembered(question: str, contexts: Sequence[str]) -> list[Any]:
        new = [context for context in contexts if (question, context) not in known]
        known.update(zip(((question, context) for context in new), compute(question, new), strict=True))
        return [known[question, context] for context in contexts]

    setattr(model, method, remembered)


def fit_judge(recipe: Recipe, data: Path | None, output: Path, progress: Progress) -> Path:
    """Uses the weights in `output` where it has them. It starts from the shipped judge, and a part that gets no
    right or no wrong example stays as it is there."""
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        examiner = Examiner(recipe, data, output, progress, stack)
        unseen = [trial for trial in examiner.trials if not trial.seen]
        judge = _refitted(Judge.load(SHIPPED / "judge.json"), _link_examples(unseen, examiner.models))
        seen = [trial for trial in examiner.trials if trial.seen]
        unlearnt = (example for example in examiner.examples(_hop_examples, judge, seen) if example[0] != "passages")
        judge = _refitted(judge, chain(unlearnt, examiner.examples(_hop_examples, judge, unseen)))
        judge = _refitted(judge, examiner.examples(_answer_examples, judge, unseen))
        written = [trial for trial in unseen if trial.is_written]
        judge = replace(judge, threshold=_best_threshold(examiner.inquiries(judge, written, guess=False)))
    target = output / "judge.json"
    target.write_text(json.dumps(asdict(judge), indent=1) + "\n", encoding="utf-8")
    return target


def _refitted(judge: Judge, examples: Examples) -> Judge:
    parts: defaultdict[str, list[Example]] = defaultdict(list)
    for part, example in examples:
        parts[part].append(example)
    log.info("Examples: %s", ", ".join(f"{len(found)} {part}" for part, found in parts.items()))
    fitted: dict[str, Any] = {p: fit_logistic(found) for p, found in parts.items() if len({y for _, y in found}) > 1}
    return replace(judge, **fitted)


def _link_examples(trials: list[Trial], models: Models) -> Examples:
    """The labelled facts stand in for an imported graph."""
    for trial in trials:
        for hop in {hop.lookup: hop for asked in trial.questions for hop in asked.hops}.values():
            links = links_of(trial.facts, Subject(hop.lookup.subject, (key(hop.lookup.subject),), ()))
            for link, signs in zip(links, link_signs(links, hop.lookup, models.relations), strict=True):
                if not hop.lookup.is_check:
                    yield "links", (signs, is_right(link.value, [hop.value] if hop.value else []))


def _hop_examples(asked: Asked, inquiry: Inquiry) -> Examples:
    """Along the planner's own plan, for as long as its hops are right and their gold values can be told."""
    plan, found = inquiry.attempt.plan, inquiry.attempt.chain
    for place, step in enumerate(plan[: len(found)]):
        if not isinstance(step, Lookup):
            return
        lookup = filled(step, found)
        if (golds := asked.answers if place == len(plan) - 1 else _values_for(lookup, asked)) is None:
            return
        yield from (_labelled(lookup, one, golds) for one in inquiry.hops.find(lookup) if one.signs and one.sound)
        if not is_right(found[place].value, golds):
            return


def _values_for(lookup: Lookup, asked: Asked) -> list[str] | None:
    hops = [h for h in asked.hops if agree(h.lookup.subject, lookup.subject) and h.lookup.is_check == lookup.is_check]
    bridges = [value for value in asked.bridges if not lookup.is_check and not contains(asked.question, value)]
    return [hop.value for hop in hops if hop.value] if hops else bridges or None


def _labelled(lookup: Lookup, found: Finding, golds: list[str]) -> tuple[str, Example]:
    if lookup.is_check:
        return "supports" if found.value == "yes" else "denials", (found.signs, found.value in golds)
    if "says_more" in found.signs:
        return "sentences", (found.signs, any(contains(gold, found.context) for gold in golds))
    return "passages", (found.signs, is_right(found.value, golds))


def _answer_examples(asked: Asked, inquiry: Inquiry) -> Examples:
    if not inquiry.explains and inquiry.chain and inquiry.chain.signs:
        yield "chains", (inquiry.chain.signs, is_right(inquiry.chain.answer.answer, asked.answers))


def _best_threshold(inquiries: Iterator[tuple[Asked, Inquiry]]) -> float:
    """Where the gain is greatest: one for a right answer, nothing for "unknown", and a loss for a wrong answer."""
    answers = ((found.chain.answer, asked) for asked, found in inquiries if found.chain and not found.explains)
    given = [(a.confidence, is_right(a.answer, asked.answers)) for a, asked in answers if a.answers]
    kept = [[right for confidence, right in given if confidence >= least] for least in _THRESHOLDS]
    counts = [(sum(rights), len(rights) - sum(rights)) for rights in kept]
    log.info("Right and wrong, by threshold: %s", dict(zip(_THRESHOLDS, counts, strict=True)))
    gains = [right - _COST_OF_WRONG * wrong for right, wrong in counts]
    # Smoothed, since a few questions separate neighbouring thresholds.
    return _THRESHOLDS[int(np.convolve(np.pad(gains, 1, "edge"), np.ones(3), "valid").argmax())]
