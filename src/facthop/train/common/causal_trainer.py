"""Updates a causal language model, whole or by LoRA, in one process or many. Every process gets the whole batch
and takes its share, so the update does not depend on their number."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, PartialState
from peft import LoraConfig, get_peft_model
from torch.distributed.fsdp import fully_shard
from transformers.utils.logging import disable_progress_bar

from facthop.models.devices import best_device, has_fast_bfloat16, mixed_precision
from facthop.train.common import checkpoints
from facthop.train.common.causal_examples import Example

_LORA_SCALE = 2
_MAX_CORRECTION = 3.0
_EAGER_TOKENS = 1024  # a CPU's fused attention is slow in bfloat16, but plain attention's memory grows with the square


def losses(model: Any, examples: Sequence[Example], temperature: float = 1.0) -> Any:
    """The loss of each example. Padding follows the text, so it needs no mask, and the shared prompt needs no
    logits."""
    device, width = next(model.parameters()).device, max(len(example.ids) for example in examples)
    first = min(len(example.ids) - len(example.is_trained) for example in examples)
    ids = torch.tensor([example.ids + [0] * (width - len(example.ids)) for example in examples], device=device)
    marks = [
        [False] * (len(e.ids) - len(e.is_trained)) + e.is_trained + [False] * (width - len(e.ids)) for e in examples
    ]
    is_trained = torch.tensor(marks, device=device)[:, first:]
    logits = model(input_ids=ids[:, :-1], logits_to_keep=width - first, use_cache=False).logits
    chosen = -torch.nn.functional.cross_entropy(
        logits[is_trained].float() / temperature, ids[:, first:][is_trained], reduction="none"
    )
    return torch.stack(list(map(_loss, examples, chosen.split(is_trained.sum(1).tolist()))))


def _loss(example: Example, log_probs: Any) -> Any:
    if not example.is_rollout:
        return -example.weight * log_probs.sum()
    # Each batch of rollouts gives one update, so the ratio to the old policy is 1 and PPO's clipping cannot act.
    loss = -example.weight * (log_probs - log_probs.detach()).exp().mean()
    if example.sampler_log_prob is None:
        return loss
    correction = (log_probs.detach().sum() - example.sampler_log_prob).exp()
    return loss * torch.where(correction > _MAX_CORRECTION, 0, correction)


def cosine_schedule(step: int, steps: int, warm_up: float) -> float:
    rising = math.ceil(warm_up * steps)
    return (step + 1) / rising if step < rising else (1 + math.cos(math.pi * (step - rising) / (steps - rising))) / 2


def join() -> Accelerator:
    """The accelerator of this process, with those that a launcher started."""
    accelerator = Accelerator(cpu=best_device() == "cpu")
    os.environ["FSDP_CPU_RAM_EFFICIENT_LOADING"] = "false"  # every process reads the weights, and then shards them
    return accelerator


def leave() -> None:
    """Ends the process group that `join` started. It cannot start again, so this follows a program's last training."""
    PartialState().destroy_process_group()


@dataclass(frozen=True)
class Layout:
    """How the work fits the hardware. None of it changes the update."""

    device_batch_size: int = 4
    sharded: bool = False
    gradient_checkpointing: bool = False


class Learner:
    """A model with its optimiser. With a `rank`, LoRA adapters are trained, and of the embeddings only those of
    `new_tokens`."""

    def __init__(
        self,
        model: Any,
        accelerator: Accelerator,
        layout: Layout,
        rank: int,
        weight_decay: float,
        new_tokens: Sequence[int] = (),
    ) -> None:
        self.accelerator, self._size, self._new_tokens = accelerator, layout.device_batch_size, list(new_tokens)
        if layout.gradient_checkpointing:
            model.gradient_checkpointing_enable({"use_reentrant": False})
        self.model = (_adapted(model, rank, self._new_tokens) if rank else model).train()
        is_asked = layout.sharded or os.environ.get("ACCELERATE_USE_FSDP") == "true"
        self._is_sharded = is_asked and accelerator.num_processes > 1
        self._is_mixed = accelerator.device.type != "mps" and has_fast_bfloat16(accelerator.device)
        self._exact = _frozen_to_bfloat16(self.model) if self._is_mixed and not self._is_sharded else {}
        self._attention = model.config._attn_implementation
        self._wrapped = self._sharded(model) if self._is_sharded else accelerator.prepare(self.model)
        self._weights = {name: weight for name, weight in self.model.named_parameters() if weight.requires_grad}
        matrices = [weight for weight in self._weights.values() if weight.ndim > 1]
        groups = [
            {"params": matrices},
            {"params": [w for w in self._weights.values() if w.ndim < 2], "weight_decay": 0},
        ]
        self._optimizer = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=not self._is_sharded)

    def _sharded(self, inner: Any) -> Any:
        """The model under FSDP. FSDP is applied here, not by accelerate, which would do it only on GPUs, where no test
        can reach it."""
        for module in list(inner.modules()):
            if type(module).__name__ in inner._no_split_modules:
                fully_shard(module)
        return fully_shard(self.model)

    def update(self, examples: Sequence[Example], learning_rate: float, clip: float, temperature: float = 1.0) -> float:
        """Takes one optimiser step, and returns the summed loss."""
        self._optimizer.zero_grad()
        total = self._passes(examples, temperature)
        torch.nn.utils.clip_grad_norm_(self._weights.values(), clip)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.step()
        return total

    def measure(self, examples: Sequence[Example]) -> float:
        self.model.eval()
        with torch.no_grad():
            total = self._passes(examples, 1.0)
        self.model.train()
        return total

    def _passes(self, examples: Sequence[Example], temperature: float) -> float:
        """The summed loss, with its gradients if they are enabled. Every process makes as many passes, which FSDP
        needs. Examples with no weight would add nothing."""
        accelerator, device = self.accelerator, self.accelerator.device
        ordered = sorted((e for e in examples if e.weight and any(e.is_trained)), key=lambda example: len(example.ids))
        stride, total = self._size * accelerator.num_processes, torch.zeros((), device=device)
        if self._is_mixed and device.type == "cpu" and ordered:
            is_short = len(ordered[-1].ids) <= _EAGER_TOKENS
            self.model.set_attn_implementation("eager" if is_short else self._attention)
        for first in range(0, len(ordered), stride):
            share = ordered[first : first + stride][accelerator.process_index :: accelerator.num_processes]
            waits = first + stride < len(ordered) and hasattr(self._wrapped, "no_sync")
            with self._wrapped.no_sync() if waits else nullcontext():
                with mixed_precision(device, enabled=self._is_mixed):
                    loss = losses(self._wrapped, share or ordered[:1], temperature).sum() * bool(share)
                if torch.is_grad_enabled():
                    (loss * accelerator.num_processes).backward()
            total += loss.detach()
        if self._is_sharded:
            self.model.reshard()
        return float(accelerator.reduce(total, "sum"))

    def merged_weights(self) -> Iterator[tuple[str, Any]]:
        """The plain model's tensors, whole and with any adapter added in. All processes must read them together."""
        state, modules = self.model.state_dict(), dict(self.model.named_modules())
        for name in state:
            module, is_wrapped, part = name.partition(".base_layer.")
            if not is_wrapped and ("lora_" in name or "trainable_tokens" in name):
                continue
            weight = checkpoints.gathered(self._exact.get(name, state[name])).to(state[name].device)
            if part == "weight" and f"{module}.lora_A.default.weight" in state:
                down, up = (checkpoints.gathered(state[f"{module}.lora_{end}.default.weight"]) for end in "AB")
                change = _LORA_SCALE * up @ down
                weight = weight + (change.T if modules[module].fan_in_fan_out else change)
            elif part == "weight":
                weight = weight.clone()
                weight[self._new_tokens] = checkpoints.gathered(modules[module].trainable_tokens_delta["default"])
            plain = name.removeprefix("base_model.model.").replace(".token_adapter", "").replace(".base_layer", "")
            yield plain, weight

    def write_model(self, folder: Path) -> None:
        state = {name: weight.cpu() for name, weight in self.merged_weights()}
        if self.accelerator.is_main_process:
            inner = self.model.get_base_model() if hasattr(self.model, "peft_config") else self.model
            with torch.device("meta"):
                plain = next(kind for kind in type(inner).__mro__ if "FSDP" not in kind.__name__)(inner.config)
            plain.load_state_dict(state, assign=True)
            plain.tie_weights()
            plain.generation_config.eos_token_id = inner.generation_config.eos_token_id
            disable_progress_bar()
            plain.save_pretrained(folder)

    def save(self, checkpoint: Path, run: str, notes: dict[str, Any]) -> None:
        is_writer = self.accelerator.is_main_process
        checkpoints.save(checkpoint, run, self._weights, self._optimizer, notes, is_writer=is_writer)

    def resume(self, checkpoint: Path, run: str) -> dict[str, Any]:
        return checkpoints.resume(checkpoint, run, self._weights, self._optimizer)


def _frozen_to_bfloat16(model: Any) -> dict[str, Any]:
    """Rounds the adapted layers' own weights once, as mixed precision would in every pass. Returns them unrounded, on
    the CPU, for merging."""
    exact = {}
    for name, module in model.named_modules():
        if hasattr(module, "lora_A"):
            weight = module.base_layer.weight
            exact[f"{name}.base_layer.weight"], weight.data = weight.data.cpu(), weight.data.bfloat16()
    return exact


def _adapted(model: Any, rank: int, new_tokens: list[int]) -> Any:
    tables = (model.get_input_embeddings(), model.get_output_embeddings())
    names = [name for name, module in model.named_modules() if module in tables]
    untied = names[:1] if tables[0].weight is tables[1].weight else names
    rows = dict.fromkeys(untied, new_tokens) if new_tokens else None
    config = LoraConfig(
        r=rank, lora_alpha=_LORA_SCALE * rank, target_modules="all-linear", trainable_token_indices=rows
    )
    return get_peft_model(model, config)
