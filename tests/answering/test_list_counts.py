"""A "how many" is answered by counting the list that it names, and by no other."""

import pytest

from facthop.text.words import is_numbering

KIT = """# Field guide

## 2. Survey kit

Pack these tools:

- A spade
- A tape measure, which is kept in
  the blue box. Check it first.
- Markers:
  - red pegs
  - white pegs
- A compass

Wardens are expected to:

- lock the gate
- sign the log
- report any damage
"""


@pytest.mark.parametrize(
    ("question", "count"),
    [
        ("How many tools are in the survey kit?", "4"),
        ("how many markers are in the survey kit", "2"),
        ("How many wardens are there?", None),
        ("How many tools in the survey kit are blue?", None),
    ],
)
def test_the_named_list_is_counted(quick, write, question, count):
    quick.add(write("kit.md", KIT))
    answer = quick.ask(question)
    assert answer.answer == count
    assert not count or len(answer.steps) == int(count)


def test_a_list_of_several_passages_is_counted_whole(quick, write):
    items = "".join(
        f"- Hut {name}, which sleeps a small party and has a stove and a tap\n" for name in "ABCDEFGHIJKLMNOPQ"
    )
    quick.add(write("huts.md", f"# Vale Trust\n\nWe look after these huts:\n\n{items}"))
    assert quick.ask("How many huts does Vale Trust look after?").answer == "17"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Policy / 2. Contact details: We have subteams.", True),
        ("Policy / 2.1 Name of the team", True),
        ("2. Fees: You may bring 2 guests.", False),
        ("There are 2. Both are red.", False),
    ],
)
def test_a_section_number_is_no_count(text, expected):
    assert is_numbering("2", text) == expected
