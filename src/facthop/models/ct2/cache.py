"""Converted models on disk. Once a model is here, neither the hub nor its original weights are needed."""

import hashlib
import json
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from facthop.errors import ModelError
from facthop.models import hub
from facthop.models.pooling import pooling_of

log = logging.getLogger(__name__)

_CONVERTER_VERSION = 2


def cache_folder() -> Path:
    return Path(os.environ.get("FACTHOP_CACHE") or user_cache_path("facthop"))


def prepare(checkpoint: hub.Checkpoint, adapter: Path | None = None) -> Path:
    """The folder of the checkpoint in int8, with the adapter merged in. Converts on first use."""
    try:
        local = Path(checkpoint.name) / hub.WEIGHTS
        weights = checkpoint.sha256 or (hub.sha256(local) if local.is_file() else checkpoint.name)
        # The same weights may be pooled in other ways. Those of the built-in models, which are pinned, are not.
        pooling = [] if checkpoint.sha256 or adapter else [pooling_of(local.parent) if local.is_file() else "its own"]
        identity = json.dumps([_CONVERTER_VERSION, weights, adapter and hub.sha256(adapter), *pooling])
        folder = cache_folder() / hashlib.sha256(identity.encode()).hexdigest()[:20]
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                if not folder.is_dir():
                    _convert(checkpoint, adapter, folder)
    except OSError as error:
        raise ModelError(
            f"Could not prepare {checkpoint.name}: {error}. Set FACTHOP_CACHE to a writable folder with 1 GB free."
        ) from error
    _check_readable(folder)
    return folder


def _check_readable(folder: Path) -> None:
    """The cache's owner opens any heads that were written private. Anyone else is told what is closed to them."""
    for heads in folder.parent.glob("*/heads.safetensors"):
        with suppress(OSError):
            if heads.stat().st_mode != (weights := heads.with_name("model.bin")).stat().st_mode:
                shutil.copymode(weights, heads)
    for path in (folder, folder / "model.bin", folder / "heads.safetensors"):
        if os.path.exists(path) and not os.access(path, os.R_OK):  # noqa: PTH110 - unlike Path.exists, never raises
            raise ModelError(
                f"You may not read {path}. Have its owner run `chmod -R a+rX {folder.parent}`, "
                "or set FACTHOP_CACHE to a folder of your own."
            )


def _convert(checkpoint: hub.Checkpoint, adapter: Path | None, folder: Path) -> None:
    from facthop.models.ct2.convert import convert

    source = hub.fetch(checkpoint)
    log.info("Preparing %s for this CPU; this happens once.", adapter.stem if adapter else checkpoint.name)
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    convert(source, adapter, partial, is_ranker=checkpoint == hub.RANKER)
    partial.rename(folder)
