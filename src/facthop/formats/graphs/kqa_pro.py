"""KQA Pro's `kb.json`: concepts, and entities whose attributes and relations have qualifiers."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from facthop.errors import InputError
from facthop.formats.graphs.model import Graph, Triple

OPENING = r'\{\s*"concepts"\s*:'


def read(text: str) -> Graph:
    """The graph. Entities that share a name get their id after it. An entity has the type of every concept above its
    own."""
    graph = Graph()
    try:
        for triple, qualifiers in _facts(json.loads(text)):
            if all(triple):
                graph.triples.append(triple)
                pairs = [(str(name), _written(value)) for name, values in qualifiers.items() for value in values]
                graph.qualifiers |= {triple: graph.qualifiers.get(triple, []) + pairs} if pairs else {}
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"is not KQA Pro's kb.json ({error!r}); get the file again") from error
    return graph


def _facts(content: Any) -> Iterator[tuple[Triple, dict[str, Any]]]:
    concepts, entities = content["concepts"], content["entities"]
    names = {code: " ".join(thing["name"].split()) for code, thing in {**concepts, **entities}.items()}
    counts = Counter(names[code] for code in entities)
    names |= {code: f"{names[code]} ({code})" for code in entities if counts[names[code]] > 1}
    for code, entity in entities.items():
        above = list(dict.fromkeys(entity["instanceOf"]))
        for concept in above:
            parents = concepts[concept].get("subclassOf") or concepts[concept].get("instanceOf", [])
            above += [parent for parent in dict.fromkeys(parents) if parent not in above]
            yield (names[code], "instance of", names[concept]), {}
        for fact in entity["attributes"]:
            yield (names[code], str(fact["key"]), _written(fact["value"])), fact["qualifiers"]
        for fact in entity["relations"]:
            ends = [names[code], names[fact["object"]]][:: -1 if fact["direction"] == "backward" else 1]
            yield (ends[0], str(fact.get("relation") or fact["predicate"]), ends[1]), fact["qualifiers"]


def _written(value: Any) -> str:
    if value["type"] == "quantity":
        return f"{float(value['value']):.15g}" + ("" if value["unit"] == "1" else f" {value['unit']}")
    if value["type"] == "date":
        year, month, day = str(value["value"]).replace("/", "-").rsplit("-", 2)
        return f"{year}-{int(month):02}-{int(day):02}"
    return str(value["value"])
