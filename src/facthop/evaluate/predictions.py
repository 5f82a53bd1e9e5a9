"""Files of predictions: one JSON object a line, written as each is made."""

import json
from collections.abc import Iterable
from pathlib import Path

from facthop.errors import InputError
from facthop.formats.json_lines import Row, numbered_rows, read_rows


def read_predictions(paths: Iterable[Path]) -> dict[str, Row]:
    """Rows by question id, from `eval`, `ask --json` or `search --json`. A later file overrides an earlier."""
    rows = {}
    for path in paths:
        for number, row in enumerate(read_rows(path), 1):
            if not _is_well_formed(row):
                raise InputError(
                    f'{path}: row {number} needs an "id", and an "answer" or "results" with "document" and "text".'
                )
            rows[str(row["id"])] = row
    return rows


def _is_well_formed(row: Row) -> bool:
    results = row.get("results", [])
    return (
        "id" in row
        and ("answer" in row or "results" in row)
        and all(isinstance(row.get(name, 0), int | float) for name in ("seconds", "citations", "bad_citations"))
        and isinstance(results, list)
        and all(isinstance(r, dict) and isinstance(r.get(name), str) for r in results for name in ("document", "text"))
    )


def finished(paths: Iterable[Path]) -> dict[str, Row]:
    """What earlier runs need not repeat. A line that was cut short, or a failure, is asked again."""
    rows = (row for path in paths for _, row in numbered_rows(path.read_text(encoding="utf-8", errors="replace")))
    return {row["id"]: row for row in rows if row and _is_well_formed(row) and not row.get("error")}


def resumed(path: Path, key: str) -> dict[str, Row]:
    """The rows that an earlier run appended, by this field. A line that was cut short is dropped from the file."""
    saved = numbered_rows(path.read_text(encoding="utf-8", errors="replace") if path.exists() else "")
    rows = {row[key]: row for _, row in saved if row}
    rewrite(path, rows.values())
    return rows


def rewrite(path: Path, rows: Iterable[Row]) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    partial.replace(path)


def append(path: Path, row: Row) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")
