"""The default answers beside one call of flan-t5-base, how well confidence is calibrated, and a plot.

python benchmarks/answers.py DATA WORK [EVERY [SET...]]

Of the public sets it asks every EVERYth question, over the whole pool. It resumes. Needs matplotlib.
The real documents are measured by real_documents.py.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot

from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.predictions import read_predictions
from facthop.train.builtin.held_out_bases import is_right

ESTUARY = Path(__file__).parent / "data" / "estuary"
BINS = 10


def sets(data: Path, every: str) -> dict[str, list[Any]]:
    pooled = ["--guess", "--no-extract", "--shard", f"1/{every}"]
    return {
        "2Wiki": [data / "2wiki/dev.jsonl.gz", "--corpus", data / "2wiki/corpus.jsonl.gz", *pooled],
        "HotpotQA": [data / "hotpotqa/dev.jsonl.gz", *pooled],
        "MuSiQue": [data / "musique/dev.jsonl.gz", *pooled],
        "PopQA": [data / "popqa/popqa_hipporag2_1000.jsonl.gz", *pooled],
        "Workplace": [data / "workplace/questions.jsonl", "--corpus", data / "workplace/docs"],
        "Estuary": [ESTUARY / "questions.jsonl", "--corpus", ESTUARY / "docs"],
    }


def evaluate(arguments: list[Any], work: Path) -> list[dict[str, Any]]:
    systems = ["--reasoner", "auto", "--baseline", "rag-flan-t5", "--output", work, "--json"]
    command = [sys.executable, "-m", "facthop", "eval", *map(str, arguments + systems)]
    return list(map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-2:]))


def calibration(questions: Path, predictions: str) -> str:
    """The mean gap between confidence and the share that is right, over ten bins of the answers given."""
    rows = read_predictions([Path(predictions)])
    asked = [q for q in load_dataset(str(questions), None, 0).questions if rows.get(q.id, {}).get("answer")]
    confidence = np.array([rows[q.id]["confidence"] for q in asked])
    right = np.array([is_right(rows[q.id]["answer"], list(q.answers)) for q in asked])
    bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
    error = np.abs(np.bincount(bins, confidence - right)).sum() / len(asked)
    sure = right[confidence >= 0.8]
    return f"calibration error {100 * error:.1f}; of the {len(sure)} at 0.8 or more, {100 * sure.mean():.1f} right"


def plot(reports: dict[str, list[dict[str, Any]]], target: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(8.5, 3), layout="constrained")
    for place, (label, colour) in enumerate((("facthop", "#1f6f8b"), ("One call of flan-t5-base", "#c9cdd1"))):
        rows = [pair[place] for pair in reports.values()]
        spread = np.abs([np.subtract(row["intervals"]["right"], row["right"]) for row in rows]).T
        places, heights = np.arange(len(rows)) + 0.4 * place - 0.2, [row["right"] for row in rows]
        axes.bar_label(
            axes.bar(places, heights, 0.38, yerr=spread, label=label, color=colour, ecolor="#555"), fmt="%.0f"
        )
    axes.set(xticks=range(len(reports)), xticklabels=list(reports), ylabel="Right, with 95% interval", ylim=(0, 100))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2, loc="upper left")
    figure.savefig(target, dpi=120)


def main(data: str, work: str, every: str = "1", *names: str) -> None:
    reports = {}
    for name, arguments in sets(Path(data), every).items():
        if name in names or not names:
            reports[name] = evaluate(arguments, Path(work))
            for report in reports[name]:
                scores = {part: round(report[part], 1) for part in report["intervals"] if part != "seconds"}
                kinds = {kind: round(part["right"], 1) for kind, part in report["by_type"].items() if "right" in part}
                citations = f"{report['bad_citations']} of {report['citations']} citations bad"
                print(name, report["system"], scores, report["intervals"]["em"], kinds, citations)
            print(name, calibration(arguments[0], reports[name][0]["predictions"]))
    plot(reports, Path(work, "answers.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
