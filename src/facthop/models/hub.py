"""Finds a model's files, in a folder or on the Hugging Face hub."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from facthop.errors import ModelError

log = logging.getLogger(__name__)

WEIGHTS = "model.safetensors"
GENERATION_FILE = "generation_config.json"
REQUIRED_FILES = ("config.json", "tokenizer.json", WEIGHTS)
BERT_TYPES = ("bert", "roberta", "xlm-roberta")
_POOLING_FILES = ("modules.json", "1_Pooling/config.json")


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
ANSWERER = Checkpoint(
    "google/flan-t5-base",
    "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    "1dfb70afdcedceb9f9fae2f9b68e004ad934361fb35b9b2bd50b45ea90790fc8",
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

# The models that the papers' recipes and checkpoints name. Their main branches can move, and some have.
_REVISIONS = {
    "huggingfacetb/smollm2-135m-instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "meta-llama/llama-2-7b-hf": "01c7f73d771dfac7d292323805ebc428287df4f9",
    "qwen/qwen3-1.7b": "70d244cc86ccca08cf5af4e1e306ecf908b1ad5e",
    "qwen/qwen3-4b": "1cfa9a7208912126459214e8b04321603b3df60c",
    "qwen/qwen3-embedding-0.6b": "97b0c614be4d77ee51c0cef4e5f07c00f9eb65b3",
    "rmanluo/g-reasoner-34m": "a3a4ed2c62281e1c3e0551bd42f2072d9204674f",
    "rmanluo/gfm-rag-8m": "62cf6398c5875af1c4e04bbb35e4c3b21904d4ac",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}


def revision_of(name: str) -> str | None:
    """The commit that a hub id is pinned to, if it is. The hub ignores the case of names."""
    return _REVISIONS.get(name.lower())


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
    if is_remote := not folder.is_dir():
        folder = download(
            checkpoint, REQUIRED_FILES, () if checkpoint.sha256 else (*_POOLING_FILES, "*_Pooling/config.json")
        )
    if missing := _missing(folder):
        raise ModelError(f"The model {checkpoint.name} has no {' or '.join(missing)}. Choose one that has.")
    if not checkpoint.sha256 or sha256(folder / WEIGHTS) == checkpoint.sha256:
        return folder
    fault = f"The weights of {checkpoint.name} do not match their checksum"
    if not is_remote:
        raise ModelError(f"{fault}. They come from the folder {folder.resolve()}; move it away, or work elsewhere.")
    log.warning("%s. Downloading them again.", fault)
    (folder / WEIGHTS).resolve().unlink()  # the snapshot only links to it, and would link to it again
    (folder / WEIGHTS).unlink(missing_ok=True)
    if sha256(download(checkpoint, REQUIRED_FILES) / WEIGHTS) != checkpoint.sha256:
        raise ModelError(
            f"{fault}, even when downloaded afresh. Check HF_ENDPOINT and any proxy, or run `facthop models download` "
            "on another machine and copy the folder that it prints to the one named by FACTHOP_CACHE."
        )
    return folder


def _missing(folder: Path, required: Iterable[str] = REQUIRED_FILES) -> list[str]:
    return [name for name in required if not (folder / name).is_file()]


def download(checkpoint: Checkpoint, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Path:
    """The folder of these files of a hub model. The hub is not asked once all that it has of them are on disk."""
    from huggingface_hub import try_to_load_from_cache

    checkpoint = replace(checkpoint, revision=checkpoint.revision or revision_of(checkpoint.name))
    try:
        found = try_to_load_from_cache(checkpoint.name, required[0], revision=checkpoint.revision)
        folder = Path(found).parent if isinstance(found, str) else None
        wanted = _listed(folder, required + optional) if folder and optional else required
        if folder and wanted is not None and not _missing(folder, wanted):
            return folder
        return _download(checkpoint, required, optional, folder if folder and not _missing(folder, required) else None)
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {checkpoint.name}: {reason}\n"
            "Check the name, the connection and the free disk space, then run `facthop models download`. "
            "For a machine with no network, run that elsewhere and copy the folder that it prints "
            "to the one named by FACTHOP_CACHE."
        ) from error


def _download(
    checkpoint: Checkpoint, required: tuple[str, ...], optional: tuple[str, ...], on_disk: Path | None
) -> Path:
    """The folder, after fetching what it lacks. `on_disk` has the required files. Another program, or a download that
    was cut short, may have left just those."""
    from huggingface_hub import list_repo_files, snapshot_download

    name, revision, patterns = checkpoint.name, checkpoint.revision, required + optional
    if not on_disk:
        log.info("Downloading %s; this happens once.", name)
    snapshot = partial(snapshot_download, name, revision=revision, allow_patterns=list(patterns))
    if not optional:
        return Path(snapshot())
    try:
        names = list_repo_files(name, revision=revision)
    except Exception:
        # With no hub, what is on disk will do, unless an encoder would be pooled by guesswork.
        folder = on_disk or Path(snapshot())
        if _missing(folder, _matching(_POOLING_FILES, optional)):
            raise
        return folder
    if missing := _missing(folder := Path(snapshot()), _matching(names, patterns)):
        raise OSError(f"{missing[0]} did not arrive")
    with suppress(OSError):
        _listing(folder).parent.mkdir(exist_ok=True)
        _listing(folder).write_text(json.dumps(names), encoding="utf-8")
    return folder


def _listing(folder: Path) -> Path:
    """Where the names of all a snapshot's files on the hub are kept."""
    return folder.parents[1] / "facthop" / f"{folder.name}.json"


def _listed(folder: Path, patterns: Sequence[str]) -> list[str] | None:
    """The model's files that fit the patterns; None if the hub has not been asked."""
    try:
        return _matching(json.loads(_listing(folder).read_bytes()), patterns)
    except (OSError, ValueError):
        return None


def _matching(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    return [name for name in names if any(fnmatch(name, pattern) for pattern in patterns)]
