"""Reads the knowledge-editing sets MQuAKE and ConFiQA, whose questions are asked before and after edits."""

import ast
import json
from dataclasses import dataclass
from typing import Any

from facthop.formats.graphs.model import Triple
from facthop.formats.json_lines import Row


@dataclass(frozen=True)
class Case:
    """One editing case. `triples` go into the base. An edit is a new triple, with the value that it replaces if that is
    given."""

    id: str
    triples: tuple[Triple, ...]
    edits: tuple[tuple[Triple, str | None], ...]
    answers_before: tuple[str, ...]


def is_case(row: Row) -> bool:
    return "requested_rewrite" in row or "cf_path_labeled" in row


def read_case(row: Row, number: int) -> tuple[Case, list[Row]]:
    """The case, and a plain question row for each of its wordings."""
    name = str(row.get("case_id", row.get("id", number)))
    if "requested_rewrite" in row:
        old, new = (_triples(row["orig"][field]) for field in ("triples_labeled", "new_triples_labeled"))
        replaced = {(e["subject"], e["target_new"]["str"]): e["target_true"]["str"] for e in row["requested_rewrite"]}
        is_edited = [coded in row["orig"]["edit_triples"] for coded in row["orig"]["new_triples"]]
        edits = [(t, replaced.get((t[0], t[2]))) for t, edited in zip(new, is_edited, strict=True) if edited]
        unedited = [triple for triple, edited in zip(new, is_edited, strict=True) if not edited]
        before, after = ([row[field], *row.get(f"{field}_alias", ())] for field in ("answer", "new_answer"))
        wordings = row["questions"]
    else:
        old, new = (_triples(row[field]) for field in ("orig_path_labeled", "cf_path_labeled"))
        values = {(subject, relation): value for subject, relation, value in old}
        edits, unedited = [(triple, values.get(triple[:2])) for triple in new if triple not in old], []
        before, after = ([row[f"{side}_answer"], *_listed(row.get(f"{side}_alias"))] for side in ("orig", "cf"))
        wordings = [row["question"]]
    rows = [
        {"id": f"{name}.{place}", "question": text, "answers": after, "type": f"{len(new)}hop"}
        for place, text in enumerate(wordings, 1)
    ]
    return Case(name, (*old, *unedited), tuple(edits), tuple(map(str, before))), rows


def _triples(field: Any) -> list[Triple]:
    return [(str(subject), str(relation), str(value)) for subject, relation, value in _listed(field)]


def _listed(field: Any) -> list[Any]:
    """A field as a list. ConFiQA writes some as Python literals; neither parser runs code."""
    if not isinstance(field, str):
        return list(field or ())
    try:
        return list(json.loads(field))
    except ValueError:
        return list(ast.literal_eval(field))
