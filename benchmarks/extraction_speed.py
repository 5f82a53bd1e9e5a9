"""The CPU time of `add` over that of `add --no-extract`: python benchmarks/extraction_speed.py DATA/real [SRC...]

It adds every eighth file, with this checkout and then with each other `src` folder, whose models must be prepared.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def cpu_seconds(source: Path, files: list[Path], *options: str) -> float:
    with TemporaryDirectory() as work:
        environment = os.environ | {"PYTHONPATH": str(source), "FACTHOP_KB": str(Path(work, "base.db"))}
        command, before = [sys.executable, "-m", "facthop", "add", *options, *map(str, files)], os.times()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(data: Path, *others: Path) -> None:
    files = sorted(path for path in data.glob("*/docs/**/*") if path.is_file())[::8]
    for source in (Path(__file__).parents[1] / "src", *others):
        indexing, whole = cpu_seconds(source, files, "--no-extract"), cpu_seconds(source, files)
        print(f"{source}: {whole:.1f} s over {indexing:.1f} s is {whole / indexing:.1f}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
