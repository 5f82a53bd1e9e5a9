"""Merges an adapter into hub weights and writes a CTranslate2 model, with NumPy alone.

CTranslate2's own converters need torch. Tokens are named by their ids, so any tokenizer works.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from facthop.errors import ModelError
from facthop.models import hub
from facthop.models.pooling import pooling_of, warn_of_projection

Array = NDArray[np.float32]

_HEADS = ("classifier.", "pooler.dense.")


class _Weights:
    """Reads one tensor at a time, which keeps memory low, and adds the adapter's change to it."""

    def __init__(self, path: Path, adapter: Path | None, base_sha256: str) -> None:
        self._path = path
        stored = self._open().keys()
        self.names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored}
        self._adapter: Any = safe_open(adapter, "np") if adapter else None
        self._adapted = set(self._adapter.keys()) if self._adapter else set()
        if self._adapter and (self._adapter.metadata() or {}).get("base_sha256") != base_sha256:
            raise ModelError(f"{adapter} was trained for another model. Train it again with `facthop train sft`.")

    def _open(self) -> Any:
        """Anew for each tensor, since the pages that were read stay in memory while the file is mapped."""
        return safe_open(self._path, "np")

    def __getitem__(self, name: str) -> Array:
        weight: Array = self._open().get_tensor(self.names[name]).astype(np.float32, copy=False)
        module = self.names[name].removesuffix(".weight")
        if f"{module}.lora_A" in self._adapted:
            down, up = (self._adapter.get_tensor(f"{module}.lora_{part}").astype(np.float32) for part in "AB")
            weight = weight + float(self._adapter.metadata()["scale"]) * (up @ down)
        return weight

    def linear(self, spec: Any, *modules: str) -> None:
        spec.weight = np.concatenate([self[f"{module}.weight"] for module in modules])
        if f"{modules[0]}.bias" in self.names:
            spec.bias = np.concatenate([self[f"{module}.bias"] for module in modules])
        _quantise(spec)

    def embeddings(self, spec: Any, module: str) -> None:
        spec.weight = self[f"{module}.weight"]
        _quantise(spec)

    def norm(self, spec: Any, module: str) -> None:
        spec.gamma = self[f"{module}.weight"]
        if f"{module}.bias" in self.names:
            spec.beta = self[f"{module}.bias"]


def _quantise(spec: Any) -> None:
    """Layer by layer, so that the whole model is never held in float32."""
    spec.validate()
    spec.optimize(quantization="int8")


def convert(source: Path, adapter: Path | None, target: Path, *, is_ranker: bool) -> None:
    """Write the int8 model, its tokenizer, its small output layers and `about.json` into `target`."""
    digest, pooling = hub.sha256(source / hub.WEIGHTS), pooling_of(source)
    warn_of_projection(source)
    try:
        config = json.loads((source / "config.json").read_text(encoding="utf-8"))
        weights = _Weights(source / hub.WEIGHTS, adapter, digest)
        if config["model_type"] not in ("t5", *hub.BERT_TYPES):
            raise ModelError(f"{source} is a {config['model_type']} model. Choose a BERT or RoBERTa encoder.")
        heads = {name: weights[name] for name in weights.names if name.startswith(_HEADS)}
        if is_ranker:
            # It reads the first token alone, so its last layer is left to `bert.BertRanker`.
            config["num_hidden_layers"] -= 1
            last = f"encoder.layer.{config['num_hidden_layers']}."
            heads |= {name.removeprefix(last): weights[name] for name in weights.names if name.startswith(last)}
        spec = _t5(config, weights) if config["model_type"] == "t5" else _bert(config, weights)
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot load {adapter or source}: {error!r}. Get the files again.") from error
    spec.validate()
    spec.optimize()
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
    save_file(heads, target / "heads.safetensors")
    shutil.copymode(target / "tokenizer.json", target / "heads.safetensors")  # safetensors writes it private
    about = {
        "sha256": digest,
        "pooling": pooling,
        "token_types": config.get("type_vocab_size", 1),
        "attention_heads": config.get("num_attention_heads"),
        "epsilon": config.get("layer_norm_eps"),
    }
    (target / "about.json").write_text(json.dumps(about), encoding="utf-8")


def _bert(config: dict[str, Any], weights: _Weights) -> Any:
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation={"gelu": common_spec.Activation.GELU, "relu": common_spec.Activation.RELU}[config["hidden_act"]],
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    weights.embeddings(encoder.embeddings[0], "embeddings.word_embeddings")
    weights.embeddings(encoder.embeddings[1], "embeddings.token_type_embeddings")
    first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
    encoder.position_encodings.encodings = weights["embeddings.position_embeddings.weight"][first_position:]
    weights.norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        attention = layer.self_attention
        weights.linear(attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value")))
        weights.linear(attention.linear[1], f"{at}.attention.output.dense")
        weights.norm(attention.layer_norm, f"{at}.attention.output.LayerNorm")
        weights.linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        weights.linear(layer.ffn.linear_1, f"{at}.output.dense")
        weights.norm(layer.ffn.layer_norm, f"{at}.output.LayerNorm")
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary([str(token) for token in range(config["vocab_size"])])
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    return spec


def _t5(config: dict[str, Any], weights: _Weights) -> Any:
    spec = transformer_spec.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=common_spec.Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    weights.embeddings(spec.encoder.embeddings[0], "shared")
    weights.embeddings(spec.decoder.embeddings, "shared")
    weights.linear(spec.decoder.projection, "lm_head")
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.scale_embeddings = False
        weights.norm(stack.layer_norm, f"{side}.final_layer_norm")
        bias = weights[f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        for number, layer in enumerate(stack.layer):
            at = f"{side}.block.{number}.layer"
            _t5_attention(layer.self_attention, weights, f"{at}.0", "SelfAttention", ("qkv", "o"))
            layer.self_attention.relative_attention_bias = bias
            layer.self_attention.relative_attention_max_distance = np.int32(config["relative_attention_max_distance"])
            if side == "decoder":
                _t5_attention(layer.attention, weights, f"{at}.1", "EncDecAttention", ("q", "kv", "o"))
            at += ".2" if side == "decoder" else ".1"
            weights.linear(layer.ffn.linear_0, f"{at}.DenseReluDense.wi_0")
            weights.linear(layer.ffn.linear_0_noact, f"{at}.DenseReluDense.wi_1")
            weights.linear(layer.ffn.linear_1, f"{at}.DenseReluDense.wo")
            weights.norm(layer.ffn.layer_norm, f"{at}.layer_norm")
    vocabulary = [str(token) for token in range(config["vocab_size"])]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.config.bos_token = spec.config.decoder_start_token = "0"
    spec.config.eos_token, spec.config.unk_token = "1", "2"
    spec.config.layer_norm_epsilon = config["layer_norm_epsilon"]
    return spec


def _t5_attention(spec: Any, weights: _Weights, at: str, module: str, fused: tuple[str, ...]) -> None:
    spec.queries_scale = 1.0
    weights.norm(spec.layer_norm, f"{at}.layer_norm")
    for linear, parts in zip(spec.linear, fused, strict=True):
        weights.linear(linear, *(f"{at}.{module}.{part}" for part in parts))
