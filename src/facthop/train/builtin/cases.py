"""Labelled questions from every source in one shape: their hops, the passages of each, and passages that mislead."""

from collections.abc import Iterator
from dataclasses import dataclass

from facthop.formats.json_lines import Row
from facthop.ingest.names import names_in, unqualified
from facthop.plans import REFERENCE, Lookup, parse_plan
from facthop.records import Passage
from facthop.text.words import contains, key
from facthop.train.builtin import public_sets
from facthop.train.builtin.sources import ExampleSources, passages_of


@dataclass(frozen=True)
class GoldHop:
    """A lookup with its references filled in, its value if it has one, and the document to read."""

    lookup: Lookup
    value: str | None
    document: str


@dataclass(frozen=True)
class Case:
    """`evidence` names the documents that the question rests on; the answer stands in the last."""

    question: str
    answer: str | None
    hops: list[GoldHop]
    evidence: list[str]
    passages: list[Passage]

    def of(self, document: str) -> list[Passage]:
        return [passage for passage in self.passages if passage.document == document]


def written_hops(question: Row) -> Iterator[GoldHop]:
    values: list[str] = []
    hops = iter(question["hops"])
    for step in parse_plan(question["plan"]) or ():
        value, document = next(hops, (None, None)) if isinstance(step, Lookup) else ("", None)
        if isinstance(step, Lookup) and document:
            yield GoldHop(
                Lookup(step.relation, *(_filled(t, values) for t in (step.subject, step.question))), value, document
            )
        if value is None:
            return
        values.append(value)


def _filled(text: str, values: list[str]) -> str:
    return REFERENCE.sub(lambda match: values[int(match[1]) - 1], text)


def written_cases(material: ExampleSources) -> Iterator[Case]:
    for documents, questions in material.collections():
        passages = [passage for document in documents for passage in passages_of(document)]
        for row in questions:
            hops = list(written_hops(row))
            if hops and row.get("type") != "explanation":
                yield Case(row["question"], row["answer"], hops, [hop.document for hop in hops], passages)


def two_wiki_case(row: Row, material: ExampleSources, wordings: dict[str, Row]) -> Case:
    """Its hops are the gold triples whose subject is the title of a supporting paragraph."""
    titles, hops = list(dict.fromkeys(title for title, _ in row["supporting_facts"])), []
    for subject, relation, value in row["evidences"]:
        title = next((title for title in titles if key(title).startswith(key(subject))), None)
        if title and relation in wordings:
            question = material.random.choice(wordings[relation]["questions"]).replace("[X]", subject)
            hops.append(GoldHop(Lookup(wordings[relation]["relation"], subject, question), value, title))
    return Case(row["question"], row["answer"], hops, titles, _passages(public_sets.paragraphs(row)))


def musique_case(row: Row, plans: dict[str, str], wordings: dict[str, Row]) -> Case:
    """A hop is worded as its labelled plan words it, or else as the gold step does."""
    steps = row["question_decomposition"]
    values, plan = [step["answer"] for step in steps], parse_plan(plans.get(row["id"], "")) or ()
    named = [(f"{number}/{title}", text) for number, (title, text) in enumerate(public_sets.paragraphs(row))]
    evidence, hops = [named[step["paragraph_support_idx"]][0] for step in steps], []
    for place, step in enumerate(steps):
        subject, _, relation = _filled(step["question"], values).partition(" >> ")
        if len(plan) == len(steps) and isinstance(planned := plan[place], Lookup):
            lookup = Lookup(planned.relation, _filled(planned.subject, values), _filled(planned.question, values))
        elif relation in wordings:
            lookup = Lookup(relation, subject, wordings[relation]["questions"][0].replace("[X]", subject))
        elif not relation:
            lookup = Lookup(
                "answer", max((subject[a:b] for a, b in names_in(subject)), key=len, default=subject), subject
            )
        else:
            continue
        hops.append(GoldHop(lookup, step["answer"], evidence[place]))
    passages = [
        Passage(name, part.start, part.end, part.text, part.title)
        for name, text in named
        for part in public_sets.passages(name.partition("/")[2], text)
    ]
    return Case(row["question"], row["answer"], hops, evidence, passages)


def hotpotqa_case(row: Row, plans: dict[str, str]) -> Case:
    """It has no gold steps. Where one paragraph names the one with the answer, that name is the first value."""
    texts, answer = dict(public_sets.paragraphs(row)), row["answer"]
    titles = [title for title in dict.fromkeys(title for title, _ in row["supporting_facts"]) if title in texts]
    titles.sort(key=lambda title: contains(texts[title], answer))
    lookups = [step for step in parse_plan(plans.get(row["_id"], "")) or () if isinstance(step, Lookup)]
    hops, bridge = [], unqualified(titles[-1])
    is_bridged = contains(texts[titles[0]], bridge) and not contains(texts[titles[0]], answer)
    if row["type"] == "bridge" and len(lookups) == 2 and is_bridged and not contains(row["question"], bridge):
        last = Lookup(lookups[1].relation, *(_filled(t, [bridge]) for t in (lookups[1].subject, lookups[1].question)))
        hops = [GoldHop(lookups[0], bridge, titles[0]), GoldHop(last, answer, titles[-1])]
    return Case(row["question"], answer, hops, titles, _passages(list(texts.items())))


def _passages(paragraphs: list[tuple[str, str]]) -> list[Passage]:
    return [passage for title, text in paragraphs for passage in public_sets.passages(title, text)]
