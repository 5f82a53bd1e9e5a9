"""Links the subject or value of a hop to the entities of the base."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from facthop.edits.log import EditLog
from facthop.ingest.names import HONORIFIC, names_in, unqualified, without_kind
from facthop.ingest.passage_views import sentence_around
from facthop.records import Passage, Step
from facthop.store.store import Store
from facthop.text.words import STOP_WORDS, WORD, contains, find_all, has_digit, key, locate, stem, terms, words

_CLOSE_SPELLING = 0.75
_FAR_SPELLING = 0.4


@dataclass(frozen=True)
class Subject:
    """What a lookup is about.

    `names` are keys that stand for it for certain; `parts`, such as a surname, only when they stand alone.
    """

    text: str
    names: tuple[str, ...]
    parts: tuple[str, ...]

    @property
    def is_name(self) -> bool:
        """False for a description, which a passage may put in other words."""
        plain = unqualified(self.text)
        return 2 * len(proper_words(plain)) > len(set(words(plain)) - STOP_WORDS)

    def is_in(self, text: str) -> bool:
        if any(contains(text, name) for name in self.names):
            return True
        return any(key(HONORIFIC.sub("", text[start:end])) in self.parts for start, end in names_in(text))


def proper_words(text: str) -> set[str]:
    """The words that are capitalised or hold a digit. Unlike others, they have no synonyms."""
    marked = (word for word in WORD.findall(text) if word[0].isupper() or has_digit(word))
    return set(words(" ".join(marked))) - STOP_WORDS


def named_words(sentence: str) -> set[str]:
    """Its proper words but the first, which is capitalised anyway."""
    return proper_words(sentence.partition(" ")[2])


def lacks_a_name(question: str, text: str) -> bool:
    """Whether some name or number of the question is not in the text."""
    return bool(set(map(stem, named_words(question))) - terms(text))


def lacks_every_name(question: str, text: str) -> bool:
    """Whether the question has names and the text has none of them, so that it is about something else."""
    names = {stem(name) for name in named_words(question) if name.isalpha()}
    return bool(names) and names.isdisjoint(terms(text))


def link_subject(store: Store, log: EditLog, text: str) -> Subject:
    plain = text if log.identity.are_apart(text, unqualified(text)) else unqualified(text)
    merged = log.identity.written_as(text)  # each of these is looked up by itself
    names = [key(text), key(plain), *sorted(log.identity.names(text) - merged)]
    if len(full := _full_names(store, plain)) == 1 and not log.near([key(plain)], ""):  # an edit made it a subject
        names += [name for name in full if not log.identity.are_apart(text, name)]
    if not store.entities.is_known(plain):
        names.append(key(without_kind(plain)))
    edges = {*words(plain)[:1], *words(plain)[-1:]}
    parts = [word for word in sorted(edges) if key(plain) in _full_names(store, word)]
    return Subject(text, tuple(dict.fromkeys(filter(None, names))), tuple(parts))


def _full_names(store: Store, word: str) -> set[str]:
    return {key(unqualified(name)) for name, _, _ in store.entities.with_part(HONORIFIC.sub("", word))}


def full_name(store: Store, name: str, passage: Passage) -> tuple[str, Step] | None:
    """The one person whom a first name or surname can mean, with the sentence that names them in full."""
    found = store.entities.with_part(HONORIFIC.sub("", name))
    found = [row for row in found if not HONORIFIC.match(row[0])]
    found = [row for row in found if row[1] == passage.document] or found
    if len({key(unqualified(row[0])) for row in found}) != 1:
        return None
    full = unqualified(found[0][0])
    for other in store.documents.passages([row[2] for row in found[:10]]).values():
        if spans := find_all(other.text, full):
            return full, Step(None, other.source() if other.cells else other.source(*sentence_around(other, *spans[0])))
    return None


def as_asked(subject: str, question: str) -> str:
    """The question's own spelling of a subject, which a small planner may have copied badly."""
    if subject in question:
        return subject
    if spans := locate(question, subject):
        return question[slice(*spans[0])]
    tokens = list(re.finditer(r"[^\s?,]+", question))
    longest = len(subject.split()) + 2
    options = (question[a.start() : b.end()] for n, a in enumerate(tokens) for b in tokens[n : n + longest])
    similarity, best = max(((SequenceMatcher(None, key(subject), key(o)).ratio(), o) for o in options), default=(0, ""))
    is_invented = bool(proper_words(subject) - set(words(question)))
    is_close = similarity >= (_FAR_SPELLING if is_invented else _CLOSE_SPELLING)
    return re.sub(r"['’]s$", "", best) if is_close else subject
