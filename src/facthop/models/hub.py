"""Finds a model's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
import logging
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import ModelError

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
REQUIRED_FILES = ("config.json", "tokenizer.json", WEIGHTS)
BERT_TYPES = ("bert", "roberta", "xlm-roberta")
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
CHECKER = Checkpoint(
    "cross-encoder/nli-MiniLM2-L6-H768",
    "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    "ec9c5b6a08b60d7a01b465c7ed44b496244dfd1bed3274c95875a74cea89ab35",
)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_type(folder: Path) -> str:
    try:
        return str(json.loads((folder / "config.json").read_bytes())["model_type"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ModelError(f"Cannot read the config.json of {folder} ({error!r}). Get the files again.") from error


def fetch(checkpoint: Checkpoint) -> Path:
    """The folder that holds the checkpoint, downloaded unless it is on disk, with its weights checked."""
    folder = Path(checkpoint.name)
    if not folder.is_dir():
        folder = download(checkpoint, REQUIRED_FILES, _OPTIONAL_FILES)
    if missing := _missing(folder):
        raise ModelError(f"The model {checkpoint.name} has no {' or '.join(missing)}. Choose one that has.")
    if checkpoint.sha256 and sha256(folder / WEIGHTS) != checkpoint.sha256:
        raise ModelError(
            f"The weights of {checkpoint.name} do not match their checksum. "
            f"Delete {folder} and run `facthop models download`."
        )
    return folder


def _missing(folder: Path, required: tuple[str, ...] = REQUIRED_FILES) -> list[str]:
    return [name for name in required if not (folder / name).is_file()]


def download(checkpoint: Checkpoint, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Path:
    """The folder of these files of a hub model. The hub is asked only if a required one is not on disk."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(checkpoint.name, required[-1], revision=checkpoint.revision)
        if isinstance(cached, str) and not _missing(Path(cached).parent, required):
            return Path(cached).parent
        log.info("Downloading %s; this happens once.", checkpoint.name)
        patterns = [*required, *optional]
        return Path(snapshot_download(checkpoint.name, revision=checkpoint.revision, allow_patterns=patterns))
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {checkpoint.name}: {reason}\n"
            "Check the name, the connection and the free disk space, then run `facthop models download`. "
            "For a machine with no network, run that elsewhere and copy the folder that it prints "
            "to the one named by FACTHOP_CACHE."
        ) from error
