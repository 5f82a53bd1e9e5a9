"""How likely a value is to be right: logistic models over signs that do not depend on the relation."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from facthop.build.mentions import unqualified
from facthop.errors import ModelError
from facthop.plans import Lookup
from facthop.reason.candidates import Candidate
from facthop.reason.subjects import Subject, named_words
from facthop.text import has_digit, key, terms, words
from facthop.values import Date, parse_value

Signs = dict[str, float]
"""Each is larger for a better candidate, so a fitted weight is never negative, but for the bias."""

ASKS_FOR_PERSON = re.compile(r"\bwho(?:m|se)?\b", re.IGNORECASE)
_ASKS_FOR_NUMBER = re.compile(r"^when\b|\bhow (?:many|much|old|long)\b|\bwh(?:at|ich) (?:year|date)\b", re.IGNORECASE)
_ASKS_FOR_PLACE = re.compile(r"where\b", re.IGNORECASE)
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_SUREST = 12
_LEAST = 0.005
_UNLISTED = 20


@dataclass(frozen=True)
class Judge:
    """One set of weights for each kind of decision; docs/architecture.md describes them.

    A hop is found from `hop_threshold` up, and an answer that was read in text is given from `threshold` up.
    """

    passages: Signs
    links: Signs
    supports: Signs
    denials: Signs
    sentences: Signs
    chains: Signs
    hop_threshold: float
    threshold: float

    @classmethod
    def load(cls, path: Path) -> "Judge":
        try:
            saved = json.loads(path.read_bytes())
            parts: dict[str, Any] = {
                part: float(given) if part.endswith("threshold") else {name: float(w) for name, w in given.items()}
                for part, given in ((known.name, saved[known.name]) for known in fields(cls))
            }
            return cls(**parts)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error


def probability(weights: Signs, signs: Signs) -> float:
    return 1 / (1 + math.exp(-sum(weights.get(name, 0) * sign for name, sign in signs.items())))


def scaled(log_odds: float) -> float:
    """From -1 to 1."""
    return max(-_SUREST, min(log_odds, _SUREST)) / _SUREST


def log_odds_of(chance: float) -> float:
    return math.log(max(chance, _LEAST) / max(1 - chance, _LEAST))


def nearness(rank: int | None) -> float:
    """From 0, for the passage that the retriever puts first, down to -1, for one that it does not list."""
    return -1.0 if rank is None else -math.log1p(rank) / math.log(_UNLISTED)


def floats(signs: Mapping[str, float]) -> Signs:
    return {name: float(sign) for name, sign in signs.items()}


def passage_signs(
    candidate: Candidate, lookup: Lookup, subject: Subject, relevance: float, likeness: float, rank: int | None
) -> Signs:
    """`likeness` is that of the lookup and the stored fact that agrees with the candidate, if one does. `rank` is the
    passage's for the whole question."""
    view, passage = candidate.view, candidate.view.passage
    asked = asked_terms(lookup)
    topics = [passage.title, *passage.heading.split(" / "), *(cell for _, cell in passage.cells[:1])]
    log_odds = scaled(candidate.log_odds or 0)
    signs = {
        "bias": 1,
        "reader": log_odds,
        "reader_is_sure": max(log_odds, 0),
        "read": -(candidate.log_odds is None),
        "relevance": scaled(relevance),
        "near_question": nearness(rank),
        "row": bool(passage.cells),
        "subject_is_topic": any(key(unqualified(topic)) in subject.names for topic in topics),
        "subject_is_title": key(passage.title) == key(subject.text),
        "subject_in_sentence": subject.share_in(candidate.context),
        "description_in_passage": 0 if subject.is_name else subject.share_in(view.text),
        "name_in_passage": -(subject.is_name and not subject.is_in(view.text)),
        "other_names_in_passage": -bool(other_names(lookup) - set(words(view.text))),
        "question_in_sentence": share(asked, f"{passage.header} {candidate.context}"),
        "question_in_passage": share(asked, view.text),
        "stored_alike": max(likeness - 0.5, 0),
        "stored_not_unlike": min(likeness - 0.5, 0) if candidate.stored else 0,
        "right_type": -is_wrong_type(candidate.value, lookup.question),
        "short": -min(len(words(candidate.value)), 10) / 10,
        "opens_document": passage.start == 0,
    }
    return floats(signs)


def asked_terms(lookup: Lookup) -> set[str]:
    return terms(f"{lookup.relation} {lookup.question}") - terms(lookup.subject)


def other_names(lookup: Lookup) -> set[str]:
    """The names and numbers by which the question narrows its subject."""
    return named_words(lookup.question) - set(words(f"{lookup.subject} {lookup.relation}"))


def share(wanted: set[str], text: str) -> float:
    return len(wanted & terms(text)) / max(len(wanted), 1)


def is_wrong_type(value: str, question: str) -> bool:
    if _ASKS_FOR_NUMBER.search(question):
        return not has_digit(value) and parse_value(value) is None
    if _ASKS_FOR_PLACE.match(question):
        return isinstance(parse_value(value), Date) or bool(_YEAR.fullmatch(value))
    return bool(ASKS_FOR_PERSON.match(question)) and not any(map(str.isupper, value))
