"""Mends a typing slip in a name."""

from collections.abc import Callable, Iterator
from string import ascii_lowercase

from facthop.store.store import Store
from facthop.text.words import WORD, key

_SHORTEST, _LONGEST = 4, 30  # letters
_LONGEST_NAME = 4  # words
_MAX_WORDS = 60


def without_typos(question: str, store: Store, is_word: Callable[[str], bool]) -> str | None:
    """The question with the base's own spellings, or None if it has no slip. A slip is no word, of the base or the
    language, and one letter away from exactly one name. A word in lower case must mend a name of several words, or be
    all that was asked about."""
    matches, mended = list(WORD.finditer(question))[:_MAX_WORDS], question
    spelt = [key(match[0]) for match in matches]
    for place, match in reversed(list(enumerate(matches))):
        word = spelt[place]
        if not (word.isalpha() and _SHORTEST <= len(word) <= _LONGEST) or is_word(word):
            continue
        frames = [
            (spelt[start:place], spelt[place + 1 : end])
            for start in range(max(place + 1 - _LONGEST_NAME, 0), place + 1)
            for end in range(place + 1, min(start + _LONGEST_NAME, len(spelt)) + 1)
            if end - start > 1 or match[0][0].isupper() or place == len(spelt) - 1
        ]
        if store.documents.with_phrases([word], 1) or _known(store, frames, [word]):
            continue
        if len(found := _known(store, frames, list(_one_away(word)))) == 1:
            right = found.pop().upper() if match[0].isupper() else found.pop().title()
            mended = mended[: match.start()] + right + mended[match.end() :]
    return mended if mended != question else None


def _known(store: Store, frames: list[tuple[list[str], list[str]]], candidates: list[str]) -> set[str]:
    """The words that make a name with their neighbours. Longer names go first, and a scope hides the rest."""
    names = {" ".join([*before, word, *after]): word for before, after in frames for word in candidates}
    known = store.entities.known_among(names)
    if store.database.is_restricted:
        known = {name for name in known if store.documents.with_phrases([name], 1)}
    longest = max((name.count(" ") for name in known), default=0)
    return {names[name] for name in known if name.count(" ") == longest}


def _one_away(word: str) -> Iterator[str]:
    """With a letter after the first left out, added, changed, or swapped with the next."""
    for place in range(1, len(word) + 1):
        head, tail = word[:place], word[place:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        yield from (head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:]))
