"""Holds transformers' generation to a regular expression, by llguidance. It needs the train extra."""

import json
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer

# llguidance tokenizes pieces from the middle of a text, which must get no space of their own.
_NO_SPACE = {"add_prefix_space": False, "prepend_scheme": "never"}


class TokenTable:
    """The bytes of each of a model's `size` tokens. Raises ValueError for a tokenizer whose tokens have none."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        settings = json.loads(tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
        splitter = settings["pre_tokenizer"] or {}
        for step in splitter.get("pretokenizers", [splitter]):
            step |= {name: value for name, value in _NO_SPACE.items() if name in step}
        self._table = LLTokenizer(json.dumps(settings), n_vocab=size, eos_token=tokenizer.eos_token_id)
        sample = self._table.decode_bytes(tokenizer("a", add_special_tokens=False).input_ids)
        self._opening = " " * sample.startswith(b" ")  # as SentencePiece starts a text, and so as training did

    def matcher(self, pattern: str) -> LLMatcher:
        """Raises ValueError if the pattern is too large."""
        matcher = LLMatcher(self._table, LLMatcher.grammar_from_regex(f"{self._opening}(?:{pattern})"), log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error().partition("\n")[0][:200])
        return matcher


class PatternMask:
    """A logits processor for one generation. It removes the tokens that leave the pattern and does not renormalise,
    so a text keeps the probability that the model gave it."""

    def __init__(self, table: TokenTable, pattern: str, prompt_length: int) -> None:
        self._matchers: dict[tuple[int, ...], LLMatcher] = {(): table.matcher(pattern)}
        self._prompt_length = prompt_length

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        """input_ids: [beams, tokens]; scores: [beams, vocabulary]."""
        written = map(tuple, input_ids[:, self._prompt_length :].tolist())
        allowed = torch.stack([self._allowed(ids, scores.shape[1]) for ids in written])
        return scores.masked_fill(~allowed.to(scores.device), -torch.inf)

    def _allowed(self, ids: tuple[int, ...], size: int) -> Any:
        if ids not in self._matchers:
            self._matchers[ids] = self._matchers[ids[:-1]].deep_copy()
            self._matchers[ids].consume_token(ids[-1])
        matcher = self._matchers[ids]
        mask = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)[:size] > 0
        # Where too few tokens are valid, the search fills its beams with others. Such a beam may not even end.
        return mask & (not matcher.is_error())
