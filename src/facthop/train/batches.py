"""Turns a recipe's examples into padded batches of token ids."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.models.t5_text import Spelling
from facthop.train.answerer_examples import answerer_examples
from facthop.train.extractor_examples import extractor_examples
from facthop.train.planner_examples import Pair, planner_examples
from facthop.train.reader_examples import Reading, reader_examples
from facthop.train.sources import Material
from facthop.train.verifier_examples import Claim, verifier_examples

Batch = dict[str, list[Any]]

_PADDING = {"attention_mask": 0, "labels": -100, "emphasis": 0}
# "min" or "max" is one token in fifty, yet it decides the answer.
_OPERATION = re.compile(r"\b\w+(?=\(#)")
_EMPHASIS = 8
_LONGEST = 240
_LONGEST_INPUTS = {"reader": 512, "verifier": 512, "answerer": 800}
_BATCHES_SORTED_TOGETHER = 40


def make_batches(material: Material, tokenizer: Any, workplace: Path) -> list[Batch]:
    """Batches in training order. Each holds examples of similar length, so that little is padding."""
    if material.recipe.task == "reader":
        rows = list(_span_rows(reader_examples(material), tokenizer))
    elif material.recipe.task == "verifier":
        rows = list(_claim_rows(verifier_examples(material), tokenizer))
    elif material.recipe.task == "answerer":
        rows = list(_text_rows(answerer_examples(material, workplace), tokenizer))
    else:
        examples = planner_examples if material.recipe.task == "planner" else extractor_examples
        rows = list(_text_rows(examples(material), tokenizer))
    rows = [row for row in rows if len(row["input_ids"]) <= _LONGEST_INPUTS.get(material.recipe.task, _LONGEST)]
    size, pad = material.recipe.batch_size, tokenizer.token_to_id("<pad>")
    batches = []
    for first in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
        group = rows[first : first + size * _BATCHES_SORTED_TOGETHER]
        group.sort(key=lambda row: len(row["input_ids"]) + 2 * len(row.get("labels", ())))
        padded = [_pad(group[start : start + size], pad) for start in range(0, len(group), size)]
        material.random.shuffle(padded)
        batches += padded
    return batches


def _text_rows(pairs: list[Pair], tokenizer: Any) -> Iterator[dict[str, Any]]:
    for prompt, target in pairs:
        spelling = Spelling(tokenizer, prompt)
        ids, labels = tokenizer.encode(spelling.hide(prompt)).ids, tokenizer.encode(spelling.hide(target))
        decisive = {match.start() for match in _OPERATION.finditer(spelling.hide(target))}
        emphasis = [_EMPHASIS if decisive & set(range(*span)) else 1 for span in labels.offsets]
        if len(labels.ids) <= _LONGEST:
            yield {"input_ids": ids, "attention_mask": [1] * len(ids), "labels": labels.ids, "emphasis": emphasis}


def _span_rows(readings: list[Reading], tokenizer: Any) -> Iterator[dict[str, Any]]:
    for reading in readings:
        encoded = tokenizer.encode(reading.question, reading.context)
        start, end = reading.answer or (0, 0)
        inside = [
            number
            for number, (first, last) in enumerate(encoded.offsets)
            if encoded.sequence_ids[number] == 1 and first < end and last > start
        ] or [0]  # the first token stands for "not here"
        yield {
            "input_ids": encoded.ids,
            "attention_mask": encoded.attention_mask,
            "start_positions": inside[0],
            "end_positions": inside[-1],
        }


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
