"""The model that training starts from, and the folder that it ends in."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tokenizers import Regex, Tokenizer, decoders, normalizers, pre_tokenizers, trainers
from tokenizers.models import BPE
from transformers import AutoTokenizer, PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

from facthop.errors import InputError
from facthop.models.llm import causal
from facthop.models.llm.tokenizer import Vocabulary
from facthop.models.llm.torch_decoder import load_causal
from facthop.train.common.causal_trainer import Learner

_END = "<|endoftext|>"
_SIZES = {"vocabulary": 1000, "width": 64, "layers": 3, "heads": 4, "context": 1024}


@dataclass
class Policy:
    """The model in training, with its tokenizer. `settings` go with the model to wherever it is used."""

    model: Any
    tokenizer: Any
    settings: dict[str, Any] = field(default_factory=dict)
    new_tokens: list[int] = field(default_factory=list)

    @classmethod
    def load(cls, name: str) -> "Policy":
        if not causal.is_causal(name):
            raise InputError(f"There is no language model {name!r}. Give --model a preset, a hub id or a folder.")
        folder = causal.all_files(name)
        model = load_causal(folder, torch.float32)
        return cls(model, AutoTokenizer.from_pretrained(folder), causal.saved_settings(folder))

    @classmethod
    def new(cls, sizes: dict[str, int], texts: Iterable[str]) -> "Policy":
        """A Qwen3 model with random weights, and a tokenizer fitted to the texts."""
        if sizes.keys() - _SIZES.keys() or not all(isinstance(size, int) and size > 0 for size in sizes.values()):
            raise InputError(f"[new_model] takes whole numbers for {', '.join(_SIZES)}. Correct the recipe.")
        sizes, tokenizer = _SIZES | sizes, Tokenizer(BPE())
        # A name is then the same tokens after a tab as after a space, which a tiny model needs in order to copy it.
        tokenizer.normalizer = normalizers.Replace(Regex("(?<=[\t\n])(?=[^\n])"), " ")
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        options: dict[str, Any] = {"special_tokens": [_END], "initial_alphabet": alphabet, "show_progress": False}
        tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=sizes["vocabulary"], **options))
        config = Qwen3Config(
            vocab_size=tokenizer.get_vocab_size(),
            hidden_size=sizes["width"],
            intermediate_size=2 * sizes["width"],
            num_hidden_layers=sizes["layers"],
            num_attention_heads=sizes["heads"],
            num_key_value_heads=sizes["heads"],
            head_dim=sizes["width"] // sizes["heads"],
            max_position_embeddings=sizes["context"],
            tie_word_embeddings=True,
            eos_token_id=0,
        )
        return cls(Qwen3ForCausalLM(config), PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token=_END))

    def add_markers(self, markers: Iterable[str]) -> None:
        """Adds the markers as tokens. Each starts as the mean of its own name's tokens, so that they differ from the
        first step."""
        known = self.tokenizer.get_vocab()
        names = [marker for marker in markers if marker not in known]
        pieces = [self.vocabulary().text(" " + name.strip("<|>").removeprefix("db_")) for name in names]
        if not names:
            return
        self.tokenizer.add_tokens(names, special_tokens=True)
        self.model.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
        self.new_tokens = self.tokenizer.convert_tokens_to_ids(names)
        with torch.no_grad():
            for table in (self.model.get_input_embeddings().weight, self.model.get_output_embeddings().weight):
                table[self.new_tokens] = torch.stack([table[ids].mean(0) for ids in pieces])

    def vocabulary(self) -> Vocabulary:
        ends = self.model.generation_config.eos_token_id
        return Vocabulary(self.tokenizer.backend_tokenizer.to_str(), self.tokenizer.eos_token, ends)

    def context(self, limit: int) -> int:
        return min(limit, int(getattr(self.model.config, "max_position_embeddings", limit)))

    def write(self, learner: Learner, folder: Path) -> None:
        learner.write_model(folder)
        if learner.accelerator.is_main_process:
            self.tokenizer.save_pretrained(folder)
            (folder / causal.SETTINGS_FILE).write_text(json.dumps(self.settings, indent=1), encoding="utf-8")
