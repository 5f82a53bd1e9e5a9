"""Writes predictions in the layouts that GraphRAG-Bench's own tools score."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row

_COMPUTER_SCIENCE = re.compile(r"(FB|MC|MS|OE|TF)[-_](\d+)")


def write_layouts(questions: Sequence[Question], predictions: Mapping[str, Row], beside: Path) -> list[Path]:
    """The files written: none for another data set."""
    files: defaultdict[Path, dict[str, Row]] = defaultdict(dict)
    listed = []
    for question in questions:
        row = predictions.get(question.id, {})
        answer = "; ".join(row.get("answers") or [row.get("answer") or ""])
        if match := _COMPUTER_SCIENCE.fullmatch(question.id):
            reasons = " ".join(step["source"]["quote"] for step in row.get("steps", ()) if step["source"])
            path = beside.with_suffix("") / f"GraphRAG-Bench_{match[1]}.json"
            files[path][match[2]] = {"prediction": f"RATIONALE: {reasons}\nANSWER: {answer}"}
        elif question.source:
            listed.append(
                {
                    **{name: question.record.get(name) for name in ("id", "question", "source", "evidence")},
                    "question_type": question.type,
                    "context": [result["text"] for result in row.get("results", ())],
                    "generated_answer": answer,
                    "ground_truth": question.record.get("answer"),
                }
            )
    written = {**files, **({beside.with_suffix(".graphrag-bench.json"): listed} if listed else {})}
    for path, content in written.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(content, indent=1), encoding="utf-8")
    return list(written)
