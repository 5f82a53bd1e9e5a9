"""Scores of one prediction, as HotpotQA defines them, and intervals for their means."""

import math
import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

from facthop.evaluate.questions import AnswerSets, Paragraph
from facthop.formats.json_lines import Row
from facthop.text.words import terms

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ALL_OR_NOTHING = ("yes", "no", "noanswer")
_RESAMPLES = 1000
_SHORTEST_LINE = 12  # characters


def normalise(text: str) -> str:
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split())


def exact_match(answer: str | None, golds: Sequence[str]) -> float:
    return float(answer is not None and normalise(answer) in map(normalise, golds))


def holds_answer(answer: str | None, golds: Sequence[str]) -> bool:
    """Whether it has a gold answer's words together, and at most three more. A yes or a no must be just that."""
    given = normalise(answer or "")
    return any(
        given == gold
        if gold in _ALL_OR_NOTHING
        else f" {gold} " in f" {given} " and given.count(" ") <= gold.count(" ") + 3
        for gold in filter(None, map(normalise, golds))
    )


def f1(answer: str | None, golds: Sequence[str]) -> float:
    return 0.0 if answer is None else max(_f1(normalise(answer), normalise(gold)) for gold in golds)


def _f1(answer: str, gold: str) -> float:
    if answer == gold:
        return 1.0
    if answer in _ALL_OR_NOTHING or gold in _ALL_OR_NOTHING:
        return 0.0
    shared = (Counter(answer.split()) & Counter(gold.split())).total()
    return 2 * shared / (len(answer.split()) + len(gold.split()))


def set_scores(answers: Sequence[str], nodes: Sequence[str], golds: AnswerSets) -> dict[str, float]:
    """Hits@1, F1 and exact match against the accepted set that fits best. A member is known by its name or node.

    KG-Agent's Hits@1 draws one of the answers at random, so on average it is their precision.
    """
    ids = nodes if len(nodes) == len(answers) else answers
    given = [{name, node, re.sub(r" \(Q\d+\)$", "", name)} for name, node in zip(answers, ids, strict=True)]
    said, scores = {name.casefold() for names in given for name in names}, []
    for members in golds:
        wanted = {name.casefold() for names in members for name in names}
        right = sum(any(name.casefold() in wanted for name in names) for names in given)
        found = sum(any(name.casefold() in said for name in names) for names in members)
        precision = right / len(given) if given else float(not members)
        recalled = found / len(members) if members else float(not given)
        scores.append((2 * precision * recalled / (precision + recalled or 1), precision))
    best, precision = max(scores, default=(0.0, 0.0))
    return {"hits@1": precision, "set_f1": best, "exact_set": float(best == 1)}


def top_documents(results: Sequence[Row], k: int) -> list[Row]:
    """The results that lie in the first `k` distinct documents. A pooled paragraph is one document."""
    documents = list(dict.fromkeys(result["document"] for result in results))[:k]
    return [result for result in results if result["document"] in documents]


def recall(results: Sequence[Row], supporting: Sequence[Paragraph], k: int) -> float:
    top = top_documents(results, k)
    return sum(any(is_from(result, gold) for result in top) for gold in supporting) / len(supporting)


def filtered_ranks(results: Sequence[Row], supporting: Sequence[Paragraph]) -> list[float]:
    """Each supporting document's rank once the other supporting ones are taken out; infinite if it is not listed."""
    ranks, others = dict.fromkeys(supporting, math.inf), 0
    for document in dict.fromkeys(result["document"] for result in results):
        own = [result for result in results if result["document"] == document]
        found = [gold for gold in supporting if any(is_from(result, gold) for result in own)]
        ranks |= {gold: min(ranks[gold], others + 1) for gold in found}
        others += not found
    return list(ranks.values())


def quote_recall(results: Sequence[Row], quotes: Sequence[tuple[str, str]]) -> float:
    """The share of the quotes that some passage of their file holds. One that runs over several lines may be cut
    between passages, so one of its longer lines will do."""

    def is_found(file: str, quote: str) -> bool:
        parts = [quote, *(line for line in quote.splitlines() if len(line.strip()) >= _SHORTEST_LINE)]
        own = (result["text"] for result in results if f"/{result['document']}".endswith(f"/{file}"))
        return any(part.strip() in text for text in own for part in parts)

    return sum(is_found(*quote) for quote in quotes) / len(quotes)


def evidence_recall(results: Sequence[Row], evidence: Sequence[str]) -> float:
    """The share of the statements of which some one passage has two thirds of the words. It needs no judge."""
    passages = [terms(result["text"]) for result in results]
    statements = [terms(statement) for statement in evidence]
    return sum(any(3 * len(s & p) >= 2 * len(s) for p in passages) for s in statements) / len(statements)


def is_from(result: Row, gold: Paragraph) -> bool:
    """Whether the result lies in the gold paragraph. Titles repeat, so the words must match too where the data set
    gives them."""
    name = given_name(result["document"])
    is_named = name == gold.title or (gold.text is None and name.endswith(f"/{gold.title}"))
    return is_named and (gold.text is None or "".join(result["text"].split()) in "".join(gold.text.split()))


def given_name(document: str) -> str:
    """A document's name without the suffix that a repeated title gets."""
    return re.sub(r" #[0-9a-f]{8,}$", "", document)


def interval(scores: Sequence[float], seed: int) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean."""
    values, rng = np.array(scores), np.random.default_rng(seed)
    means = [rng.choice(values, len(values)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)
