"""Notes of one to three plain statements, each with a question that it answers or narrowly does not."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from facthop.formats.json_lines import Row, read_rows
from facthop.text.words import contains
from facthop.train.builtin.sources import ExampleSources

_NOTES_A_RELATION = 60
_KINDS = {"value": 8, "subject": 2, "other subject": 2, "other relation": 5, "unlinked": 3}
_ALIKE = 0.85  # the share of near misses that ask for the kind of value that the note has


class Note(NamedTuple):
    question: str
    title: str
    text: str
    answer: str | None


def short_notes(material: ExampleSources) -> Iterator[Note]:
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
    alike = [other for other in siblings if other["to"] == relation["to"] or other["asks"][:6] == relation["asks"][:6]]
    unstated = random.choice(alike if alike and random.random() < _ALIKE else siblings)
    stated = [other for other in random.sample(siblings, 1) if other is not unstated]
    statement = worded(relation["says"], subject, value)
    asides = [worded(other["says"], subject, name(other["to"])) for other in stated]
    asides.append(worded(relation["says"], name(relation["from"]), name(relation["to"])))
    told = [statement, *random.sample(asides, min(len(asides), random.choice((0, 0, 1, 2))))]
    text = " ".join(random.sample(told, len(told)))
    title = random.choice([subject, *random.sample(names["title"], 2)])
    kind = random.choices(list(_KINDS), list(_KINDS.values()))[0]
    if kind == "unlinked":  # the note names the subject, and something of the kind asked for, but does not link them
        other = random.choice([row for row in relations if unstated["to"] == row["from"] != unstated["from"]] or [None])
        text += f" {worded(other['says'], name(other['from']), name(other['to']))}" if other else ""
    if kind == "other subject" and not contains(text, stranger := name(relation["from"])):
        return Note(worded(relation["asks"], stranger, ""), title, text, None)
    if kind in ("other relation", "unlinked"):
        return Note(worded(unstated["asks"], subject, ""), title, text, None)
    is_backwards = kind == "subject" and "back_asks" in relation
    forms, answer = (relation["back_asks"], subject) if is_backwards else (relation["asks"], value)
    return Note(worded(forms, subject, value), title, text, answer)
