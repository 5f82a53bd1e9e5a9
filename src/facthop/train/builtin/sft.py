"""Fits a low-rank adapter to one built-in model, with checkpoints to resume from."""

import hashlib
import json
import logging
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from facthop.errors import InputError
from facthop.models import hub
from facthop.models.ct2 import runtime
from facthop.models.devices import has_fast_bfloat16
from facthop.train.builtin.batches import Batch, make_batches
from facthop.train.builtin.recipe import Recipe
from facthop.train.builtin.reward import reward_loss
from facthop.train.builtin.sources import ExampleSources
from facthop.train.common import checkpoints
from facthop.train.common.adapters import SCALE, adapt

log = logging.getLogger(__name__)

_BASES = {
    "answerer": (hub.ANSWERER, AutoModelForSeq2SeqLM),
    "verifier": (hub.CHECKER, AutoModelForSequenceClassification),
}
_WARM_UP = 0.05
_REPORT_EVERY = 50


def train(recipe: Recipe, data: Path | None, output: Path, steps: int | None = None) -> Path:
    """Run the recipe, or its first `steps` batches, and return the adapter's file."""
    torch.manual_seed(recipe.seed)
    base, architecture = _BASES.get(recipe.task, (hub.T5, AutoModelForSeq2SeqLM))
    folder = hub.fetch(base)
    material = ExampleSources(recipe, data, random.Random(recipe.seed))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    batches = make_batches(material, tokenizer, output / "bases")[:steps]
    if not batches:
        raise InputError(f"The recipe gives no examples. Check its mix and {recipe.examples}.")
    # In bfloat16 on a CPU, plain attention takes half the time of the fused kind, which falls back on float32.
    attention = "eager" if not torch.cuda.is_available() and has_fast_bfloat16("cpu") else None
    model = architecture.from_pretrained(folder, attn_implementation=attention)
    model.eval()  # no dropout: it is slow, and runs this short do not overfit
    output.mkdir(parents=True, exist_ok=True)
    cost = recipe.cost_of_wrong
    loss_of = _loss if cost is None else partial(reward_loss, tokenizer=tokenizer, cost_of_wrong=cost)
    weights = _fit(model, batches, loss_of, recipe, output / f"{recipe.task}.checkpoint")
    target = output / f"{recipe.task}.safetensors"
    adapter = {name: weight.detach().half().cpu() for name, weight in weights.items()}
    save_file(adapter, target, metadata={"base_sha256": str(base.sha256), "scale": str(SCALE)})
    return target


def _fit(
    model: Any, batches: list[Batch], loss_of: Callable[[Any, Any], Any], recipe: Recipe, checkpoint: Path
) -> dict[str, Any]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    bfloat16 = has_fast_bfloat16(device)
    int8 = device == "cpu" and not bfloat16 and runtime.has_exact_int8()
    weights = adapt(model, recipe.rank, int8=int8, skip=recipe.frozen_layers, bfloat16=bfloat16)
    if recipe.start_from:
        _start_from(recipe.start_from, weights)
    model.to(device)
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.0, fused=True)
    start = recipe.start_from and hub.sha256(Path(recipe.start_from))
    run = hashlib.sha256(
        json.dumps([recipe.rank, recipe.learning_rate, recipe.cost_of_wrong, start, batches]).encode()
    ).hexdigest()
    first = checkpoints.resume(checkpoint, run, weights, optimizer).get("step", 0)
    started, losses = time.monotonic(), []
    for step in range(first, len(batches)):
        rise, fall = (step + 1) / (_WARM_UP * len(batches)), 1 - step / len(batches)
        optimizer.param_groups[0]["lr"] = recipe.learning_rate * min(rise, fall)
        batch = {name: torch.tensor(rows, device=device) for name, rows in batches[step].items()}
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            loss = loss_of(model, batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        if (step + 1) % _REPORT_EVERY == 0:
            checkpoints.save(checkpoint, run, weights, optimizer, {"step": step + 1})
            left = (time.monotonic() - started) / len(losses) * (len(batches) - step - 1) / 60
            recent = sum(losses[-_REPORT_EVERY:]) / _REPORT_EVERY
            log.info("step %d of %d, loss %.3f, %.0f minutes left", step + 1, len(batches), recent, left)
    checkpoint.unlink(missing_ok=True)
    return weights


def _start_from(path: str, weights: dict[str, Any]) -> None:
    try:
        saved = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"Cannot start from {path}: {error}. Run the recipe that writes it first.") from error
    if {name: part.shape for name, part in saved.items()} != {name: part.shape for name, part in weights.items()}:
        raise InputError(f"Cannot start from {path}: it is for another task or rank. Change the recipe to match.")
    for name, weight in weights.items():
        weight.data.copy_(saved[name])


def _loss(model: Any, batch: dict[str, Any]) -> Any:
    if (stated := batch.pop("stated", None)) is not None:
        against, agreed, neither = model(**batch).logits.float().T
        return torch.nn.functional.binary_cross_entropy_with_logits(agreed - torch.logaddexp(against, neither), stated)
    if "emphasis" not in batch:
        return model(**batch).loss
    emphasis, labels = batch.pop("emphasis").flatten(), batch.pop("labels")
    shifted = model.prepare_decoder_input_ids_from_labels(labels)
    logits = model(**batch, decoder_input_ids=shifted, use_cache=False).logits
    losses = torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
    return (losses * emphasis).sum() / emphasis.count_nonzero()
