"""Notes of one to three plain statements, each with a question that it answers or narrowly does not."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from facthop.formats.json_lines import Row, read_rows
from facthop.text import Span, contains, locate
from facthop.train.sources import Material

_NOTES_A_RELATION = 60


class Note(NamedTuple):
    question: str
    title: str
    text: str
    answer: Span | None


def short_notes(material: Material) -> Iterator[Note]:
    rows = read_rows(material.recipe.examples / "statements.jsonl")
    names = {row["kind"]: row["names"].split("|") for row in rows if "kind" in row}
    relations = [row for row in rows if "says" in row]
    for relation in relations * _NOTES_A_RELATION:
        yield _note(relation, relations, names, material.random)


def _note(relation: Row, relations: list[Row], names: dict[str, list[str]], random: Random) -> Note:
    used: list[str] = []

    def name(kind: str) -> str:
        used.append(random.choice([option for option in names[kind] if option not in used]))
        return used[-1]

    def worded(forms: str, subject: str, value: str) -> str:
        text = random.choice(forms.split("|")).format(A=subject, B=value)
        return text[0].upper() + text[1:]

    subject, value = name(relation["from"]), name(relation["to"])
    siblings = [other for other in relations if other["from"] == relation["from"] and other is not relation]
    unstated, *stated = random.sample(siblings, min(len(siblings), 2))
    statement = worded(relation["says"], subject, value)
    asides = [worded(other["says"], subject, name(other["to"])) for other in stated]
    asides.append(worded(relation["says"], name(relation["from"]), name(relation["to"])))
    told = [statement, *random.sample(asides, min(len(asides), random.choice((0, 0, 1, 2))))]
    text = " ".join(random.sample(told, len(told)))
    title = random.choice([subject, *random.sample(names["title"], 2)])
    kind = random.choices(("value", "subject", "other subject", "other relation"), (11, 3, 3, 3))[0]
    if kind == "other subject" and not contains(text, stranger := name(relation["from"])):
        return Note(worded(relation["asks"], stranger, ""), title, text, None)
    if kind == "other relation":
        return Note(worded(unstated["asks"], subject, ""), title, text, None)
    is_backwards = kind == "subject" and "back_asks" in relation
    forms, answer = (relation["back_asks"], subject) if is_backwards else (relation["asks"], value)
    start, end = locate(statement, answer)[0]
    offset = text.index(statement)
    return Note(worded(forms, subject, value), title, text, (offset + start, offset + end))
