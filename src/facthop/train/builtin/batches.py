"""Turns a recipe's examples into padded batches of token ids."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.models.ct2.t5_prompts import Spelling
from facthop.train.builtin.answerer.examples import answerer_examples
from facthop.train.builtin.extractor_examples import extractor_examples
from facthop.train.builtin.planner_examples import Pair, planner_examples
from facthop.train.builtin.sources import ExampleSources
from facthop.train.builtin.verifier_examples import Claim, verifier_examples

Batch = dict[str, list[Any]]

_PADDING = {"attention_mask": 0, "labels": -100, "emphasis": 0}
# "min" or "max" is one token in fifty, yet it decides the answer.
_OPERATION = re.compile(r"\b\w+(?=\(#)")
_EMPHASIS = 8
_FIRST_TOKEN = 3
_LONGEST = 240
_LONGEST_INPUTS = {"verifier": 512, "answerer": 800}
_BATCHES_SORTED_TOGETHER = 40


def make_batches(material: ExampleSources, tokenizer: Any, workplace: Path) -> list[Batch]:
    """Batches in training order. Each holds examples of similar length, so that little is padding."""
    if material.recipe.task == "verifier":
        rows = list(_claim_rows(verifier_examples(material), tokenizer))
    elif material.recipe.task == "answerer":
        rows = list(map(_decision_first, _text_rows(answerer_examples(material, workplace), tokenizer)))
    else:
        examples = planner_examples if material.recipe.task == "planner" else extractor_examples
        rows = list(_text_rows(examples(material), tokenizer))
    rows = [row for row in rows if len(row["input_ids"]) <= _LONGEST_INPUTS.get(material.recipe.task, _LONGEST)]
    size, pad = material.recipe.batch_size, tokenizer.token_to_id("<pad>")
    batches = []
    for first in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
        group = rows[first : first + size * _BATCHES_SORTED_TOGETHER]
        group.sort(key=lambda row: len(row["input_ids"]) + 2 * len(row.get("labels", ())))
        padded = [_pad(part, pad) for part in _parts(group, size, material.recipe.batch_tokens)]
        material.random.shuffle(padded)
        batches += padded
    return batches


def _parts(rows: list[dict[str, Any]], size: int, tokens: int | None) -> Iterator[list[dict[str, Any]]]:
    """Runs of `size` rows, or of fewer where their padded inputs would exceed `tokens`."""
    part: list[dict[str, Any]] = []
    for row in rows:
        width = max(len(other["input_ids"]) for other in (*part, row))
        if len(part) == size or (part and tokens and width * (len(part) + 1) > tokens):
            yield part
            part = []
        part.append(row)
    yield from [part] if part else []


def _text_rows(pairs: list[Pair], tokenizer: Any) -> Iterator[dict[str, Any]]:
    for prompt, target in pairs:
        spelling = Spelling(tokenizer, prompt)
        ids, labels = tokenizer.encode(spelling.hide(prompt)).ids, tokenizer.encode(spelling.hide(target))
        decisive = {match.start() for match in _OPERATION.finditer(spelling.hide(target))}
        emphasis = [_EMPHASIS if decisive & set(range(*span)) else 1 for span in labels.offsets]
        if len(labels.ids) <= _LONGEST:
            yield {"input_ids": ids, "attention_mask": [1] * len(ids), "labels": labels.ids, "emphasis": emphasis}


def _decision_first(row: dict[str, Any]) -> dict[str, Any]:
    """The first token chooses between yes, no, "unanswerable", a search and each value, so it counts most."""
    return row | {"emphasis": [_FIRST_TOKEN, *(1 for _ in row["emphasis"][1:])]}


def _claim_rows(claims: list[Claim], tokenizer: Any) -> Iterator[dict[str, Any]]:
    for claim in claims:
        encoded = tokenizer.encode(claim.text, claim.statement)
        yield {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "stated": float(claim.is_stated)}


def _pad(rows: list[dict[str, Any]], pad: int) -> Batch:
    batch = {name: [row[name] for row in rows] for name in rows[0]}
    for name, column in batch.items():
        if isinstance(column[0], list):
            width = max(map(len, column))
            batch[name] = [ids + [_PADDING.get(name, pad)] * (width - len(ids)) for ids in column]
    return batch
