"""Whether GRPO improves a small pretrained model on real multi-hop questions, over its supervised start.

    python benchmarks/kbevo_wikipedia.py DATA WORK GRPO_RECIPE

Needs the `train` extra. It trains on HotpotQA's and 2WikiMultiHopQA's train files, and measures on their dev files with
the gold passages pooled. Run it again to resume. Each GRPO recipe has its own folder in WORK, and they share SFT's.
"""

import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from facthop.evaluate import kbevo, predictions
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import f1, interval
from facthop.evaluate.questions import Paragraph, Question
from facthop.evaluate.run import Settings
from facthop.formats.graphs import Graph, write_graph
from facthop.formats.json_lines import Row, read_rows
from facthop.methods.kbevo.index import with_cache
from facthop.models import hub
from facthop.models.registry import Models
from facthop.train.kbevo.examples import write_trajectories
from facthop.train.kbevo.grpo import train_grpo
from facthop.train.kbevo.loop import HISTORY
from facthop.train.kbevo.recipe import GrpoRecipe, Place, SftRecipe, load_recipe
from facthop.train.kbevo.sft import train_sft
from facthop.train.kbevo.tasks import load_tasks
from facthop.train.kbevo.teacher import gold_examples

RECIPES = Path(__file__).parents[1] / "recipes"
SETS = ("hotpotqa", "2wiki")
QUESTIONS = 300  # of each dev file
LONGEST = 1500  # characters of a training question's passages; the dev questions may have any number
COMPARISONS = {  # whether GRPO's model builds its own base, and whether the second phase is greedy
    "both phases sampled, as in the paper": (True, False),
    "a greedy second phase": (True, True),
    "GRPO's second phase on SFT's base": (False, False),
}


def quiet(*_: object) -> None:
    pass


def as_row(question: Question) -> Row:
    paragraphs = [{"title": p.title, "text": p.text, "is_supporting": True} for p in question.supporting]
    about = {"id": question.id, "type": question.type, "question": question.text, "answer": question.answers[0]}
    return about | {"paragraphs": paragraphs}


def prepare(data: Path, work: Path) -> None:
    """Writes the examples, the fixed base, and the questions with their gold passages alone."""
    training = [q for name in SETS for q in load_dataset(str(data / name / "train.jsonl.gz"), None, 0).questions]
    short = (q for q in training if sum(len(p.text or "") for p in q.supporting) <= LONGEST)
    predictions.rewrite(work / "train.jsonl", map(as_row, short))
    rows, labels = {q.id: as_row(q) for q in training}, read_rows(RECIPES / "data/two-phase.jsonl")
    predictions.rewrite(work / "labelled.jsonl", (rows[label["id"]] | label for label in labels))
    triples = {q.id: q.record["evidences"] for q in training if q.record.get("evidences")}
    triples |= {label["id"]: label["triples"] for label in labels if label["evidences"]}
    predictions.rewrite(work / "reachable.jsonl", (rows[name] for name in triples))
    write_graph(work / "train-triples.json", "kbevo", Graph([tuple(t) for own in triples.values() for t in own]))
    texts = {row["title"]: row["text"] for row in read_rows(data / "2wiki/corpus.jsonl.gz")}
    for name in SETS:
        questions = load_dataset(str(data / name / "dev.jsonl.gz"), QUESTIONS, 0).questions
        whole = [tuple(Paragraph(p.title, p.text or texts[p.title]) for p in q.supporting) for q in questions]
        rows_of_set = (as_row(replace(q, supporting=own)) for q, own in zip(questions, whole, strict=True))
        predictions.rewrite(work / f"{name}.jsonl", rows_of_set)
    embed = with_cache(Models().encoder(hub.ENCODER.name).encode)
    write_trajectories(work / "trajectories.json", gold_examples([work / "labelled.jsonl"], None, embed, quiet))


def train(work: Path, grpo: Path) -> None:
    if not (work / "sft" / HISTORY).exists():
        recipe = load_recipe(SftRecipe, RECIPES / "kbevo/cpu/wikipedia-sft.toml")
        print(train_sft(recipe, Place(work / "sft", work)))
    if not (work / grpo.stem / HISTORY).exists():
        recipe = load_recipe(GrpoRecipe, grpo)
        tasks = load_tasks(str(work / recipe.questions), None, quiet)
        print(train_grpo(replace(recipe, model=str(work / "sft")), Place(work / grpo.stem, work), tasks))


def measure(work: Path, name: str, builder: str, reasoner: str, *, greedy: bool = False) -> list[float]:
    """Prints the figures on one set, and returns each question's F1. The first phase is always sampled."""
    models = {"model": str(work / reasoner), "base_url": None}
    settings = Settings((), work / "eval", Path(), (), models, True, False, 5, 0, (1, 1), ())
    data, protocol = load_dataset(str(work / f"{name}.jsonl"), None, 0), kbevo.Protocol(str(work / builder), True)
    report = kbevo.evaluate(data, settings, protocol, quiet)
    figures = {figure: report["base"][figure] for figure in ("triples", "answer_within_4_hops")}
    if greedy:
        report = kbevo.evaluate(data, settings, kbevo.Protocol(report["triples_file"], greedy=True), quiet)
    figures |= {figure: report[figure] for figure in ("em", "f1", "grounded")}
    figures |= {kind: own["f1"] for kind, own in report["by_type"].items()}
    shown = ", ".join(f"{figure} {value:.1f}" for figure, value in figures.items())
    print(f"  {name}, builder {builder}, reasoner {reasoner}: {shown}", flush=True)
    rows = predictions.read_predictions([Path(report["predictions"])])
    return [100 * f1(rows[question.id]["answer"], question.answers) for question in data.questions]


def main(data: Path, work: Path, grpo: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    if not (work / "trajectories.json").exists():
        prepare(data, work)
    train(work, grpo)
    for title, (builds, greedy) in COMPARISONS.items():
        print(title)
        gains: dict[str, list[float]] = {}
        for name in SETS:
            before = measure(work, name, "sft", "sft", greedy=greedy)
            after = measure(work, name, grpo.stem if builds else "sft", grpo.stem, greedy=greedy)
            gains[name] = [new - old for old, new in zip(before, after, strict=True)]
        gains["both"] = [gain for name in SETS for gain in gains[name]]
        for name, own in gains.items():
            low, high = interval(own, 0)
            print(f"  {name}: F1 gains {fmean(own):.1f} ({low:.1f} to {high:.1f}) on {len(own)} questions")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
