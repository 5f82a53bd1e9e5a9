"""A hub's or folder's chat model, run in this process in place of an endpoint. It needs the train extra."""

import re
from typing import Any

from facthop.errors import ModelError, ToolsUnsupported
from facthop.models.llm import limits
from facthop.models.llm.causal import LanguageModel, needs_torch, small_files
from facthop.models.llm.completions import nonempty
from facthop.models.protocols import Reply

_SLOT = "\ue000"


def template_around(tokenizer: Any, roles: list[str]) -> list[str]:
    """What the chat template writes before, between and after messages of these roles, with thinking off."""
    if not tokenizer.chat_template:
        raise ModelError(f"{tokenizer.name_or_path} has no chat template. Choose an instruction-tuned model.")
    messages = [{"role": role, "content": _SLOT} for role in roles]
    text = tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    return re.split(_SLOT, text)


class LocalChat:
    supports_tools = False

    def __init__(self, name: str) -> None:
        try:
            from transformers import AutoTokenizer
        except ImportError as error:
            raise needs_torch(name, error) from error
        self.model, self._language = name, LanguageModel.load(name)
        self.context = min(limits.context_size(), self._language.context)
        self._tokenizer = AutoTokenizer.from_pretrained(small_files(name))

    def close(self) -> None:
        self._language.close()

    def chat(
        self,
        messages: list[dict[str, str]],
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        tools: list[dict[str, Any]] | None = None,
    ) -> Reply:
        """The reply. The schema is not enforced; the examples in the messages show it."""
        if tools:
            raise ToolsUnsupported(f"{self.model} takes no tools in this process. Ask with a schema instead.")
        vocabulary = self._language.vocabulary
        opening, *closings = template_around(self._tokenizer, [message["role"] for message in messages])
        prompt = vocabulary.markup(opening)
        for message, closing in zip(messages, closings, strict=True):
            prompt += vocabulary.text(message["content"]) + vocabulary.markup(closing)
        return nonempty(self._language.reply_to(prompt, max_tokens), self.model)
