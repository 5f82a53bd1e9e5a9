"""Whole questions around nested phrases, in the form in which a domain's own are written."""

import re
from dataclasses import replace

from facthop.train.kg_agent.domains import VALUE_KINDS, options
from facthop.train.kg_agent.noun_phrases import NoWordingError, Phrase, Phrases

Template = tuple[str, list[str]]
"""A question with numbered slots such as {1:book}, and its steps."""

_ASKING_ONE = "what is {}|what is {}|what was {}|{}|name {}|tell me {}|what is the name of {}|give me {}|which is {}"
_ASKING_MANY = "what are {}|list {}|list all {}|{}|show me {}|which are {}|name {}|find {}|give me all {}|what were {}"
_COUNTING = (
    "how many {} are there|count the {}|number of {}|what is the number of {}|how many {} do we have|how many {}"
)
_EXTREMES = {"max": "highest|largest|greatest|biggest|maximum|top", "min": "lowest|smallest|least|minimum"}
_DATE_EXTREMES = {"max": "latest|most recent|last|newest", "min": "earliest|first|oldest"}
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


class Phraser(Phrases):
    def question(self) -> Template:
        self._slots = 0
        makers = {self._chain: 46, self._written: 20, self._set: 12, self._extreme: 7, self._count: 6}
        makers |= {self._check: 3, self._commonest: 2, self._refused: 3, self._related: 1, self._compared: 3}
        return self._rng.choices(list(makers), list(makers.values()))[0]()

    def _asked(self, phrase: Phrase, *, to_things: bool = False) -> Template:
        """A question that takes one hop more."""
        draw, (row, backwards) = self._rng.random(), self._way(phrase, to_things=to_things)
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

    def _chain(self) -> Template:
        hops = self._rng.choices([0, 1, 2, 3], [28, 38, 31, 3])[0]
        if self._rng.random() < 0.15:
            return self._listing(self._start(hops + 1))
        phrase = self._start(hops)
        if hops and self._rng.random() < 0.07:  # "the books by X were printed when"
            text, steps = self._asked(replace(phrase, text="{}", is_owner=False))
            if turned := re.fullmatch(r"(.+?) (is|are|was|were|did|does|do) \{\} (.+)", text):
                return f"{phrase.text} {turned[2] if turned[2][0] != 'd' else ''} {turned[3]} {turned[1]}", steps
            return text.replace("{}", phrase.text), steps
        return self._asked(phrase)

    def _written(self) -> Template:
        if not self._domain.questions:
            raise NoWordingError
        row = self._rng.choice(self._domain.questions)
        text = re.sub(r"\{([^}]*)\}", lambda match: self._slot(match[1])[0], row["question"])
        steps = [step.strip() for step in row["steps"].split(";")]
        return text, steps

    def _set(self) -> Template:
        draw, conditions = self._rng.random(), self._rng.choices([0, 1, 2, 3], [8, 45, 42, 5])[0]
        if draw < 0.45 and conditions:
            phrase = self._narrowed(self._group(conditions - 1), as_predicate=True)
            text = f"{self._any('which|what')} {phrase.bare}"
            return re.sub(r"^\w+ (?:people|employees|workers)\b", "who", text) if draw < 0.25 else text, [*phrase.steps]
        return self._asked(self._group(conditions)) if draw > 0.8 else self._listing(self._group(conditions))

    def _count(self) -> Template:
        draw, conditions = self._rng.random(), self._rng.choices([0, 1, 2], [15, 55, 30])[0]
        if draw < 0.15:
            phrase = self._start(self._rng.choice([0, 0, 1]))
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
        row, draw, end = self._relation(to=VALUE_KINDS), self._rng.random(), self._any("max|min")
        group, (one, many) = (
            self._group(self._rng.choices([0, 1, 2], [45, 48, 7])[0], row["from"]),
            self._kind(row["from"]),
        )
        step, is_own = f"{end} {row['relation']}", self._rng.random() < 0.6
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
        phrase = self._start(self._rng.choice([0, 0, 1]))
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
        group, one = self._group(self._rng.choice([0, 0, 1]), row["from"]), self._nouns(row)[0]
        form = "which {one} has the most {}|what is the most common {one} among {}|the {one} with the most {}"
        form += "|most frequent {one} of {}|which {one} has the largest number of {}"
        return self._any(form).format(group.bare, one=one), [*group.steps, row["relation"], "commonest"]

    def _refused(self) -> Template:
        if self._rng.random() < 0.4:
            return self._any(_UNPLANNED).format(self._start(self._rng.choice([0, 0, 1])).text), ["unknown"]
        row = self._relation(to="number")
        (one, many), group = self._nouns(row), self._group(self._rng.choice([0, 1]), row["from"])
        return self._any(_REFUSED).format(group.text, one=one, many=many), ["unknown"]

    def _compared(self) -> Template:
        row, end, draw = self._relation(), self._any("max|min"), self._rng.random()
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
