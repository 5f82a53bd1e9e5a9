"""The default answers and search on real documents, beside one call of untuned flan-t5-base.

python benchmarks/real_documents.py DATA WORK [blind]

With `blind`, it asks the blind test of benchmarks/data/blind in place of DATA/real, and prints only its totals.
It resumes.
"""

import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import holds_answer
from facthop.evaluate.predictions import read_predictions, rewrite
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row, read_rows

BLIND = Path(__file__).parent / "data" / "blind"
SCORES = ("right", "right_when_answered", "unknown_when_answerable", "unknown_when_unanswerable", "recall@5")


def unpacked(corpus: Path, work: Path) -> Path:
    """The blind questions hold only positions, so they are laid out beside their documents, with their quotes."""
    for path in sorted(BLIND.glob("*.jsonl")):
        texts = {row["path"]: row["text"] for row in read_rows(corpus / f"{path.stem}.jsonl.gz")}
        for name, text in texts.items():
            (file := work / path.stem / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        rows = read_rows(path)
        for row in rows:
            hops = row.pop("hops") if row["answer"] else ()
            row["supporting"] = [{"file": h["file"], "quote": texts[h["file"]][h["start"] : h["end"]]} for h in hops]
        rewrite(work / path.stem / "questions.jsonl", rows)
    return work


def details(answered: list[tuple[Question, Row]]) -> Iterator[str]:
    for name, chosen in (
        ("yes/no questions", [(q, row) for q, row in answered if q.type == "yesno"]),
        ("answers at 0.9 or more", [(q, row) for q, row in answered if row.get("confidence", 0) >= 0.9]),
    ):
        yield f"  {sum(holds_answer(row['answer'], q.answers) for q, row in chosen)} of {len(chosen)} {name} right"
    every, single = ([row["seconds"] for q, row in answered if kind in (None, q.type)] for kind in (None, "single"))
    yield f"  median {median(every):.2f} s a question, and {median(single):.2f} s for a single fact"


def main(data: str, work: str, blind: str = "") -> None:
    folder = unpacked(Path(data, "corpus"), Path(work, "blind")) if blind else Path(data, "real")
    systems = ["--reasoner", "auto", "--baseline", "rag-flan-t5", "--output", work, "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "facthop", "eval", folder, *systems], stdout=subprocess.PIPE, check=True
    )
    answered: defaultdict[str, list[tuple[Question, Row]]] = defaultdict(list)
    for report in map(json.loads, done.stdout.splitlines()):
        if report["dataset"] != str(folder):
            rows = read_predictions([Path(report["predictions"])])
            answered[report["system"]] += [(q, rows[q.id]) for q in load_dataset(report["dataset"], None, 0).questions]
        else:
            scores = {name: (round(report[name], 1), report["intervals"][name]) for name in SCORES}
            kinds = {kind: round(part["right"]) for kind, part in report["by_type"].items() if "right" in part}
            print(report["system"], scores, kinds, sep="\n  ")
            print(f"  {report['passage_characters']:.0f} characters a passage")
            print(*details(answered[report["system"]]), sep="\n")
            print(f"  {report['bad_citations']} of {report['citations']} citations bad")


if __name__ == "__main__":
    main(*sys.argv[1:])
