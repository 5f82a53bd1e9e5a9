"""Fits the classifiers of open requests. Square brackets in an example mark its subjects."""

import logging
import random
import re
from collections.abc import Iterator
from pathlib import Path

from safetensors.numpy import save_file

from facthop.formats.json_lines import read_rows
from facthop.models.classifiers.requests import FILE, FORMS, TOKEN, Form, Requests, form_buckets, word_buckets
from facthop.models.registry import Models
from facthop.text.words import WORD, terms
from facthop.train.builtin import public_sets
from facthop.train.builtin.question_kinds import WIKITABLES, fit_softmax
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common.held_out import is_held_out

log = logging.getLogger(__name__)

Marked = tuple[str, Form]

_SUBJECT = re.compile(r"\[([^\]]+)\]")
_HELD_OUT = 0.08
_SWAPPED = 0.6  # the share of examples that take the subjects of others, so that the frame decides
_UNSEEN = 0.3  # the share of those that take any phrase
_LOWER_CASE = 0.15


def fit_requests(recipe: Recipe, data: Path | None, output: Path) -> Path:
    material, folder = ExampleSources(recipe, data, random.Random(recipe.seed)), recipe.examples
    written: list[Marked] = [(row["request"], row["kind"]) for row in read_rows(folder / "requests.jsonl")]
    held_out = [pair for pair in written if is_held_out(pair[0], _HELD_OUT)]
    asked = [row["question"] for path in sorted(folder.glob("corpus/*.jsonl")) for row in read_rows(path)]
    kinds, phrases = Models().kinds, _phrases(asked, material.random)
    examples: list[Marked] = material.mix(
        {
            "requests": lambda m: _varied([pair for pair in written if pair not in held_out], phrases, m.random),
            "corpus": lambda _: [(question, "question") for question in asked if kinds.of(question) != "explanation"],
            "kinds": lambda _: [
                (row["question"], "question")
                for row in read_rows(folder / "kinds.jsonl")
                if row["kind"] != "explanation"
            ],
            "written": lambda m: [
                (row["question"], "question")
                for _, rows in m.collections()
                for row in rows
                if row.get("type") != "explanation"
            ],
            "hotpotqa": lambda m: [(row["question"], "question") for row in public_sets.hotpotqa(m)],
            "musique": lambda m: [(row["question"], "question") for row in public_sets.musique(m)],
            "wikitables": lambda m: [(row["question"], "question") for row in m.public(WIKITABLES)],
            "2wiki": lambda m: [(row["question"], "question") for row in public_sets.two_wiki(m)],
        }
    )
    forms = [(form_buckets(_plain(text, material.random)), FORMS.index(form)) for text, form in examples]
    words = [example for text, _ in examples if _SUBJECT.search(text) for example in _word_examples(text)]
    output.mkdir(parents=True, exist_ok=True)
    save_file({"forms": fit_softmax(forms, len(FORMS), recipe), "words": fit_softmax(words, 2, recipe)}, output / FILE)
    fitted = Requests(output / FILE)
    right = sum(fitted.of(_SUBJECT.sub(r"\1", text)).form == form for text, form in held_out)
    log.info("%d of %d held-out requests get their form.", right, len(held_out))
    return output / FILE


def _phrases(questions: list[str], rng: random.Random) -> list[str]:
    """Runs of one to four words, to stand in for subjects that no example has."""
    runs = []
    for tokens in (WORD.findall(question)[2:] for question in questions):
        start = rng.randrange(len(tokens) or 1)
        runs.append(tokens[start : start + rng.randint(1, 4)])
    return [" ".join(run) for run in runs if run and terms(run[0]) and terms(run[-1])]


def _varied(examples: list[Marked], phrases: list[str], rng: random.Random) -> Iterator[Marked]:
    subjects: dict[bool, list[str]] = {True: [], False: []}
    for text, form in examples:
        subjects[form == "steps"] += _SUBJECT.findall(text)
    for text, form in examples:
        if rng.random() < _SWAPPED:
            parts = _SUBJECT.split(text)
            others = phrases if rng.random() < _UNSEEN else subjects[form == "steps"]
            parts[1::2] = (f"[{subject}]" for subject in rng.sample(others, len(parts) // 2))
            text = "".join(parts)
        yield text.lower() if rng.random() < _LOWER_CASE else text, form


def _plain(text: str, rng: random.Random) -> str:
    """People often leave out the question mark."""
    return _SUBJECT.sub(r"\1", text).rstrip(rng.choice(("", "?")))


def _word_examples(text: str) -> Iterator[tuple[list[int], int]]:
    marked = [(token, place % 2) for place, part in enumerate(_SUBJECT.split(text)) for token in TOKEN.findall(part)]
    tokens = [token for token, _ in marked]
    return ((word_buckets(tokens, place), is_subject) for place, (_, is_subject) in enumerate(marked))
