"""Table programs with no planner: against SQLite, and on units, dates, files and edits."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.calls import CallError, parse_program
from facthop.methods.kg_agent.tables.catalogue import Catalogue
from facthop.methods.kg_agent.tables.citations import answer_of
from facthop.methods.kg_agent.tables.columns import Column
from facthop.methods.kg_agent.tables.executor import CALLS, TableExecutor, as_values
from facthop.methods.kg_agent.tables.periods import parse_period
from facthop.methods.kg_agent.tables.plain_words import program_in_words
from facthop.methods.kg_agent.tables.prompts import CALLS as MANUAL
from facthop.methods.kg_agent.tables.table import Table
from facthop.store.store import Store

TODAY = date(2025, 5, 14)
STAFF = """name,department,city,salary,joined
Ida Moss,Sales,Leeds,52000,2021-03-01
Tom Reyl,Sales,York,41000,2025-04-20
Owen Pike,,Hull,38000,2024-12-31
Jo Bell,Finance,York,61000,2025-05-12
Lena Okoro,Finance,leeds,45000,2019-04-02
"""


def program(table, *lines):
    """The table's rows are v0, and each line's result v1, v2 and so on. `_` is the one before."""
    calls = [f'rows("{table}")', *(line.replace("(_", f"(v{n}") for n, line in enumerate(lines))]
    return parse_program("\n".join([*(f"v{n} = {call}" for n, call in enumerate(calls)), f"end(v{len(lines)})"]))


def computed(columns, *lines):
    table = Table("t", [Column(*pair) for pair in columns.items()])
    return as_values(TableExecutor({"t": table}, TODAY).run(program("t", *lines))[-1])


@pytest.fixture
def run(quick):
    def answer(table, *lines):
        store = Store(Path("facthop.db"))
        with closing(store.database):
            catalogue, calls = Catalogue(store, EditLog(store)), program(table, *lines)
            result = TableExecutor(catalogue.tables, TODAY).run(calls)[-1]
            return answer_of("", calls, result, as_values(result).members, catalogue, TODAY)

    return answer


ROWS = st.lists(
    st.tuples(st.sampled_from(["red", "blue", "green", None]), st.none() | st.integers(-50, 50), st.integers(0, 5)),
    max_size=12,
)
FILTERS = {
    'where(_, "size", >=, "2")': "size >= 2",
    'where(_, "amount", <, "10")': "amount < 10",
    'where(_, "colour", !=, "Red")': "colour IS NOT 'red'",
    'where(_, "colour", =, ["red", "blue"])': "colour IN ('red', 'blue')",
    'where(_, "colour", empty)': "colour IS NULL",
    'compare(_, "amount", >, "size")': "amount > size",
}
ENDINGS = {
    ("count(_)",): "SELECT count(*) FROM kept",
    ('count(_, "colour")',): "SELECT count(DISTINCT colour) FROM kept",
    ('sum(_, "size")',): "SELECT coalesce(sum(size), 0) FROM kept",
    ('average(_, "size")',): "SELECT avg(size) FROM kept",
    ('minimum(_, "size")',): "SELECT min(size) FROM kept",
    ('top(_, "size", argmax)',): "SELECT id FROM kept WHERE size = (SELECT max(size) FROM kept)",
    ("last(_, 2)",): "SELECT id FROM kept ORDER BY id DESC LIMIT 2",
    ('derive(_, "size", "times", "size")', 'sum(_, "size times size")'): "SELECT total(size * size) FROM kept",
    ('group(_, "colour", "sum", "size")',): "SELECT colour, sum(size) FROM kept WHERE colour NOT NULL GROUP BY 1",
    ('group(_, "colour", "maximum", "size")',): "SELECT colour, max(size) FROM kept WHERE colour NOT NULL GROUP BY 1",
    ('group(_, "size", "distinct", "colour")',): "SELECT size, count(DISTINCT colour) FROM kept GROUP BY 1",
    (
        'group(_, "size", "count")',
        'where(_, "count", >, 1)',
    ): "SELECT size, count(*) n FROM kept GROUP BY 1 HAVING n > 1",
}


@settings(max_examples=300)
@given(ROWS, st.lists(st.sampled_from(list(FILTERS)), max_size=2), st.sampled_from(list(ENDINGS)))
def test_a_program_gives_what_sqlite_does(rows, filters, ending):
    rows = [(100 + n, *row) for n, row in enumerate([("red", 1, 1), *rows])]
    names = ("id", "colour", "amount", "size")
    columns = {name: ["" if row[n] is None else str(row[n]) for row in rows] for n, name in enumerate(names)}
    with closing(sqlite3.connect(":memory:")) as plain:
        plain.execute(f"CREATE TABLE t ({', '.join(names)})")
        plain.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
        kept = " AND ".join(["1", *map(FILTERS.get, filters)])
        wanted = plain.execute(f"WITH kept AS (SELECT * FROM t WHERE {kept}) {ENDINGS[ending]}").fetchall()
    given = [member.split(": ") for member in computed(columns, *filters, *ending).members]
    found = {": ".join(parts[:-1]) or parts[0] * (len(given) > 1): float(parts[-1]) for parts in given}
    rows = [row for row in wanted if row[-1] is not None]
    assert found == pytest.approx({str(r[0]) * (len(r) > 1 or len(rows) > 1): r[-1] for r in rows}, abs=0.006)


@pytest.mark.parametrize(
    ("header", "cells", "line", "expected"),
    [
        ("x", ["2 l", "750 ml"], 'top(_, "x", argmax)', ["a"]),
        ("x", ["2 l", "750 ml"], 'sum(_, "x")', ["2.75 l"]),
        ("x", ["5 kg", "20 oz"], 'where(_, "x", >, "1 kg")', ["a"]),
        ("x", ["(300)", "50", "–75", "200-"], 'where(_, "x", <, "0")', ["a", "c", "d"]),
        ("x", ["($1,200.50)", "$2,000", "-$0.50"], 'sum(_, "x")', ["$799"]),
        ("x", ["(2000)", "2500"], 'sum(_, "x")', ["500"]),
        ("x", ["1 h 30 min", "100 min"], 'top(_, "x", argmin)', ["a"]),
        ("x", ["1:54.87", "59:59", "1:00:01"], 'top(_, "x", argmax)', ["c"]),
        ("x", ["0.1", "0.2", "n/a", "TBC"], 'sum(_, "x")', ["0.3"]),
        ("Length (m)", ["900", "2100"], 'where(_, "Length (m)", >, "2 km")', ["b"]),
        ("x", ["B", "B-", "b"], 'where(_, "x", =, "B")', ["a", "c"]),
        ("x", ["red; blue", "Blue", "bluebell"], 'where(_, "x", contains, "blue")', ["a", "b"]),
        ("x", ["13/01/2024", "02/11/2024"], 'where(_, "x", >, "05/06/2024")', ["b"]),
        ("x", ["2024-03-31", "2024-04-01", "2023-03-05"], 'where(_, "x", =, "March")', ["a", "c"]),
        ("x", ["2024-03-31", "2024-04-01"], 'where(_, "x", >, "March 2024")', ["b"]),
        ("x", ["2025-04-30", "2025-05-01"], 'where(_, "x", =, "last month")', ["a"]),
        ("x", ["2024", "2025"], 'where(_, "x", =, "last year")', ["a"]),
        ("x", ["1989", "1994"], 'where(_, "x", =, "1990s")', ["b"]),
    ],
)
def test_cells_compare_by_what_they_mean(header, cells, line, expected):
    assert computed({"name": list("abcd"[: len(cells)]), header: cells}, line).members == expected


@pytest.mark.parametrize(
    ("cells", "line", "reason"),
    [
        (["£40", "¥500"], 'where(_, "x", >, "£20")', "mixes £ and ¥"),
        (["40 USD", "500 CAD"], 'sum(_, "x")', "mixes"),
        (["£40", "£8"], 'where(_, "x", >, "$20")', "cannot be compared"),
        (["3 crates", "12 bottles"], 'top(_, "x", argmax)', "mixes"),
        (["03/04/2024", "02/11/2024"], 'top(_, "x", argmax)', "day or the month"),
        (["red", "blue"], 'sum(_, "x")', "neither numbers nor dates"),
        (["1", "2"], 'sum(_, "y")', "The columns are: name, x"),
        (["1", "2"], 'where(_, "x", ">", "1")', "without quotation marks"),
        (["1", "2"], 'sum(v7, "x")', "no v7"),
        (["1", "2"], "eval(_)", "no call eval"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_the_reason(cells, line, reason):
    with pytest.raises(CallError, match=reason):
        computed({"name": ["a", "b"], "x": cells}, line)


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("yesterday", "2025-05-13"),
        ("last week", "2025-05-05 to 2025-05-11"),
        ("this quarter", "2025-04-01 to 2025-06-30"),
        ("past two weeks", "2025-04-30 to 2025-05-14"),
        ("next 30 days", "2025-05-14 to 2025-06-13"),
        ("Q1 2024", "2024-01-01 to 2024-03-31"),
        ("February last year", "2024-02-01 to 2024-02-29"),
        ("second half of 2023", "2023-07-01 to 2023-12-31"),
        ("99999 years ago", "None"),
    ],
)
def test_periods(text, days):
    assert str(parse_period(text, TODAY)) == days


def test_the_manual_names_every_call():
    assert [name for name in CALLS if name not in MANUAL] == []


def test_a_program_in_plain_words():
    calls = program("staff", 'where(_, "joined", =, "last month")', 'sum(_, "salary")')
    assert program_in_words(calls, TODAY) == (
        "Take the rows of staff.",
        "Keep those where joined is last month (2025-04-01 to 2025-04-30).",
        "Add up salary over them.",
    )


def test_order_shares_and_empty_filters(quick, write, run):
    quick.add(write("staff.csv", STAFF))
    assert run("staff", 'where(_, "name", =, "Tom Reyl")', "after(v0, v1)", "first(_)").answers == ("Owen Pike",)
    assert run("staff", 'where(_, "name", =, "Tom Reyl")', "before(v0, v1)", "last(_)").answers == ("Ida Moss",)
    share = run("staff", 'where(_, "city", =, "Leeds")', "count(_)", "count(v0)", "percentage(v2, v3)")
    assert (share.answers, share.note) == (("40%",), "That is 2 of 5.")
    assert run("staff", 'maximum(_, "joined")', 'minimum(v0, "joined")', "difference(v1, v2)").answer == "2232 days"
    by_year = run("staff", 'period(_, "joined", "year")', 'group(_, "year of joined", "count")')
    assert sorted(by_year.answers) == ["2019: 1", "2021: 1", "2024: 1", "2025: 2"]
    none = run("staff", 'where(_, "city", =, "Paris")', "count(_)")
    assert (none.answer, none.note) == ("0", "staff has no row where city is Paris.")
    groups = run("staff", 'group(_, "department", "sum", "salary")')
    assert groups.answers == ("Sales: 93000", "Finance: 106000") and "1 row with no department" in groups.note
    assert groups.computation.result.rows == (("Sales", "93000"), ("Finance", "106000"))


def test_a_join_cites_both_tables(quick, write, run):
    orders = "order,buyer,amount\nA1,Ida Moss,10\nA2,Jo Bell,20\nA3,Ida Moss,30\nA4,Nobody,5\n"
    quick.add([write("staff.csv", STAFF), write("orders.csv", orders)])
    joined = 'join(_, "buyer", "staff", "name")'
    answer = run("orders", joined, 'where(_, "staff.city", =, "Leeds")', 'sum(_, "amount")')
    assert answer.answers == ("40",)
    assert ("Ida Moss", "city", "Leeds") in {(s.fact.subject, s.fact.relation, s.fact.value) for s in answer.steps}
    idle = run("staff", 'count_related(_, "name", "orders", "buyer")', 'where(_, "orders", =, "0")')
    assert idle.answers == ("Tom Reyl", "Owen Pike", "Lena Okoro")
    with pytest.raises(CallError, match="repeat rows"):
        run("staff", 'join(_, "name", "orders", "buyer")')


def test_files_with_the_same_columns_are_one_table_and_keep_their_own_date_order(quick, write, run):
    uk = "job,due,cost\nRoof,25/03/2024,1\nGate,05/04/2024,2\nTotal,,3\n"
    quick.add([write("uk.csv", uk), write("us.csv", "Job,Due,Cost\nWall,03/25/2024,4\nDoor,05/04/2024,8\n")])
    assert run("uk + us", 'sum(_, "cost")').answers == ("15",)
    assert run("uk + us", 'where(_, "file", =, "us")', 'sum(_, "cost")').answers == ("12",)
    assert run("uk + us", 'where(_, "due", =, "May 2024")').answers == ("Door",)
    quick.add(write("xx.csv", "job,due,cost\nPath,01/02/2024,1\nShed,02/03/2024,1\n"))
    with pytest.raises(CallError, match="day or the month"):
        run("uk + us + xx", 'top(_, "due", argmax)')


def test_a_subtotal_is_not_added_and_a_name_that_looks_like_one_is(quick, write, run):
    quick.add(write("a.csv", "item,amount\nCash,10\nStock,20\nTotal assets,30\nTotal Recall poster,7\n"))
    assert run("a", 'sum(_, "amount")').answers == ("37",)
    assert run("a", 'where(_, "item", =, "Total assets")', 'sum(_, "amount")').answers == ("30",)


def test_every_kind_of_edit_holds_in_a_total(quick, write, run):
    def totals():
        return dict(m.split(": ") for m in run("staff", 'group(_, "department", "sum", "salary")').answers)

    quick.add(write("staff.csv", STAFF))
    quick.set("Ida Moss", "salary", "60000")
    assert totals() == {"Sales": "101000", "Finance": "106000"}
    steps = run("staff", 'sum(_, "salary")').steps
    assert [(s.fact.value, s.fact.origin) for s in steps if s.fact.subject == "Ida Moss"] == [("60000", "edit")]
    quick.set("Owen Pike", "department", "Sales")
    quick.retract(quick.facts("Jo Bell", "salary")[0].id)
    assert totals() == {"Sales": "139000", "Finance": "45000"}
    quick.set("Zed Quill", "salary", "1000", new=True)
    quick.set("Zed Quill", "department", "Finance")
    quick.merge("Sales", "Finance")
    assert totals() == {"Sales": "185000"}
    for _ in range(6):
        quick.undo()
    assert totals() == {"Sales": "93000", "Finance": "106000"}


def test_an_imported_graph_is_a_table_of_its_single_values(quick, write, run):
    triples = [("a", "type", "shop"), ("b", "type", "shop"), ("a", "staff", "3"), ("b", "staff", "4")]
    triples += [("a", "sells", "tea"), ("a", "sells", "jam")]
    quick.import_graph(write("g.tsv", "".join("\t".join(triple) + "\n" for triple in triples)))
    answer = run("shop", 'sum(_, "staff")')
    assert answer.answers == ("7",) and {step.fact.origin for step in answer.steps} == {"import"}
    with pytest.raises(CallError, match="no column"):
        run("shop", 'count(_, "sells")')


def test_a_change_is_signed_and_needs_both_years():
    columns = {"line": ["Rent", "Rates"], "FY24": ["80", "(10)"], "FY23": ["100", "5"], "Change": ["-20", "-15"]}

    def between(earlier, later, call):
        sums = (f'where(v2, "year", =, "{earlier}")', 'sum(_, "value")', f'where(v2, "year", =, "{later}")')
        return computed(columns, "unpivot(_)", 'where(_, "line", =, "Rent")', *sums, 'sum(_, "value")', call).members

    assert between(2023, 2024, "change(v4, v6)") == ["-20"]
    assert between(2024, 2023, "percent_change(v4, v6)") == ["25%"]
    with pytest.raises(CallError, match="2022"):
        between(2022, 2024, "change(v4, v6)")


@pytest.mark.parametrize("headers", [("2024", "2024 %", "2023"), ("Sales 2024", "Costs 2023"), ("2024", "Budget")])
def test_only_one_measure_over_distinct_years_is_unpivoted(headers):
    with pytest.raises(CallError, match="each of several years"):
        computed({"line": ["Rent", "Rates"], **{header: ["1", "2"] for header in headers}}, "unpivot(_)")


def test_a_column_with_decimal_commas_is_read_as_a_whole():
    assert computed({"town": ["Ely", "Hull"], "height": ["1.200", "95,5"]}, 'sum(_, "height")').members == ["1295.5"]
