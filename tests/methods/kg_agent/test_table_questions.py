"""Plain questions about tables, through `ask` with the built-in planner."""

import json
from datetime import date, timedelta

import pytest

from facthop import KnowledgeBase
from facthop.answer_html import as_html
from facthop.methods.kg_agent import executor

EMPLOYEES = """name,department,city,salary
Ida Moss,Sales,Leeds,52000
Tom Reyl,Sales,York,41000
Owen Pike,,Hull,38000
Jo Bell,Finance,York,61000
Lena Okoro,Finance,Leeds,45000
"""
HANDBOOK = "# Handbook\n\nThe firm was founded by Ana Brel. Every employee gets 27 days of annual leave.\n"


@pytest.fixture
def staff(quick, write):
    quick.add(write("employees.csv", EMPLOYEES))
    return quick


def answers(kb, questions):
    return {question: sorted(kb.ask(question).answers) for question in questions}


def test_conditions_negations_and_totals_are_all_used(staff):
    expected = {
        "Which employees are in Leeds?": ["Ida Moss", "Lena Okoro"],
        "Which employees are in Paris?": ["none"],
        "How many employees in Sales are in Bristol?": ["0"],
        "Who has the highest salary in Marketing?": [],
        "Which employees do not earn more than 41000?": ["Owen Pike", "Tom Reyl"],
        "Who does not earn more than 41000?": ["Owen Pike", "Tom Reyl"],
        "Which employees have no department?": ["Owen Pike"],
        "What is the total salary of Sales?": ["93000"],
        "What is the average salary in Finance?": ["53000"],
        "What is the total salary by department?": ["Finance: 106000", "Sales: 93000"],
        "How much more does Jo Bell earn than Tom Reyl?": ["20000"],
        "What's the salary difference between Jo Bell and Tom Reyl?": ["20000"],
        "How many different cities are there?": ["3"],
        "What is the salary of Zed Quill?": [],
    }
    assert answers(staff, expected) == expected
    assert "Paris" in staff.ask("Which employees are in Paris?").note


@pytest.mark.parametrize("with_prose", [False, True])
def test_no_cell_stands_in_for_what_cannot_be_computed(staff, write, with_prose):
    if with_prose:
        staff.add(write("handbook.md", HANDBOOK))
        assert "27" in staff.ask("How many days of annual leave does an employee get?").answer
        assert staff.ask("What is the total salary of Sales?").answers == ("93000",)
    answer = staff.ask("What is the standard deviation of the salary in Sales?")
    assert answer.status == "unknown" and "standard deviation" in answer.note


def test_a_list_by_category_is_no_profile_of_one_row(quick, write):
    quick.add(
        write("scouts.csv", "Name,Patrol,Age\nEwan,Otter,14\nBea,Fox,11\nNia,Otter,12\nKit,Fox,13\nUna,Otter,10\n")
    )
    assert quick.ask("Who are the Otters?").answers == ("Ewan", "Nia", "Una")


def test_files_with_the_same_columns_are_one_table_unless_one_is_named(quick, write):
    january = write("january.csv", "order,customer,amount\nA1,Ida Moss,10\nA2,Tom Reyl,20\nA3,Ida Moss,30\n")
    quick.add([january, write("february.csv", "order,customer,amount\nB1,Ida Moss,15\nB2,Nell Frost,25\n")])
    expected = {
        "How many orders are there?": ["5"],
        "How many orders have an amount over 12?": ["4"],
        "How many orders does Ida Moss have?": ["3"],
        "Which order has the highest amount?": ["A3"],
        "How many orders are there in February?": ["2"],
    }
    assert answers(quick, expected) == expected


def test_units_signs_currencies_and_date_orders(quick, write):
    files = {
        "accounts.csv": "name,balance\nAlder,(300)\nBirch,50\nCedar,–75\nDamson,200-\n",
        "drinks.csv": "name,volume\nCola,2 l\nJuice,750 ml\n",
        "parcels.csv": "name,weight\nAnvil,5 kg\nDrill,20 oz\n",
        "products.csv": "name,price\nEasel,£40\nFunnel,¥500\nGimlet,£8\n",
        "holidays.csv": "name,due date\nAlder,25/03/2024\nBirch,05/04/2024\n",
        "invoices.csv": "invoice,due date\nDamson,03/04/2024\nElm,02/11/2024\n",
    }
    quick.add([write(*pair) for pair in files.items()])
    expected = {
        "Which drink has the largest volume?": ["Cola"],
        "Which parcels weigh more than 1 kg?": ["Anvil"],
        "Which account has the highest balance?": ["Birch"],
        "Which accounts have a balance under 0?": ["Alder", "Cedar", "Damson"],
    }
    assert answers(quick, expected) == expected
    refused = {
        "Which products have a price over £20?": "£ and ¥",
        "Which invoices have a due date after 1 June 2024?": "day or the month",
    }
    for question, reason in refused.items():
        assert (answer := quick.ask(question)).status == "unknown" and reason in answer.note


def test_joins_and_relative_dates(quick, write):
    recent, old = date.today() - timedelta(2), date.today() - timedelta(200)
    orders = f"order,customer,amount,date\nA1,Ida Moss,10,{recent}\nA2,Jo Bell,20,{old}\nA3,Ida Moss,30,{old}\n"
    customers = "name,city\nIda Moss,Leeds\nJo Bell,York\nAl Roe,York\n"
    quick.add([write("orders.csv", orders), write("customers.csv", customers)])
    expected = {
        "What is the total amount of the orders from customers in Leeds?": ["40"],
        "How many customers are in York?": ["2"],
        "Which customers have no orders?": ["Al Roe"],
        "Which orders were placed in the last 30 days?": ["A1"],
    }
    assert answers(quick, expected) == expected


def test_a_column_of_counts_is_added_up_or_unknown(quick, write):
    depots = "depot,country,dock_doors\nTilburg,Netherlands,36\nPoznań,Poland,44\nGhent,Belgium,12\n"
    quick.add([write("depots.csv", depots), write("note.md", "Door 7 at the Tilburg dock is out of use.")])
    assert quick.ask("How many dock doors are there in total?").answers in (("92",), ())


ACCOUNTS = """,Year ended 31 March,,
,2021,2020,2019
Income:,,,
Ticket sales,"1,200","1,000",800
Hall hire,150,200,250
Other,30,20,10
Costs:,,,
Wages,700,650,600
Other,50,40,45
"""


@pytest.mark.parametrize("with_prose", [False, True])
def test_arithmetic_across_year_columns_is_computed_or_unknown(quick, write, with_prose):
    quick.add(write("accounts.csv", ACCOUNTS))
    if with_prose:
        quick.add(write("notes.md", "# Notes\n\nWages rose by 50 in 2021. The hall has 300 seats.\n"))
    expected = {
        "What was the change in hall hire from 2020 to 2021?": ["-50"],
        "What is the percentage change in ticket sales in 2021 from 2020?": ["20%"],
        "What was the average hall hire for 2019 and 2020?": ["225"],
        "In which year was hall hire the highest?": ["2019"],
        "What is the percentage change in other between 2020 and 2021?": [],
        "What is the compound annual growth rate of ticket sales from 2019 to 2021?": [],
    }
    assert answers(quick, expected) == expected
    [shown] = quick.ask("What was the change in hall hire from 2020 to 2021?").computation.tables
    assert [shown.rows[0][place] for place in shown.used] == ["Hall hire", "150", "200"]


def test_an_edit_or_a_scope_holds(staff, write):
    staff.add(write("more.csv", "name,department,city,salary\nAl Roe,Sales,Hull,1000\nBo Orr,Legal,Hull,5\n"))
    staff.set("Tom Reyl", "salary", "42000")
    question = "What is the total salary of Sales?"
    assert (staff.ask(question).answer, staff.ask(question, only="employees.csv").answer) == ("95000", "94000")


def test_a_list_past_the_limit_is_refused_and_not_cut(quick, write, monkeypatch):
    monkeypatch.setattr(executor.Executor.__init__, "__defaults__", (50,))
    monkeypatch.setattr("facthop.methods.kg_agent.tables.from_graph.MAX_FACTS", 25)
    quick.import_graph(write("g.tsv", "".join(f"Shop {n}x\tcity\tLeeds\n" for n in range(51)) + "Other\tcity\tYork\n"))
    answer = quick.ask("What has the city Leeds?")
    assert answer.status == "unknown" and "more than 50" in answer.note


def test_an_answer_shows_its_program_and_marks_its_cells(quick, write, facthop):
    quick.add(write("employees.csv", EMPLOYEES.replace("Ida Moss", "Ida [red]<b>Moss")))
    shown = facthop("ask", "What is the total salary of Sales?").stdout
    assert "Keep those where department is Sales." in shown and "Add up salary" in shown
    assert "department*" in shown and "city*" not in shown and "Ida [red]<b>Moss" in shown and "Jo Bell" not in shown
    grouped = json.loads(json.dumps(quick.ask("What is the total salary by department?").to_dict()))
    assert grouped["computation"]["result"]["rows"] == [["Sales", "93000"], ["Finance", "106000"]]
    page = as_html(grouped)
    assert "<td><mark>52000</mark></td>" in page and "<td>Leeds</td>" in page and "<b>" not in page


def test_a_chat_policy_writes_the_same_programs(kb, write, server):
    kb.add(write("employees.csv", EMPLOYEES))
    program = 'v0 = rows("employees")\nv1 = where(v0, "city", !=, "York")\nsum(v1, "salary")'

    def respond(message):
        seen = json.loads(message)
        totals = [int(n) for group in seen["evidence"] for n, text in group["lines"].items() if text == "135000"]
        if totals:
            return {"calls": [("answer", {"answers": ["135000"], "lines": totals})]}
        return {"calls": [("query", {"program": program if "Leeds | York" in seen.get("result", "") else ""})]}

    server.respond = respond
    with KnowledgeBase(model="any", base_url=server.url) as served:
        answer = served.ask("What do we pay outside York?")
    assert answer.answers == ("135000",) and answer.computation.tables[0].count == 3
