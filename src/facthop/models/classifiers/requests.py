"""Tells an open request from a question that wants a value, and finds its subjects: two linear classifiers."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args

from facthop.models.classifiers.question_kinds import buckets_of, hashed, load_weights, softmax
from facthop.text.words import STOP_WORDS, terms

Form = Literal["question", "profile", "steps", "summary", "difference", "overview", "foreign"]
"""A value or a reason; who or what something is; a procedure; a summary; two things compared; what the whole
collection is about; anything in another language than English."""

FORMS: tuple[Form, ...] = get_args(Form)
FILE = "requests.safetensors"
TOKEN = re.compile(r"[^\W_](?:(?:[\w./+#&-]| & )*[^\W_])?[+#]*|[,?;:!]")

_DOUBT, _DOUBT_OF_PROSE = 0.35, 0.8  # from this probability, it is taken as a question
_SHAPE_COPIES = 3  # so that the shape weighs as much as several words
_LONGEST = 300  # characters


@dataclass(frozen=True)
class Request:
    """What was typed, by its form and subjects.

    `subjects` are the words to look for, without those that frame the request.
    """

    form: Form
    subjects: tuple[str, ...] = ()


def form_buckets(text: str) -> list[int]:
    """The features of a question's kind, and its length, its shape and the scripts of its letters. The shape keeps the
    small words, and has one mark for each run of names or of other words."""
    scripts = {unicodedata.name(letter, "").partition(" ")[0] for letter in text if letter.isalpha()}
    latin = sum(letter.isascii() for letter in text) > len(text) / 2
    marks = [f"words {min(len(text.split()), 12)}", f"latin {latin}", *(f"script {script}" for script in scripts)]
    shape = [mark for mark, _ in groupby(_shape(TOKEN.findall(text.rstrip("?.! "))))]
    marks += [f"{copy} {shape}" for copy in range(_SHAPE_COPIES)] + [f"ends {shape[-n:]}" for n in (2, 3, 4)]
    return sorted({*buckets_of(text), *hashed(marks)})


def _shape(tokens: list[str]) -> Iterator[str]:
    for place, token in enumerate(tokens):
        is_small = token.lower() in STOP_WORDS or not token[0].isalnum()
        yield token.lower() if is_small else "Name" if place and token[0].isupper() else "word"


def word_buckets(tokens: list[str], place: int) -> list[int]:
    """The features by which a word belongs to a subject or to the frame."""
    far, before, word, after, beyond = ["^", "^", *map(str.lower, tokens), "$", "$"][place : place + 5]
    shape = " ".join(["^", *_shape(tokens), "$"][place : place + 3])
    features = ["", f"= {word}", f"< {before}", f"> {after}", f"<< {far} {before}", f">> {after} {beyond}"]
    return hashed([*features, f"<= {before} {word}", f"=> {word} {after}", shape, *[f"{word} {n}" for n in (1, 2)]])


class Requests:
    """The classifiers of a request's form and subjects."""

    def __init__(self, path: Path) -> None:
        self._forms, self._words = load_weights(path, "forms", len(FORMS)), load_weights(path, "words", 2)

    def of(self, text: str, *, wants_prose: bool = False) -> Request:
        """The request in these words. In doubt, it is a question, unless it wants prose anyway."""
        probabilities = softmax(self._forms[form_buckets(text[:_LONGEST])].sum(axis=0))
        form = FORMS[1 + probabilities[1:].argmax()]
        if probabilities[0] >= (_DOUBT_OF_PROSE if wants_prose and form != "foreign" else _DOUBT) or (
            len(text) > _LONGEST and form != "foreign"
        ):
            return Request("question")
        return Request(form, () if form in ("question", "overview", "foreign") else self._subjects(text, form))

    def _subjects(self, text: str, form: Form) -> tuple[str, ...]:
        """One subject reaches from its first word to its last. Things to compare are runs of their own."""
        matches = list(TOKEN.finditer(text))
        tokens = [match[0] for match in matches]
        places = groupby(range(len(tokens)), lambda n: self._words[word_buckets(tokens, n)].sum(axis=0).argmax())
        runs = [list(run) for is_subject, run in places if is_subject]
        spans = [(matches[run[0]].start(), matches[run[-1]].end()) for run in runs]
        spans = spans or [match.span() for match in matches[-2:] if terms(match[0])]
        spans = [(spans[0][0], spans[-1][1])] if spans and form != "difference" else spans
        return tuple(text[start:end] for start, end in spans if terms(text[start:end]))
