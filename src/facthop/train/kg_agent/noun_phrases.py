"""Noun phrases for sets of things, nested from a domain's wordings, each with the steps that give its set."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from facthop.formats.json_lines import Row
from facthop.train.kg_agent.domains import VALUE_KINDS, Domain, is_symmetric, options

_TESTS = {
    ">": "over|above|greater than|more than|higher than|exceeding",
    "<": "under|below|less than|lower than|smaller than",
    ">=": "of at least|no less than|of no fewer than",
    "<=": "of at most|no more than|up to",
    "=": "of|equal to|of exactly",
}
_DATE_TESTS = {">": "after|later than", "<": "before|earlier than|prior to", ">=": "since|in or after", "=": "in|of"}
_DATE_TESTS |= {"<=": "in or before|no later than|up to"}
_SHARING = (
    "with the same {one} as {}|that have the same {one} as {}|that share {many} with {}|that share a {one} with {}"
    "|sharing the {one} of {}|whose {one} is also the {one} of {}|that have a {one} in common with {}"
)


class NoWordingError(Exception):
    """The domain has no words for what was drawn."""


@dataclass(frozen=True)
class Phrase:
    """`bare` is the text without its article, for a phrase that can be counted or narrowed."""

    text: str
    kind: str
    steps: tuple[str, ...]
    bare: str = ""
    is_owner: bool = False

    def then(self, text: str, kind: str, *steps: str, is_owner: bool = False) -> "Phrase":
        return Phrase(text, kind, self.steps + steps, is_owner=is_owner)


def _as_predicate(clause: str) -> str:
    """ "with a price over 5" becomes "have a price over 5", and "costing over 5" becomes "cost over 5"."""
    first, _, rest = clause.partition(" ")
    if first in ("with", "that", "which", "who"):
        return f"have {rest}" if first == "with" else rest
    return f"{first[:-3]} {rest}" if first.endswith("ing") else f"are {clause}"


class Phrases:
    """`stored` gives the graph's own name for a relation, which askers often use."""

    def __init__(self, domain: Domain, stored: Callable[[str], str], rng: random.Random) -> None:
        self._domain, self._stored, self._rng, self._slots = domain, stored, rng, 0

    def _any(self, choices: str | list[str]) -> str:
        if not choices:
            raise NoWordingError
        return self._rng.choice(choices.split("|") if isinstance(choices, str) else choices)

    def _relation(self, **wanted: str | tuple[str, ...]) -> Row:
        rows = list(self._domain.relations.values())
        for end, kinds in wanted.items():
            rows = [row for row in rows if row[end.rstrip("_")] in ((kinds,) if isinstance(kinds, str) else kinds)]
        return self._domain.relations[self._any([row["relation"] for row in rows])]

    def _slot(self, kind: str) -> tuple[str, int]:
        self._slots += 1
        return f"{{{self._slots}:{kind}}}", self._slots

    def _name(self, kind: str) -> Phrase:
        text, number = self._slot(kind)
        if self._rng.random() < 0.08:
            text = f"{self._any(['the ', 'the ', ''])}{self._nouns(self._domain.kinds[kind])[0]} {text}"
        return Phrase(text, kind, (f"from {number}",), is_owner=True)

    def _nouns(self, row: Row, field: str = "nouns") -> list[str]:
        if field == "nouns" and "relation" in row and (not row.get(field) or self._rng.random() < 0.2):
            name = self._stored(row["relation"])
            if name and not re.search(r"\b(?:by|of|to|in|at|on|with|from|for|has|is|was|as|under)\b", name):
                return [name, name if name.endswith("s") else f"{name}s"]
        return self._any(options(row, field)).split("/")

    def _kind(self, kind: str) -> list[str]:
        return self._nouns(self._domain.kinds[kind])

    def _owned(self, owner: Phrase, nouns: list[str], kind: str, *steps: str) -> Phrase:
        noun = nouns[self._rng.random() < 0.2]
        if owner.is_owner and self._rng.random() < 0.5:
            return owner.then(f"{owner.text}'s {noun}", kind, *steps, is_owner=True)
        return owner.then(f"{self._any(['the '] * 5 + [''])}{noun} of {owner.text}", kind, *steps)

    def _back(self, phrase: Phrase, row: Row) -> tuple[str, ...]:
        """Who asks for the books by a book's author means the other books."""
        is_return = phrase.steps[-1] == row["relation"] and len(phrase.steps) == 2
        return (f"~{row['relation']}", *(["others"] if is_return and not is_symmetric(row) else []))

    def _forward(self, phrase: Phrase, row: Row) -> tuple[str, ...]:
        is_return = phrase.steps[1:2] == (f"~{row['relation']}",) and len(phrase.steps) <= 3 and row.get("many")
        return (row["relation"], *(["others"] if is_return else []))

    def _way(self, phrase: Phrase, *, to_things: bool) -> tuple[Row, bool]:
        rows = self._domain.relations.values()
        ways = [
            (row, False) for row in rows if row["from"] == phrase.kind and not (to_things and row["to"] in VALUE_KINDS)
        ]
        ways += [(row, True) for row in rows if row["to"] == phrase.kind and not is_symmetric(row)]
        if not ways:
            raise NoWordingError
        # Chains within one kind, as in a family, are the hardest to tell apart.
        return self._rng.choices(ways, [2 if row["from"] == row["to"] and not b else 1 for row, b in ways])[0]

    def _further(self, phrase: Phrase) -> Phrase:
        draw, (row, backwards) = self._rng.random(), self._way(phrase, to_things=True)
        shortcuts = [short for short in self._domain.shortcuts if short["from"] == phrase.kind]
        if shortcuts and draw < min(0.05 + 0.015 * len(shortcuts), 0.3):
            short = self._rng.choice(shortcuts)
            hops = [step.strip() for step in short["steps"].split(";")]
            hops = [step for step in hops if step != "others" or len(phrase.steps) == 1]
            return self._owned(phrase, self._nouns(short, "shortcut"), self._end_of(phrase.kind, hops), *hops)
        if backwards and row.get("back_nouns") and draw > 0.7:
            return self._owned(phrase, self._nouns(row, "back_nouns"), row["from"], *self._back(phrase, row))
        if backwards:
            steps, many = self._back(phrase, row), self._kind(row["from"])[self._rng.random() < 0.85]
            many = f"other {many}" if "others" in steps and self._rng.random() < 0.3 else many
            return self._described(phrase, f"{many} {self._clause(row, phrase.text)}", row["from"], *steps)
        if len(phrase.steps) == 1 and row["from"] != row["to"] and draw > 0.78:
            return self._sharing(phrase, row)
        if row.get("phrases") and self._rng.random() < (0.15 if row["from"] == row["to"] else 0.4):
            text = self._any(row["phrases"]).replace("{}", phrase.text)
            return phrase.then(text, row["to"], *self._forward(phrase, row))
        return self._owned(phrase, self._nouns(row), row["to"], *self._forward(phrase, row))

    def _described(self, phrase: Phrase, bare: str, kind: str, *steps: str) -> Phrase:
        kept = [steps[0], f"keep {kind}", *steps[1:]] if steps[0][0] == "~" else steps
        return replace(phrase.then(f"{self._any(['the ', 'the ', ''])}{bare}", kind, *kept), bare=bare)

    def _sharing(self, phrase: Phrase, row: Row) -> Phrase:
        (one, many), name = self._nouns(row), row["relation"]
        if self._rng.random() < 0.4:
            clause = self._clause(row, f"the same {one} as {phrase.text}")
        else:
            clause = self._any(_SHARING).replace("{one}", one).replace("{many}", many).replace("{}", phrase.text)
        return self._described(
            phrase, f"{self._kind(phrase.kind)[1]} {clause}", phrase.kind, name, f"~{name}", "others"
        )

    def _end_of(self, kind: str, steps: list[str]) -> str:
        hops = [step for step in steps if step.lstrip("~") in self._domain.relations]
        return self._domain.relations[hops[-1].lstrip("~")]["from" if hops[-1][0] == "~" else "to"] if hops else kind

    def _clause(self, row: Row, value: str) -> str:
        draw = self._rng.random()
        ends = [{other["from"], other["to"]} for other in self._domain.relations.values()]
        if draw > 0.85 and row["from"] != row["to"] and ends.count({row["from"], row["to"]}) == 1:
            return f"{self._any('of|of|in|for|from')} {value}"  # only one relation can be meant
        if draw < 0.15 or not row.get("clauses"):
            return self._any("whose {one} is {}|with {one} {}|with {} as {one}").format(value, one=self._nouns(row)[0])
        if draw < 0.35 and (
            plain := [p for p in options(row, "predicates") if not p.startswith(("do", "did", "has {"))]
        ):
            return f"{self._any('that|which|that also')} {self._any(plain).replace('{}', value)}"
        return self._any(row["clauses"]).replace("{}", value)

    def _start(self, hops: int) -> Phrase:
        row = self._relation()
        phrase = self._name(row["to"] if row["to"] not in VALUE_KINDS and self._rng.random() < 0.35 else row["from"])
        for _ in range(hops):
            phrase = self._further(phrase)
        return phrase

    def _narrowed(self, phrase: Phrase, *, as_predicate: bool = False) -> Phrase:
        row, draw = self._relation(from_=phrase.kind), self._rng.random()
        is_first = phrase.steps[-1].startswith("every")
        joint = "" if is_first or as_predicate else self._any(["", "", "and "])
        if row["to"] in VALUE_KINDS:
            clause, steps = self._comparison(row)
            bare = f"{phrase.bare} {_as_predicate(clause) if as_predicate else joint + clause}"
        else:
            value, number = self._slot(row["to"])
            steps = [f"where {row['relation']} {'!=' if draw < 0.15 else '='} {number}"]
            if draw < 0.15:
                opening = (
                    self._any("are not|aren't") if as_predicate else self._any("not|that are not|but not|except those")
                )
                bare = f"{phrase.bare} {opening} {self._any(options(row, 'clauses')).replace('{}', value)}"
            elif as_predicate:
                bare = f"{phrase.bare} {self._any(options(row, 'predicates')).replace('{}', value)}"
            elif row.get("is_adjective") and draw < 0.6:
                bare = f"{value} {phrase.bare}"
            else:
                bare = f"{phrase.bare} {joint}{self._clause(row, value)}"
        return Phrase(f"{self._any(['the ', 'the ', ''])}{bare}", phrase.kind, (*phrase.steps, *steps), bare)

    def _comparison(self, row: Row) -> tuple[str, list[str]]:
        name, (value, number), draw = row["relation"], self._slot(f"#{row['relation']}"), self._rng.random()
        if draw < 0.08:
            upper, second = self._slot(f"#{name}")
            text = f"with {self._any(['a ', ''])}{self._nouns(row)[0]} between {value} and {upper}"
            return text, [f"where {name} >= {number}", f"where {name} <= {second}"]
        if draw < 0.6:
            field, symbol = self._rng.choice([("above", ">"), ("below", "<"), ("equal", "=")])
            return self._any(options(row, field)).replace("{}", value), [f"where {name} {symbol} {number}"]
        symbol = self._any([">", ">", "<", "<", ">=", "<=", "="])
        test = self._any((_TESTS if row["to"] == "number" else _DATE_TESTS)[symbol])
        return f"with {self._any(['a ', ''])}{self._nouns(row)[0]} {test} {value}", [f"where {name} {symbol} {number}"]

    def _group(self, conditions: int, kind: str | None = None) -> Phrase:
        if conditions and not kind and self._rng.random() < 0.25:
            if not (phrase := self._start(self._rng.choice([1, 1, 2]))).bare:
                raise NoWordingError
            conditions -= 1
        else:
            kind = kind or self._relation()["from"]
            many = self._kind(kind)[1]
            phrase = Phrase(f"{self._any('the |all |all the |our |')}{many}", kind, (f"every {kind}",), many)
        for _ in range(conditions):
            phrase = self._narrowed(phrase)
        return phrase
