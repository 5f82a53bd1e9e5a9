"""A causal language model from `facthop train agent`, as the writer of calls. It needs the train extra."""

from pathlib import Path

from facthop.errors import ModelError, ReplyError, install_command

_BEAMS = 3
_LONGEST_CALL = 80  # tokens


class CausalWriter:
    def __init__(self, folder: Path) -> None:
        try:
            import torch
            from transformers import AutoModelForCausalLM, AutoTokenizer

            self._tokenizer = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
            self._model = AutoModelForCausalLM.from_pretrained(folder, use_safetensors=True)
        except ImportError as error:
            raise ModelError(f"{folder} needs {error.name}. Run `{install_command('train')}`.") from error
        except (OSError, ValueError) as error:
            raise ModelError(f"Cannot load {folder}: {error}. Train it again with `facthop train agent`.") from error
        self._model = self._model.to("cuda") if torch.cuda.is_available() else self._model.float()

    def write_call(self, prompt: str) -> list[tuple[str, float]]:
        given = self._tokenizer(prompt, return_tensors="pt").to(self._model.device)
        length = given.input_ids.shape[1]
        if length + _LONGEST_CALL > getattr(self._model.config, "max_position_embeddings", 2**20):
            raise ReplyError("the memory is too long for the planner; train one with a longer context")
        output = self._model.generate(
            **given,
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
        texts = self._tokenizer.batch_decode(output.sequences[:, length:], skip_special_tokens=True)
        return list(zip(texts, output.sequences_scores.tolist(), strict=True))
