"""Small cases on time, conflicts and near misses: python benchmarks/time_and_conflicts.py [FILE]

Each case is a base of its own. It is right only if both `ask` and `conflicts` are.
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from facthop import KnowledgeBase, Step
from facthop.formats.json_lines import Row, read_rows
from facthop.text.words import contains

CASES = Path(__file__).parent / "data" / "time-and-conflicts.jsonl"


def _shown(steps: tuple[Step, ...]) -> str:
    return " ; ".join(step.source.quote for step in steps if step.source)


def faults_of(case: Row, kb: KnowledgeBase, folder: Path) -> list[str]:
    """Adds the case's files to an empty base, and says what is wrong."""
    for name, text in case["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    kb.add(folder)
    answer, listed = kb.ask(case["question"], as_of=case.get("as_of")), kb.conflicts()
    given, values = answer.answer or "", case.get("values", ())
    wanted = values or case["answers"]
    ends = [" ; ".join(f"{fact.subject} {fact.value}" for fact in conflict.facts) for conflict in listed]
    checks = {
        f"answered {given!r}": any(contains(given, value) for value in wanted) if wanted else not given,
        f"ask disputes {_shown(answer.conflicts)!r}": bool(answer.conflicts) == bool(values)
        and all(contains(f"{given} ; {_shown(answer.conflicts)}", value) for value in values),
        f"conflicts lists {ends}": len(listed) == bool(values) and all(contains(ends[0], value) for value in values),
        f"replaced {_shown(answer.replaced)!r}": contains(_shown(answer.replaced), case["replaced"])
        if "replaced" in case
        else case["kind"] == "time" or not answer.replaced,
    }
    return [fault for fault, is_right in checks.items() if not is_right]


def main(path: str | Path = CASES) -> None:
    right, asked = Counter[str](), Counter[str]()
    with TemporaryDirectory() as work, KnowledgeBase(Path(work, "base.db")) as kb:
        for case in read_rows(Path(path)):
            if faults := faults_of(case, kb, Path(work, case["id"], "docs")):
                print(case["id"], case["question"], *faults, sep=" | ")
                print("  facts:", *(f"({f.subject}, {f.relation}, {f.value})" for f in kb.facts()), flush=True)
            right[case["kind"]] += not faults
            asked[case["kind"]] += 1
            kb.remove([document.name for document in kb.documents()])
    print(*(f"{kind}: {right[kind]} of {asked[kind]}" for kind in asked), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
