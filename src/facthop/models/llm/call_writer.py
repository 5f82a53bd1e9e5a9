"""A causal language model from `facthop train agent`, as the writer of calls. It needs the train extra."""

import logging
from collections.abc import Callable
from pathlib import Path

from facthop.errors import ModelError, ReplyError, install_command

log = logging.getLogger(__name__)

_BEAMS = 3
_LONGEST_CALL = 80  # tokens
_IMPOSSIBLE = -1e8  # beam search scores the beams that it could not fill below this


class CausalWriter:
    """Writes an agent's next call by beam search, held to the valid calls where the tokenizer allows."""

    def __init__(self, folder: Path) -> None:
        try:
            import torch
            from transformers import AutoModelForCausalLM, AutoTokenizer

            from facthop.models.llm.constraints import TokenTable

            self._tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            self._model = AutoModelForCausalLM.from_pretrained(folder, use_safetensors=True)
        except ImportError as error:
            raise ModelError(f"{folder} needs {error.name}. Run `{install_command('train')}`.") from error
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load {folder}: {error}. Train it again with `facthop train agent`.") from error
        self._model = self._model.to("cuda") if torch.cuda.is_available() else self._model.float()
        self._tokens: TokenTable | None = None
        try:
            self._tokens = TokenTable(self._tokenizer, self._model.get_output_embeddings().out_features)
        except (ValueError, AttributeError) as error:
            log.warning(
                "The tokenizer in %s cannot be held to valid calls (%s). They are checked after.", folder, error
            )

    def write_call(self, prompt: str, valid: Callable[[], str] | None = None) -> list[tuple[str, float]]:
        """The likeliest whole calls, each once. One that runs out of tokens is left out."""
        from facthop.models.llm.constraints import PatternMask

        given = self._tokenizer(prompt, return_tensors="pt").to(self._model.device)
        length = given.input_ids.shape[1]
        if length + _LONGEST_CALL > getattr(self._model.config, "max_position_embeddings", 2**20):
            raise ReplyError("the memory is too long for the planner; train one with a longer context")
        try:
            masks = [PatternMask(self._tokens, valid(), length)] if valid and self._tokens else []
        except ValueError as error:
            log.warning("This step cannot be held to valid calls (%s). They are checked after.", error)
            masks = []
        output = self._model.generate(
            **given,
            logits_processor=masks,
            do_sample=False,
            num_beams=_BEAMS,
            num_return_sequences=_BEAMS,
            length_penalty=0.0,
            max_new_tokens=_LONGEST_CALL,
            eos_token_id=self._tokenizer.eos_token_id,
            pad_token_id=self._tokenizer.eos_token_id,
            return_dict_in_generate=True,
            output_scores=True,
        )
        calls: dict[str, float] = {}
        for ids, score in zip(output.sequences[:, length:].tolist(), output.sequences_scores.tolist(), strict=True):
            if self._tokenizer.eos_token_id in ids and score > _IMPOSSIBLE:
                calls.setdefault(self._tokenizer.decode(ids, skip_special_tokens=True).strip(), score)
        return list(calls.items())
