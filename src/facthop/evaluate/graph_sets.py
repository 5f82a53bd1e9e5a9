"""Data sets of questions about a graph, and the open-domain ones, as rows in the layout of a user's own.

A row's `answer_sets` lists each accepted set of answers, and in it each member's names.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from facthop.errors import InputError
from facthop.formats.decoding import decode
from facthop.formats.json_lines import Row
from facthop.formats.limits import read_bytes


def read_lines(path: Path) -> list[Row]:
    """MetaQA, whose brackets are removed and whose types are in a file beside it, or PathQuestion."""
    kinds = path.with_name(path.name.replace(".txt", "_qtype.txt"))
    try:
        lines = decode(read_bytes(path)).splitlines()
        types = decode(read_bytes(kinds)).split() if kinds != path and kinds.is_file() else []
    except InputError as error:
        raise InputError(f"{path} {error}.") from error
    rows = []
    for number, line in enumerate(filter(str.strip, lines)):
        question, *cells = line.strip().split("\t")
        if len(cells) == 2 and "#" in cells[1]:
            stops = cells[1].split("#")
            answers = cells[0].removeprefix(f"{stops[-1]}(").removesuffix("/)").split("/")
            row = {"question": question, "topic": stops[0]}
        elif len(cells) == 1:
            answers, marked = cells[0].split("|"), re.fullmatch(r"(.*?)\[(.*)\](.*)", question)
            row = {"question": "".join(marked.groups()), "topic": marked[2]} if marked else {"question": question}
            row |= {"topic_at": len(marked[1])} if marked else {}  # type: ignore[dict-item]
        else:
            raise InputError(f"{path}: line {number + 1} is not a question, a tab, and answers with | between them.")
        rows.append(_with_sets(row | {"type": "".join(types[number : number + 1])}, [[[a] for a in answers]]))
    return rows


def unwrapped(rows: list[Row]) -> list[Row]:
    """The questions as rows, where WebQSP and TriviaQA keep them in one object."""
    inner = (rows[0].get("Questions") or rows[0].get("Data")) if len(rows) == 1 else None
    return inner if isinstance(inner, list) else rows


def in_own_layout(row: Row) -> Row:
    """WebQSP, ComplexWebQuestions, GrailQA, KQA Pro, WebQuestions or TriviaQA; any other row as it is."""
    if "Parses" in row:
        sets = [list(map(_names, parse["Answers"])) for parse in row["Parses"]]
        about = {"id": row["QuestionId"], "question": row["RawQuestion"], "sparql": row["Parses"][0]["Sparql"]}
        return _with_sets(about, sets)
    if "s_expression" in row:
        return _with_sets({**row, "id": row["qid"], "type": row.get("level")}, [list(map(_names, row["answer"]))])
    if "sparql_query" in row:
        sets = [[[name] for name in names] for names in row.get("different_answer") or [row["answer"]]]
        return _with_sets({**row, "id": row["qid"], "sparql": row["sparql_query"]}, sets)
    if "compositionality_type" in row:
        members = list(map(_names, row["answers"])) if "answers" in row else [[row["answer"]]]
        return _with_sets({**row, "id": row["ID"], "type": row["compositionality_type"]}, [members])
    if "choices" in row and "program" in row:
        return _with_sets({**row, "type": row["program"][-1]["function"]}, [[[row["answer"]]]])
    if "answer_set" in row:
        members = row["answer_set"] if isinstance(row["answer_set"], list) else [row["answer_set"]]
        return _with_sets(row, [[[str(name)] for name in members if name is not None]])
    if "utterance" in row:
        found = re.findall(r'\(description (?:"((?:[^"\\]|\\.)*)"|([^\s)]+))\)', row["targetValue"])
        return {"question": row["utterance"], "answer": [quoted or bare for quoted, bare in found]}
    if "Question" in row and isinstance(row.get("Answer"), dict):
        names = [row["Answer"]["Value"], *row["Answer"].get("Aliases", ())]
        return {"id": row.get("QuestionId"), "question": row["Question"], "answer": names}
    return row


def _names(answer: dict[str, Any]) -> list[str]:
    def listed() -> Iterator[str]:
        for field in ("AnswerArgument", "EntityName", "answer_argument", "entity_name", "answer_id", "answer"):
            yield answer.get(field, "")
        yield from answer.get("aliases", ())

    return [name for name in listed() if name]


def _with_sets(row: Row, sets: list[list[list[str]]]) -> Row:
    names = [name for members in sets for member in members for name in member]
    return {**row, "answer_sets": sets, "answers": names, "answer": names or None}
