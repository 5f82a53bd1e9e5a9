"""Reads the written subjects that the built-in planner learns from. recipes/data/README.md gives the format."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.json_lines import Row, read_rows

VALUE_KINDS = ("number", "year", "date")

_NAMINGS = ("{}", "{}", "{}", "{}", "{}s", "has {}", "{} name", "main {}")
_PLAIN = {
    "nouns": "NOUN/NOUNs",
    "asks": "what is the NOUN of {}|what is {}'s NOUN|who is the NOUN of {}|what NOUN does {} have|NOUN for {}",
    "clauses": "with NOUN {}|whose NOUN is {}|in NOUN {}|with {} as their NOUN|with the {} NOUN",
    "predicates": "have NOUN {}|have {} as their NOUN|have the NOUN {}|are in the {} NOUN|is {} the NOUN of",
    "back_asks": "whose NOUN is {}|what has the NOUN {}|who has {} as NOUN",
    "above": "with NOUN over {}|with more than {} NOUN|with a NOUN of more than {}",
    "below": "with NOUN under {}|with fewer than {} NOUN|with less than {} NOUN",
    "equal": "with NOUN {}|with a NOUN of {}",
}


@dataclass(frozen=True)
class Domain:
    """The rows of one file; kinds and relations by their ids."""

    name: str
    kinds: dict[str, Row]
    relations: dict[str, Row]
    shortcuts: list[Row]
    questions: list[Row]


def options(row: Row, field: str) -> list[str]:
    return row[field].split("|") if row.get(field) else []


def is_symmetric(relation: Row) -> bool:
    """Whether it leads from a kind to itself with no name for its other direction, as "spouse" does."""
    return bool(relation["from"] == relation["to"] and not relation.get("inverse") and "is_one_way" not in relation)


def read_domains(folder: Path) -> list[Domain]:
    domains = []
    for path in sorted(folder.glob("*.jsonl")):
        rows = read_rows(path)
        kinds, relations = ({row[field]: row for row in rows if field in row} for field in ("kind", "relation"))
        for name, row in relations.items():
            if row.get("from") not in kinds or row.get("to") not in (*kinds, *VALUE_KINDS) or not row.get("names"):
                raise InputError(f"{path}: the relation {name} needs names, and kinds that the file describes.")
        shortcuts, questions = ([row for row in rows if field in row] for field in ("shortcut", "question"))
        domains.append(Domain(path.stem, kinds, relations, shortcuts, questions))
    return domains


def disguised(domain: Domain, words: Sequence[str], rng: random.Random) -> Domain:
    """The domain with most nouns changed to random words, which only similarity can match to the graph's."""

    def noun() -> str:
        return " ".join(rng.sample(words, rng.choice([1, 1, 2])))

    kinds = {name: dict(row) for name, row in domain.kinds.items()}
    for row in kinds.values():
        row["nouns"] = f"{(word := rng.choice(words))}/{word}s" if rng.random() < 0.6 else row["nouns"]
    relations = dict(domain.relations)
    for name, row in domain.relations.items():
        if rng.random() < 0.75:
            new = noun()
            own = {field: text.replace("NOUN", new) for field, text in _PLAIN.items()}
            own["names"] = rng.choice(_NAMINGS).format(new)
            relations[name] = {
                field: row[field] for field in ("relation", "from", "to", "range", "many") if field in row
            }
            relations[name] |= own | {"is_one_way": True}
    return Domain(domain.name, kinds, relations, [], [])
