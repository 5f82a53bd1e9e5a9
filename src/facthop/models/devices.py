"""The device and the precision that torch code runs in. It needs the train extra."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from facthop.models.ct2 import runtime


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_fast_bfloat16(device: Any) -> bool:
    if torch.device(device).type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return runtime.has_fast_bfloat16()


def mixed_precision(device: Any, *, enabled: bool) -> AbstractContextManager[Any]:
    """A context in which matrix products run in bfloat16; weights, states, sums and logits stay float32."""
    context: AbstractContextManager[Any] = torch.autocast(torch.device(device).type, torch.bfloat16, enabled=enabled)
    return context
