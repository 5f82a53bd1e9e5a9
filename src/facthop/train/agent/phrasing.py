"""Builds questions by nesting a domain's wordings, in the form in which its own questions are written."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from facthop.formats.json_lines import Row
from facthop.train.agent.domains import VALUE_KINDS, Domain, is_symmetric, options

Template = tuple[str, list[str]]
"""A question with numbered slots such as {1:book}, and its steps."""

_ASKING_ONE = "what is {}|what is {}|what was {}|{}|name {}|tell me {}|what is the name of {}|give me {}|which is {}"
_ASKING_MANY = "what are {}|list {}|list all {}|{}|show me {}|which are {}|name {}|find {}|give me all {}|what were {}"
_COUNTING = (
    "how many {} are there|count the {}|number of {}|what is the number of {}|how many {} do we have|how many {}"
)
_TESTS = {
    ">": "over|above|greater than|more than|higher than|exceeding",
    "<": "under|below|less than|lower than|smaller than",
    ">=": "of at least|no less than|of no fewer than",
    "<=": "of at most|no more than|up to",
    "=": "of|equal to|of exactly",
}
_DATE_TESTS = {">": "after|later than", "<": "before|earlier than|prior to", ">=": "since|in or after", "=": "in|of"}
_DATE_TESTS |= {"<=": "in or before|no later than|up to"}
_EXTREMES = {"max": "highest|largest|greatest|biggest|maximum|top", "min": "lowest|smallest|least|minimum"}
_DATE_EXTREMES = {"max": "latest|most recent|last|newest", "min": "earliest|first|oldest"}
_SHARING = (
    "with the same {one} as {}|that have the same {one} as {}|that share {many} with {}|that share a {one} with {}"
    "|sharing the {one} of {}|whose {one} is also the {one} of {}|that have a {one} in common with {}"
)
_REFUSED = (
    "what is the total {one} of {}|what is the average {one} of {}|sum of the {many} of {}|mean {one} for {}"
    "|which of {} has the second highest {one}|what percentage of {} have a high {one}|median {one} among {}"
)
_UNPLANNED = (
    "why is {} important|tell me about {}|summarise {}|what happened to {}|what do people think of {}|describe {}"
    "|what went wrong with {}|how does {} work|what should we do about {}|what was decided about {}|explain {}"
)
_ALIKE = "do {} and {} have the same {one}|does {} share a {one} with {}|is the {one} of {} the same as that of {}"
_IN_COMMON = "which {one} do {} and {} share|what {one} do {} and {} have in common|the {one} of both {} and {}"
_BETWEEN = (
    "which is {more}, {}|who is {more}, {}|which {kind} is {word}, {}|is {} {more}|which has the {plain} {one}, {}"
)
_UNCOMPARED = "is {} {more} than {}|how much {more} is {} than {}|what is the difference in {one} between {} and {}"
_RELATING = "how is {} related to {}|what is the relation between {} and {}|what connects {} and {}|what is {} to {}"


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


class Phraser:
    """`stored` gives the graph's own name for a relation, which askers often use."""

    def __init__(self, domain: Domain, stored: Callable[[str], str], chance: random.Random) -> None:
        self._domain, self._stored, self._chance, self._slots = domain, stored, chance, 0

    def question(self) -> Template:
        self._slots = 0
        makers = {self._chain: 46, self._written: 20, self._set: 12, self._extreme: 7, self._count: 6}
        makers |= {self._check: 3, self._commonest: 2, self._refused: 3, self._related: 1, self._compared: 3}
        return self._chance.choices(list(makers), list(makers.values()))[0]()

    def _any(self, choices: str | list[str]) -> str:
        if not choices:
            raise NoWordingError
        return self._chance.choice(choices.split("|") if isinstance(choices, str) else choices)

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
        if self._chance.random() < 0.08:
            text = f"{self._any(['the ', 'the ', ''])}{self._nouns(self._domain.kinds[kind])[0]} {text}"
        return Phrase(text, kind, (f"from {number}",), is_owner=True)

    def _nouns(self, row: Row, field: str = "nouns") -> list[str]:
        if field == "nouns" and "relation" in row and (not row.get(field) or self._chance.random() < 0.2):
            name = self._stored(row["relation"])
            if name and not re.search(r"\b(?:by|of|to|in|at|on|with|from|for|has|is|was|as|under)\b", name):
                return [name, name if name.endswith("s") else f"{name}s"]
        return self._any(options(row, field)).split("/")

    def _kind(self, kind: str) -> list[str]:
        return self._nouns(self._domain.kinds[kind])

    def _owned(self, owner: Phrase, nouns: list[str], kind: str, *steps: str) -> Phrase:
        noun = nouns[self._chance.random() < 0.2]
        if owner.is_owner and self._chance.random() < 0.5:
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
        return self._chance.choices(ways, [2 if row["from"] == row["to"] and not b else 1 for row, b in ways])[0]

    def _further(self, phrase: Phrase) -> Phrase:
        draw, (row, backwards) = self._chance.random(), self._way(phrase, to_things=True)
        shortcuts = [short for short in self._domain.shortcuts if short["from"] == phrase.kind]
        if shortcuts and draw < min(0.05 + 0.015 * len(shortcuts), 0.3):
            short = self._chance.choice(shortcuts)
            hops = [step.strip() for step in short["steps"].split(";")]
            hops = [step for step in hops if step != "others" or len(phrase.steps) == 1]
            return self._owned(phrase, self._nouns(short, "shortcut"), self._end_of(phrase.kind, hops), *hops)
        if backwards and row.get("back_nouns") and draw > 0.7:
            return self._owned(phrase, self._nouns(row, "back_nouns"), row["from"], *self._back(phrase, row))
        if backwards:
            steps, many = self._back(phrase, row), self._kind(row["from"])[self._chance.random() < 0.85]
            many = f"other {many}" if "others" in steps and self._chance.random() < 0.3 else many
            return self._described(phrase, f"{many} {self._clause(row, phrase.text)}", row["from"], *steps)
        if len(phrase.steps) == 1 and row["from"] != row["to"] and draw > 0.78:
            return self._sharing(phrase, row)
        if row.get("phrases") and self._chance.random() < (0.15 if row["from"] == row["to"] else 0.4):
            text = self._any(row["phrases"]).replace("{}", phrase.text)
            return phrase.then(text, row["to"], *self._forward(phrase, row))
        return self._owned(phrase, self._nouns(row), row["to"], *self._forward(phrase, row))

    def _described(self, phrase: Phrase, bare: str, kind: str, *steps: str) -> Phrase:
        kept = [steps[0], f"keep {kind}", *steps[1:]] if steps[0][0] == "~" else steps
        return replace(phrase.then(f"{self._any(['the ', 'the ', ''])}{bare}", kind, *kept), bare=bare)

    def _sharing(self, phrase: Phrase, row: Row) -> Phrase:
        (one, many), name = self._nouns(row), row["relation"]
        if self._chance.random() < 0.4:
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
        draw = self._chance.random()
        if draw < 0.15 or not row.get("clauses"):
            return self._any("whose {one} is {}|with {one} {}|with {} as {one}").format(value, one=self._nouns(row)[0])
        if draw < 0.35 and (
            plain := [p for p in options(row, "predicates") if not p.startswith(("do", "did", "has {"))]
        ):
            return f"{self._any('that|which|that also')} {self._any(plain).replace('{}', value)}"
        return self._any(row["clauses"]).replace("{}", value)

    def _asked(self, phrase: Phrase, *, to_things: bool = False) -> Template:
        """A question that takes one hop more."""
        draw, (row, backwards) = self._chance.random(), self._way(phrase, to_things=to_things)
        steps = [*phrase.steps, *(self._back if backwards else self._forward)(phrase, row)]
        if not backwards and draw < (0.3 if row["from"] == row["to"] else 0.6) + 0.4 * (not row.get("nouns")):
            return self._any(row["asks"]).replace("{}", phrase.text), steps
        if not backwards and draw > 0.9:
            form = "which {one} is {}|what {many} do {} have|{} has which {one}|{} {one}|what {one} does {} have"
            form += "|the {one} of {} is what|{} are in which {many}|what are the main {many} of {}|{} had what {many}"
            one, many = self._nouns(row)
            return self._any(form).format(phrase.text, one=one, many=many), steps
        if not backwards:
            return self._listing(replace(self._owned(phrase, self._nouns(row), row["to"]), steps=tuple(steps)))
        if draw < 0.4:
            return self._any(options(row, "back_asks")).replace("{}", phrase.text), steps
        steps.insert(len(phrase.steps) + 1, f"keep {row['from']}")
        many = self._any(["other ", "", ""]) * ("others" in steps[-1:]) + self._kind(row["from"])[draw < 0.9]
        predicate = self._any(options(row, "predicates"))
        if (turned := re.fullmatch(r"(?:do|does|did|is|was|are|were|has) \{\} (.+)", predicate)) and draw < 0.55:
            return f"{phrase.text} {turned[1]} {self._any('which|what')} {many}", steps
        return f"{self._any('which|what')} {many} {predicate.replace('{}', phrase.text)}", steps

    def _listing(self, phrase: Phrase) -> Template:
        is_people = "person/" in self._domain.kinds.get(phrase.kind, {}).get("nouns", "")
        forms = _ASKING_MANY if phrase.bare else _ASKING_ONE + "|what are {}"
        forms += "|who is {}|who are {}|who was {}" * 2 * is_people
        return self._any(forms).replace("{}", phrase.text), list(phrase.steps)

    def _start(self, hops: int) -> Phrase:
        row = self._relation()
        phrase = self._name(row["to"] if row["to"] not in VALUE_KINDS and self._chance.random() < 0.35 else row["from"])
        for _ in range(hops):
            phrase = self._further(phrase)
        return phrase

    def _chain(self) -> Template:
        hops = self._chance.choices([0, 1, 2, 3], [28, 38, 31, 3])[0]
        if self._chance.random() < 0.15:
            return self._listing(self._start(hops + 1))
        phrase = self._start(hops)
        if hops and self._chance.random() < 0.07:  # "the books by X were printed when"
            text, steps = self._asked(replace(phrase, text="{}", is_owner=False))
            if turned := re.fullmatch(r"(.+?) (is|are|was|were|did|does|do) \{\} (.+)", text):
                return f"{phrase.text} {turned[2] if turned[2][0] != 'd' else ''} {turned[3]} {turned[1]}", steps
            return text.replace("{}", phrase.text), steps
        return self._asked(phrase)

    def _written(self) -> Template:
        if not self._domain.questions:
            raise NoWordingError
        row = self._chance.choice(self._domain.questions)
        text = re.sub(r"\{([^}]*)\}", lambda match: self._slot(match[1])[0], row["question"])
        steps = [step.strip() for step in row["steps"].split(";")]
        return text, steps

    def _narrowed(self, phrase: Phrase, *, as_predicate: bool = False) -> Phrase:
        row, draw = self._relation(from_=phrase.kind), self._chance.random()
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
        name, (value, number), draw = row["relation"], self._slot(f"#{row['relation']}"), self._chance.random()
        if draw < 0.08:
            upper, second = self._slot(f"#{name}")
            text = f"with {self._any(['a ', ''])}{self._nouns(row)[0]} between {value} and {upper}"
            return text, [f"where {name} >= {number}", f"where {name} <= {second}"]
        if draw < 0.6:
            field, symbol = self._chance.choice([("above", ">"), ("below", "<"), ("equal", "=")])
            return self._any(options(row, field)).replace("{}", value), [f"where {name} {symbol} {number}"]
        symbol = self._any([">", ">", "<", "<", ">=", "<=", "="])
        test = self._any((_TESTS if row["to"] == "number" else _DATE_TESTS)[symbol])
        return f"with {self._any(['a ', ''])}{self._nouns(row)[0]} {test} {value}", [f"where {name} {symbol} {number}"]

    def _group(self, conditions: int, kind: str | None = None) -> Phrase:
        if conditions and not kind and self._chance.random() < 0.25:
            if not (phrase := self._start(self._chance.choice([1, 1, 2]))).bare:
                raise NoWordingError
            conditions -= 1
        else:
            kind = kind or self._relation()["from"]
            many = self._kind(kind)[1]
            phrase = Phrase(f"{self._any('the |all |all the |our |')}{many}", kind, (f"every {kind}",), many)
        for _ in range(conditions):
            phrase = self._narrowed(phrase)
        return phrase

    def _set(self) -> Template:
        draw, conditions = self._chance.random(), self._chance.choices([0, 1, 2, 3], [8, 45, 42, 5])[0]
        if draw < 0.45 and conditions:
            phrase = self._narrowed(self._group(conditions - 1), as_predicate=True)
            text = f"{self._any('which|what')} {phrase.bare}"
            return re.sub(r"^\w+ (?:people|employees|workers)\b", "who", text) if draw < 0.25 else text, [*phrase.steps]
        return self._asked(self._group(conditions)) if draw > 0.8 else self._listing(self._group(conditions))

    def _count(self) -> Template:
        draw, conditions = self._chance.random(), self._chance.choices([0, 1, 2], [15, 55, 30])[0]
        if draw < 0.15:
            phrase = self._start(self._chance.choice([0, 0, 1]))
            row, backwards = self._way(phrase, to_things=True)
            many = self._nouns(row, "back_nouns" if backwards else "nouns")[1]
            steps = [*phrase.steps, *(self._back if backwards else self._forward)(phrase, row), "count"]
            return self._any("how many {} does {} have|number of {} of {}").format(many, phrase.text), steps
        if draw < 0.65 and conditions:
            phrase = self._narrowed(self._group(conditions - 1), as_predicate=True)
            return f"how many {phrase.bare}", [*phrase.steps, "count"]
        phrase = self._group(conditions)
        return self._any(_COUNTING).replace("{}", phrase.bare), [*phrase.steps, "count"]

    def _extreme(self) -> Template:
        row, draw, end = self._relation(to=VALUE_KINDS), self._chance.random(), self._any("max|min")
        group, (one, many) = (
            self._group(self._chance.choices([0, 1, 2], [45, 48, 7])[0], row["from"]),
            self._kind(row["from"]),
        )
        step, is_own = f"{end} {row['relation']}", self._chance.random() < 0.6
        plain = self._any((_EXTREMES if row["to"] == "number" else _DATE_EXTREMES)[end])
        word = (
            self._any(options(row, "most" if end == "max" else "least")) if is_own else f"{plain} {self._nouns(row)[0]}"
        )
        rest = group.bare
        for nouns in options(self._domain.kinds[row["from"]], "nouns"):
            rest = (
                re.sub(rf"(?<![:#])\b{re.escape(nouns.split('/')[1])}\b", "{noun}", rest, count=1)
                if "{noun}" not in rest
                else rest
            )
        if draw < 0.2:
            count, number = self._slot("k")
            form = "the {k} {word} {}|top {k} {word} {}" if is_own else "the {k} {} with the {word}"
            text = self._any(form).format(rest.replace("{noun}", many), k=count, word=word)
            return self._listing(Phrase(text, group.kind, (*group.steps, f"{step} {number}"), text))
        steps, rest = (*group.steps, step), rest.replace("{noun}", one)
        if draw < 0.5:
            form = self._any(
                ["which {}", "which {}", "what {}", "who"] if len(steps) == 2 and "person" in one else "which {}"
            )
            return f"{form.replace('{}', rest)} {'is' if is_own else 'has'} the {word}", list(steps)
        if draw < 0.57 and not is_own:
            return f"what is the {word} {self._any('of|among|across')} {group.text}", [*steps, row["relation"]]
        best = Phrase(f"the {word} {rest}" if is_own else f"the {rest} with the {word}", group.kind, steps)
        return self._asked(best) if draw > 0.8 else self._listing(best)

    def _check(self) -> Template:
        phrase = self._start(self._chance.choice([0, 0, 1]))
        row = self._relation(from_=phrase.kind)
        if row["to"] in VALUE_KINDS:
            clause, steps = self._comparison(row)
            text = f"does {phrase.text} have {clause[5:]}" if clause[:5] == "with " else f"is {phrase.text} {clause}"
            return text, [*phrase.steps, *steps, "whether"]
        value, number = self._slot(row["to"])
        form = self._any([*options(row, "checks"), f"is {{1}} the {self._nouns(row)[0]} of {{0}}"])
        return form.format(phrase.text, value), [*phrase.steps, f"where {row['relation']} = {number}", "whether"]

    def _commonest(self) -> Template:
        row = self._relation(to=tuple(self._domain.kinds))
        group, one = self._group(self._chance.choice([0, 0, 1]), row["from"]), self._nouns(row)[0]
        form = "which {one} has the most {}|what is the most common {one} among {}|the {one} with the most {}"
        form += "|most frequent {one} of {}|which {one} has the largest number of {}"
        return self._any(form).format(group.bare, one=one), [*group.steps, row["relation"], "commonest"]

    def _refused(self) -> Template:
        if self._chance.random() < 0.4:
            return self._any(_UNPLANNED).format(self._start(self._chance.choice([0, 0, 1])).text), ["unknown"]
        row = self._relation(to="number")
        (one, many), group = self._nouns(row), self._group(self._chance.choice([0, 1]), row["from"])
        return self._any(_REFUSED).format(group.text, one=one, many=many), ["unknown"]

    def _compared(self) -> Template:
        row, end, draw = self._relation(), self._any("max|min"), self._chance.random()
        name, noun, kind = row["relation"], self._nouns(row)[0], self._kind(row["from"])[0]
        one, other = self._slot(row["from"])[0], self._slot(row["from"])[0]
        if row["to"] not in VALUE_KINDS:
            steps = ["from 1", name, f"where ~{name} = 2", *(["whether"] if draw < 0.6 else [])]
            return self._any(_ALIKE if draw < 0.6 else _IN_COMMON).format(one, other, one=noun), steps
        word = self._any(options(row, "most" if end == "max" else "least"))
        more = re.sub(r"est\b", "er", word).replace("most ", "more ").replace("least ", "less ")
        if draw < 0.3:
            return self._any(_UNCOMPARED).format(one, other, one=noun, more=more), ["unknown"]
        plain = self._any("higher|greater|later" if end == "max" else "lower|smaller|earlier")
        text = self._any(_BETWEEN).format(f"{one} or {other}", one=noun, kind=kind, more=more, word=word, plain=plain)
        return text, ["from 1", f"{end} {name}"]

    def _related(self) -> Template:
        row = self._relation(to=tuple(self._domain.kinds))
        one, other = self._slot(row["from"])[0], self._slot(row["to"])[0]
        return self._any(_RELATING).format(one, other), ["from 1", "relate 2"]
