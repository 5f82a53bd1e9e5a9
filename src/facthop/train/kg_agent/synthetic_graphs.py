"""Invents a graph for a domain, with its relations named anew, some turned round and some left out."""

import calendar
import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from facthop.formats.json_lines import Row
from facthop.methods.kg_agent.graphs.protocol import Edge, Sense
from facthop.models.protocols import Triple
from facthop.records import Fact, Step
from facthop.text.words import key
from facthop.train.kg_agent.domains import VALUE_KINDS, Domain, is_symmetric, options

Way = tuple[str, bool]
"""A stored relation, and whether it is followed backwards."""

_THINGS_A_KIND = 9


class World:
    """A graph in memory. `ways` gives, for each of the domain's relations, the stored ones that mean it."""

    def __init__(self, domain: Domain, others: Sequence[Domain], rng: random.Random) -> None:
        self.domain, self._rng = domain, rng
        self.things: dict[str, list[str]] = {}
        self.ways: dict[str, list[Way]] = defaultdict(list)
        self.type_names: dict[str, str] = {}
        self.decoys: dict[str, str] = {}
        self.hidden: set[str] = set()
        self._names: dict[str, str] = {}
        self._edges: tuple[dict[str, dict[str, list[str]]], ...] = defaultdict(dict), defaultdict(dict)
        self._values: dict[str, list[str]] = defaultdict(list)
        self._types: dict[str, set[str]] = {}
        self._is_table, self._is_dotted = rng.random() < 0.4, rng.random() < 0.1
        self._density = 1.0 if self._is_table else rng.choice([0.3, 0.45, 0.6, 0.8, 0.95])
        for kind, row in domain.kinds.items():
            self.things[kind] = self._invented(row, rng.choice(others))
        kept = rng.choice([0.7, 0.9, 1, 1])
        for name, row in domain.relations.items():
            if rng.random() < kept:
                self._relate(name, row)
        self._add_distractors(rng.choice(others))
        if self._is_table or rng.random() < 0.2:
            self._add_types(rng.choice(others))

    def value(self, row: Row, *, as_asked: bool = False) -> str:
        rng = self._rng
        if row["to"] == "number":
            low, high = row["range"]
            number = rng.uniform(low, high)
            return (
                f"{number:.1f}" if high < 12 and as_asked < rng.random() else f"{round(number):{rng.choice(['', ','])}}"
            )
        year, month, day = rng.randint(1850, 2030), rng.randint(1, 12), rng.randint(1, 28)
        if row["to"] == "year" or (as_asked and rng.random() < 0.5):
            return str(year)
        name = calendar.month_name[month]
        return rng.choice([f"{year}-{month:02}-{day:02}", f"{day} {name} {year}", f"{name} {year}"])

    def _invented(self, kind: Row, other: Domain) -> list[str]:
        """Names of other subjects are mixed in, so that what a name looks like does not give its kind away."""
        rng, own = self._rng, options(kind, "names")
        foreign = [name for row in other.kinds.values() for name in options(row, "names")]
        things = []
        for name in rng.sample(own, min(len(own), _THINGS_A_KIND)):
            if rng.random() < 0.25:
                name = rng.choice(foreign)
            elif rng.random() < 0.15:
                name = f"{name}{rng.choice([' ', ' of ', ': ', ' and ', ' in the '])}{rng.choice(foreign)}"
            elif rng.random() < 0.08:  # a title that reads like a question
                asked = rng.choice(options(rng.choice(list(other.relations.values())), "asks"))
                name = " ".join(asked.replace("{}", rng.choice(["You", "the Night", "It", "We"])).title().split()[:6])
            if rng.random() < 0.12 and not name.startswith("The "):
                name = f"{rng.choice(['The', 'The', 'The', 'A'])} {name[0].upper()}{name[1:]}"
            if key(name) and key(name) not in self._names:
                self._names[key(name)] = name
                things.append(name)
        return things

    def _relate(self, relation: str, row: Row) -> None:
        rng, draw = self._rng, self._rng.random()
        is_turned = row["to"] not in VALUE_KINDS and not self._is_table and bool(row.get("inverse"))
        both = 0.45 if row["from"] == row["to"] else 0.2
        for backwards in [False] if not is_turned or draw > both else [True] if draw < 0.1 else [False, True]:
            name = rng.choice(options(row, "inverse" if backwards else "names")).lower()
            name = f"{self.domain.name}.{row['to' if backwards else 'from']}.{name}" if self._is_dotted else name
            if name in self._values or name == "type":
                continue
            self._fill(name, row, backwards)
            self.ways[relation] += [(name, backwards), *([(name, True)] if is_symmetric(row) else [])]

    def _fill(self, name: str, row: Row, backwards: bool) -> None:
        rng = self._rng
        for subject in self.things[row["from"]]:
            for _ in range(rng.randint(1, 2 if row.get("many") else 1) if rng.random() < self._density else 0):
                value = self.value(row) if row["to"] in VALUE_KINDS else rng.choice(self.things[row["to"]] or [subject])
                if value != subject:
                    self._add(*((value, name, subject) if backwards else (subject, name, value)))
                    if is_symmetric(row) and rng.random() < 0.7:
                        self._add(value, name, subject)

    def _add(self, subject: str, relation: str, value: str) -> None:
        self._edges[False][subject].setdefault(relation, []).append(value)
        self._edges[True][value].setdefault(relation, []).append(subject)
        self._values[relation].append(value)

    def _add_distractors(self, other: Domain) -> None:
        """Adds relations of another subject, which no question asks about."""
        own = " ".join(row["names"] + row.get("nouns", "") for row in self.domain.relations.values()).lower()
        for row in self._rng.sample(list(other.relations.values()), min(len(other.relations), 3)):
            name, kinds = self._rng.choice(options(row, "names")).lower(), list(self.things)
            is_foreign = not any(word in own for word in key(row["names"]).split() if len(word) > 3)
            if is_foreign and name not in self._values and name != "type":
                end = row["to"] if row["to"] in VALUE_KINDS else self._rng.choice(kinds)
                self._fill(name, {**row, "from": self._rng.choice(kinds), "to": end}, False)

    def _add_types(self, other: Domain) -> None:
        rng, kinds = self._rng, dict(self.domain.kinds)
        subjects = {row["from"] for row in self.domain.relations.values()}
        typed = [kind for kind in kinds if kind in subjects or not self._is_table]
        if rng.random() < 0.3:  # a lone table, or a few
            typed = typed[: rng.randint(1, 2)]
        twin, row = rng.choice(list(other.kinds.items()))
        shared = [
            (ways[0][0], self.domain.relations[name]) for name, ways in self.ways.items() if ways and not ways[0][1]
        ]
        if shared and twin not in kinds and len(typed) > 1:  # another table with a column of the same name
            kinds[twin], self.things[twin] = row, self._invented(row, other)
            typed.append(twin)
            for name, relation in rng.sample(shared, min(len(shared), 3)):
                self._fill(name, {**relation, "from": twin}, False)
        for kind in typed:
            one, many = rng.choice(options(kinds[kind], "nouns")).lower().split("/")
            sheet = rng.choice([many, many, f"{one} list", f"{many} 2024", f"all {many}"])
            column = rng.choice(["name", "id", "title", one, one, f"{one} name", f"{one} id", "no"])
            is_plain = column.startswith(one) or len(typed) == 1
            sheet = rng.choice([sheet, sheet, self.domain.name, "sheet1", "data"]) if is_plain else sheet
            name = f"{sheet}: {column}" if self._is_table else one
            if name not in self._types:
                self.type_names[kind], self._types[name] = name, self.relations(self.things[kind], backwards=False)
                self._edges[True][name]["type"] = self.things[kind]

    def relations(self, nodes: Collection[str] | None, *, backwards: bool) -> set[str]:
        if nodes is None:
            return {name for name, values in self._values.items() if values}
        return {name for node in nodes for name in self._edges[backwards].get(node, ())} - {"type"}

    def edges(self, nodes: Collection[str] | None, relation: str, most: int, *, backwards: bool) -> list[Edge]:
        table = self._edges[backwards]
        starts = sorted(table if nodes is None else nodes)
        return list(dict.fromkeys((node, end) for node in starts for end in table.get(node, {}).get(relation, ())))

    def senses(self, phrases: Collection[str]) -> Mapping[str, list[Sense]]:
        """`decoys` are names that only happen to stand in the question, and `hidden` those that the graph lacks."""
        found = ((phrase, self._names.get(key(phrase)) or self.decoys.get(key(phrase))) for phrase in phrases)
        return {phrase: [(name,)] for phrase, name in found if name and name not in self.hidden}

    def types(self) -> Mapping[str, set[str]]:
        return self._types

    def sample(self, relation: str) -> list[str]:
        return self._values.get(relation, [])[:5]

    def qualifiers(self, triple: Triple) -> list[tuple[str, str]]:
        return []

    def label(self, node: str) -> str:
        return node

    def cite(self, triple: Triple) -> Step:
        return Step(Fact(*triple, "import"), None)
