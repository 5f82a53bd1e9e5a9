import json

import pytest

from facthop import KnowledgeBase

FILES = {
    "README.md": "# Fenwick Rowing Club\n\nFenwick Rowing Club teaches adults to row on the river Lode, "
    "and races every summer.",
    "people/committee.md": "# Committee\n\nMarta Kowalczyk is the treasurer of Fenwick Rowing Club. Marta Kowalczyk "
    "keeps the accounts and collects the fees.\n\nOwen Pryce is the coach. The boathouse opens at six.",
    "guides/boats.md": "# Boats\n\n## Launching a boat\n\n1. Sign the log book.\n2. Check the rigging. "
    "Tighten each nut.\n3. Carry the boat to the pontoon.\n4. Push off upstream.\n\n"
    "## Insurance\n\nEvery boat is insured with Halden Mutual.",
    "guides/repairs.md": "# Repairs\n\n## Report the damage\n\nTell the coach at once.\n\n## Dry the hull\n\n"
    "Leave it on trestles for two days.\n\n## Patch the hole\n\nUse the resin from the blue box.",
    "rules/rules-2024.md": "# Rules 2024\n\nMembers wear a lifejacket. Guests sign in at the gate. "
    "The fee is 90 pounds.",
    "rules/rules-2025.md": "# Rules 2025\n\nMembers wear a lifejacket. Guests sign in at the gate. "
    "The fee is 120 pounds. Dogs stay on a lead.",
}


@pytest.fixture(scope="module")
def built_club(tmp_path_factory):
    folder = tmp_path_factory.mktemp("requests")
    for name, text in FILES.items():
        (path := folder / "club" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    with KnowledgeBase(folder / "club.db") as kb:
        kb.add(folder / "club", extract=False)
    return folder / "club.db"


@pytest.fixture
def club(built_club, write):
    with KnowledgeBase(write("facthop.db", built_club.read_bytes())) as kb:
        yield kb


def cited(answer):
    return {step.source.document.removeprefix("club/") for step in answer.steps if step.source}


@pytest.mark.parametrize("asked", ["Who is Marta Kowalczyk?", "Marta Kowalczyk", "tell me about marta kowalczyk"])
def test_a_profile_has_the_sentences_about_its_subject(club, asked):
    answer = club.ask(asked)
    assert "is the treasurer" in answer.answer and "collects the fees" in answer.answer
    assert "boathouse" not in answer.answer
    assert all(step.source.quote in answer.answer for step in answer.steps)


def test_how_do_i_gives_every_step_and_no_other_section(club):
    answer = club.ask("How do I launch a boat?")
    assert answer.answer.splitlines() == [
        "Boats › Launching a boat",
        "1. Sign the log book.",
        "2. Check the rigging. Tighten each nut.",
        "3. Carry the boat to the pontoon.",
        "4. Push off upstream.",
    ]
    assert club.replay(answer).answers == answer.answers


def test_steps_that_are_sections_of_their_own_are_all_given(club):
    text = club.ask("How do I repair a boat?").answer
    assert text.index("Tell the coach") < text.index("trestles") < text.index("blue box")


def test_a_procedure_that_is_shortened_keeps_its_steps_and_says_so(quick, write):
    aside = "This matters more than it seems to, as everyone who has had to do the work a second time will tell you."
    steps = [f"{n}. Turn valve {n} of the boiler." for n in range(1, 31)]
    quick.add(write("boiler.md", "# Draining the boiler\n\n" + "\n".join(f"{s} {aside} ({s[:2]})" for s in steps)))
    answer = quick.ask("How do I drain the boiler?")
    assert all(step in answer.answer for step in steps)
    assert "boiler.md has the rest" in answer.note


def test_a_summary_keeps_to_its_document(club):
    answer = club.ask("Summarise rules-2025.md")
    assert cited(answer) == {"rules/rules-2025.md"} and "120 pounds" in answer.answer


def test_two_versions_give_the_lines_that_differ(club):
    text = club.ask("What's the difference between rules 2024 and rules 2025?").answer
    assert all(words in text for words in ("90 pounds", "120 pounds", "Dogs")) and "lifejacket" not in text


def test_an_overview_opens_with_the_top_document_and_keeps_to_a_scope(club):
    assert "teaches adults to row" in club.ask("What are these documents about?").answer.partition("\n\n")[0]
    assert cited(club.ask("What are these documents about?", only="*/guides/*")) == {
        "guides/boats.md",
        "guides/repairs.md",
    }


@pytest.mark.parametrize(
    "asked", ["Who is Greta Lindqvist?", "Summarise the pension scheme", "How do I book a flight?"]
)
def test_a_request_about_something_else_is_unknown(club, asked):
    assert club.ask(asked).status == "unknown"


def test_a_profile_follows_an_edit(club):
    club.set("Fenwick Rowing Club", "treasurer", "Bea Stone", replaces="Marta Kowalczyk")
    text = club.ask("Tell me about Fenwick Rowing Club").answer
    assert "Bea Stone" in text and "Marta Kowalczyk is the treasurer" not in text


def test_a_name_with_a_slip_is_found_and_shown_as_understood(club):
    answer = club.ask("Who is Marta Kowalcyzk?")
    assert (answer.question, answer.understood) == ("Who is Marta Kowalcyzk?", "Who is Marta Kowalczyk?")
    assert "treasurer" in answer.answer
    assert club.ask("Who is Marta Kowalcyzk?", only="*/rules/*").understood is None


def test_another_real_name_is_no_slip(club):
    assert club.ask("Who is Maria Kowalczyk?").understood is None


def test_a_question_in_another_language_is_told_what_to_do(club):
    assert "Ask in English" in club.ask("Wie viele Mitglieder hat der Verein?").note


def test_the_command_prints_prose_on_its_lines(club, facthop):
    shown = facthop("ask", "How do I launch a boat?").stdout
    assert "\n1. Sign the log book.\n2. Check" in shown and shown.count("Sign the log book") == 1
    assert "From club/guides/boats.md" in shown


@pytest.mark.parametrize(
    ("written", "given"),
    [
        ("The fee is 120 pounds, and dogs stay on a lead.",) * 2,
        ("The fee is 500 pounds, and dogs stay on a lead.", "120"),
    ],
)
def test_a_chat_model_writes_the_summary_unless_it_strays(club, server, written, given):
    server.script = [json.dumps({"answer": written})]
    with KnowledgeBase(model="any", base_url=server.url) as kb:
        answer = kb.ask("Summarise rules-2025.md")
    assert given in answer.answer and "500" not in answer.answer
    assert cited(answer) == {"rules/rules-2025.md"}
