"""Finds sentences of different documents that are the same but for one name, date or amount. No extractor is needed to
see that they give one thing two values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from facthop.edits.timeline import origin_of
from facthop.ingest.fact_states import state_of
from facthop.ingest.names import names_in
from facthop.models.registry import Models
from facthop.records import Fact, Passage, ReadFact, Source
from facthop.text.values import find_values
from facthop.text.words import STOP_WORDS, Span, contains, key, plain_sentences, terms, words

_LONGEST_SENTENCE = 20  # words
_LONGEST_RELATION = 6
_Frame = tuple[str, str]
"""The words before a value, and those after it."""


def parallel_facts(passages: Iterable[Passage], models: Models) -> Iterator[Fact]:
    frames: defaultdict[_Frame, list[tuple[str, Span, Source]]] = defaultdict(list)
    for passage in (passage for passage in passages if not passage.cells):
        for span, plain, _ in plain_sentences(passage.text):
            for start, end in _slots(plain) if plain.endswith(".") and len(plain.split()) <= _LONGEST_SENTENCE else ():
                frames[key(plain[:start]), key(plain[end:])].append((plain, (start, end), passage.source(*span)))
    for filled in frames.values():
        values, voices = {key(plain[slice(*slot)]) for plain, slot, _ in filled}, {origin_of(s) for *_, s in filled}
        if len(values) > 1 and len(voices) > 1:
            facts = (_fact(*each, models) for each in filled)
            yield from (fact for fact in facts if fact and contains(fact.sources[0].quote, fact.value))


def _slots(sentence: str) -> list[Span]:
    """Its names, and the dates and amounts outside them. A lone word that opens it need not be a name."""
    values = find_values(sentence)
    names = [(a, b) for a, b in names_in(sentence) if (a or " " in sentence[:b]) and not _within((a, b), values)]
    return sorted(names + [span for span in values if not _within(span, names)])


def _within(span: Span, others: list[Span]) -> bool:
    return any(start <= span[0] and span[1] <= end for start, end in others)


def _fact(sentence: str, slot: Span, source: Source, models: Models) -> Fact | None:
    """The value ends the sentence, or opens it as the holder of a role. The subject is the first other name; or else
    the thing that the section is about, so that two branches may each have their manager."""
    before, value, after = sentence[: slot[0]], sentence[slice(*slot)], sentence[slot[1] :]
    is_last = len(words(after)) <= 1
    rest = before if is_last else after
    subject = next((rest[a:b] for a, b in names_in(rest) if a or " " in rest[:b]), "")
    parts = words(rest.replace(subject, " ") if subject else rest)
    content = [word for word in parts if word not in STOP_WORDS]
    if not 0 < len(content) <= _LONGEST_RELATION:
        return None
    relation = " ".join(content)
    if not is_last and (terms(before) or not re.match(r" \w+ the ", after) or models.kind_of(relation) != "role"):
        return None
    if not subject:
        titled = (part for part in reversed(source.section) if part != part.lower())  # not a bare file name
        subject = next((part for part in titled if models.kind_of(part) != "label"), relation)
    ending = [word for word in parts[-1:] if is_last and word in STOP_WORDS and parts[-2:-1] == content[-1:]]
    triple = subject, " ".join([relation, *ending]), value
    return ReadFact(*triple, "text", state_of(models, f"{' / '.join(source.section)}: {sentence}", triple), (source,))
