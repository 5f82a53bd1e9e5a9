"""Fits the relation matcher: wordings of one relation are drawn together, and all others apart."""

import random
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from facthop.answering.lookup.stored_facts import without_subject
from facthop.errors import InputError
from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.grounding import row_facts
from facthop.models import hub
from facthop.models.classifiers.relations import plain_wording
from facthop.models.protocols import Vectors
from facthop.models.registry import Models
from facthop.records import Fact, Progress
from facthop.text.words import key
from facthop.train.builtin.cases import written_hops
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.sources import ExampleSources, passages_of

Match = tuple[str, str, bool]
"""What is asked, the stored relation that answers it, and whether that is read backwards."""

_STEPS = 120
_SHARPNESS = 12
_DECAY = 0.001


def fit_relations(recipe: Recipe, output: Path, progress: Progress) -> Path:
    matches = ExampleSources(recipe, None, random.Random(recipe.seed)).mix({"groups": _groups, "written": _written})
    if not matches:
        raise InputError(f"The recipe gives no examples. Check its mix and {recipe.examples}.")
    asked, stored = ({text: n for n, text in enumerate(sorted({match[side] for match in matches}))} for side in (0, 1))
    wanted = np.zeros((len(asked), 2 * len(stored)), np.float32)
    for question, relation, backwards in matches:
        wanted[asked[question], stored[relation] + backwards * len(stored)] = 1
    for text in asked.keys() & stored.keys():
        wanted[asked[text], stored[text]] = 1
    encoder = Models().encoder(hub.ENCODER.name)
    queries, keys = (encoder.encode([plain_wording(str(text)) for text in texts]) for texts in (asked, stored))
    changes = _descend(queries, keys, wanted / wanted.sum(axis=1, keepdims=True), recipe.learning_rate, progress)
    output.mkdir(parents=True, exist_ok=True)
    target = output / "relations.safetensors"
    groups = read_rows(recipe.examples / "relations.jsonl")
    wordings = sorted({text for group in groups for text in group["same"] + group["inverse"]})
    sides = [[[text in group["same"], text in group["inverse"]] for group in groups] for text in wordings]
    halves = {"changes": changes.astype(np.float16), "memory": encoder.encode(wordings).astype(np.float16)}
    save_file({**halves, "sides": np.array(sides, np.uint8)}, target)
    return target


def _descend(queries: Vectors, keys: Vectors, wanted: Vectors, rate: float, progress: Progress) -> Vectors:
    """Adam on the cross-entropy of a softmax over every stored relation in both directions."""
    changes = np.zeros((2, keys.shape[1], keys.shape[1]), np.float32)
    mean, square = np.zeros_like(changes), np.zeros_like(changes)
    parts = ((queries, 0), (keys, 0), (keys, 1))
    for step in range(1, _STEPS + 1):
        progress("Fitting", step, _STEPS)
        moved = [vectors + vectors @ changes[side] for vectors, side in parts]
        lengths = [np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in moved]
        units = [vectors / length for vectors, length in zip(moved, lengths, strict=True)]
        columns = np.concatenate(units[1:])
        odds = np.exp(_SHARPNESS * units[0] @ columns.T)
        error = _SHARPNESS * (odds / odds.sum(axis=1, keepdims=True) - wanted) / len(queries)
        pulls = [error @ columns, *np.split(error.T @ units[0], 2)]
        slope = _DECAY * changes
        for (vectors, side), unit, length, pull in zip(parts, units, lengths, pulls, strict=True):
            slope[side] += vectors.T @ ((pull - unit * (pull * unit).sum(axis=1, keepdims=True)) / length)
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        changes -= rate * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return changes


def _groups(material: ExampleSources) -> Iterator[Match]:
    for row in read_rows(material.recipe.examples / "relations.jsonl"):
        for one, other in ((row["same"], row["inverse"]), (row["inverse"], row["same"])):
            yield from ((asked, stored, False) for asked, stored in product(one, one))
            yield from ((asked, stored, True) for asked, stored in product(one, other))
    for label, wording in material.wordings().items():
        questions = [question.replace("[X]", "X") for question in wording["questions"]]
        yield from ((asked, label, False) for asked in (wording["relation"], *questions))


def written_facts(documents: list[Row]) -> list[Fact]:
    """A collection as a graph: its listed facts and its table rows."""
    listed = [Fact(s, relation, v, "import") for document in documents for s, relation, v in document["facts"]]
    return listed + [fact for document in documents for row in passages_of(document) for fact in row_facts(row)]


def _written(material: ExampleSources) -> Iterator[Match]:
    for documents, questions in material.collections():
        ends = [(key(fact.subject), key(fact.value), fact.relation) for fact in written_facts(documents)]
        for hop in (
            hop for question in questions for hop in written_hops(question) if hop.value and not hop.lookup.is_check
        ):
            pair = key(hop.lookup.subject), key(hop.value or "")
            for subject, value, relation in ends:
                if pair in ((subject, value), (value, subject)):
                    asked = hop.lookup.relation, without_subject(hop.lookup)
                    yield from ((text, relation, pair[0] == value) for text in asked)
