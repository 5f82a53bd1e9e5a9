"""Finds where documents give different values for something that has only one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from facthop.records import Conflict, Fact
from facthop.text import STOP_WORDS, has_digit, key, terms, words
from facthop.values import Date, comparable, parse_value


def agree(one: str, other: str) -> bool:
    """Whether two values may be the same, one of them more fully written: "Marta" and "Marta Kowal"."""
    if has_digit(one) and has_digit(other):
        are_dates = all(isinstance(parse_value(text), Date) for text in (one, other))
        if (are_dates or not any(map(str.isupper, one + other))) and (order := comparable([one, other])):
            return order[0] == order[1]
    shorter, longer = sorted((set(words(text)) - STOP_WORDS or {text.strip()} for text in (one, other)), key=len)
    return shorter <= longer


def find_conflicts(
    facts: Sequence[Fact],
    entity_of: Callable[[Fact], str],
    are_one_relation: Callable[[str, str], bool],
    is_many_valued: Callable[[str], bool],
) -> Iterator[Conflict]:
    by_subject: dict[str, list[Fact]] = {}
    for fact in facts:
        if fact.sources and fact.state == "asserted":
            by_subject.setdefault(entity_of(fact), []).append(fact)
    for stated in by_subject.values():
        if len({source.document for fact in stated for source in fact.sources}) > 1:
            for group in _by_relation(stated, are_one_relation):
                if _disagree(group) and not any(is_many_valued(fact.relation) for fact in group):
                    yield Conflict(group[0].subject, group[0].relation, tuple(group))


def _by_relation(facts: list[Fact], are_one_relation: Callable[[str, str], bool]) -> list[list[Fact]]:
    groups: list[list[Fact]] = []
    for fact in (fact for fact in facts if terms(fact.relation)):
        group = next((group for group in groups if are_one_relation(group[0].relation, fact.relation)), None)
        if group is None:
            groups.append([fact])
        else:
            group.append(fact)
    return groups


def _disagree(facts: list[Fact]) -> bool:
    """A document that gives two values shows that there can be several."""
    stated = {(source.document, key(fact.value)) for fact in facts for source in fact.sources}
    is_single = max(Counter(document for document, _ in stated).values()) == 1
    return is_single and any(not agree(one.value, other.value) for one, other in combinations(facts, 2))
