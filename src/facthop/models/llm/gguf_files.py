"""Finds the GGUF file that `--model` names: a path, or `owner/repository[:quantisation or file]` on the hub."""

import logging
import re
from pathlib import Path

from facthop.errors import InputError, ModelError
from facthop.models.ct2.cache import cache_folder

log = logging.getLogger(__name__)

_DEFAULT_QUANTISATION = "Q4_K_M"
_HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?::(?P<tag>\w[\w./-]*))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})(?=\.gguf$)")


def is_gguf(name: str) -> bool:
    """Whether it names a GGUF model. A path that looks like one and is not raises."""
    if _on_hub(name) or _is_gguf_file(Path(name)):
        return True
    if name.lower().endswith(".gguf"):
        problem = "is not a GGUF file. Download it again" if Path(name).exists() else "does not exist. Check the path"
        raise InputError(f"{name} {problem}, or name a hub repository as OWNER/REPOSITORY:{_DEFAULT_QUANTISATION}.")
    return False


def fetch(name: str) -> Path:
    """The model's file, or the first of its parts. The hub is asked only if they are not in the cache."""
    if not (found := _on_hub(name)):
        return Path(name)
    repository, tag = found["repository"], found["tag"]
    folder = cache_folder() / "gguf" / re.sub(r"[/:]", "--", name.removesuffix(".gguf"))
    cached = sorted(folder.rglob("*.gguf"))
    if cached and len(cached) == (int(part[1]) if (part := _PART.search(cached[0].name)) else 1):
        return cached[0]
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        parts = _choose(list_repo_files(repository), repository, tag)
        log.info("Downloading %s of %s; this happens once.", parts[0], repository)
        for file in parts:
            hf_hub_download(repository, file, local_dir=folder)
    except InputError:
        raise
    except Exception as error:  # the hub client raises its own errors, its HTTP library's and OSError
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Could not download {repository}: {reason}\n"
            "Check the name, the connection and the free disk space, or give --model the path of a GGUF file."
        ) from error
    return folder / parts[0]


def _is_gguf_file(path: Path) -> bool:
    """Whether the file opens as GGUF does. The ending is not asked, since Ollama's files have none."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"GGUF"
    except OSError as error:
        raise InputError(f"Cannot read {path} ({error.strerror}). Check --model.") from error


def _on_hub(name: str) -> re.Match[str] | None:
    """The name's parts, if it is a hub repository's. One below a folder that exists is a path, and so is one that ends
    like a file's."""
    found = _HUB_NAME.fullmatch(name)
    if not found or Path(found["owner"]).exists():
        return None
    return found if found["tag"] or ("gguf" in name.lower() and not name.lower().endswith(".gguf")) else None


def _choose(files: list[str], repository: str, tag: str | None) -> list[str]:
    """The parts of the one model that the tag picks. An `mmproj` file is a vision model's projector."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if file.endswith(".gguf") and "mmproj" not in file.lower():
            models.setdefault(_PART.sub("", file), []).append(file)
    if not models:
        raise InputError(f"{repository} holds no GGUF file. Name a repository that does; most end in -GGUF.")
    wanted = _PART.sub("", tag or _DEFAULT_QUANTISATION)
    ending = re.compile(rf"(?:^|[-./]){re.escape(wanted.removesuffix('.gguf'))}\.gguf$", re.IGNORECASE)
    matching = [wanted] if wanted in models else list(filter(ending.search, models))
    if len(models) == 1 and not tag:
        matching = list(models)
    if len(matching) != 1:
        raise InputError(
            f"{repository} has {len(matching) or 'no'} files for {wanted}. "
            f"Give --model {repository}:FILE, with one of: {', '.join(matching or models)}."
        )
    return models[matching[0]]
