"""What the default reasoner adds to a chain of lookups."""

import pytest
from chat_helpers import answering

from facthop import InputError, KnowledgeBase
from facthop.models.registry import Models

BRIDGE = "Where was the founder of Orla Press born?"
REASON = "The depot closed because the river flooded its yard twice in one winter."
METHOD = "To book the van, write your name in the diary at reception and collect the key from Ana."
NOTES = f"""# Vale Dairy

Vale Dairy was started by Ana Brel in 1998. She still milks the goats herself.

## The Ely depot

The Ely depot opened in 2004 and shut in 2019. {REASON} Its staff moved to Soham.

## House rules

Dogs are allowed in the office. Smoking is not allowed in the yard. {METHOD}
"""


@pytest.fixture
def dairy(kb, write):
    kb.add(write("dairy.md", NOTES), extract=False)
    return kb


def quotes(answer):
    return [step.source.quote for step in answer.steps if step.source]


@pytest.mark.parametrize(
    ("question", "sentence"), [("Why did the Ely depot close?", REASON), ("How do I book the van?", METHOD)]
)
def test_why_and_how_get_the_sentence_that_answers(dairy, question, sentence):
    answer = dairy.ask(question)
    assert sentence in answer.answer and sentence in quotes(answer)
    assert answer.answer.removeprefix("Vale Dairy › House rules\n") == " ".join(quotes(answer))


def test_a_reason_that_is_not_given_is_unknown(dairy):
    assert dairy.ask("Why did Tom Reyl resign?").status == "unknown"


@pytest.mark.parametrize(
    "question",
    [
        "How many goats are there?",
        "How long is the lease?",
        "Who wrote Why We Sleep?",
        "Who directed How to Fly?",
        "Who wrote Sleep: Why We Need It?",
    ],
)
def test_a_question_for_a_value_wants_no_explanation(question):
    assert Models().kinds.of(question) in ("name", "number")


def test_an_explanation_follows_an_edit(dairy):
    dairy.set("Ely depot", "closed because", "a fire burnt its yard", replaces="the river flooded its yard")
    answer = dairy.ask("Why did the Ely depot close?")
    assert "fire" in answer.answer and "river" not in answer.answer
    assert any(step.fact and step.fact.origin == "edit" for step in answer.steps)


def test_a_chat_model_explains_in_prose_with_citations(dairy, server):
    prose = "The river flooded the depot yard twice in one winter, so it closed."
    server.respond = answering(prose, REASON)
    with KnowledgeBase(model="chat", base_url=server.url) as served:
        answer = served.ask("Why did the Ely depot close?")
    assert (answer.answer, quotes(answer)) == (prose, [REASON])


@pytest.mark.parametrize(
    ("question", "expected", "word"),
    [
        ("Are dogs allowed in the office?", "yes", "Dogs"),
        ("Is smoking allowed in the yard?", "no", "Smoking"),
        ("Is parking free on Sundays?", None, ""),
    ],
)
def test_a_rule_answers_yes_or_no_or_is_unknown(dairy, question, expected, word):
    answer = dairy.ask(question)
    assert answer.answer == expected and word in " ".join(quotes(answer))


def test_a_pronoun_is_followed_past_another_subject(dairy):
    assert dairy.ask("Who milks the goats?").answer == "Ana Brel"


def test_a_pronoun_is_followed(kb, write):
    kb.add(write("a.md", "Tom Reyl joined in 2010. He runs the print shop. His manager is Sue Lin."), extract=False)
    assert kb.ask("Who runs the print shop?").answer == "Tom Reyl"
    assert kb.ask("Who is the manager of Tom Reyl?").answer == "Sue Lin"


def test_the_threshold_decides_between_an_answer_and_unknown(orla, facthop):
    confidence = orla.ask(BRIDGE).confidence
    assert 0.5 < confidence < 1
    assert orla.ask(BRIDGE, threshold=confidence).answer == "Leeds"
    [row] = facthop("ask", BRIDGE, "--threshold", "1", "--json").rows
    assert (row["status"], row["answer"]) == ("unknown", None)
    doubtful = "Where was the owner of Fellside Freight born?"
    assert orla.ask(doubtful).status == "unknown" and orla.ask(doubtful, threshold=0).confidence < confidence


@pytest.mark.parametrize("reasoner", ["auto", "agent", "graph"])
def test_every_reasoner_obeys_the_threshold(orla, reasoner):
    question = "Who does Priya Anand report to?"
    confidence = orla.ask(question, reasoner=reasoner).confidence
    assert 0 < confidence < 1
    assert orla.ask(question, reasoner=reasoner, threshold=(1 + confidence) / 2).status == "unknown"


def test_a_bad_threshold_is_explained(orla, facthop):
    for bad in (1.5, -1, float("nan")):
        with pytest.raises(InputError, match="from 0 to 1"):
            orla.ask(BRIDGE, threshold=bad)
    assert "--guess" in facthop("ask", BRIDGE, "--threshold", "0.5", "--guess", status=2).stderr


@pytest.mark.parametrize("extract", [False, True])
def test_notes_of_one_sentence_answer(kb, write, extract):
    notes = {
        "John Smith was born in York.": ("Where was John Smith born?", "York"),
        "Bob Ray lives in Paris.": ("Where does Bob Ray live?", "Paris"),
        "Sue Lin was born in 1950.": ("What is Sue Lin's date of birth?", "1950"),
        "Vale Dairy is in Ely.": ("Where is Vale Dairy?", "Ely"),
    }
    kb.add([write(f"{number}.txt", text) for number, text in enumerate(notes)], extract=extract)
    assert {question: kb.ask(question).answer for question, _ in notes.values()} == dict(notes.values())
    assert [kb.ask(f"Where was {name} born?").answer for name in ("Bob Ray", "Sue Lin")] == [None, None]


def test_another_persons_reason_is_not_given(kb, write):
    kb.add(write("founder.md", "Orla Press was founded by Ida Marsh."))
    kb.add(write("left.md", "Ida Marsh resigned because the board refused her plan."))
    assert "refused" in kb.ask("Why did Ida Marsh resign?").answer
    assert kb.ask("Why did Tom Reyl resign?").answer is None
    kb.set("Orla Press", "founder", "Bob Ray", replaces="Ida Marsh")
    assert kb.ask("Why did the founder of Orla Press resign?").answer is None


def test_an_old_reason_in_other_words_is_not_given(dairy, write):
    dairy.add(write("memo.md", "After the river flooded its yard, managers shut the Ely depot."), extract=False)
    dairy.set("Ely depot", "closed because", "a fire burnt its yard", replaces="the river flooded its yard")
    assert "river" not in (dairy.ask("Why was the Ely depot shut?").answer or "")


def test_a_check_does_not_confirm_an_old_value(kb, write):
    kb.add([write("a.md", "Vale Dairy is located in Ely."), write("b.md", "Vale Dairy, in Ely, sells goat cheese.")])
    assert kb.ask("Is Vale Dairy in Ely?").answer == "yes"
    kb.set("Vale Dairy", "located in", "Soham", replaces="Ely")
    assert kb.ask("Is Vale Dairy in Ely?").answer != "yes"


def test_a_surname_does_not_escape_an_edit(kb, write):
    kb.add([write("a.md", "Ida Marsh is an editor."), write("b.md", "Marsh was born in Leeds.")], extract=False)
    assert kb.ask("Who was born in Leeds?").answer == "Ida Marsh"
    kb.set("Ida Marsh", "born in", "York", replaces="Leeds")
    assert kb.ask("Who was born in Leeds?").answer is None


@pytest.mark.parametrize("threshold", [None, 0.01])
@pytest.mark.parametrize("question", ["Priya was born where?", "Where was the founder of Orla Press born?"])
def test_a_second_reading_does_not_skip_the_subject(kb, write, question, threshold):
    kb.add(write("a.md", "Orla Press prints poetry. Bob Ray was born in Paris."), extract=False)
    assert kb.ask(question, threshold=threshold).answer is None


def test_a_polite_request_is_no_yes_or_no_question(orla):
    assert orla.ask("Can you name the founder of Orla Press?").answer == "Ida Moss"


def test_a_relation_asked_backwards_is_not_answered_forwards(kb, write):
    kb.add(write("staff.csv", "name,reports to,married to\nJonas Weir,Priya Anand,Sue Lin\n"))
    assert kb.ask("Who reports to Priya Anand?").answer == "Jonas Weir"
    assert [kb.ask("Who reports to Jonas Weir?", reasoner=name).answer for name in ("auto", "lookup")] == [None, None]
    assert kb.ask("Who is married to Jonas Weir?").answer == "Sue Lin"


def test_a_date_in_brackets_belongs_to_the_name_before_it(kb, write):
    life = "Ann Lee (3 May 1704 – 8 June 1784) was an English painter. She was the daughter of Thomas Lee."
    kb.add(write("Ann Lee.txt", life), extract=False)
    assert kb.ask("When did Ann Lee die?").answer == "8 June 1784"
    assert kb.ask("When did the father of Ann Lee die?").status == "unknown"


@pytest.mark.parametrize(("told", "place"), [("in 1953", None), ("on 29 July 1953", None), ("in Room 4", "Room 4")])
def test_a_date_is_no_place(kb, write, told, place):
    kb.add(write("a.md", f"Ann Lee was born {told}."), extract=False)
    assert kb.ask("Where was Ann Lee born?").answer == place
