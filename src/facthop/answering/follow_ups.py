"""Turns a follow-up into a question that stands alone."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile
from typing import Any

from facthop.answering.lookup.subjects import named_words
from facthop.errors import InputError
from facthop.models.registry import Models
from facthop.text.words import key, share, storable, terms, words

History = Sequence[Mapping[str, Any]]
"""Earlier turns, oldest first, each with its `question` and its `answer`, which is None for "unknown"."""

_LONGEST = 500  # characters; a longer question brings its own situation
_KEPT = 0.5  # the share of its words that a rewriting must keep
_ECHO = 0.8  # from this share, a rewriting only repeats the earlier question
_LONGEST_RUN, _LONGEST_EARLIER = 3, 20  # words


def understood(question: str, history: History, models: Models) -> str | None:
    """The question in full, or None if it needs nothing from the earlier turns. A rewriting that invents a name or a
    number, or loses one or much else of the question, is not used. Where the answerer only repeats the earlier
    question, it chooses which of that one's words the new ones replace."""
    if not (turns := turns_of(history)) or len(question) > _LONGEST:
        return None
    rewritten = " ".join((models.chat or models.answerer).rewrite(turns, question).split())
    said = set(words(" ".join([question, *(f"{asked} {answer or ''}" for asked, answer in turns)])))
    is_faithful = named_words(question) <= set(words(rewritten)) and named_words(rewritten) <= said
    if is_faithful and (not terms(question) or share(terms(question), rewritten) >= _KEPT):
        return rewritten if key(rewritten) not in ("", key(question)) else None
    is_echo = not models.chat and share(terms(rewritten), turns[-1][0]) >= _ECHO
    options = _substitutions(question, turns[-1][0]) if is_echo else []
    return models.answerer.likeliest_rewriting(turns, question, options) if options else None


def _substitutions(fragment: str, earlier: str) -> list[str]:
    """The earlier question, with the fragment's words in place of each short run of its own."""
    new, old = (text.rstrip("?!. ").split() for text in (fragment, earlier))
    new = list(dropwhile(lambda word: not terms(word), new))
    if not 0 < len(new) <= _LONGEST_RUN or len(old) > _LONGEST_EARLIER:
        return []
    telling = [place for place, word in enumerate(old) if terms(word)]
    runs = ((first, last) for first in telling for last in telling if first and 0 <= last - first < _LONGEST_RUN)
    return [" ".join([*old[:first], *new, *old[last + 1 :]]) + "?" for first, last in runs]


def turns_of(history: History) -> list[tuple[str, str | None]]:
    if not isinstance(history, list | tuple) or not all(map(_is_turn, history)):
        raise InputError('The history is not a list of turns. Give [{"question": …, "answer": …}], oldest first.')
    return [(storable(turn["question"]), turn.get("answer") and storable(turn["answer"])) for turn in history]


def _is_turn(turn: object) -> bool:
    if not isinstance(turn, Mapping):
        return False
    return isinstance(turn.get("question"), str) and isinstance(turn.get("answer"), str | None)
