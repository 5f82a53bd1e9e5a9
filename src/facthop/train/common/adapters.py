"""Low-rank adapters whose frozen weights can be multiplied in int8, as answering does.

With VNNI that about halves the time of a step on a CPU. peft has no such path.
"""

import math
from typing import Any

import torch
from torch import nn

SCALE = 2

_ADAPTED = ("q", "k", "v", "o", "wi_0", "wi_1", "wo", "query", "key", "value", "dense")
_MOST = 127
_TINY = 1e-20


def adapt(model: Any, rank: int, *, int8: bool, skip: int = 0, bfloat16: bool = False) -> dict[str, Any]:
    """Freezes the model and adds adapters, but not to the first `skip` layers of a T5 encoder. Returns their weights,
    under the names that conversion reads. With `bfloat16`, the frozen model is cast once and not at every step."""
    model.requires_grad_(False).to(torch.bfloat16 if bfloat16 else torch.float32)
    skipped = tuple(f"encoder.block.{number}." for number in range(skip))
    for path, parent in list(model.named_modules()):
        for name, layer in list(parent.named_children()):
            if type(layer).__name__ == "NewGELUActivation":  # the same function, in one pass over memory
                setattr(parent, name, nn.GELU("tanh"))
            elif name in _ADAPTED and isinstance(layer, nn.Linear) and not path.startswith(skipped):
                setattr(parent, name, _Adapted(layer, rank, int8))
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


class _Adapted(nn.Module):  # type: ignore[misc]
    def __init__(self, layer: Any, rank: int, int8: bool) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self.lora_A = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(rank, layer.in_features), math.sqrt(5)))
        self.lora_B = nn.Parameter(torch.zeros(layer.out_features, rank))
        self._whole = (_quantised(self.weight), _quantised(self.weight.T.contiguous())) if int8 else None

    def forward(self, given: Any) -> Any:
        rows = given.flatten(0, -2)
        if self._whole:
            output = _Int8Product.apply(rows, self.lora_A, self.lora_B, self.bias, *self._whole)
        else:
            output = nn.functional.linear(rows, self.weight, self.bias)
            output = torch.addmm(output, rows @ self.lora_A.T, self.lora_B.T, alpha=SCALE)
        return output.unflatten(0, given.shape[:-1])


class _Int8Product(torch.autograd.Function):  # type: ignore[misc]
    """Works in place where it can, since passes over memory cost as much as the products."""

    @staticmethod
    def forward(context: Any, rows: Any, down: Any, up: Any, bias: Any, forwards: Any, backwards: Any) -> Any:
        narrow = rows @ down.T
        context.save_for_backward(rows, narrow, down, up)
        context.backwards = backwards
        output = _product(rows, *forwards).addmm_(narrow, up.T, alpha=SCALE)
        return output if bias is None else output.add_(bias)

    @staticmethod
    def backward(context: Any, slopes: Any) -> tuple[Any, ...]:
        rows, narrow, down, up = context.saved_tensors
        narrow_slopes = SCALE * (slopes @ up)
        is_needed = context.needs_input_grad[0]
        onward = _product(slopes, *context.backwards).addmm_(narrow_slopes, down) if is_needed else None
        return onward, narrow_slopes.T @ rows, SCALE * (narrow.T @ slopes).T, None, None, None


def _quantised(rows: Any) -> tuple[Any, Any]:
    largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    scales = largest.clamp_(min=_TINY) / _MOST
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


def _product(rows: Any, weights: Any, weight_scales: Any) -> Any:
    whole, scales = _quantised(rows)
    return torch._int_mm(whole, weights.T).float().mul_(scales).mul_(weight_scales.T)
