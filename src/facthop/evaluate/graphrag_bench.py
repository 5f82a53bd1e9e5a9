"""GraphRAG-Bench: what each type of question asks for, and the layouts that its own tools score."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row
from facthop.methods.g_reasoner.answering import Task

_COMPUTER_SCIENCE = re.compile(r"(FB|MC|MS|OE|TF)[-_](\d+)")
_TASKS = {
    "Fact Retrieval": Task("State the fact in one sentence.", 256, "The owner of Vale Dairy lives in Ely."),
    "Complex Reasoning": Task("Answer in one or two sentences that join the facts on which it rests.", 384, None),
    "Contextual Summarize": Task("Sum up in one paragraph all that the documents say about it.", 640, None),
    "Creative Generation": Task("Write the piece that is asked for, true to the documents' facts.", 896, None),
    "FB": Task("Give only the words that fill the blank.", 256, None),
    "MC": Task("Give only the letter of the one right option.", 256, None),
    "MS": Task("Give only the letters of all the right options.", 256, None),
    "TF": Task('Give only "True" or "False".', 256, None),
    "OE": Task("Answer in a short paragraph.", 512, None),
}


def task_of(question: Question) -> Task:
    """The task of the question's type, or a short answer for a question of another data set."""
    match = _COMPUTER_SCIENCE.fullmatch(question.id)
    return _TASKS.get(match[1] if match else question.type, Task())


def write_layouts(questions: Sequence[Question], predictions: Mapping[str, Row], beside: Path) -> list[Path]:
    """The files written: none for another data set."""
    files: defaultdict[Path, dict[str, Row]] = defaultdict(dict)
    listed = []
    for question in questions:
        row = predictions.get(question.id, {})
        answer = "; ".join(row.get("answers") or [row.get("answer") or ""])
        if match := _COMPUTER_SCIENCE.fullmatch(question.id):
            quotes = (step["source"]["quote"] for step in row.get("steps", ()) if step["source"])
            reasons = row.get("rationale") or " ".join(quotes)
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
