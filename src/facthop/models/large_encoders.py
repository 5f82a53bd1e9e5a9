"""Encoders that CTranslate2 cannot run, such as Qwen3-Embedding and MPNet: by transformers, or at a server."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facthop.errors import ModelError, install_command
from facthop.models.llm.endpoint import Endpoint
from facthop.models.pooling import pool, pooling_of, warn_of_projection, with_pooling
from facthop.models.protocols import Vectors

_BATCH_SIZE = 32
_MAX_TOKENS = 8192


class ServedEncoder:
    def __init__(self, base_url: str, model: str) -> None:
        self._endpoint = Endpoint(base_url, model, "embeddings", "FACTHOP_EMBEDDINGS_KEY")
        self.fingerprint = f"{model} at {base_url}"

    def encode(self, texts: Sequence[str]) -> Vectors:
        batches = (texts[first : first + _BATCH_SIZE] for first in range(0, len(texts), _BATCH_SIZE))
        return np.array([vector for batch in batches for vector in self._endpoint.embed(batch)], np.float32)


class TransformersEncoder:
    """An encoder that transformers runs. It pools, cuts off and normalises as its sentence-transformers settings say,
    and runs no code of the model's."""

    def __init__(self, name: str, folder: Path, fingerprint: str) -> None:
        try:
            import torch
            from transformers import AutoModel, AutoTokenizer
        except ImportError as error:
            raise ModelError(
                f"The encoder {name} needs {error.name}. Run `{install_command('train')}`, or serve it at an "
                "OpenAI-compatible address and put that in FACTHOP_EMBEDDINGS_URL."
            ) from error
        self._pooling = pooling_of(folder)
        warn_of_projection(folder)
        self.fingerprint = with_pooling(fingerprint, self._pooling)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right", trust_remote_code=False)
            precision = "auto" if self._device == "cuda" else torch.float32
            model = AutoModel.from_pretrained(folder, dtype=precision, use_safetensors=True, trust_remote_code=False)
            longest = _settings(folder / "sentence_bert_config.json", {}).get("max_seq_length")
            self._normalizes = any("Normalize" in part["type"] for part in _settings(folder / "modules.json", []))
        except (OSError, ValueError, LookupError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise ModelError(f"Cannot load {name}: {reason} Serve it, and set FACTHOP_EMBEDDINGS_URL.") from error
        self._model = model.to(self._device).eval()
        self._longest = longest or min(self._tokenizer.model_max_length, _MAX_TOKENS)

    def encode(self, texts: Sequence[str]) -> Vectors:
        import torch

        order, pooled = np.argsort([len(text) for text in texts], kind="stable"), []
        for first in range(0, len(texts), _BATCH_SIZE):
            batch = [texts[number] for number in order[first : first + _BATCH_SIZE]]
            tokens = self._tokenizer(
                batch, padding=True, truncation=True, max_length=self._longest, return_tensors="pt"
            )
            with torch.inference_mode():
                states = self._model(**tokens.to(self._device)).last_hidden_state.float().cpu().numpy()
            lengths = tokens["attention_mask"].sum(dim=1).tolist()
            pooled += [pool(own[:length], self._pooling) for own, length in zip(states, lengths, strict=True)]
        vectors: Vectors = np.array(pooled)[np.argsort(order)]
        if self._normalizes:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return vectors


def _settings(path: Path, default: Any) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else default
