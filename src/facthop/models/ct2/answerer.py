"""The built-in policy's model, flan-t5-base. It reads passages together, judges statements, tells whether two values
are the same, and rewrites follow-ups. Training shares its prompts."""

import math
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path

from facthop.models.ct2.t5_prompts import END_ID, Spelling
from facthop.models.protocols import Excerpt, Outputs
from facthop.text.words import WORD, closed, contains, key

NO_ANSWER = "unanswerable"
SEARCH = "?"
"""Opens an output that asks for another search, in the words that follow."""
MEMBERS = " ; "
VERDICTS = ("yes", "no")
CONTEXT = 2600  # characters

_LONGEST_CONTEXT = 3000  # one passage may be longer than all should be
_LONGEST_HEADER = 160
_LONGEST_QUESTION = 500
_LONGEST_INPUT = 1024  # tokens
_ENDING = 256
_LONGEST_OUTPUT = 64
_LONGEST_REWRITE = 96
_TURNS = 2
_DECIDED = 0.6
_ALTERNATIVES = 4
_UNLIKELY = 0.02
_REMEMBERED = 256
_SHORTEST_MENDED = 10  # characters
_CLOSE = 0.88


def members_of(output: str) -> list[str]:
    return [member.strip() for member in output.split(MEMBERS.strip()) if key(member)]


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
    return f'{context} If the question is unanswerable, say "{NO_ANSWER}". Question: {question[-_LONGEST_QUESTION:]}'


def check_question(statement: str) -> str:
    return f"Is it true that {statement.removesuffix('.')}?"


def same_prompt(one: str, other: str) -> str:
    return f'Do "{one[:_LONGEST_HEADER]}" and "{other[:_LONGEST_HEADER]}" name the same thing? Answer yes or no.'


def follow_up_prompt(history: Sequence[tuple[str, str | None]], question: str) -> str:
    """`history` holds earlier questions with their answers, oldest first."""
    said = " ".join(
        f"Question: {asked[:_LONGEST_QUESTION]} Answer: {(answer or 'unknown')[:_LONGEST_HEADER]}"
        for asked, answer in history[-_TURNS:]
    )
    return f"{said} Rewrite the next question so that it stands alone: {question[:_LONGEST_QUESTION]}"


def _written(excerpt: Excerpt) -> str:
    header, sentences = excerpt
    header = header if len(header) <= _LONGEST_HEADER else f"{header[:60]} {header[60 - _LONGEST_HEADER :]}"
    return f"[{header}] " + " ".join(map(closed, sentences))


def _as_in(text: str, value: str) -> str:
    """The text's own words, where the model copied them with a slip. A short value is left as it is, and so is one that
    is close to two numbers."""
    if len(value) < _SHORTEST_MENDED or contains(text, value):
        return value
    spans, count = [match.span() for match in WORD.finditer(text)], len(WORD.findall(value))
    ends = (spans[max(first + count - 2, first) : first + count + 1] for first in range(len(spans)))
    runs = [text[start:end] for (start, _), lasts in zip(spans, ends, strict=True) for _, end in lasts]
    close = get_close_matches(value, runs, n=_ALTERNATIVES, cutoff=_CLOSE)
    return close[0] if len({tuple(filter(str.isdigit, run)) for run in close}) == 1 else value


class T5Answerer:
    """The answerer, in a folder of converted weights."""

    def __init__(self, folder: Path) -> None:
        import ctranslate2  # late, since the policies import this module at start-up

        from facthop.models.ct2 import runtime

        self._model, self._tokenizer = runtime.load(ctranslate2.Translator, folder, is_large=True)
        self._write = lru_cache(_REMEMBERED)(self._written)  # a lookup and the policy may read the same passages

    def read(self, question: str, excerpts: Sequence[Excerpt]) -> Outputs:
        outputs = self._write(prompt_for(question, excerpts), _ALTERNATIVES, _LONGEST_OUTPUT)
        context = " ".join(map(_written, excerpts))
        answers = [(text, p) for text, p in outputs if key(text) not in ("", NO_ANSWER) and not text.startswith(SEARCH)]
        searches = [
            (text.removeprefix(SEARCH).strip(), probability) for text, probability in outputs if text.startswith(SEARCH)
        ]
        return Outputs(
            [(MEMBERS.join(_as_in(f"{context} {question}", m) for m in members_of(text)), p) for text, p in answers],
            sum(probability for text, probability in outputs if key(text) == NO_ANSWER),
            *next(iter(searches), (None, 0.0)),
        )

    def are_same(self, one: str, other: str) -> bool | None:
        """Whether two values name the same thing, or None if the model cannot tell."""
        [(verdict, probability), *_] = self._write(same_prompt(*sorted((one, other))), len(VERDICTS), _LONGEST_OUTPUT)
        return verdict == "yes" if verdict in VERDICTS and probability >= _DECIDED else None

    def rewrite(self, history: Sequence[tuple[str, str | None]], question: str) -> str:
        """The follow-up as a question that stands alone."""
        return self._write(follow_up_prompt(history, question), 1, _LONGEST_REWRITE)[0][0]

    def likeliest_rewriting(self, history: Sequence[tuple[str, str | None]], question: str, options: list[str]) -> str:
        prompt, *targets = (
            list(map(str, self._tokenizer.encode(t).ids)) for t in (follow_up_prompt(history, question), *options)
        )
        scored = self._model.score_batch([prompt] * len(targets), [target[:-1] for target in targets])
        return max(zip((sum(result.log_probs) for result in scored), options, strict=True))[1]

    def _written(self, prompt: str, count: int, length: int) -> list[tuple[str, float]]:
        """One pass of the encoder gives the best output for each of the likeliest first tokens, best first. One that
        runs out of room is dropped, since it may be half a list."""
        spelling = Spelling(self._tokenizer, prompt)
        tokens = list(map(str, self._tokenizer.encode(spelling.hide(prompt)).ids))
        del tokens[_LONGEST_INPUT - _ENDING : -_ENDING]  # the question comes last
        [result] = self._model.translate_batch(
            [tokens],
            return_end_token=True,
            beam_size=1,
            return_alternatives=True,
            num_hypotheses=count,
            min_alternative_expansion_prob=_UNLIKELY,
            return_scores=True,
            length_penalty=0,
            max_input_length=_LONGEST_INPUT,
            max_decoding_length=length,
        )
        whole = [(ids, score) for ids, score in zip(result.hypotheses, result.scores, strict=True) if END_ID in ids]
        outputs = [
            (spelling.restore(self._tokenizer.decode(list(map(int, ids)))).strip(), math.exp(score))
            for ids, score in sorted(whole, key=lambda output: -output[1])
        ]
        return outputs or [("", 0.0)]
