"""One-hop questions paired with a passage and the span that answers, or with no span."""

from collections.abc import Iterator
from dataclasses import dataclass

from facthop.build.passages import split_passages
from facthop.build.views import view_of
from facthop.formats.json_lines import Row
from facthop.formats.reading import titled_text
from facthop.plans import REFERENCE, Lookup, parse_plan
from facthop.records import Passage
from facthop.text import Span, contains, key, locate, sentences, terms
from facthop.train.sources import Material, passages_of


@dataclass(frozen=True)
class Reading:
    question: str
    context: str
    answer: Span | None


@dataclass(frozen=True)
class GoldHop:
    """A lookup with its references filled in, its value if it has one, and the document to read."""

    lookup: Lookup
    value: str | None
    document: str


def reader_examples(material: Material) -> list[Reading]:
    return material.mix({"written": _written, "misses": _misses, "triples": _triples, "squad": _squad})


def written_hops(question: Row) -> Iterator[GoldHop]:
    values: list[str] = []
    hops = iter(question["hops"])
    for step in parse_plan(question["plan"]) or ():
        value, document = next(hops, (None, None)) if isinstance(step, Lookup) else ("", None)
        if isinstance(step, Lookup) and document:
            subject, text = (REFERENCE.sub(lambda m: values[int(m[1]) - 1], t) for t in (step.subject, step.question))
            yield GoldHop(Lookup(step.relation, subject, text), value, document)
        if value is None:
            return
        values.append(value)


def triple_hops(row: Row, material: Material, wordings: dict[str, Row]) -> Iterator[GoldHop]:
    """The gold triples whose subject is the title of a supporting paragraph."""
    titles = [title for title, _ in row["supporting_facts"]]
    for subject, relation, value in row["evidences"]:
        title = next((title for title in titles if key(title).startswith(key(subject))), None)
        if title and relation in wordings:
            question = material.random.choice(wordings[relation]["questions"]).replace("[X]", subject)
            yield GoldHop(Lookup(wordings[relation]["relation"], subject, question), value, title)


def _positive(hop: GoldHop, passages: list[Passage]) -> Iterator[Reading]:
    """The place where the value stands among the most words of the question."""
    wanted, options = terms(hop.lookup.question), []
    for view in map(view_of, passages):
        for start, end in locate(view.text, hop.value or ""):
            sentence = next(view.text[a:b] for a, b in sentences(view.text) if b > start)
            merit = len(wanted & terms(view.text)), start >= view.body, len(wanted & terms(sentence)), -start
            options.append((merit, Reading(hop.lookup.question, view.text, (start, end))))
    if options:
        yield max(options, key=lambda option: option[0])[1]


def _collection_hops(material: Material) -> Iterator[tuple[GoldHop, list[Passage]]]:
    for documents, questions in material.collections():
        passages = [passage for document in documents for passage in passages_of(document)]
        hops = {hop.lookup.question: hop for question in questions for hop in written_hops(question)}
        yield from ((hop, passages) for hop in hops.values())


def _written(material: Material) -> Iterator[Reading]:
    for hop, passages in _collection_hops(material):
        own = [passage for passage in passages if passage.document == hop.document]
        if hop.value:
            yield from _positive(hop, own)
        elif own:
            yield Reading(hop.lookup.question, _most_alike(hop, own)[0], None)


def _misses(material: Material) -> Iterator[Reading]:
    """Passages that share the question's words but lack its value."""
    for hop, passages in _collection_hops(material):
        others = [passage for passage in passages if not contains(view_of(passage).text, hop.value or "")]
        yield Reading(hop.lookup.question, material.random.choice(_most_alike(hop, others)[:3]), None)


def _most_alike(hop: GoldHop, passages: list[Passage]) -> list[str]:
    wanted = terms(hop.lookup.question)
    return sorted((view_of(passage).text for passage in passages), key=lambda text: -len(wanted & terms(text)))


def _triples(material: Material) -> Iterator[Reading]:
    wordings = material.wordings()
    held_out = {row["_id"] for row in material.public("2wiki/train_pooled.jsonl.gz")}
    for row in material.public("2wiki/train.jsonl.gz"):
        if row["_id"] not in held_out:
            texts = {title: " ".join(lines) for title, lines in row["context"]}
            for hop in triple_hops(row, material, wordings):
                own = split_passages(hop.document, titled_text(hop.document, texts.get(hop.document, "")))
                yield from _positive(hop, own)
                other = material.random.choice([title for title in texts if title != hop.document])
                if material.random.random() < 0.2 and not contains(texts[other], hop.value or ""):
                    for passage in split_passages(other, titled_text(other, texts[other]))[:1]:
                        yield Reading(hop.lookup.question, view_of(passage).text, None)


def _squad(material: Material) -> Iterator[Reading]:
    """Keeps the base model's skill at other kinds of question."""
    for row in material.public("reading/squad2_train.jsonl.gz"):
        header = f"{row['title'].replace('_', ' ')}: "
        for question in row["qas"]:
            starts = [(len(header) + gold["answer_start"], len(gold["text"])) for gold in question["answers"]]
            span = (starts[0][0], sum(starts[0])) if starts else None
            yield Reading(question["question"], header + row["context"], span)
