"""Reads the written subjects that the built-in planner learns from. recipes/data/README.md gives the format."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.json_lines import Row, read_rows

VALUE_KINDS = ("number", "year", "date")

_RELATIONS_A_GROUP = 12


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
    """One from a kind to itself with no name for its other direction, such as "spouse"."""
    return bool(relation["from"] == relation["to"] and not relation.get("inverse"))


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


def crowd_domains(path: Path, chance: random.Random) -> list[Domain]:
    """zsRE's relations with the questions that people wrote for them, in random groups."""
    asks: dict[str, set[str]] = defaultdict(set)
    names: dict[str, None] = {}
    for row in read_rows(path):
        if row["question"].count("XXX") == 1 and not set("{}|") & set(row["question"] + row["subject"]):
            asks[row["relation"]].add(row["question"].replace("XXX", "{}").rstrip("?. "))
            names[row["subject"]] = None
    relations = [
        {"relation": f"r{n}", "from": "thing", "to": "value", "names": name, "asks": "|".join(sorted(asks[name]))}
        for n, name in enumerate(sorted(asks))
    ]
    domains = []
    for _ in relations:
        kinds = {
            kind: {"nouns": "thing/things", "names": "|".join(chance.sample(list(names), min(len(names), 20)))}
            for kind in ("thing", "value")
        }
        group = chance.sample(relations, min(len(relations), _RELATIONS_A_GROUP))
        domains.append(Domain(path.name, kinds, {row["relation"]: row for row in group}, [], []))
    return domains
