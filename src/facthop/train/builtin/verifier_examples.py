"""Facts paired with their sentences, and whether those state them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from facthop.formats.json_lines import Row
from facthop.ingest.fact_verification import claim_of
from facthop.ingest.grounding import ground
from facthop.records import Passage
from facthop.train.builtin.sources import Material, passage_of


@dataclass(frozen=True)
class Claim:
    text: str
    statement: str
    is_stated: bool


def verifier_examples(material: Material) -> list[Claim]:
    return material.mix({"facts": _written, "proposed": _proposed, "reversed": _reversed})


def _claims(row: Row, passage: Passage) -> Iterator[Claim]:
    for part in ("facts", "wrong"):
        for subject, relation, value in row[part]:
            if fact := ground((subject, relation, value), passage):
                yield Claim(*claim_of(fact, passage), part == "facts")


def _written(material: Material) -> Iterator[Claim]:
    return (claim for row in material.excerpts("facts") for claim in _claims(row, passage_of(row)))


def _proposed(material: Material) -> Iterator[Claim]:
    """An extractor's own output, whose errors differ from written ones."""
    return (claim for row in material.excerpts("proposed") for claim in _claims(row, passage_of(row)))


def _reversed(material: Material) -> Iterator[Claim]:
    """Right facts between two names, with their ends swapped."""
    for row in material.excerpts("facts"):
        for subject, relation, value in row["facts"]:
            if value[0].isupper() and (fact := ground((subject, relation, value), passage := passage_of(row))):
                yield Claim(*claim_of(replace(fact, subject=fact.value, value=fact.subject), passage), False)
