"""What a base of real documents holds: python benchmarks/facts.py DATA/real WORK

It builds a base of each collection in WORK, unless that has one, and writes samples of facts and entities to label.
"""

import random
import sys
from collections import Counter
from pathlib import Path

from facthop import KnowledgeBase
from facthop.evaluate.datasets import load_dataset
from facthop.evaluate.metrics import holds_answer
from facthop.evaluate.triple_statistics import TripleGraph
from facthop.store.store import Store

SAMPLE = 100


def main(data: Path, work: Path) -> None:
    counts, facts, entities = Counter[str](), list[str](), list[str]()
    work.mkdir(parents=True, exist_ok=True)
    for folder in sorted(path for path in data.iterdir() if path.is_dir()):
        with KnowledgeBase(work / f"{folder.name}.db") as kb:
            kb.add(folder / "docs")
            stored, conflicts = kb.facts(), kb.conflicts()
        store = Store(work / f"{folder.name}.db")
        entities += [name for name, _ in store.entities.commonest("")]
        store.database.close()
        counts["conflicts"] += len(conflicts)
        for fact in (fact for fact in stored if fact.origin == "text"):
            source = fact.sources[0]
            facts.append(f"{fact.subject} | {fact.relation} | {fact.value} || {source.section} {source.quote!r}")
        graph = TripleGraph([(fact.subject, fact.relation, fact.value) for fact in stored])
        for question in load_dataset(str(folder), None, 0).questions:
            if question.type in ("single", "bridge"):
                counts["single and bridge questions"] += 1
                counts["whose answer is a fact's value"] += any(holds_answer(f.value, question.answers) for f in stored)
            if question.answers and question.type != "yesno":
                counts["questions with a value for an answer"] += 1
                counts.update(f"within {most} hops" for most in (2, 4) if graph.hops_to(question) <= most)
    print(f"{len(facts)} facts besides those of rows, {len(entities)} entities, {dict(counts)}")
    for name, lines in (("facts", facts), ("entities", entities)):
        sample = random.Random(0).sample(lines, min(SAMPLE, len(lines)))
        (work / f"{name}.txt").write_text("".join(f"{line}\n" for line in sample), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
