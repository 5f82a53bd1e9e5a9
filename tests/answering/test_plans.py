import operator

import pytest

from facthop.answering.lookup.chain import PlanRunner
from facthop.answering.lookup.comparisons import compute
from facthop.answering.lookup.plan_filter import usable_plans
from facthop.answering.lookup.subjects import as_asked
from facthop.methods.kbevo.finding import Finding
from facthop.models.registry import Models
from facthop.plans import Computation, Lookup, parse_plan

BRIDGE = "owner: Who owns [Vale]? ; town: Where does [#1] live?"


def test_a_plan_is_parsed():
    assert parse_plan("price: What does [A] cost? ; more(#1, 1,500)") == (
        Lookup("price", "A", "What does A cost?"),
        Computation("more", ("#1", "1,500")),
    )


@pytest.mark.parametrize(
    "text",
    ["", "Leeds", "a: Who is [#1]?", "a: Who is [A]? ; b: Who is [B]?", "a: Who is [A]? ; gap(#1)", "eval(#1, #2)"],
)
def test_a_malformed_plan_is_refused(text):
    assert parse_plan(text) is None


@pytest.mark.parametrize(
    ("operation", "one", "other", "result"),
    [
        ("min", "3 March 1951", "February 28, 1951", "B"),
        ("max", "1951", "2 May 1950", "A"),
        ("min", "44 BC", "1066", "A"),
        ("min", "1951", "3 March 1951", None),
        ("min", "01/02/2024", "15 January 2024", None),
        ("max", "£1.2 million", "£900,000", "A"),
        ("max", "£5", "$6", None),
        ("min", "2 hours", "90 minutes", "B"),
        ("max", "nine", "twenty-one", "B"),
        ("max", "-3", "-12", "A"),
        ("min", "tall", "short", None),
        ("less", "9:30 am", "14:00", "yes"),
        ("more", "500", "500", "no"),
        ("less", "1990", "May 1990", None),
        ("gap", "3 March 1951", "1 March 1961", "9"),
        ("gap", "1968", "2015", "47"),
        ("gap", "£18.99", "£14.50", "£4.49"),
        ("days", "28 February 2024", "2024-03-01", "2"),
        ("same", "Leeds", "Leeds, England", "yes"),
        ("same", "Canada", "Canadian", "yes"),
        ("same", "Austria", "Australia", "no"),
        ("same", "Austrian", "Australian", "no"),
        ("same", "Ida Moss", "Tom Moss", "no"),
        pytest.param(
            "same", "Peter", "Pete", "no", marks=pytest.mark.xfail(reason="The model takes it for a nickname.")
        ),
        ("same", "3 March 1951", "Leeds", None),
        ("same", "Studio 4", "Cabin 4", "no"),
        ("same", "1,000", "1000", "yes"),
        ("same", "York", "New York", "no"),
        ("differ", "York", "Hull", "yes"),
    ],
)
def test_computations(operation, one, other, result):
    assert compute(operation, [one, other], ["A", "B"], Models().are_same) == result


def test_a_miscopied_name_gets_the_questions_spelling():
    assert as_asked("Zoe Wisniewka", "Where was Zoë Wiśniewska's father born?") == "Zoë Wiśniewska"
    assert as_asked("the owner", "Where was Ida born?") == "the owner"


def run(question, plan, known, guess=False):
    def find(lookup):
        return [Finding(value, probability, ()) for value, probability in known.get(lookup.subject, [])]

    kind = Models().kinds.of(question)
    usable = usable_plans([parse_plan(plan)], question, kind, Models().kinds.of)
    attempt = PlanRunner(find, operator.eq, 0.5, guess).follow(question, usable, kind)
    return attempt.answer or attempt.unknown


def test_a_broken_chain_goes_back_to_a_rival():
    answer = run("Where does Vale's owner live?", BRIDGE, {"Vale": [("Al", 0.9), ("Bo", 0.8)], "Bo": [("Ely", 0.95)]})
    assert (answer.answer, answer.confidence) == ("Ely", 0.8)


def test_a_weak_hop_is_unknown_unless_guessing():
    known = {"Vale": [("Al", 0.9)], "Al": [("Ely", 0.2)]}
    answer = run("Where does Vale's owner live?", BRIDGE, known)
    assert (answer.status, answer.note) == ("unknown", "Not found: Where does Al live?")
    assert run("Where does Vale's owner live?", BRIDGE, known, guess=True).answer == "Ely"


def test_a_yes_or_no_question_never_gets_a_name():
    assert run("Does Vale have an owner?", "owner: Who owns [Vale]?", {"Vale": [("Al", 0.9)]}).status == "unknown"


@pytest.mark.parametrize(
    ("question", "hops"),
    [
        ("What is Ida's birthplace?", 1),
        ("What is the birth date of Ida?", 1),
        ("Who is Ida's boss's boss?", 2),
        pytest.param("Who is Ida's grandfather?", 2, marks=pytest.mark.xfail(reason="it is planned as one lookup")),
        pytest.param("Where is Ida's employer?", 2, marks=pytest.mark.xfail(reason="it is planned as one lookup")),
        ("Who owns Ida's employer?", 2),
    ],
)
def test_the_planner_writes_as_many_hops_as_the_question_has(warm_models, question, hops):
    assert len(usable_plans(warm_models.planner.plan(question), question, "name", warm_models.kinds.of)[0]) == hops


@pytest.mark.parametrize(
    ("plan", "is_usable"),
    [
        ("born: Where was [Ida] born? ; less(#1, Leeds)", False),
        ("born: When was [Ida] born? ; same(#1, Leeds)", False),
        ("born: Where was [Ida] born? ; same(#1, Leeds)", True),
        ("born: When was [Ida] born? ; less(#1, 1960)", True),
    ],
)
def test_a_plan_compares_only_values_of_one_type(warm_models, plan, is_usable):
    assert bool(usable_plans([parse_plan(plan)], "Was Ida born there?", "verdict", warm_models.kinds.of)) == is_usable
