"""The cost of an import against plain SQLite, and of one change at 1x and 10x: python benchmarks/scaling.py DATA"""

import gzip
import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from facthop import KnowledgeBase
from facthop.formats.json_lines import read_rows

# Each import runs in a new process, so that none gains from the caches that the one before filled.
_IMPORT = """import sys, time, facthop
started = time.perf_counter()
with facthop.KnowledgeBase(sys.argv[1]) as kb:
    kb.import_graph(sys.argv[2])
print(time.perf_counter() - started)"""


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def insert_plainly(path: Path, triples: list[list[str]]) -> None:
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE triples (subject, relation, value)")
        connection.execute("CREATE INDEX by_subject ON triples (subject)")
        connection.execute("CREATE INDEX by_value ON triples (value)")
        connection.executemany("INSERT INTO triples VALUES (?, ?, ?)", triples)


def measure_import(graph: Path, lines: list[str], folder: Path) -> None:
    triples, plain, ours = [line.split("|") for line in lines], [], []
    for turn in range(5):
        plain.append(seconds(partial(insert_plainly, folder / f"plain{turn}.db", triples)))
        ours.append(float(subprocess.check_output([sys.executable, "-c", _IMPORT, folder / f"ours{turn}.db", graph])))
    print(
        f"import of {len(lines):,} triples: {median(ours):.2f} s, {median(ours) / median(plain):.1f} times plain SQLite"
    )


def change_costs(lines: list[str], documents: list[dict[str, str]], folder: Path) -> dict[str, float]:
    folder.mkdir()
    (folder / "graph.txt").write_text("\n".join(lines), encoding="utf-8")
    (folder / "corpus.jsonl").write_text("\n".join(map(json.dumps, documents)), encoding="utf-8")
    costs: dict[str, list[float]] = {"edit": [], "edit that reads the text": [], "add": []}
    with KnowledgeBase(folder / "base.db") as kb:
        kb.import_graph(folder / "graph.txt")
        kb.add(folder / "corpus.jsonl", extract=False)
        for turn in range(21):
            subject, relation, _ = lines[100 * turn + 50].split("|")
            costs["edit"].append(seconds(partial(kb.set, subject, relation, "Ida Moss")))
            kb.undo()
            costs["edit that reads the text"].append(seconds(partial(kb.set, documents[turn]["title"], "father", "Al")))
            kb.undo()
            note = folder / f"note{turn}.md"
            note.write_text(f"Ida Moss bought Vale Dairy in {1950 + turn}. She lives in Whitby.", encoding="utf-8")
            costs["add"].append(seconds(partial(kb.add, note, extract=False)))
    return {name: median(times) for name, times in costs.items()}


def main(data: Path, folder: Path) -> None:
    graph = data / "metaqa/kb.txt.gz"
    lines = gzip.decompress(graph.read_bytes()).decode().splitlines()
    measure_import(graph, lines, folder)
    documents = read_rows(data / "2wiki/corpus.jsonl.gz")
    small, large = (
        change_costs(lines[: len(lines) // share], documents[: len(documents) // share], folder / str(share))
        for share in (10, 1)
    )
    for name, cost in small.items():
        print(f"{name}: {1000 * cost:.1f} ms at 1x, {large[name] / cost:.2f} times that at 10x")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
