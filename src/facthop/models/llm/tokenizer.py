"""A causal model's tokenizer, without torch. Only the project's own templates can produce special tokens."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from facthop.errors import ModelError
from facthop.models.hub import GENERATION_FILE
from facthop.models.llm.decoding import Stops

_TAIL = 16  # tokens; more than any stop text takes


class Vocabulary:
    """A tokenizer and its end tokens. `end_id` is the token that training ends a text with. Any of `end_ids` ends one
    that the model writes."""

    def __init__(self, serialised: str, end: str, other_ends: int | Iterable[int] | None = None) -> None:
        self._with_special, self._without_special = Tokenizer.from_str(serialised), Tokenizer.from_str(serialised)
        self._without_special.encode_special_tokens = True
        for tokenizer in (self._with_special, self._without_special):
            tokenizer.no_padding()
            tokenizer.no_truncation()
        if (end_id := self.id_of(end)) is None:
            raise ModelError(f"it has no token {end}; set eos_token in tokenizer_config.json")
        self.end_id = end_id
        self.end_ids = frozenset(
            [end_id, *([other_ends] if isinstance(other_ends, int) else map(int, other_ends or ()))]
        )
        around = self._with_special.encode("a")
        self._opening: list[int] = around.ids[: around.special_tokens_mask.index(0)]

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        try:
            end = json.loads((folder / "tokenizer_config.json").read_bytes()).get("eos_token") or "<|endoftext|>"
            generation = folder / GENERATION_FILE
            others = json.loads(generation.read_bytes()).get("eos_token_id") if generation.is_file() else None
            serialised = (folder / "tokenizer.json").read_text("utf-8")
            return cls(serialised, end if isinstance(end, str) else end["content"], others)
        except Exception as error:  # tokenizers raises a bare Exception
            raise ModelError(f"Cannot read the tokenizer in {folder} ({error}). Get the files again.") from error

    def id_of(self, token: str) -> int | None:
        found: int | None = self._with_special.token_to_id(token)
        return found

    def text(self, text: str) -> list[int]:
        """The ids of a user's text. A special token's name is spelt out here like any other words."""
        return list(self._without_special.encode(text, add_special_tokens=False).ids)

    def markup(self, text: str) -> list[int]:
        """The ids of our own text, in which a special token's name is that token."""
        return list(self._with_special.encode(text, add_special_tokens=False).ids)

    def prompt(self, text: str, template: Sequence[str] = ()) -> list[int]:
        """The ids of a whole prompt. `template` is what a chat template puts before and after the user's words."""
        if template:
            return self.markup(template[0]) + self.text(text) + self.markup(template[1])
        return self._opening + self.text(text)

    def decode(self, ids: Sequence[int], *, special: bool = True) -> str:
        return str(self._with_special.decode(ids, skip_special_tokens=not special))

    def is_ended(self, ids: Sequence[int]) -> bool:
        return bool(ids) and ids[-1] in self.end_ids

    def stops(self, markers: Iterable[str] = ()) -> Stops:
        """The end tokens, and each marker, whether it is one token or plain text."""
        tokens = {marker: self.id_of(marker) for marker in markers}
        ids = self.end_ids | {found for found in tokens.values() if found is not None}
        texts = tuple(marker for marker, found in tokens.items() if found is None)
        may_finish = cache(lambda token: any(text[-1] in self.decode([token]) for text in texts))

        def is_reached(turn: list[int]) -> bool:
            if turn[-1] in ids or not may_finish(turn[-1]):
                return turn[-1] in ids
            tail = self.decode(turn[-_TAIL:])
            return any(text in tail for text in texts)

        return Stops(ids, texts, is_reached)
