"""Short examples, which cost little to learn from: near misses in pairs, sameness, and follow-ups."""

from collections.abc import Iterator

from facthop.formats.json_lines import read_rows
from facthop.models.ct2.answerer import NO_ANSWER, follow_up_prompt, prompt_for, same_prompt
from facthop.train.builtin.notes import short_notes
from facthop.train.builtin.planner_examples import Pair
from facthop.train.builtin.sources import ExampleSources

_LONGEST_REWRITE = 16  # words


def notes(material: ExampleSources) -> Iterator[Pair]:
    for row in read_rows(material.recipe.examples / "notes.jsonl"):
        for question, answer in row["questions"]:
            passages = material.random.sample(row["passages"], len(row["passages"]))
            yield prompt_for(question, [(header, [text]) for header, text in passages]), answer or NO_ANSWER


def statements(material: ExampleSources) -> Iterator[Pair]:
    for note in short_notes(material):
        yield prompt_for(note.question, [(note.title, [note.text])]), note.answer or NO_ANSWER


def same_values(material: ExampleSources) -> Iterator[Pair]:
    for row in read_rows(material.recipe.examples / "same.jsonl"):
        yield same_prompt(*material.random.sample([row["one"], row["other"]], 2)), "yes" if row["same"] else "no"


def follow_ups(material: ExampleSources) -> Iterator[Pair]:
    folder = material.recipe.examples
    for path in [folder / "follow-ups.jsonl", *sorted((folder / "corpus").glob("*.jsonl"))]:
        for row in read_rows(path):
            if row.get("history"):
                turns = [(turn["question"], turn["answer"]) for turn in row["history"]]
                yield follow_up_prompt(turns, row["question"]), row["standalone"]


def canard(material: ExampleSources) -> Iterator[Pair]:
    """Its history opens with an article's title and section, and only a question that names the article keeps it."""
    for row in material.public("rules_and_dialogue/canard/dev.jsonl.gz"):
        title, _, *said = row["History"]
        turns = list(zip(said[::2], said[1::2], strict=False))[-1:]
        if turns and len(row["Rewrite"].split()) <= _LONGEST_REWRITE:
            yield follow_up_prompt([(f"Tell me about {title}.", None), *turns], row["Question"]), row["Rewrite"]
