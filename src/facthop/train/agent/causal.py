"""KG-Agent's instruction tuning: a causal language model learns each call from the memory before it."""

import logging
import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedType
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from facthop.errors import InputError, ModelError
from facthop.train import checkpoints
from facthop.train.agent.annotated import Pair
from facthop.train.agent.recipe import AgentRecipe

log = logging.getLogger(__name__)

Encoded = tuple[list[int], int]
"""Token ids, and how many at the end are the call's."""

_WARM_UP = 0.03
_REPORT_EVERY = 20


def encode(tokenizer: Any, pair: Pair) -> Encoded:
    call = [*tokenizer(pair[1], add_special_tokens=False).input_ids, tokenizer.eos_token_id]
    return tokenizer(pair[0]).input_ids + call, len(call)


def call_loss(model: Any, examples: Sequence[Encoded], device: Any) -> Any:
    """The summed cross-entropy of the calls' tokens alone. Only their logits are computed."""
    width, longest = max(len(ids) for ids, _ in examples), max(length for _, length in examples)
    ids = torch.tensor([[0] * (width - len(ids)) + ids for ids, _ in examples], device=device)
    seen = torch.tensor([[0] * (width - len(ids)) + [1] * len(ids) for ids, _ in examples], device=device)
    labels = torch.tensor([[-100] * (longest - length) + ids[-length:] for ids, length in examples], device=device)
    places = (seen.cumsum(1) - 1).clamp(min=0)
    output = model(input_ids=ids, attention_mask=seen, position_ids=places, logits_to_keep=longest + 1, use_cache=False)
    return torch.nn.functional.cross_entropy(
        output.logits[:, :-1].flatten(0, 1).float(), labels.flatten(), reduction="sum"
    )


def train(
    recipe: AgentRecipe, pairs: Sequence[Pair], steps: int | None, accelerator: Accelerator, target: Path, run: str
) -> dict[str, float]:
    """Writes a whole model, with any adapter merged in."""
    tokenizer, model = _load(recipe)
    examples = [example for pair in pairs if len((example := encode(tokenizer, pair))[0]) <= recipe.max_length]
    if not examples:
        raise InputError(f"Every step is longer than max_length, {recipe.max_length}. Raise it in the recipe.")
    chance, size = random.Random(recipe.seed), recipe.batch_size
    order = [example for _ in range(recipe.epochs) for example in chance.sample(examples, len(examples))]
    batches = [order[first : first + size] for first in range(0, len(order), size)][:steps]
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=recipe.weight_decay)
    wrapped, stepper = accelerator.prepare(model, optimizer)
    is_sharded = accelerator.distributed_type in (DistributedType.FSDP, DistributedType.DEEPSPEED)
    checkpoint, losses = target.with_suffix(".checkpoint"), []
    first = 0 if is_sharded else checkpoints.resume(checkpoint, run, weights, optimizer).get("step", 0)
    for step in range(first, len(batches)):
        rise, fall = (step + 1) / (_WARM_UP * len(batches)), (1 + math.cos(math.pi * step / len(batches))) / 2
        stepper.param_groups[0]["lr"] = recipe.learning_rate * min(rise, fall)
        losses.append(_accumulate(wrapped, batches[step], recipe.device_batch_size, accelerator))
        accelerator.clip_grad_norm_(wrapped.parameters(), 1.0)
        stepper.step()
        stepper.zero_grad()
        if (step + 1) % _REPORT_EVERY == 0 and accelerator.is_main_process:
            log.info("step %d of %d, loss %.3f", step + 1, len(batches), sum(losses[-_REPORT_EVERY:]) / _REPORT_EVERY)
            if not is_sharded:
                checkpoints.save(checkpoint, run, weights, optimizer, {"step": step + 1})
    state = accelerator.get_state_dict(wrapped)
    if accelerator.is_main_process:
        if is_sharded:
            model = _load(recipe)[1]
            model.load_state_dict(state)
        (model.merge_and_unload() if recipe.rank else model).save_pretrained(target)
        tokenizer.save_pretrained(target)
        checkpoint.unlink(missing_ok=True)
    return {"pairs": len(examples), "too_long": len(pairs) - len(examples), **({"loss": losses[-1]} if losses else {})}


def _load(recipe: AgentRecipe) -> tuple[Any, Any]:
    try:
        tokenizer = AutoTokenizer.from_pretrained(recipe.model, split_special_tokens=True)
        model = AutoModelForCausalLM.from_pretrained(recipe.model, use_safetensors=True, dtype=torch.float32)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise ModelError(
            f"Cannot load {recipe.model}: {reason}\nName a causal language model in safetensors."
        ) from error
    adapter = LoraConfig(r=recipe.rank or 1, lora_alpha=2 * recipe.rank, target_modules="all-linear")
    return tokenizer, (get_peft_model(model, adapter) if recipe.rank else model).train()


def _accumulate(model: Any, batch: Sequence[Encoded], size: int, accelerator: Accelerator) -> float:
    """Every process makes as many passes, and every token of the batch weighs the same however it is shared out."""
    processes, tokens, total = accelerator.num_processes, sum(length for _, length in batch), 0.0
    for first in range(0, len(batch), size * processes):
        part = batch[first : first + size * processes][accelerator.process_index :: processes]
        loss = call_loss(model, part or batch[:1], accelerator.device) * bool(part) / tokens
        accelerator.backward(loss * processes)
        total += accelerator.reduce(loss.detach(), "sum").item()
    return total
