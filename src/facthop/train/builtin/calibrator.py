"""Fits the built-in policy's calibrator and threshold, by running the loop on questions that nothing was trained on."""

import json
import logging
import random
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

from facthop.answering.builtin.policy import BUDGETS, BuiltInPolicy
from facthop.answering.lookup import calibrator
from facthop.answering.lookup.calibrator import Calibrator, Features, logistic
from facthop.answering.lookup.stored_facts import link_features
from facthop.answering.reasoners import Reasoners
from facthop.edits.links import links_of
from facthop.edits.log import EditLog
from facthop.errors import InputError
from facthop.evaluate import predictions
from facthop.evaluate.metrics import holds_answer
from facthop.evaluate.run import digest
from facthop.formats.json_lines import Row
from facthop.models import hub
from facthop.models.registry import BUILT_IN, Models
from facthop.records import Progress
from facthop.retrieval.graph_search import GraphSearch
from facthop.retrieval.hybrid_search import Search
from facthop.store.store import Store
from facthop.text.words import key
from facthop.train.builtin.held_out_bases import Asked, HeldOutBase, held_out_bases, is_right
from facthop.train.builtin.logistic import Example, fit_logistic
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common.corpus import load_collection

log = logging.getLogger(__name__)

_PRECISION = 0.82  # the share of given answers that must be right, on the held-out real documents
_THRESHOLDS = [step / 100 for step in range(20, 91)]


def fit_calibrator(recipe: Recipe, data: Path | None, output: Path, progress: Progress) -> Path:
    """Fits and writes the calibrator.

    Uses the weights in `output` where it has them. Each question's candidates are saved there, so a run resumes.
    """
    output.mkdir(parents=True, exist_ok=True)
    material = ExampleSources(recipe, data, random.Random(recipe.seed))
    model = str(output) if any(output.glob("*.safetensors")) else BUILT_IN
    real, others = list(_real_bases(material)), list(held_out_bases(material))
    with closing(Models(model)) as models:
        asked = {
            base.name: list(_asked(base, models, model, output / "calibrator-data", progress))
            for base in [*real, *others]
        }
        links, shipped = list(_link_examples(others, models)), Calibrator.load(models.weights(calibrator.FILE))
    examples = [(c["features"], c["right"]) for rows in asked.values() for row in rows for c in row["candidates"]]
    if not _has_both(examples):
        raise InputError("The calibrator needs right and wrong answers to held-out questions. Check the recipe's mix.")
    weights = fit_logistic(examples)
    rows = [row for name in [base.name for base in real] or asked for row in asked[name]]
    fitted = Calibrator(weights, fit_logistic(links) if _has_both(links) else shipped.links, _threshold(weights, rows))
    (target := output / calibrator.FILE).write_text(json.dumps(asdict(fitted), indent=1) + "\n", encoding="utf-8")
    return target


def _has_both(examples: list[Example]) -> bool:
    return len({label for _, label in examples}) == 2


def _link_examples(written: list[HeldOutBase], models: Models) -> Iterator[Example]:
    """The labelled facts stand in for an imported graph."""
    for base in written:
        for hop in {hop.lookup: hop for hop in base.hops}.values():
            links = links_of(base.facts, {key(hop.lookup.subject)})
            for link, features in zip(links, link_features(links, hop.lookup, models), strict=True):
                yield features, is_right(link.value, [hop.value] if hop.value else [])


def _real_bases(material: ExampleSources) -> Iterator[HeldOutBase]:
    for path in sorted((material.recipe.examples / "corpus" / "held-out").glob("*.jsonl")):
        if share := material.recipe.mix.get("corpus"):
            collection = load_collection(path, material.folder("corpus"))
            questions = sorted(collection.questions, key=lambda question: digest(question.text))
            chosen = [Asked(q.text, q.answers) for q in questions[: round(len(questions) * share)]]
            yield HeldOutBase(collection.name, collection.pool, chosen, extracts=False)


def _asked(base: HeldOutBase, models: Models, model: str, folder: Path, progress: Progress) -> Iterator[Row]:
    """For each question, the candidates that were weighed, or else whether the answer that was given is right."""
    weights = [one for one in models.fingerprint() if one != hub.sha256(models.weights(calibrator.FILE))]
    store = Store(base.built(folder, model, models, progress))
    saved = folder / f"{base.name}-{digest([weights, base.pool.identity])}.jsonl"
    known = predictions.resumed(saved, "question")
    with closing(store.database):
        encoder, edits = partial(models.encoder, hub.ENCODER.name), cache(partial(EditLog, store))
        graph = GraphSearch(store, models, encoder, edits, progress)
        reasoners = Reasoners(store, models, Search(store, encoder), graph, edits, None, progress)
        options = reasoners.options("auto")
        for number, asked in enumerate(base.questions):
            progress(f"Asking about {base.name}", number, len(base.questions))
            if asked.question not in known:
                policy = BuiltInPolicy(models, reasoners.calibrator, options)
                answer = reasoners.run(reasoners.pool(asked.question), options, policy, BUDGETS["auto"])
                candidates = [
                    {"value": value, "features": c.features, "right": holds_answer(value, asked.answers)}
                    for c in policy.candidates
                    if c.is_valid and (value := "; ".join(c.conclusion.answers))
                ]
                given = holds_answer(answer.answer, asked.answers) if answer.answers and not candidates else None
                known[asked.question] = {"question": asked.question, "candidates": candidates, "given": given}
                predictions.append(saved, known[asked.question])
    return (known[asked.question] for asked in base.questions if asked.question in known)


def _threshold(weights: Features, rows: list[Row]) -> float:
    """The lowest at which enough of the given answers are right."""
    best = [
        max((logistic(weights, c["features"]), c["right"]) for c in row["candidates"])
        if row["candidates"]
        else (1, row["given"])
        for row in rows
        if row["candidates"] or row["given"] is not None
    ]
    given = {least: [right for confidence, right in best if confidence >= least] for least in _THRESHOLDS}
    log.info(
        "Right and given of %d, by threshold: %s", len(rows), {t: (sum(g), len(g)) for t, g in list(given.items())[::5]}
    )
    return next((least for least, g in given.items() if sum(g) >= _PRECISION * len(g)), _THRESHOLDS[-1])
