import pytest

from facthop import Passage
from facthop.ingest.fact_states import state_of, worded_state
from facthop.ingest.grounding import ground


def passage(text):
    return Passage("d", 100, 100 + len(text), text, "Vale Dairy")


def test_a_fact_cites_its_sentence_in_the_passages_spelling():
    fact = ground(("vale dairy", "Owner", "ana brel"), passage("It sells milk. Ana Brel owns it. It is old."))
    assert (fact.subject, fact.relation, fact.value) == ("Vale Dairy", "owner", "Ana Brel")
    assert (fact.sources[0].start, fact.sources[0].quote) == (115, "Ana Brel owns it.")


@pytest.mark.parametrize(
    "triple",
    [
        ("Vale Dairy", "owner", "Tom Reyl"),
        ("Hill Farm", "owner", "Ana Brel"),
        ("Vale Dairy", "owner", "Ana Bre"),
        ("it", "owner", "Ana Brel"),
        ("Vale Dairy", "", "Ana Brel"),
        ("Vale Dairy", "owner", ""),
    ],
)
def test_an_ungrounded_fact_is_dropped(triple):
    assert ground(triple, passage("Ana Brel owns it.")) is None


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("Its manager is Ana Brel.", "asserted"),
        ("Its manager is not Ana Brel.", "denied"),
        ("Its former manager, Ana Brel, lives in Ely.", "former"),
        ("Ana Brel is no longer the manager.", "former"),
        pytest.param(
            "Ana Brel was the manager until May.",
            "former",
            marks=pytest.mark.xfail(reason="the verifier does not take an end date for a former state"),
        ),
        ("Ana Brel stepped down as manager.", "former"),
        ("Tom stood down as manager, and Ana Brel is the manager now.", "asserted"),
        ("Ana Brel has applied to be the manager.", "proposed"),
        ("The board intends to make Ana Brel the manager.", "proposed"),
        ("The board proposed Ana Brel as manager.", "proposed"),
        ("Tom did not apply, and the manager is Ana Brel.", "asserted"),
        ("A former nurse, Ana Brel, is the manager.", "asserted"),
    ],
)
def test_states(warm_models, text, state):
    assert state_of(warm_models, f"Vale Dairy: {text}", ("Vale Dairy", "manager", "Ana Brel")) == state


@pytest.mark.parametrize(
    ("relation", "state"),
    [
        ("former landlord", "former"),
        ("no longer teaches", "former"),
        ("did not ratify", "denied"),
        ("proposed architect", "proposed"),
        ("must be renewed within", "asserted"),
        ("performs at", "asserted"),
    ],
)
def test_a_relation_may_word_its_own_state(warm_models, relation, state):
    assert worded_state(warm_models, relation) == state


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("Claims must be filed within 45 days. Please read this page with care.", [("Claims", "45 days")]),
        ("All trips abroad are approved by the Finance Director.", [("trips abroad", "Finance Director")]),
        (
            "Questions go to the Payroll Team (pay@vale.org).",
            [("Payroll Team", "pay@vale.org")],
        ),
        pytest.param(
            "Questions go to the Payroll Team (pay@vale.org).",
            [("Questions", "Payroll Team"), ("Payroll Team", "pay@vale.org")],
            marks=pytest.mark.xfail(reason="the extractor keeps the address, but not where questions go"),
        ),
        pytest.param(
            "If you are stuck, write to the Payroll Team at pay@vale.example.",
            [("Payroll Team", "pay@vale.example")],
            marks=pytest.mark.xfail(reason="the extractor miscopies an address with a rare ending"),
        ),
    ],
)
def test_prose_gives_limits_roles_and_contacts(quick, write, text, ends):
    quick.add(write("a.md", f"# Help\n\n{text}"), extract=True)
    assert {(fact.subject, fact.value) for fact in quick.facts()} == set(ends)
