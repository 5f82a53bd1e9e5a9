"""Tokenizes a question word by word, so that each word gets one vector."""

from typing import Any

Words = tuple[str | None, ...]


def token_ids(tokenizer: Any, words: Words) -> tuple[list[int], list[int]]:
    """The ids, and the place of the start token, of each word's first token and of the end token."""
    ids, firsts = [tokenizer.token_to_id("[CLS]")], [0]
    for word in words:
        firsts.append(len(ids))
        pieces = tokenizer.encode(word, add_special_tokens=False).ids[:4] if word else []
        ids += pieces or [tokenizer.token_to_id("[UNK]" if word else "[MASK]")]
    return [*ids, tokenizer.token_to_id("[SEP]")], [*firsts, len(ids)]
