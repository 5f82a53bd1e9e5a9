"""Chooses how a whole graph is scored: tuned on the CPU, or by PyTorch on a GPU or over several processes."""

from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Protocol

from facthop.methods.g_reasoner.network.fast_pass import IncrementalPass
from facthop.methods.g_reasoner.network.inputs import Floats, Indices, Inputs
from facthop.methods.g_reasoner.network.numpy_model import Network

if TYPE_CHECKING:
    from facthop.methods.g_reasoner.network.process_group import ProcessGroup

PARTITIONERS = ("contiguous", "metis")


class Pass(Protocol):
    """A forward pass of one network over one graph."""

    def logits(self, question: Floats, starts: Floats, wanted: Indices) -> Floats:
        """The logits of the wanted nodes. `starts` has a weight for every node."""


def fastest_pass(network: Network, inputs: Inputs) -> Pass:
    if _has_cuda():
        from facthop.methods.g_reasoner.network.process_group import ProcessGroup

        return TorchPass(network, inputs, ProcessGroup(0, 1, "cuda"), None)
    return IncrementalPass(network, inputs)


def _has_cuda() -> bool:
    try:
        if version("torch").endswith("+cpu"):
            return False
    except PackageNotFoundError:
        return False
    import torch

    return bool(torch.cuda.is_available())


class TorchPass:
    """The forward pass in PyTorch. On a GPU it runs in mixed precision. With a partitioner, every process must make the
    same calls."""

    def __init__(self, network: Network, inputs: Inputs, group: "ProcessGroup", partitioner: str | None) -> None:
        from facthop.methods.g_reasoner.network.partition import DeviceGraph, owners_of
        from facthop.methods.g_reasoner.network.torch_model import TorchNetwork
        from facthop.models.devices import has_fast_bfloat16

        self._model, self._device = TorchNetwork.of(network).to(group.device), group.device
        self._graph = DeviceGraph(inputs, group, owners_of(inputs.adjacency, group, partitioner))
        self._is_mixed = str(group.device).startswith("cuda") and has_fast_bfloat16(group.device)

    def logits(self, question: Floats, starts: Floats, wanted: Indices) -> Floats:
        import torch

        from facthop.models.devices import mixed_precision

        with torch.no_grad(), mixed_precision(self._device, enabled=self._is_mixed):
            logits = self._graph.logits(self._model, torch.tensor(question[None]), torch.tensor(starts[None]))
        found: Floats = logits[0].cpu().numpy()[wanted]
        return found
