"""facthop, plain RAG with its reader, and LightRAG on one small collection. Needs `pip install lightrag-hku openai`.

python benchmarks/peers.py COLLECTION WORK URL MODEL SERVER_PID

COLLECTION holds `docs/` and `questions.jsonl`. MODEL is the hub id of the chat model that a local server, such as
Ollama, has at URL. SERVER_PID is the process that holds it. Each system runs in its own process. LightRAG writes
prose, so for all of them an answer is right if it holds a gold answer's words. That favours long answers.
"""

import asyncio
import json
import re
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from facthop import KnowledgeBase
from facthop.evaluate.baselines import read_together
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.questions import Question
from facthop.models import hub
from facthop.models.choice import Models
from facthop.text import contains

Ask = Callable[[Question], str | None]

# A small model seldom stops by itself, and two cores cannot afford LightRAG's 30,000 tokens of context.
EXTRACTION_TOKENS, ANSWER_TOKENS, CONTEXT_TOKENS = 400, 80, 2200
EVERY = 3  # even so a question takes it about a minute, so all systems get every third
DECLINES = re.compile(
    r"not able to|not (?:have )?enough information|(?:n't|not) (?:know|provide|mention|specif|state)|no information",
    re.I,
)


def ours(docs: Path, work: Path) -> Ask:
    kb = KnowledgeBase(work / "base.db")
    kb.add(docs)
    return lambda question: kb.ask(question.text).answer


def plain_rag(docs: Path, work: Path) -> Ask:
    kb, reader = KnowledgeBase(work / "base.db"), Models().reader
    kb.add(docs, extract=False)
    return lambda q: read_together(reader, q, [h.to_dict() for h in kb.search(q.text, retriever="hybrid")], guess=False)


class Tokens:
    """The chat model's own, in place of tiktoken's, which would need a download."""

    def __init__(self, model: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_pretrained(model)

    def encode(self, content: str) -> list[int]:
        return self._tokenizer.encode(content).ids

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens)

    def __deepcopy__(self, _: object) -> "Tokens":
        return self


def light_rag(url: str, model: str, docs: Path, work: Path) -> Ask:
    from lightrag import LightRAG, QueryParam
    from lightrag.llm.openai import openai_complete_if_cache
    from lightrag.utils import EmbeddingFunc, Tokenizer

    encoder, loop, room = Models().encoder(hub.ENCODER.name), asyncio.new_event_loop(), [EXTRACTION_TOKENS]

    async def complete(prompt: str, **options: Any) -> Any:
        options |= {"base_url": url, "api_key": "none", "max_tokens": room[0], "temperature": 0}
        return await openai_complete_if_cache(model, prompt, **options)

    async def embed(texts: list[str]) -> Any:
        return encoder.encode(texts)

    rag = LightRAG(
        working_dir=str(work),
        llm_model_func=complete,
        embedding_func=EmbeddingFunc(embedding_dim=384, func=embed),
        tokenizer=Tokenizer(model, Tokens(model)),
        entity_extract_max_gleaning=0,
        default_llm_timeout=900,
    )
    with KnowledgeBase(work / "texts.db") as kb:  # so that both read the same text from each file
        kb.add(docs, extract=False)
        documents = kb.documents()
    loop.run_until_complete(rag.initialize_storages())
    loop.run_until_complete(rag.ainsert([d.text for d in documents], file_paths=[d.name for d in documents]))
    room[0] = ANSWER_TOKENS
    limits = {"max_total_tokens": CONTEXT_TOKENS, "max_entity_tokens": 200, "max_relation_tokens": 200}
    settings = QueryParam(response_type="One short sentence", enable_rerank=False, **limits)

    def ask(question: Question) -> str | None:
        reply = loop.run_until_complete(rag.aquery(question.text, settings))
        return None if not reply or DECLINES.search(reply) else reply

    return ask


def measure(build: Callable[[Path, Path], Ask], collection: Path, work: Path) -> dict[str, float]:
    work.mkdir(parents=True)
    questions = load_dataset(str(collection / "questions.jsonl"), None, 0).questions[::EVERY]
    started = time.perf_counter()
    ask = build(collection / "docs", work)
    indexing, times, answers = time.perf_counter() - started, [], []
    for question in questions:
        started = time.perf_counter()
        answers.append(ask(question))
        times.append(time.perf_counter() - started)
    (work / "answers.json").write_text(json.dumps(answers, indent=1), encoding="utf-8")
    pairs = list(zip(questions, answers, strict=True))
    right = sum(any(contains(answer or "", gold) for gold in question.answers) for question, answer in pairs)
    missing = [answer for question, answer in pairs if not question.answers]
    return {
        "right": 100 * right / (len(pairs) - len(missing)),
        "unknown_when_unanswerable": 100 * missing.count(None) / len(missing),
        "right_when_answered": 100 * right / max(len(answers) - answers.count(None), 1),
        "indexing": indexing,
        "asking": median(times),
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }


def main(collection: str, work: str, url: str, model: str, server: str) -> None:
    systems = {"facthop": ours, "rag-reader": plain_rag, "lightrag": partial(light_rag, url, model)}
    results = {}
    for name, build in systems.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            results[name] = process.submit(measure, build, Path(collection), Path(work, name)).result()
    status = Path("/proc", server, "status").read_text(encoding="utf-8")
    results["lightrag"]["gigabytes"] += int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9
    for name, result in results.items():
        ratios = {f"{part}_against_facthop": result[part] / results["facthop"][part] for part in ("indexing", "asking")}
        print(name, json.dumps({part: round(figure, 2) for part, figure in (result | ratios).items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
