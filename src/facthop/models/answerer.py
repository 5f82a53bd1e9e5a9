"""The built-in generative reader: flan-t5-base, which reads several passages together. Training shares its prompt."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facthop.models.t5_text import Spelling

Excerpt = tuple[str, Sequence[str]]
"""A passage's section path and its sentences."""

NO_ANSWER = "unanswerable"
SEARCH = "?"
"""Opens an output that asks for another search, in the words that follow."""
MEMBERS = " ; "
CONTEXT = 2600  # characters

_LONGEST_CONTEXT = 3000  # one passage may be longer than all should be
_LONGEST_HEADER = 160
_LONGEST_QUESTION = 500
_LONGEST_INPUT = 1024  # tokens
_LONGEST_OUTPUT = 32
_ALTERNATIVES = 4
_UNLIKELY = 0.01


@dataclass(frozen=True)
class Outputs:
    """The likeliest answers with their probabilities, best first; how likely it is that the passages give none; and
    what the reader would search for next."""

    answers: list[tuple[str, float]]
    no_answer: float
    search: str | None


def fitting(excerpts: Sequence[Excerpt], size: int = CONTEXT) -> list[int]:
    """The places of the excerpts that fit in one prompt, taken in order. The first always does."""
    places: list[int] = []
    for place, excerpt in enumerate(excerpts):
        if (length := len(_written(excerpt))) <= size or not places:
            places.append(place)
            size -= length
    return places


def prompt_for(question: str, excerpts: Sequence[Excerpt]) -> str:
    context = " ".join(map(_written, excerpts))[:_LONGEST_CONTEXT]
    return f'{context} If the question is unanswerable, say "{NO_ANSWER}". Question: {question[:_LONGEST_QUESTION]}'


def _written(excerpt: Excerpt) -> str:
    header, sentences = excerpt
    header = header if len(header) <= _LONGEST_HEADER else f"{header[:60]} {header[60 - _LONGEST_HEADER :]}"
    return f"[{header}] " + " ".join(text if text[-1:] in '.!?:;,"”' else f"{text}." for text in sentences)


class T5Answerer:
    def __init__(self, folder: Path) -> None:
        import ctranslate2  # late, since the policies import this module at start-up

        from facthop.models import runtime

        self._model, self._tokenizer = runtime.load(ctranslate2.Translator, folder, is_large=True)

    def read(self, question: str, excerpts: Sequence[Excerpt]) -> Outputs:
        """One pass of the encoder gives the best output for each of the likeliest first tokens."""
        prompt = prompt_for(question, excerpts)
        spelling = Spelling(self._tokenizer, prompt)
        [result] = self._model.translate_batch(
            [[str(token) for token in self._tokenizer.encode(spelling.hide(prompt)).ids]],
            beam_size=1,
            return_alternatives=True,
            num_hypotheses=_ALTERNATIVES,
            min_alternative_expansion_prob=_UNLIKELY,
            return_scores=True,
            length_penalty=0,
            max_input_length=_LONGEST_INPUT,
            max_decoding_length=_LONGEST_OUTPUT,
        )
        texts = (spelling.restore(self._tokenizer.decode(list(map(int, ids)))).strip() for ids in result.hypotheses)
        outputs = sorted(zip(texts, map(math.exp, result.scores), strict=True), key=lambda output: -output[1])
        return Outputs(
            [(text, chance) for text, chance in outputs if text and text != NO_ANSWER and not text.startswith(SEARCH)],
            sum(chance for text, chance in outputs if text == NO_ANSWER),
            next((text.removeprefix(SEARCH).strip() for text, _ in outputs if text.startswith(SEARCH)), None),
        )
