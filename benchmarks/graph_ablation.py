"""What each part of the default retriever adds to recall@5.

    python benchmarks/graph_ablation.py QUESTIONS BASE [WORDS]

BASE is the base.db that `facthop eval` built for those questions. WORDS picks the rows whose names have them.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from facthop.edits.log import EditLog
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import recall
from facthop.evaluate.questions import Question
from facthop.methods.g_reasoner.network.checkpoint import load_network
from facthop.models import hub
from facthop.models.registry import Models
from facthop.retrieval.graph_retriever import NeighbourhoodRetriever, SearchBudget
from facthop.retrieval.graph_view import GraphView
from facthop.store.store import Store

EFFORTS = {
    "one round, no links, no reranker": SearchBudget(rounds=1, reach=0),
    "one round, no reranker": SearchBudget(rounds=1),
    "two rounds, no reranker": SearchBudget(reranked=0),
    "two rounds, no links": SearchBudget(reach=0),
    "default": SearchBudget(),
    "twice the seeds, four times the reach": SearchBudget(seeds=12, reach=200),
}


class RememberingRanker:
    def __init__(self, models: Models) -> None:
        self._score = cache(lambda question, context: models.ranker.score(question, [context])[0])

    def score(self, question: str, contexts: Sequence[str]) -> list[float]:
        return [self._score(question, context) for context in contexts]


def main(questions: str, base: str, words: str = "") -> None:
    store, models = Store(Path(base)), Models()
    view, ranker = GraphView(store, EditLog(store)), RememberingRanker(models)
    retriever = NeighbourhoodRetriever(load_network(None), models.encoder(hub.ENCODER.name), lambda: ranker)

    def found(question: Question, rows: list[int], depth: int = 5) -> float:
        results = [{"document": text.passage.document, "text": text.passage.text} for text in view.texts(rows)]
        return 100 * recall(results, question.supporting, depth)

    recalls = defaultdict(list)
    for question in (q for q in load_dataset(questions, None, 0).questions if q.answers):
        query = retriever.query(view, question.text)
        recalls["the start passages, in their own order"].append(found(question, query.starts))
        for name, budget in (row for row in EFFORTS.items() if words in row[0]):
            rows = [row for row, _ in list(retriever.rounds(query, budget))[-1].ranking()]
            recalls[name].append(found(question, rows))
            if name == "default":
                recalls["anywhere in the default neighbourhood"].append(found(question, rows, len(rows)))
    for name, scores in recalls.items():
        print(f"{fmean(scores):5.1f}  {name}")


if __name__ == "__main__":
    main(*sys.argv[1:4])
