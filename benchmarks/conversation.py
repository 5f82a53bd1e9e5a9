"""Follow-ups beside the same questions asked in full, and open requests beside the start of `search`'s best passages.

python benchmarks/conversation.py DATA WORK

The questions are in benchmarks/data/conversation, and are about DATA/real.
"""

import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from facthop import KnowledgeBase
from facthop.evaluate.metrics import holds_answer
from facthop.formats.json_lines import Row, read_rows
from facthop.text.words import contains, without_markup

FOLDER = Path(__file__).parent / "data" / "conversation"


def holds_points(text: str, row: Row) -> bool:
    return all(any(contains(text, phrase) for phrase in point) for point in row["key_points"])


def follow_up(kb: KnowledgeBase, row: Row) -> dict[str, bool]:
    asked = {"in full": kb.ask(row["full"]), "as a follow-up": kb.ask(row["question"], history=row["history"])}
    return {name: holds_answer(answer.answer, row["answers"]) for name, answer in asked.items()}


def open_request(kb: KnowledgeBase, row: Row) -> tuple[str, bool, bool]:
    """The answer, whether it holds the key points, and whether as many characters of search results do."""
    text = " ".join(kb.ask(row["question"]).answers)
    found = " ".join(f"{hit.passage.header} {without_markup(hit.passage.text)}" for hit in kb.search(row["question"]))
    return text, holds_points(text, row), holds_points(found[: len(text) or 1000], row)


def main(data: str, work: str) -> None:
    follow_ups, requests = (read_rows(FOLDER / f"{name}.jsonl") for name in ("follow-ups", "open-requests"))
    right, held, searched, lengths = Counter[str](), Counter[str](), Counter[str](), list[int]()
    Path(work).mkdir(parents=True, exist_ok=True)
    for name in sorted({row["collection"] for row in requests}):
        with KnowledgeBase(Path(work, f"{name}.db")) as kb:
            kb.add(Path(data, "real", name, "docs"))
            for row in (row for row in follow_ups if row["collection"] == name):
                right.update(follow_up(kb, row))
            for row in (row for row in requests if row["collection"] == name):
                text, is_held, is_found = open_request(kb, row)
                held[row["kind"]] += is_held
                searched[row["kind"]] += is_found
                lengths += [len(text)] * bool(text)
    print(f"Right of {len(follow_ups)}: {dict(right)}")
    print(f"{len(lengths)} of {len(requests)} requests are answered, in {mean(lengths):.0f} characters on average")
    print(f"Key points held: {held.total()} {dict(held)}; by search: {searched.total()} {dict(searched)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
