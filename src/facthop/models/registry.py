"""The set of models that a knowledge base works with, each loaded on first use."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from facthop.errors import InputError
from facthop.models import hub
from facthop.models.ct2.cache import prepare
from facthop.models.llm import causal, gguf_files
from facthop.models.llm.graph_chat import GraphChat
from facthop.models.protocols import (
    CallWriter,
    ChatBackend,
    Checker,
    Encoder,
    Extractor,
    Generator,
    Planner,
    Ranker,
    Reader,
    StartChooser,
)
from facthop.models.start_nodes import has_chat_starts

if TYPE_CHECKING:
    from facthop.models.classifiers.phrases import PhraseClassifier
    from facthop.models.classifiers.question_kinds import QuestionKinds
    from facthop.models.classifiers.relations import RelationMatcher
    from facthop.models.classifiers.requests import Requests
    from facthop.models.ct2.answerer import T5Answerer
    from facthop.models.llm.chat import ChatModel
    from facthop.models.pointer import Pointer

BUILT_IN = "built-in"
SHIPPED = Path(__file__).parent / "weights"
GRAPH_FILE = "graph.safetensors"
ANSWERER_FILE = "answerer.safetensors"
AGENT_FILE, AGENT_FOLDER = "agent.safetensors", "agent-model"
TABLES_FILE = "tables.safetensors"

_PLANNERS = ("planner.safetensors", AGENT_FILE, AGENT_FOLDER, TABLES_FILE)
_PARTS = ("*.json", "*.safetensors", "*.txt")


def _shipped() -> list[Path]:
    """The files that `model` may replace. The graph network has an option of its own."""
    return sorted(path for path in SHIPPED.iterdir() if path.name != GRAPH_FILE)


class Models:
    """Loads and holds the models. `model` is the built-in default, a folder written by `train`, a GGUF file or
    repository, a causal model's preset, hub id or folder, or a name at `base_url`."""

    def __init__(
        self,
        model: str | None = None,
        base_url: str | None = None,
        planner: str | None = None,
        graph_model: str | None = None,
    ) -> None:
        self._model, self._planner = model or BUILT_IN, planner
        self.graph_model = graph_model or BUILT_IN
        self._base_url = None if model == BUILT_IN else base_url
        self._encoders: dict[str, Encoder] = {}
        if self._base_url and not model:
            raise InputError("--base-url needs --model, the name of a model on that server.")
        if self._base_url:
            from facthop.models.llm.connection import checked_host

            checked_host(self._base_url)
        self.is_gguf = not self._base_url and gguf_files.is_gguf(self._model)
        self._is_local = not (self._base_url or self.is_gguf) and causal.is_causal(self._model)
        self._is_language_model = bool(self._base_url) or self.is_gguf or self._is_local
        if not (self._is_language_model or self._model == BUILT_IN or self._trained_files(self._model)):
            raise InputError(
                f"{model} is not a folder written by `facthop train`, a GGUF file, a hub id, or one of "
                f"{', '.join(causal.PRESETS)}. For a model in Ollama, llama.cpp or vLLM, add --base-url."
            )
        if planner and planner != BUILT_IN and not any(Path(planner, name).exists() for name in _PLANNERS):
            raise InputError(f"{planner} holds no {' or '.join(_PLANNERS)}. Give such a folder, or {BUILT_IN}.")

    @staticmethod
    def _trained_files(folder: str) -> list[Path]:
        return [path for shipped in _shipped() if (path := Path(folder, shipped.name)).is_file()]

    def weights(self, name: str) -> Path:
        """The user's own file of this name if they trained one, or else the shipped one."""
        folder = (self._planner if name in _PLANNERS else None) or (None if self._base_url else self._model)
        own = Path(folder or "", name)
        return own if folder not in (None, BUILT_IN) and own.is_file() else SHIPPED / name

    @property
    def choice(self) -> tuple[str, str | None]:
        """The model and its server, as another process would name them."""
        is_path = not self._base_url and Path(self._model).exists()
        return str(Path(self._model).absolute()) if is_path else self._model, self._base_url

    def fingerprint(self) -> list[str]:
        """The digests of the trained weights."""
        files = sorted(self._agent_folder.glob("*.safetensors")) if self._agent_folder else []
        files += sorted(Path(self._model).glob("model*.safetensors")) + sorted(
            Path(self._model).glob(causal.SETTINGS_FILE)
        )
        files += [gguf_files.fetch(self._model)] if self.is_gguf else []
        return [hub.sha256(path) for path in [*(self.weights(shipped.name) for shipped in _shipped()), *files]]

    @property
    def _agent_folder(self) -> Path | None:
        folder = Path(self._planner or "", AGENT_FOLDER)
        return folder if self._planner not in (None, BUILT_IN) and folder.is_dir() else None

    def download(self, encoder: str | None = None) -> None:
        """Fetch and convert every local model, so that later runs need no network."""
        for name in {hub.ENCODER.name, encoder or hub.ENCODER.name}:
            self.encoder(name)
        prepare(hub.RANKER)
        prepare(hub.CHECKER, self.weights("verifier.safetensors"))
        prepare(hub.ENCODER, self.weights(AGENT_FILE))
        prepare(hub.ANSWERER, self.weights(ANSWERER_FILE))
        for name in ("planner.safetensors", "extractor.safetensors"):
            prepare(hub.T5, self.weights(name))
        if self._is_local:
            causal.all_files(self._model)
        if self.is_gguf:
            gguf_files.fetch(self._model)

    def close(self) -> None:
        for model in filter(None, map(self.__dict__.get, ("chat", "two_phase"))):
            model.close()

    def encoder(self, name: str) -> Encoder:
        from facthop.models.ct2.bert import BertEncoder

        if name not in self._encoders:
            self._encoders[name] = BertEncoder(
                prepare(hub.ENCODER if name == hub.ENCODER.name else hub.Checkpoint(name))
            )
        return self._encoders[name]

    def graph_encoder(self, name: str) -> Encoder:
        """The encoder that a graph model names. It may be of a kind that needs torch or a server."""
        from facthop.models.large_encoders import ServedEncoder, TransformersEncoder

        if url := os.environ.get("FACTHOP_EMBEDDINGS_URL"):
            return ServedEncoder(url, name)
        if name == hub.ENCODER.name:
            return self.encoder(name)
        folder = Path(name) if Path(name).is_dir() else hub.download(hub.Checkpoint(name), hub.REQUIRED_FILES, _PARTS)
        if (folder / hub.WEIGHTS).is_file() and hub.model_type(folder) in hub.BERT_TYPES:
            return self.encoder(name)
        return TransformersEncoder(name, folder, " ".join(map(hub.sha256, sorted(folder.glob("*.safetensors")))))

    @property
    def policy(self) -> ChatBackend | None:
        """The chat model that drives the loop. With a `planner` of its own, the built-in policy does."""
        return self.chat.backend if self.chat and not self._planner else None

    @cached_property
    def chat(self) -> "ChatModel | None":
        if self.two_phase or not self._is_language_model:
            return None
        from facthop.models.llm.chat import ChatModel

        return ChatModel(self._chat_backend())

    @cached_property
    def start_chooser(self) -> StartChooser | None:
        """The chat model, if it is to choose the start nodes of a network that reads text."""
        if not has_chat_starts():
            return None
        if not self.chat:
            raise InputError("FACTHOP_STARTS=chat needs a chat model. Name one with `facthop models use --model`.")
        return GraphChat(self.chat.backend)

    def _chat_backend(self) -> ChatBackend:
        if self._base_url:
            from facthop.models.llm.endpoint import Endpoint

            return Endpoint(self._base_url, self._model)
        if self.is_gguf:
            from facthop.models.llm.gguf_chat import GgufChat

            return GgufChat(self._model)
        from facthop.models.llm.local_chat import LocalChat

        return LocalChat(self._model)

    @cached_property
    def two_phase(self) -> causal.LanguageModel | None:
        """The model, if it was trained in KBevo's protocol. A server's model is not sought on the hub."""
        folder = causal.small_files(self._model) if self._is_local else Path(self._model)
        is_trained = causal.released(self._model) or causal.is_two_phase_folder(folder)
        return causal.LanguageModel.load(self._model, self._base_url) if is_trained else None

    @cached_property
    def relations(self) -> "RelationMatcher":
        """The relation matcher. Its weights fit the built-in encoder, whichever one the base uses for search."""
        from facthop.models.classifiers.relations import RelationMatcher

        return RelationMatcher(self.encoder(hub.ENCODER.name), self.weights("relations.safetensors"))

    @cached_property
    def ranker(self) -> Ranker:
        from facthop.models.ct2.bert import BertRanker

        return BertRanker(prepare(hub.RANKER))

    @cached_property
    def kinds(self) -> "QuestionKinds":
        from facthop.models.classifiers.question_kinds import FILE, QuestionKinds

        return QuestionKinds(self.weights(FILE))

    @cached_property
    def requests(self) -> "Requests":
        from facthop.models.classifiers.requests import FILE, Requests

        return Requests(self.weights(FILE))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """Common English words and names: those that the ranker has as one token."""
        return frozenset(json.loads((prepare(hub.RANKER) / "tokenizer.json").read_bytes())["model"]["vocab"])

    @cached_property
    def phrases(self) -> "PhraseClassifier":
        from facthop.models.classifiers.phrases import FILE, PhraseClassifier

        return PhraseClassifier(self.encoder(hub.ENCODER.name), self.weights(FILE))

    def kind_of(self, phrase: str) -> str:
        """Whether it names a `person`, a `thing`, a `role` or a `label`. The classifier is loaded only if needed."""
        return self.phrases.of("name", phrase)

    @cached_property
    def checker(self) -> Checker:
        """Weighs whether a sentence states a fact."""
        from facthop.models.ct2.bert import BertChecker

        return BertChecker(prepare(hub.CHECKER, self.weights("verifier.safetensors")))

    @property
    def verifier(self) -> Checker | None:
        """The checker of extracted facts. It knows the built-in extractor's errors, and would overrule a larger model
        that is right."""
        return None if self.chat or self.two_phase else self.checker

    @property
    def reader(self) -> Reader:
        """What reads a hop's value."""
        return self.chat or self.answerer

    @cached_property
    def answerer(self) -> "T5Answerer":
        from facthop.models.ct2.answerer import T5Answerer

        return T5Answerer(prepare(hub.ANSWERER, self.weights(ANSWERER_FILE)))

    def are_same(self, one: str, other: str) -> bool | None:
        """Whether two values mean the same, by the answerer, which is loaded only if they need it."""
        return self.answerer.are_same(one, other)

    @cached_property
    def untuned_reader(self) -> Generator:
        """The answerer's model without its adapter, for the baseline."""
        from facthop.models.ct2.t5 import T5Generator

        return T5Generator(prepare(hub.ANSWERER), is_large=True)

    @cached_property
    def planner(self) -> Planner:
        from facthop.models.ct2.t5 import T5Planner

        return T5Planner(prepare(hub.T5, self.weights("planner.safetensors")))

    @cached_property
    def pointer(self) -> "Pointer":
        """The `agent` reasoner's own planner. It also finds the names in a question for a `call_writer`."""
        from facthop.models.pointer import Pointer

        return Pointer(self.weights(AGENT_FILE))

    @cached_property
    def call_writer(self) -> CallWriter | None:
        """A language model that plans for the `agent` reasoner, if one was chosen."""
        from facthop.models.llm.call_writer import CausalWriter

        return CausalWriter(self._agent_folder) if self._agent_folder else None if self._planner else self.chat

    @cached_property
    def extractor(self) -> Extractor:
        return self.chat or self.built_in_extractor

    @cached_property
    def built_in_extractor(self) -> Extractor:
        from facthop.models.ct2.t5 import T5Extractor

        return T5Extractor(prepare(hub.T5, self.weights("extractor.safetensors")))

    @cached_property
    def generator(self) -> Generator:
        from facthop.models.ct2.t5 import T5Generator

        return self.chat or self.two_phase or T5Generator(prepare(hub.T5))
