"""Notes on who holds a role, in pairs: held or not, this role or another, stated by a document or by an edit."""

from collections.abc import Iterator
from random import Random

from facthop.edits.overlay import FACTS
from facthop.formats.json_lines import Row, read_rows
from facthop.models.ct2.answerer import NO_ANSWER, prompt_for
from facthop.models.protocols import Excerpt
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources

_NOTES = 500
_ASKS = ("Who is the {R} of {A}?", "who's {A}'s {R}", "Who is {R} of {A}?")
_KINDS = {"not held": 6, "held": 3, "asked about": 2, "second hop": 3, "other role": 3, "edit": 1, "other edit": 2}


def role_notes(material: ExampleSources) -> Iterator[Pair]:
    [roles, *wordings] = read_rows(material.recipe.examples / "roles.jsonl")
    kinds = (row for row in read_rows(material.recipe.examples / "statements.jsonl") if "kind" in row)
    names = {row["kind"]: row["names"].split("|") for row in kinds} | {"role": roles["roles"].split("|")}
    return (_note(names, wordings, material.random) for _ in range(_NOTES))


def _note(names: dict[str, list[str]], wordings: list[Row], random: Random) -> Pair:
    (person, other), (body, another), (role, unstated), (town, title) = (
        random.sample(names["person"], 2),
        random.sample(names["firm"], 2),
        random.sample(names["role"], 2),
        (random.choice(names["town"]), random.choice(names["title"])),
    )
    [kind] = random.choices(list(_KINDS), list(_KINDS.values()))
    wording = random.choice([row for row in wordings if ("asks" in row) == (kind in ("not held", "asked about"))])
    excerpts: list[Excerpt] = [(title, [wording["says"].format(A=body, B=person, R=role)])]
    question, answer = random.choice(_ASKS), NO_ANSWER if kind == "not held" else person
    if kind == "asked about":
        question = random.choice(wording["asks"].split("|"))
    elif kind in ("second hop", "other role"):
        excerpts.insert(random.randrange(2), (person, [f"{person} was born in {town}."]))
        question, answer = "Where was the {R} of {A} born?", town if kind == "second hop" else NO_ANSWER
    elif kind in ("edit", "other edit"):
        excerpts.insert(0, (FACTS, [f"{body if kind == 'edit' else another}, {role}: {other}."]))
        answer = other if kind == "edit" else person
    return prompt_for(question.format(A=body, R=unstated if kind == "other role" else role), excerpts), answer
