"""Questions about a sheet, with their sketches, drawn from a written grammar of wordings."""

import random
import re
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from pathlib import Path

from facthop.methods.kg_agent.tables.periods import MONTHS, WEEKDAYS
from facthop.methods.kg_agent.tables.sketches import OPTIONS, ROLES
from facthop.train.kg_agent.tables.sheets import DATES, NUMBERS, Concept, Sheet, plural, sections_of

_PART = re.compile(r"(\{[^}]*\}|\[[^\]]*\]|<~?[a-z_]+(?: [A-Za-z@])?>|[()|«»])")
_LETTER = re.compile(r"[A-Za-z@]s?(?:\..*)?")
_OPPOSITES = {"=": "!=", ">": "<=", ">=": "<", "empty": "filled", "yes": "no", "past": "future"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}
_TEXTS = ("of", "many", "person", "company", "place", "town", "country", "title", "thing", "pet")
_KINDS = {
    **dict.fromkeys("nm", NUMBERS),
    **dict.fromkeys("ceg", _TEXTS),
    **dict.fromkeys("tuz", (*NUMBERS, *DATES, *_TEXTS, "year", "time", "email", "phone")),
    **{"d": (*DATES, "year"), "y": ("year",), "b": ("bool",), "h": ("time",), "i": ("code",), "l": ("duration",)},
}
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_RELATIVE = (
    "last year",
    "this year",
    "last month",
    "this month",
    "next month",
    "last week",
    "this week",
    "next week",
    "today",
    "yesterday",
    "tomorrow",
    "last quarter",
    "next year",
)
_WHOLE_UNITS = {
    "min": ["an hour", "half an hour"],
    "h": ["an hour", "a day"],
    "cm": ["a metre", "a meter"],
    "kg": ["a kilo", "half a kilo"],
    "km": ["a mile", "a kilometre"],
}
_ABSENT_SHARE, _DOUBLE_NEGATIVE_SHARE = 0.035, 0.1
_TRIES = 6

Node = str | list[list["Node"]]
"""A piece of text or a directive, or else alternatives."""


class _MisfitError(Exception):
    """The wording needs something that the sheet lacks."""


@dataclass(frozen=True)
class Piece:
    """Words of a question. They are about `column`, if that is not 0, and with a `role` they are a mention."""

    text: str
    column: int = 0
    role: str = ""
    is_unaccounted: bool = False


@dataclass
class Draft:
    """`choices` are (slot, option, column). A draft `is_free` if it was written for one kind of sheet."""

    pieces: list[Piece] = field(default_factory=list)
    choices: list[tuple[str, str, int]] = field(default_factory=list)
    bound: dict[str, int] = field(default_factory=dict)
    taken: set[int] = field(default_factory=set)
    is_free: bool = False

    def copy(self) -> "Draft":
        return Draft(list(self.pieces), list(self.choices), dict(self.bound), set(self.taken), self.is_free)


@cache
def _parsed(template: str) -> list[Node]:
    stack: list[list[list[Node]]] = [[[]]]
    for part in filter(None, _PART.split(template)):
        if part == "(":
            stack.append([[]])
        elif part == "|":
            stack[-1].append([])
        else:
            node: Node = stack.pop() if part == ")" else part
            stack[-1][-1].append(node)
    [whole] = stack
    return [whole]


class Grammar:
    def __init__(self, path: Path) -> None:
        self.rules: dict[str, tuple[list[str], list[float]]] = {}
        for name, lines in sections_of(path).items():
            found = [re.fullmatch(r"(?:([\d.]+)\* ?)?(.*)", line) for line in lines]
            self.rules[name] = [m[2] for m in found if m], [float(m[1] or 1) for m in found if m]

    def draft(self, sheet: Sheet, rng: random.Random, written: str = "") -> Draft | None:
        """From the whole grammar, or else from a question that was `written` for this kind of sheet."""
        writer = _Writer(self, sheet, rng)
        try:
            writer.write(_parsed(f"<opening> ({written or '<question>'}) <closing>"), {}, is_negated=False)
        except _MisfitError:
            return None
        return replace(writer.draft, is_free=bool(written))


class _Writer:
    """A capital letter stands for one column in the whole question, and a small one within its line of the grammar."""

    def __init__(self, grammar: Grammar, sheet: Sheet, rng: random.Random) -> None:
        self._grammar, self._sheet, self._rng, self.draft = grammar, sheet, rng, Draft()
        self._row, self._is_unaccounted = rng.randrange(len(sheet.view.table)), False
        self._noun = rng.choice(sheet.nouns).split("/")

    def write(self, nodes: list[Node], local: dict[str, int], *, is_negated: bool) -> None:
        for node in nodes:
            if isinstance(node, list):
                self._one_of(node, [1] * len(node), local, is_negated, is_rule=False)
            elif node in "«»":
                self._is_unaccounted = node == "«"
            elif node[0] in "{[" and ":" in node:
                self._worded(node, local, is_negated)
            elif node[0] == "{":
                self._placeholder(node[1:-1].split(), local, is_negated)
            elif node[0] == "[":
                self._choice(node[1:-1].split(), local, is_negated)
            elif rule := re.fullmatch(r"<(~?)(\w+) ?(.?)>", node):
                templates, weights = self._grammar.rules[rule[2]]
                inner = {"@": self._column(rule[3], local, _needs_of(rule[2]))} if rule[3] else {}
                self._one_of(list(map(_parsed, templates)), weights, inner, is_negated != bool(rule[1]), is_rule=True)
            else:
                self.draft.pieces.append(Piece(node, is_unaccounted=self._is_unaccounted))

    def _one_of(
        self, options: list[list[Node]], weights: list[float], local: dict[str, int], is_negated: bool, *, is_rule: bool
    ) -> None:
        for option in self._rng.choices(options, weights, k=min(_TRIES, 2 * len(options) - 1)):
            before, own = self.draft.copy(), dict(local)
            try:
                self.write(option, own, is_negated=is_negated)
            except _MisfitError:
                self.draft = before
                continue
            tests = sum(bool(piece.role) for piece in self.draft.pieces[len(before.pieces) :])
            if (
                is_negated
                and tests + len(self.draft.choices) - len(before.choices) > 1
                and any(p.role in "<=>=" and p.role for p in self.draft.pieces[len(before.pieces) :])
            ):
                self.draft = before  # the opposite of a range is not one test for each end
                continue
            local.update({} if is_rule else own)
            return
        raise _MisfitError

    def _column(self, letter: str, local: dict[str, int], needs: tuple[str, ...] = ()) -> int:
        if len(letter) > 1:
            return self._named(letter)
        scope = self.draft.bound if letter.isupper() else local
        if letter == "K":
            scope[letter] = self._sheet.key
        if letter not in scope:
            concepts = enumerate(self._sheet.concepts, 1)
            free = [
                n
                for n, c in concepts
                if c.kind in _KINDS[letter.lower()] and n not in (*self.draft.taken, self._sheet.key)
            ]
            free = [n for n in free if all(self._has(n, need) for need in needs)]
            fields = self._sheet.view
            weights = [1 + 8 * (letter == "z" and fields[n].column.filled < len(fields.table)) for n in free]
            if not free:
                raise _MisfitError
            scope[letter] = self._rng.choices(free, weights)[0]
            self.draft.taken.add(scope[letter])
        if not all(self._has(scope[letter], need) for need in needs):
            raise _MisfitError
        return scope[letter]

    def _named(self, name: str) -> int:
        names = [concept.name for concept in self._sheet.concepts]
        if name not in names:
            raise _MisfitError
        self.draft.taken.add(names.index(name) + 1)
        return names.index(name) + 1

    def _has(self, column: int, need: str) -> bool:
        concept, words = self._sheet.concepts[column - 1], self._sheet.concepts[column - 1].words
        is_person = concept.kind == "person" or words.get("wh") == ["who"]
        special = {
            "person": is_person,
            "who": is_person,
            "place": words.get("wh") == ["where"],
            "date": concept.kind in DATES,
            "has_unit": "unit" in words,
            "unjoined": is_person and all(each.name != "joined" for each in self._sheet.concepts),
            "only_person": is_person and sum(each.kind == "person" for each in self._sheet.concepts) == 1,
            "takings": concept.name in ("fee", "revenue", "amount"),
            "priced": concept.name in ("worth", "amount", "cost"),
            "possessor": concept.name in ("owner", "customer", "holder", "patient", "guest", "client", "hirer"),
            "subject": concept.name
            in ("customer", "holder", "patient", "guest", "client", "hirer", "donor", "claimant"),
            "charged": concept.name in ("price", "fee", "cost"),
            "moneyless": all(each.kind != "money" for each in self._sheet.concepts),
            "upcoming": "ahead" in words,
            "counted": concept.name in ("quantity", "stock", "made", "copies") or ("mass" in words and "unit" in words),
            "logged": is_person and self._sheet.concepts[self._sheet.key - 1].kind in ("code", "date"),
        }
        if need.startswith("zeroed"):
            return "zero" in words and (need == "zeroed" or need[7:] in words)
        if need in ("day", "month", "relative", "window", "quarter", "weekday", "ago"):
            return special["date"]
        return special.get(
            need, need in words or need == concept.name or need in ("s", "plain", "point", "year", "part", "once")
        )

    def _worded(self, node: str, local: dict[str, int], is_negated: bool) -> None:
        """Words about a column, as {price:charge}, or with a choice of that column, as [sum price:takings]."""
        head, _, wordings = node[1:-1].partition(":")
        column = self._column(head.split()[-1], local)
        self.draft.pieces.append(Piece(self._rng.choice(wordings.split("|")), column))
        if node[0] == "[":
            self._choice(head.split(), local, is_negated)

    def _choice(self, parts: list[str], local: dict[str, int], is_negated: bool) -> None:
        if parts[0] not in OPTIONS:
            parts = [next(slot for slot, options in OPTIONS.items() if parts[0] in options), *parts]
        slot, option, *rest = parts
        column = self._column(rest[0], local, tuple(rest[1:])) if rest else 0
        if option == "none":
            option = "no" if "zero" in self._sheet.concepts[column - 1].words else "empty"
        if is_negated and option in ("empty", "no") and self._rng.random() > _DOUBLE_NEGATIVE_SHARE:
            raise _MisfitError
        self.draft.choices.append((slot, self._negated(option) if is_negated else option, column))

    def _negated(self, test: str) -> str:
        if test not in _OPPOSITES:
            raise _MisfitError
        return _OPPOSITES[test]

    def _placeholder(self, parts: list[str], local: dict[str, int], is_negated: bool) -> None:
        name, *rest = parts
        pieces, rng = self.draft.pieces, self._rng
        if name in ("row", "rows"):
            pieces.append(
                Piece(self._noun[0] if name == "row" else self._noun[1] if self._noun[1:] else plural(self._noun[0]))
            )
        elif name == "#":
            pieces.append(Piece(self._count(rest), 0, rest[0]))
        elif rest or not _LETTER.fullmatch(name):
            rest = rest if rest and rest[0] in ROLES else ["=", *rest]
            column = self._column(name, local, tuple(rest[1:]))
            pieces.append(self._value(column, self._negated(rest[0]) if is_negated else rest[0], rest[1:]))
        else:
            attribute = name.partition(".")[2] or "noun"
            column = self._column(name[0], local, (attribute,))
            words = self._sheet.concepts[column - 1].words
            attribute = "noun" if attribute == "zeroed" else attribute.removeprefix("zeroed_")
            text = rng.choice(words.get(attribute, [""]))
            if attribute == "ask":
                start = len(pieces)
                self.write(_parsed(text), {}, is_negated=False)
                self.draft.pieces[start:] = [replace(p, column=p.column or column) for p in self.draft.pieces[start:]]
            else:
                pieces.append(
                    Piece(plural(text) if name[1:] == "s" else text, column, is_unaccounted=self._is_unaccounted)
                )

    def _count(self, settings: list[str]) -> str:
        if "once" in settings:
            return self._rng.choice(["once", "once", "twice"])
        if settings[0] == "position":
            return self._rng.choice(["second", "second", "third", "2nd", "3rd", "fourth", "fifth"])
        number = self._rng.choice([2, 3, 3, 4, 5, 10, *[1] * 2 * (settings[0] != "limit")])
        return self._rng.choice([str(number), _NUMBER_WORDS[number]])

    def _value(self, column: int, role: str, styles: list[str]) -> Piece:
        concept, own, rng = self._sheet.concepts[column - 1], self._sheet.view[column].column, self._rng
        said = [piece.text.lower() for piece in self.draft.pieces if piece.column == column and piece.role]
        cell = own.cells[self._row if not said else rng.randrange(len(own.cells))]
        start = cell.lower()[: len(cell) - (concept.kind != "year")]  # so that a plural is known too
        if not cell or any(start in text or text in cell.lower() for text in said):
            raise _MisfitError
        if concept.kind in (*DATES, "year"):
            return Piece(self._date(concept, cell, styles), column, role)
        if concept.kind in (*NUMBERS, "duration", "time"):
            return Piece(self._number(concept, cell, role, styles), column, role)
        if role == "=" and rng.random() < _ABSENT_SHARE and self._sheet.unused.get(column):
            cell, role = rng.choice(self._sheet.unused[column]), "absent"
        text = rng.choice(cell.split("; ")) if concept.kind == "many" else cell
        synonyms = self._sheet.synonyms.get(text) or self._sheet.synonyms.get(text.capitalize())
        if "part" in styles:
            if concept.name != "notes":
                raise _MisfitError
            text = max(text.replace(",", "").split(), key=len)
        elif synonyms and rng.random() < (0.9 if len(text) < 2 else 0.45):
            text = rng.choice(synonyms)
        elif (
            role != "absent"
            and " " in text
            and concept.kind in ("person", "company", "place", "thing", "of")
            and rng.random() < 0.14
        ):
            text = (
                rng.choice([word for word in text.split() if len(word) > 2] or [text])
                if concept.kind == "person"
                else max(text.split()[:2], key=len)
            )
        elif role != "absent" and len(text) > 6 and text.isalpha() and rng.random() < 0.02:
            text = text[:4] + text[5:]
        if (
            concept.kind in ("of", "many", "thing", "chore")
            and concept.name
            and not text.isupper()
            and rng.random() < 0.7
        ):
            text = text.lower()
        return Piece(plural(text) if "s" in styles and not text.endswith("men") else text, column, role)

    def _number(self, concept: Concept, cell: str, role: str, styles: list[str]) -> str:
        rng = self._rng
        if concept.kind in ("time", "clock"):
            hour = int(cell.partition(":")[0])
            return rng.choice(
                [cell, f"{(hour - 1) % 12 + 1}{'am' if hour < 12 else 'pm'}" if concept.kind == "time" else cell]
            )
        if not (found := re.search(r"\d[\d,]*(?:\.\d+)?", cell)):
            raise _MisfitError
        value = float(found[0].replace(",", ""))
        value = value if role in ("=", "!=") else float(f"{value * rng.uniform(0.8, 1.2):.{rng.choice([1, 2])}g}")
        text = f"{round(value) if concept.kind in ('int', 'duration', 'serial') else value:{rng.choice(['', ','])}.10g}"
        if value in range(11) and concept.kind != "money" and rng.random() < 0.3:
            text = _NUMBER_WORDS[int(value)]
        elif value >= 2000 and not value % 1000 and rng.random() < 0.2:
            text = f"{value / 1000:g}k"
        if "plain" in styles:
            return text
        if role != "=" and rng.random() < 0.08 and (whole := _WHOLE_UNITS.get(concept.settings.rpartition(" ")[2])):
            return rng.choice(whole)
        if concept.kind == "money":
            sign = next((sign for sign in "£$€" if sign in cell), rng.choice("£$€"))
            return rng.choice(
                [text, sign + text, sign + text, f"{text} { {'£': 'pounds', '$': 'dollars', '€': 'euros'}[sign] }"]
            )
        units = concept.words.get("unit")
        return (
            f"{text}{rng.choice(['', ' ', ' ']) if len(unit := rng.choice(units)) < 3 else ' '}{unit}"
            if units and rng.random() < 0.8
            else text
        )

    def _date(self, concept: Concept, cell: str, styles: list[str]) -> str:
        rng = self._rng
        year = found[0] if (found := re.search(r"\d{4}", cell)) else "2024"
        style = next((each for each in styles if each != "bare"), "day")
        style = rng.choice(["day", "day", "month", "month", "year"]) if style == "point" else style
        if concept.kind == "year" or style == "year":
            return rng.choice(concept.words.get("forms", ["{}"])).format(year, year[2:])
        day = date(max(int(year), 1), rng.randint(1, 12), rng.randint(1, 28))
        month, ending = (
            MONTHS[day.month - 1],
            {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd"}.get(day.day, "th"),
        )
        month, of_year = month[:3] if rng.random() < 0.1 else month, rng.choice(["", f" {year}"])
        options = {
            "day": [
                cell,
                str(day),
                f"{day.day} {month}{of_year}",
                f"{month} {day.day}{of_year.replace(' ', ', ')}",
                f"{day.day}{ending} {month}{of_year}",
                f"{month} {day.day}{ending}",
                f"the {day.day}{ending} of {month}",
            ],
            "month": [month + of_year] * 12 + [f"{month} last year", f"{month} this year"],
            "relative": list(_RELATIVE),
            "window": [
                f"{way} {n}"
                for way in ("last", "past", "next")
                for n in ("30 days", "7 days", "two weeks", "6 months", "three months", "2 years")
            ]
            + ["past week", "last month", "past year"],
            "quarter": [f"{part}{of_year}" for part in ("Q1", "Q2", "Q3", "Q4", "first quarter", "second quarter")]
            + [f"first half of {year}", f"second half of {year}", f"third quarter of {year}"],
            "weekday": [*WEEKDAYS, "weekend", "Saturdays"],
            "ago": ["30 days ago", "a year ago", "six months ago", "2 weeks ago"],
        }
        return rng.choice(options[style])


def _needs_of(rule: str) -> tuple[str, ...]:
    """What a rule needs of the column that it is given."""
    return {"when_bare": ("bare",), "cmp_count": ("count",)}.get(rule, ())
