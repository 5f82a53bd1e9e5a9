"""Runs of sentences paired with the facts that they state."""

from collections.abc import Iterator
from functools import partial

from facthop.formats.documents.readers import titled_text
from facthop.ingest.grounding import ground
from facthop.ingest.passage_views import LONGEST_HEADER, windows
from facthop.ingest.passages import split_passages
from facthop.models.ct2.t5_prompts import EXTRACTOR_WINDOW, extractor_prompt, write_triples
from facthop.models.protocols import Triple
from facthop.records import Passage
from facthop.text.words import find_all, flatten
from facthop.train.builtin.corpus_labels import labelled_windows
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources, passage_of, passages_of


def extractor_examples(material: ExampleSources) -> list[Pair]:
    corpus = {"corpus": partial(_corpus, with_facts=True), "corpus-without-facts": partial(_corpus, with_facts=False)}
    return material.mix({"written": _written, "facts": _excerpts, "openie": _openie, **corpus})


def _corpus(material: ExampleSources, *, with_facts: bool) -> Iterator[Pair]:
    for window in labelled_windows(material, "corpus-facts"):
        triples = [triple for triple in window.triples("facts") if ground(triple, window.passage, window.span)]
        if triples if with_facts else not window.row["facts"]:
            yield extractor_prompt(window.passage.header[:LONGEST_HEADER], window.text), write_triples(triples)


def _written(material: ExampleSources) -> Iterator[Pair]:
    for documents, _ in material.collections():
        for document in documents:
            triples = [(subject, relation, value) for subject, relation, value in document["facts"]]
            yield from _pairs([passage for passage in passages_of(document) if not passage.cells], triples)


def _excerpts(material: ExampleSources) -> Iterator[Pair]:
    for row in material.excerpts("facts"):
        yield from _pairs([passage_of(row)], [(subject, relation, value) for subject, relation, value in row["facts"]])


def _openie(material: ExampleSources) -> Iterator[Pair]:
    for row in material.public("triples/hipporag_musique_train_gpt35.jsonl.gz"):
        listed = (triple for triple in row["extracted_triples"] if isinstance(triple, list) and len(triple) == 3)
        triples = [(str(subject), str(relation), str(value)) for subject, relation, value in listed]
        pairs = _pairs(split_passages(row["title"], titled_text(row["title"], row["text"])), triples)
        yield from (pair for pair in pairs if "|" in pair[1])  # here no facts mostly means a reworded label


def _pairs(passages: list[Passage], triples: list[Triple]) -> Iterator[Pair]:
    """Each triple goes to the window that grounds it, in the order of the values, if its subject is in view."""
    for passage in passages:
        facts = [fact for triple in triples if (fact := ground(triple, passage))]
        for start, end in windows(passage, EXTRACTOR_WINDOW):
            text = flatten(passage.text[start:end])[0]
            placed = sorted(
                (fact.sources[0].start, find_all(fact.sources[0].quote, fact.value), number)
                for number, fact in enumerate(facts)
                if start <= fact.sources[0].start - passage.start < end
                and find_all(f"{passage.header} {text}", fact.subject)
            )
            stated = [(facts[n].subject, facts[n].relation, facts[n].value) for _, _, n in placed]
            yield extractor_prompt(passage.header, text), write_triples(stated)
