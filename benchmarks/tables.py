"""Questions about tables, asked through `add` and `ask` with default settings. Every question counts.

    python benchmarks/tables.py everyday [FOLDER]
    python benchmarks/tables.py wikitables|tatqa DATA [--tables N] [--guess] [--reasoner agent]

Each table is added to a base of its own, as a CSV file. `--tables` takes a sample of the tables, and `--together` adds
the everyday sheets to one base. `--show` prints what was missed.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from facthop import KnowledgeBase
from facthop.evaluate.table_answers import as_csv, is_right
from facthop.formats.json_lines import read_rows

Case = tuple[dict[str, str], list[dict[str, Any]]]
"""Files by name, and the questions about them."""


def everyday(folder: Path, *, together: bool) -> Iterator[Case]:
    rows = read_rows(folder / "questions.jsonl")
    sheets = {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.csv"))}
    if together:
        yield sheets, rows
    for name, text in () if together else sheets.items():
        yield {name: text}, [row for row in rows if Path(row["sheet"]).stem == Path(name).stem]


def wikitables(data: Path) -> Iterator[Case]:
    rows = read_rows(data / "wikitables/dev.jsonl.gz")
    for table in read_rows(data / "wikitables/tables.jsonl.gz"):
        if asked := [row for row in rows if row["table"] == table["table"]]:
            yield {"table.csv": as_csv([table["header"], *table["rows"]])}, asked


def tatqa(data: Path) -> Iterator[Case]:
    """The paragraphs are added too. A number's scale, such as "million", is not compared."""
    for report in read_rows(data / "tatqa/dev.jsonl.gz"):
        text = "\n\n".join(paragraph["text"] for paragraph in report["paragraphs"])
        asked = [
            {
                "question": row["question"],
                "answers": row["answer"] if isinstance(row["answer"], list) else [str(row["answer"])],
                "kind": f"{row['answer_from']}, {row['answer_type']}",
            }
            for row in report["questions"]
        ]
        yield {"table.csv": as_csv(report["table"]["table"]), "report.txt": text}, asked


def verdict(given: tuple[str, ...], wanted: list[str]) -> str:
    """A question with no answer is right if it gets none, or "none"."""
    if not wanted:
        return "right" if given in ((), ("none",)) else "wrong"
    return "right" if is_right(given, wanted) else "wrong" if given else "unknown"


def main(options: argparse.Namespace) -> None:
    readers = {
        "wikitables": wikitables,
        "tatqa": tatqa,
        "everyday": lambda own: everyday(own, together=options.together),
    }
    cases = list(readers[options.set](options.folder))
    cases = random.Random(0).sample(cases, min(options.tables or len(cases), len(cases)))
    tallies, seconds = {"all": Counter[str]()}, 0.0
    for files, rows in cases:
        with TemporaryDirectory() as folder, KnowledgeBase(Path(folder, "base.db")) as kb:
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            kb.add([Path(folder, name) for name in files])
            for row in rows:
                started, answer = time.process_time(), kb.ask(row["question"], reasoner=options.reasoner)
                seconds += time.process_time() - started
                result = verdict(answer.answers, row["answers"])
                for name in filter(None, ("all", row.get("kind"))):
                    tallies.setdefault(name, Counter()).update([result, *["given"] * bool(answer.answers)])
                if options.guess:
                    guessed = (
                        answer if answer.answers else kb.ask(answer.question, reasoner=options.reasoner, guess=True)
                    )
                    tallies.setdefault("with --guess", Counter())[verdict(guessed.answers, row["answers"])] += 1
                if options.show and result != "right":
                    print(result, row["question"], row["answers"][:4], answer.answers[:4], f"{answer.confidence:.2f}")
                    print("   ", answer.note or "", *answer.program[1:-1])
    for name, tally in tallies.items():
        count = tally["right"] + tally["wrong"] + tally["unknown"]
        shares = ", ".join(
            f"{tally[each]} {each} ({tally[each] / count:.1%})" for each in ("right", "wrong", "unknown")
        )
        precision = f"; {1 - tally['wrong'] / tally['given']:.1%} of given answers right" if tally["given"] else ""
        print(f"{name}: of {count}, {shares}{precision}")
    print(f"{len(cases)} bases; {seconds / sum(len(rows) for _, rows in cases):.3f} CPU seconds a question")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", choices=["everyday", "wikitables", "tatqa"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path(__file__).parent / "data" / "everyday")
    parser.add_argument("--tables", type=int)
    parser.add_argument("--reasoner", default="auto")
    for flag in ("--guess", "--together", "--show"):
        parser.add_argument(flag, action="store_true")
    main(parser.parse_args())
