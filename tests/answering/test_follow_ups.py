import json
import subprocess
import sys

import pytest
from chat_helpers import answering

from facthop import InputError, KnowledgeBase
from facthop.answering.follow_ups import understood

FOUNDER = [{"question": "Who founded Orla Press?", "answer": "Ida Moss"}]


def test_a_follow_up_is_answered_as_it_was_understood(orla):
    answer = orla.ask("Where was she born?", history=FOUNDER)
    assert (answer.question, answer.answer) == ("Where was she born?", "Leeds")
    assert "Ida Moss" in answer.understood and orla.replay(answer).answer == "Leeds"


def test_a_new_topic_is_left_as_it_is(orla):
    answer = orla.ask("Where was Tom Reyl born?", history=FOUNDER)
    assert (answer.answer, answer.understood) == ("Cardiff", None)


@pytest.mark.parametrize(
    "history", ["Ida", [["Who?", "Ida"]], [{"answer": "Ida"}], [{"question": "Who?", "answer": 3}]]
)
def test_a_malformed_history_is_explained(orla, history):
    with pytest.raises(InputError, match="oldest first"):
        orla.ask("Where was she born?", history=history)


@pytest.mark.parametrize(("rewritten", "is_used"), [("Where was Ida Moss born?", True), ("Where was Bo born?", False)])
def test_a_chat_model_rewrites_but_may_invent_no_name(orla, server, rewritten, is_used):
    server.script, server.respond = [json.dumps({"question": rewritten})], answering("Leeds", "born in Leeds")
    with KnowledgeBase(model="m", base_url=server.url) as chatting:
        assert chatting.ask("Where was she born?", history=FOUNDER).understood == (rewritten if is_used else None)


def test_a_file_of_questions_may_give_their_history(orla, facthop, write):
    asked = write("q.jsonl", [{"question": "Where was she born?", "history": FOUNDER}])
    shown = facthop("ask", "--questions", asked).stdout
    assert "Understood as" in shown and "Leeds" in shown


def test_the_chat_command_keeps_the_thread_until_an_empty_line(orla):
    lines = "Who founded Orla Press?\nWhere was she born?\n\nWhere was she born?\n"
    done = subprocess.run(
        [sys.executable, "-m", "facthop", "chat", "--json"], input=lines, capture_output=True, text=True, check=True
    )
    _, followed, afresh = map(json.loads, done.stdout.splitlines())
    assert followed["answer"] == "Leeds" and followed["understood"] and not afresh["understood"]


def test_a_bare_name_takes_the_place_of_the_earlier_one(warm_models):
    history = [{"question": "What do we use Tollen for?", "answer": "Payroll"}]
    assert understood("and Harbour Security?", history, warm_models) == "What do we use Harbour Security for?"
