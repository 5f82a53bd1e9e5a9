"""Finds a model's files, in a folder or on the Hugging Face hub."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import ModelError

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
REQUIRED_FILES = ("config.json", "tokenizer.json", WEIGHTS)
_OPTIONAL_FILES = ("1_Pooling/config.json",)


@dataclass(frozen=True)
class Checkpoint:
    """A hub id or folder. Adapters fit one set of weights, so built-in models pin theirs."""

    name: str
    revision: str | None = None
    sha256: str | None = None


T5 = Checkpoint(
    "google/flan-t5-small",
    "0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab",
    "495fa51e204676f1a857a9fc13c4c89f3f5ba9f480b898cebca02add25e6d749",
)
READER = Checkpoint(
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    "39955cbf5f636762a2ef642b718c8c6e172d153c94a13de40b37efd00822cd80",
)
ENCODER = Checkpoint(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
)
RANKER = Checkpoint(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(checkpoint: Checkpoint) -> Path:
    """The folder that holds the checkpoint, downloaded unless it is on disk, with its weights checked."""
    folder = Path(checkpoint.name)
    if not folder.is_dir():
        folder = _from_hub(checkpoint)
    if missing := _missing(folder):
        raise ModelError(f"The model {checkpoint.name} has no {' or '.join(missing)}. Choose one that has.")
    if checkpoint.sha256 and sha256(folder / WEIGHTS) != checkpoint.sha256:
        raise ModelError(
            f"The weights of {checkpoint.name} do not match their checksum. "
            f"Delete {folder} and run `facthop models download`."
        )
    return folder


def _missing(folder: Path) -> list[str]:
    return [name for name in REQUIRED_FILES if not (folder / name).is_file()]


def _from_hub(checkpoint: Checkpoint) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(checkpoint.name, WEIGHTS, revision=checkpoint.revision)
        if isinstance(cached, str) and not _missing(Path(cached).parent):
            return Path(cached).parent
        log.info("Downloading %s; this happens once.", checkpoint.name)
        patterns = [*REQUIRED_FILES, *_OPTIONAL_FILES]
        return Path(snapshot_download(checkpoint.name, revision=checkpoint.revision, allow_patterns=patterns))
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {checkpoint.name}: {reason}\n"
            "Check the name, the connection and the free disk space, then run `facthop models download`. "
            "For a machine with no network, run that elsewhere and copy the folder that it prints "
            "to the one named by FACTHOP_CACHE."
        ) from error
