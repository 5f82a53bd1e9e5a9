"""The state of an unfinished run, in safetensors: weights, the optimiser's moments, and how far it got."""

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch.distributed.tensor import DTensor, distribute_tensor

from facthop.errors import InputError
from facthop.formats.outputs import replacing

_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def gathered(tensor: Any) -> Any:
    """The whole tensor. If it is sharded, all processes must call this together."""
    return tensor.detach().full_tensor() if isinstance(tensor, DTensor) else tensor.detach()


def _sharded_like(tensor: Any, weight: Any) -> Any:
    if isinstance(weight, DTensor) and tensor.ndim:
        return distribute_tensor(tensor, weight.device_mesh, weight.placements)
    return tensor if isinstance(weight, DTensor) else tensor.to(weight.device)


def save(
    path: Path, run: str, weights: dict[str, Any], optimizer: Any, notes: dict[str, Any], *, is_writer: bool = True
) -> None:
    tensors = {
        f"{name}/{part}": gathered(tensor).cpu()
        for name, weight in weights.items()
        for part, tensor in {"weight": weight, **optimizer.state.get(weight, {})}.items()
    }
    if is_writer:
        with replacing(path) as partial:
            save_file(tensors, partial, metadata={"run": run, "notes": json.dumps(notes)})


def resume(path: Path, run: str, weights: dict[str, Any], optimizer: Any) -> dict[str, Any]:
    """Restores the state and returns its notes; nothing if there is no checkpoint."""
    if not path.exists():
        return {}
    try:
        with safe_open(path, "pt") as saved:
            if saved.metadata()["run"] != run:
                raise InputError(f"{path} is from a run with other settings. Delete it or choose another --output.")
            stored = set(saved.keys())
            for name, weight in weights.items():
                weight.data.copy_(_sharded_like(saved.get_tensor(f"{name}/weight"), weight))
                if f"{name}/step" in stored:
                    optimizer.state[weight] = {
                        m: _sharded_like(saved.get_tensor(f"{name}/{m}"), weight) for m in _MOMENTS
                    }
            return dict(json.loads(saved.metadata()["notes"]))
    except (SafetensorError, LookupError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Delete it to start again.") from error
