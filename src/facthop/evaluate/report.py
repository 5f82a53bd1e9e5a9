"""Sums up predictions. Every question counts: one with no prediction, or a failed one, is wrong."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from facthop.evaluate.metrics import exact_match, f1, interval, recall
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row


def summarise(questions: Sequence[Question], predictions: Mapping[str, Row], k: int, seed: int) -> Row:
    rows = [predictions.get(question.id, {"error": "no prediction"}) for question in questions]
    depths = sorted({min(2, k), k}) if any("results" in row for row in rows) else []
    scores = [_scores(question, row, depths) for question, row in zip(questions, rows, strict=True)]
    _add_case_scores(questions, scores)
    by_type = defaultdict(list)
    for question, score in zip(questions, scores, strict=True):
        by_type[question.type].append(score)
    return {
        **_means(scores, seed),
        "failed": sum("error" in row for row in rows),
        **{name: sum(row.get(name, 0) for row in rows) for name in ("citations", "bad_citations")},
        "by_type": {kind: _means(by_type[kind], seed) for kind in sorted(by_type)},
    }


def _scores(question: Question, row: Row, depths: list[int]) -> dict[str, float]:
    answer = None if row.get("answer") is None else str(row["answer"])
    abstained = 100.0 * (answer is None and "error" not in row)
    scores = {"seconds": float(row["seconds"])} if "seconds" in row else {}
    if not question.answers:
        return scores | {"unknown_when_unanswerable": abstained}
    scores |= {"em": 100 * exact_match(answer, question.answers), "f1": 100 * f1(answer, question.answers)}
    if question.case:
        before = row.get("answer_before")
        scores["em_before"] = 100 * exact_match(None if before is None else str(before), question.case.answers_before)
    for depth in depths if question.supporting else ():
        scores[f"recall@{depth}"] = 100 * recall(row.get("results", []), question.supporting, depth)
    return scores | {"unknown_when_answerable": abstained}


def _add_case_scores(questions: Sequence[Question], scores: list[dict[str, float]]) -> None:
    """MQuAKE counts a case as right if any of its wordings is. The case's first question carries that score."""
    first: dict[str, dict[str, float]] = {}
    for question, score in zip(questions, scores, strict=True):
        for name in ("em", "em_before") if question.case else ():
            carrier = first.setdefault(question.unit, score)
            carrier[f"case_{name}"] = max(carrier.get(f"case_{name}", 0), score[name])


def _means(scores: list[dict[str, float]], seed: int) -> Row:
    names = sorted({name for score in scores for name in score})
    columns = {name: [score[name] for score in scores if name in score] for name in names}
    return {
        "questions": len(scores),
        "answerable": len(columns.get("em", ())),
        **{name: round(sum(column) / len(column), 3) for name, column in columns.items()},
        "intervals": {name: [round(end, 3) for end in interval(column, seed)] for name, column in columns.items()},
    }
