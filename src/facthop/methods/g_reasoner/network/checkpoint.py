"""Loads and saves networks: ours, in one safetensors file, and the released ones, by hub id or folder."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from facthop.errors import ModelError
from facthop.formats.outputs import replacing
from facthop.methods.g_reasoner.network.config import parse_config
from facthop.methods.g_reasoner.network.numpy_model import Network
from facthop.methods.g_reasoner.network.pth import read_pth
from facthop.models import hub
from facthop.models.registry import BUILT_IN, GRAPH_FILE, SHIPPED

_RELEASED_WEIGHTS = "model.pth"
_RELEASED_FILES = ("config.json", _RELEASED_WEIGHTS)


def weights_file(name: str | None) -> Path:
    """The file of a network's weights. `name` is built-in, a folder written by `facthop train graph`, or a released
    checkpoint's folder or hub id."""
    folder = SHIPPED if name in (None, BUILT_IN) else Path(str(name))
    if not folder.is_dir():
        if folder.exists() or len(folder.parts) != 2 or folder.is_absolute() or str(name).startswith("."):
            raise ModelError(f"There is no folder {name}. Give --graph-model a folder, a hub id or {BUILT_IN}.")
        folder = hub.download(hub.Checkpoint(str(name)), _RELEASED_FILES)
    if (folder / GRAPH_FILE).is_file():
        return folder / GRAPH_FILE
    if not all((folder / file).is_file() for file in _RELEASED_FILES):
        raise ModelError(
            f"{name} holds neither {GRAPH_FILE} nor {' and '.join(_RELEASED_FILES)}. Choose a graph model."
        )
    return folder / _RELEASED_WEIGHTS


def load_network(name: str | None) -> Network:
    from safetensors import SafetensorError, safe_open
    from safetensors.numpy import load_file

    path = weights_file(name)
    try:
        if path.name == GRAPH_FILE:
            with safe_open(path, "np") as file:
                saved, weights = file.metadata()["config"], load_file(path)
        else:
            saved, weights = path.with_name("config.json").read_bytes(), read_pth(path)
        config = parse_config(json.loads(saved))
        wanted, found = config.shapes(), {name: weight.shape for name, weight in weights.items()}
        for tensor in sorted(wanted | found):
            if wanted.get(tensor) != found.get(tensor):
                raise ValueError(f"{tensor} has shape {found.get(tensor)}, and the config needs {wanted.get(tensor)}")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        reason = f"its config lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"Cannot load {path}: {reason}. Get the files again, or train it again.") from error
    return Network(config, {name: weight.astype(np.float32, copy=False) for name, weight in weights.items()})


def save_network(network: Network, folder: Path) -> Path:
    from safetensors.numpy import save_file

    target = folder / GRAPH_FILE
    with replacing(target) as partial:
        save_file(network.weights, partial, metadata={"config": json.dumps(asdict(network.config))})
    return target
