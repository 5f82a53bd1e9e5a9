"""Made-up sheets, drawn from written descriptions of their columns and of how people speak of each."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.periods import MONTHS
from facthop.methods.kg_agent.tables.table import FILE, Table
from facthop.methods.kg_agent.tables.views import View, in_words, view_of

Words = dict[str, list[str]]

NUMBERS = ("int", "dec", "money", "serial", "clock")
DATES = ("date", "later")
_VERBS = ("by", "do", "sum", "nodo")
_DATE_FORMS = ("%Y-%m-%d",) * 5 + ("%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y")
_BOOLEANS = (("Yes", "No"),) * 3 + (("yes", "no"), ("Y", "N"), ("TRUE", "FALSE"), ("Yes", ""))


@dataclass(frozen=True)
class Concept:
    """A kind of column: its possible headers, how its cells are made, and the wordings that it allows."""

    name: str
    headers: list[str]
    kind: str
    settings: str
    words: Words


_OF_OTHERS = [
    Concept(
        "",
        ["City"],
        "town",
        "",
        {"noun": ["town"], "is": ["in", "from", "based in"], "ask": ["(where does <x> live|where is <x> based)"]},
    ),
    Concept("", ["Country"], "country", "", {"is": ["in", "from"], "ask": ["((which|what) country is <x> (from|in))"]}),
    Concept("", ["Segment"], "of", "Retail|Trade|Public|Charity", {"noun": ["sector"], "is": ["in"]}),
    Concept("", ["Team"], "of", "Alpha|Bravo|Delta|Echo", {"noun": ["department"], "is": ["in", "on"]}),
    Concept("", ["Age"], "int", "20 70", {"ask": ["(how old is <x>)"]}),
    Concept("", ["Phone"], "phone", "", {"noun": ["phone number"]}),
    Concept("", ["Mentor"], "person", "", {}),
]


@dataclass(frozen=True)
class Description:
    """A kind of sheet. Its first concept is the column that names a row. `questions` were written for it alone."""

    names: list[str]
    nouns: list[str]
    concepts: list[Concept] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table with a concept for each of its view's fields. `unused` has values that each might have had."""

    view: View
    nouns: list[str]
    concepts: list[Concept]
    key: int
    unused: dict[int, list[str]] = field(default_factory=dict)
    synonyms: Words = field(default_factory=dict)


def lines_of(path: Path) -> list[str]:
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("//")]


def sections_of(path: Path) -> Words:
    sections: Words = {}
    for line in lines_of(path):
        if line.startswith("## "):
            current = sections.setdefault(line[3:], [])
        else:
            current.append(line)
    return sections


def plural(noun: str) -> str:
    if " of " in noun:
        return plural(noun.partition(" of ")[0]) + " of " + noun.partition(" of ")[2]
    if re.search(r"[^su]s$|[^a-z]$", noun):
        return noun
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _verb_forms(written: str) -> dict[str, str]:
    """From "order", "pay by/paid by" or "write/wrote/written"."""
    base, *given = written.split("/")
    before, verb, after = re.fullmatch(r"((?:last |still |auto )?)(\w+)(.*)", base).groups()  # type: ignore[union-attr]
    past = (
        given[0]
        if given
        else before + re.sub(r"e$|(?<=[^aeiou])y$", lambda m: "i" * (m[0] == "y"), verb) + "ed" + after
    )
    present = {"have": "has", "do": "does", "go": "goes"}.get(verb) or plural(verb)
    forms = {"_s": before + present + after, "_ing": before + re.sub("(?<=[^e])e$", "", verb) + "ing" + after}
    return {"": base, "_past": past, "_done": given[-1] if given else past, **forms}


def _adjective_forms(written: str) -> dict[str, str]:
    """From "expensive", "cheap+" or "big/bigger/biggest"."""
    base = written.rstrip("+")
    short = [base, f"{base.removesuffix('e')}er", f"{base.removesuffix('e')}est"]
    forms = (
        written.split("/") if "/" in written else short if base != written else [base, f"more {base}", f"most {base}"]
    )
    return dict(zip(("", "_er", "_est"), forms, strict=True))


def _concept(line: str, known: dict[str, Concept]) -> Concept:
    name, _, rest = line.partition(":")
    headers, cells, *attributes = [part.strip() for part in f"{rest} ; ".split(";")]
    base = known[name[1:]] if name.startswith("@") else Concept(name, [], "", "", {})
    words = dict(base.words)
    for attribute, _, given in (each.partition("=") for each in attributes if each):
        inflect = _verb_forms if attribute in _VERBS else _adjective_forms if attribute in ("up", "down") else None
        options = [inflect(each) for each in given.split("|")] if inflect else []
        words |= {attribute + ending: [each[ending] for each in options] for ending in (options[0] if options else ())}
        words |= {} if inflect else {attribute: [f"({given})"] if attribute == "ask" else given.split("|")}
    cells = f"of {cells}" if cells[:1].isupper() else cells
    kind, _, settings = cells.partition(" ") if cells else (base.kind, "", base.settings)
    return Concept(base.name, headers.split("|") if headers else base.headers, kind, settings, words)


def read_descriptions(*paths: Path) -> list[Description]:
    """The columns before the first sheet may be used in any, as @name."""
    known: dict[str, Concept] = {}
    found: list[Description] = []
    for line in (line for path in paths for line in lines_of(path)):
        if line.startswith("# "):
            found.append(Description(*(part.split("|") for part in line[2:].split(" : "))))  # type: ignore[arg-type]
        elif line.startswith("? "):
            found[-1].questions.append(line[2:])
        elif not found:
            known[line.partition(":")[0]] = _concept(line, known)
        else:
            found[-1].concepts.extend(_concept(each, known) for each in ([line] if ":" in line else line.split()))
    return found


class SheetMaker:
    def __init__(self, folder: Path, rng: random.Random) -> None:
        self._lists = {name: lines[0].split("|") for name, lines in sections_of(folder / "values.txt").items()}
        self._columns, self._rng = lines_of(folder / "columns.txt"), rng
        self._is_informal = False  # whether the column at hand has first names alone

    def sheet(self, description: Description) -> Sheet:
        rng, (key, *others) = self._rng, description.concepts
        chosen = [
            each for each in others if rng.random() < min(0.9 if description.questions else 0.85, 7 / len(others))
        ] or others
        invented = [self._invented() for _ in range(rng.choice([0, 0, 1] if description.questions else [0, 1, 2, 3]))]
        chosen += [each for each in invented if not (description.questions and each.kind == "money")]
        chosen.sort(key=lambda each: (each.name != "id", {"date": 0.4, "later": 0.6}.get(each.kind, rng.random())))
        place = int(chosen[0].name == "id" and rng.random() < 0.7)
        chosen.insert(place, key)
        size, style = rng.choice([5, 8, 12, 20, 30, 40]), rng.choice([str, str, str.title, str.lower, _snake])
        size = min(size, key.settings.count("|") + 1) if key.kind == "of" and "repeats" not in key.words else size
        self._dates, self._form = [date(2024, 1, 1)] * size, rng.choice(_DATE_FORMS)
        columns, concepts, unused, synonyms = list[Column](), list[Concept](), {}, Words()
        for concept in chosen:
            self._is_informal = rng.random() < 0.25
            header, pool = rng.choice(concept.headers), self._pool(concept)
            if concept is key or header.lower() not in (in_words(each.name).lower() for each in columns):
                synonyms |= {each.split("~")[0]: each.split("~")[1:] for each in pool}
                values = [each.split("~")[0] for each in pool]
                is_key = (concept is key or concept.name == "id") and "repeats" not in concept.words
                cells = self._cells(concept, header, values, size, is_key=is_key)
                columns.append(Column(style(header), cells))
                concepts.append(_with_header(concept, header))
                unused[len(columns)] = [value for value in values if not any(value in cell for cell in cells)]
        for concept in self._joined(concepts, columns) if rng.random() < 0.25 and not description.questions else ():
            values = [each.split("~")[0] for each in self._pool(concept)]
            columns.append(Column(style(concept.headers[0]), self._cells(concept, "", values, size, is_key=False)))
            concepts.append(concept)
        if rng.random() < 0.08:
            files = rng.choice(
                [MONTHS[:3], MONTHS[5:7], ("north", "south"), ("sales 2023", "sales 2024"), ("Leeds", "York")]
            )
            columns.append(Column(FILE, [files[len(files) * row // size].lower() for row in range(size)]))
            concepts.append(
                Concept(FILE, [FILE], "of", "", {"noun": [FILE, "sheet"], "is": ["in", "from"], "adj": [""]})
            )
        name = rng.choice([*description.names * 4, "data", "Sheet1", "export", "table"])
        return _sheet(Table(style(name), columns), description.nouns, concepts, place + 1, unused, synonyms)

    def _invented(self) -> Concept:
        """A column that is foreign to the sheet. Many are named after a random word, whose forms alone tell of them."""
        drawn = {name: self._rng.choice(self._lists[name]) for name in ("verb", "stuff", "counted")}
        forms, doer = _verb_forms(drawn["verb"]), drawn["verb"].removesuffix("e") + "er"
        line = self._rng.choice(self._columns)
        return _concept(line.format(**drawn, done=forms["_done"], doing=forms["_ing"], doer=doer), {})

    def _joined(self, concepts: list[Concept], columns: list[Column]) -> Iterator[Concept]:
        """Columns as a join adds them: of the people or firms that one column names, who may be rows of this sheet."""
        links = [(c, own) for c, own in zip(concepts[1:], columns[1:], strict=True) if c.kind in ("person", "company")]
        if not links:
            return
        link, column = self._rng.choice(links)
        name, is_own = link.words["noun"][0], concepts[0].kind == "person" and link.kind == "person"
        pairs = (
            [(c, c.words["noun"][0]) for c in concepts[1:]]
            if is_own
            else [(_with_header(c, c.headers[0]), c.headers[0].lower()) for c in _OF_OTHERS]
        )
        for concept, header in self._rng.sample(pairs, min(len(pairs), 6 if is_own else 3)):
            noun = self._rng.choice(concept.words["noun"])
            asks = [f"<whats> the {noun} of (the {name} of <x>|<x>'s {name})", f"<whats> <x>'s {name}'s {noun}"]
            asks += [
                ask[1:-1].replace("<x>", f"(the {name} of <x>|<x>'s {name})") for ask in concept.words.get("ask", ())
            ]
            asks += [f"who is (the {noun} of the {name} of <x>|<x>'s {name}'s {noun})"] * (concept.kind == "person")
            places = [
                f"{way} {plural(name)} {own}" for way in ("from", "for", "with") for own in concept.words.get("is", ())
            ]
            words = {"noun": [f"{name} {noun}", f"{name}'s {noun}"], "ask": [f"({'|'.join(asks)})"], "joined": [""]}
            words |= {"is": places + [f"with a {name} {own}" for own in concept.words["is"]]} if places else {}
            yield replace(concept, name="joined", headers=[f"{column.name} {header}"], words=words)

    def _pool(self, concept: Concept) -> list[str]:
        """Distinct values that its cells may have, each with its synonyms."""
        if concept.kind in ("of", "many"):
            pool = concept.settings.split("|")
        elif concept.kind in ("town", "country"):
            pool = list(self._lists[concept.kind])
        else:
            prefix = self._rng.choice(["{}-{:03}", "{}{:02}", "{}-1{:03}", "{}{:03}", "{1}", "10{1:02}"])
            letters = "".join(self._rng.choices("ABCDEHJKLMPRSTVW", k=self._rng.randint(1, 3)))
            made = (
                prefix.format(letters, n) if concept.kind == "code" else self._name(concept.kind) for n in range(1, 60)
            )
            return list(dict.fromkeys(filter(None, made)))
        self._rng.shuffle(pool)
        return pool

    def _name(self, kind: str) -> str:
        forms = {
            "person": ["first last"],
            "pet": ["subject", "first"],
            "surname": ["last"],
            "company": ["last business", "modifier subject", "modifier business", "last"],
            "place": ["modifier landmark", "modifier landmark", "town"],
            "title": [
                "modifier subject",
                "The modifier subject",
                "subject of the landmark",
                "subject",
                "A subject in town",
            ],
            "thing": ["modifier object", "modifier object", "last object"],
            "chore": ["chore the object", "chore object"],
            "address": [f"{self._rng.randint(1, 99)} modifier landmark"],
            "email": ["first . last @example.org"],
            "phone": [f"07700 {self._rng.randint(900000, 900999)}", f"555-0{self._rng.randint(100, 199)}"],
        }
        parts = self._rng.choice(["first"] if kind == "person" and self._is_informal else forms.get(kind, [""])).split()
        made = " ".join(self._rng.choice(self._lists.get(part, [part])) for part in parts)
        return made.replace(" ", "").lower() if kind == "email" else made

    def _cells(self, concept: Concept, header: str, pool: list[str], size: int, *, is_key: bool) -> list[str]:
        rng = self._rng
        if concept.kind in (*NUMBERS, "year"):
            cells = list(self._numbers(concept, header, size))
        elif concept.kind in DATES:
            first, last = map(int, concept.settings.split() or [rng.choice(["2023", "2024", "2025", "2026"])] * 2)
            span = (last - first) * 365 + rng.choice([90, 360, 700])
            fresh = [date(first, 1, 1) + timedelta(rng.randrange(span)) for _ in range(size)]
            later = [day + timedelta(rng.randint(1, 60)) for day in self._dates]
            self._dates = later if concept.kind == "later" else sorted(fresh) if rng.random() < 0.5 else fresh
            cells = [day.strftime(self._form) for day in self._dates]
        elif concept.kind == "time":
            cells = [f"{rng.randint(7, 20):02}:{rng.choice(['00', '15', '30'])}" for _ in range(size)]
        elif concept.kind == "bool":
            cells = rng.choices(rng.choice(_BOOLEANS), [3, 2], k=size)
        elif is_key or concept.kind in ("email", "phone"):
            cells = (pool * size)[:size]
        elif concept.kind == "many":
            cells = ["; ".join(rng.sample(pool[1:], rng.choice([1, 1, 2]))) for _ in range(size)]
        else:
            is_wide = "wide" in concept.words or (concept.kind == "person" and rng.random() < 0.4)
            cells = rng.choices(pool[: size if is_wide else max(2, min(rng.randint(3, 7), len(pool) - 1))], k=size)
            cells = (
                [cell.lower() for cell in cells]
                if concept.kind == "of" and rng.random() < 0.25 and len(pool[0]) > 3
                else cells
            )
        blank = 0 if is_key else float(concept.words.get("blank", [rng.choice("00001") + "e-1"])[0])
        return [cell if row == 0 or rng.random() >= blank else "" for row, cell in enumerate(cells)]

    def _numbers(self, concept: Concept, header: str, size: int) -> Iterator[str]:
        rng, (low, high, unit, *_) = self._rng, [*(concept.settings.split() or ["1", "2"]), ""]
        is_bare = rng.random() < 0.7 or bool(re.search(r"[(_%]", header))
        places = {"dec": 1, "money": rng.choice([0, 2])}.get(concept.kind, 0)
        sign, comma = (
            rng.choice("£$€") * (concept.kind == "money" and not is_bare),
            "," * (not is_bare and concept.kind != "year"),
        )
        for row in range(size):
            value = 0 if rng.random() < float(concept.words.get("zero", ["0"])[0]) else rng.uniform(int(low), int(high))
            if concept.kind in ("serial", "clock"):
                yield str(row + 1) if concept.kind == "serial" else f"{40 + row}:{rng.randint(10, 59)}"
            else:
                yield f"{sign}{value:{comma}.{places}f}" + f" {unit}".replace(" %", "%").rstrip() * (not is_bare)


def _snake(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_") or text


def _with_header(concept: Concept, header: str) -> Concept:
    """Any column may be called by its header, with or without its unit."""
    own = (
        in_words(re.sub(r" ?\(.*\)|\?|_(?:kg|usd|gbp|eur|m|km|cm|mm|min|c|m2|ml|yrs)$| %", "", header)).lower()
        or header
    )
    words = concept.words | {"noun": [own] * max(len(concept.words.get("noun", ())), 1) + concept.words.get("noun", [])}
    if concept.kind == "bool" and not {"adj", "thing", "do"} & words.keys():
        is_adjective = bool(
            re.search(r"(?:ed|ous|ive|an|le|ic|ing|y|ar|al|free|only|lit|ok|present|seen|found)\b", own)
        )
        words |= {"adj": [own]} if is_adjective else {"thing": [own.removeprefix("has "), f"a {own}"]}
        words |= {"neg": [f"un{own}"]} if own.endswith("ed") and " " not in own else {}
    if concept.kind in NUMBERS and "count" not in words and re.search(r"[^su]s$", own):
        words["count"] = [own]
    return replace(concept, words=words)


def _sheet(
    table: Table, nouns: list[str], concepts: list[Concept], key: int, unused: dict[int, list[str]], synonyms: Words
) -> Sheet:
    view = view_of(table, {})
    lengths = [Concept("duration", [], "duration", "", {"noun": ["duration"]})] * (len(view.fields) - len(concepts))
    return Sheet(view, nouns, concepts + lengths, key, unused, synonyms)


def sheet_from(table: Table) -> Sheet | None:
    """A real table, which is spoken of by its headers alone."""
    concepts = []
    for column in table.columns:
        kind = "year" if column.is_years else {"text": "of", "number": "int", "date": "date"}[column.kind]
        kind = "bool" if column.yes_texts else kind if column.is_pure or kind == "of" else "other"
        words = (
            {"is": ["in", "from", "for", "with", "at"]}
            if kind == "of"
            else {"bare": [""]}
            if kind in ("date", "year")
            else {}
        )
        is_usable = len(column.name) < 25 and not column.name.startswith("column ") and column.filled > 1
        concepts.append(_with_header(Concept("", [], kind if is_usable else "other", "", words), column.name))
    if concepts[0].kind != "of":
        return None
    noun = concepts[0].words["noun"][0]
    return _sheet(table, ["one", "entry", "person/people"] if noun == "name" else [noun], concepts, 1, {}, {})
