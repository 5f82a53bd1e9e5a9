"""Facts paired with their sentences, and whether those state them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from facthop.formats.json_lines import Row, read_rows
from facthop.ingest.fact_states import MARKERS
from facthop.ingest.fact_verification import claim_of, statement_of
from facthop.ingest.grounding import ground
from facthop.records import Passage
from facthop.train.builtin.corpus_labels import labelled_windows
from facthop.train.builtin.sources import ExampleSources, passage_of


@dataclass(frozen=True)
class Claim:
    text: str
    statement: str
    is_stated: bool


def verifier_examples(material: ExampleSources) -> list[Claim]:
    sources = {"facts": _written, "proposed": _proposed, "reversed": _reversed, "states": _states}
    corpus = {"corpus-facts": partial(_corpus, "corpus-facts"), "corpus-proposed": partial(_corpus, "corpus-proposed")}
    return material.mix({**sources, **corpus})


def _corpus(folder: str, material: ExampleSources) -> Iterator[Claim]:
    for window in labelled_windows(material, folder):
        for part in ("facts", "wrong"):
            for triple in window.triples(part):
                if fact := ground(triple, window.passage, window.span):
                    yield Claim(*claim_of(fact, window.passage), part == "facts")


def _states(material: ExampleSources) -> Iterator[Claim]:
    """Sentences with names filled in. Each value gets its plain statement, and is tried in its state and another."""
    examples, rng = material.recipe.examples, material.random
    names = {row["kind"]: row["names"].split("|") for row in read_rows(examples / "statements.jsonl") if "kind" in row}
    roles = read_rows(examples / "roles.jsonl")[0]["roles"].split("|")
    for row in read_rows(examples / "states.jsonl"):
        values = rng.sample(names[row["kind"]], 2)
        firm = rng.choice([name for name in names["firm"] if name not in values])
        slots = {"A": firm, "B": values[0], "C": values[1], "R": rng.choice(roles)}
        text, relation = f"{firm}: {row['says'].format(**slots)}", row["relation"].format(**slots)
        for slot, state in row["states"].items():
            other = rng.choice([each for each in MARKERS if each != state])
            for tried in dict.fromkeys(("asserted", state, other)):
                marked = f"{MARKERS[tried]} {relation}" if tried in MARKERS else relation
                yield Claim(text, statement_of(firm, marked, slots[slot]), tried == state)


def _claims(row: Row, passage: Passage) -> Iterator[Claim]:
    for part in ("facts", "wrong"):
        for subject, relation, value in row[part]:
            if fact := ground((subject, relation, value), passage):
                yield Claim(*claim_of(fact, passage), part == "facts")


def _written(material: ExampleSources) -> Iterator[Claim]:
    return (claim for row in material.excerpts("facts") for claim in _claims(row, passage_of(row)))


def _proposed(material: ExampleSources) -> Iterator[Claim]:
    """An extractor's own output, whose errors differ from written ones."""
    return (claim for row in material.excerpts("proposed") for claim in _claims(row, passage_of(row)))


def _reversed(material: ExampleSources) -> Iterator[Claim]:
    """Right facts between two names, with their ends swapped."""
    for row in material.excerpts("facts"):
        for subject, relation, value in row["facts"]:
            if value[0].isupper() and (fact := ground((subject, relation, value), passage := passage_of(row))):
                yield Claim(*claim_of(replace(fact, subject=fact.value, value=fact.subject), passage), False)
