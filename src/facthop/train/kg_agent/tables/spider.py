"""Spider's questions as examples. It has no rows, so each query gets a table of its columns that holds its values."""

import random
import re
from typing import Any

from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.mentions import Question
from facthop.methods.kg_agent.tables.table import Table
from facthop.methods.kg_agent.tables.views import View, in_words, view_of
from facthop.train.kg_agent.tables.questions import Draft, Piece
from facthop.train.kg_agent.tables.sheets import Sheet

_QUERY = re.compile(
    r"select (?:distinct )?(?P<shown>.+?) from (?P<tables>.+?)(?: where (?P<where>.+?))?(?: group by (?P<group>\S+))?"
    r"(?: having count\(\*\) (?P<having>[<>=]+ \d+))?"
    r"(?: order by (?P<order>\S+)(?P<way> desc| asc)?(?: limit (?P<limit>\d+))?)?"
)
_TERM = re.compile(r"(?:(count|sum|avg|min|max)\((distinct )?)?(?:\w+\.)?(\w+|\*)\)?")
_TEST = re.compile(r"""(?:\w+\.)?(\w+) (!=|[<>]=?|=|like) ["']?%?([^"'%]+)%?["']?""")
_FORMS = {"sum": "sum", "avg": "average", "min": "minimum", "max": "maximum"}
_FILLERS = ("Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Gorse", "Hazel")


def draft_of(row: dict[str, Any], rng: random.Random) -> tuple[Draft, Sheet] | None:
    """None for a query that no sketch says, such as a nested one. Joined tables become one."""
    sql = re.sub(r"\s+", " ", re.sub(r"([<>!]?=|[<>])", r" \1 ", row["query"].lower())).strip(" ;").replace(" (", "(")
    if sql.count("select") > 1 or not (query := _QUERY.fullmatch(sql)):
        return None
    tests = [_TEST.fullmatch(part) for part in re.split(" and | or ", query["where"])] if query["where"] else []
    if not all(tests):
        return None
    conditions = [(test[1], test[2].replace("like", "="), test[3]) for test in tests if test]
    view = _view(row, query["tables"].split(), conditions, rng)
    places = {own.column.name.lower(): n for n, own in reversed(list(enumerate(view.fields, 1)))} | {"*": 0}
    marks = [(value, places.get(name, 0), test) for name, test, value in conditions]
    try:
        choices = _choices(query, places, marks)
    except (KeyError, ValueError):
        return None
    if " or " in (query["where"] or "") and len({column for _, column, _ in marks}) > 1:
        choices.append(("joining", "any", 0))
    pieces = _pieces(row["question"].rstrip("?. "), marks)
    return (Draft(pieces, choices), Sheet(view, [], [], 1)) if pieces else None


def _view(row: dict[str, Any], words: list[str], conditions: list[tuple[str, str, str]], rng: random.Random) -> View:
    tables = [name.lower() for name in row["table_names_original"]]
    used = [tables.index(word) for word in words if word in tables]
    columns: dict[str, Column] = {}
    for table in used:
        for (owner, name), kind in zip(row["column_names_original"], row["column_types"], strict=True):
            given = [value for own, _, value in conditions if own == name.lower()]
            if owner == table and name.lower() not in columns:
                is_number = kind == "number" or any(value.isdigit() for value in given)
                low, high = (1950, 2020) if "year" in name.lower() else (1, 90)
                pool = [str(rng.randint(low, high)) for _ in _FILLERS] if is_number else list(_FILLERS)
                cells = [*(value.title() for value in given), *pool][: 8 if "name" in name.lower() or is_number else 4]
                columns[name.lower()] = Column(name, (cells * 2)[:8])
    return view_of(Table(in_words(tables[used[0]]), list(columns.values())), {})


def _choices(
    query: re.Match[str], places: dict[str, int], marks: list[tuple[str, int, str]]
) -> list[tuple[str, str, int]]:
    def term(text: str) -> tuple[str, int]:
        if not (found := _TERM.fullmatch(text.strip())):
            raise ValueError(text)
        form = "distinct" if found[2] else "count" if found[1] == "count" else _FORMS.get(found[1], "show")
        return form, 0 if form == "count" else places[found[3]]

    shown = [term(part) for part in query["shown"].split(",")]
    forms = [form for form, _ in shown]
    if forms in (["show"], ["show", "show"]) or (len(shown) == 1 and not query["group"]):
        choices = [(slot, *each) for slot, each in zip(("answer", "also"), shown, strict=False)]
    elif len(shown) == 2 and forms.count("show") == 1 and query["group"] and not query["order"]:
        by, aggregate = sorted(shown, key=lambda each: each[0] != "show")
        choices = [("answer", *aggregate), ("group", "value", by[1])]
    else:
        raise ValueError(query["shown"])
    if query["having"]:
        test, count = query["having"].split()
        marks.append((count, 0, f"having{test}"))
    if query["order"]:
        (form, column), is_down = term(query["order"]), query["way"] == " desc"
        ranks = {
            "show": ("lowest", "highest"),
            "count": ("fewest", "most"),
            "sum": ("fewest", "most"),
            "average": ("worst_average", "best_average"),
        }
        choices.append(
            ("rank", (ranks[form] if query["limit"] else {"show": ("ascending", "descending")}[form])[is_down], column)
        )
        marks += [(query["limit"], 0, "limit")] * (query["limit"] not in (None, "1"))
    return choices


def _pieces(text: str, marks: list[tuple[str, int, str]]) -> list[Piece]:
    """The question, cut at its values. Nothing if one of them is not in it."""
    question, spans = Question(text), []
    numbers = {number: question.spans[a][0] for (a, _), (number, _) in question.literals.items()}
    for value, column, role in marks:
        if (start := numbers.get(value, text.lower().find(value))) < 0:
            return []
        spans.append((start, start + len(value), column, role))
    pieces, done = [], 0
    for start, end, column, role in sorted(spans):
        pieces += [Piece(text[done:start]), Piece(text[start:end], column, role)]
        done = end
    return [*pieces, Piece(text[done:])]
