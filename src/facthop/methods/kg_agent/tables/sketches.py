"""A sketch is the planner's form of a program: for each slot, a column and an option.

The first slots are about the whole question. Then each column has a flag, and each mention a role. A slot that a
sketch leaves out has its first option, on column 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facthop.methods.kg_agent.tables.columns import Mask
from facthop.methods.kg_agent.tables.mentions import Match, Mention
from facthop.methods.kg_agent.tables.views import Field, View

# After each option, the columns that it takes: 0 for none, or any, number, date, ordered (either), or yes and no.
_OPTIONS = {
    "answer": "count 0, show a, month d, year d, distinct a, sum n, average n, minimum o, maximum o, median n, "
    "range o, any 0, percent 0n, gap 0o, gap_of_averages n, ratio 0n, change 0n, percent_change 0n",
    "rank": "none 0, first 0, last 0, highest o, lowest o, most 0n, fewest 0n, best_average n, worst_average n, "
    "most_distinct a, descending o, ascending o",
    "group": "none 0, value a, month d, year d",
    "relation": "none 0, next 0, previous 0, after 0, before 0, same a, above o, below o",
    "operand": "none 0, against o, minus o, plus n, times n, over n",
    "also": "none 0, show a",
    "joining": "all 0, any 0",
    "scope": "program 0, computation 0, lookup 0, elsewhere 0",
    "flag": "none 0a, empty a, filled a, yes yn, no yn, past d, future d, above_average n, below_average n, "
    "above_other o, below_other o, equal_other o",
}
OPTIONS = {slot: [option.split()[0] for option in listed.split(", ")] for slot, listed in _OPTIONS.items()}
SLOTS = tuple(OPTIONS)
SCOPE, FLAG, FIRST_MENTION = SLOTS.index("scope"), SLOTS.index("flag"), len(SLOTS)
"""`scope` says whether a program is possible, or the question asks for a computation or a lookup that the table
cannot give, or is about something else."""

ORDER_TESTS = (">", ">=", "<", "<=")
HAVING = tuple(f"having{test}" for test in (*ORDER_TESTS, "="))
ROLES = ["unused", "=", "!=", *ORDER_TESTS, "contains", "reference", "within", "absent", "limit", "position", *HAVING]
WIDTH = max(len(ROLES), *map(len, OPTIONS.values()))


class Choice(NamedTuple):
    slot: int
    column: int
    option: int

    @property
    def name(self) -> str:
        return (ROLES if self.slot >= FIRST_MENTION else OPTIONS[SLOTS[self.slot]])[self.option]


Sketch = tuple[Choice, ...]


def choice(slot: str | int, option: str, column: int = 0) -> Choice:
    """`slot` is a slot's name, or a mention's place."""
    if isinstance(slot, int):
        return Choice(FIRST_MENTION + slot, column, ROLES.index(option))
    return Choice(SLOTS.index(slot), column, OPTIONS[slot].index(option))


def _allowed_for(letters: str) -> Mask:
    allowed = np.zeros((len(SLOTS), WIDTH), bool)
    for slot, listed in enumerate(_OPTIONS.values()):
        for place, option in enumerate(listed.split(", ")):
            allowed[slot, place] = not set(letters).isdisjoint(option.split()[1])
    return allowed


_BY_KIND = {
    kind: _allowed_for(letters)
    for kind, letters in {"": "0", "text": "a", "number": "ano", "date": "ado", "yes": "ay"}.items()
}
_SAME_NAME, _SAME_ROOT = 0.72, 0.6
_ON_WORDS = [ROLES.index(role) for role in ("=", "!=", "reference", "within")]
_ON_VALUES = [*_ON_WORDS, *map(ROLES.index, ORDER_TESTS)]
_ON_GROUPS = list(map(ROLES.index, HAVING))


def allowed_choices(view: View, mentions: Sequence[Mention]) -> Mask:
    """By slot, column and option."""
    kinds = ["", *("yes" if own.column.yes_texts else own.column.kind for own in view.fields)]
    allowed = np.zeros((FIRST_MENTION + len(mentions), len(kinds), WIDTH), bool)
    allowed[:FIRST_MENTION] = np.stack([_BY_KIND[kind] for kind in kinds], axis=1)
    for mention, own in zip(mentions, allowed[FIRST_MENTION:], strict=True):
        own[0, 0] = True
        if mention.number.isdecimal():
            own[0, _ON_GROUPS] = True
            is_ordinal = mention.text.lower().endswith(("st", "nd", "rd", "th"))
            own[0, ROLES.index("position" if is_ordinal else "limit")] = 1 < int(mention.number) <= 100
        for column, field in enumerate(view.fields, 1):
            if literal_for(mention, field):
                own[column, _ON_VALUES] = True
                own[column, _ON_GROUPS] = field.column.kind == "number" and not field.column.is_years
            if match := mention.matches.get(column):
                own[column, _ON_WORDS] |= not _names_another(mention, match)
                own[column, ROLES.index("contains")] = 0 < len(match.exact) < len(match.holding)
            own[column, ROLES.index("absent")] = mention.may_be_absent and kinds[column] == "text"
    return allowed


def _names_another(mention: Mention, match: Match) -> bool:
    """Bristol is as like Leeds as Spanish is like Spain, so a name must be very like a cell, or open as it does."""
    if match.way != "meaning" or not (mention.period or (mention.first > 0 and mention.text.istitle())):
        return False
    least = _SAME_ROOT if mention.text[:2].lower() == match.phrase[:2].lower() else _SAME_NAME
    return bool(mention.period) or match.similarity < least


def literal_for(mention: Mention, field: Field) -> str:
    """The mention as a number or a date of this column; nothing if it is neither."""
    column = field.column
    if column.kind == "date" or (column.is_years and mention.period[-4:].rstrip("s").lstrip("'").isdigit()):
        return mention.period
    is_relative = column.is_years and mention.period.endswith(("year", "years"))
    return mention.period if is_relative else mention.number * (column.kind == "number")
