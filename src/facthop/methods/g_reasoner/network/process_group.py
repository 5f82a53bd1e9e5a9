"""The processes that torchrun started, or just this one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

# Imported before any group starts, since its default arguments keep the group that runs then. Left for an optimizer to
# import, it would make the group's threads outlive `destroy_process_group`, and they can abort the process as it exits.
import torch.distributed.nn


@dataclass(frozen=True)
class ProcessGroup:
    """A process group, as this process sees it. With a `size` of 1, its collective calls do nothing."""

    rank: int
    size: int
    device: Any

    def all_reduce(self, tensor: Any) -> Any:
        """Sums the tensor over the processes, in place."""
        if self.size > 1:
            dist.all_reduce(tensor)
        return tensor

    def broadcast(self, tensor: Any) -> Any:
        """Overwrites the tensor with the first process's."""
        if self.size > 1:
            dist.broadcast(tensor, 0)
        return tensor

    def barrier(self) -> None:
        if self.size > 1:
            dist.barrier()


@contextmanager
def joined() -> Iterator[ProcessGroup]:
    """The process group that torchrun's variables describe. It is started and ended here, unless it runs already."""
    rank, size, local = (int(os.environ.get(name, 0)) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
    device = torch.device("cuda", local) if torch.cuda.is_available() else torch.device("cpu")
    starts_group = size > 1 and not dist.is_initialized()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if starts_group:
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield ProcessGroup(rank, max(size, 1), device)
    finally:
        if starts_group:
            dist.destroy_process_group()
