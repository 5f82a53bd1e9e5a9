"""What the command costs beside a running server, and how soon a saved file in a watched folder can be asked about.

python benchmarks/everyday.py FOLDER QUESTION [COPIES]

With COPIES, the watched folder holds that many copies of FOLDER.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2
from clients import call

FACTHOP = [sys.executable, "-m", "facthop"]
ROUNDS = 9


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def run(*arguments: object) -> None:
    subprocess.run([*FACTHOP, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def note(word: str) -> str:
    return f"# Spare keys\n\nThe spare key to the {word} room is kept by Ida Moss, who sits by the north window.\n"


def save_and_find(client: httpx2.Client, path: Path) -> None:
    path.write_text(note(path.stem))
    while not call(client, "search", json={"question": path.stem, "retriever": "keyword"})["results"]:
        time.sleep(0.01)


def idle(client: httpx2.Client) -> None:
    time.sleep(0.5)
    while (status := client.get("/api/status").json())["work"] or status["models"] == "loading":
        time.sleep(0.1)


def measure(client: httpx2.Client, base: Path, watched: Path, question: str) -> None:
    over_http, by_command = partial(call, client, "ask", json={"question": question}), partial(run, "ask", question)
    over_http()
    before = sum(os.times()[2:4])
    pairs = [(seconds(over_http), seconds(partial(by_command, "--kb", base))) for _ in range(ROUNDS)]
    longer = median(command - http for http, command in pairs)
    print(f"ask: {longer:.2f} s longer than the HTTP route's {median(http for http, _ in pairs):.2f} s")
    print(f"  the command itself uses {(sum(os.times()[2:4]) - before) / ROUNDS:.2f} s of processor time")

    times: dict[str, list[float]] = {"watch": [], "command": [], "upload": []}
    for number in range(ROUNDS):
        (alone := base.with_name(f"alone{number}x.md")).write_text(note(alone.stem))
        sent = {"files": (f"sent{number}x.md", note(f"sent{number}x"))}
        for name, work in (
            ("command", partial(run, "add", alone, "--no-extract", "--kb", base)),
            ("upload", partial(call, client, "add", params={"extract": False}, files=sent)),
            ("watch", partial(save_and_find, client, watched / f"saved{number}x.md")),
        ):
            idle(client)
            times[name].append(seconds(work))
    waited, command, upload = map(median, times.values())
    print(f"watch: found after {waited:.2f} s in a folder of {sum(p.is_file() for p in watched.rglob('*')):,} files")
    print(f"  {waited / command:.1f} times `add --no-extract` of the file, {waited / upload:.1f} times its upload")


def main(work: Path, folder: str, question: str, copies: str = "1") -> None:
    base, watched = work / "base.db", work / "watched"
    for number in range(int(copies)):
        shutil.copytree(folder, watched / str(number))
    run("add", watched, "--no-extract", "--kb", base)
    watch = [*FACTHOP, "add", watched, "--watch", "--no-extract", "--kb", base]
    serve = [*FACTHOP, "serve", "--port", "0", "--kb", base, "--json"]
    with (
        subprocess.Popen(watch, stdout=subprocess.DEVNULL) as watcher,
        subprocess.Popen(serve, stdout=subprocess.PIPE) as server,
    ):
        try:
            client = httpx2.Client(base_url=json.loads(server.stdout.readline())["url"], timeout=300, trust_env=False)
            save_and_find(client, watched / "first.md")
            measure(client, base, watched, question)
        finally:
            server.terminate()
            watcher.terminate()


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), *sys.argv[1:])
