"""KBevo's two JSON files: the one that it builds, and the static one."""

import json
from typing import Any

from facthop.errors import InputError
from facthop.formats.graphs.model import Graph, Triple

_FIELDS = (("subject", "head", "source", "entity"), ("relation", "predicate"), ("value", "tail", "object", "target"))


def read(text: str) -> Graph:
    try:
        listed = list(json.loads(text)["triplets"])
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f'is not a JSON object with a list of "triplets" ({error}); correct it or give --format'
        ) from error
    return Graph([triple_of(item, f"triplet {number}") for number, item in enumerate(listed, 1)])


def triple_of(item: Any, place: str) -> Triple:
    """The triple in a list of three, or in an object with the usual names for them."""
    if isinstance(item, dict):
        fields = {name.strip().lower(): part for name, part in item.items()}
        item = [next((fields[name] for name in names if name in fields), None) for names in _FIELDS]
    if (
        not isinstance(item, list)
        or len(item) != 3
        or not all(isinstance(p, str | int | float) and p != "" for p in item)
    ):
        raise InputError(f"{place} is not a subject, a relation and a value; correct it")
    subject, relation, value = (part if isinstance(part, str) else json.dumps(part) for part in item)
    return subject, relation, value


def write(graph: Graph) -> str:
    triplets = [dict(zip(("head", "relation", "tail"), triple, strict=True)) for triple in graph.triples]
    return json.dumps({"metadata": {"num_triplets": len(triplets)}, "triplets": triplets}, ensure_ascii=False) + "\n"


def write_static(graph: Graph) -> str:
    names = ("entities", "relationships", "return_values")
    columns = {name: sorted({triple[place] for triple in graph.triples}) for place, name in enumerate(names)}
    return json.dumps({**columns, "triplets": graph.triples}, ensure_ascii=False) + "\n"
