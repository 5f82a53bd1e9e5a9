"""Whether answers follow corrections: python benchmarks/edits.py DATA/workplace"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from facthop import KnowledgeBase
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import exact_match
from facthop.formats.json_lines import read_rows


def main(data: Path, kb: KnowledgeBase) -> None:
    questions = {question.id: question for question in load_dataset(str(data / "questions.jsonl"), None, 0).questions}
    kb.add(data / "docs")
    before = {name: kb.ask(question.text, reasoner="lookup") for name, question in questions.items()}
    for names_old_value in (True, False):
        counts = dict.fromkeys(("edits", "right before", "then new", "then old", "restored by undo"), 0)
        for edit in read_rows(data / "edits.jsonl"):
            question = questions[str(edit["question_id"])]
            old = edit["old_value"] if names_old_value else None
            kb.set(edit["subject"], edit["relation"], edit["new_value"], replaces=old)
            after = kb.ask(question.text, reasoner="lookup").answer
            kb.undo()
            was_right = bool(exact_match(before[question.id].answer, question.answers))
            counts["edits"] += 1
            counts["right before"] += was_right
            counts["then new"] += was_right and bool(exact_match(after, [edit["new_answer"]]))
            counts["then old"] += was_right and bool(exact_match(after, question.answers))
            counts["restored by undo"] += kb.ask(question.text, reasoner="lookup").steps == before[question.id].steps
        print("with --replaces:" if names_old_value else "without:", counts)
    same = sum(
        kb.ask(question.text, reasoner="lookup").answers == before[name].answers for name, question in questions.items()
    )
    print(f"after all undoing, {same} of {len(questions)} answers are as before")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "base.db")) as base:
        main(Path(sys.argv[1]), base)
