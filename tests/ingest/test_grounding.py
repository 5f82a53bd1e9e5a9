import pytest

from facthop import Passage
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
        ("Ana Brel was the manager until May.", "former"),
        ("Ana Brel stepped down as manager.", "former"),
        ("Tom stood down as manager, and Ana Brel is the manager now.", "asserted"),
        ("Ana Brel has applied to be the manager.", "proposed"),
        ("The board intends to make Ana Brel the manager.", "proposed"),
        ("The board proposed Ana Brel as manager.", "proposed"),
        ("Tom did not apply, and the manager is Ana Brel.", "asserted"),
        ("A former nurse, Ana Brel, is the manager.", "asserted"),
    ],
)
def test_states(text, state):
    assert ground(("Vale Dairy", "manager", "Ana Brel"), passage(text)).state == state
