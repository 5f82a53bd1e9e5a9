"""The cost of updating one document, in a base and in one of ten times its size.

    python benchmarks/updating.py DATA [COPIES]

The larger base holds COPIES (1) times 2Wiki's paragraphs, with made-up vectors so that it is quick to build. Each
update changes a word, which is then erased from the file. The two bases take turns, and each figure is a median.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from facthop import KnowledgeBase
from facthop.formats.json_lines import read_rows
from facthop.models.ct2.bert import BertEncoder

TURNS = 7


def build(path: Path, rows: list[dict[str, str]]) -> KnowledgeBase:
    path.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    kb, rng = KnowledgeBase(path), np.random.default_rng(0)
    with patch.object(BertEncoder, "encode", lambda _, texts: rng.normal(size=(len(texts), 384))):
        kb.add(path.with_suffix(".jsonl"), extract=False)
    return kb


def seconds(kb: KnowledgeBase, text: str, update: Callable[[KnowledgeBase, Path], object]) -> float:
    base = Path(kb.info()["path"])
    old, note = f"zq{time.time_ns()}", base.with_suffix(".txt")
    note.write_text(f"{text} The code is {old}.", encoding="utf-8")
    kb.add(note, extract=False)
    note.write_text(f"{text} The code is gone.", encoding="utf-8")
    started = time.perf_counter()
    update(kb, note)
    spent = time.perf_counter() - started
    assert old.encode() not in base.read_bytes()
    return spent


def by_command(kb: KnowledgeBase, note: Path) -> None:
    command = [sys.executable, "-m", "facthop", "add", note, "--no-extract", "--kb", note.with_suffix(".db")]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def in_process(kb: KnowledgeBase, note: Path) -> None:
    kb.add(note, extract=False)


def main(data: Path, copies: int, folder: Path) -> None:
    paragraphs = read_rows(data / "2wiki/corpus.jsonl.gz")
    rows = [{"title": f"{row['title']} {copy}", "text": row["text"]} for copy in range(copies) for row in paragraphs]
    bases = [build(folder / f"{share}.db", rows[: len(rows) // share]) for share in (10, 1)]
    print(" and ".join(f"{kb.info()['passages']:,}" for kb in bases), "passages")
    page = "\n\n".join(row["text"] for row in paragraphs[:40])[:3000]
    for way, update in (("the command", by_command), ("a running program", in_process)):
        for size, text in (("a sentence", ""), ("a page", page)):
            turns = [[seconds(kb, text, update) for kb in bases] for _ in range(TURNS)]
            small, large = map(median, zip(*turns, strict=True))
            print(f"{size}, by {way}: {1000 * small:.0f} ms at 1x, {large / small:.2f} times that at 10x")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1, Path(scratch))
