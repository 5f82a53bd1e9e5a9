"""G-Reasoner's answering with a large model, where none can be reached: its replies are written between runs.

    python benchmarks/graph_answers.py DATA WORK [SET SYSTEM]

The prompts that have no reply are saved in WORK/SET-SYSTEM.prompts.txt, each under a line `=== NAME`. Have a model that
has not seen the answers write any WORK/*.replies.txt in the same way, and run this again. Without SET and SYSTEM it
runs them all, and prints the scores of those that are complete.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

from facthop import KnowledgeBase
from facthop.errors import ReplyError
from facthop.evaluate import predictions
from facthop.evaluate.bases import Corpus
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.pagerank import PageRankSearch
from facthop.evaluate.questions import Question
from facthop.evaluate.report import summarise
from facthop.evaluate.run import digest, shard_of
from facthop.evaluate.systems import Systems
from facthop.models.registry import Models

ON_WIKIPEDIA = {"single-step-graph": 5, "ircot-graph": 10}  # passages, as in the papers
ON_BOOKS = {"single-step-graph": 10, "single-step-hybrid": 10, "single-step-pagerank": 10}
SETS = {
    "2wiki": ("2wiki/dev", "2wiki/corpus", ON_WIKIPEDIA),
    "hotpotqa": ("hotpotqa/dev", None, ON_WIKIPEDIA),
    "musique": ("musique/dev", None, ON_WIKIPEDIA),
    **{n: (f"graphrag_bench/{n}_questions", f"graphrag_bench/{n}_corpus", ON_BOOKS) for n in ("medical", "novel")},
}
EVERY = {"single-step-graph": 10, "ircot-graph": 20}  # of the questions on Wikipedia
OF_A_TYPE = 12


class Replay(Models):
    """Models whose generator gives saved replies. Each is filed under a hash of its prompt, so it serves no other."""

    def __init__(self, work: Path) -> None:
        super().__init__()
        self.generator, self.waiting, self._replies = self, {}, {}
        for path in sorted(work.glob("*.replies.txt")):
            parts = re.split(r"^=== (\w+)\s*$", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
            self._replies |= zip(parts[1::2], map(str.strip, parts[2::2]), strict=True)

    def generate(self, prompt: str, max_tokens: int = 0) -> str:
        if (name := digest(prompt)) not in self._replies:
            self.waiting[name] = prompt
            raise ReplyError("no reply yet")
        return self._replies[name]


def of_each_type(questions: list[Question]) -> list[Question]:
    """Equally many of each type, evenly spread over the file."""
    by_type = defaultdict(list)
    for question in questions:
        by_type[question.type].append(question)
    return [question for own in by_type.values() for question in own[:: len(own) // OF_A_TYPE][:OF_A_TYPE]]


def run(data: Path, work: Path, name: str, system: str, *, shows_scores: bool) -> None:
    source, corpus, depths = SETS[name]
    whole, base = load_dataset(str(data / f"{source}.jsonl.gz"), None, 0), work / f"{name}.db"
    questions = of_each_type(whole.questions) if depths is ON_BOOKS else shard_of(whole, (1, EVERY[system]))
    is_new, models, saved = not base.exists(), Replay(work), work / f"{name}-{system}.jsonl"
    rows = predictions.resumed(saved, "id")
    with KnowledgeBase(base) as kb:
        if is_new:
            Corpus.of(whole, [data / f"{corpus}.jsonl.gz"] if corpus else []).fill(kb, work)
        pagerank = PageRankSearch(base, models, lambda *_: None) if system.endswith("pagerank") else None
        systems = Systems(kb, models, depths[system], True, None, lambda: pagerank)
        for question in (question for question in questions if question.id not in rows):
            if "error" not in (row := systems.predict(system, question)):
                predictions.append(saved, rows.setdefault(question.id, row))
    waiting = "".join(f"=== {prompt_name}\n{prompt}\n\n" for prompt_name, prompt in models.waiting.items())
    (work / f"{name}-{system}.prompts.txt").write_text(waiting, encoding="utf-8")
    print(f"{name}, {system}: {len(questions)} questions, {len(models.waiting)} prompts wait")
    if shows_scores and not waiting:
        report = summarise(questions, rows, depths[system], 0)
        for figure in (figure for figure in report["intervals"] if re.fullmatch(r"em|f1|.*recall@(5|10)", figure)):
            print(f"  {figure} {report[figure]:.1f} ({' to '.join(f'{e:.1f}' for e in report['intervals'][figure])})")
        print("  F1 by type:", ", ".join(f"{kind} {own['f1']:.1f}" for kind, own in report["by_type"].items()))


def main(data: str, work: str, *chosen: str) -> None:
    Path(work).mkdir(parents=True, exist_ok=True)
    for name, system in [chosen] if chosen else [(name, system) for name, own in SETS.items() for system in own[2]]:
        run(Path(data), Path(work), name, system, shows_scores=not chosen)


if __name__ == "__main__":
    main(*sys.argv[1:])
