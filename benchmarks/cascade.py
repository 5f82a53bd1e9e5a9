"""Whether a larger reader helps where the built-in policy is in doubt: untuned flan-t5-large reads those questions.

python benchmarks/cascade.py RUNS [COUNT]

RUNS is the output folder of the calibrator's recipe, whose held-out questions and bases this uses.
"""

import sys
from pathlib import Path

from facthop import KnowledgeBase
from facthop.answering.lookup.calibrator import FILE, Calibrator, logistic
from facthop.edits.arbiter import agree
from facthop.edits.overlay import excerpt_of
from facthop.evaluate.metrics import holds_answer
from facthop.evaluate.run import digest
from facthop.formats.json_lines import read_rows
from facthop.models import hub
from facthop.models.ct2.answerer import T5Answerer, fitting
from facthop.models.ct2.cache import prepare

HELD_OUT = Path(__file__).parents[1] / "recipes/data/corpus/held-out"
DOUBT = 0.3, 0.7


def main(runs: str, count: str = "1000") -> None:
    calibrator, saved, doubtful = Calibrator.load(Path(runs, FILE)), Path(runs, "calibrator-data"), []
    for path in sorted(HELD_OUT.glob("*.jsonl")):
        labels = {row.get("standalone") or row["question"]: row for row in read_rows(path)}
        kb = KnowledgeBase(next(saved.glob(f"{path.stem}-*/base.db")))
        for row in read_rows(next(saved.glob(f"{path.stem}-*.jsonl"))):
            weighed = ((logistic(calibrator.weights, c["features"]), c["value"]) for c in row["candidates"])
            confidence, value = max(weighed, default=(0, ""))
            label = labels[row["question"]]
            if DOUBT[0] <= confidence < DOUBT[1]:
                golds = [label["answer"], *label["answer_aliases"]] if label["answer"] else []
                doubtful.append((row["question"], golds, confidence, value, kb))
    large = T5Answerer(prepare(hub.Checkpoint("google/flan-t5-large")))
    given: dict[str, list[bool]] = {"alone": [], "where both agree": [], "the large one's answer": []}
    for question, golds, confidence, value, kb in sorted(doubtful, key=lambda row: digest(row[0]))[: int(count)]:
        excerpts = [excerpt_of(hit.passage) for hit in kb.search(question, k=6)]
        outputs = large.read(question, [excerpts[place] for place in fitting(excerpts)])
        other = next((text for text, probability in outputs.answers if probability > outputs.no_answer), "")
        choices = (value * (confidence >= calibrator.threshold), value * bool(other and agree(other, value)), other)
        for results, answer in zip(given.values(), choices, strict=True):
            results += [holds_answer(answer, golds)] if answer else []
    print(f"{min(len(doubtful), int(count))} of {len(doubtful)} questions in doubt")
    for name, results in given.items():
        print(f"{name}: {sum(results)} right, {len(results) - sum(results)} wrong")


if __name__ == "__main__":
    main(*sys.argv[1:])
