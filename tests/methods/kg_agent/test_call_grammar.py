"""The pattern of valid calls, against the executor and the programs that training shows."""

import random
import re
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from facthop.edits.log import EditLog
from facthop.methods.kg_agent.calls import parse_call, parse_program
from facthop.methods.kg_agent.executor import TOOLS, Run
from facthop.methods.kg_agent.graphs.store import BaseGraph
from facthop.methods.kg_agent.planning import llm_planner
from facthop.methods.kg_agent.planning.grammar import Grammar
from facthop.methods.kg_agent.planning.memory import Memory
from facthop.methods.kg_agent.synthesis.program_search import sample_programs
from facthop.store.store import Store
from tests.methods.kg_agent.test_programs import TRIPLES, executor

SO_FAR = """v0 = get_tail_entity("Up", "director")
v1 = get_head_entity(v0, "director")
v2 = count(v1)
v3 = get_relation(v1)
v4 = union(["Up"])
v5 = difference(v1, v1)"""


@pytest.fixture
def memory(kb, write):
    triples = [*TRIPLES, ("Up", 'a.k.a. (in "Köln")', "Oben")]
    kb.import_graph(write("films.jsonl", [{"subject": s, "relation": r, "value": str(v)} for s, r, v in triples]))
    store = Store(Path("facthop.db"))
    with closing(store.database):
        yield Memory(BaseGraph(store, EditLog(store)), "Who made Up?", ["Up"], sorted)


def run_of(memory, text):
    run = Run()
    for call in parse_program(text):
        run = executor(memory.graph).step(run, call)
    return run


def test_it_allows_the_calls_that_can_run_and_no_others(memory):
    pattern = re.compile(Grammar(memory).pattern(run_of(memory, SO_FAR)))
    allowed = [
        'get_tail_entity("Up", "a.k.a. (in \\"Köln\\")")',
        'get_tail_entity(v5, "anything")',
        'get_entity_by_constraint(v1, "year", >=, "2010")',
        'get_entity_by_constraint(v1, "year", argmax)',
        'get_entity_by_value("tag", =, "say \\"ciao\\"")',
        'top_k(v1, "length", argmin, 2)',
        'judge(v1, "year", !=, "2009")',
        'intersect([v1, "Up", v4])',
        "retrieve_relation(v3)",
        "most_common(v1)",
    ]
    barred = [
        'get_tail_entity(v0, "director")',
        'get_head_entity("Up", "director")',
        'get_tail_entity("Up", "aXkXaX (in \\"Köln\\")")',
        'get_tail_entity("Paris", "year")',
        'get_tail_entity(v9, "year")',
        'get_entity_by_constraint(v1, "year", >=)',
        'get_entity_by_constraint(v1, "year", argmax, "1")',
        'judge(v1, "year", exists)',
        'top_k(v1, "year", >, 2)',
        'top_k(v1, "year", argmax, 0)',
        'get_qualifier("Up", "since")',
        'verify(v5, =, "1")',
        "count(v2)",
        "most_common(v4)",
        "retrieve_relation(v1)",
        "print(v1)",
    ]
    assert [call for call in allowed + barred if pattern.fullmatch(f"v6 = {call}")] == allowed
    others = ["unknown", "end(v1)", "end(v2)", "end(v5)", "end(v3)", "end(v4)", 'end("Up")', "v1 = count(v1)"]
    assert [call for call in others if pattern.fullmatch(call)] == others[:4]
    assert all(f"{tool}\\(" in pattern.pattern for tool in TOOLS)


def test_with_nothing_linked_a_program_can_still_start(memory):
    pattern = Grammar(Memory(memory.graph, "Which films?", [], sorted)).pattern(Run())
    assert set(re.findall(r"(\w+)\\\(", pattern)) == {
        "get_entity_by_type",
        "get_candidate_entity",
        "get_entity_by_value",
    }


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(data=st.data())
def test_no_call_that_it_allows_is_refused_for_its_form(memory, data):
    """What is left are the calls whose text or result turns out wrong."""
    run, tools = run_of(memory, SO_FAR), executor(memory.graph)
    tools.tools._scores = lambda texts: [0.0] * len(texts)
    text = data.draw(st.from_regex(Grammar(memory).pattern(run), fullmatch=True, alphabet=st.characters(codec="utf-8")))
    if text != "unknown":
        assert str(parse_call(text)) == text
        refusals = llm_planner._tried(llm_planner._Branch(run), text, memory, tools)[0].refusals
        about_form = "must be|Write |There is no|is taken|relations that way| takes |No fact|Qualifiers belong"
        assert [said for said in refusals if re.search(about_form, said)] == []


def test_it_allows_every_step_of_the_programs_that_training_samples(memory):
    steps, topics = 0, ["Up", "Pete", "Ed"]
    for program in sample_programs(executor(memory.graph), topics, 40, random.Random(0)):
        grammar, run = Grammar(Memory(memory.graph, "", topics, sorted)), Run()
        for call in program:
            assert re.fullmatch(grammar.pattern(run), str(call))
            run, steps = executor(memory.graph).step(run, call), steps + 1
    assert steps > 40
