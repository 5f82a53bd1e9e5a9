"""How adding and asking grow from 10,000 to 100,000 passages, and from 100,000 to a million imported facts.

    python benchmarks/growth.py WORK [passages|facts]

The passages are short generated lives of invented people, who name each other. Each figure is of the real command.
"""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from facthop.models import hub
from facthop.models.registry import Models
from facthop.retrieval.passage_index import NEAR
from facthop.store.store import Store
from facthop.store.top_k import best

SYLLABLES = [start + end for start in "bdfghklmnprstvz" for end in ("a", "e", "i", "o", "an", "el", "or", "us")]
TRADES = "baker mason potter tailor miner nurse judge pilot painter chemist weaver farmer poet sailor singer".split()  # noqa: SIM905
QUESTIONS = 60


def name(seed: str, words: int = 2) -> str:
    rng = random.Random(seed)
    return " ".join("".join(rng.choices(SYLLABLES, k=3)).title() for _ in range(words))


def life(number: int) -> tuple[str, str, str]:
    """A name, a birthplace and a mentor, who is among the first 10,000."""
    return name(f"person {number}"), name(f"town {number * 7919 % 3001}", 1), name(f"person {(number + 17) % 10_000}")


def run(*arguments: object) -> tuple[float, float, list[Any]]:
    """Seconds, peak gigabytes and rows."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "facthop", *map(str, arguments), "--json"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    rows = list(map(json.loads, process.stdout))
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1e6, rows


def measure(verb: list[object], base: Path) -> dict[str, float]:
    seconds, memory, _ = run(*verb, "--kb", base)
    numbers = random.Random(0).sample(range(10_000), QUESTIONS)
    asked = [json.dumps({"question": f"Where was the mentor of {life(n)[0]} born?"}) for n in numbers]
    (questions := base.with_suffix(".questions")).write_text("\n".join(asked))
    first = min(run("ask", json.loads(asked[0])["question"], "--kb", base)[0] for _ in range(3))
    _, asking_memory, answers = run("ask", "--questions", questions, "--kb", base)
    right = [row["answer"] == life((n + 17) % 10_000)[1] for n, row in zip(numbers, answers, strict=True)]
    figures = {"build": seconds, "ask": median(row["seconds"] for row in answers), "first answer": first}
    figures |= {"GB building": memory, "GB asking": asking_memory, "right": 100 * fmean(right)}
    return figures | {"MB": sum(path.stat().st_size for path in base.parent.glob(f"{base.name}*")) / 1e6}


def passages(work: Path, count: int) -> dict[str, float]:
    with (source := work / f"lives-{count}.jsonl").open("w") as file:
        for number, (person, town, mentor) in enumerate(map(life, range(count))):
            text = f"{person} is a {TRADES[number % len(TRADES)]}, and was born in {town}. Their mentor is {mentor}."
            print(json.dumps({"title": person, "text": text}), file=file)
    return measure(["add", source, "--no-extract"], work / f"passages-{count}.db")


def facts(work: Path, count: int) -> dict[str, float]:
    with (source := work / f"facts-{count}.tsv").open("w") as file:
        for number, (person, town, mentor) in enumerate(map(life, range(count // 4))):
            values = {"birthplace": town, "mentor": mentor, "trade": TRADES[number % 15], "age": 20 + number % 60}
            file.writelines(f"{person}\t{relation}\t{value}\n" for relation, value in values.items())
    return measure(["import", source], work / f"facts-{count}.db")


def recall(base: Path, depth: int = 10) -> float:
    vectors, encoder = Store(base).vectors, Models().encoder(hub.ENCODER.name)

    def nearest(among: Any, vector: Any) -> set[int]:
        return {among[0][row][0] for row in best(np.einsum("pd,d->p", among[1], vector), depth)}

    asked = encoder.encode([f"Where was {life(number * 97)[0]} born?" for number in range(500)])
    return 100 * fmean(len(nearest(vectors.near(v, NEAR), v) & nearest(vectors.matrix(), v)) / depth for v in asked)


def main(work: Path, only: list[str]) -> None:
    work.mkdir(parents=True)
    for make, count in ((passages, 10_000), (facts, 100_000)):
        if only in ([], [make.__name__]):
            small, large = make(work, count), make(work, 10 * count)
            for figure, one, other in zip(small, small.values(), large.values(), strict=True):
                print(f"{make.__name__}, {figure}: {one:.3g}, {other:.3g}, x{other / max(one, 1e-9):.2f}")
    if only != ["facts"]:  # last, since a child's peak memory starts from this process's
        print(f"the index finds {recall(work / 'passages-100000.db'):.1f}% of the exact 10 nearest")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
