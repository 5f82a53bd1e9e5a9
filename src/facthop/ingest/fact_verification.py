"""Keeps a grounded fact only if the verifier finds that its sentence states it, in that direction."""

from collections.abc import Sequence

from facthop.ingest.passage_views import LONGEST_HEADER
from facthop.models.protocols import Checker
from facthop.models.registry import Models
from facthop.records import Fact, Passage
from facthop.text.words import STOP_WORDS, find_all, flatten, words

_LEAST_LOG_ODDS = 2.0  # about 9 in 10 kept facts are right, on collections that the verifier never saw
_LONGEST_LEAD = 240  # characters


def statement_of(subject: str, relation: str, value: str) -> str:
    """A triple as the verifier reads it."""
    return f"{subject} - {relation} - {value}"


def claim_of(fact: Fact, passage: Passage) -> tuple[str, str]:
    """The text and the statement to weigh. A sentence that lacks the subject comes with what leads up to it."""
    quote = fact.sources[0].quote
    before = "" if find_all(quote, fact.subject) else flatten(passage.text[: fact.sources[0].start - passage.start])[0]
    lead = before if len(before) <= _LONGEST_LEAD else before[-_LONGEST_LEAD:].partition(" ")[2]
    text = " ".join(filter(None, (f"{passage.header[:LONGEST_HEADER]}:", lead, flatten(quote)[0])))
    return text, statement_of(fact.subject, fact.relation, fact.value)


def are_stated(verifier: Checker, facts: Sequence[tuple[Fact, Passage]]) -> list[bool]:
    return [odds >= _LEAST_LOG_ODDS for odds in verifier.weigh([claim_of(*pair) for pair in facts])]


def odds_of(models: Models, text: str, subject: str, relation: str, value: str) -> float:
    """The log-odds that the text states a fact that someone else has worded. The checker learnt from facts that follow
    their sentence's order, so a relation that is a noun is also tried the other way: "Ann - treasurer of - club"."""
    statements = [statement_of(subject, relation, value)]
    forwards, backwards = models.relations.similarity(relation, [(f"{relation} of", way) for way in (False, True)])
    is_noun = STOP_WORDS.isdisjoint(words(relation)[-1:]) and (
        backwards > forwards or models.kind_of(relation) == "role"
    )
    statements += [statement_of(value, f"{relation} of", subject)] * is_noun
    return max(models.checker.weigh([(text, statement) for statement in statements]))
