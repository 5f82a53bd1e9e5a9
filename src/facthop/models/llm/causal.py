"""A causal language model by preset, hub id or folder, with the back end that runs it."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from facthop.errors import InputError, ModelError, ReplyError, install_command
from facthop.models import hub
from facthop.models.llm.decoding import GREEDY, Decoder, Sampling, Transcript
from facthop.models.protocols import Reply

if TYPE_CHECKING:
    from facthop.models.llm.tokenizer import Vocabulary

PRESETS = {
    "kbevo-1.7b": hub.Checkpoint("kilian-group/KBevo-Qwen3-1.7B-GRPO", "9ce2172a2f2d3e580de7c2be4121dca211286b28"),
    "kbevo-1.7b-sft": hub.Checkpoint("kilian-group/KBevo-Qwen3-1.7B-SFT", "d4e3074fdd5b89ea13d944b579e9ba75b9a4cbac"),
    "kbevo-4b": hub.Checkpoint("kilian-group/KBevo-Qwen3-4B-GRPO", "98e07542621e0c1f6fbb94fc9167ff338eddb723"),
    "kbevo-4b-sft": hub.Checkpoint("kilian-group/KBevo-Qwen3-4B-SFT", "d553fcf3bc7a41a203dcc92d0c3da6655aa6caef"),
}
Backend = Literal["transformers", "vllm"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)
MARKERS = ENTITY, RELATION, RETURN, END = "<|db_entity|>", "<|db_relationship|>", "<|db_return|>", "<|db_end|>"
SETTINGS_FILE = "two_phase.json"

_SMALL_FILES = ("tokenizer.json", "tokenizer_config.json", "config.json")
_CONTEXT = 8192


def released(name: str) -> hub.Checkpoint | None:
    return PRESETS.get(name.lower()) or next((found for found in PRESETS.values() if found.name == name), None)


def is_causal(name: str) -> bool:
    """Whether the name can be a causal model's. A path below a folder that exists is a mistyped folder, not a hub
    id."""
    owner, _, model = name.partition("/")
    is_hub_id = bool(owner and model) and "/" not in model and not Path(owner).exists()
    return bool(released(name)) or Path(name, "config.json").is_file() or is_hub_id


def is_two_phase_folder(folder: Path) -> bool:
    tokenizer = folder / "tokenizer.json"
    return (folder / SETTINGS_FILE).is_file() or (tokenizer.is_file() and RETURN.encode() in tokenizer.read_bytes())


def small_files(name: str) -> Path:
    """The folder of its tokenizer and settings, which need neither the weights nor torch."""
    if Path(name).is_dir():
        return Path(name)
    return hub.download(
        released(name) or hub.Checkpoint(name), _SMALL_FILES, (SETTINGS_FILE, hub.GENERATION_FILE, "*.jinja")
    )


def all_files(name: str) -> Path:
    folder = small_files(name)
    if Path(name).is_dir() or _has_weights(folder):
        return folder
    checkpoint = released(name) or hub.Checkpoint(name)
    return hub.download(checkpoint, ("*.safetensors",), ("*.json",))


def _has_weights(folder: Path) -> bool:
    index = folder / f"{hub.WEIGHTS}.index.json"
    parts = set(_read(index).get("weight_map", {}).values()) if index.is_file() else {hub.WEIGHTS}
    return all((folder / part).is_file() for part in parts)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot read {path} ({error}). Get the model's files again.") from error


def saved_settings(folder: Path) -> dict[str, Any]:
    return _read(folder / SETTINGS_FILE) if (folder / SETTINGS_FILE).is_file() else {}


@dataclass
class LanguageModel:
    """A causal model with its tokenizer. `context` is the most tokens of a sequence. `settings` are those that training
    saved with it."""

    name: str
    vocabulary: "Vocabulary"
    context: int
    make_decoder: Callable[[], Decoder]
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, name: str, base_url: str | None = None) -> "LanguageModel":
        from facthop.models.llm.tokenizer import Vocabulary

        folder, preset = small_files(name), released(name)
        vocabulary, name = Vocabulary.load(folder), preset.name if preset else name
        context = min(_read(folder / "config.json").get("max_position_embeddings", _CONTEXT), _CONTEXT)

        def make_decoder() -> Decoder:
            if base_url:
                from facthop.models.llm.endpoint import Endpoint
                from facthop.models.llm.served_decoder import ServedDecoder

                return ServedDecoder(Endpoint(base_url, name, "completions"), vocabulary)
            return _local_decoder(name, context)

        return cls(name, vocabulary, context, make_decoder, saved_settings(folder))

    @cached_property
    def decoder(self) -> Decoder:
        return self.make_decoder()

    def close(self) -> None:
        getattr(self.__dict__.get("decoder"), "close", lambda: None)()

    def transcript(
        self, prompt: list[int], max_tokens: int, max_turn_tokens: int | None = None, seed: int = 0
    ) -> Transcript:
        return Transcript(prompt, min(max_tokens, self.context - len(prompt)), max_turn_tokens or max_tokens, seed)

    def complete(self, transcripts: Sequence[Transcript], sampling: Sampling, markers: Sequence[str] = ()) -> None:
        self.decoder.run(transcripts, sampling, self.vocabulary.stops(markers), lambda _: None)

    def generate(self, prompt: str, max_tokens: int = 48) -> str:
        return self.reply_to(self.vocabulary.prompt(prompt), max_tokens).text

    def reply_to(self, prompt: list[int], max_tokens: int) -> Reply:
        if (transcript := self.transcript(prompt, max_tokens)).tokens_left <= 0:
            raise ReplyError(f"the text is too long for {self.name}, which reads {self.context} tokens")
        self.complete([transcript], GREEDY)
        text = self.vocabulary.decode(transcript.ids, special=False)
        return Reply(text.strip(), not self.vocabulary.is_ended(transcript.ids))


def _local_decoder(name: str, context: int) -> Decoder:
    if (backend := os.environ.get("FACTHOP_BACKEND") or BACKENDS[0]) not in BACKENDS:
        raise InputError(f"FACTHOP_BACKEND is {backend!r}. Choose from: {', '.join(BACKENDS)}.")
    if backend == "vllm":
        from facthop.models.llm.vllm_decoder import VllmDecoder

        return VllmDecoder(all_files(name), context)
    try:
        from facthop.models.llm.torch_decoder import TorchDecoder
    except ImportError as error:
        raise needs_torch(name, error) from error
    return TorchDecoder.load(all_files(name))


def needs_torch(name: str, error: ImportError) -> ModelError:
    return ModelError(
        f"{name} needs {error.name} to run here. Run `{install_command('train')}`, or serve it and add --base-url."
    )
