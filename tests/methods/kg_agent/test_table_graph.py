"""Tables, spellings and edits as the agent's tools see them, with no planner."""

from contextlib import closing
from pathlib import Path

import pytest

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.calls import CallError, parse_program
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.planning.mentions import Wording
from facthop.store.store import Store
from facthop.train.kg_agent.examples import executor_for

VISITS = (
    "vet,farm,fee\nAnn Roe,Hilltop,40\nAnn Roe,Brook End,90\nBo Lund,hilltop,95\nAnn Roe,Hill Top Farm,55\n,Hilltop,5\n"
)


@pytest.fixture
def graph(kb):
    store = Store(Path("facthop.db"))
    with closing(store.database):
        yield lambda: BaseGraph(store, EditLog(store))


@pytest.fixture
def run(graph):
    """Each line's result is v0, v1 and so on. Every fact behind the last must have a step."""

    def labels(*lines):
        now = graph()
        text = "\n".join([*(f"v{n} = {line}" for n, line in enumerate(lines)), f"end(v{len(lines) - 1})"])
        done = executor_for(now).run(parse_program(text))
        assert all(step.source or step.fact.origin in ("edit", "import") for step in map(now.cite, done.triples()))
        return [now.label(node) for node in done.answers]

    return labels


def test_a_log_is_counted_by_rows_through_spellings_merges_and_edits(kb, write, run):
    kb.add(write("visits.csv", VISITS))
    assert run('get_entity_by_type("visits: vet")', "count(v0)") == ["5"]
    assert run('get_head_entity("Hilltop", "farm")', "count(v0)") == ["3"]
    kb.merge("Hilltop", "Hill Top Farm")
    assert run('get_head_entity("Hilltop", "farm")', "count(v0)") == ["4"]
    assert run('get_entity_by_type("visits: vet")', 'get_tail_entity(v0, "farm")') == ["Brook End", "Hilltop"]
    kb.set("Bo Lund", "Farm", "Brook End", replaces="hilltop")
    assert run('get_head_entity("Brook End", "farm")') == ["Ann Roe", "Bo Lund"]


def test_tables_that_share_keys_stay_apart_and_a_name_reaches_its_rows(kb, write, run):
    kb.add([write("jan.csv", "product,units\nBolt,10\nNut,80\n"), write("feb.csv", "product,units\nBolt,99\nNut,5\n")])
    assert run('get_entity_by_type("jan: product")', 'get_entity_by_constraint(v0, "units", argmax)') == ["Nut"]
    assert run('get_tail_entity("Bolt", "units")') == ["10", "99"]
    assert run('get_entity_by_value("units", >, "7")', "count(v0)") == ["3"]


def test_a_column_may_be_called_type_and_a_sign_tells_values_apart(kb, write, run):
    kb.add(write("pets.csv", "name,type,grade\nRex,dog,B\nTom,cat,B-\nFido,dog,B-\n"))
    assert run('get_tail_entity("Rex", "type")') == ["dog"]
    assert run('get_head_entity("B-", "grade")') == ["Fido", "Tom"]
    kb.set("Rex", "Grade", "B-")
    assert run('get_head_entity("B-", "grade")') == ["Fido", "Rex", "Tom"]


def test_a_split_namesake_has_her_own_row(kb, write, run):
    kb.add(
        [
            write("staff.csv", "name,town\nIda Moss,Leeds\nAl Roe,York\n"),
            write("clients.csv", "name,town\nIda Moss,Hull\nBo Orr,Bath\n"),
        ]
    )
    kb.split("Ida Moss", "Ida Moss (client)", documents="clients.csv")
    assert run('get_candidate_entity("Ida Moss (client)")', 'get_tail_entity(v0, "town")') == ["Hull"]
    assert run('get_tail_entity("Ida Moss", "town")') == ["Leeds"]


def test_a_date_is_read_in_its_columns_order_or_refused(kb, write, run):
    kb.add(
        write(
            "jobs.csv",
            "job,due,paid\nRoof,13/01/2024,01/02/2024\nGate,02/11/2024,03/04/2024\nWall,20/02/2024,05/05/2024\n",
        )
    )
    assert run('get_entity_by_value("due", argmax)') == ["Gate"]
    assert run('get_entity_by_value("due", >, "2023")', "count(v0)") == ["3"]
    with pytest.raises(CallError, match="day or the month"):
        run('get_entity_by_value("paid", >, "2023")')


def test_an_edit_at_a_hub_drops_none_of_its_facts(kb, write, run):
    kb.import_graph(write("hub.txt", "".join(f"n{n}|country|France\n" for n in range(20_010))))
    kb.set("Zed", "country", "France", new=True)
    assert run('get_head_entity("France", "country")', "count(v0)") == ["20011"]


def test_names_joined_by_or_and_numbers_in_words_are_one_mention(kb, write, graph):
    kb.import_graph(write("g.txt", "Al|knows|Bo\nCy|knows|Di\n"))
    wording = Wording("Does Di owe Al, Bo or Cy two hundred and fifty, or one of twenty-five?", graph())
    mentions = wording.linking([(name, name.senses[0]) for name in wording.candidates]).mentions
    assert [m.nodes or m.text for m in mentions] == [
        ("Di",),
        ("Al", "Bo", "Cy"),
        "two hundred and fifty",
        "twenty-five",
    ]
