"""Yes or no questions that people labelled: facts, rules applied to a case, and contracts."""

from collections.abc import Iterator

from facthop.models.ct2.answerer import NO_ANSWER, check_question, prompt_for
from facthop.text.words import terms, without_markup
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources

_LONGEST_TEXT = 900  # characters
_VERDICTS = {"Yes": "yes", "No": "no", "Entailment": "yes", "Contradiction": "no"}


def boolq(material: ExampleSources) -> Iterator[Pair]:
    for row in material.public("rules_and_dialogue/boolq/dev.jsonl.gz"):
        if len(row["passage"]) <= _LONGEST_TEXT:
            yield prompt_for(row["question"], [(row["title"], [row["passage"]])]), "yes" if row["answer"] else "no"


def sharc(material: ExampleSources) -> Iterator[Pair]:
    """The cases that a scenario alone decides, and those in which the rule has nothing to do with the question."""
    for name in ("sharc", "or_sharc"):
        for row in material.public(f"rules_and_dialogue/{name}/dev.jsonl.gz"):
            if not row["history"] and (row["answer"] == "Irrelevant" or row["answer"] in _VERDICTS):
                lines = [without_markup(line).strip("#* ") for line in row["snippet"].splitlines() if line.strip()]
                question = f"{row['scenario']} {row['question']}".strip()
                yield prompt_for(question, [("Rules", lines)]), _VERDICTS.get(row["answer"], NO_ANSWER)


def contract_nli(material: ExampleSources) -> Iterator[Pair]:
    """Each statement with its marked clauses. One that is not mentioned gets the clauses most like it."""
    for row in material.public("rules_and_dialogue/contractnli/dev.jsonl.gz"):
        clauses = [" ".join(row["text"][start:end].split()) for start, end in row["spans"]]
        for name, judged in row["annotation_sets"][0]["annotations"].items():
            statement = row["labels"][name]["hypothesis"]
            wanted = terms(statement)
            alike = sorted(range(len(clauses)), key=lambda place: -len(wanted & terms(clauses[place])))
            shown = [clauses[place] for place in sorted(judged["spans"] or alike[:2])]
            if sum(map(len, shown)) <= _LONGEST_TEXT:
                prompt = prompt_for(check_question(statement), [("Agreement", shown)])
                yield prompt, _VERDICTS.get(judged["choice"], NO_ANSWER)
