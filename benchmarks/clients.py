"""Sixteen clients ask while documents are added and a fact is edited; and their throughput beside one client's.

python benchmarks/clients.py
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2

QUESTION = "Where was the founder of Orla Press born?"
SECTIONS = 12


def call(client: httpx2.Client, route: str, **options: Any) -> Any:
    return client.post(f"/api/{route}", **options).raise_for_status().json()


def under_load(client: httpx2.Client, clients: int, documents: int, edits: int) -> dict[str, Any]:
    """The base is that of the examples. Edit n sets the founder's birthplace to "Town n"."""
    acknowledged, faults = [0], []

    def add() -> None:
        for number in range(documents):
            text = "".join(f"# Part {n}\n\nThe quokka{number}x sleeps in burrow {n}.\n\n" for n in range(SECTIONS))
            call(client, "add", files={"files": (f"{number}.md", text)})

    def edit() -> None:
        while len(acknowledged) <= edits or not adding.done():
            value = f"Town {len(acknowledged)}"
            call(client, "set", json={"subject": "Ida Moss", "relation": "born in", "value": value})
            acknowledged.append(len(acknowledged))
            time.sleep(0.5)

    def ask(first: int) -> int:
        count = 0
        while not (count and editing.done()):
            due = acknowledged[-1]
            answer = call(client, "ask", json={"question": QUESTION})["answer"] or "unknown"
            if not (answer.startswith("Town ") and int(answer[5:]) >= due) and (answer, due) != ("Leeds", 0):
                faults.append(f"{answer} after edit {due}")
            wanted = {"question": f"quokka{(first + count) % documents}x", "retriever": "keyword", "k": 99}
            if len(found := call(client, "search", json=wanted)["results"]) not in (0, SECTIONS):
                faults.append(f"{len(found)} of a document's {SECTIONS} passages")
            count += 1
        return count

    started = time.perf_counter()
    with ThreadPoolExecutor(clients + 2) as pool:
        adding = pool.submit(add)
        editing = pool.submit(edit)
        answers = sum(pool.map(ask, range(clients)))
        adding.result(), editing.result()
    rate = answers / (time.perf_counter() - started)
    return {"answers": answers, "edits": acknowledged[-1], "faults": faults, "a second": rate}


def throughput(ask: Callable[[int], Any], clients: int, count: int = 160) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(ask, range(count)))
    return count / (time.perf_counter() - started)


def main(folder: str) -> None:
    facthop, flags = [sys.executable, "-m", "facthop"], ["--kb", f"{folder}/base.db", "--json"]
    subprocess.run([*facthop, "add", Path(__file__).parents[1] / "examples/orla-press", *flags], check=True)
    with subprocess.Popen([*facthop, "serve", "--port", "0", *flags], stdout=subprocess.PIPE) as server:
        try:
            client = httpx2.Client(base_url=json.loads(server.stdout.readline())["url"], timeout=300)
            _, one, many = (
                throughput(lambda _: call(client, "ask", json={"question": QUESTION}), n) for n in (2, 1, 16)
            )
            loaded = under_load(client, 16, 40, 20)
        finally:
            server.terminate()
    print(f"16 clients get {many / one:.2f} times the answers of one, and {loaded['a second'] / one:.2f} under load")
    print(loaded)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(temporary)
