"""The default `add` and `ask` against the plainest use of a model, in one run. Needs sentence-transformers.

python benchmarks/speed.py add CORPUS.jsonl.gz
python benchmarks/speed.py ask BASE QUESTIONS.jsonl.gz
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from facthop import KnowledgeBase
from facthop.formats.documents.readers import titled_text
from facthop.formats.json_lines import read_rows
from facthop.ingest.passage_views import view_of
from facthop.ingest.passages import split_passages
from facthop.models import hub

DOCUMENTS = 1500
QUESTIONS = 30


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def add(corpus: str) -> None:
    from sentence_transformers import SentenceTransformer

    rows = read_rows(Path(corpus))[:DOCUMENTS]
    passages = [p for row in rows for p in split_passages(row["title"], titled_text(row["title"], row["text"]))]
    texts = [view_of(passage).text for passage in passages]
    with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "base.db")) as kb:
        Path(folder, "corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        ours = seconds(lambda: kb.add(Path(folder, "corpus.jsonl"), extract=False))
    model = SentenceTransformer(hub.ENCODER.name, device="cpu")
    model.encode(texts[:32])
    print(f"{len(texts)} passages: add takes {ours / seconds(lambda: model.encode(texts)):.2f} of embedding alone")


def ask(base: str, questions: str) -> None:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-base")
    model = AutoModelForSeq2SeqLM.from_pretrained("google/flan-t5-base")
    warm_up, *asked = (row["question"] for row in read_rows(Path(questions))[: QUESTIONS + 1])
    ours, theirs = [], []
    with KnowledgeBase(base) as kb:
        for question in (warm_up, *asked):
            ours.append(seconds(partial(kb.ask, question)))
            context = "\n\n".join(view_of(hit.passage).text for hit in kb.search(question))
            inputs = tokenizer(f"{context}\n\nQuestion: {question}\nAnswer:", return_tensors="pt")
            theirs.append(seconds(partial(model.generate, **inputs, max_new_tokens=24)))
    print(f"{len(asked)} questions: the median ask takes {median(ours[1:]) / median(theirs[1:]):.2f} of one reading")


if __name__ == "__main__":
    {"add": add, "ask": ask}[sys.argv[1]](*sys.argv[2:])
