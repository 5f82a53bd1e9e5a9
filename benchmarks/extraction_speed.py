"""The CPU time of `add` over that of `add --no-extract`: python benchmarks/extraction_speed.py DATA/real [SRC...]

It adds every eighth file, with this checkout and then with each other `src` folder.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def cpu_seconds(environment: dict[str, str], path: Path, *options: str) -> float:
    with TemporaryDirectory() as work:
        command, before = [sys.executable, "-m", "facthop", "add", *options, str(path)], os.times()
        subprocess.run(command, env=environment | {"FACTHOP_KB": f"{work}/base.db"}, check=True, capture_output=True)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(data: Path, *others: Path) -> None:
    with TemporaryDirectory() as work:
        folder, note = Path(work, "docs"), Path(work, "note.txt")
        note.write_text("Ida Moss was born in Leeds.", encoding="utf-8")
        for number, path in enumerate(sorted(path for path in data.glob("*/docs/**/*") if path.is_file())[::8]):
            (folder / str(number)).mkdir(parents=True)
            shutil.copy(path, folder / str(number))
        for number, source in enumerate((Path(__file__).parents[1] / "src", *others)):
            own_cache = {"FACTHOP_CACHE": f"{work}/{number}"} if number else {}  # versions convert models differently
            environment = {**os.environ, "PYTHONPATH": str(source), **own_cache}
            cpu_seconds(environment, note)  # prepares the models
            indexing, whole = cpu_seconds(environment, folder, "--no-extract"), cpu_seconds(environment, folder)
            print(f"{source}: {whole:.1f} s over {indexing:.1f} s is {whole / indexing:.1f}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
