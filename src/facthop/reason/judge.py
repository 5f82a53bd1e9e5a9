"""How likely a candidate is to be right: a logistic model over signs that do not depend on the relation."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from facthop.build.mentions import unqualified
from facthop.errors import ModelError
from facthop.plans import Lookup
from facthop.reason.candidates import Candidate
from facthop.reason.subjects import Subject, proper_words
from facthop.text import key, terms, words
from facthop.values import parse_value

Signs = dict[str, float]

ASKS_FOR_PERSON = re.compile(r"\bwho(?:m|se)?\b", re.IGNORECASE)
_ASKS_FOR_NUMBER = re.compile(r"^when\b|\bhow (?:many|much|old|long)\b|\bwh(?:at|ich) (?:year|date)\b", re.IGNORECASE)
_SUREST = 8


@dataclass(frozen=True)
class Judge:
    """A hop counts as found from a probability of `threshold` up."""

    weights: Signs
    threshold: float

    @classmethod
    def load(cls, path: Path) -> "Judge":
        try:
            saved = json.loads(path.read_bytes())
            return cls({name: float(weight) for name, weight in saved["weights"].items()}, float(saved["threshold"]))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"Cannot load {path}: {error!r}. Train it again with `facthop train sft`.") from error

    def probability(self, signs: Signs) -> float:
        return 1 / (1 + math.exp(-sum(self.weights.get(name, 0) * sign for name, sign in signs.items())))


def signs_of(candidate: Candidate, lookup: Lookup, subject: Subject, relevance: float) -> Signs:
    view, passage, stored = candidate.view, candidate.view.passage, candidate.stored
    asked = (terms(lookup.question) | terms(lookup.relation)) - terms(lookup.subject)
    nearby = f"{passage.header} {candidate.context}"
    topics = [passage.title, *passage.heading.split(" / "), *(cell for _, cell in passage.cells[:1])]
    is_named = subject.is_in(view.text)
    log_odds = max(-_SUREST, min(candidate.log_odds or 0, _SUREST)) / _SUREST
    signs = {
        "bias": 1,
        "reader": log_odds,
        "reader_doubts": min(log_odds, 0),
        "not_read": candidate.log_odds is None,
        "relevance": relevance / _SUREST,
        "row": bool(passage.cells),
        "subject_is_topic": any(key(unqualified(topic)) in subject.names for topic in topics),
        "subject_is_exact_title": key(passage.title) == key(subject.text),
        "subject_in_sentence": subject.share_in(candidate.context),
        "subject_in_passage": subject.share_in(view.text),
        "name_is_absent": subject.is_name and not is_named,
        "other_name_is_absent": bool(other_names(lookup) - set(words(view.text))),
        "question_in_sentence": _share(asked, nearby),
        "question_in_passage": _share(asked, view.text),
        "stored": stored is not None,
        "stored_relation": _share(terms(stored.relation), " ".join(asked)) if stored else 0,
        "wrong_type": _is_wrong_type(candidate.value, lookup.question),
        "long_value": min(len(words(candidate.value)), 10) / 10,
        "value_repeats_question": _share(terms(candidate.value), lookup.question),
        "opens_document": passage.start == 0,
    }
    return {name: float(sign) for name, sign in signs.items()}


def other_names(lookup: Lookup) -> set[str]:
    """The names and numbers by which the question narrows its subject."""
    return proper_words(lookup.question.partition(" ")[2]) - set(words(lookup.subject))


def _share(wanted: set[str], text: str) -> float:
    return len(wanted & (terms(text) | set(words(text)))) / max(len(wanted), 1)


def _is_wrong_type(value: str, question: str) -> bool:
    if _ASKS_FOR_NUMBER.search(question):
        return parse_value(value) is None and not any(map(str.isdigit, value))
    return bool(ASKS_FOR_PERSON.match(question)) and not any(map(str.isupper, value))
