"""LoRA adapters for the built-in models, by peft, and an int8 layer for the frozen weights below them."""

from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import nn

SCALE = 2
_ADAPTED = ("q", "k", "v", "o", "wi_0", "wi_1", "wo", "query", "key", "value", "dense")
_INT8_MAX = 127
_TINY = 1e-20


def adapt(model: Any, rank: int, *, int8: bool, skip: int = 0, bfloat16: bool = False) -> dict[str, Any]:
    """Freezes the model and adds adapters, but not to the first `skip` layers of a T5 encoder. Returns their weights,
    under the names that conversion reads. With `bfloat16`, the frozen model is cast once and not at every step."""
    model.to(torch.bfloat16 if bfloat16 else torch.float32)
    skipped = tuple(f"encoder.block.{number}." for number in range(skip))
    targets = []
    for path, layer in list(model.named_modules()):
        if type(layer).__name__ == "NewGELUActivation":  # the same function, in one pass over memory
            model.set_submodule(path, nn.GELU("tanh"))
        elif isinstance(layer, nn.Linear) and path.rpartition(".")[2] in _ADAPTED and not path.startswith(skipped):
            targets.append(path)
    get_peft_model(model, LoraConfig(r=rank, lora_alpha=SCALE * rank, target_modules=targets))  # changes it in place
    for layer in [layer for layer in model.modules() if isinstance(layer, LoraLayer)]:
        layer.cast_input_dtype_enabled = False  # autocast would only cast the input back
        if int8:
            layer.base_layer = _Int8Linear(layer.base_layer)
    trained = ((name, weight) for name, weight in model.named_parameters() if weight.requires_grad)
    return {name.removesuffix(".default.weight"): weight for name, weight in trained}


class _Int8Linear(nn.Module):  # type: ignore[misc]
    """A frozen linear layer that multiplies in int8, forwards and backwards.

    It is our own because peft alone trains in float32 on a CPU without bfloat16. With VNNI, a step of the answerer on
    640 tokens then takes 2.9 CPU seconds, and with this layer 1.7.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self._quantised = _quantised(self.weight), _quantised(self.weight.T.contiguous())

    def forward(self, inputs: Any) -> Any:
        output = _Int8Product.apply(inputs.flatten(0, -2), self.bias, *self._quantised)
        return output.unflatten(0, inputs.shape[:-1])


class _Int8Product(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, rows: Any, bias: Any, weight: Any, transposed: Any) -> Any:
        context.transposed = transposed
        output = _product(rows, *weight)
        return output if bias is None else output.add_(bias)

    @staticmethod
    def backward(context: Any, gradient: Any) -> tuple[Any, ...]:
        return _product(gradient, *context.transposed), None, None, None


def _quantised(rows: Any) -> tuple[Any, Any]:
    """The rows in int8, and the scale of each."""
    largest = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True))
    scales = largest.clamp_(min=_TINY) / _INT8_MAX
    return (rows * scales.reciprocal()).round_().to(torch.int8), scales


def _product(rows: Any, weights: Any, weight_scales: Any) -> Any:
    quantised, scales = _quantised(rows)
    return torch._int_mm(quantised, weights.T).float().mul_(scales).mul_(weight_scales.T)
