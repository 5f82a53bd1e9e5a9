"""Tells from a server's count of prompt tokens whether it cut the prompt. Ollama does so without a word."""

import re

# Tokenizers split text into about these pieces first, and never merge two of them.
_PIECE = re.compile(r"[\u3040-\ud7af]{1,2}|[^\s\w]?[^\W\d\u3040-\ud7af]+|\d{1,3}|[^\s\w]+")
_MARGIN = 0.8
_MIN_REAL_COUNT = 200  # no server has so small a context; some proxies put a constant here


def is_truncated(messages: list[dict[str, str]], prompt_tokens: int) -> bool:
    """Whether the count is lower than any tokenizer would give for these messages."""
    pieces = sum(len(_PIECE.findall(message["content"])) for message in messages)
    return _MIN_REAL_COUNT <= prompt_tokens < _MARGIN * pieces


def is_ollama_limit(prompt_tokens: int) -> bool:
    """Whether Ollama cuts prompts to this length: half of a usual context plus 2, or in old versions all of it."""
    return prompt_tokens >= _MIN_REAL_COUNT and prompt_tokens % 512 in (0, 2, 511)


def padded(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    """The messages with a few more tokens. A server that counts no more for them is cutting both."""
    return [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + " one two three four"}]
