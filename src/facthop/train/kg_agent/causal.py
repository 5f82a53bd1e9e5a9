"""KG-Agent's instruction tuning: a causal language model learns each call from the memory before it."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from transformers import AutoTokenizer

from facthop.errors import InputError
from facthop.models.hub import revision_of
from facthop.models.llm.torch_decoder import load_causal
from facthop.train.common.causal_examples import Example
from facthop.train.common.causal_trainer import Layout, Learner, cosine_schedule
from facthop.train.kg_agent.annotated_queries import Pair
from facthop.train.kg_agent.recipe import AgentRecipe

log = logging.getLogger(__name__)

_WARM_UP = 0.03
_REPORT_EVERY = 20


def encode(tokenizer: Any, pair: Pair) -> Example:
    call = [*tokenizer(pair[1], add_special_tokens=False).input_ids, tokenizer.eos_token_id]
    return Example(tokenizer(pair[0]).input_ids + call, [True] * len(call))


def train(
    recipe: AgentRecipe, pairs: Sequence[Pair], steps: int | None, accelerator: Accelerator, target: Path, run: str
) -> dict[str, float]:
    """Writes a whole model, with any adapter merged in."""
    model = load_causal(recipe.model, torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(
        recipe.model, revision=revision_of(recipe.model), split_special_tokens=True
    )
    examples = [example for pair in pairs if len((example := encode(tokenizer, pair)).ids) <= recipe.max_length]
    if not examples:
        raise InputError(f"Every step is longer than max_length, {recipe.max_length}. Raise it in the recipe.")
    rng, size = random.Random(recipe.seed), recipe.batch_size
    order = [example for _ in range(recipe.epochs) for example in rng.sample(examples, len(examples))]
    batches = [order[first : first + size] for first in range(0, len(order), size)][:steps]
    learner = Learner(model, accelerator, Layout(recipe.device_batch_size), recipe.rank, recipe.weight_decay)
    checkpoint, losses = target.with_suffix(".checkpoint"), []
    for step in range(learner.resume(checkpoint, run).get("step", 0), len(batches)):
        weight = 1 / sum(len(example.is_trained) for example in batches[step])
        rate = recipe.learning_rate * cosine_schedule(step, len(batches), _WARM_UP)
        losses.append(learner.update([replace(example, weight=weight) for example in batches[step]], rate, 1.0))
        if (step + 1) % _REPORT_EVERY == 0:
            learner.save(checkpoint, run, {"step": step + 1})
            if accelerator.is_main_process:
                recent = losses[-_REPORT_EVERY:]
                log.info("step %d of %d, loss %.3f", step + 1, len(batches), sum(recent) / len(recent))
    learner.write_model(target)
    if accelerator.is_main_process:
        tokenizer.save_pretrained(target)
        checkpoint.unlink(missing_ok=True)
    return {"pairs": len(examples), "too_long": len(pairs) - len(examples), **({"loss": losses[-1]} if losses else {})}
