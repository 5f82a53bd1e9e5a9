"""The speed of table answers, as ratios of process CPU time within one run.

    python benchmarks/table_speed.py

The rows are stored as `add` stores them, but without vectors, which these questions never read.
"""

import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from datetime import date
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.calls import parse_program
from facthop.methods.kg_agent.reasoner import Agent
from facthop.methods.kg_agent.tables.citations import answer_of
from facthop.methods.kg_agent.tables.executor import TableExecutor, as_values
from facthop.methods.kg_agent.tables.store import BaseWithTables
from facthop.models.registry import Models
from facthop.records import Answer, Document, Edit, Passage
from facthop.store.store import Store

HEADER = ("order", "region", "product", "amount")
REGIONS, PRODUCTS = ["North", "South", "East", "West", "Leeds", "York"], ["Lamp", "Desk", "Rug", "Mug"]
PROGRAM = parse_program('v0 = rows("orders")\nv1 = group(v0, "region", "sum", "amount")\nend(v1)')


def seconds(work: Callable[[], object], times: int = 5) -> float:
    def once() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return median(once() for _ in range(times))


def stored(path: Path, count: int) -> tuple[Store, list[tuple[str, ...]]]:
    rng, store, passages, start = random.Random(0), Store(path), [], 0
    rows = [(f"A{n}", rng.choice(REGIONS), rng.choice(PRODUCTS), f"{rng.uniform(1, 500):.2f}") for n in range(count)]
    for row in rows:
        line = ",".join(row)
        cells = tuple(zip(HEADER, row, strict=True))
        passages.append(Passage("orders.csv", start, start + len(line), line, "orders", cells=cells))
        start += len(line) + 1
    with store.database.transaction():
        store.documents.put(Document("orders.csv", "orders", "\n".join(p.text for p in passages)), "", "", passages)
    return store, rows


def grouped_sum(folder: Path, agent: Agent) -> None:
    store, rows = stored(folder / "large.db", 100_000)
    with closing(store.database), closing(sqlite3.connect(folder / "plain.db")) as plain:
        plain.execute('CREATE TABLE orders ("order" TEXT, region TEXT, product TEXT, amount REAL)')
        plain.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", rows)
        sql = "SELECT region, sum(amount) FROM orders GROUP BY region"

        def run(base: BaseWithTables) -> Answer:
            result = TableExecutor(base.catalogue.tables, date.today()).run(PROGRAM)[-1]
            return answer_of("", PROGRAM, result, as_values(result).members, base.catalogue, date.today())

        def ask(base: BaseWithTables) -> Answer:
            return agent.answer("What is the total amount by region?", base, guess=False)

        base, baseline = BaseWithTables(store, EditLog(store)), seconds(lambda: plain.execute(sql).fetchall())
        wanted = {f"{region}: {round(total, 2):.12g}" for region, total in plain.execute(sql)}
        assert set(run(base).answers) == set(ask(base).answers) == wanted
        print(f"A grouped sum over 100,000 rows with its citations, against SQLite's {baseline:.3f} s:")
        print(f"  {seconds(lambda: run(base)) / baseline:.2f} times as long, once the table has been read")
        print(f"  {seconds(lambda: ask(base)) / baseline:.2f} with planning")
        first = seconds(lambda: run(BaseWithTables(store, EditLog(store))), 3)
        print(f"  {first / baseline:.2f} for a process's first question, which reads the table")
        first = seconds(lambda: ask(BaseWithTables(store, EditLog(store))), 1)
        print(f"  {first / baseline:.2f} for the first question with planning, which indexes the cells' words")


def with_edits(folder: Path, agent: Agent, count: int) -> tuple[float, float]:
    """The first question after the edits, and a later one."""
    store, rows = stored(folder / f"{count}.db", 5000)
    with closing(store.database):
        with store.database.transaction():
            for row in rows[:count]:
                store.edits.append(Edit(0, "set", row[0], "region", "Ripon"))

        def ask(base: BaseWithTables) -> None:
            assert agent.answer("How many orders are in Ripon?", base, guess=False).answer == str(count)

        ask(base := BaseWithTables(store, EditLog(store)))
        return seconds(lambda: ask(BaseWithTables(store, EditLog(store)))), seconds(lambda: ask(base))


def main() -> None:
    with TemporaryDirectory() as folder:
        grouped_sum(Path(folder), agent := Agent(Models()))
        few, many = (with_edits(Path(folder), agent, count) for count in (200, 2000))
    print("A count over 5,000 rows, with 2,000 edits against 200:")
    print(f"  {many[0] / few[0]:.2f} times as long for the first question ({many[0]:.3f} s, {few[0]:.3f} s)")
    print(f"  {many[1] / few[1]:.2f} for a later one")


if __name__ == "__main__":
    main()
