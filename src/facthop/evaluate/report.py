"""Sums up predictions. Every question counts: one with no prediction, or a failed one, is wrong."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from facthop.evaluate.metrics import (
    evidence_recall,
    exact_match,
    f1,
    filtered_ranks,
    holds_answer,
    interval,
    quote_recall,
    recall,
    set_scores,
)
from facthop.evaluate.questions import Question
from facthop.formats.json_lines import Row
from facthop.text.words import contains


def summarise(questions: Sequence[Question], predictions: Mapping[str, Row], k: int, seed: int) -> Row:
    rows = [predictions.get(question.id, {"error": "no prediction"}) for question in questions]
    depths = sorted({min(2, k), k}) if any("results" in row for row in rows) else []
    is_search = bool(depths) and not any("answer" in row for row in rows)
    scores = [
        _search_scores(question, row, depths, is_search) | ({} if is_search else _answer_scores(question, row))
        for question, row in zip(questions, rows, strict=True)
    ]
    if not is_search:
        _add_case_scores(questions, scores)
    by_type = defaultdict(list)
    for question, score in zip(questions, scores, strict=True):
        by_type[question.type].append(score)
    return {
        **means(scores, seed),
        "failed": sum(bool(row.get("error")) for row in rows),
        **{name: sum(row.get(name, 0) for row in rows) for name in ("citations", "bad_citations")},
        "by_type": {kind: means(by_type[kind], seed) for kind in sorted(by_type)},
    }


def _search_scores(question: Question, row: Row, depths: list[int], is_search: bool) -> dict[str, float]:
    scores, results = {"seconds": float(row["seconds"])} if "seconds" in row else {}, row.get("results", [])
    if question.quotes and depths:
        lengths = {"passage_characters": fmean(len(r["text"]) for r in results[: depths[-1]])} if results else {}
        return scores | lengths | {f"recall@{n}": 100 * quote_recall(results[:n], question.quotes) for n in depths}
    if question.evidence:
        return scores | {f"evidence_recall@{n}": 100 * evidence_recall(results[:n], question.evidence) for n in depths}
    if not question.supporting or not (question.answers or question.is_for_search):
        return scores
    scores |= {f"recall@{depth}": 100 * recall(results, question.supporting, depth) for depth in depths}
    if is_search:
        ranks = filtered_ranks(results, question.supporting)
        scores |= {f"hits@{depth}": 100 * fmean(rank <= depth for rank in ranks) for depth in depths}
        scores["mrr"] = 100 * fmean(1 / rank for rank in ranks)
    return scores


def _answer_scores(question: Question, row: Row) -> dict[str, float]:
    answer = None if row.get("answer") is None else str(row["answer"])
    abstained = 100.0 * (answer is None and not row.get("error"))
    if question.answer_sets:
        named = [str(name) for name in row.get("answers") or ([] if answer is None else [answer])]
        by_set = set_scores(named, [str(node) for node in row.get("nodes", ())], question.answer_sets)
        return {name: 100 * score * (not row.get("error")) for name, score in by_set.items()} | {"unknown": abstained}
    if question.is_for_search:
        return {}
    exact, right = 100 * exact_match(answer, question.answers), 100.0 * holds_answer(answer, question.answers)
    given = {} if answer is None else {"em_when_answered": exact, "right_when_answered": right}
    if not question.answers:
        return given | {"unknown_when_unanswerable": abstained}
    scores = given | {"em": exact, "right": right, "f1": 100 * f1(answer, question.answers)}
    if question.type == "explanation":
        scores["has_answer"] = 100.0 * any(contains(answer or "", gold) for gold in question.answers)
    if row.get("topics") and row.get("reasoner") == "agent" and not question.supporting:
        scores["em_when_linked"] = scores["em"]
    if "grounded" in row:
        scores["grounded"] = 100.0 * bool(row["grounded"])
    if question.case and "grounded" not in row:
        before = row.get("answer_before")
        scores["em_before"] = 100 * exact_match(None if before is None else str(before), question.case.answers_before)
    return scores | {"unknown_when_answerable": abstained}


def _add_case_scores(questions: Sequence[Question], scores: list[dict[str, float]]) -> None:
    """Gives each editing case's first question the case's score. MQuAKE counts a case as right if any of its wordings
    is."""
    first: dict[str, dict[str, float]] = {}
    for question, score in zip(questions, scores, strict=True):
        for name in ("em", "em_before") if question.case else ():
            if name not in score:
                continue
            carrier = first.setdefault(question.unit, score)
            carrier[f"case_{name}"] = max(carrier.get(f"case_{name}", 0), score[name])


def means(scores: list[dict[str, float]], seed: int) -> Row:
    names = sorted({name for score in scores for name in score})
    columns = {name: [score[name] for score in scores if name in score] for name in names}
    return {
        "questions": len(scores),
        "answerable": len(columns.get("em", ())) + len(columns.get("exact_set", ())),
        **{name: round(sum(column) / len(column), 3) for name, column in columns.items()},
        "intervals": {name: [round(end, 3) for end in interval(column, seed)] for name, column in columns.items()},
    }
